//! The function catalogue: each function's signature, its SQL per dialect and its line in the docs.

use grainflow_types::{Code, Type, Value};

use crate::graph::Expr;

/// An operator, a function or a conversion.
#[derive(Debug)]
pub struct Function {
    /// As [`crate::syntax::Call`] spells it. Conversions are `cast`, `try_cast` and `widen`.
    pub name: &'static str,
    pub role: Role,
    pub nulls: Nulls,
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// How a repeating argument bears on the result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The result repeats if any argument does.
    Value,
    /// A comparison or a logical operator: its arguments do not count.
    Condition,
    /// `*`, `/` and `div`: a row's own value makes the result the row's.
    Product,
    /// Only the first argument is a value, as in `nullif`.
    First,
}

/// When the result is NULL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    /// Exactly when an argument is.
    Strict,
    Never,
    /// Only when every argument is.
    Skipped,
    /// Nothing is known.
    Sometimes,
}

/// A call that does not type-check.
#[derive(Debug, Clone)]
pub struct CallError {
    pub code: Code,
    pub message: String,
    /// The argument at fault, if it is one.
    pub argument: Option<usize>,
    pub help: Option<String>,
}

/// An aggregate or a window function, with its arguments checked.
#[derive(Debug, Clone, PartialEq)]
pub struct Reduction {
    /// `count`, `sum`, `avg`, `min`, `max`, `string_agg`, `bool_and`, `bool_or`, `stddev`, `variance`,
    /// `first`, `last`, `row_number`, `rank`, `dense_rank`, `lag`, `lead` or `fill_down`.
    pub name: &'static str,
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub filter: Option<Expr>,
    pub ty: Type,
}

/// A literal as the flow wrote it, with its natural type.
pub fn literal(_value: Value) -> Expr {
    todo!()
}

/// Checks a call of a scalar function or an operator.
pub fn call(_name: &str, _args: Vec<Expr>) -> Result<Expr, CallError> {
    todo!()
}

/// `cast`, or `try_cast` if `lenient`.
pub fn cast(_operand: Expr, _ty: Type, _lenient: bool) -> Result<Expr, CallError> {
    todo!()
}

/// A fault's `argument` counts through the conditions and results in the order written.
pub fn case(_branches: Vec<(Expr, Expr)>, _otherwise: Option<Expr>) -> Result<Expr, CallError> {
    todo!()
}

/// Brings expressions to one type without loss, as `case` and `union` do.
pub fn unify(_exprs: Vec<Expr>) -> Result<Vec<Expr>, CallError> {
    todo!()
}

/// Checks that an expression is a condition.
pub fn condition(_expr: Expr) -> Result<Expr, CallError> {
    todo!()
}

/// Checks a call of an aggregate or a window function.
pub fn reduction(_name: &str, _args: Vec<Expr>, _distinct: bool) -> Result<Reduction, CallError> {
    todo!()
}

/// What is expected at a place in a JSON column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JsonPart {
    Value {
        ty: Type,
        not_null: bool,
    },
    /// An object or nothing, as `json`; anything else is `bad-shape`.
    Object,
    /// An array or nothing, as `json`; anything else is `bad-shape`.
    Array,
}

/// What lies at `path` in a `json` expression; with an empty path, the value itself.
pub fn json_part(_document: Expr, _path: &[String], _part: JsonPart) -> Expr {
    todo!()
}

/// Whether computing this can stop the run.
pub fn can_fail(_expr: &Expr) -> bool {
    todo!()
}
