//! A target whose rows each come from one record of a file gets a staging table of its own.
//!
//! The reader puts the enclosing records' values into it, so no join is needed. And since each row
//! then stands alone, a new table can take the rows while the file is read.

use std::collections::HashSet;

use grainflow_types::{Content, FieldPath, Format};

use super::shortcut::family;
use crate::graph::{
    ColumnId, ColumnSet, Early, Graph, Needs, NodeId, Op, Output, Program, Scan, ScanSource, Selection, Share,
    StagedSource,
};
use crate::script::Dialect;

/// Longer chains may be cut into several statements.
const LONGEST_CHAIN: usize = 16;
/// Past this many, staging an enclosing record's values on each row costs more than a join for them.
const MOST_INHERITED: usize = 4;

pub fn apply(program: &mut Program, dialect: Dialect, early: &[Early]) {
    let needs = Needs::new(&program.graph, &program.roots());
    let Program { graph, outputs, sources, .. } = program;
    let tables = outputs.iter_mut().filter_map(Output::table_mut).map(|table| &mut table.rows);
    let mut filtered = HashSet::new();
    for (target, rows) in tables.enumerate() {
        let Some(mut path) = RowWise::find(graph, &needs, sources, rows) else { continue };
        let copied = path.copied(graph, rows);
        let fits = early[target] == Early::Any || (early[target] == Early::Copies && copied.is_some());
        // Many targets that each want a few records are better served from one table.
        let filters = path.chain.iter().any(|node| matches!(graph.op(*node), Op::Filter(_)));
        if fits && (!filters || filtered.insert(path.records)) {
            if let Some(copied) = copied.filter(|_| dialect == Dialect::Postgres) {
                rows.columns.iter_mut().zip(&copied).for_each(|((_, column), (own, _))| *column = *own);
                (path.chain, path.columns) = (Vec::new(), copied);
            }
            rows.node = path.lay_down(graph, Share::Target(target));
        } else if dialect == Dialect::Postgres && path.is_cheaper_alone(&needs) {
            rows.node = path.lay_down(graph, Share::All);
        }
    }
}

/// The way from one staged record to one row.
struct RowWise {
    /// From the top down. Nothing else reads them.
    chain: Vec<NodeId>,
    /// What the lowest of them reads: `records`, or their join to the enclosing records.
    base: NodeId,
    records: NodeId,
    columns: Vec<(ColumnId, Content)>,
    inherited: usize,
}

impl RowWise {
    fn find(graph: &Graph, needs: &Needs, sources: &[StagedSource], rows: &Selection) -> Option<RowWise> {
        let (mut chain, mut base) = (Vec::new(), rows.node);
        let mut wanted: ColumnSet = rows.reads().into_iter().collect();
        while matches!(graph.op(base), Op::Project { .. } | Op::Rename(_) | Op::Filter(_)) {
            let input = graph.input(base).filter(|_| needs.readers(base) == 1 && chain.len() < LONGEST_CHAIN)?;
            wanted = Needs::of_input(graph, base, &wanted, 0, input);
            chain.push(base);
            base = input;
        }
        let (records, parent) = family(graph, base).map_or((base, None), |(_, own, parent, _)| (own, Some(parent)));
        let (source, _, own) = staged(graph, records)?;
        let mut columns: Vec<_> = own.iter().cloned().chain(parent.map(|parent| (parent, Content::Parent))).collect();
        let outer =
            if base == records { Vec::new() } else { enclosing_values(graph, base, sources[source].spec.format)? };
        let inherited = outer.iter().filter(|(column, _)| wanted.contains(*column)).count();
        columns.extend(outer);
        let has_all = wanted.is_subset(&columns.iter().map(|(column, _)| *column).collect());
        has_all.then_some(RowWise { chain, base, records, columns, inherited })
    }

    /// The staged column behind each of the rows', if they are all plain copies.
    fn copied(&self, graph: &Graph, rows: &Selection) -> Option<Vec<(ColumnId, Content)>> {
        let origin = |column: ColumnId| {
            let below = self.chain.iter().try_fold(column, |column, node| match graph.op(*node) {
                Op::Rename(pairs) => pairs.iter().find(|(new, _)| *new == column).map(|(_, old)| *old),
                Op::Project { values, .. } => {
                    values.iter().find(|(new, _)| *new == column).map_or(Some(column), |(_, value)| value.as_column())
                }
                _ => None,
            })?;
            let same = |own: ColumnId| own == below && graph.column(own).ty == graph.column(column).ty;
            self.columns.iter().find(|(own, _)| same(*own)).cloned()
        };
        rows.columns.iter().map(|(_, column)| origin(*column)).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
    }

    /// It saves a join, and no record is staged twice for that.
    fn is_cheaper_alone(&self, needs: &Needs) -> bool {
        (1..=MOST_INHERITED).contains(&self.inherited)
            && needs.readers(self.base) == 1
            && needs.readers(self.records) == 1
    }

    fn lay_down(self, graph: &mut Graph, share: Share) -> NodeId {
        let Op::Scan(Scan { source: ScanSource::Staged { source, node, .. }, identity }) =
            graph.op(self.records).clone()
        else {
            unreachable!("`find` takes only staged records")
        };
        let scan = Scan { source: ScanSource::Staged { source, node, columns: self.columns, share }, identity };
        let mut below = graph.add(Op::Scan(scan), &[], graph.node(self.records).step);
        for node in self.chain.into_iter().rev() {
            graph.connect(node, &[below]);
            below = node;
        }
        below
    }
}

type Staged<'a> = (usize, &'a FieldPath, &'a [(ColumnId, Content)]);

fn staged(graph: &Graph, node: NodeId) -> Option<Staged<'_>> {
    match graph.op(node) {
        Op::Scan(Scan {
            source: ScanSource::Staged { source, node: Some(path), columns, share: Share::All }, ..
        }) => Some((*source, path, columns)),
        _ => None,
    }
}

/// The values that a reader can hand down, if a join pairs each record with those around it and drops none.
fn enclosing_values(graph: &Graph, mut join: NodeId, format: Format) -> Option<Vec<(ColumnId, Content)>> {
    let mut values = Vec::new();
    loop {
        let (parents, _, parent, _) = family(graph, join)?;
        let rows = super::same_rows(graph, parents);
        let records = family(graph, rows).map_or(rows, |(_, records, ..)| records);
        let (_, path, columns) = staged(graph, records)?;
        if !matches!(graph.op(join), Op::Join(join) if join.on.len() == 1) || !columns.contains(&(parent, Content::Row))
        {
            return None;
        }
        // Among lines, a single instance may come after any number of the records that would wait for it.
        let comes_in_time = |field: &FieldPath| format.is_tree() || field.len() == path.len() + 1;
        let fields = columns.iter().filter(|(_, content)| matches!(content, Content::Field(at) if comes_in_time(at)));
        values.extend(fields.cloned());
        if records == rows {
            return Some(values);
        }
        join = rows;
    }
}
