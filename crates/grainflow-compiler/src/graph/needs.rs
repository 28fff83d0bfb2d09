//! Which columns of each operator anything reads.

use std::collections::HashMap;

use super::{ColumnId, ColumnSet, Graph, NodeId};

/// The operators that some roots depend on, and what is read of each.
pub struct Needs {
    /// Each after its inputs.
    pub order: Vec<NodeId>,
    wanted: HashMap<NodeId, ColumnSet>,
    readers: HashMap<NodeId, usize>,
    nothing: ColumnSet,
}

impl Needs {
    pub fn new(graph: &Graph, roots: &[(NodeId, Vec<ColumnId>)]) -> Needs {
        let order = graph.upstream(roots.iter().map(|(node, _)| *node));
        let mut needs =
            Needs { order: Vec::new(), wanted: HashMap::new(), readers: HashMap::new(), nothing: ColumnSet::default() };
        for (node, columns) in roots {
            needs.add_reader(*node, &columns.iter().copied().collect());
        }
        for node in order.iter().rev() {
            for (place, input) in graph.inputs(*node).into_iter().enumerate() {
                let read = Needs::of_input(graph, *node, needs.of(*node), place, input);
                needs.add_reader(input, &read);
            }
        }
        Needs { order, ..needs }
    }

    /// What `node` takes from one of its inputs to give `wanted`.
    pub fn of_input(graph: &Graph, node: NodeId, wanted: &ColumnSet, place: usize, input: NodeId) -> ColumnSet {
        let op = graph.op(node);
        let mut read: ColumnSet = op.reads(wanted, place).into_iter().collect();
        if place < op.carried_inputs() {
            read.add_all(wanted);
        }
        read.within(graph.columns_of(input))
    }

    pub fn of(&self, node: NodeId) -> &ColumnSet {
        self.wanted.get(&node).unwrap_or(&self.nothing)
    }

    /// How many operators and roots read it.
    pub fn readers(&self, node: NodeId) -> usize {
        self.readers.get(&node).copied().unwrap_or(0)
    }

    fn add_reader(&mut self, node: NodeId, columns: &ColumnSet) {
        self.wanted.entry(node).or_default().add_all(columns);
        *self.readers.entry(node).or_default() += 1;
    }
}
