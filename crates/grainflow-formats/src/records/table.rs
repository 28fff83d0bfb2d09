//! The batch that a staging table is filling.

use std::fmt::Write;

use grainflow_types::Reading;

use crate::{Batch, Cell};

const BATCH_BYTES: usize = 256 * 1024;

pub(super) struct Table {
    batch: Batch,
    width: usize,
    /// Where the latest row starts in the batch's cells.
    row: usize,
    /// The lengths of the cells and the text when the top record opened.
    mark: (usize, usize),
    /// For each inherited column, where the first row that still lacks its value starts.
    lacking: Vec<usize>,
}

impl Table {
    pub fn new(table: usize, width: usize) -> Self {
        Table { batch: Batch { table, ..Batch::default() }, width, row: 0, mark: (0, 0), lacking: vec![0; width] }
    }

    /// Adds a row of NULLs.
    #[inline]
    pub fn add_row(&mut self) {
        self.row = self.batch.cells.len();
        self.batch.cells.resize(self.row + self.width, Cell::Null);
    }

    /// Sets a cell of the latest row.
    #[inline(always)]
    pub fn set(&mut self, column: usize, reading: Reading<'_>) {
        let text = &mut self.batch.text;
        let start = text.len() as u32;
        let cell = match reading {
            Reading::Null => return,
            Reading::Text(value) => {
                text.push_str(value);
                Cell::Text { start, end: text.len() as u32 }
            }
            Reading::Integer(number) => Cell::Integer(number),
            Reading::Decimal(units) => i64::try_from(units).map_or_else(|_| wide(units, text), Cell::Decimal),
            Reading::Float(number) => Cell::Float(number),
            Reading::Boolean(flag) => Cell::Boolean(flag),
            Reading::Date(date) => Cell::Date(date),
            Reading::Timestamp(moment) => Cell::Timestamp(moment),
        };
        if let Some(place) = self.batch.cells.get_mut(self.row + column) {
            *place = cell;
        }
    }

    /// Gives a cell of another table's latest row to each row that still lacks `column`. They share its text.
    #[inline]
    pub fn inherit(&mut self, column: usize, from: &Table, theirs: usize) {
        let first = std::mem::replace(&mut self.lacking[column], self.batch.cells.len());
        let Some(&cell) = from.batch.cells.get(from.row + theirs).filter(|_| first < self.batch.cells.len()) else {
            return;
        };
        let mut cell = cell;
        if let Cell::Text { start, end } | Cell::WideDecimal { start, end } = &mut cell {
            let text = &from.batch.text[*start as usize..*end as usize];
            *start = self.batch.text.len() as u32;
            self.batch.text.push_str(text);
            *end = self.batch.text.len() as u32;
        }
        self.batch.cells[first + column..].iter_mut().step_by(self.width).for_each(|place| *place = cell);
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.batch.cells.len() * size_of::<Cell>() + self.batch.text.len()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.bytes() >= BATCH_BYTES
    }

    #[inline]
    pub fn mark(&mut self) {
        self.mark = (self.batch.cells.len(), self.batch.text.len());
    }

    pub fn return_to_mark(&mut self) {
        self.batch.cells.truncate(self.mark.0);
        self.batch.text.truncate(self.mark.1);
        self.lacking.fill(self.mark.0);
    }

    /// The next batch gets room for about as much as this one took.
    pub fn take(&mut self) -> Batch {
        let room = |used: usize| (used + used / 8).min(2 * BATCH_BYTES);
        let cells = Vec::with_capacity(room(self.batch.cells.len()));
        let text = String::with_capacity(room(self.batch.text.len()));
        let next = Batch { table: self.batch.table, cells, text, progress: (0, None) };
        self.lacking.fill(0);
        std::mem::replace(&mut self.batch, next)
    }
}

#[cold]
fn wide(units: i128, text: &mut String) -> Cell {
    let start = text.len() as u32;
    let _never_fails = write!(text, "{units}");
    Cell::WideDecimal { start, end: text.len() as u32 }
}
