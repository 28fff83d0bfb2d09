//! What a run did.

use std::fmt;
use std::path::PathBuf;

use grainflow_compiler::script::Effect;
use grainflow_types::Failure;
use serde::Serialize;

/// What a run read and wrote. It prints as a few lines for people, and serializes for programs.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Summary {
    /// The sources that grainflow read itself: all but tables and queries.
    pub sources: Vec<SourceSummary>,
    pub tables: Vec<TableSummary>,
    pub files: Vec<FileSummary>,
    /// False after a dry run.
    pub committed: bool,
    pub seconds: f64,
    /// What the readers found odd.
    #[serde(skip)]
    pub warnings: Vec<Failure>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct SourceSummary {
    pub name: String,
    /// Top records, not counting rejected ones.
    pub records: u64,
    pub rejected: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct TableSummary {
    /// The target's name.
    pub name: String,
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    /// Records that were older than their stored row.
    pub skipped: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct FileSummary {
    /// The target's name.
    pub name: String,
    #[serde(serialize_with = "lossily")]
    pub path: PathBuf,
    /// Top records.
    pub records: u64,
}

impl Summary {
    pub(crate) fn count(&mut self, target: &str, effect: Effect, rows: u64) {
        let place = self.tables.iter().position(|table| table.name == target).unwrap_or_else(|| {
            self.tables.push(TableSummary { name: target.to_owned(), ..TableSummary::default() });
            self.tables.len() - 1
        });
        let table = &mut self.tables[place];
        *match effect {
            Effect::Inserted => &mut table.inserted,
            Effect::Updated => &mut table.updated,
            Effect::Deleted => &mut table.deleted,
            Effect::Skipped => &mut table.skipped,
        } += rows;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let records = |count: u64| format!("{count} record{}", if count == 1 { "" } else { "s" });
        let also = |count: u64, what: &str| if count == 0 { String::new() } else { format!(", {count} {what}") };
        let mut lines = Vec::new();
        for source in &self.sources {
            lines.push(("read ", &source.name, records(source.records) + &also(source.rejected, "rejected")));
        }
        for TableSummary { name, inserted, updated, deleted, skipped } in &self.tables {
            let counts = format!("{inserted} inserted, {updated} updated, {deleted} deleted");
            lines.push(("wrote", name, counts + &also(*skipped, "skipped")));
        }
        for file in &self.files {
            lines.push(("wrote", &file.name, format!("{} in {}", records(file.records), file.path.display())));
        }
        let width = lines.iter().map(|(_, name, _)| name.chars().count()).max().unwrap_or(0);
        for (verb, name, counts) in lines {
            writeln!(f, "{verb} {name:width$}  {counts}")?;
        }
        match self.committed {
            true => write!(f, "done in {:.2} s", self.seconds),
            false => write!(f, "rolled back after {:.2} s: this was a dry run, and nothing was written", self.seconds),
        }
    }
}

fn lossily<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
