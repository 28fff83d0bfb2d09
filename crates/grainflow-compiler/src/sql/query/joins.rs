//! The FROM clause: tables, joins, unions, and the elements of JSON arrays.

use grainflow_types::Type;
use sea_query::{Condition, Expr as SqlExpr, IntoTableRef, JoinType, TableRef};

use super::Queries;
use super::block::{Block, Value};
use super::merge::Above;
use super::relation::{Field, Relation};
use crate::functions::can_fail;
use crate::graph::{ColumnId, Expr, Join, JoinKind, NodeId, StepId, TableColumn};
use crate::script::Dialect;
use crate::sql::layout::lay_out;
use crate::sql::names::Names;
use crate::sql::template::{fill, render_expr};

/// SQLite takes 500 terms in one compound SELECT.
const MOST_UNITED: usize = 400;

impl Queries<'_> {
    pub(super) fn select_from(&mut self, block: &mut Block, relation: &Relation) {
        let table = self.table(block, relation);
        block.select.from(table);
    }

    /// Makes a relation's columns the block's, and gives what stands for it in FROM.
    fn table(&mut self, block: &mut Block, relation: &Relation) -> TableRef {
        let name = relation.table.name.clone();
        let alias = block.aliases.fresh(if block.qualified { &relation.alias } else { &name });
        block.only_table.get_or_insert(alias.clone());
        for (column, field) in relation.fields() {
            let bare = if block.qualified {
                SqlExpr::col((alias.clone(), field.name.clone()))
            } else {
                SqlExpr::col(field.name.clone())
            };
            let read = |stored: &TableColumn| {
                self.renderer.read(bare.clone(), self.graph.column(stored.column).ty, stored.info.as_ref()).value
            };
            let sql = field.stored.as_ref().map_or(bare.clone(), read);
            let name = (sql == bare).then(|| field.name.clone());
            block.values.insert(column, Value { sql, name, typed: field.typed, loose: field.loose });
        }
        let table = match &relation.table.schema {
            Some(schema) => (schema.clone(), name.clone()).into_table_ref(),
            None => name.clone().into_table_ref(),
        };
        if alias == name { table } else { table.alias(alias) }
    }

    pub(super) fn join(&mut self, block: &mut Block, node: NodeId, join: &Join) {
        let input = self.graph.inputs(node)[1];
        if let Some(reads) = &join.lateral {
            return self.lateral(block, input, reads);
        }
        let right = self.relation(input, block.step);
        if matches!(join.kind, JoinKind::Semi | JoinKind::Anti) {
            let test = self.has_match(block, input, &right, join);
            block.select.and_where(test);
            return;
        }
        let right = self.indexable(input, right, join, block.step);
        let table = self.table(block, &right);
        if join.on.is_empty() && join.kind == JoinKind::Inner {
            block.select.cross_join(table);
            return;
        }
        let mut on = Condition::all();
        for condition in &join.on {
            on = on.add(self.join_condition(block, condition, input));
        }
        let kind = match join.kind {
            JoinKind::Left => JoinType::LeftJoin,
            JoinKind::Full => JoinType::FullOuterJoin,
            _ => JoinType::Join,
        };
        block.fenced |= join.on.iter().any(can_fail);
        block.select.join(kind, table, on);
    }

    /// SQLite indexes columns, not conversions of them, and would scan the table once for each row.
    fn indexable(&mut self, input: NodeId, table: Relation, join: &Join, step: StepId) -> Relation {
        if self.dialect != Dialect::Sqlite {
            return table;
        }
        let mut block = Block::new(step, false);
        self.select_from(&mut block, &table);
        let keys = join.on.iter().flat_map(Expr::columns).filter_map(|column| block.values.get(&column));
        if keys.into_iter().all(|key| key.name.is_some()) {
            return table;
        }
        block.fenced = true;
        let wanted: Vec<ColumnId> = self.needs.of(input).iter().collect();
        let (name, comment) = self.title(input, Some(step));
        let (text, relation) = self.finish_block(block, &wanted, &name, true);
        self.add_cte(&name, &comment, &text);
        relation
    }

    /// SQLite cannot index a column whose affinity differs from that of what it is compared with.
    /// A unary plus takes the left side's away, so that the right side can always be indexed.
    fn join_condition(&mut self, block: &mut Block, condition: &Expr, right: NodeId) -> SqlExpr {
        if self.dialect == Dialect::Postgres {
            self.renderer.set_joining(true);
            let sql = self.expr(block, condition, None);
            self.renderer.set_joining(false);
            return sql;
        }
        let sides = condition.as_call("=").or(condition.as_call("is not distinct from"));
        let columns: Option<Vec<ColumnId>> = sides.and_then(|sides| sides.iter().map(Expr::as_column).collect());
        let typed = |column: &ColumnId| {
            let ty = self.graph.column(*column).ty;
            block.values.get(column).is_some_and(|value| value.typed) && (ty == Type::Text || ty.is_exact())
        };
        let across = columns.filter(|columns| {
            !columns.iter().all(typed) && columns.iter().any(|column| self.graph.has(right, *column))
        });
        let left = across.and_then(|columns| columns.into_iter().find(|column| !self.graph.has(right, *column)));
        let Some((left, value)) = left.and_then(|left| Some((left, block.values.get(&left)?.clone()))) else {
            return self.expr(block, condition, None);
        };
        block.values.insert(left, Value::computed(fill(self.dialect, "+{0}", std::slice::from_ref(&value.sql))));
        let sql = self.expr(block, condition, None);
        block.values.insert(left, value);
        sql
    }

    /// The test of a semi or an anti join. SQLite indexes the subquery of IN, and not that of EXISTS.
    fn has_match(&mut self, block: &mut Block, input: NodeId, right: &Relation, join: &Join) -> SqlExpr {
        let theirs = self.graph.columns_of(input);
        let (pairs, rest) = join.equalities(theirs);
        let apart = rest.iter().all(|condition| theirs.contains_all(&condition.columns()));
        let by_list = self.dialect == Dialect::Sqlite && !pairs.is_empty() && apart;
        let mut inner = Block::new(block.step, true);
        (inner.aliases, inner.values) = (block.aliases.clone(), block.values.clone());
        self.select_from(&mut inner, right);
        let conditions: Vec<&Expr> = if by_list { rest } else { join.on.iter().collect() };
        for condition in conditions {
            let condition = self.join_condition(&mut inner, condition, input);
            inner.select.and_where(condition);
        }
        let dialect = self.dialect;
        if !by_list {
            inner.select.expr(SqlExpr::cust("1"));
            let not = if join.kind == JoinKind::Anti { "NOT " } else { "" };
            return SqlExpr::cust(format!("{not}EXISTS ({})", crate::sql::template::render(dialect, &inner.select)));
        }
        let mut own = Vec::new();
        for (left, right) in pairs {
            own.push(self.expr(block, left, None));
            let listed = self.expr(&inner, right, None);
            inner.select.expr(listed);
        }
        let value = match &own[..] {
            [only] => only.clone(),
            _ => SqlExpr::cust(format!(
                "({})",
                own.iter().map(|value| render_expr(dialect, value)).collect::<Vec<_>>().join(", ")
            )),
        };
        let list = SqlExpr::cust(format!("({})", crate::sql::template::render(dialect, &inner.select)));
        fill(
            dialect,
            if join.kind == JoinKind::Anti { "({0} IN {1}) IS NOT TRUE" } else { "{0} IN {1}" },
            &[value, list],
        )
    }

    /// Makes an array's elements the block's, and gives what stands for them in FROM.
    pub(super) fn elements(
        &mut self,
        block: &mut Block,
        array: ColumnId,
        element: ColumnId,
        index: ColumnId,
    ) -> String {
        let alias = block.aliases.fresh(&format!("{}_element", self.graph.column(array).name));
        let elements = self.renderer.elements(block.sql(array), &alias);
        block.values.insert(element, Value::computed(elements.element));
        block.values.insert(index, Value::computed(elements.index));
        block.marker(elements.from)
    }

    pub(super) fn union(
        &mut self,
        node: NodeId,
        columns: &[(ColumnId, Vec<Expr>)],
        name: &str,
        in_cte: bool,
    ) -> (String, Relation) {
        let step = self.graph.node(node).step;
        let wanted: Vec<_> = columns.iter().filter(|(column, _)| self.needs.of(node).contains(*column)).collect();
        let mut names = Names::for_columns();
        let fields: Vec<_> = wanted
            .iter()
            .map(|(column, _)| (*column, Field::plain(names.fresh(&self.graph.column(*column).name), false)))
            .collect();
        let mut fenced = false;
        let mut selects = Vec::new();
        for (place, input) in self.graph.inputs(node).into_iter().enumerate() {
            let converted = wanted
                .iter()
                .filter(|(_, values)| values[place].as_column().is_none())
                .flat_map(|(_, values)| values[place].columns());
            let block = self.block(self.chain(input, step, Above::finally(converted, true, false), false));
            let mut selected = Vec::new();
            for ((column, values), (_, field)) in wanted.iter().zip(&fields) {
                let copied = values[place].as_column().and_then(|own| block.values.get(&own).cloned());
                fenced |= can_fail(&values[place]);
                selected.push((
                    field.name.clone(),
                    copied.unwrap_or_else(|| Value::computed(self.expr(&block, &values[place], Some(*column)))),
                ));
            }
            fenced |= block.fenced;
            selects.push(self.line(block, selected));
        }
        while selects.len() > MOST_UNITED {
            let part = |selects: &[String]| format!("SELECT * FROM ({}) AS part", selects.join(" UNION ALL "));
            selects = selects.chunks(MOST_UNITED).map(part).collect();
        }
        let fence = if fenced && in_cte { self.fence() } else { "" };
        (lay_out(&(selects.join(" UNION ALL ") + fence)), Relation::named(name, fields))
    }
}
