//! Reads JSON and JSON Lines.

use grainflow_types::{Code, Failure};

use super::Walker;
use super::json_parser::{Parser, Stop};
use super::root::Siblings;
use super::tape::{Tape, Tree};
use crate::input::{Input, Window};
use crate::limits;
use crate::records::{Records, excerpt};
use crate::scan::{Extent, Span};

/// Reads one document, holding no more of it than a record.
pub fn read(input: Input<'_>, walker: &mut Walker, records: &mut Records<'_>) -> Result<(), Failure> {
    let window = Window::new(input, records.shape.plan.source.options.encoding.as_deref())?;
    let mut document = Document { window, tape: Tape::default(), walker, records };
    if document.peek()?.is_none() {
        return Err(Failure::new(Code::BadShape, "the file is empty")
            .at(document.window.name())
            .help("JSON for no records is `[]`"));
    }
    document.value(Some(0), 0)?;
    match document.peek()? {
        None => Ok(()),
        Some(_) => {
            Err(malformed(Stop::Expected(&"the end of the file"), document.window.rest(), document.window.place(0))
                .help("if the file has a document on each line, say `format: jsonl`"))
        }
    }
}

/// A line that is not JSON spoils no other, so it can be rejected.
pub fn read_lines(input: Input<'_>, walker: &mut Walker, records: &mut Records<'_>) -> Result<(), Failure> {
    let mut window = Window::new(input, records.shape.plan.source.options.encoding.as_deref())?;
    let mut tape = Tape::default();
    loop {
        let Some(extent) = Extent::of_line(window.rest(), window.ended) else {
            if window.ended {
                return Ok(());
            }
            window.more()?;
            continue;
        };
        records.damaged = window.damaged;
        let (source, line) = (&window.rest()[..extent.len], window.line);
        match parse_line(source, &mut tape) {
            Ok(false) => {}
            Ok(true) => walker.document(&Tree { tape: &tape, source, line }, records)?,
            Err((stop, at)) => match malformed(stop, &source[at..], window.place(0)) {
                failure if failure.code == Code::TooLarge => return Err(failure),
                failure => {
                    let help = "each line must be a whole document; for one that spans lines, say `format: json`";
                    records.refuse_alone(line, source, failure.help(help))?;
                }
            },
        }
        window.consume(extent.next, 1);
    }
}

/// False for a blank line.
#[inline]
fn parse_line(line: &str, tape: &mut Tape) -> Result<bool, (Stop, usize)> {
    let mut parser = Parser::new(line, tape);
    if parser.peek().is_err() {
        return Ok(false);
    }
    parser.value(Span::default(), 0).map_err(|stop| (stop, parser.at))?;
    if parser.peek().is_ok() { Err((Stop::Expected(&"the end of the line"), parser.at)) } else { Ok(true) }
}

struct Document<'d, 'i, 'r> {
    window: Window<'i>,
    tape: Tape,
    walker: &'d mut Walker,
    records: &'d mut Records<'r>,
}

