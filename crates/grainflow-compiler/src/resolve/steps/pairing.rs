//! `on`: which records of two sets belong together.

use std::sync::Arc;

use grainflow_types::{Code, Type};

use crate::diagnostic::Diagnostic;
use crate::functions;
use crate::grain::matched_facts;
use crate::graph::{ColumnId, Expr, NodeId, Op};
use crate::resolve::adopt::Adopted;
use crate::resolve::claims::Shown;
use crate::resolve::cursor::Cursor;
use crate::resolve::expression::paths;
use crate::resolve::fixes::spelled;
use crate::resolve::level::Level;
use crate::resolve::operators::{all, choose};
use crate::resolve::record::{Kind, Member, Reach, Record};
use crate::resolve::sets::{unknown, words};
use crate::resolve::{Reported, Resolved, Resolver};
use crate::syntax::{self, ExprKind, Name, Pairing, same_letters};

/// One side of a pairing.
#[derive(Clone)]
pub struct Side {
    pub node: NodeId,
    pub level: Arc<Level>,
    /// Its own columns in `on`, by name.
    pub shown: Shown,
    /// `on` covers one of its keys.
    pub unique: bool,
}

pub struct Paired {
    pub left: Side,
    /// Its level is the adopted one.
    pub right: Side,
    pub adopted: Adopted,
    /// The conditions as they were written.
    pub written: Vec<Expr>,
    /// The same, reading columns that each side has computed by itself.
    pub on: Vec<Expr>,
    /// The fields that both sides have.
    pub shared: Vec<(Name, ColumnId, ColumnId)>,
    /// `on` has a fault, which was reported. The step goes on, so that those after it are checked.
    pub faulty: bool,
}

/// What a name means that both sides have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clash {
    Ambiguous,
    LeftWins,
}

impl Resolver {
    /// Resolves the second set and `on`. The cursor's own record is left as it was.
    pub(super) fn pair(
        &mut self,
        cursor: &mut Cursor,
        pairing: &Pairing,
        role: &str,
        clash: Clash,
    ) -> Resolved<Paired> {
        let set = self.set(&pairing.set, role)?;
        let adopted = self.adopt(&set, &[]);
        let (bare, conditions): (Vec<_>, Vec<_>) =
            pairing.on.value.iter().partition(|entry| bare_name(entry).is_some());
        cursor.pairing = true;
        let shared: Vec<_> = bare
            .into_iter()
            .filter_map(bare_name)
            .map(|name| self.shared_field(cursor, &set, &adopted, name))
            .collect();
        let mut faulty = shared.iter().any(Result::is_err);
        let shared: Vec<_> = shared.into_iter().flatten().collect();

        let own = cursor.level.record.clone();
        let merged = self.merged(&cursor.level, &adopted.record, &set.path, &shared, clash);
        cursor.set_record(merged);
        cursor.other = Some((words(&pairing.set), adopted.record.clone()));
        cursor.foreign = self.graph.columns_of(adopted.node).clone();
        let conditions = self.each(conditions, |this, entry| this.pairing_condition(cursor, entry, &set, &own));
        (cursor.pairing, cursor.foreign) = Default::default();
        cursor.set_record(Record::clone(&own));
        faulty |= conditions.is_err();

        let mut written = self.each(&shared, |this, (name, left, right)| {
            functions::call("=", vec![this.graph.read(*left), this.graph.read(*right)])
                .map_err(|error| this.faulty(error, name.span, &[]))
        })?;
        written.extend(conditions.iter().flatten().flat_map(Expr::conjuncts).cloned());
        let columns = written.iter().filter_map(|condition| condition.as_call("="));
        self.twins.extend(columns.filter_map(|sides| Some((sides.first()?.as_column()?, sides.get(1)?.as_column()?))));

        let node = self.rebase(cursor);
        let record = Record::clone(&adopted.record);
        let right_level = Level::top(set.id, &set.path, set.span, adopted.node, adopted.identity.clone(), record);
        let right_level = Level { order: adopted.order.clone(), grain: set.grain.clone(), ..right_level };
        let (mut left, mut right) =
            (self.side(node, cursor.level.clone(), &written), self.side(adopted.node, Arc::new(right_level), &written));
        let on = self.hoist(&mut left.node, &mut right.node, &written);
        Ok(Paired { left, right, adopted, written, on, shared, faulty })
    }

