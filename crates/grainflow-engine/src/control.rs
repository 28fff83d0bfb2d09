//! How a caller watches a run, and stops it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use grainflow_types::{Code, Failure};

/// How long a wait lasts before it looks whether the run was cancelled.
pub(crate) const PATIENCE: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Control {
    pub cancel: Cancel,
    pub progress: Arc<dyn Fn(Progress<'_>) + Send + Sync>,
}

/// Stops a run from another thread: the running statement is cancelled, and the transaction rolled back.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

/// What a run is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Progress<'a> {
    /// Taking its locks, which another run may hold.
    Locking,
    /// Starting a statement. They are numbered from 1.
    Statement {
        number: usize,
        of: usize,
        comment: &'a str,
    },
    /// Reading a source, whose size may be unknown.
    Reading {
        source: &'a str,
        bytes: u64,
        of: Option<u64>,
    },
    Committing,
}

impl Default for Control {
    fn default() -> Self {
        Control { cancel: Cancel::default(), progress: Arc::new(|_| ()) }
    }
}

/// Setting the flag cancels, as a signal handler can.
impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Cancel(flag)
    }
}

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn check(&self) -> Result<(), Failure> {
        if self.is_cancelled() { Err(Failure::new(Code::Database, "the run was cancelled")) } else { Ok(()) }
    }

    /// The next message, or none once the sender is gone.
    pub(crate) fn receive<T>(&self, receiver: &Receiver<T>) -> Result<Option<T>, Failure> {
        loop {
            self.check()?;
            match receiver.recv_timeout(PATIENCE) {
                Ok(message) => return Ok(Some(message)),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }
}
