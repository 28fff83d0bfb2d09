//! A folder and an empty database for each test, and ways to run grainflow there.
//!
//! ```text
//! for sandbox in Sandbox::both() {
//!     sandbox.write("stock.csv", "sku,qty\npen,2\n");
//!     sandbox.flow("sources: …");
//!     sandbox.run(&[]).succeeds();
//!     assert_eq!(sandbox.rows("select * from stock"), ["pen | 2"]);
//!     sandbox.run(&[]).fails(3, "target-not-empty").mentions("append");
//! }
//! ```

mod browser;
mod outcome;
mod running;
mod server;
mod table;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use browser::Browser;
pub use outcome::Outcome;
pub use running::{Running, wait_until};
pub use server::{Lease, Server};
pub use table::{Cell, Table};

/// The name under which [`Sandbox::flow`] saves a flow.
pub const FLOW: &str = "case.flow.yaml";

/// The top of the repository.
pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// Says, past the test runner's capture, that something is not tested. In CI that is a failure.
pub fn left_out(what: &str) {
    assert!(std::env::var("CI").as_deref() != Ok("true"), "{what}");
    std::io::Write::write_all(&mut std::io::stderr(), format!("LEFT OUT: {what}\n").as_bytes()).unwrap();
}

/// Whether the stock `sqlite3` is installed. `psql` comes with the server.
pub fn has_shells() -> bool {
    static FOUND: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let found = Command::new("sqlite3").arg("-version").output().is_ok();
        if !found {
            left_out("sqlite3 is not installed, so printed scripts are not run");
        }
        found
    });
    *FOUND
}

pub struct Sandbox {
    folder: tempfile::TempDir,
    /// What `--db` takes.
    pub db: String,
    postgres: Option<RefCell<postgres::Client>>,
    _lease: Option<Lease>,
}

impl Sandbox {
    /// One sandbox on SQLite, then one on Postgres if there is a server.
    pub fn both() -> impl Iterator<Item = Sandbox> {
        std::iter::once(Sandbox::sqlite()).chain(std::iter::once_with(Sandbox::postgres).flatten())
    }

    /// Its database is the flow's default one, and has no file yet.
    pub fn sqlite() -> Sandbox {
        let folder = tempfile::tempdir().unwrap();
        let db = folder.path().join("case.db").to_str().unwrap().to_owned();
        Sandbox { folder, db, postgres: None, _lease: None }
    }

    pub fn postgres() -> Option<Sandbox> {
        let (lease, client) = Lease::take()?;
        let db = lease.url.clone();
        Some(Sandbox { db, postgres: Some(client.into()), _lease: Some(lease), ..Sandbox::sqlite() })
    }

    /// A sandbox on a Postgres database that the test looks after by itself.
    pub fn on(url: &str) -> Sandbox {
        Sandbox { db: url.to_owned(), postgres: Some(server::connect(url).into()), ..Sandbox::sqlite() }
    }

    /// `sqlite` or `postgres`.
    pub fn engine(&self) -> &'static str {
        if self.is_postgres() { "postgres" } else { "sqlite" }
    }

    pub fn is_postgres(&self) -> bool {
        self.postgres.is_some()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Saves the flow that [`Sandbox::run`] runs.
    pub fn flow(&self, text: &str) {
        self.write(FLOW, text);
    }

    /// The binary, in this folder, with no database named by the environment.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_grainflow"));
        command.args(args).current_dir(self.folder.path()).env_remove("GRAINFLOW_DB").env_remove("CLICOLOR_FORCE");
        command
    }

    /// The binary, where no file can grow past a size, as on a disk that is nearly full.
    pub fn command_with_room_for(&self, bytes: u64, args: &[&str]) -> Command {
        let mut command = with_file_limit(Path::new(env!("CARGO_BIN_EXE_grainflow")), bytes);
        command.args(args).current_dir(self.folder.path());
        command
    }

    /// The names in the folder, in order.
    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn grainflow(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args), b"")
    }

    /// `grainflow run` on this sandbox's flow and database, with further arguments.
    pub fn run(&self, args: &[&str]) -> Outcome {
        self.grainflow(&[&["run", FLOW, "--db", &self.db], args].concat())
    }

    /// Pipes the flow's stand-alone script into the stock shell.
    pub fn run_as_script(&self, args: &[&str]) -> Outcome {
        let script = self.grainflow(&[&["sql", FLOW, "--dialect", self.engine(), "--with-data"], args].concat());
        if script.status == Some(0) { self.shell(&script.stdout) } else { script }
    }

    /// Feeds a script to `sqlite3` or `psql`.
    pub fn shell(&self, script: &str) -> Outcome {
        let (program, flags) =
            if self.is_postgres() { ("psql", ["-X", "-q"]) } else { ("sqlite3", ["-init", "/dev/null"]) };
        Outcome::of(Command::new(program).args(flags).arg(&self.db).current_dir(self.folder.path()), script.as_bytes())
    }

    /// Runs statements on the database.
    #[track_caller]
    pub fn execute(&self, sql: &str) {
        match &self.postgres {
            Some(client) => client.borrow_mut().batch_execute(sql).expect(sql),
            None => rusqlite::Connection::open(&self.db).unwrap().execute_batch(sql).expect(sql),
        }
    }

    #[track_caller]
    pub fn query(&self, sql: &str) -> Table {
        match &self.postgres {
            Some(client) => Table::from_postgres(&mut client.borrow_mut(), sql).expect(sql),
            None => Table::from_sqlite(&rusqlite::Connection::open(&self.db).unwrap(), sql).expect(sql),
        }
    }

    /// A query's rows as `pen | 1.5 | NULL`, alike on both engines: no trailing zeros, and booleans as 0 and 1.
    #[track_caller]
    pub fn rows(&self, sql: &str) -> Vec<String> {
        self.query(sql).lines()
    }

    /// Asserts what a table or a `select` holds; see [`Table::compare`].
    #[track_caller]
    pub fn assert_table(&self, table: &str, expected: &str) {
        let is_query = table.to_lowercase().starts_with("select ");
        let found = if is_query { self.query(table) } else { self.query(&everything_in(table)) };
        if let Err(difference) = found.compare(expected) {
            panic!("{table} on {}: {difference}", self.engine());
        }
    }

    /// Every table, with its rows sorted.
    pub fn contents(&self) -> BTreeMap<String, Vec<String>> {
        let names = match self.is_postgres() {
            true => self.rows("select tablename from pg_tables where schemaname = 'public'"),
            false if !Path::new(&self.db).exists() => Vec::new(),
            false => self.rows("select name from sqlite_schema where type = 'table' and name not glob 'sqlite_*'"),
        };
        let with_rows = |name: String| {
            let mut rows = self.rows(&everything_in(&name));
            rows.sort();
            (name, rows)
        };
        names.into_iter().map(with_rows).collect()
    }
}

/// With the signal ignored, a write past the limit fails as it does on a full disk.
fn with_file_limit(program: &Path, bytes: u64) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!(r#"trap '' XFSZ; ulimit -f {}; exec "$0" "$@""#, bytes / 512)]).arg(program);
    command
}

fn everything_in(table: &str) -> String {
    format!("select * from \"{}\"", table.replace('"', "\"\""))
}
