//! What ties a child table to its parent under `upsert` and `sync`.
//!
//! A *family* is the children that one parent row has in one table.

use sea_query::{Expr, Query, SelectStatement, UnionType};

use super::Rows;
use super::build::{HELD, OWNER, RUN, column, local, select_as};
use super::job::{Job, Source};
use super::table::{Column, names};
use crate::sql::template::identifier;
use crate::syntax::Mode;

impl Job<'_, '_> {
    /// Some child needs to look at this table's rows of the run.
    pub fn serves_children(&self) -> bool {
        let table = self.table;
        let decides = table.has_record || table.skips || table.drops;
        table.children.iter().any(|&child| decides || self.tables[child].merges())
    }

    /// The table that gives each record's identity and fate. Only stored ids are not in the batch.
    pub fn parents_for_children(&mut self, batch: Source) -> String {
        let table = self.table;
        let Some(id) = table.id.as_ref().filter(|_| !batch.numbered) else { return batch.name };
        let mut query = Query::select();
        if table.key.is_empty() {
            let foreign_key = table.foreign_key();
            let mut held = self.placed_held_rows(&foreign_key);
            held.expr(id.held());
            let mut run = self.placed_run_rows(&batch, &foreign_key, None);
            run.exprs(self.working_slots().into_iter().map(|slot| slot.value));
            let place = &table.extras.place;
            let pairs = table.pairs(&foreign_key).into_iter().chain([(column(HELD, place), column(RUN, place))]);
            query.from_subquery(run, RUN).join_subquery(
                sea_query::JoinType::LeftJoin,
                held,
                HELD,
                self.sql.equal(pairs),
            );
        } else {
            query.from(local(&batch.name, RUN)).left_join(table.held(), table.same_row());
        }
        let mut slots = self.working_slots();
        slots.push(self.slot(id, id.held()));
        slots.extend(table.shard.iter().map(|shard| self.slot(shard, shard.run())));
        let columns: Vec<String> = slots.iter().map(|slot| slot.name.clone()).collect();
        let name = self.gather("ids", "the id of each record", slots, &Source::default(), query);
        self.analyze(&identifier(&name), columns.iter().map(String::as_str));
        name
    }

    /// The stored row's parent is one that the run writes. Under `sync` every parent is, unless it can be skipped.
    pub fn in_the_runs_families(&self) -> Option<Expr> {
        let (table, parent, parents) = (self.table, self.parent()?, self.parents?);
        if table.target.mode == Mode::Sync && !parent.skips {
            return None;
        }
        let pairs = table.link.iter().map(|(own, theirs)| (table.matched(own), column(OWNER, &theirs.name))).collect();
        Some(self.sql.among(pairs, self.sql.rows(local(parents, OWNER), self.live(OWNER, parent))))
    }

    /// Children without a key cannot be matched one by one, so a family that differs at all is written anew.
    pub fn replace_families(&mut self, batch: &Source, rows: &Rows, last_id: Option<Expr>) {
        let (table, sql) = (self.table, self.sql);
        let foreign_key = table.foreign_key();
        let changed =
            self.keep_beside(table, "changed", "the parents whose children differ", &self.changed_families(batch));
        self.analyze(&identifier(&changed), names(&foreign_key));
        let in_changed = |values: Vec<Expr>, condition: Option<Expr>| {
            let pairs = values.into_iter().zip(names(&foreign_key).map(|name| column(OWNER, name))).collect();
            sql.among(pairs, sql.rows(local(&changed, OWNER), condition))
        };
        let held: Vec<Expr> = foreign_key.iter().map(|own| table.matched(own)).collect();
        let loses_rows = sql.fill("{0} < 0", [column(OWNER, &table.extras.balance)]);
        self.require_no_rejects(rows, Some(in_changed(held.clone(), Some(loses_rows))));
        let stale = in_changed(held, None);
        self.delete(table, "delete their children", Some(stale.clone()));
        self.require_deleted(table, Some(stale));
        let fresh = in_changed(foreign_key.iter().map(Column::run).collect(), None);
        let condition = sql.all([fresh].into_iter().chain(self.live(RUN, table)));
        let before = self.count_if_rows_can_vanish();
        self.insert(batch, condition.clone(), Vec::new(), last_id);
        self.require_none_vanished(before, batch, condition);
    }

    /// Each row of the run counts 1 and each stored row -1, so equal families cancel out.
    /// Ids follow record order, so with them a family in another order differs too.
    fn changed_families(&self, batch: &Source) -> SelectStatement {
        let (table, extras) = (self.table, &self.table.extras);
        let live = self.live(RUN, table);
        let (mut run, mut held) = match table.id {
            Some(_) => (self.placed_run_rows(batch, &[], live), self.placed_held_rows(&[])),
            None => (self.run_rows(batch, live), table.held_rows(self.in_the_runs_families())),
        };
        let foreign_key = table.foreign_key();
        for own in &table.columns {
            let is_link = names(&foreign_key).any(|name| name == own.name);
            let form = |value| if is_link { value } else { table.exact(own, value) };
            select_as(&mut run, form(own.run()), &own.name);
            held.expr(form(own.held()));
        }
        run.expr_as(Expr::val(1), extras.balance.clone()).union(UnionType::All, held.expr(Expr::val(-1)).take());
        let balance = self.sql.fill("sum({0})", [column(RUN, &extras.balance)]);
        let place = table.id.as_ref().map(|_| column(RUN, &extras.place));
        let mut query = Query::select();
        query.exprs(foreign_key.iter().map(Column::run)).expr_as(balance.clone(), extras.balance.clone());
        query.from_subquery(run, RUN).add_group_by(table.columns.iter().map(Column::run).chain(place));
        query.and_having(self.sql.fill("{0} <> 0", [balance])).take()
    }

    /// Each record's place in its family, then `columns`.
    fn placed_run_rows(&self, batch: &Source, columns: &[Column], condition: Option<Expr>) -> SelectStatement {
        let (table, extras) = (self.table, &self.table.extras);
        let deleted = table.target.deletes.then(|| column(RUN, &extras.deleted));
        let family = table.link.iter().map(|(own, _)| own.run()).chain(deleted).collect();
        let mut rows = self.run_rows(batch, condition);
        rows.expr_as(self.sql.place(family, column(RUN, &extras.record)), extras.place.clone());
        rows.exprs(columns.iter().map(Column::run)).take()
    }

    /// Each stored row's place in its family, then `columns`.
    fn placed_held_rows(&self, columns: &[Column]) -> SelectStatement {
        let table = self.table;
        let family = table.link.iter().map(|(own, _)| table.matched(own)).collect();
        let order = table.id.as_ref().map_or(Expr::val(0), Column::held);
        let mut rows = table.held_rows(self.in_the_runs_families());
        rows.expr_as(self.sql.place(family, order), table.extras.place.clone());
        rows.exprs(columns.iter().map(Column::held)).take()
    }
}
