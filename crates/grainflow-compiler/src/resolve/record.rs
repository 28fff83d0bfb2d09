//! A record: the names that one level offers, and what each stands for.

use std::sync::Arc;

use super::level::LevelId;
use crate::diagnostic::{Diagnostic, Span};
use crate::graph::{ColumnId, Expr, Graph, NodeId, SortKey};
use crate::syntax::{Name, same_letters};

/// How many steps back `STEP.INPUT.INPUT.field` can reach.
const INPUTS_KEPT: usize = 3;

#[derive(Clone, Default)]
pub struct Record {
    pub members: Vec<Member>,
    /// What the step read, each under the path that it was read by.
    pub inputs: Vec<(Vec<String>, Arc<Record>)>,
}

#[derive(Clone)]
pub struct Member {
    pub name: Arc<str>,
    pub kind: Kind,
    pub reach: Reach,
}

#[derive(Clone)]
pub enum Kind {
    Value(ColumnId),
    One(Arc<Record>),
    Many(Arc<Collection>),
    /// A name that is an error to use, such as one that both sides of a join have.
    Faulty(Arc<Diagnostic>),
    /// Its expression was refused.
    Broken,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Taken by default.
    Own,
    /// `_index` and its like: only by name.
    BuiltIn,
    /// A field of a record that enclosed this one before a step: only by name.
    Carried,
    /// A field of the record that this single instance lies in: only by a bare name.
    Outer,
}

#[derive(Clone)]
pub struct Collection {
    pub id: LevelId,
    pub name: String,
    pub span: Span,
    pub rows: Rows,
    /// The identity of the record that it was made in.
    pub owner: Vec<ColumnId>,
    /// No record belongs to two owners.
    pub exclusive: bool,
    /// Tells the records of one owner apart.
    pub identity: Vec<ColumnId>,
    pub order: Vec<SortKey>,
    /// Further columns that are unique within the owner and never NULL, and where that is said.
    pub keys: Vec<(Vec<ColumnId>, Span)>,
    pub record: Arc<Record>,
    /// It was declared as `many: TYPE`.
    pub plain: bool,
}

#[derive(Clone)]
pub enum Rows {
    /// Rows of their own, joined to the owner. `staged` rows are in their owners' order, and each has one.
    /// `owners` is an operator among whose rows a guard has found exactly one for each.
    Related { node: NodeId, on: Vec<Expr>, staged: bool, owners: Option<NodeId> },
    /// The elements of an array in the owner's row, and the values that are read from each.
    Json { array: ColumnId, element: ColumnId, index: ColumnId, values: Vec<(ColumnId, Expr)>, not_null: Vec<ColumnId> },
}

impl Record {
    pub fn of(members: Vec<Member>) -> Record {
        Record { members, inputs: Vec::new() }
    }

    /// An exact spelling wins over one that differs in case.
    pub fn member(&self, name: &Name) -> Option<&Member> {
        let exact = self.members.iter().find(|member| *member.name == name.text);
        exact.or_else(|| self.members.iter().find(|member| name.means(&member.name)))
    }

    pub fn named(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| same_letters(&member.name, name))
    }

    /// Adds a member, or replaces the one of that name where it stands.
    pub fn set(&mut self, member: Member) {
        match self.members.iter_mut().find(|known| same_letters(&known.name, &member.name)) {
            Some(known) => *known = member,
            None => self.members.push(member),
        }
    }

    /// Adds the members of an enclosing record that none of this one's hides.
    pub fn add_outer(&mut self, outer: &Record, reach: Reach) {
        for member in &outer.members {
            if self.named(&member.name).is_none() {
                self.members.push(Member { reach, ..member.clone() });
            }
        }
    }

    /// The members that are taken by default, with single instances flattened.
    pub fn flat(&self) -> Vec<Member> {
        let flatten = |member: &Member| match &member.kind {
            Kind::One(inner) => (inner.flat().into_iter())
                .map(|value| Member { name: format!("{}_{}", member.name, value.name).into(), ..value })
                .collect(),
            Kind::Many(_) => Vec::new(),
            _ => vec![member.clone()],
        };
        self.own().flat_map(flatten).collect()
    }

    pub fn own(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(|member| member.reach == Reach::Own)
    }

    /// Its values and those of its single instances.
    pub fn columns(&self) -> Vec<ColumnId> {
        let columns = |member: &Member| match &member.kind {
            Kind::Value(column) => vec![*column],
            Kind::One(inner) => inner.columns(),
            _ => Vec::new(),
        };
        self.members.iter().flat_map(columns).collect()
    }

    /// How the flow spells a column from here.
    pub fn name_of(&self, column: ColumnId) -> Option<String> {
        let direct = self.members.iter().find(|member| member.column() == Some(column));
        let inner = |member: &Member| match &member.kind {
            Kind::One(inner) => Some(format!("{}.{}", member.name, inner.name_of(column)?)),
            _ => None,
        };
        direct.map(|member| member.name.to_string()).or_else(|| self.members.iter().find_map(inner))
    }

    /// The single instances that lie between this record and one of its collections, from the outside in.
    pub fn way_to(&self, collection: LevelId) -> Option<Vec<(&str, &Arc<Record>)>> {
        self.members.iter().find_map(|member| match &member.kind {
            Kind::Many(known) => (known.id == collection).then(Vec::new),
            Kind::One(inner) if member.reach == Reach::Own => {
                Some([vec![(&*member.name, inner)], inner.way_to(collection)?].concat())
            }
            _ => None,
        })
    }

    /// This record as a later step's input, so that a long chain of steps is not kept whole.
    pub fn as_input(&self) -> Arc<Record> {
        self.trimmed(INPUTS_KEPT - 1)
    }

    fn trimmed(&self, depth: usize) -> Arc<Record> {
        let inputs = self.inputs.iter().filter(|_| depth > 0);
        let inputs = inputs.map(|(path, input)| (path.clone(), input.trimmed(depth - 1))).collect();
        Arc::new(Record { members: self.members.clone(), inputs })
    }
}

impl Member {
    pub fn new(name: &str, kind: Kind) -> Member {
        Member { name: name.into(), kind, reach: Reach::Own }
    }

    pub fn value(name: &str, column: ColumnId) -> Member {
        Member::new(name, Kind::Value(column))
    }

    pub fn built_in(name: &str, column: ColumnId) -> Member {
        Member { reach: Reach::BuiltIn, ..Member::value(name, column) }
    }

    pub fn column(&self) -> Option<ColumnId> {
        match self.kind {
            Kind::Value(column) => Some(column),
            _ => None,
        }
    }
}

impl Collection {
    /// The owner's columns that opening it reads.
    pub fn owner_columns(&self, graph: &Graph) -> Vec<ColumnId> {
        let read = match &self.rows {
            Rows::Related { node, on, .. } => {
                on.iter().flat_map(Expr::columns).filter(|column| !graph.has(*node, *column)).collect()
            }
            Rows::Json { array, .. } => vec![*array],
        };
        [read, self.owner.clone()].concat()
    }
}
