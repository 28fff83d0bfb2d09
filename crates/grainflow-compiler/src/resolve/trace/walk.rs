//! Which operators can make some fields repeat, and why.

use grainflow_types::Type;

use super::Cause;
use crate::graph::{ColumnId, Expr, Join, JoinKind, NodeId, Op, ScanSource, StepId};
use crate::resolve::Resolver;
use crate::resolve::claims::{Shown, columns, labels, unique};
use crate::resolve::fixes::listed;

const DEDUP: &str = "keep one record of each with a `dedup` step, or add them up with `aggregate`";

/// An operator that can make the fields repeat.
pub struct Stop {
    pub node: NodeId,
    /// The fields, as the operator's columns.
    pub fields: Shown,
    pub step: StepId,
    pub cause: Cause,
    pub reason: String,
    pub cure: &'static str,
    /// The inputs in which they may have repeated already.
    pub onward: Vec<(NodeId, Shown)>,
    /// The fields, in words.
    names: String,
}

impl Resolver {
    /// Walks upstream past the operators that cannot make the fields repeat. `asked` are their first names.
    pub(super) fn next_stop(&self, mut node: NodeId, mut fields: Shown, asked: &[String]) -> Stop {
        while let Some(earlier) = self.passes_on(node, &fields) {
            (node, fields) = earlier;
        }
        let mut names = labels(&fields);
        names.retain(|name| !is_internal(name));
        let names = listed(if names.is_empty() { asked } else { &names });
        let (step, reason) =
            (self.graph.node(node).step, format!("the data has several records with the same {names}"));
        let stop = Stop { node, fields, step, cause: Cause::Data, reason, cure: DEDUP, onward: Vec::new(), names };
        let inputs = self.graph.inputs(node);
        match self.graph.op(node) {
            Op::Scan(_) => stop,
            Op::Join(join) => self.at_join(stop, join, inputs[0], inputs[1]),
            Op::Unnest { array, .. } => {
                let array = self.graph.column(*array);
                let onward = self.held_by(inputs[0], &stop.fields);
                Stop { onward, ..stop.in_collection(array.step, &array.name) }
            }
            Op::Group { keys, .. } => Stop {
                onward: copied(keys, &stop.fields).map(|fields| (inputs[0], fields)).into_iter().collect(),
                ..stop.by_step("several groups have the same", "group by those fields alone")
            },
            Op::Union(united) => {
                let read = |(place, input): (usize, &NodeId)| {
                    let operands =
                        |column| united.iter().find(|(new, _)| *new == column).map(|(_, each)| each[place].columns());
                    self.made_from(*input, &stop.fields, operands)
                };
                let onward = inputs.iter().enumerate().filter_map(read).collect();
                let cure = "use `merge`, or a `dedup` step after the union";
                Stop {
                    onward,
                    ..stop.by_step("the union keeps duplicates, and several of its inputs have the same", cure)
                }
            }
            op => self.at_computation(stop, op, inputs[0]),
        }
    }

    /// The input that the fields come from, if the operator gives each of its rows once at most.
    fn passes_on(&self, node: NodeId, fields: &Shown) -> Option<(NodeId, Shown)> {
        let input = self.graph.input(node)?;
        let passes = match self.graph.op(node) {
            Op::Rename(pairs) => return Some((input, copied(pairs, fields)?)),
            Op::Scan(_) | Op::Unnest { .. } | Op::Group { .. } | Op::Union(_) => false,
            // What a flow's own join matches rests on claims, and it is a broken claim that is being looked for.
            Op::Join(join) => {
                let written =
                    matches!(self.kind_of(self.graph.node(node).step), "join" | "lookup" | "merge" | "reconcile");
                matches!(join.kind, JoinKind::Semi | JoinKind::Anti) || (join.one_right && !written)
            }
            _ => true,
        };
        self.held_by(input, fields).pop().filter(|_| passes)
    }

