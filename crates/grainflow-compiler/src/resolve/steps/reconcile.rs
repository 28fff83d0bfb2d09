//! `reconcile`: what was added, removed, changed or left the same between two sets.

use grainflow_types::Code;

use super::Input;
use super::pairing::{Clash, Paired, Side};
use crate::diagnostic::Diagnostic;
use crate::functions;
use crate::graph::{ColumnId, Expr, Join, JoinKind};
use crate::plan::PlanJoin;
use crate::resolve::cursor::Cursor;
use crate::resolve::level::Level;
use crate::resolve::operators::{all, not};
use crate::resolve::record::{Member, Record};
use crate::resolve::sets::{Sets, words};
use crate::resolve::{Resolved, Resolver};
use crate::syntax::{Pairing, Shape};

impl Resolver {
    pub(super) fn reconcile(&mut self, Input { mut cursor, reading, .. }: Input, pairing: &Pairing) -> Resolved<Sets> {
        let paired = self.pair(&mut cursor, pairing, "reconcile", Clash::Ambiguous)?;
        let join = Join { one_left: true, ..Join::attach(paired.on.clone()) };
        let (pairs, rest) = join.equalities(self.graph.columns_of(paired.right.node));
        if !(rest.is_empty() || paired.faulty) {
            return self.refuse(not_by_key(pairing));
        }
        let (old_keys, new_keys): (Vec<&Expr>, Vec<&Expr>) = pairs.into_iter().unzip();
        let proved = paired.left.unique && paired.right.unique;
        self.about(self.step()).join = Some(PlanJoin { kind: "one-to-one".to_owned(), proved });
        let mut old = self.keyed_side(&paired.left, &old_keys);
        let new = self.keyed_side(&paired.right, &new_keys);
        let marker = self.marker(&mut old);
        let same = self.same_values(&cursor.level.record, &paired, pairing)?;

        let both = self.join(new.node, old.node, join.clone());
        self.part(both, "paired", "each new record, beside the old one if there is one");
        let (stored, was_there) = (cursor.level.record.as_input(), not(self.is_null(marker)));
        let mut record = Record::clone(&new.level.record);
        let read_as = reading.from.as_ref().map_or_else(|| vec![old.level.path.clone()], words);
        record.inputs = vec![(words(&pairing.set), record.as_input()), (read_as.clone(), stored.clone())];
        let inputs = record.inputs.clone();
        // The new side's columns were renamed, so its records are no longer those of the set that was read.
        let (id, span) = (self.levels.fresh(), self.step_span());
        let mut fresh = Cursor::new(Level { id, span, ..Level::clone(&new.level) }.with_record(record));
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
        let removed = self.output("removed", |this| {
            // Only `fields` can read the new side, which is NULL here.
            let node = if matches!(reading.shape, Shape::Fields(_)) {
                cursor.set_record(Record { inputs, ..Record::clone(&cursor.level.record) });
                let both = this.join(old.node, new.node, join.clone());
                this.filter(both, this.is_null(paired.adopted.marker))
            } else {
                cursor.other = None;
                this.join(old.node, new.node, Join::new(JoinKind::Anti, paired.on.clone()))
            };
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

fn not_by_key(pairing: &Pairing) -> Diagnostic {
    Diagnostic::error(Code::IncompleteJoin, "`reconcile` pairs records by a key, so `on` takes only equalities")
        .label(pairing.on.span, "each entry must be a shared field, or `a = b` with one side from each set")
        .help("choose the records first, with a `filter` step")
}