    /// For a step that keeps only the right records that match. A NULL in a column that `on` compares
    /// then means that there is no record, even where NULL was a group of its own before.
    pub(super) fn settle_matched_homes(&mut self, paired: &Paired) {
        let mut matched = self.prover.facts(paired.adopted.node).clone();
        paired.written.iter().for_each(|condition| matched.restrict(condition));
        for column in self.graph.columns_of(paired.adopted.node).iter() {
            let mut homes = self.prover.homes(column);
            homes
                .terms
                .iter_mut()
                .for_each(|home| home.nullable &= home.key.is_empty() || !matched.not_null.contains_all(&home.key));
            self.prover.settle(column, homes);
        }
    }

    fn side(&self, node: NodeId, level: Arc<Level>, on: &[Expr]) -> Side {
        let own = self.graph.columns_of(node);
        let read: Vec<ColumnId> = on.iter().flat_map(Expr::columns).filter(|column| own.contains(*column)).collect();
        Side {
            node,
            shown: self.shown(&level, &read),
            level,
            unique: matched_facts(self.prover.facts(node), own, on).is_key,
        }
    }

    fn shared_field(
        &mut self,
        cursor: &mut Cursor,
        set: &Arc<Level>,
        adopted: &Adopted,
        name: &Name,
    ) -> Resolved<(Name, ColumnId, ColumnId)> {
        let left = self.field(cursor, name);
        self.refuse_hiding(set, name)?;
        let right = match adopted.record.member(name).map(|member| &member.kind) {
            Some(Kind::Value(column)) => *column,
            Some(Kind::Broken) => return Err(Reported),
            _ => {
                let known: Vec<&str> = adopted
                    .record
                    .members
                    .iter()
                    .filter(|member| member.reach != Reach::BuiltIn)
                    .map(|member| &*member.name)
                    .collect();
                let example = format!("{}.{} = {}.FIELD", cursor.level.path, name.text, set.path);
                let missing = unknown(name, &format!("field of `{}`", set.path), &known);
                return self
                    .refuse(missing.note(format!("where the two sides name it differently, write `{example}`")));
            }
        };
        Ok((name.clone(), left?, right))
    }

    fn pairing_condition(
        &mut self,
        cursor: &mut Cursor,
        entry: &syntax::Expr,
        set: &Arc<Level>,
        own: &Record,
    ) -> Resolved<Expr> {
        for path in paths(entry) {
            if let [name] = &path.names[..]
                && own.member(name).is_none()
            {
                self.refuse_hiding(set, name)?;
            }
        }
        let both = paths(entry).into_iter().find(|path| {
            cursor.level.path == set.path
                && path.names.len() > 1
                && self.text(path.names[0].span.to(path.names[path.names.len() - 2].span)) == set.path
        });
        if let Some(path) = both {
            return self.refuse(
                Diagnostic::error(Code::AmbiguousName, format!("both sides of this step are `{}`", set.path))
                    .label(path.span, "this could be either")
                    .help(format!(
                        "give one side another name first, with a step such as `other: {{ from: {}, fields: […] }}`",
                        set.path
                    )),
            );
        }
        let condition = self.condition(cursor, entry)?;
        let waiting = cursor
            .windows
            .iter()
            .flat_map(|window| window.call.args.iter().flat_map(Expr::columns).chain(window.partition.clone()));
        let opened = cursor.gatherings.iter().flat_map(|gathering| self.graph.upstream([gathering.cursor.node]));
        let reads_other = opened
            .flat_map(|node| self.graph.op(node).reads(self.graph.columns_of(node), 0))
            .chain(waiting)
            .any(|column| cursor.foreign.contains(column));
        if reads_other {
            (cursor.windows, cursor.gatherings) = Default::default();
            return self.refuse(
                Diagnostic::error(Code::MixedSets, format!("`on` cannot aggregate over `{}`", set.path))
                    .label(entry.span, "this aggregate or window reads the other set")
                    .help(format!("compute it first, in a `derive` step on `{}`", set.path)),
            );
        }
        Ok(condition)
    }

