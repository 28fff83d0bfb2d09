//! Conversions from one type to another.

use grainflow_types::{Code, Type, Value, read_value};

use super::bounds::{self, outgrows, power_of_ten};
use super::coerce::{self, described, is_moment};
use super::{CallError, Function, Nulls, PLAIN, Sql, Typed, arithmetic, math};
use crate::graph::{Expr, ExprKind};
use crate::sql::draft::Draft;
use crate::sql::sqlite::digits;
use crate::sql::template::{postgres_type, substitute};

pub static CAST: Function = Function {
    name: "cast",
    usage: "cast(x as TYPE)",
    meaning: "The value in that type, or `bad-value` if it does not fit. Fewer places round, as `round` does.",
    fails: |args, ty| can_misfit(&args[0], ty) || can_outgrow(&args[0], ty),
    sql: Sql::By(strict),
    ..PLAIN
};

pub static TRY_CAST: Function = Function {
    name: "try_cast",
    usage: "try_cast(x as TYPE)",
    meaning: "Likewise, but NULL if it does not fit.",
    nulls: Nulls::Sometimes,
    fails: |args, ty| can_outgrow(&args[0], ty),
    sql: Sql::By(attempt),
    ..PLAIN
};

/// A conversion that loses nothing.
pub static WIDEN: Function = Function {
    name: "widen",
    fails: |args, ty| ty.is_exact() && arithmetic::fails("widen", args, ty),
    sql: Sql::By(|draft| match draft.is_sqlite() && draft.ty.is_exact() {
        true => arithmetic::operator(draft, "widen"),
        false => convert(draft),
    }),
    ..PLAIN
};

/// More places for a comparison. If SQLite's product overflows into a float, it still compares right.
pub static ALIGN: Function = Function {
    name: "widen",
    sql: Sql::By(|draft| if draft.is_sqlite() { convert(draft) } else { "{0}".to_owned() }),
    ..PLAIN
};

pub fn check(operand: Expr, ty: Type, lenient: bool) -> Typed {
    let from = operand.ty;
    match &operand.kind {
        _ if from == ty => return Ok(operand),
        ExprKind::Literal(Value::Null) if from == Type::Text || ty != Type::Text && is_possible(from, ty) => {
            return Ok(Expr::literal(Value::Null, ty));
        }
        // Any other spelling is left to the database, so that it means what it would in a field.
        ExprKind::Literal(Value::Text(text)) if from == Type::Text => {
            if let Some(value) = read_value(text, ty).ok().filter(|value| value.to_string() == *text) {
                return Ok(Expr::literal(value, ty));
            }
        }
        _ => {}
    }
    if !is_possible(from, ty) {
        let help = match (from, ty) {
            _ if is_moment(from) && ty.is_number() => "take a number from it with `extract`",
            (Type::Integer, _) if is_moment(ty) => "read its digits with `parse_date(cast(… as text), '%Y%m%d')`",
            _ => "go by way of `text`, or choose the values with `case`",
        };
        return Err(CallError::mismatch(format!("{} cannot be cast to {ty}", described(from))).help(help).at(0));
    }
    if from == Type::Json && ty != Type::Text {
        return check(to_text(operand), ty, lenient);
    }
    let keeps_value = from.is_exact() && (ty == Type::Float || ty.is_exact() && from.scale() <= ty.scale());
    Ok(match can_misfit(&operand, ty) {
        false if keeps_value && matches!(operand.kind, ExprKind::Literal(_)) && ty != Type::Integer => {
            coerce::widen(operand, ty)
        }
        true if lenient => TRY_CAST.of(vec![operand], ty),
        _ => CAST.of(vec![operand], ty),
    })
}

pub fn is_possible(from: Type, to: Type) -> bool {
    match (from, to) {
        (Type::Text, _) | (_, Type::Text) | (Type::Integer | Type::Json, Type::Boolean) => true,
        (Type::Boolean, _) => matches!(to, Type::Boolean | Type::Integer),
        (Type::Json, _) => to == Type::Json || to.is_number(),
        _ => from.is_number() && to.is_number() || is_moment(from) && is_moment(to),
    }
}

pub fn to_text(expr: Expr) -> Expr {
    if expr.ty == Type::Text { expr } else { CAST.of(vec![expr], Type::Text) }
}

/// The most units that a number has once it is converted.
fn converted_units(operand: &Expr, ty: Type) -> u128 {
    match operand.ty {
        Type::Float => {
            ((bounds::magnitudes(operand).most * 1.001 * 10f64.powi(ty.scale().into())) as u128).saturating_add(1)
        }
        Type::Text => u128::MAX,
        _ => bounds::rescaled(bounds::units(operand), operand.ty.scale(), ty),
    }
}

fn can_misfit(operand: &Expr, ty: Type) -> bool {
    match ty {
        _ if operand.ty == Type::Text => ty != Type::Text,
        Type::Integer => outgrows(converted_units(operand, ty), ty),
        Type::Decimal { precision, .. } => converted_units(operand, ty) >= power_of_ten(precision),
        _ => false,
    }
}

/// Whether a value can fit the decimal, and still be more than SQLite computes.
fn can_outgrow(operand: &Expr, ty: Type) -> bool {
    let Type::Decimal { precision, .. } = ty else { return false };
    outgrows(converted_units(operand, ty).min(power_of_ten(precision) - 1), ty)
}

