//! Aggregates as they are written: what each runs over, and whose value it gives.

use std::sync::Arc;

use grainflow_types::Code;

use super::cursor::Cursor;
use super::expression::{call_operands, paths};
use super::level::Level;
use super::maps::{Lies, lies};
use super::names::{Found, What};
use super::operators::then;
use super::reduce::Gathered;
use super::{Resolved, Resolver};
use crate::diagnostic::{Diagnostic, Span};
use crate::functions::{self, Reduction};
use crate::grain::{Home, Homes};
use crate::graph::{ColumnId, Join, NodeId};
use crate::syntax::{Call, ExprKind, Path};

/// The aggregates over one set of rows, by one key.
pub struct Gathering {
    pub cursor: Cursor,
    pub keys: Vec<ColumnId>,
    pub items: Vec<Gathered>,
    /// What the rows are gathered for, in words.
    pub per: String,
    /// The level's node, before the cursor added anything.
    pub opened: NodeId,
}

/// A collection that an aggregate runs over, within the record that owns it.
pub struct Range {
    pub level: Arc<Level>,
    pub owner: Arc<Level>,
    pub path: Path,
}

impl Gathering {
    pub fn new(cursor: Cursor, keys: Vec<ColumnId>, per: &str) -> Gathering {
        Gathering { opened: cursor.level.node, cursor, keys, items: Vec::new(), per: per.to_owned() }
    }

    /// The one among `gatherings` that runs over `level` by these keys, added if there is none.
    pub fn over<'a>(
        gatherings: &'a mut Vec<Gathering>,
        outer: &Cursor,
        level: &Arc<Level>,
        keys: &[ColumnId],
        per: &str,
    ) -> &'a mut Gathering {
        let same =
            |known: &Gathering| known.cursor.level.id == level.id && known.opened == level.node && known.keys == keys;
        let index = gatherings.iter().position(same).unwrap_or_else(|| {
            gatherings.push(Gathering::new(Cursor::new(level.clone()), keys.to_vec(), per));
            gatherings.len() - 1
        });
        let cursor = &mut gatherings[index].cursor;
        (cursor.names, cursor.other, cursor.gathering) =
            (Some(outer.names().clone()), outer.other.clone(), outer.gathering);
        &mut gatherings[index]
    }

    pub fn makes(&self, column: ColumnId) -> bool {
        self.items.iter().any(|item| item.column == column)
    }
}

impl Resolver {
    /// An aggregate in an ordinary expression: one value for each record that owns the collection.
    pub(super) fn over_collection(&mut self, cursor: &mut Cursor, call: &Call, span: Span) -> Resolved<ColumnId> {
        let was_gathering = std::mem::replace(&mut cursor.gathering, true);
        let column = self.gather_collection(cursor, call, span);
        cursor.gathering = was_gathering;
        column
    }

    fn gather_collection(&mut self, cursor: &mut Cursor, call: &Call, span: Span) -> Resolved<ColumnId> {
        let Some(Range { level, owner, .. }) = self.range(cursor, call, true)? else {
            return self.refuse(
                Diagnostic::error(Code::TypeMismatch, format!("`{}` names no collection to run over", self.text(span)))
                    .label(span, format!("each row of `{}` has one value here", cursor.level.path))
                    .fix("for a value over all the rows, make it a window", vec![(span.after(), " over ()".to_owned())])
                    .help("for one row per group, use an `aggregate` step with `group_by`"),
            );
        };
        self.bring(cursor, &owner.identity, &owner);
        let mut gatherings = std::mem::take(&mut cursor.gatherings);
        let gathering = Gathering::over(&mut gatherings, cursor, &level, &owner.identity, &owner.path);
        let item = self.gather(gathering, call, span, false);
        if let Ok(index) = item {
            // The owner may itself repeat, as the "one" side of a join does.
            let below_owner =
                level.outward().find(|below| below.parent.as_ref().is_some_and(|parent| parent.id == owner.id));
            let made_in = below_owner.and_then(|below| below.collection.as_ref()).map(|collection| Home {
                key: collection.owner.clone(),
                ..collection
                    .owner
                    .first()
                    .and_then(|column| self.prover.homes(*column).terms.pop())
                    .unwrap_or(owner.home())
            });
            let outer: Vec<Home> =
                made_in.into_iter().chain(owner.outward().skip(1).map(|outer| outer.home())).collect();
            let homes = self.result_homes(gathering, index, &owner.home(), &outer, &[]);
            self.prover.settle(gathering.items[index].column, homes);
        }
        let column = item.map(|index| gathering.items[index].column);
        cursor.gatherings = gatherings;
        column
    }

