//! `parse_date`: cuts the text into its fields, and reads them again in ISO order.

use chrono::format::{Fixed, Item, Numeric};
use grainflow_types::{Code, Type};

use super::{MONTHS, WEEKDAYS, items, unknown_directive};
use crate::functions::{CallError, Function, Typed, coerce, required_text};
use crate::graph::Expr;
use crate::sql::draft::{Draft, Steps};

const DIGITS: &str = "0123456789";
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// How the next part of the text is taken.
#[derive(Clone, Copy)]
enum Cut<'a> {
    Plain(&'a str),
    Spaces,
    /// A field that is as long as a run of these characters.
    Run(&'static str, &'static str),
    /// A field of so many characters.
    Width(&'static str, usize),
}

pub fn check(function: &'static Function, args: Vec<Expr>) -> Typed {
    let args = coerce::expect_each(function.name, args, &[Type::Text; 2])?;
    required_text(&args, 1, "the pattern")?;
    let Some(cuts) = cuts(&args) else {
        return Err(unknown_directive(
            function.name,
            "%Y %y %m %d %e %j %H %I %M %S %f %.f %p %b %B %a %A %z %F %T %D %R, each once",
        ));
    };
    let has = |name| field_names(&cuts).any(|field| field == name);
    let lacking = match () {
        () if !has("yyyy") && !has("yy") => Some("a year: `%Y` or `%y`"),
        () if has("dd") && !has("mm") && !has("mon") => Some("a month: `%m` or `%b`"),
        () if has("hh12") != has("half") => Some("both `%I` and `%p`, or neither"),
        () => None,
    };
    if let Some(lacking) = lacking {
        let error = CallError::new(Code::Syntax, "this pattern does not settle the date and time");
        return Err(error.help(format!("it needs {lacking}")).at(1));
    }
    let ty = match () {
        () if has("tz") => Type::TimestampTz,
        () if ["hh", "hh12", "mi", "ss"].into_iter().any(has) => Type::Timestamp,
        () => Type::Date,
    };
    Ok(function.of(args, ty))
}

fn field_names<'a>(cuts: &'a [Cut]) -> impl Iterator<Item = &'static str> + 'a {
    cuts.iter().filter_map(|cut| match *cut {
        Cut::Run(name, _) | Cut::Width(name, _) => Some(name),
        _ => None,
    })
}

fn cuts(args: &[Expr]) -> Option<Vec<Cut<'_>>> {
    let items = items(args);
    let has_digits = |item: Option<&Item>| match item {
        Some(Item::Literal(text)) => text.starts_with(|c: char| c.is_ascii_digit()),
        other => matches!(other, Some(Item::Numeric(..))),
    };
    let mut cuts = Vec::new();
    for (place, item) in items.iter().enumerate() {
        // Digits with nothing between them can be split in only one way if none is left out.
        let packed = has_digits(items.get(place + 1)) || place > 0 && matches!(items[place - 1], Item::Numeric(..));
        let number = |name, width| if packed { Cut::Width(name, width) } else { Cut::Run(name, DIGITS) };
        if matches!(item, Item::Numeric(_, chrono::format::Pad::Space)) {
            cuts.push(Cut::Spaces);
        }
        cuts.push(match item {
            Item::Literal(text) => Cut::Plain(text),
            Item::Space(_) => Cut::Spaces,
            Item::Numeric(Numeric::Year, _) => Cut::Width("yyyy", 4),
            Item::Numeric(Numeric::YearMod100, _) => Cut::Width("yy", 2),
            Item::Numeric(Numeric::Month, _) => number("mm", 2),
            Item::Numeric(Numeric::Day, _) => number("dd", 2),
            Item::Numeric(Numeric::Ordinal, _) => number("ddd", 3),
            Item::Numeric(Numeric::Hour, _) => number("hh", 2),
            Item::Numeric(Numeric::Hour12, _) => number("hh12", 2),
            Item::Numeric(Numeric::Minute, _) => number("mi", 2),
            Item::Numeric(Numeric::Second, _) => number("ss", 2),
            Item::Numeric(Numeric::Nanosecond, _) => Cut::Run("us", DIGITS),
            Item::Fixed(Fixed::Nanosecond | Fixed::Nanosecond3 | Fixed::Nanosecond6) => {
                Cut::Run("point", ".0123456789")
            }
            Item::Fixed(Fixed::ShortMonthName | Fixed::LongMonthName) => Cut::Run("mon", LETTERS),
            Item::Fixed(Fixed::ShortWeekdayName | Fixed::LongWeekdayName) => Cut::Run("dy", LETTERS),
            Item::Fixed(Fixed::UpperAmPm | Fixed::LowerAmPm) => Cut::Width("half", 2),
            Item::Fixed(Fixed::TimezoneOffset | Fixed::TimezoneOffsetColon) => Cut::Run("tz", "+-:Z0123456789"),
            _ => return None,
        });
    }
    let names: Vec<_> = field_names(&cuts).collect();
    let count = |group: &[&str]| names.iter().filter(|name| group.contains(name)).count();
    let groups: [&[&str]; 5] =
        [&["yyyy", "yy"], &["mm", "mon", "ddd"], &["dd", "ddd"], &["hh", "hh12"], &["us", "point"]];
    let is_once = names.iter().all(|name| count(&[name]) == 1) && groups.iter().all(|group| count(group) <= 1);
    (is_once && cuts.len() <= 40).then_some(cuts)
}

