//! The syntax of regular expressions that both engines read alike.

use grainflow_types::Code;
use regex_syntax::ast::{
    self, AssertionKind, Ast, ClassAsciiKind, ClassPerlKind, ClassSet, ClassSetItem, GroupKind, LiteralKind,
    RepetitionKind, RepetitionRange,
};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use crate::functions::CallError;

/// Stands, inside brackets, for the letters of every script. No pattern holds it otherwise.
pub const LETTERS: char = '\0';

/// The most that Postgres counts in `{…}`.
const MOST_REPEATS: u32 = 255;

/// The most characters that a pattern has once its counts are written out.
const MOST_STATES: u64 = 20_000;

const DIGITS: &[(char, char)] = &[('0', '9')];
const SPACES: &[(char, char)] = &[
    ('\t', '\r'),
    (' ', ' '),
    ('\u{2000}', '\u{2006}'),
    ('\u{2008}', '\u{200a}'),
    ('\u{2028}', '\u{2029}'),
    ('\u{3000}', '\u{3000}'),
];

#[derive(Default)]
pub struct Pattern {
    pub text: String,
    any_case: bool,
    /// It has a choice that prefers more, and one that prefers less.
    greedy: bool,
    lazy: bool,
    /// The groups that can match more than once.
    repeated_groups: Vec<u32>,
}

impl Pattern {
    pub fn parse(written: &str, any_case: bool) -> Result<Pattern, CallError> {
        let rest = written.strip_prefix("(?i)");
        let written = rest.unwrap_or(written);
        let ast = ast::parse::ParserBuilder::new().nest_limit(100).build().parse(written);
        let ast = ast.map_err(|error| refusal(format!("this is not a regular expression: {}", error.kind())))?;
        let mut pattern = Pattern { any_case: any_case || rest.is_some(), ..Pattern::default() };
        match pattern.write(&ast, false) {
            Ok(0..=MOST_STATES) => Ok(pattern),
            Ok(_) => Err(CallError::new(Code::TooLarge, "this regular expression is too large")
                .help("use smaller counts, or `+` with a test of `length`")),
            Err(span) => {
                let part = written.get(span.start.offset..span.end.offset).unwrap_or(written);
                Err(refusal(format!("the engines do not read `{part}` alike in a regular expression")))
            }
        }
    }

    /// Refuses a pattern for which the engines would agree that it matches, but not on what.
    pub fn check_extent(&self, is_used: impl Fn(u32) -> bool) -> Result<(), CallError> {
        if self.greedy && self.lazy {
            let message = "the engines differ on what a pattern matches if it mixes `*?` with `*`, `+`, `?` or `|`";
            return Err(refusal(message).help("exclude what must not be matched, as in `[^,]*`"));
        }
        match self.repeated_groups.iter().find(|&&group| is_used(group)) {
            Some(group) => Err(refusal(format!("the engines differ on what the repeated group {group} holds"))
                .help("put the group around the repetition, as in `((?:ab)+)`")),
            None => Ok(()),
        }
    }

