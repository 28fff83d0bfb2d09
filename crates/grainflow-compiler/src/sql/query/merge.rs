//! Which operators can share one SELECT.

use std::collections::HashMap;

use super::Queries;
use crate::functions::can_fail;
use crate::graph::{ColumnId, Expr, ExprKind, Join, JoinKind, NodeId, Op, StepId};
use crate::script::Dialect;

/// The operators of one SELECT.
pub struct Chain {
    /// From the bottom up.
    pub operators: Vec<NodeId>,
    /// What the lowest of them reads.
    pub base: NodeId,
    pub step: StepId,
    /// Computed columns whose expression takes their place in the one above that reads them.
    pub inlined: Vec<ColumnId>,
}

/// What the SELECT does so far, above the operator in question.
#[derive(Default)]
pub struct Above {
    /// How often each column is read. A key counts twice, since it cannot be an expression.
    mentions: HashMap<ColumnId, usize>,
    drops_rows: bool,
    /// Anything but renaming, and a test of a group's count.
    computes: bool,
    pads_left: bool,
    tests_count: bool,
    layers: usize,
}

impl Above {
    /// For the last SELECT of a statement, which sorts by `order` and may convert what it gives.
    pub fn finally(order: impl Iterator<Item = ColumnId>, converts: bool, limits: bool) -> Above {
        Above {
            mentions: order.map(|column| (column, 2)).collect(),
            computes: converts,
            drops_rows: limits,
            tests_count: true,
            ..Above::default()
        }
    }
}

impl Queries<'_> {
    /// The operators from `top` down that fit one SELECT of `step`. With `owned`, `top` is among them.
    pub(super) fn chain(&self, top: NodeId, step: StepId, mut above: Above, owned: bool) -> Chain {
        let mut chain = Chain { operators: Vec::new(), base: top, step, inlined: Vec::new() };
        while let Some(input) = self.graph.input(chain.base) {
            let node = chain.base;
            let op = self.graph.op(node);
            if matches!(op, Op::Union(_)) || !((owned && node == top) || self.fits(node, step, &above)) {
                break;
            }
            chain.inlined.extend(
                self.computed(node).map(|(column, _)| *column).filter(|column| above.mentions.contains_key(column)),
            );
            self.note(node, &mut above);
            chain.operators.push(node);
            chain.base = input;
            if self.input_order(node).is_some() {
                break;
            }
        }
        chain.operators.reverse();
        chain
    }

    fn fits(&self, node: NodeId, step: StepId, above: &Above) -> bool {
        let own = self.graph.node(node);
        if self.kept.contains(&node) || self.tables.contains_key(&node) {
            return false;
        }
        if self.only_renames(node) {
            return true;
        }
        let opens_collection =
            matches!(&own.op, Op::Join(join) if join.children) || matches!(own.op, Op::Unnest { .. });
        let counts = own.part.as_ref().is_some_and(|(word, _)| word == "counted");
        if above.pads_left || !(opens_collection || (own.step == step && (own.part.is_none() || counts))) {
            return false;
        }
        match &own.op {
            // A subquery's result is an expression like any other, and may fail.
            Op::Join(Join { lateral: Some(_), .. }) => {
                let results = self.needs.of(self.graph.inputs(node)[1]);
                let copied = |column| above.mentions.get(&column).is_some_and(|mentions| *mentions > 1);
                !above.drops_rows && (self.dialect == Dialect::Postgres || !results.iter().any(copied))
            }
            // On SQLite an element is an expression, which each value that is read from it would copy.
            Op::Unnest { element, .. } => !self.is_costly(*element, above),
            Op::Filter(_) | Op::Join(_) => true,
            Op::Project { fence, .. } => {
                let fits = |(column, value): &(ColumnId, Expr)| match above.mentions.get(column) {
                    None => !(can_fail(value) && above.drops_rows),
                    Some(1) => above.layers < 2 && !can_fail(value) && !matches!(value.kind, ExprKind::Literal(_)),
                    Some(_) => false,
                };
                !fence && self.computed(node).all(fits)
            }
            Op::Group { .. } => !above.computes,
            Op::Window(_) | Op::Pick(_) => !(above.computes || above.tests_count),
            Op::Scan(_) | Op::Rename(_) | Op::Union(_) => false,
        }
    }

    fn is_costly(&self, element: ColumnId, above: &Above) -> bool {
        self.dialect == Dialect::Sqlite && above.mentions.get(&element).is_some_and(|mentions| *mentions > 1)
    }

    fn note(&self, node: NodeId, above: &mut Above) {
        let op = self.graph.op(node);
        if self.only_renames(node) {
            let read = self
                .renames(node)
                .into_iter()
                .filter_map(|(new, old)| Some((old, *above.mentions.get(&new)?)))
                .collect::<Vec<_>>();
            return above.mentions.extend(read.into_iter().map(|(old, _)| (old, 2)));
        }
        let weight = if matches!(op, Op::Project { .. } | Op::Filter(_)) { 1 } else { 2 };
        for column in op.reads(self.needs.of(node), 0) {
            *above.mentions.entry(column).or_default() += weight;
        }
        let tests_count = matches!(op, Op::Filter(condition) if is_threshold(condition));
        above.tests_count |= tests_count;
        above.computes |= !tests_count;
        above.drops_rows |= !matches!(op, Op::Project { .. } | Op::Window(_)) && !op.only_adds_columns();
        above.pads_left |= matches!(op, Op::Join(join) if join.kind == JoinKind::Full);
        above.layers += usize::from(matches!(op, Op::Project { .. }));
    }

    /// The wanted values that a projection computes, as opposed to copies.
    fn computed(&self, node: NodeId) -> impl Iterator<Item = &(ColumnId, Expr)> {
        let values = match self.graph.op(node) {
            Op::Project { values, .. } => &values[..],
            _ => &[],
        };
        values
            .iter()
            .filter(move |(column, value)| self.needs.of(node).contains(*column) && value.as_column().is_none())
    }
}

/// `column > constant`, which can stand in HAVING as it is.
fn is_threshold(condition: &Expr) -> bool {
    matches!(condition.as_call(">"), Some([value, limit]) if value.as_column().is_some() && matches!(limit.kind, ExprKind::Literal(_)))
}
