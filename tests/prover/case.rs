//! A flow with the tables that it reads, as data that can be printed and shrunk.

use std::fmt;

use serde_json::{Value, json};

/// The top-level keys of a flow, and `tables`: each with its `columns` in SQL, and its `rows`.
#[derive(Clone)]
pub struct Case(pub Value);

impl Case {
    pub fn parse(text: &str) -> Case {
        Case(serde_saphyr::from_str(text).unwrap())
    }

    pub fn section(&self, name: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.0[name].as_object().into_iter().flatten()
    }

    /// The keys of its steps and targets, and the types of its joins.
    pub fn options(&self) -> impl Iterator<Item = &str> {
        let entries = self.section("steps").chain(self.section("targets"));
        let options = entries.flat_map(|(_, body)| body.as_object().into_iter().flatten());
        options.map(|(key, value)| value.as_str().filter(|_| key == "type").unwrap_or(key))
    }

    pub fn flow(&self) -> String {
        self.sections(&["sources", "steps", "targets"])
    }

    /// The flow with every source empty, which is quicker to check.
    pub fn outline(&self) -> Case {
        let mut outline = self.clone();
        for source in outline.0["sources"].as_object_mut().unwrap().values_mut() {
            if let Some(rows) = source.get_mut("rows") {
                *rows = json!([]);
            }
        }
        outline
    }

    /// Statements that make its tables. `json` is the type of a column that holds JSON.
    pub fn setup(&self, json: &str) -> Vec<String> {
        let mut statements = Vec::new();
        for (name, table) in self.section("tables") {
            let columns = table["columns"].as_str().unwrap_or_default().replace("JSON", json);
            statements.push(format!("create table {name} ({columns})"));
            for row in table["rows"].as_array().into_iter().flatten().filter_map(Value::as_object) {
                let names: Vec<_> = row.keys().map(String::as_str).collect();
                let values: Vec<_> = row.values().map(literal).collect();
                statements.push(format!("insert into {name} ({}) values ({})", names.join(", "), values.join(", ")));
            }
        }
        statements
    }

    /// Removes one entry or item after another, for as long as the case `still_fails`.
    pub fn shrink(mut self, mut still_fails: impl FnMut(&Case) -> bool) -> Case {
        let mut shrunk = true;
        while std::mem::take(&mut shrunk) {
            for section in ["targets", "steps", "sources", "tables"] {
                self.shrink_at(&format!("/{section}"), &mut still_fails, &mut shrunk);
            }
        }
        self
    }

    fn shrink_at(&mut self, place: &str, still_fails: &mut impl FnMut(&Case) -> bool, shrunk: &mut bool) {
        for part in self.parts(place).into_iter().rev() {
            let mut smaller = self.clone();
            match smaller.0.pointer_mut(place) {
                Some(Value::Array(items)) => drop(items.remove(part.parse().unwrap())),
                Some(Value::Object(entries)) => drop(entries.remove(&part)),
                _ => {}
            }
            if still_fails(&smaller) {
                (*self, *shrunk) = (smaller, true);
            }
        }
        for part in self.parts(place) {
            self.shrink_at(&format!("{place}/{part}"), still_fails, shrunk);
        }
    }

    /// Without its `repeats`, a source would repeat tokens that the prover cannot know of.
    fn parts(&self, place: &str) -> Vec<String> {
        match self.0.pointer(place) {
            Some(Value::Array(items)) => (0..items.len()).map(|index| index.to_string()).collect(),
            Some(Value::Object(entries)) => {
                entries.keys().filter(|key| !["repeats", "columns", "from"].contains(&key.as_str())).cloned().collect()
            }
            _ => Vec::new(),
        }
    }

    fn sections(&self, names: &[&str]) -> String {
        let section = |name: &&str| {
            let entries: String = self.section(name).map(|(key, body)| format!("  {key}: {}\n", yaml(body))).collect();
            if entries.is_empty() { entries } else { format!("{name}:\n{entries}") }
        };
        names.iter().map(section).collect()
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.sections(&["tables"]), self.flow())
    }
}

fn literal(value: &Value) -> String {
    match value {
        Value::String(text) => format!("'{text}'"),
        Value::Array(_) | Value::Object(_) => format!("'{value}'"),
        other => other.to_string(),
    }
}

/// As JSON, but a name has no quotes, since with them it could be taken for a text.
pub fn yaml(value: &Value) -> String {
    match value {
        Value::String(text) if text.chars().all(|letter| letter.is_alphanumeric() || "._-".contains(letter)) => {
            text.clone()
        }
        Value::Array(items) => format!("[{}]", items.iter().map(yaml).collect::<Vec<_>>().join(", ")),
        Value::Object(entries) => {
            let entries: Vec<_> = entries.iter().map(|(key, value)| format!("{key}: {}", yaml(value))).collect();
            format!("{{ {} }}", entries.join(", "))
        }
        other => other.to_string(),
    }
}
