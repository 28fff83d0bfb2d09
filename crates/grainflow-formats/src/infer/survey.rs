//! What lies at each path of some JSON or XML records, and the fields that read it all.

use std::collections::HashMap;

use grainflow_types::Type;

use super::column::Column;
use super::{Found, FoundKind};
use crate::names::loose;
use crate::tree::tape::{Kind, Tree};

/// An object with more keys than this uses them as data.
const MAX_KEYS: usize = 1000;
/// Below this depth JSON is kept whole.
const MAX_DEPTH: usize = 24;
/// These tell a validator how to read the document, and are no data.
const XML_DIRECTIONS: [&str; 3] = ["@schemaLocation", "@noNamespaceSchemaLocation", "@nil"];

/// All that one path leads to.
pub struct Survey {
    pub name: String,
    pub children: Vec<Survey>,
    by_name: HashMap<String, usize>,
    column: Column,
    /// Values, objects and elements, counting each entry of an array.
    pub count: u64,
    objects: u64,
    /// How many of the parent's objects hold it, and the last one that did.
    held_by: u64,
    last_holder: u64,
    /// An array, or an element that comes twice.
    pub repeats: bool,
    /// In JSON: outside an array, and as a plain value.
    is_lone: bool,
    is_plain: bool,
    is_xml: bool,
    /// Why no layout describes it.
    irregular: Option<&'static str>,
}

impl Survey {
    pub fn new(name: &str, is_first: bool) -> Survey {
        Survey {
            name: name.to_owned(),
            children: Vec::new(),
            by_name: HashMap::new(),
            column: Column::new(name, is_first),
            count: 0,
            objects: 0,
            held_by: 0,
            last_holder: 0,
            repeats: false,
            is_lone: false,
            is_plain: false,
            is_xml: false,
            irregular: None,
        }
    }

    /// Takes a record, a value, or an entry of an array.
    pub fn add(&mut self, tree: &Tree, index: usize, depth: usize) {
        let item = tree.item(index);
        self.count += 1;
        match item.kind {
            Kind::Null => {}
            Kind::Array => self.irregular = Some("arrays inside arrays"),
            Kind::Object if depth >= MAX_DEPTH => self.irregular = Some("nested too deeply for tables"),
            Kind::Object => self.add_members(tree, index, depth),
            Kind::Leaf | Kind::Branch => {
                self.is_xml = true;
                self.column.add(tree.text(item.text));
                self.add_members(tree, index, depth);
            }
            Kind::String | Kind::BrokenString => self.column.add_quoted(tree.text(item.text)),
            Kind::Number | Kind::Boolean => self.column.add(tree.text(item.text)),
        }
        self.is_plain |= matches!(item.kind, Kind::String | Kind::BrokenString | Kind::Number | Kind::Boolean);
    }

    fn add_members(&mut self, tree: &Tree, index: usize, depth: usize) {
        self.objects += 1;
        for member in tree.children(index) {
            let (name, kind) = (tree.text(tree.item(member).name), tree.item(member).kind);
            if self.is_xml && XML_DIRECTIONS.contains(&name) {
                continue;
            }
            if !self.is_xml
                && (self.children.len() > MAX_KEYS || name.contains('/') || ["", "."].contains(&name.trim()))
            {
                self.irregular = Some("its keys are data");
                return;
            }
            let place = self.by_name.get(name).copied().unwrap_or_else(|| {
                self.by_name.insert(name.to_owned(), self.children.len());
                self.children.push(Survey::new(name, self.children.is_empty()));
                self.children.len() - 1
            });
            let child = &mut self.children[place];
            match std::mem::replace(&mut child.last_holder, self.objects) == self.objects {
                true if self.is_xml => child.repeats = true,
                true => self.irregular = Some("a key comes twice"),
                false => child.held_by += 1,
            }
            if kind == Kind::Array {
                child.repeats = true;
                tree.children(member).for_each(|entry| child.add(tree, entry, depth + 1));
            } else {
                child.is_lone |= !self.is_xml && kind != Kind::Null;
                child.add(tree, member, depth + 1);
            }
        }
    }

