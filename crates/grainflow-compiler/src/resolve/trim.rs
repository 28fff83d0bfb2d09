//! What keeps each step of a long chain as cheap as the first: orders, facts and words that stop growing.

use std::collections::HashSet;

use super::Resolver;
use super::level::Level;
use super::operators::{distinct, rising};
use super::record::{Kind, Record};
use crate::grain::Homes;
use crate::graph::ColumnId;

/// An order or an identity that more steps than this have added to becomes one number.
const MOST_STEPS: usize = 8;

/// How many sets of fields are remembered as known to repeat. The run verifies any other.
const MOST_COARSE: usize = 32;

/// A longer description of the records gives way to their step's name.
const MOST_GRAIN_BYTES: usize = 120;

/// Fewer facts than this are all kept, even those about fields that are out of reach.
const FACTS_KEPT: usize = 128;

impl Resolver {
    /// A step's result, without what only tells how it came about.
    pub(super) fn trimmed(&mut self, mut level: Level) -> Level {
        if level.grain.len() > MOST_GRAIN_BYTES {
            level.grain.clone_from(&level.path);
        }
        self.shorten_order(&mut level);
        self.shorten_keys(&mut level);
        self.gather_homes(&level);
        let known = self.prover.facts(level.node).len();
        if known > FACTS_KEPT {
            let live = self.live_columns(&level);
            if known > FACTS_KEPT + 4 * live.len() {
                level.node = self.pass(level.node);
                self.prover.assume(level.node).forget_all_but(&live);
            }
        }
        level
    }

    fn shorten_order(&mut self, level: &mut Level) {
        let long_identity = self.has_grown(&level.identity);
        if long_identity || self.has_grown(&level.order.iter().map(|key| key.column).collect::<Vec<_>>()) {
            let order = self.total_order(level);
            let place = self.ordinal(&mut level.node, &order);
            level.order = rising(&[place]);
            if long_identity {
                level.identity = vec![place];
            }
        }
    }

    fn shorten_keys(&mut self, level: &mut Level) {
        let facts = self.prover.facts(level.node);
        let named: Vec<_> = facts.named_keys.iter().filter(|key| !self.has_grown(&key.columns)).cloned().collect();
        // After a full join every column of the key can be NULL, and nothing would follow from it in the next.
        let padded = !(facts.key.is_empty() || facts.not_null.contains_any(&facts.key));
        if padded
            || self.has_grown(&facts.key)
            || named.len() < facts.named_keys.len()
            || facts.coarse.len() > MOST_COARSE
        {
            level.node = self.pass(level.node);
            let facts = self.prover.assume(level.node);
            facts.depend(&facts.key.clone(), &level.identity);
            (facts.key, facts.named_keys) = (level.identity.clone(), named);
            facts.coarse.drain(..facts.coarse.len().saturating_sub(MOST_COARSE));
        }
    }

    /// A value that the step made of several records, none of which repeats, is the row's own.
    fn gather_homes(&mut self, level: &Level) {
        for column in level.record.columns() {
            let homes = self.prover.homes(column);
            let made_here = self.graph.column(column).step == self.step();
            if made_here && homes.terms.len() > 1 && homes.repeating(self.prover.facts(level.node), &[]).is_none() {
                self.prover.settle(column, Homes::of(level.home()));
            }
        }
    }

    /// Whether many steps have added to a list, with columns of their own or with copies of the same ones.
    fn has_grown(&self, columns: &[ColumnId]) -> bool {
        if columns.len() <= MOST_STEPS {
            return false;
        }
        let steps: HashSet<_> = columns.iter().map(|column| self.graph.column(*column).step).collect();
        let originals: HashSet<_> = columns.iter().map(|column| self.graph.original(*column)).collect();
        steps.len() > MOST_STEPS || columns.len() > originals.len() + MOST_STEPS
    }

    /// The columns that a later step can name, and those that say whose they are.
    fn live_columns(&self, level: &Level) -> Vec<ColumnId> {
        let mut live = Vec::new();
        for level in std::iter::successors(Some(level), |level| level.parent.as_deref()) {
            live.extend(level.identity.iter().copied().chain(level.order.iter().map(|key| key.column)));
            self.add_named(&level.record, &mut live);
        }
        let mut live = distinct(live);
        for column in live.clone() {
            live.extend(self.prover.homes(column).key_columns());
        }
        distinct(live)
    }

    fn add_named(&self, record: &Record, live: &mut Vec<ColumnId>) {
        for member in &record.members {
            match &member.kind {
                Kind::Value(column) => live.push(*column),
                Kind::One(inner) => self.add_named(inner, live),
                Kind::Many(collection) => live.extend(collection.owner_columns(&self.graph)),
                Kind::Faulty(_) | Kind::Broken => {}
            }
        }
        record.inputs.iter().for_each(|(_, input)| self.add_named(input, live));
    }
}
