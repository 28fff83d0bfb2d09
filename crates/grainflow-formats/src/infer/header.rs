//! Which of a table's first rows is its header.

use super::column::Column;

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
    for next in full {
        let stands_apart = rows[first + 1].line > rows[first].line + 1 && !rows[first].cells.concat().contains('\n');
        if !stands_apart || evidence(&rows[next..]).0 == 0 {
            break;
        }
        first = next;
    }
    match evidence(&rows[first..]) {
        (0, 1..) => Start::Data(first),
        _ => Start::Header(first),
    }
}

/// In how many columns of numbers or dates the first row has a name, and in how many one more of their kind.
fn evidence(rows: &[Row]) -> (usize, usize) {
    let Some((first, rest)) = rows.split_first() else { return (0, 0) };
    let (mut names, mut values) = (0, 0);
    for (place, cell) in first.filled() {
        let mut column = Column::new("", false);
        rest.iter().filter_map(|row| row.cells.get(place)).for_each(|cell| column.add(cell));
        let is_year = |cell: &str| cell.trim().parse().is_ok_and(|year: u32| (1900..2100).contains(&year));
        if column.is_typed() && !is_year(cell) {
            column.add(cell);
            *(if column.is_typed() { &mut values } else { &mut names }) += 1;
        }
    }
    (names, values)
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
