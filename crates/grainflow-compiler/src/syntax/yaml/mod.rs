//! YAML as a tree whose values keep their spelling and their place.
//!
//! A flow needs what a typed reading throws away: `1.50` must keep its scale, `'sale'` its quotes,
//! and a fault in one step must not hide the others. So the tree is built from the parser's events.

mod keys;
mod slips;
mod text;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_saphyr::granit_parser::{self, Event, ScalarStyle, ScanError, StructureStyle};

pub use keys::{Key, Keys};
pub use slips::{cut_short, quote};
pub use text::Text;

use super::parser::{Parser, syntax, too_large};
use crate::diagnostic::{Diagnostic, Span};
use crate::limits;

#[derive(Debug, Clone)]
pub struct Node {
    pub span: Span,
    pub kind: Kind,
    /// It stands inside `[]` or `{}`, where a comma ends a plain value.
    pub bracketed: bool,
}

#[derive(Debug, Clone)]
pub enum Kind {
    Scalar(Rc<str>, Style),
    List(Rc<[Node]>),
    Map(Rc<[(Node, Node)]>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Single,
    Double,
    Block,
}

impl Node {
    pub fn scalar(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn style(&self) -> Option<Style> {
        match &self.kind {
            Kind::Scalar(_, style) => Some(*style),
            _ => None,
        }
    }

    pub fn plain(&self) -> Option<&str> {
        self.scalar().filter(|_| self.style() == Some(Style::Plain))
    }

    /// Nothing at all was written.
    pub fn is_blank(&self) -> bool {
        self.plain() == Some("")
    }

    pub fn is_null(&self) -> bool {
        matches!(self.plain(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.kind, Kind::Map(_))
    }

    /// The items of a list. Anything else stands for a list of itself.
    pub fn items(&self) -> &[Node] {
        match &self.kind {
            Kind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }
}

impl Parser<'_> {
    /// The tree of a file. A value that lacks its quotes is reported and blanked, so that the rest is still read.
    pub fn tree(&mut self, file: u32) -> Option<Node> {
        let mut text = self.files.text(file).to_owned();
        for _ in 0..slips::MOST_MENDED {
            let (error, bracket) = match (Builder { file, text: &text, room: self.room, ..Builder::default() }).build()
            {
                Ok((node, weight)) => {
                    self.room -= weight;
                    return Some(node);
                }
                Err(Fault::Refused(diagnostic)) => return self.fail(*diagnostic),
                Err(Fault::Malformed(error, bracket)) => (error, bracket),
            };
            let Some(range) = slips::unquoted_value(&text, &error).filter(|_| !slips::is_too_deep(&error)) else {
                return self.fail(slips::malformed(file, &text, &error, bracket));
            };
            self.needs_quotes(Span { file, start: range.start as u32, end: range.end as u32 });
            text.replace_range(range.clone(), &"x".repeat(range.len()));
        }
        None
    }
}

enum Fault {
    Malformed(ScanError, Option<Span>),
    Refused(Box<Diagnostic>),
}

impl From<Diagnostic> for Fault {
    fn from(diagnostic: Diagnostic) -> Self {
        Fault::Refused(Box::new(diagnostic))
    }
}

#[derive(Default)]
struct Builder<'t> {
    file: u32,
    text: &'t str,
    /// What is left of [`limits::EXPANDED_BYTES`].
    room: usize,
    open: Vec<Open>,
    anchors: HashMap<usize, (Node, Size)>,
    weight: usize,
    root: Option<Node>,
}

/// A list or mapping whose end is still to come.
struct Open {
    span: Span,
    is_map: bool,
    bracketed: bool,
    anchor: usize,
    children: Vec<Node>,
    size: Size,
}

/// How large a value is with its aliases written out.
#[derive(Clone, Copy)]
struct Size {
    weight: usize,
    depth: usize,
}

impl Builder<'_> {
    fn build(mut self) -> Result<(Node, usize), Fault> {
        for event in granit_parser::Parser::new_from_str(self.text) {
            let (event, place) = event.map_err(|error| Fault::Malformed(error, self.open_bracket()))?;
            let range = place.byte_range().unwrap_or_default();
            let span = Span { file: self.file, start: range.start as u32, end: range.end as u32 };
            if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema_tag("str")) {
                let start = place.tag_start().and_then(|at| at.byte_offset()).map_or(span.start, |at| at as u32);
                let error = syntax("YAML reads a value that starts with `!` as a tag, and a flow has none")
                    .label(Span { start, end: start + tag.original().len() as u32, ..span }, "");
                return Err(error.help("write `not x` in an expression, or put the value in quotes").into());
            }
            self.take(event, span)?;
        }
        let nothing = Node {
            span: Span { file: self.file, start: 0, end: 0 },
            kind: Kind::Scalar("".into(), Style::Plain),
            bracketed: false,
        };
        Ok((self.root.unwrap_or(nothing), self.weight))
    }

