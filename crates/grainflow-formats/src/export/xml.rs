//! Writes XML: an element for the target, a `record` in it on each line, and an element for each field or item.

use std::io::Write;

use grainflow_types::{ExportField, ExportKind, ExportSpec, Value};

use super::tree::{Marks, Syntax, TreeWriter};
use super::{Column, Fault, Output, unsuited};

pub fn writer(spec: &ExportSpec) -> Result<TreeWriter, Fault> {
    check_names(&spec.fields)?;
    let [open, _, close] = Xml.field(if is_name(&spec.name) { &spec.name } else { "records" });
    let all = [format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{open}\n"), String::new(), close + "\n"];
    Ok(TreeWriter::new(&Xml, &spec.fields, all, ["  <record>", "", "</record>\n"].map(String::from), write_value))
}

struct Xml;

impl Syntax for Xml {
    fn field(&self, name: &str) -> Marks {
        [format!("<{name}>"), String::new(), format!("</{name}>")]
    }

    fn record(&self) -> Marks {
        Marks::default()
    }

    fn collection(&self, name: &str) -> (Marks, Marks) {
        (Marks::default(), self.field(name))
    }
}

fn write_value(column: &Column, value: &Value, out: &mut Output) -> Result<(), Fault> {
    let Value::Text(text) = value else { return column.spell(value, 'T', out) };
    let mut plain = 0;
    for (at, character) in text.char_indices() {
        let escape = match character {
            '<' => "&lt;",
            '>' => "&gt;",
            '&' => "&amp;",
            // A parser would turn it into a line feed.
            '\r' => "&#13;",
            '\t' | '\n' => continue,
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => {
                return Err(column.cannot_hold(
                    value,
                    "holds a character that XML forbids",
                    "remove it, or write JSON",
                ));
            }
            _ => continue,
        };
        write!(out, "{}{escape}", &text[plain..at])?;
        plain = at + 1;
    }
    Ok(out.write_all(&text.as_bytes()[plain..])?)
}

fn check_names(fields: &[ExportField]) -> Result<(), Fault> {
    fields.iter().try_for_each(|field| match &field.kind {
        _ if !is_name(&field.name) => {
            Err(unsuited(format!("`{}` cannot be the name of an XML element; rename it in `fields`", field.name)))
        }
        ExportKind::One(inner) | ExportKind::Many(inner) => check_names(inner),
        ExportKind::Value(_) | ExportKind::List(_) => Ok(()),
    })
}

fn is_name(name: &str) -> bool {
    let starts = |c: char| c == '_' || c.is_ascii_alphabetic() || c >= 'À' && c.is_alphabetic();
    name.starts_with(starts) && name.chars().all(|c| starts(c) || c.is_ascii_digit() || c == '-' || c == '.')
}
