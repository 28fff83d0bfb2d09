//! What a name means from where a step stands.

use std::sync::Arc;

use grainflow_types::Code;

use super::cursor::Cursor;
use super::level::{Level, Scoped};
use super::record::{Kind, Member, Reach, Record};
use super::sets::Declared;
use super::{Reported, Resolved, Resolver};
use crate::diagnostic::Diagnostic;
use crate::graph::{ColumnId, Join, JoinKind, NodeId};
use crate::syntax::{Name, Path, same_letters};

/// What a path leads to, and the level that it lies at.
#[derive(Clone)]
pub struct Found {
    pub level: Arc<Level>,
    pub what: What,
    /// The path names this level's collection, or a step on it.
    pub through_collection: bool,
}

#[derive(Clone)]
pub enum What {
    Value(ColumnId),
    /// A single instance, or what a step read.
    Single(Arc<Record>),
    /// The level's own records.
    Records,
}

impl Found {
    fn records(level: Arc<Level>) -> Found {
        Found { through_collection: level.in_tree, level, what: What::Records }
    }

    fn within(level: &Arc<Level>, record: &Arc<Record>) -> Found {
        Found { level: level.clone(), what: What::Single(record.clone()), through_collection: false }
    }

    pub fn record(&self) -> Option<&Arc<Record>> {
        match &self.what {
            What::Value(_) => None,
            What::Single(record) => Some(record),
            What::Records => Some(&self.level.record),
        }
    }
}

impl Resolver {
    /// The set that a path such as `feed.items` names, for the key `role`.
    pub(super) fn set(&mut self, path: &Path, role: &str) -> Resolved<Arc<Level>> {
        let (level, used) = self.set_at(&path.names, role)?;
        let found = self.walk(Found::records(level), &path.names, used, None)?;
        let level = match &found.what {
            What::Records => found.level,
            What::Single(record) => self.single(&found.level, record),
            What::Value(_) => {
                return self.refuse(
                    Diagnostic::error(Code::TypeMismatch, format!("`{}` is a value, not a set", self.text(path.span)))
                        .label(path.span, format!("`{role}` takes a source, a step or a collection"))
                        .help("name the records that hold the value"),
                );
            }
        };
        let grain = self.grain_of(&level);
        if let Some(read) = self.last_read().filter(|read| read.role == role) {
            read.grain = Some(grain);
        }
        Ok(level)
    }

    /// What a path that begins with a source or a step leads to.
    pub(super) fn find_from_top(&mut self, path: &Path) -> Resolved<Found> {
        let (level, used) = self.set_at(&path.names, "field")?;
        self.walk(Found::records(level), &path.names, used, None)
    }

    /// What a path in an expression leads to. Whether it may be read there is not yet judged.
    pub(super) fn find(&mut self, cursor: &mut Cursor, path: &Path) -> Resolved<Found> {
        let here = cursor.names().clone();
        let names = &path.names[..];
        let leads_on = |member: &&Member| names.len() == 1 || !matches!(member.kind, Kind::Value(_));
        let own = here.record.member(&names[0]).filter(leads_on);
        if own.is_none_or(|member| member.reach != Reach::Own)
            && let Some((other, record)) = cursor.other.clone()
            && let Some(used) = prefix_length(&other, names).filter(|used| *used < names.len())
        {
            return self.walk(Found::within(&here, &record), names, used, Some(&here));
        }
        // A step's own `fields` name the sets that it reads, though its rows are new.
        let names_input =
            |(input, _): &(Vec<String>, _)| prefix_length(input, names).is_some_and(|used| used < names.len());
        if own.is_none() && here.span == self.step_span() && here.record.inputs.iter().any(names_input) {
            return self.walk(Found::within(&here, &here.record), names, 0, Some(&here));
        }
        // After a step on a collection, the collection's name goes on meaning the records that came through.
        let came_through = |level: &&Arc<Level>| {
            !level.in_tree && level.collection.as_ref().is_some_and(|known| names[0].means(&known.name))
        };
        if let Some(level) = here.outward().find(came_through).filter(|_| own.is_none() && !cursor.gathering) {
            return self.walk(Found::records(level.clone()), names, 1, Some(&here));
        }
        for (level, record) in here.records_in_reach() {
            if let Some(member) = record.member(&names[0]).filter(leads_on) {
                if cursor.pairing && names.len() == 1 {
                    self.refuse_hiding(&here, &names[0])?;
                }
                let first = self.enter(Found::within(level, record), member.clone(), &names[0], Some(&here))?;
                return self.walk(first, names, 1, Some(&here));
            }
        }
        self.find_by_set_name(cursor, &here, path)
    }

