//! Between a column of a user's table, in `{0}`, and the computed form. A column can hold anything.

use grainflow_types::{Code, Type};

use super::{digits, from_text};
use crate::catalog::ColumnInfo;
use crate::functions::{SQLITE_DIGITS, decimal_text, power_of_ten, unscale};
use crate::sql::draft::Draft;

/// The significant digits that a float always gives back.
const STORED_DIGITS: u8 = 15;

/// What a column does to the values put into it.
#[derive(Clone, Copy, PartialEq)]
enum Affinity {
    Text,
    /// Also INTEGER: a whole number becomes an integer.
    Numeric,
    Real,
    Unknown,
}

pub fn store(draft: &mut Draft) -> String {
    let Type::Decimal { precision, scale } = draft.ty else { return "{0}".to_owned() };
    let (number, text) =
        if scale == 0 { ("{0}".to_owned(), "{0}".to_owned()) } else { (unscale(scale), decimal_text(scale)) };
    if precision <= STORED_DIGITS {
        return number;
    }
    let error = draft.raise(Code::Overflow, "{} has more than the 15 digits that SQLite stores", Some(&text));
    // Zeros at the end of the fraction are no digits of the value.
    let padded = match scale {
        0 => String::new(),
        _ => format!(
            " WHEN length(rtrim(abs({{0}}), '0')) <= {STORED_DIGITS} AND abs({{0}}) < 1e{} THEN CAST({{0}} || 'e-{scale}' AS REAL)",
            STORED_DIGITS + scale
        ),
    };
    let most = power_of_ten(STORED_DIGITS) - 1;
    format!("CASE WHEN {{0}} BETWEEN -{most} AND {most} THEN {number}{padded} WHEN {{0}} IS NOT NULL THEN {error} END")
}

/// The value, and the test for one that does not fit. Function calls are what a test costs, so it has few.
pub fn read(draft: &mut Draft, info: Option<&ColumnInfo>) -> (String, Option<String>) {
    let affinity =
        info.filter(|info| !info.declared.is_empty()).map_or(Affinity::Unknown, |info| affinity(&info.declared));
    let cast_unless =
        |wanted, name: &str| if affinity == wanted { "{0}".to_owned() } else { format!("CAST({{0}} AS {name})") };
    let binary = if info.is_some_and(|info| info.collation.is_none()) { "" } else { " COLLATE BINARY" };
    let (value, misfit) = match draft.ty {
        // Blobs sort after everything else.
        Type::Text => (cast_unless(Affinity::Text, "TEXT") + binary, "{0} >= x'' OR instr({0}, char(0))".to_owned()),
        Type::Integer => (cast_unless(Affinity::Numeric, "INTEGER"), "{0} <> CAST({0} AS INTEGER)".to_owned()),
        Type::Boolean => (cast_unless(Affinity::Numeric, "INTEGER"), "{0} NOT IN (0, 1)".to_owned()),
        Type::Float => {
            (cast_unless(Affinity::Real, "REAL"), format!("{NO_NUMBER} OR CAST({{0}} AS REAL) IN (9e999, -9e999)"))
        }
        Type::Decimal { precision, scale } => decimal(draft, precision, scale, affinity),
        Type::Date if info.is_some_and(|info| info.ty == Some(Type::Date)) => {
            (format!("{{0}}{binary}"), "{0} IS NOT date({0}, '+0 days') OR {0} < '0001' COLLATE BINARY".to_owned())
        }
        Type::Date => {
            let at_midnight =
                format!("coalesce({}, '') NOT GLOB '* 00:00:00'", from_text::timestamp(draft, Type::Timestamp));
            let misfit = format!(
                "CASE WHEN {{0}} IS NULL OR {} THEN 0 ELSE {{0}} >= x'' OR {at_midnight} END",
                from_text::is_date("{0}")
            );
            ("substr(trim({0}, char(9, 10, 11, 12, 13, 32)), 1, 10)".to_owned(), misfit)
        }
        Type::Timestamp | Type::TimestampTz => {
            let parsed = from_text::timestamp(draft, draft.ty);
            let value = format!("CASE WHEN {{0}} GLOB '[0-9]????????? ??:??:?[0-9]' THEN {{0}} ELSE {parsed} END");
            (value, format!("{{0}} >= x'' OR {{0}} IS NOT NULL AND {parsed} IS NULL"))
        }
        Type::Json => (
            cast_unless(Affinity::Text, "TEXT") + binary,
            "{0} >= x'' OR {0} IS NOT NULL AND NOT json_valid({0})".to_owned(),
        ),
    };
    // The primary key that stands for the row's number holds nothing but integers.
    let is_sure = draft.ty == Type::Integer && info.is_some_and(|info| info.numbered);
    (value, Some(misfit).filter(|_| !is_sure))
}

const NO_NUMBER: &str = "{0} <> CAST({0} AS NUMERIC)";

fn decimal(draft: &Draft, precision: u8, scale: u8, affinity: Affinity) -> (String, String) {
    let unit = if scale <= 6 { format!("{}.0", power_of_ten(scale)) } else { format!("1e{scale}") };
    let short = digits::rounded(&format!("{{0}} * {unit}"));
    let value = if precision <= STORED_DIGITS {
        short.clone()
    } else {
        let text = "CASE typeof({0}) WHEN 'real' THEN printf('%.14e', {0}) ELSE {0} END";
        let long = digits::of_exact_text(draft, text, scale);
        let long = if precision > SQLITE_DIGITS { digits::within_limit(draft, &long) } else { long };
        format!(
            "CASE WHEN {{0}} * {unit} NOT BETWEEN -1e{STORED_DIGITS} AND 1e{STORED_DIGITS} THEN {long} ELSE {short} END"
        )
    };
    // A float means its first 15 digits, so 0.1 + 0.2 has one place.
    let digits = format!("printf('%.15g', {{0}} * {unit})");
    let mut too_fine = format!("{short} / {unit} <> {{0}} + 0 AND round({digits}) <> {digits} + 0");
    if !matches!(affinity, Affinity::Numeric | Affinity::Real) {
        too_fine += &format!(" OR typeof({{0}}) = 'text' AND {} IS NULL", digits::of_exact_text(draft, "{0}", scale));
    }
    let whole = precision - scale;
    let too_large = match affinity {
        Affinity::Numeric | Affinity::Real => format!("{{0}} <= -1e{whole} OR {{0}} >= 1e{whole}"),
        _ => format!("{NO_NUMBER} OR {{0}} + 0 <= -1e{whole} OR {{0}} + 0 >= 1e{whole}"),
    };
    (value, format!("{too_large} OR {too_fine}"))
}

/// SQLite's own rule.
fn affinity(declared: &str) -> Affinity {
    let declared = declared.to_ascii_uppercase();
    let has = |words: &[&str]| words.iter().any(|word| declared.contains(word));
    match () {
        () if has(&["INT"]) => Affinity::Numeric,
        () if has(&["CHAR", "CLOB", "TEXT"]) => Affinity::Text,
        () if has(&["BLOB"]) || declared == "ANY" => Affinity::Unknown,
        () if has(&["REAL", "FLOA", "DOUB"]) => Affinity::Real,
        () => Affinity::Numeric,
    }
}
