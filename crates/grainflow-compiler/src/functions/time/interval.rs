//! The text of an interval, and the SQL that adds it.

use chrono::{Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use grainflow_types::{Code, Value};

use crate::functions::CallError;

const DAY: i64 = 86_400;

/// Each unit's spellings, and its months and seconds.
const UNITS: [(&[&str], i64, i64); 8] = [
    (&["year", "yr", "y"], 12, 0),
    (&["quarter"], 3, 0),
    (&["month", "mon"], 1, 0),
    (&["week", "w"], 0, 7 * DAY),
    (&["day", "d"], 0, DAY),
    (&["hour", "hr", "h"], 0, 3600),
    (&["minute", "min"], 0, 60),
    (&["second", "sec"], 0, 1),
];

/// Times are in UTC, so every day has the same length.
#[derive(Debug, Clone, Copy, Default)]
pub struct Interval {
    months: i64,
    seconds: i64,
}

impl Interval {
    pub fn parse(text: &str) -> Result<Interval, CallError> {
        let spaced = text.to_ascii_lowercase().chars().fold(String::new(), |mut spaced, c| {
            if c.is_alphabetic() && spaced.ends_with(|last: char| last.is_ascii_digit()) {
                spaced.push(' ');
            }
            spaced + c.encode_utf8(&mut [0; 4])
        });
        let words: Vec<_> = spaced.split_whitespace().collect();
        let whole = words.chunks(2).try_fold(Interval::default(), |sum, term| {
            let Interval { months, seconds } = Interval::term(term)?;
            Some(Interval { months: sum.months.checked_add(months)?, seconds: sum.seconds.checked_add(seconds)? })
        });
        let fits = |whole: &Interval| whole.months.abs() <= 4000 * 12 && whole.seconds.abs() <= 4000 * 366 * DAY;
        whole.filter(|whole| !words.is_empty() && fits(whole)).ok_or_else(|| {
            CallError::new(
                Code::Syntax,
                format!("'{text}' is not an interval of whole months and seconds, within 4000 years"),
            )
            .help("write numbers with units, as in `interval '1 year 2 months 3 days 4 hours'`")
        })
    }

    fn term(words: &[&str]) -> Option<Interval> {
        let (count, months, seconds) = match *words {
            [count, unit] => {
                let unit = unit.strip_suffix('s').unwrap_or(unit);
                let (_, months, seconds) = UNITS.iter().find(|(names, ..)| names.contains(&unit))?;
                (count.parse::<f64>().ok()?, *months, *seconds)
            }
            [clock] => {
                let (sign, clock) = clock.strip_prefix('-').map_or((1.0, clock), |rest| (-1.0, rest));
                let parts: Vec<u32> = clock.split(':').map(|part| part.parse().ok()).collect::<Option<_>>()?;
                let seconds = parts.iter().zip([3600, 60, 1]).map(|(&count, unit)| i64::from(count) * unit).sum();
                matches!(parts.len(), 2 | 3).then_some((sign, 0, seconds))?
            }
            _ => return None,
        };
        let whole = |unit: i64| Some(count * unit as f64).filter(|n| (n - n.round()).abs() < 1e-9 && n.abs() < 1e15);
        Some(Interval { months: whole(months)?.round() as i64, seconds: whole(seconds)?.round() as i64 })
    }

    pub fn times(self, sign: i64) -> Interval {
        Interval { months: self.months * sign, seconds: self.seconds * sign }
    }

    /// The earliest and the latest time that stays within the years 1 to 9999, at each stage.
    pub fn room(self) -> (Value, Value) {
        let start = |year| NaiveDate::from_yo_opt(year, 1).unwrap_or_default().and_time(NaiveTime::MIN);
        let (first, last) = (start(1), start(10_000) - TimeDelta::microseconds(1));
        let back = |edge: NaiveDateTime| {
            let edge = (edge - TimeDelta::seconds(self.seconds)).clamp(first, last);
            let months = Months::new(self.months.unsigned_abs() as u32);
            let date = if self.months < 0 { edge.date() + months } else { edge.date() - months };
            let date = if edge == last { date.with_day(date.num_days_in_month().into()).unwrap_or(date) } else { date };
            Value::Timestamp(date.and_time(edge.time()).clamp(first, last))
        };
        (back(first), back(last))
    }

    pub fn on_postgres(self) -> String {
        let parts = [(self.months, "months"), (self.seconds / DAY, "days"), (self.seconds % DAY, "seconds")];
        let parts: Vec<_> = parts.iter().filter(|(n, _)| *n != 0).map(|(n, unit)| format!("{n} {unit}")).collect();
        if parts.is_empty() { "{0}".to_owned() } else { format!("{{0}} + '{}'::interval", parts.join(" ")) }
    }

    pub fn on_sqlite(self) -> String {
        let mut whole = "substr({0}, 1, 19)".to_owned();
        if self.months != 0 {
            // SQLite runs over from a short month into the next.
            let later = format!("{whole}, '{:+} months'", self.months);
            whole = format!(
                "CASE strftime('%d', {later}) WHEN substr({{0}}, 9, 2) THEN datetime({later}) \
                 ELSE date({later}, 'start of month', '-1 days') || substr({{0}}, 11, 9) END"
            );
        }
        if self.seconds != 0 {
            whole = format!("datetime({whole}, '{:+} days', '{:+} seconds')", self.seconds / DAY, self.seconds % DAY);
        }
        format!("{whole} || substr({{0}}, 20)")
    }
}
