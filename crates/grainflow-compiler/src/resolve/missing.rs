//! Names that lead nowhere, and where the field that was meant may lie.

use std::sync::Arc;

use super::fixes::spelled;
use super::level::Level;
use super::names::Found;
use super::record::{Kind, Member, Reach};
use super::sets::unknown;
use super::{Reported, Resolver};
use crate::diagnostic::Diagnostic;
use crate::syntax::{Name, Path};

impl Resolver {
    /// The first name of a path is neither a field in reach nor a set.
    pub(super) fn unknown_bare(&mut self, here: &Arc<Level>, path: &Path) -> Reported {
        let (name, qualified) = (&path.names[0], path.names.len() > 1);
        let members: Vec<&Member> = here.in_reach().flat_map(|level| &level.record.members).collect();
        let flow = self.flow();
        let sets =
            flow.sources.iter().map(|source| &source.name).chain(flow.steps.iter().map(|step| &step.reading.name));
        let listed = members.iter().filter(|member| member.reach != Reach::BuiltIn).map(|member| &*member.name);
        let known: Vec<&str> = listed.chain(sets.filter(|_| qualified).map(|set| set.text.as_str())).collect();
        let kind = if qualified { "field or set".to_owned() } else { format!("field of `{}`", here.path) };
        let diagnostic = unknown(name, &kind, &known);
        let bare = Diagnostic { helps: Vec::new(), ..diagnostic.clone() };

        let flattened = path.names.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join("_");
        self.report(if qualified && here.record.named(&flattened).is_some() {
            bare.fix(format!("the records of `{}` are flat", here.path), vec![(path.span, spelled(&flattened))])
        } else if let Some(holder) = self.holder_of(name, here, &members) {
            bare.fix(format!("it lies in `{holder}`"), vec![(name.span.before(), format!("{holder}."))])
        } else if let Some(reason) = lacks_built_in(name) {
            bare.note(reason).help("to number records, use `row_number() over ()`; to tell them apart, a `key`")
        } else if let Some(shaped) = dropped_by(name, here) {
            bare.help(format!("the `fields` of `{shaped}` leave it out; add it there"))
        } else if name.quoted && !qualified {
            diagnostic.note(format!("double quotes make a name; a text is written '{}'", name.text))
        } else {
            diagnostic
        })
    }

    /// The last of `names` is not in what the others lead to.
    pub(super) fn unknown_within(&mut self, found: &Found, names: &[Name]) -> Reported {
        let [first, .., name] = names else { return Reported };
        let known: Vec<&str> = found.record().iter().flat_map(|record| record.own()).map(|own| &*own.name).collect();
        let owner = self.text(first.span.to(names[names.len() - 2].span));
        self.report(unknown(name, &format!("field of `{owner}`"), &known))
    }

    /// A single instance, a collection or a step on these records that has a field of this name.
    fn holder_of(&self, name: &Name, here: &Arc<Level>, members: &[&Member]) -> Option<String> {
        let inside = members.iter().find(|member| match &member.kind {
            Kind::One(record) => record.member(name).is_some(),
            Kind::Many(collection) => collection.record.member(name).is_some(),
            _ => false,
        });
        let beside = || {
            let steps = self.reading.node_weights().filter(|about| !matches!(about.kind, "source" | "target"));
            let adds_it = |step: &&Arc<Level>| {
                here.outward().any(|own| own.id == step.id) && step.record.own().any(|own| name.means(&own.name))
            };
            steps.filter_map(|about| about.level.as_ref()).find(adds_it).map(|step| step.path.clone())
        };
        inside.map(|member| spelled(&member.name)).or_else(beside)
    }
}

fn lacks_built_in(name: &Name) -> Option<&'static str> {
    match name.text.to_lowercase().as_str() {
        "_index" => Some("the rows of tables and queries have no `_index`, nor have the flat records of a step"),
        "_file" | "_line" => Some("only records that come straight from a file have `_file` and `_line`"),
        _ => None,
    }
}

/// The step whose `fields` left out a field that it read, or that enclosed its records.
fn dropped_by<'a>(name: &Name, here: &'a Arc<Level>) -> Option<&'a str> {
    let shaped = here.in_reach().last().filter(|level| level.sealed)?;
    let read = shaped.record.inputs.iter().map(|(_, input)| input);
    let mut records = read.chain(shaped.outward().skip(1).map(|outer| &outer.record));
    records.any(|record| record.member(name).is_some()).then_some(&shaped.path)
}
