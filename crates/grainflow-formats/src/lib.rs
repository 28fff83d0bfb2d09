//! Reads files as typed records, and writes them. This crate knows no SQL.

mod batch;

use std::path::PathBuf;

use grainflow_types::{ExportSpec, Failure, Layout, ReadPlan, Value};

pub use batch::{Batch, Cell};

/// What a reader found, besides the records.
#[derive(Debug, Default)]
pub struct ReadSummary {
    /// Top records, not counting rejected ones.
    pub records: u64,
    pub rejected: u64,
    pub warnings: Vec<Failure>,
}

/// Streams a source into `sink`, in batches of a few hundred kilobytes. Each table's rows come in
/// record order; batches of different tables are interleaved.
pub fn read(_plan: &ReadPlan, _sink: &mut dyn FnMut(Batch) -> Result<(), Failure>) -> Result<ReadSummary, Failure> {
    todo!()
}

/// The layout that a copybook's text declares.
pub fn copybook_layout(_text: &str) -> Result<Layout, Failure> {
    todo!()
}

/// Writes one file target beside its place. Dropping it removes what was written.
pub struct Export {}

/// A complete file that waits for the commit. Dropping it removes the file.
pub struct Written {}

impl Export {
    pub fn create(_spec: &ExportSpec) -> Result<Export, Failure> {
        todo!()
    }

    /// Takes the next row of the stream that [`grainflow_types::ExportKind`] describes.
    pub fn row(&mut self, _node: usize, _values: &[Value]) -> Result<(), Failure> {
        todo!()
    }

    pub fn finish(self) -> Result<Written, Failure> {
        todo!()
    }
}

impl Written {
    /// Moves the file into place. On failure it stays where it lies, and the message says where.
    pub fn publish(self) -> Result<PathBuf, Failure> {
        todo!()
    }
}
