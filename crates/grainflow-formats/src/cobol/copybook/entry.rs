//! One entry of a copybook: a level, a name and its clauses.

use std::iter::Peekable;

use super::picture::{Sign, Usage};
use super::words::LITERAL;

#[derive(Default)]
pub struct Entry {
    pub level: u8,
    /// Absent for FILLER.
    pub name: Option<String>,
    pub picture: Option<String>,
    pub usage: Option<Usage>,
    pub sign: Option<Sign>,
    pub blank_when_zero: bool,
    pub redefines: Option<String>,
    /// The greatest number of entries.
    pub occurs: Option<usize>,
    /// The count's name, then the groups that qualify it. Empty if the number is fixed.
    pub depending_on: Vec<String>,
}

/// Clauses that change how bytes are laid out or read, in ways that are not implemented.
const UNSUPPORTED: &[&str] = &[
    "COMP-1",
    "COMPUTATIONAL-1",
    "COMP-2",
    "COMPUTATIONAL-2",
    "COMP-6",
    "COMPUTATIONAL-6",
    "COMP-X",
    "COMPUTATIONAL-X",
    "COMP-N",
    "SYNC",
    "SYNCHRONIZED",
    "RENAMES",
    "POINTER",
    "PROCEDURE-POINTER",
    "FUNCTION-POINTER",
    "INDEX",
    "NATIONAL",
    "DISPLAY-1",
    "UTF-8",
    "GROUP-USAGE",
    "DYNAMIC",
    "UNBOUNDED",
    "BINARY-CHAR",
    "BINARY-SHORT",
    "BINARY-LONG",
    "BINARY-DOUBLE",
    "FLOAT-SHORT",
    "FLOAT-LONG",
    "TYPEDEF",
    "COPY",
    "REPLACE",
];

const CLAUSES: &[&str] = &[
    "PIC",
    "PICTURE",
    "USAGE",
    "SIGN",
    "LEADING",
    "TRAILING",
    "REDEFINES",
    "OCCURS",
    "DEPENDING",
    "ASCENDING",
    "DESCENDING",
    "INDEXED",
    "VALUE",
    "VALUES",
    "BLANK",
    "JUST",
    "JUSTIFIED",
    "GLOBAL",
    "EXTERNAL",
];

pub fn starts_clause(word: &str) -> bool {
    CLAUSES.contains(&word) || UNSUPPORTED.contains(&word) || Usage::named(word).is_some()
}

/// Parses an entry. A condition name (level 88) takes no room, and gives nothing.
pub fn parse(words: &[String]) -> Result<Option<Entry>, String> {
    let mut words = Words(words.iter().peekable());
    let level = words.next("a level number")?;
    let level = match level.parse() {
        Ok(level @ (1..=49 | 88)) => level,
        Ok(66) => return Err(unsupported("RENAMES (level 66)")),
        Ok(other @ (77 | 78)) => return Err(unsupported(&format!("level {other}"))),
        _ if UNSUPPORTED.contains(&level) => return Err(unsupported(level)),
        _ => return Err(format!("an entry starts with a level number from 01 to 49, not `{level}`")),
    };
    let name = words.name().filter(|name| *name != "FILLER");
    if let Some(name) = name.filter(|name| !name.chars().all(|c| c.is_alphanumeric() || "-_:#@$".contains(c))) {
        return Err(format!("`{name}` is not a name"));
    }
    let mut entry = Entry { level, name: name.map(str::to_owned), ..Entry::default() };
    while let Some(word) = words.0.next() {
        entry.clause(word, &mut words)?;
    }
    Ok((level != 88 || entry.picture.is_some()).then_some(entry))
}

