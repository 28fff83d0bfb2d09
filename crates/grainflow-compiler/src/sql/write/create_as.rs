//! A new Postgres table, made from its rows in one statement.
//!
//! Unlike INSERT, CREATE TABLE AS writes in bulk and may run its query in parallel.

use grainflow_types::Type;

use super::build::{RUN, spelled};
use super::job::{Job, Source, plain};
use crate::script::Effect;
use crate::sql::expr::stored_type;
use crate::sql::layout::lay_out;
use crate::sql::template::identifier;

impl Job<'_, '_> {
    /// Whether the table's columns are just those of its rows.
    pub fn can_create_as(&self) -> bool {
        let table = self.table;
        let is_plain = table.columns.iter().all(|column| column.native.is_none() && column.collation.is_none());
        let adds_columns = table.id.is_some() || table.validity.is_some();
        !self.sql.is_sqlite() && table.is_missing() && table.shard.is_none() && is_plain && !adds_columns
    }

    pub fn create_as(&mut self, source: &Source) {
        let table = self.table;
        let mut query = self.run_rows(source, self.live(RUN, table));
        for column in &table.columns {
            let value = self.sql.cast(column.run(), &stored_type(self.sql.0, column.ty));
            // Staged text sorts by code point, but a table's own sorts as its database does.
            let value = if column.ty == Type::Text { self.sql.collate(value, "default") } else { value };
            query.expr_as(value, column.name.clone());
        }
        let mut sql = source.before(self.sql.text(&query));
        sql.text = format!("CREATE TABLE {} AS\n{}", spelled(&table.name), sql.text);
        self.change(table, "create the table with its rows", sql, Some(Effect::Inserted), Vec::new());
        self.require_values(source);
    }

    /// The reader fills it with COPY.
    pub fn is_copied_into(&self) -> bool {
        self.table.takes_early && !self.sql.is_sqlite()
    }

    /// Adds NOT NULL to a table that has its rows.
    pub fn require_values(&mut self, source: &Source) {
        let table = self.table;
        let required = table.columns.iter().filter(|column| column.required);
        let changes: Vec<String> =
            required.map(|column| format!("ALTER {} SET NOT NULL", identifier(&column.name))).collect();
        if !changes.is_empty() {
            let text = lay_out(&format!("ALTER TABLE {} {}", spelled(&table.name), changes.join(", ")));
            let explanations = self.explanations(source, self.live(RUN, table), true);
            self.change(table, "require its values", plain(text), None, explanations);
        }
    }
}
