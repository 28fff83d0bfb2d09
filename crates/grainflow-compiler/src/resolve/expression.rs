//! Expressions: names become columns, and types are checked.

use grainflow_types::{Code, Type};

use super::cursor::Cursor;
use super::maps::{Lies, lies};
use super::names::{Found, What};
use super::sets::unknown;
use super::{Reported, Resolved, Resolver};
use crate::diagnostic::{Diagnostic, Span};
use crate::functions::{self, CallError};
use crate::grain::Homes;
use crate::graph::{ColumnId, Expr, SortKey};
use crate::syntax::{self, Call, ExprKind, Name, Order, Path};

const AGGREGATES: [&str; 12] =
    ["count", "sum", "avg", "min", "max", "first", "last", "string_agg", "bool_and", "bool_or", "stddev", "variance"];
const ONLY_WINDOWS: [&str; 6] = ["row_number", "rank", "dense_rank", "lag", "lead", "fill_down"];

impl Resolver {
    pub(super) fn expr(&mut self, cursor: &mut Cursor, expr: &syntax::Expr) -> Resolved<Expr> {
        if let Some((_, settled)) = cursor.settled.iter().find(|(known, _)| *known == address(expr)) {
            return Ok(settled.clone());
        }
        match &expr.kind {
            ExprKind::Path(path) => self.value(cursor, path).map(|column| self.graph.read(column)),
            ExprKind::Literal(value) => Ok(functions::literal(value.clone())),
            ExprKind::Param(name) => self.param(name),
            ExprKind::Cast { operand, ty, lenient } => {
                let value = self.expr(cursor, operand)?;
                functions::cast(value, *ty, *lenient).map_err(|error| self.faulty(error, expr.span, &[operand.span]))
            }
            ExprKind::Case { otherwise, .. } => {
                let written = operands(expr);
                let mut parts = self.each(&written, |this, part| this.expr(cursor, part))?;
                let last = otherwise.as_ref().and_then(|_| parts.pop());
                let mut parts = parts.into_iter();
                let branches = std::iter::from_fn(|| parts.next().zip(parts.next())).collect();
                let spans: Vec<Span> = written.iter().map(|part| part.span).collect();
                functions::case(branches, last).map_err(|error| self.faulty(error, expr.span, &spans))
            }
            ExprKind::Call(call) => self.call(cursor, call, expr.span),
        }
    }

    pub(super) fn condition(&mut self, cursor: &mut Cursor, expr: &syntax::Expr) -> Resolved<Expr> {
        let value = self.expr(cursor, expr)?;
        functions::condition(value).map_err(|error| self.faulty(error, expr.span, &[]))
    }

    /// The column that holds an expression, which is among the cursor's rows at once.
    pub(super) fn column(&mut self, cursor: &mut Cursor, name: &str, expr: &syntax::Expr) -> Resolved<ColumnId> {
        let value = self.expr(cursor, expr)?;
        let column = self.define(cursor, name, value, expr.span);
        self.flush_for(cursor, &[column]);
        Ok(column)
    }

    /// The column whose equal values put rows into one group with those of `column`.
    pub(super) fn compared(&mut self, cursor: &mut Cursor, column: ColumnId) -> ColumnId {
        let made = self.graph.column(column);
        if made.ty != Type::Json {
            return column;
        }
        let (name, span) = (format!("{}_text", made.name), made.span);
        let text = self.define(cursor, &name, functions::compared(self.graph.read(column)), span);
        self.flush_for(cursor, &[text]);
        text
    }

    pub(super) fn order(&mut self, cursor: &mut Cursor, order: &[Order]) -> Resolved<Vec<SortKey>> {
        self.each(order, |this, key| {
            if matches!(key.expr.kind, ExprKind::Literal(_)) {
                return this.refuse(
                    Diagnostic::error(Code::TypeMismatch, "a constant gives no order")
                        .label(key.expr.span, "the same for every record")
                        .help("name a field"),
                );
            }
            let column = this.column(cursor, "sort_key", &key.expr)?;
            this.refuse_json(column, key.expr.span, "has no order")?;
            Ok(SortKey { descending: key.descending, nulls_first: key.nulls_first, ..SortKey::rising(column) })
        })
    }

