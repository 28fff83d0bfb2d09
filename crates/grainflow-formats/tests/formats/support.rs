//! Layouts in brief, and sources read into text that is easy to compare.

use std::path::Path;

use grainflow_formats::{Batch, Cell, ReadSummary};
use grainflow_types::*;

/// Fields such as `id integer!, who text? at buyer/name, items many { qty integer }`, where `!` is `not null`
/// and `?` is `optional`. A node may have `match REGEX`, `match PLACE=REGEX` or `pattern REGEX` before its brace.
pub fn layout(text: &str) -> Layout {
    let spaced = text.replace(", ", " , ");
    fields(&mut spaced.split_whitespace().peekable())
}

fn fields(words: &mut std::iter::Peekable<std::str::SplitWhitespace<'_>>) -> Layout {
    let mut layout = Layout::default();
    while let Some(name) = words.find(|&word| word != ",").filter(|&word| word != "}") {
        let kind = words.next().unwrap();
        let mut option = |key: &str| words.next_if_eq(&key).and_then(|_| words.next()).map(String::from);
        let (at, format, implied) = (option("at"), option("format"), option("implied").map(|n| n.parse().unwrap()));
        let (matches, pattern) = (option("match").as_deref().map(matching), option("pattern"));
        let mut node = || Node {
            layout: words.next().map(|_| fields(words)).unwrap(),
            matches: matches.clone(),
            pattern: pattern.clone(),
        };
        let (optional, not_null) = (kind.ends_with('?'), kind.ends_with('!'));
        let kind = match kind.trim_end_matches(['?', '!']) {
            "one" => FieldKind::One(node()),
            "many" => FieldKind::Many(node()),
            name => FieldKind::Value(Scalar { ty: type_named(name), not_null, format, implied }),
        };
        layout.fields.push(Field { name: name.into(), at, optional, kind });
    }
    layout
}

pub fn matching(text: &str) -> Match {
    text.split_once('=').map_or(Match::Line(text.into()), |(at, regex)| Match::Places(vec![(at.into(), regex.into())]))
}

fn type_named(name: &str) -> Type {
    use Type::*;
    let (money, wide) = (Decimal { precision: 10, scale: 2 }, Decimal { precision: 38, scale: 6 });
    let plain = [Text, Integer, Float, Boolean, Date, Timestamp, TimestampTz, Json].map(|ty| (ty.to_string(), ty));
    plain.into_iter().chain([("money".into(), money), ("wide".into(), wide)]).find(|named| named.0 == name).unwrap().1
}

/// A plan that stages every value. A collection's rows start with their parent's number.
pub fn plan(folder: &Path, pattern: &str, fields: &str) -> ReadPlan {
    let (layout, mut tables) = (layout(fields), Vec::new());
    add_table(&layout, Vec::new(), &mut tables);
    let location = Location::File { folder: folder.into(), pattern: pattern.into() };
    let format = Format::of_path(pattern).unwrap_or(Format::Fixed);
    let source = SourceSpec { name: "feed".into(), location, format, options: ReadOptions::default(), layout };
    ReadPlan { source, tables, rejected: None, required: Vec::new() }
}

pub fn column(ty: Type, content: Content) -> StageColumn {
    StageColumn { name: String::new(), ty, content }
}

fn add_table(layout: &Layout, node: FieldPath, tables: &mut Vec<StageTable>) {
    let columns = if node.is_empty() { Vec::new() } else { vec![column(Type::Integer, Content::Parent)] };
    tables.push(StageTable { name: String::new(), node: node.clone(), columns, ..StageTable::default() });
    add_columns(layout, &node, tables.len() - 1, tables);
}

fn add_columns(layout: &Layout, path: &[usize], table: usize, tables: &mut Vec<StageTable>) {
    for (place, field) in layout.fields.iter().enumerate() {
        let path = [path, &[place]].concat();
        match &field.kind {
            FieldKind::Value(scalar) => tables[table].columns.push(column(scalar.ty, Content::Field(path))),
            FieldKind::One(node) => add_columns(&node.layout, &path, table, tables),
            FieldKind::Many(node) => add_table(&node.layout, path, tables),
        }
    }
}

/// The rows of each table, and then the rejected ones.
pub type Tables = Vec<Vec<Vec<Value>>>;

