//! From sqlparser's tree to ours: operands and operators.

use std::ops::Range;

use grainflow_types::{Decimal, Type, Value};
use sqlparser::ast::{self, BinaryOperator, Expr as Sql, InTarget, UnaryOperator};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::Token;

use super::{Parsed, Tokens, dialect, no_operator, too_deep};
use crate::diagnostic::{Diagnostic, Span};
use crate::limits;
use crate::syntax::parser::syntax;
use crate::syntax::yaml::Text;
use crate::syntax::{Call, Expr, ExprKind, Name, Path, types};

pub struct Converter<'a> {
    text: &'a Text<'a>,
    tokens: &'a Tokens,
    depth: usize,
    /// What is left for copies of the operand of a `case`, which double with each level.
    pub copies_left: usize,
}

/// An expression with the places of its tokens.
pub struct Placed {
    pub expr: Expr,
    pub tokens: Range<usize>,
}

impl<'a> Converter<'a> {
    pub fn new(text: &'a Text<'a>, tokens: &'a Tokens) -> Self {
        Converter { text, tokens, depth: 0, copies_left: limits::EXPRESSION_TOKENS }
    }

    pub fn span(&self, tokens: Range<usize>) -> Span {
        let start = self.tokens.get(tokens.start).map_or(0, |(_, bytes)| bytes.start);
        let end = self.tokens.get(tokens.end.saturating_sub(1)).map_or(self.text.value.len(), |(_, bytes)| bytes.end);
        self.text.span(start..end.max(start))
    }

    fn whole(&self) -> Span {
        self.span(0..self.tokens.len())
    }

    pub fn convert(&mut self, sql: &Sql) -> Parsed<Placed> {
        if self.depth > limits::EXPRESSION_DEPTH {
            return Err(too_deep(self.span(0..1)).into());
        }
        self.depth += 1;
        let placed = stacker::maybe_grow(128 << 10, 2 << 20, || match sql {
            Sql::Named { expr, name } => {
                let tokens = dialect::tokens(name.span);
                Ok(Placed { expr: self.operand(expr, tokens.clone())?, tokens })
            }
            _ => self.operator(sql),
        });
        self.depth -= 1;
        placed
    }

    pub fn expr(&mut self, sql: &Sql) -> Parsed<Expr> {
        Ok(self.convert(sql)?.expr)
    }

