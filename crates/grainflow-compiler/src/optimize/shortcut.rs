//! Each reader skips the operators below it that give it nothing.
//!
//! An operator that only adds columns changes no row, so a reader that wants none of them can read
//! its input instead. Likewise a join to the parent, when every child has one and only the parent's
//! number is wanted, which the child holds.

use std::collections::HashMap;

use crate::graph::{ColumnId, ColumnSet, Graph, Join, JoinKind, Needs, NodeId, Op, Program, ScanSource};

/// Without `joins`, only the operators that compute nothing for a reader are skipped.
pub fn take(program: &mut Program, joins: bool) {
    let mut graph = std::mem::take(&mut program.graph);
    let order = graph.upstream(program.roots().into_iter().map(|(node, _)| node));
    let mut wanted: HashMap<NodeId, ColumnSet> = HashMap::new();
    for selection in program.selections_mut() {
        selection.node =
            shorten(&mut graph, selection.node, selection.reads().into_iter().collect(), joins, &mut wanted);
    }
    for node in program.tables().flat_map(|table| &table.rejects) {
        wanted.entry(*node).or_default();
    }
    for node in order.into_iter().rev() {
        let Some(own) = wanted.get(&node).cloned() else { continue };
        let mut inputs = graph.inputs(node);
        for (place, input) in inputs.iter_mut().enumerate() {
            let read = Needs::of_input(&graph, node, &own, place, *input);
            *input = shorten(&mut graph, *input, read, joins, &mut wanted);
        }
        if inputs != graph.inputs(node) {
            graph.connect(node, &inputs);
        }
    }
    program.graph = graph;
}

/// The lowest operator that has the same rows as `node`, and the columns `read`.
fn shorten(
    graph: &mut Graph,
    mut node: NodeId,
    mut read: ColumnSet,
    joins: bool,
    wanted: &mut HashMap<NodeId, ColumnSet>,
) -> NodeId {
    while let Some(input) = graph.input(node) {
        let skippable = match graph.op(node) {
            Op::Project { values, fence } => !(*fence && values.is_empty()),
            op => op.only_adds_columns() && (joins || !matches!(op, Op::Join(_))),
        };
        if !(skippable && read.is_subset(graph.columns_of(input))) {
            break;
        }
        node = input;
    }
    let mut reader = node;
    if let Some((children, parent, link)) = without_parent(graph, node, &read).filter(|_| joins) {
        reader = graph.add(Op::project(vec![(parent, graph.read(link))]), &[children], graph.node(node).step);
        read.extend(read.contains(parent).then_some(link));
        (node, read) = (children, read.within(graph.columns_of(children)));
    }
    wanted.entry(node).or_default().add_all(&read);
    reader
}

/// If the join adds nothing that is read: the children, the parent's number, and the children's copy of it.
fn without_parent(graph: &Graph, node: NodeId, read: &ColumnSet) -> Option<(NodeId, ColumnId, ColumnId)> {
    let (parents, children, parent, link) = family(graph, node)?;
    let needless = read.iter().all(|column| column == parent || graph.has(children, column));
    (needless && has_every_record(graph, parents, parent)).then_some((children, parent, link))
}

/// The two inputs of a join of staged children to their parents, and the column of each that pairs them.
pub(super) fn family(graph: &Graph, node: NodeId) -> Option<(NodeId, NodeId, ColumnId, ColumnId)> {
    let (Op::Join(Join { children: true, kind: JoinKind::Inner, on, .. }), &[parents, children]) =
        (graph.op(node), &graph.inputs(node)[..])
    else {
        return None;
    };
    let [parent, link] = on.first()?.as_call("=")? else { return None };
    Some((parents, children, parent.as_column()?, link.as_column()?))
}

/// Whether the rows hold each record of the staging table that `row` numbers exactly once.
pub(super) fn has_every_record(graph: &Graph, mut node: NodeId, mut row: ColumnId) -> bool {
    loop {
        let input = graph.input(node);
        (node, row) = match (graph.op(node), input) {
            (Op::Scan(scan), _) => return matches!(scan.source, ScanSource::Staged { .. }) && scan.identity == [row],
            (Op::Rename(pairs), Some(input)) => {
                (input, pairs.iter().find(|(new, _)| *new == row).map_or(row, |(_, old)| *old))
            }
            (op, Some(input)) if op.only_adds_columns() && graph.has(input, row) => (input, row),
            _ => match family(graph, node) {
                Some((parents, children, parent, _)) if has_every_record(graph, children, row) => (parents, parent),
                _ => return false,
            },
        };
    }
}
