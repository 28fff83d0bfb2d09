//! Names, references and expressions where a flow has them, alone or in lists.

use std::ops::Range;

use super::expression;
use super::parser::{Parser, syntax};
use super::yaml::{Kind, Node, Style, Text, cut_short, quote};
use super::{Entry, Expr, ExprKind, Name, Order, Path};
use crate::diagnostic::{Diagnostic, Span, Spanned};

impl Parser<'_> {
    /// Parses a value that is written in SQL or like it, and knows the ways in which YAML cuts one short.
    pub fn whole<T>(&mut self, node: &Node, parse: impl FnOnce(&Text<'_>) -> Result<T, Box<Diagnostic>>) -> Option<T> {
        self.text(node)?;
        let parsed = parse(&Text::of(node, self.files));
        self.settle(node, parsed)
    }

    pub fn settle<T>(&mut self, node: &Node, parsed: Result<T, Box<Diagnostic>>) -> Option<T> {
        match parsed.map_err(|error| (error, cut_short(node, self.files))) {
            Ok(parsed) => return Some(parsed),
            Err((_, Some(span))) => self.needs_quotes(span),
            Err((error, None)) => self.report(*error),
        }
        None
    }

    /// Each item of a list, or a single value in its place.
    pub fn list<T>(&mut self, node: &Node, mut item: impl FnMut(&mut Self, &Node) -> Option<T>) -> Vec<T> {
        if node.plain().is_some_and(|text| text.contains(',') && !text.contains(['(', '\'', '"'])) {
            let edits = vec![(node.span.before(), "[".to_owned()), (node.span.after(), "]".to_owned())];
            self.report(syntax("a list needs brackets").label(node.span, "").fix("put it in `[]`", edits));
            return Vec::new();
        }
        node.items().iter().filter_map(|node| if self.exhausted { None } else { item(self, node) }).collect()
    }

    /// A list that makes no sense without items.
    pub fn filled_list<T>(&mut self, node: &Node, item: impl FnMut(&mut Self, &Node) -> Option<T>) -> Vec<T> {
        self.refuse_empty(node);
        self.list(node, item)
    }

    pub fn refuse_empty(&mut self, node: &Node) {
        if node.items().is_empty() || matches!(&node.kind, Kind::Map(pairs) if pairs.is_empty()) {
            self.report(syntax("this cannot be empty").label(node.span, "").help("give at least one entry"));
        }
    }

    /// A reference to one field or target. It needs no double quotes, whatever it holds, but may have them.
    pub fn name(&mut self, node: &Node) -> Option<Name> {
        let name = self.declared(node)?;
        Some(match quoted_name(&name.text) {
            Some((text, length)) if length == name.text.len() => Name { text, quoted: true, ..name },
            _ => name,
        })
    }

    pub fn names(&mut self, node: &Node) -> Spanned<Vec<Name>> {
        let names = self.filled_list(node, Self::name);
        self.distinct(&names);
        Spanned { value: names, span: node.span }
    }

    pub fn path(&mut self, node: &Node) -> Option<Path> {
        self.whole(node, |text| split_path(text.value, |range| text.span(range)))
    }

    pub fn expression(&mut self, node: &Node) -> Option<Expr> {
        if node.items().len() > 1 {
            let error = syntax("expected one expression, and found a list").label(node.span, "");
            return self.fail(error.help("join conditions with `and` or `or`"));
        }
        self.text(node)?;
        let parsed = expression::parse(&Text::of(node, self.files), self.files);
        self.settle(node, parsed)
    }

    /// An expression in a place that mostly holds a field, whose name may then have spaces in it.
    pub fn reference(&mut self, node: &Node) -> Option<Expr> {
        if node.scalar() == Some("*") {
            let error = syntax("there is no `*` for all fields").label(node.span, "");
            return self.fail(
                error.help("leave `fields` out to take them all; `derive` adds to them, and `except` drops some"),
            );
        }
        self.refuse_pair(node, "write a shared field or a condition, as in `[sku, sales.unit = prices.uom]`")?;
        self.text(node)?;
        let text = Text::of(node, self.files);
        let parsed = expression::parse(&text, self.files).or_else(|error| match loose_path(&text) {
            Some(path) if cut_short(node, self.files).is_none() => {
                Ok(Expr { span: path.span, kind: ExprKind::Path(path) })
            }
            _ => Err(error),
        });
        self.settle(node, parsed)
    }

    /// An expression whose result is kept, so that a text is as likely as a field.
    pub fn result(&mut self, key_style: Option<Style>, node: &Node) -> Option<Expr> {
        let written = self.text(node)?;
        let parsed = expression::parse(&Text::of(node, self.files), self.files);
        let is_word = written.chars().all(|letter| letter.is_alphanumeric() || "_.-+/".contains(letter));
        let is_prose = parsed.is_err() && !written.contains(['(', '\'', '"', '|', '=', '<', '>']);
        // Where the keys are in double quotes too, as in JSON, the quotes say nothing.
        let is_json = key_style == Some(Style::Double) && node.style() == key_style;
        let as_text = quote(&format!("'{written}'"));
        if matches!(node.style(), Some(Style::Single | Style::Double)) && (is_word || is_prose) && !is_json {
            let as_sql = if parsed.is_ok() { written.to_owned() } else { quote(&format!("\"{written}\"")) };
            let other = if written.starts_with(|letter: char| letter.is_alphabetic() || letter == '_') {
                "field"
            } else {
                "value"
            };
            let error =
                syntax(format!("YAML removes these quotes, so this could be a text or a {other}")).label(node.span, "");
            let error = error.fix(format!("for the text, write {as_text}"), vec![(node.span, as_text)]);
            return self.fail(match written {
                "" => error,
                _ => error.fix(format!("for the {other}, write {as_sql}"), vec![(node.span, as_sql)]),
            });
        }
        if written.len() == 10 && written.parse::<chrono::NaiveDate>().is_ok() {
            let error = syntax("SQL reads this date as a subtraction").label(node.span, "");
            return self.fail(error.fix("write it as a date", vec![(node.span, format!("date '{written}'"))]));
        }
        self.settle(node, parsed)
    }

    pub fn orders(&mut self, node: &Node) -> Vec<Order> {
        self.list(node, |this, node| {
            this.refuse_pair(node, "write it as in `[day desc, id]`")?;
            this.text(node)?;
            let parsed = expression::parse_order(&Text::of(node, this.files), this.files);
            this.settle(node, parsed)
        })
    }

    /// Refuses `a: b`, unless YAML found that colon inside an SQL text, which quotes mend.
    fn refuse_pair(&mut self, node: &Node, help: &str) -> Option<()> {
        if node.is_map() && !self.files.slice(node.span).contains('\'') {
            return self.fail(syntax("expected an expression, and found a mapping").label(node.span, "").help(help));
        }
        Some(())
    }

    /// A mapping of `name: expression`, or a list that mixes such pairs with plain references.
    pub fn fields(&mut self, node: &Node) -> Vec<Entry> {
        let entries = self.list(node, |this, item| {
            if !item.is_map() {
                return this.plain_reference(item).map(|entry| vec![entry]);
            }
            let pairs = this.entries(item, "a field")?.into_iter();
            Some(pairs.filter_map(|(key, value)| this.named_entry(key, value)).collect())
        });
        let entries: Vec<Entry> = entries.into_iter().flatten().collect();
        self.distinct(entries.iter().map(|entry| &entry.name));
        entries
    }

    /// Like [`Parser::fields`], where each entry needs its name.
    pub fn named_entries(&mut self, node: &Node) -> Vec<Entry> {
        let entries = self.fields(node);
        for entry in entries.iter().filter(|entry| !entry.named) {
            self.report(needs_name(entry.expr.span));
        }
        entries
    }

    fn named_entry(&mut self, key: &Node, value: &Node) -> Option<Entry> {
        let name = self.declared(key)?;
        if value.is_blank() {
            let error = syntax(format!("`{}` has no expression", name.text)).label(key.span, "");
            return self.fail(
                error.help("write `name: expression`; a list, as in `[id, total: a + b]`, also takes bare fields"),
            );
        }
        Some(Entry { name, expr: self.result(key.style(), value)?, named: true })
    }

    fn plain_reference(&mut self, node: &Node) -> Option<Entry> {
        let expr = self.reference(node)?;
        match &expr.kind {
            ExprKind::Path(path) => Some(Entry { name: path.names.last()?.clone(), expr, named: false }),
            _ => self.fail(needs_name(node.span)),
        }
    }
}