pub fn read(plan: &ReadPlan) -> Result<(Tables, ReadSummary), Failure> {
    let staged: Vec<_> = plan.tables.iter().chain(&plan.rejected).collect();
    let mut tables = vec![Vec::new(); staged.len()];
    let summary = grainflow_formats::read(plan, &mut |batch| {
        let columns = &staged[batch.table].columns;
        for row in batch.cells.chunks(columns.len()) {
            tables[batch.table]
                .push(row.iter().zip(columns).map(|(cell, column)| value(*cell, column.ty, &batch)).collect());
        }
        Ok(())
    })?;
    Ok((tables, summary))
}

fn value(cell: Cell, ty: Type, batch: &Batch) -> Value {
    let text = |start: u32, end: u32| &batch.text[start as usize..end as usize];
    match cell {
        Cell::Null => Value::Null,
        Cell::Text { start, end } => Value::Text(text(start, end).into()),
        Cell::Integer(number) => Value::Integer(number),
        Cell::Decimal(units) => Reading::Decimal(units.into()).to_value(ty),
        Cell::WideDecimal { start, end } => Reading::Decimal(text(start, end).parse().unwrap()).to_value(ty),
        Cell::Float(number) => Value::Float(number),
        Cell::Boolean(flag) => Value::Boolean(flag),
        Cell::Date(date) => Value::Date(date),
        Cell::Timestamp(moment) => Value::Timestamp(moment),
    }
}

/// One file in a folder of its own, and the plan that reads it.
pub struct Source {
    pub folder: tempfile::TempDir,
    pub plan: ReadPlan,
}

pub fn source(name: &str, content: impl AsRef<[u8]>, fields: &str) -> Source {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), content).unwrap();
    Source { plan: plan(folder.path(), name, fields), folder }
}

impl Source {
    pub fn with(mut self, set: impl FnOnce(&mut ReadOptions)) -> Self {
        set(&mut self.plan.source.options);
        self
    }

    /// Swaps the content. Text stays in memory, which is quicker.
    pub fn hold(&mut self, bytes: &[u8]) {
        self.plan.source.location = match str::from_utf8(bytes) {
            Ok(text) => Location::Rows(text.into()),
            Err(_) => {
                let path = self.folder.path().join("held");
                let _absent = std::fs::remove_file(&path);
                std::fs::write(path, bytes).unwrap();
                Location::File { folder: self.folder.path().into(), pattern: "held".into() }
            }
        };
    }

    pub fn root(self, root: &str) -> Self {
        self.with(|options| options.root = Some(root.into()))
    }

    /// Adds a column to a table.
    pub fn staging(mut self, table: usize, content: Content) -> Self {
        self.plan.tables[table].columns.push(column(Type::Integer, content));
        self
    }

    /// Takes the line and the text of rejected records, as a last table.
    pub fn rejecting(mut self) -> Self {
        let columns = vec![column(Type::Integer, Content::Line(Vec::new())), column(Type::Text, Content::Raw)];
        self.plan.rejected =
            Some(StageTable { name: String::new(), node: Vec::new(), columns, ..StageTable::default() });
        self
    }

    /// With `|` between cells, `; ` between rows and ` / ` between tables.
    #[track_caller]
    pub fn rows(&self) -> String {
        let row = |row: &Vec<Value>| row.iter().map(Value::to_string).collect::<Vec<_>>().join("|");
        let table = |table: &Vec<Vec<Value>>| table.iter().map(row).collect::<Vec<_>>().join("; ");
        read(&self.plan).unwrap().0.iter().map(table).collect::<Vec<_>>().join(" / ")
    }

    pub fn warnings(&self) -> Vec<String> {
        read(&self.plan).unwrap().1.warnings.iter().map(Failure::to_string).collect()
    }

    #[track_caller]
    pub fn stops(&self, code: Code, mentions: &[&str]) {
        assert_failure(read(&self.plan).map(drop), code, mentions);
    }
}

#[track_caller]
pub fn assert_failure(outcome: Result<(), Failure>, code: Code, mentions: &[&str]) {
    let failure = outcome.expect_err("it should stop");
    assert_eq!(failure.code, code, "{failure}");
    for mention in mentions {
        assert!(failure.to_string().contains(mention), "no `{mention}` in\n{failure}");
    }
}
