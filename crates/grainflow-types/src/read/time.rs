//! Dates and times.

use chrono::format::{Fixed, Item, Parsed, StrftimeItems, parse_and_remainder};
use chrono::{Datelike, Month, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike, Weekday};

use super::{LIST_IN_NULLS, Misread, Outcome, Reading};
use crate::Type;

/// A time as it is written, and the seconds by which it is ahead of UTC.
type Written = (NaiveDateTime, i32);

#[inline]
pub(super) fn read(text: &str, ty: Type, pattern: Option<&Pattern>) -> Outcome<Reading<'static>> {
    let written = match pattern {
        None => unambiguous(text),
        Some(pattern) => pattern.read(text).or_else(|| unambiguous(text).filter(|_| pattern.admits_others)),
    };
    let (moment, offset) = written.ok_or_else(|| refusal(text, ty, pattern))?;
    fit(moment, offset, ty)
}

/// Gives a time its type, provided that nothing is lost.
pub(super) fn fit(moment: NaiveDateTime, offset: i32, ty: Type) -> Outcome<Reading<'static>> {
    let keep_text = "declare the field `text`";
    let moment = match ty {
        Type::Date if moment.time() != NaiveTime::MIN => {
            return Err(Misread::new("has a time of day, which a date cannot hold", "declare the field `timestamp`"));
        }
        Type::Timestamp if offset != 0 => {
            return Err(Misread::new("has an offset, which a timestamp cannot hold", "declare it `timestamptz`"));
        }
        Type::TimestampTz => moment.checked_sub_signed(TimeDelta::seconds(offset.into())).unwrap_or(moment),
        _ => moment,
    };
    if !(1..=9999).contains(&moment.year()) {
        Err(Misread::new("is outside the years 1 to 9999", LIST_IN_NULLS))
    } else if moment.nanosecond() >= 1_000_000_000 {
        Err(Misread::new("is a leap second, which a database cannot store", keep_text))
    } else if !moment.nanosecond().is_multiple_of(1000) {
        Err(Misread::new("is finer than a microsecond", format!("{keep_text}, and `cast` the part that is wanted")))
    } else {
        Ok(if ty == Type::Date { Reading::Date(moment.date()) } else { Reading::Timestamp(moment) })
    }
}

/// A strftime pattern.
#[derive(Debug, Clone)]
pub(super) struct Pattern {
    text: String,
    items: Vec<Item<'static>>,
    /// Digits with nothing between them can be split in only one way if none is left out.
    width: Option<usize>,
    /// A source's `dates` settles day and month, and leaves spellings with one meaning as they are.
    admits_others: bool,
}

impl Pattern {
    pub fn of_field(text: &str) -> Self {
        let items: Vec<_> = StrftimeItems::new(text).map(Item::to_owned).collect();
        let packed = items.len() > 1 && items.iter().all(|item| matches!(item, Item::Numeric(..)));
        let width = packed.then(|| NaiveDateTime::default().format_with_items(items.iter()).to_string().len());
        Pattern { text: text.into(), items, width, admits_others: false }
    }

    pub fn of_source(text: &str) -> Self {
        Pattern { admits_others: !text.starts_with("%Y") || text.find("%m") < text.find("%d"), ..Self::of_field(text) }
    }

