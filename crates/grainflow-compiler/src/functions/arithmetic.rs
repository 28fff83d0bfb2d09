//! The arithmetic operators.
//!
//! Postgres raises its own errors. SQLite goes on with a float, an infinity or a NULL, so there a
//! whole run of operators is written out once, behind the tests that catch those.

use grainflow_types::{Code, Decimal, Type, Value};

use super::bounds::{self, SQLITE_DIGITS, outgrows, result_magnitudes, result_units};
use super::{
    CallError, Function, PLAIN, Role, Signature, Sql, Typed, coerce, integer_literal, is_value, literal, time,
};
use crate::graph::{Expr, ExprKind};
use crate::sql::draft::Draft;
use crate::sql::template::substitute;

const BINARY: Function = Function { arity: 2..=2, ..PLAIN };

pub static FUNCTIONS: [Function; 7] = [
    Function {
        name: "+",
        usage: "a + b",
        meaning: "Exact numbers stay exact, with the larger scale. `date + integer` adds days.",
        signature: Signature::By(sum),
        fails: |args, ty| fails("+", args, ty),
        sql: Sql::By(|draft| operator(draft, "+")),
        ..BINARY
    },
    Function {
        name: "-",
        usage: "a - b",
        meaning: "Likewise. `date - integer` goes back days, and `date - date` counts them.",
        signature: Signature::By(sum),
        fails: |args, ty| fails("-", args, ty),
        sql: Sql::By(|draft| operator(draft, "-")),
        ..BINARY
    },
    Function {
        name: "negate",
        usage: "-a",
        meaning: "The opposite sign.",
        signature: Signature::By(negation),
        fails: |args, ty| fails("negate", args, ty),
        sql: Sql::By(|draft| operator(draft, "negate")),
        ..PLAIN
    },
    Function {
        name: "*",
        usage: "a * b",
        meaning: "Exact numbers stay exact, and their scales add up.",
        role: Role::Product,
        signature: Signature::By(product),
        fails: |args, ty| fails("*", args, ty),
        sql: Sql::By(|draft| operator(draft, "*")),
        ..BINARY
    },
    Function {
        name: "/",
        usage: "a / b",
        meaning: "Always a float: `7 / 2` is 3.5.",
        role: Role::Product,
        signature: Signature::By(|function, args| Ok(in_floats(function, coerce::numbers("/", args)?))),
        fails: |args, ty| fails("/", args, ty),
        sql: Sql::By(|draft| operator(draft, "/")),
        ..BINARY
    },
    Function {
        name: "div",
        usage: "div(a, b)",
        meaning: "The whole quotient of exact numbers, cut toward zero.",
        role: Role::Product,
        signature: Signature::By(whole_division),
        fails: |args, ty| can_divide_by_zero(args) || quotient_can_overflow(args, ty),
        sql: Sql::By(quotient),
        ..BINARY
    },
    Function {
        name: "%",
        usage: "a % b",
        meaning: "What `div` leaves over, with the sign of `a`.",
        signature: Signature::By(whole_division),
        fails: |args, _| can_divide_by_zero(args),
        sql: Sql::By(|draft| by_nonzero(draft, "{0} % {1}")),
        ..BINARY
    },
];

fn sum(function: &'static Function, args: Vec<Expr>) -> Typed {
    if args.iter().any(|arg| coerce::is_moment(arg.ty) || time::spells_a_date(arg)) {
        return time::check_days(function, args);
    }
    Ok(in_one_scale(function, coerce::numbers(function.name, args)?, None))
}

fn product(function: &'static Function, args: Vec<Expr>) -> Typed {
    let args = coerce::numbers("*", args)?;
    if args.iter().any(|arg| arg.ty == Type::Float) {
        return Ok(in_floats(function, args));
    }
    let scale: u8 = args.iter().map(|arg| arg.ty.scale()).sum();
    if scale > Type::MAX_PRECISION {
        let message = format!("this product has {scale} decimal places, and a decimal holds {}", Type::MAX_PRECISION);
        return Err(CallError::mismatch(message).help("`round` a factor to fewer places, or `cast(… as float)`"));
    }
    Ok(exact(function, args, scale))
}

fn negation(function: &'static Function, args: Vec<Expr>) -> Typed {
    let args = coerce::numbers("negate", args)?;
    let ty = args[0].ty;
    Ok(match args[0].kind {
        ExprKind::Literal(Value::Integer(number)) if number != i64::MIN => literal(Value::Integer(-number)),
        ExprKind::Literal(Value::Decimal(Decimal { units, scale: 0 })) if units == 1 << 63 => {
            literal(Value::Integer(i64::MIN))
        }
        ExprKind::Literal(Value::Decimal(number)) => {
            Expr::literal(Value::Decimal(Decimal { units: -number.units, ..number }), ty)
        }
        ExprKind::Literal(Value::Float(number)) => literal(Value::Float(0.0 - number)),
        _ => function.of(args, ty),
    })
}

