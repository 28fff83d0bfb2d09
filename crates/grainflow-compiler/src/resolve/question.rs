//! Programs that look at the rows of one node, and write nothing.

use std::sync::Arc;

use grainflow_types::Code;

use super::claims::Shown;
use super::level::Level;
use super::{Reported, Resolved, Resolver};
use crate::diagnostic::{Diagnostic, Files, Severity};
use crate::graph::{Op, Output, Program, Selection};
use crate::syntax::{Path, same_letters};

impl Resolver {
    /// `files` holds the text of `node`.
    pub fn rows_at(&mut self, files: &Files, node: &Path, limit: Option<u64>) -> Result<Program, Box<Diagnostic>> {
        self.asking(files, node, |this, level| {
            let order = this.sort_keys(level.node, &[], &level.order);
            Ok(this.answer(vec![Selection {
                order,
                limit,
                ..Selection::new(level.node, this.step(), this.all_fields(&level))
            }]))
        })
    }

    /// Runs `ask` on the level at `node`, as a step of its own that leaves no trace in the flow.
    pub(super) fn asking<T>(
        &mut self,
        files: &Files,
        node: &Path,
        ask: impl FnOnce(&mut Self, Arc<Level>) -> Resolved<T>,
    ) -> Result<T, Box<Diagnostic>> {
        self.files = files.clone();
        let known = self.diagnostics.len();
        self.open_step("answer".to_owned(), node.span);
        let answer = self
            .asked_level(node)
            .and_then(|level| ask(self, level))
            .and_then(|answer| self.is_readable().then_some(answer).ok_or(Reported));
        self.open.pop();
        let fault = self.diagnostics.split_off(known).into_iter().next().map(|(fault, _)| fault);
        answer.map_err(|_| {
            let refused =
                Diagnostic::error(Code::Syntax, "this cannot be read, since the flow has errors").label(node.span, "");
            Box::new(fault.unwrap_or(refused.help("mend what `check` reports first")))
        })
    }

    /// Whether the steps that the question reads give rows. Those that may only multiply them do.
    fn is_readable(&self) -> bool {
        let upstream = self.read_by(vec![self.step()]);
        let mut errors = self.diagnostics.iter().filter(|(fault, _)| fault.severity == Severity::Error);
        errors.all(|(fault, step)| {
            matches!(fault.code, Code::IncompleteJoin | Code::KeyTooCoarse)
                || step.is_some_and(|step| !upstream.contains(&step))
        })
    }

    fn asked_level(&mut self, node: &Path) -> Resolved<Arc<Level>> {
        let target = match &node.names[..] {
            [first, name] if same_letters(&first.text, "targets") && self.declared(first).is_none() => name,
            [name]
                if self.declared(name).is_none()
                    && self.flow().targets.iter().any(|target| name.means(&target.reading.name.text)) =>
            {
                name
            }
            _ => return self.set(node, "from"),
        };
        let declared = self.declared_target(target)?;
        let (step, sets) = self.sets(declared, node.span);
        self.reads(step, &node.names, "from");
        sets?.main.clone().ok_or(Reported)
    }

    /// A record's own values. Where both sides of a join have a name, each is shown with its side.
    pub(super) fn all_fields(&self, level: &Arc<Level>) -> Shown {
        let mut fields = Shown::new();
        for member in level.record.flat() {
            let sides = level.record.inputs.iter().rev().filter_map(|(path, input)| {
                Some((format!("{}.{}", path.join("."), member.name), input.named(&member.name)?.column()?))
            });
            fields.extend(
                member.column().map_or_else(|| sides.collect(), |column| vec![(member.name.to_string(), column)]),
            );
        }
        if fields.is_empty() {
            fields = self.whereabouts(level);
            fields.extend(level.record.named("_index").and_then(|index| Some(("_index".to_owned(), index.column()?))));
        }
        fields
    }

    /// No guard runs, since it is the data that would break one that people come to look at.
    /// The tables that the rows look up are written first, for the caller to roll back.
    pub(super) fn answer(&self, rows: Vec<Selection>) -> Program {
        let written = |node| match self.graph.op(node) {
            Op::Scan(scan) => scan.written(),
            _ => None,
        };
        let read = self.graph.upstream(rows.iter().map(|rows| rows.node));
        let last = read.iter().copied().filter_map(written).max();
        let tables = self
            .outputs
            .iter()
            .filter(|output| matches!(output, Output::Table(_)))
            .take(last.map_or(0, |last| last + 1));
        let mut sources = self.program.sources.clone();
        for source in &mut sources {
            source.keeps_rejected |= read.contains(&source.rejected);
        }
        Program {
            graph: self.graph.clone(),
            sources,
            checks: Vec::new(),
            on_database: self.program.on_database,
            outputs: tables.cloned().chain(rows.into_iter().map(Output::Rows)).collect(),
        }
    }
}
