//! A new table that gets every record of a file's collection takes their numbers as its ids.
//!
//! They count from 1 in record order, as its sequence would. Each child knows its parent's number,
//! so no table of this run's ids is needed to link them.

use grainflow_types::Type;

use super::shortcut::has_every_record;
use crate::catalog::TableState;
use crate::graph::{ColumnId, Op, Output, Program, Scan, ScanSource, TableOutput, TargetColumn};
use crate::syntax::Mode;

pub fn apply(program: &mut Program) {
    let numbered: Vec<bool> =
        program.tables().enumerate().map(|(index, table)| can_number(program, index, table)).collect();
    let tables = program.outputs.iter_mut().filter_map(Output::table_mut);
    for (table, &has_numbers) in tables.zip(&numbered) {
        if let (Some(link), Some(parent)) = (&mut table.target.parent, table.parent_record)
            && numbered[link.target]
            && std::mem::take(&mut link.generated)
        {
            let names: Vec<String> = link.columns.iter().map(|(own, ..)| own.clone()).collect();
            names.into_iter().for_each(|name| put_first(table, name, parent));
        }
        if let Some(id) = table.target.id.take_if(|_| has_numbers) {
            table.target.given_id = Some(id.clone());
            put_first(table, id, table.record);
        }
    }
}

fn can_number(program: &Program, index: usize, table: &TableOutput) -> bool {
    let (graph, target) = (&program.graph, &table.target);
    let is_new = |table: &TableOutput| table.target.state == TableState::Missing && !table.target.deletes;
    let mut children =
        program.tables().filter(|child| child.target.parent.as_ref().is_some_and(|link| link.target == index));
    // Its foreign key must stand after the id, so it cannot be one that is only added later.
    let link = target.parent.as_ref().filter(|link| link.generated);
    let is_linked = link.is_none_or(|link| {
        program.tables().nth(link.target).is_some_and(|parent| can_number(program, link.target, parent))
    });
    // A rejected record has a number too.
    let leaves_gaps = |node| matches!(graph.op(node), Op::Scan(Scan { source: ScanSource::Staged { source, .. }, .. }) if program.sources[*source].keeps_rejected);
    (target.id.is_some() && target.mode != Mode::History && is_new(table) && is_linked)
        && children.all(|child| is_new(child) && child.parent_record.is_some())
        && has_every_record(graph, table.rows.node, table.record)
        && !graph.upstream([table.rows.node]).into_iter().any(leaves_gaps)
}

fn put_first(table: &mut TableOutput, name: String, column: ColumnId) {
    table.rows.columns.insert(0, (name.clone(), column));
    table.target.columns.insert(0, TargetColumn { name, ty: Type::Integer, not_null: true, required: true });
}
