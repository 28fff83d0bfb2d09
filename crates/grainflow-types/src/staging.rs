//! What the compiler asks a reader for: a source's tree, split into flat tables.

use crate::{SourceSpec, Type};

/// The way to a field or a node: its place in each layout, from the top. Empty for the top record.
pub type FieldPath = Vec<usize>;

#[derive(Debug, Clone, PartialEq)]
pub struct ReadPlan {
    pub source: SourceSpec,
    /// One or more for each collection that the flow uses. The top record may have none.
    pub tables: Vec<StageTable>,
    /// Where refused top records go. Without it, the first one stops the run.
    pub rejected: Option<StageTable>,
    /// Values that feed a target which updates rows: it is an error if no record holds one.
    pub required: Vec<FieldPath>,
}

/// One row for each record of a node.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct StageTable {
    /// Only a target can have one.
    pub schema: Option<String>,
    pub name: String,
    /// The top record or a `many`.
    pub node: FieldPath,
    /// Only those that the flow uses, and never none.
    pub columns: Vec<StageColumn>,
    /// Places among `columns`. If there are any, a row that has the same values there as the one before may be left out.
    pub run_key: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct StageColumn {
    pub name: String,
    pub ty: Type,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Content {
    /// A number that rises in record order through the whole source. For top records, `_index`.
    Row,
    /// The `Row` of the nearest enclosing `many` or top record.
    Parent,
    /// The record's place among its siblings, from 1.
    Index,
    /// The line on which this node starts: the table's own, or a `one` inside it (NULL if absent).
    Line(FieldPath),
    File,
    /// The `Row` of the record's first child in this collection, or NULL if it has none.
    FirstChild(FieldPath),
    LastChild(FieldPath),
    /// A value of the record, of a `one` inside it, or of an enclosing record.
    Field(FieldPath),
    /// Why the record was rejected.
    Reason,
    /// The rejected record's text.
    Raw,
}
