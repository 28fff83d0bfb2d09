//! Rows in aligned columns, for people.

use std::io::{self, Write};

use grainflow::Value;
use unicode_width::UnicodeWidthStr;

use super::console::printable;

/// The columns are as wide as these first rows need, so that any number of rows can stream.
const MEASURED_ROWS: usize = 1000;

/// A longer value is cut.
const MAX_CHARACTERS: usize = 60;

pub struct Grid<W> {
    out: W,
    /// Each column's width, and whether it is aligned to the right.
    columns: Vec<(usize, bool)>,
    /// The header and the first rows, until they are printed.
    held: Option<Vec<Vec<String>>>,
}

impl<W: Write> Grid<W> {
    /// Takes each column's heading, and whether it holds numbers.
    pub fn new<'a>(out: W, columns: impl IntoIterator<Item = (&'a str, bool)>) -> Self {
        let (header, columns) =
            columns.into_iter().map(|(name, is_number)| (printable(name, &[]), (0, is_number))).unzip();
        Grid { out, columns, held: Some(vec![header]) }
    }

    pub fn row(&mut self, values: &[Value]) -> io::Result<()> {
        let cells: Vec<_> = values.iter().map(cell).collect();
        let Some(held) = &mut self.held else { return self.print(&cells) };
        held.push(cells);
        if held.len() > MEASURED_ROWS { self.release() } else { Ok(()) }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.release()?;
        self.out.flush()
    }

    fn release(&mut self) -> io::Result<()> {
        let Some(mut held) = self.held.take() else { return Ok(()) };
        for (place, (width, _)) in self.columns.iter_mut().enumerate() {
            *width = held.iter().filter_map(|row| row.get(place)).map(|cell| cell.width()).max().unwrap_or(0);
        }
        held.insert(1, self.columns.iter().map(|(width, _)| "-".repeat(*width)).collect());
        held.iter().try_for_each(|row| self.print(row))
    }

    fn print(&mut self, cells: &[String]) -> io::Result<()> {
        let padded = cells.iter().zip(&self.columns).map(|(cell, &(width, is_number))| {
            let padding = " ".repeat(width.saturating_sub(cell.width()));
            if is_number { padding + cell } else { format!("{cell}{padding}") }
        });
        writeln!(self.out, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())
    }
}

/// A text is quoted where it could be taken for NULL, or its ends could not be seen.
fn cell(value: &Value) -> String {
    let Value::Text(text) = value else { return value.to_string() };
    let mut shown = printable(&text.chars().take(MAX_CHARACTERS).collect::<String>(), &[]);
    shown.extend(text.chars().nth(MAX_CHARACTERS).map(|_| '…'));
    if text.is_empty() || text == "NULL" || text.trim() != text { format!("\"{shown}\"") } else { shown }
}
