//! One line of progress on a terminal, once a run has lasted long enough to want it.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use grainflow::Progress;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::console::printable;

const DELAY: Duration = Duration::from_millis(500);
const STATEMENT: &str = "{spinner} {elapsed:>4} {wide_msg}";
const SIZED_READ: &str = "{spinner} {elapsed:>4} {msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left";
const OPEN_READ: &str = "{spinner} {elapsed:>4} {msg} {decimal_bytes}";

/// Once anything else has been printed, the line stays away.
static ENDED: AtomicBool = AtomicBool::new(false);

/// Its lock keeps the line from appearing just as it ends.
static BAR: LazyLock<Mutex<ProgressBar>> = LazyLock::new(|| Mutex::new(ProgressBar::hidden()));

pub fn show(progress: Progress) {
    static IS_WATCHED: LazyLock<bool> = LazyLock::new(|| std::io::stderr().is_terminal() && appear_later());
    if !*IS_WATCHED || ENDED.load(Ordering::Relaxed) {
        return;
    }
    let bar = BAR.lock().unwrap_or_else(PoisonError::into_inner);
    let (template, message) = match progress {
        Progress::Locking => (STATEMENT, "waiting for the database".to_owned()),
        Progress::Committing => (STATEMENT, "committing".to_owned()),
        Progress::Statement { number, of, comment } => (STATEMENT, format!("[{number}/{of}] {comment}")),
        Progress::Reading { source, bytes, of } => {
            bar.set_length(of.unwrap_or(bytes));
            bar.set_position(bytes);
            (if of.is_some() { SIZED_READ } else { OPEN_READ }, format!("reading {source}"))
        }
    };
    bar.set_style(ProgressStyle::with_template(template).expect("a valid template"));
    bar.set_message(printable(&message, &[]));
}

/// Takes the line away, before something is printed.
pub fn end() {
    if !ENDED.swap(true, Ordering::Relaxed) {
        BAR.lock().unwrap_or_else(PoisonError::into_inner).finish_and_clear();
    }
}

fn appear_later() -> bool {
    let appear = || {
        std::thread::sleep(DELAY);
        let bar = BAR.lock().unwrap_or_else(PoisonError::into_inner);
        if !ENDED.load(Ordering::Relaxed) {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.enable_steady_tick(Duration::from_millis(100));
        }
    };
    std::thread::Builder::new().spawn(appear).is_ok()
}
