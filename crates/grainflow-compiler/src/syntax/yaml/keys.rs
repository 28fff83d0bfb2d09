//! Reading a mapping through the serde type that lists its keys.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt;
use std::marker::PhantomData;

use grainflow_types::nearest;
use serde::de::value::{MapDeserializer, StrDeserializer};
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, Visitor};

use super::{Kind, Node};
use crate::diagnostic::{Diagnostic, Span, Spanned};
use crate::syntax::parser::{Parser, listed, syntax};

/// A key that a mapping may have, whose value has the form `T`. It holds the key's place in [`Keys`].
pub struct Key<T>(Option<usize>, PhantomData<T>);

/// The entries of a mapping. Each must be taken, so no option is ever ignored.
pub struct Keys<'n> {
    entries: Vec<(&'n Node, &'n Node)>,
    taken: Vec<Cell<bool>>,
    /// A key was unknown, so one that is missing has been reported already.
    pub misspelt: bool,
}

impl<'n> Keys<'n> {
    pub fn take<T>(&self, key: &Key<T>) -> Option<&'n Node> {
        self.taken.get(key.0?)?.set(true);
        self.entries.get(key.0?).map(|(_, value)| *value)
    }

    /// Where the key itself stands. This does not take it.
    pub fn place<T>(&self, key: &Key<T>) -> Option<Span> {
        self.entries.get(key.0?).map(|(key, _)| key.span)
    }
}

impl Parser<'_> {
    /// Matches a mapping's keys with the fields of `R`. `what` is the thing described, as in "a step".
    pub fn keys<'n, R: DeserializeOwned>(&mut self, node: &'n Node, what: &str) -> Option<(R, Keys<'n>)> {
        let entries = self.entries(node, what)?;
        let names: Vec<&str> = entries.iter().map(|(key, _)| key.scalar().unwrap_or("")).collect();
        let known = Cell::new([].as_slice());
        let raw = R::deserialize(Fields { names: &names, known: &known }).ok()?;
        let taken: Vec<_> = names.iter().map(|name| Cell::new(!known.get().contains(name))).collect();
        for ((key, value), _) in entries.iter().zip(&taken).filter(|(_, unknown)| unknown.get()) {
            let name = key.scalar().unwrap_or("");
            let error =
                syntax(format!("{what} has no key `{}`", name.split(':').next().unwrap_or(name))).label(key.span, "");
            self.report(match name.find(':') {
                Some(colon) if value.is_blank() => {
                    let at = key.span.start + colon as u32 + 1;
                    error
                        .fix("put a space after the colon", vec![(Span { start: at, end: at, ..key.span }, " ".into())])
                }
                _ if value.is_blank() && key.bracketed => {
                    error.help("if this belongs to the value before the comma, put that value in quotes")
                }
                _ => match habit(name, known.get()) {
                    Some(help) => error.help(help),
                    None => suggest(error, key, known.get()),
                },
            });
        }
        Some((raw, Keys { misspelt: taken.iter().any(Cell::get), entries, taken }))
    }

    /// The entries of a mapping, each key once. Nothing at all is an empty mapping.
    pub fn entries<'n>(&mut self, node: &'n Node, what: &str) -> Option<Vec<(&'n Node, &'n Node)>> {
        let pairs = match &node.kind {
            Kind::Map(pairs) => pairs,
            _ if node.is_blank() => return Some(Vec::new()),
            _ => {
                let error = syntax(format!("{what} is written as a mapping")).label(node.span, "expected `key: value`");
                return self.fail(error.help("follow each key with a colon and a space, with no `-` before it"));
            }
        };
        let (mut seen, mut entries) = (HashMap::new(), Vec::new());
        for (key, value) in pairs.iter() {
            match key.scalar().map(|name| (name, *seen.entry(name).or_insert(key.span))) {
                Some((_, first)) if first == key.span => entries.push((key, value)),
                Some((name, first)) => {
                    let error = syntax(format!("the key `{name}` is written twice")).label(key.span, "again here");
                    self.report(error.label(first, "first here").help("remove or rename one of them"));
                }
                None => self.report(syntax("a key cannot be a list or a mapping").label(key.span, "")),
            }
        }
        Some(entries)
    }

    /// Takes a key whose value is a flag, a count, a text or one of some words.
    pub fn option<T: DeserializeOwned>(&mut self, keys: &Keys<'_>, key: &Key<T>) -> Option<Spanned<T>> {
        let node = keys.take(key)?;
        let error = match T::deserialize(Word(self.text(node)?)) {
            Ok(value) => return Some(Spanned { value, span: node.span }),
            Err(error) => error,
        };
        let name = self.files.slice(keys.place(key)?);
        self.fail(match error {
            Expected::OneOf(words) => {
                suggest(syntax(format!("`{name}` takes {}", listed(words, "or"))).label(node.span, ""), node, words)
            }
            Expected::Form(form) => syntax(format!("`{name}` takes {form}")).label(node.span, ""),
        })
    }

    pub fn value<T: DeserializeOwned>(&mut self, keys: &Keys<'_>, key: &Key<T>) -> Option<T> {
        self.option(keys, key).map(|option| option.value)
    }

    pub fn flag(&mut self, keys: &Keys<'_>, key: &Key<bool>) -> bool {
        self.value(keys, key).unwrap_or(false)
    }

    /// Takes a key that must be there. `example` shows it, as in `on: [id]`.
    pub fn required<'n, T>(&mut self, keys: &Keys<'n>, key: &Key<T>, owner: Span, example: &str) -> Option<&'n Node> {
        let node = keys.take(key);
        if node.is_none() && !keys.misspelt {
            let name = example.split(':').next().unwrap_or(example);
            let error = syntax(format!("`{}` needs `{name}`", self.files.slice(owner))).label(owner, "");
            self.report(error.help(format!("add it, as in `{example}`")));
        }
        node
    }

    /// Refuses the keys that were not taken.
    pub fn refuse_rest(&mut self, keys: &Keys<'_>, what: &str, help: impl Fn(&str) -> Option<&'static str>) {
        for ((key, _), _) in keys.entries.iter().zip(&keys.taken).filter(|(_, taken)| !taken.get()) {
            let name = key.scalar().unwrap_or("");
            let error = syntax(format!("`{name}` does not belong to {what}")).label(key.span, "");
            self.report(error.help(help(name).unwrap_or("remove it")));
        }
    }
}

