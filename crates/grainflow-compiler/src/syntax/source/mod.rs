//! Sources: where the records come from, their layout, and what is claimed of them.

mod layout;
mod options;
mod places;
mod query;
mod remote;
mod rows;

use std::path::PathBuf;

use grainflow_types::{Format, Layout, Location, ReadOptions, SourceSpec};

use self::layout::Declared;
use self::places::Medium;
use super::params::Piece;
use super::parser::{Parser, syntax};
use super::raw::{RawRepeats, RawSource};
use super::yaml::{Keys, Node};
use super::{Name, Origin, Repeats, Source};
use crate::diagnostic::{Diagnostic, Span};

/// What is read in a source's place.
#[derive(PartialEq)]
pub enum Replacement {
    None,
    /// `--source name=PATH`.
    File(String),
    /// A set of the flow that includes this one.
    Set,
}

/// A source's keys.
struct Written<'n> {
    name: &'n Name,
    raw: RawSource,
    keys: Keys<'n>,
    replacement: Replacement,
}

impl Written<'_> {
    /// Its own place is read, so the parameters in that need their values.
    fn is_read(&self) -> bool {
        self.replacement == Replacement::None
    }
}

impl Parser<'_> {
    pub fn source(&mut self, name: &Name, node: &Node, replacement: Replacement) -> Option<Source> {
        let (raw, keys) = self.keys::<RawSource>(node, "a source")?;
        let written = Written { name, raw, keys, replacement };
        let Written { raw, keys, .. } = &written;
        let mut declared = Declared::default();
        declared.keys.extend(keys.take(&raw.key).map(|key| (Vec::new(), self.names(key))));
        let repeats = keys.take(&raw.repeats).map(|node| self.list(node, Self::repeats)).unwrap_or_default();
        let origin = match self.origin_key(&written)? {
            "table" | "query" => self.database_origin(&written, &mut declared)?,
            kind => Origin::Read(Box::new(self.read_origin(kind, &written, &mut declared)?)),
        };
        Some(Source { name: name.clone(), origin, keys: declared.keys, repeats, spans: declared.spans })
    }

    fn repeats(&mut self, node: &Node) -> Option<Repeats> {
        let (raw, keys) = self.keys::<RawRepeats>(node, "an entry of `repeats`")?;
        let per = self.required(&keys, &raw.per, node.span, "per: [order_id]").map(|names| self.names(names));
        let fields = self.required(&keys, &raw.fields, node.span, "fields: [total]").map(|names| self.names(names));
        Some(Repeats { per: per?.value, fields: fields?.value, span: node.span })
    }

    fn origin_key(&mut self, written: &Written<'_>) -> Option<&'static str> {
        let Written { raw, keys, name, .. } = written;
        let places = [
            keys.place(&raw.file),
            keys.place(&raw.url),
            keys.place(&raw.table),
            keys.place(&raw.query),
            keys.place(&raw.rows),
        ];
        let given: Vec<(&str, Span)> = ["file", "url", "table", "query", "rows"]
            .into_iter()
            .zip(places)
            .filter_map(|(key, span)| Some((key, span?)))
            .collect();
        let error = match given[..] {
            [(only, _)] => return Some(only),
            [] if !written.is_read() => return Some("file"),
            [] if keys.misspelt => return None,
            [] => syntax(format!("the source `{}` does not say where its records come from", name.text))
                .label(name.span, ""),
            [(first, first_key), (second, second_key), ..] => {
                syntax(format!("a source cannot have both `{first}` and `{second}`"))
                    .label(second_key, "")
                    .label(first_key, "")
            }
        };
        self.fail(error.help("give it one of `file`, `url`, `table`, `query` or `rows`"))
    }

    fn database_origin(&mut self, written: &Written<'_>, declared: &mut Declared) -> Option<Origin> {
        let Written { raw, keys, name, .. } = written;
        let (table, query) = (keys.take(&raw.table), keys.take(&raw.query));
        let needs_fields = query.is_some() || matches!(written.replacement, Replacement::File(_));
        let fields =
            if needs_fields { self.required(keys, &raw.fields, name.span, FIELDS) } else { keys.take(&raw.fields) };
        let layout = fields.and_then(|fields| self.layout(fields, Medium::Table, declared));
        self.refuse_rest(keys, "a source in the database", |_| Some("it says how to read a file; remove it"));
        if let Replacement::File(path) = &written.replacement {
            let format = Format::of_path(path).unwrap_or(Format::Csv);
            let (name, location, options) = (name.text.clone(), given_location(path), ReadOptions::default());
            return Some(Origin::Read(Box::new(SourceSpec { name, location, format, options, layout: layout? })));
        }
        match table {
            Some(table) => Some(Origin::Table { name: self.table_name(table, written.is_read())?, layout }),
            None => {
                let (sqlite, postgres) = self.queries(query?)?;
                Some(Origin::Query { sqlite, postgres, layout: layout? })
            }
        }
    }

    fn read_origin(&mut self, kind: &str, written: &Written<'_>, declared: &mut Declared) -> Option<SourceSpec> {
        let Written { raw, keys, name, .. } = written;
        let (mut location, mut implied) = self.location(written)?;
        if let Replacement::File(path) = &written.replacement {
            (location, implied) = (
                given_location(path),
                Format::of_path(path).filter(|_| !path.ends_with(".txt")).map_or(implied, Implied::Format),
            );
        }
        if keys.place(&raw.copybook).is_some() {
            implied = Implied::Format(Format::Cobol);
        }
        if kind != "rows" && keys.place(&raw.format).is_some() {
            implied = Implied::Format(self.value(keys, &raw.format)?);
        }
        let format = match implied {
            Implied::Format(format) => Some(format),
            Implied::Later => None,
            Implied::Nothing(_) if keys.misspelt => return None,
            Implied::Nothing(span) => {
                let error = syntax("the name of this file does not show its format").label(span, "");
                return self
                    .fail(error.help("add `format`: `csv`, `json`, `jsonl`, `xml`, `excel`, `fixed` or `cobol`"));
            }
        };
        let (options, medium) = self.read_options(written, format);
        self.check_paging(written, &location, format);
        let layout = match (keys.take(&raw.fields), &options.copybook) {
            (Some(fields), _) => self.layout(fields, medium, declared),
            (None, Some(copybook)) => self.copybook_layout(copybook, keys.take(&raw.copybook)?),
            (None, None) if format == Some(Format::Cobol) => None,
            (None, None) => self.required(keys, &raw.fields, name.span, FIELDS).and(None),
        };
        self.check_record_types(keys.place(&raw.matches).is_some(), declared, name.span);
        self.refuse_rest(keys, &format!("this source, which reads {}", medium.name()), options::home_of);
        Some(SourceSpec {
            name: name.text.clone(),
            location,
            format: format.unwrap_or(Format::Json),
            options,
            layout: layout?,
        })
    }

    fn location(&mut self, written: &Written<'_>) -> Option<(Location, Implied)> {
        let Written { raw, keys, .. } = written;
        if let Some(url) = keys.take(&raw.url) {
            return self.remote(written, url);
        }
        if let Some(rows) = keys.take(&raw.rows) {
            return Some((Location::Rows(self.rows(rows)), Implied::Format(Format::Json)));
        }
        let Some(file) = keys.take(&raw.file) else { return Some((Location::Rows("[]".to_owned()), Implied::Later)) };
        let pieces = self.pieces(file, written.is_read())?;
        let pattern = Piece::join(&pieces);
        if pattern.contains("://") {
            let key = keys.place(&raw.file)?;
            return self.fail(
                syntax("`file` takes a path, not a URL")
                    .label(key, "")
                    .fix("write `url`", vec![(key, "url".to_owned())]),
            );
        }
        let implied = match Format::of_path(&pattern) {
            _ if pieces.last().is_some_and(Piece::is_unknown) => Implied::Later,
            Some(format) => Implied::Format(format),
            None => Implied::Nothing(file.span),
        };
        Some((Location::File { folder: self.folder(), pattern }, implied))
    }

    fn copybook_layout(&mut self, text: &str, node: &Node) -> Option<Layout> {
        match self.catalog.copybook(text) {
            Ok(layout) => Some(layout),
            Err(failure) => {
                let mut error = Diagnostic::error(failure.code, failure.message)
                    .label(node.span, failure.place.unwrap_or_default());
                error.notes = failure.notes;
                self.fail(failure.help.into_iter().fold(error, Diagnostic::help))
            }
        }
    }
}

const FIELDS: &str = "fields: {id: integer, name: text}";

/// What a source's place says of its format.
enum Implied {
    Format(Format),
    /// It ends in a parameter whose value is not known yet.
    Later,
    Nothing(Span),
}

fn given_location(path: &str) -> Location {
    match path {
        "-" => Location::StandardInput,
        _ => Location::File { folder: PathBuf::new(), pattern: path.to_owned() },
    }
}
