//! The guards of a key: never NULL, and never twice in the table.

use grainflow_types::{Code, Type};
use sea_query::{Expr, ExprTrait, JoinType, Query, SelectStatement, UnionType};

use super::build::RUN;
use super::job::{Job, Source, Worded};
use super::table::{Column, names};
use crate::script::Guard;
use crate::syntax::Mode;

impl<'j> Job<'j, '_> {
    /// The guards of the target's key that must be asked before the write.
    pub fn key_checks(&self, source: &Source) -> Vec<(&'static str, Guard)> {
        let table = self.table;
        if table.key.is_empty() || self.constraints_guard_key() {
            return Vec::new();
        }
        let mut checks: Vec<_> =
            self.null_keys(source).into_iter().map(|guard| ("no key may be NULL", guard)).collect();
        // What was proved of the run's values need not hold under the table's collation.
        let folds = |column: &Column| column.collation.is_some() || column.native.is_some() || self.may_fold(column);
        if !table.target.key_proved || table.key.iter().any(folds) {
            checks.push((
                "no key may come twice",
                self.repeated(source, self.as_the_table_compares(source), &table.key, Column::run),
            ));
        }
        if table.target.mode == Mode::Append {
            checks.push(("no key may be stored already", self.stored_already(source, &table.key, None)));
        } else if table.merges() && !table.enforces_key() {
            checks.push(("no key may be stored twice", self.stored_twice(source)));
        }
        checks
    }

    /// A new table's constraints see every record, so they can do the guards' work.
    pub fn constraints_guard_key(&self) -> bool {
        let table = self.table;
        // Citus loses the error's code when a worker refuses a NULL.
        let is_unclear = table.shard.is_some() && table.key.iter().any(|column| !column.not_null);
        table.is_missing() && !table.target.deletes && table.target.mode != Mode::History && !is_unclear
    }

    /// The guards that say why an insert or an update of these rows broke a constraint.
    pub fn explanations(&self, source: &Source, condition: Option<Expr>, inserts: bool) -> Vec<Guard> {
        let table = self.table;
        let mut guards = Vec::new();
        if self.constraints_guard_key() {
            guards.extend(self.null_keys(source));
            if self.sql.is_sqlite() && !table.key.is_empty() && !table.target.key_proved {
                let mut rows = self.run_rows(source, condition.clone());
                // The first of two rows may be in the table by now.
                if table.takes_early {
                    rows = self.keys_of_both(table.held_rows([]), rows);
                }
                guards.push(self.repeated(source, rows, &table.key, Column::run));
            }
        }
        let refuses_null = |column: &&Column| column.info.map_or(column.required, |info| info.not_null);
        for column in table.values().filter(|column| !column.not_null).filter(refuses_null) {
            guards.push(self.null_value(source, column, condition.clone()));
        }
        for unique in table.info().iter().flat_map(|info| &info.unique) {
            let mapped = |name: &String| table.columns.iter().find(|column| column.name == *name).cloned();
            let Some(columns) = unique.columns.iter().map(mapped).collect::<Option<Vec<_>>>() else { continue };
            let filled = columns.iter().map(|column| column.run().is_not_null()).chain(condition.clone());
            guards.push(self.repeated(source, self.run_rows(source, filled), &columns, Column::run));
            if inserts {
                guards.push(self.stored_already(source, &columns, condition.clone()));
            }
        }
        guards
    }

    pub fn null_keys(&self, source: &Source) -> Option<Guard> {
        let table = self.table;
        let nulls = table.key.iter().filter(|column| !column.not_null).map(|column| column.run().is_null());
        let rows = self.run_rows(source, [self.sql.any(nulls)?].into_iter().chain(self.unskipped()));
        let guard = self.value_guard(Code::NullKey, source, rows, &table.key, Column::run);
        Some(
            guard.saying(format!("the key of the target `{}` holds a NULL", table.target.name)).helping(
                "a NULL identifies no row: drop such records with `filter`, or give them a value with `coalesce`",
            ),
        )
    }

    pub fn repeated<'c>(
        &self,
        source: &Source,
        mut rows: SelectStatement,
        columns: &[Column<'c>],
        value: fn(&Column<'c>) -> Expr,
    ) -> Guard {
        rows.and_having(Expr::cust("count(*) > 1"));
        let fields = columns.iter().map(|column| column.field.as_str()).collect::<Vec<_>>().join(", ");
        self.value_guard(Code::DuplicateKey, source, rows, columns, value)
            .saying(format!("the target `{}` gets several rows with the same ({fields})", self.table.target.name))
            .helping(&format!("if the rows differ, widen `key` or name their `parent`; if they are duplicates, keep one with a step `dedup: [{fields}]`"))
    }

    fn may_fold(&self, column: &Column) -> bool {
        self.table.is_unknown() && column.ty == Type::Text
    }

    /// The run's keys. A union with none of an unknown table's rows gives them its collation.
    fn as_the_table_compares(&self, source: &Source) -> SelectStatement {
        let rows = self.run_rows(source, self.unskipped());
        if !self.table.key.iter().any(|column| self.may_fold(column)) {
            return rows;
        }
        self.keys_of_both(self.table.held_rows([Expr::val(false)]), rows)
    }

    fn keys_of_both(&self, mut held: SelectStatement, mut run: SelectStatement) -> SelectStatement {
        let key = &self.table.key;
        held.exprs(key.iter().map(Column::held)).union(UnionType::All, run.exprs(key.iter().map(Column::run)).take());
        Query::select().from_subquery(held, RUN).take()
    }

    fn stored_already(&self, source: &Source, columns: &[Column], condition: Option<Expr>) -> Guard {
        let table = self.table;
        let mut rows = self.run_rows(source, condition);
        rows.join(JoinType::Join, table.held(), self.sql.equal(table.pairs(columns)));
        let fields = names(columns).collect::<Vec<_>>().join(", ");
        self.value_guard(Code::DuplicateKey, source, rows, columns, Column::run)
            .saying(format!("the table `{}` already holds a row with the same ({fields})", table.name))
            .helping(&format!("to update such rows, say `mode: upsert` with `key: [{fields}]`; `dedup` sees only the run's own records"))
    }

    fn stored_twice(&self, source: &Source) -> Guard {
        let table = self.table;
        let mut rows = self.run_rows(source, self.live(RUN, table));
        rows.join(JoinType::Join, table.held(), table.same_row());
        self.repeated(source, rows, &table.key, Column::run)
            .saying(format!("the table `{}` holds several rows for one key", table.name))
            .helping("delete the extra rows from the table, or add the columns that tell them apart to `key`")
    }
}
