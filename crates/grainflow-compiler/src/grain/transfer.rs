//! How facts travel through each operator.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use grainflow_types::Type;

use super::facts::{Presence, strict_columns};
use super::{Facts, NamedKey, join};
use crate::graph::{Aggregate, ColumnId, Expr, Graph, NodeId, Op, Window};

pub(super) fn facts_of(graph: &Graph, node: NodeId, inputs: &[&Facts]) -> Facts {
    let mut facts = inputs.first().map(|input| (*input).clone()).unwrap_or_default();
    match graph.op(node) {
        Op::Scan(scan) => {
            facts.key.clone_from(&scan.identity);
            facts.add_not_null(&scan.identity);
        }
        Op::Unnest { index, .. } => {
            let parent: Vec<_> = graph.input(node).iter().flat_map(|input| graph.columns_of(*input).iter()).collect();
            facts.depend(&facts.key.clone(), &parent);
            facts.key.push(*index);
            facts.add_not_null(&[*index]);
            facts.named_keys.clear();
        }
        Op::Project { values, .. } => values.iter().for_each(|(column, expr)| compute(&mut facts, *column, expr)),
        Op::Rename(pairs) => return renamed(&facts, pairs),
        Op::Filter(condition) => {
            facts.restrict(condition);
            facts.coarse.clear();
        }
        Op::Join(join) => return join::joined(graph, node, join, inputs),
        Op::Group { keys, values } => return grouped(&facts, keys, values),
        Op::Pick(pick) => {
            if pick.last == Some(pick.first) {
                facts.add_key(&pick.partition);
            }
            facts.coarse.clear();
        }
        Op::Window(windows) => windows.iter().for_each(|window| add_window(&mut facts, window)),
        Op::Union(columns) => {
            // No key is known here: the step that lays a union down states the one it built in.
            let filled = |exprs: &[Expr]| exprs.iter().zip(inputs).all(|(expr, input)| input.never_null(expr));
            let not_null = columns.iter().filter(|(_, exprs)| filled(exprs)).map(|(column, _)| *column).collect();
            return Facts { key: vec![ColumnId::UNKNOWN], not_null, ..Facts::default() };
        }
    }
    facts
}

fn compute(facts: &mut Facts, column: ColumnId, expr: &Expr) {
    facts.depend(&expr.columns(), &[column]);
    if let Some(operand) = recoverable_from(expr) {
        facts.depend(&[column], &[operand]);
        let copies = |key: &NamedKey| NamedKey {
            columns: key.columns.iter().map(|part| if *part == operand { column } else { *part }).collect(),
            span: key.span,
        };
        if let Some(key) = facts.named_keys.iter().find(|key| key.columns.contains(&operand)).map(copies) {
            facts.name_key(key.columns, key.span);
        }
    }
    if facts.never_null(expr) {
        facts.not_null.insert(column);
    } else {
        facts.presences.push(Arc::new(Presence { any: vec![column], all: strict_columns(expr) }));
    }
}

/// The column whose value an expression keeps whole: a copy, or a conversion that loses nothing.
fn recoverable_from(expr: &Expr) -> Option<ColumnId> {
    let Some([operand]) = expr.as_call("widen").or(expr.as_call("cast")) else {
        return expr.as_column();
    };
    let lossless = match (operand.ty, expr.ty) {
        (from, to) if from.is_exact() && to.is_exact() => from.scale() <= to.scale(),
        (from, Type::Text) => from.is_exact() || from == Type::Date,
        (Type::Date, Type::Timestamp | Type::TimestampTz) => true,
        _ => false,
    };
    recoverable_from(operand).filter(|_| lossless)
}

fn add_window(facts: &mut Facts, window: &Window) {
    let column = window.column;
    if window.call.name == "row_number" {
        facts.add_key(&[&window.partition[..], &[column]].concat());
    }
    if matches!(window.call.name, "row_number" | "rank" | "dense_rank" | "count" | "sum") {
        facts.not_null.insert(column);
    }
    if window.covers_partition() {
        facts.depend(&window.partition, &[column]);
    }
}

fn grouped(input: &Facts, keys: &[(ColumnId, ColumnId)], values: &[Aggregate]) -> Facts {
    let mut facts = renamed(input, keys);
    facts.key = keys.iter().map(|(new, _)| *new).collect();
    for Aggregate { column, call, .. } in values {
        let of_some_value =
            !keys.is_empty() && call.filter.is_none() && call.args.iter().all(|arg| input.never_null(arg));
        if matches!(call.name, "count" | "sum") || (matches!(call.name, "min" | "max") && of_some_value) {
            facts.not_null.insert(*column);
        }
    }
    facts
}

/// The facts about some of the columns, under their new ids.
///
/// Dependencies are restated as closures, so that those which ran through a dropped column survive
/// and a set that is joined to itself again and again does not double its facts each time.
pub(super) fn renamed(input: &Facts, pairs: &[(ColumnId, ColumnId)]) -> Facts {
    let new_ids: HashMap<ColumnId, ColumnId> = pairs.iter().map(|(new, old)| (*old, *new)).collect();
    let rename = |columns: &[ColumnId]| columns.iter().map(|old| new_ids.get(old).copied()).collect::<Option<Vec<_>>>();
    let kept = |test: &dyn Fn(ColumnId) -> bool| -> Vec<ColumnId> {
        pairs.iter().filter(|(_, old)| test(*old)).map(|(new, _)| *new).collect()
    };
    let olds: Vec<ColumnId> = pairs.iter().map(|(_, old)| *old).collect();
    let whole_row = || if input.is_key(&olds) { kept(&|_| true) } else { vec![ColumnId::UNKNOWN] };
    let mut facts = Facts {
        key: rename(&input.key).unwrap_or_else(whole_row),
        not_null: kept(&|old| input.not_null.contains(old)).into_iter().collect(),
        ..Facts::default()
    };

    let determinants = input.dependencies.iter().map(|dependency| &dependency.from);
    let mut seen = HashSet::new();
    for from in determinants.chain(input.named_keys.iter().map(|key| &key.columns)) {
        let Some(new_from) = rename(from).filter(|_| seen.insert(from)) else { continue };
        let lax = (!input.not_null.contains_all(from)).then_some((&from[..], &new_from[..]));
        for (present, when) in [(&[][..], &[][..])].into_iter().chain(lax) {
            let closure = input.closure(from, present);
            let to = if closure.is_key { facts.key.clone() } else { kept(&|old| closure.contains(old)) };
            facts.depend_when(&new_from, &to, when);
        }
    }
    for (new, old) in pairs.iter().filter(|(new, old)| new_ids[old] != *new) {
        facts.depend(&[*new], &[new_ids[old]]);
        facts.depend(&[new_ids[old]], &[*new]);
    }
    for key in &input.named_keys {
        facts.named_keys.extend(rename(&key.columns).map(|columns| NamedKey { columns, span: key.span }));
    }
    facts
}
