//! An expression as it was written. Operators and special forms are all calls.

use grainflow_types::{Type, Value};

use crate::diagnostic::Span;

#[derive(Debug, Clone)]
pub struct Name {
    pub text: String,
    /// It was in double quotes, so its case counts.
    pub quoted: bool,
    pub span: Span,
}

/// Names joined by dots; never none.
#[derive(Debug, Clone)]
pub struct Path {
    pub names: Vec<Name>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum ExprKind {
    Path(Path),
    /// NULL, a text, a boolean, an integer, a decimal, or a float if it has an exponent.
    Literal(Value),
    Param(Name),
    Cast {
        operand: Box<Expr>,
        ty: Type,
        lenient: bool,
    },
    /// `case x when a` is read as `case when x = a`.
    Case {
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    Call(Box<Call>),
}

/// A function, by its name in lower case, or an operator:
///
/// | Written | `name` | `args` |
/// | --- | --- | --- |
/// | `a + b` | `+`, `-`, `*`, `/`, `%`, `\|\|`, `=`, `<>`, `<`, `<=`, `>`, `>=` | a, b |
/// | `-a` | `negate` | a |
/// | `a and b and c` | `and`, `or` | a, b, c |
/// | `not a`; any `not in`, `not like`, `is not` and so on | `not` | a |
/// | `a is null`, `a is true`, `a is false` | `is null`, `is true`, `is false` | a |
/// | `a is not distinct from b`; `is distinct from` is its `not` | `is not distinct from` | a, b |
/// | `a in (b, c)`, `a between b and c` | `in`, `between` | a, b, c |
/// | `a like b [escape c]` | `like`, `ilike` | a, b, c |
/// | `extract(year from a)` | `extract` | `'year'`, a |
/// | `a + interval '1 month'`, `a - interval '1' day` | `+ interval`, `- interval` | a, `'1 month'` |
/// | `substring(a from b for c)`, `position(b in a)`, `trim(leading b from a)` | `substr`, `strpos`, `ltrim` | a, b, c |
/// | `current_date`, `current_timestamp`, `count(*)` | `current_date`, `now`, `count` | none |
#[derive(Debug, Clone)]
pub struct Call {
    pub name: String,
    pub name_span: Span,
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub filter: Option<Expr>,
    pub order_by: Vec<Order>,
    pub over: Option<Over>,
}

#[derive(Debug, Clone)]
pub struct Order {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Debug, Clone)]
pub struct Over {
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<Order>,
    pub frame: Option<Frame>,
}

/// Rows from `start` to `end`, counted from the current one. `None` is unbounded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Frame {
    pub start: Option<i64>,
    pub end: Option<i64>,
}

impl Name {
    /// Whether this name refers to what was declared as `declared`.
    pub fn means(&self, declared: &str) -> bool {
        self.text == declared || (!self.quoted && same_letters(&self.text, declared))
    }
}

/// Whether two names differ at most in case.
pub fn same_letters(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}
