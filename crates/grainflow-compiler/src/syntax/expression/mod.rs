//! Expressions: sqlparser reads them, and they become an [`Expr`] at once.

mod calls;
mod convert;
mod dialect;

use std::ops::Range;

use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use self::convert::Converter;
use self::dialect::FlowDialect;
use super::parser::{syntax, too_large};
use super::tokens::tokenize;
use super::yaml::Text;
use super::{Expr, Order};
use crate::diagnostic::{Diagnostic, Files, Span};
use crate::limits;

type Parsed<T> = Result<T, Box<Diagnostic>>;
type Tokens = [(Token, Range<usize>)];

pub fn parse(text: &Text<'_>, files: &Files) -> Parsed<Expr> {
    let tokens = significant_tokens(text, files)?;
    let parsed = run(text, &tokens, |parser| parser.parse_expr())?;
    Ok(Converter::new(text, &tokens).convert(&parsed)?.expr)
}

/// An expression with `asc` or `desc`, and `nulls first` or `nulls last`.
pub fn parse_order(text: &Text<'_>, files: &Files) -> Parsed<Order> {
    let tokens = significant_tokens(text, files)?;
    let parsed = run(text, &tokens, |parser| parser.parse_order_by_expr())?;
    Converter::new(text, &tokens).order(&parsed)
}

fn significant_tokens(text: &Text<'_>, files: &Files) -> Parsed<Vec<(Token, Range<usize>)>> {
    let mut tokens = tokenize(text, &FlowDialect::new(0), files)?;
    tokens.retain(|(token, _)| !matches!(token, Token::Whitespace(_)));
    match tokens.get(limits::EXPRESSION_TOKENS) {
        Some((_, range)) => {
            Err(too_large("an expression", limits::EXPRESSION_TOKENS, "words and signs", text.span(range.clone()))
                .into())
        }
        None => Ok(tokens),
    }
}

/// Parses all of the tokens, which sqlparser by itself does not insist on.
fn run<T>(
    text: &Text<'_>,
    tokens: &Tokens,
    parse: impl FnOnce(&mut Parser<'_>) -> Result<T, ParserError>,
) -> Parsed<T> {
    let dialect = FlowDialect::new(tokens.len());
    let numbered = tokens
        .iter()
        .enumerate()
        .map(|(place, (token, _))| TokenWithSpan::new(token.clone(), dialect::span(place..place + 1)));
    let mut parser = Parser::new(&dialect)
        .with_recursion_limit(2 * limits::EXPRESSION_DEPTH)
        .with_tokens_with_locations(numbered.collect());
    let span = |place: usize| {
        text.span(tokens.get(place).map_or(text.value.len()..text.value.len(), |(_, range)| range.clone()))
    };
    let error = match parse(&mut parser) {
        Ok(parsed) if parser.index() >= tokens.len() => return Ok(parsed),
        Ok(_) => trailing(tokens, parser.index(), span(parser.index())),
        Err(ParserError::RecursionLimitExceeded) => too_deep(span(0)),
        Err(ParserError::ParserError(message) | ParserError::TokenizerError(message)) => {
            let (message, place) = message.rsplit_once(" at Line: 1, Column: ").unwrap_or((&message, ""));
            let place = place.parse::<usize>().map_or(tokens.len(), |column| column.saturating_sub(1));
            let label = message
                .replace("Expected: ", "expected ")
                .replace("found: EOF", "found the end")
                .replace("found: ", "found ");
            match tokens.get(place).filter(|_| message.starts_with("No infix parser")) {
                Some((operator, _)) => no_operator(&operator.to_string(), span(place)),
                None => syntax("this is not a valid expression").label(span(place), label),
            }
        }
    };
    Err(Box::new(error))
}

fn trailing(tokens: &Tokens, place: usize, span: Span) -> Diagnostic {
    let keyword = |place: usize| match tokens.get(place) {
        Some((Token::Word(word), _)) => Some(word.keyword),
        _ => None,
    };
    let help = match (keyword(0), keyword(place)) {
        (Some(Keyword::SELECT), _) => "an expression cannot be a query: use a `query` source, or a `lookup`",
        (_, Some(Keyword::AS)) => "to name a field, write `name: expression`",
        (_, Some(Keyword::ASC | Keyword::DESC)) => "an order belongs in `sort` or `order_by`",
        (_, Some(_)) => {
            "an operator may be missing; a text goes in single quotes, and a name with spaces in double quotes"
        }
        _ => "an operator may be missing, or a parenthesis is one too many",
    };
    syntax("this is not a valid expression").label(span, "the expression ends before this").help(help)
}

fn no_operator(operator: &str, span: Span) -> Diagnostic {
    syntax(format!("there is no operator `{operator}`")).label(span, "").help(match operator {
        "^" => "write `power(a, b)`",
        "~" | "~*" | "!~" | "!~*" | "REGEXP" => "write `regexp_like(text, 'pattern')`",
        "->" | "->>" | "#>" | "#>>" => "declare what the JSON holds in the source's layout, with `one` or `many`",
        "&" | "&&" => "write `and`",
        _ => "the operators are + - * / % || = <> < <= > >=, `and`, `or` and `not`",
    })
}

fn too_deep(span: Span) -> Diagnostic {
    too_large("an expression", limits::EXPRESSION_DEPTH, "levels", span)
}
