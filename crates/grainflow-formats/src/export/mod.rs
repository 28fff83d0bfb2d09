//! File targets.

mod flat;
mod json;
mod place;
mod tree;
mod workbook;
mod xml;

use std::io::{self, Write};

use grainflow_types::{Code, ExportKind, ExportSpec, Failure, Format, Type, Value};

use crate::records::excerpt;
use place::Output;
pub use place::Written;

/// Writes one file target beside its place. Dropping it removes what was written.
pub struct Export {
    writer: Box<dyn Writer + Send>,
    output: Output,
    name: String,
    records: u64,
}

trait Writer {
    fn row(&mut self, node: usize, values: &[Value], out: &mut Output) -> Result<(), Fault>;

    fn finish(&mut self, out: &mut Output) -> Result<(), Fault>;
}

enum Fault {
    Io(io::Error),
    Refused(Failure),
}

impl Export {
    pub fn create(spec: &ExportSpec) -> Result<Export, Failure> {
        let mut output = Output::create(spec)?;
        let out = &mut output;
        let writer: Result<Box<dyn Writer + Send>, Fault> = match spec.format {
            Format::Csv => flat::Csv::start(spec, out).map(|writer| Box::new(writer) as _),
            Format::Fixed => flat::Fixed::start(spec).map(|writer| Box::new(writer) as _),
            Format::Excel => workbook::Sheet::start(spec).map(|writer| Box::new(writer) as _),
            Format::Json | Format::Jsonl => Ok(Box::new(json::writer(spec))),
            Format::Xml => xml::writer(spec).map(|writer| Box::new(writer) as _),
            Format::Cobol => Err(unsuited("a COBOL file cannot be a target".into())),
        };
        let writer = writer.map_err(|fault| fault.into_failure(&output, format!("target `{}`", spec.name)))?;
        Ok(Export { writer, output, name: spec.name.clone(), records: 0 })
    }

    /// Takes the next row of the stream that [`grainflow_types::ExportKind`] describes.
    pub fn row(&mut self, node: usize, values: &[Value]) -> Result<(), Failure> {
        self.records += u64::from(node == 0);
        self.writer.row(node, values, &mut self.output).map_err(|fault| self.failure(fault))
    }

    pub fn finish(mut self) -> Result<Written, Failure> {
        self.writer.finish(&mut self.output).map_err(|fault| self.failure(fault))?;
        self.output.finish()
    }

    fn failure(&self, fault: Fault) -> Failure {
        fault.into_failure(&self.output, format!("record {} of target `{}`", self.records, self.name))
    }
}

impl Fault {
    fn into_failure(self, output: &Output, place: String) -> Failure {
        match self {
            Fault::Io(error) => output.unwritable(&error),
            Fault::Refused(failure) => failure.at(place),
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Fault::Io(error)
    }
}

/// A value of a record.
#[derive(Clone)]
struct Column {
    name: String,
    ty: Type,
}

impl Column {
    fn all_of(spec: &ExportSpec) -> Result<Vec<Column>, Fault> {
        let columns = spec.fields.iter().map(|field| match field.kind {
            ExportKind::Value(ty) => Ok(Column { name: field.name.clone(), ty }),
            _ => Err(unsuited(format!("`{}` is no plain value, and only JSON and XML keep a tree", field.name))),
        });
        columns.collect()
    }

    /// Writes a value as the readers take it back. NULL is nothing. `joint` stands between a date and its time.
    fn spell(&self, value: &Value, joint: char, out: &mut impl Write) -> Result<(), Fault> {
        match value {
            Value::Null => {}
            Value::Text(text) => out.write_all(text.as_bytes())?,
            Value::Float(number) if !number.is_finite() => {
                return Err(self.cannot_hold(value, "is not a finite number", "filter such records out"));
            }
            Value::Float(number) if *number != 0.0 && !(1e-7..1e21).contains(&number.abs()) => {
                write!(out, "{number:e}")?
            }
            Value::Timestamp(_) => {
                let zone = if self.ty == Type::TimestampTz { "Z" } else { "" };
                write!(out, "{}{zone}", value.to_string().replace(' ', joint.encode_utf8(&mut [0; 4])))?;
            }
            _ => write!(out, "{value}")?,
        }
        Ok(())
    }

    fn cannot_hold(&self, value: &Value, reason: &str, help: &str) -> Fault {
        let message = format!("field `{}`: `{}` {reason}", self.name, excerpt(&value.to_string()));
        Fault::Refused(Failure::new(Code::BadValue, message).help(help))
    }
}

fn unsuited(message: String) -> Fault {
    Fault::Refused(Failure::new(Code::TargetMismatch, message))
}
