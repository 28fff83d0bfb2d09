//! Dropping the facts about columns that nothing can read any more.

use std::sync::Arc;

use super::Facts;
use super::facts::Presence;
use super::transfer::renamed;
use crate::graph::{ColumnId, ColumnSet};

impl Facts {
    /// How many facts a closure has to go through.
    pub fn len(&self) -> usize {
        self.dependencies.len() + self.presences.len()
    }

    /// Keeps what is known about these columns and the keys, including what follows through others.
    pub fn forget_all_but(&mut self, live: &[ColumnId]) {
        let keys = self.named_keys.iter().map(|key| &key.columns).chain(self.coarse.iter().map(|known| &known.columns));
        let kept: ColumnSet = live.iter().chain(&self.key).chain(keys.flatten()).copied().collect();
        let presences = kept
            .without(&self.not_null)
            .iter()
            .map(|column| {
                let all: Vec<ColumnId> =
                    self.not_null_given(&[column]).without(&self.not_null).within(&kept).iter().collect();
                Arc::new(Presence { any: vec![column], all })
            })
            .collect();
        let pairs: Vec<_> = kept.iter().map(|column| (column, column)).collect();
        self.dependencies = renamed(self, &pairs).dependencies;
        self.presences = presences;
    }
}
