//! Functions of numbers.

use grainflow_types::{Code, Type, Value};

use super::bounds::{self, SQLITE_DIGITS, magnitudes, outgrows, power_of_ten};
use super::{CallError, Function, PLAIN, Signature, Sql, Typed, coerce, integer_literal};
use crate::graph::{Expr, ExprKind};
use crate::sql::draft::Draft;
use crate::sql::sqlite::digits;
use crate::sql::template::substitute;

pub static FUNCTIONS: [Function; 7] = [
    Function {
        name: "abs",
        usage: "abs(x)",
        meaning: "Without its sign.",
        signature: Signature::By(|function, args| {
            let args = coerce::numbers("abs", args)?;
            let ty = args[0].ty;
            Ok(function.of(args, ty))
        }),
        fails: abs_fails,
        sql: Sql::By(|draft| {
            draft.may_raise_if(abs_fails(draft.args, draft.ty), Code::Overflow);
            if draft.ty == Type::Integer { draft.pick("abs({0})", "abs({0}::bigint)") } else { "abs({0})" }.to_owned()
        }),
        ..PLAIN
    },
    Function {
        name: "sign",
        usage: "sign(x)",
        meaning: "The integer -1, 0 or 1.",
        signature: Signature::By(|function, args| Ok(function.of(coerce::numbers("sign", args)?, Type::Integer))),
        sql: Sql::Each { sqlite: "sign({0})", postgres: "sign({0})::integer" },
        ..PLAIN
    },
    Function {
        name: "round",
        usage: "round(x [, places])",
        meaning: "A decimal of so many places, 0 by default, with halves away from zero. A float is taken to 15 \
                  digits first. `places` is a literal, and may be negative.",
        arity: 1..=2,
        signature: Signature::By(check_round),
        fails: round_fails,
        sql: Sql::By(round),
        ..PLAIN
    },
    Function {
        name: "floor",
        usage: "floor(x)",
        meaning: "The nearest whole number that is not greater.",
        signature: Signature::By(check_whole),
        sql: Sql::By(|draft| whole(draft, "floor", "{0} / {1} - ({0} % {1} < 0)")),
        ..PLAIN
    },
    Function {
        name: "ceil",
        usage: "ceil(x)",
        meaning: "The nearest whole number that is not less.",
        signature: Signature::By(check_whole),
        sql: Sql::By(|draft| whole(draft, "ceil", "{0} / {1} + ({0} % {1} > 0)")),
        ..PLAIN
    },
    Function {
        name: "power",
        usage: "power(x, y)",
        meaning: "A float. `bad-value` where there is no such real number.",
        arity: 2..=2,
        signature: Signature::Fixed(&[Type::Float, Type::Float], Type::Float),
        fails: |_, _| true,
        sql: Sql::By(power),
        ..PLAIN
    },
    Function {
        name: "sqrt",
        usage: "sqrt(x)",
        meaning: "A float. `bad-value` for a negative number.",
        signature: Signature::Fixed(&[Type::Float], Type::Float),
        fails: |_, _| true,
        sql: Sql::By(|draft| {
            draft.unless("{0} < 0", &draft.raise(Code::BadValue, "{} has no square root", Some("{0}")), "sqrt({0})")
        }),
        ..PLAIN
    },
];

fn abs_fails(args: &[Expr], ty: Type) -> bool {
    ty == Type::Integer && args.iter().any(|arg| outgrows(bounds::units(arg), ty))
}

fn check_round(function: &'static Function, args: Vec<Expr>) -> Typed {
    let args = coerce::numbers("round", args)?;
    let most = i64::from(Type::MAX_PRECISION);
    if args.get(1).is_some_and(|places| integer_literal(places).is_none_or(|n| !(-most..=most).contains(&n))) {
        let message = format!("the places must be a whole number from -{most} to {most}, written out");
        return Err(CallError::mismatch(message).help("they give the result its type, as in `round(x, 2)`").at(1));
    }
    let ty = bounds::decimal(rounded_units(&args), places(&args).max(0) as u8);
    Ok(function.of(args, ty))
}

fn places(args: &[Expr]) -> i8 {
    args.get(1).and_then(integer_literal).unwrap_or(0) as i8
}

