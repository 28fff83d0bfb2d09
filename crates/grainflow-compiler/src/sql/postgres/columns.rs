//! Between a column of a user's table, in `{0}`, and the computed form.

use grainflow_types::{Code, Type};

use crate::catalog::{ColumnInfo, Limit};
use crate::sql::draft::Draft;
use crate::sql::template::postgres_type;

pub fn store(draft: &mut Draft) -> String {
    // A result can need more digits than a decimal declares, and then its column refuses it.
    draft.may_raise_if(matches!(draft.ty, Type::Decimal { precision: Type::MAX_PRECISION, .. }), Code::Overflow);
    "{0}".to_owned()
}

/// The value, and the test for one that does not fit.
pub fn read(draft: &mut Draft, info: Option<&ColumnInfo>) -> (String, Option<String>) {
    let ty = draft.ty;
    let cast = format!("{{0}}::{}", postgres_type(ty));
    let Some(info) = info else { return by_its_text(draft, false) };
    let declared = info.declared.to_ascii_lowercase();
    let is_plain = declared == postgres_type(ty);
    let bare_or_cast = if is_plain { "{0}".to_owned() } else { cast.clone() };
    let is_numeric = declared.starts_with("numeric");
    match (info.ty, ty) {
        (_, Type::Text) if info.collation.is_some() => (format!("{cast} COLLATE \"C\""), None),
        (Some(Type::TimestampTz), Type::Text) => ("{0}::timestamp::text".to_owned(), None),
        (_, Type::Text) => (bare_or_cast, None),
        // By way of its text, a `real` 0.1 stays 0.1.
        (Some(Type::Float), Type::Float) if matches!(info.limit, Limit::Bits(_)) => by_its_text(draft, true),
        (Some(Type::Float), Type::Float) => ("{0}".to_owned(), Some(NOT_FINITE.to_owned())),
        (Some(Type::Integer), Type::Float) => (cast, None),
        (Some(Type::Integer), Type::Integer) if !is_numeric => ("{0}".to_owned(), None),
        (Some(own), _) if ty.is_exact() && (own.is_number() || is_numeric) => {
            let value = if is_numeric && ty != Type::Integer { "{0}".to_owned() } else { exact_cast(ty) };
            (value, Some(not_exactly("{0}::numeric", ty)).filter(|_| !always_fits(info, ty)))
        }
        (Some(Type::Boolean), Type::Integer) => ("{0}::integer".to_owned(), None),
        (Some(Type::Json), Type::Json) => (bare_or_cast, None),
        (Some(own), _) if own == ty => ("{0}".to_owned(), None),
        (Some(Type::Timestamp | Type::TimestampTz), Type::Date) => (cast.clone(), Some(format!("{{0}} <> {cast}"))),
        (Some(Type::Date | Type::Timestamp | Type::TimestampTz), Type::Timestamp | Type::TimestampTz) => (cast, None),
        _ => by_its_text(draft, true),
    }
}

const NOT_FINITE: &str = "{0} IN ('NaN', 'Infinity', '-Infinity')";

/// Reads a column of any type. `is_known` says that the catalog has no direct cast for it.
fn by_its_text(draft: &mut Draft, is_known: bool) -> (String, Option<String>) {
    let ty = draft.ty;
    let cast = format!("{{0}}::text::{}", postgres_type(ty));
    // A float that is cast without its text is taken to 15 digits, as on SQLite.
    let number = if is_known { "{0}::text::numeric" } else { "{0}::numeric" };
    let (value, spelled_as, misfit, sure_types) = match ty {
        Type::Text => return ("{0}::text COLLATE \"C\"".to_owned(), None),
        Type::Integer => (format!("{number}::bigint"), Type::Float, not_exactly(number, ty), "'int2', 'int4', 'int8'"),
        Type::Decimal { .. } => (number.to_owned(), Type::Float, not_exactly(number, ty), ""),
        Type::Date => (cast.clone(), Type::Timestamp, format!("{cast} <> {{0}}::text::timestamp"), "'date'"),
        Type::Timestamp => (cast, ty, "false".to_owned(), "'date', 'timestamp'"),
        Type::TimestampTz => (cast, ty, "false".to_owned(), "'date', 'timestamp', 'timestamptz'"),
        Type::Boolean => (cast, ty, "false".to_owned(), "'boolean'"),
        Type::Float => (cast, ty, "false".to_owned(), ""),
        Type::Json if is_known => (cast, ty, "false".to_owned(), ""),
        Type::Json => ("{0}::jsonb".to_owned(), ty, "false".to_owned(), "'jsonb'"),
    };
    // Most columns are of the declared type, and then their text need not be read.
    let shortcut = match (is_known, ty) {
        (false, Type::Decimal { .. }) => format!(" WHEN pg_typeof({{0}}) = 'numeric'::regtype THEN {misfit}"),
        _ if is_known || sure_types.is_empty() => String::new(),
        _ => format!(" WHEN pg_typeof({{0}}) = ANY (ARRAY[{sure_types}]::regtype[]) THEN false"),
    };
    let parsed = draft.parse("{0}::text", spelled_as);
    (value, Some(format!("CASE{shortcut} WHEN {parsed} IS NULL THEN {{0}} IS NOT NULL ELSE {misfit} END")))
}

fn exact_cast(ty: Type) -> String {
    if ty == Type::Integer { "{0}::numeric::bigint" } else { "{0}::numeric" }.to_owned()
}

fn not_exactly(number: &str, ty: Type) -> String {
    format!("{number} <> round({number}, {}) OR NOT {}", ty.scale(), super::from_text::fits(number, ty))
}

fn always_fits(info: &ColumnInfo, ty: Type) -> bool {
    let whole = match ty {
        Type::Decimal { precision, scale } => i64::from(precision - scale),
        _ => 18,
    };
    match (info.ty, info.limit) {
        (_, Limit::Digits { precision, scale }) => {
            scale <= ty.scale().into() && i64::from(precision) - i64::from(scale) <= whole
        }
        (Some(Type::Integer), Limit::Bits(bits)) => whole >= if bits <= 16 { 5 } else { 10 },
        (Some(Type::Integer), _) => whole >= 19,
        _ => false,
    }
}
