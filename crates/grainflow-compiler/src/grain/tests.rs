//! The subtle rules. Each comes with rows that its operator can give, on which a laxer rule fails.

use grainflow_types::{Type, Value};

use super::{Facts, Home, Homes, Prover, matched_facts};
use crate::diagnostic::Span;
use crate::functions;
use crate::graph::{ColumnId, Expr, Graph, Join, JoinKind, NodeId, Op, Pick, Scan, ScanSource, StepId};

#[test]
fn lax_keys_do_not_chain_through_a_null() {
    let mut plan = Plan::default();
    let (rows, [a, b, c]) = plan.scan();
    let facts = plan.prover.assume(rows);
    facts.depend_when(&[a], &[b], &[a]);
    facts.depend_when(&[b], &[c], &[b]);
    plan.admits(rows, &[a, b, c], &["1 - 1", "1 - 2"]);
    assert!(plan.facts(rows).closure(&[a], &[a, b]).contains(c));
}

#[test]
fn a_lax_key_serves_an_equality_but_not_a_match_of_nulls() {
    let mut plan = Plan::default();
    let ((_, [own]), (right, [code])) = (plan.scan(), plan.scan());
    let facts = plan.prover.assume(right);
    facts.depend_when(&[code], &facts.key.clone(), &[code]);
    plan.admits(right, &[code], &["-", "-", "1"]);
    let matches_one =
        |name| matched_facts(plan.facts(right), plan.graph.columns_of(right), &[plan.call(name, &[own, code])]).is_key;
    assert!(matches_one("="));
    assert!(!matches_one("is not distinct from"));
    assert!(!matches_one("<="));
}

#[test]
fn padding_breaks_a_dependency_on_a_nullable_column() {
    let mut plan = Plan::default();
    let ((left, [own]), (right, [theirs, a, b])) = (plan.scan(), plan.scan());
    plan.prover.assume(right).depend(&[a], &[b]);
    let joined = plan.join(left, right, Join::new(JoinKind::Left, vec![plan.call("=", &[own, theirs])]));
    plan.admits(joined, &[own, theirs, a, b], &["1 1 - 1", "2 - - -"]);
    assert!(plan.facts(joined).closure(&[a], &[a]).contains(b));
}

#[test]
fn padding_breaks_constants_equalities_and_not_null() {
    let mut plan = Plan::default();
    let ((left, [own]), (right, [theirs, pinned])) = (plan.scan(), plan.scan());
    let is_one = functions::call("=", vec![plan.graph.read(pinned), functions::literal(Value::Integer(1))]).unwrap();
    let right = plan.add(Op::Filter(is_one), &[right]);
    let on = vec![plan.call("=", &[own, theirs])];
    let outer = plan.join(left, right, Join::new(JoinKind::Left, on.clone()));
    plan.admits(outer, &[own, theirs, pinned], &["1 1 1", "2 - -", "3 - -"]);
    let inner = plan.join(left, right, Join::new(JoinKind::Inner, on));
    assert!(plan.facts(inner).closure(&[theirs], &[]).contains_all(&[own, pinned]));
    assert!(plan.facts(inner).not_null.contains_all(&[own, theirs, pinned]));
}

#[test]
fn a_full_join_can_give_a_null_key_from_each_side() {
    let mut plan = Plan::default();
    let ((left, [own]), (right, [theirs])) = (plan.scan(), plan.scan());
    plan.prover.assume(left).add_key(&[own]);
    plan.prover.assume(right).add_key(&[theirs]);
    let on = vec![plan.call("=", &[own, theirs])];
    let joined = plan.join(left, right, Join { one_left: true, one_right: true, ..Join::new(JoinKind::Full, on) });
    plan.admits(joined, &[own, theirs], &["- -", "- -", "1 1", "2 -", "- 3"]);
    assert!(plan.facts(joined).is_lax_key(&[own]));
}

#[test]
fn a_key_survives_a_join_only_if_the_other_side_matches_once() {
    let mut plan = Plan::default();
    let ((left, [id, own]), (right, [theirs])) = (plan.scan(), plan.scan());
    plan.prover.assume(left).add_key(&[id]);
    plan.prover.assume(right).add_key(&[theirs]);
    let on = vec![plan.call("=", &[own, theirs])];
    let joined = plan.join(left, right, Join { one_right: true, ..Join::new(JoinKind::Inner, on) });
    plan.admits(joined, &[id, own, theirs], &["1 7 7", "2 7 7"]);
    assert!(plan.facts(joined).is_key(&[id]));
}

#[test]
fn a_key_survives_a_copy_but_not_a_function() {
    let mut plan = Plan::default();
    let (rows, [id, other]) = plan.scan();
    plan.prover.assume(rows).add_key(&[id]);
    let [copy, filled, size] = [(); 3].map(|()| plan.column());
    let values = [plan.graph.read(id), plan.call("coalesce", &[id, other]), plan.call("abs", &[id])];
    let computed = plan.add(Op::project([copy, filled, size].into_iter().zip(values).collect()), &[rows]);
    plan.admits(computed, &[id, other, copy, filled, size], &["1 1 1 1 1", "- 1 - 1 -", "-1 - -1 -1 1"]);
    assert!(plan.facts(computed).is_key(&[copy]));
}

