//! A copybook's items as a flow names them.

use std::collections::{HashMap, HashSet};

use grainflow_types::{Field, FieldKind, Layout, Node, Scalar};

use super::entry::Entry;
use super::{Copybook, ItemId};

impl Copybook {
    /// The named members of a group, with those of any FILLER group among them.
    fn members(&self, group: ItemId) -> Vec<ItemId> {
        let members = |id: &ItemId| if self.items[*id].name.is_some() { vec![*id] } else { self.members(*id) };
        self.items[group].children.iter().flat_map(members).collect()
    }

    pub fn member(&self, group: ItemId, name: &str) -> Option<ItemId> {
        self.named.get(&(group, name.to_owned())).copied()
    }

    pub fn name(&self, id: ItemId) -> &str {
        self.items[id].name.as_deref().unwrap_or("filler")
    }

    /// The way to an item from the record's top, as `at` spells it.
    pub fn path(&self, id: ItemId) -> String {
        let inside = self.lineage(id).take_while(|id| *id != self.record);
        let mut names: Vec<_> = inside.filter_map(|id| self.items[id].name.as_deref()).collect();
        names.reverse();
        names.join("/")
    }

    pub fn layout(&self, group: ItemId) -> Layout {
        Layout { fields: self.members(group).into_iter().filter_map(|id| self.field(id)).collect() }
    }

    fn field(&self, id: ItemId) -> Option<Field> {
        let item = &self.items[id];
        let field = |name: &str, at, kind| Field { name: name.to_owned(), at, optional: false, kind };
        let node = |layout| Node { layout, ..Node::default() };
        let value = item.picture.map(|picture| FieldKind::Value(Scalar::of(picture.ty())));
        let kind = match (value, item.occurs) {
            (Some(value), None) => value,
            (Some(value), Some(_)) => {
                FieldKind::Many(node(Layout { fields: vec![field("value", Some(".".to_owned()), value)] }))
            }
            (None, None) => FieldKind::One(node(self.layout(id))),
            (None, Some(_)) => FieldKind::Many(node(self.layout(id))),
        };
        Some(field(self.name(id), None, kind))
            .filter(|field| field.node().is_none_or(|node| !node.layout.fields.is_empty()))
    }

    /// Names everything in a group. COBOL lets siblings share a name, so later ones get a number.
    pub(super) fn name_members(&mut self, group: ItemId, entries: &[Entry]) {
        let mut wanted = Vec::new();
        self.wanted_names(group, entries, &mut wanted);
        let spelled: HashSet<_> = wanted.iter().map(|(_, name)| name.clone()).collect();
        let mut uses = HashMap::new();
        for (id, name) in wanted {
            let number = uses.entry(name.clone()).or_insert(0);
            *number += 1;
            while *number > 1 && spelled.contains(&format!("{name}_{number}")) {
                *number += 1;
            }
            let name = if *number == 1 { name } else { format!("{name}_{number}") };
            self.named.insert((group, name.clone()), id);
            self.items[id].name = Some(name);
            self.name_members(id, entries);
        }
    }

    fn wanted_names(&self, group: ItemId, entries: &[Entry], wanted: &mut Vec<(ItemId, String)>) {
        for &id in &self.items[group].children {
            let item = &self.items[id];
            match entries[id].name.as_deref().map(flow_name).filter(|name| !name.is_empty()) {
                Some(name) => wanted.push((id, name)),
                // The fields of a nameless table need a collection to be in.
                None if item.occurs.is_some() && item.picture.is_none() => wanted.push((id, "filler".to_owned())),
                None => self.wanted_names(id, entries, wanted),
            }
        }
    }
}

/// `CUST-NAME` is `cust_name`, and `:TAG:-NAME` is `tag_name`.
fn flow_name(name: &str) -> String {
    name.replace(':', "").replace('-', "_").trim_start_matches('_').to_lowercase()
}
