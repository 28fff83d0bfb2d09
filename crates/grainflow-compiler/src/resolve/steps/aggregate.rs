//! `aggregate`: one record for each group.

use std::sync::Arc;

use grainflow_types::Code;

use super::Input;
use crate::diagnostic::{Diagnostic, Span};
use crate::grain::{Home, Homes};
use crate::graph::{ColumnId, Expr, Join, JoinKind, NodeId};
use crate::resolve::cursor::Cursor;
use crate::resolve::expression::{address, as_aggregate, call_operands, operands};
use crate::resolve::gather::Gathering;
use crate::resolve::level::Level;
use crate::resolve::maps::{Lies, lies};
use crate::resolve::names::What;
use crate::resolve::operators::{build, distinct, rising, then};
use crate::resolve::record::{Kind, Member, Reach, Record};
use crate::resolve::reduce::Gathered;
use crate::resolve::{Reported, Resolved, Resolver};
use crate::syntax::{self, Call, Entry, ExprKind, Path};

/// An `aggregate` step on its way from rows to groups.
struct Grouping<'a> {
    rows: Cursor,
    scope: Option<Arc<Level>>,
    group_by: &'a [Entry],
    /// The column of each entry of `group_by`.
    fields: Vec<ColumnId>,
    /// The scope's identity and the grouping fields, among the rows and then among the groups.
    keys: Vec<ColumnId>,
    grouped: Vec<ColumnId>,
    home: Home,
    gatherings: Vec<Gathering>,
    settled: Vec<(usize, Expr)>,
    /// Results that the home's key determines.
    dependencies: Vec<(Home, ColumnId)>,
}

impl Resolver {
    pub(super) fn aggregate(
        &mut self,
        Input { cursor, reading, scope }: Input,
        values: &[Entry],
        group_by: &[Entry],
    ) -> Resolved<Arc<Level>> {
        self.refuse_twice_named(group_by.iter().chain(values).map(|entry| &entry.name));
        let mut grouping = self.start_grouping(cursor, scope, group_by)?;
        let mut sound = Vec::new();
        for (index, entry) in values.iter().enumerate() {
            let known = grouping.settled.len();
            sound.push(self.settle(&mut grouping, &entry.expr, &values[..index]).is_ok());
            // An error in an aggregate names the field that it is for.
            let results = grouping.settled[known..].iter().filter_map(|(_, value)| value.as_column());
            results
                .filter(|column| !grouping.grouped.contains(column))
                .for_each(|column| self.graph.rename_column(column, &entry.name.text));
        }
        let (settled, scope) = (std::mem::take(&mut grouping.settled), grouping.scope.clone());

        let mut cursor = Cursor::new(self.groups(grouping));
        (cursor.settled, cursor.scope) = (settled, scope.iter().flat_map(|scope| scope.identity.clone()).collect());
        for (entry, sound) in values.iter().zip(sound) {
            let member =
                if sound { self.member(&mut cursor, entry) } else { Member::new(&entry.name.text, Kind::Broken) };
            let mut record = Record::clone(&cursor.level.record);
            record.set(member);
            cursor.set_record(record);
        }
        let level = self.shaped(&mut cursor, &reading.shape);
        Ok(match scope {
            None => Arc::new(level),
            Some(scope) if group_by.is_empty() => {
                let own = level.record.members.iter().filter(|member| member.reach == Reach::Own).cloned().collect();
                self.single_in_scope(level.node, &Record::of(own), &scope)
            }
            Some(scope) => self.in_scope(&level, Record::clone(&level.record), &scope),
        })
    }

