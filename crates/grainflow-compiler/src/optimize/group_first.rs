//! Rows are added up by the join's key before a many-to-one join, and the sums after it.
//!
//! All the rows with one value of that key get the same match, so `sum(qty * price)` is the sum of
//! `sum(qty) * price`. For exact numbers the order of adding changes nothing.

use grainflow_types::Type;

use crate::functions::{self, Reduction};
use crate::graph::{Aggregate, ColumnId, ColumnSet, Expr, Graph, Join, JoinKind, Needs, NodeId, Op, Program, StepId};

pub fn apply(program: &mut Program) {
    let needs = Needs::new(&program.graph, &program.roots());
    for node in &needs.order {
        regroup(&mut program.graph, &needs, *node);
    }
}

/// The sums that are taken before the join.
struct Early {
    columns: ColumnSet,
    step: StepId,
    values: Vec<Aggregate>,
}

fn regroup(graph: &mut Graph, needs: &Needs, node: NodeId) -> Option<()> {
    let Op::Group { keys, mut values } = graph.op(node).clone() else { return None };
    values.retain(|value| needs.of(node).contains(value.column));
    let mut joined = graph.input(node)?;
    while let Op::Project { values: computed, fence: false } = graph.op(joined) {
        let definition = |column| computed.iter().find(|(made, _)| *made == column).map(|(_, value)| value.clone());
        let small = |value: &Aggregate| value.call.args.iter().all(|arg| arg.columns().len() <= 2);
        values.iter_mut().flat_map(|value| &mut value.call.args).for_each(|arg| arg.substitute(&definition));
        joined = graph.input(joined).filter(|_| needs.readers(joined) == 1 && values.iter().all(small))?;
    }
    let (Op::Join(join), &[left, right]) = (graph.op(joined).clone(), &graph.inputs(joined)[..]) else { return None };
    let (pairs, rest) = join.equalities(graph.columns_of(right));
    let by: ColumnSet = pairs.iter().map(|(own, _)| own.as_column()).collect::<Option<_>>()?;
    let many_to_one = join.one_right && !join.one_left && matches!(join.kind, JoinKind::Inner | JoinKind::Left);
    // Any further key would leave about as many groups as there are rows.
    let coarser = keys.iter().all(|(_, key)| by.contains(*key) || graph.has(right, *key));
    if !(many_to_one && coarser && rest.is_empty() && !by.is_empty() && needs.readers(joined) == 1) {
        return None;
    }

    let mut early = Early { columns: graph.columns_of(left).clone(), step: graph.node(node).step, values: Vec::new() };
    let late = values
        .into_iter()
        .map(|value| Some(Aggregate { call: early.split(graph, &value.call)?, ..value }))
        .collect::<Option<_>>()?;
    let grouped = graph.add(
        Op::Group { keys: by.iter().map(|key| (key, key)).collect(), values: early.values },
        &[left],
        early.step,
    );
    graph.node_mut(grouped).part =
        Some(("early".to_owned(), "its sums for each value of the join's key, before the join".to_owned()));
    let joined = graph.add(Op::Join(Join { one_left: false, ..join }), &[grouped, right], early.step);
    graph.replace(node, Op::Group { keys, values: late }, &[joined]);
    Some(())
}

impl Early {
    /// What is left of an aggregate after the join.
    fn split(&mut self, graph: &mut Graph, call: &Reduction) -> Option<Reduction> {
        if call.distinct || call.filter.is_some() {
            return None;
        }
        let (name, argument) = match (call.name, &call.args[..]) {
            ("count", args) if args.iter().all(|arg| self.is_own(arg)) => ("sum", self.take(graph, "count", args)?),
            ("min" | "max", [arg]) if self.is_own(arg) => (call.name, self.take(graph, call.name, &call.args)?),
            ("min" | "max", [arg]) if self.is_matched(arg) => (call.name, arg.clone()),
            ("sum", [arg]) if call.ty.is_exact() => ("sum", self.split_sum(graph, arg)?),
            _ => return None,
        };
        let late = functions::reduction(name, vec![argument], false).ok()?;
        (late.ty.scale() == call.ty.scale() && (late.ty == Type::Integer) == (call.ty == Type::Integer)).then_some(late)
    }

    fn split_sum(&mut self, graph: &mut Graph, argument: &Expr) -> Option<Expr> {
        if self.is_own(argument) {
            return self.take(graph, "sum", std::slice::from_ref(argument));
        }
        let (factor, matched) = match argument.as_call("*") {
            _ if self.is_matched(argument) => (self.take(graph, "count", &[])?, argument),
            Some([own, matched] | [matched, own]) if self.is_own(own) && self.is_matched(matched) => {
                (self.take(graph, "sum", std::slice::from_ref(own))?, matched)
            }
            _ => return None,
        };
        functions::call("*", vec![factor, matched.clone()]).ok()
    }

    fn take(&mut self, graph: &mut Graph, name: &str, args: &[Expr]) -> Option<Expr> {
        let call = functions::reduction(name, args.to_vec(), false).ok()?;
        if let Some(known) = self.values.iter().find(|known| known.call == call) {
            return Some(graph.read(known.column));
        }
        let of = args.iter().flat_map(Expr::columns).next().map_or("rows", |column| &graph.column(column).name);
        let column = graph.new_column(&format!("{name}_{of}"), call.ty, self.step, graph.step(self.step).span);
        self.values.push(Aggregate { column, call, order: Vec::new() });
        Some(graph.read(column))
    }

    /// It is taken for rows that the join may drop, so it must not be able to fail.
    fn is_own(&self, value: &Expr) -> bool {
        !value.columns().is_empty() && self.columns.contains_all(&value.columns()) && !functions::can_fail(value)
    }

    fn is_matched(&self, value: &Expr) -> bool {
        let read: Vec<ColumnId> = value.columns();
        !self.columns.contains_any(&read)
    }
}
