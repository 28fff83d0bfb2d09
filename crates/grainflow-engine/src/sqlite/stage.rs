//! Fills staging tables, many rows to a statement.

use std::fmt::Write;

use chrono::{Datelike, NaiveDate, Timelike};
use grainflow_formats::{Batch, Cell, ReadSummary};
use grainflow_types::{Code, Content, Failure, ReadPlan, StageTable, Value};
use rusqlite::types::{Assign, ToSql};
use rusqlite::{Connection, Statement, ffi};

use super::catalog;
use crate::control::Control;
use crate::driver::{Fault, table_and_columns};
use crate::feed::{self, Feed, Prepare};
use crate::inline;

/// At this size, inserts are a little faster than a virtual table over the batch.
const CELLS_PER_INSERT: usize = 2048;

/// SQLite computes decimals as integers of at most 18 digits.
const DECIMAL_LIMIT: u64 = 10_u64.pow(18);

pub(super) fn stage(connection: &Connection, plan: &ReadPlan, control: &Control) -> Result<ReadSummary, Fault> {
    let prepare: Prepare = match numbers_are_row_ids(connection, plan)? {
        true => |plan, batch| spell_times(plan, batch).map(|()| omit_next_numbers(plan, batch)),
        false => spell_times,
    };
    let mut feed = Feed::start(plan, prepare, control)?;
    let mut inserts: Vec<_> = feed::tables(plan).into_iter().map(Inserts::of).collect();
    while let Some(batch) = feed.next()? {
        inserts[batch.table].run(connection, &batch)?;
    }
    Ok(feed.finish()?)
}

/// A table's statements, each with the number of rows that it takes. None is prepared before it is needed.
struct Inserts<'a> {
    table: &'a StageTable,
    statements: [(usize, Option<Statement<'a>>); 3],
}

impl<'a> Inserts<'a> {
    fn of(table: &'a StageTable) -> Self {
        let most = CELLS_PER_INSERT.div_ceil(table.columns.len());
        Inserts { table, statements: [most, most.isqrt(), 1].map(|rows| (rows, None)) }
    }

    fn run(&mut self, connection: &'a Connection, batch: &Batch) -> rusqlite::Result<()> {
        let mut cells = &batch.cells[..];
        for (rows, statement) in &mut self.statements {
            let mut chunks = cells.chunks_exact(*rows * self.table.columns.len());
            cells = chunks.remainder();
            let statement = match statement {
                _ if chunks.len() == 0 => continue,
                Some(prepared) => prepared,
                None => statement.insert(connection.prepare(&insert(self.table, *rows))?),
            };
            let inserted = chunks.try_for_each(|chunk| {
                for (place, &cell) in (1_usize..).zip(chunk) {
                    statement.raw_bind_parameter(place, Borrowed { batch, cell })?;
                }
                statement.raw_execute().map(drop)
            });
            statement.clear_bindings();
            inserted?;
        }
        Ok(())
    }
}

/// OR FAIL spares SQLite a journal for each statement.
fn insert(table: &StageTable, rows: usize) -> String {
    let row = format!("({})", vec!["?"; table.columns.len()].join(","));
    format!("INSERT OR FAIL INTO temp.{} VALUES {}", table_and_columns(table), vec![row; rows].join(","))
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
            // SAFETY: `Inserts::run` clears its bindings while it still borrows the batch.
            Cell::Text { start, end } => unsafe {
                to.assign_text(feed::text(self.batch, start, end), ffi::SQLITE_STATIC())
            },
            Cell::WideDecimal { .. } | Cell::Date(_) | Cell::Timestamp(_) => unreachable!("`spell_times` leaves none"),
        }
    }
}

/// Leaves only the cells that SQLite has a type for.
fn spell_times(plan: &ReadPlan, batch: &mut Batch) -> Result<(), Failure> {
    check_decimals(plan, batch)?;
    for cell in &mut batch.cells {
        let start = batch.text.len() as u32;
        match *cell {
            Cell::Date(date) => push_date(date, &mut batch.text),
            Cell::Timestamp(moment) if moment.nanosecond() == 0 => {
                push_date(moment.date(), &mut batch.text);
                for (mark, part) in [(' ', moment.hour()), (':', moment.minute()), (':', moment.second())] {
                    batch.text.extend([mark, digit(part / 10), digit(part)]);
                }
            }
            Cell::Timestamp(moment) => drop(write!(batch.text, "{}", Value::Timestamp(moment))),
            _ => continue,
        }
        *cell = Cell::Text { start, end: batch.text.len() as u32 };
    }
    Ok(())
}

/// As [`Value`] prints it, but many times faster.
fn push_date(date: NaiveDate, text: &mut String) {
    let (year, month, day) = (date.year().unsigned_abs(), date.month(), date.day());
    text.extend([year / 1000, year / 100, year / 10, year].map(digit));
    text.extend(['-', digit(month / 10), digit(month), '-', digit(day / 10), digit(day)]);
}

fn digit(number: u32) -> char {
    char::from(b'0' + (number % 10) as u8)
}

/// Given NULL for its row id, SQLite appends the next number and is spared a search of the table.
fn omit_next_numbers(plan: &ReadPlan, batch: &mut Batch) {
    let columns = &feed::tables(plan)[batch.table].columns;
    let Some(place) = columns.iter().position(|column| column.content == Content::Row) else { return };
    let mut next = None;
    for cell in batch.cells.iter_mut().skip(place).step_by(columns.len()) {
        let Cell::Integer(number) = *cell else { continue };
        if next.replace(number + 1) == Some(number) {
            *cell = Cell::Null;
        }
    }
}

/// Whether each table that numbers its records has that number as its row id.
fn numbers_are_row_ids(connection: &Connection, plan: &ReadPlan) -> rusqlite::Result<bool> {
    for table in feed::tables(plan) {
        let number = table.columns.iter().find(|column| column.content == Content::Row);
        if number.is_some() && catalog::row_id(connection, "temp", &table.name)?.as_ref() != number.map(|it| &it.name) {
            return Ok(false);
        }
    }
    Ok(true)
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
