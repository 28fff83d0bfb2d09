//! The settings and the transaction in which every script runs.

use crate::script::Dialect;

/// The statements that set up a connection and begin the run's transaction. On Postgres none of
/// them takes the snapshot, so tables can still be locked before it is.
pub fn session(dialect: Dialect) -> Vec<String> {
    let statements: &[&str] = match dialect {
        Dialect::Sqlite => &["PRAGMA foreign_keys = ON", "BEGIN IMMEDIATE"],
        Dialect::Postgres => &[
            "SET client_encoding = 'UTF8'",
            "BEGIN ISOLATION LEVEL REPEATABLE READ",
            "SET LOCAL standard_conforming_strings = on",
            "SET LOCAL TimeZone = 'UTC'",
            "SET LOCAL DateStyle = 'ISO, YMD'",
            "SET LOCAL extra_float_digits = 1",
            "SET LOCAL client_min_messages = warning",
            "SET LOCAL jit = off",
            "SET LOCAL work_mem = '128MB'",
            "SET LOCAL maintenance_work_mem = '256MB'",
            "SET LOCAL temp_buffers = '256MB'",
        ],
    };
    statements.iter().map(|&statement| statement.to_owned()).collect()
}
