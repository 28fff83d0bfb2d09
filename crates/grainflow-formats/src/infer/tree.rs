//! JSON, JSON Lines and XML.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use grainflow_types::{Code, Failure, Format, ReadPlan, SourceSpec};

use super::survey::Survey;
use super::{Inferred, not_text};
use crate::input::{self, Input, Progress};
use crate::records::{Records, Shape, excerpt};
use crate::tree::Walker;
use crate::tree::tape::Tree;

/// A smaller file is taken as one record, and its wrappers are told from that.
const SMALL_BYTES: u64 = 8 << 20;
/// The paths that the outline of a large file keeps.
const OUTLINE_PATHS: usize = 10_000;

pub fn infer(source: &SourceSpec, path: &Path) -> Result<Inferred, Failure> {
    let packing = if path.extension().is_some_and(|ending| ending == "gz") { 10 } else { 1 };
    if source.format == Format::Jsonl || path.metadata().is_ok_and(|file| file.len() < SMALL_BYTES / packing) {
        return at_root(source, &[]);
    }
    let (root, beside) = Outline::of(source)?.records(source.format);
    if !beside.is_empty() {
        match at_root(source, &[]) {
            Err(failure) if failure.code == Code::TooLarge => {}
            whole => return whole,
        }
    }
    let mut inferred = at_root(source, &root)?;
    if !beside.is_empty() {
        let beside = beside.join("`, `");
        inferred.notes.push(format!("The file is too large to be one record, so `{beside}` is not loaded."));
    } else if source.format == Format::Xml && !root.is_empty() {
        inferred.notes.push("Any attributes of the elements around `root` are not loaded.".into());
    }
    Ok(inferred)
}

fn at_root(source: &SourceSpec, root: &[String]) -> Result<Inferred, Failure> {
    let joined = |steps: Vec<&str>| Some(steps.join("/")).filter(|path| !path.is_empty());
    let mut steps: Vec<_> = root.iter().map(String::as_str).collect();
    let mut source = source.clone();
    source.options.root = joined(steps.clone());
    let survey = Rc::new(RefCell::new(Survey::new("", false)));
    input::each(&source, &Progress::default(), &mut |input| add_records(&source, input, &survey))?;
    let survey = survey.borrow();
    let (inner, records) = survey.unwrapped();
    steps.extend(inner);
    source.options.root = joined(steps);
    Ok(Inferred::of(&source, records.fields(), records.count))
}

/// The path of each value that a document has once.
#[cfg(feature = "http")]
pub fn paths_in(source: &SourceSpec, input: Input) -> Result<Vec<String>, Failure> {
    fn below(survey: &Survey) -> Vec<String> {
        let paths = |child: &Survey| match &below(child)[..] {
            [] => vec![child.name.clone()],
            inner => inner.iter().map(|path| format!("{}/{path}", child.name)).collect(),
        };
        survey.children.iter().filter(|child| child.count == 1 && !child.repeats).flat_map(paths).collect()
    }
    let survey = Rc::new(RefCell::new(Survey::new("", false)));
    add_records(source, input, &survey)?;
    Ok(below(&survey.borrow()))
}

fn add_records(source: &SourceSpec, input: Input, survey: &Rc<RefCell<Survey>>) -> Result<(), Failure> {
    let survey = survey.clone();
    let watch = move |tree: &Tree, index, records: &Records| {
        if records.damaged && tree.text(tree.item(index).raw).contains('\u{fffd}') {
            return Err(not_text(format!("{}:{}", records.file(), tree.line)));
        }
        survey.borrow_mut().add(tree, index, 0);
        Ok(())
    };
    walk(source, input, |walker| walker.watch_records(Box::new(watch)))
}

/// Parses an input with no layout, for a walker that only watches.
fn walk(source: &SourceSpec, input: Input, prepare: impl FnOnce(&mut Walker)) -> Result<(), Failure> {
    let plan = ReadPlan { source: source.clone(), tables: Vec::new(), rejected: None, required: Vec::new() };
    let (shape, progress, sink) = (Shape::new(&plan), Progress::default(), &mut |_| Ok(()));
    let (mut records, mut walker) = (Records::new(&shape, &progress, sink), Walker::new(&shape)?);
    prepare(&mut walker);
    crate::read_input(input, &mut walker, &mut records)
}

/// The names in a file and how often each comes, found without holding any part of it.
struct Outline(Vec<Name>);

#[derive(Default)]
struct Name {
    count: u64,
    /// Indexes into the outline.
    inside: HashMap<String, usize>,
}

impl Outline {
    fn of(source: &SourceSpec) -> Result<Outline, Failure> {
        let names = Rc::new(RefCell::new(vec![Name::default()]));
        input::each(source, &Progress::default(), &mut |input| {
            let names = names.clone();
            let watch = move |parent: usize, name: &str| {
                let mut names = names.borrow_mut();
                let known = names[parent].inside.get(name).copied();
                let id = known.or(Some(names.len()).filter(|id| *id < OUTLINE_PATHS))?;
                if known.is_none() {
                    names[parent].inside.insert(name.to_owned(), id);
                    names.push(Name::default());
                }
                names[id].count += 1;
                Some(id)
            };
            walk(source, input, |walker| walker.watch_names(Box::new(watch)))
        })?;
        Ok(Outline(names.take()))
    }

    /// The path of the records that make up most of the file, and the names that stand beside it.
    fn records(&self, format: Format) -> (Vec<String>, Vec<String>) {
        let (mut root, mut beside, mut here) = (Vec::new(), Vec::new(), &self.0[0]);
        while let Some((name, &id)) = here.inside.iter().max_by_key(|(name, id)| (self.weight(**id), *name)) {
            // A JSON key repeats in the records, and an XML element is itself the record.
            let repeats = self.0[id].count > 1;
            if repeats && format != Format::Xml || name.contains('/') {
                break;
            }
            beside.extend(here.inside.keys().filter(|other| *other != name).map(|other| excerpt(other)));
            root.push(name.clone());
            here = &self.0[id];
            if repeats {
                break;
            }
        }
        beside.sort();
        beside.truncate(20);
        (root, beside)
    }

    fn weight(&self, id: usize) -> u64 {
        self.0[id].count + self.0[id].inside.values().map(|inner| self.weight(*inner)).sum::<u64>()
    }
}
