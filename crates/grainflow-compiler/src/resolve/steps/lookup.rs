//! `lookup` and `nest`: steps that add another set's records to each record.

use std::sync::Arc;

use grainflow_types::Code;

use super::Input;
use super::pairing::{Clash, Paired};
use crate::diagnostic::{Diagnostic, Spanned};
use crate::graph::{ColumnId, Join, JoinKind, NodeId, Pick, SortKey};
use crate::plan::PlanJoin;
use crate::resolve::cursor::Cursor;
use crate::resolve::level::Level;
use crate::resolve::operators::{all, then};
use crate::resolve::record::{Collection, Kind, Member, Reach, Record, Rows};
use crate::resolve::sets::words;
use crate::resolve::{Resolved, Resolver};
use crate::syntax::{Cardinality, Name, Order, Pairing};

impl Resolver {
    pub(super) fn lookup(
        &mut self,
        Input { mut cursor, reading, .. }: Input,
        pairing: &Pairing,
        order_by: &[Order],
        optional: bool,
    ) -> Resolved<Arc<Level>> {
        let paired = self.pair(&mut cursor, pairing, "lookup", Clash::LeftWins)?;
        let multiplying =
            |expect: &&Spanned<Cardinality>| matches!(expect.value, Cardinality::OneToMany | Cardinality::ManyToMany);
        if let Some(expect) = pairing.expect.as_ref().filter(multiplying).filter(|_| order_by.is_empty()) {
            return self.refuse(
                Diagnostic::error(Code::IncompleteJoin, "a lookup takes one match, and never multiplies its records")
                    .label(expect.span, "this allows several matches")
                    .help("say which one with `order_by`, or use `join` or `nest` to keep them all"),
            );
        }
        self.settle_matched_homes(&paired);
        let (left, right) = (&paired.left, &paired.right);
        let node = if order_by.is_empty() {
            let (one_left, _) = self.hold(&paired, pairing, Cardinality::ManyToOne);
            self.join(left.node, right.node, Join { one_left, ..Join::attach(paired.on.clone()) })
        } else {
            if pairing.expect.is_some() {
                self.hold(&paired, pairing, Cardinality::ManyToOne);
            }
            self.best_match(&cursor, &paired, order_by)?
        };
        if !optional {
            self.guard_matched(
                left,
                right,
                &paired.on,
                true,
                "add the missing records, or say `optional: true` to take NULLs",
            );
            if self.nullable_operands(left, &paired.on).is_empty() {
                self.prover.assume(node).add_not_null(&[paired.adopted.marker]);
            }
        }
        let mut record =
            self.merged(&cursor.level, &paired.adopted.record, &right.level.path, &paired.shared, Clash::LeftWins);
        record.inputs.insert(0, (words(&pairing.set), paired.adopted.record.clone()));
        record.inputs.truncate(MOST_INPUTS);
        cursor.set_record(record);
        cursor.move_to(node);
        Ok(self.same_set(cursor, &reading.shape))
    }

    /// Each left record beside the first of its matches.
    fn best_match(&mut self, cursor: &Cursor, paired: &Paired, order_by: &[Order]) -> Resolved<NodeId> {
        let (left, right) = (&paired.left, &paired.right);
        self.about(self.step()).join.get_or_insert(PlanJoin { kind: "many-to-one".to_owned(), proved: true });
        let join = Join::new(JoinKind::Left, paired.on.clone());
        let matches = self.join(left.node, right.node, join.clone());
        // The order is of the matches, so their names come first.
        let mut record = Record::clone(&paired.adopted.record);
        record.add_outer(&cursor.level.record, Reach::Outer);
        let mut ordering = cursor.fork(matches);
        ordering.set_record(record);
        let order = then(&self.order(&mut ordering, order_by)?, &right.level.order);

        let theirs = self.graph.columns_of(right.node);
        let (pairs, rest) = join.equalities(theirs);
        let keys: Option<Vec<ColumnId>> = pairs.iter().map(|(_, own)| own.as_column()).collect();
        let apart = rest.iter().all(|condition| theirs.contains_all(&condition.columns()))
            && order.iter().all(|key: &SortKey| theirs.contains(key.column));
        if let Some(keys) = keys.filter(|_| apart) {
            let candidates = if rest.is_empty() {
                right.node
            } else {
                self.filter(right.node, all(rest.into_iter().cloned().collect()))
            };
            let best = self.pick(candidates, Pick::first(keys, order));
            self.part(best, "best", format!("the first record of {} for each value", right.level.path));
            return Ok(self.join(left.node, best, Join::attach(paired.on.clone())));
        }
        let matches = self.flush(&mut ordering);
        let best = self.pick(matches, Pick::first(left.level.identity.clone(), order));
        let coarse = self.prover.facts(left.node).clone();
        let facts = self.prover.assume(best);
        (facts.key, facts.coarse, facts.named_keys) = (coarse.key, coarse.coarse, coarse.named_keys);
        Ok(best)
    }

    pub(super) fn nest(
        &mut self,
        Input { mut cursor, reading, .. }: Input,
        pairing: &Pairing,
        name: Option<&Name>,
        drop_unmatched: bool,
    ) -> Resolved<Arc<Level>> {
        let paired = self.pair(&mut cursor, pairing, "nest", Clash::Ambiguous)?;
        let name = name.unwrap_or(&pairing.set.names[pairing.set.names.len() - 1]);
        if cursor.level.record.named(&name.text).is_some() {
            return self.refuse(
                Diagnostic::error(
                    Code::NameCollision,
                    format!("`{}` has a field named `{}` already", cursor.level.path, name.text),
                )
                .label(name.span, "the nested records would take this name")
                .help(format!("name them otherwise, such as `as: nested_{}`", name.text)),
            );
        }
        let (exclusive, _) = self.hold(&paired, pairing, Cardinality::OneToMany);
        let (left, right) = (&paired.left, &paired.right);
        if !drop_unmatched {
            self.guard_matched(right, left, &paired.on, false, "add the missing parents, or say `unmatched: drop`");
        }
        let collection = Collection {
            id: self.levels.fresh(),
            name: name.text.clone(),
            span: name.span,
            rows: Rows::Related {
                node: right.node,
                on: paired.on.clone(),
                staged: false,
                owners: (exclusive && !drop_unmatched).then_some(left.node),
            },
            owner: left.level.identity.clone(),
            exclusive,
            identity: right.level.identity.clone(),
            order: right.level.order.clone(),
            keys: Vec::new(),
            record: paired.adopted.record.clone(),
            plain: false,
        };
        let mut record = Record::clone(&cursor.level.record);
        record.set(Member::new(&name.text, Kind::Many(Arc::new(collection))));
        cursor.set_record(record);
        cursor.other = None;
        cursor.move_to(left.node);
        Ok(self.same_set(cursor, &reading.shape))
    }
}

/// How many lookups back `STEP.SET.field` can reach.
const MOST_INPUTS: usize = 8;
