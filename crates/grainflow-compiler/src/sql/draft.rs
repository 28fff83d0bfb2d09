//! The template of one call while it is being written, and the pieces that templates share.

use std::collections::BTreeSet;
use std::ops::Range;

use grainflow_types::{Code, Type};

use super::template::{postgres_type, quote, substitute};
use super::{postgres, raise, sqlite};
use crate::graph::Expr;
use crate::script::{Dialect, Hazard, Site};

/// What a function needs to write its SQL. In that SQL, `{0}`, `{1}`, … stand for its arguments, as
/// often as it likes: the renderer sees to it that a costly one is computed once.
pub struct Draft<'a> {
    pub dialect: Dialect,
    pub args: &'a [Expr],
    /// The result's type.
    pub ty: Type,
    /// An operand that the template passes over must not be computed, as in `coalesce`.
    pub is_lazy: bool,
    /// What the holes after the arguments' stand for.
    pub(super) extras: Vec<Extra<'a>>,
    site: &'a Site,
    pub(super) needs: Needs,
}

pub(super) enum Extra<'a> {
    Expr(&'a Expr),
    /// The same function, of these arguments.
    Call(&'a [Expr]),
}

/// What the SQL written so far relies on.
#[derive(Default)]
pub(super) struct Needs {
    /// Arrays in JSON columns may be held in the binary form of SQLite 3.51 and later.
    pub binary_json: bool,
    /// The expression is a join's condition.
    pub joins: bool,
    pub hazards: Vec<Hazard>,
    pub functions: BTreeSet<&'static str>,
    /// Statements that must come first, under their comment.
    pub first: Vec<(String, Vec<String>)>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(dialect: Dialect, args: &'a [Expr], ty: Type, site: &'a Site, needs: Needs) -> Self {
        Draft { dialect, args, ty, is_lazy: false, extras: Vec::new(), site, needs }
    }

    pub fn reads_binary_json(&self) -> bool {
        self.needs.binary_json
    }

    pub fn is_in_join(&self) -> bool {
        self.needs.joins
    }

    pub fn is_sqlite(&self) -> bool {
        self.dialect == Dialect::Sqlite
    }

    pub fn pick<T>(&self, sqlite: T, postgres: T) -> T {
        if self.is_sqlite() { sqlite } else { postgres }
    }

    pub fn arg_type(&self, place: usize) -> Type {
        self.args.get(place).map_or(self.ty, |arg| arg.ty)
    }

    /// A hole for an expression that lies deeper than the arguments.
    pub fn hole(&mut self, expr: &'a Expr) -> String {
        self.add(Extra::Expr(expr))
    }

    /// A hole for this same function of some of its arguments, which is the argument itself if there is one.
    pub fn same_call_of(&mut self, args: &'a [Expr]) -> String {
        self.add(if let [only] = args { Extra::Expr(only) } else { Extra::Call(args) })
    }

    fn add(&mut self, extra: Extra<'a>) -> String {
        self.extras.push(extra);
        format!("{{{}}}", self.args.len() + self.extras.len() - 1)
    }

    pub fn quote(&self, text: &str) -> String {
        quote(self.dialect, text)
    }

    pub fn sortable(&self, sql: &str, ty: Type) -> String {
        substitute(sortable(self.dialect, ty), &[sql])
    }

    /// The value that a text spells, as `try_cast` gives it.
    pub fn parse(&mut self, text: &str, ty: Type) -> String {
        let template =
            self.pick::<fn(&mut Draft, Type) -> String>(sqlite::from_text::parse, postgres::from_text::parse);
        substitute(&template(self, ty), &[text])
    }

    /// `condition`, provided that none of these arguments is NULL.
    pub fn when_given(&self, condition: &str, places: &[usize]) -> String {
        let nullable = places.iter().filter(|&&n| self.args.get(n).is_some_and(|arg| !crate::functions::is_value(arg)));
        nullable.fold(condition.to_owned(), |all, place| format!("{all} AND {{{place}}} IS NOT NULL"))
    }

    /// `sql`, unless `condition` is true.
    pub fn unless(&self, condition: &str, error: &str, sql: &str) -> String {
        match sql.strip_prefix("CASE WHEN ").filter(|_| super::template::is_one_case(sql)) {
            Some(branches) => format!("CASE WHEN {condition} THEN {error} WHEN {branches}"),
            None => format!("CASE WHEN {condition} THEN {error} ELSE {sql} END"),
        }
    }

    /// SQL of the result's type that stops the run. `value` is shown where `message` has `{}`.
    pub fn raise(&self, code: Code, message: &str, value: Option<&str>) -> String {
        let place: Vec<_> =
            [&self.site.step, &self.site.field].into_iter().filter(|name| !name.is_empty()).cloned().collect();
        let opening = format!("error[{code}]: {}{}", place.join("."), if place.is_empty() { "" } else { ": " });
        let parts = match (value, message.split_once("{}")) {
            (Some(value), Some((before, after))) => {
                vec![self.quote(&(opening + before)), value.to_owned(), self.quote(after)]
            }
            _ => vec![self.quote(&(opening + message))],
        };
        let parts: Vec<_> = parts.into_iter().filter(|part| part != "''").collect();
        let message = substitute(&holes(0..parts.len()).join(self.pick(" || ", ", ")), &parts);
        let raised = substitute(raise::template(self.dialect), &[message]);
        match self.ty {
            _ if self.is_sqlite() || self.ty.is_number() => raised,
            Type::Text | Type::Boolean => format!("{raised}::{}", postgres_type(self.ty)),
            _ => format!("{raised}::text::{}", postgres_type(self.ty)),
        }
    }

    /// Raises that the result is beyond its type.
    pub fn overflow(&self) -> String {
        let message = match self.ty {
            Type::Integer => "the result is outside 64 bits",
            Type::Float => "the result is outside the range of a float",
            _ => "SQLite computes a decimal to 18 digits",
        };
        self.raise(Code::Overflow, message, None)
    }

    /// Notes that the engine may raise an error of its own here.
    pub fn may_raise_if(&mut self, possible: bool, code: Code) {
        let hazard = Hazard { code, site: self.site.clone() };
        // One field's hazards come together, so looking back a little finds any twin.
        if possible && !self.needs.hazards.iter().rev().take(4).any(|known| *known == hazard) {
            self.needs.hazards.push(hazard);
        }
    }

    /// Notes a function that the stock `sqlite3` lacks.
    pub fn needs_function(&mut self, name: &'static str) {
        self.needs.functions.insert(name);
    }

    /// Has statements run once, before all others.
    pub fn needs_first(&mut self, comment: &str, statements: impl FnOnce() -> Vec<String>) {
        if self.needs.first.iter().all(|(known, _)| known != comment) {
            self.needs.first.push((comment.to_owned(), statements()));
        }
    }
}

/// `{0}` in the form that sorts by code point.
pub(super) fn sortable(dialect: Dialect, ty: Type) -> &'static str {
    if dialect == Dialect::Postgres && ty == Type::Text { "{0} COLLATE \"C\"" } else { "{0}" }
}

