//! Fills staging tables, many rows to a statement.

use std::fmt::Write;

use chrono::{Datelike, NaiveDate, Timelike};
use grainflow_compiler::script::{Stage, Straight};
use grainflow_formats::{Batch, Cell, ReadSummary};
use grainflow_types::{Code, Content, Failure, ReadPlan, StageTable, Value};
use rusqlite::types::{Assign, ToSql};
use rusqlite::{Connection, ErrorCode, Statement, ffi};

use super::{catalog, tuning};
use crate::control::Control;
use crate::driver::{Fault, table_and_columns};
use crate::feed::{self, Feed, Prepare};
use crate::inline;

/// At this size, inserts are a little faster than a virtual table over the batch.
const CELLS_PER_INSERT: usize = 2048;

/// SQLite computes decimals as integers of at most 18 digits.
const DECIMAL_LIMIT: u64 = 10_u64.pow(18);

pub(super) fn stage(
    connection: &Connection,
    stage: &Stage,
    control: &Control,
) -> Result<(ReadSummary, Vec<u64>), Fault> {
    let plan = &stage.plan;
    let prepare: Prepare = match numbers_are_row_ids(connection, plan)? {
        true => |plan, batch| spell_times(plan, batch).map(|()| omit_next_numbers(plan, batch)),
        false => spell_times,
    };
    let mut feed = Feed::start(plan, prepare, control)?;
    let tables = feed::tables(plan);
    let mut staging: Vec<_> = tables.iter().map(|table| Inserts::staging(table)).collect();
    let mut early: Vec<Option<Inserts>> = tables.iter().map(|_| None).collect();
    for Straight { table, insert, .. } in &stage.straight {
        early[*table] = insert.as_ref().map(|insert| Inserts::early(tables[*table], insert));
    }
    tuning::enlarge_cache(connection)?;
    let mut inserted = vec![0; tables.len()];
    // The parents of the early rows are written later, and are known to be there then.
    super::without_foreign_keys(connection, || {
        while let Some(batch) = feed.next()? {
            let mut cells = &batch.cells[..];
            if let Some(inserts) = &mut early[batch.table]
                && let Err(error) = inserts.run(connection, &batch, &mut cells, &mut inserted[batch.table])
            {
                if connection.is_autocommit() {
                    return Err(error.into());
                }
                // The other rows are staged, so the insert fails in its turn, after the guards before it.
                early[batch.table] = None;
            }
            staging[batch.table].run(connection, &batch, &mut cells, &mut 0)?;
        }
        Ok(())
    })?;
    Ok((feed.finish()?, inserted))
}

/// A statement around a list of VALUES, for three lengths of that list. None is prepared before it is needed.
struct Inserts<'a> {
    width: usize,
    around: [String; 2],
    statements: [(usize, Option<Statement<'a>>); 3],
}

impl<'a> Inserts<'a> {
    /// OR FAIL spares SQLite a journal for each statement.
    fn staging(table: &StageTable) -> Self {
        Inserts::new(table, [format!("INSERT OR FAIL INTO temp.{} ", table_and_columns(table)), String::new()])
    }

    /// A statement that reads the table, with the values in its place. The offset keeps it from being copied for each row.
    fn early(table: &StageTable, insert: &str) -> Self {
        let before = format!("WITH {} AS (SELECT * FROM (", table_and_columns(table));
        Inserts::new(table, [before, format!(") LIMIT -1 OFFSET 0)\n{insert}")])
    }

    fn new(table: &StageTable, around: [String; 2]) -> Self {
        let width = table.columns.len();
        let most = CELLS_PER_INSERT.div_ceil(width);
        Inserts { width, around, statements: [most, most.isqrt(), 1].map(|rows| (rows, None)) }
    }

    /// Takes rows off the front of `cells` as they are inserted.
    fn run(
        &mut self,
        connection: &'a Connection,
        batch: &Batch,
        cells: &mut &[Cell],
        inserted: &mut u64,
    ) -> rusqlite::Result<()> {
        for (rows, statement) in &mut self.statements {
            while let Some((chunk, rest)) = cells.split_at_checked(*rows * self.width) {
                let statement = match statement {
                    Some(prepared) => prepared,
                    None => {
                        let row = format!("({})", vec!["?"; self.width].join(","));
                        let [before, after] = &self.around;
                        statement.insert(
                            connection.prepare(&format!("{before}VALUES {}{after}", vec![row; *rows].join(",")))?,
                        )
                    }
                };
                let bind = |(place, &cell)| statement.raw_bind_parameter(place, Borrowed { batch, cell });
                let outcome = (1_usize..).zip(chunk).try_for_each(bind).and_then(|()| statement.raw_execute());
                if outcome.is_err() || rest.len() < chunk.len() {
                    statement.clear_bindings();
                }
                // OR FAIL keeps the rows before the one that it refuses.
                let is_refused =
                    matches!(&outcome, Err(error) if error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation));
                let kept = if is_refused { connection.changes() as usize } else { 0 };
                *cells = if outcome.is_ok() { rest } else { &cells[kept * self.width..] };
                *inserted += outcome? as u64;
            }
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
