//! Writes an xlsx workbook of one sheet. Text goes into text cells, so it never becomes a formula.

use std::io;

use chrono::NaiveTime;
use grainflow_types::{Code, ExportSpec, Failure, Type, Value};
use rust_xlsxwriter::{Format, Workbook, XlsxError};

use super::{Column, Fault, Output, Writer, unsuited};
use crate::rows::excel::day_number;

const CELL_CHARACTERS: usize = 32_767;

pub struct Sheet {
    workbook: Workbook,
    columns: Vec<(Column, Format)>,
    row: u32,
}

impl Sheet {
    pub fn start(spec: &ExportSpec) -> Result<Self, Fault> {
        let extension = spec.path.extension().unwrap_or_default().to_ascii_lowercase();
        if ["xls", "xlsm", "xlsb", "ods"].iter().any(|other| extension == *other) {
            return Err(unsuited("workbooks are written as xlsx only; end the file's name in `.xlsx`".into()));
        }
        let mut workbook = Workbook::new();
        let (sheet, bold) = (workbook.add_worksheet_with_constant_memory()?, Format::new().set_bold());
        let _keeps_its_default_name = sheet.set_name(&spec.name).is_err();
        sheet.set_freeze_panes(1, 0)?;
        let columns = Column::all_of(spec)?;
        for (index, column) in (0..).zip(&columns) {
            let least = if matches!(column.ty, Type::Timestamp | Type::TimestampTz) { 20 } else { 12 };
            sheet.set_column_width(index, (column.name.chars().count() + 2).clamp(least, 60) as f64)?;
            sheet.write_string_with_format(0, index, &column.name, &bold)?;
        }
        let formats: Vec<_> = columns.iter().map(|column| shown_as(column.ty)).collect();
        Ok(Sheet { workbook, columns: columns.into_iter().zip(formats).collect(), row: 0 })
    }
}

impl Writer for Sheet {
    fn row(&mut self, _: usize, values: &[Value], _: &mut Output) -> Result<(), Fault> {
        self.row += 1;
        let (sheet, row) = (self.workbook.worksheet_from_index(0)?, self.row);
        for (index, ((column, format), value)) in (0..).zip(self.columns.iter().zip(values)) {
            match (value, as_number(value)) {
                (Value::Null, _) => continue,
                (Value::Boolean(flag), _) => sheet.write_boolean(row, index, *flag)?,
                (_, Some(number)) => sheet.write_number_with_format(row, index, number, format)?,
                (_, None) => {
                    let mut text = Vec::new();
                    column.spell(value, ' ', &mut text)?;
                    let text = String::from_utf8_lossy(&text);
                    if text.encode_utf16().count() > CELL_CHARACTERS {
                        let reason = format!("is longer than the {CELL_CHARACTERS} characters of a cell");
                        return Err(column.cannot_hold(value, &reason, "cut it with `left`, or write CSV"));
                    }
                    sheet.write_string(row, index, text)?
                }
            };
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Output) -> Result<(), Fault> {
        Ok(self.workbook.save_to_writer(out)?)
    }
}

/// None for text, and for a value that a number cell would change: that is written as text, whole.
fn as_number(value: &Value) -> Option<f64> {
    let short = |units: i128| units.unsigned_abs() < 10_u128.pow(15);
    match value {
        Value::Integer(number) if short((*number).into()) => Some(*number as f64),
        Value::Decimal(number) if number.units.unsigned_abs().to_string().trim_end_matches('0').len() <= 15 => {
            number.to_string().parse().ok()
        }
        Value::Float(number) if number.is_finite() => Some(*number),
        Value::Date(date) => day_number(date.and_time(NaiveTime::MIN)),
        Value::Timestamp(moment) => day_number(*moment),
        _ => None,
    }
}

fn shown_as(ty: Type) -> Format {
    Format::new().set_num_format(match ty {
        Type::Date => "yyyy-mm-dd".into(),
        Type::Timestamp | Type::TimestampTz => "yyyy-mm-dd hh:mm:ss".into(),
        _ if ty.scale() > 0 => format!("0.{}", "0".repeat(ty.scale().min(30).into())),
        _ if ty.is_exact() => "0".into(),
        _ => "General".into(),
    })
}

impl From<XlsxError> for Fault {
    fn from(error: XlsxError) -> Self {
        match error {
            XlsxError::RowColumnLimitError => Fault::Refused(
                Failure::new(Code::TooLarge, "a sheet holds no more than 1,048,575 records of 16,384 fields")
                    .help("write CSV"),
            ),
            other => Fault::Io(io::Error::other(other.to_string())),
        }
    }
}
