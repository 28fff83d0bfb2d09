//! On Citus: which operators stay on the workers, and which rows must come to the coordinator.
//!
//! Citus runs a query on the workers if each group and each match lies on one of them. It cannot
//! run most other joins of distributed rows at all, so their inputs are first copied to the coordinator.

use std::collections::{HashMap, HashSet};

use grainflow_types::{Content, FieldKind, Type};

use crate::catalog::TableState;
use crate::functions::can_fail;
use crate::graph::{ColumnId, Expr, Join, JoinKind, Needs, NodeId, Op, Program, Scan, ScanSource, StepId};
use crate::script::{Dialect, Site};
use crate::sql::expr::{Place, Renderer};
use crate::sql::template::render_expr;

#[derive(Debug, Default)]
pub struct Spread {
    places: HashMap<NodeId, Where>,
    /// Operators whose rows are copied to the coordinator before anything reads them.
    pub pulled: HashSet<NodeId>,
}

#[derive(Debug, Clone, PartialEq)]
enum Where {
    Coordinator,
    Workers(Sharded),
    /// It reads from the workers, and is finished on the coordinator.
    Gathered,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Sharded {
    /// The scan whose shards the rows lie beside.
    pub origin: NodeId,
    /// The columns that hold the value by which they do.
    pub by: Vec<ColumnId>,
    /// They come from an expression that can fail. That is fenced by an OFFSET, which Citus applies on the coordinator.
    fenced: bool,
}

impl Spread {
    /// `kept` are the operators that are computed into a table of their own.
    pub fn new(program: &Program, needs: &Needs, kept: &HashSet<NodeId>) -> Spread {
        let mut staged = staged_scans(program, needs);
        let mut spread = Spread::default();
        loop {
            let known = spread.pulled.len();
            for &node in &needs.order {
                let place = match spread.place(program, needs, node, &staged) {
                    _ if spread.pulled.contains(&node) => Where::Coordinator,
                    Where::Workers(mut sharded) if kept.contains(&node) => {
                        sharded.fenced = false;
                        sharded.by.retain(|column| needs.of(node).contains(*column));
                        if sharded.by.is_empty() { Where::Coordinator } else { Where::Workers(sharded) }
                    }
                    Where::Gathered if kept.contains(&node) => Where::Coordinator,
                    place => place,
                };
                spread.places.insert(node, place);
            }
            if spread.pulled.len() == known {
                return spread;
            }
            // A file that would come straight back is not sent to the workers at all.
            let source = |node: &NodeId| staged_source(program, *node);
            let returning: HashSet<usize> = spread.pulled.iter().filter_map(source).collect();
            if !returning.is_empty() {
                staged.retain(|node, _| source(node).is_none_or(|source| !returning.contains(&source)));
                spread = Spread::default();
            }
        }
    }

    pub fn on_workers(&self, node: NodeId) -> Option<&Sharded> {
        match self.places.get(&node) {
            Some(Where::Workers(sharded)) => Some(sharded),
            _ => None,
        }
    }

    pub fn uses_workers(&self) -> bool {
        !self.pulled.is_empty() || self.places.values().any(|place| *place != Where::Coordinator)
    }

    /// For each step that a target reads, where it runs, in words.
    pub fn describe(program: &Program) -> HashMap<StepId, String> {
        let graph = &program.graph;
        let mut words = HashMap::new();
        let Some(field) = program.tables().find_map(|table| table.target.distribute_by.as_ref()) else { return words };
        let spread = Spread::new(program, &Needs::new(graph, &program.roots()), &HashSet::new());
        let said = |node: NodeId| {
            let Some(sharded) = spread.on_workers(node) else { return (2, "runs on the coordinator".to_owned()) };
            let kept = match sharded_by(program, sharded.origin, &spread) {
                Some(field) => format!("keeps `{field}` in its grain"),
                None => format!("keeps each record with its `{field}` together"),
            };
            match sharded.fenced {
                true => (1, kept + ", but an expression that can fail takes its rows through the coordinator"),
                false => (0, kept + ", and stays on the workers"),
            }
        };
        let outputs = program.outputs.iter().map(|output| (output.rows().step, output.rows().node));
        let upstream = graph.upstream(outputs.clone().map(|(_, node)| node));
        // A step is as far from the workers as the farthest of its operators.
        let mut said: Vec<_> = upstream
            .into_iter()
            .map(|node| (graph.node(node).step, node))
            .chain(outputs)
            .map(|(step, node)| (said(node), step))
            .collect();
        said.sort();
        words.extend(said.into_iter().map(|((_, text), step)| (step, text)));
        words
    }

