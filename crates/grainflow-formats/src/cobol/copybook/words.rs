//! Splits a copybook into entries of words, leaving out margins and comments.

use std::sync::LazyLock;

use regex::Regex;

/// The words from a level number to its full stop, in upper case. A literal is just a `'`.
pub struct Sentence {
    pub line: usize,
    pub words: Vec<String>,
}

pub const LITERAL: &str = "'";

pub fn sentences(text: &str) -> Vec<Sentence> {
    let text = text.trim_start_matches('\u{feff}').split('\u{1a}').next().unwrap_or_default();
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let has_margins = has_margins(&text);
    let mut sentences = Vec::new();
    let mut open: Option<Sentence> = None;
    for (index, line) in text.lines().enumerate() {
        let Some((code, mut continued)) = code_of(line, has_margins) else { continue };
        for word in words(code) {
            let sentence = open.get_or_insert_with(|| Sentence { line: index + 1, words: Vec::new() });
            match (word.as_str(), sentence.words.last_mut()) {
                (".", _) => sentences.extend(open.take().filter(|sentence| !sentence.words.is_empty())),
                // These only lay out a printed listing.
                ("EJECT" | "SKIP1" | "SKIP2" | "SKIP3", None) => open = None,
                (_, Some(last)) if continued && last != LITERAL && word != LITERAL => last.push_str(&word),
                _ => sentence.words.push(word),
            }
            continued = false;
        }
    }
    sentences.extend(open);
    sentences
}

/// Whether columns 1 to 6 are a margin, as they are unless an entry starts there.
fn has_margins(text: &str) -> bool {
    static ENTRY_IN_MARGIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^ {0,5}\d\d?[ \t]+[\d-]*[A-Za-z]").expect("a valid expression"));
    !ENTRY_IN_MARGIN.is_match(text)
}

/// The part of a line that holds code, and whether it continues the last word of the line before.
fn code_of(line: &str, has_margins: bool) -> Option<(&str, bool)> {
    if line.trim_start().starts_with('*') {
        return None;
    }
    let line = without_label(line);
    if !has_margins {
        return Some((line, false));
    }
    let (margin, _) = line.char_indices().enumerate().find(|(column, (_, c))| *column == 6 || *c == '\t')?.1;
    let code = &line[margin..];
    if code.trim_start().starts_with('*') || code.starts_with('/') || code.starts_with("D ") {
        return None;
    }
    Some(code.strip_prefix('-').map_or((code, false), |rest| (rest, true)))
}

/// Drops the label that may stand from column 73 on, but not code that merely runs that far.
fn without_label(line: &str) -> &str {
    let Some((edge, _)) = line.char_indices().nth(72) else { return line };
    let (code, label) = (&line[..edge], line[edge..].trim_end());
    let is_one_word = label.chars().count() <= 8 && !label.trim_start().contains(' ') && !line.contains('\t');
    let is_label = !label.ends_with('.')
        && (code.trim_end().ends_with('.')
            || is_one_word && !super::entry::starts_clause(&label.trim().to_uppercase()));
    if is_label { code } else { line }
}

fn words(code: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut rest = code.trim_start();
    while !rest.is_empty() && !rest.starts_with("*>") {
        let end = rest.find(|c: char| c.is_whitespace() || c == '\'' || c == '"').unwrap_or(rest.len());
        let (word, after) = rest.split_at(end);
        let mut following = after.chars();
        let quote = following.next().filter(|c| !c.is_whitespace());
        let bare = word.trim_end_matches([',', ';']);
        let stem = bare.strip_suffix('.');
        // The X of X'FF' is part of its literal.
        let is_prefix = quote.is_some() && word.len() == 1;
        words.extend(Some(stem.unwrap_or(bare).to_uppercase()).filter(|word| !word.is_empty() && !is_prefix));
        words.extend(stem.map(|_| ".".to_owned()));
        rest = match quote {
            Some(quote) => {
                words.push(LITERAL.to_owned());
                following.as_str().split_once(quote).map_or("", |(_, after)| after)
            }
            None => after,
        }
        .trim_start();
    }
    words
}
