//! A cursor: the rows that a step is working on, which grow columns as its expressions need them.

use std::sync::Arc;

use super::Resolver;
use super::gather::Gathering;
use super::level::{Level, LevelId};
use super::operators::distinct;
use super::record::Record;
use crate::diagnostic::Span;
use crate::grain::Homes;
use crate::graph::{ColumnId, ColumnSet, Expr, Join, NodeId, Op, Window};

/// Past this many operators, a step is joined back by identity instead of being laid down again.
const MOST_REPLAYED: usize = 8;

pub struct Cursor {
    /// The records that the rows are. Their collections are opened from this level's node.
    pub level: Arc<Level>,
    /// The rows, with what has been added to them so far.
    pub node: NodeId,
    /// Where bare names start, if not at `level`: inside an aggregate over a collection, outside it.
    pub names: Option<Arc<Level>>,
    /// The other set of a join, under the path that it is read by.
    pub other: Option<(Vec<String>, Arc<Record>)>,
    /// The other set's columns, while they are not yet among the rows.
    pub foreign: ColumnSet,
    /// In `on` and `link`, a bare name may not hide another.
    pub pairing: bool,
    /// The argument of an aggregate over a collection is being resolved.
    pub gathering: bool,
    /// The step's scope, within which its windows work.
    pub scope: Vec<ColumnId>,
    /// The rows are not the level's own any more, since `keep_empty` added some.
    pub padded: bool,
    /// Parts of expressions that an `aggregate` step has resolved already, by their address.
    pub settled: Vec<(usize, Expr)>,
    /// Each name and aggregate that was read, for messages.
    pub reads: Vec<(Span, Expr)>,
    /// The arguments of `once`, while an aggregate's own argument is being resolved.
    pub once: Option<Vec<(Span, Expr)>>,
    pub one_row_steps: Vec<((LevelId, usize), Arc<Record>)>,
    // What waits to be laid down, so that several fields share one operator.
    pub gatherings: Vec<Gathering>,
    pub windows: Vec<Window>,
    values: Vec<(ColumnId, Expr)>,
}

impl Cursor {
    pub fn new(level: Arc<Level>) -> Cursor {
        Cursor {
            node: level.node,
            level,
            names: None,
            other: None,
            foreign: ColumnSet::default(),
            pairing: false,
            gathering: false,
            scope: Vec::new(),
            padded: false,
            settled: Vec::new(),
            reads: Vec::new(),
            once: None,
            one_row_steps: Vec::new(),
            gatherings: Vec::new(),
            windows: Vec::new(),
            values: Vec::new(),
        }
    }

    /// Goes on with other rows of the same records. Nothing may be waiting.
    pub fn move_to(&mut self, node: NodeId) {
        self.node = node;
        self.level = self.level.with_node(node);
    }

    /// A cursor on other rows of the same records, with the same names.
    pub fn fork(&self, node: NodeId) -> Cursor {
        let level = self.level.with_node(node);
        Cursor { other: self.other.clone(), scope: self.scope.clone(), ..Cursor::new(level) }
    }

    pub fn names(&self) -> &Arc<Level> {
        self.names.as_ref().unwrap_or(&self.level)
    }

    pub fn set_record(&mut self, record: Record) {
        self.level = self.level.with_record(record);
    }

    fn awaits(&self, column: ColumnId) -> bool {
        self.values.iter().any(|(waiting, _)| *waiting == column)
            || self.windows.iter().any(|window| window.column == column)
            || self.gatherings.iter().any(|gathering| gathering.makes(column))
    }
}

impl Resolver {
    /// The column that holds an expression for the cursor's rows.
    pub(super) fn define(&mut self, cursor: &mut Cursor, name: &str, expr: Expr, span: Span) -> ColumnId {
        if let Some(column) = expr.as_column() {
            if cursor.awaits(column) && self.graph.column(column).span == span {
                self.graph.rename_column(column, name);
            }
            return column;
        }
        let facts = self.prover.facts(cursor.node);
        let mut homes = self.prover.homes_of(&expr, facts);
        if homes.terms.len() > 1 && homes.repeating(facts, &[]).is_none() {
            homes = Homes::of(cursor.level.home());
        }
        self.define_at(cursor, name, expr, span, homes)
    }

    pub(super) fn define_at(
        &mut self,
        cursor: &mut Cursor,
        name: &str,
        expr: Expr,
        span: Span,
        homes: Homes,
    ) -> ColumnId {
        if cursor.values.iter().any(|(waiting, _)| expr.columns().contains(waiting)) {
            self.flush(cursor);
        }
        let column = self.graph.new_column(name, expr.ty, self.step(), span);
        self.prover.settle(column, homes);
        cursor.values.push((column, expr));
        column
    }

