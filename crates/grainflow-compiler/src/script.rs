//! What a flow compiles to: statements that `sql` prints and `run` executes.

use grainflow_types::{Code, ExportSpec, ReadPlan, Type};

use crate::diagnostic::Span;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

/// The statements of one transaction. Opening and closing it is left to whoever runs them.
#[derive(Debug, Clone)]
pub struct Script {
    pub dialect: Dialect,
    /// The functions used that the stock `sqlite3` lacks.
    pub functions: Vec<&'static str>,
    /// The table targets, in the order in which a summary lists them.
    pub targets: Vec<String>,
    pub statements: Vec<Statement>,
}

#[derive(Debug, Clone)]
pub struct Statement {
    /// What it does, in a line.
    pub comment: String,
    /// The source, step or target that it serves.
    pub span: Option<Span>,
    pub action: Action,
}

#[derive(Debug, Clone)]
pub enum Action {
    Stage(Box<Stage>),
    Execute(Execute),
    Guard(Guard),
    /// Writes a query's rows to a file. Its first column is the node's number; `nodes` gives, for
    /// each node, the columns that hold its values.
    Export {
        spec: ExportSpec,
        query: Sql,
        nodes: Vec<Vec<usize>>,
    },
    /// The rows that `preview` and its like return.
    Select {
        columns: Vec<(String, Type)>,
        query: Sql,
    },
}

/// Fills the plan's tables, which earlier statements have created.
#[derive(Debug, Clone)]
pub struct Stage {
    pub plan: ReadPlan,
    pub straight: Vec<Straight>,
}

/// Records that reach a new target while they are read.
#[derive(Debug, Clone)]
pub struct Straight {
    /// An index into the plan's tables.
    pub table: usize,
    pub target: String,
    /// The later statement that alone reads that table, row by row. So it may run now for the first
    /// rows, which then need no staging. Without it, that table is the target's own.
    pub insert: Option<String>,
}

/// One statement, laid out over lines, without a closing semicolon.
#[derive(Debug, Clone, Default)]
pub struct Sql {
    pub text: String,
    /// The places in it where the engine may raise an error of its own, which names none of them.
    pub hazards: Vec<Hazard>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hazard {
    pub code: Code,
    pub site: Site,
}

/// The field that an expression computes.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Site {
    pub step: String,
    pub field: String,
    pub span: Span,
}

#[derive(Debug, Clone, Default)]
pub struct Execute {
    pub sql: Sql,
    /// The target whose summary the changed rows count toward.
    pub counts: Option<(String, Effect)>,
    /// A constraint stands in for these guards: they are asked only if it is broken, to say why.
    pub on_violation: Vec<Guard>,
    /// It only inserts, into a table without triggers, rows whose foreign keys are known to hold.
    pub links_hold: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Inserted,
    Updated,
    Deleted,
    Skipped,
}

/// A query that must find nothing.
#[derive(Debug, Clone)]
pub struct Guard {
    pub code: Code,
    pub message: String,
    pub help: String,
    /// The first few offenders, in a fixed order.
    pub query: Sql,
    /// The query's columns: the label that each has in a message, and its type.
    pub columns: Vec<(String, Type)>,
    /// Decimals are as a target stores them, and not as expressions compute them.
    pub stored: bool,
    /// The query has one more column: how often each offender occurs.
    pub counted: bool,
    /// It reads nothing but the user's tables as they were before the run, so it need not wait its turn.
    pub independent: bool,
}
