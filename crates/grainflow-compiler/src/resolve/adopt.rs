//! Taking a set over under new column ids, so that it can stand beside any other, even itself.

use std::collections::HashMap;
use std::sync::Arc;

use super::Resolver;
use super::level::Level;
use super::operators::{distinct, integer, then};
use super::record::{Collection, Kind, Member, Reach, Record, Rows};
use crate::grain::{Home, Homes};
use crate::graph::{ColumnId, Expr, NodeId, Op, Pick, SortKey};

/// A set as the second input of a step.
pub struct Adopted {
    pub node: NodeId,
    /// Its own fields, and those of its enclosing records.
    pub record: Arc<Record>,
    pub identity: Vec<ColumnId>,
    pub order: Vec<SortKey>,
    /// A column that is NULL only where an outer join finds no record.
    pub marker: ColumnId,
    ids: Ids,
}

type Ids = HashMap<ColumnId, ColumnId>;

impl Adopted {
    pub fn renamed(&self, column: ColumnId) -> ColumnId {
        renamed(&self.ids, column)
    }
}

impl Resolver {
    /// `also` are further columns to keep.
    pub(super) fn adopt(&mut self, level: &Arc<Level>, also: &[ColumnId]) -> Adopted {
        let record = with_enclosing(level, None);
        let mut node = level.node;
        let marker = match level.identity.first() {
            Some(column) => *column,
            None => self.compute(&mut node, "_found", integer(1)),
        };
        let order = self.total_order(level);
        let mut kept = vec![marker];
        kept.extend(also.iter().chain(&level.identity).copied().chain(order.iter().map(|key| key.column)));
        let (node, ids) = self.rename_rows(node, &record, kept, &Ids::new());
        Adopted {
            node,
            record: self.rename_record(&record, level.node, &ids),
            identity: rename_all(&ids, &level.identity),
            order: rename_order(&ids, &then(&level.order, &order)),
            marker: renamed(&ids, marker),
            ids,
        }
    }

    /// Gives new ids to the columns that `record` needs, and to `kept`. `outer` holds those of the owner.
    fn rename_rows(&mut self, node: NodeId, record: &Record, mut kept: Vec<ColumnId>, outer: &Ids) -> (NodeId, Ids) {
        self.needed_by(record, &mut kept);
        kept.extend(
            self.prover
                .facts(node)
                .key
                .iter()
                .chain(self.prover.facts(node).named_keys.iter().flat_map(|key| &key.columns)),
        );
        let homes: Vec<ColumnId> =
            kept.iter().flat_map(|column| self.prover.homes(*column).key_columns().collect::<Vec<_>>()).collect();
        kept.extend(homes);
        kept.retain(|column| self.graph.has(node, *column));
        let pairs = self.copies(&distinct(kept));
        let mut ids = outer.clone();
        ids.extend(pairs.iter().map(|(new, old)| (*old, *new)));
        for (new, old) in &pairs {
            let Homes { terms, mixed } = self.prover.homes(*old);
            let terms = terms.into_iter().map(|home| Home { key: rename_all(&ids, &home.key), ..home }).collect();
            self.prover.settle(*new, Homes { terms, mixed });
        }
        (self.add(Op::Rename(pairs), &[node]), ids)
    }

    fn needed_by(&self, record: &Record, columns: &mut Vec<ColumnId>) {
        for member in &record.members {
            match &member.kind {
                Kind::Value(column) => columns.push(*column),
                Kind::One(inner) => self.needed_by(inner, columns),
                Kind::Many(collection) => columns.extend(collection.owner_columns(&self.graph)),
                Kind::Faulty(_) | Kind::Broken => {}
            }
        }
    }

    /// `rows` is where the record's old columns are.
    fn rename_record(&mut self, record: &Record, rows: NodeId, ids: &Ids) -> Arc<Record> {
        let mut members = record.members.clone();
        for member in &mut members {
            member.kind = match &member.kind {
                Kind::Value(column) => Kind::Value(renamed(ids, *column)),
                Kind::One(inner) => Kind::One(self.rename_record(inner, rows, ids)),
                Kind::Many(collection) => Kind::Many(self.rename_collection(collection, rows, ids)),
                other => other.clone(),
            };
        }
        Arc::new(Record::of(members))
    }

