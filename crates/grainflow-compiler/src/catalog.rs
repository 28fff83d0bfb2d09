//! What the compiler needs to know of the world. The caller finds it out.

use std::path::Path;

use grainflow_types::{Failure, Layout, Type};

/// Answers the compiler's questions, so that the compiler itself does no I/O.
pub trait Catalog {
    /// The text of a subflow, a layout file or a copybook.
    fn text(&mut self, path: &Path) -> Result<String, Failure>;

    /// The layout that a copybook's text declares.
    fn copybook(&mut self, text: &str) -> Result<Layout, Failure>;

    fn environment(&mut self, name: &str) -> Option<String>;

    fn table(&mut self, name: &TableName) -> Result<TableState, Failure>;

    /// Whether the database is a Citus coordinator.
    fn is_distributed(&mut self) -> Result<bool, Failure>;
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct TableName {
    pub schema: Option<String>,
    pub name: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum TableState {
    /// There is no database to ask.
    Unknown,
    Missing,
    Exists(TableInfo),
}

#[derive(Debug, Clone, PartialEq)]
pub struct TableInfo {
    /// As the database spells it, with its schema.
    pub name: TableName,
    pub is_view: bool,
    pub columns: Vec<ColumnInfo>,
    /// Unique constraints and indexes that hold for every row read, the primary key first.
    pub unique: Vec<UniqueKey>,
    /// This table's foreign keys.
    pub references: Vec<ForeignKey>,
    /// The foreign keys that point at this table.
    pub referenced_by: Vec<ForeignKey>,
    pub has_triggers: bool,
    /// The first column of each index that covers every row.
    pub indexed: Vec<String>,
    /// On Citus, the column by which it is spread over the workers.
    pub distributed_by: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ColumnInfo {
    pub name: String,
    /// The type as the database spells it.
    pub declared: String,
    /// The nearest of grainflow's types, if there is one.
    pub ty: Option<Type>,
    /// What the column would round or cut.
    pub limit: Limit,
    /// The database enforces it.
    pub not_null: bool,
    pub has_default: bool,
    /// It takes its numbers from a sequence: identity, serial, or SQLite's integer primary key.
    pub numbered: bool,
    /// What remembers the numbers given, as SQL spells it: the sequence, or `sqlite_sequence`.
    pub sequence: Option<String>,
    /// GENERATED ALWAYS AS IDENTITY: an insert can give it a value, and an update cannot.
    pub fixed: bool,
    /// It is computed, and cannot be written.
    pub computed: bool,
    /// A collation other than the default one.
    pub collation: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    None,
    Characters(u32),
    /// An integer or a float of fewer than 64 bits.
    Bits(u8),
    Digits {
        precision: u32,
        scale: i32,
    },
    FractionOfSecond(u8),
}

#[derive(Debug, Clone, PartialEq)]
pub struct UniqueKey {
    pub columns: Vec<String>,
    pub primary: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ForeignKey {
    pub table: TableName,
    pub columns: Vec<String>,
    pub parent: TableName,
    pub parent_columns: Vec<String>,
    /// Deleting the parent row deletes or changes this one.
    pub cascades: bool,
}

impl TableName {
    /// Splits `schema.name`.
    pub fn parse(text: &str) -> TableName {
        match text.split_once('.') {
            Some((schema, name)) => TableName { schema: Some(schema.to_owned()), name: name.to_owned() },
            None => TableName { schema: None, name: text.to_owned() },
        }
    }
}

impl std::fmt::Display for TableName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.schema {
            Some(schema) => write!(f, "{schema}.{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

impl TableState {
    pub fn info(&self) -> Option<&TableInfo> {
        match self {
            TableState::Exists(info) => Some(info),
            _ => None,
        }
    }
}

impl TableInfo {
    /// The column of this name: spelled exactly so or, failing that, in another case.
    pub fn column(&self, name: &str) -> Option<&ColumnInfo> {
        let exact = self.columns.iter().find(|column| column.name == name);
        exact.or_else(|| self.columns.iter().find(|column| column.name.eq_ignore_ascii_case(name)))
    }
}
