//! Comparisons, logic, and choices among values.

use grainflow_types::{Type, Value};

use super::{ANY, Function, Nulls, PLAIN, Role, Signature, Sql, Typed, can_fail, coerce, condition, is_value, unify};
use crate::graph::Expr;
use crate::sql::draft::{Draft, chain, holes};
use crate::sql::template::{postgres_type, substitute};

const COMPARISON: Function =
    Function { role: Role::Condition, arity: 2..=2, signature: Signature::By(comparison), ..PLAIN };
const ORDERING: Function = Function { signature: Signature::By(ordering), ..COMPARISON };
const LOGIC: Function = Function { role: Role::Condition, signature: Signature::By(conditions), ..PLAIN };
const CHOICE: Function = Function { nulls: Nulls::Skipped, arity: 1..=ANY, signature: Signature::By(choice), ..PLAIN };

pub static FUNCTIONS: [Function; 19] = [
    Function { name: "=", usage: "a = b", meaning: "Equal.", sql: Sql::Both("{0} = {1}"), ..COMPARISON },
    Function { name: "<>", usage: "a <> b", meaning: "Not equal.", sql: Sql::Both("{0} <> {1}"), ..COMPARISON },
    Function {
        name: "<",
        usage: "a < b",
        meaning: "Less. Text compares by code point, and `false` is less than `true`.",
        sql: Sql::By(|draft| ordered(draft, "{0} < {1}")),
        ..ORDERING
    },
    Function {
        name: "<=",
        usage: "a <= b",
        meaning: "Less or equal.",
        sql: Sql::By(|draft| ordered(draft, "{0} <= {1}")),
        ..ORDERING
    },
    Function {
        name: ">",
        usage: "a > b",
        meaning: "Greater.",
        sql: Sql::By(|draft| ordered(draft, "{0} > {1}")),
        ..ORDERING
    },
    Function {
        name: ">=",
        usage: "a >= b",
        meaning: "Greater or equal.",
        sql: Sql::By(|draft| ordered(draft, "{0} >= {1}")),
        ..ORDERING
    },
    Function {
        name: "between",
        usage: "a [not] between b and c",
        meaning: "`a >= b and a <= c`.",
        nulls: Nulls::Sometimes,
        arity: 3..=3,
        sql: Sql::By(|draft| ordered(draft, "{0} BETWEEN {1} AND {2}")),
        ..ORDERING
    },
    Function {
        name: "in",
        usage: "a [not] in (b, …)",
        meaning: "Equal to one of them. NULL if it is equal to none and one of them is NULL.",
        nulls: Nulls::Sometimes,
        arity: 2..=ANY,
        sql: Sql::By(|draft| format!("{{0}} IN ({})", holes(1..draft.args.len()).join(", "))),
        ..COMPARISON
    },
    Function {
        name: "is not distinct from",
        usage: "a is [not] distinct from b",
        meaning: "Compares, taking two NULLs as equal. Never NULL.",
        nulls: Nulls::Never,
        sql: Sql::By(not_distinct),
        ..COMPARISON
    },
    Function {
        name: "is null",
        usage: "a is [not] null",
        meaning: "Never NULL.",
        nulls: Nulls::Never,
        arity: 1..=1,
        signature: Signature::By(|function, args| Ok(function.of(args, Type::Boolean))),
        sql: Sql::Both("{0} IS NULL"),
        ..COMPARISON
    },
    Function {
        name: "is true",
        usage: "a is [not] true",
        meaning: "Never NULL.",
        nulls: Nulls::Never,
        // On SQLite, TRUE would name a column called `true`.
        sql: Sql::Each { sqlite: "{0} IS 1", postgres: "{0} IS TRUE" },
        ..LOGIC
    },
    Function {
        name: "is false",
        usage: "a is [not] false",
        meaning: "Never NULL.",
        nulls: Nulls::Never,
        sql: Sql::Each { sqlite: "{0} IS 0", postgres: "{0} IS FALSE" },
        ..LOGIC
    },
    Function { name: "not", usage: "not a", meaning: "The opposite.", sql: Sql::By(negation), ..LOGIC },
    Function {
        name: "and",
        usage: "a and b",
        meaning: "`b` is not computed if `a` is false.",
        nulls: Nulls::Sometimes,
        arity: 0..=ANY,
        signature: Signature::By(|function, args| connective(function, args, true)),
        sql: Sql::By(|draft| in_turn(draft, "AND", 0)),
        ..LOGIC
    },
    Function {
        name: "or",
        usage: "a or b",
        meaning: "`b` is not computed if `a` is true.",
        nulls: Nulls::Sometimes,
        arity: 0..=ANY,
        signature: Signature::By(|function, args| connective(function, args, false)),
        sql: Sql::By(|draft| in_turn(draft, "OR", 1)),
        ..LOGIC
    },
    Function {
        name: "coalesce",
        usage: "coalesce(a, …)",
        meaning: "The first that is not NULL. Those after it are not computed.",
        sql: Sql::By(|draft| {
            draft.is_lazy = true;
            nested("coalesce", holes(0..draft.args.len()))
        }),
        ..CHOICE
    },
    Function {
        name: "nullif",
        usage: "nullif(a, b)",
        meaning: "NULL if `a = b`, otherwise `a`.",
        role: Role::First,
        nulls: Nulls::Sometimes,
        arity: 2..=2,
        signature: Signature::By(null_if_equal),
        sql: Sql::Both("nullif({0}, {1})"),
        ..CHOICE
    },
    Function {
        name: "greatest",
        usage: "greatest(a, …)",
        meaning: "The greatest of those that are not NULL.",
        signature: Signature::By(|function, args| choice(function, coerce::sortable(args)?)),
        sql: Sql::By(|draft| extreme(draft, "max", "greatest")),
        ..CHOICE
    },
    Function {
        name: "least",
        usage: "least(a, …)",
        meaning: "The least of those that are not NULL.",
        signature: Signature::By(|function, args| choice(function, coerce::sortable(args)?)),
        sql: Sql::By(|draft| extreme(draft, "min", "least")),
        ..CHOICE
    },
];

