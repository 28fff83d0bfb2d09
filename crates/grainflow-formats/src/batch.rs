//! Rows on their way from a reader to a staging table.

use chrono::{NaiveDate, NaiveDateTime};

/// Some rows of one staging table, with their text in one buffer.
#[derive(Debug, Default)]
pub struct Batch {
    /// An index into the plan's `tables`; one past the last means its `rejected`.
    pub table: usize,
    /// Row after row, each with a cell for every column of the table.
    pub cells: Vec<Cell>,
    pub text: String,
    /// Bytes of input read so far, and in all where that is known.
    pub progress: (u64, Option<u64>),
}

/// A value of its column's type.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell {
    Null,
    /// A range of the batch's `text`. Also a `json` value.
    Text {
        start: u32,
        end: u32,
    },
    Integer(i64),
    /// Units at the column's scale.
    Decimal(i64),
    /// Units that do not fit 64 bits, as digits in the batch's `text`.
    WideDecimal {
        start: u32,
        end: u32,
    },
    Float(f64),
    Boolean(bool),
    Date(NaiveDate),
    Timestamp(NaiveDateTime),
}