    /// Gives the size of what it wrote, or the part that is refused.
    fn write(&mut self, ast: &Ast, repeated: bool) -> Result<u64, ast::Span> {
        let refused = Err(*ast.span());
        let mut set = Set::default();
        let negated = match ast {
            Ast::Empty(_) => return Ok(0),
            Ast::Flags(_) | Ast::ClassUnicode(_) => return refused,
            Ast::Dot(_) => return Ok(self.put(".")),
            Ast::Assertion(edge) if edge.kind == AssertionKind::StartLine => return Ok(self.put("^")),
            Ast::Assertion(edge) if edge.kind == AssertionKind::EndLine => return Ok(self.put("$")),
            Ast::Assertion(_) => return refused,
            Ast::Concat(all) => return self.write_each(&all.asts, "", repeated),
            Ast::Alternation(any) => {
                // Postgres prefers the branch that matches more, and the other engine the first.
                let mut branches = any.asts.clone();
                branches.sort_by_cached_key(|branch| std::cmp::Reverse(longest_match(branch)));
                self.greedy = true;
                return self.write_each(&branches, "|", repeated);
            }
            Ast::Group(group) => return self.write_group(group, repeated),
            Ast::Repetition(repetition) => return self.write_repetition(repetition, repeated),
            Ast::Literal(literal) => set.add(&ClassSetItem::Literal((**literal).clone())).map(|()| false)?,
            Ast::ClassPerl(class) => {
                set.add(&ClassSetItem::Perl(ast::ClassPerl { negated: false, ..(**class).clone() }))?;
                class.negated
            }
            Ast::ClassBracketed(class) => match &class.kind {
                ClassSet::Item(item) => set.add(item).map(|()| class.negated)?,
                ClassSet::BinaryOp(_) => return refused,
            },
        };
        self.put(&set.spell(negated, self.any_case));
        Ok(if set.letters { 70 } else { 1 })
    }

    fn put(&mut self, text: &str) -> u64 {
        self.text.push_str(text);
        1
    }

    fn write_each(&mut self, asts: &[Ast], between: &str, repeated: bool) -> Result<u64, ast::Span> {
        let mut size = 0u64;
        for (place, ast) in asts.iter().enumerate() {
            self.put(if place > 0 { between } else { "" });
            size = size.saturating_add(self.write(ast, repeated)?);
        }
        Ok(size)
    }

    fn write_group(&mut self, group: &ast::Group, repeated: bool) -> Result<u64, ast::Span> {
        match &group.kind {
            GroupKind::CaptureIndex(number) => {
                self.repeated_groups.extend(repeated.then_some(number));
                self.put("(")
            }
            GroupKind::NonCapturing(flags) if flags.items.is_empty() => self.put("(?:"),
            _ => return Err(group.span),
        };
        Ok(self.write(&group.ast, repeated)?.saturating_add(self.put(")")))
    }

    fn write_repetition(&mut self, repetition: &ast::Repetition, repeated: bool) -> Result<u64, ast::Span> {
        let (least, most, operator) = match repetition.op.kind {
            RepetitionKind::ZeroOrOne => (0, Some(1), "?".to_owned()),
            RepetitionKind::ZeroOrMore => (0, None, "*".to_owned()),
            RepetitionKind::OneOrMore => (1, None, "+".to_owned()),
            RepetitionKind::Range(RepetitionRange::Exactly(n)) => (n, Some(n), format!("{{{n}}}")),
            RepetitionKind::Range(RepetitionRange::AtLeast(n)) => (n, None, format!("{{{n},}}")),
            RepetitionKind::Range(RepetitionRange::Bounded(n, m)) => (n, Some(m), format!("{{{n},{m}}}")),
        };
        let copies = most.unwrap_or(least);
        if copies > MOST_REPEATS || most == Some(0) || matches!(*repetition.ast, Ast::Repetition(_) | Ast::Assertion(_))
        {
            return Err(repetition.span);
        }
        let size = self.write(&repetition.ast, repeated || most != Some(1))?;
        if most == Some(least) {
            self.put(&format!("{{{least}}}"));
        } else {
            self.put(&(operator + if repetition.greedy { "" } else { "?" }));
            self.greedy |= repetition.greedy;
            self.lazy |= !repetition.greedy;
        }
        Ok(size.saturating_mul(copies.max(1).into()))
    }
}

fn refusal(message: impl Into<String>) -> CallError {
    CallError::new(Code::Syntax, message)
        .help(r"use characters, `.`, `[…]`, `\d`, `\w`, `\s`, groups, `|`, `^`, `$` and counts")
}

fn longest_match(ast: &Ast) -> usize {
    let hir = regex_syntax::hir::translate::Translator::new().translate("", ast).ok();
    hir.and_then(|hir| hir.properties().maximum_len()).unwrap_or(usize::MAX)
}

