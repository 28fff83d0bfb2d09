//! Takes the layout's paths through a record's tape, and gives the builder what they find.

use grainflow_types::{Code, Failure, Format, Misread, Reading, Type};

use super::paths::{DOCUMENT, Paths, StepId, any_at, without_prefixes};
use super::root::{NameWatcher, Root};
use super::tape::{Item, Kind, Tree};
use crate::records::{NodeId, Records, Shape, TOP, ValueId, excerpt};

type Outcome = Result<(), Failure>;

pub struct Walker {
    pub(super) root: Root,
    pub(super) paths: Paths,
    /// Counts the objects walked.
    objects: u64,
    watcher: Option<RecordWatcher>,
}

/// Takes each top record, as an index into its tape, in place of the layout.
pub type RecordWatcher = Box<dyn FnMut(&Tree<'_>, usize, &Records<'_>) -> Outcome>;

/// How a path came to an item.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    Direct,
    /// Through an array further up.
    PastArray,
    /// As an element of an array.
    InArray,
}

impl Walker {
    pub fn new(shape: &Shape<'_>) -> Result<Self, Failure> {
        let source = &shape.plan.source;
        let spell: fn(&str) -> String = if source.format == Format::Xml { without_prefixes } else { str::to_owned };
        let root = Root::new(source.options.root.as_deref().map(spell).as_deref());
        Ok(Walker { root, paths: Paths::new(shape, spell)?, objects: 0, watcher: None })
    }

    pub fn watch_records(&mut self, watcher: RecordWatcher) {
        self.watcher = Some(watcher);
    }

    pub fn watch_names(&mut self, watcher: NameWatcher) {
        self.root.watcher = Some(watcher);
    }

    pub(super) fn takes_arrays(&self) -> bool {
        self.watcher.is_some() || self.paths.top_takes_arrays()
    }

    /// Reads a tape that holds one top record.
    pub(super) fn record(&mut self, tree: &Tree<'_>, records: &mut Records<'_>) -> Outcome {
        self.root.found();
        match &mut self.watcher {
            Some(watch) => watch(tree, 0, records),
            None => self.node(TOP, tree, 0, Way::InArray, records),
        }
    }

    /// Reads a tape that holds a whole document, with its records at `root`.
    pub(super) fn document(&mut self, tree: &Tree<'_>, records: &mut Records<'_>) -> Outcome {
        match (&mut self.watcher, tree.item(0).kind) {
            (Some(watch), Kind::Array) => tree.children(0).try_for_each(|index| watch(tree, index, records)),
            (Some(watch), _) => watch(tree, 0, records),
            (None, _) => self.visit(DOCUMENT, tree, 0, Way::Direct, records),
        }
    }

    /// Reads all that lies at a step or below it.
    #[inline(always)]
    fn visit(&mut self, id: StepId, tree: &Tree<'_>, index: usize, way: Way, records: &mut Records<'_>) -> Outcome {
        let (step, item) = (&mut self.paths.steps[id], tree.item(index));
        step.held = true;
        match step.lone_value {
            Some(value) if item.kind != Kind::Array => give(value, tree, item, records),
            _ => self.visit_any(id, tree, index, way, records),
        }
    }

    fn visit_any(&mut self, id: StepId, tree: &Tree<'_>, index: usize, way: Way, records: &mut Records<'_>) -> Outcome {
        for &value in &self.paths.steps[id].whole_values {
            give_json(value, tree, tree.item(index), records)?;
        }
        for node in 0..self.paths.steps[id].nodes.len() {
            self.nodes(self.paths.steps[id].nodes[node], tree, index, way, records)?;
        }
        let step = &self.paths.steps[id];
        if step.values.is_empty() && step.children.is_empty() {
            return Ok(());
        }
        self.inside(id, tree, index, way, records)
    }

