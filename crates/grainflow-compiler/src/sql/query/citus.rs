//! Working tables that lie on the workers of a Citus cluster.

use super::Queries;
use super::relation::Relation;
use crate::diagnostic::Span;
use crate::graph::NodeId;
use crate::script::{Action, Execute, Sql, Statement};
use crate::spread::Spread;
use crate::sql::session::citus_settings;
use crate::sql::template::identifier;
use crate::sql::write::{distribution, spelled};

/// With what is added for a working table and its shard, a longer name may be cut.
const LONG_NAME: usize = 40;

impl Queries<'_> {
    pub(super) fn plan_for_workers(&mut self) {
        self.spread = Spread::new(self.program, &self.needs, &self.kept);
        self.kept.extend(&self.spread.pulled);
        let is_distributed = |target: &crate::graph::TableTarget| {
            target.state.info().map_or(&target.distribute_by, |info| &info.distributed_by).is_some()
        };
        if self.spread.uses_workers() || self.program.tables().any(|table| is_distributed(&table.target)) {
            let names = self.program.tables().flat_map(|table| [&table.target.name, &table.target.table.name]);
            let has_long_names = names.map(String::len).any(|length| length > LONG_NAME);
            citus_settings(has_long_names).into_iter().for_each(|setting| self.execute(setting, String::new(), None));
        }
    }

    /// Spreads the new, empty table of an operator that stays on the workers. It is dropped at the end.
    pub(super) fn distribute(&mut self, node: NodeId, relation: &Relation) {
        let Some(sharded) = self.spread.on_workers(node) else { return };
        let Some(field) = sharded.by.iter().find_map(|column| relation.columns.get(column)) else { return };
        let beside =
            self.tables.get(&sharded.origin).filter(|_| sharded.origin != node).map(|origin| spelled(&origin.table));
        let text = distribution(&identifier(&relation.table.name), &field.name, beside.as_deref());
        self.execute(text, "It lies on the workers.".to_owned(), None);
        self.temporary.push(relation.table.name.clone());
    }

    pub(super) fn keep_on_workers(
        &mut self,
        node: NodeId,
        relation: &Relation,
        query: Sql,
        comment: String,
        span: Span,
    ) {
        let name = identifier(&relation.table.name);
        self.execute(format!("CREATE UNLOGGED TABLE {name} AS\n{}\nWITH NO DATA", query.text), comment, Some(span));
        self.distribute(node, relation);
        let sql = Sql { text: format!("INSERT INTO {name}\n{}", query.text), ..query };
        let action = Action::Execute(Execute { sql, ..Execute::default() });
        self.push(Statement { comment: String::new(), span: Some(span), action });
    }
}
