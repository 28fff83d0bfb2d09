//! The operators.

use grainflow_types::{Content, FieldPath};

use super::{ColumnId, ColumnSet, Expr, Making, NodeId};
use crate::catalog::{ColumnInfo, TableName};
use crate::functions::Reduction;
use crate::syntax::{Frame, QueryPart};

#[derive(Debug, Clone)]
pub enum Op {
    Scan(Scan),
    /// One row for each element of a JSON array. Inside a lateral join, it has no input.
    Unnest {
        /// The identity of the record that holds the array.
        owner: Vec<ColumnId>,
        array: ColumnId,
        element: ColumnId,
        index: ColumnId,
    },
    /// Adds columns. With `fence`, the engine must compute them here, for exactly these rows.
    Project {
        values: Vec<(ColumnId, Expr)>,
        fence: bool,
    },
    /// Only these columns, each under the first id, so that a set can meet itself in a join.
    Rename(Vec<(ColumnId, ColumnId)>),
    Filter(Expr),
    Join(Join),
    /// Each key is a new column and the one that it is read from.
    Group {
        keys: Vec<(ColumnId, ColumnId)>,
        values: Vec<Aggregate>,
    },
    Pick(Pick),
    Window(Vec<Window>),
    /// Each new column, and what it holds for each input.
    Union(Vec<(ColumnId, Vec<Expr>)>),
}

#[derive(Debug, Clone)]
pub struct Scan {
    pub source: ScanSource,
    /// Columns that are never NULL and tell the rows apart.
    pub identity: Vec<ColumnId>,
}

#[derive(Debug, Clone)]
pub enum ScanSource {
    /// A staging table: an index into the program's sources, and a node of its layout or its rejects.
    Staged {
        source: usize,
        node: Option<FieldPath>,
        columns: Vec<(ColumnId, Content)>,
        share: Share,
    },
    /// `written` is the target that must be written before this scan.
    Table {
        name: TableName,
        columns: Vec<TableColumn>,
        ordinal: Option<ColumnId>,
        written: Option<usize>,
        /// On Citus, the distribution column of an existing table.
        distributed_by: Option<String>,
    },
    Query {
        sqlite: Vec<QueryPart>,
        postgres: Vec<QueryPart>,
        columns: Vec<TableColumn>,
        ordinal: ColumnId,
    },
    /// The numbers from 1 to `count`.
    Numbers {
        column: ColumnId,
        count: usize,
    },
}

/// Which records a staging table gets, and what for.
#[derive(Debug, Clone, PartialEq)]
pub enum Share {
    All,
    /// A record that agrees with the one before it on these columns may be missing.
    RunStarts(Vec<ColumnId>),
    /// All, for this table target alone, which takes them while they are read.
    Target(usize),
}

#[derive(Debug, Clone)]
pub struct TableColumn {
    pub column: ColumnId,
    pub name: String,
    pub info: Option<ColumnInfo>,
    /// This run creates the table, so its values need no check.
    pub trusted: bool,
}

#[derive(Debug, Clone)]
pub struct Join {
    pub kind: JoinKind,
    /// All must be true.
    pub on: Vec<Expr>,
    /// A left row matches one right row at most.
    pub one_right: bool,
    /// A right row matches one left row at most.
    pub one_left: bool,
    /// No left row is dropped, but for a parent without children.
    pub keeps_left: bool,
    /// The right rows are the children of the left ones: each has a parent in the left's source.
    pub children: bool,
    /// Each right row matches exactly one row of this operator, by a guard.
    pub owners: Option<NodeId>,
    /// The right input runs once for each left row, and reads these columns of it.
    pub lateral: Option<Vec<ColumnId>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
}

#[derive(Debug, Clone)]
pub struct Aggregate {
    pub column: ColumnId,
    pub call: Reduction,
    /// Only for `string_agg`. All the ordered aggregates of one operator have the same.
    pub order: Vec<SortKey>,
}

/// The rows of each partition from the `first` to the `last` in `order`, counted from 1.
#[derive(Debug, Clone)]
pub struct Pick {
    pub partition: Vec<ColumnId>,
    pub order: Vec<SortKey>,
    pub first: u64,
    pub last: Option<u64>,
    /// It is proved that no two rows of a partition tie.
    pub untied: bool,
}

