//! CSV files and the sheets of a workbook.

use std::collections::HashMap;

use grainflow_types::{Code, Failure, Format, SourceSpec};

use super::column::Column;
use super::header::{self, Row, Start};
use super::numbers::{MARKS, Numbers};
use super::{Inferred, not_text};
use crate::input::{self, Progress, Window};
use crate::limits;
use crate::names::loose;
use crate::rows::split::{Flaw, Splitter};
use crate::rows::{csv, excel};
use crate::scan::Extent;

/// The rows from which the separator and the header are told.
const SAMPLE_ROWS: usize = 200;
/// What Postgres allows in a table.
const MAX_COLUMNS: usize = 1600;
const TOTAL_WORDS: [&str; 4] = ["total", "totals", "grand total", "sum"];
const ERROR_CELLS: [&str; 8] = ["#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#DATA!"];

pub fn csv(source: &SourceSpec) -> Result<Inferred, Failure> {
    let mut table = Table::default();
    let mut delimiter = b',';
    let mut flaw = None;
    let mut file = String::new();
    input::each(source, &Progress::default(), &mut |input| {
        let mut window = Window::new(input, source.options.encoding.as_deref())?;
        window.fill(limits::HEADER_SEARCH_BYTES)?;
        (file, delimiter) = (window.name().to_owned(), delimiter_of(&window));
        let mut splitter = Splitter::new(delimiter, b'"');
        loop {
            let Some(extent) = splitter.split(window.rest(), window.ended) else {
                if window.ended {
                    return Ok(());
                }
                window.more().map_err(|failure| failure.at(window.place(0)))?;
                continue;
            };
            let text = &window.rest()[..extent.len];
            if window.damaged && text.contains('\u{fffd}') || text.contains('\0') {
                return Err(not_text(window.place(0)));
            }
            match splitter.flaw {
                // A title need not be well-formed, and whether this is one is not known yet.
                Some(Flaw::TextAfterQuote) if table.header.is_none() => flaw = Some(window.line),
                Some(flaw) => return Err(csv::flaw_failure(flaw).at(window.place(0))),
                None => {}
            }
            if !splitter.is_blank(text) {
                table.add(window.line, splitter.all(text))?;
            }
            window.consume(extent.next, extent.lines);
        }
    })?;
    table.settle_header();
    if let Some(line) = flaw.filter(|line| *line >= table.first_line) {
        return Err(csv::flaw_failure(Flaw::TextAfterQuote).at(format!("{file}:{line}")));
    }
    if let Some(line) = table.too_wide {
        return Err(Failure::new(Code::BadShape, "the row has more values than the header")
            .at(format!("{file}:{line}"))
            .note(format!("the header seems to be on line {}", table.first_line))
            .help(format!("a value that holds `{}` needs quotes", char::from(delimiter).escape_debug())));
    }
    let mut inferred = table.inferred(source, delimiter == b';');
    let is_default = delimiter == if file.to_lowercase().contains(".tsv") { b'\t' } else { b',' };
    inferred.options.delimiter = Some(delimiter).filter(|_| !is_default);
    Ok(inferred)
}

pub fn workbook(source: &SourceSpec) -> Result<Vec<Inferred>, Failure> {
    let mut sheets: Vec<(String, Table, Vec<String>)> = Vec::new();
    let mut is_alone = true;
    input::each(source, &Progress::default(), &mut |input| {
        let count = excel::each_row(input, &mut |sheet, line, mut cells| {
            if sheets.last().is_none_or(|(last, ..)| last != sheet) {
                sheets.push((sheet.to_owned(), Table::default(), Vec::new()));
            }
            let Some((_, table, errors)) = sheets.last_mut() else { return Ok(()) };
            for error in cells.iter_mut().filter(|cell| ERROR_CELLS.contains(&cell.as_str())).map(std::mem::take) {
                if !errors.contains(&error) {
                    errors.push(error);
                }
            }
            table.add(line, cells.iter().map(String::as_str))
        });
        count.map(|count| is_alone = count == 1)
    })?;
    let has_several = sheets.len() > 1;
    let infer = |(sheet, mut table, errors): (String, Table, Vec<String>)| {
        table.settle_header();
        let mut inferred = table.inferred(source, false);
        inferred.options.nulls = errors;
        inferred.options.sheet = Some(sheet.clone()).filter(|_| !is_alone);
        Inferred { part: Some(sheet).filter(|_| has_several), ..inferred }
    };
    Ok(sheets.into_iter().map(infer).collect())
}

