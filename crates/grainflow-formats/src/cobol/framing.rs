//! Splits a file into records.

use std::io::Read;

use grainflow_types::{Code, Failure, Framing};

use super::charset::Charset;
use super::copybook::Copybook;
use super::placement::{self, PAST_THE_END};
use crate::input::{Input, unreadable};

const CHUNK_BYTES: usize = 64 * 1024;
const LENGTH_WORD: usize = 4;

pub struct Frames<'a, 'i> {
    input: Input<'i>,
    framing: Framing,
    copybook: &'a Copybook,
    charset: &'a Charset,
    buffer: Vec<u8>,
    /// Where the next record starts in the buffer.
    start: usize,
    ended: bool,
    /// Of the record that is being read, from 1.
    number: u64,
}

impl<'a, 'i> Frames<'a, 'i> {
    pub fn new(input: Input<'i>, framing: Framing, copybook: &'a Copybook, charset: &'a Charset) -> Self {
        Frames { input, framing, copybook, charset, buffer: Vec::new(), start: 0, ended: false, number: 0 }
    }

    /// The next record, with its number.
    pub fn next(&mut self) -> Result<Option<(u64, &[u8])>, Failure> {
        self.fill(LENGTH_WORD + self.copybook.size().max(u16::MAX.into()))?;
        let rest = &self.buffer[self.start..];
        if rest.is_empty() {
            return Ok(None);
        }
        self.number += 1;
        let (skipped, length) = match self.framing {
            Framing::Fixed => (0, self.copybook.size()),
            Framing::Rdw | Framing::RdwLittle => (LENGTH_WORD, self.stated_length(rest)?),
            Framing::None => (0, self.counted_length(rest)?),
        };
        let record = rest.get(skipped..skipped + length).ok_or_else(|| self.cut_short(rest, Some(skipped + length)))?;
        self.start += skipped + length;
        Ok(Some((self.number, record)))
    }

    fn stated_length(&self, rest: &[u8]) -> Result<usize, Failure> {
        let word: [u8; LENGTH_WORD] = *rest.first_chunk().ok_or_else(|| self.cut_short(rest, None))?;
        let length = match (self.framing, word) {
            (Framing::Rdw, [high, low, 0, 0]) => usize::from(u16::from_be_bytes([high, low])).checked_sub(LENGTH_WORD),
            (Framing::RdwLittle, [0, 0, low, high]) => Some(u16::from_le_bytes([low, high]).into()),
            _ => None,
        };
        length.ok_or_else(|| {
            self.failure(Code::BadShape, format!("the bytes {word:02X?} are not the length of a record")).help(
                "check `framing`: `rdw` has the length in the first two bytes, and `rdw-little` in the last two; \
                 spanned records are not supported",
            )
        })
    }

    fn counted_length(&self, rest: &[u8]) -> Result<usize, Failure> {
        placement::place(self.copybook, self.charset, rest).1.map_err(|why| match why.ends_with(PAST_THE_END) {
            true => self.cut_short(rest, None),
            false => self.failure(Code::BadValue, why.to_string()).note("so the next record cannot be found"),
        })
    }

    fn cut_short(&self, rest: &[u8], length: Option<usize>) -> Failure {
        let of = length.map_or("its".to_owned(), |length| format!("its {length}"));
        self.failure(Code::BadShape, format!("the file ends inside a record, after {} of {of} bytes", rest.len())).help(
            "check `framing` and the copybook, and that the file was copied whole and in binary mode; \
             a line end after each record needs a FILLER",
        )
    }

    fn failure(&self, code: Code, message: String) -> Failure {
        Failure::new(code, message).at(format!("{}:{}", self.input.name, self.number))
    }

    /// Reads until this many bytes lie ahead, or the file ends.
    fn fill(&mut self, wanted: usize) -> Result<(), Failure> {
        if self.buffer.len() - self.start < wanted && !self.ended {
            self.buffer.drain(..std::mem::take(&mut self.start));
            let more = 2 * wanted + CHUNK_BYTES;
            let read = self.input.bytes.by_ref().take(more as u64).read_to_end(&mut self.buffer);
            self.ended = read.map_err(|error| unreadable(&self.input.name, error))? < more;
        }
        Ok(())
    }
}
