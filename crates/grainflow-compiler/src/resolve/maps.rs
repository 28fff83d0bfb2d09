//! Which references are legal: those with at most one value for the row that reads them.

use std::sync::Arc;

use grainflow_types::Code;
use petgraph::graph::NodeIndex;
use petgraph::visit::EdgeRef;

use super::level::Level;
use super::{Resolved, Resolver};
use crate::diagnostic::Diagnostic;
use crate::plan::PlanInput;
use crate::syntax::Path;

/// Where a level lies, seen from the rows that read it.
pub enum Lies {
    /// It is the rows' own level, or encloses it.
    Around,
    /// In a collection below the rows.
    Below,
    /// In a collection of this enclosing record that is neither above nor below the rows.
    Beside(Arc<Level>),
    Elsewhere,
}

pub fn lies(level: &Arc<Level>, here: &Arc<Level>) -> Lies {
    let (theirs, ours) = (level.chain(), here.chain());
    let common = theirs.iter().zip(&ours).take_while(|(a, b)| a.id == b.id).count();
    if common == theirs.len() {
        Lies::Around
    } else if common == 0 || theirs[common..].iter().any(|level| !level.in_tree) {
        Lies::Elsewhere
    } else if common == ours.len() {
        Lies::Below
    } else {
        Lies::Beside(theirs[common - 1].clone())
    }
}

impl Resolver {
    /// Refuses a reference that could have several values for one row at `here`.
    pub(super) fn require_one_value(&mut self, here: &Arc<Level>, level: &Arc<Level>, path: &Path) -> Resolved<()> {
        let diagnostic = match lies(level, here) {
            Lies::Around => return Ok(()),
            Lies::Below => self.inside_collection(here, level, path),
            Lies::Beside(owner) if !goes_around(here, level, &owner) => {
                self.sibling_collections(here, level, &owner, path)
            }
            Lies::Beside(_) | Lies::Elsewhere => self.mixed_sets(here, level, path),
        };
        self.mark_illegal(path);
        self.refuse(diagnostic)
    }

    fn mixed_sets(&self, here: &Arc<Level>, level: &Arc<Level>, path: &Path) -> Diagnostic {
        let spelled = self.text(path.span);
        let diagnostic = Diagnostic::error(
            Code::MixedSets,
            format!("`{spelled}` belongs to `{}`, but the rows here are those of `{}`", level.path, here.path),
        )
        .label(path.span, format!("a field of `{}`", level.path))
        .label(here.span, format!("the rows come from `{}`", here.path));
        let field = &path.names[path.names.len() - 1];
        let carrier =
            here.outward().find(|own| self.levels.comes_from(own.id, level.id) && own.record.member(field).is_some());
        let read = |own: &&Arc<Level>| {
            own.record.inputs.iter().any(|(input, _)| input.last().is_some_and(|last| path.names[0].means(last)))
        };
        match (here.outward().find(read), carrier) {
            (_, Some(own)) if own.record.member(field).and_then(|member| member.column()).is_some() => diagnostic.fix(
                format!("take the field as it comes through `{}`", own.path),
                vec![(path.span, format!("{}.{}", own.path, self.text(field.span)))],
            ),
            (Some(own), _) => diagnostic.fix(
                format!("take the field as `{}` read it", own.path),
                vec![(path.span.before(), format!("{}.", own.path))],
            ),
            _ if !level.in_tree && level.outward().skip(1).any(|outer| outer.id == here.id) => diagnostic.help(
                format!("to keep its records within each `{0}`, give `{1}` the `scope: {0}`", here.path, level.path),
            ),
            _ if self.levels.comes_from(here.id, level.id) => diagnostic.help(format!(
                "let the steps that lead to `{}` read `from: {}`, so that the field comes through them",
                here.path, level.path
            )),
            _ => diagnostic.note("two sets have no row in common by themselves").help(format!(
                "bring them together first: `lookup: {0}` or `join: {0}` with `on`, or `union` or `merge`",
                level.path
            )),
        }
    }

    fn inside_collection(&self, here: &Arc<Level>, level: &Arc<Level>, path: &Path) -> Diagnostic {
        let spelled = self.text(path.span);
        let diagnostic = Diagnostic::error(
            Code::InsideCollection,
            format!("`{spelled}` can have many values for one row of `{}`", here.path),
        )
        .label(path.span, format!("this lies in the collection `{}`", level.path))
        .label(level.span, "any number per parent");
        let from =
            self.current_reading().and_then(|reading| reading.from).map(|from| vec![(from.span, level.path.clone())]);
        diagnostic.fix(format!("for one row per `{}`, read from there", level.path), from.unwrap_or_default()).fix(
            "for one value per row, use an aggregate such as `sum`, `count` or `first`",
            self.wrap_in("first", path),
        )
    }

    fn sibling_collections(&self, here: &Arc<Level>, level: &Arc<Level>, owner: &Level, path: &Path) -> Diagnostic {
        let (ours, theirs) = (&here.path, &level.path);
        let name = self.unused_name(&format!("first_{}", theirs.rsplit('.').next().unwrap_or(theirs)));
        let rest =
            path.names.iter().rposition(|name| level.collection.as_ref().is_some_and(|known| name.means(&known.name)));
        let rest = path.names.get(rest.map_or(1, |place| place + 1)).map(|first| self.text(first.span.to(path.span)));
        let mut edits = self.add_step(&name, &format!("from: {theirs}, scope: {}, flower: first", owner.path));
        edits.push((path.span, format!("{name}.{}", rest.unwrap_or_default())));
        Diagnostic::error(Code::SiblingCollections, format!("`{theirs}` and `{ours}` are sibling collections"))
            .label(path.span, format!("N of these and M of `{ours}` would make N×M rows"))
            .label(level.span, format!("any number per `{}`", owner.path))
            .fix(format!("pick one of them per `{}` with a scoped `flower`", owner.path), edits)
            .fix("or sum them up with an aggregate such as `sum`, `count` or `max`", self.wrap_in("max", path))
    }

    fn mark_illegal(&mut self, path: &Path) {
        let reader = NodeIndex::new(self.step().0);
        let named = |input: &PlanInput| input.path.split('.').next().is_some_and(|set| path.names[0].means(set));
        let edges: Vec<_> = self.reading.edges(reader).map(|edge| (edge.id(), named(edge.weight()))).collect();
        if let Some((edge, _)) = edges.iter().find(|(_, named)| *named).or(edges.last()) {
            self.reading[*edge].illegal = true;
        }
    }
}

/// Whether the reference reaches the very collection that a step took the rows from.
fn goes_around(here: &Arc<Level>, level: &Arc<Level>, owner: &Level) -> bool {
    let branch = |from: &Arc<Level>| {
        let below = from.outward().find(|level| level.parent.as_ref().is_some_and(|parent| parent.id == owner.id))?;
        below.collection.as_ref().map(|collection| collection.id)
    };
    branch(here).is_some() && branch(here) == branch(level)
}
