//! File targets: one query that gives a file's records in document order.

use std::path::Path;
use std::sync::Arc;

use grainflow_types::{Code, ExportField, ExportKind, ExportSpec, Format, Type, Value};

use crate::diagnostic::{Diagnostic, Span};
use crate::graph::{ColumnId, Expr, FileOutput, NodeId, Op, Output, Selection, SortKey};
use crate::resolve::claims::{Shown, columns, duplicate_key};
use crate::resolve::cursor::Cursor;
use crate::resolve::level::Level;
use crate::resolve::operators::integer;
use crate::resolve::record::{Kind, Member, Record};
use crate::resolve::sets::Sets;
use crate::resolve::{Resolved, Resolver};
use crate::syntax::{Mode, Name, Target};

/// The records of one node of a file's tree.
struct Branch {
    rows: NodeId,
    /// From the top down: each record's place, and between them the number of the collection.
    position: Vec<Expr>,
    values: Vec<ColumnId>,
}

impl Resolver {
    pub(super) fn file_target(
        &mut self,
        target: &Target,
        (path, format, widths): (&Path, Format, &[(Name, usize)]),
        cursor: Cursor,
        mut record: Record,
    ) -> Resolved<Sets> {
        self.about(self.step()).detail = format!("file {}", path.file_name().unwrap_or_default().to_string_lossy());
        let keeps_tree = matches!(format, Format::Json | Format::Jsonl | Format::Xml);
        let flat = if keeps_tree { self.flat_values(&record)? } else { self.target_fields(&record, target)? };
        if !keeps_tree {
            self.refuse_colliding(
                &flat.iter().map(|(name, _)| (name.as_str(), self.step_span())).collect::<Vec<(&str, Span)>>(),
            )?;
            record = Record::of(flat.iter().map(|(name, column)| Member::value(name, *column)).collect());
        }
        let level = cursor.level;
        self.guard_file_key(target, &level, &flat)?;
        let mut branches = Vec::new();
        let fields = self.export_node(&level, &record, Vec::new(), &mut branches)?;
        let spec = ExportSpec {
            name: target.reading.name.text.clone(),
            path: path.to_owned(),
            format,
            replace: target.mode.as_ref().is_some_and(|mode| mode.value == Mode::Replace),
            widths: if format == Format::Fixed { self.widths(widths, &flat)? } else { Vec::new() },
            fields,
        };
        let (rows, nodes) = self.export_rows(&level, branches);
        self.outputs.push(Output::File(FileOutput { spec, rows, nodes }));
        Ok(Sets::of(self.written_level(&level, &flat)))
    }

    fn guard_file_key(&mut self, target: &Target, level: &Arc<Level>, fields: &Shown) -> Resolved<()> {
        let (names, proved) = self.target_key(target, level, fields, None)?;
        let key: Shown = fields.iter().filter(|(name, _)| names.contains(name)).cloned().collect();
        let purpose = format!("is the `key` of `{}`", self.step_name());
        self.require_values(level, &key, &purpose, "filter those records out first, or mend the data");
        if !proved {
            let repeated = self.repeated(level.node, &[], &key);
            self.guard_repeated(
                repeated,
                duplicate_key(&level.path, &key, &purpose, "keep one record of each with a `dedup` step"),
            );
        }
        Ok(())
    }

    fn widths(&mut self, widths: &[(Name, usize)], fields: &Shown) -> Resolved<Vec<usize>> {
        self.each(widths, |this, (name, _)| this.written_field(name, fields))?;
        self.each(fields, |this, (field, _)| match widths.iter().find(|(name, _)| name.means(field)) {
            Some((_, width)) => Ok(*width),
            None => this.refuse(
                Diagnostic::error(Code::Syntax, format!("`{field}` has no width"))
                    .label(this.step_span(), "a fixed-width file needs one for each field")
                    .help(format!("add `{field}: CHARACTERS` to `widths`")),
            ),
        })
    }

