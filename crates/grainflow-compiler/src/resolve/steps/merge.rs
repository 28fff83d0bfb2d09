//! `merge`: one record for each key of several sets.

use std::sync::Arc;

use super::union::{field_names, flattened};
use crate::functions;
use crate::graph::{ColumnId, Join, JoinKind, NodeId};
use crate::resolve::claims::Shown;
use crate::resolve::cursor::Cursor;
use crate::resolve::level::Level;
use crate::resolve::operators::build;
use crate::resolve::record::{Kind, Member, Reach, Record};
use crate::resolve::sets::words;
use crate::resolve::{Resolved, Resolver};
use crate::syntax::{Name, Path, Reading};

impl Resolver {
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
            facts.depend(&facts.key.clone(), &keys);
            facts.key.clone_from(&keys);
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
}
