//! Parameters, and the `${name}` that stands for one in a text.

use std::collections::HashMap;

use grainflow_types::{Code, Type, Value, read_value};

use super::parser::{Parser, fold_case, syntax, unknown};
use super::raw::RawParam;
use super::yaml::{Node, Text};
use super::{Name, Param, same_letters, types};
use crate::diagnostic::{Diagnostic, Span};

/// The parameters of the flow that is being parsed.
#[derive(Default)]
pub struct Params {
    declared: Vec<Param>,
    /// By folded name: the place in `declared`, and whether the value is known.
    places: HashMap<String, (usize, bool)>,
}

/// A part of a text with `${…}` in it.
pub enum Piece {
    Written(String),
    Param(String),
    Environment(String),
    /// Its value is not known and not needed; this is how it was spelled.
    Unknown(String),
}

impl Params {
    pub fn declared(&self) -> &[Param] {
        &self.declared
    }

    /// A parameter, and whether its value is known.
    pub fn get(&self, name: &str) -> Option<(&Param, bool)> {
        let (place, known) = self.places.get(&fold_case(name))?;
        Some((self.declared.get(*place)?, *known))
    }

    pub fn unknown(&self, name: &str, span: Span) -> Diagnostic {
        unknown("parameter", name, self.declared.iter().map(|param| param.name.text.as_str())).label(span, "")
    }
}

impl Piece {
    pub fn text(&self) -> &str {
        let (Piece::Written(text) | Piece::Param(text) | Piece::Environment(text) | Piece::Unknown(text)) = self;
        text
    }

    pub fn join(pieces: &[Piece]) -> String {
        pieces.iter().map(Piece::text).collect()
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Piece::Unknown(_))
    }
}

impl Parser<'_> {
    /// Reads `params`, while `self.params` still holds those of the including flow.
    pub fn declare_params(&mut self, node: Option<&Node>) -> Params {
        let mut params = Params::default();
        for (key, node) in node.and_then(|node| self.entries(node, "`params`")).unwrap_or_default() {
            let Some(name) = self.declared(key) else { continue };
            let (ty, value) = self.param(&name, node).unwrap_or((Type::Text, None));
            params.places.insert(fold_case(&name.text), (params.declared.len(), value.is_some()));
            params.declared.push(Param { name, ty, value: value.unwrap_or(Value::Null) });
        }
        self.distinct(params.declared.iter().map(|param| &param.name));
        params
    }

    fn param(&mut self, name: &Name, node: &Node) -> Option<(Type, Option<Value>)> {
        let (ty, default) = if node.scalar().is_some() {
            (node, None)
        } else {
            let (raw, keys) = self.keys::<RawParam>(node, "a parameter")?;
            (self.required(&keys, &raw.ty, name.span, "type: text")?, keys.take(&raw.default))
        };
        let ty = self.whole(ty, |text| types::declared(text, 0..text.value.len()))?;
        let is_optional = default.is_some();
        let default = default.and_then(|node| {
            if node.is_null() {
                return Some(Value::Null);
            }
            let text = self.text(node)?;
            self.read_param(text, ty, &format!("the default of `{}`", name.text), node.span)
        });
        let given = if self.open.is_empty() {
            let given = self.settings.params.iter().rev().find(|(given, _)| same_letters(given, &name.text));
            given.map(|(_, text)| text.clone())
        } else {
            match self.params.get(&name.text) {
                Some((outer, known)) if outer.value == Value::Null => return Some((ty, known.then_some(Value::Null))),
                outer => outer.map(|(outer, _)| outer.value.to_string()),
            }
        };
        if let Some(text) = given {
            return Some((ty, self.read_param(&text, ty, &format!("the value given for `{}`", name.text), name.span)));
        }
        if !is_optional && !self.settings.check_only {
            let error = Diagnostic::error(Code::UnknownName, format!("the parameter `{}` has no value", name.text));
            let give = if self.open.is_empty() {
                format!("pass `--param {}=VALUE`", name.text)
            } else {
                "declare it in the flow that includes this one".to_owned()
            };
            self.report(error.label(name.span, "").help(format!("{give}, or give it a `default`")));
        }
        Some((ty, default))
    }

    fn read_param(&mut self, text: &str, ty: Type, what: &str, span: Span) -> Option<Value> {
        match read_value(text, ty) {
            Ok(value) => Some(value),
            Err(why) => {
                let error = Diagnostic::error(Code::TypeMismatch, format!("{what} is not of its type, {ty}"));
                self.fail(error.label(span, why))
            }
        }
    }

    /// Cuts a text at each `${name}` and `${env.NAME}`. `$${` is a plain `${`.
    /// Unless the text is `needed`, a value may be missing.
    pub fn pieces(&mut self, node: &Node, needed: bool) -> Option<Vec<Piece>> {
        self.text(node)?;
        let text = Text::of(node, self.files);
        let (mut pieces, mut done) = (Vec::new(), 0);
        while let Some(start) = text.value[done..].find("${").map(|at| done + at) {
            if let Some(before) = text.value[done..start].strip_suffix('$') {
                pieces.push(Piece::Written(format!("{before}${{")));
                done = start + 2;
                continue;
            }
            pieces.push(Piece::Written(text.value[done..start].to_owned()));
            let Some(end) = text.value[start..].find('}').map(|at| start + at) else {
                let error = syntax("this `${` is never closed").label(text.span(start..start + 2), "");
                return self.fail(error.help("write `${name}`, or `$${` for the characters themselves"));
            };
            done = end + 1;
            pieces.push(self.piece(&text.value[start + 2..end], text.span(start..done), needed)?);
        }
        pieces.push(Piece::Written(text.value[done..].to_owned()));
        pieces.retain(|piece| !matches!(piece, Piece::Written(text) if text.is_empty()));
        Some(pieces)
    }

    fn piece(&mut self, name: &str, span: Span, needed: bool) -> Option<Piece> {
        let needed = needed && !self.settings.check_only;
        let missing = |message: String| Diagnostic::error(Code::UnknownName, message).label(span, "");
        let unknown = Piece::Unknown(format!("${{{name}}}"));
        if let Some(variable) = name.strip_prefix("env.") {
            return match self.catalog.environment(variable) {
                Some(value) => Some(Piece::Environment(value)),
                None if !needed => Some(unknown),
                None => self.fail(
                    missing(format!("the environment variable `{variable}` is not set")).help("set it before the run"),
                ),
            };
        }
        match self.params.get(name) {
            None => self.fail(self.params.unknown(name, span).note("an environment variable is written `${env.NAME}`")),
            Some((param, true)) if param.value != Value::Null => Some(Piece::Param(param.value.to_string())),
            Some((_, true)) if needed => self
                .fail(missing(format!("the parameter `{name}` is NULL")).help(format!("pass `--param {name}=VALUE`"))),
            Some(_) => Some(unknown),
        }
    }
}
