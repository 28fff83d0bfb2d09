//! Targets: which columns are written where.

mod export;
mod lineage;
mod link;
mod names;
mod stored;

use std::sync::Arc;

use grainflow_types::{Code, Type};

use super::claims::{Shown, columns};
use super::cursor::Cursor;
use super::fixes::{listed, spelled};
use super::infer::{Named, every_path};
use super::level::Level;
use super::operators::build;
use super::record::{Kind, Member, Reach, Record};
use super::sets::{Sets, unknown};
use super::{Resolved, Resolver};
use crate::catalog::{TableName, TableState};
use crate::diagnostic::{Diagnostic, Spanned};
use crate::functions;
use crate::graph::{ColumnId, Expr, Output, Selection, TableOutput, TableTarget, TargetColumn};
use crate::syntax::{Destination, Mode, Name, Shape, Target};
use link::Link;

/// A table target, as its children and its readers need it.
#[derive(Clone)]
pub struct Written {
    /// Its place among the table targets.
    index: usize,
    target: TableTarget,
    /// Its rows, before any shaping.
    level: Arc<Level>,
    columns: Shown,
    record: ColumnId,
}

impl Resolver {
    pub(super) fn target(&mut self, target: &Target) -> Resolved<Sets> {
        let in_subflow = self.namespace != 0;
        let about = self.about(self.step());
        (about.kind, about.always_runs) = if in_subflow { ("fields", false) } else { ("target", true) };
        let named = Named::of(target.link.iter().flat_map(|link| &link.value).chain(&target.delete_when));
        let mut cursor = self.open_reading(&target.reading, named, None)?;
        if in_subflow {
            return self.subflow_output(target, cursor).map(Sets::of);
        }
        self.refuse_shared_destination(target);
        let record = self.shape(&mut cursor, &target.reading.shape);
        self.rebase(&mut cursor);
        match &target.destination.value {
            Destination::Table(table) => {
                let fields = self.target_fields(&record, target)?;
                self.table_target(target, table, cursor, fields)
            }
            Destination::File { path, format, widths } => {
                self.file_target(target, (path, *format, widths), cursor, record)
            }
        }
    }

    /// A subflow's target is not written: it gives the fields that it would write, held to its `key`.
    fn subflow_output(&mut self, target: &Target, cursor: Cursor) -> Resolved<Arc<Level>> {
        let level = self.new_set(cursor, &target.reading);
        let mut record = Record::clone(&level.record);
        let flat = Record::of(record.flat());
        if matches!(target.destination.value, Destination::Table(_)) {
            record.members = flat.members.clone();
            record.add_outer(&level.record, Reach::Carried);
        }
        let level = level.with_record(record);
        let Some(key) = target.key.as_ref().filter(|_| target.parent.is_none()) else { return Ok(level) };
        let fields = self.declared_fields(&flat, &key.value)?;
        let purpose = format!("is the `key` of `{}`", self.step_name());
        let node = self.require_key(&level, &fields, &purpose, "keep one record of each with a `dedup` step");
        self.name_declared_key(node, &fields, key.span);
        Ok(level.with_node(node))
    }

    /// The values that a flat target takes.
    fn target_fields(&mut self, record: &Record, target: &Target) -> Resolved<Shown> {
        if let Shape::Fields(entries) = &target.reading.shape {
            self.each(entries, |this, entry| {
                match (record.member(&entry.name).map(|member| &member.kind), &entry.expr.kind) {
                    (Some(Kind::Many(collection)), _) => this.refuse(
                        Diagnostic::error(
                            Code::InsideCollection,
                            format!("`{}` is a collection, which one row cannot hold", entry.name.text),
                        )
                        .label(entry.expr.span, "any number per record")
                        .label(collection.span, "declared here")
                        .help(format!(
                            "give it a target of its own with `parent: {}`, or use an aggregate such as `count`",
                            target.reading.name.text
                        )),
                    ),
                    _ => Ok(()),
                }
            })?;
        }
        self.flat_values(record)
    }

