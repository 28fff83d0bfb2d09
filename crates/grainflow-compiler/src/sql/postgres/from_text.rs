//! Reads a value from the text in `{0}`, or gives NULL. It takes just what the SQLite side takes.

use grainflow_types::Type;

use crate::sql::draft::Draft;
use crate::sql::template::{postgres_type, substitute};

const INTEGER: &str = "[+-]?[0-9]+";
const NUMBER: &str = "[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,3})?";

/// The days that every month has, those that some have, and 29 February.
const DATE: &str = "(?!0000)([0-9]{4}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)\
                    |([0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29)";
const CLOCK: &str = "[ T]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]{1,6}0{0,6})?)?";
const UTC: &str = "(Z|[+-]00(:?00)?)?";
const ZONE: &str = "(Z|[+-](0[0-9]|1[0-5])(:?[0-5][0-9])?)?";

pub fn parse(draft: &mut Draft, ty: Type) -> String {
    // Under "C", only ASCII is space.
    let matches = if ty == Type::Boolean { "~*" } else { "~" };
    let is = |shape: &str| format!("{{0}} COLLATE \"C\" {matches} '^[[:space:]]*{shape}[[:space:]]*$'");
    let (shape, value) = match ty {
        Type::Text => return "{0}".to_owned(),
        Type::Json => return json(draft),
        Type::Boolean => ("(true|t|yes|y|on|1|false|f|no|n|off|0)".to_owned(), "{0}::boolean".to_owned()),
        Type::Integer => (INTEGER.to_owned(), format!("CASE WHEN {} THEN {{0}}::bigint END", fits("{0}::numeric", ty))),
        Type::Decimal { scale, .. } => (
            NUMBER.to_owned(),
            format!("CASE WHEN {} THEN round({{0}}::numeric, {scale}) END", fits("{0}::numeric", ty)),
        ),
        Type::Float => {
            let value = "CASE WHEN abs({0}::numeric) < 2.5e-324 THEN 0 \
                         WHEN abs({0}::numeric) < 1.7976931348623158e308 THEN {0}::float8 END";
            (NUMBER.to_owned(), value.to_owned())
        }
        Type::Date => (DATE.to_owned(), "{0}::date".to_owned()),
        Type::Timestamp => (format!("{DATE}({CLOCK}{UTC})?"), "{0}::timestamp".to_owned()),
        Type::TimestampTz => {
            let value = "CASE WHEN {0}::timestamptz BETWEEN '0001-01-01' AND '9999-12-31 23:59:59.999999' THEN {0}::timestamptz END";
            (format!("{DATE}({CLOCK}{ZONE})?"), value.to_owned())
        }
    };
    // A bare literal would be read as the type at once, before the test.
    let typed = if draft.args.first().is_some_and(crate::functions::is_value) { "{0}::text" } else { "{0}" };
    format!("CASE WHEN {} THEN {} END", is(&shape), substitute(&value, &[typed]))
}

/// Whether a `numeric`, once it is rounded, fits an exact type.
pub fn fits(number: &str, ty: Type) -> String {
    match ty {
        Type::Decimal { precision, scale } => format!("abs(round({number}, {scale})) < 1e{}", precision - scale),
        _ => format!("round({number}) BETWEEN {} AND {}", i64::MIN, i64::MAX),
    }
}

fn json(draft: &mut Draft) -> String {
    draft.needs_first("JSON from text, or NULL", || {
        vec![format!(
            "CREATE OR REPLACE FUNCTION pg_temp.try_json(s text) RETURNS {0} LANGUAGE plpgsql IMMUTABLE \
             AS $body$BEGIN RETURN s::{0}; EXCEPTION WHEN data_exception THEN RETURN NULL; END$body$",
            postgres_type(Type::Json)
        )]
    });
    "pg_temp.try_json({0})".to_owned()
}
