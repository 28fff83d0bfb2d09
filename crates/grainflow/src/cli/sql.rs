//! `grainflow sql`.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use grainflow::{Dialect, SqlOptions};

use super::options::Settings;
use super::{Outcome, console};

const EXAMPLES: &str = "\
Examples:
  grainflow sql orders.flow.yaml --db postgres://localhost/shop
  grainflow sql orders.flow.yaml --dialect sqlite --with-data | sqlite3 shop.db
  grainflow sql orders.flow.yaml --dialect postgres --with-data | psql shop";

/// Print the SQL that a flow compiles to
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Sql {
    /// The flow's YAML file
    flow: PathBuf,
    #[command(flatten)]
    settings: Settings,
    /// Print a script for the stock sqlite3 or psql, without asking any database
    #[arg(long, value_enum)]
    dialect: Option<Engine>,
    /// Include the rows of file sources, so that the script stands alone
    #[arg(long)]
    with_data: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Engine {
    Sqlite,
    #[value(alias = "postgresql")]
    Postgres,
}

impl Sql {
    pub fn perform(self) -> Outcome {
        let dialect = self.dialect.map(|engine| match engine {
            Engine::Sqlite => Dialect::Sqlite,
            Engine::Postgres => Dialect::Postgres,
        });
        let mut out = console::output();
        let printed =
            self.settings.open(&self.flow)?.sql(SqlOptions { dialect, with_data: self.with_data }, &mut out)?;
        out.flush().map_err(console::cannot_write)?;
        console::warn(&printed.warnings);
        if !printed.functions.is_empty() {
            let functions = printed.functions.join(", ");
            console::say(format!("warning: the stock sqlite3 lacks functions that this script needs: {functions}"));
            console::say("   = help: `grainflow run` has them");
        }
        Ok(0)
    }
}
