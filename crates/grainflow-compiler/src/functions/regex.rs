//! Regular expressions.
//!
//! A pattern is parsed here and written out again in a form that leaves nothing to the engine or
//! its locale. Matches are Postgres's: the leftmost, and of those the longest.

mod portable;

use grainflow_types::{Code, Type, Value};

use super::{
    CallError, Function, Nulls, PLAIN, Role, Signature, Sql, Typed, coerce, literal, required_text, text_literal,
};
use crate::graph::Expr;
use crate::sql::draft::Draft;
use portable::{LETTERS, Pattern};

pub static FUNCTIONS: [Function; 3] = [
    Function {
        name: "regexp_like",
        usage: "regexp_like(s, pattern [, 'i'])",
        meaning: "Whether the regular expression matches anywhere. `i` ignores case. †",
        role: Role::Condition,
        arity: 2..=3,
        signature: Signature::By(|function, args| check(function, args, Type::Boolean)),
        sql: Sql::By(|draft| call(draft, "regexp_like", "({0}, {pattern})", "{0} ~ ({pattern})")),
        ..PLAIN
    },
    Function {
        name: "regexp_extract",
        usage: "regexp_extract(s, pattern [, 'i'])",
        meaning: "The first group of the first match, or the match if there is no group; otherwise NULL. †",
        nulls: Nulls::Sometimes,
        arity: 2..=3,
        signature: Signature::By(|function, args| check(function, args, Type::Text)),
        sql: Sql::By(|draft| call(draft, "regexp_extract", "({0}, {pattern})", "substring({0}, {pattern})")),
        ..PLAIN
    },
    Function {
        name: "regexp_replace",
        usage: "regexp_replace(s, pattern, new [, flags])",
        meaning: "Replaces the first match or, with the flag `g`, all. In `new`, `\\1` to `\\9` are the groups and \
                  `\\&` is the match. †",
        arity: 3..=4,
        signature: Signature::By(|function, args| check(function, args, Type::Text)),
        sql: Sql::By(|draft| {
            let args =
                if flags(draft.args).contains('g') { "({0}, {pattern}, {2}, 'g')" } else { "({0}, {pattern}, {2})" };
            call(draft, "regexp_replace", args, &format!("regexp_replace{args}"))
        }),
        ..PLAIN
    },
];

/// Checks a call, and leaves its flags as its last argument.
fn check(function: &'static Function, args: Vec<Expr>, ty: Type) -> Typed {
    let mut args = coerce::expect_each(function.name, args, &[Type::Text; 4])?;
    let last = function.arity.end() - 1;
    args.resize(last + 1, literal(Value::Text(String::new())));
    let known = if function.name == "regexp_replace" { "gi" } else { "i" };
    if let Some(flag) = required_text(&args, last, "the flags")?.chars().find(|&flag| !known.contains(flag)) {
        let error = CallError::new(Code::Syntax, format!("`{}` has no flag `{flag}`", function.name));
        return Err(error.help("`i` ignores case, and `g` makes `regexp_replace` replace every match").at(last));
    }
    let text = required_text(&args, 1, "a regular expression")?;
    let pattern = Pattern::parse(text, flags(&args).contains('i')).map_err(|error| error.at(1))?;
    let is_used = |group: u32| match function.name {
        "regexp_extract" => group == 1,
        _ => text_literal(&args[2]).is_none_or(|new| new.contains(&format!("\\{group}"))),
    };
    if ty == Type::Text {
        pattern.check_extent(is_used).map_err(|error| error.at(1))?;
    }
    Ok(function.of(args, ty))
}

fn flags(args: &[Expr]) -> &str {
    args.last().and_then(text_literal).unwrap_or("")
}

fn call(draft: &mut Draft, name: &'static str, sqlite_args: &str, postgres: &str) -> String {
    let written = draft.args.get(1).and_then(text_literal).unwrap_or("");
    let pattern =
        Pattern::parse(written, flags(draft.args).contains('i')).map(|parsed| parsed.text).unwrap_or_default();
    if draft.is_sqlite() {
        draft.needs_function(name);
        let pattern = draft.quote(&pattern.replace(LETTERS, r"\p{Alphabetic}"));
        return format!("{name}{}", sqlite_args.replace("{pattern}", &pattern));
    }
    if pattern.contains(LETTERS) {
        draft.needs_first("The letters of every script, for regular expressions", || {
            let returns = "RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE";
            vec![format!(
                "CREATE OR REPLACE FUNCTION pg_temp.letters() {returns} AS $body$SELECT '{}'$body$",
                portable::letters()
            )]
        });
    }
    let parts: Vec<_> = pattern.split(LETTERS).map(|part| draft.quote(part)).collect();
    postgres.replace("{pattern}", &parts.join(" || pg_temp.letters() || "))
}