    fn place(&mut self, program: &Program, needs: &Needs, node: NodeId, staged: &HashMap<NodeId, ColumnId>) -> Where {
        let (op, inputs) = (program.graph.op(node), program.graph.inputs(node));
        if let Op::Scan(scan) = op {
            let by = staged.get(&node).map(|column| vec![*column]).or_else(|| stored_by(program, scan));
            let is_numbered = scan.ordinal().is_some_and(|ordinal| needs.of(node).contains(ordinal));
            return match by {
                None => Where::Coordinator,
                Some(_) if is_numbered => Where::Gathered,
                Some(by) => Where::Workers(Sharded { origin: node, by, fenced: false }),
            };
        }
        let places: Vec<Where> =
            inputs.iter().map(|input| self.places.get(input).cloned().unwrap_or(Where::Coordinator)).collect();
        if places.iter().all(|place| *place == Where::Coordinator) {
            return Where::Coordinator;
        }
        let place = match (op, places.as_slice()) {
            _ if calls_local_function(op) => None,
            (Op::Join(join), [Where::Workers(left), right]) => {
                joined(program, join, left, right, inputs[1]).map(Where::Workers)
            }
            (Op::Join(_) | Op::Union(_), _) => None,
            (_, [Where::Workers(input)]) => Some(carried(op, input).map_or(Where::Gathered, Where::Workers)),
            _ => Some(Where::Gathered),
        };
        let fences = matches!(op, Op::Project { fence: true, .. }) || expressions(op).into_iter().any(can_fail);
        let place = place.map(|place| match place {
            Where::Workers(sharded) => Where::Workers(Sharded { fenced: sharded.fenced || fences, ..sharded }),
            other => other,
        });
        place.unwrap_or_else(|| {
            let remote = inputs.iter().zip(&places).filter(|(_, place)| **place != Where::Coordinator);
            self.pulled.extend(remote.map(|(input, _)| *input));
            Where::Coordinator
        })
    }
}

/// The rows after an operator with one input, if each worker can compute its own.
fn carried(op: &Op, input: &Sharded) -> Option<Sharded> {
    let holds = |columns: &[ColumnId]| columns.iter().any(|column| input.by.contains(column));
    let renamed = |pairs: &[(ColumnId, ColumnId)]| -> Vec<ColumnId> {
        pairs.iter().filter(|(_, old)| input.by.contains(old)).map(|(new, _)| *new).collect()
    };
    let by = match op {
        Op::Project { values, .. } => {
            let copies: Vec<_> = values.iter().filter_map(|(new, value)| Some((*new, value.as_column()?))).collect();
            [input.by.clone(), renamed(&copies)].concat()
        }
        Op::Rename(pairs) => renamed(pairs),
        Op::Group { keys, .. } => Some(renamed(keys)).filter(|by| !by.is_empty())?,
        Op::Pick(pick) if !holds(&pick.partition) => return None,
        Op::Window(windows) if !windows.iter().all(|window| holds(&window.partition)) => return None,
        _ => input.by.clone(),
    };
    Some(Sharded { by, ..*input })
}

/// Matching rows lie on one worker, or the right side is the coordinator's and is sent to each.
fn joined(program: &Program, join: &Join, left: &Sharded, right: &Where, right_node: NodeId) -> Option<Sharded> {
    let right = match (right, join.kind) {
        (Where::Coordinator, JoinKind::Inner | JoinKind::Left) => return Some(left.clone()),
        (Where::Workers(right), JoinKind::Inner | JoinKind::Left) => right,
        (Where::Workers(right), JoinKind::Semi | JoinKind::Anti) if !left.fenced && !right.fenced => right,
        _ => return None,
    };
    let is_among = |value: &Expr, by: &[ColumnId]| value.as_column().is_some_and(|column| by.contains(&column));
    let (pairs, _) = join.equalities(program.graph.columns_of(right_node));
    let meets = pairs.iter().any(|(own, theirs)| is_among(own, &left.by) && is_among(theirs, &right.by));
    let by = if join.kind == JoinKind::Inner { [&left.by[..], &right.by].concat() } else { left.by.clone() };
    (meets && family(program, left.origin) == family(program, right.origin)).then_some(Sharded {
        by,
        fenced: left.fenced || right.fenced,
        ..*left
    })
}

/// Scans of one family have their shards side by side: a file's tables, or tables distributed by one type.
fn family(program: &Program, origin: NodeId) -> (Option<usize>, Option<(Type, Option<&str>)>) {
    let Op::Scan(scan) = program.graph.op(origin) else { return (None, None) };
    let by = stored_by(program, scan).unwrap_or_default();
    let read = scan.table_columns().iter().find(|read| by.contains(&read.column));
    let ty = read.map(|read| (program.graph.column(read.column).ty, read.info.as_ref().map(|info| &*info.declared)));
    (staged_source(program, origin), ty)
}

/// The field by which a scan is spread. None for a tree, which is spread by its top records.
fn sharded_by(program: &Program, origin: NodeId, spread: &Spread) -> Option<String> {
    let column = *spread.on_workers(origin)?.by.first()?;
    let is_number = |(own, content): &(ColumnId, Content)| *own == column && !matches!(content, Content::Field(_));
    match program.graph.op(origin) {
        Op::Scan(Scan { source: ScanSource::Staged { columns, .. }, .. }) if columns.iter().any(is_number) => None,
        _ => Some(program.graph.column(column).name.clone()),
    }
}

/// If the scan's table is distributed: its distribution column, where that is read.
fn stored_by(program: &Program, scan: &Scan) -> Option<Vec<ColumnId>> {
    let ScanSource::Table { distributed_by, columns, written, .. } = &scan.source else { return None };
    let name = match written.and_then(|index| program.tables().nth(index)).map(|table| &table.target) {
        Some(mut target) if target.state.info().is_none() => {
            let own = target.distribute_by.as_deref();
            while let Some(parent) = target.parent.as_ref().filter(|_| target.state.info().is_none()) {
                target = &program.tables().nth(parent.target)?.target;
            }
            let top =
                if let TableState::Exists(info) = &target.state { &info.distributed_by } else { &target.distribute_by };
            top.as_ref().map(|_| own)?
        }
        _ => Some(distributed_by.as_deref()?),
    };
    Some(columns.iter().filter(|read| Some(read.name.as_str()) == name).map(|read| read.column).collect())
}

fn staged_source(program: &Program, node: NodeId) -> Option<usize> {
    match program.graph.op(node) {
        Op::Scan(Scan { source: ScanSource::Staged { source, .. }, .. }) => Some(*source),
        _ => None,
    }
}

/// The staging tables to spread, and by which column: those of each file that gives a target its `distribute_by`.
fn staged_scans(program: &Program, needs: &Needs) -> HashMap<NodeId, ColumnId> {
    let wanted = program.tables().filter_map(|table| {
        let target = &table.target;
        let name = target
            .distribute_by
            .as_ref()
            .filter(|_| target.state.info().is_none_or(|info| info.distributed_by.is_some()))?;
        table.rows.columns.iter().find(|(own, _)| own == name).map(|(_, column)| program.graph.original(*column))
    });
    let wanted: Vec<ColumnId> = wanted.collect();
    (0..program.sources.len()).filter_map(|source| staged_by(program, needs, source, &wanted)).flatten().collect()
}

/// A flat file follows the field, unless that can be NULL, for which Citus has no place. The children
/// in a tree do not hold the field, but they do hold the number of their record, if that is a top one.
fn staged_by(program: &Program, needs: &Needs, source: usize, wanted: &[ColumnId]) -> Option<Vec<(NodeId, ColumnId)>> {
    let scans = needs.order.iter().filter_map(|node| match program.graph.op(*node) {
        Op::Scan(Scan { source: ScanSource::Staged { source: own, node: Some(path), columns, .. }, .. })
            if *own == source =>
        {
            Some((*node, path, columns))
        }
        _ => None,
    });
    let scans: Vec<_> = scans.collect();
    let layout = &program.sources.get(source)?.spec.layout;
    let (top, _, columns) = scans.iter().find(|(_, path, _)| path.is_empty())?;
    let (field, content) = columns.iter().find(|(column, _)| wanted.contains(column))?;
    if scans.len() == 1 {
        let Content::Field(path) = content else { return None };
        let is_required =
            matches!(&layout.fields.get(*path.first()?)?.kind, FieldKind::Value(scalar) if scalar.not_null);
        return (is_required && needs.of(*top).contains(*field)).then(|| vec![(*top, *field)]);
    }
    let by_record = scans.iter().map(|(node, path, columns)| {
        let number = [Content::Row, Content::Parent].into_iter().nth(path.len())?;
        let (column, _) =
            columns.iter().find(|(column, content)| *content == number && needs.of(*node).contains(*column))?;
        Some((*node, *column))
    });
    by_record.collect()
}

/// Some functions are made for the run, in the coordinator's session, and no worker has them.
fn calls_local_function(op: &Op) -> bool {
    let place = Place { site: &Site::default(), column: &|_| sea_query::Expr::col("value") };
    let mut renderer = Renderer::new(Dialect::Postgres);
    expressions(op)
        .iter()
        .any(|expression| render_expr(Dialect::Postgres, &renderer.expr(expression, &place)).contains("pg_temp."))
}

fn expressions(op: &Op) -> Vec<&Expr> {
    match op {
        Op::Project { values, .. } => values.iter().map(|(_, value)| value).collect(),
        Op::Filter(condition) => vec![condition],
        Op::Join(join) => join.on.iter().collect(),
        Op::Group { values, .. } => {
            values.iter().flat_map(|value| value.call.args.iter().chain(&value.call.filter)).collect()
        }
        Op::Window(windows) => {
            windows.iter().flat_map(|window| window.call.args.iter().chain(&window.call.filter)).collect()
        }
        _ => Vec::new(),
    }
}
