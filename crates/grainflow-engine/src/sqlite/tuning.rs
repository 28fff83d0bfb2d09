//! Settings that make SQLite faster. They leave the journal and syncing as they are.

use std::ffi::{c_int, c_void};

use rusqlite::{Connection, ffi};

/// An existing file keeps its own page size. The threads only help to sort.
const PRAGMAS: &str =
    "PRAGMA page_size = 16384; PRAGMA temp.page_size = 16384; PRAGMA temp.cache_size = -32768; PRAGMA threads = 4";

/// The size and the number of the slots from which a connection takes small blocks of memory. The
/// default forty are too few for the texts of a long statement, which then spends a fifth of its time in `malloc`.
const LOOKASIDE: (c_int, c_int) = (1200, 1000);

#[expect(unsafe_code, reason = "rusqlite does not wrap this option of sqlite3_db_config")]
pub(super) fn tune(connection: &Connection) -> rusqlite::Result<()> {
    let (own_buffer, (size, count)) = (std::ptr::null_mut::<c_void>(), LOOKASIDE);
    // SAFETY: the connection is open, and this option takes a buffer, or NULL for SQLite to make one, and two integers.
    unsafe { ffi::sqlite3_db_config(connection.handle(), ffi::SQLITE_DBCONFIG_LOOKASIDE, own_buffer, size, count) };
    connection.execute_batch(PRAGMAS)
}

/// SQLite sorts in runs as large as the cache, and small runs sort faster and on several threads.
/// Any other statement gains from a large cache, for its lookups and for the pages that it changes.
/// So does one that looks each row up in a subquery, as a guard does before it sorts its few offenders.
pub(super) fn fit_cache_to(connection: &Connection, sql: &str) -> rusqlite::Result<()> {
    let sorts = ["ORDER BY", "GROUP BY", "PARTITION BY", "INDEX"].iter().any(|clause| sql.contains(clause));
    let looks_up = sql.split(" IN (").skip(1).any(|rest| rest.trim_start().starts_with("SELECT"));
    if sorts && !looks_up { connection.execute_batch("PRAGMA cache_size = -4096") } else { enlarge_cache(connection) }
}

pub(super) fn enlarge_cache(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch("PRAGMA cache_size = -65536")
}

/// Stops SQLite from counting its memory, which takes a lock at each allocation. It holds for the
/// whole process, so only a program calls it, before it starts a thread or opens a database.
#[expect(unsafe_code, reason = "rusqlite does not wrap sqlite3_config")]
pub fn tune_sqlite_for_this_process() {
    // SAFETY: this option takes one integer. Once SQLite is in use, the call is refused and changes nothing.
    unsafe { ffi::sqlite3_config(ffi::SQLITE_CONFIG_MEMSTATUS, 0) };
}
