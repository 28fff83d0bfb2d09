//! The prover: what is known about each operator's rows, and whose value each column holds.
//!
//! Facts are worked out as each operator is added, because what a later step becomes depends on
//! them. A claim is tested against the facts first, and only then assumed, with its guard.

mod facts;
mod forget;
mod homes;
mod join;
mod keys;
#[cfg(test)]
mod tests;
mod transfer;

use std::collections::HashMap;

pub use facts::{Facts, required_by};
pub use homes::{Home, Homes};
pub use join::matched_facts;
pub use keys::{Coarse, NamedKey};

use crate::graph::{ColumnId, Graph, NodeId};

/// The side tables of a graph.
#[derive(Default)]
pub struct Prover {
    facts: Vec<Facts>,
    homes: HashMap<ColumnId, Homes>,
}

impl Prover {
    /// Works out the facts of the node that was just added.
    pub fn learn(&mut self, graph: &Graph, node: NodeId) {
        let inputs: Vec<&Facts> = graph.inputs(node).into_iter().map(|input| self.facts(input)).collect();
        let facts = transfer::facts_of(graph, node, &inputs);
        self.facts.push(facts);
    }

    pub fn facts(&self, node: NodeId) -> &Facts {
        &self.facts[node.index()]
    }

    /// For a claim that is guarded or holds by construction. No node may read this one yet.
    pub fn assume(&mut self, node: NodeId) -> &mut Facts {
        &mut self.facts[node.index()]
    }

    /// A constant has none.
    pub fn homes(&self, column: ColumnId) -> Homes {
        self.homes.get(&column).cloned().unwrap_or_default()
    }

    pub fn settle(&mut self, column: ColumnId, homes: Homes) {
        self.homes.insert(column, homes);
    }
}
