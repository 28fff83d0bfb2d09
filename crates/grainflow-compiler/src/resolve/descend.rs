//! Going down the tree: from a record to the records of one of its collections.

use std::sync::Arc;

use super::Resolver;
use super::level::Level;
use super::operators::{distinct, not, rising, then};
use super::record::{Collection, Reach, Record, Rows};
use crate::grain::{Coarse, NamedKey, required_by};
use crate::graph::{Expr, Join, JoinKind, NodeId, Op};

impl Resolver {
    /// The records of a collection, each beside its parent.
    pub(super) fn descend(&mut self, parent: &Arc<Level>, collection: &Arc<Collection>, path: String) -> Arc<Level> {
        let rows = match &collection.rows {
            Rows::Related { node, .. } => *node,
            Rows::Json { .. } => parent.node,
        };
        let opened = match self.levels.opened.get(&(parent.node, collection.id, rows)) {
            Some(opened) => opened.clone(),
            None => self.open_collection(parent, collection, &path),
        };
        self.levels.opened.insert((parent.node, collection.id, rows), opened.clone());
        Arc::new(Level {
            id: self.levels.child(parent.id, collection.id),
            path,
            parent: Some(parent.clone()),
            collection: Some(collection.clone()),
            record: collection.record.clone(),
            ..Level::clone(&opened)
        })
    }

    fn open_collection(&mut self, parent: &Arc<Level>, collection: &Collection, path: &str) -> Arc<Level> {
        let owner_once = self.prover.facts(parent.node).is_lax_key(&collection.owner);
        let node = self.collection_rows(parent.node, collection, owner_once);
        let grain = format!("{}.{}", parent.grain, collection.name);
        self.part(node, &collection.name, format!("one row per {path}"));
        self.state_collection_keys(node, parent, collection);

        let own_rows = matches!(collection.rows, Rows::Related { .. }) && collection.exclusive && owner_once;
        let above = if own_rows { &[][..] } else { &parent.identity };
        let identity = distinct([above, &collection.identity].concat());
        let in_step =
            matches!(collection.rows, Rows::Related { staged: true, .. }) && parent.order == rising(&collection.owner);
        let order = if in_step { collection.order.clone() } else { then(&self.total_order(parent), &collection.order) };
        let top = Level::top(parent.id, path, collection.span, node, identity, Record::default());
        Arc::new(Level { order, grain, in_tree: true, ..top })
    }

    pub(super) fn collection_rows(&mut self, owner: NodeId, collection: &Collection, owner_once: bool) -> NodeId {
        match &collection.rows {
            Rows::Related { node, on, staged, owners } => {
                let one_left = collection.exclusive && owner_once;
                let on = on.iter().cloned().chain(self.owner_is_there(owner, collection, on)).collect();
                let join = Join {
                    one_left,
                    keeps_left: true,
                    children: *staged,
                    owners: *owners,
                    ..Join::new(JoinKind::Inner, on)
                };
                self.join(owner, *node, join)
            }
            Rows::Json { array, element, index, values, not_null } => {
                let open =
                    Op::Unnest { owner: collection.owner.clone(), array: *array, element: *element, index: *index };
                let mut node = self.add(open, &[owner]);
                node = self.add(Op::project(values.clone()), &[node]);
                let own: Vec<_> = values.iter().map(|(column, _)| *column).chain([*element]).collect();
                let facts = self.prover.assume(node);
                facts.depend(&[&collection.owner[..], &[*index]].concat(), &own);
                facts.add_not_null(not_null);
                node
            }
        }
    }

    /// The NULLs that an outer join puts in place of an owner have no records, even where `on` matches NULLs.
    fn owner_is_there(&self, rows: NodeId, collection: &Collection, on: &[Expr]) -> Option<Expr> {
        let marker = *collection.owner.first().filter(|marker| self.graph.has(rows, **marker))?;
        let required: Vec<_> = on.iter().flat_map(required_by).collect();
        let implied = self.prover.facts(rows).not_null.contains(marker)
            || required.iter().any(|column| self.graph.has(rows, *column));
        (!implied).then(|| not(self.is_null(marker)))
    }

    fn state_collection_keys(&mut self, node: NodeId, parent: &Level, collection: &Collection) {
        let above: Vec<NamedKey> = self.prover.facts(parent.node).named_keys.clone();
        let facts = self.prover.assume(node);
        let reason = format!("`{}` has any number of `{}`", parent.path, collection.name);
        facts.coarse.push(Coarse { columns: parent.identity.clone(), span: collection.span, reason });
        for (key, span) in collection.keys.iter().rev() {
            facts.depend(&[&collection.owner[..], key].concat(), &collection.identity);
            facts.add_not_null(key);
            for outer in above.iter().take(2).rev() {
                facts.name_key([&outer.columns[..], key].concat(), *span);
            }
            for left_out in key.iter().filter(|_| key.len() > 1) {
                let part = key.iter().filter(|column| *column != left_out);
                let columns = parent.identity.iter().chain(part).copied().collect();
                facts.coarse.push(Coarse {
                    columns,
                    span: *span,
                    reason: "it takes all of these to tell the records apart".into(),
                });
            }
        }
    }

    /// A single instance as a set: one row for each record that it lies in.
    pub(super) fn single(&self, owner: &Arc<Level>, record: &Record) -> Arc<Level> {
        let mut record = record.clone();
        record.add_outer(&owner.record, Reach::Outer);
        owner.with_record(record)
    }

    /// The level with a row of NULLs for each parent without children, at every depth.
    pub(super) fn keep_empty(&mut self, level: &Arc<Level>) -> Arc<Level> {
        let Some(parent) = level.parent.as_ref().filter(|_| level.in_tree) else { return level.clone() };
        let padded = self.keep_empty(parent);
        let (right, on) = self.beside(padded.node, level.node, &parent.identity);
        let mut node = self.join(padded.node, right, Join { one_left: true, ..Join::new(JoinKind::Left, on) });
        self.part(node, "padded", format!("one row per {}, or per parent without any", level.path));
        let known = self.prover.facts(level.node).clone();
        let facts = self.prover.assume(node);
        facts.coarse = known.coarse;
        facts.named_keys = known.named_keys;
        let order = then(&self.total_order(&padded), &self.total_order(level));
        let identity = vec![self.ordinal(&mut node, &order)];
        Arc::new(Level { node, identity, order, ..Level::clone(level) })
    }

    /// The records of a level as a collection of their parent, for a field that keeps them.
    pub(super) fn as_collection(&mut self, level: &Level, parent: &Level) -> Arc<Collection> {
        let unchanged = |collection: &&Arc<Collection>| Arc::ptr_eq(&collection.record, &level.record);
        if let Some(collection) = level.collection.as_ref().filter(unchanged) {
            return collection.clone();
        }
        let own = Arc::new(Level { parent: None, ..level.clone() });
        let adopted = self.adopt(&own, &parent.identity);
        let on = parent.identity.iter().map(|column| self.equal(*column, adopted.renamed(*column))).collect();
        Arc::new(Collection {
            id: self.levels.fresh(),
            name: level.path.clone(),
            span: level.span,
            rows: Rows::Related { node: adopted.node, on, staged: false, owners: None },
            owner: parent.identity.clone(),
            exclusive: true,
            identity: adopted.identity,
            order: adopted.order,
            keys: Vec::new(),
            record: adopted.record,
            plain: false,
        })
    }
}
