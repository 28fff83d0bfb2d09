//! Guards: for each claim that is not proved, the rows that would break it.

use std::sync::Arc;

use grainflow_types::{Code, Type};

use super::Resolver;
use super::fixes::listed;
use super::level::Level;
use super::operators::{any, build, choose, distinct, integer, not, reduction, rising, text};
use crate::functions::{self, Reduction};
use crate::graph::{Aggregate, Check, ColumnId, ColumnSet, Expr, NodeId, Op, Selection, SortKey, StepId};

/// How many offenders a message shows.
const SHOWN: u64 = 5;

pub struct Claim {
    pub step: StepId,
    /// An output that takes the offenders instead, if a target depends on it.
    pub unless_read: Option<StepId>,
    /// A filter that removes nothing once the guard has passed.
    pub settles: Option<NodeId>,
    pub test: Test,
}

pub enum Test {
    Ready(Box<Check>),
    /// The records of each group must agree on those of `fields` that are read from `kept`.
    Agreement {
        rows: NodeId,
        keys: Shown,
        fields: Shown,
        kept: NodeId,
        words: Words,
    },
}

/// Columns, with the names that a message gives them.
pub type Shown = Vec<(String, ColumnId)>;

#[derive(Clone)]
pub struct Words {
    pub code: Code,
    /// What must hold.
    pub claim: String,
    /// What is wrong if it does not.
    pub message: String,
    pub help: String,
}

impl Resolver {
    /// Stops the run if `rows` has any, and shows the first few in this order.
    pub(super) fn guard_rows(&mut self, rows: NodeId, shown: Shown, order: &[SortKey], words: Words) -> &mut Claim {
        let check = self.check(rows, shown, order, words, false);
        self.claim(Test::Ready(Box::new(check)))
    }

    /// Stops the run if `rows` has any, and shows their first few values with how often each occurs.
    pub(super) fn guard_values(&mut self, rows: NodeId, shown: &Shown, words: Words) -> &mut Claim {
        let (node, mut shown, count) = self.counted(rows, &[], shown);
        let order = rising(&columns(&shown));
        let node = if shown.is_empty() { self.more_than(node, count, 0) } else { node };
        shown.push(("occurrences".to_owned(), count));
        let check = self.check(node, shown, &order, words, true);
        self.claim(Test::Ready(Box::new(check)))
    }

    /// The values of `key` that occur more than once, with `shown` as they are afterwards, and their counts.
    pub(super) fn repeated(&mut self, rows: NodeId, key: &[ColumnId], shown: &Shown) -> (NodeId, Shown, ColumnId) {
        let (node, shown, count) = self.counted(rows, key, shown);
        (self.more_than(node, count, 1), shown, count)
    }

    /// Stops the run if `repeated` found anything.
    pub(super) fn guard_repeated(&mut self, (node, mut shown, count): (NodeId, Shown, ColumnId), words: Words) {
        let order = rising(&columns(&shown));
        shown.push(("occurrences".to_owned(), count));
        let check = self.check(node, shown, &order, words, true);
        self.claim(Test::Ready(Box::new(check)));
    }

    /// Guards what is not proved of `key` being a key of the level. Gives rows for which it is one.
    pub(super) fn require_key(&mut self, level: &Arc<Level>, key: &Shown, purpose: &str, help: &str) -> NodeId {
        self.require_values(level, key, purpose, "filter those records out first, or mend the data");
        let ids = columns(key);
        if !self.prover.facts(level.node).is_lax_key(&ids) {
            let repeated = self.repeated(level.node, &[], key);
            self.guard_repeated(repeated, duplicate_key(&level.path, key, purpose, help));
        }
        let node = self.pass(level.node);
        self.prover.assume(node).add_not_null(&ids);
        self.prover.assume(node).add_key(&ids);
        node
    }

