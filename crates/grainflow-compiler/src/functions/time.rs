//! Dates and times.
//!
//! SQLite holds them as text. Its date functions round to milliseconds, so they are given whole
//! seconds, and the fraction is carried over as it is.

mod interval;

use grainflow_types::{Code, Type, Value, nearest};

use super::{
    CallError, Function, Nulls, PLAIN, Signature, Sql, Typed, bounds, coerce, integer_literal, literal, required_text,
    text_literal,
};
use crate::graph::Expr;
use crate::sql::draft::Draft;
use crate::sql::template::substitute;
use interval::Interval;

const SHIFT: Function = Function { arity: 2..=2, signature: Signature::By(check_shift), fails: |_, _| true, ..PLAIN };
const CLOCK: Function = Function { nulls: Nulls::Never, arity: 0..=0, ..PLAIN };

pub static FUNCTIONS: [Function; 6] = [
    Function {
        name: "+ interval",
        usage: "t + interval '1 month 2 days'",
        meaning: "A timestamp so many years, months, weeks, days, hours, minutes or seconds later. Months come \
                  first, and stop at the month's last day.",
        sql: Sql::By(|draft| shift(draft, 1)),
        ..SHIFT
    },
    Function {
        name: "- interval",
        usage: "t - interval '1' day",
        meaning: "Likewise, earlier.",
        sql: Sql::By(|draft| shift(draft, -1)),
        ..SHIFT
    },
    Function {
        name: "extract",
        usage: "extract(UNIT from t)",
        meaning: "The `year`, `quarter`, `month`, `day`, `hour`, `minute`, `doy`, `dow` (Sunday is 0), `isodow`, \
                  ISO `week`, `isoyear`, `decade` or `century`, as an integer; the `second` with its fraction; \
                  or the `epoch`, in seconds since 1970: an integer for a date, and otherwise a float.",
        arity: 2..=2,
        signature: Signature::By(check_extract),
        sql: Sql::By(|draft| extract(draft, unit(draft.args), "{1}", draft.arg_type(1))),
        ..PLAIN
    },
    Function {
        name: "date_trunc",
        usage: "date_trunc('UNIT', t)",
        meaning: "The timestamp at which its `year`, `quarter`, `month`, `week` (on Monday), `day`, `hour`, \
                  `minute` or `second` starts.",
        arity: 2..=2,
        signature: Signature::By(check_truncation),
        sql: Sql::By(truncate),
        ..PLAIN
    },
    Function {
        name: "now",
        usage: "now()",
        meaning: "The instant at which the run started. Also `current_timestamp`.",
        signature: Signature::Fixed(&[], Type::TimestampTz),
        sql: Sql::By(|draft| clock(draft, "instant", "now()")),
        ..CLOCK
    },
    Function {
        name: "current_date",
        usage: "current_date",
        meaning: "That instant's date, in UTC.",
        signature: Signature::Fixed(&[], Type::Date),
        sql: Sql::By(|draft| clock(draft, "day", "current_date")),
        ..CLOCK
    },
];

/// The units of `extract`, with their SQL on SQLite.
const FIELDS: [(&str, &str); 15] = [
    ("year", "CAST(substr({0}, 1, 4) AS INTEGER)"),
    ("quarter", "(substr({0}, 6, 2) + 2) / 3"),
    ("month", "CAST(substr({0}, 6, 2) AS INTEGER)"),
    ("day", "CAST(substr({0}, 9, 2) AS INTEGER)"),
    ("hour", "CAST(substr({0}, 12, 2) AS INTEGER)"),
    ("minute", "CAST(substr({0}, 15, 2) AS INTEGER)"),
    ("second", "CAST(round(substr({0}, 18) * 1000000) AS INTEGER)"),
    ("doy", "CAST(strftime('%j', substr({0}, 1, 10)) AS INTEGER)"),
    ("dow", "CAST(strftime('%w', substr({0}, 1, 10)) AS INTEGER)"),
    ("isodow", "(strftime('%w', substr({0}, 1, 10)) + 6) % 7 + 1"),
    // A week belongs to the year of its Thursday.
    ("week", "(strftime('%j', substr({0}, 1, 10), '-3 days', 'weekday 4') + 6) / 7"),
    ("isoyear", "CAST(strftime('%Y', substr({0}, 1, 10), '-3 days', 'weekday 4') AS INTEGER)"),
    ("decade", "CAST(substr({0}, 1, 3) AS INTEGER)"),
    ("century", "(substr({0}, 1, 4) + 99) / 100"),
    ("epoch", "unixepoch({0})"),
];

