//! The layout's paths, merged into one tree of steps.

use std::collections::HashMap;

use grainflow_types::{Failure, Type};

use super::tape::{Item, Kind, Tree};
use crate::names::{alike, loose};
use crate::records::{Matcher, NodeId, Shape, TOP, ValueId};
use crate::scan::same;

pub type StepId = usize;

/// Where a document starts. The path of `root` leads from here to the top records.
pub const DOCUMENT: StepId = 0;

/// The most spellings that a step remembers, since keys can be data.
const REMEMBERED_NAMES: usize = 4096;

pub struct Paths {
    pub steps: Vec<Step>,
    pub nodes: Vec<PathNode>,
}

pub struct PathNode {
    /// The step that stands for a record of the node itself.
    pub step: StepId,
    pub matcher: Option<Matcher<Vec<String>>>,
}

#[derive(Default)]
pub struct Step {
    pub name: String,
    pub children: Vec<StepId>,
    /// What lies at this step.
    pub values: Vec<ValueId>,
    pub nodes: Vec<NodeId>,
    /// Values of type `json`, which take an array whole.
    pub whole_values: Vec<ValueId>,
    /// The one value here, if the step has nothing else.
    pub lone_value: Option<ValueId>,
    /// This file has had the step.
    pub held: bool,
    /// This file has had a null or an empty array here, which stands for all below it.
    pub voided: bool,
    /// The last object in which the step's name stood exactly.
    pub exact_in: u64,
    /// The names that the file has had in the objects here.
    pub spellings: Vec<Spelling>,
    by_name: HashMap<String, usize>,
    by_loose_name: HashMap<String, Vec<StepId>>,
    /// The spelling at each place of the last object. The next one is mostly the same.
    last_order: Vec<(String, Meaning)>,
}

/// A name in the file, and the steps that it stands for.
pub struct Spelling {
    pub name: String,
    pub exact: Option<StepId>,
    pub loose: Vec<StepId>,
}

#[derive(Clone, Copy)]
pub struct Meaning {
    pub exact: Option<StepId>,
    /// An index into the step's `spellings`, if the name stands for any step loosely.
    pub loose: Option<usize>,
}

pub fn steps_of(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|step| !step.is_empty() && *step != ".")
}

/// XML names are matched without their prefix, so a path may have one or not.
pub fn without_prefixes(path: &str) -> String {
    let local = |step: &str| match step.rsplit_once(':') {
        Some((prefix, name)) if prefix.starts_with('@') => format!("@{name}"),
        Some((_, name)) => name.into(),
        None => step.into(),
    };
    path.split('/').map(local).collect::<Vec<_>>().join("/")
}

impl Paths {
    /// `spell` gives a path as the format has it.
    pub fn new(shape: &Shape<'_>, spell: fn(&str) -> String) -> Result<Self, Failure> {
        let mut paths = Paths { steps: vec![Step::default()], nodes: Vec::new() };
        for (id, node) in shape.nodes.iter().enumerate() {
            let end = match node.field {
                None => paths.add(DOCUMENT, &spell(shape.plan.source.options.root.as_deref().unwrap_or("."))),
                Some(field) => paths.add(paths.nodes[node.parent].step, &spell(field.place())),
            };
            paths.steps[end].nodes.push(id);
            let mut place = |at: &str| Ok(steps_of(&spell(at)).map(String::from).collect());
            let matcher = node.matches.map(|written| Matcher::new(written, &mut place)).transpose()?;
            paths.nodes.push(PathNode { step: paths.steps.len(), matcher });
            paths.steps.push(Step::default());
        }
        for (id, value) in shape.values.iter().enumerate() {
            let end = paths.add(paths.nodes[value.node].step, &spell(value.field.place()));
            let end = &mut paths.steps[end];
            if value.scalar.ty == Type::Json { end.whole_values.push(id) } else { end.values.push(id) }
        }
        for step in &mut paths.steps {
            if let ([value], [], [], []) =
                (&step.values[..], &step.whole_values[..], &step.nodes[..], &step.children[..])
            {
                step.lone_value = Some(*value);
            }
        }
        Ok(paths)
    }

