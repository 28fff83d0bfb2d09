//! `grainflow test`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstream::AutoStream;
use clap::builder::styling::{AnsiColor, Style};
use clap::{Args, ValueHint};
use grainflow::{Address, Code, Error, Failure, Flow, TestResult, Verdict};

use super::options::{AddressParser, interrupt};
use super::{Outcome, console};

const EXAMPLES: &str = "\
Examples:
  grainflow test                     Every flow in and under the current folder
  grainflow test orders.flow.yaml --update
  grainflow test flows --db postgres://localhost/scratch

orders.test.yaml, beside orders.flow.yaml:
  adds up the items:
    given:
      feed: [{ id: 1, items: [{ qty: 2, price: 1.50 }] }]
    expect:
      orders: [{ id: 1, total: 3.00 }]
  stops at an order that comes twice:
    given:
      feed: [{ id: 1 }, { id: 1 }]
    error: duplicate-key";

/// Run each NAME.test.yaml, and compare each flow's SQL with its snapshots
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Test {
    /// Flows, test files, or folders to search for them
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run the tests on this database, and roll them back [default: SQLite, in memory]
    #[arg(long, value_parser = AddressParser, value_hint = ValueHint::FilePath)]
    db: Option<Address>,
    /// Accept the SQL as it is now, and write the snapshots
    #[arg(long)]
    update: bool,
}

impl Test {
    pub fn perform(self) -> Outcome {
        let mut verdicts = Vec::new();
        for path in self.flows()? {
            let results = self.results(&path)?;
            print(&results.iter().fold(path.display().to_string(), |text, result| text + &describe(result)))?;
            verdicts.extend(results.into_iter().map(|result| label(&result.verdict).0));
        }
        let count = |wanted: &str| verdicts.iter().filter(|label| **label == wanted).count();
        let others = ["updated", "skipped"].into_iter().filter(|label| count(label) > 0);
        let others: String = others.map(|label| format!(", {} {label}", count(label))).collect();
        print(&format!("\n{} passed, {} failed{others}", count("ok"), count("FAILED")))?;
        Ok((count("FAILED") > 0).into())
    }

    fn flows(&self) -> Result<Vec<PathBuf>, Failure> {
        let mut flows = Vec::new();
        for path in &self.paths {
            let cannot_read = |error| Failure::new(Code::Io, format!("cannot read {}: {error}", path.display()));
            match path.metadata().map_err(cannot_read)?.is_dir() {
                true => search(path, &mut flows).map_err(cannot_read)?,
                false => flows.push(flow_of(path).unwrap_or_else(|| path.clone())),
            }
        }
        flows.sort();
        flows.dedup();
        if flows.is_empty() {
            return Err(Failure::new(Code::Io, "found no flow to test")
                .help("a flow is named NAME.flow.yaml, and its tests NAME.test.yaml"));
        }
        Ok(flows)
    }

    fn results(&self, path: &Path) -> Result<Vec<TestResult>, Error> {
        let failed = |name: &str, error| match error {
            Error::Cancelled => Err(Error::Cancelled),
            _ => Ok(vec![TestResult { name: name.to_owned(), verdict: Verdict::Failed(error.to_string()) }]),
        };
        let flow = match Flow::open(path) {
            Ok(flow) => self.db.iter().cloned().fold(flow, Flow::database).cancel_with(interrupt()),
            Err(error) => return failed("the flow", error),
        };
        let tests = flow.test().or_else(|error| failed("the test file", error))?;
        Ok([tests, flow.compare_snapshots(self.update).or_else(|error| failed("SQL", error))?].concat())
    }
}

/// Follows no link to a folder, and leaves out hidden ones.
fn search(folder: &Path, flows: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        match entry.file_type()?.is_dir() {
            _ if entry.file_name().to_string_lossy().starts_with('.') => {}
            true => search(&path, flows)?,
            false => flows.extend(flow_of(path.strip_prefix(".").unwrap_or(&path))),
        }
    }
    Ok(())
}

/// The flow that a file is, or holds the tests of. A test file without its flow then fails.
fn flow_of(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    let stem = name.strip_suffix(".yaml").or(name.strip_suffix(".yml"))?;
    let Some(tested) = stem.strip_suffix(".test").or(stem.strip_suffix(".tests")) else {
        return stem.ends_with(".flow").then(|| path.to_owned());
    };
    let [usual, short] = ["yaml", "yml"].map(|extension| path.with_file_name(format!("{tested}.flow.{extension}")));
    Some(if short.exists() && !usual.exists() { short } else { usual })
}

fn label(verdict: &Verdict) -> (&'static str, AnsiColor) {
    match verdict {
        Verdict::Passed => ("ok", AnsiColor::Green),
        Verdict::Failed(_) => ("FAILED", AnsiColor::Red),
        Verdict::Updated => ("updated", AnsiColor::Yellow),
        Verdict::Skipped(_) => ("skipped", AnsiColor::Yellow),
    }
}

fn describe(result: &TestResult) -> String {
    let paint = |text: &str, colour: Option<AnsiColor>| {
        let style = Style::new().fg_color(colour.map(Into::into));
        format!("{style}{}{style:#}", console::printable(text, &[]))
    };
    let (label, colour) = label(&result.verdict);
    let mut text = format!("\n  {} {}", paint(&format!("{label:7}"), Some(colour)), paint(&result.name, None));
    if let Verdict::Failed(details) | Verdict::Skipped(details) = &result.verdict {
        for line in details.lines() {
            let colour =
                [("- ", AnsiColor::Red), ("+ ", AnsiColor::Green)].into_iter().find(|(mark, _)| line.starts_with(mark));
            text += &format!("\n          {}", paint(line, colour.map(|(_, colour)| colour)));
        }
    }
    text
}

/// Prints with colours only on a terminal.
fn print(text: &str) -> Result<(), Error> {
    let mut plain_or_not = AutoStream::new(Vec::new(), AutoStream::choice(&io::stdout()));
    plain_or_not.write_all(text.as_bytes()).map_err(console::cannot_write)?;
    console::print(String::from_utf8_lossy(&plain_or_not.into_inner()))
}
