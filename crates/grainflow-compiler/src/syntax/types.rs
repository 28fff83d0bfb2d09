//! The names of types, in layouts and in casts.

use std::ops::Range;

use grainflow_types::{Type, nearest};

use super::parser::{listed, syntax};
use super::yaml::Text;
use crate::diagnostic::{Diagnostic, Span};

const PLAIN: [(&str, Type); 8] = [
    ("text", Type::Text),
    ("integer", Type::Integer),
    ("float", Type::Float),
    ("boolean", Type::Boolean),
    ("date", Type::Date),
    ("timestamp", Type::Timestamp),
    ("timestamptz", Type::TimestampTz),
    ("json", Type::Json),
];

/// Other spellings of the same types. A cast takes them; a layout is told which to write.
const SYNONYMS: [(&str, &str); 17] = [
    ("string", "text"),
    ("str", "text"),
    ("varchar", "text"),
    ("character varying", "text"),
    ("int", "integer"),
    ("int8", "integer"),
    ("bigint", "integer"),
    ("numeric", "decimal"),
    ("real", "float"),
    ("double", "float"),
    ("double precision", "float"),
    ("float8", "float"),
    ("bool", "boolean"),
    ("datetime", "timestamp"),
    ("timestamp without time zone", "timestamp"),
    ("timestamp with time zone", "timestamptz"),
    ("jsonb", "json"),
];

/// The type that some bytes of a text declare.
pub fn declared(text: &Text<'_>, range: Range<usize>) -> Result<Type, Box<Diagnostic>> {
    named(text.value.get(range.clone()).unwrap_or(""), false, text.span(range))
}

/// `span` is where the type is written, or near it.
pub fn named(written: &str, take_synonyms: bool, span: Span) -> Result<Type, Box<Diagnostic>> {
    let lower = written.to_ascii_lowercase();
    let (name, size) = lower.split_at(lower.find('(').unwrap_or(lower.len()));
    let synonym = SYNONYMS.iter().find(|(other, _)| *other == name.trim()).map(|(_, name)| *name);
    let name = synonym.filter(|_| take_synonyms).unwrap_or(name.trim());
    if name == "decimal" {
        return decimal(size).ok_or_else(|| {
            let error = syntax("a decimal is written `decimal(precision,scale)`").label(span, "");
            let most = Type::MAX_PRECISION;
            error.help(format!("`decimal(12,2)` has 12 digits, 2 of them after the point; the most is {most}")).into()
        });
    }
    let plain = PLAIN.iter().find(|(plain, _)| *plain == name);
    if let Some((_, ty)) = plain.filter(|_| size.is_empty()) {
        return Ok(*ty);
    }
    let names: Vec<&str> = PLAIN.iter().map(|(name, _)| *name).chain(["decimal(12,2)"]).collect();
    let error = syntax(format!("there is no type `{written}`")).label(span, "");
    Err(Box::new(match nearest(synonym.unwrap_or(name), names.iter().copied()) {
        Some(meant) if meant.contains('(') && !size.is_empty() => {
            error.fix("did you mean `decimal`?", vec![(span, format!("decimal{size}"))])
        }
        Some(meant) => error.fix(format!("did you mean `{meant}`?"), vec![(span, meant.to_owned())]),
        None => error.help(format!("the types are {}", listed(&names, "and"))),
    }))
}

fn decimal(size: &str) -> Option<Type> {
    let size = size.trim().strip_prefix('(')?.strip_suffix(')')?;
    let (precision, scale) = size.split_once(',').unwrap_or((size, "0"));
    let (precision, scale) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
    ((1..=Type::MAX_PRECISION).contains(&precision) && scale <= precision).then_some(Type::Decimal { precision, scale })
}
