//! `union` and `merge`: several sets as one.

use std::sync::Arc;

use grainflow_types::{Code, Type, Value};

use crate::diagnostic::Diagnostic;
use crate::functions;
use crate::grain::{Home, Homes};
use crate::graph::{ColumnId, Expr, Join, JoinKind, NodeId, Op};
use crate::resolve::adopt::with_enclosing;
use crate::resolve::claims::Shown;
use crate::resolve::cursor::Cursor;
use crate::resolve::level::Level;
use crate::resolve::operators::{build, integer, reduction, rising, text};
use crate::resolve::record::{Kind, Member, Reach, Record};
use crate::resolve::sets::words;
use crate::resolve::{Resolved, Resolver};
use crate::syntax::{Name, Path, Reading, Shape};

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
        let keys = self.common_keys(&parts, &fields);
        let (span, facts) = (self.step_span(), self.prover.assume(node));
        facts.key = vec![number, place];
        facts.depend(&[number], &[input]);
        if names.iter().enumerate().all(|(index, name)| !names[..index].contains(name)) {
            facts.depend(&[input], &[number]);
        }
        homes.iter().for_each(|(key, column)| facts.depend(key, &[*column]));
        for (key, strict) in keys.into_iter().rev() {
            facts.depend_when(&[&[number], &key[..]].concat(), &[place], if strict { &[] } else { &key });
            facts.name_key([&[input], &key[..]].concat(), span);
        }
        let level =
            Level::top(self.levels.fresh(), &self.step_name(), span, node, vec![number, place], Record::of(members));
        Ok(self.combined(Level { grain: format!("record of {}", names.join(" or ")), ..level }, reading))
    }

    /// A field's value in each input, in one type; or why it has none.
    fn united(&self, name: &str, parts: &[Part]) -> Result<Vec<Expr>, Kind> {
        let value = |part: &Part| {
            match part.record.named(name).map(|member| &member.kind) {
            Some(Kind::Value(column)) => Ok(self.graph.read(*column)),
            Some(other) => Err(other.clone()),
            None => Err(Kind::Faulty(Arc::new(
                Diagnostic::error(Code::UnknownName, format!("`{}` has no field `{name}`, which another input of the union has", part.level.path))
                    .label(part.path.span, format!("this lacks `{name}`"))
                    .help(format!("add it there with `derive: {{ {name}: null }}`, or leave it out with `except: [{name}]` on the union")),
            ))),
        }
        };
        self.unified(name, parts.iter().map(value).collect::<Result<_, _>>()?)
    }

    fn unified(&self, name: &str, values: Vec<Expr>) -> Result<Vec<Expr>, Kind> {
        // A field that is only ever NULL takes the type of the others.
        let untyped = |value: Expr| match value
            .as_column()
            .map(|column| &self.graph.column(self.graph.original(column)).making)
        {
            Some(crate::graph::Making::Computed(null)) if *null == functions::literal(Value::Null) => null.clone(),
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

    pub(super) fn merge(&mut self, reading: &Reading, inputs: &[Path], by: &[Name]) -> Resolved<Arc<Level>> {
        let parts = self.each(inputs, |this, path| this.merge_input(path, by))?;
        let mut node = parts[0].0;
        let mut keys = parts[0].2.clone();
        for (right, _, theirs) in &parts[1..] {
            let on = self.each(keys.iter().zip(theirs).zip(by), |this, ((own, theirs), name)| {
                functions::call("=", vec![this.graph.read(*own), this.graph.read(*theirs)])
                    .map_err(|error| this.faulty(error, name.span, &[]))
            })?;
            node = self.join(node, *right, Join { one_left: true, one_right: true, ..Join::new(JoinKind::Full, on) });
            for ((key, theirs), name) in keys.iter_mut().zip(theirs).zip(by) {
                *key = self.compute(
                    &mut node,
                    &name.text,
                    build("coalesce", [self.graph.read(*key), self.graph.read(*theirs)]),
                );
            }
            let facts = self.prover.assume(node);
            facts.add_not_null(&keys);
            facts.add_key(&keys);
        }
        let node = self.pass(node);
        self.prover.assume(node).name_key(keys.clone(), by[0].span.to(by[by.len() - 1].span));
        let level =
            Level::top(self.levels.fresh(), &self.step_name(), self.step_span(), node, keys.clone(), Record::default());
        let mut cursor = Cursor::new(Arc::new(level));
        let mut record = Record::of(by.iter().zip(&keys).map(|(name, key)| Member::value(&name.text, *key)).collect());
        for (name, _) in
            field_names(parts.iter().map(|(_, record, _)| record)).into_iter().filter(|(_, reach)| *reach == Reach::Own)
        {
            if record.named(&name).is_none() {
                let kind = self.latest_value(&mut cursor, &name, parts.iter().map(|(_, record, _)| record));
                record.members.push(Member { name, kind, reach: Reach::Own });
            }
        }
        record.inputs =
            inputs.iter().zip(parts).map(|(path, (_, record, _))| (words(path), Arc::new(record))).collect();
        let node = self.flush(&mut cursor);
        Ok(self.combined(Level { node, record: Arc::new(record), ..Level::clone(&cursor.level) }, reading))
    }

    /// One input of a merge, held to its key: its rows, its flattened fields and its key.
    fn merge_input(&mut self, path: &Path, by: &[Name]) -> Resolved<(NodeId, Record, Vec<ColumnId>)> {
        let mut cursor = Cursor::new(self.set(path, "merge")?);
        let key: Shown = self.each(by, |this, name| {
            let column = this.field(&mut cursor, name)?;
            this.refuse_json(column, name.span, "cannot be part of a key").map(|()| (name.text.clone(), column))
        })?;
        self.rebase(&mut cursor);
        let purpose = format!("`{}` merges by", self.step_name());
        let node = self.require_key(
            &cursor.level,
            &key,
            &purpose,
            "keep one record of each with a `dedup` step on that input",
        );
        let key: Vec<ColumnId> = key.into_iter().map(|(_, column)| column).collect();
        let flat =
            Level { node, parent: None, record: Arc::new(flattened(&cursor.level)), ..Level::clone(&cursor.level) };
        let adopted = self.adopt(&Arc::new(flat), &key);
        Ok((adopted.node, Record::clone(&adopted.record), key.iter().map(|column| adopted.renamed(*column)).collect()))
    }

    /// A field from the last input that has it, and not as NULL.
    fn latest_value<'a>(
        &mut self,
        cursor: &mut Cursor,
        name: &str,
        records: impl DoubleEndedIterator<Item = &'a Record>,
    ) -> Kind {
        let members = records.rev().filter_map(|record| record.named(name).filter(|member| member.reach == Reach::Own));
        let values =
            members.map(|member| member.column().map(|column| self.graph.read(column)).ok_or(member.kind.clone()));
        match values.collect::<Result<Vec<_>, _>>().and_then(|values| self.unified(name, values)) {
            Ok(mut values) => {
                let value = if values.len() == 1 { values.swap_remove(0) } else { build("coalesce", values) };
                Kind::Value(self.define(cursor, name, value, self.step_span()))
            }
            Err(kind) => kind,
        }
    }

    /// Shapes the result. A field that does not fit is an error, unless the shape leaves it out.
    fn combined(&mut self, level: Level, reading: &Reading) -> Arc<Level> {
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
fn field_names<'a>(records: impl Iterator<Item = &'a Record>) -> Vec<(Arc<str>, Reach)> {
    let mut all = Record::default();
    for member in records.flat_map(|record| &record.members) {
        if all.named(&member.name).is_none_or(|known| known.reach != Reach::Own && member.reach == Reach::Own) {
            all.set(member.clone());
        }
    }
    all.members.into_iter().map(|member| (member.name, member.reach)).collect()
}
