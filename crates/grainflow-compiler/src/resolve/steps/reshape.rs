//! `unpivot` and `pivot`: between wide records and tall ones.

use std::collections::HashSet;
use std::sync::Arc;

use grainflow_types::{Code, Type, read_value};

use super::Input;
use super::union::flattened;
use crate::diagnostic::{Diagnostic, Spanned};
use crate::functions;
use crate::grain::{Coarse, Home, Homes};
use crate::graph::{ColumnId, Expr, Join, JoinKind, NodeId, Op, Scan, ScanSource, SortKey};
use crate::resolve::adopt::with_enclosing;
use crate::resolve::claims::Words;
use crate::resolve::cursor::Cursor;
use crate::resolve::expression::as_aggregate;
use crate::resolve::level::Level;
use crate::resolve::operators::{build, choose, integer, not_true, text, then};
use crate::resolve::record::{Kind, Member, Reach, Record};
use crate::resolve::sets::words;
use crate::resolve::{Resolved, Resolver};
use crate::syntax::{self, Call, Entry, ExprKind, Name, Path};

impl Resolver {
    pub(super) fn unpivot(
        &mut self,
        Input { mut cursor, reading, .. }: Input,
        fields: &[Path],
        name: &Name,
        value: &Name,
    ) -> Resolved<Arc<Level>> {
        let listed = self.each(fields, |this, path| this.value(&mut cursor, path))?;
        let spans: Vec<_> = fields.iter().map(|path| path.span).collect();
        let values = functions::unify(listed.iter().map(|column| self.graph.read(*column)).collect())
            .map_err(|error| self.faulty(error, value.span, &spans))?;
        let (rows, input) = (self.flush(&mut cursor), cursor.level.clone());
        let mut record = flattened(&input);
        let labels: Vec<String> =
            fields.iter().zip(&listed).map(|(path, column)| label(&record, path, *column)).collect();
        record.members.retain(|member| !labels.iter().any(|label| **label == *member.name));
        self.refuse_taken(&record, &input.path, [name, value])?;

        let place = self.new_column("_field", Type::Integer);
        let source = ScanSource::Numbers { column: place, count: fields.len() };
        let numbers = self.add(Op::Scan(Scan { source, identity: vec![place] }), &[]);
        let mut node = self.join(rows, numbers, Join { keeps_left: true, ..Join::new(JoinKind::Inner, Vec::new()) });
        let [label_column, value_column] = [(name, labels.iter().map(|label| text(label)).collect()), (value, values)]
            .map(|(name, values)| {
                let chosen = by_place(&self.graph.read(place), values);
                self.compute(&mut node, &name.text, chosen)
            });
        let (identity, span) = ([&input.identity[..], &[place]].concat(), self.step_span());
        self.settle_unpivoted(value_column, &listed, place, rows, Home::record(&identity, &self.step_name(), span));

        let keys = self.prover.facts(rows).named_keys.clone();
        let facts = self.prover.assume(node);
        facts.add_not_null(&[label_column]);
        if labels.iter().collect::<HashSet<_>>().len() == labels.len() {
            facts.depend(&[label_column], &[place]);
        }
        keys.into_iter().rev().for_each(|key| facts.name_key([key.columns, vec![label_column]].concat(), key.span));
        if fields.len() > 1 {
            let reason = "this makes a row for each listed field".to_owned();
            facts.coarse.push(Coarse { columns: input.identity.clone(), span, reason });
        }
        record.set(Member::value(&name.text, label_column));
        record.set(Member::value(&value.text, value_column));
        record.inputs = flat_inputs(&input, reading.from.as_ref());
        let level = Level::top(self.levels.fresh(), &self.step_name(), span, node, identity, record);
        let order = then(&self.total_order(&input), &[SortKey::rising(place)]);
        let mut cursor =
            Cursor::new(Arc::new(Level { order, grain: format!("listed field of {}", input.grain), ..level }));
        Ok(Arc::new(self.shaped(&mut cursor, &reading.shape)))
    }

    fn refuse_taken(&mut self, record: &Record, set: &str, into: [&Name; 2]) -> Resolved<()> {
        self.refuse_twice_named(into.into_iter());
        let Some(taken) =
            into.into_iter().find(|new| record.named(&new.text).is_some_and(|own| own.reach == Reach::Own))
        else {
            return Ok(());
        };
        self.refuse(
            Diagnostic::error(Code::NameCollision, format!("`{set}` has a field named `{}` already", taken.text))
                .label(taken.span, "this would replace it")
                .help("choose another name in `into`"),
        )
    }

    /// An unpivoted value is the row's own, unless one of the listed fields repeated already.
    fn settle_unpivoted(&mut self, value: ColumnId, listed: &[ColumnId], place: ColumnId, rows: NodeId, own: Home) {
        let facts = self.prover.facts(rows);
        let before = listed.iter().fold(Homes::default(), |all, column| all.beside(self.prover.homes(*column), facts));
        let homes = match before.repeating(facts, &[]) {
            None => Homes::of(own),
            Some(_) => Homes {
                terms: before
                    .terms
                    .into_iter()
                    .map(|home| Home { key: [home.key, vec![place]].concat(), ..home })
                    .collect(),
                ..before
            },
        };
        self.prover.settle(value, homes);
    }

