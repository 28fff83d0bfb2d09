//! The tree of fields that a source declares.

use grainflow_types::{Code, Field, FieldKind, FieldPath, Layout, Scalar, Type, nearest};

use super::places::Medium;
use crate::diagnostic::{Diagnostic, Span, Spanned};
use crate::limits;
use crate::syntax::parser::{Parser, syntax, too_large};
use crate::syntax::raw::RawField;
use crate::syntax::yaml::{Keys, Kind, Node, Text};
use crate::syntax::{Name, types};

const BUILT_IN: [&str; 3] = ["_index", "_file", "_line"];

/// What a layout says beside its fields.
#[derive(Default)]
pub struct Declared {
    pub keys: Vec<(FieldPath, Spanned<Vec<Name>>)>,
    pub spans: Vec<(FieldPath, Span)>,
    /// The nodes that have no `match` to take lines by, and whether each is a collection.
    unmatched: Vec<(Span, bool)>,
    /// The way to the field that is being read.
    path: FieldPath,
}

/// `TYPE [not null | optional] [implied N] [at PLACE]`.
struct Value {
    scalar: Scalar,
    optional: bool,
    at: Option<Spanned<String>>,
}

impl Parser<'_> {
    /// A source's `fields`: a layout, or the path of a file that holds one.
    pub(super) fn layout(&mut self, node: &Node, medium: Medium, declared: &mut Declared) -> Option<Layout> {
        if node.scalar().is_none_or(|path| path.is_empty() || path.contains(':') && !path.contains(['/', '\\'])) {
            return self.record(node, medium, declared);
        }
        let (_, file) = self.load(node)?;
        let tree = self.tree(file)?;
        self.faultless(&tree, |this| this.record(&tree, medium, declared))
    }

    fn record(&mut self, node: &Node, medium: Medium, declared: &mut Declared) -> Option<Layout> {
        if declared.path.len() > limits::LAYOUT_DEPTH {
            return self.fail(too_large("a layout", limits::LAYOUT_DEPTH, "levels", node.span.before()));
        }
        if !node.is_map() || self.entries(node, "a layout")?.is_empty() {
            let error = syntax("a layout maps each field's name to its type").label(node.span, "");
            return self.fail(error.help("write it as in `{id: integer, name: text}`"));
        }
        let (mut names, mut fields) = (Vec::new(), Vec::new());
        for (key, node) in self.entries(node, "a layout")? {
            let Some(name) = self.declared(key).filter(|_| !self.exhausted) else { continue };
            if medium != Medium::Table && BUILT_IN.iter().any(|built_in| name.means(built_in)) {
                let error = Diagnostic::error(Code::NameCollision, format!("`{}` is a built-in field", name.text));
                self.report(error.label(key.span, "").help(format!(
                    "every record has it; to read a column of that name, rename the field and add `at {}`",
                    name.text
                )));
            }
            declared.path.push(fields.len());
            declared.spans.push((declared.path.clone(), key.span));
            fields.extend(self.field(&name, node, medium, declared));
            declared.path.pop();
            names.push(name);
        }
        self.distinct(&names);
        Some(Layout { fields })
    }

    fn field(&mut self, name: &Name, node: &Node, medium: Medium, declared: &mut Declared) -> Option<Field> {
        if node.is_blank() {
            let error = syntax(format!("`{}` has no type", name.text)).label(name.span, "");
            return self.fail(error.help("write it as in `name: text`"));
        }
        let Kind::Map(pairs) = &node.kind else {
            let value = self.whole(node, short_form)?;
            return Some(self.value_field(name, value, medium));
        };
        if !pairs.iter().any(|(key, _)| key.scalar().is_some_and(|key| nearest(key, ["type", "one", "many"]).is_some()))
        {
            let error = syntax(format!("`{}` needs `type`, `one` or `many`", name.text)).label(name.span, "");
            return self.fail(
                error.help("put the fields of a single instance under `one:`, and those of a collection under `many:`"),
            );
        }
        let (raw, keys) = self.keys::<RawField>(node, "a field")?;
        let (field, what) = if let Some(many) = keys.take(&raw.many) {
            declared.keys.extend(keys.take(&raw.key).map(|key| (declared.path.clone(), self.names(key))));
            (self.node_field(name, (&raw, &keys), (many, FieldKind::Many), medium, declared), "a collection")
        } else if let Some(one) = keys.take(&raw.one) {
            if !one.is_map() {
                return self.record(one, medium, declared).and(None);
            }
            (self.node_field(name, (&raw, &keys), (one, FieldKind::One), medium, declared), "a single instance")
        } else {
            let ty = self.required(&keys, &raw.ty, name.span, "type: text")?;
            (self.long_form(&raw, &keys, ty).map(|value| self.value_field(name, value, medium)), "a value")
        };
        self.refuse_rest(&keys, &format!("{what} in {}", medium.name()), |key| match key {
            "key" => Some("`key` goes with `many`, or on the source"),
            "at" => Some("lines are chosen with `match`, and `at` goes on each value"),
            _ => None,
        });
        field
    }

    fn long_form(&mut self, raw: &RawField, keys: &Keys<'_>, ty: &Node) -> Option<Value> {
        let optional = self.flag(keys, &raw.optional);
        let at =
            keys.take(&raw.at).and_then(|node| Some(Spanned { value: self.text(node)?.to_owned(), span: node.span }));
        let format = keys.take(&raw.format).and_then(|node| self.date_pattern(node));
        let implied = self.value(keys, &raw.implied).map(|places| u8::try_from(places).unwrap_or(u8::MAX));
        let value = self.whole(ty, short_form)?;
        if at.is_some() && value.at.is_some() || implied.is_some() && value.scalar.implied.is_some() {
            return self
                .fail(syntax("`at` or `implied` is given twice").label(ty.span, "").help("leave only the type here"));
        }
        let scalar = Scalar { format, implied: implied.or(value.scalar.implied), ..value.scalar };
        Some(Value { scalar, optional: optional || value.optional, at: at.or(value.at) })
    }

    fn value_field(&mut self, name: &Name, Value { scalar, optional, at }: Value, medium: Medium) -> Field {
        let is_moment = matches!(scalar.ty, Type::Date | Type::Timestamp | Type::TimestampTz);
        let fault = match scalar.implied {
            _ if scalar.not_null && optional => {
                Some(("cannot be both `not null` and `optional`", "a field that is absent is NULL; remove one of them"))
            }
            _ if medium == Medium::Table && (scalar.format.is_some() || scalar.implied.is_some()) => Some((
                "is read from the database, so it takes no `format` or `implied`",
                "declare it as it is stored, and convert it in a `derive` step",
            )),
            _ if scalar.format.is_some() && !is_moment => Some((
                "is no date or timestamp, so it takes no `format`",
                "for numbers, set `decimal_mark` or `thousands` on the source",
            )),
            Some(_) if !matches!(scalar.ty, Type::Decimal { .. } | Type::Float) => {
                Some(("has no decimal places, so it takes no `implied`", "make it a decimal, such as `decimal(12,2)`"))
            }
            Some(places) if places > Type::MAX_PRECISION => {
                Some(("implies more places than a decimal can have", "give the number of digits after the point"))
            }
            _ => None,
        };
        let fault =
            fault.map(|(fault, help)| syntax(format!("`{}` {fault}", name.text)).label(name.span, "").help(help));
        let misplaced = match &at {
            Some(at) => medium.check(&at.value, at.span),
            None => medium.check_name(&name.text, name.span),
        };
        fault.into_iter().chain(misplaced).for_each(|error| self.report(error));
        Field { name: name.text.clone(), at: at.map(|at| at.value), optional, kind: FieldKind::Value(scalar) }
    }

    fn node_field(
        &mut self,
        name: &Name,
        (raw, keys): (&RawField, &Keys<'_>),
        (content, kind): (&Node, fn(grainflow_types::Node) -> FieldKind),
        medium: Medium,
        declared: &mut Declared,
    ) -> Option<Field> {
        let has_columns = medium.has_lines() || matches!(medium, Medium::Groups(_));
        let pattern = has_columns.then(|| keys.take(&raw.pattern)).flatten().map(|node| self.regex(node));
        let takes_lines = has_columns && medium != Medium::Any && pattern.is_none();
        let matches = (medium.takes_match() && pattern.is_none()).then(|| keys.take(&raw.matches)).flatten();
        if takes_lines && matches.is_none() {
            declared.unmatched.push((name.span, keys.place(&raw.many).is_some()));
        }
        let matches = matches.and_then(|node| self.matching(node, medium));
        let at = (!takes_lines).then(|| self.place(keys.take(&raw.at)?, medium)).flatten();
        let optional = self.flag(keys, &raw.optional);
        let inner = match &pattern {
            Some(pattern) => Medium::Groups(pattern.as_ref().map_or(usize::MAX, |(_, groups)| *groups)),
            None => medium,
        };
        let layout = match content.scalar() {
            Some(text) if !text.is_empty() => self.plain_values(content, inner, declared),
            _ => self.record(content, inner, declared),
        };
        let node =
            grainflow_types::Node { layout: layout?, matches, pattern: pattern.flatten().map(|(regex, _)| regex) };
        Some(Field { name: name.text.clone(), at, optional, kind: kind(node) })
    }

    /// `many: TYPE`.
    fn plain_values(&mut self, node: &Node, medium: Medium, declared: &mut Declared) -> Option<Layout> {
        let mut value = self.whole(node, short_form)?;
        let place = match medium {
            Medium::Groups(_) => Some("1"),
            _ => (!medium.is_positional()).then_some("."),
        };
        value.at = value.at.or(place.map(|place| Spanned { value: place.to_owned(), span: node.span }));
        declared.spans.push(([&declared.path[..], &[0]].concat(), node.span));
        let name = Name { text: "value".to_owned(), quoted: false, span: node.span };
        Some(Layout { fields: vec![self.value_field(&name, value, medium)] })
    }

    /// Only the first node without `match` takes the lines that are left. A later `one` shares its parent's line.
    pub(super) fn check_record_types(&mut self, has_match: bool, declared: &Declared, source: Span) {
        let mut unmatched =
            (!has_match).then_some((source, true)).into_iter().chain(declared.unmatched.iter().copied());
        if let (Some((first, _)), Some((second, _))) = (unmatched.next(), unmatched.find(|(_, repeats)| *repeats)) {
            let error = syntax("only one record type can go without `match`").label(second, "this would take no line");
            self.report(
                error
                    .label(first, "this takes the lines that are left")
                    .help("say which lines it takes, as in `match: ^D`, or declare its fields in the record itself"),
            );
        }
    }
}