    /// Adds the branch of one level's records, and then those of their collections.
    fn export_node(
        &mut self,
        level: &Arc<Level>,
        record: &Record,
        mut position: Vec<Expr>,
        branches: &mut Vec<Branch>,
    ) -> Resolved<Vec<ExportField>> {
        let mut rows = level.node;
        let place = self.ordinal(&mut rows, &self.total_order(level));
        position.push(self.graph.read(place));
        let index = branches.len();
        branches.push(Branch { rows, position, values: Vec::new() });
        self.export_fields(&level.with_node(rows), record, index, branches)
    }

    fn export_fields(
        &mut self,
        level: &Arc<Level>,
        record: &Record,
        index: usize,
        branches: &mut Vec<Branch>,
    ) -> Resolved<Vec<ExportField>> {
        self.each(record.own(), |this, member| {
            let kind = match &member.kind {
                Kind::One(inner) => ExportKind::One(this.export_fields(level, inner, index, branches)?),
                Kind::Many(collection) => {
                    let child = this.descend(level, collection, format!("{}.{}", level.path, member.name));
                    let position = [&branches[index].position[..], &[integer(branches.len())]].concat();
                    match &this.export_node(&child, &collection.record, position, branches)?[..] {
                        [ExportField { kind: ExportKind::Value(ty), .. }] if collection.plain => ExportKind::List(*ty),
                        fields => ExportKind::Many(fields.to_vec()),
                    }
                }
                _ => {
                    let values = columns(&this.flat_values(&Record::of(vec![member.clone()]))?);
                    branches[index].values.extend(&values);
                    ExportKind::Value(values.first().map_or(Type::Text, |column| this.graph.column(*column).ty))
                }
            };
            Ok(ExportField { name: member.name.to_string(), kind })
        })
    }

    /// All the branches as one set, in which each record comes just before those inside it.
    fn export_rows(&mut self, top: &Level, branches: Vec<Branch>) -> (Selection, Vec<Vec<usize>>) {
        let mut next = 1..;
        let nodes = branches.iter().map(|branch| next.by_ref().take(branch.values.len()).collect()).collect();
        let named = |this: &Self, columns: Vec<ColumnId>| this.all_named(columns);
        if let [only] = &branches[..] {
            let mut rows = top.node;
            let number = self.compute(&mut rows, "_node", integer(0));
            let order = self.sort_keys(rows, &[], &top.order);
            return (
                Selection {
                    order,
                    ..Selection::new(rows, self.step(), named(self, [&[number], &only.values[..]].concat()))
                },
                nodes,
            );
        }
        let mut columns =
            vec![(self.new_column("_node", Type::Integer), (0..branches.len()).map(integer).collect::<Vec<_>>())];
        for (index, branch) in branches.iter().enumerate() {
            for value in branch.values.iter().map(|column| self.graph.read(*column)).collect::<Vec<_>>() {
                let each = (0..branches.len())
                    .map(|other| if other == index { value.clone() } else { Expr::literal(Value::Null, value.ty) });
                columns.push((self.graph.column_like(value.columns()[0]), each.collect()));
            }
        }
        let selected = columns.iter().map(|(column, _)| *column).collect();
        let mut order = Vec::new();
        for depth in 0..branches.iter().map(|branch| branch.position.len()).max().unwrap_or(0) {
            let column = self.new_column("_place", Type::Integer);
            columns.push((
                column,
                branches.iter().map(|branch| branch.position.get(depth).cloned().unwrap_or(integer(0))).collect(),
            ));
            order.push(SortKey { nullable: false, ..SortKey::rising(column) });
        }
        let rows = self.add(Op::Union(columns), &branches.iter().map(|branch| branch.rows).collect::<Vec<_>>());
        (Selection { order, ..Selection::new(rows, self.step(), named(self, selected)) }, nodes)
    }
}
