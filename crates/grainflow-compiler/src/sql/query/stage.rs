//! Staging tables: one for each collection that is used, with only the columns that are.

use grainflow_types::{Content, FieldPath, Layout, ReadPlan, StageColumn, StageTable};

use super::Queries;
use super::relation::{Field, Relation};
use crate::graph::{NodeId, Op, ScanSource, StagedSource};
use crate::script::{Action, Dialect, Statement};
use crate::sql::expr::{computed_type, stored_type};
use crate::sql::layout::lay_out;
use crate::sql::names::Names;
use crate::sql::template::identifier;

impl Queries<'_> {
    pub fn stage_sources(&mut self) {
        let scans = self.scans();
        for (index, source) in self.program.sources.iter().enumerate() {
            let mut used: Vec<(&Option<FieldPath>, NodeId)> = Vec::new();
            for (node, scan) in &scans {
                if let ScanSource::Staged { source, node: path, .. } = &scan.source {
                    used.extend((*source == index).then_some((path, *node)));
                }
            }
            if used.is_empty() {
                continue;
            }
            used.retain(|(path, _)| path.is_some());
            used.sort();
            let mut nodes: Vec<NodeId> = used.into_iter().map(|(_, node)| node).collect();
            let tables = nodes.iter().filter_map(|node| self.staging_table(source, *node)).collect();
            let rejected = source.keeps_rejected.then(|| self.staging_table(source, source.rejected)).flatten();
            nodes.extend(rejected.as_ref().map(|_| source.rejected));

            let step = self.graph.step(source.step);
            let plan = ReadPlan { source: source.spec.clone(), tables, rejected, required: source.required.clone() };
            self.push(Statement {
                comment: format!("Read `{}`.", step.name),
                span: Some(step.span),
                action: Action::Stage(Box::new(plan)),
            });
            for table in nodes.iter().filter_map(|node| self.tables.get(node).cloned()).collect::<Vec<_>>() {
                self.analyze(&table.table.name, &table);
            }
        }
    }

    /// Creates the table that a scan reads.
    fn staging_table(&mut self, source: &StagedSource, node: NodeId) -> Option<StageTable> {
        let Op::Scan(scan) = self.graph.op(node) else { return None };
        let ScanSource::Staged { node: path, columns, .. } = &scan.source else { return None };
        let step = self.graph.step(source.step);
        let inner = path.as_ref().map_or(vec!["rejected"], |path| names_along(&source.spec.layout, path));
        let spelled = [&[step.name.as_str()], &inner[..]].concat();
        let name = self.names.fresh(&format!("stage_{}", spelled.join("_").replace('.', "_")));

        let wanted = self.needs.of(node);
        let kept = columns
            .iter()
            .filter(|(column, content)| wanted.contains(*column) || (wanted.is_empty() && *content == Content::Row));
        let mut names = Names::for_columns();
        let (mut fields, mut staged, mut declared) = (Vec::new(), Vec::new(), Vec::new());
        for (column, content) in kept {
            let (name, ty) = (names.fresh(&self.graph.column(*column).name), self.graph.column(*column).ty);
            let key = if *content == Content::Row && self.dialect == Dialect::Sqlite { " PRIMARY KEY" } else { "" };
            // Citus places tables side by side only if they are distributed by one collation.
            let distributes = self.spread.on_workers(node).is_some_and(|sharded| sharded.by.contains(column));
            let declared_type = if distributes { stored_type } else { computed_type }(self.dialect, ty);
            declared.push(format!("{} {declared_type}{key}", identifier(&name)));
            fields.push((*column, Field::plain(name.clone(), true)));
            staged.push(StageColumn { name, ty, content: content.clone() });
        }
        let (kind, life) =
            if self.spread.on_workers(node).is_some() { ("UNLOGGED", "") } else { ("TEMP", self.until_commit(&name)) };
        let create = format!("CREATE {kind} TABLE {} ({}){life}", identifier(&name), declared.join(", "));
        self.execute(lay_out(&create), format!("One row per {}.", spelled.join(".")), Some(step.span));
        let alias = spelled.last().map_or(name.clone(), |last| last.replace('.', "_"));
        let relation = Relation { alias, ..Relation::named(&name, fields).into_temporary() };
        self.distribute(node, &relation);
        self.tables.insert(node, relation);
        Some(StageTable { name, node: path.clone().unwrap_or_default(), columns: staged })
    }
}

fn names_along<'a>(mut layout: &'a Layout, path: &[usize]) -> Vec<&'a str> {
    let mut names = Vec::new();
    for field in path.iter().map_while(|index| {
        layout.fields.get(*index).inspect(|field| layout = field.node().map_or(layout, |node| &node.layout))
    }) {
        names.push(field.name.as_str());
    }
    names
}
