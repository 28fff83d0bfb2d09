//! The part of a sheet that `range` and `skip` leave.

use std::ops::RangeInclusive;

use grainflow_types::{Code, Failure};

/// Counts from 0.
pub struct Area {
    pub rows: RangeInclusive<u32>,
    pub columns: RangeInclusive<u32>,
}

impl Area {
    /// `A5:F15`. Either corner may lack its row or its column, and the second may be left out.
    pub fn new(range: Option<&str>, skip: usize) -> Result<Self, Failure> {
        let range = range.unwrap_or_default();
        let (first, last) = range.split_once(':').unwrap_or((range, ""));
        let area = corner(first, 0).zip(corner(last, u32::MAX));
        match area.filter(|(first, last)| first.0 <= last.0 && first.1 <= last.1) {
            Some(((left, top), (right, bottom))) => Ok(Area {
                rows: top.saturating_add(skip.try_into().unwrap_or(u32::MAX))..=bottom,
                columns: left..=right,
            }),
            None => Err(Failure::new(Code::Syntax, format!("`{range}` is no range of cells"))
                .help("write it as `A5:F15`, or as `A5:F` to go to the last row")),
        }
    }

    /// As the sheet numbers it.
    pub fn first_row(&self) -> u64 {
        u64::from(*self.rows.start()) + 1
    }
}

/// The column and the row, with `open` for one that is left out.
fn corner(text: &str, open: u32) -> Option<(u32, u32)> {
    let text = text.trim().replace('$', "").to_ascii_uppercase();
    let (letters, digits) = text.split_at(text.bytes().take_while(u8::is_ascii_uppercase).count().min(3));
    let column = letters.bytes().fold(0, |column, letter| column * 26 + u32::from(letter - b'A') + 1);
    let row = if digits.is_empty() { open } else { digits.parse::<u32>().ok()?.checked_sub(1)? };
    Some((column.checked_sub(1).unwrap_or(open), row))
}
