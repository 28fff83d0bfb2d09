//! Reads fixed-width text.

use std::borrow::Cow;

use grainflow_types::{Code, Failure, Field};

use super::lines::{self, LineReader};
use super::{Place, Row, RowLayout};
use crate::input::{Input, Window};
use crate::records::{Records, excerpt, undecodable};
use crate::scan::Extent;

pub fn read(input: Input<'_>, records: &mut Records<'_>) -> Result<(), Failure> {
    let options = &records.shape.plan.source.options;
    let mut reader = FixedReader { layout: RowLayout::new(records.shape, &mut characters)?, starts: Vec::new() };
    let mut window = Window::new(input, options.encoding.as_deref())?;
    lines::skip(&mut window, options.skip)?;
    lines::read(&mut window, &mut reader, records)
}

/// `30-39`, `30-` to the end of the line, or `30` alone. A `pattern` searches on from a lone number.
fn characters(at: &str, field: Option<&Field>) -> Result<Place, Failure> {
    let place = match at.split_once('-') {
        Some((first, last)) => {
            let last = if last.trim().is_empty() { Some(Place::NOWHERE) } else { Place::numbered(last) };
            Place::numbered(first).zip(last).map(|(first, last)| Place { last: last.last, ..first })
        }
        None if field.is_some_and(|field| field.node().is_some()) => {
            Place::numbered(at).map(|first| Place { last: usize::MAX, ..first })
        }
        None => Place::numbered(at),
    };
    place.filter(|place| place.first <= place.last).ok_or_else(|| {
        Failure::new(Code::Syntax, format!("`{at}` is no place in a fixed-width line"))
            .help("give the first and last character, from 1, as in `text at 30-39`")
    })
}

struct FixedReader {
    layout: RowLayout,
    /// The byte at which each character of the line starts, unless all are ASCII.
    starts: Vec<u32>,
}

impl LineReader for FixedReader {
    fn cut(&mut self, text: &str, ended: bool) -> Option<Extent> {
        Extent::of_line(text, ended)
    }

    fn take(&mut self, text: &str, raw: &str, line: u64, records: &mut Records<'_>) -> Result<(), Failure> {
        if text.trim_start().is_empty() {
            return Ok(());
        }
        self.starts.clear();
        if !text.is_ascii() {
            self.starts.extend(text.char_indices().map(|(start, _)| start as u32));
        }
        let row = FixedRow { text, starts: &self.starts };
        let Some(node) = self.layout.open(&row, raw, line, records)? else { return Ok(()) };
        // Bytes that cannot be read cannot be counted either, so they put every later field in doubt.
        if records.damaged && text.contains('\u{fffd}') {
            let misread = undecodable();
            let message = format!("the line `{}` {}", excerpt(text), misread.reason);
            records.refuse(Failure { help: misread.help, ..Failure::new(Code::BadValue, message) })?;
        }
        self.layout.fill(node, &row, records)
    }
}

struct FixedRow<'a> {
    text: &'a str,
    starts: &'a [u32],
}

impl FixedRow<'_> {
    #[inline]
    fn slice(&self, place: Place) -> &str {
        let byte = |character: usize| match self.starts {
            [] => character.min(self.text.len()),
            starts => starts.get(character).map_or(self.text.len(), |&start| start as usize),
        };
        &self.text[byte(place.first)..byte(place.last.saturating_add(1))]
    }
}

impl Row for FixedRow<'_> {
    fn line(&self) -> &str {
        self.text
    }

    #[inline]
    fn cell(&self, place: Place) -> &str {
        self.slice(place).trim_ascii()
    }

    fn tail(&self, place: Place) -> Cow<'_, str> {
        self.slice(place).into()
    }
}
