//! Aggregates and window functions.

use std::ops::RangeInclusive;

use grainflow_types::{Code, Type, Value};

use super::casts::{to_text, unscale};
use super::{CallError, Reduction, bounds, coerce, condition, integer_literal, literal, text_literal, unify};
use crate::graph::{ColumnId, Expr};
use crate::sql::draft::Draft;
use crate::sql::sqlite::MARKS;
use crate::sql::template::substitute;

pub struct Reducer {
    name: &'static str,
    pub usage: &'static str,
    pub meaning: &'static str,
    arity: RangeInclusive<usize>,
    signature: fn(&str, Vec<Expr>) -> Signed,
    sql: fn(&mut Draft, &Clauses) -> String,
}

type Signed = Result<(Vec<Expr>, Type), CallError>;

/// What a call has besides its arguments, as SQL.
struct Clauses<'a> {
    name: &'static str,
    distinct: bool,
    /// For an aggregate whose result depends on the order.
    order: Option<&'a str>,
    /// FILTER and OVER.
    tail: &'a str,
}

const OF_ONE: Reducer = Reducer { name: "", usage: "", meaning: "", arity: 1..=1, signature: same_type, sql: native };
const PLACE: Reducer = Reducer { arity: 0..=0, signature: |_, args| Ok((args, Type::Integer)), ..OF_ONE };
const SPREAD: Reducer =
    Reducer { signature: |name, args| Ok((coerce::expect_each(name, args, &[Type::Float])?, Type::Float)), ..OF_ONE };
const NEIGHBOUR: Reducer = Reducer { arity: 1..=3, signature: check_neighbour, sql: neighbour, ..OF_ONE };
const EXTREME: Reducer = Reducer { signature: |name, args| same_type(name, coerce::sortable(args)?), ..OF_ONE };
const TRUTH: Reducer = Reducer { signature: check_truth, ..OF_ONE };

pub static AGGREGATES: [Reducer; 12] = [
    Reducer {
        name: "count",
        usage: "count(x)",
        meaning: "How many are not NULL. `count(*)` counts the records, and `count(items)` those of a collection.",
        arity: 0..=1,
        ..PLACE
    },
    Reducer {
        name: "sum",
        usage: "sum(x)",
        meaning: "Exact for exact numbers. The sum of nothing is 0.",
        signature: check_sum,
        sql: sum,
        ..OF_ONE
    },
    Reducer {
        name: "avg",
        usage: "avg(x)",
        meaning: "The mean, as a float.",
        signature: |name, args| Ok((coerce::numbers(name, args)?, Type::Float)),
        sql: mean,
        ..OF_ONE
    },
    Reducer {
        name: "min",
        usage: "min(x)",
        meaning: "The least.",
        sql: |d, c| extreme(d, c, "min", "bool_and"),
        ..EXTREME
    },
    Reducer {
        name: "max",
        usage: "max(x)",
        meaning: "The greatest.",
        sql: |d, c| extreme(d, c, "max", "bool_or"),
        ..EXTREME
    },
    Reducer {
        name: "first",
        usage: "first(x)",
        meaning: "The first record's, even if that is NULL.",
        sql: |draft, clauses| clauses.call("first_value", &typed_value(draft)),
        ..OF_ONE
    },
    Reducer {
        name: "last",
        usage: "last(x)",
        meaning: "The last record's, even if that is NULL.",
        sql: |draft, clauses| clauses.call("last_value", &typed_value(draft)),
        ..OF_ONE
    },
    Reducer {
        name: "string_agg",
        usage: "string_agg(x, separator)",
        meaning: "Those that are not NULL, as one text.",
        arity: 2..=2,
        signature: |name, mut args| {
            let separator = coerce::expect(name, args.remove(1), Type::Text).map_err(|error| error.at(1))?;
            Ok((args.into_iter().map(to_text).chain([separator]).collect(), Type::Text))
        },
        sql: string_agg,
    },
    Reducer {
        name: "bool_and",
        usage: "bool_and(condition)",
        meaning: "Whether all that are not NULL are true.",
        sql: |draft, clauses| extreme(draft, clauses, "min", "bool_and"),
        ..TRUTH
    },
    Reducer {
        name: "bool_or",
        usage: "bool_or(condition)",
        meaning: "Whether any is true.",
        sql: |draft, clauses| extreme(draft, clauses, "max", "bool_or"),
        ..TRUTH
    },
    Reducer {
        name: "variance",
        usage: "variance(x)",
        meaning: "The sample variance, as a float; NULL for fewer than two values.",
        sql: variance,
        ..SPREAD
    },
    Reducer {
        name: "stddev",
        usage: "stddev(x)",
        meaning: "Its square root.",
        sql: |draft, clauses| match draft.is_sqlite() {
            true => format!("sqrt({})", variance(draft, clauses)),
            false => variance(draft, clauses),
        },
        ..SPREAD
    },
];

