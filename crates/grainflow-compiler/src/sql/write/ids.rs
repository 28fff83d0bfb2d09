//! Generated ids, and the sequences that give them.

use sea_query::{Expr, Query};

use super::build::{RUN, column, spelled};
use super::job::Job;
use super::table::Column;
use crate::sql::layout::lay_out;
use crate::sql::template::{identifier, quote, render_expr};

impl Job<'_, '_> {
    /// On SQLite, the highest id that the table has given. It is noted before any row is deleted,
    /// since a table without AUTOINCREMENT would give a deleted row's id again.
    pub fn last_id(&mut self) -> Option<Expr> {
        let table = self.table;
        let id = table.id.as_ref().filter(|_| self.sql.is_sqlite() && !table.is_missing())?;
        let mut last = self.sql.subquery(table.held_rows([]).expr(self.sql.fill("coalesce(max({0}), 0)", [id.held()])));
        if table.is_unknown() {
            let name = identifier(&self.out.names.fresh("_numbered"));
            self.execute(
                "make sure that sqlite_sequence exists",
                format!("CREATE TABLE {name} (id INTEGER PRIMARY KEY AUTOINCREMENT)"),
            );
            self.execute("which outlasts the table that made it", format!("DROP TABLE {name}"));
        }
        if id.info.is_none_or(|info| info.sequence.is_some()) {
            let given =
                "max({0}, (SELECT coalesce(max(seq), 0) FROM main.sqlite_sequence WHERE name = {1} COLLATE NOCASE))";
            last = self.sql.fill(given, [last, Expr::val(table.name.name.as_str())]);
        }
        let name = self.keep("last_id", "the highest id given so far", Query::select().expr_as(last, "id"));
        Some(self.sql.subquery(Query::select().column("id").from(name)))
    }

    /// The id of a new row, in a query that is in record order.
    pub fn next_id(&self, id: &Column, last_id: Option<Expr>) -> Expr {
        let place = self.sql.place(Vec::new(), column(RUN, &self.table.extras.record));
        match last_id {
            Some(last_id) => self.sql.fill("{0} + {1}", [last_id, place]),
            None if self.sql.is_sqlite() => place,
            None => self.sql.fill("nextval({0})", [self.sequence(id)]),
        }
    }

    fn sequence(&self, column: &Column) -> Expr {
        match column.info.and_then(|info| info.sequence.as_deref()) {
            Some(sequence) => Expr::val(sequence),
            None => self.sql.fill(
                "(SELECT pg_get_serial_sequence({0}, {1})::regclass)",
                [Expr::val(spelled(&self.table.name)), Expr::val(column.name.as_str())],
            ),
        }
    }

    /// Postgres leaves a sequence behind when its column is given values. It is only ever moved forward.
    pub fn move_sequences(&mut self) {
        let (table, dialect) = (self.table, self.sql.0);
        for column in table.columns.iter().filter(|_| !table.sql.is_sqlite()) {
            let Some(sequence) = column.info.and_then(|info| info.sequence.as_deref()) else { continue };
            let highest = self.sql.subquery(table.held_rows([]).expr(self.sql.fill("max({0})", [column.held()])));
            let text = format!(
                "SELECT setval({}, highest) FROM {sequence}, {} AS written (highest) WHERE highest >= last_value",
                quote(dialect, sequence),
                render_expr(dialect, &highest),
            );
            self.execute(&format!("move the sequence of {} past its values", column.name), lay_out(&text));
        }
    }
}