/// The units of `date_trunc`, with their SQL on SQLite.
const STARTS: [(&str, &str); 8] = [
    ("year", "substr({0}, 1, 4) || '-01-01 00:00:00'"),
    ("quarter", "substr({0}, 1, 5) || printf('%02d', (substr({0}, 6, 2) - 1) / 3 * 3 + 1) || '-01 00:00:00'"),
    ("month", "substr({0}, 1, 7) || '-01 00:00:00'"),
    ("week", "datetime(substr({0}, 1, 10), '-6 days', 'weekday 1')"),
    ("day", "substr({0}, 1, 10) || ' 00:00:00'"),
    ("hour", "substr({0}, 1, 13) || ':00:00'"),
    ("minute", "substr({0}, 1, 16) || ':00'"),
    ("second", "substr({0}, 1, 19)"),
];

fn unit(args: &[Expr]) -> &str {
    args.first().and_then(text_literal).unwrap_or("")
}

fn sql_of(unit: &str, units: &[(&str, &'static str)]) -> &'static str {
    units.iter().find(|(name, _)| *name == unit).map_or("NULL", |(_, sql)| sql)
}

/// The unit in its one spelling, and the date or time.
fn unit_and_moment(name: &str, mut args: Vec<Expr>, units: &[(&str, &str)]) -> Result<Vec<Expr>, CallError> {
    let written = required_text(&args, 0, "the unit")?.to_ascii_lowercase();
    let names = || units.iter().map(|(name, _)| *name);
    let Some(unit) = names().find(|unit| *unit == written.strip_suffix('s').unwrap_or(&written)) else {
        let help = nearest(&written, names()).map_or_else(|| names().collect::<Vec<_>>().join("`, `"), str::to_owned);
        return Err(CallError::mismatch(format!("`{name}` has no unit `{written}`"))
            .help(format!("write `{help}`"))
            .at(0));
    };
    Ok(vec![literal(Value::Text(unit.to_owned())), coerce::moment(name, args.remove(1)).map_err(|e| e.at(1))?])
}

fn check_extract(function: &'static Function, args: Vec<Expr>) -> Typed {
    let args = unit_and_moment("extract", args, &FIELDS)?;
    let ty = match (unit(&args), args[1].ty) {
        ("hour" | "minute" | "second", Type::Date) => {
            return Err(coerce::unwanted("extract", &args[1], "a timestamp", Type::Timestamp).at(1));
        }
        ("second", _) => Type::Decimal { precision: 8, scale: 6 },
        ("epoch", Type::Timestamp | Type::TimestampTz) => Type::Float,
        _ => Type::Integer,
    };
    Ok(function.of(args, ty))
}

pub fn extract(draft: &Draft, unit: &str, moment: &str, ty: Type) -> String {
    let template = match unit {
        "epoch" if ty != Type::Date => draft
            .pick(
                "(unixepoch(substr({0}, 1, 19)) * 1000000 + CAST(round(substr({0}, 20) * 1e6) AS INTEGER)) / 1e6",
                "extract(epoch FROM {0})::float8",
            )
            .to_owned(),
        _ if draft.is_sqlite() => sql_of(unit, &FIELDS).to_owned(),
        "second" => "extract(second FROM {0})".to_owned(),
        "epoch" => "extract(epoch FROM {0})::bigint".to_owned(),
        _ => format!("extract({unit} FROM {{0}})::integer"),
    };
    substitute(&template, &[moment])
}

fn with_time(moment: Expr) -> Expr {
    if moment.ty == Type::Date { coerce::widen(moment, Type::Timestamp) } else { moment }
}

fn check_truncation(function: &'static Function, args: Vec<Expr>) -> Typed {
    let args: Vec<_> = unit_and_moment("date_trunc", args, &STARTS)?.into_iter().map(with_time).collect();
    let ty = args[1].ty;
    Ok(function.of(args, ty))
}

fn truncate(draft: &mut Draft) -> String {
    let unit = unit(draft.args);
    if draft.is_sqlite() { substitute(sql_of(unit, &STARTS), &["{1}"]) } else { format!("date_trunc('{unit}', {{1}})") }
}

fn clock(draft: &mut Draft, column: &str, postgres: &str) -> String {
    if !draft.is_sqlite() {
        return postgres.to_owned();
    }
    draft.needs_first("The time, fixed for the whole run", || {
        let instant = "rtrim(rtrim(strftime('%Y-%m-%d %H:%M:%f'), '0'), '.')";
        vec![
            "DROP TABLE IF EXISTS temp.grainflow_clock".to_owned(),
            format!("CREATE TEMP TABLE grainflow_clock AS SELECT {instant} AS instant, date() AS day"),
        ]
    });
    format!("(SELECT {column} FROM temp.grainflow_clock)")
}

/// Whether this is a text in quotes that starts as a date does.
pub fn spells_a_date(expr: &Expr) -> bool {
    coerce::is_untyped(expr) && text_literal(expr).is_some_and(|text| text.get(4..5) == Some("-"))
}

/// `date + integer`, `date - integer` or `date - date`. The date comes first in the result.
pub fn check_days(function: &'static Function, args: Vec<Expr>) -> Typed {
    let typed = |(n, arg): (usize, Expr)| {
        let ty = if spells_a_date(&arg) { Type::Date } else { Type::Integer };
        coerce::adopt(arg, ty).map_err(|error| error.at(n))
    };
    let mut args = args.into_iter().enumerate().map(typed).collect::<Result<Vec<_>, _>>()?;
    let (a, b) = (args[0].ty, args[1].ty);
    let help = match (a, function.name, b) {
        (Type::Date, _, Type::Integer) => return Ok(function.of(args, Type::Date)),
        (Type::Date, "-", Type::Date) => return Ok(function.of(args, Type::Integer)),
        (Type::Integer, "+", Type::Date) => {
            args.reverse();
            return Ok(function.of(args, Type::Date));
        }
        (_, "-", _) if coerce::is_moment(a) && coerce::is_moment(b) => {
            "for days, `cast(… as date)` on both sides; for seconds, `extract(epoch from …)`"
        }
        (Type::Date, ..) => "a date moves by whole days: `cast(… as integer)`",
        _ => "move a timestamp by an interval, as in `t + interval '1 day'`, or `cast(… as date)`",
    };
    let message = format!("`{}` does not take {} and {}", function.name, coerce::described(a), coerce::described(b));
    Err(CallError::mismatch(message).help(help))
}

pub fn days(draft: &mut Draft, operator: &str) -> String {
    if draft.ty == Type::Integer {
        return draft.pick("CAST(julianday({0}) - julianday({1}) AS INTEGER)", "{0} - {1}").to_owned();
    }
    if draft.is_sqlite() {
        let day = format!("julianday({{0}}) {operator} {{1}}");
        let test = format!("{day} NOT BETWEEN 1721425.5 AND 5373483.5");
        return draft.unless(&test, &outside_calendar(draft), &format!("date({day})"));
    }
    // Postgres adds days in 32 bits. The remainder changes only a count that the test refuses.
    let (wide, narrow) = match draft.args.get(1) {
        Some(days) if bounds::units(days) > 4_000_000 => ("{1}::numeric", "({1} % 4000000)::integer"),
        Some(days) if integer_literal(days).is_some() => ("{1}", "{1}"),
        _ => ("{1}", "{1}::integer"),
    };
    let test = format!("{{0}} - '0001-01-01'::date {operator} {wide} NOT BETWEEN 0 AND 3652058");
    draft.unless(&test, &outside_calendar(draft), &format!("{{0}} {operator} {narrow}"))
}

fn outside_calendar(draft: &Draft) -> String {
    draft.raise(Code::Overflow, "{} moves outside the years 1 to 9999", Some("{0}"))
}

fn check_shift(function: &'static Function, mut args: Vec<Expr>) -> Typed {
    Interval::parse(required_text(&args, 1, "an interval")?).map_err(|error| error.at(1))?;
    let moment = with_time(coerce::moment(function.name, args.remove(0)).map_err(|error| error.at(0))?);
    let ty = moment.ty;
    args.insert(0, moment);
    Ok(function.of(args, ty))
}

fn shift(draft: &mut Draft, sign: i64) -> String {
    let written = draft.args.get(1).and_then(text_literal).unwrap_or("");
    let interval = Interval::parse(written).unwrap_or_default().times(sign);
    let (earliest, latest) = interval.room();
    let test = format!("{{0}} NOT BETWEEN '{earliest}' AND '{latest}'");
    let moved = if draft.is_sqlite() { interval.on_sqlite() } else { interval.on_postgres() };
    draft.unless(&test, &outside_calendar(draft), &moved)
}
