//! The order of a script: stage, guard, compute what is shared, write.

use std::collections::HashMap;

use grainflow_types::Failure;

use super::query::{Column, Queries};
use super::write::{self, Writer};
use crate::Lowering;
use crate::graph::{Check, NodeId, Op, Output, Program, ScanSource, Selection, TableOutput, TableTarget};
use crate::optimize;
use crate::script::{Action, Guard, Script, Statement};
use crate::syntax::Mode;

pub fn lower(mut program: Program, lowering: Lowering) -> Result<Script, Failure> {
    let reshapes_targets = lowering.optimize && !lowering.distributed;
    let left_to_table = reshapes_targets && optimize::leave_key_to_constraint(&mut program);
    if reshapes_targets {
        optimize::take_ids_from_records(&mut program);
    }
    let targets: Vec<TableTarget> = program.tables().map(|table| table.target.clone()).collect();
    let mut writer = Writer::new(&targets, lowering.dialect, lowering.distributed)?;
    let extras = add_extra_columns(&mut program, &writer);
    optimize::rewrite(&mut program, lowering, &writer.early_rows());

    let mut queries = Queries::new(&program, lowering);
    writer.begin(&queries.straight_targets(), &mut queries.output());
    queries.stage_sources();
    let waits = waits_for(&program);
    let tables: Vec<&TableOutput> = program.tables().collect();
    let (checks, explaining) = program.checks.split_at(program.checks.len() - usize::from(left_to_table));
    let reads = |written: Option<usize>, queries: &mut Queries| {
        queries.check_stored_values(written);
        checks
            .iter()
            .filter(|check| waits.get(&check.offenders.node).copied() == written)
            .for_each(|check| push_guard(queries, check));
        program
            .outputs
            .iter()
            .filter(|output| waits.get(&output.rows().node).copied() == written)
            .for_each(|output| read_out(queries, output));
    };
    reads(None, &mut queries);
    snapshot(&program, &tables, &waits, &mut queries);
    for (index, (table, extras)) in tables.iter().zip(extras).enumerate() {
        let own = table.target.columns.len();
        let columns = table.rows.columns.iter().enumerate().map(|(place, (name, column))| Column {
            name: write::working(name),
            column: *column,
            stored: place < own,
        });
        let query = queries.select(&table.rows, columns.collect());
        let rejects = table.rejects.iter().map(|node| queries.any_row(*node, table.rows.step)).collect();
        let explanation = explaining.first().filter(|_| index == 0).map(|check| guard(&mut queries, check));
        let before = queries.output().statements.len();
        writer.write(index, write::Rows { query, rejects, ..extras }, &mut queries.output());
        explain_violations(&mut queries.output().statements[before..], explanation);
        queries.insert_early(index, before);
        reads(Some(index), &mut queries);
    }
    writer.end(&mut queries.output());
    Ok(queries.finish())
}

/// Adds to each target's rows the columns that the writer links and deletes by, and gives their names.
fn add_extra_columns(program: &mut Program, writer: &Writer) -> Vec<write::Rows> {
    let tables = program.outputs.iter_mut().filter_map(Output::table_mut);
    let add = |(index, table): (usize, &mut TableOutput)| {
        let needs = writer.needs(index);
        let mut names = super::names::Names::default();
        let linked = table.target.parent.iter().flat_map(|link| &link.columns).map(|(name, ..)| name);
        table
            .rows
            .columns
            .iter()
            .map(|(name, _)| name)
            .chain(&table.target.id)
            .chain(linked)
            .for_each(|name| names.reserve(name));
        let wanted = [
            ("_record", Some(table.record).filter(|_| needs.record)),
            ("_parent", table.parent_record.filter(|_| needs.parent)),
            ("_delete", table.delete),
        ];
        let [record, parent, delete] = wanted.map(|(name, column)| {
            let (column, name) = (column?, names.fresh(name));
            table.rows.columns.push((name.clone(), column));
            Some(name)
        });
        write::Rows { query: Default::default(), record, parent, delete, rejects: Vec::new() }
    };
    tables.enumerate().map(add).collect()
}

