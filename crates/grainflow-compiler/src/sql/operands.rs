//! Puts operands into a template, so that the SQL stays linear in size and means the same on both engines.

use grainflow_types::Value;

use super::draft::{Draft, Extra, Needs, Steps};
use super::expr::Place;
use super::template::{Token, literal_text, render_expr, substitute, tokens};
use crate::functions::{self, Function, Nulls, fails_by_itself};
use crate::graph::{Expr, ExprKind};
use crate::script::Dialect;

/// The parser of SQLite 3.40 has a stack of 100, and the statement around an expression takes its share.
const PARSER_STACK: usize = 52;

/// An expression's SQL, and what is known of it.
#[derive(Clone, Default)]
pub(super) struct Operand {
    pub sql: String,
    fails: bool,
    /// A planner cannot make a constant of it.
    varies: bool,
    /// A column or a literal.
    is_leaf: bool,
    is_null: bool,
}

/// Renders one whole expression.
pub(super) struct Assembly<'a> {
    dialect: Dialect,
    needs: &'a mut Needs,
    place: &'a Place<'a>,
    /// Parts that lay too deep for SQLite's parser. Each is named where it stood, and computed there.
    lifted: Vec<String>,
}

impl<'a> Assembly<'a> {
    pub fn new(dialect: Dialect, needs: &'a mut Needs, place: &'a Place<'a>) -> Self {
        Assembly { dialect, needs, place, lifted: Vec::new() }
    }

    pub fn whole(mut self, expr: &Expr) -> String {
        let sql = self.operand(expr).sql;
        self.with_lifted(sql)
    }

    /// Fills a template whose one operand is SQL already.
    pub fn around(mut self, template: &str, sql: String) -> String {
        let operand =
            Operand { is_leaf: tokens(&sql).len() <= 3 && !sql.contains('('), varies: true, sql, ..Operand::default() };
        let sql = self.fill(template, vec![Some(operand)], false);
        self.with_lifted(sql)
    }

    fn with_lifted(self, sql: String) -> String {
        if self.lifted.is_empty() { sql } else { format!("(WITH {} SELECT {sql})", self.lifted.join(", ")) }
    }

    fn operand(&mut self, expr: &Expr) -> Operand {
        functions::deeper(|| match &expr.kind {
            ExprKind::Column(column) => {
                let sql = render_expr(self.dialect, &(self.place.column)(*column));
                Operand { is_leaf: !sql.contains('(') || sql.ends_with('"'), varies: true, sql, ..Operand::default() }
            }
            ExprKind::Literal(_) if self.dialect == Dialect::Sqlite && fails_by_itself(expr) => {
                let sql = Draft::new(self.dialect, &[], expr.ty, self.place.site, Needs::default()).overflow();
                Operand { sql, fails: true, ..Operand::default() }
            }
            ExprKind::Literal(value) => {
                let sql = literal_text(self.dialect, value, expr.ty);
                Operand { sql, is_leaf: true, is_null: *value == Value::Null, ..Operand::default() }
            }
            ExprKind::Call(function, args) => self.call(function, args, expr),
            ExprKind::Case { branches, otherwise } => {
                let operands: Vec<_> = expr.operands().into_iter().map(|operand| self.operand(operand)).collect();
                let whens: String =
                    (0..branches.len()).map(|n| format!(" WHEN {{{}}} THEN {{{}}}", 2 * n, 2 * n + 1)).collect();
                let rest =
                    if otherwise.is_some() { format!(" ELSE {{{}}}", 2 * branches.len()) } else { String::new() };
                let (fails, varies) = (operands.iter().any(|o| o.fails), operands.first().is_some_and(|o| o.varies));
                let sql = self.fill(&format!("CASE{whens}{rest} END"), operands.into_iter().map(Some).collect(), true);
                Operand { sql, fails, varies, ..Operand::default() }
            }
        })
    }

    /// `whole` is the call, or the call of which this is a part.
    fn call(&mut self, function: &'static Function, args: &[Expr], whole: &Expr) -> Operand {
        let mut draft = Draft::new(self.dialect, args, whole.ty, self.place.site, std::mem::take(self.needs));
        let template = function.template(&mut draft);
        let (is_lazy, extras) = (draft.is_lazy, draft.extras);
        *self.needs = draft.needs;
        let mut operands: Vec<Option<Operand>> = vec![None; args.len() + extras.len()];
        for hole in tokens(&template).iter().filter_map(Token::hole) {
            if let Some(slot @ None) = operands.get_mut(hole) {
                *slot = Some(match hole.checked_sub(args.len()).and_then(|extra| extras.get(extra)) {
                    Some(Extra::Expr(expr)) => self.operand(expr),
                    Some(Extra::Call(part)) => self.call(function, part, whole),
                    None => self.operand(&args[hole]),
                });
            }
        }
        let is_unsafe = fails_by_itself(whole) || template.contains("'error[");
        let fails = is_unsafe || operands.iter().flatten().any(|operand| operand.fails);
        let varies = match function.nulls {
            Nulls::Strict => {
                operands.iter().flatten().any(|o| o.varies)
                    && operands.iter().flatten().all(|o| o.varies || o.is_leaf && !o.is_null)
            }
            _ => operands.iter().flatten().next().is_some() && operands.iter().flatten().all(|o| o.varies),
        };
        let hidden = self.dialect == Dialect::Postgres && fails && hide_constants(&mut operands, is_lazy);
        let sql = self.fill(&template, operands, is_lazy);
        Operand { sql, fails, varies: varies || hidden && function.nulls == Nulls::Strict, ..Operand::default() }
    }

