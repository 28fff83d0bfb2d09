//! A flow's tests, as `NAME.test.yaml` holds them, and the flow as it is tried in one of them.

use std::path::Path as FilePath;

use grainflow_types::{
    Code, Field, FieldKind, Format, Layout, Location, Node as Record, ReadOptions, Scalar, SourceSpec, nearest,
};
use serde::Deserialize;

use super::parser::{Parser, syntax, unknown};
use super::yaml::{Key, Node};
use super::{Destination, Flow, Name, Origin, Settings, Source, same_letters};
use crate::catalog::{Catalog, TableInfo, TableName, TableState};
use crate::diagnostic::{Diagnostic, Files, Spanned};

/// What a test changes in a flow, so that it needs no input and touches no table of the user's.
#[derive(Debug, Clone, Default)]
pub struct Trial {
    /// Sources, each with the JSON array of the records that stand in for it.
    pub rows: Vec<(String, String)>,
    /// The schema in which the table targets are written instead.
    pub schema: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Test {
    pub name: Name,
    pub params: Vec<(String, String)>,
    /// Sources, each with its records as a JSON array.
    pub rows: Vec<(String, String)>,
    /// Sources, each with a file to read, relative to the test file.
    pub files: Vec<(String, String)>,
    /// Targets or other nodes, each with its rows.
    pub expected: Vec<(Name, Vec<ExpectedRow>)>,
    pub error: Option<Code>,
}

/// Columns, each with its value as it was spelled, or none for NULL.
pub type ExpectedRow = Vec<(Name, Option<Spanned<String>>)>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RawTest {
    params: Key<()>,
    given: Key<()>,
    expect: Key<()>,
    error: Key<()>,
}

/// Parses a test file: a mapping from each test's name to the test.
pub fn parse_tests(
    path: &FilePath,
    text: &str,
    catalog: &mut dyn Catalog,
    files: &mut Files,
) -> (Vec<Test>, Vec<Diagnostic>) {
    let settings = Settings::default();
    let mut parser = Parser::new(&settings, catalog, files);
    let root = parser.add_file(path, text, None).and_then(|file| parser.tree(file));
    if let Some(root) = root.as_ref().filter(|root| root.is_blank()) {
        parser.report(syntax("the file holds no test").label(root.span, "").help(EXAMPLE));
    }
    let tests = parser.mapping(root.as_ref(), "a test file", Parser::test);
    (tests, parser.finish())
}

const EXAMPLE: &str = "write one as in `adds up: { given: { SOURCE: [ROWS] }, expect: { TARGET: [ROWS] } }`";

impl Trial {
    /// The table that stands in for a target's.
    pub fn table(&self, target: &str) -> TableName {
        let name = crate::sql::names::Names::default().fresh(&format!("_test_{target}"));
        TableName { schema: self.schema.clone(), name }
    }

    pub(super) fn rows_of(&self, source: &str) -> Option<&str> {
        self.rows.iter().find(|(name, _)| same_letters(name, source)).map(|(_, rows)| rows.as_str())
    }
}

impl Parser<'_> {
    fn mapping<T>(
        &mut self,
        node: Option<&Node>,
        what: &str,
        mut entry: impl FnMut(&mut Self, Name, &Node) -> Option<T>,
    ) -> Vec<T> {
        let entries = node.and_then(|node| self.entries(node, what)).unwrap_or_default();
        entries
            .into_iter()
            .filter_map(|(key, value)| self.declared(key).and_then(|name| entry(self, name, value)))
            .collect()
    }

    fn test(&mut self, name: Name, node: &Node) -> Option<Test> {
        let (raw, keys) = self.keys::<RawTest>(node, "a test")?;
        let params = self.mapping(keys.take(&raw.params), "`params`", |this, name, value| {
            Some((name.text, this.text(value)?.to_owned()))
        });
        let (mut rows, mut files) = (Vec::new(), Vec::new());
        self.mapping(keys.take(&raw.given), "`given`", |this, source, given| {
            match given.scalar() {
                Some(_) => files.push((source.text, this.text(given)?.to_owned())),
                None => rows.push((source.text, this.rows(given))),
            }
            Some(())
        });
        let (expect, error) = (keys.take(&raw.expect), keys.take(&raw.error));
        let expected = self.mapping(expect, "`expect`", |this, node, rows| Some((node, this.expected_rows(rows)?)));
        if expected.is_empty() == error.is_none() && !keys.misspelt {
            return self.fail(syntax("a test has either `expect` or `error`").label(name.span, "").help(EXAMPLE));
        }
        let error = match error {
            Some(code) => Some(self.code(code)?),
            None => None,
        };
        Some(Test { name, params, rows, files, expected, error })
    }

    fn expected_rows(&mut self, node: &Node) -> Option<Vec<ExpectedRow>> {
        if node.scalar().is_some() {
            return self.fail(syntax("expected a list of rows").label(node.span, "").help("for no rows, write `[]`"));
        }
        let cell = |this: &mut Self, column, value: &Node| {
            let mut text = value.scalar().unwrap_or("").to_owned();
            if value.scalar().is_none() {
                this.json(value, &mut text);
            }
            Some((column, (!value.is_null()).then_some(Spanned { value: text, span: value.span })))
        };
        Some(node.items().iter().map(|row| self.mapping(Some(row), "a row", cell)).collect())
    }

