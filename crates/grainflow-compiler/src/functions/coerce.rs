//! The conversions that happen by themselves: a literal takes its place's type, and a value widens.

use chrono::NaiveTime;
use grainflow_types::{Code, Decimal, Type, Value, read_value};

use super::bounds::{self, SQLITE_DIGITS, power_of_ten};
use super::casts::{ALIGN, WIDEN, to_text};
use super::{CallError, Typed, literal};
use crate::graph::{Expr, ExprKind};

/// Checks each argument against its type, and converts it.
pub fn expect_each(name: &str, args: Vec<Expr>, types: &[Type]) -> Result<Vec<Expr>, CallError> {
    args.into_iter().zip(types).enumerate().map(|(n, (arg, &ty))| expect(name, arg, ty).map_err(|e| e.at(n))).collect()
}

pub fn expect(name: &str, expr: Expr, ty: Type) -> Typed {
    let expr = adopt(expr, ty)?;
    if wider(expr.ty, ty) == Some(ty) { Ok(widen(expr, ty)) } else { Err(unwanted(name, &expr, &described(ty), ty)) }
}

/// Checks that each argument is a number of any type.
pub fn numbers(name: &str, args: Vec<Expr>) -> Result<Vec<Expr>, CallError> {
    let check = |expr| match adopt(expr, Type::Integer)? {
        expr if expr.ty.is_number() => Ok(expr),
        expr => Err(unwanted(name, &expr, "a number", Type::Decimal { precision: 18, scale: 2 })),
    };
    args.into_iter().enumerate().map(|(n, arg)| check(arg).map_err(|e| e.at(n))).collect()
}

/// Checks that an argument is a date or a time.
pub fn moment(name: &str, expr: Expr) -> Typed {
    match adopt(expr, Type::Date)? {
        expr if is_moment(expr.ty) => Ok(expr),
        expr => Err(unwanted(name, &expr, "a date or a timestamp", Type::Date)),
    }
}

pub fn is_moment(ty: Type) -> bool {
    matches!(ty, Type::Date | Type::Timestamp | Type::TimestampTz)
}

pub fn unwanted(name: &str, expr: &Expr, wanted: &str, ty: Type) -> CallError {
    let name = if name == "negate" { "-" } else { name };
    CallError::mismatch(format!("`{name}` needs {wanted} here, but this is {}", described(expr.ty)))
        .help(cure(expr.ty, ty))
}

fn cure(from: Type, to: Type) -> String {
    if super::casts::is_possible(from, to) {
        format!("convert it: `cast(… as {to})`")
    } else {
        format!("no cast turns {} into {}; both can be `cast(… as text)`", described(from), described(to))
    }
}

pub fn described(ty: Type) -> String {
    match ty {
        Type::Integer => "an integer".to_owned(),
        Type::Text | Type::Json => ty.to_string(),
        _ => format!("a {ty}"),
    }
}

/// Whether this is a NULL or a text in quotes, whose type its place decides.
pub fn is_untyped(expr: &Expr) -> bool {
    expr.ty == Type::Text && matches!(expr.kind, ExprKind::Literal(_))
}

/// Gives an untyped literal the type `ty`, or a wider one of its kind if it needs that.
pub fn adopt(expr: Expr, ty: Type) -> Typed {
    match &expr.kind {
        _ if !is_untyped(&expr) || ty == Type::Text => Ok(expr),
        ExprKind::Literal(Value::Text(text)) => spelled(text, ty).ok_or_else(|| {
            let error = CallError::new(Code::TypeMismatch, format!("'{text}' is not {}", described(ty)));
            error.help(match ty {
                Type::Date => "write it as '2024-01-31', or use `parse_date`",
                Type::Timestamp => "write it as '2024-01-31 10:00:00', or use `parse_date`",
                Type::TimestampTz => "write it as '2024-01-31 10:00:00+01:00', or use `parse_date`",
                _ => "to work with it as text, convert the other value: `cast(… as text)`",
            })
        }),
        _ => Ok(Expr::literal(Value::Null, ty)),
    }
}

fn spelled(text: &str, ty: Type) -> Option<Expr> {
    let read = |ty| read_value(text, ty).ok().map(|value| Expr::literal(value, ty));
    match ty {
        _ if is_moment(ty) && !matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _, ..]) => None,
        Type::Date => read(ty).or_else(|| read(Type::Timestamp)),
        Type::Integer | Type::Decimal { .. } if text.contains('.') => {
            let scale =
                u8::try_from(text.trim().rsplit('.').next()?.len()).ok().filter(|&s| s <= Type::MAX_PRECISION)?;
            read_value(text, Type::Decimal { precision: Type::MAX_PRECISION, scale }).ok().map(literal)
        }
        Type::Decimal { .. } => read(Type::Integer),
        _ => read(ty),
    }
}

/// The expressions with their literals typed, and the type that holds them all.
pub fn common(exprs: Vec<Expr>) -> Result<(Vec<Expr>, Type), CallError> {
    let typed = exprs.iter().filter(|expr| !is_untyped(expr)).map(|expr| expr.ty);
    let mut ty = typed.reduce(|a, b| wider(a, b).unwrap_or(a)).unwrap_or(Type::Text);
    let exprs = exprs.into_iter().enumerate().map(|(n, expr)| adopt(expr, ty).map_err(|e| e.at(n)));
    let exprs = exprs.collect::<Result<Vec<_>, _>>()?;
    for (place, expr) in exprs.iter().enumerate() {
        ty = wider(ty, expr.ty).ok_or_else(|| {
            let help = if ty == Type::Text { cure(expr.ty, ty) + ", or cast the text" } else { cure(expr.ty, ty) };
            let message = format!("this is {}, but it stands beside {}", described(expr.ty), described(ty));
            CallError::mismatch(message).help(help).at(place)
        })?;
    }
    if let Type::Decimal { scale, .. } = ty {
        let most = exprs.iter().map(|expr| bounds::rescaled(declared_units(expr), expr.ty.scale(), ty)).max();
        ty = bounds::decimal(most.unwrap_or(0), scale);
    }
    Ok((exprs, ty))
}

