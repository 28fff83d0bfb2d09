//! `run --timings`: one line for each statement, as it ends.

use std::io::Write;
use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use grainflow::Progress;

use super::console::printable;

static RUNNING: Mutex<Option<(Instant, String)>> = Mutex::new(None);

pub fn note(progress: Progress) {
    let next = match progress {
        Progress::Locking => "wait for the database, and compile",
        Progress::Statement { comment, .. } => comment,
        Progress::Committing => "commit",
        Progress::Reading { .. } => return,
    };
    switch_to(Some((Instant::now(), printable(next, &[]))));
}

pub fn end() {
    switch_to(None);
}

fn switch_to(next: Option<(Instant, String)>) {
    if let Some((start, what)) = std::mem::replace(&mut *RUNNING.lock().unwrap_or_else(PoisonError::into_inner), next) {
        // A closed pipe is no reason to stop the run.
        let _ = writeln!(std::io::stderr(), "{:8.3} s  {what}", start.elapsed().as_secs_f64());
    }
}
