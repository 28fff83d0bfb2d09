//! Records written in the flow, as JSON text. A number keeps its digits, and never becomes a float.

use crate::syntax::parser::{Parser, syntax};
use crate::syntax::yaml::{Kind, Node};

impl Parser<'_> {
    pub fn rows(&mut self, node: &Node) -> String {
        if node.scalar().is_some() {
            self.report(
                syntax("`rows` takes a list of records")
                    .label(node.span, "")
                    .help("write it as in `[{id: 1}, {id: 2}]`"),
            );
        }
        let mut json = String::new();
        // One record to a line, so that a message about line N is about the Nth record.
        self.json_list(node.items(), ",\n", &mut json);
        json
    }

    fn json_list(&mut self, items: &[Node], separator: &str, json: &mut String) {
        json.push('[');
        for (place, item) in items.iter().enumerate() {
            json.push_str(if place == 0 { "" } else { separator });
            self.json(item, json);
        }
        json.push(']');
    }

    pub fn json(&mut self, node: &Node, json: &mut String) {
        match &node.kind {
            _ if node.is_null() => json.push_str("null"),
            Kind::Scalar(text, _) => match node.plain() {
                Some("true" | "True" | "TRUE") => json.push_str("true"),
                Some("false" | "False" | "FALSE") => json.push_str("false"),
                Some(plain) if is_json_number(plain) => json.push_str(plain),
                _ => json.push_str(&string(text)),
            },
            Kind::List(items) => self.json_list(items, ",", json),
            Kind::Map(_) => {
                json.push('{');
                for (place, (key, value)) in self.entries(node, "a record").unwrap_or_default().into_iter().enumerate()
                {
                    self.check_has_colon(key, value);
                    json.extend([if place == 0 { "" } else { "," }, &string(key.scalar().unwrap_or("")), ":"]);
                    self.json(value, json);
                }
                json.push('}');
            }
        }
    }

    /// To YAML, `{name: Smith, John}` has a second key, and half of the name would be lost.
    fn check_has_colon(&mut self, key: &Node, value: &Node) {
        let after = self.files.text(key.span.file).get(key.span.end as usize..).unwrap_or("");
        if key.bracketed && value.is_blank() && !after.trim_start().starts_with(':') {
            let error = syntax("YAML reads this as a key without a value").label(key.span, "");
            self.report(error.help("put a value that holds a comma in quotes, and a space after each colon"));
        }
    }
}

fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Other spellings, such as `007` or `+1`, stay text, which is read by the field's type.
fn is_json_number(text: &str) -> bool {
    text.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}
