//! `targets.NAME`: a table target as it stands after this run wrote it.

use std::sync::Arc;

use grainflow_types::Type;

use super::Written;
use crate::catalog::TableState;
use crate::grain::Homes;
use crate::graph::{ColumnId, NodeId, Scan, ScanSource, TableColumn};
use crate::resolve::claims::{Shown, columns};
use crate::resolve::level::Level;
use crate::resolve::operators::{all, not, rising};
use crate::resolve::record::{Member, Record};
use crate::resolve::{Resolved, Resolver};
use crate::syntax::{Mode, Name};

impl Resolver {
    pub(in crate::resolve) fn stored_rows(&mut self, name: &Name, role: &str) -> Resolved<Arc<Level>> {
        let written = self.written(name, role)?;
        let (target, path) = (&written.target, format!("targets.{}", written.target.name));
        let (mut node, mut fields, ordinal) = self.scan_written(&written);
        let trusted = target.state == TableState::Missing;

        // A row without its key, which only another program can have stored, matches nothing anyway.
        let key: Shown =
            target.key.iter().filter_map(|name| fields.iter().find(|(field, _)| field == name)).cloned().collect();
        let current =
            (target.mode == Mode::History).then(|| fields.pop()).flatten().map(|(_, column)| self.graph.read(column));
        let unsure = |column: &&ColumnId| !trusted && !self.prover.facts(node).not_null.contains(**column);
        let conditions: Vec<_> =
            columns(&key).iter().filter(unsure).map(|column| not(self.is_null(*column))).chain(current).collect();
        node = if conditions.is_empty() { self.pass(node) } else { self.filter(node, all(conditions)) };
        let id: Vec<ColumnId> = fields.iter().take(target.id.iter().count()).map(|(_, column)| *column).collect();
        let keys: Vec<Vec<ColumnId>> = [id, columns(&key)].into_iter().filter(|key| !key.is_empty()).collect();
        for key in keys.iter().filter(|_| trusted) {
            self.prover.assume(node).add_not_null(key);
            self.prover.assume(node).add_key(key);
        }

        let values: Vec<ColumnId> =
            columns(&fields).into_iter().filter(|column| self.graph.column(*column).ty != Type::Json).collect();
        let record = Record::of(fields.iter().map(|(name, column)| Member::value(name, *column)).collect());
        let mut level = Level {
            order: rising(&values),
            ..Level::top(self.levels.fresh(), &path, target.span, node, vec![ordinal], record)
        };
        if let Some(key) = keys.last() {
            let shown = self.shown(&Arc::new(level.clone()), key);
            level.node = self.require_key(
                &Arc::new(level.clone()),
                &shown,
                "identifies its rows",
                "remove the stored duplicates",
            );
            let facts = self.prover.assume(level.node);
            facts.name_key(key.clone(), target.span);
            facts.depend(&[ordinal], &columns(&fields));
            facts.key.clone_from(key);
            (level.identity, level.order) = (key.clone(), rising(key));
        }
        columns(&fields).into_iter().for_each(|column| self.prover.settle(column, Homes::of(level.home())));
        Ok(Arc::new(level))
    }

    /// Gives the scan, its fields and the column that numbers its rows. The id comes first, and `is_current` last.
    fn scan_written(&mut self, written: &Written) -> (NodeId, Shown, ColumnId) {
        let target = &written.target;
        let generated = target
            .parent
            .iter()
            .filter(|link| link.generated)
            .flat_map(|link| &link.columns)
            .map(|(name, _, ty)| (name.as_str(), *ty));
        let own = target.columns.iter().map(|column| (column.name.as_str(), column.ty));
        let current = (target.mode == Mode::History).then_some(("is_current", Type::Boolean));
        let (info, trusted) = (target.state.info(), target.state == TableState::Missing);
        let mut fields = Shown::new();
        let mut read = Vec::new();
        for (name, ty) in
            target.id.iter().map(|id| (id.as_str(), Type::Integer)).chain(generated).chain(own).chain(current)
        {
            let (column, info) = (self.new_column(name, ty), info.and_then(|info| info.column(name)));
            read.push(TableColumn {
                column,
                name: info.map_or(name, |info| &info.name).to_owned(),
                info: info.cloned(),
                trusted,
            });
            fields.push((name.to_owned(), column));
        }
        let ordinal = self.new_column("_row", Type::Integer);
        let source = ScanSource::Table {
            name: target.table.clone(),
            columns: read,
            ordinal: Some(ordinal),
            written: Some(written.index),
            distributed_by: info.and_then(|info| info.distributed_by.clone()),
        };
        (self.scan_stored(Scan { source, identity: vec![ordinal] }, info), fields, ordinal)
    }
}
