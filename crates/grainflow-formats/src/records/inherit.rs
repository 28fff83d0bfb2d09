//! Values of an enclosing record, copied into the rows of the records inside it.
//!
//! In a document a parent's value may come after its children, so it is copied when the parent ends.

use grainflow_types::Content;

use super::table::Table;
use super::{NodeId, Shape};

pub(super) struct Inheritance {
    /// The enclosing record's node.
    owner: NodeId,
    /// A table and one of its columns.
    from: (usize, usize),
    to: (usize, usize),
}

impl Inheritance {
    pub fn all(shape: &Shape<'_>) -> Vec<Inheritance> {
        let mut all = Vec::new();
        for (table, heir) in shape.plan.tables.iter().enumerate() {
            for (column, wanted) in heir.columns.iter().enumerate() {
                let Content::Field(path) = &wanted.content else { continue };
                let value = shape.values.iter().find(|value| value.path == *path);
                let Some((node, from)) = value.and_then(|value| Some((value.node, value.cell?))) else { continue };
                if from.0 != table {
                    all.push(Inheritance { owner: shape.nodes[node].owner, from, to: (table, column) });
                }
            }
        }
        all
    }

    /// Whether the enclosing record can get no more values once a record of `node` opens.
    #[inline]
    pub fn is_due(&self, node: NodeId) -> bool {
        self.owner >= node
    }

    /// Gives the value to the rows that have come since the last time.
    #[inline]
    pub fn hand_down(&self, tables: &mut [Table]) {
        if let Ok([from, to]) = tables.get_disjoint_mut([self.from.0, self.to.0]) {
            to.inherit(self.to.1, from, self.from.1);
        }
    }
}
