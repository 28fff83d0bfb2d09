//! The decoded text of an input, a stretch at a time.

use std::io::Read;

use encoding_rs::{Decoder, Encoding, UTF_8};
use grainflow_types::{Code, Failure};

use super::{Input, unreadable};
use crate::limits;

const CHUNK_BYTES: usize = 64 * 1024;

/// A parser works on `rest`. Where that ends inside a record, it asks for `more` and starts the record again.
pub struct Window<'a> {
    input: Input<'a>,
    decoder: Decoder,
    chunk: Vec<u8>,
    text: String,
    start: usize,
    /// The line on which `rest` starts.
    pub line: u64,
    /// `rest` is all that is left.
    pub ended: bool,
    /// Some bytes were not in the encoding, and stand as U+FFFD.
    pub damaged: bool,
}

impl<'a> Window<'a> {
    /// A byte order mark wins over the label.
    pub fn new(input: Input<'a>, label: Option<&str>) -> Result<Self, Failure> {
        let encoding = match label {
            None => UTF_8,
            Some(label) => Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                Failure::new(Code::Syntax, format!("`{label}` is not an encoding of text files"))
                    .help("use a WHATWG label, such as utf-8, utf-16le, windows-1252 or shift_jis")
            })?,
        };
        let (decoder, chunk, text) = (encoding.new_decoder(), Vec::with_capacity(CHUNK_BYTES), String::new());
        Ok(Window { input, decoder, chunk, text, start: 0, line: 1, ended: false, damaged: false })
    }

    pub fn name(&self) -> &str {
        &self.input.name
    }

    /// The place that lies `lines` below the start of `rest`.
    pub fn place(&self, lines: u64) -> String {
        format!("{}:{}", self.input.name, self.line + lines)
    }

    #[inline]
    pub fn rest(&self) -> &str {
        &self.text[self.start..]
    }

    #[inline]
    pub fn consume(&mut self, bytes: usize, lines: u64) {
        self.start += bytes;
        self.line += lines;
    }

    /// Doubles `rest` at least, so that starting again costs linear time in all.
    pub fn more(&mut self) -> Result<(), Failure> {
        let held = self.rest().len();
        if held > limits::RECORD_BYTES {
            return Err(limits::record_too_large().at(self.place(0)));
        }
        self.fill((2 * held + 1).min(limits::RECORD_BYTES + 1))
    }

    /// Reads until `rest` has this many bytes, or the input ends.
    pub fn fill(&mut self, bytes: usize) -> Result<(), Failure> {
        self.text.drain(..self.start);
        self.start = 0;
        while self.text.len() < bytes && !self.ended {
            self.chunk.clear();
            let read = self.input.bytes.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut self.chunk);
            self.ended = read.map_err(|error| unreadable(&self.input.name, error))? < CHUNK_BYTES;
            self.text.reserve(self.decoder.max_utf8_buffer_length(self.chunk.len()).unwrap_or_default());
            let (_, _, damaged) = self.decoder.decode_to_string(&self.chunk, &mut self.text, self.ended);
            self.damaged |= damaged;
        }
        // DOS marks the end of a file with Ctrl-Z.
        if self.ended && self.text.ends_with('\x1a') {
            self.text.pop();
        }
        Ok(())
    }
}
