//! From sqlparser's tree to ours: functions, windows and `case`.

use grainflow_types::Value;
use sqlparser::ast::{
    self, CeilFloorKind, Expr as Sql, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments,
    TrimWhereField, WindowFrameBound,
};

use super::Parsed;
use super::convert::{Converter, call, unsupported};
use crate::diagnostic::Span;
use crate::limits;
use crate::syntax::parser::{syntax, too_large};
use crate::syntax::{Call, Expr, ExprKind, Frame, Order, Over};

impl Converter<'_> {
    /// A function, or one of the forms that SQL spells with keywords between the arguments.
    pub fn function_like(&mut self, sql: &Sql, name_span: Span, span: Span) -> Parsed<ExprKind> {
        let constant = |value| Expr { kind: ExprKind::Literal(value), span: name_span };
        let (name, args) = match sql {
            Sql::Function(function) => return Ok(ExprKind::Call(Box::new(self.function(function, name_span, span)?))),
            Sql::Extract { field, expr, .. } => {
                let unit = field.to_string().to_lowercase().trim_matches('\'').to_owned();
                ("extract", vec![constant(Value::Text(unit)), self.expr(expr)?])
            }
            Sql::Ceil { expr, field: CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime) } => {
                ("ceil", vec![self.expr(expr)?])
            }
            Sql::Floor { expr, field: CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime) } => {
                ("floor", vec![self.expr(expr)?])
            }
            Sql::Position { expr, r#in } => ("strpos", self.all([&**r#in, expr])?),
            Sql::Substring { expr, substring_from, substring_for, .. } => {
                let mut args =
                    self.all([&**expr].into_iter().chain(substring_from.as_deref()).chain(substring_for.as_deref()))?;
                if substring_from.is_none() && substring_for.is_some() {
                    args.insert(1, constant(Value::Integer(1)));
                }
                ("substr", args)
            }
            Sql::Trim { trim_where, trim_what, expr, trim_characters } => {
                let name = match trim_where {
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                    _ => "trim",
                };
                (
                    name,
                    self.all(
                        [&**expr].into_iter().chain(trim_what.as_deref()).chain(trim_characters.iter().flatten()),
                    )?,
                )
            }
            _ => return Err(unsupported(sql, span)),
        };
        Ok(call(name, name_span, args))
    }

    fn all<'s>(&mut self, operands: impl IntoIterator<Item = &'s Sql>) -> Parsed<Vec<Expr>> {
        operands.into_iter().map(|operand| self.expr(operand)).collect()
    }

    fn function(&mut self, function: &ast::Function, name_span: Span, span: Span) -> Parsed<Call> {
        let refuse = |what: &str, help: &str| {
            Err(syntax(format!("a call cannot have {what}")).label(span, "").help(help).into())
        };
        let name = match function.name.to_string().to_lowercase() {
            name if name == "current_timestamp" => "now".to_owned(),
            name => name,
        };
        if !function.within_group.is_empty() {
            return refuse(
                "`within group`",
                "put `order by` inside the parentheses, as in `string_agg(a, ',' order by b)`",
            );
        }
        if function.null_treatment.is_some() {
            return refuse(
                "`ignore nulls` or `respect nulls`",
                "use `fill_down(x)`, or `filter (where x is not null)`",
            );
        }
        let mut call =
            Call { name, name_span, args: Vec::new(), distinct: false, filter: None, order_by: Vec::new(), over: None };
        if let FunctionArguments::List(list) = &function.args {
            call.distinct = list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
            for arg in &list.args {
                match arg {
                    FunctionArg::Unnamed(FunctionArgExpr::Expr(arg)) => call.args.push(self.expr(arg)?),
                    FunctionArg::Unnamed(FunctionArgExpr::Wildcard)
                        if call.name == "count" && list.args.len() == 1 && !call.distinct => {}
                    FunctionArg::Unnamed(_) => {
                        return refuse("`*` here", "write `count(*)`, or name a collection, as in `count(items)`");
                    }
                    _ => return refuse("named arguments", "give the arguments in their order"),
                }
            }
            for clause in &list.clauses {
                let FunctionArgumentClause::OrderBy(orders) = clause else {
                    return refuse(
                        &format!("`{}`", clause.to_string().split(' ').next().unwrap_or("").to_lowercase()),
                        "it takes `distinct` and `order by`, and `filter (where …)` after it",
                    );
                };
                call.order_by = self.orders(orders)?;
            }
        }
        call.filter = function.filter.as_deref().map(|filter| self.expr(filter)).transpose()?;
        call.over = match &function.over {
            None => None,
            Some(ast::WindowType::WindowSpec(window)) if window.window_name.is_none() => Some(Over {
                partition_by: self.all(&window.partition_by)?,
                order_by: self.orders(&window.order_by)?,
                frame: window.window_frame.as_ref().map(|frame| self.frame(frame, span)).transpose()?,
            }),
            Some(_) => {
                return refuse("a named window", "write the window out, as in `over (partition by a order by b)`");
            }
        };
        Ok(call)
    }

    fn frame(&mut self, frame: &ast::WindowFrame, span: Span) -> Parsed<Frame> {
        let (first, last) = (&frame.start_bound, frame.end_bound.as_ref().unwrap_or(&WindowFrameBound::CurrentRow));
        let (start, end) = (self.bound(first)?, self.bound(last)?);
        let help = "write it as in `rows between 2 preceding and current row`";
        if frame.units != ast::WindowFrameUnits::Rows && (start, end) != (None, None) {
            return Err(syntax("a frame counts rows, and cannot be a `range` or `groups`")
                .label(span, "")
                .help(help)
                .into());
        }
        let is_backward =
            matches!(first, WindowFrameBound::Following(None)) || matches!(last, WindowFrameBound::Preceding(None));
        if is_backward || start.zip(end).is_some_and(|(start, end)| start > end) {
            return Err(syntax("this frame ends before it starts").label(span, "").help(help).into());
        }
        Ok(Frame { start, end })
    }

    fn bound(&mut self, bound: &WindowFrameBound) -> Parsed<Option<i64>> {
        let (count, sign) = match bound {
            WindowFrameBound::CurrentRow => return Ok(Some(0)),
            WindowFrameBound::Preceding(count) => (count, -1),
            WindowFrameBound::Following(count) => (count, 1),
        };
        match count.as_deref().map(|count| self.expr(count)).transpose()? {
            None => Ok(None),
            Some(Expr { kind: ExprKind::Literal(Value::Integer(rows @ 0..)), .. }) => Ok(Some(sign * rows)),
            Some(other) => {
                Err(syntax("a frame counts rows with a whole number, 0 or more").label(other.span, "").into())
            }
        }
    }

    fn orders(&mut self, orders: &[ast::OrderByExpr]) -> Parsed<Vec<Order>> {
        orders.iter().map(|order| self.order(order)).collect()
    }

    pub fn order(&mut self, order: &ast::OrderByExpr) -> Parsed<Order> {
        let expr = self.expr(&order.expr)?;
        if let ExprKind::Literal(Value::Integer(_) | Value::Text(_)) = expr.kind {
            let error = syntax("a constant gives no order").label(expr.span, "");
            return Err(error.help("name the field to order by").into());
        }
        let descending = matches!(order.options.sort, Some(ast::OrderBySort::Desc));
        Ok(Order { expr, descending, nulls_first: order.options.nulls_first == Some(true) })
    }

    pub fn case(
        &mut self,
        operand: Option<&Sql>,
        whens: &[ast::CaseWhen],
        otherwise: Option<&Sql>,
    ) -> Parsed<ExprKind> {
        let room = self.copies_left;
        let operand = operand.map(|operand| self.convert(operand)).transpose()?;
        if let Some(operand) = &operand {
            let size = operand.tokens.len() + room - self.copies_left;
            let Some(left) = self.copies_left.checked_sub(size * whens.len().saturating_sub(1)) else {
                let unit = "words and signs, with the operand of `case` counted at each `when`";
                return Err(too_large("an expression", limits::EXPRESSION_TOKENS, unit, operand.expr.span).into());
            };
            self.copies_left = left;
        }
        let mut branches = Vec::new();
        for when in whens {
            let mut condition = self.expr(&when.condition)?;
            if let Some(operand) = &operand {
                let span = condition.span;
                condition = Expr { kind: call("=", span, vec![operand.expr.clone(), condition]), span };
            }
            branches.push((condition, self.expr(&when.result)?));
        }
        let otherwise = otherwise.map(|otherwise| self.expr(otherwise).map(Box::new)).transpose()?;
        Ok(ExprKind::Case { branches, otherwise })
    }
}
