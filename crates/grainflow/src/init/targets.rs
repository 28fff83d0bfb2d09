//! One table for a source's top records, and a linked one for each collection.

use std::collections::HashMap;

use grainflow_formats::{Found, FoundKind, Inferred};
use grainflow_types::Format;

use super::Draft;
use super::names::{MAX_BYTES, Names, clean, reference};
use super::yaml::{Block, scalar};

/// The names from a record down to one of its values or collections.
type Path = Vec<String>;

struct Table {
    /// From the source's name on.
    from: Path,
    columns: Vec<(String, Path)>,
    /// The columns are not those that a target takes by default.
    is_listed: bool,
    children: Vec<Table>,
}

/// The tables of one source.
struct Family<'a> {
    source: &'a str,
    /// How many collections have each name.
    uses: HashMap<&'a str, usize>,
}

pub fn add(source: &str, inferred: &Inferred, draft: &mut Draft) {
    let mut top = Table::of(vec![source.to_owned()], &inferred.fields, inferred.format == Format::Cobol);
    if inferred.options.matches.is_some() {
        // It tells which record of another type this one follows.
        top.add_column("record_no", "_line");
    }
    let mut family = Family { source, uses: HashMap::new() };
    family.count(&top);
    if top.columns.is_empty() && inferred.records <= 1 {
        for child in &top.children {
            child.write(&child.from[1..].join("_"), None, &family, draft);
        }
    } else {
        top.write(source, None, &family, draft);
    }
    if inferred.has_misfits {
        let mut target = Block::default();
        target.comment("Some records do not fit the copybook. Without this target they stop the run.");
        let name = draft.target_names.claim(&format!("{source}_rejected"), MAX_BYTES);
        target.pair("from", &format!("{source}.rejected"));
        draft.targets.nest(&name, target);
    }
}

impl<'a> Family<'a> {
    fn count(&mut self, table: &'a Table) {
        for child in &table.children {
            *self.uses.entry(child.own_name()).or_default() += 1;
            self.count(child);
        }
    }

    /// After the source and the collection or, if several collections share that name, after the way to it.
    fn name(&self, child: &Table, parent: &Table, parents_name: &str) -> String {
        match self.uses.get(child.own_name()) {
            Some(1) => format!("{}_{}", self.source, clean(child.own_name())),
            _ => format!("{parents_name}_{}", clean(&child.from[parent.from.len()..].join("_"))),
        }
    }
}

impl Table {
    /// A copybook's fields are always listed, since the flow shows them nowhere else.
    fn of(from: Path, fields: &[Found], is_copybook: bool) -> Table {
        let (mut values, mut collections) = (Vec::new(), Vec::new());
        flatten(fields, &[], &mut values, &mut collections);
        let mut last_names = HashMap::<&String, usize>::new();
        values.iter().filter_map(|path| path.last()).for_each(|name| *last_names.entry(name).or_default() += 1);
        let mut names = Names::default();
        let mut name_of = |path: &Path| match path.last() {
            Some(last) if is_copybook && last_names.get(last) == Some(&1) => names.claim(&clean(last), MAX_BYTES),
            _ => names.claim(&clean(&path.join("_")), MAX_BYTES),
        };
        let columns: Vec<_> = values.iter().map(|path| (name_of(path), path.clone())).collect();
        let child = |(path, fields): (Path, &[Found])| {
            let mut child = Table::of([from.clone(), path].concat(), fields, is_copybook);
            if child.columns.is_empty() {
                child.add_column("position", "_index");
            }
            child
        };
        let children = collections.into_iter().map(child).collect();
        let is_listed = is_copybook || columns.iter().any(|(name, path)| *name != path.join("_"));
        Table { from, columns, is_listed, children }
    }

    fn add_column(&mut self, name: &str, built_in: &str) {
        let name = self.names().claim(name, MAX_BYTES);
        self.columns.insert(0, (name, vec![built_in.to_owned()]));
        self.is_listed = true;
    }

    fn own_name(&self) -> &str {
        self.from.last().map_or("", String::as_str)
    }

    fn names(&self) -> Names {
        let mut names = Names::default();
        self.columns.iter().for_each(|(name, _)| names.reserve(name));
        names
    }

    /// `parent` is that target's name and its id's.
    fn write(&self, wanted: &str, parent: Option<(&str, &str)>, family: &Family, draft: &mut Draft) {
        let name = draft.target_names.claim(wanted, MAX_BYTES);
        let mut target = Block::default();
        target.pair("from", &reference(&self.from));
        let id = self.id(parent.map(|(_, id)| id));
        if let Some((parent, _)) = parent {
            target.pair("parent", parent);
        }
        // Generated in record order, so it also keeps the order of a list.
        if parent.is_some() || !self.children.is_empty() {
            target.pair("id", &id);
        }
        if self.columns.is_empty() {
            target.line("fields: [position: _index]");
        } else if self.is_listed {
            target.nest("fields", self.listing());
        }
        draft.targets.nest(&name, target);
        for child in &self.children {
            child.write(&family.name(child, self, &name), Some((&name, &id)), family, draft);
        }
    }

    /// The id is a column of this table and of its children.
    fn id(&self, parents_id: Option<&str>) -> String {
        let mut taken = self.names();
        let in_children = self.children.iter().flat_map(|child| &child.columns).map(|(name, _)| name.as_str());
        in_children.chain(parents_id).for_each(|name| taken.reserve(name));
        let table = clean(self.own_name());
        let plain = format!("{table}_id");
        taken.claim(&if taken.has(&plain) { format!("{table}_row_id") } else { plain }, MAX_BYTES)
    }

    fn listing(&self) -> Block {
        let mut block = Block::default();
        for (name, path) in &self.columns {
            let label = if path.last() == Some(name) { String::new() } else { format!("{name}: ") };
            block.line(format!("- {label}{}", scalar(&reference(path))));
        }
        block
    }
}

/// The values of a record and of its single instances, and the collections in them.
fn flatten<'a>(
    fields: &'a [Found],
    above: &[String],
    values: &mut Vec<Path>,
    collections: &mut Vec<(Path, &'a [Found])>,
) {
    for field in fields {
        let path = [above, std::slice::from_ref(&field.name)].concat();
        match &field.kind {
            FoundKind::Value { .. } => values.push(path),
            FoundKind::One(inner) => flatten(inner, &path, values, collections),
            FoundKind::Many(inner) => collections.push((path, inner)),
        }
    }
}
