//! How many records a pairing may match: proved, guarded or refused.

use grainflow_types::Code;

use super::pairing::{Paired, Side};
use crate::diagnostic::{Diagnostic, Span};
use crate::grain::matched_facts;
use crate::graph::{ColumnId, Expr, Join, JoinKind};
use crate::plan::PlanJoin;
use crate::resolve::Resolver;
use crate::resolve::claims::{Shown, Words, labels};
use crate::resolve::fixes::{listed, spelled};
use crate::resolve::operators::{all, build, not};
use crate::syntax::{Cardinality, Pairing};

impl Resolver {
    /// Holds a pairing to its cardinality: each "one" is proved, guarded if `expect` states it, or refused.
    /// Gives whether there is one left record at most for a right one, and the reverse.
    pub(super) fn hold(&mut self, paired: &Paired, pairing: &Pairing, default: Cardinality) -> (bool, bool) {
        let expected = pairing.expect.as_ref().map_or(default, |expect| expect.value);
        let one_left = matches!(expected, Cardinality::OneToOne | Cardinality::OneToMany);
        let one_right = matches!(expected, Cardinality::OneToOne | Cardinality::ManyToOne);
        let mut proved = true;
        for (one, side, other) in [(one_right, &paired.right, &paired.left), (one_left, &paired.left, &paired.right)] {
            if one && !side.unique && !paired.faulty {
                proved = false;
                match pairing.expect {
                    Some(_) => self.guard_one(side, other, &paired.on),
                    None => self.incomplete(paired, side, other, pairing),
                }
            }
        }
        let (one_left, one_right) = (one_left || paired.left.unique, one_right || paired.right.unique);
        let count = |one| if one { "one" } else { "many" };
        self.about(self.step()).join =
            Some(PlanJoin { kind: format!("{}-to-{}", count(one_left), count(one_right)), proved });
        (one_left, one_right)
    }

    /// No record of `other` may match several of `side`. Duplicates that nothing matches do no harm.
    fn guard_one(&mut self, side: &Side, other: &Side, on: &[Expr]) {
        let (many, one) = (&side.level.path, &other.level.path);
        let words = Words {
            code: Code::DuplicateKey,
            claim: format!("no record of `{one}` matches several of `{many}`"),
            message: format!("in `{}`, a record of `{one}` matches several of `{many}`", self.step_name()),
            help: format!("complete `on`, keep one record of each with a `dedup` step on `{many}`, or change `expect`"),
        };
        let join = Join::new(JoinKind::Semi, on.to_vec());
        let (pairs, rest) = join.equalities(self.graph.columns_of(side.node));
        let keys: Option<Vec<ColumnId>> = pairs.iter().map(|(_, own)| own.as_column()).collect();
        let repeated = match keys.filter(|_| rest.is_empty()) {
            Some(keys) => {
                let shown = self.shown(&side.level, &keys);
                let (node, grouped, count) = self.repeated(side.node, &[], &shown);
                let mut on = on.to_vec();
                let after = |column| {
                    shown.iter().position(|(_, key)| *key == column).map(|index| self.graph.read(grouped[index].1))
                };
                on.iter_mut().for_each(|condition| condition.substitute(&after));
                (self.join(node, other.node, Join::new(JoinKind::Semi, on)), grouped, count)
            }
            None => {
                let matches = self.join(other.node, side.node, Join::new(JoinKind::Inner, on.to_vec()));
                self.repeated(matches, &other.level.identity, &other.shown)
            }
        };
        self.guard_repeated(repeated, words);
    }

    /// Every record of `side` must match one of `other`. With `but_nulls`, one with a NULL in `on` need not.
    pub(super) fn guard_matched(&mut self, side: &Side, other: &Side, on: &[Expr], but_nulls: bool, help: &str) {
        let nullable = if but_nulls { self.nullable_operands(side, on) } else { Vec::new() };
        let filled: Vec<Expr> = nullable.into_iter().map(|operand| not(build("is null", [operand]))).collect();
        let rows = if filled.is_empty() { side.node } else { self.filter(side.node, all(filled)) };
        let lonely = self.join(rows, other.node, Join::new(JoinKind::Anti, on.to_vec()));
        let (own, theirs) = (&side.level.path, &other.level.path);
        let words = Words {
            code: Code::NoMatch,
            claim: format!("every record of `{own}` has a match in `{theirs}`"),
            message: format!("in `{}`, a record of `{own}` has no match in `{theirs}`", self.step_name()),
            help: help.to_owned(),
        };
        self.guard_values(lonely, &side.shown, words);
    }

