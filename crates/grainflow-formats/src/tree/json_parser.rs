//! Parses one JSON value onto a tape. Numbers keep their spelling, and text is copied only to undo escapes.

use super::tape::{Item, Kind, Tape};
use crate::limits;
use crate::scan::{Span, below, equal, find};

/// Why parsing stopped, at the parser's `at`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Stop {
    /// The text ends inside the value.
    Short,
    Expected(&'static &'static str),
    TooDeep,
    TooLarge,
}

pub struct Parser<'a> {
    text: &'a str,
    tape: &'a mut Tape,
    pub at: usize,
    /// Line ends passed.
    pub lines: u32,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, tape: &'a mut Tape) -> Self {
        tape.clear();
        Parser { text, tape, at: 0, lines: 0 }
    }

    /// Passes over space, and returns the byte after it.
    #[inline(always)]
    pub fn peek(&mut self) -> Result<u8, Stop> {
        let bytes = self.text.as_bytes();
        loop {
            match *bytes.get(self.at).ok_or(Stop::Short)? {
                byte if byte > b' ' => return Ok(byte),
                b' ' | b'\t' => {}
                b'\n' => self.lines += 1,
                b'\r' => self.lines += u32::from(bytes.get(self.at + 1) != Some(&b'\n')),
                byte => return Ok(byte),
            }
            self.at += 1;
        }
    }

    /// `depth` counts the arrays and objects around the value.
    #[inline(always)]
    pub fn value(&mut self, name: Span, depth: usize) -> Result<(), Stop> {
        let first = self.peek()?;
        let start = self.at;
        let (kind, text) = match first {
            b'"' => self.string()?,
            b'{' => return self.container(name, depth, Kind::Object, b'}'),
            b'[' => return self.container(name, depth, Kind::Array, b']'),
            b'-' | b'0'..=b'9' => (Kind::Number, self.number()?),
            b't' => (Kind::Boolean, self.word("true")?),
            b'f' => (Kind::Boolean, self.word("false")?),
            b'n' => (Kind::Null, self.word("null")?),
            _ => return Err(Stop::Expected(&"a value")),
        };
        let next = self.tape.items.len() as u32 + 1;
        self.tape.items.push(Item { kind, name, text, raw: Span::new(start, self.at), next, line: self.lines });
        Ok(())
    }

    fn container(&mut self, name: Span, depth: usize, kind: Kind, close: u8) -> Result<(), Stop> {
        if depth >= limits::DEPTH {
            return Err(Stop::TooDeep);
        }
        let (index, start, nothing) = (self.tape.items.len(), self.at, Span::default());
        self.tape.items.push(Item { kind, name, text: nothing, raw: nothing, next: 0, line: self.lines });
        self.at += 1;
        let mut more = self.starts_members(close)?;
        while more {
            if self.tape.items.len() > limits::RECORD_ITEMS {
                return Err(Stop::TooLarge);
            }
            let name = if kind == Kind::Object { self.key()? } else { nothing };
            self.value(name, depth + 1)?;
            more = self.has_next(close)?;
        }
        let next = self.tape.items.len() as u32;
        let item = &mut self.tape.items[index];
        (item.raw, item.next) = (Span::new(start, self.at), next);
        Ok(())
    }

    /// After an opening bracket: takes the closing one if nothing lies between.
    #[inline(always)]
    pub fn starts_members(&mut self, close: u8) -> Result<bool, Stop> {
        let empty = self.peek()? == close;
        self.at += usize::from(empty);
        Ok(!empty)
    }

    /// After a member: takes the comma or the closing bracket.
    #[inline(always)]
    pub fn has_next(&mut self, close: u8) -> Result<bool, Stop> {
        let byte = self.peek()?;
        if byte != b',' && byte != close {
            return Err(Stop::Expected(if close == b'}' { &"`,` or `}`" } else { &"`,` or `]`" }));
        }
        self.at += 1;
        Ok(byte == b',')
    }

    /// Takes a key and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Result<Span, Stop> {
        if self.peek()? != b'"' {
            return Err(Stop::Expected(&"a name in double quotes"));
        }
        let (_, name) = self.string()?;
        if self.peek()? != b':' {
            return Err(Stop::Expected(&"`:`"));
        }
        self.at += 1;
        Ok(name)
    }

    #[inline(always)]
    fn string(&mut self) -> Result<(Kind, Span), Stop> {
        let start = self.at + 1;
        self.at = self.plain_end(start);
        if self.text.as_bytes().get(self.at) != Some(&b'"') {
            return self.escaped_string(start);
        }
        self.at += 1;
        Ok((Kind::String, Span::new(start, self.at - 1)))
    }

    #[inline(always)]
    fn plain_end(&self, from: usize) -> usize {
        find(self.text.as_bytes(), from, |word| equal(word, b'"') | equal(word, b'\\') | below(word, b' '))
    }

    fn escaped_string(&mut self, mut plain: usize) -> Result<(Kind, Span), Stop> {
        let (start, mut kind) = (self.tape.aside.len(), Kind::String);
        loop {
            self.tape.aside.push_str(&self.text[plain..self.at]);
            match self.byte()? {
                b'"' => break,
                b'\\' => match self.escape()? {
                    Some(character) => self.tape.aside.push(character),
                    None => kind = Kind::BrokenString,
                },
                _ => return Err(Stop::Expected(&"a closing quote, or an escape for this control character")),
            }
            plain = self.at;
            self.at = self.plain_end(plain);
        }
        self.at += 1;
        Ok((kind, Span::aside(start, self.tape.aside.len())))
    }

    /// None for half of a surrogate pair.
    fn escape(&mut self) -> Result<Option<char>, Stop> {
        self.at += 1;
        let character = match self.byte()? {
            byte @ (b'"' | b'\\' | b'/') => char::from(byte),
            b'b' => '\x08',
            b'f' => '\x0c',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => {
                let first = self.code_unit()?;
                if (0xd800..0xdc00).contains(&first) && self.text[self.at..].starts_with("\\u") {
                    self.at += 1;
                    return Ok(char::decode_utf16([first, self.code_unit()?]).next().and_then(Result::ok));
                }
                return Ok(char::from_u32(first.into()));
            }
            _ => return Err(Stop::Expected(&"an escape such as `\\n` or `\\\\`")),
        };
        self.at += 1;
        Ok(Some(character))
    }

    /// Takes `u` and four hexadecimal digits.
    fn code_unit(&mut self) -> Result<u16, Stop> {
        let mut unit = 0;
        for _ in 0..4 {
            self.at += 1;
            unit = unit * 16 + char::from(self.byte()?).to_digit(16).ok_or(Stop::Expected(&"a hexadecimal digit"))?;
        }
        self.at += 1;
        Ok(unit as u16)
    }

    #[inline(always)]
    fn number(&mut self) -> Result<Span, Stop> {
        let start = self.at;
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            let _signed = self.eat(b'-') || self.eat(b'+');
            self.digits()?;
        }
        Ok(Span::new(start, self.at))
    }

    #[inline(always)]
    fn digits(&mut self) -> Result<(), Stop> {
        if !self.byte()?.is_ascii_digit() {
            return Err(Stop::Expected(&"a digit"));
        }
        self.at += 1;
        while self.text.as_bytes().get(self.at).is_some_and(u8::is_ascii_digit) {
            self.at += 1;
        }
        Ok(())
    }

    fn word(&mut self, word: &str) -> Result<Span, Stop> {
        let (start, rest) = (self.at, &self.text[self.at..]);
        if !rest.starts_with(word) {
            return Err(if word.starts_with(rest) { Stop::Short } else { Stop::Expected(&"a value") });
        }
        self.at += word.len();
        Ok(Span::new(start, self.at))
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.text.as_bytes().get(self.at) == Some(&byte);
        self.at += usize::from(found);
        found
    }

    #[inline(always)]
    fn byte(&self) -> Result<u8, Stop> {
        self.text.as_bytes().get(self.at).copied().ok_or(Stop::Short)
    }
}
