//! Sources that lie in the database: tables and queries.

use std::sync::Arc;

use grainflow_types::{Code, Field, FieldKind, Layout, Scalar, Type, Value};

use super::claims::{Shown, Words, columns};
use super::json::{JsonValues, Within, place};
use super::level::Level;
use super::operators::{distinct, rising};
use super::record::{Member, Record};
use super::sets::unknown;
use super::source::declared_at;
use super::{Resolved, Resolver};
use crate::catalog::{ColumnInfo, TableInfo, TableName, TableState, UniqueKey};
use crate::diagnostic::{Diagnostic, Span, Spanned};
use crate::grain::Home;
use crate::graph::{ColumnId, Expr, NodeId, Op, Scan, ScanSource, TableColumn};
use crate::syntax::{Name, Origin, Source};

impl Resolver {
    pub(super) fn in_database(&mut self, source: &Source) -> Resolved<Arc<Level>> {
        let (layout, info) = self.stored_layout(source)?;
        let read = self.each(layout.fields.iter().enumerate(), |this, (index, field)| {
            this.table_column(field, declared_at(source, &[index]), info.as_ref())
        })?;
        let plain: Vec<Member> = layout
            .fields
            .iter()
            .zip(&read)
            .filter_map(|(field, read)| Some(Member::value(&field.name, read.as_ref()?.column)))
            .collect();
        let keys = self.table_keys(source, &Record::of(plain), &read, info.as_ref());
        let ordinal = self.new_column("_row", Type::Integer);
        let identity = keys.first().map_or(vec![ordinal], |(key, _)| columns(key));
        let home = Home::record(&identity, &self.step_name(), source.name.span);

        let mut node = self.scan_table(source, read.iter().flatten().cloned().collect(), ordinal, info.as_ref());
        let mut values = JsonValues::default();
        let within = Within { source, at: Vec::new(), names: Vec::new(), home };
        let members = self.each(layout.fields.iter().zip(&read).enumerate(), |this, (index, (field, read))| {
            let ty = if let FieldKind::Value(scalar) = &field.kind { scalar.ty } else { Type::Json };
            let stored = read.as_ref().map_or(Expr::literal(Value::Null, ty), |read| this.graph.read(read.column));
            this.table_member(field, stored, &within.inner(index, field), &mut values)
        })?;
        node = self.add(Op::project(values.read), &[node]);
        let node = self.pass(node);
        self.prover.assume(node).add_not_null(&values.not_null);
        let level = Level::top(
            self.levels.fresh(),
            &self.step_name(),
            source.name.span,
            node,
            vec![ordinal],
            Record::of(members),
        );
        let level = self.claim_not_null(Arc::new(level), &layout);
        let own_key = match keys.into_iter().next() {
            Some((_, false)) => None,
            first => self.primary_key(&read, info.as_ref()).or(first.map(|(key, _)| key)),
        };
        self.keyed_table(level, source, own_key, identity)
    }

    /// A source's layout, declared or its table's own, and what is known of that table.
    fn stored_layout(&mut self, source: &Source) -> Resolved<(Layout, Option<TableInfo>)> {
        Ok(match &source.origin {
            Origin::Table { name, layout } => {
                self.about(self.step()).detail = format!("table {}", name.value);
                let info = self.source_table(name, layout.is_some())?;
                let layout = match (layout, &info) {
                    (Some(layout), _) => layout.clone(),
                    (None, info) => info.as_ref().map(layout_of).unwrap_or_default(),
                };
                (layout, info)
            }
            Origin::Query { layout, .. } => {
                self.about(self.step()).detail = "query".to_owned();
                (layout.clone(), None)
            }
            Origin::Read(spec) => (spec.layout.clone(), None),
        })
    }

    /// What the database knows of a source's table. Without `fields`, it must know the table.
    fn source_table(&mut self, name: &Spanned<TableName>, has_layout: bool) -> Resolved<Option<TableInfo>> {
        let diagnostic = match self.table_state(name)? {
            TableState::Exists(info) => return Ok(Some(info)),
            TableState::Unknown if has_layout => return Ok(None),
            TableState::Unknown => {
                Diagnostic::error(Code::UnknownName, format!("the fields of the table `{}` are not known", name.value))
                    .help("name the database with `--db`, or declare `fields`")
            }
            TableState::Missing => {
                Diagnostic::error(Code::UnknownName, format!("the database has no table or view `{}`", name.value))
                    .help("check the name, and the database that `--db` names")
            }
        };
        self.refuse(diagnostic.label(name.span, "read here"))
    }