    fn take(&mut self, event: Event<'_>, span: Span) -> Result<(), Fault> {
        let is_map = matches!(event, Event::MappingStart { .. });
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let size = Size { weight: value.len() + limits::BYTES_PER_VALUE, depth: 0 };
                self.spend(size, span)?;
                let node = self.scalar(&value, style, tag.is_some(), span);
                self.add(node, size, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let cycle = || syntax("this alias stands inside the value that it names").label(span, "");
                let (node, size) = self.anchors.get(&anchor_id).cloned().ok_or_else(cycle)?;
                self.spend(size, span)?;
                self.reach(span);
                self.add(node, size, 0)
            }
            Event::SequenceStart { style, anchor_id, .. } | Event::MappingStart { style, anchor_id, .. } => {
                let size = Size { weight: limits::BYTES_PER_VALUE, depth: 1 };
                self.spend(size, span)?;
                let bracketed = style == StructureStyle::Flow;
                self.open.push(Open { span, is_map, bracketed, anchor: anchor_id, children: Vec::new(), size });
                Ok(())
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.close(span),
            _ => Ok(()),
        }
    }

    fn scalar(&self, value: &str, style: ScalarStyle, tagged: bool, mut span: Span) -> Node {
        let style = match style {
            ScalarStyle::Plain { .. } if !tagged => Style::Plain,
            ScalarStyle::SingleQuoted { .. } => Style::Single,
            ScalarStyle::DoubleQuoted { .. } => Style::Double,
            _ => Style::Block,
        };
        let written = self.text.get(span.start as usize..span.end as usize).unwrap_or("");
        span.end = span.start + written.trim_end_matches([' ', '\t', '\r', '\n']).len() as u32;
        // The parser gives a missing value as `~`, at a place that varies.
        let missing = style == Style::Plain && (value.is_empty() || value == "~" && !written.starts_with('~'));
        if missing {
            span = self.open.last().map_or(span.before(), |open| open.span.after());
        }
        Node { span, kind: Kind::Scalar(if missing { "" } else { value }.into(), style), bracketed: self.bracketed() }
    }

    fn open_bracket(&self) -> Option<Span> {
        self.open
            .last()
            .filter(|open| open.bracketed)
            .map(|open| Span { end: self.text.ceil_char_boundary(open.span.start as usize + 1) as u32, ..open.span })
    }

    fn bracketed(&self) -> bool {
        self.open.last().is_some_and(|open| open.bracketed)
    }

    fn spend(&mut self, size: Size, span: Span) -> Result<(), Fault> {
        self.weight += size.weight;
        if self.weight > self.room {
            let what = "MiB, with its aliases, layouts and subflows written out";
            return Err(too_large("a flow", limits::EXPANDED_BYTES >> 20, what, span.before()).into());
        }
        if self.open.len() + size.depth > limits::YAML_DEPTH {
            return Err(too_large("YAML", limits::YAML_DEPTH, "levels", span.before()).into());
        }
        Ok(())
    }

    /// A block ends with its last value, and not where the parser notices its end.
    fn reach(&mut self, span: Span) {
        if let Some(open) = self.open.last_mut() {
            open.span.end = open.span.end.max(span.end);
        }
    }

    fn close(&mut self, end: Span) -> Result<(), Fault> {
        let Some(mut open) = self.open.pop() else { return Ok(()) };
        let opener = self.text.as_bytes().get(open.span.start as usize);
        if open.bracketed && opener == Some(if open.is_map { &b'{' } else { &b'[' }) {
            open.span.end = open.span.end.max(end.start + 1);
        }
        let kind = if open.is_map { Kind::Map(pairs(open.children)?.into()) } else { Kind::List(open.children.into()) };
        self.add(Node { span: open.span, kind, bracketed: self.bracketed() }, open.size, open.anchor)
    }

    fn add(&mut self, node: Node, size: Size, anchor: usize) -> Result<(), Fault> {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), size));
        }
        self.reach(node.span);
        if let Some(open) = self.open.last_mut() {
            open.size = Size { weight: open.size.weight + size.weight, depth: open.size.depth.max(size.depth + 1) };
            open.children.push(node);
        } else if self.root.is_some() && !node.is_blank() {
            let error = syntax("a flow is one YAML document").label(node.span.before(), "a second one starts here");
            return Err(error.help("remove the `---` above, or move the rest to a file of its own").into());
        } else if !node.is_blank() {
            self.root = Some(node);
        }
        Ok(())
    }
}

/// Pairs keys with values, and writes out `<<: *alias` where it stands.
fn pairs(children: Vec<Node>) -> Result<Vec<(Node, Node)>, Fault> {
    let is_merge = |key: &Node| key.plain() == Some("<<");
    let mut known = HashSet::new();
    if children.iter().any(is_merge) {
        known.extend(children.iter().step_by(2).map(|key| key.scalar().map(str::to_owned)));
    }
    let (mut pairs, mut children) = (Vec::new(), children.into_iter());
    while let (Some(key), Some(value)) = (children.next(), children.next()) {
        if !is_merge(&key) {
            pairs.push((key, value));
            continue;
        }
        for merged in value.items() {
            let Kind::Map(merged) = &merged.kind else {
                return Err(syntax("`<<` takes a mapping, or a list of them").label(key.span, "").into());
            };
            pairs.extend(merged.iter().filter(|(key, _)| known.insert(key.scalar().map(str::to_owned))).cloned());
        }
    }
    Ok(pairs)
}
