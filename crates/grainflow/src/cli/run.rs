//! `grainflow run`.

use std::path::PathBuf;

use clap::Args;
use grainflow::{Error, Summary};
use serde_json::{Value, json};

use super::options::{Format, Settings};
use super::{Outcome, console, timings};

const EXAMPLES: &str = "\
Examples:
  grainflow run orders.flow.yaml
  grainflow run orders.flow.yaml --db postgres://localhost/shop --param day=2024-01-31
  zcat today.csv.gz | grainflow run orders.flow.yaml --source feed=- --dry-run";

/// Check a flow, then run it in one transaction
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Run {
    /// The flow's YAML file
    flow: PathBuf,
    #[command(flatten)]
    settings: Settings,
    /// Do everything, then roll back
    #[arg(long)]
    dry_run: bool,
    /// Print how long each statement takes, to standard error
    #[arg(long)]
    timings: bool,
    /// How to print the summary, or the error
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Run {
    pub fn perform(self) -> Outcome {
        let flow = self.settings.open(&self.flow);
        let flow = flow.map(|flow| if self.timings { flow.on_progress(timings::note) } else { flow });
        let outcome = flow.and_then(|flow| if self.dry_run { flow.dry_run() } else { flow.run() });
        timings::end();
        let status = outcome.as_ref().map_or_else(Error::exit_status, |_| 0);
        let printed = match self.format {
            Format::Json => console::print(format!("{:#}", as_json(outcome))),
            Format::Text => {
                let summary = outcome?;
                console::warn(&summary.warnings);
                console::print(console::printable(&summary.to_string(), &['\n']))
            }
        };
        // The status tells what was written, even if the summary could not be.
        if let Err(error) = printed {
            console::report(&error);
        }
        Ok(status)
    }
}

fn as_json(outcome: Result<Summary, Error>) -> Value {
    match outcome {
        Ok(summary) => {
            let mut result = json!(summary);
            result["ok"] = true.into();
            result["diagnostics"] = summary.warnings.iter().map(|it| console::failure_json("warning", it)).collect();
            result
        }
        Err(error) => {
            let committed = matches!(error, Error::Unpublished(_));
            json!({ "ok": false, "committed": committed, "diagnostics": console::error_json(&error) })
        }
    }
}