    pub(super) fn table_state(&mut self, name: &Spanned<TableName>) -> Resolved<TableState> {
        match self.tables.get(&name.value).cloned().unwrap_or(Ok(TableState::Unknown)) {
            Ok(state) => Ok(state),
            Err(failure) => {
                self.refuse(Diagnostic::error(failure.code, failure.message).label(name.span, "asked for here"))
            }
        }
    }

    /// The column that a top field is read from. An `optional` one may be missing.
    fn table_column(&mut self, field: &Field, span: Span, table: Option<&TableInfo>) -> Resolved<Option<TableColumn>> {
        let name = place(field).remove(0);
        let info = table.and_then(|table| table.column(&name));
        if let (Some(table), None) = (table, info) {
            let known: Vec<&str> = table.columns.iter().map(|column| column.name.as_str()).collect();
            let missing =
                unknown(&Name { text: name, quoted: false, span }, &format!("column of `{}`", table.name.name), &known);
            return if field.optional { Ok(None) } else { self.refuse(missing) };
        }
        let ty = match &field.kind {
            FieldKind::Value(scalar) if place(field).len() == 1 => scalar.ty,
            _ => Type::Json,
        };
        let column = self.graph.new_column(&field.name, ty, self.step(), span);
        Ok(Some(TableColumn {
            column,
            name: info.map_or(name, |info| info.name.clone()),
            info: info.cloned(),
            trusted: false,
        }))
    }

    /// The keys that can serve as the rows' identity: the declared one, then the database's own.
    /// The flag says that the database enforces it.
    fn table_keys(
        &self,
        source: &Source,
        plain: &Record,
        read: &[Option<TableColumn>],
        table: Option<&TableInfo>,
    ) -> Vec<(Shown, bool)> {
        let declared = source.keys.iter().find(|(path, _)| path.is_empty()).and_then(|(_, key)| {
            key.value
                .iter()
                .map(|name| Some((name.text.clone(), plain.member(name)?.column()?)))
                .collect::<Option<Shown>>()
        });
        let enforced = self.unique_columns(read.iter().flatten(), table).into_iter().filter(|key| {
            read.iter()
                .flatten()
                .filter(|read| key.contains(&read.column))
                .all(|read| read.info.as_ref().is_some_and(|info| info.not_null))
        });
        declared.map(|key| (key, false)).into_iter().chain(enforced.map(|key| (self.all_named(key), true))).collect()
    }

    /// On SQLite it may admit NULLs, but a part of it is no more a key than on Postgres.
    fn primary_key(&self, read: &[Option<TableColumn>], table: Option<&TableInfo>) -> Option<Shown> {
        let primary = table?.unique.iter().find(|key| key.primary)?;
        self.read_whole(read.iter().flatten(), primary).map(|key| self.all_named(key))
    }

