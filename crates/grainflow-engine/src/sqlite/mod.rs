//! The SQLite driver.

mod catalog;
pub mod functions;
mod open;
mod stage;
mod tuning;

use std::path::PathBuf;

use grainflow_compiler::catalog::{TableName, TableState};
use grainflow_compiler::script::Stage;
use grainflow_formats::ReadSummary;
use grainflow_types::{Code, Failure};
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, ffi};
pub(crate) use stage::check_decimals;
pub use tuning::tune_sqlite_for_this_process;

use crate::control::{Cancel, Control};
use crate::driver::{Driver, Fault, Kind, SecondReader};
use crate::row::Raw;

pub(crate) struct Sqlite {
    connection: Connection,
    /// The file that this run created. It is removed again unless a table is committed to it.
    created: Option<PathBuf>,
    /// The file, if this transaction holds its write lock.
    locked: Option<PathBuf>,
    cancel: Cancel,
}

impl Driver for Sqlite {
    fn table(&mut self, name: &TableName) -> Result<TableState, Fault> {
        Ok(catalog::table(&self.connection, name)?)
    }

    fn is_distributed(&mut self) -> Result<bool, Fault> {
        Ok(false)
    }

    fn execute(&mut self, sql: &str) -> Result<u64, Fault> {
        execute(&self.connection, sql)
    }

    /// The lookups would double the time.
    fn insert_linked(&mut self, sql: &str) -> Result<u64, Fault> {
        without_foreign_keys(&self.connection, || execute(&self.connection, sql))
    }

    fn second_reader(&mut self) -> Option<SecondReader> {
        let second = self.open_again()?;
        let [first, other] = [&self.connection, &second.connection].map(Connection::get_interrupt_handle);
        Some(SecondReader {
            driver: Box::new(second),
            interrupt_first: Box::new(move || first.interrupt()),
            interrupt_second: Box::new(move || other.interrupt()),
        })
    }

    fn query(&mut self, sql: &str, each: &mut dyn FnMut(&[Raw]) -> Result<(), Failure>) -> Result<(), Fault> {
        tuning::fit_cache_to(&self.connection, sql)?;
        let mut statement = self.connection.prepare(sql)?;
        let width = statement.column_count();
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            each(&(0..width).map(|column| row.get_ref(column).map(raw)).collect::<Result<Vec<_>, _>>()?)?;
        }
        Ok(())
    }

    fn stage(&mut self, stage: &Stage, control: &Control) -> Result<(ReadSummary, Vec<u64>), Fault> {
        stage::stage(&self.connection, stage, control)
    }

    #[expect(unsafe_code, reason = "rusqlite does not wrap sqlite3_db_status")]
    fn check_deferred(&mut self) -> Result<(), Fault> {
        let (mut unresolved, mut highest) = (0, 0);
        let status = ffi::SQLITE_DBSTATUS_DEFERRED_FKS;
        // SAFETY: the connection is open, and SQLite only writes the two integers.
        unsafe { ffi::sqlite3_db_status(self.connection.handle(), status, &mut unresolved, &mut highest, 0) };
        if unresolved == 0 {
            return Ok(());
        }
        Err(Fault::Engine {
            kind: Kind::ForeignKey,
            message: "FOREIGN KEY constraint failed".to_owned(),
            notes: Vec::new(),
        })
    }

    fn commit(&mut self) -> Result<(), Fault> {
        self.connection.execute_batch("COMMIT")?;
        self.created = None;
        Ok(())
    }
}

fn execute(connection: &Connection, sql: &str) -> Result<u64, Fault> {
    tuning::fit_cache_to(connection, sql)?;
    let mut statement = connection.prepare(sql)?;
    if statement.column_count() == 0 {
        return Ok(statement.raw_execute()? as u64);
    }
    let mut rows = statement.raw_query();
    let mut count = 0;
    while rows.next()?.is_some() {
        count += 1;
    }
    Ok(count)
}

/// The pragma does nothing inside a transaction, but this does.
fn without_foreign_keys<T>(connection: &Connection, work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, false)?;
    let outcome = work();
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, true)?;
    outcome
}

fn raw(value: ValueRef<'_>) -> Raw<'_> {
    match value {
        ValueRef::Null => Raw::Null,
        ValueRef::Integer(number) => Raw::Integer(number),
        ValueRef::Real(number) => Raw::Real(number),
        ValueRef::Text(bytes) => str::from_utf8(bytes).map_or(Raw::Bytes(bytes), Raw::Text),
        ValueRef::Blob(bytes) => Raw::Bytes(bytes),
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Fault {
        let (kind, message) = match error {
            // Its own text would quote the whole statement.
            rusqlite::Error::SqlInputError { error, msg, .. } | rusqlite::Error::SqliteFailure(error, Some(msg)) => {
                (kind(error, &msg), msg)
            }
            other => (other.sqlite_error().map_or(Kind::Other, |error| kind(*error, "")), other.to_string()),
        };
        Fault::Engine { kind, message, notes: Vec::new() }
    }
}

fn kind(error: ffi::Error, message: &str) -> Kind {
    const LIMITS: [&str; 5] =
        ["too many ", "Expression tree is too large", "at most 64 tables", "parser stack", "Recursion limit"];
    match (error.code, error.extended_code.get()) {
        (_, ffi::SQLITE_CONSTRAINT_UNIQUE | ffi::SQLITE_CONSTRAINT_PRIMARYKEY | ffi::SQLITE_CONSTRAINT_ROWID) => {
            Kind::Unique
        }
        (_, ffi::SQLITE_CONSTRAINT_NOTNULL) => Kind::NotNull,
        (_, ffi::SQLITE_CONSTRAINT_CHECK) => Kind::Check,
        // ON DELETE RESTRICT fails as a trigger does.
        (ErrorCode::ConstraintViolation, _) if message.starts_with("FOREIGN KEY") => Kind::ForeignKey,
        (_, ffi::SQLITE_CONSTRAINT_TRIGGER) => Kind::Trigger,
        (ErrorCode::ConstraintViolation | ErrorCode::TypeMismatch, _) => Kind::Value(Code::BadValue),
        (ErrorCode::TooBig, _) => Kind::TooLarge,
        (ErrorCode::DiskFull, _) | (_, ffi::SQLITE_IOERR_WRITE) => Kind::Full,
        (ErrorCode::DatabaseBusy, _) => Kind::Contention,
        _ if message == "integer overflow" => Kind::Value(Code::Overflow),
        _ if message == "malformed JSON" => Kind::Value(Code::BadValue),
        _ if LIMITS.iter().any(|limit| message.starts_with(limit)) => Kind::TooLarge,
        _ => Kind::Other,
    }
}
