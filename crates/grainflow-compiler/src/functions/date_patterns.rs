//! Dates as text, by strftime patterns.

mod parse;

use chrono::format::{Fixed, Item, Numeric, Pad, StrftimeItems};
use grainflow_types::{Code, Type};

use super::{CallError, Function, PLAIN, Signature, Sql, Typed, coerce, required_text, text_literal, time};
use crate::graph::Expr;
use crate::sql::draft::{Draft, chain};

pub static FUNCTIONS: [Function; 2] = [
    Function {
        name: "parse_date",
        usage: "parse_date(s, pattern)",
        meaning: "Reads a date, as in `parse_date(s, '%d/%m/%Y')`; a timestamp if the pattern has a time, and an \
                  instant if it has `%z`. Text that does not fit is `bad-value`.",
        arity: 2..=2,
        signature: Signature::By(parse::check),
        fails: |_, _| true,
        sql: Sql::By(parse::sql),
        ..PLAIN
    },
    Function {
        name: "format_date",
        usage: "format_date(t, pattern)",
        meaning: "Writes a date or a time, as in `format_date(t, '%-d %B %Y')`, with English names.",
        arity: 2..=2,
        signature: Signature::By(check_format),
        sql: Sql::By(format_date),
        ..PLAIN
    },
];

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

fn items(args: &[Expr]) -> Vec<Item<'_>> {
    StrftimeItems::new(args.get(1).and_then(text_literal).unwrap_or("")).collect()
}

fn unknown_directive(name: &str, directives: &str) -> CallError {
    let error = CallError::new(Code::Syntax, format!("`{name}` cannot use this pattern"));
    error.help(format!("it takes {directives}")).at(1)
}

fn check_format(function: &'static Function, mut args: Vec<Expr>) -> Typed {
    let moment = coerce::moment(function.name, args.remove(0)).map_err(|error| error.at(0))?;
    args.insert(0, if moment.ty == Type::Date { coerce::widen(moment, Type::Timestamp) } else { moment });
    required_text(&args, 1, "the pattern")?;
    if items(&args).iter().any(|item| directive(item).is_none()) {
        let known = "%Y %y %m %d %e %j %H %I %M %S %f %.3f %.6f %p %b %B %a %A %u %w %G %V %q %s %z %Z %F %T %D %R";
        return Err(unknown_directive(function.name, known));
    }
    Ok(function.of(args, Type::Text))
}

