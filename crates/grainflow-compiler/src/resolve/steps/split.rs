//! `filter`, `route` and `validate`: steps that choose records by conditions.

use std::collections::HashSet;
use std::sync::Arc;

use grainflow_types::{Code, Type};

use super::Input;
use crate::diagnostic::{Diagnostic, Span};
use crate::functions;
use crate::grain::Homes;
use crate::graph::{Expr, NodeId, StepId};
use crate::resolve::claims::{Words, spelled_out, unique};
use crate::resolve::cursor::Cursor;
use crate::resolve::level::Level;
use crate::resolve::operators::{all, any, build, choose, integer, not_true, text};
use crate::resolve::record::{Member, Record};
use crate::resolve::sets::Sets;
use crate::resolve::{Resolved, Resolver};
use crate::syntax::{self, Entry, Shape, same_letters};

impl Resolver {
    pub(super) fn filter_step(
        &mut self,
        Input { mut cursor, reading, scope }: Input,
        condition: &syntax::Expr,
    ) -> Arc<Level> {
        self.keep_where(&mut cursor, condition);
        self.kept_records(cursor, reading, scope.as_ref())
    }

    /// A faulty condition keeps every record, so that the steps after it are still checked.
    pub(super) fn keep_where(&mut self, cursor: &mut Cursor, condition: &syntax::Expr) {
        let condition = self.condition(cursor, condition).unwrap_or_else(|_| all(Vec::new()));
        let rows = self.flush(cursor);
        cursor.move_to(self.filter(rows, condition));
    }

    pub(super) fn route(
        &mut self,
        Input { mut cursor, reading, .. }: Input,
        rules: &[Entry],
        all_matches: bool,
        drop_unmatched: bool,
    ) -> Resolved<Sets> {
        if let Some(rule) = rules.iter().find(|rule| same_letters(&rule.name.text, "other")) {
            return self.refuse(
                Diagnostic::error(Code::NameCollision, "every route has an output named `other` already")
                    .label(rule.name.span, "this rule needs another name")
                    .help("leave the rule out: `.other` takes the records that no rule does"),
            );
        }
        let conditions: Vec<Expr> = rules
            .iter()
            .map(|rule| self.condition(&mut cursor, &rule.expr).unwrap_or_else(|_| all(Vec::new())))
            .collect();
        let mut rows = self.flush(&mut cursor);
        // A later rule is not tried on a record that an earlier one took.
        let numbered = conditions.iter().enumerate().map(|(index, condition)| (condition.clone(), integer(index + 1)));
        let first =
            (!all_matches).then(|| self.compute(&mut rows, "rule", choose(numbered.collect(), None, Type::Integer)));
        let mut outputs = Vec::new();
        for (index, (rule, condition)) in rules.iter().zip(&conditions).enumerate() {
            outputs.push(self.output(&rule.name.text, |this| {
                let taken =
                    first.map_or(condition.clone(), |first| build("=", [this.graph.read(first), integer(index + 1)]));
                let node = this.filter(rows, taken);
                this.prover.assume(node).restrict(condition);
                Ok(this.new_set(cursor.fork(node), reading))
            })?);
        }
        let untaken = first.map_or_else(|| not_true(any(conditions)), |first| self.is_null(first));
        let mut rest = rows;
        let other = self.output("other", |this| {
            rest = this.filter(rows, untaken);
            Ok(this.new_set(cursor.fork(rest), reading))
        })?;
        if !drop_unmatched {
            let name = self.step_name();
            let words = Words {
                code: Code::NoMatch,
                claim: format!("every record matches a rule of `{name}`"),
                message: format!("a record matches no rule of `{name}`, and would be lost"),
                help: format!("add a rule, give `{name}.other` a target, or say `unmatched: drop`"),
            };
            let read = cursor.reads.iter().filter_map(|(span, value)| Some((self.text(*span), value.as_column()?)));
            let shown = unique(read.chain(self.whereabouts(&cursor.level)).collect());
            self.guard_rows(rest, shown, &cursor.level.order, words).unless_read = Some(other.1);
        }
        outputs.push(other);
        Ok(Sets { outputs, ..Sets::default() })
    }

