//! `join`: a new set out of pairs of records.

use std::sync::Arc;

use super::Input;
use super::pairing::{Clash, Paired, Side};
use crate::graph::{ColumnId, Join, JoinKind, NodeId, SortKey};
use crate::plan::PlanJoin;
use crate::resolve::claims::columns;
use crate::resolve::cursor::Cursor;
use crate::resolve::level::Level;
use crate::resolve::operators::{build, integer, then};
use crate::resolve::record::{Member, Reach, Record};
use crate::resolve::sets::words;
use crate::resolve::{Resolved, Resolver};
use crate::syntax::{Cardinality, JoinType, Pairing};

impl Resolver {
    pub(super) fn join_step(
        &mut self,
        Input { mut cursor, reading, .. }: Input,
        pairing: &Pairing,
        kind: Option<JoinType>,
    ) -> Resolved<Arc<Level>> {
        let mut paired = self.pair(&mut cursor, pairing, "join", Clash::Ambiguous)?;
        if let Some(kind @ (JoinType::Semi | JoinType::Anti)) = kind {
            self.keep_by_match(&mut cursor, paired, pairing, kind);
            return Ok(self.new_set(cursor, reading));
        }
        let (one_left, one_right) = self.hold(&paired, pairing, Cardinality::ManyToOne);
        if kind.is_none() {
            let help =
                "add the missing records, or say `type: left` to keep such records or `type: inner` to drop them";
            self.guard_matched(&paired.left, &paired.right, &paired.on, false, help);
        }
        let pads_left = matches!(kind, Some(JoinType::Right | JoinType::Full));
        if !pads_left {
            self.settle_matched_homes(&paired);
        }
        let marker = pads_left.then(|| self.marker(&mut paired.left));
        let mut node = self.join_sides(&paired, kind, one_left, one_right);

        let (left, right) = (&paired.left, &paired.right);
        let clash = if paired.faulty { Clash::LeftWins } else { Clash::Ambiguous };
        let mut record = self.merged(&cursor.level, &paired.adopted.record, &right.level.path, &paired.shared, clash);
        let read_as = reading.from.as_ref().map_or_else(|| vec![left.level.path.clone()], words);
        record.inputs =
            vec![(words(&pairing.set), paired.adopted.record.clone()), (read_as, cursor.level.record.as_input())];
        let mut order = if one_right && !pads_left {
            left.level.order.clone()
        } else {
            then(&self.total_order(&left.level), &right.level.order)
        };
        if let Some(marker) = marker {
            self.share_from_either(&mut node, &mut record, &paired, kind == Some(JoinType::Full));
            let unmatched = self.compute(&mut node, "_unmatched", self.is_null(marker));
            order.insert(0, SortKey::rising(unmatched));
        }
        let (own, theirs) = (&left.level.identity, &right.level.identity);
        let (candidate, grain) = match (one_left, one_right) {
            (_, true) if !pads_left => (own.clone(), left.level.grain.clone()),
            (true, _) if kind != Some(JoinType::Full) && kind != Some(JoinType::Left) => {
                (theirs.clone(), right.level.grain.clone())
            }
            _ => ([&own[..], theirs].concat(), format!("pair of {} and {}", left.level.grain, right.level.grain)),
        };
        let identity = self.identify(&mut node, candidate, &order);
        let one_row = left.level.one_row && one_right && !pads_left;
        let record = Arc::new(record);
        cursor.level = Arc::new(Level { identity, order, grain, one_row, record, ..Level::clone(&cursor.level) });
        cursor.move_to(node);
        Ok(self.new_set(cursor, reading))
    }

    /// A `semi` or an `anti` join, which only chooses among the cursor's records.
    fn keep_by_match(&mut self, cursor: &mut Cursor, paired: Paired, pairing: &Pairing, kind: JoinType) {
        let (kind, name) = if kind == JoinType::Semi { (JoinKind::Semi, "semi") } else { (JoinKind::Anti, "anti") };
        if pairing.expect.is_some() {
            self.hold(&paired, pairing, Cardinality::ManyToMany);
        }
        self.about(self.step()).join = Some(PlanJoin { kind: name.to_owned(), proved: true });
        cursor.other = None;
        cursor.move_to(self.join(paired.left.node, paired.right.node, Join::new(kind, paired.on)));
    }

    fn join_sides(&mut self, paired: &Paired, kind: Option<JoinType>, one_left: bool, one_right: bool) -> NodeId {
        let (left, right) = (paired.left.node, paired.right.node);
        let join = |kind| Join { one_left, one_right, ..Join::new(kind, paired.on.clone()) };
        match kind {
            Some(JoinType::Left) => self.join(left, right, join(JoinKind::Left)),
            Some(JoinType::Full) => self.join(left, right, join(JoinKind::Full)),
            Some(JoinType::Right) => {
                self.join(right, left, Join { one_left: one_right, one_right: one_left, ..join(JoinKind::Left) })
            }
            _ => self.join(left, right, Join { keeps_left: kind.is_none(), ..join(JoinKind::Inner) }),
        }
    }

    /// A column that is NULL only where an outer join finds no record of this side.
    pub(super) fn marker(&mut self, side: &mut Side) -> ColumnId {
        side.level.identity.first().copied().unwrap_or_else(|| self.compute(&mut side.node, "_found", integer(1)))
    }

    /// Where the left side can be missing, a shared field comes from whichever side is there.
    fn share_from_either(&mut self, node: &mut NodeId, record: &mut Record, paired: &Paired, full: bool) {
        let mut shared = Vec::new();
        for (name, left, right) in &paired.shared {
            let either = build("coalesce", [self.graph.read(*left), self.graph.read(*right)]);
            let alike = either.ty == self.graph.column(*right).ty;
            let column = if full || !alike { self.compute(node, &name.text, either) } else { *right };
            let (declared, reach) = record
                .member(name)
                .map_or((name.text.as_str().into(), Reach::Carried), |member| (member.name.clone(), member.reach));
            record.set(Member { reach, ..Member::value(&declared, column) });
            shared.push(column);
        }
        let filled = |side: &Side| self.prover.facts(side.node).not_null.contains_all(&columns(&side.shown));
        let only_shared = paired.written.len() == shared.len();
        if full && only_shared && paired.left.unique && paired.right.unique {
            let never_null = filled(&paired.left) && filled(&paired.right);
            let (span, facts) = (self.step_span(), self.prover.assume(*node));
            facts.depend_when(&shared, &facts.key.clone(), &shared);
            facts.add_not_null(if never_null { &shared } else { &[] });
            facts.name_key(shared, span);
        }
    }
}
