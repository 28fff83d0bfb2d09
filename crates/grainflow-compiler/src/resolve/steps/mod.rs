//! Each kind of step, as operators.

mod aggregate;
mod join;
mod lookup;
mod matches;
mod merge;
mod pairing;
mod pick;
mod reconcile;
mod reshape;
mod split;
mod subflow;
mod union;

use std::sync::Arc;

use grainflow_types::Code;

use super::adopt::with_enclosing;
use super::cursor::Cursor;
use super::expression::paths;
use super::infer::Named;
use super::level::{Level, Scoped};
use super::record::Record;
use super::sets::Sets;
use super::{Resolved, Resolver};
use crate::diagnostic::Diagnostic;
use crate::graph::NodeId;
use crate::syntax::{Entry, Expr, Operation, Order, Path, Reading, Step};

/// A step that reads one set, or a first set and a second.
struct Input<'a> {
    cursor: Cursor,
    reading: &'a Reading,
    /// The record within which the step works.
    scope: Option<Arc<Level>>,
}

impl Resolver {
    pub(super) fn resolve_step(&mut self, step: &Step) -> Resolved<Sets> {
        let (reading, operation) = (&step.reading, &step.operation);
        let (kind, exprs, other) = outline(operation);
        let detail = other.map(|set| set.span).or(exprs.first().filter(|_| kind == "filter").map(|expr| expr.span));
        let detail = detail.map(|span| self.text(span)).unwrap_or_default();
        let about = self.about(self.step());
        (about.kind, about.detail, about.always_runs) = (kind, detail, kind == "validate");
        match operation {
            Operation::Union(inputs) => return self.union(reading, inputs).map(Sets::of),
            Operation::Merge { inputs, by } => return self.merge(reading, inputs, by).map(Sets::of),
            Operation::Subflow { flow, with } => return self.subflow(flow, with),
            _ => {}
        }
        let cursor = self.open_reading(reading, named_by(step, exprs), other);
        if let (Err(_), Some(other)) = (&cursor, other) {
            self.set(other, kind)?;
        }
        let mut cursor = cursor?;
        let scope = step.scope.as_ref().map(|scope| self.scope(&cursor.level, scope)).transpose()?;
        cursor.scope = scope.as_ref().map(|scope| scope.identity.clone()).unwrap_or_default();
        self.operate(Input { cursor, reading, scope }, operation)
    }

    fn operate(&mut self, input: Input, operation: &Operation) -> Resolved<Sets> {
        let level = match operation {
            Operation::Derive(entries) => self.derive(input, entries),
            Operation::Lookup { pairing, order_by, optional } => self.lookup(input, pairing, order_by, *optional)?,
            Operation::Nest { pairing, name, drop_unmatched } => {
                self.nest(input, pairing, name.as_ref(), *drop_unmatched)?
            }
            Operation::Filter(condition) => self.filter_step(input, condition),
            Operation::Route { rules, all_matches, drop_unmatched } => {
                return self.route(input, rules, *all_matches, *drop_unmatched);
            }
            Operation::Validate(rules) => return self.validate(input, rules),
            Operation::Sort { order, limit } => self.sort(input, order, *limit),
            Operation::Dedup(dedup) => return self.dedup(input, dedup),
            Operation::Flower { which, order_by, condition } => {
                self.flower(input, *which, order_by, condition.as_ref())
            }
            Operation::Aggregate { values, group_by } => self.aggregate(input, values, group_by)?,
            Operation::Join { pairing, kind } => self.join_step(input, pairing, *kind)?,
            Operation::Reconcile(pairing) => return self.reconcile(input, pairing),
            Operation::Unpivot { fields, name, value } => self.unpivot(input, fields, name, value)?,
            Operation::Pivot { field, values, value, group_by } => self.pivot(input, field, values, value, group_by)?,
            Operation::Shape | Operation::Union(_) | Operation::Merge { .. } | Operation::Subflow { .. } => {
                self.same_set(input.cursor, &input.reading.shape)
            }
        };
        Ok(Sets::of(level))
    }

    fn derive(&mut self, Input { mut cursor, reading, .. }: Input, entries: &[Entry]) -> Arc<Level> {
        for entry in entries {
            let member = self.member(&mut cursor, entry);
            let mut record = Record::clone(&cursor.level.record);
            record.set(member);
            cursor.set_record(record);
        }
        self.same_set(cursor, &reading.shape)
    }

