//! Functions of text. Lengths and places count characters.

use grainflow_types::{Code, Type, Value};

use super::bounds::{self, LONGEST_TEXT};
use super::casts::to_text;
use super::{
    ANY, Function, Nulls, PLAIN, Signature, Sql, Typed, coerce, integer_literal, is_value, literal, text_literal,
};
use crate::graph::Expr;
use crate::sql::draft::{Draft, chain, holes};
use crate::sql::sqlite::MARKS;
use crate::sql::template::substitute;
use Type::{Integer, Text};

/// Padding makes text out of nothing, so it has a limit.
const LONGEST_PADDING: i64 = 10_000_000;

const TRIM: Function = Function { arity: 1..=2, signature: Signature::Fixed(&[Text, Text], Text), ..PLAIN };
const PAD: Function = Function {
    arity: 2..=3,
    signature: Signature::By(|function, args| counting(function, args, &[Text, Integer, Text])),
    fails: |args, _| can_pad_too_far(args),
    ..PLAIN
};
const END: Function = Function {
    arity: 2..=2,
    signature: Signature::By(|function, args| counting(function, args, &[Text, Integer])),
    ..PLAIN
};

pub static FUNCTIONS: [Function; 15] = [
    Function {
        name: "||",
        usage: "a || b",
        meaning: "Joins texts; NULL if either is. One of them may be of another type.",
        arity: 2..=2,
        signature: Signature::By(|function, args| match args.iter().any(|arg| arg.ty == Text) {
            true => Ok(function.of(args.into_iter().map(to_text).collect(), Text)),
            false => Err(coerce::unwanted("||", &args[0], "text", Text).at(0)),
        }),
        sql: Sql::Both("{0} || {1}"),
        ..PLAIN
    },
    Function {
        name: "concat",
        usage: "concat(a, …)",
        meaning: "Joins values of any type as text, and skips NULLs.",
        nulls: Nulls::Never,
        arity: 1..=ANY,
        signature: Signature::By(|function, args| Ok(function.of(args.into_iter().map(to_text).collect(), Text))),
        sql: Sql::By(|draft| joined(draft, None)),
        ..PLAIN
    },
    Function {
        name: "concat_ws",
        usage: "concat_ws(separator, a, …)",
        meaning: "Likewise, with a separator between them.",
        nulls: Nulls::Sometimes,
        arity: 2..=ANY,
        signature: Signature::By(|function, args| match args[0].ty {
            Text => Ok(function.of(args.into_iter().map(to_text).collect(), Text)),
            _ => Err(coerce::unwanted("concat_ws", &args[0], "text", Text).at(0)),
        }),
        sql: Sql::By(|draft| joined(draft, Some("{0}"))),
        ..PLAIN
    },
    Function {
        name: "length",
        usage: "length(s)",
        meaning: "The number of characters.",
        signature: Signature::Fixed(&[Text], Integer),
        sql: Sql::Both("length({0})"),
        ..PLAIN
    },
    Function {
        name: "substr",
        usage: "substr(s, start [, count])",
        meaning: "The characters from `start`, counted from 1. Places before the first count too, and hold \
                  nothing. A negative count is `bad-value`.",
        arity: 2..=3,
        signature: Signature::By(|function, args| counting(function, args, &[Text, Integer, Integer])),
        fails: |args, _| can_count_backward(args),
        sql: Sql::By(substr),
        ..PLAIN
    },
    Function {
        name: "left",
        usage: "left(s, n)",
        meaning: "The first `n` characters or, if `n` is negative, all but the last `-n`.",
        sql: Sql::By(|draft| match draft.args.get(1).and_then(integer_literal) {
            _ if !draft.is_sqlite() => native(draft, "left"),
            Some(0..) => "substr({0}, 1, {1})".to_owned(),
            _ => "substr({0}, 1, CASE WHEN {1} < 0 THEN max(length({0}) + {1}, 0) ELSE {1} END)".to_owned(),
        }),
        ..END
    },
    Function {
        name: "right",
        usage: "right(s, n)",
        meaning: "The last `n` characters or, if `n` is negative, all but the first `-n`.",
        sql: Sql::By(|draft| match draft.args.get(1).and_then(integer_literal) {
            _ if !draft.is_sqlite() => native(draft, "right"),
            Some(1..1_000_000) => "substr({0}, -{1})".to_owned(),
            _ => "substr({0}, 1 + CASE WHEN {1} < 0 THEN -{1} ELSE max(length({0}) - {1}, 0) END)".to_owned(),
        }),
        ..END
    },
    Function {
        name: "strpos",
        usage: "strpos(s, part)",
        meaning: "Where `part` first starts, from 1, or 0. Also `position(part in s)`.",
        arity: 2..=2,
        signature: Signature::Fixed(&[Text, Text], Integer),
        sql: Sql::Each { sqlite: "instr({0}, {1})", postgres: "strpos({0}, {1})" },
        ..PLAIN
    },
    Function {
        name: "split_part",
        usage: "split_part(s, separator, n)",
        meaning: "Part `n`, from 1, or from the end if `n` is negative; empty if there is none. 0 is `bad-value`.",
        arity: 3..=3,
        signature: Signature::By(|function, args| counting(function, args, &[Text, Text, Integer])),
        fails: |args, _| args.get(2).and_then(integer_literal).is_none_or(|n| n == 0),
        sql: Sql::By(split_part),
        ..PLAIN
    },
    Function {
        name: "trim",
        usage: "trim(s [, characters])",
        meaning: "Without those characters, by default spaces, at either end.",
        sql: Sql::By(|draft| native(draft, draft.pick("trim", "btrim"))),
        ..TRIM
    },
    Function {
        name: "ltrim",
        usage: "ltrim(s [, characters])",
        meaning: "Likewise, at the start.",
        sql: Sql::By(|draft| native(draft, "ltrim")),
        ..TRIM
    },
    Function {
        name: "rtrim",
        usage: "rtrim(s [, characters])",
        meaning: "Likewise, at the end.",
        sql: Sql::By(|draft| native(draft, "rtrim")),
        ..TRIM
    },
    Function {
        name: "replace",
        usage: "replace(s, old, new)",
        meaning: "With `new` for each `old`.",
        arity: 3..=3,
        signature: Signature::Fixed(&[Text, Text, Text], Text),
        sql: Sql::By(|draft| match draft.args {
            // SQLite does not look at `new` if `old` is empty.
            [_, old, new] if draft.is_sqlite() && text_literal(old).is_none_or(str::is_empty) && !is_value(new) => {
                "replace({0}, {1}, {2}) || substr({2}, 1, 0)".to_owned()
            }
            _ => native(draft, "replace"),
        }),
        ..PLAIN
    },
    Function {
        name: "lpad",
        usage: "lpad(s, length [, fill])",
        meaning: "Filled on the left, by default with spaces, or cut to that length: ten million at most.",
        sql: Sql::By(|draft| pad(draft, "lpad", "{0} || {1}")),
        ..PAD
    },
    Function {
        name: "rpad",
        usage: "rpad(s, length [, fill])",
        meaning: "Likewise, filled on the right.",
        sql: Sql::By(|draft| pad(draft, "rpad", "{1} || {0}")),
        ..PAD
    },
];

