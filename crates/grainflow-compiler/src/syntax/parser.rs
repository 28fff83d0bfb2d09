//! What every part of parsing shares: the errors so far, the files, and the room that is left.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path as FilePath, PathBuf};

use grainflow_types::{Code, nearest};

use super::params::Params;
use super::yaml::{Kind, Node};
use super::{Name, Settings};
use crate::catalog::Catalog;
use crate::diagnostic::{Diagnostic, Files, Span};
use crate::limits;

/// A method that gives `None`, or leaves something out, has reported why.
pub struct Parser<'a> {
    pub settings: &'a Settings,
    pub catalog: &'a mut dyn Catalog,
    pub files: &'a mut Files,
    /// The flow that is being parsed, after those that include it.
    pub open: Vec<PathBuf>,
    pub params: Params,
    /// What is left of [`limits::EXPANDED_BYTES`].
    pub room: usize,
    /// The sources, steps and targets so far.
    pub nodes: usize,
    /// A limit was passed, and nothing more is read.
    pub exhausted: bool,
    loaded: HashMap<PathBuf, u32>,
    diagnostics: Vec<Diagnostic>,
    faults: usize,
    /// Values that YAML misread, each with the error that says so.
    misread: Vec<(Span, Diagnostic)>,
}

impl<'a> Parser<'a> {
    pub fn new(settings: &'a Settings, catalog: &'a mut dyn Catalog, files: &'a mut Files) -> Self {
        Parser {
            settings,
            catalog,
            files,
            open: Vec::new(),
            params: Params::default(),
            room: limits::EXPANDED_BYTES,
            nodes: 0,
            exhausted: false,
            loaded: HashMap::new(),
            diagnostics: Vec::new(),
            faults: 0,
            misread: Vec::new(),
        }
    }

    /// The errors in the order of the text, each once, however often its subflow or alias was used.
    pub fn finish(mut self) -> Vec<Diagnostic> {
        let place = |diagnostic: &Diagnostic| diagnostic.labels.first().map(|(span, _)| *span);
        self.diagnostics
            .retain(|error| !self.misread.iter().any(|(span, _)| place(error).is_some_and(|at| starts_in(at, *span))));
        self.diagnostics.extend(self.misread.into_iter().map(|(_, error)| error));
        self.diagnostics.sort_by_key(place);
        let mut seen = HashSet::new();
        self.diagnostics.retain(|error| seen.insert((place(error), error.message.clone())));
        self.diagnostics
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        self.faults += 1;
        if !self.exhausted {
            self.exhausted = diagnostic.code == Code::TooLarge || self.faults >= limits::REPORTED_ERRORS;
            self.diagnostics.push(diagnostic);
        }
    }

