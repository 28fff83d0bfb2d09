//! Opens a SQLite file, waits for its lock, and leaves no empty file behind.

use std::path::Path;
use std::time::Duration;

use grainflow_compiler::Dialect;
use grainflow_types::{Code, Failure};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};

use super::Sqlite;

use crate::control::{Cancel, PATIENCE};
use crate::driver::Fault;

/// Steps of SQLite's virtual machine between two looks at whether the run was cancelled.
const STEPS_PER_LOOK: i32 = 100_000;

impl Sqlite {
    /// Begins a transaction that holds the write lock, or one that only reads.
    pub fn open(path: &Path, writes: bool, cancel: &Cancel) -> Result<Sqlite, Failure> {
        let cannot_open = |error: rusqlite::Error| {
            let reason = Failure::from(Fault::from(error)).message;
            // rusqlite may add the path once more.
            let reason = reason.split(": ").next().unwrap_or_default();
            let failure = Failure::new(Code::Database, format!("cannot open {}: {reason}", path.display()));
            failure.help("`--db` takes the path of a SQLite file in a folder that exists and may be written")
        };
        let mut is_new = false;
        // Each attempt opens the file afresh, since a run that created it may remove it again.
        loop {
            cancel.check()?;
            is_new |= path.symlink_metadata().is_err();
            if is_new && !writes {
                return Sqlite::in_memory(cancel);
            }
            match attempt(path, writes, cancel) {
                Ok(connection) if !has_moved(&connection) => {
                    let [created, locked] = [is_new, writes].map(|given| given.then(|| path.to_owned()));
                    return Ok(Sqlite { connection, created, locked, cancel: cancel.clone() });
                }
                Err(error) if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) => {
                    return Err(cannot_open(error));
                }
                _ => std::thread::sleep(PATIENCE),
            }
        }
    }

    pub fn in_memory(cancel: &Cancel) -> Result<Sqlite, Failure> {
        let connection = Connection::open_in_memory().and_then(|connection| begin(connection, true, cancel));
        Ok(Sqlite { connection: connection.map_err(Fault::from)?, created: None, locked: None, cancel: cancel.clone() })
    }

    /// While this transaction holds the write lock, a reader sees the database as it found it. Once it has
    /// written to the file, none gets in; until the reader is done, it waits before it does.
    pub(super) fn open_again(&self) -> Option<Sqlite> {
        let connection = attempt(self.locked.as_ref()?, false, &self.cancel).ok()?;
        (!has_moved(&self.connection)).then(|| Sqlite {
            connection,
            created: None,
            locked: None,
            cancel: self.cancel.clone(),
        })
    }

    /// Removes the file if it is empty, under its lock, so that no other run can be writing to it.
    fn remove_if_empty(&mut self, path: &Path) -> rusqlite::Result<()> {
        self.connection.busy_timeout(Duration::ZERO)?;
        // Nothing is written here. A journal file would be removed by name, and might by then be another run's.
        self.connection.execute_batch("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE")?;
        if path.metadata().is_ok_and(|file| file.len() == 0) && !has_moved(&self.connection) {
            let _ = std::fs::remove_file(path);
        }
        Ok(())
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        // Whatever fails here, closing the connection rolls back.
        let _ = self.connection.progress_handler(0, None::<fn() -> bool>);
        let _ = self.connection.execute_batch("ROLLBACK");
        if let Some(path) = self.created.take() {
            let _ = self.remove_if_empty(&path);
        }
    }
}

fn attempt(path: &Path, writes: bool, cancel: &Cancel) -> rusqlite::Result<Connection> {
    // Even a reader may have to roll back the journal of a run that was killed.
    let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    flags.set(OpenFlags::SQLITE_OPEN_CREATE, writes);
    // The dot keeps a name that starts with `file:` from being read as a URI.
    begin(Connection::open_with_flags(Path::new(".").join(path), flags)?, writes, cancel)
}

fn begin(mut connection: Connection, writes: bool, cancel: &Cancel) -> rusqlite::Result<Connection> {
    connection.busy_timeout(Duration::ZERO)?;
    super::tuning::tune(&connection)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DDL, false)?;
    super::functions::register(&connection)?;

    for statement in grainflow_compiler::sql::session(Dialect::Sqlite) {
        connection.execute_batch(if !writes && statement.starts_with("BEGIN") { "BEGIN" } else { &statement })?;
    }
    // A reader's snapshot starts with its first read.
    connection.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))?;
    let (running, waiting) = (cancel.clone(), cancel.clone());
    connection.progress_handler(STEPS_PER_LOOK, Some(move || running.is_cancelled()))?;
    // A commit waits for the readers to leave.
    connection.busy_handler(Some(move |_| {
        std::thread::sleep(Duration::from_millis(5));
        !waiting.is_cancelled()
    }))?;
    Ok(connection)
}

/// Whether the open file is no longer the one at its path.
#[expect(unsafe_code, reason = "rusqlite does not wrap sqlite3_file_control")]
fn has_moved(connection: &Connection) -> bool {
    let mut moved: std::ffi::c_int = 0;
    // SAFETY: the connection is open, and this request only writes the one integer.
    unsafe {
        ffi::sqlite3_file_control(
            connection.handle(),
            c"main".as_ptr(),
            ffi::SQLITE_FCNTL_HAS_MOVED,
            (&raw mut moved).cast(),
        )
    };
    moved != 0
}
