//! `grainflow check`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::options::{Format, Settings};
use super::{Outcome, console};

const EXAMPLES: &str = "\
Examples:
  grainflow check flows/*.flow.yaml
  grainflow check orders.flow.yaml --db postgres://localhost/shop --format json";

/// Report every error in flows, without reading data
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    /// The flows' YAML files
    #[arg(required = true, value_name = "FLOW")]
    flows: Vec<PathBuf>,
    #[command(flatten)]
    settings: Settings,
    /// How to print errors and warnings
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Check {
    pub fn perform(self) -> Outcome {
        let mut status = 0;
        let mut diagnostics = Vec::new();
        for path in &self.flows {
            let outcome = self.settings.open(path).and_then(|flow| flow.check());
            status = status.max(outcome.as_ref().map_or_else(grainflow::Error::exit_status, |_| 0));
            match (outcome, self.format) {
                (Ok(warnings), Format::Json) => diagnostics.extend(warnings.to_json()),
                (Err(error), Format::Json) => diagnostics.extend(console::error_json(&error)),
                (Ok(warnings), Format::Text) => {
                    console::draw(&warnings);
                    console::print(format!("{}: ok", path.display()))?;
                }
                (Err(error), Format::Text) => drop(console::report(&error)),
            }
        }
        if self.format == Format::Json {
            console::print(format!("{:#}", json!({ "ok": status == 0, "diagnostics": diagnostics })))?;
        }
        Ok(status)
    }
}