    /// The collection that an aggregate's arguments name. With `own`, that may be one the rows are in.
    pub(super) fn range(&mut self, cursor: &mut Cursor, call: &Call, own: bool) -> Resolved<Option<Range>> {
        let named: Vec<&Path> = call_operands(call).into_iter().flat_map(paths).collect();
        let mut found = self.each(&named, |this, path| this.find(cursor, path))?;
        // The collection is opened from rows that hold every field of its owner that is read.
        let missing = |found: &Found| match found.what {
            What::Value(column) => !self.graph.has(found.level.node, column) && found.level.id == cursor.level.id,
            _ => false,
        };
        if found.iter().any(missing) {
            self.rebase(cursor);
            found = self.each(&named, |this, path| this.find(cursor, path))?;
        }
        let mut ranges = Vec::new();
        for (found, path) in found.into_iter().zip(named) {
            let (level, path) = (found.level, path.clone());
            let (apart, owner) = match lies(&level, &cursor.level) {
                Lies::Below => (true, level.outward().find(|outer| outer.id == cursor.level.id).cloned()),
                Lies::Beside(owner) => (true, Some(owner)),
                Lies::Around => (false, level.parent.clone().filter(|_| own && found.through_collection)),
                Lies::Elsewhere => {
                    self.require_one_value(&cursor.level.clone(), &level, &path)?;
                    continue;
                }
            };
            ranges.extend(owner.map(|owner| (apart, Range { level, owner, path })));
        }
        let deepest = ranges.into_iter().rev().max_by_key(|(apart, range)| (*apart, range.level.outward().count()));
        Ok(deepest.map(|(_, range)| range))
    }

    /// Resolves one aggregate over a gathering's rows, and gives its place among the items.
    /// In a step, a value may repeat nowhere in the set; in an expression, not within its owner.
    pub(super) fn gather(
        &mut self,
        gathering: &mut Gathering,
        call: &Call,
        span: Span,
        in_step: bool,
    ) -> Resolved<usize> {
        let cursor = &mut gathering.cursor;
        let first_read = cursor.reads.len();
        cursor.once = Some(Vec::new());
        let reduction = self.reduction(cursor, call, span);
        let once = cursor.once.take().unwrap_or_default();
        let filter = call.filter.as_ref().map(|filter| self.condition(cursor, filter)).transpose();
        let order = self.order(cursor, &call.order_by);
        let call = Reduction { filter: filter?, ..reduction? };
        let order = then(&order?, &cursor.level.order);
        self.flush(cursor);

        let within = if in_step { &[][..] } else { &gathering.keys };
        let once = match call.args.first() {
            Some(argument) if !once.is_empty() => self.reduce_once(cursor, argument, &once, &gathering.keys)?,
            _ => {
                self.refuse_repeats(cursor, &call, within, first_read, true)?;
                None
            }
        };
        let column = self.graph.new_column(call.name, call.ty, self.step(), span);
        gathering.items.push(Gathered { column, call, order, once });
        Ok(gathering.items.len() - 1)
    }

