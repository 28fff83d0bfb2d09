//! On SQLite, a staged parent finds its children by the range of their row numbers.
//!
//! A reader stages the children of one parent one after another, and their number is the table's
//! row id. So one seek finds them, with no index to build.

use std::collections::HashMap;

use grainflow_types::{Content, Type};

use super::operators;
use super::shortcut::family;
use crate::functions;
use crate::graph::{ColumnId, Expr, Graph, Join, NodeId, Op, Program, ScanSource};

/// For the scan of each collection, the condition that a child lies in its parent's range.
pub type Ranges = HashMap<NodeId, Range>;

pub struct Range {
    pub condition: Expr,
    /// The parent's columns that it reads.
    pub ends: Vec<ColumnId>,
}

/// Gives each parent's scan the first and last number of its children. Unused ones are never staged.
pub fn add(program: &mut Program) -> Ranges {
    let order = operators(program);
    let graph = &mut program.graph;
    let scans: HashMap<ColumnId, NodeId> =
        order.iter().filter_map(|node| Some((staged_row(graph, *node)?, *node))).collect();
    let mut ranges = Ranges::new();
    for node in &order {
        let Some((_, children, parent, _)) = family(graph, *node) else { continue };
        if let Some(parents) = scans.get(&parent).filter(|_| !ranges.contains_key(&children)) {
            ranges.extend(add_range(graph, *parents, children).map(|range| (children, range)));
        }
    }
    for node in order.into_iter().filter(|_| !ranges.is_empty()) {
        graph.connect(node, &graph.inputs(node));
    }
    ranges
}

/// Pairs parents and children by range wherever the parents' rows still hold it.
pub fn join_by(program: &mut Program, ranges: &Ranges) {
    for node in operators(program) {
        let graph = &mut program.graph;
        let Some((parents, children, ..)) = family(graph, node) else { continue };
        let range = ranges.get(&children).filter(|range| graph.columns_of(parents).contains_all(&range.ends));
        if let (Some(range), Op::Join(join)) = (range, graph.op(node).clone()) {
            graph.replace(node, Op::Join(Join { on: vec![range.condition.clone()], ..join }), &[parents, children]);
        }
    }
}

/// The row number, if the operator scans a staging table.
pub fn staged_row(graph: &Graph, node: NodeId) -> Option<ColumnId> {
    match graph.op(node) {
        Op::Scan(scan) if matches!(scan.source, ScanSource::Staged { .. }) => scan.identity.first().copied(),
        _ => None,
    }
}

fn add_range(graph: &mut Graph, parents: NodeId, children: NodeId) -> Option<Range> {
    let row = staged_row(graph, children)?;
    let Op::Scan(scan) = graph.op(children) else { return None };
    let ScanSource::Staged { node: Some(path), .. } = scan.source.clone() else { return None };
    let (step, span) = (graph.column(row).step, graph.column(row).span);

    let [first, last] =
        ["first", "last"].map(|end| graph.new_column(&format!("_{end}_row"), Type::Integer, step, span));
    let Op::Scan(scan) = &mut graph.node_mut(parents).op else { return None };
    let ScanSource::Staged { columns, .. } = &mut scan.source else { return None };
    columns.extend([(first, Content::FirstChild(path.clone())), (last, Content::LastChild(path))]);
    let condition = functions::call("between", [row, first, last].map(|column| graph.read(column)).into()).ok()?;
    Some(Range { condition, ends: vec![first, last] })
}
