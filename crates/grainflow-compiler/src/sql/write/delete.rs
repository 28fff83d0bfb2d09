//! Deleting rows with their children, and the deletes that must be allowed first.

use grainflow_types::Code;
use sea_query::{Expr, ExprTrait, Query, SelectStatement};

use super::Rows;
use super::build::{HELD, OWNER, RUN, column, list, local, spelled, stored};
use super::create::anonymous_block;
use super::fit::unmapped;
use super::job::{Job, Source, Worded, plain};
use super::table::{Column, Table, names, table_name};
use crate::catalog::{ForeignKey, TableName};
use crate::script::{Action, Effect};
use crate::sql::layout::indent;
use crate::sql::template::{identifier, render};
use crate::syntax::Mode;

const FEW_PARENTS: u64 = 20;
const ALLOW: &str = "if that is meant, say `allow_deletes: true` in the target";

impl<'j> Job<'j, '_> {
    /// `replace`: empties the table and all those below it.
    pub fn clear(&mut self, batch: &Source) {
        self.require_survivor(batch);
        if self.emptied[self.index].is_none() {
            self.clear_table(self.table);
        }
    }

    /// Targets that are replaced later, and refer to `table` as facts do to a dimension, must be emptied before it.
    fn clear_referrers(&mut self, table: &Table) {
        let tables = self.tables;
        let refers = |other: &Table| {
            other.info().is_some_and(|info| table.referenced_by().iter().any(|link| link.table == info.name))
        };
        for mut top in (0..tables.len()).filter(|&other| refers(&tables[other])) {
            while let Some(link) = &tables[top].target.parent {
                top = link.target;
            }
            let other = &tables[top];
            if top > self.index
                && other.target.mode == Mode::Replace
                && !other.is_missing()
                && self.emptied[top].is_none()
            {
                let comment = format!("note the rows of {}, which is emptied first", other.name);
                self.emptied[top] =
                    Some(self.keep("emptied", &comment, other.held_rows([]).expr_as(Expr::val(1), "one")));
                self.clear_table(other);
            }
        }
    }

    fn clear_table(&mut self, table: &'j Table<'j>) {
        self.clear_referrers(table);
        let mut indexes = Vec::new();
        for &child in &table.children {
            // SQLite finds nothing in an emptied table at once. Postgres reads its dead rows.
            if !self.sql.is_sqlite() && !table.is_missing() {
                indexes.extend(self.index_for_now(&self.tables[child], table.held_rows([])));
            }
            self.clear_table(&self.tables[child]);
        }
        if table.is_missing() {
            return;
        }
        for lost in unmapped(table).filter(|held| !held.computed && !table.allows_deletes) {
            let filled = table.held_rows([column(HELD, &lost.name).is_not_null()]);
            let message = format!(
                "`replace` would lose the values of `{}`, a column of `{}` that the flow does not map",
                lost.name, table.name
            );
            let guard = self.count_guard(Code::UnsafeDelete, filled, "values").saying(message);
            let guard = guard.helping(&format!("`mode: sync` keeps them; {ALLOW}"));
            self.push(table, "unmapped columns must be empty", Action::Guard(guard));
        }
        self.delete_own(table, "delete every row", None);
        self.require_deleted(table, None);
        indexes.into_iter().for_each(|index| self.drop_index(&index));
    }

    /// Deletes the stored rows that meet `condition`, after their children.
    pub fn delete(&mut self, table: &Table, comment: &str, condition: Option<Expr>) {
        let tables = self.tables;
        let children: Vec<&Table> =
            table.children.iter().map(|&child| &tables[child]).filter(|child| !child.is_missing()).collect();
        let mut indexes = Vec::new();
        if !children.is_empty() {
            let mut doomed = table.held_rows(condition.clone());
            doomed.exprs(table.identity().iter().map(Column::held));
            let gone = self.keep_beside(table, "gone", &format!("the rows to delete from {}", table.name), &doomed);
            self.analyze(&identifier(&gone), names(&table.identity()));
            for child in children {
                indexes.extend(self.index_for_now(child, self.sql.rows(local(&gone, OWNER), [])));
                let pairs = child.link.iter().map(|(own, theirs)| (child.matched(own), column(OWNER, &theirs.name)));
                let orphaned = self.sql.among(pairs.collect(), self.sql.rows(local(&gone, OWNER), []));
                self.delete(child, "delete the children of deleted rows", Some(orphaned));
            }
        }
        self.delete_own(table, comment, condition);
        indexes.into_iter().for_each(|index| self.drop_index(&index));
    }

    /// Deleting a parent makes the engine look for its children. Where no index serves that, as in a
    /// table that `create` made, it would read them all for each parent, so one is made for the while.
    fn index_for_now(&mut self, child: &Table, mut doomed: SelectStatement) -> Option<TableName> {
        let (info, foreign_key) = (child.info()?, child.foreign_key());
        let is_linked = |column: &String| names(&foreign_key).any(|name| name == column);
        let is_checked = info.references.iter().any(|link| link.columns.iter().all(is_linked));
        if !is_checked || info.indexed.iter().any(is_linked) || child.shard.is_some() {
            return None;
        }
        let index =
            TableName { name: self.out.names.fresh(&format!("_{}_for_now", child.name.name)), ..child.name.clone() };
        let mut text = format!(
            "CREATE INDEX {} ON {} ({})",
            identifier(&index.name),
            spelled(&child.name),
            list(names(&foreign_key))
        );
        if !self.sql.is_sqlite() {
            // Dropping it blocks the table's readers until the commit, which a few scans are not worth.
            let many = render(self.sql.0, doomed.expr(Expr::val(1)).offset(FEW_PARENTS));
            text = anonymous_block(&format!(
                "BEGIN\n  IF EXISTS ({many}) THEN\n    {text};\n  END IF;\nEXCEPTION WHEN insufficient_privilege THEN NULL; END"
            ));
        }
        self.change(child, "index the foreign key while parents are deleted", plain(text), None, Vec::new());
        Some(index)
    }

    fn drop_index(&mut self, index: &TableName) {
        self.execute("leave the child table as it was", format!("DROP INDEX IF EXISTS {}", spelled(index)));
    }

    fn delete_own(&mut self, table: &Table, comment: &str, condition: Option<Expr>) {
        let is_child = |link: &ForeignKey| {
            table.children.iter().any(|&child| self.tables[child].info().is_some_and(|info| info.name == link.table))
        };
        let outside =
            table.referenced_by().iter().filter(|link| link.cascades && !table.allows_deletes && !is_child(link));
        for link in outside.collect::<Vec<_>>() {
            self.require_no_cascade(table, link, condition.clone());
        }
        let text = self.sql.text(Query::delete().from_table(table.held()).and_where_option(condition));
        self.change(table, comment, plain(text), Some(Effect::Deleted), Vec::new());
    }

    fn require_no_cascade(&mut self, table: &Table, link: &ForeignKey, doomed: Option<Expr>) {
        let (sql, other) = (self.sql, table_name(&link.table, self.sql));
        let pairs = link
            .columns
            .iter()
            .zip(&link.parent_columns)
            .map(|(own, theirs)| (column(HELD, own), column(HELD, theirs)));
        let mut conditions = vec![sql.among(pairs.collect(), table.held_rows(doomed.clone()))];
        if other == table.name {
            // A row that goes anyway is not lost by the cascade.
            let Some(doomed) = doomed else { return };
            conditions.push(sql.fill("{0} IS NOT TRUE", [doomed]));
        }
        let message = format!(
            "deleting rows of `{}` would cascade to rows of `{other}`, which the flow does not delete",
            table.name
        );
        let guard = self.count_guard(Code::UnsafeDelete, sql.rows(stored(&other, HELD), conditions), "rows");
        self.push(table, "no delete may cascade", Action::Guard(guard.saying(message).helping(ALLOW)));
    }

    /// Rows that a trigger kept from being deleted would be there twice once they are inserted again.
    pub fn require_deleted(&mut self, table: &Table, condition: Option<Expr>) {
        if table.may_discard() {
            let guard = self
                .count_guard(Code::Conflict, table.held_rows(condition), "rows")
                .saying(format!("a trigger kept rows of `{}` that the run replaces", table.name))
                .helping("give the target a `key`, and say `mode: upsert`");
            self.push(table, "they must be gone", Action::Guard(guard));
        }
    }

    /// An empty feed is more often a failed export than the truth.
    pub fn require_survivor(&mut self, batch: &Source) {
        let table = self.table;
        if table.allows_deletes || table.is_missing() {
            return;
        }
        let survivors = self.sql.subquery(self.run_rows(batch, self.surviving(RUN, table)).expr(Expr::val(1)));
        let held = self.emptied[self.index].as_ref().map_or(table.held(), |noted| local(noted, HELD));
        let emptied = self.sql.rows(held, [self.sql.fill("NOT EXISTS {0}", [survivors])]);
        let message = format!("the run has no rows for `{}`, and would delete all that it holds", table.name);
        let guard = self.count_guard(Code::UnsafeDelete, emptied, "rows").saying(message).helping(ALLOW);
        self.guard("it must not be emptied", guard);
    }

    /// Under `sync`, a row may seem `absent` only because its record was rejected.
    pub fn require_no_rejects(&mut self, rows: &Rows, absent: Option<Expr>) {
        let table = self.table;
        if table.target.mode != Mode::Sync || table.allows_deletes || rows.rejects.is_empty() {
            return;
        }
        let name = self.out.names.fresh("_rejected");
        let rejected: Vec<String> =
            rows.rejects.iter().map(|query| format!("EXISTS (\n{}\n)", indent(query))).collect();
        let query = format!("SELECT 1 AS one WHERE {}", rejected.join(" OR "));
        let with = plain(format!("WITH {} AS (\n{}\n)\n", identifier(&name), indent(&query)));
        let any = self.sql.subquery(self.sql.rows(local(&name, OWNER), []).expr(Expr::val(1)));
        let doomed = table.held_rows([self.sql.fill("EXISTS {0}", [any])].into_iter().chain(absent));
        let shown = if table.key.is_empty() { table.foreign_key() } else { table.key.clone() };
        let guard = self
            .value_guard(Code::UnsafeDelete, &Source { with, ..Source::default() }, doomed, &shown, Column::held)
            .saying(format!("`sync` would delete rows of `{}` while records upstream were rejected", table.name))
            .helping(&format!("mend the rejected records, since the rows may be theirs; {ALLOW}"));
        self.guard("nothing may be deleted while records were rejected", guard);
    }
}
