//! Sources that are read into staging tables, and the claims that any source makes.

use std::sync::Arc;

use grainflow_types::{Code, Content, FieldKind, FieldPath, Layout, Location, SourceSpec, Type};

use super::claims::{Shown, Test, Words, columns, duplicate_key, labels, unique};
use super::fixes::listed;
use super::level::Level;
use super::operators::rising;
use super::record::{Collection, Kind, Member, Reach, Record, Rows};
use super::sets::{Sets, unknown};
use super::{Resolved, Resolver};
use crate::diagnostic::{Diagnostic, Span};
use crate::grain::{Coarse, Home, Homes};
use crate::graph::{ColumnId, Join, JoinKind, NodeId, Op, Scan, ScanSource, Share, StagedSource};
use crate::syntax::{Name, Origin, Source};

const KEY_PURPOSE: &str = "is declared as its `key`";
const KEY_HELP: &str = "mend the data, or remove `key` and keep one record of each with a `dedup` step";

/// One staging table in the making.
struct Staging<'a> {
    source: &'a Source,
    /// The source is a file or a URL, so its records have a `_file` and a `_line`.
    located: bool,
    home: Home,
    row: ColumnId,
    columns: Vec<(ColumnId, Content)>,
    not_null: Vec<ColumnId>,
}

impl Resolver {
    pub(super) fn source(&mut self, source: &Source) -> Resolved<Sets> {
        self.about(self.step()).kind = "source";
        let given =
            self.namespaces[self.namespace].given.iter().find(|(name, ..)| name.means(&source.name.text)).cloned();
        let mut outputs = Vec::new();
        let level = match (&source.origin, given) {
            (_, Some((name, set, step))) => self.replaced_source(source, &name, &set, step)?,
            (Origin::Read(spec), None) => {
                let level = self.staged(source, spec)?;
                let rejected = self.output("rejected", |this| Ok(this.rejected(source)))?;
                let (step, node) = (self.step(), rejected.2.node);
                self.sources.push(StagedSource {
                    spec: SourceSpec::clone(spec),
                    step,
                    rejected: node,
                    keeps_rejected: false,
                    required: Vec::new(),
                });
                outputs.push(rejected);
                level
            }
            (_, None) => self.in_database(source)?,
        };
        let level = self.claim_repeats(level, source)?;
        self.guard_collection_keys(&level, &level.record.clone());
        Ok(Sets { outputs, ..Sets::of(level) })
    }

    fn staged(&mut self, source: &Source, spec: &SourceSpec) -> Resolved<Arc<Level>> {
        self.about(self.step()).detail = match &spec.location {
            Location::File { pattern, .. } => pattern.clone(),
            Location::StandardInput => "standard input".to_owned(),
            Location::Url(remote) => remote.shown.clone(),
            Location::Rows(_) => "rows".to_owned(),
        };
        let name = self.step_name();
        let mut table = self.staging(source, !matches!(spec.location, Location::Rows(_)), &name, source.name.span);
        let mut record = self.staged_record(&mut table, &spec.layout, &[], &name)?;
        record.add_outer(&Record::of(vec![Member::built_in("_index", table.row)]), Reach::BuiltIn);
        if table.located {
            let file = self.staged_column(&mut table, "_file", Type::Text, Content::File, true);
            record.add_outer(&Record::of(vec![Member::built_in("_file", file)]), Reach::BuiltIn);
        }
        let row = table.row;
        let node = self.scan_staged(table, Some(Vec::new()));
        let level = Arc::new(Level::top(self.levels.fresh(), &name, source.name.span, node, vec![row], record));
        self.claim_source_key(level, source)
    }

