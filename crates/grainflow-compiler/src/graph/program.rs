//! A resolved flow: the graph, and everything that reads from it.

use grainflow_types::{Code, ExportSpec, FieldPath, SourceSpec};

use super::{ColumnId, Graph, NodeId, SortKey, StepId, TableTarget};

#[derive(Debug, Clone, Default)]
pub struct Program {
    pub graph: Graph,
    pub sources: Vec<StagedSource>,
    /// Each comes after those that it relies on.
    pub checks: Vec<Check>,
    /// Each comes after its parent, and after the targets that it looks up.
    pub outputs: Vec<Output>,
    /// It was compiled against a database, so grainflow's own SQLite runs it, and not a stock shell.
    pub on_database: bool,
}

#[derive(Debug, Clone)]
pub struct StagedSource {
    pub spec: SourceSpec,
    pub step: StepId,
    /// The scan of its rejected records.
    pub rejected: NodeId,
    /// Refused records are set aside, and do not stop the run.
    pub keeps_rejected: bool,
    /// Values that feed a target which updates rows.
    pub required: Vec<FieldPath>,
}

/// Named columns of a node's rows.
#[derive(Debug, Clone)]
pub struct Selection {
    pub node: NodeId,
    pub step: StepId,
    pub columns: Vec<(String, ColumnId)>,
    pub order: Vec<SortKey>,
    pub limit: Option<u64>,
}

/// A claim that is not proved, as the rows that would break it.
#[derive(Debug, Clone)]
pub struct Check {
    pub code: Code,
    /// What must hold.
    pub claim: String,
    /// What is wrong if it does not.
    pub message: String,
    pub help: String,
    pub offenders: Selection,
    /// The last column says how often each offender occurs.
    pub counted: bool,
}

#[derive(Debug, Clone)]
pub enum Output {
    Table(Box<TableOutput>),
    File(FileOutput),
    /// The answer to a question.
    Rows(Selection),
}

#[derive(Debug, Clone)]
pub struct TableOutput {
    pub target: TableTarget,
    pub rows: Selection,
    /// Tells the rows apart, and rises in record order.
    pub record: ColumnId,
    /// The `record` of each row's parent.
    pub parent_record: Option<ColumnId>,
    pub delete: Option<ColumnId>,
    /// Records upstream that are set aside.
    pub rejects: Vec<NodeId>,
}

#[derive(Debug, Clone)]
pub struct FileOutput {
    pub spec: ExportSpec,
    pub rows: Selection,
    /// For each node of the file's tree, the places of its values among the columns.
    pub nodes: Vec<Vec<usize>>,
}

impl Program {
    pub fn tables(&self) -> impl Iterator<Item = &TableOutput> {
        self.outputs.iter().filter_map(|output| match output {
            Output::Table(table) => Some(&**table),
            _ => None,
        })
    }

    /// Everything that reads from the graph.
    pub fn roots(&self) -> Vec<(NodeId, Vec<ColumnId>)> {
        let selections = self.checks.iter().map(|check| &check.offenders).chain(self.outputs.iter().map(Output::rows));
        let rejects = self.tables().flat_map(|table| &table.rejects).map(|node| (*node, Vec::new()));
        selections.map(|rows| (rows.node, rows.reads())).chain(rejects).collect()
    }

    pub fn selections_mut(&mut self) -> impl Iterator<Item = &mut Selection> {
        let outputs = self.outputs.iter_mut().map(|output| match output {
            Output::Table(table) => &mut table.rows,
            Output::File(file) => &mut file.rows,
            Output::Rows(rows) => rows,
        });
        self.checks.iter_mut().map(|check| &mut check.offenders).chain(outputs)
    }
}

impl Output {
    pub fn table_mut(&mut self) -> Option<&mut TableOutput> {
        match self {
            Output::Table(table) => Some(table),
            _ => None,
        }
    }

    pub fn rows(&self) -> &Selection {
        match self {
            Output::Table(table) => &table.rows,
            Output::File(file) => &file.rows,
            Output::Rows(rows) => rows,
        }
    }
}

impl Selection {
    pub fn new(node: NodeId, step: StepId, columns: Vec<(String, ColumnId)>) -> Selection {
        Selection { node, step, columns, order: Vec::new(), limit: None }
    }

    pub fn reads(&self) -> Vec<ColumnId> {
        self.columns.iter().map(|(_, column)| *column).chain(self.order.iter().map(|key| key.column)).collect()
    }
}