    /// Reads a step's values and the steps below it, from an item or from each element of it.
    fn inside(&mut self, id: StepId, tree: &Tree<'_>, index: usize, way: Way, records: &mut Records<'_>) -> Outcome {
        let (step, item) = (&mut self.paths.steps[id], tree.item(index));
        if item.kind == Kind::Array {
            step.voided |= item.next as usize == index + 1;
            return tree.children(index).try_for_each(|child| self.inside(id, tree, child, Way::InArray, records));
        }
        for &value in &step.values {
            give(value, tree, item, records)?;
        }
        match item.kind {
            _ if step.children.is_empty() => {}
            Kind::Object | Kind::Branch | Kind::Leaf => return self.members(id, tree, index, way, records),
            Kind::Null => step.voided = true,
            _ if step.values.is_empty() && step.whole_values.is_empty() => {
                return self.refuse_scalar(id, tree, item, records);
            }
            _ => {}
        }
        Ok(())
    }

    fn members(&mut self, id: StepId, tree: &Tree<'_>, index: usize, way: Way, records: &mut Records<'_>) -> Outcome {
        self.objects += 1;
        let (object, mut any_loose) = (self.objects, false);
        let way = if way == Way::Direct { way } else { Way::PastArray };
        for (place, child) in tree.children(index).enumerate() {
            let meaning = self.paths.meaning(id, place, tree, tree.item(child));
            any_loose |= meaning.loose.is_some();
            if let Some(step) = meaning.exact {
                self.paths.steps[step].exact_in = object;
                self.visit(step, tree, child, way, records)?;
            }
        }
        if any_loose { self.loose_members(id, object, tree, index, way, records) } else { Ok(()) }
    }

    /// Another spelling counts only if the object lacks the exact one, which may come later.
    #[inline(never)]
    fn loose_members(
        &mut self,
        id: StepId,
        object: u64,
        tree: &Tree<'_>,
        index: usize,
        way: Way,
        records: &mut Records<'_>,
    ) -> Outcome {
        for (place, child) in tree.children(index).enumerate() {
            let Some(spelling) = self.paths.meaning(id, place, tree, tree.item(child)).loose else { continue };
            for nth in 0..self.paths.steps[id].spellings[spelling].loose.len() {
                let step = self.paths.steps[id].spellings[spelling].loose[nth];
                if self.paths.steps[step].exact_in != object {
                    self.visit(step, tree, child, way, records)?;
                }
            }
        }
        Ok(())
    }

    /// Reads the records of a node from an item, or from each element of it.
    fn nodes(&mut self, node: NodeId, tree: &Tree<'_>, index: usize, way: Way, records: &mut Records<'_>) -> Outcome {
        let repeats = records.shape.nodes[node].repeats;
        match tree.item(index).kind {
            Kind::Array if !(self.paths.takes_arrays(node) && (way == Way::InArray || !repeats)) => {
                tree.children(index).try_for_each(|child| self.nodes(node, tree, child, Way::InArray, records))
            }
            Kind::Null if !(repeats && way == Way::InArray) => Ok(()),
            _ => self.node(node, tree, index, way, records),
        }
    }

    fn node(&mut self, node: NodeId, tree: &Tree<'_>, index: usize, way: Way, records: &mut Records<'_>) -> Outcome {
        let (item, known) = (tree.item(index), &self.paths.nodes[node]);
        if let Some(matcher) = &known.matcher
            && !matcher
                .matches(|path, regex| any_at(tree, index, path.map_or(&[], |p| p), &|text| regex.is_match(text)))
        {
            return Ok(());
        }
        records.open(node, tree.line_of(item))?;
        if node == TOP {
            if records.wants_raw() {
                records.add_raw(tree.text(item.raw))?;
            }
        } else if way == Way::Direct
            && records.shape.nodes[node].repeats
            && !matches!(item.kind, Kind::Leaf | Kind::Branch)
        {
            refuse_lone(node, tree, item, records)?;
        }
        let id = known.step;
        let step = &mut self.paths.steps[id];
        step.held = true;
        match item.kind {
            // The usual record needs none of the steps between.
            Kind::Object if step.values.is_empty() && step.whole_values.is_empty() && step.nodes.is_empty() => {
                self.members(id, tree, index, Way::Direct, records)?
            }
            _ => self.visit_any(id, tree, index, Way::Direct, records)?,
        }
        records.line = tree.line_of(item);
        records.close(node)
    }

