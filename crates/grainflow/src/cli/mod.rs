//! The command line: what it takes, and which module does each command.

mod check;
mod console;
mod duplicates;
mod explain;
mod grid;
mod init;
mod options;
mod preview;
mod profile;
mod progress;
mod run;
mod sql;
mod test;
mod timings;

use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use grainflow::Error;

/// What a command ends with, if it has reported its own failures: its exit status.
type Outcome = Result<u8, Error>;

const EXAMPLES: &str = "\
Examples:
  grainflow init orders.json -o orders.flow.yaml    Start a flow from a file
  grainflow preview orders.flow.yaml targets.items  See what a target would get
  grainflow run orders.flow.yaml                    Load it into orders.db
  grainflow run orders.flow.yaml --db postgres://localhost/shop

Exit status:
  1  The flow is refused, or a test fails
  2  The command line is wrong
  3  The data is refused; nothing was written
  4  A file, the network or the database failed; nothing was written
  5  The database committed, but a file could not be moved into place";

/// Compiles a dataflow to SQL and runs it inside SQLite or Postgres, with no silent duplicates.
#[derive(Parser)]
#[command(name = "grainflow", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Init),
    Run(run::Run),
    Check(check::Check),
    Sql(sql::Sql),
    Preview(preview::Show),
    Explain(explain::Explain),
    Profile(profile::Describe),
    Duplicates(duplicates::Trace),
    Test(test::Test),
    /// Print the JSON Schema of a flow, for editors
    #[command(after_help = "Example:\n  grainflow schema > flow.schema.json")]
    Schema,
    /// Print completions for a shell
    #[command(
        after_help = "Example:\n  grainflow completions bash > ~/.local/share/bash-completion/completions/grainflow"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let cli = match parse() {
        Ok(cli) => cli,
        Err(error) => return console::usage(&error).into(),
    };
    let outcome = match cli.command {
        Command::Init(command) => command.perform(),
        Command::Run(command) => command.perform(),
        Command::Check(command) => command.perform(),
        Command::Sql(command) => command.perform(),
        Command::Preview(command) => command.perform(),
        Command::Profile(command) => command.perform(),
        Command::Duplicates(command) => command.perform(),
        Command::Test(command) => command.perform(),
        Command::Schema => console::print(format!("{:#}", grainflow_compiler::syntax::schema())).map(|()| 0),
        Command::Explain(command) => command.perform(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "grainflow", &mut script);
            console::print(String::from_utf8_lossy(&script).trim_end()).map(|()| 0)
        }
    };
    outcome.unwrap_or_else(|error| console::report(&error)).into()
}

fn parse() -> Result<Cli, clap::Error> {
    let matches = Cli::command().try_get_matches()?;
    // Declared as a conflict, it would also hold against GRAINFLOW_DB.
    if let Some(("sql", sql)) = matches.subcommand()
        && sql.contains_id("dialect")
        && sql.value_source("db") == Some(ValueSource::CommandLine)
    {
        let message = "give `--db` for what would run on that database, or `--dialect` for a script that asks none";
        return Err(Cli::command().error(ErrorKind::ArgumentConflict, message));
    }
    Cli::from_arg_matches(&matches)
}
