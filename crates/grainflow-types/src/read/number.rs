//! Numbers. An exact one never passes through a float.

use super::{LIST_IN_NULLS, Misread, Outcome, Reading};
use crate::Type;

/// How a source writes the decimal point and groups digits.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Marks {
    point: char,
    thousands: Option<char>,
}

impl Marks {
    pub const PLAIN: Marks = Marks { point: '.', thousands: None };

    pub fn new(point: Option<char>, thousands: Option<char>) -> Self {
        Marks { point: point.unwrap_or(if thousands == Some('.') { ',' } else { '.' }), thousands }
    }

    /// Spreadsheets write the space and the apostrophe in their typographic forms.
    fn groups(self, mark: char) -> bool {
        match self.thousands {
            Some(' ') => matches!(mark, ' ' | '\u{a0}' | '\u{202f}' | '\u{2009}'),
            Some('\'') => matches!(mark, '\'' | '’'),
            other => other == Some(mark),
        }
    }
}

const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut n = 1;
    while n < powers.len() {
        powers[n] = powers[n - 1] * 10;
        n += 1;
    }
    powers
};

#[inline]
pub(super) fn exact(text: &str, ty: Type, marks: Marks, implied: u8) -> Outcome<Reading<'static>> {
    let units = match short_units(text, ty.scale(), marks, implied) {
        Some(units) => i128::from(units),
        None => any_units(text, ty, marks, implied)?,
    };
    match ty {
        Type::Decimal { precision, .. } if fits(units, precision) => Ok(Reading::Decimal(units)),
        Type::Decimal { .. } => Err(too_large(ty)),
        _ => i64::try_from(units).map(Reading::Integer).map_err(|_| too_large(ty)),
    }
}

#[inline(always)]
pub(super) fn fits(units: i128, precision: u8) -> bool {
    POWERS_OF_TEN.get(usize::from(precision)).is_none_or(|limit| units.abs() < *limit)
}

/// The common case: a few digits, perhaps with a minus and a point.
#[inline(always)]
pub(super) fn short_units(text: &str, scale: u8, marks: Marks, implied: u8) -> Option<i64> {
    let (negative, digits) = match text.as_bytes() {
        [b'-', rest @ ..] => (true, rest),
        all => (false, all),
    };
    if digits.len() > 18 || !digits.last()?.is_ascii_digit() {
        return None;
    }
    let (mut units, mut places) = (0, usize::from(implied));
    for (at, &byte) in digits.iter().enumerate() {
        if byte.is_ascii_digit() {
            units = units * 10 + i64::from(byte - b'0');
        } else if char::from(byte) == marks.point && places == 0 {
            places = digits.len() - at - 1;
        } else {
            return None;
        }
    }
    let factor = *POWERS_OF_TEN[..19].get(usize::from(scale).checked_sub(places)?)?;
    (if negative { -units } else { units }).checked_mul(factor as i64)
}

fn any_units(text: &str, ty: Type, marks: Marks, implied: u8) -> Outcome<i128> {
    let parts = Parts::read(text, ty, marks, implied)?;
    // Zeros are held back, so that any number of them at the end is no overflow.
    let (mut units, mut zeros) = (0_i128, 0_i64);
    for digit in parts.digits() {
        zeros += 1;
        if digit != b'0' {
            let next = shifted(units, zeros).and_then(|units| units.checked_add(i128::from(digit - b'0')));
            (units, zeros) = (next.ok_or_else(|| too_large(ty))?, 0);
        }
    }
    let shift = zeros + parts.exponent + i64::from(ty.scale());
    if shift < 0 && units != 0 {
        let wider = "declare a decimal with enough places, and use `round` if fewer are wanted";
        return Err(match ty {
            Type::Integer => Misread::not_a(ty, wider),
            _ => Misread::new(format!("has more decimal places than {ty} holds"), wider),
        });
    }
    let units = shifted(units, shift).ok_or_else(|| too_large(ty))?;
    Ok(if parts.negative { -units } else { units })
}

fn shifted(units: i128, places: i64) -> Option<i128> {
    if units == 0 { Some(0) } else { units.checked_mul(*POWERS_OF_TEN.get(usize::try_from(places).ok()?)?) }
}

