//! How runs on Postgres take turns. On SQLite, `BEGIN IMMEDIATE` does it.
//!
//! A run locks the *name* of each table, which serves even where the table is still to be created.
//! Those locks are the session's, because taking one inside the transaction would fix its snapshot
//! before the wait. It then locks the targets that exist, against every other writer.

use super::layout::lay_out;
use super::template::quote;
use super::write::spelled;
use crate::catalog::TableName;
use crate::script::Dialect;

/// The tables that a run will touch. With none to write, it locks nothing and creates no file.
#[derive(Debug, Clone, Default)]
pub struct Locks {
    pub writes: Vec<TableName>,
    pub reads: Vec<TableName>,
}

/// The number that stands for a table's name, given expressions for its schema (perhaps NULL) and its own name.
pub fn name_key(schema: &str, name: &str) -> String {
    format!("hashtextextended(lower(concat('grainflow ', coalesce({schema}, current_schema), '.', {name})), 0)")
}

impl Locks {
    /// For psql, before the transaction: locks the names, and sets `:lock_targets` to the statement that locks the tables.
    pub(super) fn for_psql(&self) -> String {
        let text = |text: &str| quote(Dialect::Postgres, text);
        let row = |(table, is_target): (&TableName, bool)| {
            let schema = table.schema.as_deref().map_or("NULL".to_owned(), text);
            format!("({schema}, {}, to_regclass({}), {is_target})", text(&table.name), text(&spelled(table)))
        };
        let tables = self.writes.iter().map(|table| (table, true)).chain(self.reads.iter().map(|table| (table, false)));
        let tables = tables.map(row).collect::<Vec<_>>().join(", ");
        let tables = format!("(VALUES {tables}) AS wanted (given_schema, given_name, found, is_target)");
        let key = name_key("nspname, given_schema", "given_name");
        let names = format!(
            "SELECT count(CASE WHEN is_target THEN pg_advisory_lock(key) ELSE pg_advisory_lock_shared(key) END) AS locked \
             FROM (SELECT {key} AS key, is_target FROM {tables} LEFT JOIN pg_class ON pg_class.oid = found \
             LEFT JOIN pg_namespace ON pg_namespace.oid = relnamespace ORDER BY 1, 2 DESC) AS in_order"
        );
        let targets: Vec<String> =
            self.writes.iter().map(|table| format!("to_regclass({})", text(&spelled(table)))).collect();
        let statement = format!(
            "SELECT coalesce('LOCK TABLE ' || nullif(concat_ws(', ', {}), '') || ' IN EXCLUSIVE MODE', '') AS lock_targets",
            targets.join(", ")
        );
        format!("{} \\gset\n{} \\gset", lay_out(&names), lay_out(&statement))
    }
}
