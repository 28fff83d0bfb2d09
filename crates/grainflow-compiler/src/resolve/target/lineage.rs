//! Where a parent's key came from, and whether a child's rows hold the same values.

use std::sync::Arc;

use super::link::Pairs;
use crate::graph::{ColumnId, ColumnSet, Expr, JoinKind, Making, NodeId, Op};
use crate::resolve::Resolver;
use crate::resolve::level::Level;
use crate::resolve::operators::distinct;

/// A trace through more definitions than this is given up, and `link` is asked for.
const DEEPEST_TRACE: usize = 12;

impl Resolver {
    /// The parent's column as an expression over the child's rows, if they hold what it is made from.
    pub(super) fn trace_to(&self, rows: NodeId, column: ColumnId, depth: usize) -> Option<Expr> {
        if self.graph.has(rows, column) {
            return Some(self.graph.read(column));
        }
        let original = self.graph.original(column);
        let mut copies = self.graph.columns_of(rows).iter().filter(|own| self.holds_only(*own, original));
        let mut twins = self.twins_of(column).filter(|twin| self.graph.has(rows, *twin));
        match (copies.next(), copies.next(), &self.graph.column(original).making) {
            _ if self.graph.has(rows, original) => Some(self.graph.read(original)),
            (Some(only), None, _) => Some(self.graph.read(only)),
            (None, _, Making::Computed(expr)) if depth < DEEPEST_TRACE => {
                let parts: Vec<(ColumnId, Expr)> = distinct(expr.columns())
                    .into_iter()
                    .map(|part| Some((part, self.trace_to(rows, part, depth + 1)?)))
                    .collect::<Option<_>>()?;
                let mut expr = expr.clone();
                expr.substitute(&|column| {
                    parts.iter().find(|(part, _)| *part == column).map(|(_, value)| value.clone())
                });
                Some(expr)
            }
            (None, ..) => twins.next().map(|twin| self.graph.read(twin)),
            _ => None,
        }
    }

    /// Whether a column is a copy of `original`, or a union of nothing but copies of it.
    fn holds_only(&self, column: ColumnId, original: ColumnId) -> bool {
        let (mut pending, mut seen) = (vec![column], ColumnSet::default());
        while let Some(column) = pending.pop().map(|column| self.graph.original(column)) {
            let made = self.graph.column(column);
            match &made.making {
                _ if column == original || !seen.insert(column) => {}
                Making::Gathered(parts) if self.kind_of(made.step) == "union" && !parts.is_empty() => {
                    pending.extend(parts)
                }
                _ => return false,
            }
        }
        true
    }

    /// The columns that a join found equal to this one.
    fn twins_of(&self, column: ColumnId) -> impl Iterator<Item = ColumnId> {
        let original = self.graph.original(column);
        let both_ways = self.twins.iter().flat_map(|(a, b)| [(*a, *b), (*b, *a)]);
        both_ways
            .filter(move |(own, _)| self.graph.original(*own) == original)
            .flat_map(|(_, twin)| [twin, self.graph.original(twin)])
    }

    /// Whether two columns are one value: copies, computed alike, or equal by a join.
    pub(in crate::resolve) fn same_value(&self, a: ColumnId, b: ColumnId) -> bool {
        let (a, b) = (self.graph.original(a), self.graph.original(b));
        let definition = |column| match &self.graph.column(column).making {
            Making::Computed(expr) => {
                let mut expr = expr.clone();
                expr.substitute(&|part| Some(self.graph.read(self.graph.original(part))));
                Some(expr)
            }
            _ => None,
        };
        a == b || self.twins_of(a).any(|twin| twin == b) || (definition(a).is_some() && definition(a) == definition(b))
    }

    /// Whether the parent's rows hold every value that the child's can have.
    pub(super) fn always_has_parent(
        &self,
        child: &Arc<Level>,
        parent: &Level,
        pairs: &Pairs,
        by_identity: bool,
    ) -> bool {
        let (own, mut theirs): (Vec<ColumnId>, Vec<ColumnId>) = pairs.iter().copied().unzip();
        let filled = self.prover.facts(child.node).not_null.contains_all(&own);
        if by_identity && filled && child.outward().any(|outer| outer.id == parent.id) {
            return true;
        }
        // Down from the parent, as long as no operator drops a value of these columns.
        let mut complete = Vec::new();
        let mut node = Some(parent.node);
        while let Some(at) = node.filter(|at| self.graph.columns_of(*at).contains_all(&theirs)) {
            complete.extend((theirs == own).then_some(at));
            match self.graph.op(at) {
                Op::Pick(pick)
                    if pick.first == 1
                        && pick.last != Some(0)
                        && theirs.iter().all(|column| pick.partition.contains(column)) => {}
                Op::Group { keys, .. } if theirs.iter().all(|column| keys.iter().any(|(new, _)| new == column)) => {
                    theirs = theirs
                        .iter()
                        .filter_map(|column| keys.iter().find(|(new, _)| new == column))
                        .map(|(_, old)| *old)
                        .collect();
                }
                op if op.only_adds_columns() => {}
                _ => break,
            }
            node = self.graph.input(at);
        }
        // Down from the child, as long as the columns come from one input and are not padded.
        let from = |at: &NodeId| {
            let pads = matches!(self.graph.op(*at), Op::Join(join) if join.kind == JoinKind::Full);
            self.graph.input(*at).filter(|input| {
                !pads && self.graph.op(*at).carried_inputs() > 0 && self.graph.columns_of(*input).contains_all(&own)
            })
        };
        // A NULL on both sides is the parent's own `null-key`.
        std::iter::successors(Some(child.node), from).any(|at| complete.contains(&at))
    }
}
