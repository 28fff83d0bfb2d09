//! Reads CSV.

use std::borrow::Cow;

use grainflow_types::{Code, Failure, ReadOptions};

use super::header::{Header, HeaderSearch};
use super::lines::{self, LineReader, without_terminator};
use super::split::{Flaw, Splitter};
use super::{Place, Row, RowLayout};
use crate::input::{Input, Window};
use crate::limits;
use crate::records::{Records, excerpt};
use crate::scan::Extent;

pub fn read(input: Input<'_>, records: &mut Records<'_>) -> Result<(), Failure> {
    let options = &records.shape.plan.source.options;
    let mut splitters = splitters(&input.name, options)?;
    let mut window = Window::new(input, options.encoding.as_deref())?;
    lines::skip(&mut window, options.skip)?;
    let mut reader = if options.headerless {
        let layout = RowLayout::new(records.shape, &mut Place::by_number)?;
        CsvReader { splitter: splitters.swap_remove(0), layout, width: usize::MAX }
    } else {
        let (splitter, header) = take_header(&mut window, &mut splitters, records)?;
        let layout = header.layout(records.shape)?;
        CsvReader { splitter: splitters.swap_remove(splitter), layout, width: header.names.len() }
    };
    lines::read(&mut window, &mut reader, records)
}

pub fn is_tsv(name: &str) -> bool {
    name.to_ascii_lowercase().trim_end_matches(".gz").ends_with(".tsv")
}

/// One for each delimiter that the file may have. The first serves where the header does not say.
fn splitters(name: &str, options: &ReadOptions) -> Result<Vec<Splitter>, Failure> {
    let delimiters = match options.delimiter {
        Some(delimiter) => vec![delimiter],
        None if is_tsv(name) => b"\t,;|".to_vec(),
        None if !options.headerless && options.decimal_mark == Some(',') => b";,\t|".to_vec(),
        None => b",;\t|".to_vec(),
    };
    let quote = options.quote.unwrap_or(b'"');
    let usable = |byte: u8| byte.is_ascii() && byte != b'\n' && byte != b'\r';
    if !usable(quote) || !usable(delimiters[0]) || delimiters[0] == quote {
        let message = "`delimiter` and `quote` must be two different ASCII characters, and no line end";
        return Err(Failure::new(Code::Syntax, message));
    }
    let splitter = |delimiter| {
        let mut splitter = Splitter::new(delimiter, quote);
        splitter.terminator.clone_from(&options.terminator);
        splitter
    };
    Ok(delimiters.into_iter().filter(|&delimiter| delimiter != quote).map(splitter).collect())
}

/// Reads up to the end of the header, and says which splitter it takes.
fn take_header(
    window: &mut Window<'_>,
    splitters: &mut [Splitter],
    records: &Records<'_>,
) -> Result<(usize, Header), Failure> {
    window.fill(limits::HEADER_SEARCH_BYTES)?;
    let mut search = HeaderSearch::new(records.shape)?;
    let mut found = find_header(window, splitters, &mut search);
    if found.is_none() && search.give_up_names() {
        found = find_header(window, splitters, &mut search);
    }
    match found {
        Some((splitter, header, through)) => {
            window.consume(through.next, through.lines);
            Ok((splitter, header))
        }
        None if !window.ended && Extent::of_line(window.rest(), false).is_none() => {
            let message = format!("no line ends within the first {} bytes", limits::HEADER_SEARCH_BYTES);
            Err(Failure::new(Code::TooLarge, message).at(window.place(0)).help("check the source's `format`"))
        }
        None => Err(search.failure(window.name())),
    }
}