    /// The path of the records inside wrappers that hold nothing else, and those records.
    pub fn unwrapped(&self) -> (Vec<&str>, &Survey) {
        let (mut path, mut records) = (Vec::new(), self);
        while let [only] = &records.children[..]
            && records.count == 1
            && records.column.is_empty()
            && records.oddity().or(only.oddity()).is_none()
            && !only.children.is_empty()
        {
            path.push(only.name.as_str());
            records = only;
        }
        (path, records)
    }

    /// The fields of a record that lies here.
    pub fn fields(&self) -> Vec<Found> {
        if let Some(why) = self.oddity() {
            return vec![Found { note: Some(why.into()), ..Found::of_type("value", ".", Type::Json) }];
        }
        let has_value = !self.column.is_empty() || self.children.is_empty() && self.count > 0;
        let mut fields: Vec<_> =
            has_value.then(|| self.column.field("value", ".", self.count, None)).into_iter().collect();
        let mut spellings = HashMap::<String, usize>::new();
        self.children.iter().for_each(|child| *spellings.entry(loose(&child.name).collect()).or_default() += 1);
        for child in &self.children {
            let is_optional = child.held_by < self.objects;
            // Where one spelling is absent, its field reads the other.
            let is_confused = is_optional && spellings.get(&loose(&child.name).collect::<String>()) > Some(&1);
            let found = match is_confused && !child.is_xml {
                true if child.objects > 0 || child.repeats => {
                    vec![Found::of_type(&child.name, &child.name, Type::Json)]
                }
                true => vec![Found::of_type(&child.name, &child.name, Type::Text)],
                false => child.as_member(self.count),
            };
            fields.extend(found.into_iter().map(|field| Found { optional: field.optional || is_optional, ..field }));
        }
        fields
    }

    /// The fields that read it in a parent that has `records` records.
    fn as_member(&self, records: u64) -> Vec<Found> {
        let name = self.name.as_str();
        let never_filled =
            (self.count == 0 || self.objects > 0 && !self.is_xml && self.children.is_empty()).then_some("always empty");
        if let Some(why) = self.oddity().or(never_filled) {
            return vec![Found { note: Some(why.into()), ..Found::of_type(name, name, Type::Json) }];
        }
        if self.repeats {
            return vec![Found::new(name, name, FoundKind::Many(self.fields()))];
        }
        if self.children.is_empty() {
            return vec![self.column.field(name, name, records, None)];
        }
        let mut fields = self.fields();
        let has_only_attributes = self.is_xml && self.children.iter().all(|child| child.name.starts_with('@'));
        if fields.len() > 1 && !has_only_attributes {
            return vec![Found::new(name, name, FoundKind::One(fields))];
        }
        // A record of one field, or an element with its attributes, reads better as paths.
        for field in &mut fields {
            // As `Entries` is around each `Entry`.
            let stem = field.name.to_lowercase();
            let is_wrapped_list =
                matches!(field.kind, FoundKind::Many(_)) && name.to_lowercase().contains(stem.trim_end_matches('y'));
            field.name =
                if field.at == "." || is_wrapped_list { name.to_owned() } else { format!("{name} {}", field.name) };
            field.at = if field.at == "." { name.to_owned() } else { format!("{name}/{}", field.at) };
            if let FoundKind::Value { likely_key, .. } = &mut field.kind {
                *likely_key &= self.count == records;
            }
        }
        fields
    }

    /// Why this JSON is kept whole.
    fn oddity(&self) -> Option<&'static str> {
        let is_data = |child: &Survey| child.name.starts_with(|first: char| first.is_ascii_digit());
        match self.irregular {
            _ if self.is_xml => None,
            Some(why) => Some(why),
            None if self.repeats && self.is_lone => Some("sometimes an array, and sometimes not"),
            None if self.is_plain && self.objects > 0 => Some("sometimes an object, and sometimes not"),
            None => (self.children.len() >= 10 && self.children.iter().all(is_data)).then_some("its keys are data"),
        }
    }
}
