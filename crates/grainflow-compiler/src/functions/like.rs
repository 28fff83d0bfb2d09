//! LIKE. SQLite's own ignores the case of ASCII letters, so there a pattern becomes one for GLOB.

use grainflow_types::{Code, Type, Value};

use super::letters::{TO_LOWER, lower_letter, lowered};
use super::{CallError, Function, PLAIN, Role, Signature, Sql, Typed, coerce, literal, required_text, text_literal};
use crate::graph::Expr;
use crate::sql::draft::Draft;
use crate::sql::sqlite::MARKS;
use crate::sql::template::substitute;

const LIKE: Function = Function {
    role: Role::Condition,
    arity: 2..=3,
    signature: Signature::By(check),
    fails: |args, _| can_end_in_escape(args),
    ..PLAIN
};

pub static FUNCTIONS: [Function; 2] = [
    Function {
        name: "like",
        usage: "s [not] like pattern [escape c]",
        meaning: "`%` is any run of characters and `_` is one. A backslash, or `c`, makes the next one plain. \
                  Case counts.",
        sql: Sql::By(|draft| like(draft, false)),
        ..LIKE
    },
    Function {
        name: "ilike",
        usage: "s [not] ilike pattern [escape c]",
        meaning: "Likewise, with both in small letters. † unless the pattern is a literal.",
        sql: Sql::By(|draft| like(draft, true)),
        ..LIKE
    },
];

enum Piece {
    Run,
    One,
    Plain(char),
}

fn check(function: &'static Function, args: Vec<Expr>) -> Typed {
    let mut args = coerce::expect_each(function.name, args, &[Type::Text; 3])?;
    if args.len() == 2 {
        args.push(literal(Value::Text("\\".to_owned())));
    }
    if required_text(&args, 2, "the escape character")?.chars().count() > 1 {
        return Err(CallError::mismatch("the escape must be one character, or none").help("write `escape '!'`").at(2));
    }
    if text_literal(&args[1]).is_some_and(|pattern| pieces(pattern, escape(&args)).is_none()) {
        let error = CallError::new(Code::Syntax, "this pattern ends in its escape character");
        return Err(error.help("double it to match the character itself").at(1));
    }
    Ok(function.of(args, Type::Boolean))
}

fn escape(args: &[Expr]) -> Option<char> {
    text_literal(args.get(2)?)?.chars().next()
}

fn known_pieces(args: &[Expr]) -> Option<Vec<Piece>> {
    pieces(text_literal(args.get(1)?)?, escape(args))
}

fn can_end_in_escape(args: &[Expr]) -> bool {
    escape(args).is_some() && known_pieces(args).is_none()
}

fn pieces(pattern: &str, escape: Option<char>) -> Option<Vec<Piece>> {
    let (mut pieces, mut characters) = (Vec::new(), pattern.chars());
    while let Some(character) = characters.next() {
        pieces.push(match character {
            _ if Some(character) == escape => Piece::Plain(characters.next()?),
            '%' => Piece::Run,
            '_' => Piece::One,
            _ => Piece::Plain(character),
        });
    }
    Some(pieces)
}

fn like(draft: &mut Draft, any_case: bool) -> String {
    let Some(pieces) = known_pieces(draft.args) else { return by_computed_pattern(draft, any_case) };
    if draft.is_sqlite() {
        return format!("{{0}} GLOB {}", draft.quote(&glob(&pieces, any_case)));
    }
    let spell = |piece: &Piece| match *piece {
        Piece::Run => "%".to_owned(),
        Piece::One => "_".to_owned(),
        Piece::Plain(special @ ('%' | '_' | '\\')) => format!("\\{special}"),
        Piece::Plain(character) => if any_case { lower_letter(character) } else { character }.to_string(),
    };
    let text = if any_case { lowered(draft) } else { "{0}".to_owned() };
    format!("{text} LIKE {}", draft.quote(&pieces.iter().map(spell).collect::<String>()))
}

fn glob(pieces: &[Piece], any_case: bool) -> String {
    let capitals = if any_case { TO_LOWER.as_slice() } else { &[] };
    let spell = |piece: &Piece| match *piece {
        Piece::Run => "*".to_owned(),
        Piece::One => "?".to_owned(),
        Piece::Plain(special @ ('*' | '?' | '[')) => format!("[{special}]"),
        Piece::Plain(character) => {
            let small = lower_letter(character);
            let others: String = capitals.iter().filter(|(_, to)| *to == small).map(|(from, _)| from).collect();
            if others.is_empty() { character.to_string() } else { format!("[{small}{others}]") }
        }
    };
    pieces.iter().map(spell).collect()
}

fn by_computed_pattern(draft: &mut Draft, any_case: bool) -> String {
    let recase = if any_case { lowered(draft) } else { "{0}".to_owned() };
    let [text, pattern] = ["{0}", "{1}"].map(|hole| substitute(&recase, &[hole]));
    let escape = escape(draft.args).map(|escape| if any_case { lower_letter(escape) } else { escape });
    let quoted = draft.quote(&escape.map(String::from).unwrap_or_default());
    let sql = match draft.is_sqlite() {
        true => format!("{text} GLOB {}", computed_glob(draft, pattern.clone(), escape)),
        false => format!("{text} LIKE {pattern} ESCAPE {quoted}"),
    };
    if escape.is_none() {
        return sql;
    }
    let error = draft.raise(Code::BadValue, "the pattern `{}` ends in its escape character", Some("{1}"));
    draft.unless(&format!("(length({{1}}) - length(rtrim({pattern}, {quoted}))) % 2 = 1"), &error, &sql)
}

fn computed_glob(draft: &Draft, pattern: String, escape: Option<char>) -> String {
    let quoted = |(from, to): (&str, &str)| (draft.quote(from), draft.quote(to));
    let mut swaps = Vec::from([("[", "[[]"), ("*", "[*]"), ("?", "[?]"), ("%", "*"), ("_", "?")].map(quoted));
    if let Some(escape) = escape {
        // What is escaped hides behind a mark while the rest is rewritten.
        let hidden = [escape, '%', '_'].into_iter().zip(MARKS.map(str::to_owned));
        let hide = hidden.clone().map(|(plain, mark)| (draft.quote(&format!("{escape}{plain}")), mark));
        let show = hidden.map(|(plain, mark)| (mark, draft.quote(&glob(&[Piece::Plain(plain)], false))));
        swaps = hide.chain([quoted((&escape.to_string(), ""))]).chain(swaps).chain(show).collect();
    }
    swaps.iter().fold(pattern, |sql, (from, to)| format!("replace({sql}, {from}, {to})"))
}