fn rounded_units(args: &[Expr]) -> u128 {
    let (number, places) = (&args[0], places(args));
    let ty = Type::Decimal { precision: Type::MAX_PRECISION, scale: places.max(0) as u8 };
    let units = match number.ty {
        Type::Float => ((magnitudes(number).most * 1.001 * 10f64.powi(ty.scale().into())) as u128).saturating_add(1),
        _ => bounds::rescaled(bounds::units(number), number.ty.scale(), ty),
    };
    if places < 0 { units.saturating_add(power_of_ten(places.unsigned_abs())) } else { units }
}

fn round_fails(args: &[Expr], ty: Type) -> bool {
    let only_shrinks = args[0].ty.is_exact() && (0..args[0].ty.scale() as i8).contains(&places(args));
    !only_shrinks && outgrows(rounded_units(args), ty)
}

fn round(draft: &mut Draft) -> String {
    let (from, places) = (draft.arg_type(0), places(draft.args));
    if !draft.is_sqlite() {
        let number = if matches!(from, Type::Decimal { .. }) { "{0}" } else { "{0}::numeric" };
        return format!("round({number}, {places})");
    }
    let mut sql = match from {
        Type::Float => digits::of_float(draft, "{0}", places),
        _ => rescale(i16::from(places) - i16::from(from.scale())),
    };
    if places < 0 {
        sql = substitute(&rescale(-i16::from(places)), &[sql]);
    }
    if round_fails(draft.args, draft.ty) { digits::within_limit(draft, &sql) } else { sql }
}

/// SQLite: the scaled integer `{0}` with so many more places or, rounded, so many fewer.
pub fn rescale(more: i16) -> String {
    let digits = more.unsigned_abs().min(Type::MAX_PRECISION.into()) as u8;
    let factor = power_of_ten(digits);
    match more {
        0 => "{0}".to_owned(),
        1.. if digits > SQLITE_DIGITS => format!("CASE {{0}} WHEN 0 THEN 0 ELSE {{0}} * {factor} END"),
        1.. => format!("{{0}} * {factor}"),
        _ if digits > SQLITE_DIGITS + 1 => "{0} * 0".to_owned(),
        // Adding the half first could overflow.
        _ if digits == SQLITE_DIGITS + 1 => format!("{{0}} / {}", factor / 2),
        _ => format!("{{0}} / {factor} + {{0}} % {factor} / {}", factor / 2),
    }
}

fn check_whole(function: &'static Function, args: Vec<Expr>) -> Typed {
    let mut args = coerce::numbers(function.name, args)?;
    let ty = match args[0].ty {
        Type::Float => Type::Float,
        ty if ty.scale() == 0 => return Ok(args.remove(0)),
        ty => bounds::decimal(bounds::rescaled(bounds::units(&args[0]), ty.scale(), Type::Integer), 0),
    };
    Ok(function.of(args, ty))
}

fn whole(draft: &mut Draft, name: &str, of_scaled: &str) -> String {
    match draft.arg_type(0) {
        Type::Decimal { scale, .. } if draft.is_sqlite() => {
            substitute(of_scaled, &["{0}", &power_of_ten(scale).min(i64::MAX as u128).to_string()])
        }
        _ => format!("{name}({{0}})"),
    }
}

fn power(draft: &mut Draft) -> String {
    let mut sql = "power({0}, {1})".to_owned();
    if draft.is_sqlite() {
        sql = draft.unless(&format!("abs({sql}) = 9e999 OR {sql} = 0 AND {{0}} <> 0"), &draft.overflow(), &sql);
    } else {
        draft.may_raise_if(true, Code::Overflow);
    }
    let is_count = |arg: &Expr| matches!(arg.kind, ExprKind::Literal(Value::Float(y)) if y >= 0.0 && y.fract() == 0.0);
    if draft.args.get(1).is_some_and(is_count) {
        return sql;
    }
    let error = draft.raise(Code::BadValue, "{} has no real power of this exponent", Some("{0}"));
    draft.unless("{0} = 0 AND {1} < 0 OR {0} < 0 AND {1} <> floor({1})", &error, &sql)
}
