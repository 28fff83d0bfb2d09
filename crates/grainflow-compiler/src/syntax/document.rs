//! The top of a flow, and the subflows that it includes.

use std::path::{Path as FilePath, PathBuf};

use grainflow_types::Code;

use super::parser::{Parser, syntax, tidy, too_large, unknown};
use super::raw::RawFlow;
use super::source::Replacement;
use super::yaml::Node;
use super::{Flow, Name, Operation, same_letters};
use crate::diagnostic::Diagnostic;
use crate::limits;

impl Parser<'_> {
    pub fn main_flow(&mut self, path: &FilePath, text: &str) -> Flow {
        let flow = self.add_file(path, text, None).and_then(|file| self.flow(path.to_owned(), file, &[]));
        // A flow that was read in part would only draw errors about the parts that are missing.
        let Some(flow) = flow.filter(|_| !self.exhausted) else { return Flow::default() };
        for (name, _) in &self.settings.params {
            let known = flow.params.iter().map(|param| param.name.text.as_str());
            if !known.clone().any(|param| same_letters(param, name)) {
                self.report(unknown("parameter", name, known).note("it is given with `--param`"));
            }
        }
        for (name, _) in &self.settings.sources {
            let known = source_names(&flow);
            if !known.clone().any(|source| same_letters(source, name)) {
                self.report(unknown("source", name, known).note("it is given with `--source`"));
            }
        }
        flow
    }

    /// `replaced` names the sources that the including flow stands in for.
    fn flow(&mut self, path: PathBuf, file: u32, replaced: &[Name]) -> Option<Flow> {
        let root = self.tree(file)?;
        if root.is_blank() {
            let error = syntax("the flow is empty").label(root.span, "");
            return self
                .fail(error.help("a flow has `sources` and `targets`; `grainflow init FILE` writes one for you"));
        }
        let (raw, keys) = self.keys::<RawFlow>(&root, "a flow")?;
        let params = self.declare_params(keys.take(&raw.params));
        let outer_params = std::mem::replace(&mut self.params, params);
        self.open.push(path);
        let mut flow = Flow {
            description: self.value(&keys, &raw.description),
            params: self.params.declared().to_vec(),
            steps_key: keys.place(&raw.steps),
            targets_key: keys.place(&raw.targets),
            ..Flow::default()
        };
        let sources = self.section(keys.take(&raw.sources), "`sources`");
        let steps = self.section(keys.take(&raw.steps), "`steps`");
        let targets = self.section(keys.take(&raw.targets), "`targets`");
        let sets_are_distinct = self.distinct(sources.iter().chain(&steps).map(|(name, _)| name));
        let targets_are_distinct = self.distinct(targets.iter().map(|(name, _)| name));
        for (name, node) in sources {
            let replacement = self.replacement(&name, replaced);
            let source = self.faultless(node, |this| this.source(&name, node, replacement));
            keep(source, name, &mut flow.sources, &mut flow.broken);
        }
        for (name, node) in steps {
            keep(self.faultless(node, |this| this.step(&name, node)), name, &mut flow.steps, &mut flow.broken);
        }
        for (name, node) in targets {
            keep(
                self.faultless(node, |this| this.target(&name, node)),
                name,
                &mut flow.targets,
                &mut flow.broken_targets,
            );
        }
        self.check_modes(&mut flow);
        self.open.pop();
        self.params = outer_params;
        // With a section misspelt or a name given twice, no reference can be trusted.
        (sets_are_distinct && targets_are_distinct && !keys.misspelt).then_some(flow)
    }

    fn section<'n>(&mut self, node: Option<&'n Node>, what: &str) -> Vec<(Name, &'n Node)> {
        let entries = node.and_then(|node| self.entries(node, what)).unwrap_or_default();
        if let Some((key, _)) = entries.get(limits::NODES.saturating_sub(self.nodes)) {
            let unit = "sources, steps and targets, with those of its subflows";
            self.report(too_large("a flow", limits::NODES, unit, key.span));
            return Vec::new();
        }
        self.nodes += entries.len();
        entries.into_iter().filter_map(|(key, value)| Some((self.declared(key)?, value))).collect()
    }

    fn replacement(&self, source: &Name, replaced: &[Name]) -> Replacement {
        let trial = self.settings.trial.as_ref().filter(|_| self.open.len() == 1);
        if replaced.iter().any(|name| name.means(&source.text))
            || trial.is_some_and(|it| it.rows_of(&source.text).is_some())
        {
            return Replacement::Set;
        }
        let given = self.settings.sources.iter().rev().find(|(name, _)| same_letters(name, &source.text));
        given.filter(|_| self.open.len() == 1).map_or(Replacement::None, |(_, path)| Replacement::File(path.clone()))
    }

    pub fn subflow(&mut self, node: &Node, with: Option<&Node>) -> Option<Operation> {
        let entries = with.and_then(|with| self.entries(with, "`with`")).unwrap_or_default();
        let with: Vec<_> = entries.into_iter().filter_map(|(key, set)| self.name(key).zip(self.path(set))).collect();
        let replaced: Vec<Name> = with.iter().map(|(name, _)| name.clone()).collect();
        self.distinct(&replaced);
        let (path, file) = self.load(node)?;
        if let Some(first) = self.open.iter().position(|open| tidy(open) == tidy(&path)) {
            let circle: Vec<_> =
                self.open[first..].iter().chain([&path]).map(|path| tidy(path).display().to_string()).collect();
            let error =
                Diagnostic::error(Code::Cycle, "this subflow includes itself").label(node.span, circle.join(" → "));
            return self.fail(error.help("move the steps that they share to a flow that includes neither"));
        }
        if self.open.len() > limits::SUBFLOW_DEPTH {
            return self.fail(too_large("a flow", limits::SUBFLOW_DEPTH, "levels of subflows", node.span));
        }
        let flow = self.flow(path, file, &replaced)?;
        for name in replaced.iter().filter(|name| !source_names(&flow).any(|source| name.means(source))) {
            let mut error = unknown("source", &name.text, source_names(&flow)).label(name.span, "");
            error.message = format!("the subflow has no source `{}`", name.text);
            self.report(error);
        }
        Some(Operation::Subflow { flow: Box::new(flow), with })
    }
}

fn keep<T>(parsed: Option<T>, name: Name, whole: &mut Vec<T>, broken: &mut Vec<String>) {
    match parsed {
        Some(parsed) => whole.push(parsed),
        None => broken.push(name.text),
    }
}

fn source_names(flow: &Flow) -> impl Iterator<Item = &str> + Clone {
    flow.sources.iter().map(|source| &source.name.text).chain(&flow.broken).map(String::as_str)
}