    /// Lays down all that is waiting, and gives the rows.
    pub(super) fn flush(&mut self, cursor: &mut Cursor) -> NodeId {
        for gathering in std::mem::take(&mut cursor.gatherings) {
            cursor.node = self.attach_gathering(cursor.node, gathering);
        }
        if !cursor.windows.is_empty() {
            cursor.node = self.add(Op::Window(std::mem::take(&mut cursor.windows)), &[cursor.node]);
        }
        if !cursor.values.is_empty() {
            cursor.node = self.add(Op::project(std::mem::take(&mut cursor.values)), &[cursor.node]);
        }
        cursor.node
    }

    /// Lays down what is waiting, if any of these columns is.
    pub(super) fn flush_for(&mut self, cursor: &mut Cursor, columns: &[ColumnId]) {
        if columns.iter().any(|column| cursor.awaits(*column)) {
            self.flush(cursor);
        }
    }

    /// Lays down all that is waiting, and lets the collections that are opened from now on see it.
    pub(super) fn rebase(&mut self, cursor: &mut Cursor) -> NodeId {
        let node = self.flush(cursor);
        cursor.move_to(node);
        node
    }

    /// Makes columns of `level`, which is the cursor's or encloses it, columns of the cursor's rows.
    pub(super) fn bring(&mut self, cursor: &mut Cursor, columns: &[ColumnId], level: &Level) {
        let lacks = |column: &ColumnId| {
            !(self.graph.has(cursor.node, *column) || cursor.foreign.contains(*column) || cursor.awaits(*column))
        };
        if columns.iter().any(lacks) {
            let replayed = self.replay(cursor.node, level);
            cursor.node = replayed.unwrap_or_else(|| self.join_back(cursor.node, level));
        }
    }

    /// Adds a record-level step's columns by laying its operators down again, which saves a join.
    fn replay(&mut self, mut node: NodeId, level: &Level) -> Option<NodeId> {
        let mut spine = Vec::new();
        let mut base = level.node;
        while !self.graph.columns_of(base).is_subset(self.graph.columns_of(node)) {
            if !self.graph.op(base).only_adds_columns() {
                return None;
            }
            spine.push(base);
            base = self.graph.input(base)?;
        }
        if std::iter::successors(Some(base), |at| {
            self.graph.input(*at).filter(|_| self.graph.op(*at).only_adds_columns())
        })
        .any(|at| at == node)
        {
            return Some(level.node);
        }
        // A window needs the step's own rows, and a padded row must get NULLs, not results.
        let padded = !self.prover.facts(node).not_null.contains_all(&level.identity);
        if padded || spine.len() > MOST_REPLAYED || spine.iter().any(|at| matches!(self.graph.op(*at), Op::Window(_))) {
            return None;
        }
        for original in spine.into_iter().rev() {
            let mut inputs = self.graph.inputs(original);
            let added = self.graph.columns_of(original).without(self.graph.columns_of(inputs[0]));
            if added.is_subset(self.graph.columns_of(node)) {
                continue;
            }
            inputs[0] = node;
            let mut laid = self.graph.node(original).clone();
            if let Op::Join(join) = &mut laid.op {
                // A match that belongs to one record reaches every row that lies inside that record.
                join.one_left &= self.prover.facts(node).is_key(&level.identity);
            }
            node = self.add(laid.op, &inputs);
            if !matches!(self.graph.op(node), Op::Join(_)) {
                (self.graph.node_mut(node).step, self.graph.node_mut(node).part) = (laid.step, laid.part);
            }
        }
        Some(self.inheriting(node, level))
    }

    fn join_back(&mut self, node: NodeId, level: &Level) -> NodeId {
        let padded = !self.prover.facts(node).not_null.contains_all(&level.identity);
        let (right, on) = self.beside(node, level.node, &level.identity);
        let joined = self.join(node, right, Join::attach(on));
        if padded { joined } else { self.inheriting(joined, level) }
    }

    fn inheriting(&mut self, node: NodeId, level: &Level) -> NodeId {
        let node = self.pass(node);
        let known = self.prover.facts(level.node).clone();
        let columns: Vec<ColumnId> = self.graph.columns_of(level.node).iter().collect();
        let facts = self.prover.assume(node);
        facts.inherit(&known);
        facts.depend(&known.key, &columns);
        node
    }

    /// Makes `right` fit to be joined to `left`, with which it shares columns: it keeps those that
    /// `left` lacks. Gives the conditions that pair rows with equal `shared` columns.
    pub(super) fn beside(&mut self, left: NodeId, right: NodeId, shared: &[ColumnId]) -> (NodeId, Vec<Expr>) {
        let mut pairs = self.copies(&distinct(shared.to_vec()));
        let on = pairs.iter().map(|(copy, column)| self.equal(*column, *copy)).collect();
        pairs.extend(self.graph.columns_of(right).without(self.graph.columns_of(left)).iter().map(|kept| (kept, kept)));
        (self.add(Op::Rename(pairs), &[right]), on)
    }
}