    /// The table's unique constraints, as far as their columns are read whole.
    pub(super) fn unique_columns<'a>(
        &self,
        read: impl Iterator<Item = &'a TableColumn> + Clone,
        table: Option<&TableInfo>,
    ) -> Vec<Vec<ColumnId>> {
        table.iter().flat_map(|table| &table.unique).filter_map(|key| self.read_whole(read.clone(), key)).collect()
    }

    fn read_whole<'a>(
        &self,
        read: impl Iterator<Item = &'a TableColumn> + Clone,
        key: &UniqueKey,
    ) -> Option<Vec<ColumnId>> {
        let whole = |read: &&TableColumn| {
            let (declared, stored) = (self.graph.column(read.column).ty, read.info.as_ref().and_then(|info| info.ty));
            declared != Type::Json
                && stored.is_none_or(|stored| stored == declared || (stored.is_exact() && declared.is_exact()))
                && (stored.is_some() || declared == Type::Text)
        };
        let column = |name: &String| read.clone().filter(whole).find(|read| read.name == *name).map(|read| read.column);
        key.columns.iter().map(column).collect()
    }

    fn scan_table(
        &mut self,
        source: &Source,
        read: Vec<TableColumn>,
        ordinal: ColumnId,
        info: Option<&TableInfo>,
    ) -> NodeId {
        let scanned = match &source.origin {
            Origin::Query { sqlite, postgres, .. } => {
                ScanSource::Query { sqlite: sqlite.clone(), postgres: postgres.clone(), columns: read, ordinal }
            }
            origin => {
                let written = if let Origin::Table { name, .. } = origin {
                    name.value.clone()
                } else {
                    TableName::parse(&source.name.text)
                };
                let name = TableName {
                    name: info.map_or(written.name, |info| info.name.name.clone()),
                    schema: written
                        .schema
                        .map(|schema| info.and_then(|info| info.name.schema.clone()).unwrap_or(schema)),
                };
                ScanSource::Table {
                    name,
                    columns: read,
                    ordinal: Some(ordinal),
                    written: None,
                    distributed_by: info.and_then(|info| info.distributed_by.clone()),
                }
            }
        };
        self.scan_stored(Scan { source: scanned, identity: vec![ordinal] }, info)
    }

    /// Lays a scan down with what the table's constraints prove.
    pub(super) fn scan_stored(&mut self, scan: Scan, info: Option<&TableInfo>) -> NodeId {
        let read = scan.table_columns().to_vec();
        let node = self.add(Op::Scan(scan), &[]);
        // A JSON null is no NULL to the database.
        let filled = |read: &&TableColumn| {
            read.info.as_ref().is_some_and(|info| info.not_null) && self.graph.column(read.column).ty != Type::Json
        };
        let not_null: Vec<ColumnId> = read.iter().filter(filled).map(|read| read.column).collect();
        let (unique, span) = (self.unique_columns(read.iter(), info), self.step_span());
        let facts = self.prover.assume(node);
        facts.add_not_null(&not_null);
        for key in unique.into_iter().rev() {
            facts.depend_when(&key, &facts.key.clone(), &key);
            facts.name_key(key, span);
        }
        node
    }

    /// Verifies the declared key, and settles the rows' identity and order.
    fn keyed_table(
        &mut self,
        level: Arc<Level>,
        source: &Source,
        own_key: Option<Shown>,
        identity: Vec<ColumnId>,
    ) -> Resolved<Arc<Level>> {
        let values: Vec<ColumnId> =
            level.record.columns().into_iter().filter(|column| self.graph.column(*column).ty != Type::Json).collect();
        let unkeyed = Arc::new(Level { order: rising(&values), ..Level::clone(&level) });
        let level = self.claim_source_key(unkeyed, source)?;
        let node = self.pass(level.node);
        if let Some(key) = &own_key {
            self.name_declared_key(node, key, source.name.span);
        }
        let facts = self.prover.assume(node);
        facts.depend(&facts.key.clone(), &identity);
        // A key that admits NULLs, as SQLite's primary keys do, leaves ties for the other fields to break.
        let key = facts.named_keys.first().map(|key| key.columns.clone()).unwrap_or_default();
        let order = if facts.is_key(&key) { key } else { distinct([key, values].concat()) };
        let scanned: Vec<ColumnId> = self.graph.columns_of(node).iter().collect();
        let facts = self.prover.assume(node);
        facts.depend(&facts.key.clone(), &scanned);
        facts.key.clone_from(&identity);
        Ok(Arc::new(Level { node, identity, order: rising(&order), ..Level::clone(&level) }))
    }

    /// Guards each `not null` that the database does not enforce.
    pub(super) fn claim_not_null(&mut self, level: Arc<Level>, layout: &Layout) -> Arc<Level> {
        let mut node = level.node;
        for field in
            layout.fields.iter().filter(|field| matches!(field.kind, FieldKind::Value(Scalar { not_null: true, .. })))
        {
            let column = level.record.named(&field.name).and_then(Member::column);
            self.promised.extend(column);
            let Some(column) = column.filter(|column| !self.prover.facts(node).not_null.contains(*column)) else {
                continue;
            };
            let words = Words {
                code: Code::BadValue,
                claim: format!("`{}` is never NULL in `{}`", field.name, level.path),
                message: format!(
                    "`{}` is NULL in a record of `{}`, but is declared `not null`",
                    field.name, level.path
                ),
                help: "mend the data, or remove `not null`".to_owned(),
            };
            let rows = self.filter(level.node, self.is_null(column));
            let shown = self.whereabouts(&level);
            self.guard_rows(rows, shown.clone(), &rising(&columns(&shown)), words);
            node = self.pass(node);
            self.prover.assume(node).add_not_null(&[column]);
        }
        level.with_node(node)
    }
}

/// A column of a type that grainflow lacks is read as text.
fn layout_of(table: &TableInfo) -> Layout {
    let field = |column: &ColumnInfo| Field {
        name: column.name.clone(),
        at: None,
        optional: false,
        kind: FieldKind::Value(Scalar { not_null: column.not_null, ..Scalar::of(column.ty.unwrap_or(Type::Text)) }),
    };
    Layout { fields: table.columns.iter().map(field).collect() }
}
