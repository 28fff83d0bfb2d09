//! Which of a table's first rows is its header.

use super::column::Column;

/// How many rows that look like a header may come before it.
const TITLE_ROWS: usize = 10;

/// A row that has something in it.
pub struct Row {
    pub line: u64,
    pub cells: Vec<String>,
}

pub enum Start {
    /// The index of the header.
    Header(usize),
    /// The index of the first record of a table that has none.
    Data(usize),
}

pub fn find(rows: &[Row]) -> Start {
    let mut widths: Vec<_> = rows.iter().map(Row::width).collect();
    widths.sort_unstable();
    let usual = widths.get(widths.len() / 2).copied().unwrap_or(1);
    // A title fills a cell or two, however many separators follow it.
    let mut full = (0..rows.len()).filter(|&index| {
        let (row, filled) = (&rows[index], rows[index].filled().count());
        filled >= usual.min(2)
            && (row.width() >= usual && 2 * filled >= row.width() - row.margin()
                || filled > 2 && 4 * filled >= 3 * usual)
    });
    let mut first = full.next().unwrap_or(0);
    // A wordier title gives way to a row of names that is fuller, or that an empty row sets apart from it.
    for next in full.take(TITLE_ROWS) {
        let (title, after) = (&rows[first], &rows[first + 1]);
        let stands_apart = after.line > title.line + 1 && !title.cells.concat().contains('\n');
        let is_fuller = rows[next].filled().count() > title.filled().count();
        match evidence(&rows[next..]) {
            (1.., 0) if stands_apart || is_fuller => first = next,
            (1.., 0) => {}
            _ => break,
        }
    }
    match evidence(rows.get(first..).unwrap_or_default()) {
        (0, 1..) => Start::Data(first),
        _ => Start::Header(first),
    }
}

/// Among the columns that mostly hold numbers or dates, in how many the first row has a name, and in how many a value.
fn evidence(rows: &[Row]) -> (usize, usize) {
    let Some((first, rest)) = rows.split_first() else { return (0, 0) };
    let (mut names, mut values) = (0, 0);
    for (place, cell) in first.filled() {
        let below: Vec<_> = rest.iter().filter_map(|row| is_value(row.cells.get(place)?)).collect();
        let is_year = cell.trim().parse().is_ok_and(|year: u32| (1900..2100).contains(&year));
        if 3 * below.iter().filter(|is_value| **is_value).count() > 2 * below.len() && !is_year {
            names += usize::from(is_value(cell) == Some(false));
            values += usize::from(is_value(cell) == Some(true));
        }
    }
    (names, values)
}

/// Whether a cell is a number or a date, unless it stands for nothing.
fn is_value(cell: &str) -> Option<bool> {
    let mut column = Column::new("", false);
    column.add(cell);
    column.is_typed().map(|is_typed| is_typed || cell.bytes().all(|byte| byte.is_ascii_digit()))
}

impl Row {
    fn filled(&self) -> impl DoubleEndedIterator<Item = (usize, &String)> {
        self.cells.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty())
    }

    /// Up to the last cell that is filled.
    fn width(&self) -> usize {
        self.filled().next_back().map_or(0, |(place, _)| place + 1)
    }

    /// The empty cells before the first that is filled.
    fn margin(&self) -> usize {
        self.filled().next().map_or(0, |(place, _)| place)
    }
}
