//! Stops a statement with a message of our own, in plain SQL, and reads that message back.
//!
//! Neither engine has a function for it, but both quote what they cannot parse: SQLite a JSON path,
//! and Postgres an integer.

use grainflow_types::{Code, Failure};
use sea_query::Expr as SqlExpr;

use super::template::fill;
use crate::script::Dialect;

/// An integer expression that fails when it is computed. `message` is never NULL, and reads as a
/// [`Failure`] prints: `error[CODE]: …`, perhaps with lines of notes and help.
pub fn raise(dialect: Dialect, message: SqlExpr) -> SqlExpr {
    fill(dialect, template(dialect), &[message])
}

pub(super) fn template(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Sqlite => "json_extract('{}', {0})",
        // `concat` is not immutable, so the planner leaves even a constant message alone.
        Dialect::Postgres => "concat({0})::integer",
    }
}

/// The failure that [`raise`] put into an engine's message, if it did.
pub fn parse(engine_message: &str) -> Option<Failure> {
    let (before, ours) = engine_message.split_once("error[")?;
    let (code, quoted) = ours.split_once("]: ")?;
    let code = Code::from_name(code)?;
    let text = match before.trim_end().chars().last()? {
        '\'' => quoted.rsplit_once('\'')?.0.replace("''", "'"),
        '"' => quoted.rsplit_once('"')?.0.to_owned(),
        // Postgres translates its quotation marks.
        '«' | '»' | '„' | '“' | '”' => quoted.rsplit_once(['«', '»', '“', '”', '"'])?.0.trim_end().to_owned(),
        _ => return None,
    };
    let (text, given_help) = split_off(&text, "\n   = help: ");
    let mut parts = text.split("\n   = note: ");
    let (message, place) = split_off(parts.next()?, "\n  --> ");
    Some(Failure {
        code,
        message: message.to_owned(),
        place: place.map(str::to_owned),
        notes: parts.map(str::to_owned).collect(),
        help: given_help.or(help(code)).map(str::to_owned),
    })
}

/// The cure for an error in an expression. It is kept out of the SQL, which is long enough.
pub fn help(code: Code) -> Option<&'static str> {
    Some(match code {
        Code::DivisionByZero => "divide by `nullif(DIVISOR, 0)` to get NULL, or test the divisor with `case`",
        Code::Overflow => {
            "round to fewer places or compute in `float`: integers have 64 bits, SQLite computes decimals \
             to 18 digits and stores 15, and years run from 1 to 9999"
        }
        Code::BadValue => "mend the value, or take it as `text` and use `try_cast`, which gives NULL for it",
        Code::BadShape => "declare an object as `one` and an array as `many`, or take the value as `json`",
        _ => return None,
    })
}

fn split_off<'a>(text: &'a str, mark: &str) -> (&'a str, Option<&'a str>) {
    text.rsplit_once(mark).map_or((text, None), |(head, tail)| (head, Some(tail)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_comes_back_from_each_engine() {
        let failure = Failure::new(Code::Conflict, "it's \"odd\"").at("t:1").note("a").note("b").help("mend it");
        let doubled = failure.to_string().replace('\'', "''");
        for message in [
            format!("JSON path error near '{doubled}'"),
            format!("bad JSON path: '{doubled}'"),
            format!("invalid input syntax for type integer: \"{failure}\""),
            format!("syntaxe en entrée invalide pour le type integer : « {failure} »"),
        ] {
            assert_eq!(parse(&message), Some(failure.clone()));
        }
        assert_eq!(parse("no such table: error[io]: x"), None);
    }
}
