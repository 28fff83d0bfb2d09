//! The settings and the transaction in which every script runs.

use crate::script::Dialect;

/// What decides how Postgres reads and spells values.
const SPELLING: [&str; 4] = [
    "SET LOCAL standard_conforming_strings = on",
    "SET LOCAL TimeZone = 'UTC'",
    "SET LOCAL DateStyle = 'ISO, YMD'",
    "SET LOCAL extra_float_digits = 1",
];

const SPEED: [&str; 5] = [
    "SET LOCAL jit = off",
    "SET LOCAL default_statistics_target = 20",
    "SET LOCAL work_mem = '128MB'",
    "SET LOCAL maintenance_work_mem = '256MB'",
    "SET LOCAL temp_buffers = '256MB'",
];

/// The statements that set up a connection and begin the run's transaction. On Postgres none of
/// them takes the snapshot, so tables can still be locked before it is.
pub fn session(dialect: Dialect) -> Vec<String> {
    match dialect {
        Dialect::Sqlite => owned(&[&["PRAGMA foreign_keys = ON", "BEGIN IMMEDIATE"]]),
        Dialect::Postgres => {
            let begin = ["SET client_encoding = 'UTF8'", "BEGIN ISOLATION LEVEL REPEATABLE READ"];
            owned(&[&begin, &["SET LOCAL client_min_messages = warning"], &SPELLING, &SPEED])
        }
    }
}

/// What makes the workers of a Citus cluster compute as the coordinator does.
pub(super) fn citus_settings(has_long_names: bool) -> Vec<String> {
    let citus = ["SET LOCAL citus.enable_repartition_joins = on", "SET LOCAL citus.propagate_set_commands = 'local'"];
    // Shards whose names are cut to the same length deadlock if they are created at once.
    let one_by_one = has_long_names.then_some("SET LOCAL citus.multi_shard_modify_mode = 'sequential'");
    owned(&[&citus, one_by_one.as_slice(), &SPELLING])
}

fn owned(groups: &[&[&str]]) -> Vec<String> {
    groups.concat().into_iter().map(str::to_owned).collect()
}
