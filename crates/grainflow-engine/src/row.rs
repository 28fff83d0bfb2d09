//! Values as an engine returns them.

use std::fmt;

use grainflow_types::{Code, Decimal, Failure, Type, Value, read_value};

/// Postgres returns everything as text, so no result depends on the type that it chose for a column.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Raw<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(&'a str),
    /// A blob, or text that is not UTF-8.
    Bytes(&'a [u8]),
}

impl Raw<'_> {
    /// The value as `ty`. Unless it is `stored`, an integer that stands for a decimal is scaled.
    pub fn value(&self, ty: Type, stored: bool) -> Result<Value, Failure> {
        let read = |text: &str| {
            // A computed decimal may have more digits than its type promises.
            let ty = if let Type::Decimal { scale, .. } = ty {
                Type::Decimal { precision: Type::MAX_PRECISION, scale }
            } else {
                ty
            };
            read_value(text, ty).map_err(|reason| Failure::new(Code::BadValue, reason))
        };
        Ok(match (*self, ty) {
            (Raw::Null, _) => Value::Null,
            (Raw::Text(text), Type::Text | Type::Json) => Value::Text(text.to_owned()),
            (Raw::Text("t"), Type::Boolean) => Value::Boolean(true),
            (Raw::Text("f"), Type::Boolean) => Value::Boolean(false),
            // The session's time zone is UTC.
            (Raw::Text(text), Type::Timestamp | Type::TimestampTz) => {
                Raw::moment(text.strip_suffix("+00").unwrap_or(text))?
            }
            (Raw::Text(text), _) => read(text)?,
            (Raw::Integer(number), Type::Integer) => Value::Integer(number),
            (Raw::Integer(units), Type::Decimal { scale, .. }) if !stored => {
                Value::Decimal(Decimal { units: units.into(), scale })
            }
            (Raw::Real(number), Type::Float) => Value::Float(number),
            (Raw::Real(_), Type::Decimal { .. }) if !stored => {
                return Err(Failure::new(Code::Overflow, "a decimal has more digits than SQLite computes exactly"));
            }
            (Raw::Integer(_) | Raw::Real(_), _) => read(&self.to_string())?,
            (Raw::Bytes(_), _) => return Err(Failure::new(Code::BadValue, format!("{self} is not UTF-8 text"))),
        })
    }

    fn moment(text: &str) -> Result<Value, Failure> {
        read_value(text, Type::Timestamp).map_err(|reason| Failure::new(Code::BadValue, reason))
    }
}

impl fmt::Display for Raw<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Raw::Null => f.write_str("NULL"),
            Raw::Integer(number) => number.fmt(f),
            Raw::Real(number) => number.fmt(f),
            Raw::Text(text) => f.write_str(text),
            Raw::Bytes(bytes) => bytes.escape_ascii().fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_engine_gives_the_same_value() {
        let money = Type::Decimal { precision: 4, scale: 2 };
        let spelled = |raw: Raw, ty, stored| raw.value(ty, stored).map(|value| value.to_string()).map_err(|e| e.code);
        assert_eq!(spelled(Raw::Integer(150), money, false).as_deref(), Ok("1.50"));
        assert_eq!(spelled(Raw::Integer(150), money, true).as_deref(), Ok("150.00"));
        assert_eq!(spelled(Raw::Real(1.5), money, true).as_deref(), Ok("1.50"));
        assert_eq!(spelled(Raw::Text("1.5000"), money, false).as_deref(), Ok("1.50"));
        assert_eq!(spelled(Raw::Text("1.505"), money, false), Err(Code::BadValue));
        assert_eq!(spelled(Raw::Real(1e19), money, false), Err(Code::Overflow));
        assert_eq!(spelled(Raw::Text("3.00"), Type::Integer, false).as_deref(), Ok("3"));
        assert_eq!(spelled(Raw::Text("1e+100"), Type::Float, false), spelled(Raw::Real(1e100), Type::Float, false));
        assert_eq!(spelled(Raw::Integer(1), Type::Boolean, false), spelled(Raw::Text("t"), Type::Boolean, false));
        let instant = spelled(Raw::Text("2024-01-31 10:00:00.5+00"), Type::TimestampTz, false);
        assert_eq!(instant.as_deref(), Ok("2024-01-31 10:00:00.5"));
    }
}