    #[cold]
    fn refuse_scalar(&self, id: StepId, tree: &Tree<'_>, item: &Item, records: &mut Records<'_>) -> Outcome {
        // On the way to `root` there is no record yet to refuse.
        if id < self.paths.nodes[TOP].step {
            return Ok(());
        }
        let inner = self.paths.steps[id].children.first().map_or("", |&child| &self.paths.steps[child].name);
        let (name, found) = (tree.text(item.name), excerpt(tree.text(item.raw)));
        let at = if name.is_empty() { String::new() } else { format!(" at `{}`", excerpt(name)) };
        records.line = tree.line_of(item);
        records.refuse(
            Failure::new(Code::BadShape, format!("expected an object with `{inner}`{at}, but found `{found}`"))
                .help("declare a plain value, or a list of them with `many: TYPE`"),
        )
    }
}

#[inline(always)]
fn give(value: ValueId, tree: &Tree<'_>, item: &Item, records: &mut Records<'_>) -> Outcome {
    records.line = tree.line_of(item);
    records.found(value)?;
    let text = tree.text(item.text);
    match item.kind {
        Kind::String | Kind::Boolean => records.string(value, text),
        Kind::Number => records.number(value, text),
        Kind::Leaf => records.cell(value, text),
        Kind::Null => records.put(value, Reading::Null),
        _ => give_odd(value, tree, item, records),
    }
}

fn give_odd(value: ValueId, tree: &Tree<'_>, item: &Item, records: &mut Records<'_>) -> Outcome {
    let (text, raw, declared) = (tree.text(item.text), tree.text(item.raw), &records.shape.values[value]);
    match item.kind {
        Kind::BrokenString => records.refuse_value(value, raw, half_a_character()),
        Kind::Branch if !text.trim().is_empty() => records.cell(value, text),
        Kind::Branch if declared.field.place() == "." => records.put(value, Reading::Null),
        _ => {
            let (name, ty) = (&declared.name, declared.scalar.ty);
            let message = format!("field `{name}` is declared {ty}, but finds a whole record: `{}`", excerpt(raw));
            let help = match (item.kind, ty) {
                (Kind::Branch, _) | (_, Type::Json) => "declare it `one`, or reach inside with a path in `at`",
                _ => "declare it `one` or `json`, or reach inside with a path in `at`",
            };
            records.refuse(Failure::new(Code::BadShape, message).help(help))
        }
    }
}

/// In JSON, such a value is whatever lies there. In XML it is the text.
fn give_json(value: ValueId, tree: &Tree<'_>, item: &Item, records: &mut Records<'_>) -> Outcome {
    if matches!(item.kind, Kind::Null | Kind::Leaf | Kind::Branch | Kind::BrokenString) {
        return give(value, tree, item, records);
    }
    records.line = tree.line_of(item);
    records.found(value)?;
    records.string(value, tree.text(item.raw))
}

fn half_a_character() -> Box<Misread> {
    Misread::new("escapes half of a character", "a surrogate such as \\ud83d needs its other half")
}

#[cold]
fn refuse_lone(node: NodeId, tree: &Tree<'_>, item: &Item, records: &mut Records<'_>) -> Outcome {
    let (name, found) = (&records.shape.nodes[node].name, excerpt(tree.text(item.raw)));
    let message = format!("`{name}` is declared `many`, but finds no array: `{found}`");
    records.refuse(Failure::new(Code::BadShape, message).help("declare it `one`, or let `at` lead to the array"))
}
