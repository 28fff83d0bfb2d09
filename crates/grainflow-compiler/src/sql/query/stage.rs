//! Staging tables: one for each collection that is used, with only the columns that are.

use grainflow_types::{Content, FieldPath, Layout, ReadPlan, StageColumn, StageTable};

use super::Queries;
use super::relation::{Field, Relation};
use crate::catalog::TableName;
use crate::graph::{ColumnId, NodeId, Op, Scan, ScanSource, Share, StagedSource, TableTarget};
use crate::script::{Action, Dialect, Execute, Stage, Statement, Straight};
use crate::sql::expr::{computed_type, stored_type};
use crate::sql::layout::lay_out;
use crate::sql::names::Names;
use crate::sql::template::identifier;

impl<'a> Queries<'a> {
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
            let straight = nodes.iter().enumerate().filter_map(|(table, node)| {
                Some(Straight { table, target: self.straight_target(*node)?.1.name.clone(), insert: None })
            });
            let straight: Vec<Straight> = straight.collect();
            let tables: Vec<StageTable> = nodes.iter().filter_map(|node| self.staging_table(source, *node)).collect();
            nodes.retain(|node| self.straight_target(*node).is_none());
            let rejected = source.keeps_rejected.then(|| self.staging_table(source, source.rejected)).flatten();
            nodes.extend(rejected.as_ref().map(|_| source.rejected));

            let step = self.graph.step(source.step);
            let plan = ReadPlan { source: source.spec.clone(), tables, rejected, required: source.required.clone() };
            let comment = format!("Read `{}`.", step.name);
            self.push(Statement {
                comment,
                span: Some(step.span),
                action: Action::Stage(Box::new(Stage { plan, straight })),
            });
            for table in nodes.iter().filter_map(|node| self.tables.get(node).cloned()).collect::<Vec<_>>() {
                self.analyze(&table.table.name, &table);
            }
        }
    }

    /// The table targets that take their rows while a file is read.
    pub fn straight_targets(&self) -> Vec<usize> {
        self.scans().into_iter().filter_map(|(node, _)| Some(self.straight_target(node)?.0)).collect()
    }

    /// Lets the reader run the insert of such a target, which is among the statements from `first` on.
    pub fn insert_early(&mut self, target: usize, first: usize) {
        let Some(name) = self.program.tables().nth(target).map(|table| &table.target.name) else { return };
        let insert = self.statements[first..].iter().find_map(|statement| match &statement.action {
            Action::Execute(Execute { sql, counts: Some(_), .. }) => Some(sql.text.clone()),
            _ => None,
        });
        for Statement { action, comment, .. } in &mut self.statements[..first] {
            let Action::Stage(stage) = action else { continue };
            for straight in stage.straight.iter_mut().filter(|straight| straight.target == *name) {
                let table = &stage.plan.tables[straight.table].name;
                *comment += &match insert {
                    Some(_) => format!("\n`run` empties {table} into `{name}` as it reads, by the insert below."),
                    None => format!("\nIts rows go straight into `{name}`."),
                };
                straight.insert.clone_from(&insert);
            }
        }
    }

    fn straight_target(&self, node: NodeId) -> Option<(usize, &'a TableTarget)> {
        let Op::Scan(Scan { source: ScanSource::Staged { share: Share::Target(index), .. }, .. }) = self.graph.op(node)
        else {
            return None;
        };
        Some((*index, &self.program.tables().nth(*index)?.target))
    }

    /// The new target itself, which has a column for each of the scan's.
    fn target_as_table(&mut self, node: NodeId, target: &TableTarget, columns: &[(ColumnId, Content)]) -> StageTable {
        let pairs = || target.columns.iter().zip(columns);
        let fields = pairs().map(|(own, (column, _))| (*column, Field::plain(own.name.clone(), true)));
        let relation = Relation { table: target.table.clone(), ..Relation::named(&target.table.name, fields) };
        self.tables.insert(node, relation);
        let staged = pairs().map(|(own, (_, content))| StageColumn {
            name: own.name.clone(),
            ty: own.ty,
            content: content.clone(),
        });
        let TableName { schema, name } = target.table.clone();
        StageTable { schema, name, columns: staged.collect(), ..StageTable::default() }
    }

    /// Creates the table that a scan reads.
    fn staging_table(&mut self, source: &StagedSource, node: NodeId) -> Option<StageTable> {
        let Op::Scan(scan) = self.graph.op(node) else { return None };
        let ScanSource::Staged { node: path, columns, share, .. } = &scan.source else { return None };
        let target = self.straight_target(node).map(|(_, target)| target);
        if let Some(target) = target.filter(|_| self.dialect == Dialect::Postgres) {
            return Some(StageTable { node: path.clone()?, ..self.target_as_table(node, target, columns) });
        }
        let step = self.graph.step(source.step);
        let inner = path.as_ref().map_or(vec!["rejected"], |path| names_along(&source.spec.layout, path));
        let spelled = [&[step.name.as_str()], &inner[..]].concat();
        let (suffix, remark, run_key) = match (share, target) {
            (Share::RunStarts(key), _) => {
                ("_firsts".to_owned(), ", but for those that repeat the key of the one before", &key[..])
            }
            (_, Some(target)) => (format!("_for_{}", target.name), "", &[][..]),
            _ => (String::new(), "", &[][..]),
        };
        let name = self.names.fresh(&format!("stage_{}{suffix}", spelled.join("_")).replace('.', "_"));

        let wanted = self.needs.of(node);
        let kept = columns
            .iter()
            .filter(|(column, content)| wanted.contains(*column) || (wanted.is_empty() && *content == Content::Row));
        let mut names = Names::for_columns();
        let (mut fields, mut staged, mut declared) = (Vec::new(), Vec::new(), Vec::new());
        for (column, content) in kept {
            let (name, ty) = (names.fresh(&self.graph.column(*column).name), self.graph.column(*column).ty);
            let is_row_id = *content == Content::Row && self.dialect == Dialect::Sqlite && target.is_none();
            let key = if is_row_id { " PRIMARY KEY" } else { "" };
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
        self.execute(lay_out(&create), format!("One row per {}{remark}.", spelled.join(".")), Some(step.span));
        let run_key = run_key.iter().filter_map(|key| fields.iter().position(|(column, _)| column == key)).collect();
        let alias = spelled.last().map_or(name.clone(), |last| last.replace('.', "_"));
        let relation = Relation { alias, ..Relation::named(&name, fields).into_temporary() };
        self.distribute(node, &relation);
        self.tables.insert(node, relation);
        Some(StageTable { schema: None, name, node: path.clone().unwrap_or_default(), columns: staged, run_key })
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
