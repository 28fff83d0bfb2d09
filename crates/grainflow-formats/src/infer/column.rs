//! The narrowest type that loses nothing of any value in a column.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::LazyLock;

use grainflow_types::{ReadOptions, Reading, Scalar, Type, ValueReader};

use super::numbers::{MARKS, Numbers};
use super::{Found, FoundKind};
use crate::records::excerpt;

/// A column that is unique so far is offered as a key, so that the memory which this takes has a bound.
const MAX_KEY_VALUES: usize = 1_000_000;
const KEY_WORDS: [&str; 12] = ["id", "key", "code", "no", "nr", "num", "number", "ref", "sku", "uuid", "guid", "email"];
/// Their digits are no quantity, and the next file may have a zero in front.
const CODE_WORDS: [&str; 11] =
    ["zip", "zipcode", "postal", "postalcode", "postcode", "phone", "phonenumber", "telephone", "fax", "isbn", "ssn"];
const NULL_WORDS: [&str; 10] = ["na", "n/a", "#n/a", "null", "none", "nil", "nan", "\\n", "-", "?"];
const UNSETTLED_NUMBERS: &str = "numbers, once the source gives its `decimal_mark` and `thousands`";
/// No pattern stands for the spellings that have one meaning.
const DATE_PATTERNS: [Option<&str>; 6] =
    [None, Some("%d/%m/%Y"), Some("%m/%d/%Y"), Some("%d-%m-%Y"), Some("%m-%d-%Y"), Some("%d.%m.%Y")];

static NUMBER_READERS: LazyLock<[ValueReader; MARKS.len()]> = LazyLock::new(|| MARKS.map(|marks| marks.reader()));
static DATE_READERS: LazyLock<[ValueReader; DATE_PATTERNS.len()]> = LazyLock::new(|| {
    let scalar = |format: Option<&str>| Scalar { format: format.map(String::from), ..Scalar::of(Type::TimestampTz) };
    DATE_PATTERNS.map(|format| ValueReader::new(&scalar(format), &ReadOptions::default()))
});

/// What the values so far could all be.
pub struct Column {
    /// Those that are neither blank nor a word for nothing.
    values: u64,
    pub numbers: [Option<Numbers>; MARKS.len()],
    dates: [bool; DATE_PATTERNS.len()],
    with_time: u64,
    with_offset: u64,
    is_boolean: bool,
    /// Digits with currency signs, percent signs or brackets, and whether any has one.
    is_amount: bool,
    has_sign: bool,
    /// The first word such as `N/A`.
    null_word: Option<String>,
    /// Hashes of the values, while they all differ.
    distinct: Option<HashSet<u64>>,
}

impl Column {
    /// The first column is tried as a key whatever its name.
    pub fn new(name: &str, is_first: bool) -> Column {
        let name = name.to_lowercase();
        let is_code = name.split(|c: char| !c.is_alphabetic()).any(|word| CODE_WORDS.contains(&word));
        let may_be_key = is_first || KEY_WORDS.iter().any(|word| name.trim_end_matches(['.', ' ']).ends_with(word));
        Column {
            values: 0,
            numbers: [Some(Numbers::default()).filter(|_| !is_code); MARKS.len()],
            dates: [true; DATE_PATTERNS.len()],
            with_time: 0,
            with_offset: 0,
            is_boolean: true,
            is_amount: true,
            has_sign: false,
            null_word: None,
            distinct: may_be_key.then(HashSet::new),
        }
    }

