//! Rewrites of the graph, one to a file, each justified by a fact.

mod full_join;
mod shortcut;

use crate::graph::Program;
use crate::{Dialect, Lowering};

/// Makes the graph fit the engine and, unless told not to, faster there.
pub fn rewrite(program: &mut Program, lowering: Lowering) {
    full_join::split(program, lowering.dialect == Dialect::Sqlite);
    shortcut::take(program, lowering.optimize);
}
