//! A source's key needs no guard of its own if a new table's primary key verifies it anyway.
//!
//! That holds when the table gets exactly one row for each record. It must also be the first thing
//! to lean on the key, since a false claim could make a join before it explode.

use grainflow_types::Code;

use super::same_rows;
use crate::catalog::TableState;
use crate::graph::{ColumnId, Op, Output, Program};

/// Whether the program's last check is left to the first table, and asked only to explain its failure.
pub fn apply(program: &mut Program) -> bool {
    let graph = &program.graph;
    let (Some(check), Some(Output::Table(table))) = (program.checks.last(), program.outputs.first()) else {
        return false;
    };
    let target = &table.target;
    let key: Vec<ColumnId> =
        table.rows.columns.iter().filter(|(name, _)| target.key.contains(name)).map(|(_, column)| *column).collect();
    let counted = graph
        .input(check.offenders.node)
        .filter(|_| check.code == Code::DuplicateKey && check.offenders.node != table.rows.node);
    let Some((Op::Group { keys, .. }, Some(records))) = counted.map(|node| (graph.op(node), graph.input(node))) else {
        return false;
    };

    let same_key = keys.len() == key.len() && keys.iter().all(|(_, column)| key.contains(column));
    let is_plain =
        target.state == TableState::Missing && target.parent.is_none() && !target.deletes && target.effective.is_none();
    let of_source = matches!(graph.op(same_rows(graph, records)), Op::Scan(_))
        && matches!(graph.op(check.offenders.node), Op::Filter(_));
    let joins_by_key = |node| matches!(graph.op(node), Op::Join(join) if join.on.iter().flat_map(|on| on.columns()).any(|column| key.contains(&column)));
    let leans_on_it = graph.upstream([table.rows.node]).into_iter().any(joins_by_key);
    let left = same_key
        && is_plain
        && of_source
        && !leans_on_it
        && same_rows(graph, table.rows.node) == same_rows(graph, records);
    if let Some(Output::Table(table)) = program.outputs.first_mut().filter(|_| left) {
        table.target.key_proved = false;
    }
    left
}
