//! Prints a source's rows, so that a script can stand alone.

use std::io::{self, Write};

use grainflow_compiler::Dialect;
use grainflow_compiler::sql::template::{literal, render_expr};
use grainflow_formats::{Batch, Cell, ReadSummary};
use grainflow_types::{Code, Decimal, Failure, ReadPlan, StageTable, Type, Value};

use crate::control::Control;
use crate::driver::table_and_columns;
use crate::feed::{self, Feed, Prepare};

/// The stock shell parses a whole statement before it runs any of it.
const ROWS_PER_INSERT: usize = 500;

/// Prints the rows that a run would stage: as INSERT for `sqlite3`, and as COPY for `psql`.
pub fn print_rows(
    plan: &ReadPlan,
    dialect: Dialect,
    control: &Control,
    out: &mut dyn Write,
) -> Result<ReadSummary, Failure> {
    let prepare: Prepare = match dialect {
        Dialect::Sqlite => crate::sqlite::check_decimals,
        Dialect::Postgres => |_, _| Ok(()),
    };
    let tables = feed::tables(plan);
    let mut feed = Feed::start(plan, prepare, control)?;
    while let Some(batch) = feed.next()? {
        let printed = match dialect {
            Dialect::Sqlite => print_inserts(tables[batch.table], &batch, out),
            Dialect::Postgres => print_copy(tables[batch.table], &batch, out),
        };
        printed.map_err(|error| Failure::new(Code::Io, format!("cannot write the script: {error}")))?;
    }
    feed.finish()
}

fn print_inserts(table: &StageTable, batch: &Batch, out: &mut dyn Write) -> io::Result<()> {
    let spell = |(value, ty)| render_expr(Dialect::Sqlite, &literal(Dialect::Sqlite, &value, ty));
    for cells in batch.cells.chunks(ROWS_PER_INSERT * table.columns.len()) {
        let rows = cells.chunks(table.columns.len());
        let rows: Vec<_> =
            rows.map(|row| values(table, batch, row).map(spell).collect::<Vec<_>>().join(", ")).collect();
        writeln!(out, "INSERT INTO {} VALUES\n  ({});", table_and_columns(table), rows.join("),\n  ("))?;
    }
    Ok(())
}

fn print_copy(table: &StageTable, batch: &Batch, out: &mut dyn Write) -> io::Result<()> {
    let spell = |(value, ty)| match value {
        Value::Null => "\\N".to_owned(),
        Value::Text(text) => text.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r").replace('\t', "\\t"),
        Value::Timestamp(_) if ty == Type::TimestampTz => format!("{value}+00"),
        _ => value.to_string(),
    };
    writeln!(out, "COPY {} FROM STDIN;", table_and_columns(table))?;
    for row in batch.cells.chunks(table.columns.len()) {
        writeln!(out, "{}", values(table, batch, row).map(spell).collect::<Vec<_>>().join("\t"))?;
    }
    writeln!(out, "\\.")
}

fn values<'a>(table: &'a StageTable, batch: &'a Batch, row: &'a [Cell]) -> impl Iterator<Item = (Value, Type)> + 'a {
    row.iter().zip(&table.columns).map(|(cell, column)| (value(batch, *cell, column.ty), column.ty))
}

pub(crate) fn value(batch: &Batch, cell: Cell, ty: Type) -> Value {
    match cell {
        Cell::Null => Value::Null,
        Cell::Text { start, end } => Value::Text(feed::text(batch, start, end).to_owned()),
        Cell::Integer(number) => Value::Integer(number),
        Cell::Decimal(units) => Value::Decimal(Decimal { units: units.into(), scale: ty.scale() }),
        Cell::WideDecimal { start, end } => {
            let units = feed::text(batch, start, end).parse().expect("a reader spells units as an integer");
            Value::Decimal(Decimal { units, scale: ty.scale() })
        }
        Cell::Float(number) => Value::Float(number),
        Cell::Boolean(flag) => Value::Boolean(flag),
        Cell::Date(date) => Value::Date(date),
        Cell::Timestamp(moment) => Value::Timestamp(moment),
    }
}
