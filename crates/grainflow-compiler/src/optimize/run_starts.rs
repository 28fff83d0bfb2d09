//! A record with the same key as the one before it cannot be the first of its group.
//!
//! So a `dedup` in record order gets a staging table of its own, which the reader may leave such
//! records out of. A flat export repeats its parent line after line, and most of it then never arrives.

use super::child_ranges::staged_row;
use super::operators;
use crate::graph::{Op, Program, ScanSource, Share};

pub fn apply(program: &mut Program) {
    for node in operators(program) {
        let graph = &mut program.graph;
        let (Op::Pick(pick), Some(rows)) = (graph.op(node), graph.input(node)) else { continue };
        let [order] = pick.order[..] else { continue };
        let in_record_order = !order.descending && staged_row(graph, rows) == Some(order.column);
        if !(in_record_order && pick.takes_first() && !pick.partition.is_empty()) {
            continue;
        }
        let Op::Scan(mut scan) = graph.op(rows).clone() else { continue };
        let ScanSource::Staged { node: Some(_), share, .. } = &mut scan.source else { continue };
        *share = Share::RunStarts(pick.partition.clone());
        let starts = graph.add(Op::Scan(scan), &[], graph.node(rows).step);
        graph.connect(node, &[starts]);
    }
}
