//! Following the path of `root` through a document as it streams.

use grainflow_types::{Code, Failure};

use super::paths::steps_of;
use crate::names::alike;
use crate::records::excerpt;

pub struct Root {
    steps: Vec<String>,
    /// How many steps the file has been seen to hold.
    reached: usize,
    /// Some names that stand where the next step should.
    seen: Vec<String>,
    pub watcher: Option<NameWatcher>,
}

/// Takes each name with its parent's level, and gives it a level of its own. Then no item is a record.
pub type NameWatcher = Box<dyn FnMut(usize, &str) -> Option<usize>>;

/// Whether an earlier item of the same parent had the step's name: exactly, or in this other spelling.
#[derive(Default)]
pub struct Siblings {
    exact: bool,
    loose: Option<String>,
}

impl Root {
    pub fn new(path: Option<&str>) -> Self {
        Root {
            steps: steps_of(path.unwrap_or(".")).map(String::from).collect(),
            reached: 0,
            seen: Vec::new(),
            watcher: None,
        }
    }

    pub fn len(&self) -> usize {
        if self.watcher.is_some() { usize::MAX } else { self.steps.len() }
    }

    /// The level of the item `name`, whose parent is at `level`. None is off the path.
    pub fn enter(
        &mut self,
        level: Option<usize>,
        name: &str,
        siblings: &mut Siblings,
    ) -> Result<Option<usize>, Failure> {
        if let Some(watch) = &mut self.watcher {
            return Ok(level.and_then(|level| watch(level, name)));
        }
        let Some((level, step)) = level.and_then(|level| Some((level, self.steps.get(level)?))) else {
            return Ok(None);
        };
        let exact = name == step;
        if !exact && (siblings.exact || !alike(name, step)) {
            if level == self.reached && self.seen.len() < 40 && self.seen.iter().all(|seen| seen != name) {
                self.seen.push(name.into());
            }
            return Ok(None);
        }
        // The records under the other spelling have been read already.
        if let Some(other) = siblings.loose.as_deref().filter(|&other| other != name) {
            let message = format!("both `{}` and `{}` match `{step}` in `root`", excerpt(other), excerpt(name));
            return Err(Failure::new(Code::BadShape, message)
                .help("leave out `root`, and declare the records as a `many` with this path in `at`"));
        }
        siblings.exact = exact;
        if !exact && siblings.loose.is_none() {
            siblings.loose = Some(name.into());
        }
        if level == self.reached {
            self.reached += 1;
            self.seen.clear();
        }
        Ok(Some(level + 1))
    }

    /// The file says that there are no records: the path leads to a null or an empty array.
    pub fn found(&mut self) {
        self.reached = self.steps.len();
    }

    /// Refuses a path that finds nothing because it starts with an XML document's own element.
    pub fn refuse_naming(&self, element: &str) -> Result<(), Failure> {
        match self.steps.split_first() {
            Some((first, rest)) if self.reached == 0 && !self.seen.is_empty() && alike(first, element) => {
                let cure =
                    if rest.is_empty() { "leave it out".into() } else { format!("say `root: {}`", rest.join("/")) };
                Err(Failure::new(Code::MissingField, format!("`root` finds no `{first}` inside the document element"))
                    .help(format!("`root` starts below that element, without naming it: {cure}")))
            }
            _ => Ok(()),
        }
    }

    /// The step that the file never had, and the names that it had instead. Starts afresh for the next file.
    pub fn take_missing(&mut self) -> Option<(&str, Vec<String>)> {
        let (reached, seen) = (std::mem::take(&mut self.reached), std::mem::take(&mut self.seen));
        self.steps.get(reached).map(|step| (step.as_str(), seen))
    }
}