#[derive(Debug, Clone)]
pub struct Window {
    pub column: ColumnId,
    pub call: Reduction,
    pub partition: Vec<ColumnId>,
    pub order: Vec<SortKey>,
    /// Absent where there is no order, or where the function takes no frame.
    pub frame: Option<Frame>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SortKey {
    pub column: ColumnId,
    pub descending: bool,
    pub nulls_first: bool,
    /// False only if that is proved where the key is used.
    pub nullable: bool,
}

impl Op {
    /// An operator that leaves its input as it is.
    pub fn pass() -> Op {
        Op::project(Vec::new())
    }

    pub fn project(values: Vec<(ColumnId, Expr)>) -> Op {
        Op::Project { values, fence: false }
    }

    /// The columns that it adds.
    pub fn made(&self) -> Vec<ColumnId> {
        match self {
            Op::Scan(scan) => scan.columns(),
            Op::Unnest { element, index, .. } => vec![*element, *index],
            Op::Project { values, .. } => values.iter().map(|(column, _)| *column).collect(),
            Op::Rename(pairs) => pairs.iter().map(|(new, _)| *new).collect(),
            Op::Filter(_) | Op::Join(_) | Op::Pick(_) => Vec::new(),
            Op::Group { keys, values } => {
                keys.iter().map(|(new, _)| *new).chain(values.iter().map(|value| value.column)).collect()
            }
            Op::Window(windows) => windows.iter().map(|window| window.column).collect(),
            Op::Union(columns) => columns.iter().map(|(column, _)| *column).collect(),
        }
    }

    /// How many of its inputs, from the first, pass their columns on.
    pub fn carried_inputs(&self) -> usize {
        match self {
            Op::Scan(_) | Op::Rename(_) | Op::Group { .. } | Op::Union(_) => 0,
            Op::Join(join) if !matches!(join.kind, JoinKind::Semi | JoinKind::Anti) => 2,
            _ => 1,
        }
    }

    /// Whether it gives exactly one row for each row of its first input, with all its columns.
    pub fn only_adds_columns(&self) -> bool {
        match self {
            Op::Project { .. } | Op::Window(_) => true,
            Op::Join(join) => join.kind == JoinKind::Left && join.one_right,
            _ => false,
        }
    }

    /// What it reads of one input to give the `wanted` columns, once for each mention.
    pub fn reads(&self, wanted: &ColumnSet, input: usize) -> Vec<ColumnId> {
        let sorted = |order: &[SortKey]| order.iter().map(|key| key.column).collect::<Vec<_>>();
        match self {
            Op::Scan(_) => Vec::new(),
            Op::Unnest { array, .. } => vec![*array],
            Op::Project { values, .. } => {
                values.iter().filter(|(new, _)| wanted.contains(*new)).flat_map(|(_, expr)| expr.columns()).collect()
            }
            Op::Rename(pairs) => pairs.iter().filter(|(new, _)| wanted.contains(*new)).map(|(_, old)| *old).collect(),
            Op::Filter(condition) => condition.columns(),
            Op::Join(join) => {
                join.on.iter().flat_map(Expr::columns).chain(join.lateral.iter().flatten().copied()).collect()
            }
            Op::Group { keys, values } => {
                let values = values.iter().filter(|value| wanted.contains(value.column));
                let read = values.flat_map(|value| [value.call.columns(), sorted(&value.order)].concat());
                keys.iter().map(|(_, old)| *old).chain(read).collect()
            }
            Op::Pick(pick) => [pick.partition.clone(), sorted(&pick.order)].concat(),
            Op::Window(windows) => (windows.iter().filter(|window| wanted.contains(window.column)))
                .flat_map(|window| [window.call.columns(), window.partition.clone(), sorted(&window.order)])
                .flatten()
                .collect(),
            Op::Union(columns) => (columns.iter().filter(|(new, _)| wanted.contains(*new)))
                .flat_map(|(_, exprs)| exprs[input].columns())
                .collect(),
        }
    }

