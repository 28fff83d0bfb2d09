//! The pieces of SQL that sea-query lacks, and its one way out to text.

use grainflow_types::{Type, Value};
use sea_query::{Expr as SqlExpr, QueryStatementWriter};

use crate::script::Dialect;

/// A statement's text on one line, with names quoted only where they must be.
pub fn render(_dialect: Dialect, _statement: &impl QueryStatementWriter) -> String {
    todo!()
}

/// An expression's text.
pub fn render_expr(_dialect: Dialect, _expr: &SqlExpr) -> String {
    todo!()
}

/// A name, quoted only where it must be.
pub fn identifier(_name: &str) -> String {
    todo!()
}

/// `text` with `{0}`, `{1}`, … replaced by `args`, in parentheses where they need them.
pub fn fill(_dialect: Dialect, _text: &str, _args: &[SqlExpr]) -> SqlExpr {
    todo!()
}

/// A value as expressions compute it.
pub fn literal(_dialect: Dialect, _value: &Value, _ty: Type) -> SqlExpr {
    todo!()
}
