//! The writing of one target: which steps it takes, and how they enter the script.

use grainflow_types::{Code, Type};
use sea_query::{Expr, Order, SelectStatement};

use super::build::{Build, RUN, count, list, local};
use super::citus;
use super::table::{Column, Table};
use super::{Output, Rows};
use crate::script::{Action, Effect, Execute, Guard, Sql, Statement};
use crate::sql::layout::lay_out;
use crate::sql::template::identifier;
use crate::syntax::Mode;

/// How many offenders a guard names.
const SHOWN: u64 = 5;

pub struct Job<'j, 'o> {
    /// Its place among `tables`.
    pub index: usize,
    pub table: &'j Table<'j>,
    pub tables: &'j [Table<'j>],
    /// The temporary table of the parent's rows of this run, if its children need one.
    pub parents: Option<&'j str>,
    pub emptied: &'j mut [Option<String>],
    pub sql: Build,
    pub temporary: &'j mut Vec<String>,
    pub out: &'j mut Output<'o>,
}

/// Rows of the run, under the names of the table's columns.
#[derive(Default)]
pub struct Source {
    pub name: String,
    /// The WITH clause that defines `name`, unless that is a temporary table.
    pub with: Sql,
    /// The query behind `name`, if it gives just the table's columns, in their order.
    pub bare: Option<Sql>,
    /// The rows have their generated ids.
    pub numbered: bool,
}

impl Job<'_, '_> {
    pub fn prepare(&mut self) {
        if self.table.is_unknown() {
            self.create_if_missing();
        } else if self.table.takes_early {
            self.create();
        }
        if self.table.target.mode == Mode::Create && !self.table.is_missing() {
            let guard = self
                .count_guard(Code::TargetNotEmpty, self.table.held_rows([]), "rows")
                .saying(format!("the table `{}` already holds rows", self.table.name))
                .helping("say `mode: append` to add to them, `mode: replace` to replace them, or `mode: upsert` to update them by `key`");
            self.guard("it must be empty", guard);
        }
    }

    /// Gives the temporary table in which the children find their parents, if they need one.
    pub fn write(&mut self, rows: &Rows) -> Option<String> {
        let table = self.table;
        if table.is_missing() && !table.takes_early && !self.can_create_as() {
            self.create();
        }
        let last_id = self.last_id();
        let mut source = self.source(rows);
        if self.needs_batch(&source) {
            source = self.batch(&source, last_id.clone());
        }
        for (claim, guard) in self.checks(&source) {
            self.guard(claim, guard);
        }
        self.skip_older(&source);
        match table.target.mode {
            _ if self.is_copied_into() => self.require_values(&source),
            _ if self.can_create_as() => self.create_as(&source),
            Mode::History => self.keep_history(&source, last_id),
            _ if table.merges() && table.key.is_empty() => self.replace_families(&source, rows, last_id),
            _ if table.merges() => self.merge(&source, rows, last_id),
            mode => {
                if mode == Mode::Replace && table.link.is_empty() {
                    self.clear(&source);
                }
                let before = self.count_if_rows_can_vanish();
                self.insert(&source, self.live(RUN, table), Vec::new(), last_id);
                self.require_none_vanished(before, &source, self.live(RUN, table));
            }
        }
        if table.is_missing() {
            self.add_keys();
        }
        self.move_sequences();
        self.serves_children().then(|| self.parents_for_children(source))
    }

    fn needs_batch(&self, direct: &Source) -> bool {
        let table = self.table;
        let replaces = table.target.mode == Mode::Replace && !table.is_missing() && table.link.is_empty();
        table.merges()
            || replaces
            || table.skips
            || table.may_discard()
            || self.serves_children()
            || !self.checks(direct).is_empty()
    }

    /// The guards that no constraint stands in for, each after what it claims.
    fn checks(&self, source: &Source) -> Vec<(&'static str, Guard)> {
        let mut checks = self.key_checks(source);
        checks.extend(self.fit_checks(source).into_iter().map(|guard| ("values must fit their columns", guard)));
        checks
    }

    pub fn run_rows(&self, source: &Source, conditions: impl IntoIterator<Item = Expr>) -> SelectStatement {
        self.sql.rows(local(&source.name, RUN), conditions)
    }

    pub fn push(&mut self, table: &Table, comment: &str, action: Action) {
        let comment = format!("{}: {comment}", table.target.name);
        self.out.statements.push(Statement { comment, span: Some(table.target.span), action });
    }

    pub fn execute(&mut self, comment: &str, text: String) {
        self.change(self.table, comment, plain(text), None, Vec::new());
    }

