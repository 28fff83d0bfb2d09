//! Between a column of a user's table, in `{0}`, and the computed form. A column can hold anything.

use grainflow_types::{Code, Type};

use super::digits::{self, FLOAT_DIGITS};
use super::from_text;
use crate::catalog::ColumnInfo;
use crate::functions::{SQLITE_DIGITS, decimal_text, power_of_ten, unscale};
use crate::sql::draft::Draft;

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
    if precision <= FLOAT_DIGITS {
        return number;
    }
    let error = draft.raise(Code::Overflow, "{} has more than the 15 digits that SQLite stores", Some(&text));
    // Zeros at the end of the fraction are no digits of the value.
    let padded = match scale {
        0 => String::new(),
        _ => format!(
            " WHEN length(rtrim(abs({{0}}), '0')) <= {FLOAT_DIGITS} AND abs({{0}}) < 1e{} THEN CAST({{0}} || 'e-{scale}' AS REAL)",
            FLOAT_DIGITS + scale
        ),
    };
    let most = power_of_ten(FLOAT_DIGITS) - 1;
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
            let day = "substr({0}, 1, 10)";
            let past_midnight = "rtrim(substr({0}, 11), '0:.+Z') NOT IN ('', ' ', 'T')";
            (day.to_owned(), format!("{day} IS NOT date({day}, '+0 days') OR {day} < '0001' OR {past_midnight}"))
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
    // A float means its first 15 digits, so 0.1 + 0.2 has one place.
    let digits = format!("printf('%.15g', {{0}} * {unit})");
    let mut too_fine = format!("{short} / {unit} <> {{0}} + 0 AND round({digits}) <> {digits} + 0");
    let mut value = short;
    if precision > FLOAT_DIGITS {
        let is_long = format!("{{0}} * {unit} NOT BETWEEN -1e{FLOAT_DIGITS} AND 1e{FLOAT_DIGITS}");
        value = format!("CASE WHEN {is_long} THEN {} ELSE {value} END", long_decimal(draft, precision, scale));
        let fraction = "[0-9]".repeat(scale.into());
        too_fine += &format!(" OR typeof({{0}}) = 'text' AND {is_long} AND {{0}} GLOB '*.{fraction}*[1-9]*'");
    }
    let whole = precision - scale;
    let too_large = match affinity {
        Affinity::Numeric | Affinity::Real => format!("{{0}} <= -1e{whole} OR {{0}} >= 1e{whole}"),
        _ => format!("{NO_NUMBER} OR {{0}} + 0 <= -1e{whole} OR {{0}} + 0 >= 1e{whole}"),
    };
    (value, format!("{too_large} OR {too_fine}"))
}

/// The column has rounded a float that needs more than 15 digits, so there is no telling what was meant.
fn long_decimal(draft: &Draft, precision: u8, scale: u8) -> String {
    let text = "CASE typeof({0}) WHEN 'real' THEN printf('%.14e', {0}) ELSE {0} END";
    let units = digits::of_exact_text(draft, text, scale);
    let units = if precision > SQLITE_DIGITS { digits::within_limit(draft, &units) } else { units };
    let error = draft.raise(Code::Overflow, "{} has more than the 15 digits that SQLite stores", Some("quote({0})"));
    draft.unless("typeof({0}) = 'real' AND printf('%.14e', {0}) + 0 <> {0}", &error, &units)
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
