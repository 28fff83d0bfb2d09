//! Fills staging tables with binary COPY.

use std::io::Write;

use chrono::{Datelike, NaiveDate, Timelike};
use grainflow_compiler::Dialect;
use grainflow_compiler::script::Stage;
use grainflow_compiler::sql::expr::computed_type;
use grainflow_formats::{Batch, Cell, ReadSummary};
use grainflow_types::{StageTable, Type, Value};
use postgres::Client;

use crate::control::Control;
use crate::driver::{Fault, table_and_columns};
use crate::feed::{self, Feed};
use crate::inline;

const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: &[u8] = b"\xff\xff";

/// Only one COPY can be open. Rows of the other tables wait until there are this many bytes of them.
const HELD_BYTES: usize = 4 << 20;

/// 1 January 2000, from which Postgres counts, as a day of the common era.
const EPOCH: i32 = 730_120;

/// Rows are encoded on this thread, which would otherwise only wait for the reader and the server.
pub(super) fn stage(client: &mut Client, stage: &Stage, control: &Control) -> Result<(ReadSummary, Vec<u64>), Fault> {
    let plan = &stage.plan;
    let tables = feed::tables(plan);
    let mut copied = vec![0; tables.len()];
    let mut feed = Feed::start(plan, |_, _| Ok(()), control)?;
    let mut held = vec![Vec::new(); tables.len()];
    let mut hold_next = |held: &mut [Vec<u8>]| -> Result<bool, Fault> {
        Ok(feed.next()?.map(|batch| encode(tables[batch.table], &batch, &mut held[batch.table])).is_some())
    };
    let mut has_more = true;
    loop {
        let Some(open) =
            (0..held.len()).filter(|&table| !held[table].is_empty()).max_by_key(|&table| held[table].len())
        else {
            if has_more && hold_next(&mut held)? {
                continue;
            }
            return Ok((feed.finish()?, copied));
        };
        // Nobody else sees a new target before the commit, so its rows need not be visited again to be frozen.
        let freeze = if stage.straight.iter().any(|straight| straight.table == open) { ", FREEZE" } else { "" };
        let mut copy =
            client.copy_in(&format!("COPY {} FROM STDIN (FORMAT binary{freeze})", table_and_columns(tables[open])))?;
        copy.write_all(HEADER)?;
        // The rows that waited took much more room than one batch will.
        copy.write_all(&std::mem::take(&mut held[open]))?;
        while has_more && held.iter().map(Vec::len).sum::<usize>() < HELD_BYTES {
            copy.flush()?;
            has_more = hold_next(&mut held)?;
            copy.write_all(&held[open])?;
            held[open].clear();
        }
        copy.write_all(TRAILER)?;
        copied[open] += copy.finish()?;
    }
}

fn encode(table: &StageTable, batch: &Batch, out: &mut Vec<u8>) {
    let json_is_binary = computed_type(Dialect::Postgres, Type::Json).eq_ignore_ascii_case("jsonb");
    for row in batch.cells.chunks(table.columns.len()) {
        out.extend((row.len() as u16).to_be_bytes());
        for (&cell, column) in row.iter().zip(&table.columns) {
            match cell {
                Cell::Null => out.extend((-1_i32).to_be_bytes()),
                Cell::Text { start, end } if column.ty == Type::Json && json_is_binary => {
                    // jsonb is sent as the number of its format's version, then its text.
                    out.extend((end - start + 1).to_be_bytes());
                    out.push(1);
                    out.extend_from_slice(feed::text(batch, start, end).as_bytes());
                }
                Cell::Text { start, end } => field(feed::text(batch, start, end).as_bytes(), out),
                Cell::Integer(number) => field(&number.to_be_bytes(), out),
                Cell::Decimal(units) => numeric(units.into(), column.ty.scale(), out),
                Cell::WideDecimal { .. } => {
                    if let Value::Decimal(wide) = inline::value(batch, cell, column.ty) {
                        numeric(wide.units, wide.scale, out);
                    }
                }
                Cell::Float(number) => field(&number.to_be_bytes(), out),
                Cell::Boolean(flag) => field(&[flag.into()], out),
                Cell::Date(date) => field(&days(date).to_be_bytes(), out),
                Cell::Timestamp(moment) => {
                    let seconds =
                        i64::from(days(moment.date())) * 86_400 + i64::from(moment.num_seconds_from_midnight());
                    field(&(seconds * 1_000_000 + i64::from(moment.nanosecond() / 1000)).to_be_bytes(), out);
                }
            }
        }
    }
}

#[inline]
fn field(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes);
}

fn days(date: NaiveDate) -> i32 {
    date.num_days_from_ce() - EPOCH
}

/// A `numeric` is four numbers (how many digits, the first one's weight, the sign, the scale), then
/// digits to base 10,000, aligned at the point.
fn numeric(units: i128, scale: u8, out: &mut Vec<u8>) {
    // Dividing 128 bits is slow, and seldom needed.
    let split = |number: u128, base: u64| match u64::try_from(number) {
        Ok(small) => (u128::from(small / base), (small % base) as u16),
        Err(_) => (number / u128::from(base), (number % u128::from(base)) as u16),
    };
    let mut digits = [0_u16; 11];
    let mut count = 0;
    let mut rest = units.unsigned_abs();
    let odd_places = u32::from(scale % 4);
    if odd_places > 0 {
        (rest, digits[0]) = split(rest, 10_u64.pow(odd_places));
        digits[0] *= 10_u16.pow(4 - odd_places);
        count = 1;
    }
    while rest > 0 {
        (rest, digits[count]) = split(rest, 10_000);
        count += 1;
    }
    let weight = count as i16 - 1 - i16::from(scale.div_ceil(4));
    let head = [count as u16, weight as u16, if units < 0 { 0x4000 } else { 0 }, scale.into()];
    out.extend((8 + 2 * count as u32).to_be_bytes());
    for part in head.iter().chain(digits[..count].iter().rev()) {
        out.extend(part.to_be_bytes());
    }
}