    pub fn change(&mut self, table: &Table, comment: &str, sql: Sql, effect: Option<Effect>, on_violation: Vec<Guard>) {
        // A new table's only foreign key is the link, and the parent took every row that it was given.
        let is_new_child = table.is_missing() && self.parent().is_some_and(|parent| !parent.may_discard());
        let links_hold = is_new_child && effect == Some(Effect::Inserted);
        let counts = effect.map(|effect| (table.target.name.clone(), effect));
        self.push(table, comment, Action::Execute(Execute { sql, counts, on_violation, links_hold }));
    }

    pub fn guard(&mut self, claim: &str, guard: Guard) {
        self.push(self.table, claim, Action::Guard(guard));
    }

    /// The name for a temporary table, which is dropped at the end.
    pub fn temporary_name(&mut self, role: &str) -> String {
        let name = self.out.names.fresh(&format!("_{}_{role}", self.table.target.name));
        self.temporary.push(name.clone());
        name
    }

    /// Keeps the query's rows in a temporary table.
    pub fn keep(&mut self, role: &str, comment: &str, query: &SelectStatement) -> String {
        let name = self.temporary_name(role);
        self.execute(comment, format!("CREATE TEMP TABLE {} AS\n{}", identifier(&name), self.sql.text(query)));
        name
    }

    /// On Citus they stay on the workers, beside the rows of `table` that they are about.
    pub fn keep_beside(&mut self, table: &Table, role: &str, comment: &str, query: &SelectStatement) -> String {
        if table.shard.is_none() {
            return self.keep(role, comment, query);
        }
        let name = self.temporary_name(role);
        let (spelled, query) = (identifier(&name), self.sql.text(query));
        self.execute(
            &format!("room for {comment}"),
            format!("{} {spelled} AS\n{query}\nWITH NO DATA", citus::create_working(table)),
        );
        self.spread(table, &spelled);
        self.execute(comment, format!("INSERT INTO {spelled}\n{query}"));
        name
    }

    /// Without statistics Postgres takes a small batch for a large one, and scans the whole target.
    pub fn analyze<'n>(&mut self, table: &str, columns: impl IntoIterator<Item = &'n str>) {
        let mut columns: Vec<&str> = columns.into_iter().collect();
        columns.sort_unstable();
        columns.dedup();
        if !self.sql.is_sqlite() && !columns.is_empty() {
            self.execute("statistics for the planner", lay_out(&format!("ANALYZE {table} ({})", list(columns))));
        }
    }

    /// Names the first few values that `columns` have in `rows`, and how often. `value` reads a column.
    pub fn value_guard<'c>(
        &self,
        code: Code,
        source: &Source,
        mut rows: SelectStatement,
        columns: &[Column<'c>],
        value: fn(&Column<'c>) -> Expr,
    ) -> Guard {
        rows.exprs(columns.iter().map(value)).expr(count()).add_group_by(columns.iter().map(value)).limit(SHOWN);
        for column in columns {
            let sorted = if column.native.is_some() { self.sql.cast(value(column), "text") } else { value(column) };
            rows.order_by_expr(self.out.renderer.sortable(sorted, column.ty), Order::Asc);
        }
        let labels = columns.iter().map(|column| (column.field.clone(), column.ty)).collect();
        Guard { counted: true, ..guard(code, source.before(self.sql.text(&rows)), labels) }
    }

    /// Says how many `rows` there are, if there are any.
    pub fn count_guard(&self, code: Code, mut rows: SelectStatement, label: &str) -> Guard {
        rows.expr(count()).and_having(Expr::cust("count(*) > 0"));
        guard(code, plain(self.sql.text(&rows)), vec![(label.to_owned(), Type::Integer)])
    }
}

impl Source {
    pub fn table(name: String) -> Source {
        Source { name, ..Source::default() }
    }

    /// A query that reads these rows, made whole.
    pub fn before(&self, query: String) -> Sql {
        Sql { text: format!("{}{query}", self.with.text), hazards: self.with.hazards.clone() }
    }
}

pub fn guard(code: Code, query: Sql, columns: Vec<(String, Type)>) -> Guard {
    Guard {
        code,
        message: String::new(),
        help: String::new(),
        query,
        columns,
        stored: true,
        counted: false,
        independent: false,
    }
}

pub trait Worded {
    fn saying(self, message: String) -> Self;
    fn helping(self, help: &str) -> Self;
}

impl Worded for Guard {
    fn saying(self, message: String) -> Guard {
        Guard { message, ..self }
    }

    fn helping(self, help: &str) -> Guard {
        Guard { help: help.to_owned(), ..self }
    }
}

pub fn plain(text: String) -> Sql {
    Sql { text, hazards: Vec::new() }
}

pub fn dropping(temporary: &str) -> Statement {
    let sql = plain(format!("DROP TABLE {}", identifier(temporary)));
    Statement {
        comment: "tidy up".to_owned(),
        span: None,
        action: Action::Execute(Execute { sql, ..Execute::default() }),
    }
}