/// Both engines count characters in 32 bits. No text is so long that a larger number means more.
static CLAMP: Function = Function {
    name: "clamp",
    sql: Sql::Each {
        sqlite: "max(-1000000000, min({0}, 1000000000))",
        postgres: "CASE WHEN {0} < -1e9 THEN -1e9 WHEN {0} > 1e9 THEN 1e9 ELSE {0} END",
    },
    ..PLAIN
};

fn counting(function: &'static Function, args: Vec<Expr>, types: &[Type]) -> Typed {
    let clamp = |arg: Expr| match integer_literal(&arg) {
        Some(number) => literal(Value::Integer(number.clamp(-1_000_000_000, 1_000_000_000))),
        None if arg.ty == Integer && bounds::units(&arg) > LONGEST_TEXT as u128 + 1_000_000 => {
            CLAMP.of(vec![arg], Integer)
        }
        None => arg,
    };
    Ok(function.of(coerce::expect_each(function.name, args, types)?.into_iter().map(clamp).collect(), Text))
}

/// The engine's own function, with the same arguments.
fn native(draft: &Draft, name: &str) -> String {
    let narrowed = |(hole, arg): (String, &Expr)| match !draft.is_sqlite() && arg.ty == Integer && !is_value(arg) {
        true => hole + "::integer",
        false => hole,
    };
    let args: Vec<_> = holes(0..draft.args.len()).into_iter().zip(draft.args).map(narrowed).collect();
    format!("{name}({})", args.join(", "))
}

