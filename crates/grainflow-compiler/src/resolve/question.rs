//! Programs that look at the rows of one node, and write nothing.

use std::sync::Arc;

use grainflow_types::Code;

use super::claims::{Shown, columns};
use super::cursor::Cursor;
use super::level::Level;
use super::operators::rising;
use super::{Resolved, Resolver};
use crate::diagnostic::{Diagnostic, Files};
use crate::graph::{NodeId, Op, Output, Program, Selection, SortKey};
use crate::syntax::{Path, same_letters};

impl Resolver {
    /// `files` holds the text of `node`.
    pub fn rows_at(&mut self, files: &Files, node: &Path, limit: Option<u64>) -> Result<Program, Box<Diagnostic>> {
        self.asking(files, node, |this, level| {
            let order = this.sort_keys(level.node, &[], &level.order);
            Ok(this.answer(Selection {
                order,
                limit,
                ..Selection::new(level.node, this.step(), this.all_fields(&level))
            }))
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
        let answer = self.asked_level(node).and_then(|level| ask(self, level));
        self.open.pop();
        let fault = self.diagnostics.split_off(known).into_iter().next().map(|(fault, _)| fault);
        answer.map_err(|_| {
            let refused =
                Diagnostic::error(Code::Syntax, "this cannot be read, since the flow has errors").label(node.span, "");
            Box::new(fault.unwrap_or(refused.help("mend what `check` reports first")))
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
        sets?.main.clone().ok_or(super::Reported)
    }

    pub(super) fn asked_fields(&mut self, cursor: &mut Cursor, by: &[Path]) -> Resolved<Shown> {
        let flat = super::record::Record::of(cursor.level.record.flat());
        self.each(by, |this, path| {
            let flattened =
                flat.member(&path.names[0]).filter(|_| path.names.len() == 1).and_then(super::record::Member::column);
            Ok((this.text(path.span), flattened.map_or_else(|| this.value(cursor, path), Ok)?))
        })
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

    /// The values of `fields` that occur more than once, commonest first, with their counts.
    pub(super) fn commonest(&mut self, rows: NodeId, fields: &Shown, limit: u64) -> Selection {
        let (node, mut shown, count) = self.repeated(rows, &[], fields);
        let order =
            [vec![SortKey { descending: true, nullable: false, ..SortKey::rising(count) }], rising(&columns(&shown))]
                .concat();
        shown.push(("occurrences".to_owned(), count));
        Selection { order, limit: Some(limit), ..Selection::new(node, self.step(), shown) }
    }

    /// No guard runs, since it is the data that would break one that people come to look at.
    /// The tables that the rows look up are written first, for the caller to roll back.
    pub(super) fn answer(&self, rows: Selection) -> Program {
        let written = |node| match self.graph.op(node) {
            Op::Scan(scan) => scan.written(),
            _ => None,
        };
        let last = self.graph.upstream([rows.node]).into_iter().filter_map(written).max();
        let tables = self
            .outputs
            .iter()
            .filter(|output| matches!(output, Output::Table(_)))
            .take(last.map_or(0, |last| last + 1));
        let mut sources = self.program.sources.clone();
        let read = self.graph.upstream([rows.node]);
        for source in &mut sources {
            source.keeps_rejected |= read.contains(&source.rejected);
        }
        Program {
            graph: self.graph.clone(),
            sources,
            checks: Vec::new(),
            outputs: tables.cloned().chain([Output::Rows(rows)]).collect(),
        }
    }
}