    pub(super) fn makings(&self) -> Vec<(ColumnId, Making)> {
        let copies = |pairs: &[(ColumnId, ColumnId)]| -> Vec<_> {
            pairs.iter().filter(|(new, old)| new != old).map(|(new, old)| (*new, Making::Copy(*old))).collect()
        };
        let gathered = |column, call: &Reduction| (column, Making::Gathered(call.columns()));
        match self {
            Op::Scan(_) | Op::Filter(_) | Op::Join(_) | Op::Pick(_) => Vec::new(),
            Op::Unnest { array, element, .. } => vec![(*element, Making::Gathered(vec![*array]))],
            Op::Project { values, .. } => (values.iter())
                .map(|(new, expr)| {
                    (*new, expr.as_column().map_or_else(|| Making::Computed(expr.clone()), Making::Copy))
                })
                .collect(),
            Op::Rename(pairs) => copies(pairs),
            Op::Group { keys, values } => {
                copies(keys).into_iter().chain(values.iter().map(|value| gathered(value.column, &value.call))).collect()
            }
            Op::Window(windows) => windows.iter().map(|window| gathered(window.column, &window.call)).collect(),
            Op::Union(columns) => (columns.iter())
                .map(|(new, exprs)| (*new, Making::Gathered(exprs.iter().flat_map(Expr::columns).collect())))
                .collect(),
        }
    }
}

impl Scan {
    pub fn columns(&self) -> Vec<ColumnId> {
        match &self.source {
            ScanSource::Staged { columns, .. } => columns.iter().map(|(column, _)| *column).collect(),
            ScanSource::Numbers { column, .. } => vec![*column],
            _ => self.table_columns().iter().map(|read| read.column).chain(self.ordinal()).collect(),
        }
    }

    /// The columns that it reads from the user's database.
    pub fn table_columns(&self) -> &[TableColumn] {
        match &self.source {
            ScanSource::Table { columns, .. } | ScanSource::Query { columns, .. } => columns,
            _ => &[],
        }
    }

    /// The target that must be written before this scan.
    pub fn written(&self) -> Option<usize> {
        match &self.source {
            ScanSource::Table { written, .. } => *written,
            _ => None,
        }
    }

    /// The column that numbers rows which have no key.
    pub fn ordinal(&self) -> Option<ColumnId> {
        match &self.source {
            ScanSource::Table { ordinal, .. } => *ordinal,
            ScanSource::Query { ordinal, .. } => Some(*ordinal),
            _ => None,
        }
    }
}

impl Join {
    /// A join of which nothing more is known.
    pub fn new(kind: JoinKind, on: Vec<Expr>) -> Join {
        let keeps_left = matches!(kind, JoinKind::Left | JoinKind::Full);
        Join { kind, on, one_right: false, one_left: false, keeps_left, children: false, owners: None, lateral: None }
    }

    /// A join that adds the columns of one row at most.
    pub fn attach(on: Vec<Expr>) -> Join {
        Join { one_right: true, ..Join::new(JoinKind::Left, on) }
    }

    /// The two sides of each `=` that compares the left input with the right, and the other conditions.
    pub fn equalities<'a>(&'a self, right: &ColumnSet) -> (Vec<(&'a Expr, &'a Expr)>, Vec<&'a Expr>) {
        let side = |expr: &Expr| match expr.columns() {
            columns if columns.is_empty() => None,
            columns if right.contains_all(&columns) => Some(true),
            columns => (!right.contains_any(&columns)).then_some(false),
        };
        let (mut pairs, mut rest) = (Vec::new(), Vec::new());
        for condition in &self.on {
            match condition.as_call("=") {
                Some([a, b]) if (side(a), side(b)) == (Some(false), Some(true)) => pairs.push((a, b)),
                Some([a, b]) if (side(a), side(b)) == (Some(true), Some(false)) => pairs.push((b, a)),
                _ => rest.push(condition),
            }
        }
        (pairs, rest)
    }
}

impl Pick {
    pub fn first(partition: Vec<ColumnId>, order: Vec<SortKey>) -> Pick {
        Pick { partition, order, first: 1, last: Some(1), untied: false }
    }

    pub fn takes_first(&self) -> bool {
        (self.first, self.last) == (1, Some(1))
    }
}

impl Window {
    /// Whether every row of a partition gets the same value.
    pub fn covers_partition(&self) -> bool {
        let positional = matches!(self.call.name, "row_number" | "rank" | "dense_rank" | "lag" | "lead");
        !positional && self.frame.is_none_or(|frame| frame == Frame { start: None, end: None })
    }
}

impl SortKey {
    pub fn rising(column: ColumnId) -> SortKey {
        SortKey { column, descending: false, nulls_first: false, nullable: true }
    }

    pub fn reversed(self) -> SortKey {
        SortKey { descending: !self.descending, nulls_first: !self.nulls_first, ..self }
    }
}
