//! Following some fields upstream, to each place at which they can stop being unique.
//!
//! All the probes are lowered as one program, so that each source is staged once and each step is
//! computed once. The caller then runs only those that it needs.

mod walk;

use std::collections::HashMap;

use grainflow_types::Type;

use super::claims::{Shown, columns, labels};
use super::cursor::Cursor;
use super::operators::{build, rising};
use super::record::{Member, Record};
use super::{Resolved, Resolver};
use crate::diagnostic::{Diagnostic, Files};
use crate::graph::{ColumnId, Join, JoinKind, NodeId, Pick, Program, Selection, SortKey};
use crate::script::{Action, Script, Statement};
use crate::syntax::Path;
use walk::{Stop, is_internal};

const VALUES_SHOWN: u64 = 5;
const ROWS_SHOWN: u64 = 6;
const COLUMNS_SHOWN: usize = 10;

/// The places at which some fields can stop being unique, and the queries that tell whether they do.
pub struct Trace {
    /// The first is the nearest to the node that was asked about.
    pub suspects: Vec<Suspect>,
    /// Runs once, before any probe.
    pub setup: Script,
    probes: HashMap<String, Statement>,
}

/// A place that is to blame if the fields repeat here, and in none of the places `before` it.
pub struct Suspect {
    pub step: String,
    pub line: usize,
    pub cause: Cause,
    /// What happens there.
    pub reason: String,
    pub cure: String,
    /// Indexes among the suspects.
    pub before: Vec<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// A join gives a record several rows.
    Join,
    /// A collection repeats its parent.
    Collection,
    /// The data was repeated to begin with.
    Data,
    /// A step brings equal values together: a union, an unpivot, a grouping or an expression.
    Step,
}

impl Trace {
    /// Sorts a script's statements into the probes and the setup, which ends before the clean-up.
    pub(crate) fn new(suspects: Vec<Suspect>, mut setup: Script) -> Trace {
        let is_probe = |statement: &Statement| matches!(statement.action, Action::Select { .. });
        setup.statements.truncate(setup.statements.iter().rposition(is_probe).map_or(0, |last| last + 1));
        let probes = setup.statements.extract_if(.., |statement| is_probe(statement)).filter_map(|probe| {
            let Action::Select { columns, .. } = &probe.action else { return None };
            Some((columns.last()?.0.clone(), probe))
        });
        Trace { suspects, probes: probes.collect(), setup }
    }

    /// Selects the commonest repeated values at a suspect. The last column is how often each occurs.
    pub fn values(&self, suspect: usize) -> Script {
        self.probe(&tag("values", suspect))
    }

    /// Selects some rows that have the commonest value. The last column is how often it occurs.
    pub fn rows(&self, suspect: usize) -> Script {
        self.probe(&tag("rows", suspect))
    }

    fn probe(&self, tag: &str) -> Script {
        let statements = self.probes.get(tag).cloned().into_iter().collect();
        Script { dialect: self.setup.dialect, functions: Vec::new(), targets: Vec::new(), statements }
    }
}

/// The name of a probe's last column, by which it is found again in the script.
fn tag(kind: &str, suspect: usize) -> String {
    format!("{kind}_{suspect}")
}

impl Resolver {
    /// `files` holds the texts of `node` and `by`.
    pub fn trace(
        &mut self,
        files: &Files,
        node: &Path,
        by: &[Path],
    ) -> Result<(Vec<Suspect>, Program), Box<Diagnostic>> {
        self.asking(files, node, |this, level| {
            let mut cursor = Cursor::new(level);
            let fields = this.asked_fields(&mut cursor, by)?;
            let (suspects, probes) = this.suspects(cursor.node, fields);
            Ok((suspects, this.answer(probes)))
        })
    }

    fn asked_fields(&mut self, cursor: &mut Cursor, by: &[Path]) -> Resolved<Shown> {
        let flat = Record::of(cursor.level.record.flat());
        self.each(by, |this, path| {
            let flattened = flat.member(&path.names[0]).filter(|_| path.names.len() == 1).and_then(Member::column);
            let column = flattened.map_or_else(|| this.value(cursor, path), Ok)?;
            this.refuse_json(column, path.span, "cannot be compared")?;
            Ok((this.text(path.span), column))
        })
    }

