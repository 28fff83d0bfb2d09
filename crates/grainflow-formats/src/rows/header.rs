//! Finding the header row, and the declared columns in it.

use std::collections::HashSet;

use grainflow_types::{Code, Failure, Field, nearest};

use super::{Place, RowLayout};
use crate::names::{alike, loose};
use crate::records::{Shape, excerpt};

/// The names that a layout looks for in a header.
pub struct HeaderSearch {
    wanted: Vec<Wanted>,
    /// The row that came nearest, for the message.
    best: Option<(usize, Header)>,
}

struct Wanted {
    name: String,
    loose: String,
    optional: bool,
}

#[derive(Clone)]
pub struct Header {
    pub names: Vec<String>,
    pub place: String,
}

impl HeaderSearch {
    pub fn new(shape: &Shape<'_>) -> Result<Self, Failure> {
        let mut wanted = Vec::new();
        RowLayout::new(shape, &mut |at, field| {
            if number(at, field).is_none() {
                wanted.push(Wanted {
                    name: at.into(),
                    loose: loose(at).collect(),
                    optional: is_optional(shape, field),
                });
            }
            Ok(Place::column(0))
        })?;
        Ok(HeaderSearch { wanted, best: None })
    }

    /// If the row can be the header, how many of the declared names it holds.
    pub fn try_row(&mut self, header: &Header) -> Option<usize> {
        let names: HashSet<String> = header.names.iter().map(|name| loose(name).collect()).collect();
        let held = self.wanted.iter().filter(|wanted| names.contains(&wanted.loose)).count();
        let complete = self.wanted.iter().all(|wanted| wanted.optional || names.contains(&wanted.loose));
        if complete && (held > 0 || self.wanted.is_empty()) {
            return Some(held);
        }
        let merit = |held, header: &Header| (held, header.names.len().min(2));
        if self.best.as_ref().is_none_or(|(most, best)| merit(held, header) > merit(*most, best)) {
            self.best = Some((held, header.clone()));
        }
        None
    }

    /// No name is needed, so if no row holds one, the first is the header.
    pub fn give_up_names(&mut self) -> bool {
        let all_optional = !self.wanted.is_empty() && self.wanted.iter().all(|wanted| wanted.optional);
        if all_optional {
            self.wanted.clear();
        }
        all_optional
    }

    pub fn failure(self, file: &str) -> Failure {
        let Some((held, header)) = self.best else {
            return Failure::new(Code::MissingField, "the file is empty: it has not even a header").at(file);
        };
        let unclaimed = || header.names.iter().filter(|name| !self.wanted.iter().any(|w| alike(&w.name, name)));
        let lacks = |wanted: &&Wanted| !wanted.optional && !header.names.iter().any(|name| alike(name, &wanted.name));
        let missing: Vec<_> = self.wanted.iter().filter(lacks).map(|wanted| wanted.name.as_str()).collect();
        let shown: Vec<_> = header.names.iter().take(40).map(|name| excerpt(name)).collect();
        let mut failure =
            Failure::new(Code::MissingField, format!("the header has no column `{}`", missing.join("`, `")))
                .at(&header.place)
                .note(format!("the row that comes nearest holds `{}`", shown.join("`, `")));
        for name in missing {
            if let Some(near) = nearest(name, unclaimed().map(String::as_str)) {
                failure = failure.note(format!("`{name}` may be `{}`", excerpt(near)));
            }
        }
        failure.help(if header.names.iter().any(|name| name.contains(['\u{fffd}', '\0'])) {
            "the file is not text in its encoding: check `format`, or say `encoding: windows-1252` or `utf-16le`"
        } else if held == 0 {
            "name each column with `at`; for no header, say `header: false`; for a rare separator, set `delimiter`"
        } else {
            "name the column with `at`, or mark the field `optional`"
        })
    }
}

impl Header {
    pub(super) fn layout(&self, shape: &Shape<'_>) -> Result<RowLayout, Failure> {
        RowLayout::new(shape, &mut |at, field| match self.locate(at, field)? {
            Some(place) => Ok(place),
            None if is_optional(shape, field) => Ok(Place::column(self.names.len())),
            None => Err(Failure::new(Code::MissingField, format!("the header has no column {at}"))
                .at(&self.place)
                .help("check `at`, or mark the field `optional`")),
        })
    }

    /// A number past the last column, such as a year, is taken as a name.
    fn locate(&self, at: &str, field: Option<&Field>) -> Result<Option<Place>, Failure> {
        if let Some(place) = number(at, field).filter(|place| place.first < self.names.len()) {
            return Ok(Some(place));
        }
        let columns = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
            self.names.iter().enumerate().filter(|(_, name)| test(name)).map(|(column, _)| column).collect()
        };
        let exact = columns(&|name| name == at);
        match if exact.is_empty() { columns(&|name| alike(name, at)) } else { exact }[..] {
            [] => Ok(None),
            [column] => Ok(Some(Place::column(column))),
            [first, second, ..] => {
                let (first, second) = (first + 1, second + 1);
                Err(Failure::new(Code::BadShape, format!("the header has `{at}` in columns {first} and {second}"))
                    .at(&self.place)
                    .help(format!("say which is meant: `at {first}` or `at {second}`")))
            }
        }
    }
}

/// A field that is itself named by a number means the name.
fn number(at: &str, field: Option<&Field>) -> Option<Place> {
    Place::numbered(at).filter(|_| field.is_none_or(|field| field.at.is_some()))
}

/// The columns of an optional node are optional too.
fn is_optional(shape: &Shape<'_>, field: Option<&Field>) -> bool {
    let Some(field) = field else { return false };
    let in_optional_node = || {
        let value = shape.values.iter().find(|value| std::ptr::eq(value.field, field))?;
        Some(shape.nodes[value.node].field?.optional)
    };
    field.optional || in_optional_node() == Some(true)
}
