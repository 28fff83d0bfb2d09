//! Scaled integers from floats and from text, exact to the last digit.
//!
//! A number that is too large comes out as a float, which the range checks then catch.

use grainflow_types::Type;

use crate::functions::{SQLITE_DIGITS, power_of_ten};
use crate::sql::draft::{Draft, Steps};
use crate::sql::template::substitute;

/// The significant digits that a float always gives back.
pub const FLOAT_DIGITS: u8 = 15;

/// A float, taken to 15 digits and then rounded to so many places.
pub fn of_float(draft: &Draft, float: &str, places: i8) -> String {
    let mut steps = Steps::new([("t", "printf('%.14e', {0})".to_owned())]);
    steps.then([
        ("m", "CAST(replace(t, '.', '') AS INTEGER)".to_owned()),
        ("e", format!("substr(t, instr(t, 'e') + 1) + {}", i16::from(places) - 14)),
    ]);
    let exact = "CASE WHEN e <= 0 THEN CAST(round(m || 'e' || e) AS INTEGER) \
                 WHEN e <= 4 THEN m * substr(10000, 1, e + 1) ELSE CAST(m || 'e' || e AS REAL) END";
    substitute(&nearest(places, &steps.give(draft.dialect, exact)), &[float])
}

/// A well-formed number in text, rounded to so many places.
pub fn of_text(draft: &Draft, text: &str, places: u8) -> String {
    let exact = by_digits(draft, places, "CASE WHEN k < 0 THEN 0 ELSE {0} + sign * (substr(d, k + 1, 1) >= '5') END");
    substitute(&nearest(places as i8, &exact), &[text])
}

/// A well-formed number in text, or NULL if it has more places.
pub fn of_exact_text(draft: &Draft, text: &str, places: u8) -> String {
    substitute(&by_digits(draft, places, "CASE WHEN rtrim(substr(d, max(k, 0) + 1), '0') = '' THEN {0} END"), &[text])
}

/// A float settles most values. Only those that are long, or close to a half, need their digits read.
fn nearest(places: i8, exact: &str) -> String {
    let scaled = format!("{{0}} * 1e{places}");
    let is_near_half = format!("abs({scaled} - CAST({scaled} AS INTEGER)) BETWEEN 0.49 AND 0.51");
    format!(
        "CASE WHEN {scaled} NOT BETWEEN -1e12 AND 1e12 OR {is_near_half} THEN {exact} ELSE {} END",
        rounded(&scaled)
    )
}

/// The integer nearest to a product of at most 15 digits that is not close to a half. Floats around
/// 6e15 are whole numbers, so the sum rounds it. SQLite's `round` takes several times as long.
pub fn rounded(product: &str) -> String {
    format!("CAST({product} + 6e15 - 6e15 AS INTEGER)")
}

/// `result` has the digits `d`, of which `k` are kept, the `sign`, and in `{0}` the number that those spell.
fn by_digits(draft: &Draft, places: u8, result: &str) -> String {
    let mut steps = Steps::new([("t", "lower(trim({0}, char(9, 10, 11, 12, 13, 32))) || 'e'".to_owned())]);
    steps.then([("m", "ltrim(substr(t, 1, instr(t, 'e') - 1), '+-')".to_owned())]);
    steps.then([
        ("sign", "CASE WHEN t GLOB '-*' THEN -1 ELSE 1 END".to_owned()),
        ("d", "replace(m, '.', '')".to_owned()),
        ("k", format!("instr(m || '.', '.') - 1 + {places} + max(-999, min(CAST(substr(t, instr(t, 'e') + 1) AS INTEGER), 999))")),
    ]);
    let kept = "(substr('-', 1, sign < 0) || '0' || substr(d || hex(zeroblob(k)), 1, max(k, 0))) + 0";
    steps.give(draft.dialect, &substitute(result, &[kept]))
}

/// The scaled integer if the type holds it, and otherwise NULL.
pub fn if_it_fits(draft: &Draft, units: &str, ty: Type) -> String {
    let fits = match ty {
        Type::Decimal { precision, .. } if precision <= SQLITE_DIGITS => {
            format!("{{0}} BETWEEN -{0} AND {0}", power_of_ten(precision) - 1)
        }
        Type::Decimal { precision, .. } => format!("abs({{0}} * 1.0) < 1e{precision}"),
        _ => "typeof({0}) = 'integer'".to_owned(),
    };
    once(draft, units, &format!("CASE WHEN {fits} THEN {{0}} END"))
}

/// The scaled integer, or `overflow` if it has more digits than SQLite computes.
pub fn within_limit(draft: &Draft, units: &str) -> String {
    let test = format!("{{0}} NOT BETWEEN -{0} AND {0}", power_of_ten(SQLITE_DIGITS) - 1);
    once(draft, units, &draft.unless(&test, &draft.overflow(), "{0}"))
}

/// Fills a template that mentions its value twice.
fn once(draft: &Draft, value: &str, template: &str) -> String {
    match value.len() {
        0..60 => substitute(template, &[value]),
        _ => Steps::new([("n", value.to_owned())]).give(draft.dialect, &substitute(template, &["n"])),
    }
}