fn whole_division(function: &'static Function, args: Vec<Expr>) -> Typed {
    let args = coerce::numbers(function.name, args)?;
    if let Some(place) = args.iter().position(|arg| arg.ty == Type::Float) {
        let ty = Type::Decimal { precision: 18, scale: 2 };
        return Err(coerce::unwanted(function.name, &args[place], "an exact number", ty).at(place));
    }
    Ok(in_one_scale(function, args, (function.name == "div").then_some(0)))
}

fn in_one_scale(function: &'static Function, args: Vec<Expr>, result_scale: Option<u8>) -> Expr {
    if args.iter().any(|arg| arg.ty == Type::Float) {
        return in_floats(function, args);
    }
    if args.iter().all(|arg| arg.ty == Type::Integer) {
        return function.of(args, Type::Integer);
    }
    let scale = args.iter().map(|arg| arg.ty.scale()).max().unwrap_or(0);
    exact(function, args.into_iter().map(|arg| coerce::with_scale(arg, scale)).collect(), result_scale.unwrap_or(scale))
}

fn exact(function: &'static Function, args: Vec<Expr>, scale: u8) -> Expr {
    let ty = match args.iter().all(|arg| arg.ty == Type::Integer) {
        true => Type::Integer,
        false => bounds::decimal(result_units(function.name, &args, Type::Integer), scale),
    };
    function.of(args, ty)
}

fn in_floats(function: &'static Function, args: Vec<Expr>) -> Expr {
    function.of(args.into_iter().map(|arg| coerce::widen(arg, Type::Float)).collect(), Type::Float)
}

pub fn fails(name: &str, args: &[Expr], ty: Type) -> bool {
    can_overflow(name, args, ty) || name == "/" && can_divide_by_zero(args)
}

fn can_overflow(name: &str, args: &[Expr], ty: Type) -> bool {
    match ty {
        Type::Float => {
            let result = result_magnitudes(name, args);
            result.least == 0.0 || result.most.is_infinite()
        }
        Type::Date => true,
        // A decimal that fits does so with either sign.
        Type::Decimal { .. } if name == "negate" => false,
        _ => ty.is_exact() && outgrows(result_units(name, args, ty), ty),
    }
}

fn can_divide_by_zero(args: &[Expr]) -> bool {
    args.get(1).is_some_and(can_be_zero)
}

fn can_be_zero(expr: &Expr) -> bool {
    let is_zero = |expr: &Expr| is_value(expr) && can_be_zero(expr);
    match &expr.kind {
        ExprKind::Literal(Value::Float(number)) => *number == 0.0,
        ExprKind::Literal(value) => *value != Value::Null && bounds::units(expr) == 0,
        ExprKind::Call(function, args) => match (function.name, args.as_slice()) {
            ("widen", [narrow]) => can_be_zero(narrow),
            ("nullif", [_, excluded]) => !is_zero(excluded),
            _ => true,
        },
        _ => true,
    }
}

/// The least integer has no opposite.
fn quotient_can_overflow(args: &[Expr], ty: Type) -> bool {
    let [a, b] = args else { return false };
    ty == Type::Integer && outgrows(bounds::units(a), ty) && integer_literal(b).is_none_or(|divisor| divisor == -1)
}

fn quotient(draft: &mut Draft) -> String {
    let can_overflow = quotient_can_overflow(draft.args, draft.ty);
    let sql = match (draft.is_sqlite(), draft.ty) {
        (true, _) if can_overflow => {
            draft.unless("{1} = -1 AND {0} = -9223372036854775808", &draft.overflow(), "{0} / {1}")
        }
        (true, _) => "{0} / {1}".to_owned(),
        (false, Type::Integer) => {
            draft.may_raise_if(can_overflow, Code::Overflow);
            "{0}::bigint / {1}".to_owned()
        }
        (false, _) => "div({0}, {1})".to_owned(),
    };
    by_nonzero(draft, &sql)
}

fn by_nonzero(draft: &mut Draft, sql: &str) -> String {
    let fails = can_divide_by_zero(draft.args);
    if draft.is_sqlite() && fails {
        return format!("coalesce({sql}, CASE WHEN {{1}} = 0 AND {{0}} IS NOT NULL THEN {} END)", by_zero(draft));
    }
    draft.may_raise_if(fails, Code::DivisionByZero);
    sql.to_owned()
}

fn by_zero(draft: &Draft) -> String {
    draft.raise(Code::DivisionByZero, "division by zero", None)
}

/// `+`, `-`, `*`, `/`, `negate`, or `widen` between exact numbers.
pub fn operator(draft: &mut Draft, name: &str) -> String {
    let (args, ty) = (draft.args, draft.ty);
    if args.iter().any(|arg| arg.ty == Type::Date) {
        return time::days(draft, name);
    }
    if draft.is_sqlite() {
        let mut run = Run::default();
        let whole = run.operation(draft, name, args, ty, if ty == Type::Float { 3 } else { 7 });
        return run.guarded(draft, whole);
    }
    draft.may_raise_if(!matches!(ty, Type::Decimal { .. }) && can_overflow(name, args, ty), Code::Overflow);
    draft.may_raise_if(name == "/" && can_divide_by_zero(args), Code::DivisionByZero);
    // A column or a literal may have fewer than 64 bits.
    let needs_bits = |name, args| ty == Type::Integer && result_units(name, args, ty) > i32::MAX as u128;
    let has_bits =
        |arg| ["+", "-", "*"].iter().any(|name| Expr::as_call(arg, name).is_some_and(|a| needs_bits(name, a)));
    let first = if needs_bits(name, args) && !args.iter().any(has_bits) { "{0}::bigint" } else { "{0}" };
    if name == "negate" { format!("-{first}") } else { format!("{first} {name} {{1}}") }
}