impl Document<'_, '_, '_> {
    /// Goes through a value that lies `level` steps down the root's path, or off it.
    fn value(&mut self, level: Option<usize>, depth: usize) -> Result<(), Failure> {
        let first = self.peek()?;
        if depth >= limits::DEPTH {
            return Err(limits::too_deep().at(self.window.place(0)));
        }
        let arrived = level == Some(self.walker.root.len());
        if arrived || level.is_some() && first == Some(b'n') {
            self.walker.root.found();
        }
        match first {
            Some(b'[') => self.elements(level, depth),
            Some(b'n') => self.skip_scalar(),
            _ if arrived => self.record(depth),
            Some(b'{') => self.members(level, depth),
            _ => self.skip_scalar(),
        }
    }

    fn elements(&mut self, level: Option<usize>, depth: usize) -> Result<(), Failure> {
        self.window.consume(1, 0);
        let mut more = self.step(|parser| parser.starts_members(b']'))?;
        if level.is_some() && !more {
            self.walker.root.found();
        }
        while more {
            match level == Some(self.walker.root.len()) && (self.peek()? != Some(b'[') || self.walker.takes_arrays()) {
                true => self.record(depth + 1)?,
                false => self.value(level, depth + 1)?,
            }
            more = self.step(|parser| parser.has_next(b']'))?;
        }
        Ok(())
    }

    fn members(&mut self, level: Option<usize>, depth: usize) -> Result<(), Failure> {
        self.window.consume(1, 0);
        let mut siblings = Siblings::default();
        let mut more = self.step(|parser| parser.starts_members(b'}'))?;
        while more {
            let (name, bytes, lines) = self.parse(|parser| parser.key())?;
            let name = name.of(self.window.rest(), &self.tape.aside);
            let inner =
                self.walker.root.enter(level, name, &mut siblings).map_err(|f| f.at(self.window.place(lines)))?;
            self.window.consume(bytes, lines);
            self.value(inner, depth + 1)?;
            more = self.step(|parser| parser.has_next(b'}'))?;
        }
        Ok(())
    }

    fn record(&mut self, depth: usize) -> Result<(), Failure> {
        let ((), bytes, lines) = self.parse(|parser| parser.value(Span::default(), depth))?;
        self.records.damaged = self.window.damaged;
        let tree = Tree { tape: &self.tape, source: self.window.rest(), line: self.window.line };
        self.walker.record(&tree, self.records)?;
        self.window.consume(bytes, lines);
        Ok(())
    }

    fn skip_scalar(&mut self) -> Result<(), Failure> {
        self.step(|parser| parser.value(Span::default(), 0))
    }

    /// Passes over space, and returns the byte after it.
    fn peek(&mut self) -> Result<Option<u8>, Failure> {
        loop {
            let mut parser = Parser::new(self.window.rest(), &mut self.tape);
            let (byte, bytes, lines) = (parser.peek().ok(), parser.at, u64::from(parser.lines));
            // A CR at the end of the window may be half of a CRLF.
            let held = byte.is_none() && self.window.rest().ends_with('\r');
            self.window.consume(bytes - usize::from(held), lines - u64::from(held));
            if byte.is_some() || self.window.ended {
                return Ok(byte);
            }
            self.window.more()?;
        }
    }

    fn step<T>(&mut self, take: impl Fn(&mut Parser<'_>) -> Result<T, Stop>) -> Result<T, Failure> {
        let (taken, bytes, lines) = self.parse(take)?;
        self.window.consume(bytes, lines);
        Ok(taken)
    }

    /// Runs `take` at the start of the window, and says how many bytes and lines it passed.
    fn parse<T>(&mut self, take: impl Fn(&mut Parser<'_>) -> Result<T, Stop>) -> Result<(T, usize, u64), Failure> {
        loop {
            let (text, ended) = (self.window.rest(), self.window.ended);
            let mut parser = Parser::new(text, &mut self.tape);
            let (outcome, at, lines) = (take(&mut parser), parser.at, u64::from(parser.lines));
            match outcome {
                // A number that reaches the end of the window may go on.
                Ok(taken) if ended || at < text.len() => return Ok((taken, at, lines)),
                Err(stop) if ended || stop != Stop::Short => {
                    return Err(malformed(stop, &text[at..], self.window.place(lines)));
                }
                _ => self.window.more()?,
            }
        }
    }
}

#[cold]
fn malformed(stop: Stop, rest: &str, place: String) -> Failure {
    let found = rest.lines().next().unwrap_or_default();
    let message = match stop {
        Stop::TooDeep => return limits::too_deep().at(place),
        Stop::TooLarge => return limits::record_too_large().at(place),
        Stop::Short => "the JSON ends before it is complete".into(),
        Stop::Expected(what) if found.is_empty() => format!("malformed JSON: expected {what}, found the line's end"),
        Stop::Expected(what) => {
            format!("malformed JSON: expected {what}, found `{}`", excerpt(&found[..found.floor_char_boundary(30)]))
        }
    };
    let failure = Failure::new(Code::BadShape, message).at(place);
    match rest.chars().next() {
        Some('\0' | '\u{fffd}') => failure.note("if the file is not UTF-8, name its `encoding`, such as `utf-16le`"),
        Some('N' | 'I') => failure.note("JSON has no NaN or Infinity; write null"),
        Some('\'') => failure.note("JSON has only double quotes"),
        Some('/' | '#') => failure.note("JSON has no comments"),
        Some(']' | '}') => failure.note("JSON allows no comma after the last item"),
        _ => failure,
    }
}