    /// Guards against a NULL in those of these fields that can hold one.
    pub(super) fn require_values(&mut self, level: &Arc<Level>, fields: &Shown, purpose: &str, help: &str) {
        let facts = self.prover.facts(level.node);
        let nullable: Shown = fields.iter().filter(|(_, column)| !facts.not_null.contains(*column)).cloned().collect();
        if nullable.is_empty() {
            return;
        }
        let names = labels(&nullable).iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" or ");
        let condition = any(nullable.iter().map(|(_, column)| self.is_null(*column)).collect());
        let rows = self.filter(level.node, condition);
        let words = Words {
            code: Code::NullKey,
            claim: format!("{names} is never NULL in `{}`", level.path),
            message: format!("a record of `{}` has no {names}, which {purpose}", level.path),
            help: help.to_owned(),
        };
        let shown = unique([fields.clone(), self.whereabouts(level)].concat());
        self.guard_rows(rows, shown.clone(), &rising(&columns(&shown)), words);
    }

    /// The check that all the rows with one value of `keys` agree on `fields`.
    pub(super) fn agreement(&mut self, rows: NodeId, keys: &Shown, fields: &Shown, words: Words) -> Check {
        let total = self.count_rows("occurrences");
        let mut values = vec![total.clone()];
        let mut differences = Vec::new();
        for (name, column) in fields {
            let mut count = |word: &str, distinct: bool| {
                let value = self.graph.read(*column);
                let value = if distinct { functions::compared(value) } else { value };
                let call = Reduction { distinct, ..reduction("count", [value], Type::Integer) };
                let counted = self.new_column(&format!("{name}_{word}"), Type::Integer);
                values.push(Aggregate { column: counted, call, order: Vec::new() });
                self.graph.read(counted)
            };
            let (kinds, filled) = (count("values", true), count("filled", false));
            let some_null = not(build("in", [filled, integer(0), self.graph.read(total.column)]));
            differences.push((name, any(vec![build(">", [kinds, integer(1)]), some_null])));
        }
        let (node, grouped) = self.group(rows, &columns(keys), values);
        let mut node = self.filter(node, any(differences.iter().map(|(_, differs)| differs.clone()).collect()));
        let named =
            differences.into_iter().map(|(name, differs)| choose(vec![(differs, text(name))], None, Type::Text));
        let differing = self.compute(&mut node, "differing", build("concat_ws", [text(", ")].into_iter().chain(named)));
        let mut shown: Shown = labels(keys).into_iter().zip(grouped.iter().copied()).collect();
        shown.extend([("differing in".to_owned(), differing), ("occurrences".to_owned(), total.column)]);
        self.check(node, shown, &rising(&grouped), words, true)
    }

    /// The fields by which a person can find one of a level's records.
    pub(super) fn whereabouts(&self, level: &Arc<Level>) -> Shown {
        let key = self.visible_keys(level).into_iter().next().unwrap_or_default();
        let built_in = |name: &str| {
            Some((name.to_owned(), level.in_reach().find_map(|level| level.record.named(name))?.column()?))
        };
        let mut shown: Shown = key.into_iter().chain(built_in("_file")).chain(built_in("_line")).collect();
        if shown.is_empty() {
            let values =
                level.record.flat().into_iter().filter_map(|member| Some((member.name.to_string(), member.column()?)));
            shown.extend(values.filter(|(_, column)| self.graph.column(*column).ty != Type::Json).take(3));
        }
        shown.retain(|(_, column)| self.graph.has(level.node, *column));
        shown
    }

    /// A column under its own name.
    pub(super) fn named(&self, column: ColumnId) -> (String, ColumnId) {
        (self.graph.column(column).name.clone(), column)
    }

    pub(super) fn all_named(&self, columns: impl IntoIterator<Item = ColumnId>) -> Shown {
        columns.into_iter().map(|column| self.named(column)).collect()
    }

    /// Columns under the names that the level gives them.
    pub(super) fn shown(&self, level: &Arc<Level>, columns: &[ColumnId]) -> Shown {
        let name =
            |column: ColumnId| self.name_in(level, column).unwrap_or_else(|| self.graph.column(column).name.clone());
        distinct(columns.to_vec()).into_iter().map(|column| (name(column), column)).collect()
    }

    pub(super) fn claim(&mut self, test: Test) -> &mut Claim {
        let step = self.step();
        self.claims.push_mut(Claim { step, unless_read: None, settles: None, test })
    }

    fn counted(&mut self, rows: NodeId, key: &[ColumnId], shown: &Shown) -> (NodeId, Shown, ColumnId) {
        let count = self.count_rows("occurrences");
        let (node, grouped) = self.group(rows, &[&columns(shown)[..], key].concat(), vec![count.clone()]);
        (
            self.part(node, "counted", "how often each value occurs"),
            labels(shown).into_iter().zip(grouped).collect(),
            count.column,
        )
    }

    fn more_than(&mut self, node: NodeId, count: ColumnId, limit: usize) -> NodeId {
        self.add(Op::Filter(build(">", [self.graph.read(count), integer(limit)])), &[node])
    }

    fn check(&mut self, node: NodeId, mut shown: Shown, order: &[SortKey], words: Words, counted: bool) -> Check {
        let mut node = node;
        if shown.is_empty() {
            shown.push(("records".to_owned(), self.compute(&mut node, "records", text("at least one"))));
        }
        let order = self.sort_keys(node, &[], order);
        let offenders = Selection { order, limit: Some(SHOWN), ..Selection::new(node, self.step(), shown) };
        Check { code: words.code, claim: words.claim, message: words.message, help: words.help, offenders, counted }
    }
}

pub fn duplicate_key(set: &str, key: &Shown, purpose: &str, help: &str) -> Words {
    let names = listed(&labels(key));
    Words {
        code: Code::DuplicateKey,
        claim: format!("no two records of `{set}` have the same {names}"),
        message: format!("several records of `{set}` have the same {names}, which {purpose}"),
        help: help.to_owned(),
    }
}

pub fn columns(shown: &Shown) -> Vec<ColumnId> {
    shown.iter().map(|(_, column)| *column).collect()
}

pub fn labels(shown: &Shown) -> Vec<String> {
    shown.iter().map(|(name, _)| name.clone()).collect()
}

pub fn unique(mut shown: Shown) -> Shown {
    let mut seen = ColumnSet::default();
    shown.retain(|(_, column)| seen.insert(*column));
    shown
}

/// A value as a message spells it.
pub fn spelled_out(value: Expr) -> Expr {
    let spelled = functions::cast(value, Type::Text, false).unwrap_or_else(|_| text("?"));
    build("coalesce", [spelled, text("NULL")])
}
