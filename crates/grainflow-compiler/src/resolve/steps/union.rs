//! `union`: several sets, one after the other.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use grainflow_types::{Code, Type, Value};

use crate::diagnostic::Diagnostic;
use crate::functions;
use crate::grain::{Home, Homes};
use crate::graph::{ColumnId, Expr, Making, NodeId, Op};
use crate::resolve::adopt::with_enclosing;
use crate::resolve::cursor::Cursor;
use crate::resolve::fixes::spelled;
use crate::resolve::level::Level;
use crate::resolve::operators::{integer, reduction, rising, text};
use crate::resolve::record::{Kind, Member, Reach, Record};
use crate::resolve::sets::words;
use crate::resolve::{Resolved, Resolver};
use crate::syntax::{Path, Reading, Shape};

/// One input of a union, with its fields flattened.
struct Part<'a> {
    path: &'a Path,
    level: Arc<Level>,
    node: NodeId,
    record: Record,
    /// Each record's place in the input.
    place: ColumnId,
}

impl Resolver {
    pub(super) fn union(&mut self, reading: &Reading, inputs: &[Path]) -> Resolved<Arc<Level>> {
        let mut parts = self.each(inputs, |this, path| {
            let level = this.set(path, "union")?;
            let level = if reading.keep_empty { this.keep_empty(&level) } else { level };
            let mut node = level.node;
            let place = this.ordinal(&mut node, &this.total_order(&level));
            Ok(Part { path, record: flattened(&level), level, node, place })
        })?;
        let (number, place, input) = (
            self.new_column("_input_no", Type::Integer),
            self.new_column("_row", Type::Integer),
            self.new_column("_input", Type::Text),
        );
        let names: Vec<String> = inputs.iter().map(|path| words(path).join(".")).collect();
        let mut columns = vec![
            (number, (1..=parts.len()).map(integer).collect::<Vec<_>>()),
            (place, parts.iter().map(|part| self.graph.read(part.place)).collect()),
            (input, names.iter().map(|name| text(name)).collect()),
        ];
        let own = Home::record(&[number, place], &self.step_name(), self.step_span());
        let (mut members, mut fields, mut homes) = (Vec::new(), Vec::new(), Vec::new());
        for (name, reach) in field_names(parts.iter().map(|part| &part.record)) {
            let kind = match self.united(&name, &parts) {
                Ok(values) => {
                    let column = self.new_column(&name, values[0].ty);
                    let read: Vec<ColumnId> =
                        parts.iter().filter_map(|part| part.record.named(&name)?.column()).collect();
                    let home = self.united_home(&mut parts, &read, number, &mut columns).unwrap_or(own.clone());
                    homes.extend(home.exact.then(|| (home.key.clone(), column)));
                    self.prover.settle(column, Homes::of(home));
                    columns.push((column, values));
                    fields.push((column, read));
                    Kind::Value(column)
                }
                Err(_) if reach != Reach::Own => continue,
                Err(kind) => kind,
            };
            members.push(Member { name, kind, reach });
        }
        members.push(Member::built_in("_input", input));

        let node = self.add(Op::Union(columns), &parts.iter().map(|part| part.node).collect::<Vec<_>>());
        self.state_union_keys(node, [number, place, input], &names, self.common_keys(&parts, &fields));
        homes.iter().for_each(|(key, column)| self.prover.assume(node).depend(key, &[*column]));
        let span = self.step_span();
        let level =
            Level::top(self.levels.fresh(), &self.step_name(), span, node, vec![number, place], Record::of(members));
        Ok(self.combined(Level { grain: format!("record of {}", names.join(" or ")), ..level }, reading))
    }

    /// A row is told by its input and its place there, or by its input and a key of every input.
    fn state_union_keys(
        &mut self,
        node: NodeId,
        [number, place, input]: [ColumnId; 3],
        names: &[String],
        keys: Vec<(Vec<ColumnId>, bool)>,
    ) {
        let (span, facts) = (self.step_span(), self.prover.assume(node));
        facts.key = vec![number, place];
        facts.depend(&[number], &[input]);
        if names.iter().collect::<HashSet<_>>().len() == names.len() {
            facts.depend(&[input], &[number]);
        }
        for (key, strict) in keys.into_iter().rev() {
            facts.depend_when(&[&[number], &key[..]].concat(), &[place], if strict { &[] } else { &key });
            facts.name_key([&[input], &key[..]].concat(), span);
        }
    }

    /// A field's value in each input, in one type; or why it has none.
    fn united(&self, name: &str, parts: &[Part]) -> Result<Vec<Expr>, Kind> {
        let value = |part: &Part| match part.record.named(name).map(|member| &member.kind) {
            Some(Kind::Value(column)) => Ok(self.graph.read(*column)),
            Some(other) => Err(other.clone()),
            None => Err(Kind::Faulty(Arc::new(lacking(part, name)))),
        };
        self.unified(name, parts.iter().map(value).collect::<Result<_, _>>()?)
    }

    pub(super) fn unified(&self, name: &str, values: Vec<Expr>) -> Result<Vec<Expr>, Kind> {
        // A field that is only ever NULL takes the type of the others.
        let untyped = |value: Expr| match value
            .as_column()
            .map(|column| &self.graph.column(self.graph.original(column)).making)
        {
            Some(Making::Computed(null)) if *null == functions::literal(Value::Null) => null.clone(),
            _ => value,
        };
        functions::unify(values.into_iter().map(untyped).collect()).map_err(|error| {
            Kind::Faulty(Arc::new(
                Diagnostic::error(error.code, format!("the inputs' `{name}` do not fit together: {}", error.message))
                    .label(self.step_span(), "they meet in this step")
                    .help("give them one type first, with `cast` in a `derive` step"),
            ))
        })
    }

