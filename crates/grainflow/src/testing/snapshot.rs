//! Keeps a flow's SQL in `snapshots/`, so that a change to it shows in review.

use std::fs;
use std::path::Path;

use grainflow_compiler::Dialect;
use grainflow_compiler::syntax::Origin;
use grainflow_types::{Code, Failure};

use super::{TestResult, Verdict, diff, without_values};
use crate::error::Error;
use crate::flow::{self, Flow};
use crate::print::SqlOptions;
use crate::world;

impl Flow {
    /// Compares the flow's SQL in each dialect with `snapshots/NAME.DIALECT.sql` beside it or, with
    /// `update`, writes it there. Parameters have their defaults, or else NULL.
    pub fn compare_snapshots(&self, update: bool) -> Result<Vec<TestResult>, Error> {
        let mut flow = self.clone();
        flow.settings = without_values();
        let parsed = flow.parse(&flow.settings).0;
        let needs_catalog = flow::sources(&parsed)
            .into_iter()
            .find(|source| matches!(source.origin, Origin::Table { layout: None, .. }));
        let mut results = Vec::new();
        for (dialect, name) in [(Dialect::Sqlite, "sqlite"), (Dialect::Postgres, "postgres")] {
            let verdict = if let Some(source) = needs_catalog {
                Verdict::Skipped(format!("`{}` takes its fields from the database", source.name.text))
            } else {
                let mut sql = Vec::new();
                flow.sql(SqlOptions { dialect: Some(dialect), with_data: false }, &mut sql)?;
                let path = self.path.with_file_name("snapshots").join(format!("{}.{name}.sql", self.name()));
                compare(&path, &String::from_utf8_lossy(&sql), update)?
            };
            results.push(TestResult { name: format!("SQL for {name}"), verdict });
        }
        Ok(results)
    }
}

fn compare(path: &Path, sql: &str, update: bool) -> Result<Verdict, Failure> {
    // Git may have changed the line ends.
    let stored = path.exists().then(|| world::read_text(path)).transpose()?.map(|text| text.replace("\r\n", "\n"));
    let shown = path.display();
    Ok(match stored {
        Some(stored) if stored == sql.replace("\r\n", "\n") => Verdict::Passed,
        _ if update => {
            let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, sql));
            written.map_err(|error| Failure::new(Code::Io, format!("cannot write {shown}: {error}")))?;
            Verdict::Updated
        }
        Some(stored) => {
            Verdict::Failed(format!("the SQL differs from {shown}; `--update` accepts it:\n{}", diff(&stored, sql)))
        }
        None => Verdict::Failed(format!("there is no {shown} yet; `--update` writes it")),
    })
}