    /// The left record with the right one's fields. A shared field appears once.
    pub(super) fn merged(
        &self,
        left: &Arc<Level>,
        right: &Record,
        set: &str,
        shared: &[(Name, ColumnId, ColumnId)],
        clash: Clash,
    ) -> Record {
        let mut record = Record::clone(&left.record);
        for member in &right.members {
            let shared = shared
                .iter()
                .find(|(_, _, column)| member.column() == Some(*column) && !matches!(member.reach, Reach::BuiltIn));
            let shared = shared.filter(|(name, ..)| name.means(&member.name));
            let known = record.named(&member.name).map(|known| known.reach);
            let encloses = left
                .outward()
                .skip(1)
                .any(|outer| outer.record.named(&member.name).is_some() || same_letters(&outer.path, &member.name));
            match (member.reach, known, shared) {
                (Reach::Own, None | Some(Reach::Carried | Reach::Outer), Some((_, column, _))) => {
                    record.set(Member::value(&member.name, *column))
                }
                (_, _, Some(_)) => {}
                (Reach::Own, Some(Reach::Own), _) if clash == Clash::Ambiguous => {
                    record.set(self.ambiguous(&member.name, left, set))
                }
                (Reach::Own, None | Some(Reach::Carried | Reach::Outer), _) => record.set(member.clone()),
                (Reach::Carried, None, _) if !encloses => record.set(member.clone()),
                (Reach::BuiltIn, None, _) if &*member.name == "_input" => record.set(member.clone()),
                _ => {}
            }
        }
        record
    }

    fn ambiguous(&self, name: &str, left: &Level, right: &str) -> Member {
        let (step, field, left) = (self.step_name(), spelled(name), &left.path);
        let within = format!("within the step, write `{left}.{field}` or `{right}.{field}`");
        let fault =
            Diagnostic::error(Code::AmbiguousName, format!("both `{left}` and `{right}` have a field `{name}`"))
                .label(self.step_span(), "they meet in this step")
                .help(format!("{within}; after it, `{step}.{left}.{field}` or `{step}.{right}.{field}`"))
                .help(format!("if the two are meant to be equal, add `{field}` to `on`"));
        Member::new(name, Kind::Faulty(Arc::new(fault)))
    }

    /// Has each side compute its own operands. An index then applies to them, and nothing that can
    /// fail is tried on a record that an earlier step removed.
    fn hoist(&mut self, left: &mut NodeId, right: &mut NodeId, written: &[Expr]) -> Vec<Expr> {
        let mut hoisted: [Vec<(ColumnId, Expr)>; 2] = Default::default();
        let sides = [self.graph.columns_of(*left).clone(), self.graph.columns_of(*right).clone()];
        let mut lift = |this: &mut Self, expr: &mut Expr, compared: bool| {
            let read = expr.columns();
            let side = sides.iter().position(|side| !read.is_empty() && side.contains_all(&read));
            if let Some(side) = side
                .filter(|side| expr.as_column().is_none() && (functions::can_fail(expr) || (compared && *side == 1)))
            {
                let column = this.new_column("on", expr.ty);
                hoisted[side].push((column, std::mem::replace(expr, this.graph.read(column))));
            }
        };
        let mut on = written.to_vec();
        for condition in &mut on {
            lift(self, condition, false);
            let compared =
                condition.as_call("=").is_some() && condition.operands().iter().all(|side| !side.columns().is_empty());
            if ["=", "<", "<=", ">", ">=", "<>", "between"].iter().any(|name| condition.as_call(name).is_some()) {
                condition.operands_mut().into_iter().for_each(|operand| lift(self, operand, compared));
            }
        }
        let (risky, mut on): (Vec<Expr>, Vec<Expr>) = on.into_iter().partition(functions::can_fail);
        for (node, values) in [left, right].into_iter().zip(hoisted) {
            if !(values.is_empty() && risky.is_empty()) {
                *node = self.add(Op::Project { values, fence: true }, &[*node]);
            }
        }
        if !risky.is_empty() {
            on.push(choose(vec![(all(on.clone()), all(risky))], None, Type::Boolean));
        }
        on
    }
}

fn bare_name(entry: &syntax::Expr) -> Option<&Name> {
    match &entry.kind {
        ExprKind::Path(path) if path.names.len() == 1 => path.names.first(),
        _ => None,
    }
}
