//! The functions that plain SQL cannot give SQLite.
//!
//! None replaces one of SQLite's own, on which a user's indexes and triggers may rely.

mod pattern;

use std::f64::consts::PI;
use std::sync::Arc;

use grainflow_compiler::functions::{lower_letter, upper_letter};
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{ToSql, Value, ValueRef};
use rusqlite::{Connection, Error, Result};

use pattern::Pattern;

/// Adds Unicode case, regular expressions, and the math functions of the stock `sqlite3`.
pub fn register(connection: &Connection) -> Result<()> {
    add(connection, "unicode_upper", 1, |call| {
        Ok(text(call, 0)?.map(|s| recased(s, str::to_ascii_uppercase, upper_letter)))
    })?;
    add(connection, "unicode_lower", 1, |call| {
        Ok(text(call, 0)?.map(|s| recased(s, str::to_ascii_lowercase, lower_letter)))
    })?;
    add(connection, "regexp_like", 2, |call| Ok(search(call)?.map(|(pattern, s)| pattern.is_match(s))))?;
    add(connection, "regexp_extract", 2, |call| {
        Ok(search(call)?.and_then(|(pattern, s)| pattern.extract(s).map(str::to_owned)))
    })?;
    // A fourth argument is the flag `g`.
    for count in [3, 4] {
        add(connection, "regexp_replace", count, move |call| {
            Ok(search(call)?.zip(text(call, 2)?).map(|((pattern, s), new)| pattern.replace(s, new, count == 4)))
        })?;
    }
    register_math(connection)
}

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// Expressions use only a few of these. The others are for a flow's queries and a database's views.
fn register_math(connection: &Connection) -> Result<()> {
    let rounding: [(_, Unary); 4] =
        [("floor", f64::floor), ("ceil", f64::ceil), ("ceiling", f64::ceil), ("trunc", f64::trunc)];
    for (name, round) in rounding {
        add(connection, name, 1, move |call| match call.get_raw(0) {
            ValueRef::Integer(whole) => Ok(Value::Integer(whole)),
            _ => Ok(number(call, 0).map(round).into()),
        })?;
    }
    let unary: [(_, Unary); 20] = [
        ("sqrt", f64::sqrt),
        ("exp", f64::exp),
        ("ln", |x| positive(x).ln()),
        ("log", |x| positive(x).log10()),
        ("log10", |x| positive(x).log10()),
        ("log2", |x| positive(x).log2()),
        ("sin", f64::sin),
        ("cos", f64::cos),
        ("tan", f64::tan),
        ("asin", f64::asin),
        ("acos", f64::acos),
        ("atan", f64::atan),
        ("sinh", f64::sinh),
        ("cosh", f64::cosh),
        ("tanh", f64::tanh),
        ("asinh", f64::asinh),
        ("acosh", f64::acosh),
        ("atanh", f64::atanh),
        ("degrees", f64::to_degrees),
        ("radians", f64::to_radians),
    ];
    for (name, function) in unary {
        add(connection, name, 1, move |call| Ok(number(call, 0).map(function)))?;
    }
    let binary: [(_, Binary); 5] = [
        ("power", f64::powf),
        ("pow", f64::powf),
        ("mod", |x, y| x % y),
        ("atan2", f64::atan2),
        ("log", |base, x| positive(x).ln() / positive(base.ln())),
    ];
    for (name, function) in binary {
        add(connection, name, 2, move |call| Ok(number(call, 0).zip(number(call, 1)).map(|(x, y)| function(x, y))))?;
    }
    add(connection, "pi", 0, |_| Ok(PI))
}

fn add<T: ToSql>(
    connection: &Connection,
    name: &str,
    arguments: i32,
    function: impl Fn(&Context) -> Result<T> + Send + 'static,
) -> Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    connection.create_scalar_function(name, arguments, flags, move |call| function(call))
}

/// SQLite turns NaN into NULL.
fn positive(number: f64) -> f64 {
    if number > 0.0 { number } else { f64::NAN }
}

fn number(call: &Context, place: usize) -> Option<f64> {
    match call.get_raw(place) {
        ValueRef::Integer(number) => Some(number as f64),
        ValueRef::Real(number) => Some(number),
        other => other.as_str().ok()?.trim().parse().ok().filter(|number: &f64| number.is_finite()),
    }
}

fn text<'a>(call: &'a Context, place: usize) -> Result<Option<&'a str>> {
    call.get_raw(place).as_str_or_null().map_err(|error| Error::UserFunctionError(error.into()))
}

fn recased(text: &str, ascii: fn(&str) -> String, letter: fn(char) -> char) -> String {
    if text.is_ascii() { ascii(text) } else { text.chars().map(letter).collect() }
}

/// The pattern, compiled once for each statement, and the text, unless that is NULL.
fn search<'a>(call: &'a Context) -> Result<Option<(Arc<Pattern>, &'a str)>> {
    let Some(text) = text(call, 0)? else { return Ok(None) };
    Ok(Some((call.get_or_create_aux(1, |pattern| Pattern::new(pattern.as_str()?))?, text)))
}
