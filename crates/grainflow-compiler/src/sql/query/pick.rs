//! Picking rows by their place in an order, in the form that is fastest for the case.

use sea_query::Expr as SqlExpr;

use super::Queries;
use super::block::{Block, Value};
use super::merge::Above;
use super::relation::Relation;
use crate::graph::{ColumnId, NodeId, Op, Pick, SortKey};
use crate::script::Dialect;
use crate::sql::template::fill;

impl Queries<'_> {
    pub(super) fn pick(&mut self, mut block: Block, node: NodeId, pick: &Pick) -> Block {
        // Citus would not know its distribution column under the COLLATE of a DISTINCT ON.
        let shortcut = pick.takes_first() && self.optimize && self.spread.on_workers(node).is_none();
        match (self.dialect, &pick.order[..]) {
            _ if pick.partition.is_empty() => self.limit(&mut block, pick),
            (Dialect::Postgres, _) if shortcut => self.distinct_on(&mut block, pick),
            (Dialect::Sqlite, []) if shortcut => drop(
                block
                    .select
                    .add_group_by(pick.partition.iter().map(|key| block.values[key].sql.clone()).collect::<Vec<_>>()),
            ),
            (Dialect::Sqlite, [key]) if shortcut && !key.nullable => self.extreme_row(&mut block, pick, key),
            _ => return self.numbered(block, node, pick),
        }
        block.values.values_mut().for_each(|value| value.loose = false);
        block
    }

    fn limit(&self, block: &mut Block, pick: &Pick) {
        let skipped = pick.first - 1;
        let count = match (pick.last, self.dialect) {
            (Some(last), _) => last.saturating_sub(skipped).min(i64::MAX.unsigned_abs()).to_string(),
            (None, Dialect::Sqlite) => "-1".to_owned(),
            (None, Dialect::Postgres) => "ALL".to_owned(),
        };
        let order = self.order_clause(block, &pick.order);
        block.tail =
            format!("{order} LIMIT {count}{}", if skipped > 0 { format!(" OFFSET {skipped}") } else { String::new() });
    }

    fn distinct_on(&self, block: &mut Block, pick: &Pick) {
        let keys: Vec<SortKey> =
            pick.partition.iter().map(|key| SortKey { nullable: false, ..SortKey::rising(*key) }).collect();
        self.qualify(block, &[&keys[..], &pick.order].concat());
        block.distinct_on = Some(self.order_text(block, &keys));
        if !pick.order.is_empty() {
            block.tail = self.order_clause(block, &[&keys[..], &pick.order].concat());
        }
    }

    /// Beside one `min` or `max`, SQLite takes every other column from the row that has it.
    fn extreme_row(&self, block: &mut Block, pick: &Pick, key: &SortKey) {
        let keys: Vec<SqlExpr> = pick.partition.iter().map(|key| block.sql(*key)).collect();
        block.select.add_group_by(keys);
        let extreme =
            fill(self.dialect, if key.descending { "max({0})" } else { "min({0})" }, &[block.sql(key.column)]);
        block.values.insert(key.column, Value::computed(extreme));
        block.also.push(key.column);
    }

    fn numbered(&mut self, mut inner: Block, node: NodeId, pick: &Pick) -> Block {
        let step = self.graph.step(inner.step).name.clone();
        let name = self.names.fresh(&format!("{}_numbered", step.replace('.', "_")));
        let over = self.over(&inner, &pick.partition, &pick.order, None);
        inner.values.insert(ColumnId::UNKNOWN, Value::computed(SqlExpr::cust(format!("row_number() OVER ({over})"))));
        let mut outer = Block::new(inner.step, false);
        let wanted: Vec<ColumnId> = self.needs.of(node).iter().chain([ColumnId::UNKNOWN]).collect();
        let (text, relation) = self.finish_block(inner, &wanted, &name, true);
        self.add_cte(&name, &format!("{step}: each row with its place in its group"), &text);
        self.select_from(&mut outer, &relation);
        let test = match (pick.first, pick.last) {
            (first, Some(last)) if first == last => format!("{{0}} = {first}"),
            (1, Some(last)) => format!("{{0}} <= {last}"),
            (first, Some(last)) => format!("{{0}} BETWEEN {first} AND {last}"),
            (first, None) => format!("{{0}} >= {first}"),
        };
        let place = outer.sql(ColumnId::UNKNOWN);
        outer.select.and_where(fill(self.dialect, &test, &[place]));
        outer
    }

    /// The input of a grouping, sorted for the aggregate that joins texts.
    pub(super) fn ordered_input(&mut self, group: NodeId, input: NodeId) -> Relation {
        let own = self.graph.node(group);
        let Op::Group { values, .. } = &own.op else { return self.relation(input, own.step) };
        let order =
            values.iter().map(|value| &value.order).max_by_key(|order| order.len()).cloned().unwrap_or_default();
        let read = own.op.reads(self.needs.of(group), 0);
        let mut block =
            self.block(self.chain(input, own.step, Above::finally(read.iter().copied(), true, false), false));
        block.tail = format!("{} LIMIT -1", self.order_clause(&mut block, &order));
        let step = self.graph.step(own.step).name.clone();
        let name = self.names.fresh(&format!("{}_in_order", step.replace('.', "_")));
        let (text, relation) = self.finish_block(block, &read, &name, true);
        self.add_cte(&name, &format!("{step}: its rows, in the order in which their texts are joined"), &text);
        relation
    }

    pub(super) fn order_clause(&self, block: &mut Block, order: &[SortKey]) -> String {
        self.qualify(block, order);
        if order.is_empty() { String::new() } else { format!(" ORDER BY {}", self.order_text(block, order)) }
    }

    /// In ORDER BY, a bare name would mean the result's column of that name, which may be another.
    fn qualify(&self, block: &mut Block, order: &[SortKey]) {
        let Some(table) = block.only_table.clone().filter(|_| !block.qualified) else { return };
        for key in order {
            let name = block.values.get(&key.column).and_then(|value| value.name.clone());
            if let Some(name) = name {
                block.sorted.insert(key.column, SqlExpr::col((table.clone(), name)));
            }
        }
    }
}
