//! A repeated value is not added up, unless the flow says which sum it means.

use grainflow_types::Code;

use super::cursor::Cursor;
use super::{Resolved, Resolver};
use crate::diagnostic::{Diagnostic, Span};
use crate::functions::Reduction;
use crate::graph::{ColumnId, Expr};

impl Resolver {
    /// Refuses an aggregate that a repeat would bend. Its argument's names start at `first_read`.
    pub(super) fn refuse_repeats(
        &mut self,
        cursor: &Cursor,
        call: &Reduction,
        within: &[ColumnId],
        first_read: usize,
        offer_once: bool,
    ) -> Resolved<()> {
        let bent =
            matches!(call.name, "sum" | "avg" | "count" | "string_agg" | "stddev" | "variance") && !call.distinct;
        let Some(argument) = call.args.first().filter(|_| bent) else { return Ok(()) };
        let facts = self.prover.facts(cursor.node);
        let homes = self.prover.homes_of(argument, facts);
        let Some(home) = homes.repeating(facts, within) else { return Ok(()) };

        let culprits = self.prover.culprits(argument, facts, within);
        let reads = cursor.reads[first_read..].iter();
        let mut spans: Vec<Span> = reads
            .filter(|(_, read)| read.as_column().is_some_and(|column| culprits.contains(&column)))
            .map(|(span, _)| *span)
            .collect();
        spans.dedup();
        let span = spans.first().copied().unwrap_or(self.step_span());
        let (value, owner, rows) = (self.text(span), &home.name, &cursor.level.path);
        let wrapped = |function: &str| {
            spans
                .iter()
                .flat_map(|span| [(span.before(), format!("{function}(")), (span.after(), ")".to_owned())])
                .collect()
        };
        let mut diagnostic =
            Diagnostic::error(Code::RepeatedValue, format!("`{}` would count `{value}` more than once", call.name))
                .label(span, format!("one value per `{owner}` record, repeated on the rows of `{rows}`"))
                .label(home.span, format!("`{value}` belongs to these records"));
        let reducible =
            homes.terms.len() == 1 && home.exact && home.closure(facts, within).contains_all(&argument.columns());
        diagnostic = if offer_once && reducible {
            diagnostic.fix(format!("to count each `{owner}` record once, write `once({value})`"), wrapped("once"))
        } else {
            diagnostic.help(format!(
                "to count each `{owner}` record once, add it up apart: from its own records, or as `{}(once(…))` around that value alone in an `aggregate` step",
                call.name
            ))
        };
        self.refuse(diagnostic.fix(format!("to count it for every row, write `each({value})`"), wrapped("each")))
    }

    /// The key by which the rows must be reduced for an argument with `once` in it, if any must.
    pub(super) fn reduce_once(
        &mut self,
        cursor: &Cursor,
        argument: &Expr,
        once: &[(Span, Expr)],
        keys: &[ColumnId],
    ) -> Resolved<Option<Vec<ColumnId>>> {
        let facts = self.prover.facts(cursor.node);
        let marked = once.iter().map(|(_, value)| self.prover.homes_of(value, facts));
        let homes = marked.reduce(|all, next| all.beside(next, facts)).unwrap_or_default();
        let whole = homes.clone().beside(self.prover.homes_of(argument, facts), facts);
        if whole.repeating(facts, &[]).is_none() {
            return Ok(None);
        }
        let fault = match &whole.terms[..] {
            [home] if !home.exact => {
                format!("an earlier step grouped the rows, and no longer knows which {} each value is from", home.name)
            }
            [home] if home.closure(facts, keys).contains_all(&argument.columns()) => return Ok(Some(home.key.clone())),
            [home] => format!("the value can differ between the rows of one {}", home.name),
            _ => "the aggregate mixes values of several levels".to_owned(),
        };
        self.refuse(
            Diagnostic::error(Code::RepeatedValue, "`once` cannot tell which records to count here")
                .label(once[0].0, fault)
                .help("give each level an aggregate of its own, on rows that still hold its key; choose rows with `filter (where …)`")
                .help("to count the value for every row, write `each(…)`"),
        )
    }
}
