//! What a join matches, and how facts travel through one.

use std::sync::Arc;

use super::facts::{Closure, Dependency, Presence, pinned_column, required_by};
use super::{Facts, keys};
use crate::graph::{ColumnId, ColumnSet, Expr, Graph, Join, JoinKind, NodeId};

/// What all the rows of one side that match one row of the other agree on. If that is a key, there
/// is one match at most.
pub fn matched_facts(side: &Facts, columns: &ColumnSet, on: &[Expr]) -> Closure {
    let mut facts = side.clone();
    let mut pinned = Vec::new();
    for condition in on {
        if columns.contains_all(&condition.columns()) {
            facts.restrict(condition);
            continue;
        }
        facts.add_not_null(&required_by(condition));
        if let Some([a, b]) = condition.as_call("=").or(condition.as_call("is not distinct from")) {
            for (own, other) in [(a, b), (b, a)] {
                let from_the_other_side = !columns.contains_any(&other.columns());
                pinned.extend(pinned_column(own, other).filter(|_| from_the_other_side));
            }
        }
    }
    facts.closure(&pinned, &[])
}

pub(super) fn joined(graph: &Graph, node: NodeId, join: &Join, inputs: &[&Facts]) -> Facts {
    let (left, right) = (inputs[0], inputs[1]);
    let sides = graph.inputs(node);
    let (left_columns, right_columns) = (graph.columns_of(sides[0]), graph.columns_of(sides[1]));
    let mut facts = left.clone();
    if !join.keeps_left {
        facts.coarse.clear();
    }
    if matches!(join.kind, JoinKind::Semi | JoinKind::Anti) {
        let own = join.on.iter().filter(|condition| left_columns.contains_all(&condition.columns()));
        own.filter(|_| join.kind == JoinKind::Semi).for_each(|condition| facts.restrict(condition));
        return facts;
    }

    let left_stays_key = join.one_right && join.kind != JoinKind::Full;
    if !left_stays_key {
        state_key(&mut facts, left_columns);
    }
    let mut right = right.clone();
    state_key(&mut right, right_columns);
    let left_marker = (join.kind == JoinKind::Full).then(|| pad(&mut facts, left_columns));
    let right_marker = (join.kind != JoinKind::Inner).then(|| pad(&mut right, right_columns));
    facts.dependencies.extend(right.dependencies.iter().cloned());
    facts.presences.extend(right.presences.iter().cloned());
    facts.not_null.add_all(&right.not_null);

    // The condition under which a side is there: none if it always is, and unknown without a marker.
    let there = |marker: Option<Option<ColumnId>>| marker.map_or(Some(Vec::new()), |found| found.map(|id| vec![id]));
    let (left_there, right_there) = (there(left_marker), there(right_marker));
    let read = |side: &ColumnSet| -> Vec<ColumnId> {
        join.on.iter().flat_map(Expr::columns).filter(|column| side.contains(*column)).collect()
    };
    if let Some(when) = left_there.as_ref().filter(|_| join.one_right) {
        facts.depend_when(&read(left_columns), &right_columns.iter().collect::<Vec<_>>(), when);
    }
    if let Some(when) = right_there.as_ref().filter(|_| join.one_left) {
        facts.depend_when(&read(right_columns), &left.key, when);
    }
    if join.kind == JoinKind::Inner {
        join.on.iter().for_each(|condition| facts.restrict(condition));
    } else if let (Some(left_there), Some(right_there)) = (&left_there, &right_there) {
        let both = [&left_there[..], right_there].concat();
        join.on.iter().for_each(|condition| facts.add_equality(condition, &both));
    }

    let right_stays_key = join.one_left && join.kind == JoinKind::Inner;
    facts.named_keys = match (left_stays_key, right_stays_key) {
        (true, true) => keys::either(&left.named_keys, &right.named_keys),
        (true, false) => left.named_keys.clone(),
        (false, true) => keys::either(&right.named_keys, &keys::combined(&left.named_keys, &right.named_keys)),
        (false, false) => keys::combined(&left.named_keys, &right.named_keys),
    };
    if right_stays_key && !left_stays_key {
        facts.key = right.key;
    } else if !left_stays_key {
        // Without the markers, an unmatched NULL key on each side would look like one row.
        let markers = left_marker.into_iter().flat_map(|left| [left, right_marker.flatten()]).flatten();
        facts.key.extend(right.key.into_iter().chain(markers));
    }
    facts
}

/// Spells out that the key determines every column, before it ceases to be the key.
fn state_key(facts: &mut Facts, columns: &ColumnSet) {
    facts.depend(&facts.key.clone(), &columns.iter().collect::<Vec<_>>());
}

/// Admits rows in which every column is NULL. Gives a column that is NULL only in those, if any is.
///
/// A dependency survives if a NULL in its left side singles those rows out. Otherwise it holds only
/// where the side is there:
///
/// ```text
/// a    | b       a → b holds for the first row alone,
/// NULL | 1       and not beside the padded one.
/// NULL | NULL
/// ```
fn pad(facts: &mut Facts, columns: &ColumnSet) -> Option<ColumnId> {
    let filled = std::mem::take(&mut facts.not_null).within(columns);
    let marker = facts.key.iter().copied().find(|column| filled.contains(*column)).or(filled.iter().next());
    let weaken = |dependency: &Arc<Dependency>| {
        if filled.contains_any(&dependency.from) || !dependency.when.is_empty() {
            return Some(dependency.clone());
        }
        let when = marker.map_or_else(|| dependency.from.clone(), |marker| vec![marker]);
        (!when.is_empty()).then(|| Arc::new(Dependency { when, ..Dependency::clone(dependency) }))
    };
    facts.dependencies = facts.dependencies.iter().filter_map(weaken).collect();
    facts.presences.push(Arc::new(Presence { any: columns.iter().collect(), all: filled.iter().collect() }));
    marker
}