    /// The values that one side gives to `on`, as far as they can be NULL.
    pub(super) fn nullable_operands(&self, side: &Side, on: &[Expr]) -> Vec<Expr> {
        let (own, facts) = (self.graph.columns_of(side.node), self.prover.facts(side.node));
        let (mut pending, mut found): (Vec<&Expr>, _) = (on.iter().rev().collect(), Vec::new());
        while let Some(expr) = pending.pop() {
            let read = expr.columns();
            if !own.contains_all(&read) {
                pending.extend(expr.operands().into_iter().rev());
            } else if !(read.is_empty() || facts.never_null(expr) || found.contains(expr)) {
                found.push(expr.clone());
            }
        }
        found
    }

    fn incomplete(&mut self, paired: &Paired, side: &Side, other: &Side, pairing: &Pairing) {
        let (many, one, step) = (&side.level.path, &other.level.path, self.about(self.step()).kind);
        let covered = matched_facts(self.prover.facts(side.node), self.graph.columns_of(side.node), &paired.written);
        let lacking = |key: &(Shown, Span)| -> Shown {
            key.0.iter().filter(|(_, column)| !covered.contains(*column)).cloned().collect()
        };
        let keys = self.spelled_keys(&side.level.with_node(side.node));
        let built_in = |missing: &Shown| missing.iter().any(|(name, _)| name.starts_with('_'));
        let closest = keys.iter().min_by_key(|key| (built_in(&lacking(key)), lacking(key).len()));
        let mut diagnostic = Diagnostic::error(
            Code::IncompleteJoin,
            format!("this {step} can match one record of `{one}` with several of `{many}`"),
        );
        diagnostic = match closest {
            Some(key) => {
                let missing = labels(&lacking(key));
                let verb = if missing.len() == 1 { "is" } else { "are" };
                let diagnostic = diagnostic
                    .label(pairing.on.span, format!("{} {verb} missing", listed(&missing)))
                    .label(key.1, format!("`{many}` has one row per {}", listed(&labels(&key.0))));
                let both_have = |name: &String| {
                    !name.starts_with('_') && other.level.in_reach().any(|level| level.record.named(name).is_some())
                };
                match pairing.on.value.last().filter(|_| missing.iter().all(both_have)) {
                    Some(last) => {
                        let names: Vec<String> = missing.iter().map(|name| spelled(name)).collect();
                        diagnostic
                            .fix("join on the whole key", self.add_item(pairing.on.span, last.span, &names.join(", ")))
                    }
                    None => diagnostic.help(format!(
                        "add a condition such as `{many}.{} = …` to `on`, or `dedup` `{many}` first",
                        missing.first().map_or("", String::as_str)
                    )),
                }
            }
            None => diagnostic
                .label(pairing.on.span, format!("no key of `{many}` is known"))
                .label(side.level.span, "these records have no `key`")
                .help(format!("declare the `key` of `{many}`, or make one with a `dedup` or `aggregate` step")),
        };
        let stated = if step == "nest" { "one-to-many" } else { "many-to-one" };
        diagnostic = diagnostic.fix(
            "if each has one match at most, say so, and the run verifies it",
            self.add_option(&format!("expect: {stated}")),
        );
        self.report(diagnostic.note(match step {
            "lookup" => "to take one of several matches, say which with `order_by`".to_owned(),
            "join" if other.unique => "if the rows are meant to multiply, say `expect: one-to-many`".to_owned(),
            _ => "if the rows are meant to multiply, say `expect: many-to-many`".to_owned(),
        }));
    }
}
