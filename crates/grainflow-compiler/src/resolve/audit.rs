//! A program that selects every column of some sets, beside what the prover claims of them.

use std::sync::Arc;

use super::Resolver;
use super::claims::columns;
use super::level::Level;
use super::record::{Kind, Record};
use crate::audit::{ClaimedDependency, ClaimedField, Claims};
use crate::diagnostic::{Diagnostic, Files};
use crate::graph::{ColumnId, Output, Program, Selection};
use crate::syntax::Path;

impl Resolver {
    /// `files` holds the text of `sets`.
    pub fn audit(&mut self, files: &Files, sets: &[Path]) -> Result<(Program, Vec<Claims>), Box<Diagnostic>> {
        let (mut outputs, mut claims) = (Vec::new(), Vec::new());
        for set in sets {
            self.asking(files, set, |this, level| {
                let all: Vec<ColumnId> = this.graph.columns_of(level.node).iter().collect();
                let shown = all.iter().enumerate().map(|(place, column)| (format!("c{place}"), *column)).collect();
                let order = this.sort_keys(level.node, &[], &level.order);
                outputs.push(Output::Rows(Selection { order, ..Selection::new(level.node, this.step(), shown) }));
                claims.push(this.claims_of(&level, &all));
                Ok(())
            })?;
        }
        let sources = self.program.sources.clone();
        Ok((
            Program {
                on_database: self.program.on_database,
                graph: self.graph.clone(),
                sources,
                checks: Vec::new(),
                outputs,
            },
            claims,
        ))
    }

    fn claims_of(&self, level: &Arc<Level>, all: &[ColumnId]) -> Claims {
        let facts = self.prover.facts(level.node);
        let place = |column: &ColumnId| all.iter().position(|known| known == column);
        let places = |columns: &[ColumnId]| columns.iter().map(place).collect::<Option<Vec<_>>>();
        let dependency = |from: &[ColumnId], when: &[ColumnId]| {
            let closure = facts.closure(from, when);
            let to = (!closure.is_key).then(|| (0..all.len()).filter(|at| closure.contains(all[*at])).collect());
            Some(ClaimedDependency { from: places(from)?, when: places(when)?, to })
        };
        let key = |from: &[ColumnId], when: &[ColumnId]| {
            Some(ClaimedDependency { from: places(from)?, when: places(when)?, to: None })
        };
        let mut dependencies: Vec<_> = facts.determinants().filter_map(|(from, when)| dependency(from, when)).collect();
        let alone = all.iter().map(std::slice::from_ref);
        dependencies.extend(alone.flat_map(|column| [dependency(column, &[]), dependency(column, column)]).flatten());
        dependencies.extend([&facts.key, &level.identity].into_iter().filter_map(|from| key(from, &[])));
        dependencies.extend(level.one_row.then(|| key(&[], &[])).flatten());
        dependencies.extend(self.visible_keys(level).iter().map(columns).filter_map(|from| key(&from, &from)));

        let filled = |present: &[ColumnId]| facts.not_null_given(present).iter().filter_map(|id| place(&id)).collect();
        let mut not_null = vec![(None, filled(&[])), (None, level.identity.iter().filter_map(place).collect())];
        not_null.extend(all.iter().enumerate().map(|(at, column)| (Some(at), filled(&[*column]))));

        let field = |(name, column): (String, ColumnId)| {
            let repeats = self.prover.homes(column).repeating(facts, &[]).is_some();
            Some(ClaimedField { name, column: place(&column)?, repeats })
        };
        let fields = level.in_reach().flat_map(|level| values(&level.record)).filter_map(field).collect();
        let columns = all.iter().map(|column| self.graph.column(*column).name.clone()).collect();
        Claims { columns, fields, dependencies, not_null }
    }
}

fn values(record: &Record) -> Vec<(String, ColumnId)> {
    let each = record.members.iter().flat_map(|member| match &member.kind {
        Kind::Value(column) => vec![(member.name.to_string(), *column)],
        Kind::One(inner) => {
            values(inner).into_iter().map(|(name, id)| (format!("{}.{name}", member.name), id)).collect()
        }
        _ => Vec::new(),
    });
    each.collect()
}
