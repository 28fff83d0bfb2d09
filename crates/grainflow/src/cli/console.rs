//! Results on standard output, and messages on standard error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::{AnsiColor, Style};
use grainflow::{Code, Diagnostics, Error, Failure};
use serde_json::{Value, json};

use super::progress;

/// Whoever read the output has left, as `head` does.
static PIPE_CLOSED: AtomicBool = AtomicBool::new(false);

/// Standard output, buffered. It must be flushed.
pub fn output() -> impl Write {
    BufWriter::with_capacity(64 << 10, Output(io::stdout().lock()))
}

struct Output(StdoutLock<'static>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        progress::end();
        self.0.write(bytes).inspect_err(note_closed_pipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().inspect_err(note_closed_pipe)
    }
}

fn note_closed_pipe(error: &io::Error) {
    PIPE_CLOSED.fetch_or(error.kind() == io::ErrorKind::BrokenPipe, Ordering::Relaxed);
}

pub fn cannot_write(error: impl Display) -> Failure {
    Failure::new(Code::Io, format!("cannot write the output: {error}"))
}

/// Prints a result and a line end. A closed pipe is no failure, and changes no exit status.
pub fn print(result: impl Display) -> Result<(), Error> {
    let mut out = output();
    match writeln!(out, "{result}").and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(cannot_write(error).into()),
        _ => Ok(()),
    }
}

/// Prints a message, with its colours only on a terminal.
pub fn say(message: impl Display) {
    progress::end();
    // With standard error gone, there is nowhere left to complain.
    let _ = writeln!(anstream::stderr(), "{}", hide_passwords(&message.to_string()));
}

/// Prints an error, and gives its exit status.
pub fn report(error: &Error) -> u8 {
    match error {
        Error::Failed(_) if PIPE_CLOSED.load(Ordering::Relaxed) => return 0,
        Error::Refused(diagnostics) => draw(diagnostics),
        Error::Failed(failure) | Error::Unpublished(failure) => say(headed("error", AnsiColor::BrightRed, failure)),
        Error::Cancelled => say(error),
    }
    error.exit_status()
}

pub fn draw(diagnostics: &Diagnostics) {
    if !diagnostics.list.is_empty() {
        say(diagnostics.render(AutoStream::choice(&io::stderr()) != ColorChoice::Never) + "\n");
    }
}

pub fn warn(warnings: &[Failure]) {
    for warning in warnings {
        say(headed("warning", AnsiColor::Yellow, warning));
    }
}

/// Prints what clap has to say, which may be the help that was asked for.
pub fn usage(error: &clap::Error) -> u8 {
    if error.use_stderr() {
        say(error.render().ansi().to_string().trim_end());
        return 2;
    }
    let _ = error.print();
    0
}

/// An error as a list of diagnostics, for `--format json`.
pub fn error_json(error: &Error) -> Vec<Value> {
    match error {
        Error::Refused(diagnostics) => diagnostics.to_json(),
        Error::Failed(failure) | Error::Unpublished(failure) => vec![failure_json("error", failure)],
        Error::Cancelled => vec![json!({ "severity": "error", "code": "cancelled", "message": error.to_string() })],
    }
}

/// A failure, with the keys that a flow's diagnostics have.
pub fn failure_json(severity: &str, failure: &Failure) -> Value {
    let place = failure.place.as_deref();
    let numbered =
        place.and_then(|place| place.rsplit_once(':')).and_then(|(file, line)| Some((file, line.parse::<u64>().ok()?)));
    json!({
        "severity": severity,
        "code": failure.code.name(),
        "message": hide_passwords(&failure.message),
        "file": numbered.map(|(file, _)| file).or(place),
        "line": numbered.map(|(_, line)| line),
        "column": null,
        "labels": [],
        "helps": failure.help.iter().map(|help| json!({ "message": help, "edits": [] })).collect::<Vec<_>>(),
        "notes": failure.notes,
    })
}

/// Text from a file or a database, with the characters that would steer a terminal spelled out.
pub fn printable(text: &str, keep: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !keep.contains(&character) {
            shown.extend(character.escape_default())
        } else {
            shown.push(character)
        }
    }
    shown
}

fn headed(severity: &str, colour: AnsiColor, failure: &Failure) -> String {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    let text = printable(&failure.to_string(), &['\n']);
    let body = text.split_once(": ").map_or(&*text, |(_, body)| body);
    format!("{style}{severity}[{}]{style:#}: {body}", failure.code)
}

/// A database URL in the wrong place on the command line comes back in the message about it.
fn hide_passwords(text: &str) -> Cow<'_, str> {
    if !text.contains("postgres") {
        return text.into();
    }
    let password =
        regex::Regex::new(r"(postgres(?:ql)?:/+[^:\s]*:)\S*(@)|([?&]password=)[^&\s]*").expect("a valid pattern");
    password.replace_all(text, "$1$3***$2")
}
