//! Reads a value from the text in `{0}`, or gives NULL. It takes just what the Postgres side takes.
//!
//! A comparison with a cast to a number turns a text into one only if all of it is a number.

use grainflow_types::Type;

use super::digits;
use crate::functions::SQLITE_DIGITS;
use crate::sql::draft::{Draft, Steps};

const IS_NUMBER: &str = "CAST({0} AS NUMERIC) = {0} AND {0} NOT GLOB '*[eE]*[0-9][0-9][0-9][0-9]*'";
const TRIMMED: &str = "trim({0}, char(9, 10, 11, 12, 13, 32))";

pub fn parse(draft: &mut Draft, ty: Type) -> String {
    match ty {
        Type::Text => "{0}".to_owned(),
        // A text just below the least integer would round to it as a float.
        Type::Integer => {
            "CASE WHEN CAST({0} AS INTEGER) = {0} AND typeof({0} + 0) = 'integer' THEN {0} + 0 END".to_owned()
        }
        Type::Decimal { precision, scale } => {
            let units = format!("CASE WHEN {IS_NUMBER} THEN {} END", digits::of_text(draft, "{0}", scale));
            let fitting = digits::if_it_fits(draft, &units, ty);
            if precision > SQLITE_DIGITS { digits::within_limit(draft, &fitting) } else { fitting }
        }
        Type::Float => {
            format!("CASE WHEN {IS_NUMBER} AND abs(CAST({{0}} AS REAL)) < 9e999 THEN CAST({{0}} AS REAL) END")
        }
        Type::Boolean => format!(
            "CASE WHEN lower({TRIMMED}) IN ('true', 't', 'yes', 'y', 'on', '1') THEN 1 \
             WHEN lower({TRIMMED}) IN ('false', 'f', 'no', 'n', 'off', '0') THEN 0 END"
        ),
        Type::Date => format!("CASE WHEN {} THEN {TRIMMED} END", is_date(TRIMMED)),
        Type::Timestamp | Type::TimestampTz => timestamp(draft, ty),
        Type::Json => {
            "CASE WHEN json_valid({0}) AND instr(replace({0}, '\\\\', ''), '\\u0000') = 0 THEN {0} END".to_owned()
        }
    }
}

/// Adding nothing makes SQLite turn 30 February into a day of March.
pub fn is_date(text: &str) -> String {
    format!("date({text}, '+0 days') = {text} AND {text} > '0001'")
}

pub fn timestamp(draft: &Draft, ty: Type) -> String {
    let mut steps = Steps::new([("t", TRIMMED.to_owned())]);
    steps.then([("d", "substr(t, 1, 10)".to_owned()), ("z", "ltrim(substr(t, 12), '0123456789:.')".to_owned())]);
    steps.then([(
        "c",
        "CASE length(t) WHEN 10 THEN '00:00' ELSE substr(t, 12, length(t) - 11 - length(z)) END".to_owned(),
    )]);
    let minutes = "[0-2][0-9]:[0-5][0-9]";
    let is_clock = format!(
        "c < '24' AND (c GLOB '{minutes}' OR c GLOB '{minutes}:[0-5][0-9]' OR c GLOB '{minutes}:[0-5][0-9].[0-9]*' \
         AND substr(c, 10) NOT GLOB '*[:.]*' AND length(rtrim(c, '0')) <= 15 AND length(c) <= 21)"
    );
    let (is_zone, shift) = match ty {
        Type::Timestamp => ("z IN ('', 'Z') OR z GLOB '[+-]*' AND substr(z, 2) IN ('00', '0000', '00:00')", ""),
        _ => (
            "z IN ('', 'Z') OR substr(z, 2, 2) < '16' AND (z GLOB '[+-][0-9][0-9]' OR z GLOB '[+-][0-9][0-9][0-5][0-9]' \
             OR z GLOB '[+-][0-9][0-9]:[0-5][0-9]')",
            ", ((substr(z, 2, 2) * 60 + ltrim(substr(z, 4), ':')) * CASE WHEN z GLOB '-*' THEN 1 ELSE -1 END) || ' minutes'",
        ),
    };
    let fits = format!("{} AND substr(t, 11, 1) IN ('', ' ', 'T') AND {is_clock} AND ({is_zone})", is_date("d"));
    steps.then([("whole", format!("CASE WHEN {fits} THEN datetime(d || ' ' || substr(c, 1, 8){shift}) END"))]);
    let general =
        steps.give(draft.dialect, "CASE WHEN whole > '0001' THEN whole || rtrim(rtrim(substr(c, 9), '0'), '.') END");
    format!("CASE WHEN {} THEN {{0}} ELSE {general} END", is_plain_timestamp())
}

/// The form in which timestamps are stored, without a fraction.
pub fn is_plain_timestamp() -> &'static str {
    "datetime({0}, '+0 days') = {0} AND {0} > '0001'"
}
