//! XML's references. Only entities that the document itself spells out are expanded, and only so far.

use std::collections::HashMap;
use std::sync::LazyLock;

use grainflow_types::{Code, Failure};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::BytesRef;
use regex::Regex;

use crate::limits;
use crate::records::excerpt;

const MOST_NESTED: usize = 32;

#[derive(Default)]
pub struct Entities {
    declared: HashMap<String, String>,
    /// The bytes that declared entities have added.
    added: usize,
    /// The bytes of the document so far.
    pub read: usize,
}

impl Entities {
    pub fn declare(&mut self, doctype: &str) {
        static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?s)<!--.*?-->|<!ENTITY\s+([^\s%]+)\s+(?:"([^"]*)"|'([^']*)')"#).expect("a valid expression")
        });
        for found in DECLARATION.captures_iter(doctype) {
            if let (Some(name), Some(text)) = (found.get(1), found.get(2).or(found.get(3))) {
                self.declared.entry(name.as_str().into()).or_insert_with(|| text.as_str().into());
            }
        }
    }

    /// Appends what `&name;` stands for.
    pub fn reference(&mut self, name: &str, out: &mut String) -> Result<(), Failure> {
        self.expansion(out).reference(name, 0)
    }

    /// Appends an attribute's value.
    pub fn attribute(&mut self, value: &str, out: &mut String) -> Result<(), Failure> {
        if value.bytes().any(|byte| byte < b' ') {
            return self.expansion(out).text(&value.replace("\r\n", " ").replace(['\t', '\n', '\r'], " "), 0);
        }
        self.expansion(out).text(value, 0)
    }

    fn expansion<'a>(&'a mut self, out: &'a mut String) -> Expansion<'a> {
        Expansion { declared: &self.declared, added: &mut self.added, most: limits::ENTITY_BYTES + 10 * self.read, out }
    }
}

struct Expansion<'a> {
    declared: &'a HashMap<String, String>,
    added: &'a mut usize,
    most: usize,
    out: &'a mut String,
}

impl Expansion<'_> {
    fn text(&mut self, mut text: &str, depth: usize) -> Result<(), Failure> {
        while let Some((before, rest)) = text.split_once('&') {
            self.out.push_str(before);
            let name;
            (name, text) =
                rest.split_once(';').ok_or_else(|| malformed("a lone `&` must be written `&amp;`".into()))?;
            self.reference(name, depth)?;
        }
        self.out.push_str(text);
        Ok(())
    }

    fn reference(&mut self, name: &str, depth: usize) -> Result<(), Failure> {
        let shown = || format!("`&{};`", excerpt(name));
        if let Some(text) = resolve_xml_entity(name) {
            self.out.push_str(text);
        } else if name.starts_with('#') {
            let character = BytesRef::new(name).resolve_char_ref().ok().flatten();
            self.out.push(character.ok_or_else(|| malformed(format!("{} is no character", shown())))?);
        } else {
            let text = self.declared.get(name).filter(|text| !text.contains('<')).ok_or_else(|| {
                malformed(format!("the document gives no plain text for the entity {}", shown()))
                    .help("external entities are never loaded; write the text itself, or a number such as `&#160;`")
            })?;
            *self.added += text.len() + 1;
            if *self.added > self.most || depth > MOST_NESTED || self.out.len() > limits::RECORD_BYTES {
                return Err(Failure::new(Code::TooLarge, "the document's entities expand to far more than its size"));
            }
            self.text(text, depth + 1)?;
        }
        Ok(())
    }
}

pub fn malformed(what: String) -> Failure {
    Failure::new(Code::BadShape, format!("malformed XML: {what}"))
}
