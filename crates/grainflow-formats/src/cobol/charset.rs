//! The characters that a record's bytes stand for.

use encoding_rs::Encoding;
use grainflow_types::{Code, Failure};

use super::ebcdic::{CONTROLS, PAGES, WITH_EURO};

/// An EBCDIC code page, or an encoding that agrees with ASCII.
pub enum Charset {
    Ebcdic {
        characters: Vec<char>,
        /// Page 37. A zoned sign is the same byte in every page, but not the same character.
        in_numbers: Vec<char>,
    },
    Ascii(&'static Encoding),
}

impl Charset {
    pub fn named(label: Option<&str>) -> Result<Charset, Failure> {
        let label = label.unwrap_or("cp037");
        if let (Some(characters), Some(in_numbers)) = (page_number(label).and_then(page), page(37)) {
            return Ok(Charset::Ebcdic { characters, in_numbers });
        }
        let encoding = Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.is_ascii_compatible());
        encoding.map(Charset::Ascii).ok_or_else(|| {
            let pages: Vec<_> = PAGES.iter().map(|(number, _)| format!("cp{number:03}")).collect();
            Failure::new(Code::Syntax, format!("`{label}` is not an encoding for COBOL data"))
                .help(format!("use {}, cp1140 to cp1149, or a label such as `latin1` or `utf-8`", pages.join(", ")))
        })
    }

    pub fn is_ebcdic(&self) -> bool {
        matches!(self, Charset::Ebcdic { .. })
    }

    /// The bytes without the spaces and low-values at either end.
    pub fn trim<'a>(&self, mut bytes: &'a [u8]) -> &'a [u8] {
        let space = if self.is_ebcdic() { 0x40 } else { b' ' };
        while let [first, rest @ ..] = bytes
            && (*first == space || *first == 0)
        {
            bytes = rest;
        }
        while let [rest @ .., last] = bytes
            && (*last == space || *last == 0)
        {
            bytes = rest;
        }
        bytes
    }

    /// Appends the bytes' text, and says whether the encoding had a character for all of them.
    pub fn decode(&self, bytes: &[u8], text: &mut String) -> bool {
        match self {
            Charset::Ebcdic { characters, .. } => bytes.iter().fold(true, |complete, byte| {
                let character = characters[usize::from(*byte)];
                text.push(character);
                complete && character != char::REPLACEMENT_CHARACTER
            }),
            Charset::Ascii(encoding) => {
                let (decoded, malformed) = encoding.decode_without_bom_handling(bytes);
                text.push_str(&decoded);
                !malformed
            }
        }
    }

    /// The digit, sign or point that a byte of a display number stands for.
    pub fn in_number(&self, byte: u8) -> char {
        match self {
            Charset::Ebcdic { in_numbers, .. } => in_numbers[usize::from(byte)],
            Charset::Ascii(_) => char::from(byte),
        }
    }

    /// The bytes as text that can be shown and stored, with control characters as `\x00`.
    pub fn show(&self, bytes: &[u8]) -> String {
        let mut text = String::new();
        self.decode(bytes, &mut text);
        let mut shown = String::with_capacity(text.len());
        for character in text.chars() {
            match self {
                _ if !character.is_control() => shown.push(character),
                Charset::Ebcdic { characters, .. } => {
                    let byte = characters.iter().position(|other| *other == character).unwrap_or_default();
                    shown.push_str(&format!("\\x{byte:02X}"));
                }
                Charset::Ascii(_) => shown.push_str(&format!("\\x{:02X}", u32::from(character))),
            }
        }
        shown
    }
}

/// 37 for `cp037`, `IBM-37`, `ebcdic` and the like.
fn page_number(label: &str) -> Option<u16> {
    let label = label.trim().to_ascii_lowercase().replace(['-', '_'], "");
    if label == "ebcdic" {
        return Some(37);
    }
    ["cp", "ibm", "ccsid"].iter().find_map(|prefix| label.strip_prefix(prefix))?.parse().ok()
}

/// The 256 characters of a page.
fn page(number: u16) -> Option<Vec<char>> {
    if let Some((_, base)) = WITH_EURO.iter().find(|(euro, _)| *euro == number) {
        return Some(
            page(*base)?.into_iter().map(|character| if character == '¤' { '€' } else { character }).collect(),
        );
    }
    let (_, rows) = PAGES.iter().find(|(known, _)| *known == number)?;
    Some(CONTROLS.into_iter().map(char::from).chain(rows.iter().flat_map(|row| row.chars())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_page_has_a_character_for_each_byte() {
        for (number, _) in PAGES {
            assert_eq!(page(*number).unwrap().len(), 256, "cp{number}");
        }
    }

    #[test]
    fn pages_differ_where_they_should() {
        for (label, expected) in
            [("cp037", "A¢{¤"), ("IBM-273", "AÄä¤"), ("cp500", "A[{¤"), ("cp1140", "A¢{€"), ("ibm01141", "AÄä€")]
        {
            let mut text = String::new();
            assert!(Charset::named(Some(label)).unwrap().decode(&[0xC1, 0x4A, 0xC0, 0x9F], &mut text));
            assert_eq!(text, expected, "{label}");
        }
    }

    #[test]
    fn an_unknown_or_wide_encoding_is_refused() {
        for label in ["cp999", "utf-16"] {
            assert!(Charset::named(Some(label)).err().unwrap().message.contains(label));
        }
    }
}
