//! `upsert` and `sync` by key.

use grainflow_types::{Code, Type};
use sea_query::{Expr, ExprTrait, Query};

use super::Rows;
use super::build::{RUN, column, local, row};
use super::job::{Job, Source, Worded, plain};
use super::table::{Column, names};
use crate::script::Effect;
use crate::sql::template::identifier;
use crate::syntax::Mode;

impl Job<'_, '_> {
    pub fn merge(&mut self, batch: &Source, rows: &Rows, last_id: Option<Expr>) {
        let table = self.table;
        self.delete_absent(batch, rows);
        let changes = self.changes(batch, None);
        let is_new = column(RUN, &table.extras.is_new);
        let before = self.count_if_rows_can_vanish();
        let (fixed, values): (Vec<_>, Vec<_>) =
            table.values().partition(|column| column.info.is_some_and(|info| info.fixed));
        fixed.into_iter().for_each(|column| self.require_unchanged(&changes, column));
        let values = values.into_iter().map(|column| (column, column.run())).collect();
        self.update("update the rows that differ", &changes, self.sql.not(is_new.clone()), values);
        self.insert(&changes, Some(is_new.clone()), Vec::new(), last_id);
        self.require_none_vanished(before, &changes, Some(is_new));
    }

    fn require_unchanged(&mut self, changes: &Source, fixed: &Column) {
        let table = self.table;
        let mut rows = self.run_rows(changes, self.differs([fixed].into_iter()));
        rows.inner_join(table.held(), table.same_row());
        let guard = self
            .value_guard(Code::Conflict, changes, rows, &table.key, Column::run)
            .saying(format!("the run would change `{}` of `{}`, which is GENERATED ALWAYS", fixed.name, table.name))
            .helping("leave the column out of the target's fields, or make it the `key`");
        self.guard("no generated value may change", guard);
    }

    /// Deletes the rows that the run deletes, and those that it lacks where it speaks for them.
    fn delete_absent(&mut self, batch: &Source, rows: &Rows) {
        let (table, sql) = (self.table, self.sql);
        let surviving = self.surviving(RUN, table);
        if table.link.is_empty() && table.target.mode == Mode::Upsert {
            if let Some(surviving) = surviving {
                let deleted = sql.among(table.pairs(&table.key), self.run_rows(batch, [sql.not(surviving)]));
                self.delete(table, "delete the rows that the run deletes", Some(deleted));
            }
            return;
        }
        let absent = |job: &Self, condition| {
            let lacking = sql.lacking(table.pairs(&table.key), job.run_rows(batch, condition));
            sql.all(job.in_the_runs_families().into_iter().chain([lacking]))
        };
        if table.link.is_empty() {
            self.require_survivor(batch);
        }
        self.require_no_rejects(rows, absent(self, None));
        self.delete(table, "delete the rows that the run lacks", absent(self, surviving));
    }

    /// Marks the records that are older than their stored rows, and counts them.
    pub fn skip_older(&mut self, batch: &Source) {
        let table = self.table;
        let skipped = column(RUN, &table.extras.skipped);
        let mark = Query::update().table(local(&batch.name, RUN)).value(table.extras.skipped.clone(), true).take();
        if self.parent().is_some_and(|parent| parent.skips) {
            let text = self.sql.text(mark.clone().and_where(skipped.clone()));
            self.change(table, "count the records of skipped parents", plain(text), Some(Effect::Skipped), Vec::new());
        }
        let version =
            table.target.version.as_ref().and_then(|name| table.columns.iter().find(|column| column.is(name)));
        let Some(version) = version.filter(|_| table.merges() && !table.key.is_empty()) else { return };
        let incoming = match version.ty {
            Type::Text if version.native.is_none() => {
                let by_code_point = if self.sql.is_sqlite() { "{0} COLLATE BINARY" } else { "{0} COLLATE \"C\"" };
                self.sql.fill(by_code_point, [version.run()])
            }
            _ => version.run(),
        };
        let is_older = self.sql.fill("{0} < {1}", [incoming, version.held()]);
        let condition = self.sql.all([table.same_row(), is_older, self.sql.not(skipped)]);
        let text = self.sql.text(mark.clone().from(table.held()).and_where_option(condition));
        self.change(
            table,
            "skip the records that are older than their rows",
            plain(text),
            Some(Effect::Skipped),
            Vec::new(),
        );
    }

    /// The records that are new or differ from their rows, found in one pass. `opens` is one more column.
    pub fn changes(&mut self, batch: &Source, opens: Option<Expr>) -> Source {
        let (table, extras) = (self.table, &self.table.extras);
        let changed = self.sql.any(self.is_new().into_iter().chain(self.differs(table.values())));
        let mut query = self.run_rows(batch, self.live(RUN, table).into_iter().chain(changed));
        query.left_join(table.held(), table.same_row()).exprs(table.columns.iter().map(Column::run));
        query.exprs(table.id.as_ref().map(|_| column(RUN, &extras.record)));
        query.expr_as(self.is_new().unwrap_or(Expr::val(true)), extras.is_new.clone());
        if let Some(opens) = opens {
            query.expr_as(opens, extras.opens.clone());
        }
        let name = self.keep_beside(table, "changes", "the records that are new or differ from their rows", &query);
        self.analyze(&identifier(&name), names(&table.key).chain([extras.is_new.as_str()]));
        Source::table(name)
    }

    /// The join found no stored row.
    pub fn is_new(&self) -> Option<Expr> {
        self.table.key.first().map(|column| column.held().is_null())
    }

    pub fn differs<'c>(&self, columns: impl Iterator<Item = &'c Column<'c>>) -> Option<Expr> {
        let exact = |column: &Column| (self.table.exact(column, column.held()), self.table.exact(column, column.run()));
        let (held, run): (Vec<Expr>, Vec<Expr>) = columns.map(exact).unzip();
        (!held.is_empty()).then(|| self.sql.fill("{0} IS DISTINCT FROM {1}", [row(held), row(run)]))
    }
}
