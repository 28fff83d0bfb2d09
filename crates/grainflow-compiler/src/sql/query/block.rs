//! One SELECT, built from a chain of operators.

use std::collections::HashMap;

use sea_query::{Expr as SqlExpr, NullOrdering, SelectStatement};

use super::merge::{Above, Chain};
use super::relation::{Field, Relation};
use super::{Column, Queries};
use crate::functions::{Reduction, can_fail};
use crate::graph::{Aggregate, ColumnId, Expr, NodeId, Op, Selection, SortKey, StepId, Window};
use crate::script::{Dialect, Site};
use crate::sql::expr::Place;
use crate::sql::layout::lay_out;
use crate::sql::names::Names;
use crate::sql::template::{render, render_expr};
use crate::syntax::Frame;

pub struct Block {
    pub select: SelectStatement,
    pub values: HashMap<ColumnId, Value>,
    inlined: HashMap<ColumnId, Expr>,
    pub step: StepId,
    /// It reads several tables, so its columns say which.
    pub qualified: bool,
    pub aliases: Names,
    /// The name of the first table, and the sort keys that are spelled with it.
    pub only_table: Option<String>,
    pub sorted: HashMap<ColumnId, SqlExpr>,
    /// Text that sea-query cannot write: what stands in FROM for each marker, and what follows the query.
    pub table_functions: Vec<(String, String)>,
    pub distinct_on: Option<String>,
    pub tail: String,
    pub grouped: bool,
    /// The engine must compute it as it stands, for exactly its rows.
    pub fenced: bool,
    /// Columns that it must give whether or not they are read.
    pub also: Vec<ColumnId>,
}

#[derive(Clone)]
pub struct Value {
    pub sql: SqlExpr,
    /// The name that it has without `AS`.
    pub name: Option<String>,
    pub typed: bool,
    pub loose: bool,
}

impl Value {
    pub fn computed(sql: SqlExpr) -> Value {
        Value { sql, name: None, typed: false, loose: false }
    }
}

impl Block {
    pub fn new(step: StepId, qualified: bool) -> Block {
        Block {
            select: SelectStatement::new(),
            values: HashMap::new(),
            inlined: HashMap::new(),
            step,
            qualified,
            aliases: Names::default(),
            only_table: None,
            sorted: HashMap::new(),
            table_functions: Vec::new(),
            distinct_on: None,
            tail: String::new(),
            grouped: false,
            fenced: false,
            also: Vec::new(),
        }
    }

    /// A name to put in FROM, for text that sea-query cannot write there. No other name holds a NUL.
    pub fn marker(&mut self, from: String) -> String {
        let marker = format!("\0{}", self.table_functions.len());
        self.table_functions.push((format!("\"{marker}\""), from));
        marker
    }

    pub fn sql(&self, column: ColumnId) -> SqlExpr {
        self.value(column).sql
    }

    pub fn value(&self, column: ColumnId) -> Value {
        match self.values.get(&column) {
            Some(value) => value.clone(),
            None => unreachable!("an operator reads {column:?}, which its input lacks"),
        }
    }
}

