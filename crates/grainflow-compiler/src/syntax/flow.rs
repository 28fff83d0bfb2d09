//! A flow as it was written: well formed, with spans, and with no name resolved yet.

use std::path::PathBuf;

use grainflow_types::{FieldPath, Format, Layout, SourceSpec, Type, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::expr::{Expr, Name, Order, Path};
use crate::catalog::TableName;
use crate::diagnostic::{Span, Spanned};

#[derive(Debug, Clone, Default)]
pub struct Flow {
    pub description: Option<String>,
    pub params: Vec<Param>,
    pub sources: Vec<Source>,
    pub steps: Vec<Step>,
    pub targets: Vec<Target>,
    /// Sources and steps that were too faulty to parse. Reading one is no further error.
    pub broken: Vec<String>,
    /// Targets that were too faulty to parse.
    pub broken_targets: Vec<String>,
    /// The `steps` key, where a fix can add a step.
    pub steps_key: Option<Span>,
    /// The `targets` key, before which a fix can add `steps`.
    pub targets_key: Option<Span>,
}

#[derive(Debug, Clone)]
pub struct Param {
    pub name: Name,
    pub ty: Type,
    /// NULL where a flow is only checked and the parameter has no value.
    pub value: Value,
}

#[derive(Debug, Clone)]
pub struct Source {
    pub name: Name,
    pub origin: Origin,
    /// The keys that are claimed: of the top record (an empty path), and of collections.
    pub keys: Vec<(FieldPath, Spanned<Vec<Name>>)>,
    pub repeats: Vec<Repeats>,
    /// Where each field and node was declared, if that is in a YAML file.
    pub spans: Vec<(FieldPath, Span)>,
}

impl Source {
    /// None for a table whose layout the database gives.
    pub fn layout(&self) -> Option<&Layout> {
        match &self.origin {
            Origin::Read(spec) => Some(&spec.layout),
            Origin::Table { layout, .. } => layout.as_ref(),
            Origin::Query { layout, .. } => Some(layout),
        }
    }
}

#[derive(Debug, Clone)]
pub enum Origin {
    /// A file, a URL or `rows`.
    Read(Box<SourceSpec>),
    Table {
        name: Spanned<TableName>,
        layout: Option<Layout>,
    },
    /// One read-only SELECT for each engine, cut at its parameters.
    Query {
        sqlite: Vec<QueryPart>,
        postgres: Vec<QueryPart>,
        layout: Layout,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum QueryPart {
    /// Without comments and without a closing semicolon.
    Sql(String),
    Param(Type, Value),
}

#[derive(Debug, Clone)]
pub struct Repeats {
    pub per: Vec<Name>,
    pub fields: Vec<Name>,
    pub span: Span,
}

/// A step or a target, as far as they are alike.
#[derive(Debug, Clone)]
pub struct Reading {
    pub name: Name,
    /// The mapping under the name, with its braces if it has them.
    pub body: Span,
    pub from: Option<Path>,
    pub keep_empty: bool,
    pub shape: Shape,
}

#[derive(Debug, Clone)]
pub enum Shape {
    Whole,
    Fields(Vec<Entry>),
    Except(Vec<Path>),
}

/// `name: expression`, or a plain reference, which is named after its last part.
#[derive(Debug, Clone)]
pub struct Entry {
    pub name: Name,
    pub expr: Expr,
    /// The name was written out.
    pub named: bool,
}

#[derive(Debug, Clone)]
pub struct Step {
    pub reading: Reading,
    /// Only on `flower`, `aggregate`, `filter`, `sort` and `dedup`.
    pub scope: Option<Path>,
    pub operation: Operation,
}

#[derive(Debug, Clone)]
pub enum Operation {
    /// `fields` or `except` alone.
    Shape,
    Derive(Vec<Entry>),
    Lookup {
        pairing: Pairing,
        order_by: Vec<Order>,
        optional: bool,
    },
    Nest {
        pairing: Pairing,
        name: Option<Name>,
        drop_unmatched: bool,
    },
    Filter(Expr),
    Route {
        rules: Vec<Entry>,
        all_matches: bool,
        drop_unmatched: bool,
    },
    Validate(Vec<Entry>),
    Sort {
        order: Vec<Order>,
        limit: Option<u64>,
    },
    Dedup(Dedup),
    Flower {
        which: Which,
        order_by: Vec<Order>,
        condition: Option<Expr>,
    },
    Aggregate {
        values: Vec<Entry>,
        group_by: Vec<Entry>,
    },
    Join {
        pairing: Pairing,
        kind: Option<JoinType>,
    },
    Union(Vec<Path>),
    Merge {
        inputs: Vec<Path>,
        by: Vec<Name>,
    },
    Reconcile(Pairing),
    Unpivot {
        fields: Vec<Path>,
        name: Name,
        value: Name,
    },
    /// Each of `values` is as it was written, without YAML's quotes.
    Pivot {
        field: Expr,
        values: Vec<Spanned<String>>,
        value: Expr,
        group_by: Vec<Entry>,
    },
    /// `flow` is parsed already. The sources that `with` replaces are in it all the same.
    Subflow {
        flow: Box<Flow>,
        with: Vec<(Name, Path)>,
    },
}

/// The second set of a step, and how its records are matched.
#[derive(Debug, Clone)]
pub struct Pairing {
    pub set: Path,
    /// An entry that is one bare name is a field of both sides.
    pub on: Spanned<Vec<Expr>>,
    pub expect: Option<Spanned<Cardinality>>,
}

#[derive(Debug, Clone)]
pub struct Dedup {
    /// `None` is `all`.
    pub fields: Option<Vec<Expr>>,
    pub order_by: Vec<Order>,
    pub nulls: Option<Nulls>,
    pub strict: bool,
    /// The value of the `dedup` key.
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Nulls {
    Same,
    Distinct,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Which {
    /// From 1; `first` is 1.
    Nth(u64),
    Last,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum JoinType {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cardinality {
    OneToOne,
    ManyToOne,
    OneToMany,
    ManyToMany,
}

#[derive(Debug, Clone)]
pub struct Target {
    pub reading: Reading,
    pub destination: Spanned<Destination>,
    pub key: Option<Spanned<Vec<Name>>>,
    pub id: Option<Name>,
    pub parent: Option<Name>,
    pub parent_as: Option<Spanned<Vec<Name>>>,
    pub link: Option<Spanned<Vec<Expr>>>,
    /// Absent, it is the parent's mode, or `create`.
    pub mode: Option<Spanned<Mode>>,
    pub delete_when: Option<Expr>,
    pub version: Option<Name>,
    pub effective: Option<Expr>,
    pub overwrite: Vec<Name>,
    pub allow_deletes: bool,
    pub distribute_by: Option<Name>,
}

#[derive(Debug, Clone)]
pub enum Destination {
    Table(TableName),
    /// `path` is joined to the flow's folder already. `widths` names each field of a `fixed` file.
    File {
        path: PathBuf,
        format: Format,
        widths: Vec<(Name, usize)>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Create,
    Append,
    Replace,
    Upsert,
    Sync,
    History,
}
