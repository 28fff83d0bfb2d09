//! Errors and warnings about a flow, with the places that they point to.

use grainflow_types::Code;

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
    files: Vec<(String, String)>,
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
        self.files.push((name, text));
        self.files.len() as u32 - 1
    }

    pub fn name(&self, file: u32) -> &str {
        self.files.get(file as usize).map_or("", |(name, _)| name)
    }

    pub fn text(&self, file: u32) -> &str {
        self.files.get(file as usize).map_or("", |(_, text)| text)
    }

    pub fn slice(&self, span: Span) -> &str {
        self.text(span.file).get(span.start as usize..span.end as usize).unwrap_or("")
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