    fn read(&self, text: &str) -> Option<Written> {
        let mut parsed = Parsed::new();
        let rest = parse_and_remainder(&mut parsed, text, self.items.iter()).ok()?;
        // chrono passes over a zone's name, and takes `24` for a year under `%Y`.
        let other_zone = self.items.contains(&Item::Fixed(Fixed::TimezoneName))
            && parsed.offset().is_none()
            && !(text.contains("UTC") || text.contains("GMT"));
        let short_year = parsed.year().is_some_and(|year| year < 1000 && !text.contains(&format!("{year:04}")));
        if other_zone || short_year || self.width.is_some_and(|width| text.len() - rest.len() != width) {
            return None;
        }
        if parsed.timestamp().is_some() {
            return parsed.to_naive_datetime_with_offset(0).ok().filter(|_| rest.is_empty()).map(|moment| (moment, 0));
        }
        if parsed.month().is_some() && parsed.day().is_none() {
            parsed.set_day(1).ok()?;
        }
        let date = parsed.to_naive_date().ok()?;
        if parsed.hour_mod_12().is_none() && parsed.offset().is_none() {
            return Scanner(rest).time_on(date);
        }
        if parsed.hour_mod_12().is_none() {
            parsed.set_hour(0).ok()?;
        }
        if parsed.minute().is_none() {
            parsed.set_minute(0).ok()?;
        }
        let moment = date.and_time(parsed.to_naive_time().ok()?);
        rest.is_empty().then_some((moment, parsed.offset().unwrap_or(0)))
    }
}

#[inline(always)]
pub(super) fn iso_date(text: &str) -> Option<NaiveDate> {
    let &[a, b, c, d, b'-', e, f, b'-', g, h] = text.as_bytes() else { return None };
    let digits = [a, b, c, d, e, f, g, h].map(|byte| u32::from(byte.wrapping_sub(b'0')));
    let [a, b, c, d, e, f, g, h] = digits;
    let year = a * 1000 + b * 100 + c * 10 + d;
    if year == 0 || digits.iter().any(|&digit| digit > 9) {
        return None;
    }
    NaiveDate::from_ymd_opt(year as i32, e * 10 + f, g * 10 + h)
}

/// A date that starts with its year or names its month, and then perhaps a time.
fn unambiguous(text: &str) -> Option<Written> {
    if let Some((date, rest)) = text.split_at_checked(10)
        && let Some(date) = iso_date(date)
    {
        return Scanner(rest).time_on(date);
    }
    let mut scanner = Scanner(text);
    let weekday = Scanner(text).word().parse::<Weekday>().ok();
    if weekday.is_some() {
        scanner.word();
    }
    let date = scanner.date().filter(|date| weekday.is_none_or(|day| day == date.weekday()))?;
    scanner.time_on(date)
}

#[derive(Clone, Copy)]
enum Part {
    Year(u32),
    Small(u32),
    Month(u32),
}

