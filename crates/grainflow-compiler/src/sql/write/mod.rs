//! The statements that write table targets, in every mode.
//!
//! Where a constraint can do all the checking, rows go straight into their table. Otherwise they
//! are gathered in a temporary table, the *batch*, and held against the stored rows. In the SQL,
//! `run` is a row of the run and `held` is a stored one.

mod batch;
mod build;
mod change;
mod children;
mod citus;
mod create;
mod create_as;
mod delete;
mod fit;
mod history;
mod ids;
mod job;
mod keys;
mod merge;
mod table;

use grainflow_types::Failure;

pub(super) use self::build::{spelled, working};
pub(super) use self::citus::distribution;
use self::job::Job;
use self::table::Table;
use super::expr::Renderer;
use super::names::Names;
use crate::graph::{Early, TableTarget};
use crate::script::{Dialect, Sql, Statement};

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
    tables: Vec<Table<'a>>,
    /// For each written parent, the table in which its children find its rows of this run.
    parents: Vec<Option<String>>,
    /// For each target that was emptied before its turn, the table that has a row for each that it held.
    emptied: Vec<Option<String>>,
    temporary: Vec<String>,
}

/// What a writer shares with the rest of the script.
pub struct Output<'a> {
    pub renderer: &'a mut Renderer,
    pub names: &'a mut Names,
    pub statements: &'a mut Vec<Statement>,
}

impl<'a> Writer<'a> {
    /// Checks existing tables against their targets. `distributed` says that the database is Citus.
    pub fn new(targets: &'a [TableTarget], dialect: Dialect, distributed: bool) -> Result<Self, Failure> {
        let tables = Table::all(targets, dialect, distributed);
        tables.iter().try_for_each(fit::check)?;
        if distributed {
            tables.iter().try_for_each(citus::check)?;
        }
        Ok(Writer {
            targets,
            tables,
            parents: vec![None; targets.len()],
            emptied: vec![None; targets.len()],
            temporary: Vec::new(),
        })
    }

    pub fn needs(&self, target: usize) -> Needs {
        let table = &self.tables[target];
        Needs { record: table.has_record, parent: table.target.parent.as_ref().is_some_and(|link| link.generated) }
    }

    pub fn early_rows(&self) -> Vec<Early> {
        self.tables.iter().map(|table| table.early_rows(&self.tables)).collect()
    }

    /// What comes before any source is read: checks that need no data, and the tables of the `early` targets.
    pub fn begin(&mut self, early: &[usize], out: &mut Output) {
        early.iter().for_each(|target| self.tables[*target].takes_early = true);
        for table in &self.tables {
            out.names.reserve(&table.name.name);
            table.referenced_by().iter().for_each(|link| out.names.reserve(&link.table.name));
        }
        for target in 0..self.tables.len() {
            self.job(target, out).prepare();
        }
    }

    /// Writes one target, after its parent. Afterwards the table can be read as it now stands.
    /// No write changes what `rows` gives, but it is costly, so it should run once.
    pub fn write(&mut self, target: usize, rows: Rows, out: &mut Output) {
        self.parents[target] = self.job(target, out).write(&rows);
    }

    /// What comes after the last write.
    pub fn end(&mut self, out: &mut Output) {
        for name in self.temporary.drain(..) {
            out.statements.push(job::dropping(&name));
        }
    }

    fn job<'j, 'o>(&'j mut self, target: usize, out: &'j mut Output<'o>) -> Job<'j, 'o> {
        let table = &self.tables[target];
        let parents = table.target.parent.as_ref().and_then(|link| self.parents[link.target].as_deref());
        Job {
            index: target,
            emptied: &mut self.emptied,
            table,
            tables: &self.tables,
            parents,
            sql: table.sql,
            temporary: &mut self.temporary,
            out,
        }
    }
}