    fn find_by_set_name(&mut self, cursor: &mut Cursor, here: &Arc<Level>, path: &Path) -> Resolved<Found> {
        let (names, first) = (&path.names[..], &path.names[0]);
        let named = |level: &&Arc<Level>| level.collection.as_ref().is_some_and(|known| first.means(&known.name));
        let declared = self.declared(first);
        if let Some(level) = here.outward().find(named).filter(|_| declared.is_none()) {
            return self.walk(Found::records(level.clone()), names, 1, Some(here));
        }
        if declared.is_some_and(|declared| self.is_current(declared)) && names.len() > 1 {
            return self.find(cursor, &Path { names: names[1..].to_vec(), span: path.span });
        }
        let is_set = declared.is_some_and(|declared| !self.is_current(declared));
        if !(is_set || self.is_broken(first) || (names.len() > 2 && same_letters(&first.text, "targets"))) {
            return Err(self.unknown_bare(here, path));
        }
        let (level, used) = self.set_at(names, "field")?;
        let level = self.carried_into(level, here);
        if level.one_row && here.outward().all(|own| own.id != level.id) {
            let record = self.one_row_step(cursor, &level);
            return self.walk(Found::within(&cursor.level, &record), names, used, None);
        }
        self.walk(Found::records(level), names, used, Some(here))
    }

    /// Follows the names after the first `used`. `here` is where the reader stands.
    fn walk(
        &mut self,
        mut found: Found,
        names: &[Name],
        mut used: usize,
        here: Option<&Arc<Level>>,
    ) -> Resolved<Found> {
        while let Some(name) = names.get(used) {
            let Some(record) = found.record().cloned() else {
                let value = &names[used - 1];
                return self.refuse(
                    Diagnostic::error(
                        Code::UnknownName,
                        format!("`{}` is a value, and has no `{}`", value.text, name.text),
                    )
                    .label(name.span, "not found")
                    .help("to read inside a value, declare it with `one` or `many`"),
                );
            };
            let leads_on = |member: &&Member| used + 1 == names.len() || member.column().is_none();
            let member = record.member(name).filter(|member| member.reach != Reach::Outer);
            let input =
                record.inputs.iter().find_map(|(path, input)| Some((prefix_length(path, &names[used..])?, input)));
            (found, used) = match (member.filter(leads_on).or(member.filter(|_| input.is_none())), input) {
                (Some(member), _) => (self.enter(found, member.clone(), name, here)?, used + 1),
                (None, Some((length, input))) => (Found { what: What::Single(input.clone()), ..found }, used + length),
                (None, None) => (self.beyond_the_record(found, names, used, here)?, used + 1),
            };
        }
        Ok(found)
    }

    fn enter(&mut self, found: Found, member: Member, name: &Name, here: Option<&Arc<Level>>) -> Resolved<Found> {
        match member.kind {
            Kind::Value(column) => Ok(Found { what: What::Value(column), ..found }),
            Kind::One(record) => Ok(Found { what: What::Single(record), ..found }),
            Kind::Many(collection) => {
                // Opened from the reader's own rows, it holds no child of a record that a step removed.
                let read = collection.owner_columns(&self.graph);
                let fits =
                    |own: &&Arc<Level>| own.id == found.level.id && self.graph.columns_of(own.node).contains_all(&read);
                let parent = here.and_then(|here| here.outward().find(fits)).unwrap_or(&found.level).clone();
                let parent = self.with_columns(parent, &read, &found.level);
                let way = found.level.record.way_to(collection.id).unwrap_or_default();
                let names = way.into_iter().map(|(single, _)| single).chain([&*member.name]);
                let path = names.fold(found.level.path.clone(), |path, name| format!("{path}.{name}"));
                Ok(Found::records(self.descend(&parent, &collection, path)))
            }
            Kind::Faulty(fault) => {
                let mut fault = Diagnostic::clone(&fault);
                fault.labels.insert(0, (name.span, "used here".to_owned()));
                self.refuse(fault)
            }
            Kind::Broken => Err(Reported),
        }
    }

    /// `level`, with these columns of `holder`, which is a record-level step on the same records.
    fn with_columns(&mut self, level: Arc<Level>, columns: &[ColumnId], holder: &Level) -> Arc<Level> {
        let mut cursor = Cursor::new(level.clone());
        self.bring(&mut cursor, columns, holder);
        if cursor.node == level.node { level } else { level.with_node(cursor.node) }
    }

