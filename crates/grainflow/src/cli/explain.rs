//! `grainflow explain`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::options::Settings;
use super::{Outcome, console};

const EXAMPLES: &str = "\
Examples:
  grainflow explain orders.flow.yaml
  grainflow explain orders.flow.yaml --format html > orders.html";

/// Show each set's grain, each join's kind, and the guards
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Explain {
    /// The flow's YAML file
    flow: PathBuf,
    #[command(flatten)]
    settings: Settings,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    /// A flowchart for Markdown pages
    Mermaid,
    /// One page with a diagram, each step's fields, and its SQL
    Html,
}

impl Explain {
    /// A refused flow is explained too, and exits as `check` would.
    pub fn perform(self) -> Outcome {
        let explanation = self.settings.open(&self.flow)?.explain()?;
        console::print(match self.format {
            Format::Text => explanation.to_text(),
            Format::Json => format!("{:#}", explanation.to_json()),
            Format::Mermaid => explanation.to_mermaid(),
            Format::Html => explanation.to_html(),
        })?;
        if explanation.is_refused() {
            return Err(grainflow::Error::Refused(explanation.diagnostics));
        }
        console::draw(&explanation.diagnostics);
        Ok(0)
    }
}