/// The text that is still to be read.
struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn date(&mut self) -> Option<NaiveDate> {
        let (year, month, day) = if Scanner(self.0).digits().len() == 8 {
            let all: u32 = self.digits().parse().ok().filter(|all| (19_000_000..22_000_000).contains(all))?;
            (all / 10_000, all / 100 % 100, all % 100)
        } else {
            match [self.part()?, self.part()?, self.part()?] {
                [Part::Year(year), Part::Small(month) | Part::Month(month), Part::Small(day)]
                | [Part::Small(day), Part::Month(month), Part::Year(year)]
                | [Part::Month(month), Part::Small(day), Part::Year(year)] => (year, month, day),
                _ => return None,
            }
        };
        NaiveDate::from_ymd_opt(year as i32, month, day)
    }

    fn part(&mut self) -> Option<Part> {
        self.take(|byte| b" ,-/.".contains(&byte));
        let digits = self.digits();
        match digits.len() {
            0 => match self.word() {
                word if word.eq_ignore_ascii_case("sept") => Some(Part::Month(9)),
                word => word.parse::<Month>().ok().map(|month| Part::Month(month.number_from_month())),
            },
            1 | 2 => {
                let _ordinal = ["st", "nd", "rd", "th"].iter().any(|ending| self.eat(ending));
                digits.parse().ok().map(Part::Small)
            }
            4 => digits.parse().ok().map(Part::Year),
            _ => None,
        }
    }

    /// Reads all the rest: nothing, a time, an offset, or both.
    fn time_on(mut self, date: NaiveDate) -> Option<Written> {
        let apart = self.eat("T") || !self.take(|byte| b" ,".contains(&byte)).is_empty();
        let time = if apart { self.time()? } else { NaiveTime::MIN };
        let offset = self.offset()?;
        self.0.is_empty().then_some((date.and_time(time), offset))
    }

    fn time(&mut self) -> Option<NaiveTime> {
        let (hour, minute, second) = match self.digits() {
            packed if packed.len() == 6 => packed.parse().ok().map(|n: u32| (n / 10_000, n / 100 % 100, n % 100))?,
            hour => {
                let minute = if self.eat(":") { self.two_digits()? } else { return None };
                (hour.parse().ok()?, minute, if self.eat(":") { self.two_digits()? } else { 0 })
            }
        };
        let mut nanos = 0;
        if self.eat(".") || self.eat(",") {
            let digits = self.digits().trim_end_matches('0');
            let places = 9_usize.checked_sub(digits.len())?;
            nanos = digits.parse().unwrap_or(0) * 10_u32.pow(places as u32);
        }
        self.0 = self.0.trim_start();
        let half = if self.eat("am") { Some(0) } else { self.eat("pm").then_some(12) };
        let hour = match half {
            Some(half) => (1..=12).contains(&hour).then_some(hour % 12 + half)?,
            None => hour,
        };
        NaiveTime::from_hms_nano_opt(hour, minute, second, nanos)
    }

    fn offset(&mut self) -> Option<i32> {
        self.0 = self.0.trim_start();
        if self.0.is_empty() || self.eat("Z") || (self.eat("UTC") || self.eat("GMT")) && self.0.is_empty() {
            return Some(0);
        }
        let sign = if self.eat("-") { -1 } else { self.eat("+").then_some(1)? };
        let hours = self.two_digits()?;
        let minutes = if self.eat(":") || !self.0.is_empty() { self.two_digits()? } else { 0 };
        (hours < 16 && minutes < 60).then_some(sign * (hours * 3600 + minutes * 60) as i32)
    }

    fn two_digits(&mut self) -> Option<u32> {
        let &[tens @ b'0'..=b'9', ones @ b'0'..=b'9', ..] = self.0.as_bytes() else { return None };
        self.0 = &self.0[2..];
        Some(u32::from((tens - b'0') * 10 + ones - b'0'))
    }

    fn digits(&mut self) -> &'a str {
        self.take(|byte| byte.is_ascii_digit())
    }

    fn word(&mut self) -> &'a str {
        self.take(|byte| byte.is_ascii_alphabetic())
    }

    /// `wanted` takes only ASCII.
    fn take(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.bytes().take_while(|&byte| wanted(byte)).count());
        taken
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.0.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }
}

/// Names the patterns under which the text would be read.
#[cold]
fn refusal(text: &str, ty: Type, pattern: Option<&Pattern>) -> Box<Misread> {
    if let Some(pattern) = pattern {
        let help = format!("check the field's `format`, or the source's `dates`; {LIST_IN_NULLS}");
        return Misread::new(format!("is not a {ty} of the form `{}`", pattern.text), help);
    }
    if text.parse::<f64>().is_ok_and(|days| (10_000.0..100_000.0).contains(&days)) {
        return Misread::not_a(
            ty,
            "it looks like a spreadsheet's day number: read the workbook itself, or declare an integer and add it to `date '1899-12-30'`",
        );
    }
    let mut fitting = Vec::new();
    for order in ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d/%b/%y"] {
        let patterns = ["/", ".", "-", " ", ""].map(|mark| order.replace('/', mark));
        fitting.extend(patterns.into_iter().find(|pattern| Pattern::of_field(pattern).read(text).is_some()));
    }
    if fitting.is_empty() {
        let help =
            format!("give its strftime pattern in the field's `format` or the source's `dates`; {LIST_IN_NULLS}");
        return Misread::not_a(ty, help);
    }
    let cures: Vec<_> = fitting.iter().map(|pattern| format!("`format: \"{pattern}\"`")).collect();
    Misread::new(
        format!("is a {ty} in a form that leaves the order of day and month, or the century, open"),
        format!("say {} on the field, or the same in `dates` on the source", cures.join(" or ")),
    )
}
