//! The SQL tokens of a YAML value, each with its bytes.

use std::ops::Range;

use sqlparser::dialect::Dialect;
use sqlparser::tokenizer::{Location, Token, Tokenizer, Whitespace};

use super::parser::syntax;
use super::yaml::Text;
use crate::diagnostic::{Diagnostic, Files};

/// Every token, with white space and comments, and the bytes of the value that spell it.
pub fn tokenize(
    text: &Text<'_>,
    dialect: &dyn Dialect,
    files: &Files,
) -> Result<Vec<(Token, Range<usize>)>, Box<Diagnostic>> {
    let mut offsets = Offsets { text: text.value, at: 0, location: Location::new(1, 1) };
    let tokens = Tokenizer::new(dialect, text.value).tokenize_with_location().map_err(|error| {
        let span = text.span(offsets.of(error.location)..text.value.len());
        syntax(format!("this is not valid SQL: {}", error.message.to_lowercase())).label(span, "")
    })?;
    let tokens: Vec<_> = tokens
        .into_iter()
        .map(|token| (token.token, offsets.of(token.span.start)..offsets.of(token.span.end)))
        .collect();
    for (token, range) in &tokens {
        if matches!(token, Token::Whitespace(Whitespace::SingleLineComment { .. })) {
            let span = text.span(range.clone());
            if files.slice(span).trim_end().contains('\n') {
                let error = syntax("YAML joins these lines into one, so this comment would hide those after it")
                    .label(span, "");
                return Err(error.help("write the comment as `/* … */`, or start the value with `|`").into());
            }
        }
    }
    Ok(tokens)
}

/// Turns lines and characters into bytes. They must be asked for in order.
struct Offsets<'t> {
    text: &'t str,
    at: usize,
    location: Location,
}

impl Offsets<'_> {
    fn of(&mut self, wanted: Location) -> usize {
        while let Some(letter) = self.text[self.at..].chars().next().filter(|_| self.location < wanted) {
            self.at += letter.len_utf8();
            let Location { line, column } = self.location;
            self.location = if letter == '\n' { Location::new(line + 1, 1) } else { Location::new(line, column + 1) };
        }
        self.at
    }
}
