//! `grainflow duplicates`.

use std::io;
use std::path::PathBuf;

use clap::Args;
use grainflow::{Duplicates, Rows, Type, Value};
use serde_json::json;

use super::grid::Grid;
use super::options::{Format, Settings};
use super::{Outcome, console};

const EXAMPLES: &str = "\
Examples:
  grainflow duplicates orders.flow.yaml priced --by order_id,sku
  grainflow duplicates orders.flow.yaml targets.orders --by id --format json";

/// Find the step at which some fields stop being unique, and say why
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Trace {
    /// The flow's YAML file
    flow: PathBuf,
    /// A source, a step, a collection in one, or targets.NAME
    node: String,
    /// The fields that should tell its rows apart
    #[arg(long, required = true, value_delimiter = ',', value_name = "FIELDS")]
    by: Vec<String>,
    #[command(flatten)]
    settings: Settings,
    /// How to print the finding
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

impl Trace {
    pub fn perform(self) -> Outcome {
        let by: Vec<&str> = self.by.iter().map(|field| field.trim()).collect();
        let found = self.settings.open(&self.flow)?.duplicates(&self.node, &by)?;
        console::warn(&found.warnings);
        console::print(match self.format {
            Format::Text => self.as_text(&by.join(", "), &found).map_err(console::cannot_write)?,
            Format::Json => format!("{:#}", as_json(&found)),
        })?;
        Ok(0)
    }

    fn as_text(&self, by: &str, found: &Duplicates) -> io::Result<String> {
        let Some(culprit) = &found.culprit else {
            return Ok(format!("No two rows of `{}` have the same {by}.", self.node));
        };
        let mut counted = found.values.clone();
        counted.columns.push(("rows".to_owned(), Type::Integer));
        for (row, count) in counted.rows.iter_mut().zip(&found.occurrences) {
            row.push(Value::Integer(count.cast_signed()));
        }
        let paragraphs = [
            format!("Rows of `{}` have the same {by}. The commonest:", self.node),
            table(&counted)?,
            format!("It starts at `{}` ({}:{}): {}.", culprit.step, self.flow.display(), culprit.line, culprit.reason),
            table(&culprit.examples)?,
            format!("help: {}", culprit.cure),
        ];
        Ok(console::printable(&paragraphs.join("\n\n"), &['\n']))
    }
}

fn table(Rows { columns, rows }: &Rows) -> io::Result<String> {
    let mut text = Vec::new();
    let mut grid = Grid::new(&mut text, columns.iter().map(|(name, ty)| (name.as_str(), ty.is_number())));
    rows.iter().try_for_each(|row| grid.row(row))?;
    grid.finish()?;
    Ok(String::from_utf8_lossy(&text).trim_end().to_owned())
}

fn as_json(found: &Duplicates) -> serde_json::Value {
    let values = records(&found.values).into_iter().zip(&found.occurrences);
    let values: Vec<_> = values.map(|(value, count)| json!({ "value": value, "rows": count })).collect();
    let culprit = found.culprit.as_ref().map(|culprit| {
        json!({
            "step": culprit.step, "line": culprit.line, "cause": culprit.cause,
            "reason": culprit.reason, "help": culprit.cure, "examples": records(&culprit.examples),
        })
    });
    json!({ "unique": culprit.is_none(), "values": values, "culprit": culprit })
}

/// The values are texts, so that a decimal keeps its digits.
fn records(Rows { columns, rows }: &Rows) -> Vec<serde_json::Value> {
    let field = |((name, _), value): (&(String, Type), &Value)| {
        (name.clone(), (*value != Value::Null).then(|| value.to_string()))
    };
    rows.iter().map(|row| columns.iter().zip(row).map(field).collect()).collect()
}
