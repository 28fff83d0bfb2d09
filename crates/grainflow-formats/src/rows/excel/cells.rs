//! The cells of a sheet, which have types of their own.

use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

use calamine::{Data, Sheets};
use chrono::{NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use grainflow_types::{Failure, Misread, Type, Value};

use crate::records::{Records, ValueId};
use crate::rows::{Place, Row};

const DAY_MILLISECONDS: f64 = 86_400_000.0;

pub struct SheetRow {
    /// From 1.
    pub number: u64,
    /// The cells as text, with commas between them.
    pub text: String,
    cells: Vec<(Range<usize>, Kind)>,
    epoch: Epoch,
}

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Number(f64),
    /// A number that is shown as a date.
    Day(f64),
    /// A number that is shown as a time of day, or a duration.
    Time(f64),
    Error,
    /// A formula that no program has worked out.
    Uncomputed,
}

/// What a workbook counts days from.
#[derive(Clone, Copy, PartialEq)]
enum Epoch {
    /// Day 60 is 29 February 1900, which never was.
    Of1900,
    Of1904,
    OpenDocument,
}

impl SheetRow {
    pub fn new<R: std::io::Read + std::io::Seek>(sheets: &Sheets<R>) -> Self {
        let epoch = match sheets {
            Sheets::Xlsx(workbook) if workbook.has_1904_epoch() => Epoch::Of1904,
            Sheets::Xlsb(workbook) if workbook.has_1904_epoch() => Epoch::Of1904,
            Sheets::Xls(workbook) if workbook.has_1904_epoch() => Epoch::Of1904,
            Sheets::Ods(_) => Epoch::OpenDocument,
            _ => Epoch::Of1900,
        };
        SheetRow { number: 0, text: String::new(), cells: Vec::new(), epoch }
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    pub fn texts(&self) -> Vec<String> {
        self.cells.iter().map(|(range, _)| self.text[range.clone()].into()).collect()
    }

    /// `column` lies past all the others. An empty cell is one with a formula.
    pub fn push(&mut self, column: usize, data: &Data) {
        while self.cells.len() <= column {
            if !self.cells.is_empty() {
                self.text.push(',');
            }
            let start = self.text.len();
            let kind = if self.cells.len() == column { self.spell(data) } else { Kind::Text };
            self.cells.push((start..self.text.len(), kind));
        }
    }

    /// Gives the row to `take` unless it has nothing in it, and empties it.
    pub fn hand_over(&mut self, take: &mut dyn FnMut(&SheetRow) -> Result<(), Failure>) -> Result<(), Failure> {
        if self.cells.iter().any(|(range, _)| !self.text[range.clone()].trim().is_empty()) {
            take(self)?;
        }
        self.text.clear();
        self.cells.clear();
        Ok(())
    }

    fn spell(&mut self, data: &Data) -> Kind {
        let text = &mut self.text;
        let (_never_fails, kind) = match data {
            Data::Int(number) => (write!(text, "{number}"), Kind::Number(*number as f64)),
            Data::Float(number) => (write!(text, "{}", to_15_digits(*number)), Kind::Number(*number)),
            Data::DateTime(day) => match (day.as_f64(), self.epoch.moment(day.as_f64())) {
                (days, _) if day.is_duration() || (0.0..1.0).contains(&days) => {
                    (write_duration(text, days), Kind::Time(days))
                }
                (days, Some(at)) if at.time() == NaiveTime::MIN => (write!(text, "{}", at.date()), Kind::Day(days)),
                (days, Some(at)) => (write!(text, "{}", Value::Timestamp(at)), Kind::Day(days)),
                (days, None) => (write!(text, "{}", to_15_digits(days)), Kind::Number(days)),
            },
            Data::Error(error) => (write!(text, "{error}"), Kind::Error),
            Data::Empty => (write!(text, "="), Kind::Uncomputed),
            other => (write!(text, "{other}"), Kind::Text),
        };
        kind
    }
}

impl Row for SheetRow {
    fn line(&self) -> &str {
        &self.text
    }