    /// Takes a cell, or a value that is not in quotes.
    pub fn add(&mut self, text: &str) {
        let text = text.trim();
        if text.is_empty() {
            return;
        }
        if text.len() <= 4 && NULL_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text)) {
            self.null_word.get_or_insert_with(|| text.to_owned());
            return;
        }
        self.values += 1;
        self.is_boolean &= text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false");
        self.is_amount = self.is_amount && text.chars().all(|c| c.is_ascii_digit() || "$€£¥%(),.-".contains(c));
        self.has_sign |= self.is_amount && text.contains(['$', '€', '£', '¥', '%', '(']);
        for ((numbers, marks), reader) in self.numbers.iter_mut().zip(MARKS).zip(NUMBER_READERS.iter()) {
            *numbers = numbers.and_then(|numbers| numbers.with(text, marks, reader));
        }
        if self.dates.contains(&true) {
            self.add_date(text);
        }
        if let Some(distinct) = self.distinct.as_mut().filter(|distinct| distinct.len() < MAX_KEY_VALUES)
            && !distinct.insert(distinct.hasher().hash_one(text))
        {
            self.distinct = None;
        }
    }

    /// Takes a JSON string. Quotes make text of anything but a date, or an amount that must not become a float.
    pub fn add_quoted(&mut self, text: &str) {
        self.add(text);
        self.is_boolean = false;
        if !text.contains('.') && !text.is_empty() {
            self.numbers = [None; MARKS.len()];
        }
    }

    fn add_date(&mut self, text: &str) {
        let day = text.split(['T', ' ']).next().unwrap_or(text);
        // Neither a bare number nor a version such as 2024.1.2 is a date.
        let is_likely =
            text.contains(['-', '/', ' ']) || day.len() == 10 && day.contains('.') || day.find('.') < Some(3);
        let is_number = day.bytes().all(|byte| byte.is_ascii_digit()) && day.len() > 2;
        for (fits, reader) in self.dates.iter_mut().zip(DATE_READERS.iter()) {
            *fits = *fits && is_likely && !is_number && matches!(reader.read(text), Ok(Reading::Timestamp(_)));
        }
        let hour = text.split_once(':').map(|(before, _)| before.trim_end_matches(|c: char| c.is_ascii_digit()));
        let clock = hour
            .filter(|before| before.ends_with(['T', 't', ' ']))
            .map(str::len)
            .or(text.find('T').filter(|at| *at == 10));
        let after_day = text.get(clock.unwrap_or(10)..).unwrap_or_default();
        let is_zoned =
            after_day.contains(['+', '-']) || ["Z", "z", "UTC", "GMT"].iter().any(|zone| text.ends_with(zone));
        self.with_time += u64::from(clock.is_some());
        self.with_offset += u64::from(is_zoned);
    }

    /// The field, in a source of `records` records that writes numbers in the way `marks`, if that is settled.
    pub fn field(&self, name: &str, at: &str, records: u64, marks: Option<usize>) -> Found {
        let (mut scalar, mut note) = self.scalar(marks);
        if let Some(word) = self.null_word.as_ref().filter(|_| scalar.ty != Type::Text) {
            note = Some(format!("{}, once the source lists `{}` in `nulls`", scalar.ty, excerpt(word)));
            scalar = Scalar::of(Type::Text);
        }
        let is_unique = self.distinct.is_some() && self.values == records && records > 1;
        let likely_key = is_unique && matches!(scalar.ty, Type::Text | Type::Integer);
        Found { note, ..Found::new(name, at, FoundKind::Value { scalar, likely_key }) }
    }

    pub fn unsettled_numbers(name: &str, at: &str) -> Found {
        Found { note: Some(UNSETTLED_NUMBERS.into()), ..Found::of_type(name, at, Type::Text) }
    }

    pub fn is_empty(&self) -> bool {
        self.values == 0 && self.null_word.is_none()
    }

    /// Whether the values are numbers or dates, however written, if there are any.
    pub fn is_typed(&self) -> Option<bool> {
        (self.values > 0).then(|| self.numbers.iter().any(Option::is_some) || self.dates.contains(&true))
    }

    fn scalar(&self, marks: Option<usize>) -> (Scalar, Option<String>) {
        let text = |note: Option<&str>| (Scalar::of(Type::Text), note.map(str::to_owned));
        if self.values == 0 {
            return text(self.is_empty().then_some("always empty"));
        }
        if self.is_boolean {
            return (Scalar::of(Type::Boolean), None);
        }
        if let Some(numbers) =
            self.numbers[marks.unwrap_or(0)].filter(|numbers| marks.is_some() || !numbers.has_thousands)
        {
            return numbers.ty().map_or(text(None), |ty| (Scalar::of(ty), None));
        }
        if self.numbers.iter().any(Option::is_some) {
            return text(Some(UNSETTLED_NUMBERS));
        }
        if self.is_amount && self.has_sign {
            return text(Some("numbers with signs or brackets: `replace` those, and `cast` the rest"));
        }
        let ty = match (self.with_time, self.with_offset) {
            (0, 0) => Type::Date,
            (_, 0) => Type::Timestamp,
            (with_time, with_offset) if with_time == self.values && with_offset == self.values => Type::TimestampTz,
            _ => return text(None),
        };
        let fitting: Vec<_> = DATE_PATTERNS.into_iter().zip(self.dates).filter(|(_, fits)| *fits).collect();
        match fitting[..] {
            [(format, _)] | [(format @ None, _), ..] => {
                (Scalar { format: format.map(String::from), ..Scalar::of(ty) }, None)
            }
            [(Some(one), _), (Some(other), _), ..] => {
                text(Some(&format!("a {ty}, but in the `format` {one} or {other}?")))
            }
            _ => text(None),
        }
    }
}
