//! The statements that write table targets, in every mode.

use grainflow_types::Failure;

use super::expr::Renderer;
use super::names::Names;
use crate::graph::TableTarget;
use crate::script::{Sql, Statement};

/// Which extra columns a target's rows must have.
#[derive(Debug, Clone, Copy, Default)]
pub struct Needs {
    /// A number that tells the rows apart and rises in record order, perhaps with gaps.
    pub record: bool,
    /// The `record` of each row's parent. The parent then needs `record`.
    pub parent: bool,
}

/// The rows of one target.
pub struct Rows {
    /// `WITH … SELECT …`: the target's columns, by their names, in their stored form; then the extras.
    pub query: Sql,
    /// The names of the extra columns.
    pub record: Option<String>,
    pub parent: Option<String>,
    /// True for a record that `delete_when` picks, and never NULL.
    pub delete: Option<String>,
    /// If the target has `rejects_upstream`: queries that find a row if a record was rejected.
    pub rejects: Vec<String>,
}

pub struct Writer<'a> {
    pub targets: &'a [TableTarget],
}

/// What a writer shares with the rest of the script.
pub struct Output<'a> {
    pub renderer: &'a mut Renderer,
    pub names: &'a mut Names,
    pub statements: &'a mut Vec<Statement>,
}

impl<'a> Writer<'a> {
    /// Checks existing tables against their targets. `distributed` says that the database is Citus.
    pub fn new(
        targets: &'a [TableTarget],
        _dialect: crate::script::Dialect,
        _distributed: bool,
    ) -> Result<Self, Failure> {
        Ok(Writer { targets })
    }

    pub fn needs(&self, _target: usize) -> Needs {
        todo!()
    }

    /// What comes before any source is read: locks, and checks that need no data.
    pub fn begin(&mut self, _out: &mut Output) {
        todo!()
    }

    /// Writes one target, after its parent. Afterwards the table can be read as it now stands.
    /// No write changes what `rows` gives, but it is costly, so it should run once.
    pub fn write(&mut self, _target: usize, _rows: Rows, _out: &mut Output) {
        todo!()
    }

    /// What comes after the last write.
    pub fn end(&mut self, _out: &mut Output) {
        todo!()
    }
}