fn comparison(function: &'static Function, args: Vec<Expr>) -> Typed {
    Ok(function.of(coerce::comparable(args)?.into_iter().map(coerce::compared).collect(), Type::Boolean))
}

fn ordering(function: &'static Function, args: Vec<Expr>) -> Typed {
    comparison(function, coerce::sortable(args)?)
}

fn null_if_equal(function: &'static Function, args: Vec<Expr>) -> Typed {
    if args.iter().all(|arg| arg.ty != Type::Json) {
        return choice(function, args);
    }
    let args = unify(args)?;
    let value = args.first().cloned();
    super::case(vec![(super::call("=", args)?, Expr::literal(Value::Null, Type::Json))], value)
}

fn conditions(function: &'static Function, args: Vec<Expr>) -> Typed {
    let args = args.into_iter().enumerate().map(|(n, arg)| condition(arg).map_err(|error| error.at(n)));
    Ok(function.of(args.collect::<Result<_, _>>()?, Type::Boolean))
}

fn connective(function: &'static Function, mut args: Vec<Expr>, of_none: bool) -> Typed {
    match args.len() {
        0 => Ok(super::literal(Value::Boolean(of_none))),
        1 => condition(args.remove(0)).map_err(|error| error.at(0)),
        _ => conditions(function, args),
    }
}

fn choice(function: &'static Function, args: Vec<Expr>) -> Typed {
    let mut args = unify(args)?;
    let ty = args.first().map_or(Type::Text, |first| first.ty);
    Ok(if args.len() == 1 { args.remove(0) } else { function.of(args, ty) })
}

fn ordered(draft: &mut Draft, template: &str) -> String {
    substitute(template, &[draft.sortable("{0}", draft.arg_type(0))])
}

