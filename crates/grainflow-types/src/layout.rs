//! The tree of fields that a source declares.

use crate::Type;

/// The fields of one record, in the order in which they were declared.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Layout {
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Field {
    pub name: String,
    /// Where the value lies; by default under `name`.
    pub at: Option<String>,
    pub optional: bool,
    pub kind: FieldKind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum FieldKind {
    Value(Scalar),
    /// At most one per parent.
    One(Node),
    /// Any number per parent.
    Many(Node),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Scalar {
    pub ty: Type,
    pub not_null: bool,
    /// A strftime pattern.
    pub format: Option<String>,
    /// Decimal places that the digits leave out.
    pub implied: Option<u8>,
}

/// A record inside a record. `many: TYPE` has one field, `value`, that lies at `.`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Node {
    pub layout: Layout,
    pub matches: Option<Match>,
    /// A regular expression whose matches in the parent's line are the records.
    pub pattern: Option<String>,
}

/// Which lines or elements a node takes. The regular expressions are known to be valid.
#[derive(Debug, Clone, PartialEq)]
pub enum Match {
    /// Searched in the whole line.
    Line(String),
    /// Column numbers or paths, each with its expression. All must match.
    Places(Vec<(String, String)>),
}

impl Field {
    /// Where the value lies.
    pub fn place(&self) -> &str {
        self.at.as_deref().unwrap_or(&self.name)
    }

    pub fn node(&self) -> Option<&Node> {
        match &self.kind {
            FieldKind::Value(_) => None,
            FieldKind::One(node) | FieldKind::Many(node) => Some(node),
        }
    }
}

impl Scalar {
    pub fn of(ty: Type) -> Self {
        Scalar { ty, not_null: false, format: None, implied: None }
    }
}
