//! `sort`, `dedup` and `flower`: steps that choose records by their place in an order.

use std::sync::Arc;

use grainflow_types::{Code, Type};

use super::Input;
use crate::graph::{ColumnId, Join, NodeId, Pick, SortKey};
use crate::resolve::adopt::with_enclosing;
use crate::resolve::claims::{Shown, Test, Words, columns, labels};
use crate::resolve::cursor::Cursor;
use crate::resolve::fixes::listed;
use crate::resolve::level::Level;
use crate::resolve::operators::{any, choose, then};
use crate::resolve::sets::Sets;
use crate::resolve::{Resolved, Resolver};
use crate::syntax::{Dedup, Expr, Nulls, Order, Which};

impl Resolver {
    pub(super) fn sort(
        &mut self,
        Input { mut cursor, reading, scope }: Input,
        order: &[Order],
        limit: Option<u64>,
    ) -> Arc<Level> {
        let keys = self.order(&mut cursor, order).unwrap_or_default();
        let mut node = self.flush(&mut cursor);
        let order = then(&keys, &cursor.level.order);
        if limit.is_some() {
            node = self.pick(node, Pick { last: limit, ..Pick::first(cursor.scope.clone(), order.clone()) });
        }
        let order = scope.as_ref().map_or(order.clone(), |scope| then(&self.total_order(scope), &order));
        cursor.level = Arc::new(Level { order, ..Level::clone(&cursor.level) });
        cursor.move_to(node);
        self.kept_records(cursor, reading, scope.as_ref())
    }

    pub(super) fn dedup(&mut self, Input { mut cursor, reading, scope }: Input, dedup: &Dedup) -> Resolved<Sets> {
        let fields: Resolved<Shown> = match &dedup.fields {
            None => self.flat_values(&cursor.level.record.clone()),
            Some(fields) => self
                .each(fields, |this, field| Ok((this.text(field.span), this.column(&mut cursor, "dedup_key", field)?))),
        };
        let order = then(&self.order(&mut cursor, &dedup.order_by).unwrap_or_default(), &cursor.level.order);
        let fields: Shown =
            fields?.into_iter().map(|(name, column)| (name, self.compared(&mut cursor, column))).collect();
        self.rebase(&mut cursor);
        let apart = self.take_nulls(&mut cursor, &fields, dedup);
        let partition: Vec<ColumnId> =
            [cursor.scope.clone(), columns(&fields)].concat().into_iter().chain(apart).collect();
        let rows = cursor.node;

        let kept = self.pick(rows, Pick::first(partition.clone(), order.clone()));
        let key = [&cursor.scope[..], &columns(&fields)].concat();
        let facts = self.prover.assume(kept);
        facts.depend_when(&key, &facts.key.clone(), &key);
        if scope.is_none() {
            facts.name_key(key, dedup.span);
        }
        if dedup.strict {
            self.claim_agreement(&cursor, &fields, &partition, kept);
        }
        let duplicates = self.output("duplicates", |this| {
            let rest = this.pick(rows, Pick { first: 2, last: None, ..Pick::first(partition, order) });
            Ok(this.kept_records(cursor.fork(rest), reading, scope.as_ref()))
        })?;
        Ok(Sets {
            outputs: vec![duplicates],
            ..Sets::of(self.kept_records(cursor.fork(kept), reading, scope.as_ref()))
        })
    }

    /// Settles what a NULL in a listed field means. Gives a column that sets such records apart, if they must be.
    fn take_nulls(&mut self, cursor: &mut Cursor, fields: &Shown, dedup: &Dedup) -> Option<ColumnId> {
        let facts = self.prover.facts(cursor.node);
        let nullable: Vec<ColumnId> =
            columns(fields).into_iter().filter(|column| !facts.not_null.contains(*column)).collect();
        if nullable.is_empty() || dedup.nulls == Some(Nulls::Same) || (dedup.fields.is_none() && dedup.nulls.is_none())
        {
            return None;
        }
        let mut node = cursor.node;
        let apart = if dedup.nulls == Some(Nulls::Distinct) {
            let place = self.ordinal(&mut node, &self.total_order(&cursor.level));
            let has_null = any(nullable.iter().map(|column| self.is_null(*column)).collect());
            let alone =
                self.compute(&mut node, "alone", choose(vec![(has_null, self.graph.read(place))], None, Type::Integer));
            Some(alone)
        } else {
            let help = "say `nulls: same` if such records are one, or `nulls: distinct` if each stands alone";
            self.require_values(
                &cursor.level.clone(),
                fields,
                &format!("`{}` tells duplicates by", self.step_name()),
                help,
            );
            node = self.pass(node);
            self.prover.assume(node).add_not_null(&nullable);
            None
        };
        cursor.move_to(node);
        apart
    }

    fn claim_agreement(&mut self, cursor: &Cursor, keys: &Shown, partition: &[ColumnId], kept: NodeId) {
        let (level, name) = (&cursor.level, self.step_name());
        let built_in = |name: &str| matches!(name.rsplit('.').next(), Some("_index" | "_line" | "_file" | "_input"));
        let determined = self.prover.facts(cursor.node).closure(partition, &[]);
        let values: Vec<ColumnId> = level.in_reach().flat_map(|level| level.record.columns()).collect();
        let mut fields = self.shown(level, &values);
        fields.retain(|(name, column)| {
            !built_in(name) && !determined.contains(*column) && self.graph.has(cursor.node, *column)
        });
        let group = listed(&labels(keys));
        let words = Words {
            code: Code::Conflict,
            claim: format!("the records of `{}` with one {group} agree on every field that is used", level.path),
            message: format!("records with the same {group} differ, and `{name}` is `strict`"),
            help: "mend the data, or remove `strict` and say with `order_by` which record wins".to_owned(),
        };
        let hidden: Vec<ColumnId> =
            partition.iter().copied().filter(|column| !columns(keys).contains(column)).collect();
        let keys = [keys.clone(), self.shown(level, &hidden)].concat();
        self.claim(Test::Agreement { rows: cursor.node, keys, fields, kept, words });
    }

    pub(super) fn flower(
        &mut self,
        Input { mut cursor, reading, scope }: Input,
        which: Which,
        order_by: &[Order],
        condition: Option<&Expr>,
    ) -> Arc<Level> {
        if let Some(condition) = condition {
            self.keep_where(&mut cursor, condition);
        }
        let order = then(&self.order(&mut cursor, order_by).unwrap_or_default(), &cursor.level.order);
        let (place, order) = match which {
            Which::Nth(place) => (place, order),
            Which::Last => (1, order.into_iter().map(SortKey::reversed).collect()),
        };
        let rows = self.flush(&mut cursor);
        let picked =
            self.pick(rows, Pick { first: place, last: Some(place), ..Pick::first(cursor.scope.clone(), order) });
        cursor.move_to(picked);
        let Some(scope) = scope else {
            return Arc::new(Level { one_row: true, ..Level::clone(&self.new_set(cursor, reading)) });
        };
        self.part(picked, "", format!("one row of {} per {}", cursor.level.path, scope.path));
        let level = Arc::new(self.shaped(&mut cursor, &reading.shape));
        let alone =
            Level { record: Arc::new(with_enclosing(&level, Some(&scope))), parent: None, ..Level::clone(&level) };
        let adopted = self.adopt(&Arc::new(alone), &scope.identity);
        let on = scope.identity.iter().map(|column| self.equal(*column, adopted.renamed(*column))).collect();
        let node = self.join(scope.node, adopted.node, Join { one_left: true, ..Join::attach(on) });
        self.single_in_scope(node, &adopted.record, &scope)
    }
}
