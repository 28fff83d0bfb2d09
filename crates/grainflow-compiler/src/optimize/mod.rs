//! Rewrites of the graph, one to a file, each justified by a fact.

mod child_ranges;
mod correlate;

mod full_join;
mod group_first;
mod ids_by_record;
mod json_once;
mod key_by_constraint;
mod nested_alone;
mod rescan;
mod run_starts;
mod shortcut;
mod straight_to_target;

use crate::graph::{Early, Graph, NodeId, Program};
use crate::{Dialect, Lowering};

pub use ids_by_record::apply as take_ids_from_records;
pub use key_by_constraint::apply as leave_key_to_constraint;

/// Makes the graph fit the engine and, unless told not to, faster there.
/// `early` says which rows each table target can take while a file is read.
pub fn rewrite(program: &mut Program, lowering: Lowering, early: &[Early]) {
    let sqlite = lowering.dialect == Dialect::Sqlite;
    full_join::split(program, sqlite);
    if !lowering.optimize {
        return shortcut::take(program, false);
    }
    let ranges = if sqlite { child_ranges::add(program) } else { child_ranges::Ranges::new() };
    let engine = Engine { dialect: lowering.dialect, distributed: lowering.distributed, bundled: program.on_database };
    correlate::apply(program, &ranges, engine);
    shortcut::take(program, true);
    if engine.rescans() {
        rescan::apply(program);
    }
    nested_alone::apply(program);
    group_first::apply(program);
    if !lowering.distributed {
        straight_to_target::apply(program, lowering.dialect, early);
        run_starts::apply(program);
    }

    child_ranges::join_by(program, &ranges);
    shortcut::take(program, true);
    // On Citus, the fence of a layer would bring every row to the coordinator.
    if !lowering.distributed {
        json_once::apply(program, engine);
    }
}

/// What runs the script.
#[derive(Clone, Copy)]
struct Engine {
    dialect: Dialect,
    distributed: bool,
    /// If it is SQLite, it is grainflow's own.
    bundled: bool,
}

impl Engine {
    fn rescans(self) -> bool {
        self.dialect == Dialect::Postgres && !self.distributed
    }
}

/// The lowest operator that has the same rows as `node`.
fn same_rows(graph: &Graph, node: NodeId) -> NodeId {
    let below = |at: &NodeId| graph.input(*at).filter(|_| graph.op(*at).only_adds_columns());
    std::iter::successors(Some(node), below).last().unwrap_or(node)
}

fn operators(program: &Program) -> Vec<NodeId> {
    program.graph.upstream(program.roots().into_iter().map(|(node, _)| node))
}