/// The separator that splits the most rows alike. For a single column, one that splits none.
fn delimiter_of(window: &Window) -> u8 {
    let merit = |delimiter: u8| {
        let (mut splitter, mut rest) = (Splitter::new(delimiter, b'"'), window.rest());
        let mut widths = Vec::new();
        while let Some(extent) = splitter.split(rest, window.ended).filter(|_| widths.len() < SAMPLE_ROWS) {
            if !rest[..extent.len].trim().is_empty() {
                widths.push(if splitter.flaw.is_some() { 0 } else { splitter.cells.len() });
            }
            let line = Extent::of_line(rest, window.ended).filter(|_| splitter.flaw.is_some());
            rest = &rest[line.unwrap_or(extent).next..];
        }
        let split = widths.iter().filter(|width| **width > 1).count();
        let alike = |width: &usize| (widths.iter().filter(|other| *other == width).count(), *width);
        let best = widths.iter().filter(|width| **width > 1).map(alike).max().unwrap_or_default();
        let has_header = widths.first() > Some(&1) || split > 1 && 2 * split >= widths.len();
        if has_header { (2, best) } else { (u8::from(widths.iter().all(|width| *width == 1)), (0, 0)) }
    };
    // The last of equals wins.
    let order = if window.name().to_lowercase().contains(".tsv") { *b"|;,\t" } else { *b"|\t;," };
    order.into_iter().max_by_key(|delimiter| merit(*delimiter)).unwrap_or(b',')
}

#[derive(Default)]
struct Table {
    /// The rows until the header is settled.
    sample: Vec<Row>,
    /// Empty if the table has none.
    header: Option<Vec<String>>,
    /// Of the header, or else of the first record.
    first_line: u64,
    has_titles: bool,
    columns: Vec<Column>,
    records: u64,
    /// The first line with a value past the header's end.
    too_wide: Option<u64>,
    /// The latest record starts with a word such as `Total`.
    ends_in_total: bool,
}