/// A set of characters.
#[derive(Default)]
struct Set {
    ranges: Vec<(char, char)>,
    letters: bool,
}

impl Set {
    fn add(&mut self, item: &ClassSetItem) -> Result<(), ast::Span> {
        let character = |literal: &ast::Literal| match literal.kind {
            LiteralKind::HexFixed(ast::HexLiteralKind::X) | LiteralKind::HexBrace(_) => Err(literal.span),
            _ if literal.c == LETTERS => Err(literal.span),
            _ => Ok(literal.c),
        };
        let (ranges, letters): (Vec<_>, _) = match item {
            ClassSetItem::Union(all) => return all.items.iter().try_for_each(|item| self.add(item)),
            ClassSetItem::Literal(only) => (vec![(character(only)?, only.c)], false),
            ClassSetItem::Range(range) => (vec![(character(&range.start)?, character(&range.end)?)], false),
            ClassSetItem::Perl(class) => match (&class.kind, class.negated) {
                (ClassPerlKind::Word, true) => return Err(class.span),
                (ClassPerlKind::Word, false) => (vec![('0', '9'), ('_', '_')], true),
                (kind, negated) => {
                    let mut class = class_of(if *kind == ClassPerlKind::Digit { DIGITS } else { SPACES });
                    if negated {
                        class.negate();
                    }
                    (class.iter().map(|range| (range.start().max('\u{1}'), range.end())).collect(), false)
                }
            },
            ClassSetItem::Ascii(class) if !class.negated => match class.kind {
                ClassAsciiKind::Alpha => (Vec::new(), true),
                ClassAsciiKind::Alnum => (DIGITS.into(), true),
                ClassAsciiKind::Digit => (DIGITS.into(), false),
                ClassAsciiKind::Space => (SPACES.into(), false),
                ClassAsciiKind::Xdigit => (vec![('0', '9'), ('A', 'F'), ('a', 'f')], false),
                _ => return Err(class.span),
            },
            _ => return Err(*item.span()),
        };
        self.ranges.extend(ranges);
        self.letters |= letters;
        Ok(())
    }

    fn spell(&self, negated: bool, any_case: bool) -> String {
        let mut class = class_of(&self.ranges);
        if any_case {
            class.case_fold_simple();
        }
        match class.ranges() {
            [only] if only.start() == only.end() && !negated && !self.letters => escaped(only.start()),
            _ => {
                let letters = if self.letters { LETTERS.to_string() } else { String::new() };
                format!("[{}{}{letters}]", if negated { "^" } else { "" }, spell_ranges(&class, escaped))
            }
        }
    }
}

fn class_of(ranges: &[(char, char)]) -> ClassUnicode {
    ClassUnicode::new(ranges.iter().map(|&(start, end)| ClassUnicodeRange::new(start, end)))
}

fn spell_ranges(class: &ClassUnicode, spell: fn(char) -> String) -> String {
    let range = |range: &ClassUnicodeRange| match (range.start(), range.end()) {
        (start, end) if start == end => spell(start),
        (start, end) => format!("{}-{}", spell(start), spell(end)),
    };
    class.iter().map(range).collect()
}

fn escaped(character: char) -> String {
    match character {
        _ if regex_syntax::is_meta_character(character) => format!("\\{character}"),
        _ if character.is_ascii_graphic() || character == ' ' || character.is_alphanumeric() => character.to_string(),
        '\0'..='\u{ffff}' => format!("\\u{:04x}", u32::from(character)),
        _ => format!("\\U{:08x}", u32::from(character)),
    }
}

/// What [`LETTERS`] stands for, as ranges.
pub fn letters() -> String {
    match regex_syntax::parse(r"\p{Alphabetic}").map(|hir| hir.into_kind()) {
        Ok(HirKind::Class(Class::Unicode(class))) => spell_ranges(&class, String::from),
        _ => String::new(),
    }
}
