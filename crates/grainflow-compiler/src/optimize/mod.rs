//! Rewrites of the graph, one to a file, each justified by a fact.

mod child_ranges;
mod correlate;
mod first_by_number;
mod full_join;
mod group_first;
mod key_by_constraint;
mod shortcut;

use crate::graph::{Graph, NodeId, Program};
use crate::{Dialect, Lowering};

pub use key_by_constraint::apply as leave_key_to_constraint;

/// Makes the graph fit the engine and, unless told not to, faster there.
pub fn rewrite(program: &mut Program, lowering: Lowering) {
    let sqlite = lowering.dialect == Dialect::Sqlite;
    full_join::split(program, sqlite);
    if !lowering.optimize {
        return shortcut::take(program, false);
    }
    let ranges = if sqlite { child_ranges::add(program) } else { child_ranges::Ranges::new() };
    correlate::apply(program, &ranges);
    shortcut::take(program, true);
    group_first::apply(program);
    first_by_number::apply(program);
    child_ranges::join_by(program, &ranges);
    shortcut::take(program, true);
}

/// The lowest operator that has the same rows as `node`.
fn same_rows(graph: &Graph, node: NodeId) -> NodeId {
    let below = |at: &NodeId| graph.input(*at).filter(|_| graph.op(*at).only_adds_columns());
    std::iter::successors(Some(node), below).last().unwrap_or(node)
}

fn operators(program: &Program) -> Vec<NodeId> {
    program.graph.upstream(program.roots().into_iter().map(|(node, _)| node))
}
