//! Errors and warnings about a flow, with the places that they point to.

mod mask;
mod render;

use std::sync::OnceLock;

use grainflow_types::Code;

pub use mask::mask_url;

/// A range of bytes in one of the [`Files`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

/// The texts that spans point into: the flow, its layouts and its subflows.
#[derive(Debug, Clone, Default)]
pub struct Files {
    files: Vec<File>,
}

#[derive(Debug, Clone)]
struct File {
    name: String,
    text: String,
    /// The byte at which each line starts.
    lines: Vec<usize>,
    masked: OnceLock<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    /// The first is where the fault lies; the others show where a fact came from.
    pub labels: Vec<(Span, String)>,
    pub helps: Vec<Help>,
    pub notes: Vec<String>,
}

/// A cure, with the edits that make it where they are known.
#[derive(Debug, Clone, PartialEq)]
pub struct Help {
    pub message: String,
    pub edits: Vec<(Span, String)>,
}

impl Span {
    /// From the start of this span to the end of `other`.
    pub fn to(self, other: Span) -> Span {
        Span { end: other.end, ..self }
    }

    /// The empty span where this one starts.
    pub fn before(self) -> Span {
        Span { end: self.start, ..self }
    }

    /// The empty span where this one ends.
    pub fn after(self) -> Span {
        Span { start: self.end, ..self }
    }
}

impl Files {
    /// Adds a text, and gives the number that its spans carry.
    pub fn add(&mut self, name: String, text: String) -> u32 {
        let lines = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        self.files.push(File { name, text, lines, masked: OnceLock::new() });
        self.files.len() as u32 - 1
    }

    pub fn name(&self, file: u32) -> &str {
        self.files.get(file as usize).map_or("", |file| &file.name)
    }

    pub fn text(&self, file: u32) -> &str {
        self.files.get(file as usize).map_or("", |file| &file.text)
    }

    pub fn slice(&self, span: Span) -> &str {
        self.text(span.file).get(span.start as usize..span.end as usize).unwrap_or("")
    }

    /// The text with its passwords starred out. Every byte keeps its place, so spans still fit.
    pub fn masked(&self, file: u32) -> &str {
        self.files.get(file as usize).map_or("", |file| file.masked.get_or_init(|| mask::mask_flow(&file.text)))
    }

    /// The file's name, and the line and character, both from 1, at which a span starts.
    pub fn locate(&self, span: Span) -> (&str, usize, usize) {
        let Some(file) = self.files.get(span.file as usize) else { return ("", 1, 1) };
        let at = file.text.floor_char_boundary(span.start as usize);
        let line = file.lines.partition_point(|start| *start <= at);
        (&file.name, line, file.text[file.lines[line - 1]..at].chars().count() + 1)
    }

    /// The bytes of the whole lines that hold `first` to `last`, and the number of the first line.
    fn lines_around(&self, first: Span, last: Span) -> (std::ops::Range<usize>, usize) {
        let Some(file) = self.files.get(first.file as usize) else { return (0..0, 1) };
        let line = self.locate(first).1;
        let end = file.lines.get(self.locate(last.after()).1).copied().unwrap_or(file.text.len());
        (file.lines[line - 1]..end.max(file.lines[line - 1]), line)
    }
}

impl Diagnostic {
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        Diagnostic {
            severity: Severity::Error,
            code,
            message: message.into(),
            labels: Vec::new(),
            helps: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(code, message) }
    }

    pub fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    pub fn help(self, message: impl Into<String>) -> Self {
        self.fix(message, Vec::new())
    }

    pub fn fix(mut self, message: impl Into<String>, edits: Vec<(Span, String)>) -> Self {
        self.helps.push(Help { message: message.into(), edits });
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }
}
