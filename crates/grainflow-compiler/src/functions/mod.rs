//! The function catalogue: each function's signature, its SQL per dialect and its line in the docs.
//!
//! The catalogue is one table, cut into a module per subject. A function's SQL is a template in
//! which `{0}`, `{1}`, … stand for the arguments; [`crate::sql::draft`] fills it.

mod arithmetic;
mod bounds;
mod casts;
mod coerce;
mod date_patterns;
mod json;
mod letters;
mod like;
mod logic;
mod manual;
mod math;
mod person;
mod reductions;
mod regex;
mod text;
mod time;

use std::fmt;
use std::ops::RangeInclusive;

use grainflow_types::{Code, Type, Value, nearest};

pub(crate) use bounds::{SQLITE_DIGITS, power_of_ten};
pub(crate) use casts::{decimal_text, unscale};
pub(crate) use coerce::compared;
pub(crate) use json::sqlite_element;
pub use json::{json_lookup, json_part, packed, unpacked};
pub use letters::{lower_letter, upper_letter};
pub use manual::manual;
pub(crate) use reductions::reduction_sql;
pub use reductions::{is_reduction, reduction};

use crate::graph::{Expr, ExprKind};
use crate::sql::draft::Draft;

/// Every function that a flow can call, under the heading that the manual gives it.
static CATALOGUE: &[(&str, &[&[Function]])] = &[
    ("Conditions", &[&logic::FUNCTIONS]),
    ("Numbers", &[&arithmetic::FUNCTIONS, &math::FUNCTIONS]),
    ("Text", &[&text::FUNCTIONS, &letters::FUNCTIONS, &person::FUNCTIONS]),
    ("Patterns", &[&like::FUNCTIONS, &regex::FUNCTIONS]),
    ("Dates and times", &[&time::FUNCTIONS, &date_patterns::FUNCTIONS]),
];

/// An operator, a function or a conversion.
pub struct Function {
    /// As [`crate::syntax::Call`] spells it. Conversions are `cast`, `try_cast` and `widen`.
    pub name: &'static str,
    pub role: Role,
    pub nulls: Nulls,
    /// How a call is written, and what it gives: its line in the manual.
    usage: &'static str,
    meaning: &'static str,
    arity: RangeInclusive<usize>,
    signature: Signature,
    /// Whether the call itself, with these arguments and this type, can stop the run.
    fails: fn(&[Expr], Type) -> bool,
    sql: Sql,
}