/// What one item of a pattern writes.
enum Directive<'a> {
    Plain(&'a str),
    /// A unit of `extract`, what is then done to it, its width, and the codes of `strftime` and `to_char`.
    Number(&'static str, &'static str, Option<(usize, Pad)>, [&'static str; 2]),
    /// The names for a unit's values from the first on, and the code of `to_char`.
    Name(&'static str, u8, Vec<&'static str>, &'static str),
    /// What comes before a second's fraction, and its digits.
    Fraction(&'static str, usize),
}

fn directive<'a>(item: &Item<'a>) -> Option<Directive<'a>> {
    let short = |names: &[&'static str]| names.iter().map(|name| &name[..3]).collect();
    let halves = |am, pm| [[am; 12], [pm; 12]].concat();
    Some(match item {
        Item::Literal(text) | Item::Space(text) => Directive::Plain(text),
        Item::Numeric(Numeric::Nanosecond, _) => Directive::Fraction("", 6),
        Item::Numeric(field, pad) => {
            let (unit, then, width, codes) = match field {
                Numeric::Year => ("year", "", 4, ["%Y", "YYYY"]),
                Numeric::YearMod100 => ("year", " % 100", 2, ["", "YY"]),
                Numeric::IsoYear => ("isoyear", "", 4, ["", "IYYY"]),
                Numeric::Quarter => ("quarter", "", 1, ["", "Q"]),
                Numeric::Month => ("month", "", 2, ["%m", "MM"]),
                Numeric::Day => ("day", "", 2, ["%d", "DD"]),
                Numeric::IsoWeek => ("week", "", 2, ["", "IW"]),
                Numeric::NumDaysFromSun => ("dow", "", 1, ["%w", ""]),
                Numeric::WeekdayFromMon => ("isodow", "", 1, ["", "ID"]),
                Numeric::Ordinal => ("doy", "", 3, ["%j", "DDD"]),
                Numeric::Hour => ("hour", "", 2, ["%H", "HH24"]),
                Numeric::Hour12 => ("hour12", "", 2, ["", "HH12"]),
                Numeric::Minute => ("minute", "", 2, ["%M", "MI"]),
                Numeric::Second => ("seconds", "", 2, ["%S", "SS"]),
                Numeric::Timestamp => ("epochs", "", 1, ["%s", ""]),
                _ => return None,
            };
            Directive::Number(unit, then, Some((width, *pad)).filter(|_| width > 1), codes)
        }
        Item::Fixed(Fixed::ShortMonthName) => Directive::Name("month", 1, short(&MONTHS), "Mon"),
        Item::Fixed(Fixed::LongMonthName) => Directive::Name("month", 1, MONTHS.into(), "FMMonth"),
        Item::Fixed(Fixed::ShortWeekdayName) => Directive::Name("dow", 0, short(&WEEKDAYS), "Dy"),
        Item::Fixed(Fixed::LongWeekdayName) => Directive::Name("dow", 0, WEEKDAYS.into(), "FMDay"),
        Item::Fixed(Fixed::UpperAmPm) => Directive::Name("hour", 0, halves("AM", "PM"), "AM"),
        Item::Fixed(Fixed::LowerAmPm) => Directive::Name("hour", 0, halves("am", "pm"), "am"),
        Item::Fixed(Fixed::Nanosecond3) => Directive::Fraction(".", 3),
        Item::Fixed(Fixed::Nanosecond6) => Directive::Fraction(".", 6),
        Item::Fixed(Fixed::TimezoneName) => Directive::Plain("UTC"),
        Item::Fixed(Fixed::TimezoneOffset) => Directive::Plain("+0000"),
        Item::Fixed(Fixed::TimezoneOffsetColon) => Directive::Plain("+00:00"),
        _ => return None,
    })
}

/// A part of the engine's own pattern, or SQL for what that cannot say.
enum Piece {
    Pattern(String),
    Sql(String),
}

fn format_date(draft: &mut Draft) -> String {
    let mut pieces = vec![Piece::Pattern(String::new())];
    for directive in items(draft.args).iter().filter_map(directive) {
        let piece = if draft.is_sqlite() { for_sqlite(draft, directive) } else { for_postgres(draft, directive) };
        match (pieces.last_mut(), piece) {
            (Some(Piece::Pattern(pattern)), Piece::Pattern(more)) => {
                // Two codes of `to_char` side by side could read as a third.
                let touch = !draft.is_sqlite()
                    && pattern.ends_with(char::is_alphanumeric)
                    && more.starts_with(char::is_alphanumeric);
                *pattern += &(if touch { "\"\"" } else { "" }.to_owned() + &more);
            }
            (_, piece) => pieces.push(piece),
        }
    }
    let spell = |piece: Piece| match piece {
        // Both engines give NULL for an empty pattern, and SQLite's `printf` gives text for a NULL.
        Piece::Pattern(pattern) if pattern.is_empty() => {
            draft.pick("substr({0}, 1, 0)", "left({0}::text, 0)").to_owned()
        }
        Piece::Pattern(pattern) if draft.is_sqlite() => {
            format!("strftime({}, substr({{0}}, 1, 19))", draft.quote(&pattern))
        }
        Piece::Pattern(pattern) => format!("to_char({{0}}, {})", draft.quote(&pattern)),
        Piece::Sql(sql) => sql,
    };
    chain(pieces.into_iter().map(spell).collect(), "||")
}

fn number(draft: &Draft, unit: &str) -> String {
    match unit {
        "hour12" => format!("({} + 11) % 12 + 1", number(draft, "hour")),
        "seconds" => draft.pick("CAST(substr({0}, 18, 2) AS INTEGER)", "floor(extract(second FROM {0}))").to_owned(),
        "epochs" => draft.pick("unixepoch(substr({0}, 1, 19))", "floor(extract(epoch FROM {0}))").to_owned(),
        _ => time::extract(draft, unit, "{0}", Type::Timestamp),
    }
}

fn for_sqlite(draft: &Draft, directive: Directive) -> Piece {
    Piece::Sql(match directive {
        Directive::Plain(text) => return Piece::Pattern(text.replace('%', "%%")),
        Directive::Number(_, _, None | Some((_, Pad::Zero)), [code, _]) if !code.is_empty() => {
            return Piece::Pattern(code.to_owned());
        }
        Directive::Number(unit, then, width, _) => {
            let width = match width {
                Some((width, Pad::Zero)) => format!("0{width}"),
                Some((width, Pad::Space)) => width.to_string(),
                _ => String::new(),
            };
            format!("printf('%{width}d', {}{then})", number(draft, unit))
        }
        Directive::Name(unit, first, names, _) => {
            let list = format!("'[{}\"{}\"]'", "0,".repeat(first.into()), names.join("\",\""));
            format!("({list} ->> ({}))", number(draft, unit))
        }
        Directive::Fraction(point, digits) => {
            format!("'{point}' || substr(substr({{0}}, 21) || '000000', 1, {digits})")
        }
    })
}

fn for_postgres(draft: &Draft, directive: Directive) -> Piece {
    Piece::Pattern(match directive {
        Directive::Plain(text) if text.chars().all(|c| " -/:,".contains(c)) => text.to_owned(),
        Directive::Plain(text) => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
        Directive::Number(unit, _, _, [_, ""]) => return Piece::Sql(format!("{}::text", number(draft, unit))),
        Directive::Number(_, _, Some((width, Pad::Space)), [_, code]) => {
            return Piece::Sql(format!("lpad(to_char({{0}}, 'FM{code}'), {width})"));
        }
        Directive::Number(_, _, Some((_, Pad::None)), [_, code]) => format!("FM{code}"),
        Directive::Number(.., [_, code]) | Directive::Name(.., code) => code.to_owned(),
        Directive::Fraction(point, digits) => format!("\"{point}\"{}", if digits == 3 { "MS" } else { "US" }),
    })
}
