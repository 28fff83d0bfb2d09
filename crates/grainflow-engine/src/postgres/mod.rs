//! The Postgres driver.

mod catalog;
mod connect;
mod parameters;
mod stage;
mod tls;

use std::error::Error as _;
use std::io::{self, BufRead};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};

use grainflow_compiler::Dialect;
use grainflow_compiler::catalog::{TableName, TableState};
use grainflow_compiler::script::Stage;
use grainflow_formats::ReadSummary;
use grainflow_types::{Code, Failure};
pub(crate) use parameters::Parameters;
use postgres::error::DbError;
use postgres::{Client, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::control::{Cancel, Control, PATIENCE};
use crate::driver::{Driver, Fault, Kind};
use crate::row::Raw;
use crate::run::Locks;

pub(crate) struct Postgres {
    client: Client,
    tls: MakeRustlsConnect,
    holds_locks: bool,
    /// Dropping it ends the thread that passes a cancellation on to the server.
    _watcher: Sender<()>,
}

impl Postgres {
    pub fn open(parameters: &Parameters, locks: &Locks, cancel: &Cancel) -> Result<Postgres, Fault> {
        let (client, tls) = connect::connect(parameters, cancel)?;
        let _watcher = watch(&client, tls.clone(), cancel.clone());
        let mut postgres = Postgres { client, tls, holds_locks: !locks.writes.is_empty(), _watcher };
        // With this, the server notices within a second that a run was killed. Not every platform has it.
        let _ = postgres.client.batch_execute("SET client_connection_check_interval = 1000");
        let existing =
            if postgres.holds_locks { catalog::lock_names(&mut postgres.client, locks)? } else { Vec::new() };
        postgres.client.batch_execute(&grainflow_compiler::sql::session(Dialect::Postgres).join(";"))?;
        // Unlike any query, LOCK takes no snapshot.
        if !existing.is_empty() {
            postgres.client.batch_execute(&format!("LOCK TABLE {} IN EXCLUSIVE MODE", existing.join(", ")))?;
        }
        Ok(postgres)
    }

    fn copy_out(&mut self, sql: &str, each: &mut dyn FnMut(&[Raw]) -> Result<(), Failure>) -> Result<(), Fault> {
        let mut lines = self.client.copy_out(&format!("COPY (\n{sql}\n) TO STDOUT"))?;
        let mut line = String::new();
        while lines.read_line(&mut line)? > 0 {
            let fields: Vec<_> = line.trim_end_matches('\n').split('\t').map(unescape).collect();
            each(&fields.iter().map(|field| field.as_deref().map_or(Raw::Null, Raw::Text)).collect::<Vec<_>>())?;
            line.clear();
        }
        Ok(())
    }
}

impl Driver for Postgres {
    fn table(&mut self, name: &TableName) -> Result<TableState, Fault> {
        Ok(catalog::table(&mut self.client, name)?)
    }

    fn is_distributed(&mut self) -> Result<bool, Fault> {
        let has_citus = self.execute("SELECT FROM pg_catalog.pg_extension WHERE extname = 'citus'")? > 0;
        Ok(has_citus && self.execute("SELECT FROM pg_catalog.pg_dist_local_group WHERE groupid = 0")? > 0)
    }

    fn execute(&mut self, sql: &str) -> Result<u64, Fault> {
        match self.client.simple_query(sql)?.last() {
            Some(SimpleQueryMessage::CommandComplete(rows)) => Ok(*rows),
            _ => Ok(0),
        }
    }

    fn query(&mut self, sql: &str, each: &mut dyn FnMut(&[Raw]) -> Result<(), Failure>) -> Result<(), Fault> {
        let outcome = self.copy_out(sql, each);
        if let Err(Fault::Explained(_)) = outcome {
            // Nobody wants the other rows, and the rollback would wait for them.
            let _ = self.client.cancel_token().cancel_query(self.tls.clone());
        }
        outcome
    }

    fn stage(&mut self, stage: &Stage, control: &Control) -> Result<(ReadSummary, Vec<u64>), Fault> {
        stage::stage(&mut self.client, stage, control)
    }

    fn check_deferred(&mut self) -> Result<(), Fault> {
        self.execute("SET CONSTRAINTS ALL IMMEDIATE").map(drop)
    }

    fn commit(&mut self) -> Result<(), Fault> {
        self.execute("COMMIT").map(drop)
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Closing the connection does as much, but a pooler may keep the session.
        if self.holds_locks {
            let _ = self.client.batch_execute("ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()");
        }
    }
}

/// Once the run is cancelled, keeps asking the server to stop: a request between two statements is lost.
fn watch(client: &Client, tls: MakeRustlsConnect, cancel: Cancel) -> Sender<()> {
    let (alive, ended) = mpsc::channel();
    let token = client.cancel_token();
    std::thread::spawn(move || {
        while ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            if cancel.is_cancelled() {
                let _ = token.cancel_query(tls.clone());
            }
        }
    });
    alive
}

/// One field of COPY's text format.
fn unescape(field: &str) -> Option<std::borrow::Cow<'_, str>> {
    if !field.contains('\\') {
        return Some(field.into());
    }
    let mut text = String::with_capacity(field.len());
    let mut characters = field.chars();
    while let Some(character) = characters.next() {
        text.push(match (character == '\\').then(|| characters.next()).flatten() {
            None => character,
            Some('N') => return None,
            Some('b') => '\u{8}',
            Some('f') => '\u{c}',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('v') => '\u{b}',
            Some(other) => other,
        });
    }
    Some(text.into())
}

impl From<postgres::Error> for Fault {
    fn from(error: postgres::Error) -> Fault {
        let Some(refusal) = error.as_db_error() else {
            let is_lost = error.is_closed() || error.source().is_some_and(|cause| cause.is::<io::Error>());
            let (kind, prefix) = if is_lost { (Kind::Disconnected, "lost the server: ") } else { (Kind::Other, "") };
            return Fault::Engine { kind, message: format!("{prefix}{}", describe(&error)), notes: Vec::new() };
        };
        let notes = [refusal.detail(), refusal.hint()].into_iter().flatten().map(str::to_owned).collect();
        Fault::Engine { kind: kind(refusal), message: refusal.message().to_owned(), notes }
    }
}

/// COPY wraps the client's errors in I/O errors.
impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        match error.downcast::<postgres::Error>() {
            Ok(error) => error.into(),
            Err(error) => Fault::Engine { kind: Kind::Other, message: error.to_string(), notes: Vec::new() },
        }
    }
}

/// The client's own text for an error leaves out the cause.
fn describe(error: &postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

fn kind(error: &DbError) -> Kind {
    match error.code().code() {
        "23505" => Kind::Unique,
        "23502" | "22004" => Kind::NotNull,
        "23503" | "23001" => Kind::ForeignKey,
        "23P01" => Kind::Exclusion,
        "P0001" => Kind::Trigger,
        "22003" | "22015" => Kind::Value(Code::Overflow),
        "22012" => Kind::Value(Code::DivisionByZero),
        "53100" | "53400" => Kind::Full,
        "40001" | "40P01" | "55P03" => Kind::Contention,
        "57P01" | "57P02" => Kind::Disconnected,
        code => match code.get(..2) {
            Some("23" | "44") => Kind::Check,
            Some("22") => Kind::Value(Code::BadValue),
            Some("54") => Kind::TooLarge,
            _ => Kind::Other,
        },
    }
}
