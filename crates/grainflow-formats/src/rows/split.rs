//! Splits CSV records in place.
//!
//! The `csv` crate reads on past a misplaced quote, so one that is never closed takes later rows into a value
//! without a word. This splitter says where the quoting went wrong.

use crate::limits;
use crate::scan::{Extent, Span, count_line_ends, equal, find};

/// The bytes that are looked at in one go.
const BLOCK: usize = 32;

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
        let (bytes, delimiter, quote) = (text.as_bytes(), self.delimiter, self.quote);
        self.cells.clear();
        self.unescaped.clear();
        self.flaw = None;
        let (mut start, mut block, mut lines) = (0, 0, 1);
        let end = 'blocks: loop {
            if self.cells.len() > limits::RECORD_ITEMS {
                self.flaw = Some(Flaw::TooManyCells);
                return Some(Extent { len: start, next: start, lines });
            }
            let rest = bytes.get(block..).unwrap_or_default();
            let mut marks = match rest.first_chunk() {
                Some(whole) => marks(whole, delimiter, quote),
                None => marks_at_end(rest, delimiter, quote),
            };
            while marks != 0 {
                let at = block + marks.trailing_zeros() as usize;
                marks &= marks - 1;
                let byte = bytes.get(at).copied();
                if byte != Some(quote) {
                    self.cells.push(Span::new(start, at));
                    if byte != Some(delimiter) {
                        break 'blocks at;
                    }
                    start = at + 1;
                } else if at == start {
                    let end = self.quoted(text, start, &mut lines);
                    if bytes.get(end) != Some(&delimiter) {
                        break 'blocks end;
                    }
                    (start, block) = (end + 1, end + 1);
                    continue 'blocks;
                }
            }
            block += BLOCK;
        };
        Extent::ending_at(text, end, ended).map(|extent| Extent { lines, ..extent })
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

/// A bit for each delimiter, quote and line end. In this form, and out of line, it compiles to vector instructions.
#[inline(never)]
fn marks(block: &[u8; BLOCK], delimiter: u8, quote: u8) -> u32 {
    let mut found = [0; BLOCK];
    for (found, &byte) in found.iter_mut().zip(block) {
        *found = u8::from((byte == delimiter) | (byte == quote) | (byte == b'\n') | (byte == b'\r'));
    }
    let gather = |eight: &[u8; 8]| (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32;
    found.as_chunks().0.iter().rev().fold(0, |marks, eight| marks << 8 | gather(eight))
}

/// The end of the text counts as a line end.
#[cold]
fn marks_at_end(rest: &[u8], delimiter: u8, quote: u8) -> u32 {
    marks(&std::array::from_fn(|at| rest.get(at).copied().unwrap_or(b'\n')), delimiter, quote)
}