enum Signature {
    /// The arguments' types, and the result's.
    Fixed(&'static [Type], Type),
    By(fn(&'static Function, Vec<Expr>) -> Typed),
}

enum Sql {
    Both(&'static str),
    Each { sqlite: &'static str, postgres: &'static str },
    By(fn(&mut Draft) -> String),
}

type Typed = Result<Expr, CallError>;

/// What most functions have in common.
const PLAIN: Function = Function {
    name: "",
    role: Role::Value,
    nulls: Nulls::Strict,
    usage: "",
    meaning: "",
    arity: 1..=1,
    signature: Signature::By(|function, _| Err(CallError::unknown(function.name))),
    fails: |_, _| false,
    sql: Sql::Both("{0}"),
};

const ANY: usize = usize::MAX;

/// How a repeating argument bears on the result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The result repeats if any argument does.
    Value,
    /// A comparison or a logical operator: its arguments do not count.
    Condition,
    /// `*`, `/` and `div`: a row's own value makes the result the row's.
    Product,
    /// Only the first argument is a value, as in `nullif`.
    First,
}

/// When the result is NULL.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    /// Exactly when an argument is.
    Strict,
    Never,
    /// Only when every argument is.
    Skipped,
    /// Nothing is known.
    Sometimes,
}

/// A call that does not type-check.
#[derive(Debug, Clone)]
pub struct CallError {
    pub code: Code,
    pub message: String,
    /// The argument at fault, if it is one.
    pub argument: Option<usize>,
    pub help: Option<String>,
}

/// An aggregate or a window function, with its arguments checked.
#[derive(Debug, Clone, PartialEq)]
pub struct Reduction {
    /// `count`, `sum`, `avg`, `min`, `max`, `string_agg`, `bool_and`, `bool_or`, `stddev`, `variance`,
    /// `first`, `last`, `row_number`, `rank`, `dense_rank`, `lag`, `lead` or `fill_down`.
    pub name: &'static str,
    pub args: Vec<Expr>,
    pub distinct: bool,
    pub filter: Option<Expr>,
    pub ty: Type,
}

/// What is expected at a place in a JSON column.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JsonPart {
    Value {
        ty: Type,
        not_null: bool,
    },
    /// A value that may be NULL only if the document is, as in a `one` that is absent.
    RequiredWithin {
        ty: Type,
    },
    /// An object or nothing, as `json`; anything else is `bad-shape`.
    Object,
    /// An array or nothing, as `json`; anything else is `bad-shape`.
    Array,
}

/// A literal as the flow wrote it, with its natural type.
pub fn literal(value: Value) -> Expr {
    let ty = match &value {
        Value::Null | Value::Text(_) => Type::Text,
        Value::Integer(_) => Type::Integer,
        Value::Decimal(number) => bounds::decimal(number.units.unsigned_abs(), number.scale),
        Value::Float(_) => Type::Float,
        Value::Boolean(_) => Type::Boolean,
        Value::Date(_) => Type::Date,
        Value::Timestamp(_) => Type::Timestamp,
    };
    Expr::literal(value, ty)
}

/// Checks a call of a scalar function or an operator.
pub fn call(name: &str, args: Vec<Expr>) -> Result<Expr, CallError> {
    let spelled = ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, known)| known);
    let function = catalogue().find(|function| function.name == spelled).ok_or_else(|| CallError::unknown(name))?;
    CallError::check_arity(name, &function.arity, args.len(), function.usage)?;
    match function.signature {
        Signature::Fixed(params, result) => Ok(function.of(coerce::expect_each(name, args, params)?, result)),
        Signature::By(check) => check(function, args),
    }
}

/// Postgres's other names for the same functions.
const ALIASES: [(&str, &str); 7] = [
    ("substring", "substr"),
    ("btrim", "trim"),
    ("char_length", "length"),
    ("ceiling", "ceil"),
    ("pow", "power"),
    ("mod", "%"),
    ("date_part", "extract"),
];

/// `cast`, or `try_cast` if `lenient`.
pub fn cast(operand: Expr, ty: Type, lenient: bool) -> Result<Expr, CallError> {
    casts::check(operand, ty, lenient)
}

/// A fault's `argument` counts through the conditions and results in the order written.
pub fn case(branches: Vec<(Expr, Expr)>, otherwise: Option<Expr>) -> Result<Expr, CallError> {
    let count = branches.len();
    let (conditions, results): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
    let conditions = conditions.into_iter().enumerate().map(|(n, when)| condition(when).map_err(|e| e.at(2 * n)));
    let conditions = conditions.collect::<Result<Vec<_>, _>>()?;
    let mut results = unify(results.into_iter().chain(otherwise).collect())
        .map_err(|error| CallError { argument: error.argument.map(|n| (2 * n + 1).min(2 * count)), ..error })?;
    let ty = results.first().map_or(Type::Text, |result| result.ty);
    let otherwise = results.split_off(count).pop();
    if count == 0 {
        return Ok(otherwise.unwrap_or_else(|| literal(Value::Null)));
    }
    let branches = conditions.into_iter().zip(results).collect();
    Ok(Expr { ty, kind: ExprKind::Case { branches, otherwise: otherwise.map(Box::new) } })
}

/// Brings expressions to one type without loss, as `case` and `union` do.
pub fn unify(exprs: Vec<Expr>) -> Result<Vec<Expr>, CallError> {
    let (exprs, ty) = coerce::common(exprs)?;
    Ok(exprs.into_iter().map(|expr| coerce::widen(expr, ty)).collect())
}