    fn rename_collection(&mut self, collection: &Collection, owners: NodeId, outer: &Ids) -> Arc<Collection> {
        let mut kept: Vec<ColumnId> = collection.keys.iter().flat_map(|(key, _)| key.clone()).collect();
        kept.extend(collection.identity.iter().copied().chain(collection.order.iter().map(|key| key.column)));
        let (rows, link) = match &collection.rows {
            Rows::Related { node, on, .. } => (*node, on.iter().flat_map(Expr::columns).collect()),
            Rows::Json { array, .. } => {
                let mut owners = self.rows_with(owners, *array, &collection.owner);
                // An array inside another is read above any join that repeats its owner.
                if !self.prover.facts(owners).is_lax_key(&collection.owner) {
                    let one_each = Pick::first(collection.owner.clone(), Vec::new());
                    owners = self.pick(owners, one_each);
                }
                (self.collection_rows(owners, collection, true), collection.owner.clone())
            }
        };
        let (node, ids) = self.rename_rows(rows, &collection.record, [kept, link].concat(), outer);
        let (on, identity, staged) = match &collection.rows {
            Rows::Related { on, staged, .. } => {
                let mut on = on.clone();
                let rename = |column| Some(self.graph.read(renamed(&ids, column)));
                on.iter_mut().for_each(|condition| condition.substitute(&rename));
                (on, collection.identity.clone(), *staged)
            }
            Rows::Json { .. } => {
                let link = |column: &ColumnId| self.equal(renamed(outer, *column), renamed(&ids, *column));
                (
                    collection.owner.iter().map(link).collect(),
                    [&collection.owner[..], &collection.identity].concat(),
                    false,
                )
            }
        };
        Arc::new(Collection {
            id: self.levels.fresh(),
            rows: Rows::Related { node, on, staged, owners: None },
            owner: rename_all(outer, &collection.owner),
            identity: rename_all(&ids, &identity),
            order: rename_order(&ids, &collection.order),
            keys: collection.keys.iter().map(|(key, span)| (rename_all(&ids, key), *span)).collect(),
            record: self.rename_record(&collection.record, rows, &ids),
            ..collection.clone()
        })
    }

    /// The latest operator below `node` that has each owner of an array once, with its whole identity.
    fn rows_with(&self, node: NodeId, array: ColumnId, owner: &[ColumnId]) -> NodeId {
        let holding = |at: &NodeId| self.graph.inputs(*at).into_iter().find(|input| self.graph.has(*input, array));
        let mut rows = node;
        for at in std::iter::successors(Some(node), holding) {
            let multiplies = match self.graph.op(at) {
                Op::Join(join) => {
                    !join.one_right || join.kind == crate::graph::JoinKind::Full || holding(&at) != self.graph.input(at)
                }
                op => matches!(op, Op::Unnest { .. }),
            };
            let hides_owner = at == rows && !self.graph.columns_of(at).contains_all(owner);
            if let Some(below) = holding(&at).filter(|_| multiplies || hides_owner) {
                rows = below;
            }
        }
        rows
    }
}

/// A level's record with the fields of those that enclose it, up to but without `stop`.
pub fn with_enclosing(level: &Arc<Level>, stop: Option<&Level>) -> Record {
    let mut record =
        Record::of(level.record.members.iter().filter(|member| member.reach != Reach::Outer).cloned().collect());
    for outer in level.in_reach().skip(1).take_while(|outer| stop.is_none_or(|stop| stop.id != outer.id)) {
        let single = outer.record.members.iter().filter(|member| !matches!(member.kind, Kind::Many(_)));
        let single = Record::of(single.cloned().collect());
        record.add_outer(&single, Reach::Carried);
        let name = outer.collection.as_ref().map_or(outer.path.as_str(), |collection| &collection.name);
        let whole = Member::new(name, Kind::One(Arc::new(single)));
        record.add_outer(&Record::of(vec![whole]), Reach::Carried);
    }
    record
}

fn renamed(ids: &Ids, column: ColumnId) -> ColumnId {
    ids.get(&column).copied().unwrap_or(column)
}

fn rename_all(ids: &Ids, columns: &[ColumnId]) -> Vec<ColumnId> {
    columns.iter().map(|column| renamed(ids, *column)).collect()
}

fn rename_order(ids: &Ids, order: &[SortKey]) -> Vec<SortKey> {
    order.iter().map(|key| SortKey { column: renamed(ids, key.column), ..*key }).collect()
}