    /// The engines order and compare JSON differently.
    pub(super) fn refuse_json(&mut self, column: ColumnId, span: Span, fault: &str) -> Resolved<()> {
        if self.graph.column(column).ty != Type::Json {
            return Ok(());
        }
        self.refuse(
            Diagnostic::error(Code::TypeMismatch, format!("a `json` value {fault}"))
                .label(span, "this is `json`")
                .help("declare the values inside it with `one`, and use those"),
        )
    }

    /// The one value that a path has for each of the cursor's rows.
    pub(super) fn value(&mut self, cursor: &mut Cursor, path: &Path) -> Resolved<ColumnId> {
        let found = self.find(cursor, path)?;
        self.value_found(cursor, &found, path)
    }

    pub(super) fn value_found(&mut self, cursor: &mut Cursor, found: &Found, path: &Path) -> Resolved<ColumnId> {
        let What::Value(column) = found.what else { return Err(self.not_a_value(cursor, found, path)) };
        self.require_one_value(&cursor.level.clone(), &found.level, path)?;
        self.bring(cursor, &[column], &found.level);
        cursor.reads.push((path.span, self.graph.read(column)));
        Ok(column)
    }

    /// The field of the cursor's records that a list of names means.
    pub(super) fn field(&mut self, cursor: &mut Cursor, name: &Name) -> Resolved<ColumnId> {
        self.value(cursor, &Path { names: vec![name.clone()], span: name.span })
    }

    fn not_a_value(&mut self, cursor: &Cursor, found: &Found, path: &Path) -> Reported {
        let spelled = self.text(path.span);
        let example =
            found.record().and_then(|record| record.own().next()).map_or("FIELD".into(), |member| member.name.clone());
        let diagnostic = match (&found.what, lies(&found.level, &cursor.level)) {
            (What::Records, Lies::Below | Lies::Beside(_)) => {
                Diagnostic::error(Code::InsideCollection, format!("`{spelled}` is a collection, not one value"))
                    .help(format!("count it with `count({spelled})`, or read `from: {}`", found.level.path))
            }
            (What::Records, _) => Diagnostic::error(
                Code::UnknownName,
                format!("there is no field of `{}` named `{spelled}`", cursor.names().path),
            )
            .help(format!("`{spelled}` is a set; name one of its fields, such as `{spelled}.{example}`")),
            _ => Diagnostic::error(Code::TypeMismatch, format!("`{spelled}` is a record, not one value"))
                .help(format!("name one of its fields, such as `{spelled}.{example}`")),
        };
        self.report(diagnostic.label(path.span, "a value is needed here"))
    }

    fn param(&mut self, name: &Name) -> Resolved<Expr> {
        let flow = self.flow();
        match flow.params.iter().find(|param| name.means(&param.name.text)) {
            Some(param) => Ok(Expr::literal(param.value.clone(), param.ty)),
            None => {
                let known: Vec<&str> = flow.params.iter().map(|param| param.name.text.as_str()).collect();
                self.refuse(unknown(name, "parameter", &known).note("parameters are declared under `params`"))
            }
        }
    }