    fn operand(&mut self, sql: &Sql, tokens: Range<usize>) -> Parsed<Expr> {
        let (span, first) = (self.span(tokens.clone()), self.span(tokens.start..tokens.start + 1));
        let kind = match sql {
            Sql::CompoundIdentifier(idents) => {
                ExprKind::Path(Path { names: idents.iter().map(|ident| self.name(ident)).collect(), span })
            }
            Sql::Identifier(ident) => ExprKind::Path(Path { names: vec![self.name(ident)], span }),
            Sql::Value(value) => match &value.value {
                ast::Value::Placeholder(name) if tokens.len() == 2 => {
                    ExprKind::Param(Name { text: name.clone(), quoted: false, span })
                }
                other => ExprKind::Literal(literal(other, span)?),
            },
            Sql::Nested(inner) => {
                let inner = self.expr(inner)?;
                // An edit that replaces or wraps this expression must not split its parentheses.
                return Ok(Expr { span, ..inner });
            }
            Sql::UnaryOp { op: UnaryOperator::Not, expr } => call("not", first, vec![self.expr(expr)?]),
            Sql::UnaryOp { op: op @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
                match (self.tokens.get(tokens.start + 1), op) {
                    (Some((Token::Number(digits, false), _)), _) if tokens.len() == 2 => {
                        ExprKind::Literal(number(&format!("{op}{digits}"), span)?)
                    }
                    (_, UnaryOperator::Minus) => call("negate", first, vec![self.expr(expr)?]),
                    _ => return Ok(Expr { span, ..self.expr(expr)? }),
                }
            }
            Sql::Cast { kind, expr, data_type, format: None } if *kind != ast::CastKind::SafeCast => {
                let operand = self.convert(expr)?;
                let type_end = tokens.end - usize::from(*kind != ast::CastKind::DoubleColon);
                let ty = self.cast_type(data_type, operand.tokens.end + 1..type_end)?;
                ExprKind::Cast { operand: Box::new(operand.expr), ty, lenient: *kind == ast::CastKind::TryCast }
            }
            Sql::TypedString(typed) => {
                let (ty, place) = (
                    self.cast_type(&typed.data_type, tokens.start..tokens.end - 1)?,
                    self.span(tokens.end - 1..tokens.end),
                );
                let operand = Expr { kind: ExprKind::Literal(literal(&typed.value.value, place)?), span: place };
                ExprKind::Cast { operand: Box::new(operand), ty, lenient: false }
            }
            Sql::Case { operand, conditions, else_result, .. } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())?
            }
            _ => self.function_like(sql, first, span)?,
        };
        Ok(Expr { kind, span })
    }

    fn name(&self, ident: &ast::Ident) -> Name {
        Name {
            text: ident.value.clone(),
            quoted: ident.quote_style.is_some(),
            span: self.span(dialect::tokens(ident.span)),
        }
    }

    fn cast_type(&self, ty: &ast::DataType, tokens: Range<usize>) -> Parsed<Type> {
        types::named(&ty.to_string().to_lowercase(), true, self.span(tokens))
    }

    fn operator(&mut self, sql: &Sql) -> Parsed<Placed> {
        let (name, negated, operands): (&str, bool, Vec<&Sql>) = match sql {
            Sql::BinaryOp { left, op, right } => return self.binary(left, op, right),
            Sql::IsNull(operand) | Sql::IsUnknown(operand) => ("is null", false, vec![operand]),
            Sql::IsNotNull(operand) | Sql::IsNotUnknown(operand) => ("is null", true, vec![operand]),
            Sql::IsTrue(operand) => ("is true", false, vec![operand]),
            Sql::IsNotTrue(operand) => ("is true", true, vec![operand]),
            Sql::IsFalse(operand) => ("is false", false, vec![operand]),
            Sql::IsNotFalse(operand) => ("is false", true, vec![operand]),
            Sql::IsNotDistinctFrom(left, right) => ("is not distinct from", false, vec![left, right]),
            Sql::IsDistinctFrom(left, right) => ("is not distinct from", true, vec![left, right]),
            Sql::Between { expr, negated, low, high } => ("between", *negated, vec![expr, low, high]),
            Sql::In { expr, target: InTarget::List(items), negated, global: false } => {
                ("in", *negated, std::iter::once(&**expr).chain(items).collect())
            }
            Sql::Like { negated, any: false, expr, pattern, escape_char }
            | Sql::ILike { negated, any: false, expr, pattern, escape_char } => {
                let name = if matches!(sql, Sql::Like { .. }) { "like" } else { "ilike" };
                (name, *negated, [&**expr, pattern].into_iter().chain(escape_char.as_deref()).collect())
            }
            _ => return Err(unsupported(sql, self.whole())),
        };
        let operands = operands.into_iter().map(|operand| self.convert(operand)).collect::<Parsed<Vec<_>>>()?;
        let closing_tokens = match (name, operands.as_slice()) {
            ("in", _) => 1,
            (_, [only]) => {
                1 + self
                    .tokens
                    .iter()
                    .skip(only.tokens.end)
                    .take_while(|(token, _)| is_word(token, &[Keyword::IS, Keyword::NOT]))
                    .count()
            }
            _ => 0,
        };
        let Placed { expr, tokens } = self.infix(name, operands, closing_tokens);
        let span = expr.span;
        Ok(Placed { expr: if negated { Expr { kind: call("not", span, vec![expr]), span } } else { expr }, tokens })
    }

    fn binary(&mut self, left: &Sql, op: &BinaryOperator, right: &Sql) -> Parsed<Placed> {
        use BinaryOperator::*;
        let mut operands = vec![right, left];
        while let (And | Or, Some(Sql::BinaryOp { left, op: inner, right })) = (op, operands.last().copied()) {
            if inner != op {
                break;
            }
            operands.pop();
            operands.extend([&**right, left]);
        }
        let interval = match (op, as_interval(left), as_interval(right)) {
            (Plus | Minus, None, Some(interval)) => Some((left, interval)),
            (Plus, Some(interval), None) => Some((right, interval)),
            _ => None,
        };
        if let Some((moment, (interval, tokens))) = interval {
            let operands = vec![self.convert(moment)?, self.interval(interval, tokens)?];
            return Ok(self.infix(&format!("{op} interval"), operands, 0));
        }
        let operands = operands.into_iter().rev().map(|operand| self.convert(operand)).collect::<Parsed<Vec<_>>>()?;
        if matches!(
            op,
            Plus | Minus | Multiply | Divide | Modulo | StringConcat | Eq | NotEq | Lt | LtEq | Gt | GtEq | And | Or
        ) {
            return Ok(self.infix(&op.to_string().to_lowercase(), operands, 0));
        }
        let at = operands.first().map_or(0, |left| left.tokens.end);
        Err(no_operator(&op.to_string(), self.span(at..at + 1)).into())
    }

    /// A call whose name follows its first operand, and which ends some tokens after its last.
    fn infix(&self, name: &str, operands: Vec<Placed>, closing_tokens: usize) -> Placed {
        let places = || operands.iter().map(|operand| &operand.tokens);
        let start = places().map(|tokens| tokens.start).min().unwrap_or(0);
        let operator = places().map(|tokens| tokens.end).min().unwrap_or(0);
        let tokens = start..places().map(|tokens| tokens.end).max().unwrap_or(0) + closing_tokens;
        let kind =
            call(name, self.span(operator..operator + 1), operands.into_iter().map(|operand| operand.expr).collect());
        Placed { expr: Expr { kind, span: self.span(tokens.clone()) }, tokens }
    }

    fn interval(&mut self, interval: &ast::Interval, tokens: Range<usize>) -> Parsed<Placed> {
        let span = self.span(tokens.clone());
        let is_plain = interval.last_field.is_none()
            && interval.leading_precision.is_none()
            && interval.fractional_seconds_precision.is_none();
        let text = match (self.expr(&interval.value)?.kind, &interval.leading_field) {
            (ExprKind::Literal(Value::Text(text)), None) if is_plain => text,
            (ExprKind::Literal(count), Some(unit)) if is_plain => {
                format!("{count} {}", unit.to_string().to_lowercase())
            }
            _ => {
                return Err(syntax("an interval is a count and a unit")
                    .label(span, "")
                    .help("write it as in `interval '1 month'`")
                    .into());
            }
        };
        Ok(Placed { expr: Expr { kind: ExprKind::Literal(Value::Text(text)), span }, tokens })
    }
}

