//! The first staged record of each group is the one with the least row number.
//!
//! Finding those numbers sorts or hashes only the group's key, not the whole records.

use grainflow_types::Type;

use super::child_ranges::staged_row;
use crate::functions;
use crate::graph::{Aggregate, Join, JoinKind, Needs, Op, Program};

/// With no more fields than this beside the key, carrying them along is cheaper than fetching them.
const FEW_FIELDS: usize = 1;

pub fn apply(program: &mut Program) {
    let needs = Needs::new(&program.graph, &program.roots());
    let graph = &mut program.graph;
    for node in needs.order.iter().copied() {
        let (Op::Pick(pick), Some(rows)) = (graph.op(node).clone(), graph.input(node)) else { continue };
        let [order] = pick.order[..] else { continue };
        let carried =
            needs.of(node).iter().filter(|column| *column != order.column && !pick.partition.contains(column));
        let by_number =
            pick.takes_first() && !pick.partition.is_empty() && staged_row(graph, rows) == Some(order.column);
        if !by_number || carried.count() <= FEW_FIELDS {
            continue;
        }
        let (step, end) = (graph.node(node).step, if order.descending { "max" } else { "min" });
        let Ok(call) = functions::reduction(end, vec![graph.read(order.column)], false) else { continue };
        let number = graph.new_column("_row", Type::Integer, step, graph.step(step).span);
        let Ok(on) = functions::call("=", vec![graph.read(order.column), graph.read(number)]) else { continue };
        let keys = pick.partition.iter().map(|key| (graph.column_like(*key), *key)).collect();
        let numbers = graph.add(
            Op::Group { keys, values: vec![Aggregate { column: number, call, order: Vec::new() }] },
            &[rows],
            step,
        );
        graph.node_mut(numbers).part =
            Some(("numbers".to_owned(), "the number of the record that each group keeps".to_owned()));
        graph.replace(node, Op::Join(Join::new(JoinKind::Semi, vec![on])), &[rows, numbers]);
    }
}
