//! What can be settled only when the whole flow is known: what is used, and so which guards run.

use std::collections::{BTreeSet, HashSet};

use grainflow_types::{Code, Content};
use petgraph::graph::NodeIndex;
use petgraph::visit::Dfs;

use super::claims::Test;
use super::{About, Resolver};
use crate::catalog::TableState;
use crate::diagnostic::{Diagnostic, Severity};
use crate::graph::{Check, Needs, Op, Output, Program, ScanSource, StepId};
use crate::syntax::Mode;

impl Resolver {
    pub(super) fn finish(&mut self) {
        let running = self.read_by(self.steps_where(|about| about.always_runs));
        let written = self.read_by(self.steps_where(|about| about.kind == "target"));
        for step in &running {
            self.about(*step).used = true;
        }
        self.warn_of_unused_steps();
        self.note_rejects(&written);

        let mut checks = Vec::new();
        let mut agreements = Vec::new();
        let mut settled = Vec::new();
        for claim in std::mem::take(&mut self.claims) {
            if running.contains(&claim.step) && !claim.unless_read.is_some_and(|output| written.contains(&output)) {
                settled.extend(claim.settles);
                match claim.test {
                    Test::Ready(check) => checks.push((claim.step, *check)),
                    test => agreements.push((checks.len(), claim.step, test)),
                }
            }
        }
        self.program = Program {
            outputs: self.outputs.clone(),
            checks: checks.iter().map(|(_, check)| check.clone()).collect(),
            ..Program::default()
        };
        let needs = Needs::new(&self.graph, &self.program.roots());
        for (place, step, test) in agreements.into_iter().rev() {
            if let Some(check) = self.agreement_on_used(step, test, &needs) {
                self.program.checks.insert(place, check);
            }
        }
        self.program.sources = self.sources.clone();
        self.program.on_database = self.tables.values().flatten().any(|state| *state != TableState::Unknown);
        self.program.graph = self.graph.clone();
        for filter in settled {
            let inputs = self.graph.inputs(filter);
            self.program.graph.replace(filter, Op::pass(), &inputs);
        }
        self.diagnostics.sort_by_key(|(diagnostic, _)| diagnostic.labels.first().map(|(span, _)| *span));
    }

    fn agreement_on_used(&mut self, step: StepId, test: Test, needs: &Needs) -> Option<Check> {
        let Test::Agreement { rows, keys, mut fields, kept, words } = test else { return None };
        fields.retain(|(_, column)| needs.of(kept).contains(*column));
        self.open.push(step);
        let check = (!fields.is_empty()).then(|| self.agreement(rows, &keys, &fields, words));
        self.open.pop();
        check
    }

    fn steps_where(&self, test: impl Fn(&About) -> bool) -> Vec<StepId> {
        self.reading.node_indices().filter(|step| test(&self.reading[*step])).map(|step| StepId(step.index())).collect()
    }

    /// These steps, and all that they depend on.
    pub(super) fn read_by(&self, roots: Vec<StepId>) -> HashSet<StepId> {
        let mut walk = Dfs::empty(&self.reading);
        walk.stack = roots.into_iter().map(|step| NodeIndex::new(step.0)).collect();
        std::iter::from_fn(|| walk.next(&self.reading)).map(|step| StepId(step.index())).collect()
    }

    fn warn_of_unused_steps(&mut self) {
        // After an error, a step may seem unused only because its reader was refused.
        let flow = self.flow();
        if self.diagnostics().any(|known| known.severity == Severity::Error)
            || !(flow.broken.is_empty() && flow.broken_targets.is_empty())
        {
            return;
        }
        let own: HashSet<_> = flow
            .sources
            .iter()
            .map(|source| source.name.span)
            .chain(flow.steps.iter().map(|step| step.reading.name.span))
            .collect();
        for step in self.steps_where(|about| !about.used && about.output_of.is_none()) {
            let unused = self.graph.step(step).clone();
            if own.contains(&unused.span) {
                let warning = Diagnostic::warning(
                    Code::UnusedStep,
                    format!("no target or `validate` depends on `{}`", unused.name),
                )
                .label(unused.span, "this is never computed")
                .help("read it from a target, or remove it");
                self.diagnostics.push((warning, Some(step)));
            }
        }
    }

    /// Tells each source whether its rejects are kept and which values updates rely on, and each
    /// target which rejects lie upstream.
    fn note_rejects(&mut self, written: &HashSet<StepId>) {
        let kept_rejects: Vec<_> = (written.iter().copied().collect::<BTreeSet<_>>().into_iter())
            .filter_map(|step| {
                let about = &self.reading[NodeIndex::new(step.0)];
                let owner = about.output_of.filter(|_| self.graph.step(step).name.ends_with(".rejected"))?;
                let rejects = matches!(self.kind_of(owner), "source" | "validate");
                Some((step, owner, about.level.as_ref().filter(|_| rejects)?.node))
            })
            .collect();
        for source in &mut self.sources {
            source.keeps_rejected = kept_rejects.iter().any(|(_, owner, _)| *owner == source.step);
        }
        let mut updated = Vec::new();
        let mut outputs = std::mem::take(&mut self.outputs);
        for output in &mut outputs {
            let Output::Table(table) = output else { continue };
            if matches!(table.target.mode, Mode::Upsert | Mode::Sync | Mode::History) {
                updated.extend(table.rows.reads());
            }
            if table.target.mode == Mode::Sync {
                let upstream = self.read_by(vec![table.rows.step]);
                let lost = kept_rejects
                    .iter()
                    .filter(|(output, owner, _)| upstream.contains(owner) && !upstream.contains(output));
                table.rejects = lost.map(|(.., rows)| *rows).collect();
                table.target.rejects_upstream = !table.rejects.is_empty();
            }
        }
        let relied_on = self.graph.lineage(updated);
        for node in self.graph.upstream(outputs.iter().map(|output| output.rows().node)) {
            if let Op::Scan(scan) = self.graph.op(node)
                && let ScanSource::Staged { source, columns, .. } = &scan.source
            {
                let fields = columns.iter().filter(|(column, _)| relied_on.contains(*column));
                self.sources[*source].required.extend(fields.filter_map(|(_, content)| match content {
                    Content::Field(path) => Some(path.clone()),
                    _ => None,
                }));
            }
        }
        self.outputs = outputs;
    }
}
