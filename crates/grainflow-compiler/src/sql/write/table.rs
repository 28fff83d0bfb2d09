//! A target beside its table: what the columns are called there, and how their values compare.

use grainflow_types::Type;
use sea_query::{Expr, SelectStatement, TableRef};

use super::build::{Build, HELD, RUN, column, stored};
use super::citus;
use crate::catalog::{ColumnInfo, ForeignKey, Limit, TableInfo, TableName, TableState};
use crate::graph::{Early, TableTarget, TargetColumn};
use crate::script::Dialect;
use crate::sql::names::Names;
use crate::sql::sqlite::digits::FLOAT_DIGITS;
use crate::syntax::Mode;

pub struct Table<'a> {
    pub target: &'a TableTarget,
    pub sql: Build,
    pub name: TableName,
    /// What the flow writes: a generated foreign key, then the target's columns.
    pub columns: Vec<Column<'a>>,
    pub id: Option<Column<'a>>,
    /// Under `history`: `valid_from`, `valid_to` and `is_current`.
    pub validity: Option<[Column<'a>; 3]>,
    pub key: Vec<Column<'a>>,
    /// The foreign key: each of its columns, and the parent's.
    pub link: Vec<(Column<'a>, Column<'a>)>,
    pub children: Vec<usize>,
    /// Its rows carry their record's number: for ids in record order, or for children to find them by.
    pub has_record: bool,
    /// On Citus, the column by which it is spread over the workers.
    pub shard: Option<Column<'a>>,
    /// `version`, here or in a parent, can skip a record.
    pub skips: bool,
    /// `delete_when`, here or in a parent, can keep a record from being written.
    pub drops: bool,
    /// It, or a parent, says `allow_deletes`.
    pub allows_deletes: bool,
    /// It is created first, and takes its rows while a file is read.
    pub takes_early: bool,
    pub extras: Extras,
}

#[derive(Clone)]
pub struct Column<'a> {
    /// Its name in the flow.
    pub field: String,
    /// Its name in the table and the batch.
    pub name: String,
    pub ty: Type,
    pub not_null: bool,
    pub required: bool,
    pub info: Option<&'a ColumnInfo>,
    /// The Postgres type that its text must be cast to, such as `uuid`.
    pub native: Option<&'a str>,
    /// What decides which of its values are equal: its own collation, or its parent column's.
    pub collation: Option<&'a str>,
}

/// The names of the working columns, which no column of the table has.
pub struct Extras {
    pub record: String,
    pub deleted: String,
    pub skipped: String,
    pub is_new: String,
    pub opens: String,
    pub place: String,
    pub balance: String,
}

impl<'a> Table<'a> {
    pub fn all(targets: &'a [TableTarget], dialect: Dialect, distributed: bool) -> Vec<Table<'a>> {
        let mut tables: Vec<Table> = Vec::new();
        for (index, target) in targets.iter().enumerate() {
            let mut parent = target.parent.as_ref().and_then(|link| tables.get_mut(link.target));
            if let Some(parent) = &mut parent {
                parent.children.push(index);
                parent.has_record |= target.parent.as_ref().is_some_and(|link| link.generated);
            }
            let table = Table::new(target, parent.as_deref(), Build(dialect), distributed);
            tables.push(table);
        }
        tables
    }

    fn new(target: &'a TableTarget, parent: Option<&Table<'a>>, sql: Build, distributed: bool) -> Table<'a> {
        let info = target.state.info();
        let added = |name: &str, ty, required| Column::added(name, ty, required, info, sql);
        let mut columns: Vec<Column> = target.columns.iter().map(|mapped| Column::new(mapped, info, sql)).collect();
        let link = parent.map_or(Vec::new(), |parent| link(target, parent, &mut columns));
        let mut key: Vec<Column> = Vec::new();
        let linked = link.iter().map(|(own, _)| &own.field).filter(|_| !target.key.is_empty());
        for name in linked.chain(&target.key) {
            if let Some(column) = columns.iter_mut().find(|column| column.is(name)) {
                column.required = true;
                key.extend(Some(column.clone()).filter(|_| !key.iter().any(|known| known.is(name))));
            }
        }
        let shard = citus::shard_name(target, parent, &link).filter(|_| distributed);
        let shard = shard.and_then(|name| columns.iter().find(|column| column.is(&name))).cloned();
        let id = target.id.as_ref().map(|name| added(name, Type::Integer, true));
        let validity = (target.mode == Mode::History).then(|| {
            let ty = target.effective.as_ref().map_or(Type::TimestampTz, |effective| effective.ty);
            [added("valid_from", ty, true), added("valid_to", ty, false), added("is_current", Type::Boolean, true)]
        });
        let holds_versions = target.version.is_some() && !key.is_empty() && target.state != TableState::Missing;
        Table {
            name: table_name(info.map_or(&target.table, |info| &info.name), sql),
            extras: Extras::beside(columns.iter().chain(&id)),
            skips: holds_versions || parent.is_some_and(|parent| parent.skips),
            drops: target.deletes || parent.is_some_and(|parent| parent.drops),
            allows_deletes: target.allow_deletes || parent.is_some_and(|parent| parent.allows_deletes),
            children: Vec::new(),
            takes_early: false,
            has_record: target.id.is_some(),
            target,
            sql,
            columns,
            id,
            validity,
            key,
            link,
            shard,
        }
    }

