//! Laying operators down, each with its facts.

use grainflow_types::{Decimal, Type, Value};

use super::Resolver;
use super::level::Level;
use crate::functions::{self, Reduction};
use crate::graph::{Aggregate, ColumnId, Expr, Join, NodeId, Op, Pick, SortKey, Window};

impl Resolver {
    pub(super) fn add(&mut self, op: Op, inputs: &[NodeId]) -> NodeId {
        let node = self.graph.add(op, inputs, self.step());
        self.prover.learn(&self.graph, node);
        node
    }

    /// Says what an operator that only serves its step is for.
    pub(super) fn part(&mut self, node: NodeId, word: &str, rows: impl Into<String>) -> NodeId {
        self.graph.node_mut(node).part = Some((word.to_owned(), rows.into()));
        node
    }

    pub(super) fn new_column(&mut self, name: &str, ty: Type) -> ColumnId {
        self.graph.new_column(name, ty, self.step(), self.step_span())
    }

    /// The same rows in an operator of their own, about which more can be assumed.
    pub(super) fn pass(&mut self, node: NodeId) -> NodeId {
        self.add(Op::pass(), &[node])
    }

    /// Adds one computed column, unless the expression is a column already.
    pub(super) fn compute(&mut self, node: &mut NodeId, name: &str, expr: Expr) -> ColumnId {
        if let Some(column) = expr.as_column() {
            return column;
        }
        let column = self.new_column(name, expr.ty);
        let homes = self.prover.homes_of(&expr, self.prover.facts(*node));
        self.prover.settle(column, homes);
        *node = self.add(Op::project(vec![(column, expr)]), &[*node]);
        column
    }

    pub(super) fn filter(&mut self, mut node: NodeId, condition: Expr) -> NodeId {
        if !functions::can_fail(&condition) {
            return self.add(Op::Filter(condition), &[node]);
        }
        // In a WHERE clause the engine could try it on rows that an earlier step removes.
        let verdict = self.compute(&mut node, "condition", condition.clone());
        let filtered = self.add(Op::Filter(self.graph.read(verdict)), &[node]);
        self.prover.assume(filtered).restrict(&condition);
        filtered
    }

    pub(super) fn join(&mut self, left: NodeId, right: NodeId, join: Join) -> NodeId {
        self.add(Op::Join(join), &[left, right])
    }

    pub(super) fn pick(&mut self, node: NodeId, mut pick: Pick) -> NodeId {
        pick.partition = distinct(pick.partition);
        pick.order = self.sort_keys(node, &pick.partition, &pick.order);
        let deciding: Vec<ColumnId> =
            pick.partition.iter().copied().chain(pick.order.iter().map(|key| key.column)).collect();
        pick.untied = self.prover.facts(node).is_key(&deciding);
        self.add(Op::Pick(pick), &[node])
    }

    /// Groups by `keys`, and gives the columns that hold them afterwards.
    pub(super) fn group(&mut self, node: NodeId, keys: &[ColumnId], values: Vec<Aggregate>) -> (NodeId, Vec<ColumnId>) {
        let pairs = self.copies(&distinct(keys.to_vec()));
        let grouped = keys.iter().filter_map(|key| pairs.iter().find(|(_, old)| old == key)).map(|(new, _)| *new);
        let grouped = grouped.collect();
        (self.add(Op::Group { keys: pairs, values }, &[node]), grouped)
    }

    /// A new id for each column.
    pub(super) fn copies(&mut self, columns: &[ColumnId]) -> Vec<(ColumnId, ColumnId)> {
        columns.iter().map(|old| (self.graph.column_like(*old), *old)).collect()
    }

    pub(super) fn count_rows(&mut self, name: &str) -> Aggregate {
        Aggregate {
            column: self.new_column(name, Type::Integer),
            call: reduction("count", [], Type::Integer),
            order: Vec::new(),
        }
    }

    /// Adds a window function without a frame.
    pub(super) fn window(
        &mut self,
        node: &mut NodeId,
        name: &str,
        call: Reduction,
        partition: &[ColumnId],
        order: &[SortKey],
    ) -> ColumnId {
        let column = self.new_column(name, call.ty);
        let order = self.sort_keys(*node, partition, order);
        let window = Window { column, call, partition: partition.to_vec(), order, frame: None };
        *node = self.add(Op::Window(vec![window]), &[*node]);
        column
    }