    /// A name that a record lacks may be a scoped step on it, or a field that a step carries along.
    fn beyond_the_record(
        &mut self,
        found: Found,
        names: &[Name],
        used: usize,
        here: Option<&Arc<Level>>,
    ) -> Resolved<Found> {
        let name = &names[used];
        let level = &found.level;
        if matches!(found.what, What::Records) {
            let is_step = level.scoped.is_none() && self.declared(&names[0]).is_some() && (used == 1 || !level.in_tree);
            for (depth, outer) in level.outward().enumerate().skip(1).filter(|_| is_step) {
                let carried =
                    |member: &&Member| !matches!(member.kind, Kind::Many(_)) && depth < level.in_reach().count();
                if let Some(member) = outer.record.member(name).filter(carried) {
                    let what = What::Single(outer.record.clone());
                    return self.enter(Found { what, ..found.clone() }, member.clone(), name, here);
                }
                if outer.path.rsplit('.').next().is_some_and(|last| name.means(last)) {
                    return Ok(Found { what: What::Single(outer.record.clone()), ..found.clone() });
                }
            }
            if let Some(Declared::Step(index)) = self.declared(name)
                && self.flow().steps[index].scope.is_some()
            {
                let (step, _) = self.set_at(&names[used..=used], "field")?;
                let step = self.carried_into(step, level);
                if step.outward().take(2).any(|scope| scope.id == level.id) {
                    return Ok(Found::records(step));
                }
            }
        }
        Err(self.unknown_within(&found, &names[..=used]))
    }

    /// A scoped step's result lies in its scope's tree, so later steps carry it along.
    fn carried_into(&mut self, step: Arc<Level>, here: &Arc<Level>) -> Arc<Level> {
        let single = step.scoped == Some(Scoped::Single);
        let scope = if single { Some(&step) } else { step.parent.as_ref() };
        let Some(scope) = scope.filter(|_| step.scoped.is_some()) else { return step };
        let carries = |own: &&Arc<Level>| own.identity == scope.identity && self.levels.comes_from(own.id, scope.id);
        match here.outward().find(carries).filter(|own| own.id != scope.id) {
            None => step,
            Some(own) if single => {
                Arc::new(Level { node: step.node, record: step.record.clone(), ..Level::clone(own) })
            }
            Some(own) => {
                let node = self.only_within(step.node, own);
                let id = self.levels.child(own.id, step.id);
                Arc::new(Level { id, parent: Some(own.clone()), node, ..Level::clone(&step) })
            }
        }
    }

    /// The rows whose enclosing record is still among those of `own`, with that record's columns.
    fn only_within(&mut self, rows: NodeId, own: &Level) -> NodeId {
        let (right, on) = self.beside(rows, own.node, &own.identity);
        self.join(rows, right, Join { one_right: true, ..Join::new(JoinKind::Inner, on) })
    }

    /// Puts the one row of a step beside each of the cursor's.
    fn one_row_step(&mut self, cursor: &mut Cursor, step: &Arc<Level>) -> Arc<Record> {
        let version = (step.id, Arc::as_ptr(&step.record) as usize);
        if let Some((_, record)) = cursor.one_row_steps.iter().find(|(known, _)| *known == version) {
            return record.clone();
        }
        let adopted = self.adopt(step, &[]);
        let joined = self.join(cursor.node, adopted.node, Join::attach(Vec::new()));
        cursor.move_to(joined);
        cursor.one_row_steps.push((version, adopted.record.clone()));
        adopted.record
    }

    /// In `on` and `link`, taking the nearer of two fields unasked would pair the wrong records.
    pub(super) fn refuse_hiding(&mut self, level: &Arc<Level>, name: &Name) -> Resolved<()> {
        let holder = |level: &Arc<Level>| {
            let member = level.record.member(name).filter(|member| member.reach != Reach::BuiltIn)?;
            Some((level.path.clone(), member.column()?))
        };
        let mut holders = level.in_reach().filter_map(holder);
        let Some((inner, column)) = holders.next() else { return Ok(()) };
        let Some((outer, _)) = holders.find(|(_, other)| !self.same_value(column, *other)) else { return Ok(()) };
        let spelled = self.text(name.span);
        self.refuse(
            Diagnostic::error(
                Code::AmbiguousName,
                format!("both `{inner}` and `{outer}`, which encloses it, have `{spelled}`"),
            )
            .label(name.span, "which one is meant?")
            .help(format!(
                "write `{inner}.{spelled}` or `{outer}.{spelled}`; in `on`, as one side of a condition with `=`"
            )),
        )
    }
}

/// How many of `names` spell the end of `path`.
pub fn prefix_length(path: &[String], names: &[Name]) -> Option<usize> {
    let spells =
        |end: &[String]| end.len() <= names.len() && end.iter().zip(names).all(|(word, name)| name.means(word));
    (0..path.len()).map(|start| &path[start..]).find(|end| spells(end)).map(<[String]>::len)
}
