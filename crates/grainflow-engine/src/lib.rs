//! Runs a compiled grainflow script inside SQLite or Postgres.
//!
//! A [`Transaction`] is opened first, with its tables locked. The script is made from the catalog
//! that it sees, and runs in it. Dropping it rolls everything back.

mod address;
mod ahead;
mod control;
mod driver;
mod explain;
mod feed;
mod inline;
mod postgres;
mod row;
mod run;
pub mod sqlite;
mod summary;

pub use address::Address;
pub use control::{Cancel, Control, Progress};
pub use inline::print_rows;
pub use run::{Finished, Locks, RowSink, Transaction};
pub use sqlite::tune_sqlite_for_this_process;
pub use summary::{FileSummary, SourceSummary, Summary, TableSummary};
