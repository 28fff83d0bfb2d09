//! The graph of operators that every step is turned into.

mod columns;
mod expr;
mod needs;
mod op;
mod program;
mod target;

use grainflow_types::Type;
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{DfsPostOrder, EdgeRef};

pub use columns::ColumnSet;
pub use expr::{ColumnId, Expr, ExprKind};
pub use needs::Needs;
pub use op::{Aggregate, Join, JoinKind, Op, Pick, Scan, ScanSource, Share, SortKey, TableColumn, Window};
pub use program::{Check, FileOutput, Output, Program, Selection, StagedSource, TableOutput};
pub use target::{Early, ParentLink, TableTarget, TargetColumn};

use crate::diagnostic::Span;
use crate::script::Site;

pub type NodeId = NodeIndex;

/// Operators, each with an edge to every input that it reads. An edge's weight is the input's place.
#[derive(Debug, Clone, Default)]
pub struct Graph {
    dag: DiGraph<Node, usize>,
    columns: Vec<Column>,
    steps: Vec<Step>,
}

#[derive(Debug, Clone)]
pub struct Node {
    pub op: Op,
    pub step: StepId,
    /// For an operator that only serves its step: a word for its name, and what its rows are.
    pub part: Option<(String, String)>,
    pub columns: ColumnSet,
}

/// A source, a step, one of a step's outputs, or a target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StepId(pub usize);

#[derive(Debug, Clone)]
pub struct Step {
    pub name: String,
    pub span: Span,
    /// What one of its rows is, in words.
    pub grain: String,
}

#[derive(Debug, Clone)]
pub struct Column {
    pub name: String,
    pub ty: Type,
    pub step: StepId,
    pub span: Span,
    pub making: Making,
}

/// How a column's values come about.
#[derive(Debug, Clone)]
pub enum Making {
    /// Read from a source, or counted.
    Given,
    /// The values of another column.
    Copy(ColumnId),
    /// Computed from the same row.
    Computed(Expr),
    /// Computed from several rows or inputs.
    Gathered(Vec<ColumnId>),
}

impl Graph {
    pub fn add(&mut self, op: Op, inputs: &[NodeId], step: StepId) -> NodeId {
        for (column, making) in op.makings() {
            // An operator that is laid down a second time makes the same columns in the same way.
            if matches!(self.column(column).making, Making::Given) {
                self.columns[column.0 as usize - 1].making = making;
            }
        }
        let node = self.dag.add_node(Node { op, step, part: None, columns: ColumnSet::default() });
        self.connect(node, inputs);
        node
    }

    /// Gives a node another operator and other inputs. Its readers stay.
    pub fn replace(&mut self, node: NodeId, op: Op, inputs: &[NodeId]) {
        self.dag[node].op = op;
        self.connect(node, inputs);
    }

    pub fn connect(&mut self, node: NodeId, inputs: &[NodeId]) {
        while let Some(edge) = self.dag.first_edge(node, Direction::Outgoing) {
            self.dag.remove_edge(edge);
        }
        for (place, input) in inputs.iter().enumerate() {
            self.dag.add_edge(node, *input, place);
        }
        let mut columns: ColumnSet = self.op(node).made().into_iter().collect();
        for input in inputs.iter().take(self.op(node).carried_inputs()) {
            columns.add_all(self.columns_of(*input));
        }
        self.dag[node].columns = columns;
    }

    pub fn node(&self, node: NodeId) -> &Node {
        &self.dag[node]
    }

    pub fn node_mut(&mut self, node: NodeId) -> &mut Node {
        &mut self.dag[node]
    }

    pub fn op(&self, node: NodeId) -> &Op {
        &self.dag[node].op
    }

    pub fn inputs(&self, node: NodeId) -> Vec<NodeId> {
        let mut edges: Vec<_> = self.dag.edges(node).map(|edge| (*edge.weight(), edge.target())).collect();
        edges.sort_unstable();
        edges.into_iter().map(|(_, input)| input).collect()
    }

    /// The first input; a scan has none.
    pub fn input(&self, node: NodeId) -> Option<NodeId> {
        self.dag.edges(node).find(|edge| *edge.weight() == 0).map(|edge| edge.target())
    }

    pub fn columns_of(&self, node: NodeId) -> &ColumnSet {
        &self.dag[node].columns
    }

    pub fn has(&self, node: NodeId, column: ColumnId) -> bool {
        self.columns_of(node).contains(column)
    }

    /// The roots and all that they read, each after its inputs.
    pub fn upstream(&self, roots: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let mut walk = DfsPostOrder::empty(&self.dag);
        let mut order = Vec::new();
        for root in roots {
            walk.move_to(root);
            order.extend(std::iter::from_fn(|| walk.next(&self.dag)));
        }
        order
    }

    pub fn new_column(&mut self, name: &str, ty: Type, step: StepId, span: Span) -> ColumnId {
        self.columns.push(Column { name: name.to_owned(), ty, step, span, making: Making::Given });
        ColumnId(self.columns.len() as u32)
    }

    /// A new column with the name and type of another.
    pub fn column_like(&mut self, column: ColumnId) -> ColumnId {
        let Column { name, ty, step, span, .. } = self.column(column).clone();
        self.new_column(&name, ty, step, span)
    }

    pub fn column(&self, column: ColumnId) -> &Column {
        &self.columns[column.0 as usize - 1]
    }

    pub fn column_count(&self) -> usize {
        self.columns.len()
    }

    pub fn rename_column(&mut self, column: ColumnId, name: &str) {
        name.clone_into(&mut self.columns[column.0 as usize - 1].name);
    }

    /// The column as an expression.
    pub fn read(&self, column: ColumnId) -> Expr {
        Expr::column(column, self.column(column).ty)
    }

    pub fn site(&self, column: ColumnId) -> Site {
        let column = self.column(column);
        Site { step: self.step(column.step).name.clone(), field: column.name.clone(), span: column.span }
    }

    /// The column that this one is a copy of, through any number of copies.
    pub fn original(&self, mut column: ColumnId) -> ColumnId {
        while let Making::Copy(earlier) = self.column(column).making {
            column = earlier;
        }
        column
    }

    /// These columns and all those that their values are made from.
    pub fn lineage(&self, columns: impl IntoIterator<Item = ColumnId>) -> ColumnSet {
        let mut found = ColumnSet::default();
        let mut pending: Vec<ColumnId> = columns.into_iter().collect();
        while let Some(column) = pending.pop() {
            if found.insert(column) {
                match &self.column(column).making {
                    Making::Given => {}
                    Making::Copy(earlier) => pending.push(*earlier),
                    Making::Computed(expr) => pending.extend(expr.columns()),
                    Making::Gathered(columns) => pending.extend(columns),
                }
            }
        }
        found
    }

    pub fn new_step(&mut self, name: String, span: Span) -> StepId {
        self.steps.push(Step { name, span, grain: String::new() });
        StepId(self.steps.len() - 1)
    }

    pub fn step(&self, step: StepId) -> &Step {
        &self.steps[step.0]
    }

    pub fn step_mut(&mut self, step: StepId) -> &mut Step {
        &mut self.steps[step.0]
    }
}
