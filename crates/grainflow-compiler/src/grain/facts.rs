//! Functional dependencies and NULLs, and the questions that they answer.

use std::sync::Arc;

use grainflow_types::Value;

use super::{Coarse, NamedKey};
use crate::functions::Nulls;
use crate::graph::{ColumnId, ColumnSet, Expr, ExprKind};

/// What holds for all the rows of one operator.
#[derive(Debug, Clone, Default)]
pub struct Facts {
    /// Columns on which no two rows agree, with NULLs taken as equal.
    pub key: Vec<ColumnId>,
    pub not_null: ColumnSet,
    /// Keys that the flow can spell, for messages. They prove nothing by themselves.
    pub named_keys: Vec<NamedKey>,
    /// Columns that are known to repeat.
    pub coarse: Vec<Coarse>,
    pub(super) dependencies: Vec<Arc<Dependency>>,
    pub(super) presences: Vec<Arc<Presence>>,
}

/// Among the rows in which no `when` column is NULL, two that agree on `from` agree on `to`.
///
/// A lax key is the case where `when` is `from`. Carrying the condition along is what keeps two
/// lax dependencies from chaining through a NULL:
///
/// ```text
/// a | b    | c     a → b and b → c are both lax,
/// 1 | NULL | 1     yet a does not give c.
/// 1 | NULL | 2
/// ```
#[derive(Debug, Clone)]
pub(super) struct Dependency {
    pub from: Vec<ColumnId>,
    pub to: Vec<ColumnId>,
    pub when: Vec<ColumnId>,
}

/// Where one of `any` is not NULL, none of `all` is: the padded side of an outer join is there.
#[derive(Debug, Clone)]
pub(super) struct Presence {
    pub any: Vec<ColumnId>,
    pub all: Vec<ColumnId>,
}

/// The columns that some columns determine.
pub struct Closure {
    columns: ColumnSet,
    pub is_key: bool,
}

impl Closure {
    pub fn contains(&self, column: ColumnId) -> bool {
        self.is_key || self.columns.contains(column)
    }

    pub fn contains_all(&self, columns: &[ColumnId]) -> bool {
        self.is_key || self.columns.contains_all(columns)
    }
}

impl Facts {
    /// No two rows agree on these columns, with NULLs taken as equal.
    pub fn is_key(&self, columns: &[ColumnId]) -> bool {
        self.closure(columns, &[]).is_key
    }

    /// No two rows without a NULL in these columns agree on them.
    pub fn is_lax_key(&self, columns: &[ColumnId]) -> bool {
        self.closure(columns, columns).is_key
    }

    /// What `start` determines, among the rows in which no column of `present` is NULL.
    pub fn closure(&self, start: &[ColumnId], present: &[ColumnId]) -> Closure {
        let mut columns: ColumnSet = start.iter().copied().collect();
        if columns.contains_all(&self.key) {
            return Closure { columns, is_key: true };
        }
        let not_null = self.not_null_given(present);
        let mut grown = true;
        while grown {
            grown = false;
            // Both ways in each round, since a chain of steps is as often followed back as forth.
            for dependency in self.dependencies.iter().chain(self.dependencies.iter().rev()) {
                if columns.contains_all(&dependency.from) && not_null.contains_all(&dependency.when) {
                    for column in &dependency.to {
                        grown |= columns.insert(*column);
                    }
                }
            }
            if columns.contains_all(&self.key) {
                return Closure { columns, is_key: true };
            }
        }
        Closure { columns, is_key: false }
    }

    /// The left side of each dependency, and the columns that must not be NULL for it to hold.
    pub fn determinants(&self) -> impl Iterator<Item = (&[ColumnId], &[ColumnId])> {
        self.dependencies.iter().map(|dependency| (&dependency.from[..], &dependency.when[..]))
    }

