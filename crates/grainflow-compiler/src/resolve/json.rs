//! The values, single instances and collections that lie in a table's JSON columns.

use std::sync::Arc;

use grainflow_types::{Field, FieldKind, Layout, Scalar, Type};

use super::operators::rising;
use super::record::{Collection, Kind, Member, Reach, Record, Rows};
use super::source::{declared_at, is_plain};
use super::{Resolved, Resolver};
use crate::functions::{JsonPart, json_part};
use crate::grain::{Home, Homes};
use crate::graph::{ColumnId, Expr};
use crate::syntax::Source;

/// The values that are read out of JSON for one level.
#[derive(Default)]
pub struct JsonValues {
    pub read: Vec<(ColumnId, Expr)>,
    pub not_null: Vec<ColumnId>,
}

/// Where a layout lies.
#[derive(Clone)]
pub struct Within<'a> {
    pub source: &'a Source,
    pub at: Vec<usize>,
    /// The names from the level's record down to here.
    pub names: Vec<&'a str>,
    pub home: Home,
}

impl Resolver {
    /// A top field: a column as it is, or something inside the JSON that the column holds.
    pub(super) fn table_member(
        &mut self,
        field: &Field,
        stored: Expr,
        within: &Within,
        values: &mut JsonValues,
    ) -> Resolved<Member> {
        let path = place(field);
        match (&field.kind, stored.as_column()) {
            (FieldKind::Value(_), Some(column)) if path.len() == 1 => {
                self.prover.settle(column, Homes::of(within.home.clone()));
                Ok(Member::value(&field.name, column))
            }
            (FieldKind::Value(_), None) => Ok(Member::value(&field.name, self.json_column(stored, within, values))),
            _ => self.json_member(field, stored, &path[1..], within, values),
        }
    }

    /// What lies at `path` in `document`.
    fn json_member(
        &mut self,
        field: &Field,
        document: Expr,
        path: &[String],
        within: &Within,
        values: &mut JsonValues,
    ) -> Resolved<Member> {
        let kind = match &field.kind {
            FieldKind::Value(Scalar { ty, not_null, .. }) => {
                let own = within.names.len() == 1;
                let part = match not_null {
                    true if !own => JsonPart::RequiredWithin { ty: *ty },
                    _ => JsonPart::Value { ty: *ty, not_null: *not_null },
                };
                let column = self.json_column(json_part(document, path, part), within, values);
                values.not_null.extend((*not_null && own).then_some(column));
                self.promised.extend(not_null.then_some(column));
                Kind::Value(column)
            }
            FieldKind::One(node) => {
                let object = json_part(document, path, JsonPart::Object);
                Kind::One(Arc::new(self.json_record(&node.layout, &object, within, values)?))
            }
            FieldKind::Many(node) => {
                let array = self.json_column(json_part(document, path, JsonPart::Array), within, values);
                Kind::Many(Arc::new(self.json_collection(&field.name, &node.layout, array, within)?))
            }
        };
        Ok(Member::new(&field.name, kind))
    }

    fn json_record(
        &mut self,
        layout: &Layout,
        object: &Expr,
        within: &Within,
        values: &mut JsonValues,
    ) -> Resolved<Record> {
        let members = self.each(layout.fields.iter().enumerate(), |this, (index, field)| {
            let path = if field.place() == "." { Vec::new() } else { place(field) };
            this.json_member(field, object.clone(), &path, &within.inner(index, field), values)
        });
        members.map(Record::of)
    }

    fn json_collection(
        &mut self,
        name: &str,
        layout: &Layout,
        array: ColumnId,
        within: &Within,
    ) -> Resolved<Collection> {
        let span = declared_at(within.source, &within.at);
        let (element, index) = (self.new_column("_element", Type::Json), self.new_column("_index", Type::Integer));
        let path = format!("{}.{}", within.home.name, within.names.join("."));
        let home = Home::record(&[&within.home.key[..], &[index]].concat(), &path, span);
        self.prover.settle(index, Homes::of(home.clone()));
        let inner = Within { names: Vec::new(), home, ..within.clone() };
        let mut values = JsonValues::default();
        let mut record = self.json_record(layout, &self.graph.read(element), &inner, &mut values)?;
        record.add_outer(&Record::of(vec![Member::built_in("_index", index)]), Reach::BuiltIn);
        Ok(Collection {
            id: self.levels.fresh(),
            name: name.to_owned(),
            span,
            keys: self.collection_keys(within.source, &within.at, &record, index)?,
            rows: Rows::Json { array, element, index, values: values.read, not_null: values.not_null },
            owner: within.home.key.clone(),
            exclusive: true,
            identity: vec![index],
            order: rising(&[index]),
            record: Arc::new(record),
            plain: is_plain(layout),
        })
    }

    fn json_column(&mut self, value: Expr, within: &Within, values: &mut JsonValues) -> ColumnId {
        let span = declared_at(within.source, &within.at);
        let column = self.graph.new_column(&within.names.join("_"), value.ty, self.step(), span);
        self.prover.settle(column, Homes::of(within.home.clone()));
        values.read.push((column, value));
        column
    }
}

impl<'a> Within<'a> {
    pub fn inner(&self, index: usize, field: &'a Field) -> Within<'a> {
        Within {
            at: [&self.at[..], &[index]].concat(),
            names: [&self.names[..], &[&field.name]].concat(),
            ..self.clone()
        }
    }
}

/// The steps of a field's `at`. A field's own name is one step, whatever it holds.
pub fn place(field: &Field) -> Vec<String> {
    field.at.as_ref().map_or_else(|| vec![field.name.clone()], |at| at.split('/').map(str::to_owned).collect())
}
