//! What an engine must do to run a script.

use grainflow_compiler::catalog::{TableName, TableState};
use grainflow_compiler::script::Stage;
use grainflow_compiler::sql::template::identifier;
use grainflow_formats::ReadSummary;
use grainflow_types::{Code, Failure, StageTable, Type};

use crate::control::Control;
use crate::row::Raw;

/// A connection with an open transaction. Dropping it rolls that back.
pub(crate) trait Driver {
    fn table(&mut self, name: &TableName) -> Result<TableState, Fault>;

    fn is_distributed(&mut self) -> Result<bool, Fault>;

    /// Runs one statement, and gives the number of rows that it changed or returned.
    fn execute(&mut self, sql: &str) -> Result<u64, Fault>;

    /// Inserts rows whose foreign keys are known to hold, so that an engine that can may skip looking them up.
    fn insert_linked(&mut self, sql: &str) -> Result<u64, Fault> {
        self.execute(sql)
    }

    /// Streams a query's rows.
    fn query(&mut self, sql: &str, each: &mut dyn FnMut(&[Raw]) -> Result<(), Failure>) -> Result<(), Fault>;

    /// Fills the plan's tables. Also gives, for each of them, how many rows went straight to a target.
    fn stage(&mut self, stage: &Stage, control: &Control) -> Result<(ReadSummary, Vec<u64>), Fault>;

    /// A second connection that reads the database as this transaction found it, if that can be had.
    fn second_reader(&mut self) -> Option<SecondReader> {
        None
    }

    /// Checks the constraints that would otherwise wait for the commit.
    fn check_deferred(&mut self) -> Result<(), Fault>;

    fn commit(&mut self) -> Result<(), Fault>;
}

pub(crate) struct SecondReader {
    pub driver: Box<dyn Driver + Send>,
    /// Each stops the statement that its connection is running.
    pub interrupt_first: Box<dyn Fn() + Send + Sync>,
    pub interrupt_second: Box<dyn Fn() + Send + Sync>,
}

#[derive(Debug)]
pub(crate) enum Fault {
    /// The engine's own error, which knows nothing of the flow.
    Engine {
        kind: Kind,
        message: String,
        notes: Vec<String>,
    },
    Explained(Failure),
}

/// The engines' error codes, as far as they are told apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Unique,
    NotNull,
    ForeignKey,
    Check,
    Exclusion,
    Trigger,
    /// An expression or a column could not take a value.
    Value(Code),
    TooLarge,
    Full,
    /// Another transaction got in the way.
    Contention,
    Disconnected,
    Other,
}

impl Kind {
    pub fn is_violation(self) -> bool {
        matches!(self, Kind::Unique | Kind::NotNull | Kind::ForeignKey | Kind::Check | Kind::Exclusion)
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Fault::Explained(failure)
    }
}

/// `table (column, …)`, as INSERT and COPY name a staging table.
pub(crate) fn table_and_columns(table: &StageTable) -> String {
    let columns: Vec<_> = table.columns.iter().map(|column| identifier(&column.name)).collect();
    let name: Vec<_> = table.schema.iter().chain([&table.name]).map(|part| identifier(part)).collect();
    format!("{} ({})", name.join("."), columns.join(", "))
}

/// The decimal type nearest to a column's, whose scale may be negative or exceed its precision.
pub(crate) fn nearest_decimal(precision: i32, scale: i32) -> Option<Type> {
    let most = i32::from(Type::MAX_PRECISION);
    let digits = precision.saturating_sub(scale.min(0)).max(scale).clamp(1, most);
    (scale <= most).then_some(Type::Decimal { precision: digits as u8, scale: scale.max(0) as u8 })
}
