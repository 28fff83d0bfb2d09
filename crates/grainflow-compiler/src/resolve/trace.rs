//! Following some fields upstream, to each place at which they can stop being unique.

use petgraph::graph::NodeIndex;

use super::Resolver;
use super::claims::{Shown, columns, labels};
use super::cursor::Cursor;
use super::fixes::listed;
use super::operators::{build, rising};
use crate::diagnostic::{Diagnostic, Files};
use crate::graph::{ColumnId, Join, JoinKind, NodeId, Op, Program, ScanSource, Selection};
use crate::syntax::Path;

/// How many repeated values, and how many of their rows, a probe shows.
const VALUES_SHOWN: u64 = 5;
const ROWS_SHOWN: u64 = 6;

/// A place that is to blame if the fields repeat here, and in none of the places `before` it.
pub struct Suspect<T> {
    pub step: String,
    pub line: usize,
    pub cause: Cause,
    /// What happens there.
    pub reason: String,
    pub cure: String,
    /// Finds the commonest repeated values here, with their counts.
    pub values: T,
    /// Finds the rows that have the commonest one.
    pub rows: T,
    pub before: Vec<Suspect<T>>,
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
    /// A step brings equal values together: a union, a grouping or an expression.
    Step,
}

/// Where the walk upstream stopped, and where it can go on.
struct Stop {
    node: NodeId,
    cause: Cause,
    reason: String,
    cure: String,
    onward: Vec<(NodeId, Vec<ColumnId>)>,
}

impl Resolver {
    /// `lower` turns each probe into what the caller runs.
    pub fn trace<T>(
        &mut self,
        files: &Files,
        node: &Path,
        by: &[Path],
        lower: &mut dyn FnMut(Program) -> T,
    ) -> Result<Suspect<T>, Box<Diagnostic>> {
        self.asking(files, node, |this, level| {
            let mut cursor = Cursor::new(level);
            let fields = this.asked_fields(&mut cursor, by)?;
            Ok(this.suspect(cursor.node, &labels(&fields), columns(&fields), lower))
        })
    }

    fn suspect<T>(
        &mut self,
        node: NodeId,
        names: &[String],
        mut by: Vec<ColumnId>,
        lower: &mut dyn FnMut(Program) -> T,
    ) -> Suspect<T> {
        let fields: Shown = names.iter().cloned().zip(by.iter().copied()).collect();
        let values = self.commonest(node, &fields, VALUES_SHOWN);
        let rows = self.example_rows(node, &fields);
        let (values, rows) = (lower(self.answer(values)), lower(self.answer(rows)));
        let stop = self.next_stop(node, &mut by, &listed(names));
        let step = self.graph.step(self.graph.node(stop.node).step).clone();
        let before = stop.onward.into_iter().map(|(node, by)| self.suspect(node, names, by, lower)).collect();
        Suspect {
            step: step.name,
            line: self.files.locate(step.span).1,
            cause: stop.cause,
            reason: stop.reason,
            cure: stop.cure,
            values,
            rows,
            before,
        }
    }