    fn table_target(
        &mut self,
        target: &Target,
        table: &TableName,
        mut cursor: Cursor,
        mut fields: Shown,
    ) -> Resolved<Sets> {
        let state = self.table_state(&Spanned { value: table.clone(), span: target.destination.span })?;
        let delete = target.delete_when.as_ref().map(|condition| {
            let condition = self.condition(&mut cursor, condition)?;
            Ok(self.define(&mut cursor, "_delete", build("is true", [condition]), self.step_span()))
        });
        let link =
            target.parent.as_ref().map(|parent| self.link(target, parent, &mut cursor, &mut fields)).transpose()?;
        let delete = delete.transpose()?;
        let mode = self.mode(target, link.as_ref())?;
        self.about(self.step()).detail = format!("table {table}, {}", format!("{mode:?}").to_lowercase());
        self.refuse_bad_names(target, table, &fields, link.as_ref(), mode)?;

        let mut node = self.rebase(&mut cursor);
        let record = self.ordinal(&mut node, &self.total_order(&cursor.level));
        let level = cursor.level.with_node(node);
        let resolved = self.table_layout(target, (table, state, mode), &level, &fields, link.as_ref())?;
        let index = self.outputs.iter().filter(|output| matches!(output, Output::Table(_))).count();
        let written =
            Written { index, target: resolved.clone(), level: level.clone(), columns: fields.clone(), record };
        let rows = Selection::new(node, self.step(), fields.clone());
        let parent_record = link.map(|link| link.parent_record);
        let output = TableOutput { target: resolved, rows, record, parent_record, delete, rejects: Vec::new() };
        self.outputs.push(Output::Table(Box::new(output)));
        Ok(Sets { written: Some(written), ..Sets::of(self.written_level(&level, &fields)) })
    }

    /// A table's columns and keys, and the options that name them.
    fn table_layout(
        &mut self,
        target: &Target,
        (table, state, mode): (&TableName, TableState, Mode),
        level: &Arc<Level>,
        fields: &Shown,
        link: Option<&Link>,
    ) -> Resolved<TableTarget> {
        let key = self.target_key(target, level, fields, link);
        let version = self.each(&target.version, |this, name| Ok(this.written_field(name, fields)?.0));
        let overwrite = self.each(&target.overwrite, |this, name| Ok(this.written_field(name, fields)?.0));
        let effective = self.effective(target, mode);
        let (key, key_proved) = key?;
        let facts = self.prover.facts(level.node);
        let column = |(name, column): &(String, ColumnId)| {
            let linked = link.is_some_and(|link| link.to.columns.iter().any(|(own, ..)| own == name));
            let not_null = facts.not_null.contains(*column) || linked;
            let required =
                linked || key.contains(name) || (not_null && self.promised.contains(self.graph.original(*column)));
            TargetColumn { name: name.clone(), ty: self.graph.column(*column).ty, not_null, required }
        };
        Ok(TableTarget {
            name: target.reading.name.text.clone(),
            span: self.step_span(),
            table: table.clone(),
            state,
            columns: fields.iter().map(column).collect(),
            key_proved,
            given_id: None,
            id: target.id.as_ref().map(|id| id.text.clone()),
            parent: link.map(|link| link.to.clone()),
            mode,
            deletes: target.delete_when.is_some(),
            version: version?.pop(),
            effective: effective?,
            overwrite: overwrite?,
            allow_deletes: target.allow_deletes,
            distribute_by: self.distribute_by(target, &key, link)?,
            rejects_upstream: false,
            key,
        })
    }

    /// A target's rows with just the fields that it writes.
    fn written_level(&self, level: &Level, fields: &Shown) -> Arc<Level> {
        let members = fields.iter().map(|(name, column)| Member::value(name, *column)).collect();
        Arc::new(Level { sealed: true, record: Arc::new(Record::of(members)), ..level.clone() })
    }

    fn mode(&mut self, target: &Target, link: Option<&Link>) -> Resolved<Mode> {
        let own = target.mode.as_ref();
        let mode = link.map_or(own.map_or(Mode::Create, |mode| mode.value), |link| link.parent.target.mode);
        let spelled = format!("{mode:?}").to_lowercase();
        let place = own.map_or(self.step_span(), |mode| mode.span);
        let updates = matches!(mode, Mode::Upsert | Mode::Sync);
        let (message, help) = if link.is_some() && mode == Mode::History {
            (
                "a `history` target cannot be a `parent`".to_owned(),
                "read its ids with `lookup: targets.NAME` instead".to_owned(),
            )
        } else if own.is_some_and(|own| own.value != mode) {
            (format!("a child follows its parent's mode, which is `{spelled}`"), "leave `mode` out here".to_owned())
        } else if (updates || mode == Mode::History) && target.key.is_none() && link.is_none() {
            (
                format!("`mode: {spelled}` needs a `key`"),
                "say which fields identify a row, as in `key: [id]`".to_owned(),
            )
        } else if !updates && (target.delete_when.is_some() || target.version.is_some()) {
            (
                format!("`delete_when` and `version` do not go with the mode `{spelled}`"),
                "use `mode: upsert` or `mode: sync`".to_owned(),
            )
        } else {
            return Ok(mode);
        };
        self.refuse(Diagnostic::error(Code::Syntax, message).label(place, "").help(help))
    }