    fn call(&mut self, cursor: &mut Cursor, call: &Call, span: Span) -> Resolved<Expr> {
        let name = call.name.as_str();
        let reduces = AGGREGATES.contains(&name) || ONLY_WINDOWS.contains(&name);
        if reduces {
            let (reads, once) = (cursor.reads.len(), cursor.once.take());
            let column = match &call.over {
                Some(over) => self.window_call(cursor, call, over, span),
                None if ONLY_WINDOWS.contains(&name) => self.refuse(
                    Diagnostic::error(Code::Syntax, format!("`{name}` needs a window"))
                        .label(span, "this has no `over`")
                        .fix("let it follow the records' order", vec![(span.after(), " over ()".to_owned())]),
                ),
                None => self.over_collection(cursor, call, span),
            };
            cursor.once = once;
            cursor.reads.truncate(reads);
            let value = self.graph.read(column?);
            cursor.reads.push((span, value.clone()));
            return Ok(value);
        }
        let args = match (name, &call.args[..]) {
            ("once" | "each", [operand]) => return self.once_or_each(cursor, name, operand, span),
            _ => self.each(&call.args, |this, arg| this.expr(cursor, arg))?,
        };
        let spans: Vec<Span> = call.args.iter().map(|arg| arg.span).collect();
        let value = functions::call(name, args).map_err(|error| {
            let place = if error.code == Code::UnknownName { call.name_span } else { span };
            self.faulty(error, place, &spans)
        })?;
        if call.distinct || call.filter.is_some() || call.over.is_some() || !call.order_by.is_empty() {
            return self.refuse(
                Diagnostic::error(Code::Syntax, format!("`{name}` is not an aggregate"))
                    .label(span, "only aggregates take `distinct`, `filter`, `order by` or `over`")
                    .help(format!("write a plain `{name}(…)`")),
            );
        }
        Ok(value)
    }

    fn once_or_each(&mut self, cursor: &mut Cursor, name: &str, operand: &syntax::Expr, span: Span) -> Resolved<Expr> {
        let value = self.expr(cursor, operand)?;
        if name == "each" {
            let homes = Homes::of(cursor.level.home());
            let name = value.as_column().map_or("each".to_owned(), |column| self.graph.column(column).name.clone());
            let column = self.define_at(cursor, &name, value, operand.span, homes);
            return Ok(self.graph.read(column));
        }
        let Some(once) = &mut cursor.once else {
            return self.refuse(
                Diagnostic::error(Code::RepeatedValue, "`once` works only inside an aggregate, and not in a window")
                    .label(span, "nothing reduces the rows here")
                    .help("read from the records to which the value belongs, or use an `aggregate` step"),
            );
        };
        once.push((span, value.clone()));
        Ok(value)
    }

    /// Reports a call that does not type-check, at the argument at fault if there is one.
    pub(super) fn faulty(&mut self, error: CallError, span: Span, arguments: &[Span]) -> Reported {
        let place = error.argument.and_then(|index| arguments.get(index)).copied().unwrap_or(span);
        let diagnostic = Diagnostic::error(error.code, error.message).label(place, "");
        self.report(match error.help {
            Some(help) => diagnostic.help(help),
            None => diagnostic,
        })
    }
}

/// The call, if this is an aggregate without a window.
pub fn as_aggregate(expr: &syntax::Expr) -> Option<&Call> {
    match &expr.kind {
        ExprKind::Call(call) if call.over.is_none() && AGGREGATES.contains(&call.name.as_str()) => Some(call),
        _ => None,
    }
}

/// The expressions directly inside one.
pub fn operands(expr: &syntax::Expr) -> Vec<&syntax::Expr> {
    match &expr.kind {
        ExprKind::Path(_) | ExprKind::Literal(_) | ExprKind::Param(_) => Vec::new(),
        ExprKind::Cast { operand, .. } => vec![operand],
        ExprKind::Case { branches, otherwise } => {
            branches.iter().flat_map(|(when, then)| [when, then]).chain(otherwise.as_deref()).collect()
        }
        ExprKind::Call(call) => call_operands(call),
    }
}

pub fn call_operands(call: &Call) -> Vec<&syntax::Expr> {
    let window =
        call.over.iter().flat_map(|over| over.partition_by.iter().chain(over.order_by.iter().map(|key| &key.expr)));
    call.args.iter().chain(&call.filter).chain(call.order_by.iter().map(|key| &key.expr)).chain(window).collect()
}

/// The references in an expression, but for those inside aggregates.
pub fn paths(expr: &syntax::Expr) -> Vec<&Path> {
    match &expr.kind {
        ExprKind::Path(path) => vec![path],
        _ if as_aggregate(expr).is_some() => Vec::new(),
        _ => operands(expr).into_iter().flat_map(paths).collect(),
    }
}

/// Tells one written expression from another, even where their spans are the same.
pub fn address(expr: &syntax::Expr) -> usize {
    std::ptr::from_ref(expr) as usize
}
