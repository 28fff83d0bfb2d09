//! Window functions.

use grainflow_types::{Code, Type};

use super::cursor::Cursor;
use super::operators::{distinct, reduction, rising, then};
use super::{Resolved, Resolver};
use crate::diagnostic::{Diagnostic, Span};
use crate::functions::Reduction;
use crate::grain::{Home, Homes};
use crate::graph::{ColumnId, Expr, Join, Op, Window};
use crate::syntax::{Call, Frame, Over};

const SO_FAR: Frame = Frame { start: None, end: Some(0) };
const WHOLE: Frame = Frame { start: None, end: None };

impl Resolver {
    pub(super) fn window_call(
        &mut self,
        cursor: &mut Cursor,
        call: &Call,
        over: &Over,
        span: Span,
    ) -> Resolved<ColumnId> {
        self.refuse_window_options(call, over, span)?;
        let first_read = cursor.reads.len();
        let reduction = self.reduction(cursor, call, span);
        let filter = call.filter.as_ref().map(|filter| self.condition(cursor, filter)).transpose();
        let partition = self.each(&over.partition_by, |this, key| {
            this.column(cursor, "partition_key", key).map(|key| this.compared(cursor, key))
        });
        let asked = self.order(cursor, if call.order_by.is_empty() { &over.order_by } else { &call.order_by });
        let call = Reduction { filter: filter?, ..reduction? };
        let (partition, asked) = (distinct([&cursor.scope[..], &partition?].concat()), asked?);
        let read: Vec<ColumnId> = call.args.iter().chain(&call.filter).flat_map(Expr::columns).collect();
        self.flush_for(cursor, &read);
        self.refuse_repeats(cursor, &call, &[], first_read, false)?;

        let frame = over.frame.unwrap_or(if over.order_by.is_empty() { WHOLE } else { SO_FAR });
        let (order, frame) = match call.name {
            "rank" | "dense_rank" => (asked, None),
            "row_number" | "lag" | "lead" => (then(&asked, &cursor.level.order), None),
            "fill_down" => (then(&asked, &cursor.level.order), Some(SO_FAR)),
            // Every row gets the partition's first value, which must not pass for the row's own.
            "first" if frame == SO_FAR && call.filter.is_none() => (then(&asked, &cursor.level.order), Some(WHOLE)),
            "first" | "last" | "string_agg" => (then(&asked, &cursor.level.order), Some(frame)),
            _ if frame == WHOLE => (Vec::new(), None),
            _ => (then(&asked, &cursor.level.order), Some(frame)),
        };
        let order = self.sort_keys(cursor.node, &partition, &order);
        let column = self.graph.new_column(call.name, call.ty, self.step(), span);
        let mut window = Window { column, call, partition, order, frame };
        let argument =
            window.call.args.first().map(|value| self.prover.homes_of(value, self.prover.facts(cursor.node)));
        match window.call.name {
            "fill_down" => self.fill_down(cursor, &mut window),
            _ => self.centre(&mut cursor.node, &mut window.call, &window.partition),
        }
        let homes = self.window_homes(cursor, &window, argument.unwrap_or_default(), span);
        self.prover.settle(column, homes);
        if matches!(window.call.name, "first" | "last") && window.call.filter.is_some() {
            self.filtered_end(cursor, window);
        } else {
            cursor.windows.push(window);
        }
        Ok(column)
    }

    fn refuse_window_options(&mut self, call: &Call, over: &Over, span: Span) -> Resolved<()> {
        let positional =
            matches!(call.name.as_str(), "row_number" | "rank" | "dense_rank" | "lag" | "lead" | "fill_down");
        let (message, help) = if call.distinct {
            ("a window function takes no `distinct`", "use an `aggregate` step, and look its result up")
        } else if !call.order_by.is_empty() && (!over.order_by.is_empty() || over.frame.is_some()) {
            ("this window function has two orders", "keep only the `order by` inside `over (…)`")
        } else if positional && call.filter.is_some() {
            ("only an aggregate takes `filter`", "use a `filter` step first, or `case` in the argument")
        } else if call.name == "fill_down" && over.frame.is_some_and(|frame| frame != SO_FAR) {
            ("`fill_down` takes no frame", "leave `rows …` out")
        } else {
            return Ok(());
        };
        self.refuse(Diagnostic::error(Code::Syntax, message).label(span, "").help(help))
    }

    /// Each value starts a run of rows, which all take the run's first.
    fn fill_down(&mut self, cursor: &mut Cursor, window: &mut Window) {
        let value = self.compute(&mut cursor.node, "value", window.call.args[0].clone());
        let value = self.graph.read(value);
        let run = self.new_column("run", Type::Integer);
        let counted =
            Window { column: run, call: reduction("count", [value.clone()], Type::Integer), ..window.clone() };
        cursor.node = self.add(Op::Window(vec![counted]), &[cursor.node]);
        window.partition.push(run);
        window.frame = Some(WHOLE);
        window.call = reduction("first", [value], window.call.ty);
    }

    /// Neither engine filters `first_value`, so the row is found by its number and joined back.
    fn filtered_end(&mut self, cursor: &mut Cursor, window: Window) {
        let value = self.compute(&mut cursor.node, "value", window.call.args[0].clone());
        let order = then(&rising(&window.partition), &window.order);
        let place = self.window(&mut cursor.node, "place", reduction("row_number", [], Type::Integer), &[], &order);
        let end = if window.call.name == "first" { "min" } else { "max" };
        let call =
            Reduction { filter: window.call.filter.clone(), ..reduction(end, [self.graph.read(place)], Type::Integer) };
        let (found, theirs) = (self.new_column("found", Type::Integer), self.graph.column_like(place));
        let values = self.add(Op::Rename(vec![(theirs, place), (window.column, value)]), &[cursor.node]);
        let ends = self
            .add(Op::Window(vec![Window { column: found, call, order: rising(&[place]), ..window }]), &[cursor.node]);
        cursor.node = self.join(ends, values, Join::attach(vec![self.equal(found, theirs)]));
    }

    /// A whole partition is the home of its result. A value that is only picked goes on repeating.
    fn window_homes(&self, cursor: &Cursor, window: &Window, argument: Homes, span: Span) -> Homes {
        let facts = self.prover.facts(cursor.node);
        let own = match window.covers_partition() {
            true => Home { nullable: true, ..Home::record(&window.partition, "partition", span) },
            false => cursor.level.home(),
        };
        let picks = matches!(window.call.name, "min" | "max" | "first" | "last" | "lag" | "lead");
        let spreads = |home: &&Home| match window.covers_partition() {
            true => picks && !home.closure(facts, &[]).contains_all(&window.partition),
            false => picks && home.repeats(facts),
        };
        let lost = |home: &Home| {
            let closure = home.closure(facts, &[]);
            let key = window.partition.iter().copied().filter(|column| closure.contains(*column)).collect();
            Home { key, nullable: true, exact: false, ..home.clone() }
        };
        let terms: Vec<Home> = argument.terms.iter().filter(spreads).map(lost).collect();
        if terms.is_empty() { Homes::of(own) } else { Homes { terms, mixed: argument.mixed } }
    }
}
