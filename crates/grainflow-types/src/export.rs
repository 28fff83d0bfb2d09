//! What the compiler asks a writer for: a file, and the tree of its records.

use std::path::PathBuf;

use crate::{Format, Type};

#[derive(Debug, Clone, PartialEq)]
pub struct ExportSpec {
    /// The target's name.
    pub name: String,
    pub path: PathBuf,
    pub format: Format,
    /// `mode: replace`. Otherwise an existing file stops the run.
    pub replace: bool,
    /// For `fixed`: each field's width in characters, in order.
    pub widths: Vec<usize>,
    /// Only values, unless the format is JSON, JSON Lines or XML.
    pub fields: Vec<ExportField>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ExportField {
    pub name: String,
    pub kind: ExportKind,
}

/// A file's rows arrive as one stream in document order: each record, then the records of its
/// collections. A row is a node number and that record's values, those of its single instances
/// included, in layout order. The top record is node 0; collections are numbered in layout order,
/// each before those inside it.
#[derive(Debug, Clone, PartialEq)]
pub enum ExportKind {
    Value(Type),
    One(Vec<ExportField>),
    Many(Vec<ExportField>),
    /// A list of plain values: a collection whose records have one value.
    List(Type),
}
