//! `except`: the fields that a step or a target leaves out.

use std::sync::Arc;

use grainflow_types::Code;

use super::Resolver;
use super::cursor::Cursor;
use super::names::{What, prefix_length};
use super::record::{Kind, Member, Reach, Record};
use crate::diagnostic::Diagnostic;
use crate::graph::ColumnId;
use crate::syntax::{Name, Path};

impl Resolver {
    /// Takes what `path` names out of `record`, which is what is left of the cursor's.
    pub(super) fn drop_field(&mut self, record: &mut Record, cursor: &Cursor, path: &Path) {
        let words: Vec<String> = cursor.level.path.split('.').map(str::to_owned).collect();
        let own = prefix_length(&words, &path.names).map(|used| &path.names[used..]);
        if remove(record, &path.names) || own.is_some_and(|names| remove(record, names)) {
            return;
        }
        let Ok(found) = self.find(&mut cursor.fork(cursor.node), path) else { return };
        let name = &path.names[path.names.len() - 1];
        let What::Value(column) = found.what else {
            let spelled = self.text(path.span);
            self.report(
                Diagnostic::error(Code::UnknownName, format!("`{spelled}` is no field of `{}`", cursor.level.path))
                    .label(path.span, "`except` takes fields")
                    .help("list the fields that are to be left out"),
            );
            return;
        };
        if self.require_one_value(&cursor.level, &found.level, path).is_err() {
            return;
        }
        let other = other_side(record, name, column);
        match record.member(name).map(|member| member.kind.clone()) {
            Some(Kind::Value(own)) if own == column => drop(remove(record, std::slice::from_ref(name))),
            Some(Kind::Faulty(_)) => match other {
                Some(other) => record.set(other),
                None => drop(remove(record, std::slice::from_ref(name))),
            },
            Some(_) => {}
            None => record.set(self.left_out(name)),
        }
    }

    /// Hides an enclosing record's field.
    fn left_out(&self, name: &Name) -> Member {
        let fault = Diagnostic::error(Code::UnknownName, format!("`{}` leaves `{}` out", self.step_name(), name.text))
            .label(name.span, "left out here")
            .help("take it out of `except`");
        Member { reach: Reach::Carried, ..Member::new(&name.text, Kind::Faulty(Arc::new(fault))) }
    }
}

/// Where both sides of a join have a name, the field that stays when `dropped` goes.
fn other_side(record: &Record, name: &Name, dropped: ColumnId) -> Option<Member> {
    let mut sides = record.inputs.iter().filter_map(|(_, input)| input.member(name));
    sides.find(|member| member.column() != Some(dropped)).cloned()
}

/// Removes what a path leads to within a record, if it leads to anything.
fn remove(record: &mut Record, names: &[Name]) -> bool {
    let [name, rest @ ..] = names else { return false };
    let named = |member: &Member| name.means(&member.name) && member.reach != Reach::Outer;
    let Some(place) = record.members.iter().position(named) else {
        return rest.is_empty() && remove_flattened(record, name);
    };
    match &mut record.members[place].kind {
        _ if rest.is_empty() => {
            record.members.remove(place);
            true
        }
        Kind::One(inner) => remove(Arc::make_mut(inner), rest),
        Kind::Many(collection) => remove(Arc::make_mut(&mut Arc::make_mut(collection).record), rest),
        _ => false,
    }
}

/// A target's flattened name, such as `customer_name`, means `customer.name`.
fn remove_flattened(record: &mut Record, name: &Name) -> bool {
    let part = |text: &str| Name { text: text.to_owned(), ..name.clone() };
    name.text.match_indices('_').any(|(at, _)| {
        let path = [part(&name.text[..at]), part(&name.text[at + 1..])];
        record.member(&path[0]).is_some_and(|member| matches!(member.kind, Kind::One(_))) && remove(record, &path)
    })
}