    /// The names of the whole key, and whether it is proved.
    fn target_key(
        &mut self,
        target: &Target,
        level: &Arc<Level>,
        fields: &Shown,
        link: Option<&Link>,
    ) -> Resolved<(Vec<String>, bool)> {
        let Some(key) = &target.key else { return Ok((Vec::new(), true)) };
        let mut names: Vec<String> =
            link.iter().flat_map(|link| &link.to.columns).map(|(name, ..)| name.clone()).collect();
        let own = key.value.iter().filter(|name| !names.iter().any(|known| name.means(known)));
        let own = self.each(own.collect::<Vec<_>>(), |this, name| {
            let field = this.written_field(name, fields)?;
            this.refuse_json(field.1, name.span, "cannot be part of a key").map(|()| field)
        })?;
        names.extend(own.iter().map(|(name, _)| name.clone()));
        let whole = [link.map(|link| link.by.clone()).unwrap_or_default(), columns(&own)].concat();
        let facts = self.prover.facts(level.node);
        if facts.is_lax_key(&whole) {
            return Ok((names, true));
        }
        let Some(coarse) = facts.too_coarse(&whole) else { return Ok((names, false)) };

        let step = self.unused_name(&format!("unique_{}", target.reading.name.text));
        let read: Option<Vec<String>> = whole.iter().map(|column| self.name_in(level, *column)).collect();
        let mut edits = Vec::new();
        if let (Some(from), Some(read)) = (&target.reading.from, read) {
            let read: Vec<String> =
                read.iter().map(|name| name.split('.').map(spelled).collect::<Vec<_>>().join(".")).collect();
            edits = self.add_step(&step, &format!("from: {}, dedup: [{}]", self.text(from.span), read.join(", ")));
            edits.extend(super::fixes::read_instead(&step, from, &target.reading.shape));
        }
        self.report(
            Diagnostic::error(
                Code::KeyTooCoarse,
                format!("several rows of `{}` share one {}", level.path, listed(&names)),
            )
            .label(key.span, "this does not tell the rows apart")
            .label(coarse.span, coarse.reason.clone())
            .fix("keep one row of each with `dedup`", edits)
            .help("or add to `key` the fields that tell the rows apart"),
        );
        Ok((names, false))
    }

    /// One of the target's own columns.
    fn written_field(&mut self, name: &Name, fields: &Shown) -> Resolved<(String, ColumnId)> {
        let flattened = Name { text: name.text.replace('.', "_"), ..name.clone() };
        match fields.iter().find(|(field, _)| name.means(field) || flattened.means(field)) {
            Some(field) => Ok(field.clone()),
            None => {
                let known: Vec<&str> = fields.iter().map(|(name, _)| name.as_str()).collect();
                let missing = unknown(name, &format!("column of the target `{}`", self.step_name()), &known);
                self.refuse(missing.note("this must be one of the fields that the target writes; add it to `fields`"))
            }
        }
    }

    fn effective(&mut self, target: &Target, mode: Mode) -> Resolved<Option<Expr>> {
        let Some(written) = &target.effective else { return Ok((mode == Mode::History).then(|| build("now", []))) };
        let fault = Diagnostic::error(Code::TypeMismatch, "`effective` must be one date or time for the whole run")
            .label(written.span, "this takes a date or a timestamp, and no field")
            .help("use a parameter such as `:as_of`, or leave it out for `now()`");
        let nowhere = Level::top(
            self.levels.fresh(),
            "effective",
            written.span,
            Default::default(),
            Vec::new(),
            Default::default(),
        );
        if !every_path(written).is_empty() {
            return self.refuse(fault);
        }
        let value = self.expr(&mut Cursor::new(Arc::new(nowhere)), written)?;
        match value.ty {
            Type::Date | Type::Timestamp | Type::TimestampTz if value.columns().is_empty() => Ok(Some(value)),
            Type::Text => functions::cast(value, Type::Timestamp, false).map(Some).or_else(|_| self.refuse(fault)),
            _ => self.refuse(fault),
        }
    }

    /// A child lies beside its parent, so it is distributed by the same column of their link.
    fn distribute_by(&mut self, target: &Target, key: &[String], link: Option<&Link>) -> Resolved<Option<String>> {
        let Some(name) = &target.distribute_by else {
            let linked = |link: &Link| {
                link.to
                    .columns
                    .iter()
                    .find(|(_, theirs, _)| Some(theirs) == link.parent.target.distribute_by.as_ref())
                    .cloned()
            };
            return Ok(link.and_then(linked).map(|(own, ..)| own));
        };
        match key.iter().find(|field| name.means(field)) {
            Some(field) => Ok(Some(field.clone())),
            None => self.refuse(
                Diagnostic::error(Code::Syntax, format!("`{}` is not in the target's `key`", name.text))
                    .label(name.span, "rows can be distributed only by a field of their key")
                    .help("add it to `key`"),
            ),
        }
    }
}
