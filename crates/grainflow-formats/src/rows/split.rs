//! Splits CSV records in place.
//!
//! The `csv` crate reads on past a misplaced quote, so one that is never closed takes later rows into a value
//! without a word. This splitter says where the quoting went wrong.

use crate::limits;
use crate::scan::{Extent, Span, count_line_ends, equal, find};

/// The cells of the latest record.
pub struct Splitter {
    /// Both are ASCII.
    pub delimiter: u8,
    pub quote: u8,
    pub cells: Vec<Span>,
    pub flaw: Option<Flaw>,
    /// May follow a closing quote.
    pub terminator: Option<String>,
    unescaped: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Flaw {
    /// A quote is closed on its own line, but the cell goes on.
    TextAfterQuote,
    /// A quote is not closed, or closed on a later line by what seems to open another cell.
    OpenQuote,
    TooManyCells,
}

impl Splitter {
    pub fn new(delimiter: u8, quote: u8) -> Self {
        Splitter { delimiter, quote, cells: Vec::new(), flaw: None, terminator: None, unescaped: String::new() }
    }

    /// Splits the record that `text` starts with. None if more text is needed, or there is no record left.
    #[inline]
    pub fn split(&mut self, text: &str, ended: bool) -> Option<Extent> {
        let (bytes, delimiter) = (text.as_bytes(), self.delimiter);
        self.cells.clear();
        self.unescaped.clear();
        self.flaw = None;
        let (mut at, mut lines) = (0, 1);
        loop {
            let start = at;
            if bytes.get(at) == Some(&self.quote) {
                at = self.quoted(text, start, &mut lines);
            } else {
                at = self.cell_end(bytes, at);
                self.cells.push(Span::new(start, at));
            }
            if bytes.get(at) != Some(&delimiter) {
                return Extent::ending_at(text, at, ended).map(|extent| Extent { lines, ..extent });
            }
            if self.cells.len() > limits::RECORD_ITEMS {
                self.flaw = Some(Flaw::TooManyCells);
                return Some(Extent { len: at, next: at, lines });
            }
            at += 1;
        }
    }

    /// `text` is what was split.
    #[inline]
    pub fn cell<'a>(&'a self, text: &'a str, column: usize) -> &'a str {
        self.cells.get(column).map_or("", |span| span.of(text, &self.unescaped))
    }

    pub fn all<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.cells.iter().map(move |span| span.of(text, &self.unescaped))
    }

    /// Whether the record `line` has nothing but separators, empty cells and space.
    #[inline]
    pub fn is_blank(&self, line: &str) -> bool {
        line.bytes().all(|byte| byte == self.delimiter || byte == b' ' || byte == b'\t')
            || self.cells.iter().all(|cell| cell.is_empty())
    }

    #[inline(always)]
    fn cell_end(&self, bytes: &[u8], at: usize) -> usize {
        find(bytes, at, |word| equal(word, self.delimiter) | equal(word, b'\n') | equal(word, b'\r'))
    }

    /// Takes the cell whose opening quote is at `start`, and returns its end.
    fn quoted(&mut self, text: &str, start: usize, lines: &mut u64) -> usize {
        let (bytes, quote) = (text.as_bytes(), self.quote);
        let (mut close, mut doubled, mut broken) = (start, false, false);
        loop {
            close = find(bytes, close + 1, |word| equal(word, quote) | equal(word, b'\n') | equal(word, b'\r'));
            match bytes.get(close) {
                None => {
                    self.flaw = Some(Flaw::OpenQuote);
                    return close;
                }
                Some(b'\n' | b'\r') => broken = true,
                Some(_) if bytes.get(close + 1) == Some(&quote) => (close, doubled) = (close + 1, true),
                Some(_) => break,
            }
        }
        if broken {
            *lines += count_line_ends(&bytes[start..close]);
        }
        let end =
            if bytes.get(close + 1) == Some(&self.delimiter) { close + 1 } else { self.cell_end(bytes, close + 1) };
        let span = if end > close + 1 && !self.may_follow_quote(&text[close + 1..end]) {
            self.flaw = if broken { Some(Flaw::OpenQuote) } else { self.flaw.or(Some(Flaw::TextAfterQuote)) };
            Span::new(start, end)
        } else if doubled {
            self.unescape(&text[start + 1..close])
        } else {
            Span::new(start + 1, close)
        };
        self.cells.push(span);
        end
    }

    fn may_follow_quote(&self, text: &str) -> bool {
        let text = text.trim_matches(' ');
        text.is_empty() || self.terminator.as_deref() == Some(text)
    }

    fn unescape(&mut self, inner: &str) -> Span {
        let start = self.unescaped.len();
        self.unescaped.extend(inner.split_inclusive(char::from(self.quote)).enumerate().filter_map(
            |(index, piece)| {
                // Quotes come in pairs, so every other piece is just the second of a pair.
                index.is_multiple_of(2).then_some(piece)
            },
        ));
        Span::aside(start, self.unescaped.len())
    }
}
