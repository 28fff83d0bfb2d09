//! On Postgres, each JSON collection of a table is opened in a scan of its own.
//!
//! The server shares such scans among its workers. It does that neither for a temporary table, in
//! which the readers would otherwise meet, nor for a subquery of each row.

use super::same_rows;
use crate::graph::{Graph, Needs, NodeId, Op, Program, Scan, ScanSource};

pub fn apply(program: &mut Program) {
    let needs = Needs::new(&program.graph, &program.roots());
    let graph = &mut program.graph;
    for node in needs.order.iter().copied() {
        let Some(values) = graph.input(node).filter(|_| matches!(graph.op(node), Op::Unnest { .. })) else { continue };
        let Some(table) = graph.input(values).filter(|table| is_keyed_table(graph, &needs, *table)) else { continue };
        if matches!(graph.op(values), Op::Project { .. }) && needs.readers(values) > 1 {
            let own = graph.add(graph.op(values).clone(), &[table], graph.node(values).step);
            graph.connect(node, &[own]);
        }
    }
}

/// Whether this opens a collection in each row of a table, which can then be scanned for it alone.
pub fn can_open(graph: &Graph, needs: &Needs, opened: NodeId) -> bool {
    matches!(graph.op(opened), Op::Unnest { .. })
        && graph.input(opened).is_some_and(|owner| is_keyed_table(graph, needs, same_rows(graph, owner)))
}

/// Rows without a key are numbered first, in a temporary table.
fn is_keyed_table(graph: &Graph, needs: &Needs, node: NodeId) -> bool {
    let Op::Scan(Scan { source: ScanSource::Table { ordinal, .. }, .. }) = graph.op(node) else { return false };
    ordinal.is_none_or(|ordinal| !needs.of(node).contains(ordinal))
}