    pub fn info(&self) -> Option<&'a TableInfo> {
        self.target.state.info()
    }

    pub fn is_missing(&self) -> bool {
        self.target.state == TableState::Missing
    }

    pub fn is_unknown(&self) -> bool {
        self.target.state == TableState::Unknown
    }

    /// It takes any only if it is new, as are its relatives, and its columns are just those of its rows.
    pub fn early_rows(&self, tables: &[Table]) -> Early {
        let parent = self.target.parent.as_ref().map(|link| &tables[link.target]);
        let mut relatives = parent.into_iter().chain(self.children.iter().map(|child| &tables[*child]));
        let is_plain = |table: &Table| table.is_missing() && !(table.has_record || table.drops || table.skips);
        let as_mapped = self.columns.len() == self.target.columns.len()
            && self.columns.iter().all(|column| column.native.is_none() && column.collation.is_none());
        let can_overflow =
            |column: &Column| matches!(column.ty, Type::Decimal { precision, .. } if precision > FLOAT_DIGITS);
        match () {
            () if !(is_plain(self) && relatives.all(is_plain) && as_mapped && self.validity.is_none()) => Early::None,
            // COPY computes nothing.
            () if !self.sql.is_sqlite() => Early::Copies,
            () if self.key.is_empty() => Early::Any,
            // For a statement that can raise an error, SQLite would save each page of the key's index, batch after batch.
            () if self.columns.iter().any(can_overflow) => Early::None,
            () => Early::Copies,
        }
    }

    /// The run's rows are matched with stored ones.
    pub fn merges(&self) -> bool {
        !self.is_missing() && matches!(self.target.mode, Mode::Upsert | Mode::Sync | Mode::History)
    }

    /// Something in the table may discard a row without an error.
    pub fn may_discard(&self) -> bool {
        self.is_unknown() || self.info().is_some_and(|info| info.has_triggers)
    }

    pub fn referenced_by(&self) -> &'a [ForeignKey] {
        self.info().map_or(&[], |info| &info.referenced_by)
    }

    /// A constraint of the existing table keeps its key from occurring twice.
    pub fn enforces_key(&self) -> bool {
        let enforced = |name: &String| self.key.iter().any(|key| key.name == *name && !key.borrows_collation());
        self.info().is_some_and(|info| info.unique.iter().any(|unique| unique.columns.iter().all(enforced)))
    }

    pub fn every_column(&self) -> impl Iterator<Item = &Column<'a>> {
        self.id.iter().chain(&self.columns).chain(self.validity.iter().flatten())
    }

    /// The mapped columns outside the key.
    pub fn values(&self) -> impl Iterator<Item = &Column<'a>> {
        self.columns.iter().filter(|column| !self.key.iter().any(|key| key.name == column.name))
    }

    pub fn foreign_key(&self) -> Vec<Column<'a>> {
        self.link.iter().map(|(own, _)| own.clone()).collect()
    }

    /// The generated column, whether or not the run gives its values.
    pub fn generated(&self) -> Option<&Column<'a>> {
        self.id.as_ref().or(self.given_id())
    }

    pub fn given_id(&self) -> Option<&Column<'a>> {
        self.columns.iter().find(|column| self.target.given_id.as_ref() == Some(&column.field))
    }

    /// The columns that its children refer to.
    pub fn identity(&self) -> Vec<Column<'a>> {
        self.generated().map_or_else(|| self.key.clone(), |id| self.shard.iter().chain([id]).cloned().collect())
    }

    pub fn held(&self) -> TableRef {
        stored(&self.name, HELD)
    }

    pub fn held_rows(&self, conditions: impl IntoIterator<Item = Expr>) -> SelectStatement {
        self.sql.rows(self.held(), conditions)
    }

    /// A stored value, in the form in which it is matched.
    pub fn matched(&self, column: &Column) -> Expr {
        match column.collation.filter(|_| column.borrows_collation()) {
            Some(collation) => self.sql.collate(column.held(), collation),
            None => column.held(),
        }
    }

    /// Each column as it is stored, and as the run has it.
    pub fn pairs(&self, columns: &[Column]) -> Vec<(Expr, Expr)> {
        columns.iter().map(|column| (self.matched(column), column.run())).collect()
    }

    /// The stored row is that of the run's record: under `history`, the current one.
    pub fn same_row(&self) -> Expr {
        let current = self.validity.as_ref().map(|[.., is_current]| is_current.held());
        let same_key = self.sql.equal(self.pairs(&self.key));
        self.sql.all([same_key.clone()].into_iter().chain(current)).unwrap_or(same_key)
    }

    /// The value in a form that is equal only to the very same value, whatever the column takes as equal.
    pub fn exact(&self, column: &Column, value: Expr) -> Expr {
        let sql = self.sql;
        let collated = column.ty == Type::Text && (self.is_unknown() || column.collation.is_some());
        match column.info {
            _ if sql.is_sqlite() && collated => sql.fill("{0} COLLATE BINARY", [value]),
            _ if sql.is_sqlite() => value,
            _ if collated || column.native.is_some() => sql.fill("{0}::text COLLATE \"C\"", [value]),
            info if column.ty == Type::Json && info.is_none_or(|info| info.declared != "jsonb") => {
                sql.fill("{0}::jsonb", [value])
            }
            Some(info) if column.ty.is_number() && (info.ty == Some(Type::Float) || column.ty == Type::Float) => {
                if info.declared == "double precision" { value } else { sql.cast(value, &info.declared) }
            }
            _ => value,
        }
    }
}

