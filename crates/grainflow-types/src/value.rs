//! Single values, and their one canonical spelling.

use std::fmt;

use chrono::{NaiveDate, NaiveDateTime, Timelike};

/// An exact number: `units` × 10^-`scale`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Decimal {
    pub units: i128,
    pub scale: u8,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Null,
    /// Also the text of a `json` value.
    Text(String),
    Integer(i64),
    Decimal(Decimal),
    Float(f64),
    Boolean(bool),
    Date(NaiveDate),
    /// To the microsecond. A `timestamptz` is its time in UTC.
    Timestamp(NaiveDateTime),
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = usize::from(self.scale);
        let digits = format!("{:0width$}", self.units.unsigned_abs(), width = scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let sign = if self.units < 0 { "-" } else { "" };
        let point = if scale > 0 { "." } else { "" };
        write!(f, "{sign}{whole}{point}{fraction}")
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => f.write_str("NULL"),
            Value::Text(text) => f.write_str(text),
            Value::Integer(number) => number.fmt(f),
            Value::Decimal(number) => number.fmt(f),
            Value::Float(number) => number.fmt(f),
            Value::Boolean(flag) => flag.fmt(f),
            Value::Date(date) => date.fmt(f),
            Value::Timestamp(moment) => {
                let (hour, minute, second) = (moment.hour(), moment.minute(), moment.second());
                write!(f, "{} {hour:02}:{minute:02}:{second:02}", moment.date())?;
                match moment.nanosecond() / 1000 {
                    0 => Ok(()),
                    micros => write!(f, ".{}", format!("{micros:06}").trim_end_matches('0')),
                }
            }
        }
    }
}
