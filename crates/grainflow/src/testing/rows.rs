//! Compares the rows that a node has with those that a test expects.

use grainflow_compiler::Diagnostic;
use grainflow_compiler::catalog::TableName;
use grainflow_compiler::syntax::{ExpectedRow, Name};
use grainflow_engine::Transaction;
use grainflow_types::{Code, Type, Value, nearest, read_value};

use crate::error::Error;
use crate::flow::Flow;

pub(super) struct Found {
    columns: Vec<(String, Type)>,
    rows: Vec<Vec<Value>>,
    /// Tables promise no order.
    is_ordered: bool,
}

impl Found {
    pub fn stored(transaction: &mut Transaction, table: &TableName) -> Result<Found, Error> {
        let mut rows = Vec::new();
        let columns = transaction.read_table(table, &mut |row| {
            rows.push(row.to_vec());
            Ok(())
        })?;
        Ok(Found { columns, rows, is_ordered: false })
    }

    pub fn previewed(flow: &Flow, node: &str) -> Result<Found, Error> {
        let preview = flow.preview(node, None)?;
        Ok(Found { columns: preview.columns().to_vec(), rows: preview.rows()?, is_ordered: true })
    }

    /// A diff, unless the rows are the expected ones. Only the columns that some expected row names
    /// count, and a row that leaves one of those out expects NULL there.
    pub fn compare(&self, node: &Name, expected: &[ExpectedRow]) -> Result<Option<String>, Box<Diagnostic>> {
        let mut is_named = vec![expected.iter().all(Vec::is_empty); self.columns.len()];
        let mut wanted = Vec::new();
        for row in expected {
            let mut values = vec![Value::Null; self.columns.len()];
            for (name, text) in row {
                let place = self.place_of(node, name)?;
                is_named[place] = true;
                let Some(text) = text else { continue };
                values[place] = read(&text.value, self.columns[place].1).map_err(|reason| {
                    Diagnostic::error(Code::TypeMismatch, reason).label(text.span, "the column cannot hold this")
                })?;
            }
            wanted.push(values);
        }
        let [wanted, found] = [&wanted, &self.rows].map(|rows| self.lines(rows, &is_named));
        Ok((wanted != found).then(|| {
            format!("`{}` has other rows (- expected, + found):\n{}", node.text, super::diff(&wanted, &found))
        }))
    }

    fn place_of(&self, node: &Name, column: &Name) -> Result<usize, Box<Diagnostic>> {
        let names = || self.columns.iter().map(|(name, _)| name.as_str());
        names().position(|name| column.means(name)).ok_or_else(|| {
            let help = match nearest(&column.text, names()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => format!("it has {}", names().collect::<Vec<_>>().join(", ")),
            };
            let error =
                Diagnostic::error(Code::UnknownName, format!("`{}` has no column `{}`", node.text, column.text));
            error.label(column.span, "").help(help).into()
        })
    }

    /// A row to a line, as a test file would spell it.
    fn lines(&self, rows: &[Vec<Value>], is_named: &[bool]) -> String {
        let line = |row: &Vec<Value>| {
            let cells = self.columns.iter().zip(row).zip(is_named).filter(|(_, is_named)| **is_named);
            let cells: Vec<_> =
                cells.map(|(((name, ty), value), _)| format!("{name}: {}", spell(value, *ty))).collect();
            format!("{{ {} }}\n", cells.join(", "))
        };
        let mut lines: Vec<_> = rows.iter().map(line).collect();
        if !self.is_ordered {
            lines.sort();
        }
        lines.concat()
    }
}

fn read(text: &str, ty: Type) -> Result<Value, String> {
    match ty {
        Type::Text | Type::Json => Ok(Value::Text(text.to_owned())),
        Type::Decimal { scale, .. } => read_value(text, Type::Decimal { precision: Type::MAX_PRECISION, scale }),
        _ => read_value(text, ty),
    }
}

/// Equal values get equal spellings: the engines differ in a float's last digit, and in the layout of JSON.
fn spell(value: &Value, ty: Type) -> String {
    match value {
        Value::Null => "null".to_owned(),
        Value::Float(number) => format!("{:.14e}", number + 0.0).parse().unwrap_or(*number).to_string(),
        Value::Text(text) => {
            let document = serde_json::from_str(text).ok().filter(|_| ty == Type::Json);
            let mut document = document.unwrap_or_else(|| serde_json::Value::from(text.as_str()));
            document.sort_all_objects();
            document.to_string()
        }
        _ => value.to_string(),
    }
}
