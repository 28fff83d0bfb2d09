//! Reads XML, holding no more of a document than a record.

use encoding_rs::Encoding;
use grainflow_types::{Code, Failure};
use quick_xml::Reader;
use quick_xml::errors::{Error, SyntaxError};
use quick_xml::events::{BytesStart, Event};

use super::Walker;
use super::entities::{Entities, malformed};
use super::root::Siblings;
use super::tape::{Item, Kind, Tape, Tree};
use crate::input::{Input, Window};
use crate::limits;
use crate::records::{Records, excerpt};
use crate::scan::{Extent, Span, count_line_ends, same};

pub fn read(mut input: Input<'_>, walker: &mut Walker, records: &mut Records<'_>) -> Result<(), Failure> {
    let declared = declared_encoding(&input.peek(256)?);
    let mut window = Window::new(input, records.shape.plan.source.options.encoding.as_deref().or(declared))?;
    let mut document = Document::default();
    while !window.ended {
        window.more()?;
        records.damaged = window.damaged;
        let mut stretch = Stretch::new(&window);
        let outcome = document.read(&mut stretch, walker, records);
        outcome.map_err(|failure| match failure.place {
            Some(_) => failure,
            None => failure.at(window.place(count_line_ends(&stretch.text.as_bytes()[..stretch.start]))),
        })?;
        let done = &stretch.text.as_bytes()[..stretch.done];
        document.entities.read += done.len();
        window.consume(done.len(), count_line_ends(done));
    }
    let place = window.place(count_line_ends(window.rest().trim_end().as_bytes()));
    match (document.record.open.last().map(|open| &open.name), document.outer.last(), &document.element) {
        (Some(name), ..) => Err(unclosed(name.of("", &document.record.tape.aside)).at(place)),
        (_, Some(outer), _) => Err(unclosed(&outer.name).at(place)),
        (.., None) => Err(malformed("there is no element".into()).at(place)),
        (.., Some(element)) => walker.root.refuse_naming(element).map_err(|failure| failure.at(window.name())),
    }
}

/// A declaration that can be read as ASCII is not in UTF-16, whatever it says.
fn declared_encoding(start: &[u8]) -> Option<&'static str> {
    let Ok(Event::Decl(declaration)) = Reader::from_reader(start).read_event() else { return None };
    Some(Encoding::for_label(declaration.encoding()?.ok()?.as_bytes())?.output_encoding().name())
}

/// The events in the text that the window holds.
struct Stretch<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    ended: bool,
    first_line: u64,
    /// Where the latest event starts and ends.
    start: usize,
    end: usize,
    /// All before this has been dealt with. The rest is read again with more text.
    done: usize,
    /// There is a CR, which XML reads as LF.
    has_returns: bool,
    /// The line ends counted so far, and where the next may be.
    lines: u64,
    next_line_end: usize,
}

impl<'a> Stretch<'a> {
    fn new(window: &'a Window<'_>) -> Self {
        let (text, ended, first_line) = (window.rest(), window.ended, window.line);
        let mut reader = Reader::from_str(text);
        // A stretch may start at any depth, so the names of end tags are checked here.
        reader.config_mut().check_end_names = false;
        reader.config_mut().allow_unmatched_ends = true;
        let has_returns = text.contains('\r');
        Stretch { text, reader, ended, first_line, start: 0, end: 0, done: 0, has_returns, lines: 0, next_line_end: 0 }
    }

