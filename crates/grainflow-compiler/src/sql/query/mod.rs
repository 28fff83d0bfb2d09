//! Operators as queries: one CTE for each step, and a temporary table for what is read twice.

mod block;
mod citus;
mod joins;
mod lateral;
mod merge;
mod pick;
mod relation;
mod scan;
mod stage;

use std::collections::{HashMap, HashSet};

use grainflow_types::Type;

use super::expr::Renderer;
use super::layout::indent;
use super::names::Names;
use super::template::identifier;
use super::write;
use crate::Lowering;
use crate::diagnostic::Span;
use crate::functions::can_fail;
use crate::graph::{
    ColumnId, ColumnSet, Expr, Graph, Join, JoinKind, Needs, NodeId, Op, Program, Scan, ScanSource, Selection, StepId,
};
use crate::script::{Action, Dialect, Execute, Script, Sql, Statement};
use crate::spread::Spread;
use relation::Relation;

/// A statement holds no more operators than this: SQLite joins 64 tables at most, and both
/// planners slow down long before that.
const MOST_OPERATORS: usize = 32;

/// A join that more readers share is computed once, whatever its size.
const MOST_REPEATED_JOINS: usize = 3;

pub struct Queries<'a> {
    program: &'a Program,
    graph: &'a Graph,
    dialect: Dialect,
    optimize: bool,
    needs: Needs,
    /// Operators that get a temporary table.
    kept: HashSet<NodeId>,
    /// On Citus, the operators that stay on the workers.
    spread: Spread,
    /// The operators whose rows lie in a table by now.
    tables: HashMap<NodeId, Relation>,
    /// Columns that are joined or grouped by, on which a planner needs statistics.
    keys: ColumnSet,
    /// The CTEs of each statement that is being built, innermost last.
    building: Vec<Vec<String>>,
    /// The query around the subquery that is being built.
    outer: Option<lateral::Outer>,
    temporary: Vec<String>,
    renderer: Renderer,
    names: Names,
    statements: Vec<Statement>,
}

/// One column of a query's result.
#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub column: ColumnId,
    /// In the form that a user's table holds.
    pub stored: bool,
}

impl<'a> Queries<'a> {
    pub fn new(program: &'a Program, lowering: Lowering) -> Self {
        let mut queries = Queries {
            program,
            graph: &program.graph,
            dialect: lowering.dialect,
            optimize: lowering.optimize,
            needs: Needs::new(&program.graph, &program.roots()),
            kept: HashSet::new(),
            spread: Spread::default(),
            tables: HashMap::new(),
            keys: ColumnSet::default(),
            building: Vec::new(),
            outer: None,
            temporary: Vec::new(),
            renderer: Renderer::new(lowering.dialect).with_binary_json(program.on_database && lowering.optimize),
            names: Names::default(),
            statements: Vec::new(),
        };
        queries.reserve_users_names();
        queries.choose_kept();
        if lowering.distributed {
            queries.plan_for_workers();
        }
        queries.note_keys();
        queries
    }

    /// `WITH … SELECT …` for a selection. Temporary tables that it needs are made first.
    pub fn select(&mut self, rows: &Selection, columns: Vec<Column>) -> Sql {
        self.statement(|this| this.final_block(rows, columns))
    }

    /// A query that finds a row if the operator has any.
    pub fn any_row(&mut self, node: NodeId, step: StepId) -> String {
        self.select(&Selection { limit: Some(1), ..Selection::new(node, step, Vec::new()) }, Vec::new()).text
    }

    /// Whether a query for the operator reads only the user's tables, as they were before the run.
    pub fn is_independent(&self, node: NodeId) -> bool {
        self.graph.upstream([node]).into_iter().all(|node| match self.graph.op(node) {
            _ if self.kept.contains(&node) || self.tables.get(&node).is_some_and(|table| table.temporary) => false,
            Op::Scan(scan) => matches!(scan.source, ScanSource::Table { written: None, .. }),
            _ => true,
        })
    }