pub static WINDOWS: [Reducer; 6] = [
    Reducer { name: "row_number", usage: "row_number()", meaning: "The record's place, from 1.", ..PLACE },
    Reducer { name: "rank", usage: "rank()", meaning: "The place of the first record that ties with it.", ..PLACE },
    Reducer { name: "dense_rank", usage: "dense_rank()", meaning: "Likewise, without gaps.", ..PLACE },
    Reducer {
        name: "lag",
        usage: "lag(x [, n [, default]])",
        meaning: "The value `n` records earlier, 1 by default, or `default` if there is no such record.",
        ..NEIGHBOUR
    },
    Reducer { name: "lead", usage: "lead(x [, n [, default]])", meaning: "Likewise, later.", ..NEIGHBOUR },
    Reducer { name: "fill_down", usage: "fill_down(x)", meaning: "The latest value that is not NULL.", ..OF_ONE },
];

fn reducer(name: &str) -> Option<&'static Reducer> {
    AGGREGATES.iter().chain(&WINDOWS).find(|reducer| reducer.name == name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    AGGREGATES.iter().chain(&WINDOWS).map(|reducer| reducer.name)
}

/// Whether this names an aggregate or a window function.
pub fn is_reduction(name: &str) -> bool {
    reducer(name).is_some()
}

/// Checks a call of an aggregate or a window function.
pub fn reduction(name: &str, args: Vec<Expr>, distinct: bool) -> Result<Reduction, CallError> {
    let Some(reducer) = reducer(name) else {
        return Err(match super::catalogue().any(|function| function.name == name) {
            true => CallError::new(Code::Syntax, format!("`{name}` is not an aggregate or a window function"))
                .help("only those take `distinct`, `filter`, `order by` and `over`"),
            false => CallError::unknown(name),
        });
    };
    CallError::check_arity(name, &reducer.arity, args.len(), reducer.usage)?;
    if distinct && args.is_empty() {
        return Err(CallError::new(Code::Syntax, "`distinct` needs a value").help("write `count(distinct FIELD)`"));
    }
    let args = if distinct && name == "count" { args.into_iter().map(coerce::compared).collect() } else { args };
    let (args, ty) = (reducer.signature)(name, args)?;
    Ok(Reduction { name: reducer.name, args, distinct, filter: None, ty })
}

/// The template of a call. `tail` holds its FILTER and OVER clauses.
pub fn reduction_sql(draft: &mut Draft, call: &Reduction, order: Option<&str>, tail: &str) -> String {
    let clauses = Clauses { name: call.name, distinct: call.distinct, order, tail };
    reducer(call.name).map_or_else(String::new, |reducer| (reducer.sql)(draft, &clauses))
}

fn same_type(_: &str, args: Vec<Expr>) -> Signed {
    let ty = args[0].ty;
    Ok((args, ty))
}

fn check_truth(_: &str, mut args: Vec<Expr>) -> Signed {
    Ok((vec![condition(args.remove(0)).map_err(|error| error.at(0))?], Type::Boolean))
}

fn check_sum(name: &str, args: Vec<Expr>) -> Signed {
    let args = coerce::numbers(name, args)?;
    let ty = match args[0].ty {
        Type::Decimal { scale, .. } => bounds::decimal(u128::MAX, scale),
        other => other,
    };
    Ok((args, ty))
}

fn check_neighbour(name: &str, mut args: Vec<Expr>) -> Signed {
    let offset = if args.len() > 1 { args.remove(1) } else { literal(Value::Integer(1)) };
    if integer_literal(&offset).is_none_or(|n| n.unsigned_abs() > i32::MAX as u64) {
        let error = CallError::mismatch(format!("the offset of `{name}` must be a whole number, written out"));
        return Err(error.help(format!("write `{name}(x, 2)`, or make it a parameter")).at(1));
    }
    let mut args = unify(args).map_err(|error| CallError { argument: error.argument.map(|n| n * 2), ..error })?;
    args.insert(1, offset);
    same_type(name, args)
}

impl Reduction {
    /// The columns that its arguments and its filter read, once for each mention.
    pub fn columns(&self) -> Vec<ColumnId> {
        self.args.iter().chain(&self.filter).flat_map(Expr::columns).collect()
    }

    /// Whether the result is one of the values that it is given.
    pub fn picks(&self) -> bool {
        matches!(self.name, "min" | "max" | "first" | "last")
    }
}

impl Clauses<'_> {
    fn call(&self, function: &str, args: &str) -> String {
        format!("{function}({}{args}){}", if self.distinct { "DISTINCT " } else { "" }, self.tail)
    }
}

