//! The run's rows for one target: linked to their parents, and gathered where they are read twice.

use grainflow_types::Type;
use sea_query::{Expr, JoinType, Order, Query, SelectStatement};

use super::Rows;
use super::build::{OWNER, RUN, column, list, local, select_as, working};
use super::citus;
use super::job::{Job, Source};
use super::table::{Column, Table, names};
use crate::script::Sql;
use crate::sql::layout::{indent, lay_out};
use crate::sql::template::{identifier, postgres_type};
use crate::syntax::Mode;

/// A column of a temporary table, and what fills it.
pub struct Slot {
    pub name: String,
    pub declared: String,
    pub value: Expr,
}

impl<'j> Job<'j, '_> {
    /// The rows with their foreign keys, and without the children of deleted records.
    pub fn source(&mut self, rows: &Rows) -> Source {
        let table = self.table;
        let mut name = self.out.names.fresh(&format!("_{}_rows", table.target.name));
        let mut text = format!("WITH {} AS (\n{}\n)", identifier(&name), indent(&rows.query.text));
        let mut linked = Query::select().from(local(&name, RUN)).take();
        let is_joined = self.join_parents(&mut linked, rows);
        let values = self.incoming(rows);
        let in_order =
            table.columns.iter().map(|own| &own.name).eq(table.target.columns.iter().map(|mapped| &mapped.name));
        let mut bare =
            (in_order && values.len() == table.columns.len() && rows.parent.is_none()).then(|| rows.query.clone());
        if is_joined || values.iter().any(|(name, value)| *value != column(RUN, name)) {
            bare = None;
            values.into_iter().for_each(|(name, value)| select_as(&mut linked, value, name));
            name = self.out.names.fresh(&format!("_{}_linked", table.target.name));
            text += &format!(",\n{} AS (\n{}\n)", identifier(&name), indent(&self.sql.text(&linked)));
        }
        Source { name, bare, with: Sql { text: text + "\n", hazards: rows.query.hazards.clone() }, numbered: false }
    }

    fn incoming(&self, rows: &Rows) -> Vec<(&'j str, Expr)> {
        let (table, extras) = (self.table, &self.table.extras);

        let mut values: Vec<(&str, Expr)> = Vec::new();
        for own in &table.columns {
            let is_mapped = table.target.columns.iter().any(|mapped| mapped.name == own.field);
            values.push(match table.link.iter().find(|(link, _)| link.name == own.name && !is_mapped) {
                Some((_, theirs)) => (&own.name, column(OWNER, &theirs.name)),
                None => (&own.name, self.as_native(own, column(RUN, &own.field))),
            });
        }
        values.extend(rows.record.as_ref().map(|record| (extras.record.as_str(), column(RUN, record))));
        values.extend(rows.delete.as_ref().map(|delete| (extras.deleted.as_str(), column(RUN, delete))));
        if table.skips {
            let inherited = self.parent().filter(|parent| parent.skips);
            let skipped = inherited.map_or(Expr::val(false), |parent| column(OWNER, &parent.extras.skipped));
            values.push((&extras.skipped, skipped));
        }
        values
    }

    fn as_native(&self, column: &Column, value: Expr) -> Expr {
        match column.native {
            Some(native) => self.sql.cast(value, native),
            None => value,
        }
    }

    /// Joins each row to its parent, where that gives it an id or decides its fate.
    fn join_parents(&self, query: &mut SelectStatement, rows: &Rows) -> bool {
        let (Some(parent), Some(parents)) = (self.parent(), self.parents) else { return false };
        let pairs = match &rows.parent {
            Some(record) => vec![(column(OWNER, &parent.extras.record), column(RUN, record))],
            None if parent.skips || parent.drops => {
                // Without the sign, the row's affinity could keep SQLite from indexing the parents.
                let template = if self.sql.is_sqlite() { "+{0}" } else { "{0}" };
                let pair = |(own, theirs): &(Column, Column)| {
                    let value = self.as_native(theirs, column(RUN, &own.field));
                    (column(OWNER, &theirs.name), self.sql.fill(template, [value]))
                };
                self.table.link.iter().map(pair).collect()
            }
            None => return false,
        };
        // CROSS JOIN fixes SQLite's order of the loops, and sea-query prints no ON after it.
        match self.sql.is_sqlite() {
            true => query.cross_join(local(parents, OWNER)).cond_where(self.sql.equal(pairs)),
            false => query.join(JoinType::Join, local(parents, OWNER), self.sql.equal(pairs)),
        };
        query.and_where_option(self.surviving(OWNER, parent));
        true
    }

    /// Gathers the rows in a temporary table. New parents get their ids here, so that children can find them.
    pub fn batch(&mut self, source: &Source, last_id: Option<Expr>) -> Source {
        let table = self.table;
        let mut slots: Vec<Slot> = table.columns.iter().map(|own| self.slot(own, own.run())).collect();
        slots.extend(self.working_slots());
        let mut query = self.run_rows(source, []);
        let id = table.id.as_ref().filter(|_| !table.merges() && !table.children.is_empty());
        if let Some(id) = id {
            slots.push(self.slot(id, self.next_id(id, last_id)));
            query.order_by_expr(column(RUN, &table.extras.record), Order::Asc);
        }
        let name = self.gather("batch", "the rows of this run", slots, source, query);
        if table.merges() || table.target.mode == Mode::Append && !table.key.is_empty() || self.serves_children() {
            let extras: Vec<String> = self.working_slots().into_iter().map(|slot| slot.name).collect();
            let matched = names(&table.key).chain(table.link.iter().map(|(own, _)| own.name.as_str()));
            self.analyze(&identifier(&name), matched.chain(extras.iter().map(String::as_str)));
        }
        Source { numbered: id.is_some(), ..Source::table(name) }
    }

    /// The columns that a row has besides the table's: its place in the run, and its fate.
    pub fn working_slots(&self) -> Vec<Slot> {
        let (table, sqlite) = (self.table, self.sql.is_sqlite());
        let (record, flag) = if sqlite { (" INTEGER PRIMARY KEY", "") } else { (" bigint", " boolean") };
        [
            (table.has_record, &table.extras.record, record),
            (table.target.deletes, &table.extras.deleted, flag),
            (table.skips, &table.extras.skipped, flag),
        ]
        .into_iter()
        .filter(|(wanted, ..)| *wanted)
        .map(|(_, name, declared)| Slot { name: name.clone(), declared: declared.to_owned(), value: column(RUN, name) })
        .collect()
    }

    /// On SQLite it has no type: only then can any index of the target be searched for its values.
    pub fn slot(&self, column: &Column, value: Expr) -> Slot {
        let mut declared = String::new();
        if !self.sql.is_sqlite() {
            declared = format!(" {}", column.native.unwrap_or(postgres_type(column.ty)));
        }
        if let Some(collation) = column.collation.filter(|_| column.ty == Type::Text) {
            declared += &format!(" COLLATE {}", identifier(collation));
        }
        Slot { name: working(&column.name), declared, value }
    }

    pub fn gather(
        &mut self,
        role: &str,
        comment: &str,
        slots: Vec<Slot>,
        source: &Source,
        mut query: SelectStatement,
    ) -> String {
        let name = self.temporary_name(role);
        let table = identifier(&name);
        let declared: Vec<String> = slots.iter().map(|slot| identifier(&slot.name) + &slot.declared).collect();
        self.execute(
            &format!("room for {comment}"),
            lay_out(&format!("{} {table} ({})", citus::create_working(self.table), declared.join(", "))),
        );
        self.spread(self.table, &table);
        let head = lay_out(&format!("INSERT INTO {table} ({})", list(slots.iter().map(|slot| slot.name.as_str()))));
        let mut sql = match &source.bare {
            Some(bare) if slots.len() == self.table.columns.len() => bare.clone(),
            _ => source.before(self.sql.text(query.exprs(slots.into_iter().map(|slot| slot.value)))),
        };
        sql.text = format!("{head}\n{}", sql.text);
        // Citus has no place for a row whose distribution column is NULL.
        let has_no_place = self.null_keys(source).filter(|_| self.table.shard.is_some() && !source.name.is_empty());
        self.change(self.table, comment, sql, None, has_no_place.into_iter().collect());
        name
    }

    pub fn parent(&self) -> Option<&'j Table<'j>> {
        self.table.target.parent.as_ref().and_then(|link| self.tables.get(link.target))
    }

    /// The record of `table` is to be written: it is neither a deletion nor skipped.
    pub fn live(&self, alias: &'static str, table: &Table) -> Option<Expr> {
        let flags = [(table.target.deletes, &table.extras.deleted), (table.skips, &table.extras.skipped)];
        self.sql.all(flags.into_iter().filter(|(has, _)| *has).map(|(_, flag)| self.sql.not(column(alias, flag))))
    }

    /// The record of `table` deletes nothing.
    pub fn surviving(&self, alias: &'static str, table: &Table) -> Option<Expr> {
        let stays = table.target.deletes.then(|| self.sql.not(column(alias, &table.extras.deleted)))?;
        self.sql.any([stays].into_iter().chain(table.skips.then(|| column(alias, &table.extras.skipped))))
    }

    pub fn unskipped(&self) -> Option<Expr> {
        self.table.skips.then(|| self.sql.not(column(RUN, &self.table.extras.skipped)))
    }
}