    /// A field repeats if it does in any input. Its home is then carried in a column of its own.
    fn united_home(
        &mut self,
        parts: &mut [Part],
        read: &[ColumnId],
        number: ColumnId,
        columns: &mut Vec<(ColumnId, Vec<Expr>)>,
    ) -> Option<Home> {
        let repeating = |this: &Self, part: &Part, column: &ColumnId| {
            this.prover.homes(*column).repeating(this.prover.facts(part.node), &[]).cloned()
        };
        let example = parts.iter().zip(read).find_map(|(part, column)| repeating(self, part, column))?;
        let (mut exact, mut places) = (true, Vec::new());
        for (part, column) in parts.iter_mut().zip(read) {
            let place = match repeating(self, part, column) {
                None => self.graph.read(part.place),
                Some(home)
                    if home.exact
                        && self.prover.homes(*column).terms.len() == 1
                        && home.closure(self.prover.facts(part.node), &[]).contains(*column) =>
                {
                    let rank = self.window(
                        &mut part.node,
                        "_home",
                        reduction("dense_rank", [], Type::Integer),
                        &[],
                        &rising(&home.key),
                    );
                    self.graph.read(rank)
                }
                Some(_) => {
                    exact = false;
                    integer(0)
                }
            };
            places.push(place);
        }
        let home = self.new_column("_home", Type::Integer);
        columns.push((home, places));
        Some(Home { key: vec![number, home], nullable: false, exact, ..example })
    }

    /// The sets of fields that are a key of every input, and whether they are so with NULLs too.
    fn common_keys(&self, parts: &[Part], fields: &[(ColumnId, Vec<ColumnId>)]) -> Vec<(Vec<ColumnId>, bool)> {
        let field = |index: usize, column: &ColumnId| fields.iter().position(|(_, read)| read[index] == *column);
        let named = |(index, part): (usize, &Part)| -> Vec<Vec<usize>> {
            let keys = self.prover.facts(part.node).named_keys.iter();
            keys.filter_map(|key| key.columns.iter().map(|column| field(index, column)).collect()).collect()
        };
        let mut candidates: Vec<Vec<usize>> = parts.iter().enumerate().flat_map(named).collect();
        let mut together = candidates.concat();
        together.sort_unstable();
        together.dedup();
        candidates.push(together);
        let mut seen = HashSet::new();
        candidates.retain(|candidate| seen.insert(candidate.clone()));
        let mut keys = Vec::new();
        for candidate in candidates {
            let holds = |strict: bool| {
                parts.iter().enumerate().all(|(index, part)| {
                    let key: Vec<ColumnId> = candidate.iter().map(|field| fields[*field].1[index]).collect();
                    let whole = candidate.iter().zip(&key).all(|(field, read)| {
                        self.graph.column(fields[*field].0).ty != Type::Float
                            || self.graph.column(*read).ty == Type::Float
                    });
                    whole && self.prover.facts(part.node).closure(&key, if strict { &[] } else { &key }).is_key
                })
            };
            let key = (candidate.iter().map(|field| fields[*field].0).collect(), holds(true));
            if holds(false) && !keys.contains(&key) {
                keys.push(key);
            }
        }
        keys
    }

    /// Shapes the result. A field that does not fit is an error, unless the shape leaves it out.
    pub(super) fn combined(&mut self, level: Level, reading: &Reading) -> Arc<Level> {
        let mut level = self.shaped(&mut Cursor::new(Arc::new(level)), &reading.shape);
        if !matches!(reading.shape, Shape::Fields(_)) {
            for member in &mut Arc::make_mut(&mut level.record).members {
                if let Kind::Faulty(fault) = &member.kind {
                    self.report(Diagnostic::clone(fault));
                    member.kind = Kind::Broken;
                }
            }
        }
        Arc::new(level)
    }
}

fn lacking(part: &Part, name: &str) -> Diagnostic {
    let (set, field) = (&part.level.path, spelled(name));
    Diagnostic::error(Code::UnknownName, format!("`{set}` has no field `{name}`, which another input of the union has"))
        .label(part.path.span, format!("this lacks `{name}`"))
        .help(format!("add it there with `derive: {{ {name}: null }}`, or say `except: [{field}]` on the union"))
}

/// A level's values with single instances flattened, and those that only a name reaches.
pub fn flattened(level: &Arc<Level>) -> Record {
    let mut record = Record::of(level.record.flat());
    let carried = with_enclosing(level, None)
        .members
        .into_iter()
        .filter(|member| member.reach == Reach::Carried && member.column().is_some());
    record.add_outer(&Record::of(carried.collect()), Reach::Carried);
    record
}

/// The names in any of the records, each once. A name is taken by default if it is in any of them.
pub fn field_names<'a>(records: impl Iterator<Item = &'a Record>) -> Vec<(Arc<str>, Reach)> {
    let (mut names, mut places) = (Vec::new(), HashMap::new());
    for member in records.flat_map(|record| &record.members) {
        let place = *places.entry(member.name.to_lowercase()).or_insert(names.len());
        match names.get_mut(place) {
            None => names.push((member.name.clone(), member.reach)),
            Some((_, reach)) if member.reach == Reach::Own => *reach = Reach::Own,
            Some(_) => {}
        }
    }
    names
}
