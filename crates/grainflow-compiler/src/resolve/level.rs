//! A level: the records at one depth of one set's tree, as one step sees them.

use std::collections::HashMap;
use std::sync::Arc;

use super::record::{Collection, Record};
use crate::diagnostic::Span;
use crate::grain::Home;
use crate::graph::{ColumnId, NodeId, SortKey};

/// Stands for one set of records. Record-level steps keep it; set-level steps make a new one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct LevelId(usize);

#[derive(Clone)]
pub struct Level {
    pub id: LevelId,
    /// How a flow names these records, such as `feed.items`.
    pub path: String,
    /// The records that these were, before any step: what "one row per" is followed by.
    pub grain: String,
    pub span: Span,
    pub parent: Option<Arc<Level>>,
    /// The parent's collection that the records are, or were taken from.
    pub collection: Option<Arc<Collection>>,
    /// The records lie in the parent's tree. Otherwise they are a set of their own.
    pub in_tree: bool,
    /// One row for each record, with the columns of the enclosing ones.
    pub node: NodeId,
    /// Columns that are never NULL and tell the records apart.
    pub identity: Vec<ColumnId>,
    pub order: Vec<SortKey>,
    pub record: Arc<Record>,
    /// There is one record at most, so any set may read it.
    pub one_row: bool,
    /// `fields` has shaped the records, so a bare name no longer reaches the enclosing ones.
    pub sealed: bool,
    /// This is the result of a step with `scope`.
    pub scoped: Option<Scoped>,
    /// For a scoped single instance, the records that it lies in.
    pub single_of: Option<Arc<Level>>,
}

/// What a scoped step adds to its scope's tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scoped {
    Single,
    Collection,
}

/// Gives out level ids, and remembers which set was made from which.
#[derive(Default)]
pub struct Levels {
    earlier: Vec<Option<LevelId>>,
    children: HashMap<(LevelId, LevelId), LevelId>,
    /// The operators that open a collection from an operator, so that they are laid down once.
    pub opened: HashMap<(NodeId, LevelId, NodeId), Arc<Level>>,
}

impl Level {
    /// A set at the top of a tree.
    pub fn top(id: LevelId, path: &str, span: Span, node: NodeId, identity: Vec<ColumnId>, record: Record) -> Level {
        Level {
            id,
            path: path.to_owned(),
            grain: path.to_owned(),
            span,
            parent: None,
            collection: None,
            in_tree: false,
            node,
            order: identity.iter().copied().map(SortKey::rising).collect(),
            identity,
            record: Arc::new(record),
            one_row: false,
            sealed: false,
            scoped: None,
            single_of: None,
        }
    }

    /// This level and those that enclose it, from the inside out.
    pub fn outward(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Level>> {
        std::iter::successors(Some(self), |level| level.parent.as_ref())
    }

    /// This level and those that a bare name reaches from it.
    pub fn in_reach(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Level>> {
        std::iter::successors(Some(self), |level| level.parent.as_ref().filter(|_| !level.sealed))
    }

    /// The records that a bare name reaches, nearest first, each with the level that it lies at.
    pub fn records_in_reach(self: &Arc<Self>) -> Vec<(&Arc<Level>, &Arc<Record>)> {
        let mut records = vec![(self, &self.record)];
        for (inner, outer) in self.in_reach().zip(self.in_reach().skip(1)) {
            let way = inner.collection.as_ref().and_then(|collection| outer.record.way_to(collection.id));
            records.extend(way.into_iter().flatten().rev().map(|(_, single)| (outer, single)));
            records.push((outer, &outer.record));
        }
        records
    }

    /// From the top of the tree down to this level.
    pub fn chain(self: &Arc<Self>) -> Vec<Arc<Level>> {
        let mut chain: Vec<_> = self.outward().cloned().collect();
        chain.reverse();
        chain
    }

    pub fn home(&self) -> Home {
        Home::record(&self.identity, &self.grain, self.span)
    }

    pub fn with_record(&self, record: Record) -> Arc<Level> {
        Arc::new(Level { record: Arc::new(record), ..self.clone() })
    }

    pub fn with_node(&self, node: NodeId) -> Arc<Level> {
        Arc::new(Level { node, ..self.clone() })
    }
}

impl Levels {
    pub fn fresh(&mut self) -> LevelId {
        self.earlier.push(None);
        LevelId(self.earlier.len() - 1)
    }

    /// A new set that carries the records of an earlier one.
    pub fn after(&mut self, earlier: LevelId) -> LevelId {
        self.earlier.push(Some(earlier));
        LevelId(self.earlier.len() - 1)
    }

    /// The records of one collection within one set.
    pub fn child(&mut self, parent: LevelId, collection: LevelId) -> LevelId {
        if let Some(child) = self.children.get(&(parent, collection)) {
            return *child;
        }
        let child = self.fresh();
        self.children.insert((parent, collection), child);
        child
    }

    /// Whether `later` is `earlier`, or was made from it by steps that carry records whole.
    pub fn comes_from(&self, later: LevelId, earlier: LevelId) -> bool {
        std::iter::successors(Some(later), |level| self.earlier[level.0]).any(|level| level == earlier)
    }
}