    pub fn never_null(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Column(column) => self.not_null.contains(*column),
            ExprKind::Literal(value) => *value != Value::Null,
            ExprKind::Call(function, args) => match function.nulls {
                Nulls::Strict => args.iter().all(|arg| self.never_null(arg)),
                Nulls::Skipped => args.iter().any(|arg| self.never_null(arg)),
                Nulls::Never => true,
                Nulls::Sometimes => false,
            },
            ExprKind::Case { branches, otherwise } => {
                otherwise.as_deref().is_some_and(|last| self.never_null(last))
                    && branches.iter().all(|(_, result)| self.never_null(result))
            }
        }
    }

    pub fn depend(&mut self, from: &[ColumnId], to: &[ColumnId]) {
        self.depend_when(from, to, &[]);
    }

    pub fn depend_when(&mut self, from: &[ColumnId], to: &[ColumnId], when: &[ColumnId]) {
        self.dependencies.push(Arc::new(Dependency { from: from.to_vec(), to: to.to_vec(), when: when.to_vec() }));
    }

    /// No two rows agree on these columns.
    pub fn add_key(&mut self, columns: &[ColumnId]) {
        self.depend(columns, &self.key.clone());
    }

    pub fn add_not_null(&mut self, columns: &[ColumnId]) {
        self.not_null = self.not_null_given(columns);
    }

    /// Takes over what holds for other rows, of which each of these rows extends one.
    pub fn inherit(&mut self, other: &Facts) {
        let known: std::collections::HashSet<_> = self.dependencies.iter().map(Arc::as_ptr).collect();
        let new = other.dependencies.iter().filter(|dependency| !known.contains(&Arc::as_ptr(dependency)));
        self.dependencies.extend(new.cloned());
        self.not_null.add_all(&other.not_null);
    }

    /// Keeps only the rows for which `condition` is true.
    pub fn restrict(&mut self, condition: &Expr) {
        for conjunct in condition.conjuncts() {
            self.add_not_null(&required_by(conjunct));
            self.add_equality(conjunct, &[]);
        }
    }

    /// What an equality says of a column, for the rows in which no column of `when` is NULL.
    pub(super) fn add_equality(&mut self, condition: &Expr, when: &[ColumnId]) {
        let sides = condition.as_call("=").or(condition.as_call("is not distinct from")).or(condition.as_call("in"));
        if let Some([a, b]) = sides {
            for (pinned, other) in [(a, b), (b, a)] {
                if let Some(column) = pinned_column(pinned, other) {
                    self.depend_when(&other.columns(), &[column], when);
                }
            }
        }
        // A bare boolean, its negation and `is null` each leave a column one value.
        let tested = condition.as_call("not").or(condition.as_call("is null")).or(condition.as_call("is true"));
        if let Some(column) = tested.and_then(<[Expr]>::first).unwrap_or(condition).as_column() {
            self.depend_when(&[], &[column], when);
        }
    }

    /// The columns without a NULL, among the rows in which no column of `present` is NULL.
    pub fn not_null_given(&self, present: &[ColumnId]) -> ColumnSet {
        let mut not_null = self.not_null.clone();
        let mut grown = present.iter().fold(false, |grown, column| not_null.insert(*column) | grown);
        while grown {
            grown = false;
            for presence in self.presences.iter().rev() {
                if not_null.contains_any(&presence.any) {
                    for column in &presence.all {
                        grown |= not_null.insert(*column);
                    }
                }
            }
        }
        not_null
    }
}

/// The column that `side = other` leaves one value, if the two are of one type.
pub(super) fn pinned_column(side: &Expr, other: &Expr) -> Option<ColumnId> {
    let unconverted =
        |expr: &'_ Expr| -> Expr { expr.as_call("widen").and_then(<[Expr]>::first).unwrap_or(expr).clone() };
    let (side, other) = (unconverted(side), unconverted(other));
    let alike = std::mem::discriminant(&side.ty) == std::mem::discriminant(&other.ty);
    let exact_constant = other.columns().is_empty() && side.ty.is_exact() && other.ty.is_exact();
    side.as_column().filter(|_| alike || exact_constant)
}

/// The columns that are not NULL wherever the condition is true.
pub fn required_by(condition: &Expr) -> Vec<ColumnId> {
    let negated = condition.as_call("not").and_then(<[Expr]>::first);
    let tested = negated.and_then(|inner| inner.as_call("is null")).or(condition.as_call("is true"));
    let first = tested.or(condition.as_call("in")).or(condition.as_call("between")).and_then(<[Expr]>::first);
    strict_columns(first.unwrap_or(condition))
}

/// The columns in which a NULL makes the expression NULL.
pub(super) fn strict_columns(expr: &Expr) -> Vec<ColumnId> {
    match &expr.kind {
        ExprKind::Column(column) => vec![*column],
        ExprKind::Call(function, args) if function.nulls == Nulls::Strict => {
            args.iter().flat_map(strict_columns).collect()
        }
        _ => Vec::new(),
    }
}
