//! The names of sources, steps and targets. Each is resolved when it is first read.

use std::collections::HashMap;
use std::sync::Arc;

use grainflow_types::{Code, Layout, nearest};
use petgraph::Direction;
use petgraph::graph::NodeIndex;

use super::fixes::spelled;
use super::level::Level;
use super::target::Written;
use super::{About, Reported, Resolved, Resolver};
use crate::diagnostic::{Diagnostic, Span};
use crate::graph::StepId;
use crate::plan::PlanInput;
use crate::syntax::{Flow, Name, Path, same_letters};

/// The most columns that all the steps of a flow may make together.
const MAX_COLUMNS: usize = 200_000;

pub struct Namespace {
    pub flow: Arc<Flow>,
    /// What a subflow's steps are named after.
    prefix: String,
    /// The sets that replace a subflow's sources.
    pub given: Vec<(Name, Arc<Level>, StepId)>,
    by_name: HashMap<String, Declared>,
    states: HashMap<Declared, State>,
}

/// A step, and what it gives once it is resolved.
type State = (StepId, Option<Resolved<Arc<Sets>>>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Declared {
    Source(usize),
    Step(usize),
    Target(usize),
}

/// What a source, a step or a target gives its readers.
#[derive(Default)]
pub struct Sets {
    pub main: Option<Arc<Level>>,
    pub outputs: Vec<(String, StepId, Arc<Level>)>,
    pub written: Option<Written>,
}

impl Sets {
    pub fn of(level: Arc<Level>) -> Sets {
        Sets { main: Some(level), ..Sets::default() }
    }
}

impl Namespace {
    pub fn new(flow: Arc<Flow>, prefix: String) -> Namespace {
        let sources = flow.sources.iter().enumerate().map(|(index, source)| (&source.name, Declared::Source(index)));
        let steps = flow.steps.iter().enumerate().map(|(index, step)| (&step.reading.name, Declared::Step(index)));
        let by_name = sources.chain(steps).map(|(name, declared)| (name.text.to_lowercase(), declared)).collect();
        Namespace { flow, prefix, given: Vec::new(), by_name, states: HashMap::new() }
    }

    fn name(&self, declared: Declared) -> &Name {
        match declared {
            Declared::Source(index) => &self.flow.sources[index].name,
            Declared::Step(index) => &self.flow.steps[index].reading.name,
            Declared::Target(index) => &self.flow.targets[index].reading.name,
        }
    }
}

impl Resolver {
    pub(super) fn resolve_all(&mut self) {
        let flow = self.flow();
        let sources = (0..flow.sources.len()).map(Declared::Source);
        let steps = (0..flow.steps.len()).map(Declared::Step);
        for declared in sources.chain(steps).chain((0..flow.targets.len()).map(Declared::Target)) {
            let span = self.namespaces[self.namespace].name(declared).span;
            // A fault is among the diagnostics, and keeps nothing else from being checked.
            let _ = self.sets(declared, span);
        }
    }

    /// The source or step of this name.
    pub(super) fn declared(&self, name: &Name) -> Option<Declared> {
        let namespace = &self.namespaces[self.namespace];
        let declared = *namespace.by_name.get(&name.text.to_lowercase())?;
        name.means(&namespace.name(declared).text).then_some(declared)
    }

    pub(super) fn is_broken(&self, name: &Name) -> bool {
        self.namespaces[self.namespace].flow.broken.iter().any(|broken| name.means(broken))
    }

    /// Whether this names the step that is being resolved.
    pub(super) fn is_current(&self, declared: Declared) -> bool {
        let state = self.namespaces[self.namespace].states.get(&declared);
        let owner = self.reading[NodeIndex::new(self.step().0)].output_of.unwrap_or(self.step());
        state.is_some_and(|(step, _)| *step == owner)
    }

    pub(super) fn declared_target(&mut self, name: &Name) -> Resolved<Declared> {
        let flow = self.flow();
        if let Some(index) = flow.targets.iter().position(|target| name.means(&target.reading.name.text)) {
            return Ok(Declared::Target(index));
        }
        if flow.broken_targets.iter().any(|broken| name.means(broken)) {
            return Err(Reported);
        }
        let known: Vec<&str> = flow.targets.iter().map(|target| target.reading.name.text.as_str()).collect();
        self.refuse(unknown(name, "target", &known))
    }

    /// What a source, a step or a target gives, and its id. `span` is where it is read.
    pub(super) fn sets(&mut self, declared: Declared, span: Span) -> (StepId, Resolved<Arc<Sets>>) {
        match self.namespaces[self.namespace].states.get(&declared).cloned() {
            Some((step, Some(sets))) => return (step, sets),
            Some((step, None)) => return (step, Err(self.cycle(step, span))),
            None => {}
        }
        let namespace = &self.namespaces[self.namespace];
        let (flow, name) = (namespace.flow.clone(), namespace.name(declared).clone());
        let step = self.open_step(format!("{}{}", namespace.prefix, name.text), name.span);
        self.namespaces[self.namespace].states.insert(declared, (step, None));
        let sets = match declared {
            _ if self.graph.column_count() > MAX_COLUMNS => Err(self.too_many_columns(name.span)),
            Declared::Source(index) => self.source(&flow.sources[index]),
            Declared::Step(index) => self.resolve_step(&flow.steps[index]),
            Declared::Target(index) => self.target(&flow.targets[index]),
        };
        let sets = sets.map(Arc::new);
        self.close_step(sets.as_ref().ok().and_then(|sets| sets.main.clone()));
        self.namespaces[self.namespace].states.insert(declared, (step, Some(sets.clone())));
        (step, sets)
    }

    /// The set that the first names of a path stand for, and how many names that took.
    pub(super) fn set_at(&mut self, names: &[Name], role: &str) -> Resolved<(Arc<Level>, usize)> {
        let first = &names[0];
        let Some(declared) = self.declared(first) else {
            return match names {
                [_, target, ..] if same_letters(&first.text, "targets") => Ok((self.stored_rows(target, role)?, 2)),
                _ if self.is_broken(first) => Err(Reported),
                _ => Err(self.unknown_set(first)),
            };
        };
        let (step, sets) = self.sets(declared, first.span);
        let sets = sets.inspect_err(|_| self.reads(step, names, role))?;
        let is_field = |name| sets.main.as_ref().is_some_and(|main| main.record.member(name).is_some());
        let output = names.get(1).filter(|name| !is_field(name));
        let output = output.and_then(|name| sets.outputs.iter().find(|(output, ..)| name.means(output)));
        let (step, level, used) = match (output, &sets.main) {
            (Some((_, step, level)), _) => (*step, level.clone(), 2),
            (None, Some(main)) => (step, main.clone(), 1),
            (None, None) => {
                self.reads(step, names, role);
                return Err(self.missing_output(names, &sets));
            }
        };
        self.reads(step, names, role);
        Ok((level, used))
    }

    /// Notes that the current step reads another.
    pub(super) fn reads(&mut self, step: StepId, names: &[Name], role: &str) {
        let (reader, read) = (NodeIndex::new(self.step().0), NodeIndex::new(step.0));
        if role == "field" && self.reading.contains_edge(reader, read) {
            return;
        }
        let path = names.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join(".");
        self.reading.add_edge(reader, read, PlanInput { path, role: role.to_owned(), ..PlanInput::default() });
    }

    /// The latest thing that the current step was noted to read.
    pub(super) fn last_read(&mut self) -> Option<&mut PlanInput> {
        let edge = self.reading.first_edge(NodeIndex::new(self.step().0), Direction::Outgoing)?;
        self.reading.edge_weight_mut(edge)
    }

    /// Resolves one output of the current step, as a step of its own that reads it.
    pub(super) fn output(
        &mut self,
        name: &str,
        resolve: impl FnOnce(&mut Self) -> Resolved<Arc<Level>>,
    ) -> Resolved<(String, StepId, Arc<Level>)> {
        let owner = self.step();
        let step = self.open_step(format!("{}.{name}", self.step_name()), self.step_span());
        self.about(step).output_of = Some(owner);
        self.reads(owner, &[], "output");
        let level = resolve(self);
        self.close_step(level.clone().ok());
        Ok((name.to_owned(), step, level?))
    }

    pub(super) fn open_step(&mut self, name: String, span: Span) -> StepId {
        self.reading.add_node(About::default());
        let step = self.graph.new_step(name, span);
        self.open.push(step);
        step
    }

    pub(super) fn close_step(&mut self, level: Option<Arc<Level>>) {
        let step = self.step();
        if let Some(level) = level {
            self.graph.step_mut(step).grain = self.grain_of(&level);
            self.about(step).level = Some(level);
        }
        self.finished.push(step);
        self.open.pop();
    }

    fn cycle(&mut self, step: StepId, span: Span) -> Reported {
        let circle = self.open.iter().skip_while(|open| **open != step).chain([&step]);
        let names: Vec<String> = circle.map(|step| format!("`{}`", self.plan_name(*step))).collect();
        let start = self.graph.step(step).clone();
        self.report(
            Diagnostic::error(Code::Cycle, format!("`{}` depends on itself", start.name))
                .label(span, "this closes the circle")
                .label(start.span, "it starts here")
                .note(names.join(" reads "))
                .help("read an earlier step in one of these places"),
        )
    }

    fn unknown_set(&mut self, name: &Name) -> Reported {
        let flow = self.flow();
        let sources = flow.sources.iter().map(|source| source.name.text.as_str());
        let known: Vec<&str> = sources.chain(flow.steps.iter().map(|step| step.reading.name.text.as_str())).collect();
        let mut diagnostic = unknown(name, "source or step", &known);
        if flow.targets.iter().any(|target| name.means(&target.reading.name.text)) {
            diagnostic = diagnostic.note(format!("to read the target of that name, write `targets.{}`", name.text));
        }
        for source in &flow.sources {
            if let Some(path) = source.layout().and_then(|layout| path_to(layout, name)) {
                let owner = &source.name.text;
                diagnostic = diagnostic.note(format!("to read the one inside `{owner}`, write `{owner}.{path}`"));
            }
        }
        self.report(diagnostic)
    }

    fn missing_output(&mut self, names: &[Name], sets: &Sets) -> Reported {
        let known: Vec<&str> = sets.outputs.iter().map(|(name, ..)| name.as_str()).collect();
        if let Some(name) = names.get(1) {
            return self.report(unknown(name, &format!("output of `{}`", names[0].text), &known));
        }
        let step = &names[0];
        let choices: Vec<String> = known.iter().map(|output| format!("`{}.{output}`", step.text)).collect();
        self.report(
            Diagnostic::error(Code::UnknownName, format!("`{}` is not one set: it has outputs", step.text))
                .label(step.span, "which output is meant?")
                .help(format!("read one of {}", choices.join(", "))),
        )
    }

    fn too_many_columns(&mut self, span: Span) -> Reported {
        if self.diagnostics().any(|known| known.code == Code::TooLarge) {
            return Reported;
        }
        self.report(
            Diagnostic::error(Code::TooLarge, format!("the steps of this flow make more than {MAX_COLUMNS} fields"))
                .label(span, "the limit is passed here")
                .help("keep fewer fields with `fields`, or split the flow"),
        )
    }
}

/// A name that is not among the `known` ones of its kind.
pub fn unknown(name: &Name, kind: &str, known: &[&str]) -> Diagnostic {
    const MOST_LISTED: usize = 20;
    let diagnostic = Diagnostic::error(Code::UnknownName, format!("there is no {kind} named `{}`", name.text))
        .label(name.span, "not found");
    if let Some(near) = nearest(&name.text, known.iter().copied()) {
        return diagnostic.fix(format!("did you mean `{near}`?"), vec![(name.span, spelled(near))]);
    }
    let mut listed: Vec<String> = known.iter().take(MOST_LISTED).map(|name| format!("`{name}`")).collect();
    listed.extend((known.len() > MOST_LISTED).then(|| "…".to_owned()));
    if listed.is_empty() { diagnostic } else { diagnostic.help(format!("choose from {}", listed.join(", "))) }
}

pub fn words(path: &Path) -> Vec<String> {
    path.names.iter().map(|name| name.text.clone()).collect()
}

/// The dotted path of the first record or collection of that name, at any depth.
fn path_to(layout: &Layout, name: &Name) -> Option<String> {
    layout.fields.iter().find_map(|field| match field.node()? {
        _ if name.means(&field.name) => Some(field.name.clone()),
        node => path_to(&node.layout, name).map(|rest| format!("{}.{rest}", field.name)),
    })
}
