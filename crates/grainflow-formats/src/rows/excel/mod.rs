//! Reads a sheet of a workbook: xlsx, xlsb, xls or ods.

mod area;
mod bounds;
mod cells;
mod workbook;

use grainflow_types::Failure;

use super::header::{Header, HeaderSearch};
use super::{Place, RowLayout};
use crate::input::Input;
use crate::limits;
use crate::records::Records;
use area::Area;
use cells::SheetRow;
pub use cells::day_number;
use workbook::Workbook;

pub fn read(input: Input<'_>, records: &mut Records<'_>) -> Result<(), Failure> {
    let (shape, options) = (records.shape, &records.shape.plan.source.options);
    let area = Area::new(options.range.as_deref(), options.skip)?;
    let mut workbook = Workbook::open(input)?;
    let sheet = workbook.choose(options.sheet.as_deref())?;
    let mut search = HeaderSearch::new(shape)?;
    let mut layout = options.headerless.then(|| RowLayout::new(shape, &mut Place::by_number)).transpose()?;
    loop {
        workbook.rows(&sheet, &area, &mut |row: &SheetRow| {
            if let Some(layout) = &layout {
                let node = layout.open(row, &row.text, row.number, records)?;
                return node.map_or(Ok(()), |node| layout.fill(node, row, records));
            }
            if row.number <= area.first_row() + limits::HEADER_SEARCH_ROWS {
                let header = Header { names: row.texts(), place: format!("{}:{}", records.file(), row.number) };
                layout = search.try_row(&header).map(|_| header.layout(shape)).transpose()?;
            }
            Ok(())
        })?;
        if layout.is_some() {
            return Ok(());
        }
        if !search.give_up_names() {
            return Err(workbook.doubt(&sheet, search.failure(records.file())));
        }
    }
}

/// Takes a sheet's name, a row's number, and its cells as text.
type TakeRow<'a> = &'a mut dyn FnMut(&str, u64, Vec<String>) -> Result<(), Failure>;

/// Goes through every sheet that is shown, and says how many there are.
pub fn each_row(input: Input<'_>, take: TakeRow<'_>) -> Result<usize, Failure> {
    let (mut workbook, area) = (Workbook::open(input)?, Area::new(None, 0)?);
    let sheets: Vec<_> = workbook.shown().map(|sheet| sheet.name.clone()).collect();
    for sheet in &sheets {
        workbook.rows(sheet, &area, &mut |row| take(sheet, row.number, row.texts()))?;
    }
    Ok(sheets.len())
}