/// Tries the start of every line, since a title need not be well-formed CSV.
fn find_header(
    window: &Window<'_>,
    splitters: &mut [Splitter],
    search: &mut HeaderSearch,
) -> Option<(usize, Header, Extent)> {
    let (mut start, mut lines, mut effort) = (0, 0, 0);
    // Open quotes can make every try run to the end of the text.
    while effort < 8 * limits::HEADER_SEARCH_BYTES {
        let text = &window.rest()[start..];
        let mut best = None;
        for (index, splitter) in splitters.iter_mut().enumerate() {
            let extent = splitter.split(text, window.ended).filter(|_| splitter.flaw != Some(Flaw::OpenQuote));
            effort += extent.map_or(text.len(), |extent| extent.next);
            let Some(extent) = extent else { continue };
            let line = without_terminator(&text[..extent.len], splitter.terminator.as_deref());
            if splitter.split(line, true).is_none() || splitter.is_blank(line) {
                best = None;
                break;
            }
            let header = Header { names: splitter.all(line).map(String::from).collect(), place: window.place(lines) };
            let merit = search.try_row(&header).map(|held| (held, header.names.len()));
            if merit > best.as_ref().and_then(|(most, _)| *most) {
                let through = Extent { next: start + extent.next, lines: lines + extent.lines, ..extent };
                best = Some((merit, (index, header, through)));
            }
        }
        if let Some((_, found)) = best {
            return Some(found);
        }
        start += Extent::of_line(text, window.ended)?.next;
        lines += 1;
    }
    None
}

struct CsvReader {
    splitter: Splitter,
    layout: RowLayout,
    /// The header's.
    width: usize,
}

impl LineReader for CsvReader {
    #[inline]
    fn cut(&mut self, text: &str, ended: bool) -> Option<Extent> {
        self.splitter.split(text, ended)
    }

    #[inline]
    fn lost(&self) -> Option<Failure> {
        self.splitter.flaw.filter(|&flaw| flaw != Flaw::TextAfterQuote).map(flaw_failure)
    }

    fn joint(&self) -> Option<char> {
        Some(self.splitter.delimiter.into())
    }

    #[inline]
    fn take(&mut self, text: &str, raw: &str, line: u64, records: &mut Records<'_>) -> Result<(), Failure> {
        let splitter = &self.splitter;
        if splitter.is_blank(text) {
            return Ok(());
        }
        let row = CsvRow { text, splitter };
        let Some(node) = self.layout.open(&row, raw, line, records)? else { return Ok(()) };
        if let Some(flaw) = splitter.flaw {
            records.refuse(flaw_failure(flaw).note(format!("the row is `{}`", excerpt(text))))?;
        }
        if splitter.cells.len() > self.width && splitter.all(text).skip(self.width).any(|cell| !cell.trim().is_empty())
        {
            records.refuse(too_wide(splitter, self.width, text))?;
        }
        self.layout.fill(node, &row, records)
    }
}

#[cold]
pub fn flaw_failure(flaw: Flaw) -> Failure {
    let message = match flaw {
        Flaw::TooManyCells => return limits::record_too_large(),
        Flaw::OpenQuote => "a quote in this row is never closed",
        Flaw::TextAfterQuote => "a value goes on after its closing quote",
    };
    Failure::new(Code::BadShape, message)
        .help("write a quote inside quotes twice; if the file quotes nothing, set `quote` to a character that it lacks")
}

#[cold]
fn too_wide(splitter: &Splitter, width: usize, text: &str) -> Failure {
    let (count, delimiter) = (splitter.cells.len(), char::from(splitter.delimiter).escape_debug());
    Failure::new(Code::BadShape, format!("the row has {count} values, but the header has {width}: `{}`", excerpt(text)))
        .help(format!("a value that holds `{delimiter}` needs quotes; if that is not the separator, set `delimiter`"))
}

struct CsvRow<'a> {
    text: &'a str,
    splitter: &'a Splitter,
}

impl Row for CsvRow<'_> {
    fn line(&self) -> &str {
        self.text
    }

    #[inline]
    fn cell(&self, place: Place) -> &str {
        self.splitter.cell(self.text, place.first)
    }

    /// Without quotes, so that a pattern finds the same however the file was saved.
    fn tail(&self, place: Place) -> Cow<'_, str> {
        let cells: Vec<_> = self.splitter.all(self.text).skip(place.first).collect();
        cells.join(char::from(self.splitter.delimiter).encode_utf8(&mut [0; 4])).into()
    }
}
