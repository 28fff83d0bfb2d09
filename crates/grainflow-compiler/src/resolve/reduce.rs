//! Aggregates as operators. Each set of rows is reduced by itself, before any join.

use grainflow_types::Type;

use super::Resolver;
use super::gather::Gathering;
use super::operators::{build, distinct, reduction, zero};
use crate::functions::{self, Reduction};
use crate::graph::{Aggregate, ColumnId, Expr, NodeId, Op, Pick, SortKey};

/// One aggregate of a gathering.
#[derive(Clone)]
pub struct Gathered {
    pub column: ColumnId,
    pub call: Reduction,
    /// The order asked for, then the records'.
    pub order: Vec<SortKey>,
    /// The key of the home whose records count once.
    pub once: Option<Vec<ColumnId>>,
}

/// Some of a gathering's results, with one row for each group that has any.
pub struct Branch {
    pub node: NodeId,
    pub keys: Vec<ColumnId>,
    /// Results that are 0 for a group without a row here, and the columns that they come from.
    pub zeros: Vec<(ColumnId, ColumnId)>,
}

/// The rows that an aggregate needs. Aggregates that need the same share an operator.
#[derive(Clone, Default, PartialEq)]
struct Intake {
    filter: Option<Expr>,
    /// One row is kept for each value of these.
    once: Vec<Expr>,
    order: Vec<SortKey>,
    /// The result is the first row's value.
    picks: bool,
}

impl Gathered {
    fn intake(&self, resolver: &Resolver) -> Intake {
        let name = self.call.name;
        let spreads = matches!(name, "stddev" | "variance");
        let order = match name {
            "first" | "string_agg" => self.order.clone(),
            "last" => self.order.iter().map(|key| key.reversed()).collect(),
            _ => Vec::new(),
        };
        let picks = matches!(name, "first" | "last");
        let once: Option<Vec<Expr>> = match &self.once {
            _ if picks => None,
            _ if self.call.distinct => (spreads || name == "string_agg").then(|| self.call.args[..1].to_vec()),
            // A constant stands for a home of one record, so that the list is never empty.
            once => once.as_ref().map(|key| {
                key.iter()
                    .map(|column| resolver.graph.read(*column))
                    .chain(key.is_empty().then(|| zero(Type::Integer)))
                    .collect()
            }),
        };
        let filter = self.call.filter.clone().filter(|_| picks || spreads || once.is_some());
        Intake { filter, once: once.unwrap_or_default(), order, picks }
    }
}

impl Resolver {
    /// Lays a gathering down. With `every_group`, the first branch has a row for each group, and
    /// its keys are those columns.
    pub(super) fn reduce(&mut self, gathering: &mut Gathering, every_group: Option<&[ColumnId]>) -> Vec<Branch> {
        let rows = self.flush(&mut gathering.cursor);
        let mut intakes: Vec<(Intake, Vec<Gathered>)> = every_group.iter().map(|_| Default::default()).collect();
        for item in &gathering.items {
            let intake = item.intake(self);
            let shares = |known: &Intake| {
                let any_order = known.once.is_empty() && (known.order.is_empty() || intake.order.is_empty());
                (&known.filter, &known.once, known.picks) == (&intake.filter, &intake.once, intake.picks)
                    && (known.order == intake.order || (any_order && !known.picks))
            };
            match intakes.iter_mut().find(|(known, _)| shares(known)) {
                Some((known, items)) => {
                    if known.order.is_empty() {
                        known.order = intake.order;
                    }
                    items.push(item.clone());
                }
                None => intakes.push((intake, vec![item.clone()])),
            }
        }
        let level = gathering.cursor.level.clone();
        let word = level.collection.as_ref().map_or("totals", |collection| &collection.name);
        let mut branches = Vec::new();
        for (index, (intake, items)) in intakes.into_iter().enumerate() {
            let names = every_group.filter(|_| index == 0);
            let branch = self.branch(rows, &gathering.keys, &intake, items, names);
            if names.is_none() {
                self.part(branch.node, word, format!("{}, reduced to one row per {}", level.path, gathering.per));
            }
            branches.push(branch);
        }
        branches
    }

    fn branch(
        &mut self,
        mut node: NodeId,
        keys: &[ColumnId],
        intake: &Intake,
        items: Vec<Gathered>,
        names: Option<&[ColumnId]>,
    ) -> Branch {
        if let Some(filter) = &intake.filter {
            node = self.filter(node, filter.clone());
        }
        let grouped =
            names.map_or_else(|| keys.iter().map(|key| self.graph.column_like(*key)).collect(), <[ColumnId]>::to_vec);
        let mut pairs: Vec<(ColumnId, ColumnId)> = grouped.iter().copied().zip(keys.iter().copied()).collect();
        if intake.picks {
            node = self.pick(node, Pick::first(keys.to_vec(), intake.order.clone()));
            for item in items {
                let name = self.graph.column(item.column).name.clone();
                pairs.push((item.column, self.compute(&mut node, &name, item.call.args[0].clone())));
            }
            return Branch { node: self.add(Op::Rename(pairs), &[node]), keys: grouped, zeros: Vec::new() };
        }
        if !intake.once.is_empty() {
            let varying = intake.once.iter().filter(|value| !value.columns().is_empty());
            let once: Vec<ColumnId> = varying.map(|value| self.compute(&mut node, "value", value.clone())).collect();
            node = self.pick(node, Pick::first(distinct([keys, &once].concat()), intake.order.clone()));
            self.part(node, "once", "each value that counts, once in its group");
        }
        let mut zeros = Vec::new();
        let mut values = Vec::new();
        for Gathered { mut column, mut call, .. } in items {
            call.filter = call.filter.filter(|_| intake.filter.is_none());
            call.distinct &= intake.once.is_empty();
            self.centre(&mut node, &mut call, keys);
            if names.is_none() && matches!(call.name, "count" | "sum") {
                let result = column;
                column = self.graph.column_like(result);
                zeros.push((result, column));
            }
            let order = if call.name == "string_agg" { self.sort_keys(node, keys, &intake.order) } else { Vec::new() };
            values.push(Aggregate { column, call, order });
        }
        Branch { node: self.add(Op::Group { keys: pairs, values }, &[node]), keys: grouped, zeros }
    }

    /// Measures a spread from the group's mean, since sums of squares of large values lose it.
    pub(super) fn centre(&mut self, node: &mut NodeId, call: &mut Reduction, partition: &[ColumnId]) {
        let ("stddev" | "variance", [argument]) = (call.name, &mut call.args[..]) else { return };
        let Ok(float) = functions::cast(argument.clone(), Type::Float, false) else { return };
        let value = self.compute(node, "value", float);
        let value = self.graph.read(value);
        let mean = self.window(node, "mean", reduction("avg", [value.clone()], Type::Float), partition, &[]);
        let offset = self.compute(node, "offset", build("-", [value, self.graph.read(mean)]));
        *argument = self.graph.read(offset);
    }

    /// A count or a sum of nothing is 0.
    pub(super) fn fill_zeros(&mut self, node: NodeId, zeros: Vec<(ColumnId, ColumnId)>) -> NodeId {
        if zeros.is_empty() {
            return node;
        }
        let filled = |(result, found): (ColumnId, ColumnId)| {
            let found = self.graph.read(found);
            (result, Expr { ty: found.ty, ..build("coalesce", [found.clone(), zero(found.ty)]) })
        };
        let values = zeros.into_iter().map(filled).collect();
        self.add(Op::project(values), &[node])
    }
}