    fn next(&mut self) -> Result<Option<Event<'a>>, Failure> {
        let event = self.reader.read_event();
        (self.start, self.end) = (self.end, self.text.len() - self.reader.get_ref().len());
        let rest = self.text.get(self.start..).unwrap_or_default();
        match event {
            Ok(Event::Eof) => Ok(None),
            Ok(event) => Ok(Some(event)),
            Err(Error::Syntax(error)) if !self.ended && error != SyntaxError::InvalidBangMarkup => Ok(None),
            Err(_) if !self.ended && !rest.contains('>') => Ok(None),
            Err(_) if rest.starts_with('&') => Err(malformed("a lone `&` must be written `&amp;`".into())),
            Err(error) => Err(malformed(excerpt(&error.to_string()))),
        }
    }

    /// The line ends before the latest event.
    fn lines(&mut self) -> u32 {
        if self.start > self.next_line_end {
            self.lines += count_line_ends(&self.text.as_bytes()[self.next_line_end..self.start]);
            self.next_line_end =
                self.start + Extent::of_line(&self.text[self.start..], true).map_or(0, |line| line.len);
        }
        self.lines as u32
    }
}

#[derive(Default)]
struct Document {
    /// The document element's local name, once it has begun.
    element: Option<String>,
    /// The open elements that are no part of a record.
    outer: Vec<Outer>,
    record: Record,
    entities: Entities,
}

struct Outer {
    name: String,
    /// How far down the root's path it lies, unless it is off it.
    level: Option<usize>,
    children: Siblings,
}

impl Document {
    fn read(
        &mut self,
        stretch: &mut Stretch<'_>,
        walker: &mut Walker,
        records: &mut Records<'_>,
    ) -> Result<(), Failure> {
        self.record.open.clear();
        while let Some(event) = stretch.next()? {
            if !self.record.open.is_empty() || self.starts_record(&event, walker)? {
                if self.record.take(&event, stretch, &mut self.entities)? {
                    let tree = Tree { tape: &self.record.tape, source: stretch.text, line: stretch.first_line };
                    walker.record(&tree, records)?;
                    self.element.get_or_insert_default();
                    stretch.done = stretch.end;
                }
            } else if !matches!(event, Event::Text(_)) {
                stretch.done = stretch.end;
            }
        }
        Ok(())
    }

    /// Takes an event outside any record.
    fn starts_record(&mut self, event: &Event<'_>, walker: &mut Walker) -> Result<bool, Failure> {
        match event {
            Event::Start(tag) | Event::Empty(tag) => {
                let local = tag.local_name().into_inner();
                let level = match self.outer.last_mut() {
                    Some(parent) => walker.root.enter(parent.level, local, &mut parent.children)?,
                    None if self.element.is_none() => Some(0),
                    None => return Err(malformed(format!("`<{}>` follows the document element", excerpt(local)))),
                };
                if level == Some(walker.root.len()) {
                    return Ok(true);
                }
                self.element.get_or_insert_with(|| local.into());
                if self.outer.len() >= limits::DEPTH {
                    return Err(limits::too_deep());
                }
                if matches!(event, Event::Start(_)) {
                    self.outer.push(Outer { name: tag.name().0.into(), level, children: Siblings::default() });
                }
            }
            Event::End(tag) => check_end(self.outer.pop().as_ref().map(|outer| outer.name.as_str()), tag.name().0)?,
            Event::DocType(doctype) => self.entities.declare(doctype),
            Event::Text(text) if self.outer.is_empty() && !text.trim_ascii().is_empty() => {
                let failure = malformed(format!("`{}` lies outside the document element", excerpt(text.trim())));
                return Err(failure.help("check the source's `format` and `encoding`"));
            }
            _ => {}
        }
        Ok(false)
    }
}

/// The record that is being put on the tape.
#[derive(Default)]
struct Record {
    tape: Tape,
    open: Vec<Open>,
    /// The own text of each open element so far, outermost first.
    texts: String,
}

struct Open {
    index: usize,
    /// With its prefix.
    name: Span,
    start: usize,
    text_start: usize,
}

