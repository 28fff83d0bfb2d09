//! `subflow`: another flow, with some of its sources replaced by sets of this one.

use std::sync::Arc;

use grainflow_types::{Code, Field, FieldKind, Layout, Type, Value};

use crate::diagnostic::Diagnostic;
use crate::functions;
use crate::graph::{Expr, StepId};
use crate::resolve::cursor::Cursor;
use crate::resolve::level::Level;
use crate::resolve::record::{Kind, Member, Reach, Record};
use crate::resolve::sets::{Declared, Namespace, Sets, unknown};
use crate::resolve::{Reported, Resolved, Resolver};
use crate::syntax::{Flow, Name, Origin, Path, Source};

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
        let layout = match &source.origin {
            Origin::Read(spec) => Some(&spec.layout),
            Origin::Table { layout, .. } => layout.as_ref(),
            Origin::Query { layout, .. } => Some(layout),
        };
        let mut cursor = Cursor::new(set.clone());
        let mut record = Record::clone(&set.record);
        if let Some(layout) = layout {
            let members = self.each(&layout.fields, |this, field| this.given_field(&mut cursor, field, given))?;
            record.members.retain(|member| member.reach == Reach::BuiltIn);
            record.members.splice(0..0, members);
        }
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

    fn given_field(&mut self, cursor: &mut Cursor, field: &Field, given: &Name) -> Resolved<Member> {
        let member = cursor.level.in_reach().find_map(|level| level.record.named(&field.name)).cloned();
        let fault = |code, problem: String| {
            Diagnostic::error(code, problem)
                .label(given.span, format!("the subflow's source declares `{}`", field.name))
                .help("give the set that field first, in a `derive` step")
        };
        let path = cursor.level.path.clone();
        let value = match (&field.kind, member.map(|member| member.kind)) {
            (_, Some(kind @ (Kind::Faulty(_) | Kind::Broken)))
            | (FieldKind::One(_), Some(kind @ Kind::One(_)))
            | (FieldKind::Many(_), Some(kind @ Kind::Many(_))) => {
                return Ok(Member::new(&field.name, kind));
            }
            (FieldKind::Value(scalar), None) if field.optional => Expr::literal(Value::Null, scalar.ty),
            (FieldKind::Value(scalar), Some(Kind::Value(column))) => match fitted(self.graph.read(column), scalar.ty) {
                Some(value) => value,
                None => {
                    let ty = self.graph.column(column).ty;
                    return self.refuse(fault(
                        Code::TypeMismatch,
                        format!("`{path}.{}` is {ty}, but the subflow takes {}", field.name, scalar.ty),
                    ));
                }
            },
            (_, None) => {
                return self.refuse(fault(Code::UnknownName, format!("`{path}` has no field named `{}`", field.name)));
            }
            _ => {
                return self.refuse(fault(
                    Code::TypeMismatch,
                    format!("`{path}.{}` has another shape than the subflow takes", field.name),
                ));
            }
        };
        Ok(Member::value(&field.name, self.define(cursor, &field.name, value, given.span)))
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