/// The foreign key. The columns of it that the flow does not map are added to `columns`.
fn link<'a>(
    target: &'a TableTarget,
    parent: &Table<'a>,
    columns: &mut Vec<Column<'a>>,
) -> Vec<(Column<'a>, Column<'a>)> {
    let Some(given) = &target.parent else { return Vec::new() };
    let mut names: Vec<(&str, &str)> =
        citus::linked_shard(target, parent).filter(|_| parent.id.is_some()).into_iter().collect();
    names.extend(given.columns.iter().map(|(own, theirs, _)| (own.as_str(), theirs.as_str())));
    let mut link = Vec::new();
    for (own, theirs) in names {
        let Some(theirs) = parent.every_column().find(|column| column.is(theirs)) else { continue };
        if !columns.iter().any(|column| column.is(own)) {
            columns.insert(
                link.len().min(columns.len()),
                Column::added(own, theirs.ty, true, target.state.info(), parent.sql),
            );
        }
        for own in columns.iter_mut().filter(|column| column.is(own)) {
            own.follow(theirs);
            link.push((own.clone(), theirs.clone()));
        }
    }
    link
}

impl<'a> Column<'a> {
    /// A column that the flow does not map.
    fn added(name: &str, ty: Type, required: bool, table: Option<&'a TableInfo>, sql: Build) -> Column<'a> {
        Column::new(&TargetColumn { name: name.to_owned(), ty, not_null: required, required }, table, sql)
    }

    fn new(mapped: &TargetColumn, table: Option<&'a TableInfo>, sql: Build) -> Column<'a> {
        let info = table.and_then(|table| table.column(&mapped.name));
        let native = info.filter(|_| !sql.is_sqlite() && mapped.ty == Type::Text).and_then(|info| {
            match (info.declared.as_str(), info.limit) {
                (declared, _) if declared.starts_with("character(") => Some("bpchar"),
                ("text" | "character varying", _) | (_, Limit::Characters(_)) => None,
                (declared, _) => Some(declared),
            }
        });
        Column {
            field: mapped.name.clone(),
            name: info.map_or(&mapped.name, |info| &info.name).clone(),
            ty: mapped.ty,
            not_null: mapped.not_null,
            required: mapped.required,
            info,
            native,
            collation: info.and_then(|info| info.collation.as_deref()),
        }
    }

    /// A foreign key compares as the parent's key does, and a new one has its type.
    fn follow(&mut self, parent: &Column<'a>) {
        self.required = true;
        self.collation = self.collation.or(parent.collation);
        if self.info.is_none() {
            self.native = parent.native;
        }
    }

    fn borrows_collation(&self) -> bool {
        self.collation.is_some() && self.info.is_some_and(|info| info.collation.is_none())
    }

    pub fn is(&self, field: &str) -> bool {
        self.field.eq_ignore_ascii_case(field)
    }

    pub fn run(&self) -> Expr {
        column(RUN, &self.name)
    }

    pub fn held(&self) -> Expr {
        column(HELD, &self.name)
    }
}

impl Extras {
    fn beside<'c>(columns: impl Iterator<Item = &'c Column<'c>>) -> Extras {
        let mut names = Names::default();
        columns.for_each(|column| names.reserve(&column.name));
        let [record, deleted, skipped, is_new, opens, place, balance] =
            ["_record", "_deleted", "_skipped", "_is_new", "_opens", "_place", "_balance"]
                .map(|name| names.fresh(name));
        Extras { record, deleted, skipped, is_new, opens, place, balance }
    }
}

/// SQLite's `main` goes without saying.
pub fn table_name(name: &TableName, sql: Build) -> TableName {
    let schema = name.schema.clone().filter(|schema| !(sql.is_sqlite() && schema.eq_ignore_ascii_case("main")));
    TableName { schema, name: name.name.clone() }
}

pub fn names<'c>(columns: &'c [Column]) -> impl Iterator<Item = &'c str> {
    columns.iter().map(|column| column.name.as_str())
}
