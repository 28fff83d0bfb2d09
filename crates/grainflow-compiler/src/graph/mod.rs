//! The graph of operators that every step is turned into.

mod expr;
mod target;

pub use expr::{ColumnId, Expr, ExprKind};
pub use target::{ParentLink, TableTarget, TargetColumn};
