mod copybooks;
mod data;
mod fuzz;

use grainflow_types::{
    Content, Decimal, Failure, FieldKind, Format, Framing, Layout, Location, ReadOptions, ReadPlan, SourceSpec,
    StageColumn, StageTable,
};

use super::charset::Charset;
use super::copybook_layout;
use crate::input::{Input, Progress};
use crate::records::{Records, Shape};
use crate::{Batch, Cell};

/// A plan that reads every field of a copybook.
fn plan(copybook: &str, framing: Framing) -> Result<ReadPlan, Failure> {
    let layout = copybook_layout(copybook)?;
    let mut tables =
        vec![StageTable { name: "top".into(), node: Vec::new(), columns: Vec::new(), ..StageTable::default() }];
    add_columns(&layout, &[], 0, &mut tables);
    tables.retain(|table| !table.columns.is_empty());
    let options = ReadOptions { copybook: Some(copybook.into()), framing, ..ReadOptions::default() };
    let source =
        SourceSpec { name: "data".into(), location: Location::StandardInput, format: Format::Cobol, options, layout };
    Ok(ReadPlan { source, tables, rejected: None, required: Vec::new() })
}

fn add_columns(layout: &Layout, path: &[usize], table: usize, tables: &mut Vec<StageTable>) {
    for (place, field) in layout.fields.iter().enumerate() {
        let (name, path) = (field.name.clone(), [path, &[place]].concat());
        match &field.kind {
            FieldKind::Value(scalar) => {
                tables[table].columns.push(StageColumn { name, ty: scalar.ty, content: Content::Field(path) });
            }
            FieldKind::One(node) => add_columns(&node.layout, &path, table, tables),
            FieldKind::Many(node) => {
                tables.push(StageTable { name, node: path.clone(), columns: Vec::new(), ..StageTable::default() });
                add_columns(&node.layout, &path, tables.len() - 1, tables);
            }
        }
    }
}

/// Each table's rows, as `table: a | b`.
fn rows(plan: &ReadPlan, bytes: &[u8]) -> Result<Vec<String>, Failure> {
    let (shape, progress) = (Shape::new(plan), Progress::default());
    let mut rows = Vec::new();
    let mut sink = |batch: Batch| {
        let Some(table) = plan.tables.get(batch.table) else { return Ok(()) };
        for row in batch.cells.chunks(table.columns.len()) {
            let spell = |(cell, column): (&Cell, &StageColumn)| match *cell {
                Cell::Null => "NULL".to_owned(),
                Cell::Text { start, end } | Cell::WideDecimal { start, end } => {
                    batch.text[start as usize..end as usize].to_owned()
                }
                Cell::Integer(units) | Cell::Decimal(units) => {
                    Decimal { units: units.into(), scale: column.ty.scale() }.to_string()
                }
                other => format!("{other:?}"),
            };
            let cells: Vec<_> = row.iter().zip(&table.columns).map(spell).collect();
            rows.push(format!("{}: {}", table.name, cells.join(" | ")));
        }
        Ok(())
    };
    let mut records = Records::new(&shape, &progress, &mut sink);
    records.start_file("data")?;
    super::read(&plan.source, Input { name: "data".into(), bytes: Box::new(bytes) }, &mut records)?;
    records.finish()?;
    Ok(rows)
}

/// Text in code page 37, with `<12 3C>` for bytes as they are.
fn ebcdic(text: &str) -> Vec<u8> {
    let charset = Charset::named(None).unwrap();
    let encode = |character| (0..=255).find(|byte| charset.in_number(*byte) == character).unwrap();
    let part = |(place, part): (usize, &str)| -> Vec<u8> {
        match place % 2 {
            0 => part.chars().map(encode).collect(),
            _ => part.split(' ').map(|byte| u8::from_str_radix(byte, 16).unwrap()).collect(),
        }
    };
    text.split(['<', '>']).enumerate().flat_map(part).collect()
}