    /// The enclosing record that `scope` names.
    fn scope(&mut self, rows: &Arc<Level>, path: &Path) -> Resolved<Arc<Level>> {
        let bare = path.names.first().filter(|name| path.names.len() == 1 && self.declared(name).is_none());
        let by_name = |level: &&Arc<Level>| {
            bare.zip(level.collection.as_ref()).is_some_and(|(name, known)| name.means(&known.name))
        };
        if let Some(level) = rows.outward().skip(1).find(by_name) {
            return Ok(level.clone());
        }
        let named = self.set(path, "scope")?;
        if let Some(level) = rows.outward().skip(1).find(|level| level.id == named.id) {
            return Ok(level.clone());
        }
        let diagnostic = Diagnostic::error(
            Code::MixedSets,
            format!("`{}` does not enclose the records of `{}`", named.path, rows.path),
        )
        .label(path.span, "`scope` takes an ancestor of `from`");
        self.refuse(match &rows.parent {
            Some(parent) => {
                diagnostic.fix(format!("work within each `{}`", parent.path), vec![(path.span, parent.path.clone())])
            }
            None => {
                diagnostic.help("read `from` a collection inside it, or leave `scope` out to work on the whole set")
            }
        })
    }

    /// The cursor's rows as a new set or, within a scope, as a collection in its tree.
    fn kept_records(&mut self, mut cursor: Cursor, reading: &Reading, scope: Option<&Arc<Level>>) -> Arc<Level> {
        let Some(scope) = scope else { return self.new_set(cursor, reading) };
        let level = Arc::new(self.shaped(&mut cursor, &reading.shape));
        let record = with_enclosing(&level, Some(scope));
        self.in_scope(&level, record, scope)
    }

    fn in_scope(&mut self, level: &Level, record: Record, scope: &Arc<Level>) -> Arc<Level> {
        Arc::new(Level {
            id: self.levels.fresh(),
            span: self.step_span(),
            parent: Some(scope.clone()),
            collection: None,
            in_tree: true,
            record: Arc::new(record),
            one_row: false,
            sealed: false,
            scoped: Some(Scoped::Collection),
            ..level.clone()
        })
    }

    /// A single instance in the scope's tree. `node` has one row for each record of the scope.
    fn single_in_scope(&self, node: NodeId, record: &Record, scope: &Arc<Level>) -> Arc<Level> {
        let single = self.single(scope, record);
        let (scoped, single_of) = (Some(Scoped::Single), Some(scope.clone()));
        Arc::new(Level { path: self.step_name(), node, scoped, single_of, ..Level::clone(&single) })
    }
}

/// The references from which a step's `from` can be inferred.
fn named_by<'a>(step: &'a Step, exprs: Vec<&'a Expr>) -> Named<'a> {
    let mut named = Named::of(exprs);
    match &step.operation {
        Operation::Unpivot { fields, .. } => named.plain.extend(fields),
        Operation::Aggregate { values, .. } => {
            let gathered = values.iter().flat_map(|entry| aggregate::arguments(&entry.expr)).flat_map(paths);
            // Within a scope, the rows lie below whatever else is named.
            if step.scope.is_some() { &mut named.plain } else { &mut named.gathered }.extend(gathered);
        }
        _ => {}
    }
    named
}

/// An operation's name, its own expressions, and its second set.
fn outline(operation: &Operation) -> (&'static str, Vec<&Expr>, Option<&Path>) {
    fn entries(entries: &[Entry]) -> Vec<&Expr> {
        entries.iter().map(|entry| &entry.expr).collect()
    }
    fn keys(order: &[Order]) -> Vec<&Expr> {
        order.iter().map(|key| &key.expr).collect()
    }
    let (kind, pairing) = match operation {
        Operation::Shape => return ("fields", Vec::new(), None),
        Operation::Derive(values) => return ("derive", entries(values), None),
        Operation::Filter(condition) => return ("filter", vec![condition], None),
        Operation::Route { rules, .. } => return ("route", entries(rules), None),
        Operation::Validate(rules) => return ("validate", entries(rules), None),
        Operation::Sort { order, .. } => return ("sort", keys(order), None),
        Operation::Dedup(dedup) => {
            return ("dedup", dedup.fields.iter().flatten().chain(keys(&dedup.order_by)).collect(), None);
        }
        Operation::Flower { order_by, condition, .. } => {
            return ("flower", condition.iter().chain(keys(order_by)).collect(), None);
        }
        Operation::Aggregate { group_by, .. } => return ("aggregate", entries(group_by), None),
        Operation::Pivot { field, group_by, .. } => return ("pivot", [vec![field], entries(group_by)].concat(), None),
        Operation::Unpivot { .. } => return ("unpivot", Vec::new(), None),
        Operation::Union(_) => return ("union", Vec::new(), None),
        Operation::Merge { .. } => return ("merge", Vec::new(), None),
        Operation::Subflow { .. } => return ("subflow", Vec::new(), None),
        Operation::Lookup { pairing, .. } => ("lookup", pairing),
        Operation::Nest { pairing, .. } => ("nest", pairing),
        Operation::Join { pairing, .. } => ("join", pairing),
        Operation::Reconcile(pairing) => ("reconcile", pairing),
    };
    (kind, pairing.on.value.iter().collect(), Some(&pairing.set))
}
