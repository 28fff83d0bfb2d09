//! `from`: the rows that a step or a target reads, as written or as its references imply.

use std::sync::Arc;

use grainflow_types::Code;

use super::cursor::Cursor;
use super::expression::{operands, paths};
use super::level::Level;
use super::{Resolved, Resolver};
use crate::diagnostic::Diagnostic;
use crate::syntax::{Expr, ExprKind, Path, Reading, Shape};

impl Resolver {
    /// A cursor on what is read. `exprs` are the operation's own; `other` is its second set.
    pub(super) fn open_reading(
        &mut self,
        reading: &Reading,
        exprs: Vec<&Expr>,
        other: Option<&Path>,
    ) -> Resolved<Cursor> {
        let level = match &reading.from {
            Some(from) => self.set(from, "from")?,
            None => self.infer_from(reading, exprs, other)?,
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
        mut exprs: Vec<&'a Expr>,
        other: Option<&Path>,
    ) -> Resolved<Arc<Level>> {
        if let Shape::Fields(entries) = &reading.shape {
            exprs.extend(entries.iter().map(|entry| &entry.expr));
        }
        let qualified = |path: &&Path| {
            let of_other =
                other.is_some_and(|other| other.names.iter().zip(&path.names).all(|(a, b)| b.means(&a.text)));
            let set = self.declared(&path.names[0]).is_some_and(|declared| !self.is_current(declared));
            path.names.len() > 1 && !of_other && (set || self.is_broken(&path.names[0]))
        };
        let mut named: Vec<&Path> = exprs.iter().flat_map(|expr| paths(expr)).filter(qualified).collect();
        let only_in_aggregates = named.is_empty();
        if only_in_aggregates {
            named = exprs.iter().flat_map(|expr| every_path(expr)).filter(qualified).collect();
        }
        let levels = self.each(&named, |this, path| this.find_from_top(path).map(|found| found.level))?;
        let levels = levels.into_iter().map(|level| {
            let set = level.outward().find(|level| !level.in_tree).filter(|_| only_in_aggregates).cloned();
            set.unwrap_or(level)
        });
        // Of several steps on the same records, the latest set is the likeliest to be meant.
        let mut best: Option<(Arc<Level>, &Path)> = None;
        for (level, path) in levels.zip(named) {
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
        let reader = petgraph::graph::NodeIndex::new(self.step().0);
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