fn is_word(token: &Token, keywords: &[Keyword]) -> bool {
    matches!(token, Token::Word(word) if keywords.contains(&word.keyword))
}

fn as_interval(sql: &Sql) -> Option<(&ast::Interval, Range<usize>)> {
    let Sql::Named { expr, name } = sql else { return None };
    match &**expr {
        Sql::Interval(interval) => Some((interval, dialect::tokens(name.span))),
        Sql::Nested(inner) => as_interval(inner).map(|(interval, _)| (interval, dialect::tokens(name.span))),
        _ => None,
    }
}

pub fn call(name: &str, name_span: Span, args: Vec<Expr>) -> ExprKind {
    let name = name.to_owned();
    ExprKind::Call(Box::new(Call {
        name,
        name_span,
        args,
        distinct: false,
        filter: None,
        order_by: Vec::new(),
        over: None,
    }))
}

fn literal(value: &ast::Value, span: Span) -> Parsed<Value> {
    match value {
        ast::Value::Null => Ok(Value::Null),
        ast::Value::Boolean(flag) => Ok(Value::Boolean(*flag)),
        ast::Value::Number(digits, false) => number(digits, span),
        ast::Value::SingleQuotedString(text) | ast::Value::EscapedStringLiteral(text) if !text.contains('\0') => {
            Ok(Value::Text(text.clone()))
        }
        _ => {
            let error = syntax("this kind of value is not supported").label(span, "");
            Err(error.help("write a text as `'text'`, a number as `1.5`, and a parameter as `:name`").into())
        }
    }
}

fn number(written: &str, span: Span) -> Parsed<Value> {
    let value = if written.contains(['e', 'E']) {
        written.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::Float)
    } else if let Ok(integer) = written.parse() {
        Some(Value::Integer(integer))
    } else {
        let (whole, fraction) = written.split_once('.').unwrap_or((written, ""));
        let most = Type::MAX_PRECISION;
        let units = format!("{whole}{fraction}")
            .parse()
            .ok()
            .filter(|units: &i128| units.unsigned_abs() < 10_u128.pow(most.into()));
        let scale = u8::try_from(fraction.len()).ok().filter(|scale| *scale <= most);
        units.zip(scale).map(|(units, scale)| Value::Decimal(Decimal { units, scale }))
    };
    value.ok_or_else(|| {
        let help = format!(
            "an exact number has at most {} digits, and a float, as in `1e40`, is below 1e308",
            Type::MAX_PRECISION
        );
        syntax("this number is too large").label(span, "").help(help).into()
    })
}

/// Refuses SQL that an expression cannot hold, and says what does its job.
pub fn unsupported(sql: &Sql, span: Span) -> Box<Diagnostic> {
    let (what, help) = match sql {
        Sql::Subquery(_) | Sql::Exists { .. } | Sql::In { .. } => {
            ("a subquery", "use a `lookup`, a `join` with `type: semi`, or a `query` source")
        }
        Sql::Interval(_) => {
            ("an interval by itself", "add it to a date or a timestamp, as in `day + interval '1 month'`")
        }
        Sql::SimilarTo { .. } | Sql::RLike { .. } => {
            ("this kind of matching", "use `like`, or `regexp_like(text, 'pattern')`")
        }
        Sql::AnyOp { .. } | Sql::AllOp { .. } | Sql::Like { .. } | Sql::ILike { .. } => {
            ("`any` or `all`", "use `in (…)`, or `bool_or` and `bool_and` over a collection")
        }
        Sql::AtTimeZone { .. } => ("`at time zone`", "instants are taken in UTC; add an `interval` for a fixed offset"),
        Sql::Collate { .. } => ("`collate`", "text sorts by code point; use `lower(…)` to ignore case"),
        Sql::Tuple(_) => ("a list of values", "compare the fields one by one, joined by `and`"),
        Sql::Array(_) | Sql::CompoundFieldAccess { .. } => (
            "an array or a subscript",
            "read a collection with an aggregate such as `first(…)`, or with a `flower` step",
        ),
        Sql::Convert { .. } | Sql::Cast { .. } => {
            ("this kind of cast", "write `cast(x as type)` or `try_cast(x as type)`")
        }
        _ => ("this SQL", "write it with the functions and operators that the manual lists"),
    };
    Box::new(syntax(format!("an expression cannot hold {what}")).label(span, "").help(help))
}
