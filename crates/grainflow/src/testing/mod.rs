//! Tests of a flow: given rows and expected ones, and snapshots of its SQL.

mod rows;
mod snapshot;

use std::path::{Path, PathBuf};

use grainflow_compiler::script::Action;
use grainflow_compiler::syntax::{self, Destination, Name, Test, Trial};
use grainflow_compiler::{Dialect, Files, Lowering, Settings};
use grainflow_engine::{Address, Locks, Transaction};
use grainflow_types::{Code, Failure};

use self::rows::Found;
use crate::error::{Diagnostics, Error};
use crate::flow::{Compiled, Flow};
use crate::world::{self, World};

/// One test or snapshot, and how it came out.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TestResult {
    pub name: String,
    pub verdict: Verdict,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    /// With a diff, or the error that was not expected.
    Failed(String),
    /// The snapshot was written anew.
    Updated,
    /// With the reason.
    Skipped(String),
}

impl Flow {
    /// Runs the tests in `NAME.test.yaml` beside the flow, if there is one. They run in memory or, given a
    /// database, in scratch tables of a transaction that is rolled back.
    pub fn test(&self) -> Result<Vec<TestResult>, Error> {
        let Some(path) = self.test_file() else { return Ok(Vec::new()) };
        let mut files = Files::default();
        let (tests, list) = syntax::parse_tests(&path, &world::read_text(&path)?, &mut World::default(), &mut files);
        if !list.is_empty() {
            return Err(Error::Refused(Diagnostics { list, files }));
        }
        let mut results = Vec::new();
        for test in tests {
            let verdict = match (self.as_tried_in(&test).try_out(&test, &files), test.error) {
                (Err(Error::Cancelled), _) => return Err(Error::Cancelled),
                (Ok(differences), None) if differences.is_empty() => Verdict::Passed,
                (Ok(differences), None) => Verdict::Failed(differences.join("\n")),
                (Ok(_), Some(code)) => Verdict::Failed(format!("expected `{code}`, but the flow ran to its end")),
                (Err(error), Some(code)) if error.code() == Some(code) => Verdict::Passed,
                (Err(error), Some(code)) => Verdict::Failed(format!("expected `{code}`, but got\n{error}")),
                (Err(error), None) => Verdict::Failed(error.to_string()),
            };
            results.push(TestResult { name: test.name.text, verdict });
        }
        Ok(results)
    }

    fn test_file(&self) -> Option<PathBuf> {
        let named = |ending| self.path.with_file_name(format!("{}.{ending}", self.name()));
        ["test.yaml", "test.yml", "tests.yaml", "tests.yml"].into_iter().map(named).find(|path| path.exists())
    }

    fn as_tried_in(&self, test: &Test) -> Flow {
        let database = self.database.clone().unwrap_or_else(Address::memory);
        let schema = (database.dialect() == Dialect::Postgres).then(|| "pg_temp".to_owned());
        let mut flow = self.clone().database(database);
        flow.settings.trial = Some(Trial { rows: test.rows.clone(), schema });
        flow.settings.params.extend(test.params.iter().cloned());
        let folder = self.path.parent().unwrap_or(Path::new(""));
        let files =
            test.files.iter().map(|(source, file)| (source.clone(), folder.join(file).to_string_lossy().into_owned()));
        flow.settings.sources.extend(files);
        flow
    }

    /// Runs the whole flow, and describes each node whose rows are not the expected ones.
    fn try_out(&self, test: &Test, test_file: &Files) -> Result<Vec<String>, Error> {
        let parsed = self.parse(&self.settings).0;
        let target_of = |node: &Name| {
            let name = node.text.strip_prefix("targets.").unwrap_or(&node.text);
            parsed.targets.iter().find(|target| target.reading.name.means(name))
        };
        let mut transaction = self.minding_cancel(|| self.run_uncommitted())?;
        let stored =
            test.expected.iter().map(|(node, _)| match target_of(node).map(|target| &target.destination.value) {
                Some(Destination::Table(table)) => Found::stored(&mut transaction, table).map(Some),
                _ => Ok(None),
            });
        let stored = stored.collect::<Result<Vec<_>, _>>()?;
        drop(transaction);
        let mut differences = Vec::new();
        for ((node, expected), stored) in test.expected.iter().zip(stored) {
            let found = match (stored, target_of(node)) {
                (Some(found), _) => found,
                (None, Some(target)) => {
                    Found::previewed(self, &format!("targets.\"{}\"", target.reading.name.text.replace('"', "\"\"")))?
                }
                (None, None) => Found::previewed(self, &node.text)?,
            };
            let difference = found.compare(node, expected);
            differences.extend(
                difference
                    .map_err(|error| Error::Refused(Diagnostics { list: vec![*error], files: test_file.clone() }))?,
            );
        }
        Ok(differences)
    }

    fn run_uncommitted(&self) -> Result<Transaction, Error> {
        let Compiled { checked, lowering, mut transaction } = self.compile(&Locks::default())?;
        // Citus cannot distribute a temporary table.
        let mut script = checked.script(Lowering { distributed: false, ..lowering })?;
        let scratch = tempfile::tempdir()
            .map_err(|error| Failure::new(Code::Io, format!("cannot make a temporary folder: {error}")))?;
        for statement in &mut script.statements {
            if let Action::Export { spec, .. } = &mut statement.action {
                spec.path = scratch.path().join(spec.path.file_name().unwrap_or_default());
            }
        }
        transaction.run(&script, &checked.files, &mut |_| Ok(()))?;
        Ok(transaction)
    }
}

/// The settings of a snapshot, which must be the same wherever it is taken.
fn without_values() -> Settings {
    Settings { check_only: true, ..Settings::default() }
}

/// The lines that differ, marked `-` and `+`, with a few around them.
fn diff(old: &str, new: &str) -> String {
    let diff = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(2)).diff_lines(old, new);
    let hunks = diff.grouped_ops(3).into_iter().map(|operations| {
        let changes = operations.iter().flat_map(|operation| diff.iter_changes(operation));
        changes.map(|change| format!("{} {}", change.tag(), change.value().trim_end())).collect::<Vec<_>>().join("\n")
    });
    hunks.collect::<Vec<_>>().join("\n  …\n")
}
