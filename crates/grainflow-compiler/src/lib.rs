//! Compiles a grainflow flow to SQL, and proves that it cannot duplicate rows.
//!
//! The compiler does no I/O: it asks a [`Catalog`] for what it needs.

pub mod audit;
pub mod catalog;
pub mod diagnostic;
pub mod functions;
mod grain;
pub mod graph;
pub mod limits;
mod optimize;
pub mod plan;
mod resolve;
pub mod script;
mod spread;
pub mod sql;
pub mod syntax;

use std::path::Path;

use grainflow_types::Failure;

pub use catalog::Catalog;
pub use diagnostic::{Diagnostic, Files, Severity, Span};
use resolve::Resolver;
pub use resolve::{Cause, Suspect, Trace};
pub use script::{Dialect, Script};
pub use syntax::Settings;

/// A flow that has been checked, whether or not it passed.
pub struct Checked {
    pub files: Files,
    /// Every error and warning, in the order of the text.
    pub diagnostics: Vec<Diagnostic>,
    resolver: Resolver,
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

/// Parses a flow, resolves its names and proves its grain.
pub fn check(path: &Path, text: &str, settings: &Settings, catalog: &mut dyn Catalog) -> Checked {
    on_deep_stack(|| {
        let mut files = Files::default();
        let (flow, faults) = syntax::parse(path, text, settings, catalog, &mut files);
        let resolver = Resolver::new(flow, faults, files.clone(), catalog);
        Checked { files, diagnostics: resolver.diagnostics().cloned().collect(), resolver }
    })
}

impl Checked {
    pub fn is_refused(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// The script of a flow that is not refused. It fails if an existing table does not fit its target.
    pub fn script(&self, lowering: Lowering) -> Result<Script, Failure> {
        match self.diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error) {
            Some(error) => Err(Failure::new(error.code, error.message.clone())),
            None => on_deep_stack(|| sql::lower(self.resolver.program().clone(), lowering)),
        }
    }

    /// The script that selects the rows at a source, a step, a collection or `targets.NAME`, in order.
    pub fn rows_at(&mut self, node: &str, limit: Option<u64>, lowering: Lowering) -> Probe {
        let node = syntax::parse_path(node, &mut self.files)?;
        on_deep_stack(|| answer(self.resolver.rows_at(&self.files, &node, limit)?, lowering))
    }

    /// The places upstream of `node` at which the fields `by` can stop being unique, with the queries that try each.
    pub fn trace(&mut self, node: &str, by: &[String], lowering: Lowering) -> Result<Trace, Box<Diagnostic>> {
        let node = syntax::parse_path(node, &mut self.files)?;
        let by: Vec<_> = by.iter().map(|field| syntax::parse_path(field, &mut self.files)).collect::<Result<_, _>>()?;
        on_deep_stack(|| {
            let (suspects, program) = self.resolver.trace(&self.files, &node, &by)?;
            Ok(Trace::new(suspects, answer(program, lowering)?))
        })
    }

    /// The prover's claims about each of these sets, and a script that selects their rows in turn.
    /// The claims hold for data that passes the flow's guards.
    pub fn audit(
        &mut self,
        sets: &[String],
        lowering: Lowering,
    ) -> Result<(Script, Vec<audit::Claims>), Box<Diagnostic>> {
        let sets: Vec<_> = sets.iter().map(|set| syntax::parse_path(set, &mut self.files)).collect::<Result<_, _>>()?;
        on_deep_stack(|| {
            let (program, claims) = self.resolver.audit(&self.files, &sets)?;
            Ok((answer(program, lowering)?, claims))
        })
    }

    /// What was proved. For a refused flow, as much as is known.
    pub fn plan(&self) -> plan::Plan {
        self.resolver.plan()
    }
}

/// The script that answers a question, or why there is none.
pub type Probe = Result<Script, Box<Diagnostic>>;

/// No guard runs for a question, so no rewrite may lean on one.
fn answer(program: graph::Program, lowering: Lowering) -> Probe {
    let script = sql::lower(program, Lowering { optimize: false, ..lowering });
    script.map_err(|failure| Box::new(Diagnostic::error(failure.code, failure.message)))
}

/// Steps are resolved as they are read, so the longest chain that the limits allow nests deeply.
fn on_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(256 * 1024 * 1024, work)
}
