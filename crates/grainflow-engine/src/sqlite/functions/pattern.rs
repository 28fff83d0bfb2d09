//! Regular expressions that match as Postgres's do: leftmost and, from there, longest.

use std::error::Error;

use regex_automata::meta::Regex;
use regex_automata::util::captures::Captures;
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::{Hir, HirKind, Look};

pub struct Pattern {
    /// Finds the leftmost match, and of those the one that comes first in the pattern.
    first: Regex,
    /// Finds the longest match from a place. A lazy pattern does not look for it.
    longest: Option<Regex>,
    /// Finds the groups of a match that must take all of its text.
    whole: Regex,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Pattern, Box<dyn Error + Send + Sync>> {
        let hir = regex_syntax::ParserBuilder::new().dot_matches_new_line(true).build().parse(text)?;
        let build = |hir: &Hir, kind| {
            let config = Regex::config().match_kind(kind).nfa_size_limit(Some(100 << 20));
            Regex::builder().configure(config).build_from_hir(hir).map_err(Box::new)
        };
        Ok(Pattern {
            first: build(&hir, MatchKind::LeftmostFirst)?,
            longest: if is_lazy(&hir) { None } else { Some(build(&hir, MatchKind::All)?) },
            whole: build(&Hir::concat(vec![hir, Hir::look(Look::End)]), MatchKind::LeftmostFirst)?,
        })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.first.is_match(text)
    }

    pub fn extract<'a>(&self, text: &'a str) -> Option<&'a str> {
        let groups = self.find(text, 0);
        text.get(groups.get_group(usize::from(groups.group_len() > 1))?.range())
    }

    pub fn replace(&self, text: &str, new: &str, all: bool) -> String {
        let (mut result, mut done, mut from) = (String::new(), 0, 0);
        while from <= text.len() {
            let groups = self.find(text, from);
            let Some(found) = groups.get_match() else { break };
            result.push_str(&text[done..found.start()]);
            expand(new, text, &groups, &mut result);
            done = found.end();
            from = done + if found.is_empty() { text[done..].chars().next().map_or(1, char::len_utf8) } else { 0 };
            if !all {
                break;
            }
        }
        result + &text[done..]
    }

    fn find(&self, text: &str, from: usize) -> Captures {
        let mut groups = self.first.create_captures();
        self.first.search_captures(&Input::new(text).range(from..), &mut groups);
        if let (Some(found), Some(longest)) = (groups.get_match(), &self.longest) {
            let at_start = |text| Input::new(text).range(found.start()..).anchored(Anchored::Yes);
            if let Some(end) =
                longest.search_half(&at_start(text)).map(|end| end.offset()).filter(|&end| end > found.end())
            {
                groups = self.whole.create_captures();
                self.whole.search_captures(&at_start(&text[..end]), &mut groups);
            }
        }
        groups
    }
}

fn is_lazy(hir: &Hir) -> bool {
    matches!(hir.kind(), HirKind::Repetition(repetition) if !repetition.greedy) || hir.kind().subs().iter().any(is_lazy)
}

/// Writes `new`, with the groups for `\1` to `\9` and the match for `\&`.
fn expand(new: &str, text: &str, groups: &Captures, result: &mut String) {
    let mut characters = new.chars().peekable();
    while let Some(character) = characters.next() {
        match characters.next_if(|next| character == '\\' && matches!(next, '1'..='9' | '&' | '\\')) {
            None | Some('\\') => result.push(character),
            Some(name) => {
                let group = groups.get_group(name.to_digit(10).unwrap_or(0) as usize);
                result.extend(group.and_then(|group| text.get(group.range())));
            }
        }
    }
}