pub(super) fn float(text: &str, marks: Marks, implied: u8) -> Outcome<f64> {
    if marks == Marks::PLAIN
        && implied == 0
        && let Ok(number) = text.parse::<f64>()
        && number.is_normal()
    {
        return Ok(number);
    }
    let parts = Parts::read(text, Type::Float, marks, implied)?;
    if parts.digits().all(|digit| digit == b'0') {
        return Ok(0.0);
    }
    let digits: String = parts.digits().map(char::from).collect();
    match format!("{digits}e{}", parts.exponent).parse::<f64>() {
        Ok(number) if number.is_finite() && number != 0.0 => Ok(if parts.negative { -number } else { number }),
        _ => Err(Misread::new("is outside the range of a float", "declare the field `text`")),
    }
}

/// A number taken apart: its digits, times ten to the `exponent`.
struct Parts<'a> {
    negative: bool,
    /// With any marks between groups.
    whole: &'a str,
    fraction: Option<&'a str>,
    exponent: i64,
}

impl<'a> Parts<'a> {
    fn read(text: &'a str, ty: Type, marks: Marks, implied: u8) -> Outcome<Self> {
        let mut parts = Parts::split(text, marks).ok_or_else(|| Misread::not_a(ty, advice(text)))?;
        if implied > 0 && parts.fraction.is_some() {
            let help = "remove `implied` if the file writes the point";
            return Err(Misread::new("has a decimal point, though the field's is implied", help));
        }
        parts.exponent -= i64::from(implied);
        Ok(parts)
    }

    fn split(text: &'a str, marks: Marks) -> Option<Self> {
        let (negative, text) = match text.strip_prefix(['-', '−']).or_else(|| text.strip_suffix('-')) {
            Some(rest) => (true, rest),
            None => (false, text.strip_prefix('+').or_else(|| text.strip_suffix('+')).unwrap_or(text)),
        };
        let (text, exponent) = match text.split_once(['e', 'E']) {
            Some((text, exponent)) => (text, exponent.parse::<i32>().ok()?),
            None => (text, 0),
        };
        let (whole, fraction) = text.split_once(marks.point).map_or((text, None), |(a, b)| (a, Some(b)));
        let places = fraction.unwrap_or_default();
        let exponent = i64::from(exponent) - places.len() as i64;
        let sound = (all_digits(whole) || well_grouped(whole, marks)) && all_digits(places);
        (sound && whole.len() + places.len() > 0).then_some(Parts { negative, whole, fraction, exponent })
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.whole.bytes().filter(u8::is_ascii_digit).chain(self.fraction.unwrap_or_default().bytes())
    }
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Groups of three, or of two before the last as in India. So `1.5` is never fifteen.
fn well_grouped(whole: &str, marks: Marks) -> bool {
    let mut groups = whole.split(|mark| marks.groups(mark));
    let fits = |group: &str, least| (least..=3).contains(&group.len()) && all_digits(group);
    groups.next().is_some_and(|first| fits(first, 1) && !first.starts_with('0'))
        && groups.next_back().is_some_and(|last| fits(last, 3))
        && groups.all(|group| fits(group, 2))
}

/// Names the options under which the text would be a number.
#[cold]
fn advice(text: &str) -> String {
    let reads = |point, thousands| Parts::split(text, Marks { point, thousands }).is_some();
    let mut cures = Vec::new();
    for point in ['.', ','] {
        if reads(point, None) {
            cures.push(format!("`decimal_mark: \"{point}\"`"));
        } else if let Some(mark) = [',', '.', ' ', '\'', '_'].into_iter().find(|&m| m != point && reads(point, Some(m)))
        {
            cures.push(format!("`decimal_mark: \"{point}\"` and `thousands: \"{mark}\"`"));
        }
    }
    if !cures.is_empty() {
        format!("say on the source how it writes numbers: {}", cures.join(", or "))
    } else if text.starts_with('#') && text.ends_with(['!', '?', 'A', '#']) {
        "this is a spreadsheet's error: mend its formula, or list it in the source's `nulls`".into()
    } else if text.contains(|c: char| c.is_numeric() && !c.is_ascii()) {
        "write it with the digits 0 to 9".into()
    } else if text.contains(|c: char| c.is_ascii_digit()) {
        "a currency sign, unit, bracket or remark is no part of a number: \
         declare the field `text`, remove it with `replace`, and `cast` the rest"
            .into()
    } else {
        LIST_IN_NULLS.into()
    }
}

fn too_large(ty: Type) -> Box<Misread> {
    Misread::new(format!("is too large for {ty}"), "declare a decimal with more digits, or `text`")
}
