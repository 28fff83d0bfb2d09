//! `subflow`: another flow, with some of its sources replaced by sets of this one.

use std::sync::Arc;

use grainflow_types::{Code, Field, FieldKind, Layout, Type, Value};

use crate::diagnostic::Diagnostic;
use crate::functions;
use crate::graph::{Expr, StepId};
use crate::resolve::adopt::with_enclosing;
use crate::resolve::cursor::Cursor;
use crate::resolve::level::Level;
use crate::resolve::record::{Collection, Kind, Member, Reach, Record};
use crate::resolve::sets::{Declared, Namespace, Sets, unknown};
use crate::resolve::{Reported, Resolved, Resolver};
use crate::syntax::{Flow, Name, Path, Source};

impl Resolver {
    pub(super) fn subflow(&mut self, flow: &Flow, with: &[(Name, Path)]) -> Resolved<Sets> {
        let (name, span, owner) = (self.step_name(), self.step_span(), self.step());
        let given = self.each(with, |this, (source, path)| {
            let known: Vec<&str> = flow
                .sources
                .iter()
                .map(|source| source.name.text.as_str())
                .chain(flow.broken.iter().map(String::as_str))
                .collect();
            let set = this.set(path, "with");
            match known.iter().any(|known| source.means(known)) {
                true => Ok((source.clone(), set?, owner)),
                false => this.refuse(unknown(source, "source in the subflow", &known)),
            }
        })?;
        let outer = self.namespace;
        let mut namespace = Namespace::new(Arc::new(flow.clone()), format!("{name}."));
        namespace.given = given;
        self.namespace = self.namespaces.len();
        self.namespaces.push(namespace);
        self.resolve_all();
        let outputs = self.each(flow.targets.iter().enumerate(), |this, (index, target)| {
            let (step, sets) = this.sets(Declared::Target(index), span);
            let level = sets?.main.clone().ok_or(Reported)?;
            Ok((target.reading.name.text.clone(), step, level))
        });
        self.namespace = outer;
        let outputs = outputs?;
        outputs.iter().for_each(|(_, step, _)| self.reads_from(*step, owner));
        Ok(Sets { outputs, ..Sets::default() })
    }

    /// A set of the outer flow, seen through the layout that the subflow declares for its source.
    pub(in crate::resolve) fn replaced_source(
        &mut self,
        source: &Source,
        given: &Name,
        set: &Arc<Level>,
        subflow: StepId,
    ) -> Resolved<Arc<Level>> {
        self.reads(subflow, &[], "with");
        let layout = source.layout();
        let mut cursor = Cursor::new(set.clone());
        let record = match layout {
            Some(layout) => self.given_record(&mut cursor, &with_enclosing(set, None), layout, (given, &set.path))?,
            None => Record::clone(&set.record),
        };
        let node = self.flush(&mut cursor);
        let level = Level::top(
            self.levels.fresh(),
            &self.step_name(),
            source.name.span,
            node,
            set.identity.clone(),
            Record::of(record.members),
        );
        let level = Arc::new(Level { order: set.order.clone(), grain: set.grain.clone(), ..level });
        let level = self.claim_not_null(level, layout.unwrap_or(&Layout::default()));
        self.claim_source_key(level, source)
    }

    /// The fields of `record` that a layout declares. `path` spells the record.
    fn given_record(
        &mut self,
        cursor: &mut Cursor,
        record: &Record,
        layout: &Layout,
        (given, path): (&Name, &str),
    ) -> Resolved<Record> {
        let members = self.each(&layout.fields, |this, field| {
            let kind = record.named(&field.name).map(|member| member.kind.clone());
            Ok(Member::new(&field.name, this.given_field(cursor, field, kind, (given, path))?))
        })?;
        let built_in = record.members.iter().filter(|member| member.reach == Reach::BuiltIn).cloned().collect();
        let mut declared = Record::of(members);
        declared.add_outer(&Record::of(built_in), Reach::BuiltIn);
        Ok(declared)
    }

    fn given_field(
        &mut self,
        cursor: &mut Cursor,
        field: &Field,
        kind: Option<Kind>,
        (given, owner): (&Name, &str),
    ) -> Resolved<Kind> {
        let path = format!("{owner}.{}", field.name);
        let fault = |code, problem: String| {
            Diagnostic::error(code, problem)
                .label(given.span, format!("the subflow's source declares `{}`", field.name))
                .help("give the set that field first, in a `derive` step")
        };
        let value = match (&field.kind, kind) {
            (_, Some(kind @ (Kind::Faulty(_) | Kind::Broken))) => return Ok(kind),
            (FieldKind::One(node), Some(Kind::One(inner))) => {
                return Ok(Kind::One(Arc::new(self.given_record(cursor, &inner, &node.layout, (given, &path))?)));
            }
            (FieldKind::Many(node), Some(Kind::Many(collection))) => {
                let mut inner = Cursor::new(self.descend(&cursor.level, &collection, path.clone()));
                let record =
                    Arc::new(self.given_record(&mut inner, &collection.record, &node.layout, (given, &path))?);
                return Ok(Kind::Many(match self.flush(&mut inner) {
                    node if node == inner.level.node => {
                        Arc::new(Collection { record, ..Collection::clone(&collection) })
                    }
                    node => self.as_collection(&Level { node, record, ..Level::clone(&inner.level) }, &cursor.level),
                }));
            }
            (FieldKind::Value(scalar), None) if field.optional => Expr::literal(Value::Null, scalar.ty),
            (FieldKind::Value(scalar), Some(Kind::Value(column))) => {
                let value = self.graph.read(column);
                let problem = format!("`{path}` is {}, but the subflow takes {}", value.ty, scalar.ty);
                fitted(value, scalar.ty).ok_or_else(|| self.report(fault(Code::TypeMismatch, problem)))?
            }
            (_, None) => {
                return self.refuse(fault(Code::UnknownName, format!("`{owner}` has no field named `{}`", field.name)));
            }
            _ => {
                return self
                    .refuse(fault(Code::TypeMismatch, format!("`{path}` has another shape than the subflow takes")));
            }
        };
        Ok(Kind::Value(self.define(cursor, &field.name, value, given.span)))
    }

    /// Notes that an output depends on its step, whatever else it reads.
    fn reads_from(&mut self, output: StepId, owner: StepId) {
        self.open.push(output);
        self.reads(owner, &[], "output");
        self.open.pop();
    }
}

/// The value in the declared type, if that loses nothing.
fn fitted(value: Expr, declared: Type) -> Option<Expr> {
    match (value.ty, declared) {
        (given, _) if given == declared => Some(value),
        (Type::Decimal { scale, .. }, Type::Decimal { .. }) if scale >= declared.scale() => Some(value),
        (given, Type::Decimal { .. } | Type::Float) if given.is_exact() => functions::cast(value, declared, false).ok(),
        (Type::Date, Type::Timestamp | Type::TimestampTz) => functions::cast(value, declared, false).ok(),
        _ => None,
    }
}
