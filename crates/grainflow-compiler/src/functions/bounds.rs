//! How large a number can get. It gives decimals their precision, and shows which checks are needless.

use grainflow_types::{Type, Value};

use super::{deeper, text_literal};
use crate::graph::{Expr, ExprKind};

/// The digits of a decimal that SQLite's scaled integers hold.
pub const SQLITE_DIGITS: u8 = 18;

/// No text on either engine has more characters.
pub const LONGEST_TEXT: i64 = 1 << 30;

pub fn power_of_ten(digits: u8) -> u128 {
    10u128.saturating_pow(digits.into())
}

/// The narrowest decimal that holds so many units.
pub fn decimal(units: u128, scale: u8) -> Type {
    let digits = units.checked_ilog10().map_or(1, |log| log as u8 + 1);
    Type::Decimal { precision: digits.max(scale).min(Type::MAX_PRECISION), scale }
}

/// Whether so many units are more than both engines compute in this type.
pub fn outgrows(units: u128, ty: Type) -> bool {
    match ty {
        Type::Integer => units > i64::MAX as u128,
        _ => units >= power_of_ten(SQLITE_DIGITS),
    }
}

/// The greatest magnitude of an exact number, in units of its last place.
pub fn units(expr: &Expr) -> u128 {
    let by_type = match expr.ty {
        Type::Decimal { precision, .. } => power_of_ten(precision) - 1,
        Type::Boolean => 1,
        _ => 1 << 63,
    };
    let known = match &expr.kind {
        ExprKind::Literal(Value::Null) => 0,
        ExprKind::Literal(Value::Integer(number)) => rescaled(number.unsigned_abs().into(), 0, expr.ty),
        ExprKind::Literal(Value::Decimal(number)) => rescaled(number.units.unsigned_abs(), number.scale, expr.ty),
        ExprKind::Literal(_) | ExprKind::Column(_) => by_type,
        ExprKind::Call(function, args) => deeper(|| result_units(function.name, args, expr.ty)),
        ExprKind::Case { branches, otherwise } => {
            deeper(|| branches.iter().map(|(_, then)| then).chain(otherwise.as_deref()).map(units).max().unwrap_or(0))
        }
    };
    known.min(by_type)
}

/// As [`units`], for a call whose result has not been checked against its type.
pub fn result_units(name: &str, args: &[Expr], ty: Type) -> u128 {
    match (name, args) {
        ("-", [date, _]) if date.ty == Type::Date => 4_000_000,
        ("+" | "-", [a, b]) => units(a).saturating_add(units(b)),
        ("*", [a, b]) => units(a).saturating_mul(units(b)),
        ("%", [a, b]) => units(a).min(units(b)),
        ("negate" | "abs" | "div" | "nullif", [a, ..]) => units(a),
        ("widen" | "cast", [a]) if a.ty.is_exact() && a.ty.scale() <= ty.scale() || a.ty == Type::Boolean => {
            rescaled(units(a), a.ty.scale(), ty)
        }
        ("coalesce" | "greatest" | "least", _) => args.iter().map(units).max().unwrap_or(0),
        ("length" | "strpos" | "clamp", _) => LONGEST_TEXT as u128,
        ("sign", _) => 1,
        ("extract", [unit, _]) if ty == Type::Integer && text_literal(unit) != Some("epoch") => 9999,
        _ => u128::MAX,
    }
}

/// The units of a number at `ty`'s scale, after any rounding.
pub fn rescaled(units: u128, scale: u8, ty: Type) -> u128 {
    match ty.scale().checked_sub(scale) {
        Some(more) => units.saturating_mul(power_of_ten(more)),
        None => units.div_ceil(power_of_ten(scale - ty.scale())),
    }
}

/// The least and the greatest magnitude that a float has when it is not zero.
#[derive(Debug, Clone, Copy)]
pub struct Magnitudes {
    pub least: f64,
    pub most: f64,
}

const ANY_FLOAT: Magnitudes = Magnitudes { least: 5e-324, most: f64::MAX };

pub fn magnitudes(expr: &Expr) -> Magnitudes {
    match &expr.kind {
        ExprKind::Literal(Value::Float(number)) if *number != 0.0 => {
            Magnitudes { least: number.abs(), most: number.abs() }
        }
        ExprKind::Literal(Value::Float(_) | Value::Null) => Magnitudes { least: 1.0, most: 1.0 },
        _ if expr.ty.is_exact() => {
            let unit = 0.1f64.powi(expr.ty.scale().into());
            Magnitudes { least: unit * 0.999, most: (units(expr) as f64 + 1.0) * unit * 1.001 }
        }
        ExprKind::Call(function, args) => {
            let Magnitudes { least, most } = deeper(|| result_magnitudes(function.name, args));
            Magnitudes { least: least.max(ANY_FLOAT.least), most: most.min(ANY_FLOAT.most) }
        }
        _ => ANY_FLOAT,
    }
}

/// A `least` of zero shows that the call can underflow, and an infinite `most` that it can overflow.
pub fn result_magnitudes(name: &str, args: &[Expr]) -> Magnitudes {
    match (name, args) {
        ("widen" | "cast" | "negate" | "abs" | "nullif", [a, ..]) if a.ty.is_number() => magnitudes(a),
        ("+" | "-" | "*" | "/", [a, b]) => {
            let (a, b) = (magnitudes(a), magnitudes(b));
            match name {
                "*" => Magnitudes { least: a.least * b.least, most: a.most * b.most },
                "/" => Magnitudes { least: a.least / b.most, most: a.most / b.least },
                _ => Magnitudes { least: (a.least.min(b.least) * 1e-17).max(ANY_FLOAT.least), most: a.most + b.most },
            }
        }
        _ => ANY_FLOAT,
    }
}