    fn at_join(&self, stop: Stop, join: &Join, left: NodeId, right: NodeId) -> Stop {
        let of_left = self.graph.columns_of(left).contains_all(&columns(&stop.fields));
        let mut onward = self.held_by(if of_left { left } else { right }, &stop.fields);
        let opens =
            self.graph.node(stop.node).part.as_ref().filter(|_| join.keeps_left && join.kind == JoinKind::Inner);
        if !of_left && (onward.is_empty() || opens.is_some()) {
            // A left row that stands twice brings all its matches twice.
            let compared = join.on.iter().flat_map(Expr::columns).map(|column| self.named(column));
            let mut fields: Shown = unique(stop.fields.iter().cloned().chain(compared).collect());
            fields.retain(|(_, column)| self.graph.has(left, *column));
            onward.extend((!fields.is_empty()).then_some((left, fields)));
        }
        let unpivots =
            matches!(self.graph.op(right), Op::Scan(scan) if matches!(scan.source, ScanSource::Numbers { .. }));
        let declared_by = self.graph.node(right).step;
        let stop = match opens {
            _ if unpivots => {
                stop.by_step("the unpivot gives each listed field a row with the same", "add the name field")
            }
            Some((name, _)) if of_left => stop.in_collection(declared_by, name),
            Some(_) => Stop { step: declared_by, ..stop },
            None if of_left || join.kind == JoinKind::Inner => Stop {
                cause: Cause::Join,
                reason: format!(
                    "the join matches one record with several, and gives each match the same {}",
                    stop.names
                ),
                cure: "complete `on`, or reduce the other side to one record each with `dedup` or `aggregate`",
                ..stop
            },
            None => Stop {
                cause: Cause::Join,
                reason: format!(
                    "the join gives the same {} to all the records that share a match, or have none",
                    stop.names
                ),
                cure: "add the key of the join's first set to the fields",
                ..stop
            },
        };
        Stop { onward, ..stop }
    }

    /// A value that a source reads out of JSON is data. Any other is traced to its operands.
    fn at_computation(&self, stop: Stop, op: &Op, input: NodeId) -> Stop {
        let made = columns(&stop.fields).into_iter().find(|column| !self.graph.has(input, *column));
        let step = made.map_or(stop.step, |column| self.graph.column(column).step);
        if self.kind_of(step) == "source" {
            return Stop { step, onward: self.array_owners(input).into_iter().collect(), ..stop };
        }
        let operands = |column| match op {
            _ if self.graph.has(input, column) => Some(vec![column]),
            Op::Project { values, .. } => values.iter().find(|(new, _)| *new == column).map(|(_, expr)| expr.columns()),
            _ => None,
        };
        let onward = self.made_from(input, &stop.fields, operands).into_iter().collect();
        Stop { step, onward, ..stop.by_step("for records that differ, the step computes the same", DEDUP) }
    }

    /// The rows whose array gave these elements, and what tells them apart unless a step has repeated them.
    fn array_owners(&self, mut node: NodeId) -> Option<(NodeId, Shown)> {
        while matches!(self.graph.op(node), Op::Project { .. }) {
            node = self.graph.input(node)?;
        }
        let Op::Unnest { array, .. } = self.graph.op(node) else { return None };
        let owner: Shown = self.prover.homes(*array).key_columns().map(|column| self.named(column)).collect();
        self.held_by(self.graph.input(node)?, &owner).pop().filter(|_| !owner.is_empty())
    }

    /// The columns of `input` that the fields are computed from, if they can be compared.
    fn made_from(
        &self,
        input: NodeId,
        fields: &Shown,
        operands: impl Fn(ColumnId) -> Option<Vec<ColumnId>>,
    ) -> Option<(NodeId, Shown)> {
        let read = fields.iter().map(|(_, column)| operands(*column)).collect::<Option<Vec<_>>>()?.concat();
        let comparable = !read.is_empty() && read.iter().all(|column| self.graph.column(*column).ty != Type::Json);
        comparable.then(|| (input, unique(read.into_iter().map(|column| self.named(column)).collect())))
    }

    fn held_by(&self, input: NodeId, fields: &Shown) -> Vec<(NodeId, Shown)> {
        let holds = self.graph.columns_of(input).contains_all(&columns(fields));
        holds.then(|| (input, fields.clone())).into_iter().collect()
    }
}

impl Stop {
    /// `reason` leads up to the names of the fields.
    fn by_step(self, reason: &str, cure: &'static str) -> Stop {
        Stop { cause: Cause::Step, reason: format!("{reason} {}", self.names), cure, ..self }
    }

    fn in_collection(self, step: StepId, name: &str) -> Stop {
        let reason = format!("the collection `{name}` repeats its parent's {} on each of its records", self.names);
        let cure = "read from the parent, or add the collection's own key to the fields";
        Stop { step, cause: Cause::Collection, reason, cure, ..self }
    }
}

/// The fields as the columns that they were copied from, if all of them were.
fn copied(pairs: &[(ColumnId, ColumnId)], fields: &Shown) -> Option<Shown> {
    let old =
        |(name, column): &(String, ColumnId)| Some((name.clone(), pairs.iter().find(|(new, _)| new == column)?.1));
    fields.iter().map(old).collect()
}

/// Whether only the compiler knows a column of this name.
pub fn is_internal(name: &str) -> bool {
    let own = ["_row", "_parent", "_field", "_found", "_home", "_input_no", "_unmatched", "_element", "_delete"];
    own.contains(&name) || name.ends_with("__line")
}
