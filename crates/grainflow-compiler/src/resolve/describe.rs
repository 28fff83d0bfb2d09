//! What was proved, in the flow's own words.

use std::sync::Arc;

use grainflow_types::Type;
use petgraph::Direction;
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use super::Resolver;
use super::claims::{Shown, columns, labels, unique};
use super::fixes::listed;
use super::level::Level;
use super::record::{Kind, Member, Reach};
use crate::diagnostic::{Severity, Span};
use crate::graph::{ColumnId, Making, StepId};
use crate::plan::{Plan, PlanField, PlanGuard, PlanInput, PlanNode, PlanSet};
use crate::spread::Spread;

impl Resolver {
    pub fn plan(&self) -> Plan {
        let steps = self.finished.iter().filter(|step| self.reading[NodeIndex::new(step.0)].output_of.is_none());
        let is_sound = self.diagnostics().all(|diagnostic| diagnostic.severity != Severity::Error);
        let mut places = if is_sound { Spread::describe(&self.program) } else { Default::default() };
        let mut nodes: Vec<PlanNode> =
            steps.map(|step| PlanNode { citus: places.remove(step), ..self.plan_node(*step) }).collect();
        // A subflow is finished after the steps inside it, which read it.
        let mut index = 0;
        while index < nodes.len() {
            let read_later = |input: &PlanInput| {
                nodes[index + 1..].iter().position(|node| node.name == input.node && node.kind == "subflow")
            };
            if let Some(offset) = nodes[index].inputs.iter().find_map(read_later) {
                nodes[index..=index + 1 + offset].rotate_right(1);
            }
            index += 1;
        }
        Plan { description: self.namespaces[0].flow.description.clone(), nodes }
    }

    fn plan_node(&self, step: StepId) -> PlanNode {
        let index = NodeIndex::new(step.0);
        let about = &self.reading[index];
        let outputs = self
            .reading
            .neighbors_directed(index, Direction::Incoming)
            .filter(|output| self.reading[*output].output_of == Some(step));
        let mut family: Vec<NodeIndex> = outputs.chain([index]).collect();
        family.sort_unstable();
        family.dedup();
        let is_own = |other: StepId| family.contains(&NodeIndex::new(other.0));
        let shown = |member: &&NodeIndex| **member == index || self.reading[**member].used || about.level.is_none();
        let sets = family.iter().filter(shown).filter_map(|member| {
            Some(self.plan_set(&self.plan_name(StepId(member.index())), self.reading[*member].level.as_ref()?))
        });
        let mut inputs: Vec<PlanInput> = (self.reading.edges(index))
            .map(|edge| PlanInput {
                node: self.plan_name(self.reading[edge.target()].output_of.unwrap_or(StepId(edge.target().index()))),
                ..edge.weight().clone()
            })
            .collect();
        inputs.reverse();
        let checks = self.program.checks.iter().filter(|check| is_own(check.offenders.step));
        let mut guards: Vec<PlanGuard> =
            checks.map(|check| PlanGuard { code: check.code.to_string(), claim: check.claim.clone() }).collect();
        guards.extend(self.key_guards(step));
        let errors = self
            .diagnostics
            .iter()
            .enumerate()
            .filter(|(_, (diagnostic, at))| diagnostic.severity == Severity::Error && at.is_some_and(is_own));
        PlanNode {
            name: self.plan_name(step),
            kind: about.kind.to_owned(),
            detail: about.detail.clone(),
            line: self.files.locate(self.graph.step(step).span).1,
            inputs,
            sets: sets.collect(),
            join: about.join.clone(),
            guards,
            errors: errors.map(|(index, _)| index).collect(),
            used: about.used,
            citus: None,
        }
    }

    /// What a table target verifies of its own key as it writes.
    fn key_guards(&self, step: StepId) -> Vec<PlanGuard> {
        let Some(table) = self.program.tables().find(|table| table.rows.step == step) else { return Vec::new() };
        let target = &table.target;
        let nullable: Vec<String> = target
            .columns
            .iter()
            .filter(|column| target.key.contains(&column.name) && !column.not_null)
            .map(|column| column.name.clone())
            .collect();
        let guard = |code: &str, claim| PlanGuard { code: code.to_owned(), claim };
        let filled = (!nullable.is_empty())
            .then(|| guard("null-key", format!("every row of `{}` has its {}", target.name, listed(&nullable))));
        let unique = (!target.key_proved).then(|| {
            guard("duplicate-key", format!("no two rows of `{}` have the same {}", target.name, listed(&target.key)))
        });
        filled.into_iter().chain(unique).collect()
    }

    pub(super) fn plan_name(&self, step: StepId) -> String {
        let prefix = if self.kind_of(step) == "target" { "targets." } else { "" };
        format!("{prefix}{}", self.graph.step(step).name)
    }

