//! Declared fields that a file never holds. They were probably renamed, or misspelt in the flow.

use grainflow_types::{Code, Failure, Field, FieldPath, nearest};

use super::Walker;
use super::paths::{DOCUMENT, StepId};
use crate::records::{Records, TOP, excerpt};

impl Walker {
    /// Warns of what the file just read lacked, or stops the run if that would erase stored values.
    pub fn end_file(&mut self, records: &mut Records<'_>) -> Result<(), Failure> {
        self.check_root(records);
        for node in &self.paths.nodes {
            if self.paths.steps[node.step].held {
                self.check_below(node.step, None, records)?;
            }
        }
        self.paths.start_file();
        Ok(())
    }

    fn check_root(&mut self, records: &mut Records<'_>) {
        // JSON Lines follows the path on the tape, and the other formats as they stream.
        let steps = &self.paths.steps[DOCUMENT..self.paths.nodes[TOP].step];
        let streamed = self.root.take_missing().map(|(step, seen)| (step.to_owned(), seen));
        let missing = match steps.iter().position(|step| !step.held) {
            Some(DOCUMENT) => streamed,
            Some(at) if !steps.iter().any(|step| step.voided) => {
                let seen = steps[at - 1].spellings.iter().take(40).map(|spelling| spelling.name.clone());
                Some((steps[at].name.clone(), seen.collect()))
            }
            _ => None,
        };
        if let Some((step, seen)) = missing.filter(|(_, seen)| !seen.is_empty()) {
            let source = &records.shape.plan.source.name;
            let seen: Vec<_> = seen.iter().map(|name| excerpt(name)).collect();
            let warning =
                Failure::new(Code::MissingField, format!("the `root` of `{source}` finds no `{step}`, so no records"))
                    .at(records.file())
                    .note(format!("in its place the file has `{}`", seen.join("`, `")))
                    .help("check `root`; in XML it starts below the document element, without naming it");
            records.warn(warning);
        }
    }

    /// `gap` is the first step on the way here that the file lacks, with the step before it.
    fn check_below(&self, id: StepId, gap: Option<(StepId, StepId)>, records: &mut Records<'_>) -> Result<(), Failure> {
        let (step, shape) = (&self.paths.steps[id], records.shape);
        if let Some(gap) = gap {
            for value in step.values.iter().chain(&step.whole_values).map(|&value| &shape.values[value]) {
                self.report(&value.name, value.field, &value.path, gap, records)?;
            }
            for node in step.nodes.iter().map(|&node| &shape.nodes[node]) {
                node.field.map_or(Ok(()), |field| self.report(&node.name, field, &node.path, gap, records))?;
            }
        }
        // Where there were only nulls, nothing can have been renamed.
        if step.voided && step.spellings.is_empty() {
            return Ok(());
        }
        step.children.iter().try_for_each(|&child| {
            self.check_below(child, gap.or((!self.paths.steps[child].held).then_some((id, child))), records)
        })
    }

    fn report(
        &self,
        name: &str,
        field: &Field,
        path: &FieldPath,
        (parent, lacking): (StepId, StepId),
        records: &mut Records<'_>,
    ) -> Result<(), Failure> {
        if field.optional {
            return Ok(());
        }
        let plan = records.shape.plan;
        let unclaimed =
            self.paths.steps[parent].spellings.iter().filter(|seen| seen.exact.is_none() && seen.loose.is_empty());
        let mut failure =
            Failure::new(Code::MissingField, format!("no record of `{}` holds `{name}`", plan.source.name))
                .at(records.file())
                .help("say where it lies with `at`, mark it `optional`, or check the source's `root`");
        let step = &self.paths.steps[lacking].name;
        let unclaimed: Vec<_> = unclaimed.map(|seen| seen.name.as_str()).collect();
        if let Some(near) = nearest(step, unclaimed.iter().copied()) {
            failure = failure.note(format!("the nearest name to `{step}` in the file is `{}`", excerpt(near)));
        } else if !unclaimed.is_empty() {
            let shown: Vec<_> = unclaimed.iter().take(12).map(|name| excerpt(name)).collect();
            failure = failure.note(format!("where `{step}` should be, the file has `{}`", shown.join("`, `")));
        }
        if plan.required.iter().any(|required| required.starts_with(path)) {
            return Err(failure.note("it feeds a target that updates rows, where it would erase what is stored"));
        }
        records.warn(failure);
        Ok(())
    }
}
