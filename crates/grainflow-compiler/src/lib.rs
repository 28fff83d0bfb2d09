//! Compiles a grainflow flow to SQL, and proves that it cannot duplicate rows.
//!
//! The compiler does no I/O: it asks a [`Catalog`] for what it needs.

pub mod catalog;
pub mod diagnostic;
pub mod functions;
pub mod graph;
pub mod limits;
pub mod plan;
pub mod script;
pub mod sql;
pub mod syntax;

use std::path::Path;

use grainflow_types::Failure;

pub use catalog::Catalog;
pub use diagnostic::{Diagnostic, Files, Severity, Span};
pub use script::{Dialect, Script};
pub use syntax::Settings;

/// A flow that has been checked, whether or not it passed.
pub struct Checked {
    pub files: Files,
    /// Every error and warning, in the order of the text.
    pub diagnostics: Vec<Diagnostic>,
}

/// How a script is made.
#[derive(Debug, Clone, Copy)]
pub struct Lowering {
    pub dialect: Dialect,
    /// The database is a Citus coordinator.
    pub distributed: bool,
    /// Apply the rewrites that only make the SQL faster. Tests turn them off to compare.
    pub optimize: bool,
}

/// A question about the rows at a node. Its script writes nothing, and ends in one `Select`.
#[derive(Debug, Clone)]
pub enum Question {
    /// The rows in their order, with the columns that a target would take by default.
    Rows { limit: Option<u64> },
    /// One row: for each column its NULLs, distinct values, least and greatest, after the row count.
    Profile,
    /// The commonest values of these columns that occur more than once, and how often.
    Repeated { by: Vec<String>, limit: u64 },
}

/// Parses a flow, resolves its names and proves its grain.
pub fn check(_path: &Path, _text: &str, _settings: &Settings, _catalog: &mut dyn Catalog) -> Checked {
    todo!()
}

impl Checked {
    pub fn is_refused(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// The script of a flow that is not refused. It fails if an existing table does not fit its target.
    pub fn script(&self, _lowering: Lowering) -> Result<Script, Failure> {
        todo!()
    }

    /// The script that answers a question about `node`: a source, a step, a collection or `targets.NAME`.
    pub fn ask(&mut self, _node: &str, _question: &Question, _lowering: Lowering) -> Result<Script, Box<Diagnostic>> {
        todo!()
    }

    /// What was proved. For a refused flow, as much as is known.
    pub fn plan(&self) -> plan::Plan {
        todo!()
    }
}
