//! An aggregate or a pick over each record's own collection becomes a subquery of that record.
//!
//! The collection's rows belong to exactly one record, so opening all collections, sorting the rows
//! back into their owners and joining them to those gives what one look into each collection does.

use super::child_ranges::{Ranges, staged_row};
use super::same_rows;
use super::shortcut::family;
use crate::functions::{self, Nulls};
use crate::graph::{ColumnId, ColumnSet, Expr, ExprKind, Graph, Join, JoinKind, Needs, NodeId, Op, Pick, Program};

/// SQLite needs a subquery for each result, so past this many one grouping is cheaper.
const MOST_RESULTS: usize = 4;
const LONGEST_CHAIN: usize = 12;

/// The right side of a join that reduces the left rows' own collection.
struct Nested {
    left: NodeId,
    /// The operator that opens the collection.
    opened: NodeId,
    /// Those above it, from the bottom up. One of them reduces.
    chain: Vec<NodeId>,
    results: Vec<ColumnId>,
}

pub fn apply(program: &mut Program, ranges: &Ranges) {
    let needs = Needs::new(&program.graph, &program.roots());
    for node in &needs.order {
        if let Some(nested) = find(&program.graph, &needs, *node) {
            correlate(&mut program.graph, *node, &nested, ranges);
        }
    }
}

fn find(graph: &Graph, needs: &Needs, node: NodeId) -> Option<Nested> {
    let (Op::Join(join), &[left, right]) = (graph.op(node), &graph.inputs(node)[..]) else { return None };
    let pairs = join.on.iter().map(|condition| match condition.as_call("=")? {
        [own, theirs] => own.as_column().zip(theirs.as_column()),
        _ => None,
    });
    let (owners, mut keys): (Vec<ColumnId>, Vec<ColumnId>) = pairs.collect::<Option<Vec<_>>>()?.into_iter().unzip();
    let results: Vec<ColumnId> = needs.of(node).within(graph.columns_of(right)).iter().collect();
    let (mut chain, mut opened, mut reduced) = (Vec::new(), right, false);
    let mut read: ColumnSet = results.iter().copied().collect();
    while !(matches!(graph.op(opened), Op::Unnest { .. }) || family(graph, opened).is_some())
        && chain.len() < LONGEST_CHAIN
    {
        let renamed = |pairs: &[(ColumnId, ColumnId)], key: &ColumnId| {
            pairs.iter().find(|(new, _)| new == key).map(|(_, old)| *old)
        };
        let op = match graph.op(opened) {
            Op::Rename(pairs) if !reduced => {
                keys = keys.iter().map(|key| renamed(pairs, key)).collect::<Option<_>>()?;
                graph.op(opened).clone()
            }
            Op::Group { keys: pairs, values } if !reduced && pairs.len() == keys.len() && !read.contains_any(&keys) => {
                let plain = values.iter().all(|value| value.order.is_empty());
                keys = keys.iter().map(|key| renamed(pairs, key).filter(|_| plain)).collect::<Option<_>>()?;
                reduced = true;
                unpartitioned(graph.op(opened))
            }
            Op::Pick(pick) if !reduced && pick.partition == keys && pick.last == Some(pick.first) => {
                reduced = true;
                unpartitioned(graph.op(opened))
            }
            op @ Op::Project { .. } => op.clone(),
            op @ Op::Filter(_) if reduced => op.clone(),
            _ => return None,
        };
        let input = graph.input(opened)?;
        let carried = if op.carried_inputs() > 0 { read.clone() } else { ColumnSet::default() };
        read =
            op.reads(&read, 0).into_iter().chain(carried.iter()).filter(|column| graph.has(input, *column)).collect();
        chain.insert(0, opened);
        opened = input;
    }
    let owner = graph.input(opened)?;
    let own_collection = reduced
        && keys == owners
        && names_owner(graph, opened, &keys)
        && same_rows(graph, owner) == same_rows(graph, left);
    let reads_owner = !read.within(graph.columns_of(owner)).is_empty();
    (join.kind == JoinKind::Left
        && join.one_right
        && own_collection
        && !reads_owner
        && !results.is_empty()
        && chain.len() < LONGEST_CHAIN)
        .then_some(Nested { left, opened, chain, results })
}

/// Whether the keys are the identity of the collection's owner. With fewer, one result spans several owners.
fn names_owner(graph: &Graph, opened: NodeId, keys: &[ColumnId]) -> bool {
    let owner = match graph.op(opened) {
        Op::Unnest { owner, .. } => owner.clone(),
        _ => family(graph, opened).map(|(_, _, parent, _)| parent).into_iter().collect(),
    };
    !owner.is_empty() && owner.iter().all(|column| keys.contains(column))
}