    fn code(&mut self, node: &Node) -> Option<Code> {
        let name = self.text(node)?;
        Code::from_name(name).or_else(|| {
            let meant = nearest(name, Code::ALL.iter().map(|code| code.name())).unwrap_or(Code::DuplicateKey.name());
            self.fail(
                syntax(format!("`{name}` is no error code"))
                    .label(node.span, "")
                    .help(format!("write one such as `{meant}`")),
            )
        })
    }

    /// Puts the test's rows in their sources' places, and scratch tables in the targets'.
    pub(super) fn try_out(&mut self, trial: &Trial, flow: &mut Flow) {
        for (name, _) in &trial.rows {
            let known = flow.sources.iter().map(|source| &source.name.text).chain(&flow.broken).map(String::as_str);
            if !known.clone().any(|source| same_letters(source, name)) {
                self.report(unknown("source", name, known).note("the test gives rows for it"));
            }
        }
        for source in &mut flow.sources {
            let Some(rows) = trial.rows_of(&source.name.text) else { continue };
            let Some(layout) = self.layout_of(source) else { continue };
            self.refuse_stray_fields(&serde_json::from_str(rows).unwrap_or_default(), &layout, &source.name.text);
            source.origin = Origin::Read(Box::new(SourceSpec {
                name: source.name.text.clone(),
                location: Location::Rows(rows.to_owned()),
                format: Format::Json,
                options: ReadOptions::default(),
                layout: by_name(&layout),
            }));
        }
        for target in &mut flow.targets {
            if let Destination::Table(table) = &mut target.destination.value {
                *table = trial.table(&target.reading.name.text);
            }
        }
    }

    /// A reader passes over what the layout lacks, but in a test that is a slip which would read as NULL.
    fn refuse_stray_fields(&mut self, given: &serde_json::Value, layout: &Layout, source: &str) {
        for record in given.as_array().into_iter().flatten() {
            self.refuse_stray_fields(record, layout, source);
        }
        // The elements of a plain list are values, whatever they hold.
        let is_plain = matches!(&layout.fields[..], [only] if only.place() == ".");
        for (name, value) in given.as_object().into_iter().flatten().filter(|_| !is_plain) {
            match layout.fields.iter().find(|field| same_letters(&field.name, name)) {
                Some(field) => {
                    field.node().into_iter().for_each(|node| self.refuse_stray_fields(value, &node.layout, source))
                }
                None => {
                    let known = layout.fields.iter().map(|field| field.name.as_str());
                    self.report(unknown("field", name, known).note(format!("the test gives it for `{source}`")));
                }
            }
        }
    }

    /// A source's layout. What a table's primary key would have proved becomes a claim about the rows.
    fn layout_of(&mut self, source: &mut Source) -> Option<Layout> {
        let (table, declared) = match &source.origin {
            Origin::Read(spec) => return Some(spec.layout.clone()),
            Origin::Query { layout, .. } => return Some(layout.clone()),
            Origin::Table { name, layout } => (name, layout),
        };
        let state = self.catalog.table(&table.value).unwrap_or(TableState::Unknown);
        let Some(layout) = declared.clone().or(state.info().map(columns_of)) else {
            let error = Diagnostic::error(
                Code::UnknownName,
                format!("the test does not know the columns of `{}`", table.value),
            );
            return self.fail(
                error.label(table.span, "").help("declare `fields`, or give `--db` a database that has the table"),
            );
        };
        let field_at = |column: &String| {
            let field = layout.fields.iter().find(|field| same_letters(field.place(), column))?;
            Some(Name { text: field.name.clone(), quoted: true, span: table.span })
        };
        let primary = state.info().and_then(|info| info.unique.iter().find(|key| key.primary));
        if let Some(value) = primary.and_then(|key| key.columns.iter().map(field_at).collect()) {
            source.keys.push((Vec::new(), Spanned { value, span: table.span }));
        }
        Some(layout)
    }
}

fn columns_of(table: &TableInfo) -> Layout {
    let fields = table.columns.iter().filter_map(|column| {
        let kind = FieldKind::Value(Scalar::of(column.ty?));
        Some(Field { name: column.name.clone(), at: None, optional: true, kind })
    });
    Layout { fields: fields.collect() }
}

/// The same tree, with each value under its own name and spelled plainly. A test gives only the fields that matter to it.
fn by_name(layout: &Layout) -> Layout {
    let record = |node: &Record| Record { layout: by_name(&node.layout), matches: None, pattern: None };
    let fields = layout.fields.iter().map(|field| Field {
        name: field.name.clone(),
        // A list of plain values stays one.
        at: field.at.clone().filter(|at| at == "." && layout.fields.len() == 1 && field.name == "value"),
        optional: true,
        kind: match &field.kind {
            FieldKind::Value(scalar) => FieldKind::Value(Scalar { not_null: scalar.not_null, ..Scalar::of(scalar.ty) }),
            FieldKind::One(node) => FieldKind::One(record(node)),
            FieldKind::Many(node) => FieldKind::Many(record(node)),
        },
    });
    Layout { fields: fields.collect() }
}
