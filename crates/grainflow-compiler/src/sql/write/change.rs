//! Inserts and updates, and the proof that the table kept every row that it was given.

use grainflow_types::{Code, Type};
use sea_query::{Expr, ExprTrait, Order, Query};

use super::build::{RUN, column, count, list, local, spelled};
use super::job::{Job, Source, Worded, guard, plain};
use super::table::Column;
use crate::script::{Effect, Guard, Sql};
use crate::sql::layout::{indent, lay_out};
use crate::sql::template::identifier;

const DISCARDED: &str =
    "look at the table's triggers and ON CONFLICT clauses, and `filter` out the records that they refuse";

impl Job<'_, '_> {
    /// Inserts the rows that meet `condition`, with `more` values beside their own.
    pub fn insert(
        &mut self,
        source: &Source,
        condition: Option<Expr>,
        more: Vec<(&Column, Expr)>,
        last_id: Option<Expr>,
    ) {
        let table = self.table;
        let mut values: Vec<(&Column, Expr)> = table.columns.iter().map(|column| (column, column.run())).collect();
        values.extend(more);
        let mut query = self.run_rows(source, condition.clone());
        if let Some(id) = &table.id {
            if source.numbered {
                values.push((id, id.run()));
            } else if last_id.is_some() || values.is_empty() {
                values.push((id, self.next_id(id, last_id)));
            }
            query.order_by_expr(column(RUN, &table.extras.record), Order::Asc);
        }
        let is_numbered = |column: &Column| {
            column.info.map_or(table.is_unknown() && column.ty == Type::Integer, |info| info.numbered)
        };
        let overrides = !self.sql.is_sqlite() && values.iter().any(|(column, _)| is_numbered(column));
        let head = lay_out(&format!(
            "INSERT{} INTO {} ({}){}",
            self.on_conflict(),
            spelled(&table.name),
            list(values.iter().map(|(column, _)| column.name.as_str())),
            if overrides { " OVERRIDING SYSTEM VALUE" } else { "" },
        ));
        let mut sql = match &source.bare {
            Some(bare) if condition.is_none() && values.len() == table.columns.len() => bare.clone(),
            _ => source.before(self.sql.text(query.exprs(values.into_iter().map(|(_, value)| value)))),
        };
        sql.text = format!("{head}\n{}", sql.text);
        self.apply("insert the new rows", sql, Effect::Inserted, source, condition);
    }

    /// Sets `values` in the stored row of each record that meets `condition`.
    pub fn update(&mut self, comment: &str, source: &Source, condition: Expr, values: Vec<(&Column, Expr)>) {
        if values.is_empty() {
            return;
        }
        let mut update = Query::update();
        update.table(self.table.held()).from(local(&source.name, RUN));
        update.values(values.into_iter().map(|(column, value)| (column.name.clone(), value)));
        update.and_where_option(self.sql.all([self.table.same_row(), condition.clone()]));
        let text = self.sql.text(&update).replacen("UPDATE", &format!("UPDATE{}", self.on_conflict()), 1);
        self.apply(comment, plain(text), Effect::Updated, source, Some(condition));
    }

    /// Overrules a SQLite table's IGNORE or REPLACE. It would overrule those in its triggers too,
    /// so where there may be any, the rows are counted instead.
    fn on_conflict(&self) -> &'static str {
        match self.table {
            _ if !self.sql.is_sqlite() => "",
            // The run is undone whole anyway, and SQLite then keeps no journal for each batch.
            table if table.takes_early && !table.key.is_empty() => " OR FAIL",
            table if !table.is_missing() && !table.may_discard() => " OR ABORT",
            _ => "",
        }
    }

    fn apply(&mut self, comment: &str, mut sql: Sql, effect: Effect, source: &Source, condition: Option<Expr>) {
        let table = self.table;
        let explanations = self.explanations(source, condition.clone(), effect == Effect::Inserted);
        if !table.may_discard() {
            return self.change(table, comment, sql, Some(effect), explanations);
        }
        let mut written = Expr::cust("(SELECT changes())");
        if !self.sql.is_sqlite() {
            let name = self.temporary_name("written");
            let statement = indent(&format!("{}\nRETURNING 1 AS one", sql.text));
            let (tally, cte) = (identifier(&name), identifier(&self.out.names.fresh("_written")));
            sql.text = format!("CREATE TEMP TABLE {tally} AS WITH {cte} AS (\n{statement}\n) SELECT one FROM {cte}");
            written = self.sql.count(Query::select().from(name).take());
        }
        self.change(table, comment, sql, Some(effect), explanations);
        let guard = self.shortfall(source, condition, written, effect);
        let message = format!("the table `{}` discarded rows that it was given", table.name);
        self.guard("the table must have taken them all", guard.saying(message).helping(DISCARDED));
    }

    /// A trigger may have put a new row in place itself, so one with a key is also looked for.
    fn shortfall(&self, source: &Source, condition: Option<Expr>, written: Expr, effect: Effect) -> Guard {
        let table = self.table;
        let given = self.sql.count(self.run_rows(source, condition.clone()));
        let Some(first) = table.key.first().filter(|_| effect == Effect::Inserted) else {
            return self.fewer(written, given);
        };
        let is_short = self.sql.fill("{0} < {1}", [written, given]);
        let mut rows = self.run_rows(source, [is_short, first.held().is_null()].into_iter().chain(condition));
        rows.left_join(table.held(), table.same_row());
        self.value_guard(Code::Conflict, source, rows, &table.key, Column::run)
    }

    fn fewer(&self, found: Expr, expected: Expr) -> Guard {
        let counts = Query::select().expr_as(expected, "expected").expr_as(found, "found").take();
        let mut query = Query::select();
        query
            .columns(["expected", "found"])
            .from_subquery(counts, "counts")
            .and_where(Expr::col("found").lt(Expr::col("expected")));
        let labels = ["rows expected", "rows found"].map(|label| (label.to_owned(), Type::Integer));
        guard(Code::Conflict, plain(self.sql.text(&query)), labels.to_vec())
    }

    /// SQLite's ON CONFLICT REPLACE deletes the rows in its way and reports none. Only a table
    /// that declares it is counted.
    pub fn count_if_rows_can_vanish(&mut self) -> Option<String> {
        let table = self.table;
        if !self.sql.is_sqlite() || !table.may_discard() {
            return None;
        }
        let mut declared = Query::select();
        declared.expr_as(self.sql.count(table.held_rows([])), "held").from("sqlite_schema");
        let replaces = "name = {0} COLLATE NOCASE AND sql LIKE '%conflict%replace%'";
        declared.and_where(self.sql.fill(replaces, [Expr::val(table.name.name.as_str())]));
        Some(self.keep("before", "count its rows, if it says ON CONFLICT REPLACE", &declared))
    }

    /// `inserted` picks the rows of `source` that were inserted since the count.
    pub fn require_none_vanished(&mut self, before: Option<String>, source: &Source, inserted: Option<Expr>) {
        let Some(before) = before else { return };
        let with_count = |value: Expr| self.sql.subquery(Query::select().expr(value).from(before.clone()));
        let inserted = self.sql.count(self.run_rows(source, inserted));
        let expected = with_count(self.sql.fill("{0} + {1}", [Expr::col("held"), inserted]));
        let found = with_count(self.sql.subquery(self.table.held_rows([]).expr(count())));
        let message = format!("the table `{}` deleted rows to make room for others", self.table.name);
        self.guard("no row may have replaced another", self.fewer(found, expected).saying(message).helping(DISCARDED));
    }
}
