//! Error codes, and the failure of a run.

use std::fmt;

macro_rules! codes {
    ($($variant:ident = $name:literal,)*) => {
        /// What kind of thing went wrong. Each code has a section in the manual.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Code { $($variant,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Code::$variant => $name,)* }
            }
        }
    };
}

codes! {
    Syntax = "syntax",
    UnknownName = "unknown-name",
    AmbiguousName = "ambiguous-name",
    TypeMismatch = "type-mismatch",
    Cycle = "cycle",
    MixedSets = "mixed-sets",
    SiblingCollections = "sibling-collections",
    InsideCollection = "inside-collection",
    IncompleteJoin = "incomplete-join",
    RepeatedValue = "repeated-value",
    KeyTooCoarse = "key-too-coarse",
    NameCollision = "name-collision",
    TooLarge = "too-large",
    UnusedStep = "unused-step",
    BadValue = "bad-value",
    BadShape = "bad-shape",
    MissingField = "missing-field",
    DuplicateKey = "duplicate-key",
    NullKey = "null-key",
    NoMatch = "no-match",
    Conflict = "conflict",
    RuleFailed = "rule-failed",
    Overflow = "overflow",
    DivisionByZero = "division-by-zero",
    TargetNotEmpty = "target-not-empty",
    TargetMismatch = "target-mismatch",
    UnsafeDelete = "unsafe-delete",
    Io = "io",
    Database = "database",
}

impl Code {
    pub fn from_name(name: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.name() == name)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Why data was refused, or why a file, the network or the database failed. Also a run's warning.
#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    pub code: Code,
    pub message: String,
    /// Where in the data, such as `orders.csv:702`.
    pub place: Option<String>,
    pub notes: Vec<String>,
    /// The cure.
    pub help: Option<String>,
}

impl Failure {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Failure { code, message: message.into(), place: None, notes: Vec::new(), help: None }
    }

    pub fn at(mut self, place: impl Into<String>) -> Self {
        self.place = Some(place.into());
        self
    }

    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error[{}]: {}", self.code, self.message)?;
        if let Some(place) = &self.place {
            write!(f, "\n  --> {place}")?;
        }
        for note in &self.notes {
            write!(f, "\n   = note: {note}")?;
        }
        match &self.help {
            Some(help) => write!(f, "\n   = help: {help}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Failure {}
