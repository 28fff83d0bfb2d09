//! What keeps each step of a long chain as cheap as the first: orders, facts and words that stop growing.

use std::collections::HashSet;

use super::Resolver;
use super::level::Level;
use super::operators::{distinct, rising};
use super::record::{Kind, Record};
use crate::graph::ColumnId;

/// An order or an identity that more steps than this have added to becomes one number.
const MOST_STEPS: usize = 8;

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
        let long_identity = self.made_by_many(level.identity.iter().copied());
        if long_identity || self.made_by_many(level.order.iter().map(|key| key.column)) {
            let order = self.total_order(&level);
            let place = self.ordinal(&mut level.node, &order);
            level.node = self.pass(level.node);
            let facts = self.prover.assume(level.node);
            facts.depend(&facts.key.clone(), &[place]);
            facts.key = vec![place];
            level.order = rising(&[place]);
            if long_identity {
                level.identity = vec![place];
            }
        }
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

    fn made_by_many(&self, columns: impl Iterator<Item = ColumnId>) -> bool {
        columns.map(|column| self.graph.column(column).step).collect::<HashSet<_>>().len() > MOST_STEPS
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
