//! What a PICTURE and its USAGE say about a field's bytes.

use grainflow_types::Type;

use super::MAX_RECORD_BYTES;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Picture {
    Text,
    Number(Number),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Number {
    pub storage: Storage,
    pub signed: bool,
    /// The digits that are stored.
    pub digits: u8,
    /// The places after the point; negative where `P` stands for zeros before it.
    pub scale: i8,
    pub blank_when_zero: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Storage {
    /// A digit to a byte.
    Zoned(Sign),
    /// As printed: with a written point, or signs, commas and blanks for zeros.
    Edited {
        has_point: bool,
    },
    Packed,
    Binary,
    /// COMP-5, whose byte order is that of the machine which wrote it.
    Native,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Sign {
    pub leading: bool,
    pub separate: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Usage {
    Display,
    Packed,
    Binary,
    Native,
}

impl Usage {
    pub fn named(word: &str) -> Option<Usage> {
        Some(match word.replace("COMPUTATIONAL", "COMP").as_str() {
            "DISPLAY" => Usage::Display,
            "COMP-3" | "PACKED-DECIMAL" => Usage::Packed,
            "COMP" | "COMP-4" | "BINARY" => Usage::Binary,
            "COMP-5" => Usage::Native,
            _ => return None,
        })
    }
}

impl Picture {
    /// The picture, and the bytes that it takes.
    pub fn parse(text: &str, usage: Usage, sign: Sign, blank_when_zero: bool) -> Result<(Picture, usize), String> {
        let symbols = Symbols::parse(text).ok_or_else(|| format!("PIC {text} is not a picture"))?;
        if let Some((symbol, _)) = symbols.0.iter().find(|(symbol, _)| !"XA9SVPZ*+-$.,B0/CD".contains(*symbol)) {
            return Err(format!("the symbol {symbol} in PIC {text} is not supported"));
        }
        let width = symbols.count("XA9Z*+-$.,B0/") + 2 * symbols.count("CD");
        let is_edited = symbols.count("Z*+-$.,BCD") > 0;
        // Slashes and the like make a date or a code of the digits.
        let is_text = symbols.count("XA0/") > 0 || symbols.count("B") > 0 && symbols.count("Z*+-$.,CD") == 0;
        if usage != Usage::Display && (is_text || is_edited) {
            return Err(format!("PIC {text} is not supported with a USAGE other than DISPLAY"));
        }
        if is_text && symbols.count("SVP") == 0 {
            return Ok((Picture::Text, width));
        }
        let (digits, scale) = (symbols.digits_and_scale().filter(|_| !is_text))
            .ok_or_else(|| format!("PIC {text} is not a number of 1 to {} digits", Type::MAX_PRECISION))?;
        let signed = symbols.count("S+-CD") > 0;
        let (storage, size) = match (usage, digits) {
            (Usage::Display, _) if is_edited => (Storage::Edited { has_point: symbols.count(".") > 0 }, width),
            (Usage::Display, _) => (Storage::Zoned(sign), width + usize::from(signed && sign.separate)),
            (Usage::Packed, _) => (Storage::Packed, usize::from(digits) / 2 + 1),
            (_, 19..) => return Err(format!("PIC {text} has more than the 18 digits that COMP holds")),
            (Usage::Binary, _) => (Storage::Binary, binary_size(digits)),
            (Usage::Native, _) => (Storage::Native, binary_size(digits)),
        };
        Ok((Picture::Number(Number { storage, signed, digits, scale, blank_when_zero }), size))
    }

    pub fn ty(self) -> Type {
        let Picture::Number(Number { digits, scale, .. }) = self else { return Type::Text };
        let places = scale.unsigned_abs();
        match scale {
            1.. => Type::Decimal { precision: digits.max(places), scale: places },
            _ if digits + places <= 18 => Type::Integer,
            _ => Type::Decimal { precision: digits + places, scale: 0 },
        }
    }
}

fn binary_size(digits: u8) -> usize {
    match digits {
        ..=4 => 2,
        5..=9 => 4,
        _ => 8,
    }
}

/// Each symbol with how often it stands there. `CR` is `C`, and `DB` is `D`.
struct Symbols(Vec<(char, usize)>);

impl Symbols {
    fn parse(text: &str) -> Option<Symbols> {
        let mut symbols = Vec::new();
        let mut rest = text.chars();
        while let Some(symbol) = rest.next() {
            let mut times = 1;
            match symbol {
                'C' => _ = rest.next().filter(|second| *second == 'R')?,
                'D' => _ = rest.next().filter(|second| *second == 'B')?,
                _ => {}
            }
            if let Some(inside) = rest.as_str().strip_prefix('(') {
                let (number, after) = inside.split_once(')')?;
                times = number.parse::<usize>().ok().filter(|times| *times > 0)?.min(MAX_RECORD_BYTES + 1);
                rest = after.chars();
            }
            symbols.push((symbol, times));
        }
        Some(Symbols(symbols))
    }

    fn count(&self, any_of: &str) -> usize {
        count(&self.0, any_of)
    }

    fn digits_and_scale(&self) -> Option<(u8, i8)> {
        // In a run of floating signs, the first is the sign and the others are digits.
        let floating: usize = ["+", "-", "$"].iter().map(|symbol| self.count(symbol).saturating_sub(1)).sum();
        let digits = self.count("9Z*") + floating;
        let zeros = self.count("P");
        let is_signed_late = count(self.0.get(1..)?, "S") > 0 || self.count("S") > 1;
        if digits == 0 || digits + zeros > Type::MAX_PRECISION.into() || self.count("V.") > 1 || is_signed_late {
            return None;
        }
        let order: String = self.0.iter().map(|(symbol, _)| *symbol).filter(|c| "9Z*PV.".contains(*c)).collect();
        let scale = if zeros == 0 {
            let point = self.0.iter().position(|(symbol, _)| "V.".contains(*symbol));
            let (whole, fraction) = self.0.split_at(point.unwrap_or(self.0.len()));
            let floats = ["+", "-", "$"].into_iter().filter(|symbol| count(whole, symbol) > 0);
            i8::try_from(count(fraction, "9Z*") + floats.map(|symbol| count(fraction, symbol)).sum::<usize>()).ok()?
        } else if order.trim_start_matches('V').trim_start_matches('P').chars().all(|symbol| symbol == '9') {
            i8::try_from(digits + zeros).ok()?
        } else if order.trim_end_matches('V').trim_end_matches('P').chars().all(|symbol| symbol == '9') {
            -i8::try_from(zeros).ok()?
        } else {
            return None;
        };
        Some((u8::try_from(digits).ok()?, scale))
    }
}

fn count(symbols: &[(char, usize)], any_of: &str) -> usize {
    symbols.iter().filter(|(symbol, _)| any_of.contains(*symbol)).map(|(_, times)| times).sum()
}
