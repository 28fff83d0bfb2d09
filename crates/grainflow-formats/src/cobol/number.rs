//! Zoned, edited, packed and binary numbers.

use grainflow_types::Decimal;

use super::charset::Charset;
use super::copybook::{Number, Sign, Storage};

/// The bytes are not a number of their picture.
#[derive(Debug, PartialEq)]
pub struct Invalid;

/// The number in a field's bytes, or none if they are blank.
pub fn decode(number: Number, bytes: &[u8], charset: &Charset) -> Result<Option<Decimal>, Invalid> {
    let trimmed = charset.trim(bytes);
    let characters = trimmed.iter().map(|byte| charset.in_number(*byte));
    let (units, scale) = match number.storage {
        Storage::Binary | Storage::Native => Some((binary(bytes, number.signed), number.scale)),
        _ if trimmed.is_empty() && number.blank_when_zero => Some((0, number.scale)),
        _ if trimmed.is_empty() => return Ok(None),
        Storage::Packed => packed(bytes).map(|units| (units, number.scale)),
        Storage::Zoned(sign) => zoned(characters, number.signed.then_some(sign)).map(|units| (units, number.scale)),
        Storage::Edited { has_point } => edited(&characters.collect::<String>(), (!has_point).then_some(number.scale)),
    }
    .filter(|(units, _)| number.signed || *units >= 0)
    .ok_or(Invalid)?;
    Ok(Some(match u8::try_from(scale) {
        Ok(scale) => Decimal { units, scale },
        Err(_) => {
            Decimal { units: units.checked_mul(10_i128.pow(scale.unsigned_abs().into())).ok_or(Invalid)?, scale: 0 }
        }
    }))
}

fn binary(bytes: &[u8], signed: bool) -> i128 {
    let is_negative = signed && bytes.first().is_some_and(|byte| *byte >= 0x80);
    bytes.iter().fold(-i128::from(is_negative), |units, byte| units << 8 | i128::from(*byte))
}

fn packed(bytes: &[u8]) -> Option<i128> {
    let mut nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
    let sign = match nibbles.next_back()? {
        0xB | 0xD => -1,
        0xA | 0xC | 0xE | 0xF => 1,
        _ => return None,
    };
    Some(sign * nibbles.try_fold(0, |units, nibble| append(units, u32::from(nibble)))?)
}

fn zoned(characters: impl ExactSizeIterator<Item = char>, sign: Option<Sign>) -> Option<i128> {
    let count = characters.len();
    let signed_place = sign.map(|sign| if sign.leading { 0 } else { count - 1 });
    let is_separate = sign.is_some_and(|sign| sign.separate);
    let (mut units, mut is_negative) = (0, false);
    for (place, character) in characters.enumerate() {
        let mut digit = character.to_digit(10);
        if digit.is_none() && signed_place == Some(place) {
            if is_separate && count > 1 && matches!(character, '+' | '-') {
                is_negative = character == '-';
                continue;
            }
            (digit, is_negative) = overpunched(character).filter(|_| !is_separate).map(|(d, sign)| (Some(d), sign))?;
        }
        units = append(units, digit?)?;
    }
    Some(if is_negative { -units } else { units })
}

/// The digit that shares a byte with a sign, and whether the sign is minus. The last row is for ASCII compilers.
fn overpunched(character: char) -> Option<(u32, bool)> {
    [("{ABCDEFGHI", false), ("}JKLMNOPQR", true), ("pqrstuvwxy", true)]
        .into_iter()
        .find_map(|(digits, is_negative)| Some((digits.find(character)? as u32, is_negative)))
}

fn edited(text: &str, implied: Option<i8>) -> Option<(i128, i8)> {
    let padding = [' ', '*', '$'];
    let text = text.trim_start_matches(padding);
    let negative = text.strip_prefix('-').or_else(|| ["-", "CR", "DB"].iter().find_map(|sign| text.strip_suffix(sign)));
    let unsigned = negative.or_else(|| text.strip_prefix('+')).or_else(|| text.strip_suffix('+')).unwrap_or(text);
    let unsigned = unsigned.trim_start_matches(padding).trim_end();
    let (whole, fraction) = unsigned.split_once('.').filter(|_| implied.is_none()).unwrap_or((unsigned, ""));
    // A comma with other than three digits after it is a decimal comma, which the picture does not say.
    if whole.split(',').skip(1).any(|group| group.len() != 3) || whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut digits = whole.chars().filter(|character| *character != ',').chain(fraction.chars());
    let units = digits.try_fold(0, |units, character| append(units, character.to_digit(10)?))?;
    Some((if negative.is_some() { -units } else { units }, implied.unwrap_or(i8::try_from(fraction.len()).ok()?)))
}

fn append(units: i128, digit: u32) -> Option<i128> {
    units.checked_mul(10)?.checked_add(Some(digit).filter(|digit| *digit < 10)?.into())
}