    fn start_grouping<'a>(
        &mut self,
        mut rows: Cursor,
        scope: Option<Arc<Level>>,
        group_by: &'a [Entry],
    ) -> Resolved<Grouping<'a>> {
        let fields = self.each(group_by, |this, entry| {
            let value = this.expr(&mut rows, &entry.expr)?;
            let column = this.define(&mut rows, &entry.name.text, value, entry.expr.span);
            this.refuse_json(column, entry.expr.span, "cannot be grouped by").map(|()| column)
        })?;
        self.rebase(&mut rows);
        let keys = distinct([&rows.scope[..], &fields].concat());
        let grouped: Vec<ColumnId> = keys.iter().map(|key| self.graph.column_like(*key)).collect();
        let home = match &scope {
            Some(scope) if group_by.is_empty() => scope.home(),
            _ => {
                let nullable = !self.prover.facts(rows.node).not_null.contains_all(&keys);
                Home { nullable, ..Home::record(&grouped, &format!("group of {}", self.step_name()), self.step_span()) }
            }
        };
        let own = Gathering::new(rows.fork(rows.node), keys.clone(), "group");
        let (settled, dependencies) = (Vec::new(), Vec::new());
        Ok(Grouping {
            rows,
            scope,
            group_by,
            fields,
            keys,
            grouped,
            home,
            gatherings: vec![own],
            settled,
            dependencies,
        })
    }

    /// Resolves the parts of a result that read the rows: its aggregates, and its grouping fields.
    fn settle(&mut self, grouping: &mut Grouping, expr: &syntax::Expr, earlier: &[Entry]) -> Resolved<()> {
        let text = self.files.slice(expr.span);
        let spelled_alike = grouping.group_by.iter().position(|entry| self.files.slice(entry.expr.span) == text);
        let column = match (&expr.kind, as_aggregate(expr), spelled_alike) {
            (_, Some(call), _) => self.group_aggregate(grouping, call, expr.span)?,
            (ExprKind::Call(_) | ExprKind::Cast { .. } | ExprKind::Case { .. }, _, Some(index)) => {
                grouping.after(grouping.fields[index])
            }
            (ExprKind::Path(path), ..) => match self.group_reference(grouping, path, earlier)? {
                Some(column) => column,
                None => return Ok(()),
            },
            _ => return self.each(operands(expr), |this, part| this.settle(grouping, part, earlier)).map(drop),
        };
        grouping.settled.push((address(expr), self.graph.read(column)));
        Ok(())
    }

    fn group_aggregate(&mut self, grouping: &mut Grouping, call: &Call, span: Span) -> Resolved<ColumnId> {
        let range = self.range(&mut grouping.rows, call, false)?;
        let gathering = match &range {
            None => &mut grouping.gatherings[0],
            Some(range) if range.owner.id == grouping.rows.level.id => {
                let gathering =
                    Gathering::over(&mut grouping.gatherings, &grouping.rows, &range.level, &grouping.keys, "group");
                self.bring(&mut gathering.cursor, &grouping.keys, &grouping.rows.level);
                gathering
            }
            Some(range) => {
                return self.require_one_value(&grouping.rows.level, &range.level, &range.path).and(Err(Reported));
            }
        };
        let index = self.gather(gathering, call, span, true)?;
        let outer: Vec<Home> =
            grouping.scope.iter().flat_map(|scope| scope.outward().skip(1)).map(|level| level.home()).collect();
        let single = grouping.scope.is_some() && grouping.group_by.is_empty();
        let homes =
            self.result_homes(gathering, index, &grouping.home, &outer, if single { &[] } else { &grouping.grouped });
        let Gathered { column, call, .. } = gathering.items[index].clone();
        let facts = self.prover.facts(gathering.cursor.node);
        // A group with nothing to pick from gets NULL, whatever its home holds.
        if let ([home], true) = (&homes.terms[..], call.picks() && range.is_none() && !single) {
            let before = Home { key: home.key.iter().map(|key| grouping.before(*key)).collect(), ..home.clone() };
            if before.closure(facts, &[]).contains_all(&call.columns()) {
                grouping.dependencies.push((home.clone(), column));
            }
        }
        self.prover.settle(column, homes);
        Ok(column)
    }

    /// A name outside any aggregate: a grouping field, or something that the groups themselves have.
    fn group_reference(
        &mut self,
        grouping: &mut Grouping,
        path: &Path,
        earlier: &[Entry],
    ) -> Resolved<Option<ColumnId>> {
        let named = |entry: &Entry| matches!(&path.names[..], [name] if name.means(&entry.name.text));
        if grouping.group_by.iter().chain(earlier).any(named) {
            return Ok(None);
        }
        let mut rows = grouping.rows.fork(grouping.rows.node);
        let found = self.find(&mut rows, path)?;
        let of_scope = grouping.scope.as_ref().is_some_and(|scope| matches!(lies(&found.level, scope), Lies::Around));
        match found.what {
            What::Value(column) if grouping.fields.contains(&column) => return Ok(Some(grouping.after(column))),
            _ if of_scope || !rows.one_row_steps.is_empty() => return Ok(None),
            _ => self.value_found(&mut rows, &found, path)?,
        };
        let spelled = self.text(path.span);
        self.refuse(
            Diagnostic::error(
                Code::UnknownName,
                format!("`{spelled}` is neither in `group_by` nor inside an aggregate"),
            )
            .label(path.span, "the records of one group can differ in this")
            .fix("take one of its values", self.wrap_in("first", path))
            .help("or put the whole expression in an aggregate such as `sum(…)`, or add the field to `group_by`"),
        )
    }

    /// Lays the grouping down. The level has the grouping fields as its record.
    fn groups(&mut self, mut grouping: Grouping) -> Arc<Level> {
        let single = grouping.scope.clone().filter(|_| grouping.group_by.is_empty());
        let mut gatherings = std::mem::take(&mut grouping.gatherings).into_iter();
        if let Some(scope) = single {
            let node = gatherings.fold(scope.node, |node, gathering| {
                self.attach_gathering(node, Gathering { per: scope.path.clone(), ..gathering })
            });
            let node = self.state_dependencies(node, &grouping);
            return self.single(&scope.with_node(node), &Record::default());
        }
        let mut branches = Vec::new();
        for (index, gathering) in gatherings.by_ref().enumerate() {
            branches.extend(self.reduce(&mut { gathering }, (index == 0).then_some(&grouping.grouped)));
        }
        let mut node = branches[0].node;
        for branch in branches.into_iter().skip(1) {
            let on = grouping
                .grouped
                .iter()
                .zip(&branch.keys)
                .map(|(own, theirs)| self.same_group(node, *own, *theirs))
                .collect();
            node = self.join(node, branch.node, Join::attach(on));
            node = self.fill_zeros(node, branch.zeros);
        }
        self.settle_key_homes(&grouping);
        let node = self.state_dependencies(node, &grouping);
        self.group_level(node, &grouping)
    }

    fn group_level(&mut self, mut node: NodeId, grouping: &Grouping) -> Arc<Level> {
        let fields: Vec<ColumnId> = grouping.fields.iter().map(|field| grouping.after(*field)).collect();
        let members = grouping.group_by.iter().zip(&fields).map(|(entry, column)| {
            self.graph.rename_column(*column, &entry.name.text);
            Member::value(&entry.name.text, *column)
        });
        let record = Record::of(members.collect());
        let mut order = rising(&fields);
        if let Some(scope) = &grouping.scope {
            let on = scope.identity.iter().map(|column| self.equal(*column, grouping.after(*column))).collect();
            node = self.join(scope.node, node, Join { one_left: true, ..Join::new(JoinKind::Inner, on) });
            order = then(&self.total_order(scope), &order);
        } else if let (Some(first), Some(last)) = (grouping.group_by.first(), grouping.group_by.last()) {
            self.prover.assume(node).name_key(distinct(fields), first.name.span.to(last.expr.span));
        }
        let identity = self.identify(&mut node, grouping.grouped.clone(), &order);
        let level = Level::top(self.levels.fresh(), &self.step_name(), self.step_span(), node, identity, record);
        let grain = match grouping.group_by {
            [] => format!("all of {}", grouping.rows.level.grain),
            _ => format!("group of {}", grouping.rows.level.grain),
        };
        Arc::new(Level { order, grain, parent: grouping.scope.clone(), one_row: grouping.keys.is_empty(), ..level })
    }

    /// A grouping field goes on repeating, unless each of its home records falls in one group.
    fn settle_key_homes(&mut self, grouping: &Grouping) {
        for (old, new) in grouping.keys.iter().zip(&grouping.grouped) {
            let (facts, homes) = (self.prover.facts(grouping.rows.node), self.prover.homes(*old));
            let split = homes.terms.iter().filter(|home| !home.closure(facts, &[]).contains_all(&grouping.keys));
            let terms: Vec<Home> =
                split.map(|home| self.home_among_keys(facts, home, &grouping.keys, &grouping.grouped, true)).collect();
            let homes =
                if terms.is_empty() { Homes::of(grouping.home.clone()) } else { Homes { terms, mixed: homes.mixed } };
            self.prover.settle(*new, homes);
        }
    }

    fn state_dependencies(&mut self, node: NodeId, grouping: &Grouping) -> NodeId {
        let node = self.pass(node);
        for (home, column) in grouping.dependencies.iter().filter(|(home, _)| home.key != grouping.home.key) {
            let when = if home.nullable { &[][..] } else { &home.key };
            self.prover.assume(node).depend_when(&home.key, &[*column], when);
        }
        node
    }

    /// NULLs form one group, so they must match each other.
    fn same_group(&self, node: NodeId, own: ColumnId, theirs: ColumnId) -> Expr {
        match self.prover.facts(node).not_null.contains(own) {
            true => self.equal(own, theirs),
            false => build("is not distinct from", [self.graph.read(own), self.graph.read(theirs)]),
        }
    }
}

impl Grouping<'_> {
    /// The column that held a key before the grouping.
    fn before(&self, key: ColumnId) -> ColumnId {
        self.grouped.iter().position(|known| *known == key).map_or(key, |index| self.keys[index])
    }

    /// The column that holds a key after the grouping.
    fn after(&self, key: ColumnId) -> ColumnId {
        self.keys.iter().position(|known| *known == key).map_or(key, |index| self.grouped[index])
    }
}

/// What the aggregates in an expression are taken over.
pub fn arguments(expr: &syntax::Expr) -> Vec<&syntax::Expr> {
    as_aggregate(expr).map_or_else(|| operands(expr).into_iter().flat_map(arguments).collect(), call_operands)
}
