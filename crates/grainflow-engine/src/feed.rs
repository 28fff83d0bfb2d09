//! Reads a source on a second thread, while the first one writes.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{self, JoinHandle};

use grainflow_formats::{Batch, ReadSummary};
use grainflow_types::{Code, Failure, ReadPlan, StageTable};

use crate::control::{Control, Progress};

/// Enough to keep the reader busy while the writer waits, and few enough to bound memory.
const BATCHES_AHEAD: usize = 8;

/// A batch of huge records takes one more place in the channel for each of these that it holds.
const BYTES_PER_PLACE: usize = 2 << 20;

/// Readers recurse as deep as a record may nest.
const STACK_BYTES: usize = 32 << 20;

/// Work that is done to each batch on the reader's thread.
pub(crate) type Prepare = fn(&ReadPlan, &mut Batch) -> Result<(), Failure>;

pub(crate) struct Feed<'a> {
    source: &'a str,
    control: &'a Control,
    batches: Receiver<Option<Batch>>,
    /// Not scoped: a run that stops must not wait for a reader that is blocked on a pipe.
    reader: JoinHandle<Result<ReadSummary, Failure>>,
}

impl<'a> Feed<'a> {
    pub fn start(plan: &'a ReadPlan, prepare: Prepare, control: &'a Control) -> Result<Self, Failure> {
        let (sender, batches) = sync_channel(BATCHES_AHEAD);
        let owned = plan.clone();
        let read = move || {
            grainflow_formats::read(&owned, &mut |mut batch| {
                prepare(&owned, &mut batch)?;
                let bytes = batch.text.len() + size_of_val(&batch.cells[..]);
                let mut places = std::iter::once(Some(batch)).chain((0..bytes / BYTES_PER_PLACE).map(|_| None));
                places
                    .try_for_each(|place| sender.send(place))
                    .map_err(|_| Failure::new(Code::Io, "the run has stopped"))
            })
        };
        let reader = thread::Builder::new().name("reader".to_owned()).stack_size(STACK_BYTES).spawn(read);
        let reader = reader.map_err(|error| Failure::new(Code::Io, format!("cannot start a thread: {error}")))?;
        Ok(Feed { source: &plan.source.name, control, batches, reader })
    }

    /// The next batch. After the last one, [`Feed::finish`] says whether the source was whole.
    pub fn next(&mut self) -> Result<Option<Batch>, Failure> {
        while let Some(place) = self.control.cancel.receive(&self.batches)? {
            if let Some(Batch { progress: (bytes, of), .. }) = place {
                (self.control.progress)(Progress::Reading { source: self.source, bytes, of });
                return Ok(place);
            }
        }
        Ok(None)
    }

    pub fn finish(self) -> Result<ReadSummary, Failure> {
        self.reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

/// The plan's tables, in the order in which batches number them.
pub(crate) fn tables(plan: &ReadPlan) -> Vec<&StageTable> {
    plan.tables.iter().chain(&plan.rejected).collect()
}

pub(crate) fn text(batch: &Batch, start: u32, end: u32) -> &str {
    &batch.text[start as usize..end as usize]
}
