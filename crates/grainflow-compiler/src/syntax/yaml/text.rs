//! Where in the file each part of a scalar's value was written.

use std::ops::Range;

use super::{Node, Style};
use crate::diagnostic::{Files, Span};

pub struct Text<'n> {
    pub value: &'n str,
    whole: Span,
    places: Places,
}

enum Places {
    /// The value stands in the file as it is, from this byte on.
    Verbatim(u32),
    /// For each character that is not white space: its byte in the value, and its bytes in the file.
    /// Folding and indentation change only white space, so those characters pair up in order.
    Letters(Vec<(usize, Range<u32>)>),
}

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

impl<'n> Text<'n> {
    pub fn of(node: &'n Node, files: &Files) -> Self {
        let (value, style) = (node.scalar().unwrap_or(""), node.style().unwrap_or(Style::Plain));
        let quote = usize::from(matches!(style, Style::Single | Style::Double));
        let written = files.slice(node.span);
        let written = written.get(quote..written.len().saturating_sub(quote)).unwrap_or("");
        let start = node.span.start + quote as u32;
        let places = if written == value {
            Places::Verbatim(start)
        } else {
            let letters = value.char_indices().filter(|(_, letter)| !SPACE.contains(letter)).map(|(at, _)| at);
            let spelled = spellings(written, style).map(|range| start + range.start as u32..start + range.end as u32);
            Places::Letters(letters.zip(spelled).collect())
        };
        Text { value, whole: node.span, places }
    }

    /// The span of some bytes of the value.
    pub fn span(&self, range: Range<usize>) -> Span {
        let (start, end) = match &self.places {
            Places::Verbatim(start) => (start + range.start as u32, start + range.end as u32),
            Places::Letters(letters) => {
                let (first, past) = (
                    letters.partition_point(|(at, _)| *at < range.start),
                    letters.partition_point(|(at, _)| *at < range.end),
                );
                let end = letters[..past].last().map_or(self.whole.start, |(_, place)| place.end);
                (letters[..past].get(first).map_or(end, |(_, place)| place.start), end)
            }
        };
        Span { start, end, ..self.whole }
    }
}

/// The bytes that spell each character of the value that is not white space.
fn spellings(written: &str, style: Style) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let mut rest = written.get(at..)?.chars();
            let (length, is_space) = match (style, rest.next()?, rest.next()) {
                (Style::Single, '\'', _) => (2, false),
                (Style::Double, '\\', Some('x')) => (4, false),
                (Style::Double, '\\', Some('u')) => (6, false),
                (Style::Double, '\\', Some('U')) => (10, false),
                (Style::Double, '\\', Some(escaped)) => (2, SPACE.contains(&escaped) || "trn".contains(escaped)),
                (_, letter, _) => (letter.len_utf8(), SPACE.contains(&letter)),
            };
            at += length;
            if !is_space {
                return Some(at - length..at);
            }
        }
    })
}