    /// Computes an operator's rows into a temporary table, now.
    pub fn keep(&mut self, node: NodeId) {
        if self.tables.get(&node).is_some_and(|table| table.temporary) {
            return;
        }
        if self.only_renames(node) && !self.spread.pulled.contains(&node) {
            return self.graph.input(node).into_iter().for_each(|input| self.keep(input));
        }
        let (name, comment) = self.title(node, None);
        let mut relation = None;
        let query = self.statement(|this| {
            let (text, made) = this.inner_block(node, &name, false);
            relation = Some(made);
            text
        });
        let Some(relation) = relation.map(Relation::into_temporary) else { return };
        let span = self.span(self.graph.node(node).step);
        let comment = format!("{comment}. Computed once.");
        match self
            .spread
            .on_workers(node)
            .filter(|sharded| sharded.by.iter().any(|column| relation.columns.contains_key(column)))
        {
            Some(_) => self.keep_on_workers(node, &relation, query, comment, span),
            None => self.create_as(&name, query, comment, span),
        }
        self.analyze(&name, &relation);
        self.tables.insert(node, relation);
    }

    pub fn push(&mut self, statement: Statement) {
        self.statements.push(statement);
    }

    pub fn output(&mut self) -> write::Output<'_> {
        write::Output { renderer: &mut self.renderer, names: &mut self.names, statements: &mut self.statements }
    }

    pub fn span(&self, step: StepId) -> Span {
        self.graph.step(step).span
    }

    pub fn typed(&self, rows: &Selection) -> Vec<(String, Type)> {
        rows.columns.iter().map(|(name, column)| (name.clone(), self.graph.column(*column).ty)).collect()
    }

    pub fn finish(mut self) -> Script {
        for name in std::mem::take(&mut self.temporary) {
            let schema = if self.dialect == Dialect::Sqlite { "temp." } else { "" };
            self.execute(format!("DROP TABLE {schema}{}", identifier(&name)), "tidy up".to_owned(), None);
        }
        let (mut statements, functions) = self.renderer.finish();
        statements.append(&mut self.statements);
        let targets = self.program.tables().map(|table| table.target.name.clone()).collect();
        Script { dialect: self.dialect, functions, targets, statements }
    }

    /// Builds one statement, with the CTEs that its body asks for.
    fn statement(&mut self, body: impl FnOnce(&mut Self) -> String) -> Sql {
        let mut outer = self.renderer.take_hazards();
        self.building.push(Vec::new());
        let body = body(self);
        let ctes = self.building.pop().unwrap_or_default();
        let text = if ctes.is_empty() { body } else { format!("WITH\n{}\n{body}", indent(&ctes.join(",\n"))) };
        let hazards = self.renderer.take_hazards();
        self.renderer.restore_hazards(&mut outer);
        Sql { text, hazards }
    }

    fn add_cte(&mut self, name: &str, comment: &str, body: &str) {
        let cte = match self.outer {
            // A subquery is laid out with the expression around it, where a comment cannot stand.
            Some(_) => format!("{} AS ({body})", identifier(name)),
            None => {
                format!("-- {}\n{} AS (\n{}\n)", comment.replace(char::is_control, " "), identifier(name), indent(body))
            }
        };
        self.building.last_mut().into_iter().for_each(|ctes| ctes.push(cte.clone()));
    }

    /// A name and a comment for an operator's rows. `reader` is the step that reads them.
    fn title(&mut self, node: NodeId, reader: Option<StepId>) -> (String, String) {
        let own = self.graph.node(node);
        let step = self.graph.step(own.step);
        let (word, rows) = match (&own.part, &own.op) {
            (Some((word, rows)), _) => (word.as_str(), rows.as_str()),
            (None, _) if reader != Some(own.step) => ("", step.grain.as_str()),
            (None, Op::Group { .. }) => ("groups", "its groups"),
            (None, Op::Window(_)) => ("windows", "its rows, with their window functions"),
            (None, Op::Pick(_)) => ("picked", "the rows that it keeps"),
            (None, Op::Union(_)) => ("all", "its inputs, one after the other"),
            (None, _) => ("rows", "its rows, with the values that it needs"),
        };
        let name = if word.is_empty() { step.name.clone() } else { format!("{}_{word}", step.name) };
        (self.names.fresh(&name.replace('.', "_")), format!("{}: {rows}", step.name))
    }

    fn create_as(&mut self, name: &str, query: Sql, comment: String, span: Span) {
        let text = format!("CREATE TEMP TABLE {}{} AS\n{}", identifier(name), self.until_commit(name), query.text);
        let execute = Execute { sql: Sql { text, ..query }, ..Execute::default() };
        self.push(Statement { comment, span: Some(span), action: Action::Execute(execute) });
    }

    /// What makes a temporary table go with its transaction. SQLite has nothing, so it is dropped at the end.
    fn until_commit(&mut self, name: &str) -> &'static str {
        match self.dialect {
            Dialect::Postgres => " ON COMMIT DROP",
            Dialect::Sqlite => {
                self.temporary.push(name.to_owned());
                ""
            }
        }
    }

    /// Postgres gathers no statistics on temporary tables by itself.
    fn analyze(&mut self, name: &str, relation: &Relation) {
        let keys = relation
            .fields()
            .filter(|(column, _)| self.keys.contains(self.graph.original(*column)) || self.keys.contains(*column));
        let mut keys: Vec<String> = keys.map(|(_, field)| identifier(&field.name)).collect();
        keys.sort();
        keys.dedup();
        if self.dialect == Dialect::Postgres && !keys.is_empty() {
            self.execute(
                format!("ANALYZE {} ({})", identifier(name), keys.join(", ")),
                "statistics for the planner".to_owned(),
                None,
            );
        }
    }

    fn execute(&mut self, text: String, comment: String, span: Option<Span>) {
        let execute = Execute { sql: Sql { text, hazards: Vec::new() }, ..Execute::default() };
        self.push(Statement { comment, span, action: Action::Execute(execute) });
    }

    /// What several readers need is computed once, and a long chain is cut into statements.
    fn choose_kept(&mut self) {
        let order = self.needs.order.clone();
        for node in order.iter().rev() {
            let shared = self.needs.readers(*node) > 1 || self.kept.contains(node);
            if shared && self.only_renames(*node) {
                self.kept.remove(node);
                self.kept.extend(self.graph.input(*node));
            } else if shared && !self.is_cheap(*node) {
                self.kept.insert(*node);
            } else {
                self.kept.remove(node);
            }
        }
        let mut sizes: HashMap<NodeId, usize> = HashMap::new();
        for node in order {
            let own = usize::from(!self.only_renames(node));
            let size = own + self.graph.inputs(node).iter().map(|input| sizes.get(input).unwrap_or(&0)).sum::<usize>();
            if size > MOST_OPERATORS && own == 1 {
                self.kept.insert(node);
            }
            sizes.insert(node, if self.kept.contains(&node) { 1 } else { size });
        }
    }

    /// Reading a table again, with numbers that cannot fail such as a route's, costs less than copying it.
    fn is_cheap(&self, node: NodeId) -> bool {
        let values = match self.graph.op(node) {
            Op::Project { values, fence: false } => values,
            Op::Join(join) => return self.optimize && self.pairs_tables(node, join),
            _ => return self.is_bare_scan(node),
        };
        let below = |at: &NodeId| self.graph.input(*at).filter(|_| *at == node || self.only_renames(*at));
        let scan = std::iter::successors(Some(node), below).last();
        let wanted = values.iter().filter(|(column, _)| self.needs.of(node).contains(*column));
        let is_light = |value: &Expr| !can_fail(value) && value.ty == Type::Integer;
        self.optimize
            && scan.is_some_and(|scan| self.is_bare_scan(scan))
            && wanted.into_iter().all(|(_, value)| is_light(value))
    }

    /// A one-to-one join of two of the user's tables, such as a `reconcile`'s, whose readers each keep a part.
    fn pairs_tables(&self, node: NodeId, join: &Join) -> bool {
        let is_table = |input: NodeId| {
            let below = |at: &NodeId| self.graph.input(*at).filter(|_| self.only_renames(*at));
            let scan = std::iter::successors(Some(input), below).last().unwrap_or(input);
            matches!(self.graph.op(scan), Op::Scan(Scan { source: ScanSource::Table { .. }, .. }))
                && self.is_bare_scan(scan)
        };
        let is_filtered = |reader: &NodeId| {
            !self.graph.inputs(*reader).contains(&node) || matches!(self.graph.op(*reader), Op::Filter(_))
        };
        (join.one_left && join.one_right && join.kind == JoinKind::Left && join.lateral.is_none())
            && self.needs.readers(node) <= MOST_REPEATED_JOINS
            && self.graph.inputs(node).into_iter().all(is_table)
            && self.needs.order.iter().all(is_filtered)
    }

    fn note_keys(&mut self) {
        for node in &self.needs.order {
            let keys = match self.graph.op(*node) {
                op @ (Op::Join(_) | Op::Filter(_) | Op::Group { .. }) => op.reads(&ColumnSet::default(), 0),
                Op::Pick(pick) => pick.partition.clone(),
                _ => Vec::new(),
            };
            self.keys.extend(keys.iter().flat_map(|key| [*key, self.graph.original(*key)]));
            if let Op::Project { values, .. } = self.graph.op(*node) {
                self.keys.extend(values.iter().filter_map(|(_, value)| value.as_column()));
            }
        }
    }
}