    /// Checks an aggregate's or a window function's arguments.
    pub(super) fn reduction(&mut self, cursor: &mut Cursor, call: &Call, span: Span) -> Resolved<Reduction> {
        let mut args = &call.args[..];
        if let ("count", [argument], false) = (call.name.as_str(), args, call.distinct)
            && let ExprKind::Path(path) = &argument.kind
        {
            let found = self.find(cursor, path)?;
            if matches!(found.what, What::Records) && found.level.id == cursor.level.id {
                args = &[];
            }
        }
        let values = self.each(args, |this, arg| this.expr(cursor, arg))?;
        let spans: Vec<Span> = args.iter().map(|arg| arg.span).collect();
        functions::reduction(&call.name, values, call.distinct).map_err(|error| self.faulty(error, span, &spans))
    }

    /// The homes of an aggregate's result. It is the group's, unless one value can reach several groups.
    /// `outer` are records that groups lie in; `renamed` are the keys as they are after the grouping.
    pub(super) fn result_homes(
        &self,
        gathering: &Gathering,
        item: usize,
        group: &Home,
        outer: &[Home],
        renamed: &[ColumnId],
    ) -> Homes {
        let Gathered { call, once, .. } = &gathering.items[item];
        let facts = self.prover.facts(gathering.cursor.node);
        let counts_rows = call.name == "count" && once.is_none();
        let argument = call.args.first().filter(|_| !counts_rows);
        let mut homes = argument.map(|argument| self.prover.homes_of(argument, facts)).unwrap_or_default();
        if homes.terms.is_empty() && renamed.is_empty() {
            homes = Homes::of(gathering.cursor.level.home());
        }
        let (read, picks) = (call.columns(), call.picks());
        let carry = |home: &Home| {
            let closure = home.closure(facts, &[]);
            // A sum over whole collections of a repeated owner is the same wherever that owner stands.
            let whole = |outer: &Home| {
                if picks { outer.closure(facts, &[]) } else { home.closure(facts, &outer.key) }.contains_all(&read)
            };
            let lies_in = |outer: &&Home| closure.contains_all(&outer.key);
            match outer.iter().find(lies_in) {
                _ if closure.contains_all(&gathering.keys) => group.clone(),
                Some(outer) => Home {
                    exact: whole(outer) || (picks && closure.contains_all(&read) && renamed.is_empty()),
                    ..outer.clone()
                },
                None => self.home_among_keys(
                    facts,
                    home,
                    &gathering.keys,
                    renamed,
                    picks && closure.contains_all(&read) && call.filter.is_none(),
                ),
            }
        };
        let terms: Vec<Home> = homes.terms.iter().map(carry).collect();
        let carried: Vec<Home> = terms.into_iter().filter(|home| home.key != group.key || !home.exact).collect();
        if carried.is_empty() { Homes::of(group.clone()) } else { Homes { terms: carried, mixed: homes.mixed } }
    }

    /// A home after a grouping that splits its records: the keys on which all their groups agree.
    pub(super) fn home_among_keys(
        &self,
        facts: &crate::grain::Facts,
        home: &Home,
        keys: &[ColumnId],
        renamed: &[ColumnId],
        unchanged: bool,
    ) -> Home {
        let closure = home.closure(facts, &[]);
        let (old, key): (Vec<ColumnId>, Vec<ColumnId>) =
            keys.iter().zip(renamed).filter(|(old, _)| closure.contains(**old)).unzip();
        let exact = unchanged && home.exact && facts.closure(&old, &[]).contains_all(&home.key);
        Home { key, nullable: true, exact, ..home.clone() }
    }

    /// Puts the aggregates over a collection beside the rows that they were asked for.
    pub(super) fn attach_gathering(&mut self, mut node: NodeId, mut gathering: Gathering) -> NodeId {
        for branch in self.reduce(&mut gathering, None) {
            let on = gathering.keys.iter().zip(&branch.keys).map(|(own, theirs)| self.equal(*own, *theirs)).collect();
            node = self.join(node, branch.node, Join::attach(on));
            node = self.fill_zeros(node, branch.zeros);
        }
        node
    }
}