    fn suspects(&mut self, node: NodeId, fields: Shown) -> (Vec<Suspect>, Vec<Selection>) {
        let asked = labels(&fields);
        // A set that several steps read is one suspect.
        let mut known = HashMap::from([((node, columns(&fields)), 0)]);
        let (mut places, mut suspects, mut probes) = (vec![(node, fields)], Vec::new(), Vec::new());
        while let Some((node, fields)) = places.get(suspects.len()).cloned() {
            let stop = self.next_stop(node, fields.clone(), &asked);
            probes.push(self.commonest(node, &fields, tag("values", suspects.len())));
            probes.push(self.example_rows(node, &fields, &stop, tag("rows", suspects.len())));
            let before = stop.onward.into_iter().map(|(node, fields)| {
                *known.entry((node, columns(&fields))).or_insert_with(|| {
                    places.push((node, fields));
                    places.len() - 1
                })
            });
            let (step, before) = (self.graph.step(stop.step), before.collect());
            let (step, line) = (step.name.clone(), self.files.locate(step.span).1);
            suspects.push(Suspect {
                step,
                line,
                cause: stop.cause,
                reason: stop.reason,
                cure: stop.cure.to_owned(),
                before,
            });
        }
        (suspects, probes)
    }

    /// The values of `fields` that occur more than once, commonest first.
    fn commonest(&mut self, rows: NodeId, fields: &Shown, tag: String) -> Selection {
        let (node, mut shown, order) = self.by_count(rows, fields);
        shown.retain(|(name, _)| !is_internal(name));
        shown.push((tag, order[0].column));
        Selection { order, limit: Some(VALUES_SHOWN), ..Selection::new(node, self.step(), shown) }
    }

    /// The repeated values of `fields`, and an order that begins with their count.
    fn by_count(&mut self, rows: NodeId, fields: &Shown) -> (NodeId, Shown, Vec<SortKey>) {
        let (node, shown, count) = self.repeated(rows, &[], fields);
        let count = SortKey { descending: true, nullable: false, ..SortKey::rising(count) };
        let order = [vec![count], rising(&columns(&shown))].concat();
        (node, shown, order)
    }

    /// Some of the rows at `stop` that have the value which is the commonest at `node`.
    fn example_rows(&mut self, node: NodeId, fields: &Shown, stop: &Stop, tag: String) -> Selection {
        let (repeated, values, order) = self.by_count(node, fields);
        let count = order[0].column;
        let first = self.pick(repeated, Pick::first(Vec::new(), order));
        let on = stop.fields.iter().zip(&values).map(|((_, own), (_, theirs))| {
            build("is not distinct from", [self.graph.read(*own), self.graph.read(*theirs)])
        });
        let rows = self.join(stop.node, first, Join { one_right: true, ..Join::new(JoinKind::Inner, on.collect()) });
        let mut shown = self.telling_columns(stop);
        let order = rising(&columns(&shown));
        shown.push((tag, count));
        Selection { order, limit: Some(ROWS_SHOWN), ..Selection::new(rows, self.step(), shown) }
    }

    /// The fields, then those of a join's other side, in which the rows differ, and then the rest.
    fn telling_columns(&self, stop: &Stop) -> Shown {
        let inputs = self.graph.inputs(stop.node);
        let others = inputs.iter().rev().chain([&stop.node]).flat_map(|node| self.graph.columns_of(*node).iter());
        let others: Vec<ColumnId> = others.filter(|column| self.graph.has(stop.node, *column)).collect();
        let mut shown: Shown = stop.fields.iter().filter(|(name, _)| !is_internal(name)).cloned().collect();
        for column in others {
            let made = self.graph.column(column);
            let is_new = shown.iter().all(|(name, own)| *name != made.name && *own != column);
            if shown.len() < COLUMNS_SHOWN && is_new && !is_internal(&made.name) && made.ty != Type::Json {
                shown.push((made.name.clone(), column));
            }
        }
        shown
    }
}
