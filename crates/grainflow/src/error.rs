//! The ways in which a flow can fail, and the exit status of each.

use std::fmt;

use grainflow_compiler::{Checked, Diagnostic, Files, Severity};
use grainflow_types::{Code, Failure};

/// Why a flow did not run. It prints as the command would print it.
#[derive(Debug, Clone)]
pub enum Error {
    /// The flow has errors.
    Refused(Diagnostics),
    /// The data was refused, or a file, the network or the database failed. Nothing was written.
    Failed(Failure),
    /// The database committed, but a file could not be moved into place.
    Unpublished(Failure),
    /// The run was cancelled, and rolled back.
    Cancelled,
}

/// A flow's errors and warnings, with the texts that they point into.
#[derive(Clone, Default)]
pub struct Diagnostics {
    pub list: Vec<Diagnostic>,
    pub files: Files,
}

impl Error {
    /// The code of the first error. A cancelled run has none.
    pub fn code(&self) -> Option<Code> {
        match self {
            Error::Refused(diagnostics) => diagnostics.errors().next().map(|error| error.code),
            Error::Failed(failure) | Error::Unpublished(failure) => Some(failure.code),
            Error::Cancelled => None,
        }
    }

    /// The status with which the command exits.
    pub fn exit_status(&self) -> u8 {
        match (self, self.code()) {
            (Error::Cancelled, _) => 130,
            (Error::Unpublished(_), _) => 5,
            (_, Some(Code::Io | Code::Database)) => 4,
            (Error::Refused(_), _) => 1,
            (Error::Failed(_), _) => 3,
        }
    }
}

impl Diagnostics {
    pub fn of(checked: &Checked) -> Diagnostics {
        Diagnostics { list: checked.diagnostics.clone(), files: checked.files.clone() }
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.list.iter().filter(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Draws each one under the lines that it points to.
    pub fn render(&self, colour: bool) -> String {
        self.list.iter().map(|diagnostic| diagnostic.render(&self.files, colour)).collect::<Vec<_>>().join("\n\n")
    }

    pub fn to_json(&self) -> Vec<serde_json::Value> {
        self.list.iter().map(|diagnostic| diagnostic.to_json(&self.files)).collect()
    }
}

/// A flow's warnings in the short form of a run's, so that they can stand in one list.
pub(crate) fn warnings(checked: &Checked) -> Vec<Failure> {
    let shorten = |warning: &Diagnostic| Failure {
        place: warning
            .labels
            .first()
            .map(|(span, _)| checked.files.locate(*span))
            .map(|(file, line, _)| format!("{file}:{line}")),
        notes: warning.notes.clone(),
        help: warning.helps.first().map(|help| help.message.clone()),
        ..Failure::new(warning.code, &warning.message)
    };
    checked.diagnostics.iter().map(shorten).collect()
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Error::Failed(failure)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Refused(diagnostics) => f.write_str(&diagnostics.render(false)),
            Error::Failed(failure) | Error::Unpublished(failure) => failure.fmt(f),
            Error::Cancelled => f.write_str("cancelled: nothing was written"),
        }
    }
}

/// Not derived, since a flow's text may hold a password that drawing hides.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Error {}