impl Queries<'_> {
    /// The last SELECT of a statement.
    pub(super) fn final_block(&mut self, rows: &Selection, columns: Vec<Column>) -> String {
        let order = rows.order.iter().map(|key| key.column);
        let above = Above::finally(order, columns.iter().any(|column| column.stored), rows.limit.is_some());
        let mut block = self.block(self.chain(rows.node, rows.step, above, false));
        let mut selected = Vec::new();
        for Column { name, column, stored } in columns {
            let mut value = block.value(column);
            if stored {
                let site = Site {
                    step: self.graph.step(rows.step).name.clone(),
                    field: name.clone(),
                    span: self.span(rows.step),
                };
                let sql = self.renderer.store(value.sql.clone(), self.graph.column(column).ty, &site);
                value = if sql == value.sql { value } else { Value::computed(sql) };
            }
            selected.push((name, value));
        }
        let limit = rows.limit.map(|limit| format!(" LIMIT {limit}")).unwrap_or_default();
        block.tail = self.order_clause(&mut block, &rows.order) + &limit;
        self.text(block, selected)
    }

    /// The SELECT that gives what is read of an operator, and how its result is read as `name`.
    pub(super) fn inner_block(&mut self, node: NodeId, name: &str, in_cte: bool) -> (String, Relation) {
        let step = self.graph.node(node).step;
        let mut block = match self.graph.op(node) {
            Op::Union(columns) => return self.union(node, columns, name, in_cte),
            Op::Scan(scan) => self.scan_block(node, scan),
            _ => self.block(self.chain(node, step, Above::default(), true)),
        };
        let wanted: Vec<ColumnId> = self.needs.of(node).iter().chain(std::mem::take(&mut block.also)).collect();
        self.finish_block(block, &wanted, name, in_cte)
    }

    pub(super) fn finish_block(
        &mut self,
        mut block: Block,
        wanted: &[ColumnId],
        name: &str,
        in_cte: bool,
    ) -> (String, Relation) {
        let fenced = in_cte && block.fenced && block.tail.is_empty();
        if fenced {
            block.tail = self.fence().to_owned();
        }
        let mut names = Names::for_columns();
        let mut fields: Vec<(ColumnId, Field)> = Vec::new();
        let mut selected: Vec<(String, Value)> = Vec::new();
        for column in wanted {
            let value = block.value(*column);
            let twin = selected.iter().find(|(_, known)| known.sql == value.sql).map(|(name, _)| name.clone());
            let name = twin.clone().unwrap_or_else(|| {
                names.fresh(if *column == ColumnId::UNKNOWN { "place" } else { &self.graph.column(*column).name })
            });
            fields.push((*column, Field { loose: value.loose && !fenced, ..Field::plain(name.clone(), value.typed) }));
            selected.extend(twin.is_none().then_some((name, value)));
        }
        (self.text(block, selected), Relation::named(name, fields))
    }

    /// An offset keeps both engines from merging a subquery into its reader, or pushing conditions into it.
    pub(super) fn fence(&self) -> &'static str {
        match self.dialect {
            Dialect::Sqlite => " LIMIT -1 OFFSET 0",
            // Unquoted, the planner would not yet know it for zero, and would rule out parallel workers.
            Dialect::Postgres => " OFFSET '0'",
        }
    }

    pub(super) fn block(&mut self, chain: Chain) -> Block {
        let joins = chain.operators.iter().any(|node| matches!(self.graph.op(*node), Op::Join(_) | Op::Unnest { .. }));
        let mut block = Block::new(chain.step, joins);
        if let Some(outer) = self.outer.clone() {
            (block.values, block.aliases) = (outer.values, outer.aliases);
        }
        if let Op::Unnest { array, element, index, .. } = self.graph.op(chain.base)
            && self.graph.input(chain.base).is_none()
        {
            let elements = self.elements(&mut block, *array, *element, *index);
            block.select.from(elements);
        } else {
            let base = match chain.operators.first().and_then(|lowest| Some((*lowest, self.input_order(*lowest)?))) {
                Some((reader, order)) => self.ordered_input(reader, chain.base, &order),
                None => self.relation(chain.base, chain.step),
            };
            self.select_from(&mut block, &base);
        }
        for node in chain.operators {
            match self.graph.op(node) {
                _ if self.only_renames(node) => self.rename(&mut block, node),
                Op::Project { values, fence } => {
                    self.rename(&mut block, node);
                    self.project(&mut block, node, values, &chain.inlined);
                    block.fenced |= fence;
                }
                Op::Filter(condition) => {
                    let condition = self.expr(&block, condition, None);
                    if block.grouped {
                        block.select.and_having(condition)
                    } else {
                        block.select.and_where(condition)
                    };
                }
                Op::Join(join) => self.join(&mut block, node, join),
                Op::Unnest { array, element, index, .. } => {
                    let elements = self.elements(&mut block, *array, *element, *index);
                    block.select.cross_join(elements);
                }
                Op::Group { keys, values } => self.group(&mut block, node, keys, values),
                Op::Window(windows) => self.windows(&mut block, node, windows),
                Op::Pick(pick) => block = self.pick(block, node, pick),
                Op::Scan(_) | Op::Rename(_) | Op::Union(_) => {}
            }
        }
        block
    }

    fn rename(&self, block: &mut Block, node: NodeId) {
        let renamed: Vec<_> = self
            .renames(node)
            .into_iter()
            .filter_map(|(new, old)| Some((new, block.values.get(&old)?.clone())))
            .collect();
        block.values.extend(renamed);
    }

    fn project(&mut self, block: &mut Block, node: NodeId, values: &[(ColumnId, Expr)], inlined: &[ColumnId]) {
        for (column, expr) in values {
            if !self.needs.of(node).contains(*column) || expr.as_column().is_some() {
                continue;
            }
            // Copied into each use, expressions over expressions would grow without bound.
            let builds_on_loose = expr.columns().iter().any(|read| {
                block.values.get(read).is_some_and(|value| value.loose) && !block.inlined.contains_key(read)
            });
            block.fenced |= can_fail(expr) || builds_on_loose;
            let sql = self.expr(block, expr, Some(*column));
            block.values.insert(*column, Value { loose: !expr.columns().is_empty(), ..Value::computed(sql) });
            if inlined.contains(column) {
                block.inlined.insert(*column, self.substituted(block, expr));
            }
        }
    }

    fn group(&mut self, block: &mut Block, node: NodeId, keys: &[(ColumnId, ColumnId)], values: &[Aggregate]) {
        let mut grouped: HashMap<ColumnId, Value> = HashMap::new();
        for (new, old) in keys {
            block.select.add_group_by([block.sql(*old)]);
            grouped.extend(block.values.get(old).map(|value| (*new, Value { loose: false, ..value.clone() })));
        }
        for Aggregate { column, call, order } in values {
            if self.needs.of(node).contains(*column) {
                let order =
                    (self.dialect == Dialect::Postgres && !order.is_empty()).then(|| self.order_text(block, order));
                grouped.insert(*column, Value::computed(self.reduction(block, call, *column, order.as_deref(), None)));
            }
        }
        (block.values, block.grouped) = (grouped, true);
        block.inlined.clear();
    }

    fn windows(&mut self, block: &mut Block, node: NodeId, windows: &[Window]) {
        for window in windows {
            if self.needs.of(node).contains(window.column) {
                let over = self.over(block, &window.partition, &window.order, window.frame);
                let sql = self.reduction(block, &window.call, window.column, None, Some(&over));
                block.values.insert(window.column, Value::computed(sql));
            }
        }
    }

    /// The text of a window. sea-query cannot put one inside an expression.
    pub(super) fn over(
        &self,
        block: &Block,
        partition: &[ColumnId],
        order: &[SortKey],
        frame: Option<Frame>,
    ) -> String {
        let bound = |offset: Option<i64>, unbounded: &str| match offset {
            None => format!("UNBOUNDED {unbounded}"),
            Some(0) => "CURRENT ROW".to_owned(),
            Some(rows) => format!("{} {}", rows.unsigned_abs(), if rows < 0 { "PRECEDING" } else { "FOLLOWING" }),
        };
        let partition = (!partition.is_empty()).then(|| format!("PARTITION BY {}", self.list_text(block, partition)));
        let order = (!order.is_empty()).then(|| format!("ORDER BY {}", self.order_text(block, order)));
        let frame = frame.map(|frame| {
            format!("ROWS BETWEEN {} AND {}", bound(frame.start, "PRECEDING"), bound(frame.end, "FOLLOWING"))
        });
        [partition, order, frame].into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    pub(super) fn list_text(&self, block: &Block, columns: &[ColumnId]) -> String {
        columns.iter().map(|column| render_expr(self.dialect, &block.sql(*column))).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn order_text(&self, block: &Block, order: &[SortKey]) -> String {
        let term = |key: &SortKey| {
            let nulls = match self.null_order(key) {
                Some(NullOrdering::First) => " NULLS FIRST",
                Some(NullOrdering::Last) => " NULLS LAST",
                None => "",
            };
            format!(
                "{}{}{nulls}",
                render_expr(self.dialect, &self.sortable(block, key.column)),
                if key.descending { " DESC" } else { "" }
            )
        };
        order.iter().map(term).collect::<Vec<_>>().join(", ")
    }

    fn sortable(&self, block: &Block, column: ColumnId) -> SqlExpr {
        let sql = block.sorted.get(&column).cloned().unwrap_or_else(|| block.sql(column));
        self.renderer.sortable(sql, self.graph.column(column).ty)
    }

    /// Where NULLs must be told to go. SQLite takes them as least, and Postgres as greatest.
    fn null_order(&self, key: &SortKey) -> Option<NullOrdering> {
        let first_by_default = key.descending == (self.dialect == Dialect::Postgres);
        let wanted = if key.nulls_first { NullOrdering::First } else { NullOrdering::Last };
        (key.nullable && key.nulls_first != first_by_default).then_some(wanted)
    }

    /// `column` is what the expression computes, if anything; an error names it.
    pub(super) fn expr(&mut self, block: &Block, expr: &Expr, column: Option<ColumnId>) -> SqlExpr {
        let step = self.graph.step(block.step);
        let site = column.map_or_else(
            || Site { step: step.name.clone(), field: "condition".to_owned(), span: step.span },
            |column| self.graph.site(column),
        );
        let expr = self.substituted(block, expr);
        self.renderer.expr(&expr, &Place { site: &site, column: &|column| block.sql(column) })
    }

    fn reduction(
        &mut self,
        block: &mut Block,
        call: &Reduction,
        column: ColumnId,
        order: Option<&str>,
        over: Option<&str>,
    ) -> SqlExpr {
        block.fenced |= call.args.iter().chain(&call.filter).any(can_fail);
        self.renderer.reduction(
            call,
            order,
            over,
            &Place { site: &self.graph.site(column), column: &|column| block.sql(column) },
        )
    }

    fn substituted(&self, block: &Block, expr: &Expr) -> Expr {
        let mut expr = expr.clone();
        expr.substitute(&|column| block.inlined.get(&column).cloned());
        expr
    }

    pub(super) fn text(&self, block: Block, selected: Vec<(String, Value)>) -> String {
        lay_out(&self.line(block, selected))
    }

    /// The SELECT on one line.
    pub(super) fn line(&self, mut block: Block, selected: Vec<(String, Value)>) -> String {
        if selected.is_empty() {
            // Without keys, it takes an aggregate to make a grouping's one row.
            block.select.expr_as(SqlExpr::cust(if block.grouped { "count(*)" } else { "1" }), "found");
        }
        for (name, value) in selected {
            if value.name.as_ref() == Some(&name) {
                block.select.expr(value.sql)
            } else {
                block.select.expr_as(value.sql, name)
            };
        }
        let mut text = render(self.dialect, &block.select);
        for (marker, from) in &block.table_functions {
            text = text.replacen(marker, from, 1);
        }
        if let Some(keys) = &block.distinct_on {
            text = text.replacen("SELECT", &format!("SELECT DISTINCT ON ({keys})"), 1);
        }
        text + &block.tail
    }
}