    /// An `aggregate` step with one filtered result for each listed value.
    pub(super) fn pivot(
        &mut self,
        mut input: Input,
        field: &syntax::Expr,
        values: &[Spanned<String>],
        value: &syntax::Expr,
        group_by: &[Entry],
    ) -> Resolved<Arc<Level>> {
        let column = self.column(&mut input.cursor, "pivoted", field)?;
        let ty = self.graph.column(column).ty;
        let listed = self.each(values, |this, written| {
            read_value(&written.value, ty).or_else(|reason| {
                this.refuse(
                    Diagnostic::error(
                        Code::TypeMismatch,
                        format!("`{}` is no value of `{}`: {reason}", written.value, this.text(field.span)),
                    )
                    .label(written.span, format!("this must be of the type {ty}"))
                    .help("list the values as the data spells them"),
                )
            })
        })?;
        let entries: Vec<Entry> = values
            .iter()
            .zip(&listed)
            .map(|(written, listed)| {
                let constant = syntax::Expr { kind: ExprKind::Literal(listed.clone()), span: written.span };
                let mut expr = value.clone();
                only_where(&mut expr, &written_call("=", vec![field.clone(), constant]));
                Entry {
                    name: Name { text: written.value.clone(), quoted: false, span: written.span },
                    expr,
                    named: true,
                }
            })
            .collect();

        let constants = listed.into_iter().map(|value| Expr::literal(value, ty));
        let rows = self.flush(&mut input.cursor);
        let unlisted = self.filter(rows, not_true(build("in", [self.graph.read(column)].into_iter().chain(constants))));
        let (name, step) = (self.text(field.span), self.step_name());
        let words = Words {
            code: Code::BadValue,
            claim: format!("every `{name}` is among the `values` of `{step}`"),
            message: format!("a `{name}` is not among the `values` of `{step}`, and would be lost"),
            help: "add it to `values`, or filter those records out first".to_owned(),
        };
        self.guard_values(unlisted, &vec![(name, column)], words);
        self.aggregate(input, &entries, group_by)
    }
}

/// What the name field holds for a listed one: its name as it was declared.
fn label(record: &Record, path: &Path, column: ColumnId) -> String {
    let last = &path.names[path.names.len() - 1];
    let declared = record.member(last).filter(|member| member.column() == Some(column));
    declared.map(|member| member.name.to_string()).or_else(|| record.name_of(column)).unwrap_or(last.text.clone())
}

/// The value whose number, from 1, is `place`.
fn by_place(place: &Expr, values: Vec<Expr>) -> Expr {
    let ty = values.first().map_or(Type::Text, |value| value.ty);
    let at = |(index, value): (usize, Expr)| (build("=", [place.clone(), integer(index + 1)]), value);
    choose(values.into_iter().enumerate().map(at).collect(), None, ty)
}

/// What a step with flat records read, and the records that enclosed it, without their collections.
fn flat_inputs(input: &Arc<Level>, from: Option<&Path>) -> Vec<(Vec<String>, Arc<Record>)> {
    let named = input.in_reach().enumerate().map(|(depth, level)| {
        let path =
            from.filter(|_| depth == 0).map_or_else(|| level.path.split('.').map(str::to_owned).collect(), words);
        let mut record = with_enclosing(level, None);
        record.members.retain(|member| !matches!(member.kind, Kind::Many(_)));
        (path, Arc::new(record))
    });
    named.collect()
}

fn written_call(name: &str, args: Vec<syntax::Expr>) -> syntax::Expr {
    let span = args[args.len() - 1].span;
    let call = Call {
        name: name.to_owned(),
        name_span: span,
        args,
        distinct: false,
        filter: None,
        order_by: Vec::new(),
        over: None,
    };
    syntax::Expr { kind: ExprKind::Call(Box::new(call)), span }
}

/// Narrows each outermost aggregate to the rows for which `condition` holds.
fn only_where(expr: &mut syntax::Expr, condition: &syntax::Expr) {
    let aggregates = as_aggregate(expr).is_some();
    match &mut expr.kind {
        ExprKind::Call(call) if aggregates => {
            call.filter = Some(
                call.filter.take().map_or(condition.clone(), |own| written_call("and", vec![condition.clone(), own])),
            );
        }
        ExprKind::Call(call) => call.args.iter_mut().for_each(|arg| only_where(arg, condition)),
        ExprKind::Cast { operand, .. } => only_where(operand, condition),
        ExprKind::Case { branches, otherwise } => {
            let parts = branches.iter_mut().flat_map(|(when, then)| [when, then]).chain(otherwise.as_deref_mut());
            parts.for_each(|part| only_where(part, condition));
        }
        ExprKind::Path(_) | ExprKind::Literal(_) | ExprKind::Param(_) => {}
    }
}