fn short_form(text: &Text<'_>) -> Result<Value, Box<Diagnostic>> {
    let all = text.value.trim_end();
    let word_end = all.find(|letter: char| letter.is_whitespace() || letter == '(').unwrap_or(all.len());
    let has_size = all[word_end..].trim_start().starts_with('(');
    let type_end = if has_size { all.find(')').map_or(all.len(), |at| at + 1) } else { word_end };
    let mut value = Value { scalar: Scalar::of(types::declared(text, 0..type_end)?), optional: false, at: None };
    let mut rest = all[type_end..].trim_start();
    while !rest.is_empty() {
        let span = |rest: &str| text.span(all.len() - rest.len()..all.len());
        let (first, after_first) = next_word(rest);
        let (second, after_second) = next_word(after_first);
        rest = match (first.to_ascii_lowercase().as_str(), second.parse()) {
            ("not", _) if second.eq_ignore_ascii_case("null") => {
                value.scalar.not_null = true;
                after_second
            }
            ("optional", _) => {
                value.optional = true;
                after_first
            }
            ("implied", Ok(places)) => {
                value.scalar.implied = Some(places);
                after_second
            }
            ("at", _) if !after_first.is_empty() => {
                value.at = Some(Spanned { value: after_first.to_owned(), span: span(after_first) });
                ""
            }
            _ => {
                let error = syntax(format!("`{rest}` cannot follow a type")).label(span(rest), "");
                return Err(error.help("write `TYPE [not null or optional] [implied N] [at PLACE]`, or a mapping with `type` and `format`").into());
            }
        };
    }
    Ok(value)
}

fn next_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}