fn not_distinct(draft: &mut Draft) -> String {
    match draft.args {
        _ if draft.is_sqlite() => "{0} IS {1}".to_owned(),
        // Postgres can join by equal arrays, but not by IS NOT DISTINCT FROM. They must be of one type.
        [a, b] if draft.is_in_join() && a.as_column().is_some() && b.as_column().is_some() => match (a.ty, b.ty) {
            (Type::Integer | Type::Decimal { .. } | Type::Text, _) => {
                let ty = postgres_type(if a.ty == Type::Integer { b.ty } else { a.ty });
                format!("ARRAY[{{0}}::{ty}] = ARRAY[{{1}}::{ty}]")
            }
            _ => "ARRAY[{0}] = ARRAY[{1}]".to_owned(),
        },
        _ => "{0} IS NOT DISTINCT FROM {1}".to_owned(),
    }
}

/// Spells the common negations as people do.
fn negation(draft: &mut Draft) -> String {
    let operand = |name| draft.args.first().and_then(|arg| arg.as_call(name));
    if let Some([a]) = operand("is null") {
        format!("{} IS NOT NULL", draft.hole(a))
    } else if let Some([a]) = operand("is true") {
        format!("{} IS NOT {}", draft.hole(a), draft.pick("1", "TRUE"))
    } else if let Some([a, b]) = operand("is not distinct from") {
        format!("{} {} {}", draft.hole(a), draft.pick("IS NOT", "IS DISTINCT FROM"), draft.hole(b))
    } else {
        "NOT ({0})".to_owned()
    }
}

/// AND or OR. Where an operand can fail, they are computed from the left until one is `decisive`.
fn in_turn(draft: &mut Draft, operator: &str, decisive: u8) -> String {
    draft.is_lazy = true;
    let args = draft.args;
    let Some(first_unsafe) = args.iter().position(can_fail) else { return chain(holes(0..args.len()), operator) };
    if !draft.is_sqlite() {
        // Postgres keeps the order, except in a condition that its planner can take apart.
        return format!("coalesce({}, NULL)", holes(0..args.len()).join(&format!(" {operator} ")));
    }
    let (left, right) = args.split_at(if first_unsafe + 1 == args.len() { first_unsafe } else { args.len() / 2 });
    let [left, right] = [left, right].map(|half| draft.same_call_of(half));
    format!("CASE WHEN {left} = {decisive} THEN {decisive} ELSE {left} {operator} {right} END")
}

/// An associative function of any number of arguments, within SQLite's limit on them.
fn nested(function: &str, mut args: Vec<String>) -> String {
    while args.len() > 1 {
        let call = |part: &[String]| match part {
            [only] => only.clone(),
            _ => format!("{function}({})", part.join(", ")),
        };
        args = args.chunks(100).map(call).collect();
    }
    args.concat()
}

/// SQLite's `max` and `min` of several arguments are NULL if any of them is.
fn extreme(draft: &mut Draft, sqlite: &str, postgres: &str) -> String {
    let all = holes(0..draft.args.len());
    if !draft.is_sqlite() {
        return substitute(&format!("{postgres}({})", all.join(", ")), &[draft.sortable("{0}", draft.ty)]);
    }
    let filled = |hole: &String, arg, with: &str| match is_value(arg) {
        true => hole.clone(),
        false => format!("coalesce({hole}, {with})"),
    };
    match draft.args.iter().position(is_value) {
        Some(known) => {
            nested(sqlite, all.iter().zip(draft.args).map(|(hole, arg)| filled(hole, arg, &all[known])).collect())
        }
        None if all.len() == 2 => format!("coalesce({sqlite}({{0}}, {{1}}), {{0}}, {{1}})"),
        None => format!("(WITH _each(v) AS (VALUES ({})) SELECT {sqlite}(v) FROM _each)", all.join("), (")),
    }
}