/// The tests that a run of operators needs on SQLite.
#[derive(Default)]
struct Run {
    overflows: Vec<String>,
    zero_divisors: Vec<String>,
}

struct Term {
    sql: String,
    /// It can have overflowed, and so turned into a float.
    is_suspect: bool,
    /// An operand can have, so that its size does not show it.
    has_suspects: bool,
}

impl Run {
    /// `depth` more levels of operators join the run: each adds a test, so the SQL grows with its square.
    fn operation<'a>(&mut self, draft: &mut Draft<'a>, name: &str, args: &'a [Expr], ty: Type, depth: u8) -> Term {
        let terms: Vec<Term> = args.iter().map(|arg| self.operand(draft, arg, ty, depth)).collect();
        let operands: Vec<&str> = terms.iter().map(|term| term.sql.as_str()).collect();
        let template = match (name, args) {
            ("negate", _) => "-{0}".to_owned(),
            ("widen", [narrow]) if narrow.ty.scale() == ty.scale() => "{0}".to_owned(),
            ("widen", [narrow]) => format!("{{0}} * {}", bounds::power_of_ten(ty.scale() - narrow.ty.scale())),
            _ => format!("{{0}} {name} {{1}}"),
        };
        let test = |condition: &str| substitute(&condition.replace("{result}", &template), &operands);
        if ty == Type::Float {
            let result = result_magnitudes(name, args);
            let underflow =
                if name == "*" { "{result} = 0 AND {0} <> 0 AND {1} <> 0" } else { "{result} = 0 AND {0} <> 0" };
            self.overflows.extend(result.most.is_infinite().then(|| test("abs({result}) = 9e999")));
            self.overflows.extend((result.least == 0.0).then(|| test(underflow)));
            if name == "/" && can_divide_by_zero(args) {
                self.zero_divisors.push(test(if is_value(&args[0]) {
                    "{1} = 0"
                } else {
                    "{1} = 0 AND {0} IS NOT NULL"
                }));
            }
        }
        // A NULL beside an integer that overflowed would hide what Postgres reports.
        for (place, (term, arg)) in terms.iter().zip(args).enumerate() {
            if term.is_suspect && arg.ty == Type::Integer && args.get(1 - place).is_some_and(|other| !is_value(other)) {
                self.overflows.push(format!("typeof({}) = 'real'", term.sql));
            }
        }
        let has_suspects = terms.iter().any(|term| term.is_suspect);
        let is_suspect = has_suspects || ty.is_exact() && can_overflow(name, args, ty);
        Term { sql: test("{result}"), is_suspect, has_suspects }
    }

    fn operand<'a>(&mut self, draft: &mut Draft<'a>, expr: &'a Expr, ty: Type, depth: u8) -> Term {
        if let ExprKind::Call(function, args) = &expr.kind
            && depth > 0
            && matches!(function.name, "+" | "-" | "*" | "/" | "negate" | "widen")
            && args.iter().all(|arg| if ty == Type::Float { arg.ty == ty } else { arg.ty.is_exact() })
            // An integer's overflow must not be taken for a decimal's, which a NULL may hide.
            && (expr.ty == Type::Integer) == (ty == Type::Integer)
        {
            return self.operation(draft, function.name, args, expr.ty, depth - 1);
        }
        Term { sql: draft.hole(expr), is_suspect: false, has_suspects: false }
    }

    fn guarded(mut self, draft: &Draft, whole: Term) -> String {
        let is_decimal = matches!(draft.ty, Type::Decimal { .. });
        let shortcut = draft.ty == Type::Integer && self.overflows.len() > 1;
        if whole.is_suspect && is_decimal {
            let most = bounds::power_of_ten(SQLITE_DIGITS) - 1;
            self.overflows.push(substitute(&format!("{{0}} NOT BETWEEN -{most} AND {most}"), &[&whole.sql]));
        }
        if whole.has_suspects || whole.is_suspect && !is_decimal {
            self.overflows.push(format!("typeof({}) = 'real'", whole.sql));
        }
        let mut branches = String::new();
        if shortcut {
            branches += &format!(" WHEN typeof({0}) = 'integer' THEN {0}", whole.sql);
        }
        for (tests, error) in [(self.zero_divisors, by_zero(draft)), (self.overflows, draft.overflow())] {
            if !tests.is_empty() {
                branches += &format!(" WHEN {} THEN {error}", tests.join(" OR "));
            }
        }
        match (branches.is_empty(), shortcut) {
            (true, _) => whole.sql,
            (_, true) => format!("CASE{branches} END"),
            _ => format!("CASE{branches} ELSE {} END", whole.sql),
        }
    }
}