/// What to write for a key that people bring from SQL, from other tools or from another part of a flow.
fn habit(name: &str, known: &[&str]) -> Option<&'static str> {
    let (sign, help) = match name {
        "select" | "columns" | "map" | "schema" => ("fields", "write `fields`"),
        "path" | "filename" => ("file", "write `file`"),
        "primary_key" | "unique_key" | "pk" => ("key", "write `key`"),
        "distinct" => ("dedup", "write `dedup: all`, or list the fields that tell records apart"),
        "having" => ("filter", "add a `filter` step after this one"),
        "filter" | "where" | "sort" | "order_by" | "limit" | "join" | "lookup" | "derive" | "dedup" | "aggregate" => {
            ("table", "that is the work of a step: add one under `steps`, and read it with `from`")
        }
        _ => return None,
    };
    known.contains(&sign).then_some(help)
}

fn suggest(error: Diagnostic, written: &Node, known: &[&str]) -> Diagnostic {
    match nearest(written.scalar().unwrap_or(""), known.iter().copied()) {
        Some(meant) => error.fix(format!("did you mean `{meant}`?"), vec![(written.span, meant.to_owned())]),
        None if error.message.contains(&listed(known, "or")) => error,
        None => error.help(format!("write one of {}", listed(known, "or"))),
    }
}

impl<T> Default for Key<T> {
    fn default() -> Self {
        Key(None, PhantomData)
    }
}

impl<'de, T> Deserialize<'de> for Key<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        usize::deserialize(deserializer).map(|place| Key(Some(place), PhantomData))
    }
}

impl<T: schemars::JsonSchema> schemars::JsonSchema for Key<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        generator.subschema_for::<T>()
    }
}

#[derive(Debug)]
enum Expected {
    OneOf(&'static [&'static str]),
    Form(String),
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Expected::OneOf(words) => f.write_str(&listed(words, "or")),
            Expected::Form(form) => f.write_str(form),
        }
    }
}

impl std::error::Error for Expected {}

impl de::Error for Expected {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Expected::Form(message.to_string())
    }

    fn invalid_value(_: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Expected::Form(expected.to_string())
    }

    fn unknown_variant(_: &str, words: &'static [&'static str]) -> Self {
        Expected::OneOf(words)
    }
}

/// Gives each field of a struct the place of its key, and notes which keys the struct knows.
struct Fields<'a> {
    names: &'a [&'a str],
    known: &'a Cell<&'static [&'static str]>,
}

impl<'de> Deserializer<'de> for Fields<'_> {
    type Error = Expected;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Expected> {
        self.known.set(fields);
        self.deserialize_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Expected> {
        let places = self.names.iter().copied().zip(0_usize..).filter(|(name, _)| self.known.get().contains(name));
        visitor.visit_map(MapDeserializer::new(places))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// A scalar, read as whatever its key takes.
struct Word<'a>(&'a str);

impl<'de> Deserializer<'de> for Word<'_> {
    type Error = Expected;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Expected> {
        visitor.visit_str(self.0)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Expected> {
        visitor.visit_bool(self.0.to_ascii_lowercase().parse().map_err(|_| Expected::OneOf(&["true", "false"]))?)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Expected> {
        visitor.visit_u32(self.0.parse().map_err(|_| Expected::Form(format!("a whole number from 0 to {}", u32::MAX)))?)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Expected> {
        let count = self.0.parse().ok().filter(|count| i64::try_from(*count).is_ok());
        visitor.visit_u64(count.ok_or_else(|| Expected::Form("a whole number, 0 or more".to_owned()))?)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Expected> {
        visitor.visit_enum(StrDeserializer::new(self.0))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}
