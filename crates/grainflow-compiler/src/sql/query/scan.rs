//! Reading the user's tables and queries.

use grainflow_types::{Code, Type};
use sea_query::{CaseStatement, Expr as SqlExpr, ExprTrait, Order, Query};

use super::Queries;
use super::block::{Block, Value};
use super::relation::{Field, Relation};
use crate::catalog::TableName;
use crate::graph::{ColumnId, NodeId, Op, Scan, ScanSource, SortKey, TableColumn};
use crate::script::{Action, Dialect, Guard, Sql, Statement};
use crate::sql::layout::lay_out;
use crate::sql::template::{fill, literal_text, render};
use crate::syntax::QueryPart;

impl Queries<'_> {
    /// A temporary table or a CTE would hide a table of its name.
    pub(super) fn reserve_users_names(&mut self) {
        for (_, scan) in self.scans() {
            match &scan.source {
                ScanSource::Table { name, .. } => self.names.reserve(&name.name),
                ScanSource::Query { sqlite, postgres, .. } => {
                    let text = self.query_text(sqlite, postgres);
                    let words = text.split(|letter: char| !(letter.is_alphanumeric() || letter == '_'));
                    words.chain(text.split('"')).for_each(|word| self.names.reserve(word));
                }
                _ => {}
            }
        }
    }

    /// Makes the tables and queries readable that can be once `written` is, and guards their values.
    pub fn check_stored_values(&mut self, written: Option<usize>) {
        for (node, scan) in self.scans() {
            let step = self.graph.node(node).step;
            let table = match &scan.source {
                ScanSource::Table { name, .. } if scan.written() == written => name.clone(),
                ScanSource::Query { sqlite, postgres, .. } if written.is_none() => {
                    let source = &self.graph.step(step).name;
                    let name = self.names.fresh(&format!("query_{}", source.replace('.', "_")));
                    let query = Sql { text: self.query_text(sqlite, postgres), hazards: Vec::new() };
                    self.create_as(&name, query, format!("{source}: the rows of its query."), self.span(step));
                    TableName { schema: None, name }
                }
                _ => continue,
            };
            let numbered = scan.ordinal().is_some_and(|ordinal| self.needs.of(node).contains(ordinal));
            let read: Vec<&TableColumn> = scan
                .table_columns()
                .iter()
                .filter(|read| numbered || self.needs.of(node).contains(read.column))
                .collect();
            self.guard_values(node, &table, &read);
            let field = |read: &&TableColumn| {
                (read.column, Field { stored: Some(TableColumn::clone(read)), ..Field::plain(read.name.clone(), true) })
            };
            let relation = Relation {
                alias: self.graph.step(step).name.replace('.', "_"),
                table,
                ..Relation::named("", read.iter().map(field))
            };
            let alias = if scan.written().is_some() { relation.table.name.clone() } else { relation.alias };
            self.tables.insert(node, Relation { alias, ..relation });
        }
    }

    /// Whether a scan can stand in FROM as it is.
    pub(super) fn is_bare_scan(&self, node: NodeId) -> bool {
        let Op::Scan(scan) = self.graph.op(node) else { return false };
        !matches!(scan.source, ScanSource::Numbers { .. })
            && scan.ordinal().is_none_or(|ordinal| !self.needs.of(node).contains(ordinal))
    }

    /// A scan as a SELECT: to number rows without a key, to copy a table, or to count.
    pub(super) fn scan_block(&mut self, node: NodeId, scan: &Scan) -> Block {
        let mut block = Block::new(self.graph.node(node).step, false);
        if let ScanSource::Numbers { column, count } = scan.source {
            let rows: Vec<String> = (1..=count).map(|number| format!("({number})")).collect();
            let numbers = block.marker(format!("(VALUES {}) AS numbers", rows.join(", ")));
            block.select.from(numbers);
            block.values.insert(column, Value::computed(SqlExpr::col("column1")));
            return block;
        }
        if let Some(table) = self.tables.get(&node).cloned() {
            self.select_from(&mut block, &table);
        }
        if let Some(ordinal) = scan.ordinal().filter(|ordinal| self.needs.of(node).contains(*ordinal)) {
            let is_json = |column: &ColumnId| self.graph.column(*column).ty == Type::Json;
            let (documents, values): (Vec<ColumnId>, Vec<ColumnId>) =
                scan.table_columns().iter().map(|read| read.column).partition(is_json);
            let order: Vec<SortKey> = values.into_iter().chain(documents).map(SortKey::rising).collect();
            let over = self.over(&block, &[], &order, None);
            block.values.insert(ordinal, Value::computed(SqlExpr::cust(format!("row_number() OVER ({over})"))));
        }
        block
    }

    /// One pass over a table for the values that do not fit their declared types.
    fn guard_values(&mut self, node: NodeId, table: &TableName, read: &[&TableColumn]) {
        let dialect = self.dialect;
        let mut misfits = Vec::new();
        for read in read.iter().filter(|read| !read.trusted) {
            let (stored, ty) = (SqlExpr::col(read.name.clone()), self.graph.column(read.column).ty);
            let misfit = self.renderer.read(stored.clone(), ty, read.info.as_ref()).misfit;
            misfits.extend(misfit.map(|misfit| (format!("{} ({ty})", read.name), stored, misfit)));
        }
        if misfits.is_empty() {
            return;
        }
        let shown =
            if dialect == Dialect::Sqlite { "{0} || substr(quote({1}), 1, 80)" } else { "{0} || left({1}::text, 80)" };
        let first = misfits.into_iter().fold(CaseStatement::new(), |first, (name, stored, misfit)| {
            first.case(misfit, fill(dialect, shown, &[SqlExpr::val(format!("{name} = ")), stored]))
        });
        let mut values = Query::select().expr_as(first, "misfit").take();
        match &table.schema {
            Some(schema) => values.from((schema.clone(), table.name.clone())),
            None => values.from(table.name.clone()),
        };
        let query = Query::select()
            .column("misfit")
            .expr_as(SqlExpr::cust("count(*)"), "occurrences")
            .from_subquery(values, "checked")
            .and_where(SqlExpr::col("misfit").is_not_null())
            .group_by_col("misfit")
            .order_by("misfit", Order::Asc)
            .limit(5)
            .take();

        let step = self.graph.step(self.graph.node(node).step);
        let guard = Guard {
            code: Code::BadValue,
            message: format!("`{}` holds a value that does not fit its declared type", step.name),
            help: "mend the data, or declare the field as `text` and use `try_cast`".to_owned(),
            query: Sql { text: lay_out(&render(dialect, &query)), hazards: self.renderer.take_hazards() },
            columns: vec![("found".to_owned(), Type::Text)],
            stored: false,
            counted: true,
            independent: self.is_independent(node),
        };
        let comment = format!("Guard: each value that is read of `{}` fits its type.", step.name);
        self.push(Statement { comment, span: Some(step.span), action: Action::Guard(guard) });
    }

    fn query_text(&self, sqlite: &[QueryPart], postgres: &[QueryPart]) -> String {
        let text = |part: &QueryPart| match part {
            QueryPart::Sql(text) => text.clone(),
            // The user's tables hold decimals as plain numbers.
            QueryPart::Param(Type::Decimal { .. }, value) if self.dialect == Dialect::Sqlite => format!("({value})"),
            QueryPart::Param(ty, value) => format!("({})", literal_text(self.dialect, value, *ty)),
        };
        if self.dialect == Dialect::Sqlite { sqlite } else { postgres }
            .iter()
            .map(text)
            .collect::<String>()
            .trim()
            .to_owned()
    }
}

impl<'a> Queries<'a> {
    /// The scans that anything reads, in the order in which the flow's sources were resolved.
    pub(super) fn scans(&self) -> Vec<(NodeId, &'a Scan)> {
        let scan = |node: &NodeId| match self.graph.op(*node) {
            Op::Scan(scan) => Some((*node, scan)),
            _ => None,
        };
        let mut scans: Vec<_> = self.needs.order.iter().filter_map(scan).collect();
        scans.sort_by_key(|(node, _)| *node);
        scans
    }
}
