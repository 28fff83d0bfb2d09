//! Picking rows by their place in an order, in the form that is fastest for the case.

use sea_query::Expr as SqlExpr;

use super::Queries;
use super::block::{Block, Value};
use super::merge::Above;
use super::relation::Relation;
use crate::graph::{Aggregate, ColumnId, Needs, NodeId, Op, Pick, SortKey};
use crate::script::Dialect;
use crate::sql::template::fill;

const MOST_IN_A_HEAP: u64 = 50_000;

enum Form {
    Limit,
    DistinctOn,
    /// The rows of a group are all alike.
    AnyRow,
    Extreme(SortKey),
    /// A grouping takes its bare columns from the first row that it gets. SQLite does not promise
    /// that, so only the version that grainflow bundles and tests is trusted with it.
    FirstSorted,
    Numbered,
}

impl Queries<'_> {
    pub(super) fn pick(&mut self, mut block: Block, node: NodeId, pick: &Pick) -> Block {
        match self.form(node, pick) {
            Form::Limit => self.limit(&mut block, pick),
            Form::DistinctOn => self.distinct_on(&mut block, pick),
            Form::AnyRow | Form::FirstSorted => group_by(&mut block, &pick.partition),
            Form::Extreme(key) => self.extreme_row(&mut block, pick, &key),
            Form::Numbered => return self.numbered(block, node, pick),
        }
        block.values.values_mut().for_each(|value| value.loose = false);
        block
    }

    fn form(&self, node: NodeId, pick: &Pick) -> Form {
        match (self.dialect, &pick.order[..]) {
            _ if pick.partition.is_empty() => Form::Limit,
            _ if !(pick.takes_first() && self.optimize) => Form::Numbered,
            // Citus would not know its distribution column under the COLLATE of a DISTINCT ON.
            _ if self.spread.on_workers(node).is_some() => Form::Numbered,
            (Dialect::Postgres, _) => Form::DistinctOn,
            (Dialect::Sqlite, []) => Form::AnyRow,
            (Dialect::Sqlite, [key]) if !key.nullable => Form::Extreme(*key),
            (Dialect::Sqlite, _) if self.program.on_database => Form::FirstSorted,
            (Dialect::Sqlite, _) => Form::Numbered,
        }
    }

    /// The order in which an operator must get its rows, if it has no way to ask for one itself.
    /// SQLite 3.40 has no ORDER BY inside an aggregate, and joins texts as they come.
    pub(super) fn input_order(&self, node: NodeId) -> Option<Vec<SortKey>> {
        let (keys, order): (Vec<ColumnId>, _) = match self.graph.op(node) {
            Op::Pick(pick) if matches!(self.form(node, pick), Form::FirstSorted) => {
                (pick.partition.clone(), &pick.order)
            }
            Op::Group { keys, values } if self.dialect == Dialect::Sqlite => {
                let ordered =
                    |value: &&Aggregate| !value.order.is_empty() && self.needs.of(node).contains(value.column);
                (keys.iter().map(|(_, key)| *key).collect(), &values.iter().find(ordered)?.order)
            }
            _ => return None,
        };
        Some([together(&keys), order.clone()].concat())
    }

    fn limit(&self, block: &mut Block, pick: &Pick) {
        let skipped = pick.first - 1;
        let count = match (pick.last, self.dialect) {
            (Some(last), _) => last.saturating_sub(skipped).min(i64::MAX.unsigned_abs()).to_string(),
            (None, Dialect::Sqlite) => "-1".to_owned(),
            (None, Dialect::Postgres) => "ALL".to_owned(),
        };
        let order = self.order_clause(block, &pick.order);
        // Under LIMIT, Postgres keeps a heap of the best rows so far. For many, a whole sort is twice as fast.
        let is_many = pick.last.is_some_and(|last| last > MOST_IN_A_HEAP) && skipped == 0 && !order.is_empty();
        if is_many && pick.untied && self.dialect == Dialect::Postgres && self.optimize {
            block.tail = format!("{order} FETCH FIRST {count} ROWS WITH TIES");
            return;
        }
        block.tail =
            format!("{order} LIMIT {count}{}", if skipped > 0 { format!(" OFFSET {skipped}") } else { String::new() });
    }

    fn distinct_on(&self, block: &mut Block, pick: &Pick) {
        let keys = together(&pick.partition);
        self.qualify(block, &[&keys[..], &pick.order].concat());
        block.distinct_on = Some(self.order_text(block, &keys));
        if !pick.order.is_empty() {
            block.tail = self.order_clause(block, &[&keys[..], &pick.order].concat());
        }
    }

    /// Beside one `min` or `max`, SQLite takes every other column from the row that has it.
    fn extreme_row(&self, block: &mut Block, pick: &Pick, key: &SortKey) {
        group_by(block, &pick.partition);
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

    /// The input of `reader`, sorted. SQLite keeps a subquery's order for a grouping that reads nothing
    /// else. A LIMIT would too, but makes it sort in a B-tree, which is several times slower.
    pub(super) fn ordered_input(&mut self, reader: NodeId, input: NodeId, order: &[SortKey]) -> Relation {
        let step = self.graph.node(reader).step;
        let sorted: Vec<ColumnId> = order.iter().map(|key| key.column).collect();
        let read: Vec<ColumnId> = Needs::of_input(self.graph, reader, self.needs.of(reader), 0, input).iter().collect();
        let mut block = self.block(self.chain(input, step, Above::finally(sorted.into_iter(), true, false), false));
        block.tail = self.order_clause(&mut block, order) + if block.fenced { self.fence() } else { "" };
        let step = self.graph.step(step).name.clone();
        let name = self.names.fresh(&format!("{}_in_order", step.replace('.', "_")));
        let (text, relation) = self.finish_block(block, &read, &name, true);
        self.add_cte(&name, &format!("{step}: its rows, group by group and in order"), &text);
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

fn group_by(block: &mut Block, keys: &[ColumnId]) {
    let keys: Vec<SqlExpr> = keys.iter().map(|key| block.sql(*key)).collect();
    block.select.add_group_by(keys);
}

/// An order that only brings equal keys together, wherever the engine puts NULLs.
fn together(keys: &[ColumnId]) -> Vec<SortKey> {
    keys.iter().map(|key| SortKey { nullable: false, ..SortKey::rising(*key) }).collect()
}