/// For each operator that reads a target: the last target that must be written before it.
fn waits_for(program: &Program) -> HashMap<NodeId, usize> {
    let mut waits = HashMap::new();
    for node in program.graph.upstream(program.roots().into_iter().map(|(node, _)| node)) {
        let own = match program.graph.op(node) {
            Op::Scan(scan) => scan.written(),
            _ => program.graph.inputs(node).iter().filter_map(|input| waits.get(input).copied()).max(),
        };
        waits.extend(own.map(|target| (node, target)));
    }
    waits
}

/// Sources see the database as it was, so what is read of them after a write that could change
/// them is computed before it. Writing a new table changes nothing that was there.
fn snapshot(program: &Program, tables: &[&TableOutput], waits: &HashMap<NodeId, usize>, queries: &mut Queries) {
    let Some(first) = tables.iter().position(|table| table.target.state != crate::catalog::TableState::Missing) else {
        return;
    };
    let untouched = first + usize::from(tables[first].target.mode != Mode::Replace);
    let late_tables =
        tables[untouched..].iter().flat_map(|table| table.rejects.iter().copied().chain([table.rows.node]));
    let waiting = program
        .roots()
        .into_iter()
        .map(|(node, _)| node)
        .filter(|node| waits.get(node).is_some_and(|target| *target >= first));
    let mut pending: Vec<NodeId> = late_tables.chain(waiting).collect();
    pending.reverse();
    let mut seen = std::collections::HashSet::new();
    let reads_table = |node: &NodeId| matches!(program.graph.op(*node), Op::Scan(scan) if matches!(scan.source, ScanSource::Table { .. }));
    while let Some(node) = pending.pop() {
        if !seen.insert(node) {
            continue;
        }
        if waits.contains_key(&node) {
            pending.extend(program.graph.inputs(node));
        } else if program.graph.upstream([node]).iter().any(reads_table) {
            queries.keep(node);
        }
    }
}

fn push_guard(queries: &mut Queries, check: &Check) {
    let (action, span) = (Action::Guard(guard(queries, check)), Some(queries.span(check.offenders.step)));
    queries.push(Statement { comment: format!("Guard: {}.", check.claim), span, action });
}

fn guard(queries: &mut Queries, check: &Check) -> Guard {
    let mut columns = queries.typed(&check.offenders);
    columns.truncate(columns.len() - usize::from(check.counted));
    Guard {
        code: check.code,
        message: check.message.clone(),
        help: check.help.clone(),
        query: queries.select(&check.offenders, plain(&check.offenders)),
        columns,
        stored: false,
        counted: check.counted,
        independent: queries.is_independent(check.offenders.node),
    }
}

/// Where a constraint stands in for a source's guard, that guard is the first to say why it broke.
fn explain_violations(statements: &mut [Statement], explanation: Option<Guard>) {
    for statement in statements {
        if let Action::Execute(execute) = &mut statement.action
            && !execute.on_violation.is_empty()
        {
            execute.on_violation.splice(0..0, explanation.clone());
        }
    }
}

/// The rows of a file target or of a question.
fn read_out(queries: &mut Queries, output: &Output) {
    let rows = output.rows();
    let (comment, action) = match output {
        Output::Table(_) => return,
        Output::File(file) => {
            let action = Action::Export {
                spec: file.spec.clone(),
                query: queries.select(rows, plain(rows)),
                nodes: file.nodes.clone(),
            };
            (format!("The records of the file target `{}`, in order.", file.spec.name), action)
        }
        Output::Rows(_) => (
            "The answer.".to_owned(),
            Action::Select { columns: queries.typed(rows), query: queries.select(rows, plain(rows)) },
        ),
    };
    let span = Some(queries.span(rows.step));
    queries.push(Statement { comment, span, action });
}

fn plain(rows: &Selection) -> Vec<Column> {
    let mut names = super::names::Names::default();
    rows.columns
        .iter()
        .map(|(name, column)| Column { name: names.fresh(name), column: *column, stored: false })
        .collect()
}
