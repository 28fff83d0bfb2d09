//! Whether a column's texts are numbers, and how wide.

use grainflow_types::{ReadOptions, Reading, Scalar, Type, ValueReader};

/// What SQLite stores exactly. Anything longer is a code rather than a quantity.
const MAX_DIGITS: usize = 15;
/// More places than this come from a computation, and not from a price list.
const MAX_PLACES: usize = 6;
const USUAL_PRECISION: usize = 12;

/// A way of writing numbers.
#[derive(Clone, Copy, PartialEq)]
pub struct Marks {
    pub point: char,
    pub thousands: char,
}

/// The first is the default, where it has no thousands.
pub const MARKS: [Marks; 4] = [
    Marks { point: '.', thousands: ',' },
    Marks { point: ',', thousands: '.' },
    Marks { point: ',', thousands: ' ' },
    Marks { point: '.', thousands: '\'' },
];

/// The numbers of a column so far, under one of the [`MARKS`].
#[derive(Clone, Copy, Default)]
pub struct Numbers {
    whole: usize,
    places: usize,
    pub has_point: bool,
    pub has_thousands: bool,
    has_exponent: bool,
    /// A float would change one of them.
    is_too_fine: bool,
}

impl Marks {
    pub fn reader(self) -> ValueReader {
        let options =
            ReadOptions { decimal_mark: Some(self.point), thousands: Some(self.thousands), ..Default::default() };
        ValueReader::new(&Scalar::of(Type::Float), &options)
    }
}

impl Numbers {
    /// Takes in another text, unless reading it as a number would fail or lose something of it.
    pub fn with(mut self, text: &str, marks: Marks, reader: &ValueReader) -> Option<Numbers> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        if unsigned.bytes().all(|byte| byte.is_ascii_digit()) {
            self.whole = self.whole.max(unsigned.len());
            self.is_too_fine |= unsigned.len() > MAX_DIGITS;
            return (unsigned == "0" || unsigned.starts_with(|digit| digit != '0')).then_some(self);
        }
        // Accounting programs put the minus last.
        let unsigned = unsigned.strip_suffix('-').filter(|_| text.contains(marks.point)).unwrap_or(unsigned);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).map_or((unsigned, None), |(m, e)| (m, Some(e)));
        let (whole, fraction) = mantissa.split_once(marks.point).map_or((mantissa, None), |(w, f)| (w, Some(f)));
        // `+41 79` is a telephone, `007.5` and `12.` are codes, and `12E4` is one in hexadecimal.
        let is_code = text.starts_with('+')
            || whole.len() > 1 && whole.starts_with('0')
            || !unsigned.ends_with(|last: char| last.is_ascii_digit())
            || fraction.is_none() && exponent.is_some_and(|exponent| !exponent.starts_with(['+', '-']));
        if is_code || !text.contains(|digit: char| digit.is_ascii_digit()) {
            return None;
        }
        let Ok(Reading::Float(number)) = reader.read(text) else { return None };
        let whole_digits = whole.bytes().filter(u8::is_ascii_digit).count();
        self.whole = self.whole.max(whole_digits);
        self.places = self.places.max(fraction.map_or(0, str::len));
        self.has_point |= fraction.is_some();
        self.has_thousands |= whole.trim_start_matches('−').len() > whole_digits;
        self.has_exponent |= exponent.is_some();
        self.is_too_fine |= mantissa.len() > MAX_DIGITS && !survives(mantissa, number);
        Some(self)
    }

    /// None if only text can hold them all.
    pub fn ty(self) -> Option<Type> {
        if self.has_exponent || self.places > MAX_PLACES {
            return (!self.is_too_fine).then_some(Type::Float);
        }
        let scale = if self.has_point { self.places.max(2) } else { 0 };
        // The next file may hold a larger number than this one.
        let precision = (self.whole + scale + 3).clamp(USUAL_PRECISION, MAX_DIGITS);
        let ty =
            if scale == 0 { Type::Integer } else { Type::Decimal { precision: precision as u8, scale: scale as u8 } };
        (self.whole + scale <= MAX_DIGITS).then_some(ty)
    }
}

/// Whether the float prints with the digits that it was read from.
fn survives(mantissa: &str, number: f64) -> bool {
    let significant = |text: &str| text.replace(|c: char| !c.is_ascii_digit(), "").trim_matches('0').to_owned();
    significant(mantissa) == significant(format!("{number:e}").split('e').next().unwrap_or_default())
}
