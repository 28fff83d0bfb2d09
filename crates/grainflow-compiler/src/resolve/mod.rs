//! A flow in, a graph of operators out. Every kind of step becomes the same few operators here,
//! names become column ids, and whatever could duplicate a row is refused or guarded.

mod adopt;
mod audit;
mod claims;
mod cursor;
mod descend;
mod describe;
mod except;
mod expression;
mod finish;
mod fixes;
mod gather;
mod infer;
mod json;
mod level;
mod maps;
mod missing;
mod names;
mod operators;
mod question;
mod record;
mod reduce;
mod repeated;
mod sets;
mod shape;
mod source;
mod steps;
mod table;
mod target;
mod trace;
mod trim;
mod window;

use std::collections::HashMap;
use std::sync::Arc;

use grainflow_types::Failure;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::catalog::{Catalog, TableName, TableState};
use crate::diagnostic::{Diagnostic, Files, Span};
use crate::grain::Prover;
use crate::graph::{ColumnId, ColumnSet, Graph, Output, Program, StagedSource, StepId};
use crate::plan::{PlanInput, PlanJoin};
use crate::syntax::{Destination, Flow, Operation, Origin};
use claims::Claim;
use level::{Level, Levels};
use sets::Namespace;
pub use trace::{Cause, Suspect, Trace};

/// The fault has been reported already.
#[derive(Debug, Clone, Copy)]
struct Reported;

type Resolved<T> = Result<T, Reported>;

pub struct Resolver {
    files: Files,
    tables: HashMap<TableName, Result<TableState, Failure>>,
    graph: Graph,
    prover: Prover,
    levels: Levels,
    /// The flow's own names first, then those of each use of a subflow.
    namespaces: Vec<Namespace>,
    namespace: usize,
    /// What is being resolved, innermost last.
    open: Vec<StepId>,
    /// An edge leads from a step to each one that it reads. A node's index is its `StepId`.
    reading: DiGraph<About, PlanInput>,
    /// Steps in the order in which they were finished.
    finished: Vec<StepId>,
    sources: Vec<StagedSource>,
    claims: Vec<Claim>,
    outputs: Vec<Output>,
    /// Columns that a join found equal.
    twins: Vec<(ColumnId, ColumnId)>,
    /// The fields that a source declares `not null`, or as its key.
    promised: ColumnSet,
    diagnostics: Vec<(Diagnostic, Option<StepId>)>,
    program: Program,
}

/// What is known of a source, a step, an output or a target, beside its operators.
#[derive(Default)]
struct About {
    kind: &'static str,
    detail: String,
    /// The step whose output this is.
    output_of: Option<StepId>,
    level: Option<Arc<Level>>,
    join: Option<PlanJoin>,
    /// A target, or a `validate`.
    always_runs: bool,
    used: bool,
}

impl Resolver {
    /// Resolves every source, step and target of a flow. `faults` are those of its syntax.
    pub fn new(flow: Flow, faults: Vec<Diagnostic>, files: Files, catalog: &mut dyn Catalog) -> Resolver {
        let mut tables = HashMap::new();
        ask_for_tables(&flow, true, catalog, &mut tables);
        let mut resolver = Resolver {
            files,
            tables,
            graph: Graph::default(),
            prover: Prover::default(),
            levels: Levels::default(),
            namespaces: vec![Namespace::new(Arc::new(flow), String::new())],
            namespace: 0,
            open: Vec::new(),
            reading: DiGraph::new(),
            finished: Vec::new(),
            sources: Vec::new(),
            claims: Vec::new(),
            outputs: Vec::new(),
            twins: Vec::new(),
            promised: ColumnSet::default(),
            diagnostics: faults.into_iter().map(|fault| (fault, None)).collect(),
            program: Program::default(),
        };
        resolver.resolve_all();
        resolver.finish();
        resolver
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().map(|(diagnostic, _)| diagnostic)
    }

    fn flow(&self) -> Arc<Flow> {
        self.namespaces[self.namespace].flow.clone()
    }

    /// The step that is being resolved.
    fn step(&self) -> StepId {
        self.open.last().copied().unwrap_or(StepId(0))
    }

    fn step_name(&self) -> String {
        self.graph.step(self.step()).name.clone()
    }

    fn step_span(&self) -> Span {
        self.graph.step(self.step()).span
    }

    fn about(&mut self, step: StepId) -> &mut About {
        &mut self.reading[NodeIndex::new(step.0)]
    }

    /// Such as `source`, `join` or `target`.
    fn kind_of(&self, step: StepId) -> &'static str {
        self.reading[NodeIndex::new(step.0)].kind
    }

    fn text(&self, span: Span) -> String {
        self.files.slice(span).to_owned()
    }

    fn report(&mut self, diagnostic: Diagnostic) -> Reported {
        // A step with several outputs shapes each of them alike.
        if !self.diagnostics.iter().any(|(known, _)| *known == diagnostic) {
            self.diagnostics.push((diagnostic, self.open.last().copied()));
        }
        Reported
    }

    fn refuse<T>(&mut self, diagnostic: Diagnostic) -> Resolved<T> {
        Err(self.report(diagnostic))
    }

    /// Resolves every item, so that each reports its faults, and fails if any did.
    fn each<I, T>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut resolve: impl FnMut(&mut Self, I) -> Resolved<T>,
    ) -> Resolved<Vec<T>> {
        let results: Vec<Resolved<T>> = items.into_iter().map(|item| resolve(self, item)).collect();
        results.into_iter().collect()
    }
}

fn ask_for_tables(
    flow: &Flow,
    writes: bool,
    catalog: &mut dyn Catalog,
    tables: &mut HashMap<TableName, Result<TableState, Failure>>,
) {
    let read = flow.sources.iter().filter_map(|source| match &source.origin {
        Origin::Table { name, .. } => Some(&name.value),
        _ => None,
    });
    let written = flow.targets.iter().filter_map(|target| match &target.destination.value {
        Destination::Table(name) if writes => Some(name),
        _ => None,
    });
    for name in read.chain(written) {
        tables.entry(name.clone()).or_insert_with(|| catalog.table(name));
    }
    for step in &flow.steps {
        if let Operation::Subflow { flow, .. } = &step.operation {
            ask_for_tables(flow, false, catalog, tables);
        }
    }
}