    /// An integer that tells the rows apart and rises in this order, which must have no ties that matter.
    pub(super) fn ordinal(&mut self, node: &mut NodeId, order: &[SortKey]) -> ColumnId {
        if let [key] = self.sort_keys(*node, &[], order)[..]
            && !(key.descending || key.nullable)
            && self.graph.column(key.column).ty == Type::Integer
            && self.prover.facts(*node).is_key(&[key.column])
        {
            return key.column;
        }
        self.window(node, "_row", reduction("row_number", [], Type::Integer), &[], order)
    }

    /// `candidate` if it can serve as the rows' identity; otherwise their numbers in this order.
    pub(super) fn identify(&mut self, node: &mut NodeId, candidate: Vec<ColumnId>, order: &[SortKey]) -> Vec<ColumnId> {
        let facts = self.prover.facts(*node);
        if facts.not_null.contains_all(&candidate) && facts.is_key(&candidate) {
            return distinct(candidate);
        }
        vec![self.ordinal(node, order)]
    }

    /// An order as one operator needs it: without the keys that can decide nothing there.
    pub(super) fn sort_keys(&self, node: NodeId, partition: &[ColumnId], order: &[SortKey]) -> Vec<SortKey> {
        let facts = self.prover.facts(node);
        let mut decided = partition.to_vec();
        let mut keys = Vec::new();
        for key in order {
            let closure = facts.closure(&decided, &[]);
            if closure.is_key {
                break;
            }
            if !closure.contains(key.column) {
                keys.push(SortKey { nullable: !facts.not_null.contains(key.column), ..*key });
                decided.push(key.column);
            }
        }
        keys
    }

    /// A level's order with its last ties broken, so that more keys can follow it.
    pub(super) fn total_order(&self, level: &Level) -> Vec<SortKey> {
        then(&level.order, &rising(&level.identity))
    }

    pub(super) fn equal(&self, a: ColumnId, b: ColumnId) -> Expr {
        build("=", [self.graph.read(a), self.graph.read(b)])
    }

    pub(super) fn is_null(&self, column: ColumnId) -> Expr {
        build("is null", [self.graph.read(column)])
    }
}

/// A call whose arguments are right by construction.
pub fn build(name: &str, args: impl IntoIterator<Item = Expr>) -> Expr {
    match functions::call(name, args.into_iter().collect()) {
        Ok(expr) => expr,
        Err(error) => unreachable!("the compiler built a faulty call of {name}: {}", error.message),
    }
}

pub fn not(condition: Expr) -> Expr {
    build("not", [condition])
}

/// False or NULL.
pub fn not_true(condition: Expr) -> Expr {
    not(build("is true", [condition]))
}

pub fn all(conditions: Vec<Expr>) -> Expr {
    combine("and", conditions, true)
}

pub fn any(conditions: Vec<Expr>) -> Expr {
    combine("or", conditions, false)
}

fn combine(operator: &str, mut conditions: Vec<Expr>, of_none: bool) -> Expr {
    match conditions.len() {
        0 => Expr::literal(Value::Boolean(of_none), Type::Boolean),
        1 => conditions.swap_remove(0),
        _ => build(operator, conditions),
    }
}

/// A `case` whose results have one type already.
pub fn choose(branches: Vec<(Expr, Expr)>, otherwise: Option<Expr>, ty: Type) -> Expr {
    Expr { ty, kind: crate::graph::ExprKind::Case { branches, otherwise: otherwise.map(Box::new) } }
}

pub fn text(value: &str) -> Expr {
    Expr::literal(Value::Text(value.to_owned()), Type::Text)
}

pub fn integer(value: usize) -> Expr {
    Expr::literal(Value::Integer(value as i64), Type::Integer)
}

pub fn zero(ty: Type) -> Expr {
    let value = match ty {
        Type::Decimal { scale, .. } => Value::Decimal(Decimal { units: 0, scale }),
        Type::Float => Value::Float(0.0),
        _ => Value::Integer(0),
    };
    Expr::literal(value, ty)
}

pub fn reduction(name: &'static str, args: impl IntoIterator<Item = Expr>, ty: Type) -> Reduction {
    Reduction { name, args: args.into_iter().collect(), distinct: false, filter: None, ty }
}

pub fn rising(columns: &[ColumnId]) -> Vec<SortKey> {
    columns.iter().copied().map(SortKey::rising).collect()
}

/// One order, with its ties broken by another.
pub fn then(first: &[SortKey], second: &[SortKey]) -> Vec<SortKey> {
    let new = second.iter().filter(|key| first.iter().all(|known| known.column != key.column));
    first.iter().chain(new).copied().collect()
}

pub fn distinct(columns: Vec<ColumnId>) -> Vec<ColumnId> {
    let mut seen = crate::graph::ColumnSet::default();
    columns.into_iter().filter(|column| seen.insert(*column)).collect()
}