fn native(draft: &mut Draft, clauses: &Clauses) -> String {
    let nothing = if clauses.name == "count" { "*" } else { "" };
    clauses.call(clauses.name, if draft.args.is_empty() { nothing } else { "{0}" })
}

/// Postgres must know the type of what a window function hands on.
fn typed_value(draft: &Draft) -> String {
    let is_untyped = !draft.is_sqlite() && draft.args.first().is_some_and(coerce::is_untyped);
    if is_untyped { "{0}::text" } else { "{0}" }.to_owned()
}

fn sum(draft: &mut Draft, clauses: &Clauses) -> String {
    if draft.is_sqlite() && draft.ty == Type::Float {
        return finite(draft, &clauses.call("total", "{0}"));
    }
    draft.may_raise_if(draft.is_sqlite() || !matches!(draft.ty, Type::Decimal { .. }), Code::Overflow);
    let narrow = if draft.ty == Type::Integer { draft.pick("", "::bigint") } else { "" };
    format!("coalesce({}, 0){narrow}", clauses.call("sum", "{0}"))
}

/// SQLite: a total of floats, which overflows into an infinity or a NULL.
fn finite(draft: &Draft, total: &str) -> String {
    format!("CASE WHEN abs({total}) < 9e999 THEN {total} ELSE {} END", draft.overflow())
}

/// The same steps on both engines give the same last digit.
fn mean(draft: &mut Draft, clauses: &Clauses) -> String {
    let total = match draft.arg_type(0) {
        Type::Float if draft.is_sqlite() => finite(draft, &clauses.call("total", "{0}")),
        ty if draft.is_sqlite() => substitute(&unscale(ty.scale()), &[clauses.call("total", "{0}")]),
        ty => {
            draft.may_raise_if(ty == Type::Float, Code::Overflow);
            format!("({})::float8", clauses.call("sum", "{0}"))
        }
    };
    format!("{total} / {}", clauses.call("count", "{0}"))
}

fn extreme(draft: &mut Draft, clauses: &Clauses, name: &str, of_booleans: &str) -> String {
    match draft.ty {
        _ if draft.is_sqlite() => clauses.call(name, "{0}"),
        Type::Boolean => clauses.call(of_booleans, "{0}"),
        ty => clauses.call(name, &draft.sortable("{0}", ty)),
    }
}

fn string_agg(draft: &mut Draft, clauses: &Clauses) -> String {
    if !draft.is_sqlite() {
        let order = clauses.order.map(|order| format!(" ORDER BY {order}")).unwrap_or_default();
        return clauses.call("string_agg", &format!("{{0}}, {{1}}{order}"));
    }
    // `group_concat` loses track of empty texts, so each value brings its separator along.
    let (mark, separator) = (MARKS[0], draft.args.get(1).and_then(text_literal));
    match separator {
        // With DISTINCT it has no separator but the comma.
        _ if clauses.distinct => {
            let joined = clauses.call("group_concat", &format!("'.' || replace({{0}}, ',', {mark})"));
            format!("replace(replace(substr({joined}, 2), ',.', {{1}}), {mark}, ',')")
        }
        Some(separator) if !separator.is_empty() => {
            format!("substr({}, {})", clauses.call("group_concat", "{1} || {0}, ''"), separator.chars().count() + 1)
        }
        _ => {
            let joined = clauses.call("group_concat", &format!("coalesce({{1}}, '') || {mark} || {{0}}, ''"));
            format!("replace(substr({joined}, instr({joined}, {mark})), {mark}, '')")
        }
    }
}

fn variance(draft: &mut Draft, clauses: &Clauses) -> String {
    if !draft.is_sqlite() {
        draft.may_raise_if(true, Code::Overflow);
        return native(draft, clauses);
    }
    let squares = match clauses.distinct {
        // Two values with one square are still two.
        true => ["max", "min"].map(|side| clauses.call("total", &format!("{side}({{0}}, 0) * {{0}}"))).join(" + "),
        false => clauses.call("total", "{0} * {0}"),
    };
    let (total, count) = (clauses.call("total", "{0}"), clauses.call("count", "{0}"));
    format!("max({} - {total} / {count} * {total}, 0.0) / ({count} - 1)", finite(draft, &squares))
}

fn neighbour(draft: &mut Draft, clauses: &Clauses) -> String {
    let offset = draft.args.get(1).and_then(integer_literal).unwrap_or(1);
    let name = if (clauses.name == "lag") == (offset >= 0) { "lag" } else { "lead" };
    let rest = match (offset.unsigned_abs(), draft.args.len()) {
        (steps, 3) => format!(", {steps}, {{2}}"),
        (1, _) => String::new(),
        (steps, _) => format!(", {steps}"),
    };
    clauses.call(name, &(typed_value(draft) + &rest))
}
