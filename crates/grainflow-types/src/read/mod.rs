//! How a value is read from text. Nothing is guessed at, rounded or cut.

mod number;
#[cfg(test)]
mod tests;
mod time;

use chrono::{NaiveDate, NaiveDateTime};

use crate::{Decimal, ReadOptions, Scalar, Type, Value};
use number::Marks;
use time::Pattern;

/// Reads one value with no options. The error says what is wrong with it, in a whole clause.
pub fn read_value(text: &str, ty: Type) -> Result<Value, String> {
    match ValueReader::new(&Scalar::of(ty), &ReadOptions::default()).read(text) {
        Ok(Reading::Null) => Err(format!("an empty text is not {}", with_article(ty))),
        Ok(reading) => Ok(reading.to_value(ty)),
        Err(misread) => Err(format!("`{text}` {}", misread.reason)),
    }
}

/// Reads the values of one field.
#[derive(Debug, Clone)]
pub struct ValueReader {
    ty: Type,
    marks: Marks,
    implied: u8,
    pattern: Option<Pattern>,
}

/// A value that borrows its text.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reading<'a> {
    Null,
    /// Also the text of a `json` value.
    Text(&'a str),
    Integer(i64),
    /// Units at the field's scale.
    Decimal(i128),
    Float(f64),
    Boolean(bool),
    Date(NaiveDate),
    Timestamp(NaiveDateTime),
}

/// Why a text is not a value of its type.
#[derive(Debug, Clone, PartialEq)]
pub struct Misread {
    /// What follows the value in a sentence, such as "is not an integer".
    pub reason: String,
    pub help: Option<String>,
}

type Outcome<T> = Result<T, Box<Misread>>;

impl ValueReader {
    pub fn new(scalar: &Scalar, options: &ReadOptions) -> Self {
        let own = scalar.format.as_deref().map(Pattern::of_field);
        ValueReader {
            ty: scalar.ty,
            marks: Marks::new(options.decimal_mark, options.thousands),
            implied: scalar.implied.unwrap_or(0),
            pattern: own.or_else(|| options.dates.as_deref().map(Pattern::of_source)),
        }
    }

    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Text is kept as it is. For any other type, space around the value is ignored, and space alone is NULL.
    pub fn read<'a>(&self, text: &'a str) -> Result<Reading<'a>, Box<Misread>> {
        self.read_with(text, self.marks)
    }

    /// Reads a number that its format spells in one fixed way, whatever the source's marks.
    pub fn read_number<'a>(&self, text: &'a str) -> Result<Reading<'a>, Box<Misread>> {
        self.read_with(text, Marks::PLAIN)
    }

    /// What [`read`](Self::read) gives for the commonest spellings, in few enough steps to do in line.
    #[inline(always)]
    pub fn read_quickly<'a>(&self, text: &'a str) -> Option<Reading<'a>> {
        match self.ty {
            Type::Text => (!has_nul(text)).then_some(Reading::Text(text)),
            Type::Integer => number::short_units(text, 0, self.marks, self.implied).map(Reading::Integer),
            Type::Decimal { precision, scale } => number::short_units(text, scale, self.marks, self.implied)
                .filter(|&units| number::fits(units.into(), precision))
                .map(|units| Reading::Decimal(units.into())),
            Type::Date if self.pattern.is_none() => time::iso_date(text).map(Reading::Date),
            _ => None,
        }
    }

    /// Takes a time that its format holds as such, and not as text.
    pub fn read_moment(&self, moment: NaiveDateTime) -> Result<Reading<'static>, Box<Misread>> {
        time::fit(moment, 0, self.ty)
    }

    fn read_with<'a>(&self, text: &'a str, marks: Marks) -> Outcome<Reading<'a>> {
        if self.ty == Type::Text {
            return if has_nul(text) { Err(holds_nul()) } else { Ok(Reading::Text(text)) };
        }
        let text = trim(text);
        if text.is_empty() {
            return Ok(Reading::Null);
        }
        match self.ty {
            Type::Integer | Type::Decimal { .. } => number::exact(text, self.ty, marks, self.implied),
            Type::Float => number::float(text, marks, self.implied).map(Reading::Float),
            Type::Boolean => boolean(text).map(Reading::Boolean),
            Type::Date | Type::Timestamp | Type::TimestampTz => time::read(text, self.ty, self.pattern.as_ref()),
            Type::Text | Type::Json => json(text).map(Reading::Text),
        }
    }
}

impl Reading<'_> {
    pub fn to_value(self, ty: Type) -> Value {
        match self {
            Reading::Null => Value::Null,
            Reading::Text(text) => Value::Text(text.to_owned()),
            Reading::Integer(number) => Value::Integer(number),
            Reading::Decimal(units) => Value::Decimal(Decimal { units, scale: ty.scale() }),
            Reading::Float(number) => Value::Float(number),
            Reading::Boolean(flag) => Value::Boolean(flag),
            Reading::Date(date) => Value::Date(date),
            Reading::Timestamp(moment) => Value::Timestamp(moment),
        }
    }
}

impl Misread {
    #[cold]
    pub fn new(reason: impl Into<String>, help: impl Into<String>) -> Box<Self> {
        Box::new(Misread { reason: reason.into(), help: Some(help.into()) })
    }

    #[cold]
    fn not_a(ty: Type, help: impl Into<String>) -> Box<Self> {
        Misread::new(format!("is not {}", with_article(ty)), help)
    }
}

const LIST_IN_NULLS: &str = "if it stands for no value, list it in the source's `nulls`";

fn with_article(ty: Type) -> String {
    match ty {
        Type::Integer => "an integer".into(),
        Type::Json => "JSON".into(),
        _ => format!("a {ty}"),
    }
}

#[inline]
fn trim(text: &str) -> &str {
    match text.as_bytes() {
        [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => text,
        _ => text.trim(),
    }
}

/// Looks at eight bytes at a time.
#[inline(always)]
fn has_nul(text: &str) -> bool {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let has_zero = |word: u64| word.wrapping_sub(ONES) & !word & (ONES << 7) != 0;
    let bytes = text.as_bytes();
    match (bytes.last_chunk(), bytes.first_chunk().zip(bytes.last_chunk())) {
        (Some(last), _) => {
            has_zero(u64::from_le_bytes(*last))
                || bytes.as_chunks().0.iter().any(|word| has_zero(u64::from_le_bytes(*word)))
        }
        (_, Some((first, last))) => {
            has_zero(u64::from(u32::from_le_bytes(*first)) << 32 | u64::from(u32::from_le_bytes(*last)))
        }
        _ => bytes.contains(&0),
    }
}

fn holds_nul() -> Box<Misread> {
    Misread::new(
        "holds a NUL character, which a database cannot store",
        "remove it; if the file is UTF-16 without a byte order mark, say `encoding: utf-16le`",
    )
}

fn boolean(text: &str) -> Outcome<bool> {
    let among = |words: [&str; 6]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if among(["true", "1", "t", "yes", "y", "on"]) {
        Ok(true)
    } else if among(["false", "0", "f", "no", "n", "off"]) {
        Ok(false)
    } else {
        Err(Misread::not_a(Type::Boolean, format!("write true or false, yes or no, 1 or 0; {LIST_IN_NULLS}")))
    }
}

fn json(text: &str) -> Outcome<&str> {
    if let Err(error) = serde_json::from_str::<serde::de::IgnoredAny>(text) {
        return Err(Misread::new(format!("is not JSON ({error})"), "mend it, or declare the field `text`"));
    }
    if text.contains("\\u") && text.replace("\\\\", "").contains("\\u0000") { Err(holds_nul()) } else { Ok(text) }
}
