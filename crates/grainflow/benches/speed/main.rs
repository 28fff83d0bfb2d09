//! Times the command line on both engines, and prints Markdown tables. docs/performance.md gives the method.

mod checks;
mod compile;
mod database;
mod documents;
mod loads;
mod orders;
mod report;
mod steps;
mod upsert;

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Instant;

use clap::Parser;
use tempfile::TempDir;

use database::{Database, Engine};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Times grainflow on SQLite and, if GRAINFLOW_TEST_POSTGRES holds a server's URL, on Postgres
#[derive(Parser)]
struct Options {
    /// Groups (compile, steps, documents, loads, upsert) or parts of GROUP/NAME [default: all]
    filters: Vec<String>,
    /// Multiplies the number of rows
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// How often to run each case; the fastest run counts
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// Only this engine
    #[arg(long)]
    engine: Option<Engine>,
    /// The binary to time
    #[arg(long, default_value = env!("CARGO_BIN_EXE_grainflow"))]
    bin: PathBuf,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Bench {
    options: Options,
    databases: Vec<Database>,
    /// Holds the flows, their input and the SQLite database.
    folder: TempDir,
    cases: Cell<u32>,
    failures: Cell<u32>,
}

fn main() -> ExitCode {
    run(Options::parse()).map_or_else(
        |error| {
            eprintln!("error: {}", report::describe(&*error));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: Options) -> Result {
    let folder = tempfile::tempdir()?;
    let databases = Database::create_all(options.engine, folder.path())?;
    let versions = databases.iter().map(Database::version).collect::<Result<Vec<_>>>()?.join(", ");
    let cores = std::thread::available_parallelism()?;
    println!("Scale {}, fastest of {}, {cores} cores, {versions}.", options.scale, options.runs);
    let bench = Bench { options, databases, folder, cases: Cell::new(0), failures: Cell::new(0) };
    for group in [compile::run, steps::run, documents::run, loads::run, upsert::run] {
        group(&bench)?;
    }
    match (bench.cases.get(), bench.failures.get()) {
        (0, _) => Err("no case matches".into()),
        (_, 0) => Ok(()),
        (_, failures) => Err(format!("{failures} of the measurements failed").into()),
    }
}

impl Bench {
    fn wants(&self, group: &str, name: &str) -> bool {
        let (filters, case) = (&self.options.filters, format!("{group}/{name}"));
        filters.is_empty() || filters.iter().any(|filter| case.contains(filter))
    }

    fn scaled(&self, rows: i64) -> i64 {
        ((rows as f64 * self.options.scale) as i64).max(10)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Writes an input file through to the disk, so that no timed commit waits for it.
    fn generate<T>(&self, name: &str, write: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> Result<T> {
        let mut out = BufWriter::new(File::create(self.path(name))?);
        let written = write(&mut out)?;
        out.into_inner()?.sync_all()?;
        Ok(written)
    }

    fn flow(&self, text: &str) -> Result<PathBuf> {
        let path = self.path("bench.flow.yaml");
        fs::write(&path, text)?;
        Ok(path)
    }

    /// The command that runs a flow on a database that has finished its earlier work.
    fn command(&self, flow: &str, database: &Database) -> Result<Command> {
        database.settle()?;
        let mut command = Command::new(&self.options.bin);
        command.arg("run").arg(self.flow(flow)?).args(["--db", &database.address]);
        Ok(command)
    }

    /// The least of each figure over the runs.
    fn fastest<const N: usize>(&self, mut measure: impl FnMut() -> Result<[f64; N]>) -> Result<[f64; N]> {
        (0..self.options.runs).try_fold([f64::INFINITY; N], |least, _| {
            let figures = measure()?;
            Ok(std::array::from_fn(|place| least[place].min(figures[place])))
        })
    }
}

fn seconds(work: impl FnOnce() -> Result) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// Seconds from the start of a process to its successful end.
fn time(command: &mut Command) -> Result<f64> {
    seconds(|| {
        let output = command.output().map_err(|error| format!("{}: {error}", command.get_program().display()))?;
        if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
    })
}
