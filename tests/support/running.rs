//! A run that a test catches in the act.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use super::{FLOW, Outcome, Sandbox};

/// Far more than a pipe holds, so that writing it returns only once the run is reading.
const PADDING_BYTES: usize = 1 << 20;

/// A child process, which is killed if the test ends first.
pub struct Running(Option<Child>);

impl Running {
    pub fn start(command: &mut Command) -> Running {
        Running(Some(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    /// Starts the sandbox's flow with `feed` on standard input, and returns once the run holds its
    /// locks and has read `text`. It cannot end before [`Running::end_input`].
    pub fn reading(sandbox: &Sandbox, text: &str) -> Running {
        let mut running =
            Running::start(&mut sandbox.command(&["run", FLOW, "--db", &sandbox.db, "--source", "feed=-"]));
        let padded = text.to_owned() + &"\n".repeat(PADDING_BYTES);
        if running.child().stdin.as_mut().unwrap().write_all(padded.as_bytes()).is_err() {
            panic!("the run ended early: {:?}", running.finish());
        }
        running
    }

    pub fn end_input(&mut self) {
        self.child().stdin = None;
    }

    /// Sends a signal such as `INT` or `KILL`.
    pub fn signal(&mut self, name: &str) {
        Outcome::of(Command::new("sh").args(["-c", &format!("kill -s {name} {}", self.child().id())]), b"").succeeds();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child().try_wait().unwrap().is_some()
    }

    /// Ends its input, and waits for it.
    pub fn finish(mut self) -> Outcome {
        self.end_input();
        wait_until("the run ends", || self.has_ended());
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }

    pub fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = (child.kill(), child.wait());
        }
    }
}

/// Waits for a condition. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Sandbox {
    /// Waits until a run is stuck in one of Postgres's kinds of wait, such as `Lock`. SQLite shows
    /// no such thing, so there the run is only given a moment to get that far.
    pub fn wait_for_run_in(&self, kind: &str) {
        if !self.is_postgres() {
            return std::thread::sleep(Duration::from_millis(300));
        }
        let waiting =
            format!("select 1 from pg_stat_activity where datname = current_database() and wait_event_type = '{kind}'");
        wait_until(&format!("a run waits for a {kind}"), || !self.rows(&waiting).is_empty());
    }
}
