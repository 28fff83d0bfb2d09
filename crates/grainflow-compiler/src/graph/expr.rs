//! Typed expressions over column ids.

use grainflow_types::{Type, Value};

use crate::functions::Function;

/// A column, for the whole graph. It keeps its id from operator to operator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnId(pub u32);

impl ColumnId {
    /// Stands for the identity of rows that no column tells apart. No operator has this column.
    pub const UNKNOWN: ColumnId = ColumnId(0);
}

#[derive(Debug, Clone, PartialEq)]
pub struct Expr {
    pub ty: Type,
    pub kind: ExprKind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ExprKind {
    Column(ColumnId),
    /// A NULL or a text literal takes the type that its place needs.
    Literal(Value),
    /// Every conversion is a call, so the arguments have the types that the function takes.
    Call(&'static Function, Vec<Expr>),
    Case {
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
}

impl Expr {
    pub fn column(column: ColumnId, ty: Type) -> Expr {
        Expr { ty, kind: ExprKind::Column(column) }
    }

    pub fn literal(value: Value, ty: Type) -> Expr {
        Expr { ty, kind: ExprKind::Literal(value) }
    }

    pub fn as_column(&self) -> Option<ColumnId> {
        match self.kind {
            ExprKind::Column(column) => Some(column),
            _ => None,
        }
    }

    /// The arguments, if this is a call of the function `name`.
    pub fn as_call(&self, name: &str) -> Option<&[Expr]> {
        match &self.kind {
            ExprKind::Call(function, args) if function.name == name => Some(args),
            _ => None,
        }
    }

    pub fn add_argument(&mut self, argument: Expr) {
        if let ExprKind::Call(_, args) = &mut self.kind {
            args.push(argument);
        }
    }

    pub fn operands(&self) -> Vec<&Expr> {
        match &self.kind {
            ExprKind::Column(_) | ExprKind::Literal(_) => Vec::new(),
            ExprKind::Call(_, args) => args.iter().collect(),
            ExprKind::Case { branches, otherwise } => {
                branches.iter().flat_map(|(when, then)| [when, then]).chain(otherwise.as_deref()).collect()
            }
        }
    }

    pub fn operands_mut(&mut self) -> Vec<&mut Expr> {
        match &mut self.kind {
            ExprKind::Column(_) | ExprKind::Literal(_) => Vec::new(),
            ExprKind::Call(_, args) => args.iter_mut().collect(),
            ExprKind::Case { branches, otherwise } => {
                branches.iter_mut().flat_map(|(when, then)| [when, then]).chain(otherwise.as_deref_mut()).collect()
            }
        }
    }

    /// The columns read, once for each mention.
    pub fn columns(&self) -> Vec<ColumnId> {
        let mut found = Vec::new();
        let mut pending = vec![self];
        while let Some(expr) = pending.pop() {
            found.extend(expr.as_column());
            pending.extend(expr.operands().into_iter().rev());
        }
        found
    }

    /// Puts `replacement`'s answer in the place of each column that it has one for.
    pub fn substitute(&mut self, replacement: &impl Fn(ColumnId) -> Option<Expr>) {
        match self.as_column().map(replacement) {
            Some(Some(expr)) => *self = expr,
            Some(None) => {}
            None => self.operands_mut().into_iter().for_each(|operand| operand.substitute(replacement)),
        }
    }

    /// The parts that must all be true for this condition to be true.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        match self.as_call("and") {
            Some(parts) => parts.iter().flat_map(Expr::conjuncts).collect(),
            None => vec![self],
        }
    }
}
