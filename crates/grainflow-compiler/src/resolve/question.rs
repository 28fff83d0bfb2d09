//! Programs that look at the rows of one node, and write nothing.

use std::sync::Arc;

use grainflow_types::{Code, Type};

use super::claims::{Shown, columns};
use super::cursor::Cursor;
use super::level::Level;
use super::operators::{build, reduction, rising};
use super::{Resolved, Resolver};
use crate::Question;
use crate::diagnostic::{Diagnostic, Files};
use crate::functions::{self, Reduction};
use crate::graph::{Aggregate, NodeId, Op, Output, Program, Selection, SortKey};
use crate::syntax::{Path, same_letters};

impl Resolver {
    /// `files` holds the text of `node` and of `by`, the fields that the question names.
    pub fn ask(
        &mut self,
        files: &Files,
        node: &Path,
        by: &[Path],
        question: &Question,
    ) -> Result<Program, Box<Diagnostic>> {
        self.asking(files, node, |this, level| {
            let mut cursor = Cursor::new(level.clone());
            let rows = match question {
                Question::Rows { limit } => {
                    let fields = this.all_fields(&level)?;
                    let order = this.sort_keys(level.node, &[], &level.order);
                    Selection { order, limit: *limit, ..Selection::new(level.node, this.step(), fields) }
                }
                Question::Profile => this.profile(&level)?,
                Question::Repeated { limit, .. } => {
                    let fields = this.asked_fields(&mut cursor, by)?;
                    this.commonest(cursor.node, &fields, *limit)
                }
            };
            Ok(this.answer(rows))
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
    pub(super) fn all_fields(&mut self, level: &Arc<Level>) -> Resolved<Shown> {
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
        Ok(fields)
    }

    fn profile(&mut self, level: &Arc<Level>) -> Resolved<Selection> {
        let total = self.count_rows("rows");
        let (mut values, mut selected) = (vec![total.clone()], vec![("rows".to_owned(), total.column)]);
        for (name, column) in self.all_fields(level)? {
            let value = self.graph.read(column);
            let ordered = match value.ty {
                Type::Json => functions::literal(grainflow_types::Value::Null),
                _ => value.clone(),
            };
            let end = |name| {
                functions::reduction(name, vec![ordered.clone()], false)
                    .unwrap_or_else(|_| reduction(name, [ordered.clone()], ordered.ty))
            };
            let calls = [
                (
                    "nulls",
                    Reduction {
                        filter: Some(build("is null", [value.clone()])),
                        ..reduction("count", [], Type::Integer)
                    },
                ),
                ("distinct", Reduction { distinct: true, ..reduction("count", [value], Type::Integer) }),
                ("least", end("min")),
                ("greatest", end("max")),
            ];
            for (measure, call) in calls {
                let column = self.new_column(&format!("{name}_{measure}"), call.ty);
                selected.push((name.clone(), column));
                values.push(Aggregate { column, call, order: Vec::new() });
            }
        }
        Ok(Selection::new(self.group(level.node, &[], values).0, self.step(), selected))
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
