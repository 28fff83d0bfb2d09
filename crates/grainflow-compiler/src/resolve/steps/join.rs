//! `join` and `reconcile`: new sets out of pairs of records.

use std::sync::Arc;

use grainflow_types::Code;

use super::Input;
use super::pairing::{Clash, Paired, Side};
use crate::diagnostic::Diagnostic;
use crate::functions;
use crate::graph::{ColumnId, Expr, Join, JoinKind, NodeId, SortKey};
use crate::plan::PlanJoin;
use crate::resolve::claims::columns;
use crate::resolve::cursor::Cursor;
use crate::resolve::level::Level;
use crate::resolve::operators::{all, build, integer, not, then};
use crate::resolve::record::{Member, Reach, Record};
use crate::resolve::sets::{Sets, words};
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
            let (kind, name) = if kind == JoinType::Semi { (JoinKind::Semi, "semi") } else { (JoinKind::Anti, "anti") };
            if pairing.expect.is_some() {
                self.hold(&paired, pairing, Cardinality::ManyToMany);
            }
            self.about(self.step()).join = Some(PlanJoin { kind: name.to_owned(), proved: true });
            cursor.other = None;
            cursor.move_to(self.join(paired.left.node, paired.right.node, Join::new(kind, paired.on)));
            return Ok(self.new_set(cursor, reading));
        }
        let (one_left, one_right) = self.hold(&paired, pairing, Cardinality::ManyToOne);
        if kind.is_none() {
            let help =
                "add the missing records, or say `type: left` to keep such records or `type: inner` to drop them";
            self.guard_matched(&paired.left, &paired.right, &paired.on, false, help);
        }
        let pads_left = matches!(kind, Some(JoinType::Right | JoinType::Full));
        let marker = pads_left.then(|| self.marker(&mut paired.left));
        let (left, right, on) = (&paired.left, &paired.right, paired.on.clone());
        let join = |kind| Join { one_left, one_right, ..Join::new(kind, on) };
        let mut node = match kind {
            Some(JoinType::Left) => self.join(left.node, right.node, join(JoinKind::Left)),
            Some(JoinType::Full) => self.join(left.node, right.node, join(JoinKind::Full)),
            Some(JoinType::Right) => self.join(
                right.node,
                left.node,
                Join { one_left: one_right, one_right: one_left, ..join(JoinKind::Left) },
            ),
            _ => self.join(left.node, right.node, Join { keeps_left: kind.is_none(), ..join(JoinKind::Inner) }),
        };

        let mut record =
            self.merged(&cursor.level, &paired.adopted.record, &right.level.path, &paired.shared, Clash::Ambiguous);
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
        cursor.level = Arc::new(Level {
            node,
            identity,
            order,
            grain,
            one_row,
            record: Arc::new(record),
            ..Level::clone(&cursor.level)
        });
        cursor.node = node;
        Ok(self.new_set(cursor, reading))
    }

    /// A column that is NULL only where an outer join finds no record of this side.
    fn marker(&mut self, side: &mut Side) -> ColumnId {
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

    pub(super) fn reconcile(&mut self, Input { mut cursor, reading, .. }: Input, pairing: &Pairing) -> Resolved<Sets> {
        let paired = self.pair(&mut cursor, pairing, "reconcile", Clash::Ambiguous)?;
        let join = Join { one_left: true, ..Join::attach(paired.on.clone()) };
        let (pairs, rest) = join.equalities(self.graph.columns_of(paired.right.node));
        if !rest.is_empty() {
            return self.refuse(
                Diagnostic::error(
                    Code::IncompleteJoin,
                    "`reconcile` pairs records by a key, so `on` takes only equalities",
                )
                .label(pairing.on.span, "each entry must be a shared field, or `a = b` with one side from each set")
                .help("choose the records first, with a `filter` step"),
            );
        }
        let (old_keys, new_keys): (Vec<&Expr>, Vec<&Expr>) = pairs.into_iter().unzip();
        let proved = paired.left.unique && paired.right.unique;
        self.about(self.step()).join = Some(PlanJoin { kind: "one-to-one".to_owned(), proved });
        let mut old = self.keyed_side(&paired.left, &old_keys);
        let new = self.keyed_side(&paired.right, &new_keys);
        let marker = self.marker(&mut old);
        let same = self.same_values(&cursor.level.record, &paired, pairing)?;

        let both = self.join(new.node, old.node, join.clone());
        let (stored, was_there) = (cursor.level.record.as_input(), not(self.is_null(marker)));
        let mut record = Record::clone(&new.level.record);
        let read_as = reading.from.as_ref().map_or_else(|| vec![old.level.path.clone()], words);
        record.inputs = vec![(words(&pairing.set), record.as_input()), (read_as.clone(), stored.clone())];
        let mut fresh = Cursor::new(new.level.with_record(record));
        fresh.other = Some((read_as, stored));
        let kinds = [
            ("added", self.is_null(marker)),
            ("changed", all(vec![was_there.clone(), not(same.clone())])),
            ("same", all(vec![was_there, same])),
        ];
        let mut outputs = self.each(kinds, |this, (name, condition)| {
            this.output(name, |this| {
                let node = this.filter(both, condition);
                Ok(this.new_set(fresh.fork(node), reading))
            })
        })?;
        cursor.other = None;
        let removed = self.output("removed", |this| {
            let node = this.join(old.node, new.node, Join::new(JoinKind::Anti, paired.on.clone()));
            Ok(this.new_set(cursor.fork(node), reading))
        })?;
        outputs.insert(1, removed);
        Ok(Sets { outputs, ..Sets::default() })
    }

    fn keyed_side(&mut self, side: &Side, keys: &[&Expr]) -> Side {
        let mut node = side.node;
        let keys: Vec<ColumnId> = keys.iter().map(|key| self.compute(&mut node, "on", Expr::clone(key))).collect();
        let level = side.level.with_node(node);
        let purpose = format!("`{}` pairs records by", self.step_name());
        let node =
            self.require_key(&level, &self.shown(&level, &keys), &purpose, "complete `on`, or `dedup` that set first");
        Side { node, ..side.clone() }
    }

    /// Whether an old and a new record agree on the fields that both have.
    fn same_values(&mut self, old: &Record, paired: &Paired, pairing: &Pairing) -> Resolved<Expr> {
        let new = Record::of(paired.adopted.record.flat());
        let both = |member: Member| Some((member.name.clone(), member.column()?, new.named(&member.name)?.column()?));
        let compared = old
            .flat()
            .into_iter()
            .filter_map(both)
            .filter(|(_, old, _)| paired.shared.iter().all(|(_, key, _)| key != old));
        let agreements = self.each(compared.collect::<Vec<_>>(), |this, (name, old, new)| {
            functions::call("is not distinct from", vec![this.graph.read(old), this.graph.read(new)]).map_err(
                |mut error| {
                    error.message = format!("the two sides' `{name}` cannot be compared: {}", error.message);
                    this.faulty(error, pairing.set.span, &[])
                },
            )
        })?;
        Ok(all(agreements))
    }
}
