//! Values that YAML reads otherwise than their author meant, and the quotes that mend them.

use std::ops::Range;

use serde_saphyr::granit_parser::{self, ScanError};

use super::Node;
use crate::diagnostic::{Diagnostic, Files, Span};
use crate::limits;
use crate::syntax::parser::{Parser, syntax, too_large};

/// Each mended value costs a few more readings of the file.
pub const MOST_MENDED: usize = 10;
const MOST_GUESSES: usize = 6;

impl Parser<'_> {
    /// Reports a value that must be quoted. What YAML made of its pieces draws no further error.
    pub fn needs_quotes(&mut self, span: Span) {
        let written = self.files.slice(span);
        if let Some(inside) = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'))
            && inside.contains('\\')
            && !inside.contains('"')
        {
            let error = syntax("in double quotes, YAML reads a backslash as the start of an escape").label(span, "");
            return self.misread(span, error.fix("use single quotes", vec![(span, quote(inside))]));
        }
        let why = match written.chars().next() {
            Some('\'' | '"') => "YAML ends a value that starts with a quote at the closing quote",
            Some('%' | '@' | '*' | '`' | '&' | '|' | '>' | '[' | '{') => "its first character means something to YAML",
            _ if written.contains(" #") => "YAML reads ` #` as the start of a comment",
            _ if written.contains(": ") => "YAML reads `: ` as the end of a key",
            _ => "inside `[]` or `{}`, YAML ends a value at a comma or a bracket",
        };
        let error = syntax(format!("this value needs quotes: {why}")).label(span, "");
        self.misread(span, error.fix("put the whole of it in quotes", vec![(span, quote(written))]));
    }
}

/// The YAML spelling of a text, in the quotes that need the fewest escapes.
pub fn quote(text: &str) -> String {
    if text.contains(['"', '\\']) { format!("'{}'", text.replace('\'', "''")) } else { format!("\"{text}\"") }
}

/// The whole of a plain value that a comma or a comment cut off inside its own quotes or parentheses.
pub fn cut_short(node: &Node, files: &Files) -> Option<Span> {
    node.plain()?;
    let rest = files.text(node.span.file).get(node.span.start as usize..)?;
    let end = node.span.start + value_length(rest, node.bracketed)? as u32;
    (end > node.span.end).then_some(Span { end, ..node.span })
}

/// The value on the error's line whose quoting gets the parser past that line.
pub fn unquoted_value(text: &str, error: &ScanError) -> Option<Range<usize>> {
    let at = offset(text, error);
    let line_start = text[..at].rfind('\n').map_or(0, |at| at + 1);
    let starts = (line_start..=at).rev().filter(|start| {
        let Some((before, after)) = text.split_at_checked(*start) else { return false };
        let before = &before[line_start..];
        let follows_sign = || {
            before.trim_end().ends_with(['[', '{', ','])
                || before.ends_with(' ') && before.trim_end().ends_with([':', '-'])
        };
        !after.starts_with(' ') && follows_sign()
    });
    let values = starts.take(4 * MOST_GUESSES).filter_map(|start| {
        let before = &text[line_start..start];
        let bracketed = before.matches(['[', '{']).count() > before.matches([']', '}']).count();
        let range = start..start + value_length(&text[start..], bracketed)?;
        (range.end >= at && !range.is_empty()).then_some(range)
    });
    values.take(MOST_GUESSES).find(|range| {
        let mended = [&text[..range.start], &"x".repeat(range.len()), &text[range.end..]].concat();
        let next = granit_parser::Parser::new_from_str(&mended).find_map(Result::err);
        next.is_none_or(|next| offset(&mended, &next) > range.end + 1)
    })
}

/// How far a value reaches on its line, if it is read as SQL would be. `None` if it leaves something open.
fn value_length(rest: &str, bracketed: bool) -> Option<usize> {
    let (mut depth, mut quote, mut end) = (0_usize, None, rest.len());
    for (at, letter) in rest.char_indices() {
        let ends = match (quote, letter) {
            (_, '\n') => true,
            (Some(_), _) => {
                quote = quote.filter(|open| *open != letter);
                false
            }
            (None, ',' | ']' | '}') if depth == 0 && bracketed => true,
            (None, '#') => rest[..at].ends_with([' ', '\t']),
            (None, _) => {
                match letter {
                    '\'' | '"' => quote = Some(letter),
                    '(' | '[' | '{' => depth += 1,
                    ')' | ']' | '}' => depth = depth.checked_sub(1)?,
                    _ => {}
                }
                false
            }
        };
        if ends {
            end = at;
            break;
        }
    }
    (depth == 0 && quote.is_none()).then(|| rest[..end].trim_end().len())
}

fn offset(text: &str, error: &ScanError) -> usize {
    text.floor_char_boundary(error.marker().byte_offset().unwrap_or(0))
}

pub fn is_too_deep(error: &ScanError) -> bool {
    matches!(error.kind(), granit_parser::ErrorKind::RecursionLimitExceeded)
}

/// `bracket` is the innermost `[` or `{` that is open at the error.
pub fn malformed(file: u32, text: &str, error: &ScanError, bracket: Option<Span>) -> Diagnostic {
    let (at, info) = (offset(text, error), error.info());
    let span = Span { file, start: at as u32, end: at as u32 };
    if is_too_deep(error) {
        return too_large("YAML", limits::YAML_DEPTH, "levels", span);
    }
    let line = text[text[..at].rfind('\n').map_or(0, |at| at + 1)..].lines().next().unwrap_or("");
    let help = if line.trim_start_matches(' ').starts_with('\t') {
        "indent with spaces, not tabs"
    } else if info.contains("quoted scalar") || info.contains("escape") {
        "close each quote; in double quotes a backslash starts an escape, so put a pattern or a Windows path in single quotes"
    } else if bracket.is_some() || info.contains("bracket") || info.contains("flow") {
        "close each `[` and `{`, and put a comma between the values inside"
    } else {
        "check the lines around: keys line up, by spaces and not tabs, each with a colon and a space after it"
    };
    let error = syntax(format!("this is not valid YAML: {info}")).label(span, "").help(help);
    bracket.into_iter().fold(error, |error, bracket| error.label(bracket, "this is still open"))
}