    fn fill(&mut self, template: &str, mut operands: Vec<Option<Operand>>, is_lazy: bool) -> String {
        let sql = self.bound(template, &operands, is_lazy);
        if self.dialect == Dialect::Postgres || parser_stack(&sql) <= PARSER_STACK {
            return sql;
        }
        for operand in operands.iter_mut().flatten().filter(|operand| parser_stack(&operand.sql) > 8) {
            let name = format!("_part{}", self.lifted.len() + 1);
            self.lifted.push(format!("{name} AS (SELECT {})", operand.sql));
            operand.sql = format!("(SELECT * FROM {name})");
        }
        self.bound(template, &operands, is_lazy)
    }

    /// Computes first, and once, each operand that the template would repeat at a cost or might skip.
    fn bound(&self, template: &str, operands: &[Option<Operand>], is_lazy: bool) -> String {
        let uses = uses(template, operands.len());
        let is_sqlite = self.dialect == Dialect::Sqlite;
        let has_partners =
            operands.iter().flatten().filter(|operand| !operand.is_leaf || operand.varies || operand.is_null).count()
                > 1;
        let must_bind = |operand: &Operand, (count, is_certain): (usize, bool)| {
            let is_query = operand.sql.contains("(SELECT ");
            // On Postgres a subquery rules out parallel plans, so more is repeated there.
            let repeats =
                count > 1 && (is_query || operand.sql.len() * (count - 1) > if is_sqlite { 200 } else { 600 });
            // SQLite skips a subquery beside a NULL.
            let skipped = operand.fails && !is_lazy && (!is_certain || is_sqlite && is_query && has_partners);
            !operand.is_leaf && (repeats || skipped)
        };
        let mut prefix = "_".to_owned();
        let free =
            operands.iter().zip(&uses).filter_map(|(operand, uses)| operand.as_ref().filter(|o| !must_bind(o, *uses)));
        let free: Vec<_> = free.map(|operand| operand.sql.to_lowercase()).collect();
        while free.iter().any(|sql| sql.contains(&format!("{prefix}v"))) {
            prefix.push('_');
        }
        let mut values = Vec::new();
        let mut spell = |(operand, uses): (&Option<Operand>, &(usize, bool))| match operand {
            Some(operand) if must_bind(operand, *uses) => {
                values.push((format!("{prefix}v{}", values.len() + 1), operand.sql.clone()));
                format!("{prefix}v{}", values.len())
            }
            operand => operand.as_ref().map(|operand| operand.sql.clone()).unwrap_or_default(),
        };
        let sql = substitute(template, &operands.iter().zip(&uses).map(&mut spell).collect::<Vec<_>>());
        match values.is_empty() {
            true => sql,
            false => Steps::new(values.iter().map(|(name, sql)| (name.as_str(), sql.clone()))).give(self.dialect, &sql),
        }
    }
}

/// Postgres computes constants while it plans: it would fail in a branch that is never taken, and
/// drop what can fail beside a NULL. It does not look into a subquery. Gives whether any was hidden.
fn hide_constants(operands: &mut [Option<Operand>], is_lazy: bool) -> bool {
    let mut any_varies = operands.iter().flatten().any(|operand| operand.varies);
    let mut hidden = false;
    for operand in operands.iter_mut().flatten().filter(|operand| !operand.varies) {
        let is_decisive = is_lazy && matches!(operand.sql.as_str(), "true" | "false");
        if !operand.is_leaf || operand.is_null || is_decisive || !any_varies {
            operand.sql = format!("(SELECT {})", operand.sql);
            (any_varies, hidden) = (true, true);
        }
    }
    hidden
}

/// For each hole: how often the template mentions it, and whether it is sure to compute it.
fn uses(template: &str, count: usize) -> Vec<(usize, bool)> {
    let mut uses = vec![(0, false); count];
    let (mut is_certain, mut depth, mut coalesces) = (true, 0, Vec::new());
    for token in tokens(template) {
        depth += i32::from(token.opens()) - i32::from(token.closes());
        match token.text {
            "coalesce" => coalesces.push(depth + 1),
            "," if coalesces.contains(&depth) => is_certain = false,
            "THEN" | "AND" | "OR" | "IN" | "BETWEEN" | "WITH" | "SELECT" => is_certain = false,
            _ => {}
        }
        if let Some((count, is_computed)) = token.hole().and_then(|hole| uses.get_mut(hole)) {
            *count += 1;
            *is_computed |= is_certain;
        }
    }
    uses
}

/// About how many places of its stack SQLite's parser needs for this.
fn parser_stack(sql: &str) -> usize {
    let tokens = tokens(sql);
    let (mut open, mut deepest) = (vec![0], 0);
    for (place, token) in tokens.iter().enumerate() {
        if token.closes() {
            open.pop();
        } else if token.opens() {
            let before = |back: usize| place.checked_sub(back).and_then(|place| tokens.get(place));
            let is_call = token.text == "(" && before(1).is_some_and(Token::is_operand);
            let own = match tokens.get(place + 1).map_or("", |next| next.text) {
                "SELECT" | "WITH" | "VALUES" => 7,
                _ if token.text == "CASE" => 6,
                _ => {
                    if is_call {
                        3
                    } else {
                        1
                    }
                }
            };
            let waiting =
                before(1 + usize::from(is_call)).is_some_and(|token| token.is_operator() || token.text == ",");
            let depth = open.last().unwrap_or(&0) + own + if waiting { 2 } else { 0 };
            deepest = deepest.max(depth);
            open.push(depth);
        }
    }
    deepest
}
