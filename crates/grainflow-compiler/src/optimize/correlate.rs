//! An aggregate or a pick over each record's own collection becomes a subquery of that record.
//!
//! The collection's rows belong to exactly one record, so opening all collections, sorting the rows
//! back into their owners and joining them to those gives what one look into each collection does.

use super::child_ranges::{Ranges, staged_row};
use super::shortcut::family;
use super::{Engine, rescan, same_rows};
use crate::functions;
use crate::graph::{ColumnId, ColumnSet, Expr, Graph, Join, JoinKind, Needs, NodeId, Op, Pick, Program};
use crate::script::Dialect;

/// SQLite needs a subquery for each result, so past this many one grouping is cheaper.
const MOST_RESULTS: usize = 4;
const MOST_PACKED: usize = 100;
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

pub fn apply(program: &mut Program, ranges: &Ranges, engine: Engine) {
    let needs = Needs::new(&program.graph, &program.roots());
    for node in &needs.order {
        let is_left = |nested: &Nested| engine.rescans() && rescan::can_open(&program.graph, &needs, nested.opened);
        if let Some(nested) = find(&program.graph, &needs, *node).filter(|nested| !is_left(nested)) {
            correlate(&mut program.graph, *node, &nested, ranges, engine);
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

fn correlate(graph: &mut Graph, node: NodeId, nested: &Nested, ranges: &Ranges, engine: Engine) -> Option<()> {
    let step = graph.node(node).step;
    let (open, children, outer) = match graph.op(nested.opened) {
        op @ Op::Unnest { array, .. } => (op.clone(), None, vec![*array]),
        _ => {
            let children = family(graph, nested.opened)?.1;
            let range = ranges.get(&children)?;
            (Op::Filter(range.condition.clone()), Some(children), range.ends.clone())
        }
    };
    let carrier = Carrier::choose(graph, nested, children, engine)?;
    if !graph.columns_of(nested.left).contains_all(&outer) {
        return None;
    }
    // Postgres could open the array before a join below has removed the record.
    let may_be_joined = children.is_none() && !matches!(graph.op(same_rows(graph, nested.left)), Op::Scan(_));
    let left = match may_be_joined {
        true => graph.add(Op::Project { values: Vec::new(), fence: true }, &[nested.left], step),
        false => nested.left,
    };
    let mut inner = graph.add(open, children.as_slice(), step);
    let length = if let Carrier::RowNumber(picked) = &carrier { picked.place + 1 } else { nested.chain.len() };
    for original in &nested.chain[..length] {
        inner = graph.add(unpartitioned(graph.op(*original)), &[inner], step);
    }
    let lateral = Op::Join(Join { lateral: Some(outer), ..Join::attach(Vec::new()) });
    let only = |graph: &mut Graph, rows, pairs| graph.add(Op::Rename(pairs), &[rows], step);
    match carrier {
        Carrier::Columns => {
            let results = only(graph, inner, nested.results.iter().map(|result| (*result, *result)).collect());
            graph.replace(node, lateral, &[left, results]);
        }
        Carrier::Packed(values) => {
            let all = graph.new_column("_values", values.ty, step, graph.step(step).span);
            inner = graph.add(Op::project(vec![(all, values)]), &[inner], step);
            inner = only(graph, inner, vec![(all, all)]);
            let found = graph.add(lateral, &[left, inner], step);
            let unpack = |(place, result): (usize, &ColumnId)| {
                (*result, functions::unpacked(graph.read(all), place, graph.column(*result).ty))
            };
            graph.replace(node, Op::project(nested.results.iter().enumerate().map(unpack).collect()), &[found]);
        }
        Carrier::RowNumber(Picked { children, row, results, .. }) => {
            let [found, own] = [(); 2].map(|()| graph.column_like(row));
            inner = only(graph, inner, vec![(found, row)]);
            let located = graph.add(lateral, &[left, inner], step);
            let fields = only(graph, children, [&results[..], &[(own, row)]].concat());
            let on = functions::call("=", vec![graph.read(found), graph.read(own)]).ok()?;
            graph.replace(node, Op::Join(Join::attach(vec![on])), &[located, fields]);
        }
    }
    Some(())
}

/// How the results leave the subquery. On SQLite each of its columns runs it once more.
enum Carrier {
    Columns,
    /// As one JSON array.
    Packed(Expr),
    /// The subquery only says which staged child was picked.
    RowNumber(Picked),
}

impl Carrier {
    fn choose(graph: &Graph, nested: &Nested, children: Option<NodeId>, engine: Engine) -> Option<Carrier> {
        if engine.dialect == Dialect::Postgres || nested.results.len() == 1 {
            return Some(Carrier::Columns);
        }
        let values = nested.results.iter().map(|result| graph.read(*result)).collect();
        let one_pass = match children {
            Some(children) => picked_row(graph, nested, children).map(Carrier::RowNumber),
            None if engine.bundled && nested.results.len() <= MOST_PACKED => {
                functions::packed(values).map(Carrier::Packed)
            }
            None => None,
        };
        one_pass.or((nested.results.len() <= MOST_RESULTS).then_some(Carrier::Columns))
    }
}

/// A pick whose results are all columns of one staged child.
struct Picked {
    /// The pick's place in the chain.
    place: usize,
    children: NodeId,
    row: ColumnId,
    /// Each result, and the child's column that it is.
    results: Vec<(ColumnId, ColumnId)>,
}

fn picked_row(graph: &Graph, nested: &Nested, children: NodeId) -> Option<Picked> {
    let place = nested.chain.iter().position(|node| matches!(graph.op(*node), Op::Pick(_)))?;
    let mut results: Vec<(ColumnId, ColumnId)> = nested.results.iter().map(|result| (*result, *result)).collect();
    for node in nested.chain[place..].iter().rev() {
        if let Op::Rename(pairs) = graph.op(*node) {
            for (_, column) in &mut results {
                *column = pairs.iter().find(|(new, _)| new == column)?.1;
            }
        }
    }
    let row = staged_row(graph, children)?;
    results.iter().all(|(_, column)| graph.has(children, *column)).then_some(Picked { place, children, row, results })
}

/// The operator for the rows of one owner.
fn unpartitioned(op: &Op) -> Op {
    match op {
        Op::Group { values, .. } => Op::Group { keys: Vec::new(), values: values.clone() },
        Op::Pick(pick) => Op::Pick(Pick { partition: Vec::new(), ..pick.clone() }),
        other => other.clone(),
    }
}
