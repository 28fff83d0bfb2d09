//! The types of fields and expressions.

use std::fmt;

/// The type of a field or an expression. Any value may also be NULL.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type {
    Text,
    /// 64 bits.
    Integer,
    /// Exact: `precision` digits, `scale` of them after the point.
    Decimal {
        precision: u8,
        scale: u8,
    },
    Float,
    Boolean,
    Date,
    Timestamp,
    /// An instant, held in UTC.
    TimestampTz,
    Json,
}

impl Type {
    /// The most digits that a decimal can declare.
    pub const MAX_PRECISION: u8 = 38;

    /// Integers and decimals.
    pub fn is_exact(self) -> bool {
        matches!(self, Type::Integer | Type::Decimal { .. })
    }

    pub fn is_number(self) -> bool {
        self.is_exact() || self == Type::Float
    }

    /// Digits after the point: 0 for anything but a decimal.
    pub fn scale(self) -> u8 {
        match self {
            Type::Decimal { scale, .. } => scale,
            _ => 0,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Type::Decimal { precision, scale } => return write!(f, "decimal({precision},{scale})"),
            Type::Text => "text",
            Type::Integer => "integer",
            Type::Float => "float",
            Type::Boolean => "boolean",
            Type::Date => "date",
            Type::Timestamp => "timestamp",
            Type::TimestampTz => "timestamptz",
            Type::Json => "json",
        })
    }
}
