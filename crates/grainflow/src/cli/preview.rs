//! `grainflow preview`.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use grainflow::{Error, Failure, Preview};
use grainflow_formats::Export;
use grainflow_types::{ExportField, ExportKind, ExportSpec, Format};

use super::Outcome;
use super::console::{self, cannot_write};
use super::grid::Grid;
use super::options::Settings;

const EXAMPLES: &str = "\
Examples:
  grainflow preview orders.flow.yaml feed.items
  grainflow preview orders.flow.yaml targets.orders --limit 0 --format csv > orders.csv";

/// Show the first rows at a source, a step or a target; nothing is written
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Show {
    /// The flow's YAML file
    flow: PathBuf,
    /// A source, a step, a collection in one, or targets.NAME
    node: String,
    #[command(flatten)]
    settings: Settings,
    /// How many rows to show; 0 is all of them
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u64).range(..i64::MAX as u64))]
    limit: u64,
    /// How to print the rows
    #[arg(long, value_enum, default_value = "table")]
    format: Shape,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shape {
    #[value(alias = "text")]
    Table,
    Csv,
    Json,
    Jsonl,
}

impl Show {
    pub fn perform(self) -> Outcome {
        let flow = self.settings.open(&self.flow)?;
        let preview = flow.preview(&self.node, Some(self.limit).filter(|limit| *limit > 0))?;
        console::warn(&match self.format {
            Shape::Table => as_table(preview)?,
            Shape::Csv => self.as_file(preview, Format::Csv)?,
            Shape::Json => self.as_file(preview, Format::Json)?,
            Shape::Jsonl => self.as_file(preview, Format::Jsonl)?,
        });
        Ok(0)
    }

    /// Prints what a file target would hold, and only once it is whole.
    fn as_file(&self, preview: Preview, format: Format) -> Result<Vec<Failure>, Error> {
        let folder = tempfile::tempdir().map_err(cannot_write)?;
        let fields =
            preview.columns().iter().map(|(name, ty)| ExportField { name: name.clone(), kind: ExportKind::Value(*ty) });
        let (name, path) = (self.node.clone(), folder.path().join("preview"));
        let mut export = Export::create(&ExportSpec {
            name,
            path,
            format,
            replace: false,
            widths: Vec::new(),
            fields: fields.collect(),
        })?;
        let warnings = preview.for_each(|row| export.row(0, row))?;
        let mut out = console::output();
        let file = File::open(export.finish()?.publish()?);
        file.and_then(|mut file| io::copy(&mut file, &mut out)).and_then(|_| out.flush()).map_err(cannot_write)?;
        Ok(warnings)
    }
}

fn as_table(preview: Preview) -> Result<Vec<Failure>, Error> {
    let mut grid =
        Grid::new(console::output(), preview.columns().iter().map(|(name, ty)| (name.as_str(), ty.is_number())));
    let warnings = preview.for_each(|row| grid.row(row).map_err(cannot_write))?;
    grid.finish().map_err(cannot_write)?;
    Ok(warnings)
}
