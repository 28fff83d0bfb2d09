//! Reads files as typed records, and writes them. This crate knows no SQL.

mod batch;
mod cobol;
mod input;
mod limits;
mod records;
mod transport;

use std::path::PathBuf;

use grainflow_types::{ExportSpec, Failure, Format, ReadPlan, Value};

pub use batch::{Batch, Cell};
pub use cobol::copybook_layout;
use input::Progress;
use records::{Records, Shape};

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
pub fn read(plan: &ReadPlan, sink: &mut dyn FnMut(Batch) -> Result<(), Failure>) -> Result<ReadSummary, Failure> {
    let (source, shape, progress) = (&plan.source, Shape::new(plan), Progress::default());
    let mut records = Records::new(&shape, &progress, sink);
    input::each(source, &progress, &mut |input| {
        records.start_file(&input.name)?;
        match source.format {
            Format::Cobol => cobol::read(source, input, &mut records),
            _ => todo!(),
        }
    })?;
    records.finish()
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