fn strict(draft: &mut Draft) -> String {
    let (from, ty) = (draft.arg_type(0), draft.ty);
    if !can_misfit(&draft.args[0], ty) {
        return attempt(draft);
    }
    if !draft.is_sqlite() && ty == Type::Json {
        draft.may_raise_if(true, Code::BadValue);
        return "{0}::jsonb".to_owned();
    }
    let error = match from {
        Type::Text => draft.raise(Code::BadValue, &format!("`{{}}` is not {}", described(ty)), Some("{0}")),
        _ => {
            let shown =
                if draft.is_sqlite() && from.scale() > 0 { decimal_text(from.scale()) } else { "{0}".to_owned() };
            draft.raise(Code::BadValue, &format!("{{}} is too large for {}", described(ty)), Some(&shown))
        }
    };
    format!("coalesce({}, CASE WHEN {{0}} IS NOT NULL THEN {error} END)", attempt(draft))
}

/// The converted value, or NULL if it does not fit.
fn attempt(draft: &mut Draft) -> String {
    let (operand, ty) = (&draft.args[0], draft.ty);
    if operand.ty == Type::Text {
        return draft.parse("{0}", ty);
    }
    let mut sql = convert(draft);
    if can_misfit(operand, ty) {
        sql = match draft.is_sqlite() {
            true => digits::if_it_fits(draft, &sql, ty),
            false => {
                let number = if matches!(operand.ty, Type::Decimal { .. }) { "{0}" } else { "{0}::numeric" };
                format!("CASE WHEN {} THEN {sql} END", crate::sql::postgres::from_text::fits(number, ty))
            }
        };
    }
    if draft.is_sqlite() && can_outgrow(operand, ty) { digits::within_limit(draft, &sql) } else { sql }
}

/// Converts a value that fits, from any type but text.
fn convert(draft: &mut Draft) -> String {
    let (from, to) = (draft.arg_type(0), draft.ty);
    if draft.is_sqlite() { on_sqlite(draft, from, to) } else { on_postgres(&draft.args[0], to) }
}

fn on_postgres(operand: &Expr, to: Type) -> String {
    let number = if matches!(operand.ty, Type::Decimal { .. }) { "{0}" } else { "{0}::numeric" };
    match (operand.ty, to) {
        (Type::Decimal { scale, .. }, Type::Text) => format!("round({{0}}, {scale})::text"),
        // The sum has no negative zero.
        (Type::Float, Type::Text) => "({0} + 0)::text".to_owned(),
        (Type::TimestampTz, Type::Text) => "{0}::timestamp::text".to_owned(),
        (Type::Integer, Type::Boolean) => "{0} <> 0".to_owned(),
        (Type::Boolean, Type::Integer) => "{0}::integer".to_owned(),
        (Type::Float, Type::Integer) => "{0}::numeric::bigint".to_owned(),
        (from, Type::Decimal { scale, .. }) if from == Type::Float || from.scale() > scale => {
            format!("round({number}, {scale})")
        }
        (_, Type::Decimal { .. }) => number.to_owned(),
        _ => format!("{{0}}::{}", postgres_type(to)),
    }
}

fn on_sqlite(draft: &mut Draft, from: Type, to: Type) -> String {
    match (from, to) {
        (Type::Decimal { scale: scale @ 1.., .. }, Type::Text) => decimal_text(scale),
        (Type::Float, Type::Text) => FLOAT_TEXT.to_owned(),
        (Type::Boolean, Type::Text) => "CASE {0} WHEN 1 THEN 'true' WHEN 0 THEN 'false' END".to_owned(),
        (Type::Json, Type::Text) => super::json::sqlite_text(),
        (_, Type::Text) => "{0} || ''".to_owned(),
        (Type::Integer, Type::Boolean) => "{0} <> 0".to_owned(),
        (_, Type::Float) => unscale(from.scale()),
        (Type::Float, _) => digits::of_float(draft, "{0}", to.scale() as i8),
        (Type::Date, _) => "{0} || ' 00:00:00'".to_owned(),
        (_, Type::Date) => "substr({0}, 1, 10)".to_owned(),
        _ => math::rescale(i16::from(to.scale()) - i16::from(from.scale())),
    }
}

/// SQLite: the scaled integer `{0}` as a float.
pub fn unscale(scale: u8) -> String {
    match scale {
        0 => "CAST({0} AS REAL)".to_owned(),
        1..=6 => format!("{{0}} / {}.0", power_of_ten(scale)),
        _ => format!("{{0}} / 1e{scale}"),
    }
}

/// SQLite: the scaled integer `{0}` as text. The sign comes first, since it is NULL for a NULL.
pub fn decimal_text(scale: u8) -> String {
    let unit = power_of_ten(scale).min(i64::MAX as u128).to_string();
    let digits = format!("printf('%d.%0{scale}d', abs({{0}} / {{1}}), abs({{0}} % {{1}}))");
    substitute(&format!("substr('-', 1, {{0}} < 0) || {digits}"), &["{0}", &unit])
}

/// As Postgres prints a float: the fewest digits that give it back, and an exponent from 1e15 on.
const FLOAT_TEXT: &str = "CASE WHEN CAST(printf('%.15g', {0}) AS REAL) = {0} THEN printf('%.15g', {0} + 0.0) \
     WHEN abs({0}) >= 1e15 AND CAST(printf('%!.15e', {0}) AS REAL) = {0} THEN printf('%!.15e', {0}) \
     WHEN abs({0}) >= 1e15 THEN printf('%!.16e', {0}) \
     WHEN CAST(printf('%!.16g', {0}) AS REAL) = {0} THEN printf('%!.16g', {0}) \
     WHEN {0} IS NOT NULL THEN printf('%!.17g', {0}) END";
