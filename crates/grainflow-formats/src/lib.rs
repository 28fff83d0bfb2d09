//! Reads files as typed records, and writes them. This crate knows no SQL.

mod batch;
mod branches;
mod cobol;
mod export;
mod infer;
mod input;
mod limits;
mod names;
mod records;
mod rows;
mod scan;
mod transport;
mod tree;

use grainflow_types::{Failure, Format, Location, ReadPlan};

pub use batch::{Batch, Cell};
use branches::Branches;
pub use cobol::copybook_layout;
pub use export::{Export, Written};
pub use infer::{Found, FoundKind, Inferred, infer};
use input::{Input, Progress};
use records::{Records, Shape};
use tree::Walker;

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
    let (trunk, branches) = Branches::of(plan);
    let (source, shape, progress) = (&plan.source, Shape::new(&trunk), Progress::default());
    let mut share = |batch| branches.share(batch, sink);
    let mut records = Records::new(&shape, &progress, &mut share);
    let mut walker = Walker::new(&shape)?;
    // The pages of one answer count as one file: a field that a page lacks may be on the next.
    let paged = matches!(&source.location, Location::Url(remote) if remote.paging.is_some());
    input::each(source, &progress, &mut |input| {
        read_input(input, &mut walker, &mut records)?;
        if paged { Ok(()) } else { walker.end_file(&mut records) }
    })?;
    walker.end_file(&mut records)?;
    records.finish()
}

fn read_input(input: Input<'_>, walker: &mut Walker, records: &mut Records<'_>) -> Result<(), Failure> {
    let source = &records.shape.plan.source;
    records.start_file(&input.name)?;
    match source.format {
        Format::Csv => rows::csv::read(input, records),
        Format::Fixed => rows::fixed::read(input, records),
        Format::Excel => rows::excel::read(input, records),
        Format::Json => tree::json::read(input, walker, records),
        Format::Jsonl => tree::json::read_lines(input, walker, records),
        Format::Xml => tree::xml::read(input, walker, records),
        Format::Cobol => cobol::read(source, input, records),
    }
}