fn correlate(graph: &mut Graph, node: NodeId, nested: &Nested, ranges: &Ranges) -> Option<()> {
    let step = graph.node(node).step;
    let (open, inputs, outer) = match graph.op(nested.opened) {
        op @ Op::Unnest { array, .. } => (op.clone(), Vec::new(), vec![*array]),
        _ => {
            let children = family(graph, nested.opened)?.1;
            let range = ranges.get(&children)?;
            (Op::Filter(range.condition.clone()), vec![children], range.ends.clone())
        }
    };
    let picked = (nested.results.len() > 1).then(|| picked_row(graph, nested)).flatten();
    if !graph.columns_of(nested.left).contains_all(&outer) || (picked.is_none() && nested.results.len() > MOST_RESULTS)
    {
        return None;
    }
    // Postgres could open the array before a join below has removed the record.
    let may_be_joined = inputs.is_empty() && !matches!(graph.op(same_rows(graph, nested.left)), Op::Scan(_));
    let left = match may_be_joined {
        true => graph.add(Op::Project { values: Vec::new(), fence: true }, &[nested.left], step),
        false => nested.left,
    };
    let mut inner = graph.add(open, &inputs, step);
    let lateral = Op::Join(Join { lateral: Some(outer), ..Join::attach(Vec::new()) });
    let Some(picked) = picked else {
        for original in &nested.chain {
            inner = graph.add(unpartitioned(graph.op(*original)), &[inner], step);
        }
        let results =
            graph.add(Op::Rename(nested.results.iter().map(|result| (*result, *result)).collect()), &[inner], step);
        graph.replace(node, lateral, &[left, results]);
        return Some(());
    };
    for original in &nested.chain[..=picked.place] {
        inner = graph.add(unpartitioned(graph.op(*original)), &[inner], step);
    }
    let found = graph.column_like(picked.locator);
    let located = graph.add(Op::Rename(vec![(found, picked.locator)]), &[inner], step);
    let located = graph.add(lateral, &[left, located], step);
    match inputs.first() {
        Some(children) => fetch_row(graph, node, (located, found), *children, &picked),
        None => read_element(graph, node, (located, found), nested, &picked),
    }
}

/// A pick whose results all come from one child. The subquery then only says which child that is.
struct Picked {
    /// The pick's place in the chain.
    place: usize,
    /// The child's row number, or its JSON.
    locator: ColumnId,
    /// Each result, and the child's column that it is.
    results: Vec<(ColumnId, ColumnId)>,
}

fn picked_row(graph: &Graph, nested: &Nested) -> Option<Picked> {
    let place = nested.chain.iter().position(|node| matches!(graph.op(*node), Op::Pick(_)))?;
    let mut results: Vec<(ColumnId, ColumnId)> = nested.results.iter().map(|result| (*result, *result)).collect();
    for node in nested.chain[place..].iter().rev() {
        if let Op::Rename(pairs) = graph.op(*node) {
            for (_, column) in &mut results {
                *column = pairs.iter().find(|(new, _)| new == column)?.1;
            }
        }
    }
    let (locator, own) = match graph.op(nested.opened) {
        Op::Unnest { element, .. } => {
            (*element, values_in(graph, nested).into_iter().map(|(column, _)| column).collect())
        }
        _ => {
            let children = family(graph, nested.opened)?.1;
            (staged_row(graph, children)?, graph.columns_of(children).clone())
        }
    };
    results.iter().all(|(_, column)| own.contains(*column)).then_some(Picked { place, locator, results })
}

/// The values that are read out of an element, and are NULL where there is none.
fn values_in(graph: &Graph, nested: &Nested) -> Vec<(ColumnId, Expr)> {
    let Some(Op::Project { values, .. }) = nested.chain.first().map(|node| graph.op(*node)) else { return Vec::new() };
    let optional = |value: &Expr| matches!(&value.kind, ExprKind::Call(function, _) if function.name.starts_with("json_") && function.nulls != Nulls::Never);
    values.iter().filter(|(_, value)| optional(value)).cloned().collect()
}

fn fetch_row(
    graph: &mut Graph,
    node: NodeId,
    (located, found): (NodeId, ColumnId),
    children: NodeId,
    picked: &Picked,
) -> Option<()> {
    let (step, row) = (graph.node(node).step, graph.column_like(picked.locator));
    let fields = graph.add(Op::Rename([&picked.results[..], &[(row, picked.locator)]].concat()), &[children], step);
    let on = functions::call("=", vec![graph.read(found), graph.read(row)]).ok()?;
    graph.replace(node, Op::Join(Join::attach(vec![on])), &[located, fields]);
    Some(())
}

fn read_element(
    graph: &mut Graph,
    node: NodeId,
    (located, found): (NodeId, ColumnId),
    nested: &Nested,
    picked: &Picked,
) -> Option<()> {
    let values = values_in(graph, nested);
    let read = |(result, column): &(ColumnId, ColumnId)| {
        let mut value = values.iter().find(|(own, _)| own == column)?.1.clone();
        value.substitute(&|_| Some(graph.read(found)));
        Some((*result, value))
    };
    let results = picked.results.iter().map(read).collect::<Option<_>>()?;
    graph.replace(node, Op::project(results), &[located]);
    Some(())
}

/// The operator for the rows of one owner.
fn unpartitioned(op: &Op) -> Op {
    match op {
        Op::Group { values, .. } => Op::Group { keys: Vec::new(), values: values.clone() },
        Op::Pick(pick) => Op::Pick(Pick { partition: Vec::new(), ..pick.clone() }),
        other => other.clone(),
    }
}
