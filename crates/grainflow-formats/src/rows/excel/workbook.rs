//! Opening a workbook, and going through the rows of a sheet.

use std::fmt::Display;
use std::io::{Cursor, Read};
use std::rc::Rc;

use calamine::{Data, Reader, SheetType, SheetVisible, Sheets, Xls, XlsOptions, open_workbook_auto_from_rs};
use grainflow_types::{Code, Failure};

use super::area::Area;
use super::bounds;
use super::cells::SheetRow;
use crate::input::{Input, unreadable};
use crate::limits;
use crate::names::alike;
use crate::records::excerpt;

/// How an xls file starts, and also an encrypted xlsx.
const COMPOUND_FILE: &[u8] = &[0xd0, 0xcf, 0x11, 0xe0];

pub struct Workbook {
    name: String,
    sheets: Sheets<Cursor<Rc<[u8]>>>,
}

impl Workbook {
    pub fn open(input: Input<'_>) -> Result<Self, Failure> {
        let (name, mut bytes) = (input.name, Vec::new());
        input
            .bytes
            .take(limits::WORKBOOK_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(|e| unreadable(&name, e))?;
        if bytes.len() > limits::WORKBOOK_BYTES {
            let message = format!("the workbook is larger than {} MiB", limits::WORKBOOK_BYTES >> 20);
            return Err(Failure::new(Code::TooLarge, message).at(name).help("save the sheet as CSV"));
        }
        bounds::check(&bytes, &name)?;
        if bytes.is_empty() {
            return Err(Failure::new(Code::BadShape, "the file is empty").at(name));
        }
        let (compound, bytes) = (bytes.starts_with(COMPOUND_FILE), Cursor::new(Rc::from(bytes)));
        let sheets = if compound {
            let mut options = XlsOptions::default();
            options.max_cells = limits::RECORD_ITEMS;
            Xls::new_with_options(bytes, options)
                .map(Sheets::Xls)
                .map_err(|error| damaged(&name, error).help("if it has a password, save a copy without one"))?
        } else {
            open_workbook_auto_from_rs(bytes).map_err(|_| {
                Failure::new(Code::BadShape, "the file is not a whole xlsx, xls or ods workbook")
                    .at(&name)
                    .help("if it is text under a workbook's name, say `format: csv`")
            })?
        };
        Ok(Workbook { name, sheets })
    }

    /// By name or else by number, from 1. By default, the first sheet of cells that is not hidden.
    pub fn choose(&self, wanted: Option<&str>) -> Result<String, Failure> {
        let all = self.sheets.sheets_metadata();
        let found = match wanted {
            None => self.shown().next(),
            Some(wanted) => (all.iter().find(|sheet| sheet.name == wanted))
                .or_else(|| all.iter().find(|sheet| alike(&sheet.name, wanted)))
                .or_else(|| all.get(wanted.parse::<usize>().ok()?.checked_sub(1)?)),
        };
        found.map(|sheet| sheet.name.clone()).ok_or_else(|| {
            let message = format!("the workbook has no sheet `{}`", wanted.unwrap_or("that is shown"));
            Failure::new(Code::MissingField, message)
                .at(&self.name)
                .help(format!("set `sheet` to one of {}", self.names()))
        })
    }

    pub fn shown(&self) -> impl Iterator<Item = &calamine::Sheet> {
        let all = self.sheets.sheets_metadata().iter();
        all.filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet)
    }

    /// Adds that another sheet may have been meant, if there is one.
    pub fn doubt(&self, sheet: &str, failure: Failure) -> Failure {
        match self.sheets.sheets_metadata().len() {
            1 => failure,
            _ => failure.note(format!(
                "this is the sheet `{}`; set `sheet` to read another of {}",
                excerpt(sheet),
                self.names()
            )),
        }
    }

    fn names(&self) -> String {
        self.sheets.sheet_names().iter().map(|name| format!("`{}`", excerpt(name))).collect::<Vec<_>>().join(", ")
    }

    /// Gives `take` each row that has something in the area.
    pub fn rows(
        &mut self,
        sheet: &str,
        area: &Area,
        take: &mut dyn FnMut(&SheetRow) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut row = SheetRow::new(&self.sheets);
        let name = &self.name;
        let mut add = |(line, column): (u32, u32), data: &Data, formula: bool| {
            if !area.rows.contains(&line) || !area.columns.contains(&column) || *data == Data::Empty && !formula {
                return Ok(());
            }
            let (number, column) = (u64::from(line) + 1, (column - area.columns.start()) as usize);
            if number > row.number {
                row.hand_over(take)?;
                row.number = number;
            }
            if number < row.number || column < row.width() || column >= limits::SHEET_COLUMNS {
                return Err(damaged(name, format!("a cell of row {number} is out of place")));
            }
            if row.text.len() > limits::RECORD_BYTES {
                return Err(limits::record_too_large().at(format!("{name}:{number}")));
            }
            row.push(column, data);
            Ok(())
        };
        if let Sheets::Xlsx(workbook) = &mut self.sheets {
            let mut cells = workbook.worksheet_cells_reader(sheet).map_err(|error| damaged(name, error))?;
            while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(|error| damaged(name, error))? {
                add(cell.pos, &cell.value.into(), cell.formula.is_some())?;
            }
        } else {
            let cells = self.sheets.worksheet_range(sheet).map_err(|error| damaged(name, error))?;
            let (top, left) = cells.start().unwrap_or_default();
            for (line, column, data) in cells.used_cells() {
                add((top + line as u32, left + column as u32), data, false)?;
            }
        }
        row.hand_over(take)
    }
}

fn damaged(name: &str, error: impl Display) -> Failure {
    Failure::new(Code::BadShape, format!("the workbook cannot be read: {}", excerpt(&error.to_string()))).at(name)
}
