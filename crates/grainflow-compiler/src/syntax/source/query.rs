//! A `query`: one read-only SELECT, cut at its parameters.
//!
//! Only the tokens are checked, so a query may use any syntax that its engine knows.

use std::ops::Range;

use sqlparser::dialect::{Dialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Whitespace};

use crate::diagnostic::Diagnostic;
use crate::syntax::QueryPart;
use crate::syntax::parser::{Parser, syntax};
use crate::syntax::raw::RawQuery;
use crate::syntax::tokens::tokenize;
use crate::syntax::yaml::{Node, Text};

type Parts = Vec<QueryPart>;
type Placed = (Token, Range<usize>);

impl Parser<'_> {
    /// The query for SQLite, and the one for Postgres.
    pub(super) fn queries(&mut self, node: &Node) -> Option<(Parts, Parts)> {
        if node.is_map() {
            let (raw, keys) = self.keys::<RawQuery>(node, "`query`")?;
            self.refuse_empty(node);
            let sqlite = keys.take(&raw.sqlite).and_then(|node| self.query(node, &SQLiteDialect {}));
            let postgres = keys.take(&raw.postgres).and_then(|node| self.query(node, &PostgreSqlDialect {}));
            return sqlite.clone().or(postgres.clone()).zip(postgres.or(sqlite));
        }
        self.text(node)?;
        // One text may use one engine's own quoting. The other then gets it as it is, and refuses it.
        match (self.cut(node, &SQLiteDialect {}), self.cut(node, &PostgreSqlDialect {})) {
            (Ok(sqlite), Ok(postgres)) => Some((sqlite, postgres)),
            (Ok(only), Err(_)) | (Err(_), Ok(only)) if node.scalar().is_some_and(has_own_quoting) => {
                Some((only.clone(), only))
            }
            (Err(error), _) | (_, Err(error)) => self.settle(node, Err(error)),
        }
    }

    fn query(&mut self, node: &Node, dialect: &dyn Dialect) -> Option<Parts> {
        self.text(node)?;
        let parts = self.cut(node, dialect);
        self.settle(node, parts)
    }

    fn cut(&self, node: &Node, dialect: &dyn Dialect) -> Result<Parts, Box<Diagnostic>> {
        let text = Text::of(node, self.files);
        let mut tokens = tokenize(&text, dialect, self.files)?;
        while tokens.pop_if(|(token, _)| matches!(token, Token::Whitespace(_) | Token::SemiColon)).is_some() {}
        let words: Vec<&Placed> = tokens.iter().filter(|(token, _)| !matches!(token, Token::Whitespace(_))).collect();
        if let Some((place, fault)) = first_fault(&words) {
            let span = words.get(place).map_or(node.span, |(_, range)| text.span(range.clone()));
            let error = syntax("a query is one SELECT that only reads").label(span, fault);
            return Err(error.help("write to tables with `targets`, and pass values as `:name`").into());
        }
        let (mut parts, mut sql, mut subscripts) = (Vec::new(), String::new(), 0);
        let mut tokens = tokens.iter().peekable();
        while let Some((token, range)) = tokens.next() {
            match (token, tokens.peek()) {
                (Token::Colon, Some((Token::Word(word), name)))
                    if subscripts == 0 || self.params.get(&word.value).is_some() =>
                {
                    let (param, _) = self
                        .params
                        .get(&word.value)
                        .ok_or_else(|| self.params.unknown(&word.value, text.span(range.start..name.end)))?;
                    parts.extend([
                        QueryPart::Sql(std::mem::take(&mut sql)),
                        QueryPart::Param(param.ty, param.value.clone()),
                    ]);
                    tokens.next();
                }
                (Token::Whitespace(Whitespace::SingleLineComment { .. } | Whitespace::MultiLineComment(_)), _) => {
                    sql.push(' ')
                }
                _ => {
                    subscripts += i32::from(*token == Token::LBracket) - i32::from(*token == Token::RBracket);
                    sql.push_str(&text.value[range.clone()]);
                }
            }
        }
        parts.push(QueryPart::Sql(sql));
        Ok(parts)
    }
}

fn has_own_quoting(query: &str) -> bool {
    query.contains(['`', '[', '$', '\\', '?']) && !query.trim_end().trim_end_matches(';').contains(';')
}

/// The place of the first token that makes this anything but one read-only SELECT, and why.
fn first_fault(words: &[&Placed]) -> Option<(usize, &'static str)> {
    let token = |place: usize| words.get(place).map_or(&Token::EOF, |(token, _)| token);
    let keyword = |place: usize| match token(place) {
        Token::Word(word) if *token(place.wrapping_sub(1)) != Token::Period => word.keyword,
        _ => Keyword::NoKeyword,
    };
    let first = words.iter().take_while(|(token, _)| *token == Token::LParen).count();
    if !matches!(keyword(first), Keyword::SELECT | Keyword::WITH | Keyword::VALUES) {
        return Some((first, "expected `select` or `with`"));
    }
    let last_set = (0..words.len()).rfind(|place| keyword(*place) == Keyword::SET);
    let mut open = Vec::new();
    for place in 0..words.len() {
        let starts_statement = matches!(token(place.wrapping_sub(1)), Token::LParen | Token::RParen);
        let fault = match (token(place), keyword(place), keyword(place + 1)) {
            (Token::SemiColon, ..) => "a second statement follows this",
            (Token::Placeholder(_), ..) => "a parameter is written `:name`",
            (Token::LParen, ..) => {
                open.push(place);
                continue;
            }
            (Token::RParen, ..) if open.pop().is_none() => "this closes nothing",
            (_, Keyword::INTO, _) => "this writes to a table",
            (_, Keyword::DELETE, Keyword::FROM) if starts_statement => "this changes a table",
            (_, Keyword::UPDATE, _) if starts_statement && last_set > Some(place) => "this changes a table",
            (_, Keyword::FOR, Keyword::UPDATE | Keyword::SHARE | Keyword::NO | Keyword::KEY) => "this locks rows",
            _ => continue,
        };
        return Some((place, fault));
    }
    open.pop().map(|place| (place, "this is never closed"))
}
