//! Homes: the records to which a value belongs, and so whether it repeats.

use std::sync::Arc;

use super::facts::Closure;
use super::{Facts, Prover};
use crate::diagnostic::Span;
use crate::functions::Role;
use crate::graph::{ColumnId, Expr, ExprKind};

/// The records of which a value is made. A constant has none.
#[derive(Debug, Clone, Default)]
pub struct Homes {
    pub terms: Vec<Home>,
    /// Values of different levels were added or chosen between, which no product undoes.
    pub mixed: bool,
}

#[derive(Debug, Clone)]
pub struct Home {
    /// Columns on which all the rows of one home record agree.
    pub key: Vec<ColumnId>,
    /// NULL in the key is a record like any other. Otherwise it means that there is no record.
    pub nullable: bool,
    /// The key also tells the home records apart, so `once` can reduce by it.
    pub exact: bool,
    /// The records, in words.
    pub name: Arc<str>,
    /// Where they are declared.
    pub span: Span,
}

impl Home {
    /// The records that `identity` tells apart.
    pub fn record(identity: &[ColumnId], name: &str, span: Span) -> Home {
        Home { key: identity.to_vec(), nullable: false, exact: true, name: name.into(), span }
    }

    /// What one home record determines, together with the columns `beside`.
    pub fn closure(&self, facts: &Facts, beside: &[ColumnId]) -> Closure {
        facts.closure(&[&self.key[..], beside].concat(), if self.nullable { &[] } else { &self.key })
    }

    pub fn repeats(&self, facts: &Facts) -> bool {
        !self.closure(facts, &[]).is_key
    }

    /// Whether each of these records lies within one of `other`.
    pub fn lies_within(&self, other: &Home, facts: &Facts) -> bool {
        let closure = self.closure(facts, &[]);
        closure.is_key || (other.exact && closure.contains_all(&other.key))
    }
}

impl Homes {
    pub fn of(home: Home) -> Homes {
        Homes { terms: vec![home], mixed: false }
    }

    /// A home whose records can each stand in several rows that agree on `beside`.
    pub fn repeating(&self, facts: &Facts, beside: &[ColumnId]) -> Option<&Home> {
        self.terms.iter().find(|home| !home.closure(facts, beside).is_key)
    }

    pub fn key_columns(&self) -> impl Iterator<Item = ColumnId> + '_ {
        self.terms.iter().flat_map(|home| home.key.iter().copied())
    }

    /// The homes of a value that is made of both.
    pub fn beside(mut self, other: Homes, facts: &Facts) -> Homes {
        let both = !self.terms.is_empty();
        for home in other.terms {
            let same = |known: &Home| {
                (known.key == home.key && known.exact == home.exact && known.name == home.name)
                    || (known.exact && home.exact && known.lies_within(&home, facts) && home.lies_within(known, facts))
            };
            if !self.terms.iter().any(same) {
                self.terms.push(home);
                self.mixed |= both;
            }
        }
        self.mixed |= other.mixed;
        self
    }

    /// The homes of a product: the finer factor's, if the other is not a mix of levels.
    fn times(self, other: Homes, facts: &Facts) -> Homes {
        let absorbs = |fine: &Homes, coarse: &Homes| {
            let clears = !coarse.mixed || coarse.repeating(facts, &[]).is_none();
            let within = |home: &Home| fine.terms.iter().all(|own| own.lies_within(home, facts));
            !fine.terms.is_empty() && clears && coarse.terms.iter().all(within)
        };
        if absorbs(&self, &other) {
            self
        } else if absorbs(&other, &self) {
            other
        } else {
            let mixed = self.mixed || other.mixed;
            Homes { mixed, ..self.beside(other, facts) }
        }
    }
}

impl Prover {
    /// The homes of an expression over the rows that `facts` describe.
    pub fn homes_of(&self, expr: &Expr, facts: &Facts) -> Homes {
        let parts = counted_operands(expr).into_iter().map(|operand| self.homes_of(operand, facts));
        match &expr.kind {
            ExprKind::Column(column) => self.homes(*column),
            ExprKind::Call(function, _) if function.role == Role::Product => {
                parts.fold(Homes::default(), |product, factor| product.times(factor, facts))
            }
            _ => parts.fold(Homes::default(), |sum, part| sum.beside(part, facts)),
        }
    }

    /// The columns that make an expression repeat.
    pub fn culprits(&self, expr: &Expr, facts: &Facts, beside: &[ColumnId]) -> Vec<ColumnId> {
        if self.homes_of(expr, facts).repeating(facts, beside).is_none() {
            return Vec::new();
        }
        let inner = counted_operands(expr).into_iter().flat_map(|operand| self.culprits(operand, facts, beside));
        expr.as_column().into_iter().chain(inner).collect()
    }
}

/// The operands whose values go into the result. Conditions only choose.
fn counted_operands(expr: &Expr) -> Vec<&Expr> {
    match &expr.kind {
        ExprKind::Column(_) | ExprKind::Literal(_) => Vec::new(),
        ExprKind::Call(function, args) => match function.role {
            Role::Condition => Vec::new(),
            Role::First => args.iter().take(1).collect(),
            Role::Value | Role::Product => args.iter().collect(),
        },
        ExprKind::Case { branches, otherwise } => {
            branches.iter().map(|(_, result)| result).chain(otherwise.as_deref()).collect()
        }
    }
}
