//! The builder that every reader feeds: it checks each record, and splits the tree into staging rows.
//!
//! A reader opens a node, then gives its values. A record stays open until another of its node, or of an
//! enclosing node, opens, so every record belongs to the latest record of its parent.

mod inherit;
mod shape;
mod table;
mod types;
mod values;

use grainflow_types::{Code, Content, Failure, Reading};

use crate::input::Progress;
use crate::{Batch, ReadSummary, limits};
use inherit::Inheritance;
pub use shape::{NodeId, Shape, TOP, ValueId};
use table::Table;
pub use types::{Matcher, RecordTypes, Taker, regex};
pub use values::{excerpt, undecodable};

pub type Sink<'a> = &'a mut dyn FnMut(Batch) -> Result<(), Failure>;

pub struct Records<'a> {
    pub shape: &'a Shape<'a>,
    /// The line that a refusal names. Opening a record sets it.
    pub line: u64,
    /// The input had bytes that its encoding lacks, so U+FFFD in a value is a fault.
    pub damaged: bool,
    sink: Sink<'a>,
    progress: &'a Progress,
    nulls: &'a [String],
    /// The plan's tables, then that of rejected records.
    tables: Vec<Table>,
    inheritances: Vec<Inheritance>,
    /// No row is sent before its top record ends, which may yet be taken back or give it a value.
    holds: bool,
    latest: Vec<Latest>,
    /// For each value, the `serial` of the last record that gave it.
    given: Vec<u64>,
    serial: u64,
    file: String,
    top: Option<OpenTop>,
    /// The top record's text so far, kept only if it can be rejected.
    raw: String,
    rejects: bool,
    summary: ReadSummary,
}

/// The latest record of a node.
#[derive(Clone, Copy, Default)]
struct Latest {
    /// Rises with each record of any node, so a record is inside its parent's if its serial is greater.
    serial: u64,
    row: i64,
    index: i64,
}

struct OpenTop {
    line: u64,
    fault: Option<Box<Failure>>,
}

impl<'a> Records<'a> {
    pub fn new(shape: &'a Shape<'a>, progress: &'a Progress, sink: Sink<'a>) -> Self {
        let plan = shape.plan;
        let tables = plan.tables.iter().chain(&plan.rejected).enumerate();
        let inheritances = Inheritance::all(shape);
        Records {
            shape,
            line: 0,
            damaged: false,
            sink,
            progress,
            nulls: &plan.source.options.nulls,
            tables: tables.map(|(index, table)| Table::new(index, table.columns.len())).collect(),
            holds: plan.rejected.is_some() || (plan.source.format.is_tree() && !inheritances.is_empty()),
            inheritances,
            latest: vec![Latest::default(); shape.nodes.len()],
            given: vec![0; shape.values.len()],
            serial: 0,
            file: String::new(),
            top: None,
            raw: String::new(),
            rejects: plan.rejected.is_some(),
            summary: ReadSummary::default(),
        }
    }

    /// No record runs on from one file into the next.
    pub fn start_file(&mut self, name: &str) -> Result<(), Failure> {
        self.close_top()?;
        name.clone_into(&mut self.file);
        self.damaged = false;
        Ok(())
    }

    pub fn file(&self) -> &str {
        &self.file
    }

    /// The file and line that are being read.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// Starts a record of `node`, whose parent must be open, with every value NULL.
    #[inline]
    pub fn open(&mut self, id: NodeId, line: u64) -> Result<(), Failure> {
        let node = &self.shape.nodes[id];
        self.line = line;
        if id == TOP {
            self.open_top(line)?;
        } else if node.repeats {
            self.hand_down(id);
        }
        let has_sibling = id == TOP || self.latest[id].serial > self.latest[node.parent].serial;
        if has_sibling && !node.repeats {
            self.refuse_second(id)?;
        }
        self.serial += 1;
        let before = self.latest[id];
        let latest =
            Latest { serial: self.serial, row: before.row + 1, index: if has_sibling { before.index + 1 } else { 1 } };
        self.latest[id] = latest;
        let [first, last] = node.ends;
        for (table, column) in [first.filter(|_| !has_sibling), last].into_iter().flatten() {
            self.tables[table].set(column, Reading::Integer(latest.row));
        }
        let Some(table) = node.table else { return Ok(()) };
        if node.repeats {
            if self.tables[table].is_full() {
                self.relieve(table)?;
            }
            self.tables[table].add_row();
        }
        for &(column, content) in &node.built_ins {
            let reading = match content {
                Content::Row => Reading::Integer(latest.row),
                Content::Parent => Reading::Integer(self.latest[self.shape.nodes[node.parent].owner].row),
                Content::Index => Reading::Integer(latest.index),
                Content::Line(_) => Reading::Integer(line as i64),
                _ => Reading::Text(&self.file),
            };
            self.tables[table].set(column, reading);
        }
        Ok(())
    }

    /// Whether the top record is open and holds a record of `node` that can still take children.
    #[inline]
    pub fn is_open(&self, mut node: NodeId) -> bool {
        while node != TOP {
            let parent = self.shape.nodes[node].parent;
            if self.latest[node].serial <= self.latest[parent].serial {
                return false;
            }
            node = parent;
        }
        self.top.is_some()
    }

    /// Whether [`Records::add_raw`] has any use for text.
    #[inline]
    pub fn wants_raw(&self) -> bool {
        self.rejects
    }

