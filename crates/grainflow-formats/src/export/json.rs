//! Writes JSON and JSON Lines, a record on each line.

use std::io::{self, Write};

use grainflow_types::{ExportSpec, Format, Type, Value};

use super::tree::{Marks, Syntax, TreeWriter};
use super::{Column, Fault, Output};

pub fn writer(spec: &ExportSpec) -> TreeWriter {
    let (all, each) = match spec.format {
        Format::Jsonl => (["", "", ""], ["", "", "\n"]),
        _ => (["[", ",", "\n]\n"], ["\n", "", ""]),
    };
    TreeWriter::new(&Json, &spec.fields, all.map(String::from), each.map(String::from), write_value)
}

struct Json;

impl Syntax for Json {
    fn field(&self, name: &str) -> Marks {
        [format!("{}:", serde_json::Value::from(name)), String::new(), String::new()]
    }

    fn record(&self) -> Marks {
        ["{", ",", "}"].map(String::from)
    }

    fn collection(&self, name: &str) -> (Marks, Marks) {
        let [key, ..] = self.field(name);
        ([key + "[", ",".into(), "]".into()], Marks::default())
    }
}

fn write_value(column: &Column, value: &Value, out: &mut Output) -> Result<(), Fault> {
    match value {
        Value::Null => out.write_all(b"null")?,
        Value::Text(json) if column.ty == Type::Json => write_compact(json, out)?,
        Value::Text(text) => serde_json::to_writer(out, text).map_err(io::Error::from)?,
        Value::Date(_) | Value::Timestamp(_) => {
            out.write_all(b"\"")?;
            column.spell(value, 'T', out)?;
            out.write_all(b"\"")?;
        }
        _ => column.spell(value, 'T', out)?,
    }
    Ok(())
}

/// Leaves out the space between tokens, which may hold line ends. Numbers keep their spelling.
fn write_compact(json: &str, out: &mut Output) -> io::Result<()> {
    let (mut in_string, mut escaped) = (false, false);
    let mut pieces = json.as_bytes().split(|&byte| {
        in_string ^= byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        !in_string && byte.is_ascii_whitespace()
    });
    pieces.try_for_each(|piece| out.write_all(piece))
}
