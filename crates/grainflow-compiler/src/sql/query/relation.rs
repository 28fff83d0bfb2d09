//! What can stand in FROM: a table or a CTE, and the names of its columns.

use std::collections::BTreeMap;

use super::Queries;
use crate::catalog::TableName;
use crate::graph::{ColumnId, NodeId, Op, StepId, TableColumn};

#[derive(Clone)]
pub struct Relation {
    pub table: TableName,
    /// What a query calls it.
    pub alias: String,
    pub columns: BTreeMap<ColumnId, Field>,
    pub temporary: bool,
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    /// It is a column of the user's, in its stored form.
    pub stored: Option<TableColumn>,
    /// It is a table's column, passed on unchanged, so SQLite knows its affinity.
    pub typed: bool,
    /// It is computed in a CTE that the engine may copy into each use.
    pub loose: bool,
}

impl Relation {
    pub fn named(name: &str, columns: impl IntoIterator<Item = (ColumnId, Field)>) -> Relation {
        let table = TableName { schema: None, name: name.to_owned() };
        Relation { table, alias: name.to_owned(), columns: columns.into_iter().collect(), temporary: false }
    }

    pub fn into_temporary(mut self) -> Relation {
        self.columns.values_mut().for_each(|field| field.loose = false);
        Relation { temporary: true, ..self }
    }

    pub fn fields(&self) -> impl Iterator<Item = (ColumnId, &Field)> {
        self.columns.iter().map(|(column, field)| (*column, field))
    }
}

impl Field {
    pub fn plain(name: String, typed: bool) -> Field {
        Field { name, stored: None, typed, loose: false }
    }
}

impl Queries<'_> {
    /// An operator's rows as something to select from. `reader` is the step that does.
    pub(super) fn relation(&mut self, node: NodeId, reader: StepId) -> Relation {
        if self.kept.contains(&node) {
            self.keep(node);
        }
        if let Some(table) = self.tables.get(&node).filter(|table| table.temporary || self.is_bare_scan(node)) {
            return table.clone();
        }
        if let Some(input) = self.graph.input(node).filter(|_| self.only_renames(node)) {
            let mut relation = self.relation(input, reader);
            let renamed: Vec<_> = self
                .renames(node)
                .into_iter()
                .filter_map(|(new, old)| Some((new, relation.columns.get(&old)?.clone())))
                .collect();
            if matches!(self.graph.op(node), Op::Rename(_)) {
                relation.columns.clear();
            }
            relation.columns.extend(renamed);
            return relation;
        }
        let (name, comment) = self.title(node, Some(reader));
        let (text, relation) = stacker::maybe_grow(256 * 1024, 4 * 1024 * 1024, || self.inner_block(node, &name, true));
        self.add_cte(&name, &comment, &text);
        relation
    }

    /// Whether the operator needs no SQL: it gives its input's rows, and only columns that it has.
    pub(super) fn only_renames(&self, node: NodeId) -> bool {
        let wanted = self.needs.of(node);
        match self.graph.op(node) {
            Op::Rename(_) => true,
            Op::Project { values, fence } => {
                !fence && values.iter().all(|(new, value)| !wanted.contains(*new) || value.as_column().is_some())
            }
            Op::Window(windows) => windows.iter().all(|window| !wanted.contains(window.column)),
            _ => false,
        }
    }

    /// The new id of each column that an operator only renames, and the old one.
    pub(super) fn renames(&self, node: NodeId) -> Vec<(ColumnId, ColumnId)> {
        let pairs = match self.graph.op(node) {
            Op::Rename(pairs) => pairs.clone(),
            Op::Project { values, .. } => {
                values.iter().filter_map(|(new, value)| Some((*new, value.as_column()?))).collect()
            }
            _ => Vec::new(),
        };
        pairs.into_iter().filter(|(new, _)| self.needs.of(node).contains(*new)).collect()
    }
}
