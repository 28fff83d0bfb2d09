//! Tables that Citus spreads over its workers.
//!
//! A child is spread by the same values as its parent, and so is each working table. Every
//! statement of a write then joins only rows that lie on one worker.

use grainflow_types::{Code, Failure};

use super::build::spelled;
use super::job::Job;
use super::table::{Column, Table};
use crate::catalog::TableState;
use crate::graph::TableTarget;
use crate::script::Dialect;
use crate::sql::layout::lay_out;
use crate::sql::template::quote;

/// The column by which the table is spread. An existing table stays as it is, and a new child follows its parent.
pub fn shard_name(target: &TableTarget, parent: Option<&Table>, link: &[(Column, Column)]) -> Option<String> {
    match (&target.state, parent) {
        (TableState::Exists(info), _) => info.distributed_by.clone(),
        (_, None) => target.distribute_by.clone(),
        (_, Some(parent)) => {
            let shard = parent.shard.as_ref()?;
            link.iter().find(|(_, theirs)| theirs.name == shard.name).map(|(own, _)| own.field.clone())
        }
    }
}

/// An id alone cannot place a child beside its parent, so the foreign key holds the parent's
/// distribution column too. Gives its name in the child, and in the parent.
pub fn linked_shard<'t>(child: &'t TableTarget, parent: &'t Table) -> Option<(&'t str, &'t str)> {
    let theirs = parent.shard.as_ref()?.field.as_str();
    match child.state.info() {
        Some(info) => Some((info.distributed_by.as_deref()?, theirs)),
        None => Some((theirs, theirs)),
    }
}

pub fn check(table: &Table) -> Result<(), Failure> {
    match &table.target.distribute_by {
        Some(field) if table.is_missing() && !table.shard.as_ref().is_some_and(|shard| shard.is(field)) => {
            let message = format!(
                "the target `{}` lies beside its parent, which is not distributed by `{field}`",
                table.target.name
            );
            Err(Failure::new(Code::TargetMismatch, message).help("give `distribute_by` to the topmost parent only"))
        }
        _ => Ok(()),
    }
}

/// Citus cannot spread a temporary table. An ordinary one that the transaction drops is seen by nobody else either.
pub fn create_working(beside: &Table) -> &'static str {
    if beside.shard.is_some() { "CREATE UNLOGGED TABLE" } else { "CREATE TEMP TABLE" }
}

/// The statement that spreads `table` by `column`, in the same way as the table `beside`.
pub fn distribution(table: &str, column: &str, beside: Option<&str>) -> String {
    let text = |text| quote(Dialect::Postgres, text);
    let beside = beside.map(|beside| format!(", colocate_with => {}", text(beside))).unwrap_or_default();
    lay_out(&format!("SELECT create_distributed_table({}, {}{beside})", text(table), text(column)))
}

impl Job<'_, '_> {
    /// Spreads the target's new table.
    pub fn distribute(&mut self) {
        let Some(shard) = &self.table.shard else { return };
        let parent = self.parent().map(|parent| spelled(&parent.name));
        self.execute(
            "spread it over the workers",
            distribution(&spelled(&self.table.name), &shard.name, parent.as_deref()),
        );
    }

    /// Spreads a working table as `beside` is.
    pub fn spread(&mut self, beside: &Table, working: &str) {
        if let Some(shard) = &beside.shard {
            self.execute(
                "beside the table's own rows",
                distribution(working, &shard.name, Some(&spelled(&beside.name))),
            );
        }
    }
}