    fn add(&mut self, from: StepId, path: &str) -> StepId {
        steps_of(path).fold(from, |parent, name| {
            self.steps[parent].children.iter().copied().find(|&child| self.steps[child].name == name).unwrap_or_else(
                || {
                    let child = self.steps.len();
                    self.steps.push(Step { name: name.into(), ..Step::default() });
                    self.steps[parent].children.push(child);
                    self.steps[parent].by_loose_name.entry(loose(name).collect()).or_default().push(child);
                    child
                },
            )
        })
    }

    /// Whether a record of the node can be an array, as the rows of a matrix are.
    pub fn takes_arrays(&self, node: NodeId) -> bool {
        let step = &self.steps[self.nodes[node].step];
        step.children.is_empty() && !(step.nodes.is_empty() && step.whole_values.is_empty())
    }

    pub fn top_takes_arrays(&self) -> bool {
        self.takes_arrays(TOP)
    }

    /// What the name of an item at `place` in an object stands for.
    #[inline(always)]
    pub fn meaning(&mut self, step: StepId, place: usize, tree: &Tree<'_>, item: &Item) -> Meaning {
        match self.steps[step].last_order.get(place) {
            Some((name, meaning)) if same(name.as_bytes(), item.name.bytes_of(tree.source, &tree.tape.aside)) => {
                *meaning
            }
            _ => self.look_up(step, place, tree.text(item.name)),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, step: StepId, place: usize, name: &str) -> Meaning {
        let index = self.steps[step].by_name.get(name).copied().unwrap_or_else(|| self.learn(step, name));
        let Spelling { exact, ref loose, .. } = self.steps[step].spellings[index];
        let meaning = Meaning { exact, loose: (!loose.is_empty()).then_some(index) };
        let order = &mut self.steps[step].last_order;
        if index >= REMEMBERED_NAMES {
            return meaning;
        }
        if let Some(last) = order.get_mut(place) {
            name.clone_into(&mut last.0);
            last.1 = meaning;
        } else if place == order.len() && place < REMEMBERED_NAMES {
            order.push((name.into(), meaning));
        }
        meaning
    }

    fn learn(&mut self, step: StepId, name: &str) -> usize {
        let mut loose =
            self.steps[step].by_loose_name.get(&loose(name).collect::<String>()).cloned().unwrap_or_default();
        let exact = loose.iter().position(|&child| self.steps[child].name == name).map(|at| loose.remove(at));
        let step = &mut self.steps[step];
        // Past the limit, one last place serves every further name.
        step.spellings.truncate(REMEMBERED_NAMES);
        if step.spellings.len() < REMEMBERED_NAMES {
            step.by_name.insert(name.into(), step.spellings.len());
        }
        step.spellings.push(Spelling { name: name.into(), exact, loose });
        step.spellings.len() - 1
    }

    /// Forgets what the last file held.
    pub fn start_file(&mut self) {
        for step in &mut self.steps {
            (step.held, step.voided) = (false, false);
            step.spellings.clear();
            step.by_name.clear();
            step.last_order.clear();
        }
    }
}

/// Whether any value at `path` below an item passes `test`.
pub fn any_at(tree: &Tree<'_>, index: usize, path: &[String], test: &dyn Fn(&str) -> bool) -> bool {
    let item = tree.item(index);
    match (item.kind, path) {
        (Kind::Array, _) => tree.children(index).any(|child| any_at(tree, child, path, test)),
        (Kind::Null | Kind::Object, []) => false,
        (_, []) => test(tree.text(item.text)),
        (_, [step, rest @ ..]) => {
            let name = |child: &usize| tree.text(tree.item(*child).name);
            let exact = tree.children(index).any(|child| name(&child) == step);
            let wanted = |child: &usize| if exact { name(child) == step } else { alike(name(child), step) };
            tree.children(index).filter(wanted).any(|child| any_at(tree, child, rest, test))
        }
    }
}