    fn cell(&self, place: Place) -> &str {
        self.cells.get(place.first).map_or("", |(range, _)| &self.text[range.clone()])
    }

    fn tail(&self, place: Place) -> Cow<'_, str> {
        self.cells.get(place.first).map_or("", |(range, _)| &self.text[range.start..]).into()
    }

    fn give(&self, place: Place, value: ValueId, records: &mut Records<'_>) -> Result<(), Failure> {
        let (text, declared) = (self.cell(place), &records.shape.values[value]);
        let kind = self.cells.get(place.first).map_or(Kind::Text, |cell| cell.1);
        let wants_day = matches!(declared.scalar.ty, Type::Date | Type::Timestamp | Type::TimestampTz);
        let outcome = match kind {
            _ if records.is_null(value, text) => return records.cell(value, text),
            // A number such as 20240131 is spelled as the field's pattern says.
            Kind::Number(_) if declared.scalar.format.is_some() && declared.reader.read(text).is_ok() => {
                declared.reader.read(text)
            }
            Kind::Number(days) | Kind::Day(days) | Kind::Time(days) if wants_day => match self.epoch.moment(days) {
                Some(moment) => declared.reader.read_moment(moment),
                None => Err(Misread::new(
                    "is no day of the workbook's calendar",
                    "if its digits spell a date, give the field a `format`",
                )),
            },
            Kind::Time(days) if declared.scalar.ty.is_number() => {
                return records.number(value, &to_15_digits(days).to_string());
            }
            Kind::Number(_) => declared.reader.read_number(text),
            Kind::Error => {
                Err(Misread::new("is an error cell", "mend the formula, or list the error in the source's `nulls`"))
            }
            Kind::Uncomputed => Err(Misread::new(
                "is a formula with no stored result",
                "open the workbook in a spreadsheet and save it",
            )),
            Kind::Text | Kind::Day(_) | Kind::Time(_) => return records.cell(value, text),
        };
        records.settle(value, text, outcome)
    }
}

impl Epoch {
    /// To the millisecond.
    fn moment(self, days: f64) -> Option<NaiveDateTime> {
        let (year, month, day) = match self {
            Epoch::Of1904 if days >= 0.0 => (1904, 1, 1),
            Epoch::Of1900 if (1.0..60.0).contains(&days) => (1899, 12, 31),
            Epoch::Of1900 if days >= 61.0 => (1899, 12, 30),
            Epoch::OpenDocument => (1899, 12, 30),
            _ => return None,
        };
        let since =
            TimeDelta::try_milliseconds((days * DAY_MILLISECONDS).round() as i64).filter(|_| days.abs() < 3e6)?;
        NaiveDate::from_ymd_opt(year, month, day)?.and_time(NaiveTime::MIN).checked_add_signed(since)
    }
}

/// The number that a new workbook holds for a time, if that number gives the time back.
pub fn day_number(moment: NaiveDateTime) -> Option<f64> {
    let since = moment - NaiveDate::from_ymd_opt(1899, 12, 30)?.and_time(NaiveTime::MIN);
    Some(since.num_milliseconds() as f64 / DAY_MILLISECONDS).filter(|&days| Epoch::Of1900.moment(days) == Some(moment))
}

/// What a spreadsheet shows, without the noise of binary fractions.
fn to_15_digits(number: f64) -> f64 {
    if number.fract() == 0.0 && number.abs() < 1e15 {
        number + 0.0
    } else {
        format!("{number:.14e}").parse().unwrap_or(number)
    }
}

fn write_duration(text: &mut String, days: f64) -> std::fmt::Result {
    let all = (days.abs() * DAY_MILLISECONDS).round() as u64;
    let sign = if days < 0.0 { "-" } else { "" };
    write!(text, "{sign}{:02}:{:02}:{:02}", all / 3_600_000, all / 60_000 % 60, all / 1000 % 60)?;
    if all.is_multiple_of(1000) { Ok(()) } else { write!(text, ".{:03}", all % 1000) }
}