    fn staging<'a>(&mut self, source: &'a Source, located: bool, path: &str, span: Span) -> Staging<'a> {
        let row = self.new_column("_row", Type::Integer);
        let home = Home::record(&[row], path, span);
        self.prover.settle(row, Homes::of(home.clone()));
        Staging { source, located, home, row, columns: vec![(row, Content::Row)], not_null: Vec::new() }
    }

    fn staged_column(
        &mut self,
        table: &mut Staging,
        name: &str,
        ty: Type,
        content: Content,
        not_null: bool,
    ) -> ColumnId {
        let span = match &content {
            Content::Field(path) => declared_at(table.source, path),
            _ => table.home.span,
        };
        let column = self.graph.new_column(name, ty, self.step(), span);
        self.prover.settle(column, Homes::of(table.home.clone()));
        table.columns.push((column, content));
        table.not_null.extend(not_null.then_some(column));
        column
    }

    /// The record at `at`: a table's own, or a single instance in it. `path` spells `at`.
    fn staged_record(&mut self, table: &mut Staging, layout: &Layout, at: &[usize], path: &str) -> Resolved<Record> {
        let inner = path.strip_prefix(&*table.home.name).unwrap_or(path).trim_start_matches('.');
        let prefix = if inner.is_empty() { String::new() } else { format!("{}_", inner.replace('.', "_")) };
        let mut members = Vec::new();
        for (index, field) in layout.fields.iter().enumerate() {
            let (at, path) = ([at, &[index]].concat(), format!("{path}.{}", field.name));
            let kind = match &field.kind {
                FieldKind::Value(scalar) => {
                    let (name, not_null) = (format!("{prefix}{}", field.name), scalar.not_null && prefix.is_empty());
                    let column = self.staged_column(table, &name, scalar.ty, Content::Field(at), not_null);
                    self.promised.extend(not_null.then_some(column));
                    Kind::Value(column)
                }
                FieldKind::One(node) => Kind::One(Arc::new(self.staged_record(table, &node.layout, &at, &path)?)),
                FieldKind::Many(node) => {
                    Kind::Many(Arc::new(self.staged_collection(table, &field.name, &node.layout, at, &path)?))
                }
            };
            members.push(Member::new(&field.name, kind));
        }
        let mut record = Record::of(members);
        if table.located && record.named("_line").is_none() {
            let line = self.staged_column(
                table,
                &format!("{prefix}_line"),
                Type::Integer,
                Content::Line(at.to_vec()),
                prefix.is_empty(),
            );
            record.members.push(Member::built_in("_line", line));
        }
        Ok(record)
    }

    fn staged_collection(
        &mut self,
        owner: &Staging,
        name: &str,
        layout: &Layout,
        at: FieldPath,
        path: &str,
    ) -> Resolved<Collection> {
        let span = declared_at(owner.source, &at);
        let mut table = self.staging(owner.source, owner.located, path, span);
        let parent = self.staged_column(&mut table, "_parent", Type::Integer, Content::Parent, true);
        let mut record = self.staged_record(&mut table, layout, &at, path)?;
        let index = self.staged_column(&mut table, "_index", Type::Integer, Content::Index, true);
        record.add_outer(&Record::of(vec![Member::built_in("_index", index)]), Reach::BuiltIn);
        let keys = self.collection_keys(owner.source, &at, &record, index)?;
        let row = table.row;
        let node = self.scan_staged(table, Some(at));
        Ok(Collection {
            id: self.levels.fresh(),
            name: name.to_owned(),
            span,
            rows: Rows::Related { node, on: vec![self.equal(owner.row, parent)], staged: true, owners: None },
            owner: vec![owner.row],
            exclusive: true,
            identity: vec![row],
            order: rising(&[row]),
            keys,
            record: Arc::new(record),
            plain: is_plain(layout),
        })
    }

    fn scan_staged(&mut self, table: Staging, node: Option<FieldPath>) -> NodeId {
        let source = ScanSource::Staged { source: self.sources.len(), node, columns: table.columns, share: Share::All };
        let node = self.add(Op::Scan(Scan { source, identity: vec![table.row] }), &[]);
        self.prover.assume(node).add_not_null(&table.not_null);
        node
    }

    fn rejected(&mut self, source: &Source) -> Arc<Level> {
        let (name, span) = (self.step_name(), self.step_span());
        let mut table = self.staging(source, true, &name, span);
        let fields = [
            ("_file", Type::Text, Content::File),
            ("_line", Type::Integer, Content::Line(Vec::new())),
            ("_reason", Type::Text, Content::Reason),
            ("_raw", Type::Text, Content::Raw),
        ];
        let mut members: Vec<Member> = fields
            .into_iter()
            .map(|(name, ty, content)| Member::value(name, self.staged_column(&mut table, name, ty, content, false)))
            .collect();
        members.push(Member::built_in("_index", table.row));
        let row = table.row;
        let node = self.scan_staged(table, None);
        Arc::new(Level::top(self.levels.fresh(), &name, span, node, vec![row], Record::of(members)))
    }

    /// A collection's declared key, and then its `_index`.
    pub(super) fn collection_keys(
        &mut self,
        source: &Source,
        at: &[usize],
        record: &Record,
        index: ColumnId,
    ) -> Resolved<Vec<(Vec<ColumnId>, Span)>> {
        let mut keys = Vec::new();
        if let Some((_, key)) = source.keys.iter().find(|(path, _)| path == at) {
            keys.push((columns(&self.declared_fields(record, &key.value)?), key.span));
        }
        keys.push((vec![index], declared_at(source, at)));
        Ok(keys)
    }

    /// The values that a `key` or a `repeats` names. One inside a single instance is `customer.id`.
    pub(super) fn declared_fields(&mut self, record: &Record, names: &[Name]) -> Resolved<Shown> {
        self.each(names, |this, name| {
            let flat = Record::of(record.flat());
            let flattened = Name { text: name.text.replace('.', "_"), ..name.clone() };
            match record.member(name).or(flat.member(&flattened)).map(Member::column) {
                Some(Some(column)) => {
                    this.refuse_json(column, name.span, "cannot be part of a key").map(|()| (name.text.clone(), column))
                }
                Some(None) => this.refuse(
                    Diagnostic::error(
                        Code::TypeMismatch,
                        format!("`{}` is a record or a collection, not a value", name.text),
                    )
                    .label(name.span, "a value is needed here")
                    .help("name a value of the record itself"),
                ),
                None => this.refuse(unknown(
                    name,
                    "field",
                    &flat.members.iter().map(|member| &*member.name).collect::<Vec<_>>(),
                )),
            }
        })
    }

    /// Guards the source's own key, unless it is proved already, and assumes it from then on.
    pub(super) fn claim_source_key(&mut self, level: Arc<Level>, source: &Source) -> Resolved<Arc<Level>> {
        let Some((_, key)) = source.keys.iter().find(|(path, _)| path.is_empty()) else { return Ok(level) };
        let fields = self.declared_fields(&level.record, &key.value)?;
        self.promised.extend(columns(&fields));
        let node = self.require_key(&level, &fields, KEY_PURPOSE, KEY_HELP);
        self.name_declared_key(node, &fields, key.span);
        Ok(level.with_node(node))
    }

    pub(super) fn name_declared_key(&mut self, node: NodeId, key: &Shown, span: Span) {
        let reason = format!("it takes {} to tell the records apart", listed(&labels(key)));
        let (facts, key) = (self.prover.assume(node), columns(key));
        for left_out in key.iter().filter(|_| key.len() > 1) {
            let columns = key.iter().copied().filter(|column| column != left_out).collect();
            facts.coarse.push(Coarse { columns, span, reason: reason.clone() });
        }
        facts.name_key(key, span);
    }

    fn claim_repeats(&mut self, mut level: Arc<Level>, source: &Source) -> Resolved<Arc<Level>> {
        for repeats in &source.repeats {
            let per = self.declared_fields(&level.record, &repeats.per);
            let (per, fields) = (per?, self.declared_fields(&level.record, &repeats.fields)?);
            let (group, values) = (listed(&labels(&per)), listed(&labels(&fields)));
            if !self.prover.facts(level.node).closure(&columns(&per), &[]).contains_all(&columns(&fields)) {
                let words = Words {
                    code: Code::Conflict,
                    claim: format!("the records of `{}` with one {group} agree on {values}", level.path),
                    message: format!(
                        "records of `{}` with the same {group} differ in a field that `repeats` lists",
                        level.path
                    ),
                    help: "mend the data, or take the field out of `repeats`".to_owned(),
                };
                let check = self.agreement(level.node, &per, &fields, words);
                self.claim(Test::Ready(Box::new(check)));
            }
            let node = self.pass(level.node);
            self.prover.assume(node).depend(&columns(&per), &columns(&fields));
            let home =
                Home { nullable: true, ..Home::record(&columns(&per), &labels(&per).join(" and "), repeats.span) };
            columns(&fields).into_iter().for_each(|column| self.prover.settle(column, Homes::of(home.clone())));
            level = level.with_node(node);
        }
        Ok(level)
    }

    /// Guards the declared key of each collection in `record`, which lies at `level`.
    fn guard_collection_keys(&mut self, level: &Arc<Level>, record: &Record) {
        for member in &record.members {
            match &member.kind {
                Kind::One(inner) => self.guard_collection_keys(level, inner),
                Kind::Many(collection) if has_keys(collection) => {
                    // Opened without its keys, so that the claim cannot prove itself.
                    let unclaimed =
                        Collection { id: self.levels.fresh(), keys: Vec::new(), ..Collection::clone(collection) };
                    let child = self.descend(level, &Arc::new(unclaimed), format!("{}.{}", level.path, member.name));
                    if let [(key, _), _] = &collection.keys[..] {
                        self.guard_collection_key(level, &child, &self.shown(&child, key));
                    }
                    self.guard_collection_keys(&child, &collection.record);
                }
                _ => {}
            }
        }
    }

    fn guard_collection_key(&mut self, parent: &Arc<Level>, child: &Arc<Level>, key: &Shown) {
        self.require_values(child, key, KEY_PURPOSE, "mend the data, or remove `key`");
        let owner = self.shown(parent, &parent.identity);
        let (node, grouped, count) = self.repeated(child.node, &[], &[owner.clone(), key.clone()].concat());
        let (owners, own) = grouped.split_at(owner.len());
        let on = parent.identity.iter().zip(owners).map(|(id, (_, copy))| self.equal(*copy, *id)).collect();
        let node = self.join(node, parent.node, Join { one_right: true, ..Join::new(JoinKind::Inner, on) });
        let shown = unique([self.whereabouts(parent), own.to_vec()].concat());
        let purpose = format!("{KEY_PURPOSE} within one `{}`", parent.path);
        self.guard_repeated((node, shown, count), duplicate_key(&child.path, key, &purpose, KEY_HELP));
    }
}

fn has_keys(collection: &Collection) -> bool {
    fn below(record: &Record) -> bool {
        record.members.iter().any(|member| match &member.kind {
            Kind::One(inner) => below(inner),
            Kind::Many(collection) => has_keys(collection),
            _ => false,
        })
    }
    collection.keys.len() > 1 || below(&collection.record)
}

/// Whether a collection was declared as `many: TYPE`.
pub fn is_plain(layout: &Layout) -> bool {
    matches!(&layout.fields[..], [only] if only.name == "value" && only.place() == ".")
}

pub fn declared_at(source: &Source, path: &[usize]) -> Span {
    source.spans.iter().find(|(at, _)| at == path).map_or(source.name.span, |(_, span)| *span)
}
