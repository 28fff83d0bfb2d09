//! A source as a sequence of named streams of bytes.

mod files;
mod window;

use std::cell::Cell;
use std::io::{self, Read};

use flate2::read::MultiGzDecoder;
use grainflow_types::{Code, Failure, Format, Location, SourceSpec};

use crate::transport;
pub use window::Window;

/// One file, page or attachment.
pub struct Input<'a> {
    /// What `_file` and messages call it.
    pub name: String,
    pub bytes: Box<dyn Read + 'a>,
}

/// Takes each input in turn.
pub type Visit<'v> = &'v mut dyn FnMut(Input<'_>) -> Result<(), Failure>;

/// Bytes read so far, before unpacking, and in all where that is known.
#[derive(Default)]
pub struct Progress {
    pub done: Cell<u64>,
    pub total: Cell<Option<u64>>,
}

/// Gives `visit` the inputs of a source in order, unpacked.
pub fn each(source: &SourceSpec, progress: &Progress, visit: Visit<'_>) -> Result<(), Failure> {
    let visit: Visit<'_> = &mut |input| {
        let counted = Input { name: input.name, bytes: Box::new(Counted { bytes: input.bytes, progress }) };
        visit(counted.unpacked(source.format)?)
    };
    match &source.location {
        Location::File { folder, pattern } => files::each(folder, pattern, progress, visit),
        Location::StandardInput => visit(Input { name: "standard input".into(), bytes: Box::new(io::stdin().lock()) }),
        Location::Rows(text) => {
            visit(Input { name: format!("the rows of {}", source.name), bytes: Box::new(text.as_bytes()) })
        }
        Location::Url(remote) => transport::fetch(source, remote, visit),
    }
}

/// Why the input `name` could not be read. A stream may put a `Failure` of its own inside the error.
pub fn unreadable(name: &str, error: io::Error) -> Failure {
    error.downcast().unwrap_or_else(|error| Failure::new(Code::Io, format!("cannot read {name}: {error}")))
}

impl Input<'_> {
    /// The first `count` bytes, or all if there are fewer. They stay in the stream.
    pub fn peek(&mut self, count: u64) -> Result<Vec<u8>, Failure> {
        let mut start = Vec::new();
        self.bytes.by_ref().take(count).read_to_end(&mut start).map_err(|error| unreadable(&self.name, error))?;
        let rest = std::mem::replace(&mut self.bytes, Box::new(io::empty()));
        self.bytes = Box::new(io::Cursor::new(start.clone()).chain(rest));
        Ok(start)
    }

    /// A pipe or a URL has no extension, so the content decides. Only COBOL data can begin like gzip by chance.
    pub fn unpacked(mut self, format: Format) -> Result<Self, Failure> {
        let may_be_packed = format != Format::Cobol || self.name.to_ascii_lowercase().ends_with(".gz");
        if may_be_packed && self.peek(2)? == [0x1f, 0x8b] {
            self.bytes = Box::new(MultiGzDecoder::new(self.bytes));
        }
        Ok(self)
    }
}

struct Counted<'a, R> {
    bytes: R,
    progress: &'a Progress,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.progress.done.update(|done| done + count as u64);
        Ok(count)
    }
}