/// Checks that an expression is a condition.
pub fn condition(expr: Expr) -> Result<Expr, CallError> {
    let expr = coerce::adopt(expr, Type::Boolean)?;
    if expr.ty == Type::Boolean {
        return Ok(expr);
    }
    let example = if expr.ty.is_number() { "x <> 0" } else { "x is not null" };
    Err(CallError::mismatch(format!("a condition must be a boolean, but this is {}", coerce::described(expr.ty)))
        .help(format!("compare it, as in `{example}`")))
}

/// Whether computing this can stop the run.
pub fn can_fail(expr: &Expr) -> bool {
    let mut pending = vec![expr];
    while let Some(expr) = pending.pop() {
        if fails_by_itself(expr) {
            return true;
        }
        pending.extend(expr.operands());
    }
    false
}

/// Whether this can stop the run although its operands do not.
pub(crate) fn fails_by_itself(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Call(function, args) => (function.fails)(args, expr.ty),
        ExprKind::Literal(Value::Decimal(_)) => bounds::outgrows(bounds::units(expr), expr.ty),
        _ => false,
    }
}

/// Runs one level of a walk over an expression, with stack to spare.
pub(crate) fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}

fn catalogue() -> impl Iterator<Item = &'static Function> {
    CATALOGUE.iter().flat_map(|(_, parts)| parts.iter().copied().flatten())
}

fn text_literal(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Literal(Value::Text(text)) => Some(text),
        _ => None,
    }
}

fn integer_literal(expr: &Expr) -> Option<i64> {
    match expr.kind {
        ExprKind::Literal(Value::Integer(number)) => Some(number),
        _ => None,
    }
}

/// Whether this is a literal other than NULL.
pub(crate) fn is_value(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Literal(value) if *value != Value::Null)
}

/// The text of an argument that must be known before the run, such as a pattern.
fn required_text<'a>(args: &'a [Expr], place: usize, what: &str) -> Result<&'a str, CallError> {
    args.get(place).and_then(text_literal).ok_or_else(|| {
        CallError::mismatch(format!("{what} must be a text in quotes"))
            .help("write it out, or make it a parameter")
            .at(place)
    })
}

impl Function {
    fn of(&'static self, args: Vec<Expr>, ty: Type) -> Expr {
        Expr { ty, kind: ExprKind::Call(self, args) }
    }

    /// The template of a call.
    pub(crate) fn template(&self, draft: &mut Draft) -> String {
        match self.sql {
            Sql::Both(text) => text.to_owned(),
            Sql::Each { sqlite, postgres } => draft.pick(sqlite, postgres).to_owned(),
            Sql::By(write) => write(draft),
        }
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl CallError {
    fn new(code: Code, message: impl Into<String>) -> Self {
        CallError { code, message: message.into(), argument: None, help: None }
    }

    fn mismatch(message: impl Into<String>) -> Self {
        CallError::new(Code::TypeMismatch, message)
    }

    fn unknown(name: &str) -> Self {
        let known = catalogue().map(|function| function.name).chain(reductions::names());
        let help = match nearest(name, known.filter(|known| !known.contains(' ') && *known != "negate")) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "the manual lists the functions, in `functions.md`".to_owned(),
        };
        CallError::new(Code::UnknownName, format!("there is no function `{name}`")).help(help)
    }

    fn check_arity(name: &str, arity: &RangeInclusive<usize>, given: usize, usage: &str) -> Result<(), Self> {
        let wanted = match (*arity.start(), *arity.end()) {
            _ if arity.contains(&given) => return Ok(()),
            (1, 1) => "1 argument".to_owned(),
            (least, ANY) => format!("{least} or more arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        Err(CallError::mismatch(format!("`{name}` takes {wanted}, not {given}")).help(format!("write `{usage}`")))
    }

    fn at(self, argument: usize) -> Self {
        CallError { argument: Some(argument), ..self }
    }

    fn help(self, help: impl Into<String>) -> Self {
        CallError { help: Some(help.into()), ..self }
    }
}