    fn plan_set(&self, name: &str, level: &Arc<Level>) -> PlanSet {
        let mut fields: Vec<PlanField> =
            level.record.own().filter_map(|member| self.plan_field(member, Some(level))).collect();
        let carried = level.record.members.iter().filter(|member| member.reach == Reach::Carried);
        for member in carried.chain(level.in_reach().skip(1).flat_map(|outer| outer.record.own())) {
            if member.column().is_some() && fields.iter().all(|field| field.name != *member.name) {
                fields.extend(self.plan_field(member, Some(level)).map(|field| PlanField { enclosing: true, ..field }));
            }
        }
        PlanSet {
            name: name.to_owned(),
            grain: self.grain_of(level),
            keys: self.visible_keys(level).iter().map(labels).collect(),
            fields,
        }
    }

    /// `level` is absent inside a collection, whose rows this set does not have.
    fn plan_field(&self, member: &Member, level: Option<&Arc<Level>>) -> Option<PlanField> {
        let field = |ty: &str, fields| PlanField {
            name: member.name.to_string(),
            ty: ty.to_owned(),
            fields,
            ..PlanField::default()
        };
        Some(match &member.kind {
            Kind::One(inner) => field("one", inner.own().filter_map(|member| self.plan_field(member, level)).collect()),
            Kind::Many(collection) => {
                field("many", collection.record.own().filter_map(|member| self.plan_field(member, None)).collect())
            }
            Kind::Value(column) => {
                let facts = level.map(|level| self.prover.facts(level.node));
                let homes = self.prover.homes(*column);
                PlanField {
                    not_null: facts.map_or(self.promised.contains(*column), |facts| facts.not_null.contains(*column)),
                    repeats_per: facts.and_then(|facts| homes.repeating(facts, &[])).map(|home| home.name.to_string()),
                    origins: self.origins(*column),
                    ..field(&self.graph.column(*column).ty.to_string(), Vec::new())
                }
            }
            Kind::Faulty(_) | Kind::Broken => return None,
        })
    }

    /// The source fields that a column is made from.
    fn origins(&self, column: ColumnId) -> Vec<String> {
        let origin = |column: ColumnId| {
            let (made, homes) = (self.graph.column(column), self.prover.homes(column));
            let of_source = self.kind_of(made.step) == "source" && !matches!(made.making, Making::Copy(_));
            let is_value = made.ty != Type::Json || !matches!(made.making, Making::Computed(_) | Making::Gathered(_));
            let owner = homes
                .terms
                .first()
                .filter(|home| !home.nullable)
                .map_or(self.graph.step(made.step).name.clone(), |home| home.name.to_string());
            (of_source && is_value).then(|| format!("{owner}.{}", made.name))
        };
        self.graph.lineage([column]).iter().filter_map(origin).collect()
    }

    /// Such as "one row per feed.items, key (id, sku)".
    pub(super) fn grain_of(&self, level: &Arc<Level>) -> String {
        if level.one_row {
            return "one row at most".to_owned();
        }
        match self.visible_keys(level).first() {
            Some(key) => format!("one row per {}, key ({})", level.grain, labels(key).join(", ")),
            None => format!("one row per {}", level.grain),
        }
    }

    pub(super) fn visible_keys(&self, level: &Arc<Level>) -> Vec<Shown> {
        self.spelled_keys(level).into_iter().map(|(key, _)| key).collect()
    }

    /// The proved keys whose fields the flow can name here, each with where it comes from.
    pub(super) fn spelled_keys(&self, level: &Arc<Level>) -> Vec<(Shown, Span)> {
        let facts = self.prover.facts(level.node);
        let named = |column: &ColumnId| {
            let twins = self
                .twins
                .iter()
                .rev()
                .flat_map(|(a, b)| [(*a, *b), (*b, *a)])
                .filter(|(own, _)| own == column)
                .map(|(_, twin)| twin);
            let mut candidates =
                std::iter::once(*column).chain(twins).filter(|candidate| self.graph.has(level.node, *candidate));
            candidates.find_map(|candidate| Some((self.name_in(level, candidate)?, candidate)))
        };
        let mut keys: Vec<(Shown, Span)> = Vec::new();
        for key in &facts.named_keys {
            let Some(shown) = key.columns.iter().map(named).collect::<Option<Shown>>().map(unique) else {
                continue;
            };
            if facts.is_lax_key(&columns(&shown)) && keys.iter().all(|(known, _)| *known != shown) {
                keys.push((shown, key.span));
            }
        }
        keys
    }

    /// How the flow spells a column from a level.
    pub(super) fn name_in(&self, level: &Arc<Level>, column: ColumnId) -> Option<String> {
        level.in_reach().enumerate().find_map(|(depth, holder)| {
            let name = holder.record.name_of(column)?;
            let hidden = level.in_reach().take(depth).any(|inner| inner.record.named(&name).is_some());
            Some(if hidden { format!("{}.{name}", holder.path) } else { name })
        })
    }
}
