//! Fills staging tables, many rows to a statement.

use std::fmt::Write;

use chrono::Datelike;
use grainflow_formats::{Batch, Cell, ReadSummary};
use grainflow_types::{Code, Failure, ReadPlan, StageTable, Value};
use rusqlite::types::{Assign, ToSql};
use rusqlite::{Connection, Statement, ffi};

use crate::control::Control;
use crate::driver::{Fault, table_and_columns};
use crate::feed::{self, Feed};
use crate::inline;

const CELLS_PER_INSERT: usize = 512;

/// SQLite computes decimals as integers of at most 18 digits.
const DECIMAL_LIMIT: u64 = 10_u64.pow(18);

pub(super) fn stage(connection: &Connection, plan: &ReadPlan, control: &Control) -> Result<ReadSummary, Fault> {
    let mut feed = Feed::start(plan, prepare, control)?;
    let inserts = feed::tables(plan).into_iter().map(|table| Insert::new(connection, table));
    let mut inserts = inserts.collect::<Result<Vec<_>, _>>()?;
    while let Some(batch) = feed.next()? {
        inserts[batch.table].run(&batch)?;
    }
    Ok(feed.finish()?)
}

struct Insert<'a> {
    many_rows: Statement<'a>,
    one_row: Statement<'a>,
}

impl<'a> Insert<'a> {
    fn new(connection: &'a Connection, table: &StageTable) -> rusqlite::Result<Self> {
        let row = format!("({})", vec!["?"; table.columns.len()].join(","));
        // OR FAIL spares SQLite a journal for each statement.
        let of = |rows| {
            format!("INSERT OR FAIL INTO temp.{} VALUES {}", table_and_columns(table), vec![&*row; rows].join(","))
        };
        let many = CELLS_PER_INSERT.div_ceil(table.columns.len());
        Ok(Insert { many_rows: connection.prepare(&of(many))?, one_row: connection.prepare(&of(1))? })
    }

    fn run(&mut self, batch: &Batch) -> rusqlite::Result<()> {
        let mut cells = &batch.cells[..];
        for statement in [&mut self.many_rows, &mut self.one_row] {
            let mut chunks = cells.chunks_exact(statement.parameter_count());
            let inserted = chunks.try_for_each(|chunk| {
                for (place, &cell) in (1_usize..).zip(chunk) {
                    statement.raw_bind_parameter(place, Borrowed { batch, cell })?;
                }
                statement.raw_execute().map(drop)
            });
            statement.clear_bindings();
            inserted?;
            cells = chunks.remainder();
        }
        Ok(())
    }
}

/// A cell whose text SQLite reads in place. Its binding must be cleared before the batch goes.
struct Borrowed<'a> {
    batch: &'a Batch,
    cell: Cell,
}

impl ToSql for Borrowed<'_> {
    #[expect(unsafe_code, reason = "copying each text would cost an allocation for each cell")]
    #[inline]
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        match self.cell {
            Cell::Null => to.assign_null(),
            Cell::Integer(number) | Cell::Decimal(number) => to.assign_int(number),
            Cell::Boolean(flag) => to.assign_int(flag.into()),
            Cell::Float(number) => to.assign_real(number),
            // SAFETY: `Insert::run` clears its bindings while it still borrows the batch.
            Cell::Text { start, end } => unsafe {
                to.assign_text(feed::text(self.batch, start, end), ffi::SQLITE_STATIC())
            },
            Cell::WideDecimal { .. } | Cell::Date(_) | Cell::Timestamp(_) => unreachable!("`prepare` leaves none"),
        }
    }
}

/// Leaves only the cells that SQLite has a type for.
fn prepare(plan: &ReadPlan, batch: &mut Batch) -> Result<(), Failure> {
    check_decimals(plan, batch)?;
    for cell in &mut batch.cells {
        let start = batch.text.len() as u32;
        match *cell {
            Cell::Date(date) => {
                let (year, month, day) = (date.year().unsigned_abs(), date.month(), date.day());
                let digit = |number: u32| char::from(b'0' + (number % 10) as u8);
                batch.text.extend([year / 1000, year / 100, year / 10, year].map(digit));
                batch.text.extend(['-', digit(month / 10), digit(month), '-', digit(day / 10), digit(day)]);
            }
            Cell::Timestamp(moment) => drop(write!(batch.text, "{}", Value::Timestamp(moment))),
            _ => continue,
        }
        *cell = Cell::Text { start, end: batch.text.len() as u32 };
    }
    Ok(())
}

pub(crate) fn check_decimals(plan: &ReadPlan, batch: &mut Batch) -> Result<(), Failure> {
    let is_too_wide = |cell: &Cell| match cell {
        Cell::Decimal(units) => units.unsigned_abs() >= DECIMAL_LIMIT,
        other => matches!(other, Cell::WideDecimal { .. }),
    };
    let Some(place) = batch.cells.iter().position(is_too_wide) else { return Ok(()) };
    let columns = &feed::tables(plan)[batch.table].columns;
    let column = &columns[place % columns.len()];
    let value = inline::value(batch, batch.cells[place], column.ty);
    let message = format!(
        "{value} in `{}` of `{}` has more than the 18 digits that SQLite computes exactly",
        column.name, plan.source.name
    );
    Err(Failure::new(Code::Overflow, message)
        .help("declare fewer decimal places, or `text` or `float`; or run the flow on Postgres"))
}