    /// Walks upstream past the operators that cannot make `by` repeat.
    fn next_stop(&self, mut node: NodeId, by: &mut Vec<ColumnId>, names: &str) -> Stop {
        loop {
            let inputs = self.graph.inputs(node);
            let holders: Vec<NodeId> =
                inputs.iter().copied().filter(|input| self.graph.columns_of(*input).contains_all(by)).collect();
            let onward = holders.iter().take(1).map(|input| (*input, by.clone())).collect();
            let stop =
                |cause, reason: String, cure: &str, onward| Stop { node, cause, reason, cure: cure.to_owned(), onward };
            let traced = |pairs: &[(ColumnId, ColumnId)]| {
                by.iter()
                    .map(|column| pairs.iter().find(|(new, _)| new == column).map(|(_, old)| *old))
                    .collect::<Option<Vec<_>>>()
            };
            let dedup = "keep one record of each with a `dedup` step, or add them up with `aggregate`";
            let collection = "read from the parent, or add the collection's own key to the fields";
            node = match self.graph.op(node) {
                Op::Scan(_) => {
                    return stop(
                        Cause::Data,
                        format!("the data holds several records with the same {names}"),
                        dedup,
                        Vec::new(),
                    );
                }
                Op::Unnest { .. } => {
                    return stop(
                        Cause::Collection,
                        format!("a collection repeats its parent's {names} for each of its records"),
                        collection,
                        onward,
                    );
                }
                Op::Join(join) => {
                    match self.multiplies(node, join, holders.first() == inputs.first(), holders.is_empty()) {
                        None => holders[0],
                        Some(Cause::Data) => {
                            return stop(
                                Cause::Data,
                                format!("the data holds several records of one parent with the same {names}"),
                                dedup,
                                onward,
                            );
                        }
                        Some(Cause::Collection) => {
                            return stop(
                                Cause::Collection,
                                format!("a collection repeats its parent's {names} for each of its records"),
                                collection,
                                onward,
                            );
                        }
                        Some(cause) => {
                            return stop(
                                cause,
                                format!(
                                    "the join gives several rows the same {names}, by matching one record with several"
                                ),
                                "complete `on`, or reduce the other side to one record each with `dedup` or `aggregate` first",
                                onward,
                            );
                        }
                    }
                }
                Op::Rename(pairs) => {
                    *by = traced(pairs).unwrap_or_default();
                    inputs[0]
                }
                Op::Group { keys, .. } => {
                    let onward = traced(keys).map(|by| (inputs[0], by)).into_iter().collect();
                    return stop(
                        Cause::Step,
                        format!("several groups have the same {names}"),
                        "group by those fields alone",
                        onward,
                    );
                }
                Op::Union(united) => {
                    let read = |place: usize| {
                        by.iter()
                            .map(|column| {
                                united.iter().find(|(new, _)| new == column)?.1[place].columns().first().copied()
                            })
                            .collect::<Option<Vec<_>>>()
                    };
                    let onward =
                        inputs.iter().enumerate().filter_map(|(place, input)| Some((*input, read(place)?))).collect();
                    return stop(
                        Cause::Step,
                        format!("the union keeps duplicates, and several of its inputs have the same {names}"),
                        "use `merge`, or a `dedup` step after it",
                        onward,
                    );
                }
                _ if holders.is_empty() => {
                    let mut onward = self.graph.lineage(by.iter().copied()).within(self.graph.columns_of(inputs[0]));
                    let made_here = |column: &ColumnId| !self.graph.has(inputs[0], *column);
                    let operands = self.graph.op(node).reads(&by.iter().copied().collect(), 0);
                    onward = onward.within(
                        &operands.iter().chain(by.iter().filter(|column| !made_here(column))).copied().collect(),
                    );
                    let renamed: Vec<ColumnId> = by
                        .iter()
                        .filter_map(|column| {
                            if made_here(column) {
                                self.graph.op(node).reads(&[*column].into_iter().collect(), 0).first().copied()
                            } else {
                                Some(*column)
                            }
                        })
                        .collect();
                    let of_source = self.reading[NodeIndex::new(self.graph.node(node).step.0)].kind == "source";
                    let onward = (renamed.len() == by.len() && onward.iter().count() == by.len() && !of_source)
                        .then(|| (inputs[0], renamed))
                        .into_iter()
                        .collect();
                    return match of_source {
                        true => stop(
                            Cause::Data,
                            format!("the data holds several records with the same {names}"),
                            dedup,
                            onward,
                        ),
                        false => stop(
                            Cause::Step,
                            format!("the step computes the same {names} for records that differ"),
                            dedup,
                            onward,
                        ),
                    };
                }
                _ => holders[0],
            };
        }
    }

    /// Why a join can repeat the fields of one of its sides, or of `both`.
    fn multiplies(&self, node: NodeId, join: &Join, of_left: bool, both: bool) -> Option<Cause> {
        let filters = matches!(join.kind, JoinKind::Semi | JoinKind::Anti);
        let once = if of_left { join.one_right } else { join.one_left };
        let of_collection = join.children || self.graph.node(node).part.is_some();
        let unpivots = self.graph.inputs(node).iter().any(|input| matches!(self.graph.op(*input), Op::Scan(scan) if matches!(scan.source, ScanSource::Numbers { .. })));
        match (both, of_collection || unpivots) {
            (false, _) if filters || (once && join.kind != JoinKind::Full) => None,
            (true, true) => Some(Cause::Data),
            (false, true) => Some(Cause::Collection),
            (_, false) => Some(Cause::Join),
        }
    }

    /// Some of the rows that have the commonest value of `fields`, with the fields around them.
    fn example_rows(&mut self, node: NodeId, fields: &Shown) -> Selection {
        const MOST_COLUMNS: usize = 10;
        let commonest = self.commonest(node, fields, 1);
        let first = self.pick(commonest.node, crate::graph::Pick::first(Vec::new(), commonest.order));
        let on = fields.iter().zip(&commonest.columns).map(|((_, own), (_, theirs))| {
            build("is not distinct from", [self.graph.read(*own), self.graph.read(*theirs)])
        });
        let rows = self.join(node, first, Join { one_right: true, ..Join::new(JoinKind::Inner, on.collect()) });
        let telling = |column: &ColumnId| {
            let made = self.graph.column(*column);
            (!made.name.starts_with('_') || made.name == "_line" || made.name == "_input")
                && made.ty != grainflow_types::Type::Json
        };
        let mut shown = fields.clone();
        for column in self.graph.columns_of(node).iter().filter(telling) {
            let name = &self.graph.column(column).name;
            if shown.len() < MOST_COLUMNS && shown.iter().all(|(known, own)| known != name && *own != column) {
                shown.push((name.clone(), column));
            }
        }
        Selection {
            order: rising(&columns(&shown)),
            limit: Some(ROWS_SHOWN),
            ..Selection::new(rows, self.step(), shown)
        }
    }
}
