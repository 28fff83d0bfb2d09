//! `fields` and `except`: what a step or a target keeps of its records.

use std::collections::HashMap;
use std::sync::Arc;

use grainflow_types::Code;

use super::claims::Shown;
use super::cursor::Cursor;
use super::expression::address;
use super::level::Level;
use super::maps::{Lies, lies};
use super::names::What;
use super::record::{Kind, Member, Reach, Record};
use super::sets::words;
use super::{Reported, Resolved, Resolver};
use crate::diagnostic::Diagnostic;
use crate::syntax::{Entry, ExprKind, Name, Path, Reading, Shape, same_letters};

impl Resolver {
    /// The cursor's records as a step's result: the same set, unless `keep_empty` added rows.
    pub(super) fn same_set(&mut self, mut cursor: Cursor, shape: &Shape) -> Arc<Level> {
        let level = self.shaped(&mut cursor, shape);
        Arc::new(if cursor.padded { self.set_apart(level) } else { level })
    }

    /// The cursor's rows as a new set, which was read by `reading`.
    pub(super) fn new_set(&mut self, mut cursor: Cursor, reading: &Reading) -> Arc<Level> {
        let mut record = Record::clone(&cursor.level.record);
        if record.inputs.is_empty() || cursor.other.is_none() {
            let path =
                reading.from.as_ref().map_or_else(|| cursor.level.path.split('.').map(str::to_owned).collect(), words);
            record.inputs = vec![(path, record.as_input())];
        }
        cursor.set_record(record);
        let level = self.shaped(&mut cursor, &reading.shape);
        Arc::new(self.set_apart(level))
    }

    fn set_apart(&mut self, level: Level) -> Level {
        Level { id: self.levels.after(level.id), in_tree: false, span: self.step_span(), ..level }
    }

    /// The level that the cursor's rows are after `fields` or `except`, named after the step.
    pub(super) fn shaped(&mut self, cursor: &mut Cursor, shape: &Shape) -> Level {
        let record = self.shape(cursor, shape);
        let node = self.flush(cursor);
        let sealed = cursor.level.sealed || matches!(shape, Shape::Fields(_));
        let level = Level {
            path: self.step_name(),
            node,
            record: Arc::new(record),
            sealed,
            scoped: None,
            single_of: None,
            ..Level::clone(&cursor.level)
        };
        self.trimmed(level)
    }

    pub(super) fn shape(&mut self, cursor: &mut Cursor, shape: &Shape) -> Record {
        let mut record = Record::clone(&cursor.level.record);
        match shape {
            Shape::Whole => {}
            Shape::Except(paths) => paths.iter().for_each(|path| self.drop_field(&mut record, cursor, path)),
            Shape::Fields(entries) => {
                let mut members: Vec<Member> = entries.iter().map(|entry| self.member(cursor, entry)).collect();
                self.refuse_twice_named(entries.iter().map(|entry| &entry.name));
                record.members.retain(|kept| {
                    kept.reach == Reach::BuiltIn && members.iter().all(|new| !same_letters(&new.name, &kept.name))
                });
                members.append(&mut record.members);
                record.members = members;
            }
        }
        record
    }

    /// One entry of `fields`, `derive` or `group_by`. A fault makes it broken, and is reported.
    pub(super) fn member(&mut self, cursor: &mut Cursor, entry: &Entry) -> Member {
        let kind = match &entry.expr.kind {
            ExprKind::Path(path) if cursor.settled.iter().all(|(known, _)| *known != address(&entry.expr)) => {
                self.referenced(cursor, path)
            }
            _ => self
                .expr(cursor, &entry.expr)
                .map(|value| Kind::Value(self.define(cursor, &entry.name.text, value, entry.expr.span))),
        };
        Member::new(&entry.name.text, kind.unwrap_or(Kind::Broken))
    }

    /// What a plain reference keeps: a value, a single instance, or a collection of the record.
    fn referenced(&mut self, cursor: &mut Cursor, path: &Path) -> Resolved<Kind> {
        let found = self.find(cursor, path)?;
        let owner = found.level.parent.clone().filter(|parent| parent.id == cursor.level.id);
        match (&found.what, lies(&found.level, &cursor.level), owner) {
            (What::Records, Lies::Below, Some(owner)) => {
                let collection = self.as_collection(&found.level, &owner);
                self.bring(cursor, &collection.owner_columns(&self.graph), &owner);
                Ok(Kind::Many(collection))
            }
            (What::Single(_), ..) | (What::Records, Lies::Around, _)
                if found.level.scoped.is_some() || matches!(found.what, What::Single(_)) =>
            {
                self.require_one_value(&cursor.level.clone(), &found.level, path)?;
                let members = found
                    .record()
                    .iter()
                    .flat_map(|record| &record.members)
                    .filter(|member| member.reach != Reach::Outer)
                    .cloned()
                    .collect();
                let record = Record::of(members);
                self.bring(cursor, &record.columns(), &found.level);
                Ok(Kind::One(Arc::new(record)))
            }
            _ => self.value_found(cursor, &found, path).map(Kind::Value),
        }
    }

    pub(super) fn refuse_twice_named<'a>(&mut self, names: impl Iterator<Item = &'a Name>) {
        let mut seen = HashMap::new();
        for name in names {
            if let Some(earlier) = seen.insert(name.text.to_lowercase(), name.span) {
                self.report(
                    Diagnostic::error(Code::NameCollision, format!("two fields are named `{}`", name.text))
                        .label(name.span, "the second")
                        .label(earlier, "the first")
                        .help(format!("give one of them another name, as in `other_{}: …`", name.text)),
                );
            }
        }
    }

    /// The values that a record gives by default. A name that is an error to use is reported.
    pub(super) fn flat_values(&mut self, record: &Record) -> Resolved<Shown> {
        self.each(record.flat(), |this, member| match member.kind {
            Kind::Value(column) => Ok((member.name.to_string(), column)),
            Kind::Faulty(fault) => {
                let mut fault = Diagnostic::clone(&fault);
                fault.labels.insert(0, (this.step_span(), format!("this takes `{}` by default", member.name)));
                this.refuse(fault)
            }
            _ => Err(Reported),
        })
    }
}
