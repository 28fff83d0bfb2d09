//! Turns what a guard found, and what an engine said, into messages in the flow's own words.

use grainflow_compiler::script::{Effect, Guard, Hazard};
use grainflow_compiler::sql::raise;
use grainflow_compiler::{Files, Span};
use grainflow_types::{Code, Failure, Type, Value};

use crate::driver::{Fault, Kind};
use crate::row::Raw;

/// A longer value is cut in a message.
const SHOWN_CHARACTERS: usize = 120;

/// What is known of the statement that failed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Context<'a> {
    pub comment: &'a str,
    pub hazards: &'a [Hazard],
    pub effect: Option<Effect>,
}

/// `file:line` of a place in the flow.
pub(crate) fn place(files: &Files, span: Span) -> String {
    let (file, line, _) = files.locate(span);
    format!("{file}:{line}")
}

/// One row that a guard found, such as `sku = 'pen' (2 times)`.
pub(crate) fn offender(guard: &Guard, row: &[Raw]) -> String {
    let named = |((label, ty), raw): (&(String, Type), &Raw)| {
        // What a guard finds may well not be of its type.
        let value = raw.value(*ty, guard.stored).unwrap_or_else(|_| Value::Text(raw.to_string()));
        if label.is_empty() { shown(&value) } else { format!("{label} = {}", shown(&value)) }
    };
    let values = guard.columns.iter().zip(row).map(named).collect::<Vec<_>>().join(", ");
    match row.get(guard.columns.len()).filter(|_| guard.counted).map(Raw::to_string).as_deref() {
        None => values,
        Some("1") if values.is_empty() => "1 row".to_owned(),
        Some(count) if values.is_empty() => format!("{count} rows"),
        Some("1") => format!("{values} (once)"),
        Some(count) => format!("{values} ({count} times)"),
    }
}

pub(crate) fn broken_guard(guard: &Guard, offenders: Vec<String>) -> Failure {
    Failure {
        notes: offenders.into_iter().filter(|offender| !offender.is_empty()).collect(),
        help: Some(guard.help.clone()).filter(|help| !help.is_empty()),
        ..Failure::new(guard.code, &guard.message)
    }
}

fn shown(value: &Value) -> String {
    let Value::Text(text) = value else { return value.to_string() };
    let mut shown = String::new();
    for character in text.chars().take(SHOWN_CHARACTERS) {
        if character.is_control() { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    let cut = if text.chars().nth(SHOWN_CHARACTERS).is_some() { "…" } else { "" };
    format!("'{shown}{cut}'")
}

impl Fault {
    pub(crate) fn explain(self, context: Context, files: &Files) -> Failure {
        let (kind, message, notes) = match self {
            Fault::Explained(failure) => return failure,
            Fault::Engine { kind, message, notes } => (kind, message, notes),
        };
        if let Some(failure) = raise::parse(&message) {
            return failure;
        }
        let (code, help) = verdict(kind, context.effect);
        let mut failure = Failure { notes, help: help.map(str::to_owned), ..Failure::new(code, message) };
        let mut sites = Vec::new();
        for hazard in context.hazards.iter().filter(|hazard| kind == Kind::Value(hazard.code)) {
            if !sites.contains(&&hazard.site) {
                sites.push(&hazard.site);
            }
        }
        let fields: Vec<_> = sites.iter().map(|site| format!("`{}` of `{}`", site.field, site.step)).collect();
        match sites.first() {
            Some(site) => {
                failure.message = format!("{} in {}", failure.message, fields.join(" or "));
                failure.at(place(files, site.span))
            }
            None if context.comment.is_empty() => failure,
            None => failure.note(format!("in the statement: {}", context.comment)),
        }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Failure {
        fault.explain(Context::default(), &Files::default())
    }
}

fn verdict(kind: Kind, effect: Option<Effect>) -> (Code, Option<&'static str>) {
    let (code, help) = match kind {
        Kind::Unique => (
            Code::DuplicateKey,
            "the table holds these values once only: `dedup` the records, or use `mode: upsert` with them as `key`",
        ),
        Kind::NotNull => {
            (Code::BadValue, "the column takes no NULL: give it a value with `coalesce`, or `filter` out such records")
        }
        Kind::ForeignKey if effect == Some(Effect::Deleted) => (
            Code::UnsafeDelete,
            "another table refers to a row that would be deleted: delete its rows first, or use `mode: upsert`",
        ),
        Kind::ForeignKey => {
            (Code::NoMatch, "a row refers to one that is not there: load that one first, or `lookup` it to see which")
        }
        Kind::Check | Kind::Trigger => (
            Code::RuleFailed,
            "the table's own rule refuses a row: mend the data, or set such records aside with `validate`",
        ),
        Kind::Exclusion => (
            Code::Conflict,
            "the table does not let these rows stand together: mend the data, or `filter` out one of them",
        ),
        Kind::Value(code) => return (code, raise::help(code)),
        Kind::TooLarge => {
            (Code::TooLarge, "this is past a limit of the database: use fewer or shorter fields, or split the flow")
        }
        Kind::Full => (Code::Database, "make room, for temporary files too, and run the flow again"),
        Kind::Contention => (Code::Database, "another transaction was in the way: run the flow again"),
        Kind::Disconnected => (Code::Database, "run the flow again when the server is back"),
        Kind::Other => return (Code::Database, None),
    };
    (code, Some(help))
}