#[test]
fn only_a_pick_of_one_row_makes_its_partition_a_key() {
    let mut plan = Plan::default();
    let (rows, [group]) = plan.scan();
    let two = plan.add(Op::Pick(Pick { last: Some(2), ..Pick::first(vec![group], Vec::new()) }), &[rows]);
    plan.admits(two, &[group], &["1", "1"]);
    let one = plan.add(Op::Pick(Pick::first(vec![group], Vec::new())), &[rows]);
    assert!(plan.facts(one).is_key(&[group]));
}

#[test]
fn a_dependency_outlives_the_column_that_it_ran_through() {
    let mut plan = Plan::default();
    let (rows, [a, b, c]) = plan.scan();
    plan.prover.assume(rows).depend(&[a], &[b]);
    plan.prover.assume(rows).depend(&[b], &[c]);
    let [new_a, new_c] = [(); 2].map(|()| plan.column());
    let renamed = plan.add(Op::Rename(vec![(new_a, a), (new_c, c)]), &[rows]);
    plan.admits(renamed, &[new_a, new_c], &["1 5", "1 5", "2 5"]);
    assert!(plan.facts(renamed).closure(&[new_a], &[]).contains(new_c));
}

#[test]
fn a_product_clears_a_repeat_but_not_a_mix_of_levels() {
    let mut plan = Plan::default();
    let (rows, [order, shipping, price, qty]) = plan.scan();
    let line = plan.facts(rows).key.clone();
    for (column, key) in [(shipping, &[order][..]), (price, &line), (qty, &line)] {
        plan.prover.settle(column, Homes::of(Home::record(key, "record", Span::default())));
    }
    let repeats = |expr: &Expr| plan.prover.homes_of(expr, plan.facts(rows)).repeating(plan.facts(rows), &[]).is_some();
    let mixed = plan.call("+", &[shipping, price]);
    assert!(repeats(&mixed));
    assert!(!repeats(&plan.call("*", &[shipping, qty])));
    assert!(repeats(&plan.call("*", &[shipping, shipping])));
    assert!(repeats(&functions::call("*", vec![mixed, plan.graph.read(qty)]).unwrap()));
}

#[derive(Default)]
struct Plan {
    graph: Graph,
    prover: Prover,
}

impl Plan {
    /// Rows with a hidden identity, and columns of which nothing is known.
    fn scan<const N: usize>(&mut self) -> (NodeId, [ColumnId; N]) {
        let (identity, columns) = (self.column(), [(); N].map(|()| self.column()));
        let read = columns.iter().chain([&identity]).map(|column| crate::graph::TableColumn {
            column: *column,
            name: String::new(),
            info: None,
            trusted: true,
        });
        let name = crate::catalog::TableName::parse("rows");
        let source =
            ScanSource::Table { name, columns: read.collect(), ordinal: None, written: None, distributed_by: None };
        (self.add(Op::Scan(Scan { source, identity: vec![identity] }), &[]), columns)
    }

    fn column(&mut self) -> ColumnId {
        self.graph.new_column("column", Type::Integer, StepId(0), Span::default())
    }

    fn add(&mut self, op: Op, inputs: &[NodeId]) -> NodeId {
        let node = self.graph.add(op, inputs, StepId(0));
        self.prover.learn(&self.graph, node);
        node
    }

    fn join(&mut self, left: NodeId, right: NodeId, join: Join) -> NodeId {
        self.add(Op::Join(join), &[left, right])
    }

    fn call(&self, name: &str, columns: &[ColumnId]) -> Expr {
        functions::call(name, columns.iter().map(|column| self.graph.read(*column)).collect()).unwrap()
    }

    fn facts(&self, node: NodeId) -> &Facts {
        self.prover.facts(node)
    }

    /// Nothing that is claimed of any of these columns is false for these rows, where `-` is NULL.
    #[track_caller]
    fn admits(&self, node: NodeId, columns: &[ColumnId], rows: &[&str]) {
        let place = |column: &ColumnId| columns.iter().position(|known| known == column).unwrap();
        let cell = |row: &str, column: &ColumnId| row.split(' ').nth(place(column)).unwrap().to_owned();
        let subset = |bits: usize| columns.iter().copied().filter(|id| bits >> place(id) & 1 == 1).collect::<Vec<_>>();
        for present in (0..1 << columns.len()).map(subset) {
            let rows: Vec<_> = rows.iter().filter(|row| present.iter().all(|id| cell(row, id) != "-")).collect();
            let filled = self.facts(node).not_null_given(&present);
            for column in columns.iter().filter(|column| filled.contains(**column)) {
                assert!(rows.iter().all(|row| cell(row, column) != "-"), "{column:?} is NULL beside {present:?}");
            }
            for from in (0..1 << columns.len()).map(subset) {
                let closure = self.facts(node).closure(&from, &present);
                let pairs = rows.iter().enumerate().flat_map(|(index, a)| rows[..index].iter().map(move |b| (a, b)));
                for (a, b) in pairs.filter(|(a, b)| from.iter().all(|id| cell(a, id) == cell(b, id))) {
                    let agree = columns.iter().all(|id| !closure.contains(*id) || cell(a, id) == cell(b, id));
                    assert!(agree && !closure.is_key, "`{a}` and `{b}` refute what {from:?} is said to give");
                }
            }
        }
    }
}
