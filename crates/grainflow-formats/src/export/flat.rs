//! Writes CSV and fixed-width text.

use std::io::{self, Write};

use grainflow_types::{ExportSpec, Value};

use super::{Column, Fault, Output, Writer, unsuited};
use crate::rows::csv::is_tsv;

pub struct Csv {
    columns: Vec<Column>,
    delimiter: u8,
    cell: Vec<u8>,
}

impl Csv {
    pub fn start(spec: &ExportSpec, out: &mut Output) -> Result<Self, Fault> {
        let delimiter = if is_tsv(&spec.path.to_string_lossy()) { b'\t' } else { b',' };
        let mut csv = Csv { columns: Column::all_of(spec)?, delimiter, cell: Vec::new() };
        let header: Vec<_> = spec.fields.iter().map(|field| Value::Text(field.name.clone())).collect();
        csv.row(0, &header, out)?;
        Ok(csv)
    }

    /// `blank_row` quotes a cell so that its row is not taken for an empty line.
    fn write_cell(&self, blank_row: bool, out: &mut Output) -> io::Result<()> {
        if !blank_row && !self.cell.iter().any(|&byte| byte == self.delimiter || matches!(byte, b'"' | b'\n' | b'\r')) {
            return out.write_all(&self.cell);
        }
        for piece in self.cell.split(|&byte| byte == b'"') {
            [b"\"", piece, b"\""].iter().try_for_each(|part| out.write_all(part))?;
        }
        Ok(())
    }
}

impl Writer for Csv {
    fn row(&mut self, _: usize, values: &[Value], out: &mut Output) -> Result<(), Fault> {
        let blank =
            |value: &Value| matches!(value, Value::Text(text) if text.trim_ascii().is_empty()) || *value == Value::Null;
        let blank_row = values.iter().all(blank);
        for (index, (column, value)) in self.columns.iter().zip(values).enumerate() {
            if index > 0 {
                out.write_all(&[self.delimiter])?;
            }
            self.cell.clear();
            column.spell(value, ' ', &mut self.cell)?;
            self.write_cell(blank_row && (values.len() == 1 || !self.cell.is_empty()), out)?;
        }
        Ok(out.write_all(b"\n")?)
    }

    fn finish(&mut self, _: &mut Output) -> Result<(), Fault> {
        Ok(())
    }
}

/// Numbers stand at the right of their place, and all else at the left.
pub struct Fixed {
    columns: Vec<(Column, usize)>,
    cell: Vec<u8>,
}

impl Fixed {
    pub fn start(spec: &ExportSpec) -> Result<Self, Fault> {
        if spec.widths.len() != spec.fields.len() {
            return Err(unsuited(format!("there are {} widths for {} fields", spec.widths.len(), spec.fields.len())));
        }
        Ok(Fixed {
            columns: Column::all_of(spec)?.into_iter().zip(spec.widths.iter().copied()).collect(),
            cell: Vec::new(),
        })
    }
}

impl Writer for Fixed {
    fn row(&mut self, _: usize, values: &[Value], out: &mut Output) -> Result<(), Fault> {
        for ((column, width), value) in self.columns.iter().zip(values) {
            self.cell.clear();
            column.spell(value, ' ', &mut self.cell)?;
            if self.cell.iter().any(|byte| matches!(byte, b'\n' | b'\r')) {
                return Err(column.cannot_hold(value, "holds a line end", "remove it with `replace`, or write CSV"));
            }
            let Some(room) = width.checked_sub(String::from_utf8_lossy(&self.cell).chars().count()) else {
                let reason = format!("is wider than its {width} characters");
                return Err(column.cannot_hold(value, &reason, "widen the field, or cut the value with `left`"));
            };
            let filled = self.cell.len();
            self.cell.resize(filled + room, b' ');
            if column.ty.is_number() {
                self.cell.rotate_left(filled);
            }
            out.write_all(&self.cell)?;
        }
        Ok(out.write_all(b"\n")?)
    }

    fn finish(&mut self, _: &mut Output) -> Result<(), Fault> {
        Ok(())
    }
}
