//! Names and places that two things would share, or that a database would cut.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use grainflow_types::Code;

use super::link::Link;
use crate::catalog::TableName;
use crate::diagnostic::{Diagnostic, Span};
use crate::resolve::claims::Shown;
use crate::resolve::{Reported, Resolved, Resolver};
use crate::sql::names::MAX_NAME_BYTES;
use crate::syntax::{Destination, Mode, Shape, Target, same_letters};

const HISTORY_COLUMNS: [&str; 3] = ["valid_from", "valid_to", "is_current"];

impl Resolver {
    pub(super) fn refuse_bad_names(
        &mut self,
        target: &Target,
        table: &TableName,
        fields: &Shown,
        link: Option<&Link>,
        mode: Mode,
    ) -> Resolved<()> {
        let written_at = |name: &str| match &target.reading.shape {
            Shape::Fields(entries) => entries.iter().find(|entry| entry.name.text == name).map(|entry| entry.name.span),
            _ => None,
        };
        let own = fields.iter().map(|(name, _)| (name.as_str(), written_at(name).unwrap_or(self.step_span())));
        let generated = link.iter().filter(|link| link.to.generated).flat_map(|link| &link.to.columns);
        let history = HISTORY_COLUMNS
            .into_iter()
            .filter(|_| mode == Mode::History)
            .chain(generated.map(|(name, ..)| name.as_str()));
        let added =
            history.map(|name| (name, self.step_span())).chain(target.id.iter().map(|id| (id.text.as_str(), id.span)));
        let names: Vec<(&str, Span)> = own.chain(added).collect();
        if names.is_empty() {
            return self.refuse(
                Diagnostic::error(Code::Syntax, format!("the target `{}` has no field to write", self.step_name()))
                    .label(self.step_span(), "its records have no value of their own")
                    .help("list `fields`, or give it an `id`"),
            );
        }
        let too_long = names
            .iter()
            .copied()
            .chain([(table.name.as_str(), target.destination.span)])
            .filter(|(name, _)| name.len() > MAX_NAME_BYTES);
        let too_long = self.each(too_long.collect::<Vec<_>>(), |this, (name, span)| {
            this.refuse::<()>(
                Diagnostic::error(
                    Code::NameCollision,
                    format!("the name `{name}` is longer than {MAX_NAME_BYTES} bytes"),
                )
                .label(span, "Postgres would cut it")
                .help("choose a shorter name, in `fields` or `table`"),
            )
        });
        self.refuse_colliding(&names).and(too_long.map(drop))
    }

    pub(super) fn refuse_colliding(&mut self, names: &[(&str, Span)]) -> Resolved<()> {
        let mut seen = HashSet::new();
        let twice: Vec<_> = names.iter().filter(|(name, _)| !seen.insert(name.to_lowercase())).collect();
        self.each(twice, |this, (name, span)| {
            if this
                .diagnostics()
                .any(|known| known.code == Code::NameCollision && known.labels.iter().any(|(at, _)| at == span))
            {
                return Err(Reported);
            }
            this.refuse(
                Diagnostic::error(
                    Code::NameCollision,
                    format!("two columns of `{}` would be named `{name}`", this.step_name()),
                )
                .label(*span, "one value would overwrite the other")
                .help("list `fields` and name one of them otherwise, or leave it out with `except`"),
            )
        })
        .map(|_: Vec<()>| ())
    }

    pub(super) fn refuse_shared_destination(&mut self, target: &Target) {
        let same = |other: &&Target| match (&other.destination.value, &target.destination.value) {
            (Destination::Table(a), Destination::Table(b)) => {
                let schema = |name: &TableName| {
                    name.schema.clone().filter(|schema| !matches!(schema.as_str(), "public" | "main"))
                };
                same_letters(&a.name, &b.name) && schema(a) == schema(b)
            }
            (Destination::File { path: a, .. }, Destination::File { path: b, .. }) => {
                let parts =
                    |path: &Path| path.components().filter(|part| *part != Component::CurDir).collect::<PathBuf>();
                parts(a) == parts(b)
            }
            _ => false,
        };
        let flow = self.flow();
        if let Some(earlier) =
            flow.targets.iter().take_while(|other| other.reading.name.span != target.reading.name.span).find(same)
        {
            self.report(
                Diagnostic::error(
                    Code::NameCollision,
                    format!(
                        "`{}` and `{}` write to the same place",
                        earlier.reading.name.text, target.reading.name.text
                    ),
                )
                .label(target.destination.span, "their order would decide the result")
                .label(earlier.destination.span, "written here already")
                .help("bring the records together with a `union` step, and write that"),
            );
        }
    }
}