fn joined(draft: &mut Draft, separator: Option<&str>) -> String {
    let first = usize::from(separator.is_some());
    let parts = holes(first..draft.args.len());
    if !draft.is_sqlite() {
        return match separator {
            // A Postgres function takes 100 arguments.
            _ if parts.len() > 99 => {
                format!("array_to_string(ARRAY[{}], {})", parts.join(", "), separator.unwrap_or("''"))
            }
            Some(_) => native(draft, "concat_ws"),
            None => native(draft, "concat"),
        };
    }
    let piece = |(part, arg): (String, &Expr)| match separator {
        Some(separator) => format!("coalesce({separator} || {part}, '')"),
        None if is_value(arg) => part,
        None => format!("coalesce({part}, '')"),
    };
    let whole = chain(parts.into_iter().zip(&draft.args[first..]).map(piece).collect(), "||");
    match separator {
        Some(separator) => format!("substr({whole}, length({separator}) + 1)"),
        None => whole,
    }
}

fn can_count_backward(args: &[Expr]) -> bool {
    let is_count = |arg: &Expr| {
        integer_literal(arg).is_some_and(|n| n >= 0) || arg.as_call("length").or(arg.as_call("strpos")).is_some()
    };
    args.get(2).is_some_and(|count| !is_count(count))
}

fn substr(draft: &mut Draft) -> String {
    let fails = can_count_backward(draft.args);
    if !draft.is_sqlite() {
        draft.may_raise_if(fails, Code::BadValue);
        // Unlike `substr`, it does not count the whole text's characters first.
        let literals: Vec<_> = draft.args.iter().skip(1).map(integer_literal).collect();
        if let [Some(1), Some(count @ 0..LONGEST_TEXT)] = literals[..] {
            return format!("left({{0}}, {count})");
        }
        return native(draft, "substr");
    }
    // SQLite counts a start below 1 from the end.
    let sql = match (draft.args.get(1).and_then(integer_literal), draft.args.len()) {
        (Some(1..), _) => native(draft, "substr"),
        (_, 2) => "substr({0}, max({1}, 1))".to_owned(),
        _ => "substr({0}, max({1}, 1), max({2} + min({1} - 1, 0), 0))".to_owned(),
    };
    if !fails {
        return sql;
    }
    let error = draft.raise(Code::BadValue, "`substr` has a negative count for `{}`", Some("{0}"));
    draft.unless(&draft.when_given("{2} < 0", &[0, 1]), &error, &sql)
}

fn split_part(draft: &mut Draft) -> String {
    let part = draft.args.get(2).and_then(integer_literal).filter(|&n| n != 0);
    let by_character = draft.args.get(1).and_then(text_literal).is_some_and(|text| text.chars().count() == 1);
    let sql = match part {
        _ if !draft.is_sqlite() => native(draft, "split_part"),
        Some(1) if by_character => "substr({0}, 1, instr({0} || {1}, {1}) - 1)".to_owned(),
        _ => {
            let path = match part {
                Some(n @ 1..) => format!("'$[{}]'", n - 1),
                Some(n) => format!("'$[#{n}]'"),
                None => "('$[' || CASE WHEN {2} < 0 THEN '#' || {2} ELSE max({2}, 1) - 1 END || ']')".to_owned(),
            };
            // The parts become the strings of a JSON array.
            let mark = MARKS[0];
            let strings = format!("replace(json_quote(replace({{0}} || '', {{1}}, {mark})), {mark}, '\",\"')");
            let given = draft.when_given("{0} IS NOT NULL", &[1, 2]);
            format!("CASE WHEN {given} THEN coalesce(('[' || {strings} || ']') ->> {path}, '') END")
        }
    };
    if part.is_some() {
        return sql;
    }
    let error = draft.raise(Code::BadValue, "`split_part` has no part 0 of `{}`", Some("{0}"));
    draft.unless(&draft.when_given("{2} = 0", &[0, 1]), &error, &sql)
}

fn can_pad_too_far(args: &[Expr]) -> bool {
    args.get(1).and_then(integer_literal).is_none_or(|length| length > LONGEST_PADDING)
}

/// `order` puts the filling and the text together.
fn pad(draft: &mut Draft, name: &str, order: &str) -> String {
    let sql = if draft.is_sqlite() {
        let fill = if draft.args.len() > 2 { "{2}" } else { "' '" };
        let length = if draft.args.get(1).and_then(integer_literal) >= Some(0) { "{1}" } else { "max({1}, 0)" };
        let filling = format!("substr(replace(hex(zeroblob({{1}})), '00', {fill}), 1, max({{1}} - length({{0}}), 0))");
        substitute(order, &[filling, format!("substr({{0}}, 1, {length})")])
    } else {
        native(draft, name)
    };
    if !can_pad_too_far(draft.args) {
        return sql;
    }
    let error = draft.raise(Code::TooLarge, &format!("`{name}` fills to {LONGEST_PADDING} characters at most"), None);
    draft.unless(&format!("{{1}} > {LONGEST_PADDING}"), &error, &sql)
}
