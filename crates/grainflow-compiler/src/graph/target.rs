//! A table target, resolved: which columns go where, and how its rows are linked.

use grainflow_types::Type;

use super::Expr;
use crate::catalog::{TableName, TableState};
use crate::diagnostic::Span;
use crate::syntax::Mode;

#[derive(Debug, Clone)]
pub struct TableTarget {
    pub name: String,
    pub span: Span,
    pub table: TableName,
    pub state: TableState,
    /// The columns that the target's rows hold, in order. A natural foreign key comes first.
    pub columns: Vec<TargetColumn>,
    /// The names of the whole key: the foreign key and then the target's own `key`, or nothing.
    pub key: Vec<String>,
    /// No two of the run's rows can have the same `key`, so that needs no guard.
    pub key_proved: bool,
    /// The generated column.
    pub id: Option<String>,
    /// A generated column whose values the run gives itself, so it is among `columns` and not `id`.
    pub given_id: Option<String>,
    pub parent: Option<ParentLink>,
    /// For a child, its parent's.
    pub mode: Mode,
    /// It has `delete_when`.
    pub deletes: bool,
    /// The name of one of `columns`.
    pub version: Option<String>,
    /// Under `history`: an expression without columns, of a date or timestamp type.
    pub effective: Option<Expr>,
    pub overwrite: Vec<String>,
    pub allow_deletes: bool,
    pub distribute_by: Option<String>,
    /// Records upstream can be rejected without stopping the run.
    pub rejects_upstream: bool,
}

/// Which rows a table can take while a file is read: before any guard has run, or its parent is written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Early {
    None,
    /// One for each record, with its values unchanged.
    Copies,
    Any,
}

#[derive(Debug, Clone)]
pub struct TargetColumn {
    pub name: String,
    pub ty: Type,
    /// Proved for the run's rows.
    pub not_null: bool,
    /// The flow says `not null` or `key` of it, so a new table does too.
    pub required: bool,
}

/// Each row's parent is among the parent target's rows: that is proved, or guarded before the write.
#[derive(Debug, Clone)]
pub struct ParentLink {
    /// An index among the table targets. A parent always comes before its children.
    pub target: usize,
    /// The foreign key: this table's column, the parent's column, and their type.
    pub columns: Vec<(String, String, Type)>,
    /// The foreign key holds a generated id, so it is not among the target's `columns`.
    pub generated: bool,
}
