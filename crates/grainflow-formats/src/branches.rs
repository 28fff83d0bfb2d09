//! Several staging tables for one node: its records are built once, and each table gets its share.

use grainflow_types::{Content, FieldKind, FieldPath, Layout, ReadPlan, StageColumn, StageTable};

use crate::{Batch, Cell};

pub struct Branches {
    /// For each table of the trunk, the tables that are cut from it.
    of_trunk: Vec<Vec<Branch>>,
}

struct Branch {
    table: usize,
    trunk_width: usize,
    /// The trunk's column for each of its own.
    columns: Vec<usize>,
    /// The trunk's columns for [`StageTable::run_key`].
    run_key: Vec<usize>,
}

impl Branches {
    /// Also gives the trunk: a plan with one table for each node, which has every column that is needed of it.
    pub fn of(plan: &ReadPlan) -> (ReadPlan, Branches) {
        let mut trunk = ReadPlan { tables: Vec::new(), ..plan.clone() };
        let mut placed = Vec::new();
        for table in &plan.tables {
            let cells: Vec<_> = table.columns.iter().map(|column| add(&mut trunk, &table.node, column)).collect();
            placed.push(cells);
            for column in &table.columns {
                if let Content::Field(path) = &column.content {
                    add(&mut trunk, &owner(&plan.source.layout, path), column);
                }
            }
        }
        let mut of_trunk: Vec<Vec<Branch>> = trunk.tables.iter().map(|_| Vec::new()).collect();
        for (table, cells) in placed.into_iter().enumerate() {
            let Some(&(from, _)) = cells.first() else { continue };
            let columns: Vec<usize> = cells.into_iter().map(|(_, column)| column).collect();
            let run_key = plan.tables[table].run_key.iter().map(|place| columns[*place]).collect();
            of_trunk[from].push(Branch { table, trunk_width: trunk.tables[from].columns.len(), columns, run_key });
        }
        let rejected = plan.rejected.iter().map(|rejected| Branch {
            table: plan.tables.len(),
            trunk_width: rejected.columns.len(),
            columns: (0..rejected.columns.len()).collect(),
            run_key: Vec::new(),
        });
        of_trunk.push(rejected.collect());
        (trunk, Branches { of_trunk })
    }

    /// Gives each table its share of one of the trunk's batches.
    pub fn share<E>(&self, batch: Batch, sink: &mut dyn FnMut(Batch) -> Result<(), E>) -> Result<(), E> {
        let Some((last, others)) = self.of_trunk[batch.table].split_last() else { return Ok(()) };
        for branch in others {
            sink(Batch { table: branch.table, cells: branch.cells(&batch), text: batch.text.clone(), ..batch })?;
        }
        let is_whole = last.run_key.is_empty() && last.columns.iter().copied().eq(0..last.trunk_width);
        let cells = if is_whole { batch.cells } else { last.cells(&batch) };
        sink(Batch { table: last.table, cells, ..batch })
    }
}

impl Branch {
    fn cells(&self, batch: &Batch) -> Vec<Cell> {
        let text = |start: u32, end: u32| &batch.text.as_bytes()[start as usize..end as usize];
        let same = |a: Cell, b: Cell| match (a, b) {
            (Cell::Text { start, end }, Cell::Text { start: from, end: to }) => text(start, end) == text(from, to),
            _ => a == b,
        };
        let mut cells = Vec::with_capacity(batch.cells.len() / self.trunk_width * self.columns.len());
        let mut before: Option<&[Cell]> = None;
        for row in batch.cells.chunks_exact(self.trunk_width) {
            if !before.is_some_and(|before| self.run_key.iter().all(|&column| same(before[column], row[column]))) {
                cells.extend(self.columns.iter().map(|&column| row[column]));
            }
            before = Some(row).filter(|_| !self.run_key.is_empty());
        }
        cells
    }
}

/// The table and the column that hold this content for a node. They are added if they are missing.
fn add(plan: &mut ReadPlan, node: &FieldPath, column: &StageColumn) -> (usize, usize) {
    let table = plan.tables.iter().position(|table| table.node == *node).unwrap_or_else(|| {
        plan.tables.push(StageTable { node: node.clone(), ..StageTable::default() });
        plan.tables.len() - 1
    });
    let columns = &mut plan.tables[table].columns;
    let place = columns.iter().position(|known| known.content == column.content).unwrap_or_else(|| {
        columns.push(column.clone());
        columns.len() - 1
    });
    (table, place)
}

/// The nearest `many` around a value, or the top record.
fn owner(mut layout: &Layout, path: &[usize]) -> FieldPath {
    let mut length = 0;
    for (depth, place) in path.iter().enumerate() {
        let field = &layout.fields[*place];
        if matches!(field.kind, FieldKind::Many(_)) {
            length = depth + 1;
        }
        layout = field.node().map_or(layout, |node| &node.layout);
    }
    path[..length].to_vec()
}
