//! `grainflow init`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum, ValueHint};
use grainflow::{Address, Code, Failure, Format};

use super::options::AddressParser;
use super::{Outcome, console};

const EXAMPLES: &str = "\
Examples:
  grainflow init orders.json -o orders.flow.yaml
  grainflow init customers.csv invoices.xlsx
  grainflow init ledger.cpy ledger.dat
  grainflow init --db shop.db --table orders";

/// Start a flow from files, or from tables
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Init {
    /// CSV, JSON, JSON Lines or XML files, workbooks, or a copybook and its data
    #[arg(value_name = "FILE", required_unless_present_any = ["tables", "copybook"])]
    files: Vec<PathBuf>,
    /// Write the flow to a new file, with its paths relative to that
    #[arg(short, long, value_name = "FLOW")]
    output: Option<PathBuf>,
    /// The files' format [default: what each extension says]
    #[arg(long, value_enum)]
    format: Option<FileFormat>,
    /// The files' encoding [default: UTF-8, and cp037 for COBOL]
    #[arg(long)]
    encoding: Option<String>,
    /// The copybook of every FILE, if its name does not end in .cpy, .cob or .cbl
    #[arg(long, value_name = "FILE")]
    copybook: Option<PathBuf>,
    /// Start from this table and those that refer to it
    #[arg(long = "table", value_name = "NAME", requires = "db")]
    tables: Vec<String>,
    /// The SQLite file or postgres:// URL that holds the tables
    #[arg(long, env = "GRAINFLOW_DB", hide_env_values = true, value_parser = AddressParser, value_hint = ValueHint::FilePath)]
    db: Option<Address>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FileFormat {
    Csv,
    Json,
    Jsonl,
    Xml,
    Excel,
    Cobol,
}

impl Init {
    pub fn perform(self) -> Outcome {
        let format = self.format.map(|format| match format {
            FileFormat::Csv => Format::Csv,
            FileFormat::Json => Format::Json,
            FileFormat::Jsonl => Format::Jsonl,
            FileFormat::Xml => Format::Xml,
            FileFormat::Excel => Format::Excel,
            FileFormat::Cobol => Format::Cobol,
        });
        let tables = self.db.zip(Some(self.tables).filter(|tables| !tables.is_empty()));
        let init =
            grainflow::Init { files: self.files, format, encoding: self.encoding, copybook: self.copybook, tables };
        let Some(path) = self.output else {
            return console::print(init.flow(Path::new(""))?.trim_end()).map(|()| 0);
        };
        // Asked now as well, so that a long scan is not in vain.
        if path.exists() {
            return Err(cannot_create(&path, &ErrorKind::AlreadyExists.into()).into());
        }
        let flow = init.flow(path.parent().unwrap_or(Path::new("")))?;
        let written = File::create_new(&path).and_then(|mut file| file.write_all(flow.as_bytes()));
        written.map_err(|error| cannot_create(&path, &error))?;
        console::say(format!("Wrote {0}. Read it through, then: grainflow run {0}", path.display()));
        Ok(0)
    }
}

fn cannot_create(path: &Path, error: &std::io::Error) -> Failure {
    match error.kind() {
        ErrorKind::AlreadyExists => Failure::new(Code::Io, format!("{} exists already", path.display()))
            .help("give `-o` another name, or remove the file first"),
        _ => Failure::new(Code::Io, format!("cannot write {}: {error}", path.display())),
    }
}