pub fn sql(draft: &mut Draft) -> String {
    let cuts = cuts(draft.args).unwrap_or_default();
    // `rest` is what is still to be read. It is NULL once the text has failed to fit.
    let mut steps = Steps::new([("rest", format!("{}({{0}})", draft.pick("trim", "btrim")))]);
    for cut in &cuts {
        match *cut {
            Cut::Spaces => steps.then([("rest", "ltrim(rest)".to_owned())]),
            Cut::Plain(text) => {
                let (length, text) = (text.chars().count(), draft.quote(text));
                let rest = format!("CASE substr(rest, 1, {length}) WHEN {text} THEN substr(rest, {}) END", length + 1);
                steps.then([("rest", rest)]);
            }
            Cut::Run(name, set) => steps.then([
                (name, format!("substr(rest, 1, length(rest) - length(ltrim(rest, '{set}')))")),
                ("rest", format!("ltrim(rest, '{set}')")),
            ]),
            Cut::Width(name, width) => steps.then([
                (name, format!("CASE WHEN length(rest) >= {width} THEN substr(rest, 1, {width}) END")),
                ("rest", format!("substr(rest, {})", width + 1)),
            ]),
        }
    }
    let has = |name: &str| field_names(&cuts).any(|field| field == name);
    let time = if draft.ty == Type::Date { String::new() } else { format!(" || ' ' || {}", iso_time(draft, &has)) };
    let mut fits = "rest = ''".to_owned();
    if has("dy") {
        fits += &format!(" AND {} IS NOT NULL", named(draft, "dy", &WEEKDAYS));
    }
    steps.then([("iso", format!("CASE WHEN {fits} THEN {}{time} END", iso_date(draft, &has)))]);
    let (parsed, pattern) =
        (draft.parse("iso", draft.ty), draft.args.get(1).and_then(super::text_literal).unwrap_or(""));
    let error = draft.raise(Code::BadValue, &format!("`{{}}` does not fit the pattern {pattern}"), Some("{0}"));
    format!("coalesce({}, CASE WHEN {{0}} IS NOT NULL THEN {error} END)", steps.give(draft.dialect, &parsed))
}

fn two_digits(field: &str) -> String {
    format!("CASE length({field}) WHEN 1 THEN '0' || {field} WHEN 2 THEN {field} END")
}

/// The two digits of a name's place in a list, from its whole spelling or its first three letters.
fn named(draft: &Draft, field: &str, names: &[&str]) -> String {
    let branch = |(place, name): (usize, &&str)| {
        let (name, number) = (name.to_lowercase(), place + 1);
        format!(" WHEN '{}' THEN '{number:02}' WHEN '{name}' THEN '{number:02}'", &name[..3])
    };
    let branches: String = names.iter().enumerate().map(branch).collect();
    format!("CASE lower({field}{}){branches} END", draft.pick("", " COLLATE \"C\""))
}

fn iso_date(draft: &Draft, has: &dyn Fn(&str) -> bool) -> String {
    let year =
        if has("yy") { "CASE WHEN substr(yy, 1, 1) IN ('7', '8', '9') THEN '19' ELSE '20' END || yy" } else { "yyyy" };
    if has("ddd") {
        let day = match draft.is_sqlite() {
            true => format!(
                "CASE WHEN ddd GLOB '[0-9]*' AND ddd NOT GLOB '*[^0-9]*' AND length(ddd) < 4 THEN date({year} || '-01-01', (ddd - 1) || ' days') END"
            ),
            false => format!(
                "CASE WHEN {year} || '-' || ddd ~ '^(?!0000)[0-9]{{4}}-[0-9]{{1,3}}$' THEN (({year} || '-01-01')::date + (ddd::integer - 1))::text END"
            ),
        };
        return format!("CASE WHEN substr({day}, 1, 5) = {year} || '-' AND {day} NOT LIKE '%BC' THEN {day} END");
    }
    let or_first = |field| if has(field) { two_digits(field) } else { "'01'".to_owned() };
    let month = if has("mon") { named(draft, "mon", &MONTHS) } else { or_first("mm") };
    format!("{year} || '-' || {month} || '-' || {}", or_first("dd"))
}

fn iso_time(draft: &Draft, has: &dyn Fn(&str) -> bool) -> String {
    let or_zero = |field| if has(field) { two_digits(field) } else { "'00'".to_owned() };
    let hour = if has("hh12") {
        let branch = |hour: u8| {
            format!(" WHEN '{:02}{}' THEN '{hour:02}'", (hour + 11) % 12 + 1, if hour < 12 { "am" } else { "pm" })
        };
        let half = draft.pick("lower(half)", "lower(half COLLATE \"C\")");
        format!("CASE {} || {half}{} END", two_digits("hh12"), (0..24).map(branch).collect::<String>())
    } else {
        or_zero("hh")
    };
    let tails = [("us", " || '.' || us"), ("point", " || point"), ("tz", " || nullif(tz, '')")];
    let tail: String = tails.iter().filter(|(field, _)| has(field)).map(|(_, sql)| *sql).collect();
    format!("{hour} || ':' || {} || ':' || {}{tail}", or_zero("mi"), or_zero("ss"))
}
