//! `grainflow profile`.

use std::io;
use std::path::PathBuf;

use clap::Args;
use grainflow::{FieldProfile, Profile, Value};
use serde_json::json;

use super::grid::Grid;
use super::options::{Format, Settings};
use super::{Outcome, console};

const EXAMPLES: &str = "\
Examples:
  grainflow profile orders.flow.yaml feed
  grainflow profile orders.flow.yaml feed.items --format json";

/// Count each field's NULLs and distinct values, and find candidate keys
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Describe {
    /// The flow's YAML file
    flow: PathBuf,
    /// A source, a step, a collection in one, or targets.NAME
    node: String,
    #[command(flatten)]
    settings: Settings,
    /// How to print the figures
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Describe {
    pub fn perform(self) -> Outcome {
        let profile = self.settings.open(&self.flow)?.profile(&self.node)?;
        console::warn(&profile.warnings);
        console::print(match self.format {
            Format::Text => as_text(&profile).map_err(console::cannot_write)?,
            Format::Json => format!("{:#}", as_json(&profile)),
        })?;
        Ok(0)
    }
}

fn as_text(profile: &Profile) -> io::Result<String> {
    let mut table = Vec::new();
    let headings = ["field", "type", "nulls", "distinct", "least", "greatest"];
    let mut grid = Grid::new(&mut table, headings.map(|heading| (heading, matches!(heading, "nulls" | "distinct"))));
    for FieldProfile { name, ty, nulls, distinct, least, greatest } in &profile.fields {
        let figures = [name.clone(), ty.to_string(), nulls.to_string(), distinct.to_string()].map(Value::Text);
        grid.row(&[&figures[..], &[least.clone(), greatest.clone()]].concat())?;
    }
    grid.finish()?;
    let keys: Vec<_> = profile.keys.iter().map(|key| format!("[{}]", key.join(", "))).collect();
    let keys = match (keys.is_empty(), profile.rows) {
        (true, 0 | 1) => "too few rows to tell".to_owned(),
        (true, _) => "none of one field or two".to_owned(),
        (false, _) => console::printable(&keys.join(", "), &[]),
    };
    let untried = match profile.untried_pairs {
        0 => String::new(),
        pairs => format!(" ({pairs} more pairs were not tried)"),
    };
    let (table, plural) = (String::from_utf8_lossy(&table), if profile.rows == 1 { "" } else { "s" });
    Ok(format!("{table}\n{} row{plural}\ncandidate keys: {keys}{untried}", profile.rows))
}

/// The least and greatest values are texts, so that a decimal keeps its digits.
fn as_json(profile: &Profile) -> serde_json::Value {
    let spelled = |value: &Value| (*value != Value::Null).then(|| value.to_string());
    let fields = profile.fields.iter().map(|FieldProfile { name, ty, nulls, distinct, least, greatest }| {
        let (least, greatest) = (spelled(least), spelled(greatest));
        json!({ "name": name, "type": ty.to_string(), "nulls": nulls, "distinct": distinct, "least": least, "greatest": greatest })
    });
    let fields: Vec<_> = fields.collect();
    json!({ "rows": profile.rows, "fields": fields, "keys": profile.keys, "untried_pairs": profile.untried_pairs })
}
