//! The SQL of expressions: Postgres's precedence, with every keyword free to be a name.

use std::cell::Cell;
use std::ops::Range;

use sqlparser::ast::{CastKind, Expr, Ident, Value};
use sqlparser::dialect::{Dialect, PostgreSqlDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token};

/// sqlparser's own spans leave out parentheses and keywords. So this dialect wraps each operand in
/// an `Expr::Named`, whose name spans all of the operand's tokens.
#[derive(Debug)]
pub struct FlowDialect {
    /// The next operand is left to sqlparser.
    delegating: Cell<bool>,
    /// sqlparser tries some forms in two ways, which takes exponential time when they are nested.
    attempts_left: Cell<usize>,
}

/// Some tokens by their places, in sqlparser's terms: a column stands for a token.
pub fn span(tokens: Range<usize>) -> Span {
    Span::new(Location::new(1, tokens.start as u64 + 1), Location::new(1, tokens.end as u64 + 1))
}

pub fn tokens(span: Span) -> Range<usize> {
    (span.start.column as usize).saturating_sub(1)..(span.end.column as usize).saturating_sub(1)
}

impl FlowDialect {
    pub fn new(tokens: usize) -> Self {
        FlowDialect { delegating: Cell::new(false), attempts_left: Cell::new(1000 + 8 * tokens) }
    }

    fn operand(&self, parser: &mut Parser<'_>) -> Result<Expr, ParserError> {
        self.attempts_left.set(self.attempts_left.get().checked_sub(1).ok_or(ParserError::RecursionLimitExceeded)?);
        let start = parser.index();
        let wrap = |expr, end| Expr::Named { expr: Box::new(expr), name: Ident::with_span(span(start..end), "") };
        let expr = if starts_path(parser) {
            path(parser)?
        } else if parser.consume_token(&Token::Colon) {
            let name = word(parser)?;
            Expr::Value(Value::Placeholder(name.value).with_span(name.span))
        } else {
            self.delegating.set(true);
            parser.parse_prefix()?
        };
        let mut expr = wrap(expr, parser.index());
        while parser.consume_token(&Token::DoubleColon) {
            let cast = Expr::Cast {
                kind: CastKind::DoubleColon,
                expr: Box::new(expr),
                data_type: parser.parse_data_type()?,
                format: None,
            };
            expr = wrap(cast, parser.index());
        }
        Ok(expr)
    }
}

fn starts_path(parser: &Parser<'_>) -> bool {
    let Token::Word(word) = &parser.peek_token_ref().token else { return false };
    match (word.keyword, &parser.peek_nth_token_ref(1).token) {
        (_, Token::Period) | (Keyword::CASE, Token::EOF | Token::Comma | Token::RParen | Token::Eq) => true,
        (Keyword::TRUE | Keyword::FALSE | Keyword::NULL | Keyword::CASE | Keyword::NOT, _) => false,
        (Keyword::CURRENT_DATE | Keyword::CURRENT_TIMESTAMP, _) | (_, Token::LParen) => false,
        (Keyword::INTERVAL, Token::Number(..)) => false,
        (Keyword::TIMESTAMP, Token::Word(next)) => !matches!(next.keyword, Keyword::WITH | Keyword::WITHOUT),
        (_, next) => !matches!(next, Token::SingleQuotedString(_)),
    }
}

fn path(parser: &mut Parser<'_>) -> Result<Expr, ParserError> {
    let mut names = vec![word(parser)?];
    while parser.consume_token(&Token::Period) {
        names.push(word(parser)?);
    }
    Ok(Expr::CompoundIdentifier(names))
}

fn word(parser: &mut Parser<'_>) -> Result<Ident, ParserError> {
    let next = parser.next_token();
    match &next.token {
        Token::Word(word) if !word.value.is_empty() => Ok(word.to_ident(next.span)),
        _ => parser.expected("a name", next),
    }
}

impl Dialect for FlowDialect {
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        (!self.delegating.replace(false)).then(|| self.operand(parser))
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        PostgreSqlDialect {}.get_next_precedence(parser)
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        PostgreSqlDialect {}.prec_value(precedence)
    }

    fn is_identifier_start(&self, letter: char) -> bool {
        letter.is_alphabetic() || letter == '_'
    }

    /// Past ASCII, anything but a space: many scripts write words with marks that are no letters.
    fn is_identifier_part(&self, letter: char) -> bool {
        letter.is_alphanumeric() || letter == '_' || letter == '$' || !(letter.is_ascii() || letter.is_whitespace())
    }

    fn is_delimited_identifier_start(&self, letter: char) -> bool {
        letter == '"'
    }

    /// Otherwise a faulty `case` is read as a field of that name, and the error points elsewhere.
    fn is_reserved_for_identifier(&self, keyword: Keyword) -> bool {
        matches!(
            keyword,
            Keyword::CASE | Keyword::NOT | Keyword::CAST | Keyword::TRY_CAST | Keyword::INTERVAL | Keyword::EXTRACT
        )
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    fn supports_comma_separated_trim(&self) -> bool {
        true
    }

    fn supports_string_escape_constant(&self) -> bool {
        true
    }

    fn supports_nested_comments(&self) -> bool {
        true
    }
}