pub fn holes(places: Range<usize>) -> Vec<String> {
    places.map(|place| format!("{{{place}}}")).collect()
}

/// Operands joined by an associative operator, in groups that keep within SQLite's limit on depth.
pub fn chain(mut operands: Vec<String>, operator: &str) -> String {
    let joint = format!(" {operator} ");
    while operands.len() > 40 {
        operands = operands.chunks(40).map(|group| format!("({})", group.join(&joint))).collect();
    }
    operands.join(&joint)
}

/// Named values, each computed once from those before it.
///
/// Only the first step may mention a hole, unless the names begin with `_`: a later one would take
/// a column of the same name for the named value.
pub struct Steps {
    names: Vec<String>,
    selects: Vec<String>,
}

impl Steps {
    pub fn new<'a>(values: impl IntoIterator<Item = (&'a str, String)>) -> Self {
        let mut steps = Steps { names: Vec::new(), selects: Vec::new() };
        steps.then(values);
        steps
    }

    /// Adds values, or replaces those of the same names.
    pub fn then<'a>(&mut self, values: impl IntoIterator<Item = (&'a str, String)>) {
        let values: Vec<_> = values.into_iter().collect();
        self.names.retain(|name| values.iter().all(|(new, _)| new != name));
        let computed = values.iter().map(|(name, sql)| format!("{sql} AS {name}"));
        self.selects.push(self.names.iter().cloned().chain(computed).collect::<Vec<_>>().join(", "));
        self.names.extend(values.iter().map(|(name, _)| (*name).to_owned()));
    }

    /// The subquery whose value is `result`.
    pub fn give(self, dialect: Dialect, result: &str) -> String {
        // An offset keeps a planner from copying each value into every use of it.
        let (first_fence, fence) = match dialect {
            Dialect::Sqlite => ("", " LIMIT -1 OFFSET 0"),
            Dialect::Postgres => (" OFFSET 0", " OFFSET 0"),
        };
        if let [only] = self.selects.as_slice() {
            return format!("(SELECT {result} FROM (SELECT {only}{first_fence}) AS _step)");
        }
        let step = |(place, select): (usize, &String)| match place {
            0 => format!("_step1 AS (SELECT {select}{first_fence})"),
            _ => format!("_step{} AS (SELECT {select} FROM _step{place}{fence})", place + 1),
        };
        let steps: Vec<_> = self.selects.iter().enumerate().map(step).collect();
        format!("(WITH {} SELECT {result} FROM _step{})", steps.join(", "), steps.len())
    }
}
