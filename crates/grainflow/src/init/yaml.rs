//! YAML with comments, which no serialiser writes.

use std::fmt;

/// The lines of a mapping or a list.
#[derive(Default)]
pub struct Block(Vec<String>);

impl Block {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a line that is YAML already.
    pub fn line(&mut self, line: impl Into<String>) -> &mut Self {
        self.0.push(line.into());
        self
    }

    pub fn pair(&mut self, key: &str, text: &str) -> &mut Self {
        self.line(format!("{}: {}", scalar(key), scalar(text)))
    }

    pub fn nest(&mut self, key: &str, inner: Block) -> &mut Self {
        self.line(format!("{}:", scalar(key)));
        self.0.extend(inner.0.into_iter().map(|line| format!("  {line}")));
        self
    }

    pub fn comment(&mut self, text: &str) -> &mut Self {
        self.line(format!("# {}", text.replace(is_unprintable, " ")))
    }

    /// Ends the last line with a comment.
    pub fn remark(&mut self, text: &str) -> &mut Self {
        let last = self.0.pop().unwrap_or_default();
        self.line(format!("{last}  # {}", text.replace(is_unprintable, " ")))
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

/// A text, in quotes unless it is plainly safe without.
pub fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_alphabetic() || first == '_' || first == '^')
        || text.starts_with("../")
        || text == ".";
    let is_plain = is_plain
        && text.chars().all(|c| c.is_alphanumeric() || " _-./@(),^$%=".contains(c))
        && !text.ends_with(' ')
        && !["null", "true", "false"].contains(&text.to_lowercase().as_str());
    if is_plain { text.to_owned() } else { quoted(text) }
}

/// A text that stands inside `[]` or `{}`.
pub fn inline(text: &str) -> String {
    if text.contains(',') { quoted(text) } else { scalar(text) }
}

pub fn list<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", texts.into_iter().map(inline).collect::<Vec<_>>().join(", "))
}

fn quoted(text: &str) -> String {
    if text.contains(['"', '\\']) && !text.contains(is_unprintable) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escape = |character: char| match character {
        '"' | '\\' | '\t' | '\n' | '\r' => character.escape_default().to_string(),
        _ if is_unprintable(character) => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
