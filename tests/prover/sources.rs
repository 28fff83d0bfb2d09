//! Tiny sources: flat or trees, written in the flow or stored in tables.

use serde_json::{Map, Value, json};

use super::generator::Generator;

/// With more, a sum of tokens could overflow.
const MOST_TOKENS: u32 = 26;

/// The records at one place in a source. Their fields are a key, and `j`, `g` and `m` with the label.
struct Layout {
    label: String,
    key: String,
    /// The data makes `key`, or `key` with `j`, a key.
    unique: Vec<String>,
    single: bool,
    collections: Vec<Layout>,
}

impl Generator {
    pub fn add_sources(&mut self) {
        for name in ["a", "b", "c"].into_iter().take(self.any(&[1, 2, 2, 2, 3])) {
            let depth = match name {
                "a" if self.deep => 2,
                "a" => self.any(&[0, 1, 1, 2]),
                _ => self.any(&[0, 0, 1]),
            };
            let layout = self.layout(name, "k", depth);
            let mut source = json!({ "fields": self.declare(&layout) });
            let mut rows = self.records(&layout, 4);
            if self.one_in(5) {
                self.add_repeats(name, &mut source, &mut rows);
            }
            let claimed = self.claimed_key(&layout);
            let stored = self.one_in(if self.deep { 2 } else { 3 });
            let constrained = stored && !layout.unique.is_empty() && self.one_in(2);
            if let Some(key) = claimed.filter(|_| !constrained) {
                source["key"] = key;
            }
            if stored {
                let columns = self.columns(&source["fields"], constrained.then_some(&layout.unique));
                self.case.0["tables"][name] = json!({ "columns": columns, "rows": rows });
                let (key, read) = if self.one_in(6) { ("query", "select * from ") } else { ("table", "") };
                source[key] = json!(format!("{read}{name}"));
            } else {
                source["rows"] = json!(rows);
            }
            self.case.0["sources"][name] = source;
        }
    }

    fn layout(&mut self, label: &str, key: &str, depth: usize) -> Layout {
        let parts = [key.to_owned(), format!("j{label}")];
        let labels = ["p", "q"].into_iter().take(if depth == 0 { 0 } else { self.random.usize(1..3) });
        let collection = |(index, letter)| {
            let label = format!("{label}{letter}");
            self.layout(&label, &format!("k{label}"), if index == 0 { depth - 1 } else { 0 })
        };
        Layout {
            collections: labels.enumerate().map(collection).collect(),
            label: label.to_owned(),
            key: key.to_owned(),
            unique: parts[..self.any(&[0, 0, 1, 1, 1, 2])].to_vec(),
            single: self.one_in(6),
        }
    }

    fn declare(&mut self, layout: &Layout) -> Value {
        let label = &layout.label;
        let mut fields = json!({ &layout.key: "integer", format!("j{label}"): "integer", format!("g{label}"): "text" });
        fields[self.token_field(label)] = json!("integer");
        if self.one_in(8) {
            fields[&layout.key] = json!("decimal(4,1)");
        }
        if layout.single {
            fields[format!("u{label}")] = json!({ "one": { format!("ju{label}"): "integer" } });
        }
        for collection in &layout.collections {
            fields[&collection.label] = json!({ "many": self.declare(collection) });
            if let Some(key) = self.claimed_key(collection) {
                fields[&collection.label]["key"] = key;
            }
        }
        fields
    }

    /// Now and then the claim is one that the data need not keep.
    fn claimed_key(&mut self, layout: &Layout) -> Option<Value> {
        match layout.unique.is_empty() {
            true => self.one_in(20).then(|| json!([layout.key])),
            false => (!self.one_in(6)).then(|| json!(layout.unique)),
        }
    }

    fn records(&mut self, layout: &Layout, most: usize) -> Vec<Value> {
        let label = &layout.label;
        let mut records: Vec<Value> = Vec::new();
        for _ in 0..self.random.usize(..=most).max(self.random.usize(..=most)) {
            let mut record =
                json!({ format!("g{label}"): self.any(&[Some("x"), Some("x"), Some("X"), Some("z"), None]) });
            for (name, values) in [(layout.key.clone(), 3), (format!("j{label}"), 2)] {
                let is_null = !layout.unique.contains(&name) && self.one_in(4);
                record[name] = json!((!is_null).then(|| self.random.i64(1..=values)));
            }
            let same_key = |known: &Value| layout.unique.iter().all(|name| known[name] == record[name]);
            if !layout.unique.is_empty() && records.iter().any(same_key) {
                continue;
            }
            record[format!("m{label}")] = self.token();
            if layout.single {
                record[format!("u{label}")] = self.any(&[json!(null), json!({ format!("ju{label}"): 1 })]);
            }
            for collection in &layout.collections {
                record[&collection.label] = json!(self.records(collection, 2));
            }
            records.push(record);
        }
        records
    }

    /// Gives all the rows with one `j` the same token. Now and then one differs.
    fn add_repeats(&mut self, label: &str, source: &mut Value, rows: &mut [Value]) {
        let (per, field) = (format!("j{label}"), self.token_field(&format!("r{label}")));
        let mut tokens = Map::new();
        for row in rows {
            let token = tokens.entry(row[&per].to_string()).or_insert_with(|| self.token()).clone();
            row[&field] = if self.one_in(20) { self.token() } else { token };
        }
        source["fields"][&field] = json!("integer");
        source["repeats"] = json!([{ "per": [per], "fields": [field] }]);
    }

    fn columns(&mut self, fields: &Value, key: Option<&Vec<String>>) -> String {
        let column = |(name, ty): (&String, &Value)| match ty.as_str() {
            Some("text") => format!("{name} text"),
            Some("integer") => format!("{name} bigint"),
            Some(other) => format!("{name} {other}"),
            None => format!("{name} JSON"),
        };
        let columns = fields.as_object().unwrap().iter().map(column);
        let constraint = key.map(|key| format!("{} ({})", self.any(&["primary key", "unique"]), key.join(", ")));
        columns.chain(constraint).collect::<Vec<_>>().join(", ")
    }

    fn token_field(&mut self, label: &str) -> String {
        self.origins.insert(format!("m{label}"), 1 << self.origins.len());
        format!("m{label}")
    }

    fn token(&mut self) -> Value {
        self.tokens += 1;
        json!((self.tokens <= MOST_TOKENS).then(|| 1_i64 << (2 * self.tokens - 2)))
    }
}