fn needs_name(span: Span) -> Diagnostic {
    syntax("this expression needs a name").label(span, "").help("write `name: expression`")
}

/// Names joined by dots, each bare or in double quotes. A keyword is a name like any other.
pub fn split_path(text: &str, span: impl Fn(Range<usize>) -> Span) -> Result<Path, Box<Diagnostic>> {
    let (mut names, mut at) = (Vec::new(), 0);
    loop {
        let rest = &text[at..];
        let bare = rest.split('.').next().unwrap_or(rest);
        let (name, length, quoted) = quoted_name(rest)
            .map_or((bare.trim().to_owned(), bare.len(), false), |(name, length)| (name, length, true));
        let ends = matches!(rest[length..].trim_end().chars().next(), None | Some('.'));
        if name.is_empty() || !ends {
            let error = syntax(format!("`{text}` is not a name")).label(span(0..text.len()), "");
            return Err(error.help("write names joined by dots, as in `feed.items`").into());
        }
        names.push(Name { text: name, quoted, span: span(at..at + length) });
        if !rest[length..].starts_with('.') {
            return Ok(Path { names, span: span(0..text.len()) });
        }
        at += length + 1;
    }
}

/// The name in double quotes with which a text starts, and the bytes that it takes.
fn quoted_name(text: &str) -> Option<(String, usize)> {
    let mut rest = text.strip_prefix('"')?;
    loop {
        rest = rest.split_once('"')?.1;
        match rest.strip_prefix('"') {
            Some(after) => rest = after,
            None => break,
        }
    }
    let length = text.len() - rest.len();
    Some((text[1..length - 1].replace("\"\"", "\""), length))
}

/// A text that is no expression, as the name that it may be: `Unit Price`, but not `a = ` or `a as b`.
fn loose_path(text: &Text<'_>) -> Option<Path> {
    let is_sql =
        text.value.contains(['=', '<', '>', '|', '*', '+', '(', ':']) || text.value.to_lowercase().contains(" as ");
    split_path(text.value, |range| text.span(range)).ok().filter(|_| !is_sql)
}
