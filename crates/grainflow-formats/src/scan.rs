//! What the parsers of text share.

/// A piece of the text being parsed or, where escapes had to be undone, of a buffer beside it.
///
/// It is one word, since a processor stalls when it loads whole what it has just stored in halves.
#[derive(Debug, Clone, Copy, Default)]
pub struct Span(u64);

const ASIDE: u64 = 1 << 63;

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Span((start as u64) << 32 | end as u64)
    }

    #[inline]
    pub fn aside(start: usize, end: usize) -> Self {
        Span(Span::new(start, end).0 | ASIDE)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.range().is_empty()
    }

    #[inline]
    pub fn of<'a>(self, text: &'a str, aside: &'a str) -> &'a str {
        if self.0 & ASIDE == 0 { text } else { aside }.get(self.range()).unwrap_or_default()
    }

    #[inline]
    pub fn bytes_of<'a>(self, text: &'a str, aside: &'a str) -> &'a [u8] {
        if self.0 & ASIDE == 0 { text } else { aside }.as_bytes().get(self.range()).unwrap_or_default()
    }

    #[inline]
    fn range(self) -> std::ops::Range<usize> {
        ((self.0 & !ASIDE) >> 32) as usize..self.0 as u32 as usize
    }
}

/// `one == other`, without a call for the short names that are usual.
#[inline(always)]
pub fn same(one: &[u8], other: &[u8]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        one.first_chunk::<N>() == other.first_chunk() && one.last_chunk::<N>() == other.last_chunk()
    }
    one.len() == other.len()
        && match one.len() {
            2..4 => ends::<2>(one, other),
            4..8 => ends::<4>(one, other),
            8..=16 => ends::<8>(one, other),
            _ => one == other,
        }
}

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Marks the first byte of `word` that is below `limit`, in its top bit. Later marks mean nothing.
#[inline(always)]
pub fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES * 0x80)
}

/// Like [`below`], for the first byte that equals `byte`.
#[inline(always)]
pub fn equal(word: u64, byte: u8) -> u64 {
    below(word ^ (ONES * u64::from(byte)), 1)
}

/// The first place from `at` on that `marks` marks, or the end. Values are mostly too short for `memchr` to
/// repay its call, so this looks at eight bytes at a time in line.
#[inline(always)]
pub fn find(bytes: &[u8], mut at: usize, marks: impl Fn(u64) -> u64) -> usize {
    loop {
        let rest = bytes.get(at..).unwrap_or_default();
        let word = rest.first_chunk().map_or_else(|| padded(rest), |word| u64::from_le_bytes(*word));
        match marks(word) {
            0 if rest.len() > 8 => at += 8,
            0 => return bytes.len(),
            found => return (at + found.trailing_zeros() as usize / 8).min(bytes.len()),
        }
    }
}

#[cold]
fn padded(short: &[u8]) -> u64 {
    short.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// How far a line, or a record of several lines, reaches.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Extent {
    /// Without the line end.
    pub len: usize,
    /// Where the next one starts.
    pub next: usize,
    pub lines: u64,
}

impl Extent {
    /// The line that `text` starts with. None if more text is needed, or there is no line left.
    #[inline]
    pub fn of_line(text: &str, ended: bool) -> Option<Extent> {
        let len = memchr::memchr2(b'\n', b'\r', text.as_bytes()).unwrap_or(text.len());
        Extent::ending_at(text, len, ended)
    }

    /// `len` is at a line end (LF, CRLF or CR), or at the end of `text`.
    #[inline]
    pub fn ending_at(text: &str, len: usize, ended: bool) -> Option<Extent> {
        let end = match text.as_bytes().get(len..)? {
            [b'\n', ..] => 1,
            [b'\r', b'\n', ..] => 2,
            [] | [_] if !ended || text.is_empty() => return None,
            [] => 0,
            _ => 1,
        };
        Some(Extent { len, next: len + end, lines: 1 })
    }
}

pub fn count_line_ends(bytes: &[u8]) -> u64 {
    let is_end = |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
    memchr::memchr2_iter(b'\n', b'\r', bytes).filter(is_end).count() as u64
}
