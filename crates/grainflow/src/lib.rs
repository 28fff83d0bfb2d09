//! Compiles a dataflow to SQL and runs it inside SQLite or Postgres, with no silent duplicates.
//!
//! A [`Flow`] does what the commands do: [`check`](Flow::check), [`sql`](Flow::sql) and [`run`](Flow::run).
//!
//! ```
//! use grainflow::{Address, Code, Flow};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("shop.db");
//! let text = "
//! sources:
//!   feed:
//!     rows: [{ sku: pen, qty: 2 }, { sku: ink, qty: 0 }]
//!     fields: { sku: text, qty: integer }
//! steps:
//!   on_hand: { from: feed, filter: qty > 0 }
//! targets:
//!   stock: { from: on_hand, key: [sku] }
//! ";
//! let flow = Flow::new("stock.flow.yaml", text).database(Address::sqlite(path));
//!
//! let summary = flow.run()?;
//! assert_eq!(summary.tables[0].inserted, 1);
//!
//! // The default mode neither doubles nor destroys what is there.
//! assert_eq!(flow.run().unwrap_err().code(), Some(Code::TargetNotEmpty));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod ask;
mod duplicates;
mod error;
mod explain;
mod flow;
mod init;
mod print;
mod profile;
mod testing;
mod world;

pub use ask::Preview;
pub use duplicates::{Culprit, Duplicates, Rows};
pub use error::{Diagnostics, Error};
pub use explain::Explanation;
pub use flow::Flow;
pub use grainflow_compiler::{Cause, Diagnostic, Dialect, Severity};
pub use grainflow_engine::{Address, Cancel, FileSummary, Progress, SourceSummary, Summary, TableSummary};
pub use grainflow_types::{Code, Decimal, Failure, Format, Type, Value};
pub use init::Init;
pub use print::{Printed, SqlOptions};
pub use profile::{FieldProfile, Profile};
pub use testing::{TestResult, Verdict};