impl Table {
    fn add<'a>(&mut self, line: u64, cells: impl Iterator<Item = &'a str>) -> Result<(), Failure> {
        let mut cells = cells.fuse();
        let kept = cells.by_ref().take(MAX_COLUMNS);
        if self.header.is_some() {
            self.add_record(line, kept);
        } else {
            self.sample.push(Row { line, cells: kept.map(str::to_owned).collect() });
            if self.sample.len() == SAMPLE_ROWS {
                self.settle_header();
            }
        }
        if cells.any(|cell| !cell.is_empty()) {
            return Err(Failure::new(Code::TooLarge, format!("row {line} has more than {MAX_COLUMNS} columns")));
        }
        Ok(())
    }

    fn add_record<'a>(&mut self, line: u64, cells: impl Iterator<Item = &'a str>) {
        self.records += 1;
        let named = self.header.as_ref().map_or(0, Vec::len);
        let mut filled = cells.enumerate().filter(|(_, cell)| !cell.trim().is_empty()).peekable();
        let first = filled.peek().map_or("", |(_, cell)| cell.trim().trim_end_matches(':'));
        self.ends_in_total = TOTAL_WORDS.iter().any(|word| word.eq_ignore_ascii_case(first));
        for (place, cell) in filled {
            if named > 0 && place >= named {
                self.too_wide.get_or_insert(line);
            }
            while self.columns.len() <= place {
                self.columns.push(Column::new("", self.columns.is_empty()));
            }
            self.columns[place].add(cell);
        }
    }

    fn settle_header(&mut self) {
        let sample = std::mem::take(&mut self.sample);
        if sample.is_empty() {
            return;
        }
        let (first, header, records) = match header::find(&sample) {
            Start::Header(first) => (first, sample[first].cells.clone(), first + 1),
            Start::Data(first) => (first, Vec::new(), first),
        };
        self.columns = header.iter().enumerate().map(|(place, name)| Column::new(name, place == 0)).collect();
        (self.first_line, self.has_titles, self.header) = (sample[first].line, first > 0, Some(header));
        for row in &sample[records..] {
            self.add_record(row.line, row.cells.iter().map(String::as_str));
        }
    }

    fn inferred(&self, source: &SourceSpec, doubts_point: bool) -> Inferred {
        let header = self.header.as_deref().unwrap_or_default();
        let mut uses = HashMap::<String, usize>::new();
        header.iter().for_each(|name| *uses.entry(loose(name).collect()).or_default() += 1);
        let is_findable = |name: &str| {
            let is_number = name.trim().parse::<usize>().is_ok();
            !name.trim().is_empty() && !is_number && uses.get(&loose(name).collect::<String>()) == Some(&1)
        };
        let by_number = self.too_wide.is_some() || !header.iter().any(|name| is_findable(name));
        let marks = if source.format == Format::Csv { self.marks() } else { None };
        let mut inferred = Inferred::of(source, Vec::new(), self.records);
        for (place, column) in self.columns.iter().enumerate() {
            let (name, number) = (header.get(place).map_or("", |name| name.trim()), (place + 1).to_string());
            let at = if is_findable(name) && !by_number { name } else { &number };
            let name = if name.is_empty() { &format!("column_{number}") } else { name };
            if !column.is_empty() || header.get(place).is_some_and(|name| !name.trim().is_empty()) {
                let is_doubtful = doubts_point && marks.is_none() && column.numbers[1].is_some_and(|n| n.has_thousands);
                inferred.fields.push(match is_doubtful {
                    // Among semicolons, 1.234 may well be over a thousand.
                    true => Column::unsettled_numbers(name, at),
                    false => column.field(name, at, self.records, marks),
                });
            }
        }
        self.describe(&mut inferred, by_number, marks);
        inferred
    }

    fn describe(&self, inferred: &mut Inferred, by_number: bool, marks: Option<usize>) {
        let has_header = self.header.as_ref().is_some_and(|header| !header.is_empty());
        let options = &mut inferred.options;
        options.headerless = by_number;
        if by_number && (has_header || self.has_titles) {
            options.skip = self.first_line as usize - usize::from(!has_header);
        }
        if let Some(chosen) = marks {
            let any =
                |test: fn(Numbers) -> bool| self.columns.iter().any(|column| column.numbers[chosen].is_some_and(test));
            options.thousands = Some(MARKS[chosen].thousands).filter(|_| any(|numbers| numbers.has_thousands));
            options.decimal_mark = Some(MARKS[chosen].point).filter(|point| *point != '.');
        }
        if !has_header {
            inferred.notes.push("The first row looks like a record, so the columns go by number.".into());
        }
        if self.ends_in_total {
            inferred.notes.push("The last row looks like a total. It is loaded, unless a `filter` drops it.".into());
        }
        if self.has_titles {
            inferred
                .notes
                .push(format!("The table starts on line {}. What stands above it is not loaded.", self.first_line));
        }
    }

    /// The way of writing numbers that the most columns prove, if any does.
    fn marks(&self) -> Option<usize> {
        let proves = |column: &Column, chosen: usize| {
            let reads_otherwise = (0..MARKS.len())
                .any(|other| MARKS[other].point != MARKS[chosen].point && column.numbers[other].is_some());
            column.numbers[chosen].is_some_and(|numbers| numbers.has_point || numbers.has_thousands) && !reads_otherwise
        };
        let proofs = |chosen: usize| self.columns.iter().filter(|column| proves(column, chosen)).count();
        (0..MARKS.len()).rev().filter(|chosen| proofs(*chosen) > 0).max_by_key(|chosen| proofs(*chosen))
    }
}