    pub fn fail<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        self.report(diagnostic);
        None
    }

    pub fn misread(&mut self, span: Span, diagnostic: Diagnostic) {
        self.faults += 1;
        if self.misread.len() < limits::REPORTED_ERRORS
            && !self.misread.iter().any(|(whole, _)| starts_in(span, *whole))
        {
            self.misread.push((span, diagnostic));
        }
    }

    /// What `parse` gives for a node, unless anything in that node was at fault.
    pub fn faultless<T>(&mut self, node: &Node, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        if self.exhausted {
            return None;
        }
        let before = self.faults;
        let parsed = parse(self);
        parsed.filter(|_| self.faults == before && !self.misread.iter().any(|(span, _)| starts_in(*span, node.span)))
    }

    /// A value that is neither a list nor a mapping, as it is spelled.
    pub fn text<'n>(&mut self, node: &'n Node) -> Option<&'n str> {
        let error = match &node.kind {
            _ if node.is_blank() => syntax("a value is missing").label(node.span, "expected after this key"),
            Kind::Scalar(text, _) if text.contains('\0') => {
                syntax("a text cannot hold a NUL character").label(node.span, "")
            }
            Kind::Scalar(text, _) => return Some(text),
            Kind::List(_) => syntax("expected one value, and found a list").label(node.span, ""),
            Kind::Map(_) => syntax("expected one value, and found a mapping").label(node.span, ""),
        };
        let written = self.files.slice(node.span);
        let is_one_line =
            !written.is_empty() && !written.contains('\n') && node.scalar().is_none() && !written.starts_with('{');
        let edit = is_one_line.then(|| vec![(node.span, super::yaml::quote(written))]);
        self.fail(edit.into_iter().fold(error, |error, edit| error.fix("if it is one value, put it in quotes", edit)))
    }

    /// The name that a key or a value declares. It is taken as it is spelled, whatever it holds.
    pub fn declared(&mut self, node: &Node) -> Option<Name> {
        match self.text(node)? {
            "" => self.fail(syntax("a name cannot be empty").label(node.span, "")),
            text => Some(Name { text: text.to_owned(), quoted: false, span: node.span }),
        }
    }

    /// Refuses names that are the same, or differ only in case, and says whether all were distinct.
    pub fn distinct<'n>(&mut self, names: impl IntoIterator<Item = &'n Name>) -> bool {
        let (mut seen, before) = (HashMap::new(), self.faults);
        for name in names {
            if let Some(first) = seen.insert(fold_case(&name.text), name) {
                let message = if first.text == name.text {
                    format!("the name `{}` is given twice", name.text)
                } else {
                    format!("the names `{}` and `{}` differ only in case", first.text, name.text)
                };
                let error = Diagnostic::error(Code::NameCollision, message).label(name.span, "again here");
                self.report(error.label(first.span, "first here").help("rename or remove one of them"));
            }
        }
        self.faults == before
    }

    /// The folder of the flow that is being parsed.
    pub fn folder(&self) -> PathBuf {
        self.open.last().and_then(|flow| flow.parent()).map(FilePath::to_owned).unwrap_or_default()
    }

    /// Reads the file that a value names, and gives its path and its number.
    pub fn load(&mut self, node: &Node) -> Option<(PathBuf, u32)> {
        let path = self.folder().join(self.text(node)?);
        if let Some(file) = self.loaded.get(&path) {
            return Some((path, *file));
        }
        match self.catalog.text(&path) {
            Ok(text) => {
                let file = self.add_file(&path, &text, Some(node.span))?;
                self.loaded.insert(path.clone(), file);
                Some((path, file))
            }
            Err(failure) => {
                let error = Diagnostic::error(failure.code, failure.message).label(node.span, "");
                self.fail(error.help("a path is relative to the flow that names it"))
            }
        }
    }

    pub fn add_file(&mut self, path: &FilePath, text: &str, named_at: Option<Span>) -> Option<u32> {
        if text.len() > limits::FILE_BYTES {
            let mut error = too_large(
                &format!("`{}`", path.display()),
                limits::FILE_BYTES >> 20,
                "MiB",
                named_at.unwrap_or_default(),
            );
            error.labels.retain(|_| named_at.is_some());
            return self.fail(error);
        }
        Some(self.files.add(tidy(path).display().to_string(), text.to_owned()))
    }
}

pub fn syntax(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Syntax, message)
}

pub fn too_large(what: &str, limit: usize, unit: &str, span: Span) -> Diagnostic {
    let error = Diagnostic::error(Code::TooLarge, format!("{what} may have at most {limit} {unit}"));
    error.label(span, "the limit is passed here").help("split it into smaller parts")
}

/// `name` is no `what`, such as "parameter".
pub fn unknown<'k>(what: &str, name: &str, known: impl IntoIterator<Item = &'k str>) -> Diagnostic {
    let known: Vec<&str> = known.into_iter().collect();
    let error = Diagnostic::error(Code::UnknownName, format!("the flow has no {what} `{name}`"));
    match nearest(name, known.iter().copied()) {
        Some(meant) => error.help(format!("did you mean `{meant}`?")),
        None if known.is_empty() => error.help(format!("declare the {what} in the flow")),
        None => error.help(format!("it has {}", listed(&known, "and"))),
    }
}

/// Such as "`a`, `b` or `c`".
pub fn listed(words: &[&str], conjunction: &str) -> String {
    match words {
        [] => String::new(),
        [only] => format!("`{only}`"),
        [most @ .., last] => format!("`{}` {conjunction} `{last}`", most.join("`, `")),
    }
}

pub fn fold_case(name: &str) -> String {
    name.chars().flat_map(char::to_lowercase).collect()
}

/// A path without its `.` and `folder/..`, for showing and comparing.
pub fn tidy(path: &FilePath) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && tidy.file_name().is_some() {
            tidy.pop();
        } else {
            tidy.push(part);
        }
    }
    tidy
}

fn starts_in(part: Span, whole: Span) -> bool {
    part.file == whole.file && (whole.start..=whole.end).contains(&part.start)
}