    /// Adds a line to the top record's `_raw`.
    #[inline]
    pub fn add_raw(&mut self, text: &str) -> Result<(), Failure> {
        if self.rejects {
            if self.raw.len() > limits::RECORD_BYTES {
                return Err(self.too_large());
            }
            if !self.raw.is_empty() {
                self.raw.push('\n');
            }
            self.raw.push_str(text);
        }
        Ok(())
    }

    /// Rejects the open top record for a `bad-value` or a `bad-shape`, or stops the run if no target takes
    /// rejected records. The reader goes on with the record either way; only the first fault counts.
    #[cold]
    pub fn refuse(&mut self, mut fault: Failure) -> Result<(), Failure> {
        fault.place.get_or_insert_with(|| self.place());
        match &mut self.top {
            Some(top) if self.rejects => {
                top.fault.get_or_insert(Box::new(fault));
                Ok(())
            }
            _ => Err(fault.note(format!(
                "to set such records aside and load the rest, give `{}.rejected` a target",
                self.shape.plan.source.name
            ))),
        }
    }

    /// Refuses text that is no part of any record, as a record of its own.
    #[cold]
    pub fn refuse_alone(&mut self, line: u64, raw: &str, fault: Failure) -> Result<(), Failure> {
        self.open(TOP, line)?;
        self.add_raw(raw)?;
        self.refuse(fault)?;
        self.close_top()
    }

    pub fn warn(&mut self, warning: Failure) {
        if self.summary.warnings.iter().all(|earlier| earlier.message != warning.message) {
            self.summary.warnings.push(warning);
        }
    }

    pub fn finish(mut self) -> Result<ReadSummary, Failure> {
        self.close_top()?;
        for table in 0..self.tables.len() {
            if self.tables[table].bytes() > 0 {
                self.send(table)?;
            }
        }
        Ok(self.summary)
    }

    #[inline]
    fn open_top(&mut self, line: u64) -> Result<(), Failure> {
        self.close_top()?;
        if self.holds {
            for table in 0..self.tables.len() {
                if self.tables[table].is_full() {
                    self.send(table)?;
                }
                self.tables[table].mark();
            }
            self.raw.clear();
        }
        self.top = Some(OpenTop { line, fault: None });
        Ok(())
    }

    #[inline]
    fn hand_down(&mut self, opening: NodeId) {
        for inheritance in self.inheritances.iter().filter(|inheritance| inheritance.is_due(opening)) {
            inheritance.hand_down(&mut self.tables);
        }
    }

    #[inline]
    fn close_top(&mut self) -> Result<(), Failure> {
        self.hand_down(TOP);
        match self.top.take() {
            Some(OpenTop { line, fault: Some(fault) }) => return self.reject(line, *fault),
            Some(_) => self.summary.records += 1,
            None => {}
        }
        Ok(())
    }

    #[cold]
    fn reject(&mut self, line: u64, fault: Failure) -> Result<(), Failure> {
        let plan = self.shape.plan;
        self.summary.rejected += 1;
        if let Some(most) = plan.source.options.max_rejected.filter(|&most| self.summary.rejected > most) {
            let name = &plan.source.name;
            return Err(fault.note(format!("this rejects more records of `{name}` than its `max_rejected` of {most}")));
        }
        self.tables.iter_mut().for_each(Table::return_to_mark);
        let (Some(rejected), Some(table)) = (&plan.rejected, self.tables.last_mut()) else { return Err(fault) };
        let reason = format!("{}: {}", fault.code, fault.message);
        let raw = self.raw.replace('\0', "\u{fffd}");
        table.add_row();
        for (place, column) in rejected.columns.iter().enumerate() {
            let reading = match column.content {
                Content::Row | Content::Index => Reading::Integer(self.latest[TOP].row),
                Content::Line(_) => Reading::Integer(line as i64),
                Content::File => Reading::Text(&self.file),
                Content::Reason => Reading::Text(&reason),
                Content::Raw => Reading::Text(&raw),
                Content::Parent | Content::Field(_) | Content::FirstChild(_) | Content::LastChild(_) => Reading::Null,
            };
            table.set(place, reading);
        }
        Ok(())
    }

    /// A full table is sent as its next row starts, unless its rows are held.
    fn relieve(&mut self, table: usize) -> Result<(), Failure> {
        match self.holds {
            false => {
                self.hand_down(TOP);
                self.send(table)
            }
            true if self.rejects && self.tables[table].bytes() > 8 * limits::RECORD_BYTES => Err(self.too_large()),
            true => Ok(()),
        }
    }

    fn send(&mut self, table: usize) -> Result<(), Failure> {
        let progress = (self.progress.done.get(), self.progress.total.get());
        (self.sink)(Batch { progress, ..self.tables[table].take() })
    }

    #[cold]
    fn too_large(&self) -> Failure {
        limits::record_too_large()
            .at(self.place())
            .help("a record that may be rejected is held whole; without a target on `.rejected`, its lines stream")
    }

    #[cold]
    fn refuse_second(&mut self, node: NodeId) -> Result<(), Failure> {
        let message = format!("`{}` is declared `one`, but this record has a second", self.shape.nodes[node].name);
        self.refuse(Failure::new(Code::BadShape, message).help("declare it `many`, or pick one with `match`"))
    }
}