impl Record {
    /// True when the event completes the record.
    fn take(&mut self, event: &Event<'_>, stretch: &mut Stretch<'_>, entities: &mut Entities) -> Result<bool, Failure> {
        match event {
            Event::Start(tag) => self.start(tag, stretch, entities)?,
            Event::Empty(tag) => {
                self.start(tag, stretch, entities)?;
                self.end(tag.name().0, stretch.end)?;
            }
            Event::End(tag) => self.end(tag.name().0, stretch.end)?,
            Event::Text(text) if !stretch.has_returns => self.texts.push_str(text),
            Event::Text(text) => self.texts.push_str(&text.xml10_content()),
            Event::CData(text) => self.texts.push_str(&text.xml10_content()),
            Event::GeneralRef(name) => entities.reference(name, &mut self.texts)?,
            _ => {}
        }
        Ok(self.open.is_empty())
    }

    fn start(
        &mut self,
        tag: &BytesStart<'_>,
        stretch: &mut Stretch<'_>,
        entities: &mut Entities,
    ) -> Result<(), Failure> {
        let tape = &mut self.tape;
        match self.open.last() {
            Some(parent) => tape.items[parent.index].kind = Kind::Branch,
            None => {
                tape.clear();
                self.texts.clear();
            }
        }
        if self.open.len() >= limits::DEPTH {
            return Err(limits::too_deep());
        }
        let (line, nothing) = (stretch.lines(), Span::default());
        let whole_name = tape.set_aside(&[tag.name().0]);
        let local = tag.name().0.bytes().rev().take_while(|&byte| byte != b':').count();
        let name = Span::aside(tape.aside.len() - local, tape.aside.len());
        self.open.push(Open {
            index: tape.items.len(),
            name: whole_name,
            start: stretch.start,
            text_start: self.texts.len(),
        });
        tape.push(Item { kind: Kind::Leaf, name, text: nothing, raw: nothing, next: 0, line })?;
        if tag.attributes_raw().is_empty() {
            return Ok(());
        }
        // An attribute that comes twice is refused where a field reads it.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(|error| malformed(format!("in `<{}>`, {error}", excerpt(tag))))?;
            if attribute.key.as_namespace_binding().is_none() {
                let name = tape.set_aside(&["@", attribute.key.local_name().into_inner()]);
                let start = tape.aside.len();
                entities.attribute(&attribute.value, &mut tape.aside)?;
                let (text, next) = (Span::aside(start, tape.aside.len()), tape.items.len() as u32 + 1);
                tape.push(Item { kind: Kind::Leaf, name, text, raw: text, next, line })?;
            }
        }
        Ok(())
    }

    fn end(&mut self, name: &str, end: usize) -> Result<(), Failure> {
        let Some(open) = self.open.pop() else { return check_end(None, name) };
        check_end(Some(open.name.of("", &self.tape.aside)), name)?;
        let (text, next) = (self.tape.set_aside(&[&self.texts[open.text_start..]]), self.tape.items.len() as u32);
        self.texts.truncate(open.text_start);
        let item = &mut self.tape.items[open.index];
        (item.text, item.raw, item.next) = (text, Span::new(open.start, end), next);
        Ok(())
    }
}

impl Tape {
    #[inline]
    fn set_aside(&mut self, pieces: &[&str]) -> Span {
        let start = self.aside.len();
        self.aside.extend(pieces.iter().copied());
        Span::aside(start, self.aside.len())
    }

    #[inline]
    fn push(&mut self, item: Item) -> Result<(), Failure> {
        if self.items.len() > limits::RECORD_ITEMS || self.aside.len() > 2 * limits::RECORD_BYTES {
            return Err(limits::record_too_large());
        }
        self.items.push(item);
        Ok(())
    }
}

#[inline]
fn check_end(open: Option<&str>, name: &str) -> Result<(), Failure> {
    match open {
        Some(open) if same(open.as_bytes(), name.as_bytes()) => Ok(()),
        Some(open) => Err(malformed(format!("expected `</{}>`, found `</{}>`", excerpt(open), excerpt(name)))),
        None => Err(malformed(format!("`</{}>` closes no element", excerpt(name)))),
    }
}

fn unclosed(name: &str) -> Failure {
    Failure::new(Code::BadShape, format!("the XML ends before `<{}>` is closed", excerpt(name)))
}