/// A decimal keeps the precision that it has, and an integer takes only the digits that it needs.
fn declared_units(expr: &Expr) -> u128 {
    match expr.ty {
        Type::Decimal { precision, .. } => power_of_ten(precision) - 1,
        _ => bounds::units(expr),
    }
}

/// The kind of type that holds the values of both. A decimal's precision is left to the caller.
fn wider(a: Type, b: Type) -> Option<Type> {
    match (a, b) {
        _ if a == b => Some(a),
        _ if a.is_exact() && b.is_exact() => {
            Some(Type::Decimal { precision: Type::MAX_PRECISION, scale: a.scale().max(b.scale()) })
        }
        _ if a.is_number() && b.is_number() => Some(Type::Float),
        (Type::TimestampTz, other) | (other, Type::TimestampTz) if is_moment(other) => Some(Type::TimestampTz),
        _ if is_moment(a) && is_moment(b) => Some(Type::Timestamp),
        _ => None,
    }
}

/// The same value in a type that holds it.
pub fn widen(expr: Expr, ty: Type) -> Expr {
    let same_form = matches!((expr.ty, ty), (Type::Decimal { scale: a, .. }, Type::Decimal { scale: b, .. }) if a == b);
    match &expr.kind {
        _ if expr.ty == ty => expr,
        ExprKind::Column(_) if same_form => Expr { ty, ..expr },
        ExprKind::Literal(value) if let Some(value) = widened(value, ty) => Expr::literal(value, ty),
        _ => WIDEN.of(vec![expr], ty),
    }
}

/// An exact number with at least `scale` places, and no more digits than it needs.
pub fn with_scale(expr: Expr, scale: u8) -> Expr {
    match expr.ty {
        Type::Decimal { scale: own, .. } if own >= scale => expr,
        _ => {
            let units = bounds::units(&expr).saturating_mul(power_of_ten(scale - expr.ty.scale()));
            widen(expr, bounds::decimal(units, scale))
        }
    }
}

/// The expressions in forms that can be compared. A column stays bare wherever it can.
pub fn comparable(exprs: Vec<Expr>) -> Result<Vec<Expr>, CallError> {
    let (mut exprs, ty) = common(exprs)?;
    if !matches!(ty, Type::Decimal { .. }) {
        return Ok(exprs.into_iter().map(|expr| widen(expr, ty)).collect());
    }
    exprs = exprs.into_iter().map(without_trailing_zeros).collect();
    let scale = exprs.iter().map(|expr| expr.ty.scale()).max().unwrap_or(0);
    let align = |expr: Expr| {
        let units = bounds::units(&expr).saturating_mul(power_of_ten(scale - expr.ty.scale()));
        match expr.kind {
            _ if expr.ty.scale() == scale => expr,
            ExprKind::Literal(_) if units < power_of_ten(SQLITE_DIGITS) => widen(expr, bounds::decimal(units, scale)),
            _ => ALIGN.of(vec![expr], bounds::decimal(units, scale)),
        }
    };
    Ok(exprs.into_iter().map(align).collect())
}

/// What decides whether two values are equal. For JSON that is its text in one spelling, since
/// SQLite would otherwise count spacing and the order of names, and Postgres would not.
pub fn compared(expr: Expr) -> Expr {
    if expr.ty == Type::Json { to_text(expr) } else { expr }
}

/// Checks that the values have an order.
pub fn sortable(args: Vec<Expr>) -> Result<Vec<Expr>, CallError> {
    match args.iter().position(|arg| arg.ty == Type::Json) {
        None => Ok(args),
        Some(place) => Err(CallError::mismatch("a `json` value has no order".to_owned())
            .help("declare the values inside it with `one`, or `cast` it to a number or to `text`")
            .at(place)),
    }
}

fn without_trailing_zeros(expr: Expr) -> Expr {
    let ExprKind::Literal(Value::Decimal(Decimal { mut units, mut scale })) = expr.kind else { return expr };
    while scale > 0 && units % 10 == 0 {
        (units, scale) = (units / 10, scale - 1);
    }
    literal(match i64::try_from(units) {
        Ok(whole) if scale == 0 => Value::Integer(whole),
        _ => Value::Decimal(Decimal { units, scale }),
    })
}

fn widened(value: &Value, ty: Type) -> Option<Value> {
    match (value, ty) {
        (Value::Integer(number), Type::Decimal { .. } | Type::Float) => {
            widened(&Value::Decimal(Decimal { units: (*number).into(), scale: 0 }), ty)
        }
        (Value::Decimal(number), Type::Decimal { scale, .. }) => {
            let units = number.units.checked_mul(10i128.checked_pow(scale.checked_sub(number.scale)?.into())?)?;
            Some(Value::Decimal(Decimal { units, scale }))
        }
        (Value::Decimal(number), Type::Float) => number.to_string().parse().ok().map(Value::Float),
        (Value::Date(date), _) => Some(Value::Timestamp(date.and_time(NaiveTime::MIN))),
        _ => Some(value.clone()),
    }
}
