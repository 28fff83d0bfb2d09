//! Types, values and layouts that the parts of grainflow share.
//!
//! This crate knows neither SQL nor any file format.

mod code;
mod export;
mod layout;
mod read;
mod source;
mod staging;
mod suggest;
mod ty;
mod value;

pub use code::{Code, Failure};
pub use export::{ExportField, ExportKind, ExportSpec};
pub use layout::{Field, FieldKind, Layout, Match, Node, Scalar};
pub use read::{Misread, Reading, ValueReader, read_value};
pub use source::{Format, Framing, Location, Mailbox, Paging, ReadOptions, Remote, SourceSpec};
pub use staging::{Content, FieldPath, ReadPlan, StageColumn, StageTable};
pub use suggest::nearest;
pub use ty::Type;
pub use value::{Decimal, Value};
