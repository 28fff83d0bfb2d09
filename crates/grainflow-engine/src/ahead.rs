//! Guards that are asked on a second connection, while the first goes on with the script.
//!
//! The run ends as it would if each were asked in its turn: with the fault of the earliest statement.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use grainflow_compiler::script::Guard;

use crate::driver::{Driver, Fault, SecondReader};

/// An interrupt that falls between two statements is lost, so it is repeated.
const PAUSE: Duration = Duration::from_millis(1);
const ENDED: usize = usize::MAX;

/// A fault, and the place in the script of the statement that had it.
pub(crate) type Placed = (usize, Fault);

/// Asks `guards` while `others` runs. That must note in its argument the place that it has come to.
pub(crate) fn beside(
    reader: SecondReader,
    guards: &[(usize, &Guard)],
    ask: fn(&mut dyn Driver, &Guard) -> Result<(), Fault>,
    others: impl FnOnce(&AtomicUsize) -> Result<(), Placed>,
) -> Result<(), Placed> {
    let SecondReader { mut driver, interrupt_first, interrupt_second } = reader;
    let (first, second) = (&AtomicUsize::new(0), &AtomicUsize::new(0));
    let ask_all = move || {
        let ended = Ends(second);
        let outcome = guards.iter().try_for_each(|(place, guard)| {
            second.store(*place, Ordering::SeqCst);
            ask(&mut *driver, guard).map_err(|fault| (*place, fault))
        });
        // Its lock would keep the first connection from writing.
        drop((driver, ended));
        outcome.inspect_err(|(place, _)| stop_past(*place, first, &interrupt_first))
    };
    thread::scope(|scope| {
        let asking = scope.spawn(ask_all);
        let outcome = {
            let _ended = Ends(first);
            others(first)
        };
        let outcome = outcome.inspect_err(|(place, _)| stop_past(*place, second, &interrupt_second));
        let asked = asking.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        [asked, outcome].into_iter().filter_map(Result::err).min_by_key(|(place, _)| *place).map_or(Ok(()), Err)
    })
}

/// Lets the other connection finish the statements before `place`, and stops any after it.
fn stop_past(place: usize, progress: &AtomicUsize, interrupt: &dyn Fn()) {
    loop {
        match progress.load(Ordering::SeqCst) {
            ENDED => return,
            reached if reached > place => interrupt(),
            _ => {}
        }
        thread::sleep(PAUSE);
    }
}

/// Says that a connection's statements have ended, even by a panic.
struct Ends<'a>(&'a AtomicUsize);

impl Drop for Ends<'_> {
    fn drop(&mut self) {
        self.0.store(ENDED, Ordering::SeqCst);
    }
}
