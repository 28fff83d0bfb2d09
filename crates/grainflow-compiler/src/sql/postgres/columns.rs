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
    let Some(info) = info else { return by_its_text(draft) };
    let declared = info.declared.to_ascii_lowercase();
    let is_plain = declared == postgres_type(ty);
    let bare_or_cast = if is_plain { "{0}".to_owned() } else { cast.clone() };
    let is_numeric = declared.starts_with("numeric");
    match (info.ty, ty) {
        (_, Type::Text) if info.collation.is_some() => (format!("{cast} COLLATE \"C\""), None),
        (Some(Type::TimestampTz), Type::Text) => ("{0}::timestamp::text".to_owned(), None),
        (_, Type::Text) => (bare_or_cast, None),
        // By way of its text, a `real` 0.1 stays 0.1.
        (Some(Type::Float), Type::Float) if matches!(info.limit, Limit::Bits(_)) => by_its_text(draft),
        (Some(Type::Float), Type::Float) => ("{0}".to_owned(), Some(NOT_FINITE.to_owned())),
        (Some(Type::Integer), Type::Float) => (cast, None),
        (Some(Type::Integer), Type::Integer) if !is_numeric => ("{0}".to_owned(), None),
        (Some(own), _) if ty.is_exact() && (own.is_number() || is_numeric) => {
            let value = if is_numeric && ty != Type::Integer { "{0}".to_owned() } else { exact_cast(ty) };
            (value, Some(not_exactly("{0}::numeric", ty)).filter(|_| !always_fits(info, ty)))
        }
        (Some(Type::Json), Type::Json) => (bare_or_cast, None),
        (Some(own), _) if own == ty => ("{0}".to_owned(), None),
        (Some(Type::Timestamp | Type::TimestampTz), Type::Date) => (cast.clone(), Some(format!("{{0}} <> {cast}"))),
        (Some(Type::Date | Type::Timestamp | Type::TimestampTz), Type::Timestamp | Type::TimestampTz) => (cast, None),
        _ => by_its_text(draft),
    }
}

const NOT_FINITE: &str = "{0} IN ('NaN', 'Infinity', '-Infinity')";

/// Reads a column of any type. Every type can be cast to text, and SQL that names another cast may not even parse.
fn by_its_text(draft: &mut Draft) -> (String, Option<String>) {
    let ty = draft.ty;
    let cast = format!("{{0}}::text::{}", postgres_type(ty));
    let mut unreadable = |ty| format!("{{0}} IS NOT NULL AND {} IS NULL", draft.parse("{0}::text", ty));
    match ty {
        Type::Text => ("{0}::text COLLATE \"C\"".to_owned(), None),
        Type::Integer | Type::Decimal { .. } => {
            // A cast of a float takes it to 15 digits, as SQLite does.
            let misfit =
                format!("CASE WHEN {} THEN true ELSE {} END", unreadable(Type::Float), not_exactly("{0}::numeric", ty));
            (exact_cast(ty), Some(misfit))
        }
        Type::Date => {
            let misfit = format!(
                "CASE WHEN {} THEN true ELSE {cast} <> {{0}}::text::timestamp END",
                unreadable(Type::Timestamp)
            );
            (cast, Some(misfit))
        }
        Type::Json => {
            let misfit = format!("CASE WHEN pg_typeof({{0}}) <> 'jsonb'::regtype THEN {} END", unreadable(ty));
            ("{0}::jsonb".to_owned(), Some(misfit))
        }
        _ => (cast, Some(unreadable(ty))),
    }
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
