//! Keys as the flow spells them, and columns that are known not to be one.

use crate::diagnostic::Span;
use crate::graph::ColumnId;

/// More named keys than this would only lengthen a message.
const MOST_NAMED_KEYS: usize = 6;

#[derive(Debug, Clone)]
pub struct NamedKey {
    pub columns: Vec<ColumnId>,
    /// The `key`, `dedup` or `group_by` that it comes from.
    pub span: Span,
}

/// Columns that several rows are meant to share, so nothing that they determine is a key.
#[derive(Debug, Clone)]
pub struct Coarse {
    pub columns: Vec<ColumnId>,
    pub span: Span,
    /// What stands at `span`.
    pub reason: String,
}

impl super::Facts {
    /// Puts a key first among those that messages offer.
    pub fn name_key(&mut self, columns: Vec<ColumnId>, span: Span) {
        self.named_keys.retain(|key| key.columns != columns);
        self.named_keys.insert(0, NamedKey { columns, span });
        self.named_keys.truncate(MOST_NAMED_KEYS);
    }

    /// Why these columns are known to repeat, if they are.
    pub fn too_coarse(&self, columns: &[ColumnId]) -> Option<&Coarse> {
        self.coarse.iter().rev().find(|coarse| {
            let closure = self.closure(&coarse.columns, &[]);
            !closure.is_key && closure.contains_all(columns)
        })
    }
}

/// Each left key together with each right key.
pub(super) fn combined(left: &[NamedKey], right: &[NamedKey]) -> Vec<NamedKey> {
    let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
    let keys = pairs.map(|(a, b)| NamedKey { columns: [&a.columns[..], &b.columns].concat(), span: b.span });
    keys.take(MOST_NAMED_KEYS).collect()
}

pub(super) fn either(left: &[NamedKey], right: &[NamedKey]) -> Vec<NamedKey> {
    left.iter().chain(right).take(MOST_NAMED_KEYS).cloned().collect()
}