impl Entry {
    fn clause(&mut self, word: &str, words: &mut Words) -> Result<(), String> {
        match word {
            "PIC" | "PICTURE" => {
                words.skip(&["IS"]);
                once(&mut self.picture, words.next("a picture")?.to_owned(), word)?;
            }
            "REDEFINES" => once(&mut self.redefines, words.next("a name after REDEFINES")?.to_owned(), word)?,
            "OCCURS" => {
                let least = words.count()?;
                let most = if words.skip(&["TO"]) { words.count()? } else { least };
                words.skip(&["TIMES"]);
                if most == 0 || most < least {
                    return Err(format!("OCCURS cannot end at {most}"));
                }
                if least < most && !words.0.clone().any(|word| word == "DEPENDING") {
                    return Err(format!("OCCURS {least} TO {most} needs DEPENDING ON"));
                }
                once(&mut self.occurs, most, word)?;
            }
            "DEPENDING" if self.occurs.is_some() && self.depending_on.is_empty() => {
                words.skip(&["ON"]);
                while self.depending_on.is_empty() || words.skip(&["OF", "IN"]) {
                    self.depending_on.push(words.next("a name after DEPENDING ON")?.to_owned());
                }
            }
            "LEADING" | "TRAILING" => {
                let separate = words.skip(&["SEPARATE"]);
                words.skip(&["CHARACTER"]);
                once(&mut self.sign, Sign { leading: word == "LEADING", separate }, "SIGN")?;
            }
            "BLANK" => {
                words.skip(&["WHEN"]);
                self.blank_when_zero = words.skip(&["ZERO", "ZEROS", "ZEROES"]);
            }
            // The rest say nothing about the bytes in a file.
            "ASCENDING" | "DESCENDING" | "INDEXED" => while words.name().is_some() {},
            "VALUE" | "VALUES" => while words.0.next_if(|word| is_part_of_value(word)).is_some() {},
            "JUST" | "JUSTIFIED" => _ = words.skip(&["RIGHT"]),
            "USAGE" | "SIGN" | "IS" | "GLOBAL" | "EXTERNAL" => {}
            _ => match Usage::named(word) {
                Some(usage) => once(&mut self.usage, usage, "USAGE")?,
                None if is_number(word) => return Err(format!("a full stop is missing before level {word}")),
                None => return Err(unsupported(word)),
            },
        }
        Ok(())
    }
}

fn once<T>(slot: &mut Option<T>, value: T, clause: &str) -> Result<(), String> {
    match slot.replace(value) {
        Some(_) => Err(format!("{clause} is given twice; a full stop may be missing")),
        None => Ok(()),
    }
}

fn unsupported(what: &str) -> String {
    format!("{what} is not supported")
}

fn is_number(word: &str) -> bool {
    word.chars().all(|c| c.is_ascii_digit() || "+-.,".contains(c))
}

fn is_part_of_value(word: &str) -> bool {
    const WORDS: &[&str] = &[
        LITERAL,
        "IS",
        "ARE",
        "ALL",
        "THRU",
        "THROUGH",
        "ZERO",
        "ZEROE",
        "SPACE",
        "LOW-VALUE",
        "HIGH-VALUE",
        "QUOTE",
        "NULL",
        "WHEN",
        "SET",
        "TO",
        "FALSE",
    ];
    is_number(word) || WORDS.contains(&word) || word.strip_suffix('S').is_some_and(|word| WORDS.contains(&word))
}

struct Words<'a>(Peekable<std::slice::Iter<'a, String>>);

impl<'a> Words<'a> {
    fn next(&mut self, wanted: &str) -> Result<&'a str, String> {
        self.0.next().map(String::as_str).ok_or_else(|| format!("{wanted} is missing"))
    }

    fn skip(&mut self, any_of: &[&str]) -> bool {
        self.0.next_if(|word| any_of.contains(&word.as_str())).is_some()
    }

    fn name(&mut self) -> Option<&'a str> {
        self.0.next_if(|word| !starts_clause(word) && !is_number(word)).map(String::as_str)
    }

    fn count(&mut self) -> Result<usize, String> {
        let word = self.next("a number after OCCURS")?;
        word.parse().map_err(|_| unsupported(&format!("OCCURS {word}")))
    }
}
