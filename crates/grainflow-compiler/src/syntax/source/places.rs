//! What `at` may say, and what a layout may hold, in each format.

use grainflow_types::Format;

use crate::diagnostic::{Diagnostic, Span};
use crate::syntax::parser::{Parser, syntax};
use crate::syntax::yaml::Node;

/// What the fields of a record are read from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Medium {
    Csv {
        headerless: bool,
    },
    Sheet {
        headerless: bool,
    },
    Fixed,
    /// The groups of a `pattern`, of which there are so many.
    Groups(usize),
    Json,
    Xml,
    Cobol,
    Table,
    /// The format is known only when the flow runs.
    Any,
}

impl Medium {
    pub fn of(format: Option<Format>, headerless: bool) -> Medium {
        match format {
            Some(Format::Csv) => Medium::Csv { headerless },
            Some(Format::Excel) => Medium::Sheet { headerless },
            Some(Format::Fixed) => Medium::Fixed,
            Some(Format::Json | Format::Jsonl) => Medium::Json,
            Some(Format::Xml) => Medium::Xml,
            Some(Format::Cobol) => Medium::Cobol,
            None => Medium::Any,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Medium::Csv { headerless: false } => "CSV with a header",
            Medium::Csv { headerless: true } => "CSV without a header",
            Medium::Sheet { .. } => "a workbook",
            Medium::Fixed => "a fixed-width file",
            Medium::Groups(_) => "a pattern's groups",
            Medium::Json => "JSON",
            Medium::Xml => "XML",
            Medium::Cobol => "a COBOL file",
            Medium::Table => "a table",
            Medium::Any => "a file",
        }
    }

    /// Its lines or rows may be of several record types.
    pub fn has_lines(self) -> bool {
        matches!(self, Medium::Csv { .. } | Medium::Sheet { .. } | Medium::Fixed | Medium::Any)
    }

    pub fn takes_match(self) -> bool {
        self.has_lines() || matches!(self, Medium::Json | Medium::Xml | Medium::Cobol)
    }

    /// A name finds nothing in it, so each value needs its `at`.
    pub fn is_positional(self) -> bool {
        matches!(
            self,
            Medium::Csv { headerless: true } | Medium::Sheet { headerless: true } | Medium::Fixed | Medium::Groups(_)
        )
    }

    /// The form that a place must have, if this one lacks it.
    fn wanted(self, place: &str) -> Option<String> {
        let number = |text: &str| text.trim().parse::<u32>().ok().filter(|number| *number > 0);
        let (first, last) = place.split_once('-').unwrap_or((place, place));
        let is_path = place.split('/').all(|part| !part.is_empty());
        let (fits, form) = match self {
            Medium::Csv { headerless: true } | Medium::Sheet { headerless: true } => {
                (number(place).is_some(), "a column number from 1, as in `at 3`")
            }
            Medium::Csv { .. } | Medium::Sheet { .. } => {
                (!place.is_empty() && place != "0", "a header name, or a column number from 1")
            }
            Medium::Groups(groups) => {
                let fits = number(place).is_some_and(|group| group as usize <= groups.max(1));
                return (!fits).then(|| format!("the number of a group, from 1; this pattern has {groups}"));
            }
            Medium::Fixed => (
                number(first).is_some_and(|first| last.is_empty() || number(last) >= Some(first)),
                "the first and last character, from 1, as in `at 30-39`",
            ),
            Medium::Json | Medium::Cobol => (is_path, "names joined by `/`, as in `buyer/name`"),
            Medium::Xml => (
                is_path && place.rsplit('/').skip(1).all(|part| !part.starts_with('@')),
                "names joined by `/`, with any attribute last, as in `Amt/@Ccy`",
            ),
            Medium::Table | Medium::Any => (!place.is_empty(), "a name"),
        };
        (!fits).then(|| form.to_owned())
    }

    pub fn check(self, place: &str, span: Span) -> Option<Diagnostic> {
        let form = self.wanted(place)?;
        Some(
            syntax(format!("`{place}` is not a place in {}", self.name()))
                .label(span, "")
                .help(format!("write {form}")),
        )
    }

    /// Refuses a value that has no `at`, unless its name is a place.
    pub fn check_name(self, name: &str, span: Span) -> Option<Diagnostic> {
        let form = self.wanted(name).filter(|_| self.is_positional())?;
        Some(
            syntax(format!("in {}, `{name}` needs `at`", self.name()))
                .label(span, "")
                .help(format!("after its type, write {form}")),
        )
    }
}

impl Parser<'_> {
    pub(super) fn place(&mut self, node: &Node, medium: Medium) -> Option<String> {
        let place = self.text(node)?;
        match medium.check(place, node.span) {
            Some(error) => self.fail(error),
            None => Some(place.to_owned()),
        }
    }
}
