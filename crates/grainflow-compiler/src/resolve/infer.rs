//! `from`: the rows that a step or a target reads, as written or as its references imply.

use std::sync::Arc;

use grainflow_types::Code;
use petgraph::graph::NodeIndex;

use super::cursor::Cursor;
use super::expression::{operands, paths};
use super::level::Level;
use super::{Resolved, Resolver};
use crate::diagnostic::Diagnostic;
use crate::syntax::{Expr, ExprKind, Path, Reading, Shape};

/// The references in an operation's own expressions.
#[derive(Default)]
pub struct Named<'a> {
    /// Those outside any aggregate.
    pub plain: Vec<&'a Path>,
    /// What an `aggregate` step runs over, which says what it reads if nothing else does.
    pub gathered: Vec<&'a Path>,
    /// All of them.
    every: Vec<&'a Path>,
}

impl<'a> Named<'a> {
    pub fn of(exprs: impl IntoIterator<Item = &'a Expr>) -> Named<'a> {
        let mut named = Named::default();
        exprs.into_iter().for_each(|expr| named.add(expr));
        named
    }

    fn add(&mut self, expr: &'a Expr) {
        self.plain.extend(paths(expr));
        self.every.extend(every_path(expr));
    }
}

impl Resolver {
    /// A cursor on what is read. `other` is the operation's second set.
    pub(super) fn open_reading(&mut self, reading: &Reading, named: Named, other: Option<&Path>) -> Resolved<Cursor> {
        let level = match &reading.from {
            Some(from) => self.set(from, "from")?,
            None => self.infer_from(reading, named, other)?,
        };
        let padded = reading.keep_empty && level.in_tree;
        let level = if padded { self.keep_empty(&level) } else { level };
        let mut cursor = Cursor::new(level);
        cursor.padded = padded;
        Ok(cursor)
    }

    /// The set that the references name, at the deepest collection among them.
    fn infer_from<'a>(
        &mut self,
        reading: &'a Reading,
        mut named: Named<'a>,
        other: Option<&Path>,
    ) -> Resolved<Arc<Level>> {
        if let Shape::Fields(entries) = &reading.shape {
            entries.iter().for_each(|entry| named.add(&entry.expr));
        }
        let qualified = |path: &&Path| {
            let of_other =
                other.is_some_and(|other| other.names.iter().zip(&path.names).all(|(a, b)| b.means(&a.text)));
            let set = self.declared(&path.names[0]).is_some_and(|declared| !self.is_current(declared));
            path.names.len() > 1 && !of_other && (set || self.is_broken(&path.names[0]))
        };
        let [plain, gathered, every] = [named.plain, named.gathered, named.every]
            .map(|paths| paths.into_iter().filter(qualified).collect::<Vec<_>>());
        let only_in_aggregates = plain.is_empty() && gathered.is_empty();
        let named = [plain, gathered, every].into_iter().find(|paths| !paths.is_empty()).unwrap_or_default();
        let levels = self.each(&named, |this, path| {
            let level = this.find_from_top(path)?.level;
            let level = level.single_of.clone().unwrap_or(level);
            Ok(level.outward().find(|level| !(level.in_tree && only_in_aggregates)).unwrap_or(&level).clone())
        })?;
        // Of several steps on the same records, the latest set is the likeliest to be meant.
        let mut best: Option<(Arc<Level>, &Path)> = None;
        for (level, path) in levels.into_iter().zip(named) {
            let rank = |level: &Arc<Level>| (!level.one_row, level.outward().count());
            let later = |known: &Level| known.id != level.id && self.levels.comes_from(level.id, known.id);
            if best
                .as_ref()
                .is_none_or(|(known, _)| rank(&level) > rank(known) || (rank(&level) == rank(known) && later(known)))
            {
                best = Some((level, path));
            }
        }
        let Some((level, path)) = best else {
            let first = self.flow().sources.first().map_or("SET".to_owned(), |source| source.name.text.clone());
            return self.refuse(
                Diagnostic::error(Code::Syntax, format!("`{}` does not say what it reads", reading.name.text))
                    .label(reading.name.span, "this has no `from`, and no reference that names a set")
                    .fix("name the set", self.add_option(&format!("from: {first}"))),
            );
        };
        self.note_inferred(&level, path);
        Ok(level)
    }

    fn note_inferred(&mut self, level: &Arc<Level>, path: &Path) {
        let grain = self.grain_of(level);
        let reader = NodeIndex::new(self.step().0);
        let mut edges = self.reading.neighbors(reader).detach();
        while let Some(edge) = edges.next_edge(&self.reading) {
            let read = &mut self.reading[edge];
            if read.path.split('.').next().is_some_and(|set| path.names[0].means(set)) {
                (read.role, read.path, read.grain, read.inferred) =
                    ("from".to_owned(), level.path.clone(), Some(grain), true);
                return;
            }
        }
    }
}

pub fn every_path(expr: &Expr) -> Vec<&Path> {
    match &expr.kind {
        ExprKind::Path(path) => vec![path],
        _ => operands(expr).into_iter().flat_map(every_path).collect(),
    }
}