    pub(super) fn validate(&mut self, Input { mut cursor, reading, .. }: Input, rules: &[Entry]) -> Resolved<Sets> {
        let mut checked = Vec::new();
        for rule in rules {
            cursor.reads.clear();
            let condition = self.condition(&mut cursor, &rule.expr).unwrap_or_else(|_| all(Vec::new()));
            let verdict = functions::can_fail(&condition)
                .then(|| self.define(&mut cursor, &rule.name.text, condition.clone(), rule.expr.span));
            let holds = verdict.map_or(condition.clone(), |verdict| self.graph.read(verdict));
            checked.push(Rule { name: &rule.name.text, condition, holds, reads: cursor.reads.clone() });
        }
        let rows = self.flush(&mut cursor);
        let sound = all(checked.iter().map(|rule| rule.holds.clone()).collect());
        let mut failing = rows;
        let rejected = self.output("rejected", |this| {
            failing = this.filter(rows, not_true(sound.clone()));
            let mut node = failing;
            let reason = this.compute(&mut node, "_reason", failed_rules(&checked, ", ", |rule| text(rule.name)));
            this.prover.settle(reason, Homes::of(cursor.level.home()));
            let mut cursor = cursor.fork(node);
            let mut record = Record::clone(&cursor.level.record);
            record.set(Member::value("_reason", reason));
            cursor.set_record(record);
            let level = this.new_set(cursor, reading);
            // The step's `fields` shape the sound records too, so they cannot ask for the reason.
            let mut record = Record::clone(&level.record);
            if matches!(reading.shape, Shape::Fields(_)) {
                record.set(Member::value("_reason", reason));
            }
            Ok(level.with_record(record))
        })?;
        let passing = self.filter(rows, sound);
        checked.iter().for_each(|rule| self.prover.assume(passing).restrict(&rule.condition));
        self.guard_rules(&cursor.level, failing, &checked, rejected.1, passing);
        Ok(Sets { outputs: vec![rejected], ..Sets::of(self.new_set(cursor.fork(passing), reading)) })
    }

    fn guard_rules(
        &mut self,
        level: &Arc<Level>,
        mut failing: NodeId,
        rules: &[Rule],
        rejected: StepId,
        passing: NodeId,
    ) {
        let explained = |rule: &Rule| {
            let mut seen = HashSet::new();
            let reads = rule
                .reads
                .iter()
                .map(|(span, value)| (self.text(*span), value))
                .filter(|(name, _)| seen.insert(name.clone()));
            let values: Vec<Expr> = reads
                .map(|(name, value)| build("||", [text(&format!("{name} is ")), spelled_out(value.clone())]))
                .collect();
            match values.is_empty() {
                true => text(rule.name),
                false => build(
                    "concat",
                    [
                        text(&format!("{} (", rule.name)),
                        build("concat_ws", [vec![text(", ")], values].concat()),
                        text(")"),
                    ],
                ),
            }
        };
        let failed = failed_rules(rules, "; ", explained);
        let failed = self.compute(&mut failing, "failed", failed);
        let name = self.step_name();
        let words = Words {
            code: Code::RuleFailed,
            claim: format!("every record of `{}` passes the rules of `{name}`", level.path),
            message: format!("a record of `{}` breaks a rule of `{name}`", level.path),
            help: format!("mend the data, or give `{name}.rejected` a target to set such records aside"),
        };
        let shown = [self.whereabouts(level), vec![("failed".to_owned(), failed)]].concat();
        let claim = self.guard_rows(failing, shown, &level.order, words);
        (claim.unless_read, claim.settles) = (Some(rejected), Some(passing));
    }
}

struct Rule<'a> {
    name: &'a str,
    condition: Expr,
    /// The condition, or the column that holds it.
    holds: Expr,
    reads: Vec<(Span, Expr)>,
}

/// What `describe` says of each rule that a record fails.
fn failed_rules(rules: &[Rule], separator: &str, describe: impl Fn(&Rule) -> Expr) -> Expr {
    let each = rules.iter().map(|rule| choose(vec![(not_true(rule.holds.clone()), describe(rule))], None, Type::Text));
    build("concat_ws", [text(separator)].into_iter().chain(each))
}
