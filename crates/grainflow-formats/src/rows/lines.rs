//! Cutting text into lines, with `skip`, `terminator` and `continuation`.

use grainflow_types::{Code, Failure, ReadOptions};

use crate::input::Window;
use crate::limits;
use crate::records::{Records, excerpt, regex};
use crate::scan::Extent;

/// A format that is read line by line.
pub trait LineReader {
    /// Finds the end of the line that `text` starts with. None if more text is needed.
    fn cut(&mut self, text: &str, ended: bool) -> Option<Extent>;

    /// Why no line after the one just cut can be trusted to start where it seems to.
    fn lost(&self) -> Option<Failure> {
        None
    }

    /// What stands between a line and its continuation.
    fn joint(&self) -> Option<char> {
        None
    }

    /// Reads the line that was just cut. `raw` is how the file has it.
    fn take(&mut self, text: &str, raw: &str, line: u64, records: &mut Records<'_>) -> Result<(), Failure>;
}

pub fn skip(window: &mut Window<'_>, lines: usize) -> Result<(), Failure> {
    let mut left = lines;
    while left > 0 {
        match Extent::of_line(window.rest(), window.ended) {
            Some(extent) => {
                window.consume(extent.next, 1);
                left -= 1;
            }
            None if window.ended => break,
            None => window.more()?,
        }
    }
    Ok(())
}

pub fn read(window: &mut Window<'_>, reader: &mut impl LineReader, records: &mut Records<'_>) -> Result<(), Failure> {
    let options = &records.shape.plan.source.options;
    if options.terminator.is_some() || options.continuation.is_some() {
        return read_joined(window, reader, options, records);
    }
    while let Some(extent) = next(window, reader, records)? {
        let text = &window.rest()[..extent.len];
        reader.take(text, text, window.line, records)?;
        window.consume(extent.next, extent.lines);
    }
    Ok(())
}

#[inline(always)]
fn next(
    window: &mut Window<'_>,
    reader: &mut impl LineReader,
    records: &mut Records<'_>,
) -> Result<Option<Extent>, Failure> {
    loop {
        records.damaged = window.damaged;
        match reader.cut(window.rest(), window.ended) {
            Some(extent) => return reader.lost().map_or(Ok(Some(extent)), |lost| Err(lost.at(window.place(0)))),
            None if window.ended => return Ok(None),
            None => window.more()?,
        }
    }
}

/// A line with the continuations that have come so far.
#[derive(Default)]
struct Joined {
    text: String,
    raw: String,
    line: u64,
}

fn read_joined(
    window: &mut Window<'_>,
    reader: &mut impl LineReader,
    options: &ReadOptions,
    records: &mut Records<'_>,
) -> Result<(), Failure> {
    let continuation = options.continuation.as_deref().map(regex).transpose()?;
    let mut joined = Joined::default();
    while let Some(extent) = next(window, reader, records)? {
        let raw = &window.rest()[..extent.len];
        let text = without_terminator(raw, options.terminator.as_deref());
        match continuation.as_ref().and_then(|regex| regex.find(text)) {
            _ if raw.trim().is_empty() => {}
            Some(_) if joined.raw.is_empty() => {
                let message = format!("this continuation has no line before it: `{}`", excerpt(raw));
                records.refuse_alone(window.line, raw, Failure::new(Code::BadShape, message))?;
            }
            Some(_) if joined.raw.len() > limits::RECORD_BYTES => {
                return Err(limits::record_too_large().at(window.place(0)));
            }
            Some(mark) => {
                joined.text.extend(reader.joint());
                joined.text.extend([&text[..mark.start()], &text[mark.end()..]]);
                joined.raw.extend(["\n", raw]);
            }
            None => {
                joined.hand_over(reader, records)?;
                text.clone_into(&mut joined.text);
                raw.clone_into(&mut joined.raw);
                joined.line = window.line;
            }
        }
        window.consume(extent.next, extent.lines);
    }
    joined.hand_over(reader, records)
}

pub fn without_terminator<'t>(line: &'t str, terminator: Option<&str>) -> &'t str {
    terminator.and_then(|terminator| line.trim_end_matches(' ').strip_suffix(terminator)).unwrap_or(line)
}

impl Joined {
    fn hand_over(&self, reader: &mut impl LineReader, records: &mut Records<'_>) -> Result<(), Failure> {
        match reader.cut(&self.text, true) {
            Some(_) => reader.take(&self.text, &self.raw, self.line, records),
            None => Ok(()),
        }
    }
}
