//! The small pieces that every write is built from.

use sea_query::{Expr, IntoTableRef, Query, QueryStatementWriter, SelectStatement, TableRef};

use crate::catalog::TableName;
use crate::script::Dialect;
use crate::sql::layout::lay_out;
use crate::sql::template::{fill, identifier, render, render_expr};

/// The alias of the run's rows.
pub const RUN: &str = "run";
/// The alias of the stored rows.
pub const HELD: &str = "held";
/// The alias of the parents' rows of this run.
pub const OWNER: &str = "up";

#[derive(Debug, Clone, Copy)]
pub struct Build(pub Dialect);

impl Build {
    pub fn is_sqlite(self) -> bool {
        self.0 == Dialect::Sqlite
    }

    pub fn text(self, statement: &impl QueryStatementWriter) -> String {
        lay_out(&render(self.0, statement))
    }

    pub fn fill<const N: usize>(self, template: &str, args: [Expr; N]) -> Expr {
        fill(self.0, template, &args)
    }

    /// The conditions joined by AND, if there are any.
    pub fn all(self, conditions: impl IntoIterator<Item = Expr>) -> Option<Expr> {
        self.joined(" AND ", conditions)
    }

    /// The conditions joined by OR, if there are any.
    pub fn any(self, conditions: impl IntoIterator<Item = Expr>) -> Option<Expr> {
        self.joined(" OR ", conditions)
    }

    pub fn not(self, condition: Expr) -> Expr {
        self.fill("NOT {0}", [condition])
    }

    fn joined(self, separator: &str, parts: impl IntoIterator<Item = Expr>) -> Option<Expr> {
        let parts: Vec<Expr> = parts.into_iter().collect();
        let holes: Vec<String> = (0..parts.len()).map(|number| format!("{{{number}}}")).collect();
        (!parts.is_empty()).then(|| fill(self.0, &holes.join(separator), &parts))
    }

    pub fn equal(self, pairs: impl IntoIterator<Item = (Expr, Expr)>) -> Expr {
        let equalities = pairs.into_iter().map(|(left, right)| self.fill("{0} = {1}", [left, right]));
        self.all(equalities).unwrap_or(Expr::val(true))
    }

    pub fn subquery(self, query: &SelectStatement) -> Expr {
        Expr::cust(format!("({})", render(self.0, query)))
    }

    /// Some row of `rows` has the second value of each pair equal to the first, by the first's collation.
    pub fn among(self, pairs: Vec<(Expr, Expr)>, mut rows: SelectStatement) -> Expr {
        let (values, listed): (Vec<Expr>, Vec<Expr>) = pairs.into_iter().unzip();
        self.fill("{0} IN {1}", [row(values), self.subquery(rows.exprs(listed))])
    }

    /// The opposite of [`Build::among`], in the form that each engine answers without a nested scan.
    pub fn lacking(self, pairs: Vec<(Expr, Expr)>, mut rows: SelectStatement) -> Expr {
        if self.is_sqlite() {
            return self.fill("{0} IS NOT TRUE", [self.among(pairs, rows)]);
        }
        self.fill("NOT EXISTS {0}", [self.subquery(rows.expr(Expr::val(1)).and_where(self.equal(pairs)))])
    }

    /// The rows of `table` that meet all the conditions, with nothing selected yet.
    pub fn rows(self, table: TableRef, conditions: impl IntoIterator<Item = Expr>) -> SelectStatement {
        Query::select().from(table).and_where_option(self.all(conditions)).take()
    }

    pub fn count(self, mut rows: SelectStatement) -> Expr {
        self.subquery(rows.expr(count()))
    }

    pub fn cast(self, value: Expr, ty: &str) -> Expr {
        Expr::cust(format!("CAST({} AS {ty})", render_expr(self.0, &value)))
    }

    pub fn collate(self, value: Expr, collation: &str) -> Expr {
        self.fill("{0} COLLATE {1}", [value, Expr::cust(identifier(collation))])
    }

    /// Each row's place in `order`, from 1, among those that agree on `within`.
    pub fn place(self, within: Vec<Expr>, order: Expr) -> Expr {
        match self.joined(", ", within) {
            Some(within) => Expr::cust(format!(
                "row_number() OVER (PARTITION BY {} ORDER BY {})",
                render_expr(self.0, &within),
                render_expr(self.0, &order)
            )),
            None => self.fill("row_number() OVER (ORDER BY {0})", [order]),
        }
    }
}

pub fn column(alias: &'static str, name: &str) -> Expr {
    Expr::col((alias, if alias == HELD { name.to_owned() } else { working(name) }))
}

/// A column's name among the run's rows. SQLite renames a subquery's `true` and `false`.
pub fn working(name: &str) -> String {
    let is_truth = name.eq_ignore_ascii_case("true") || name.eq_ignore_ascii_case("false");
    if is_truth { format!("{name}?") } else { name.to_owned() }
}

pub fn count() -> Expr {
    Expr::cust("count(*)")
}

/// One value, or several in parentheses.
pub fn row(mut values: Vec<Expr>) -> Expr {
    if values.len() == 1 { values.remove(0) } else { Expr::tuple(values) }
}

/// Selects `value` under `name`, which it may have already.
pub fn select_as(query: &mut SelectStatement, value: Expr, name: &str) {
    if [RUN, HELD, OWNER].iter().any(|alias| value == Expr::col((*alias, working(name)))) {
        query.expr(value);
    } else {
        query.expr_as(value, working(name));
    }
}

/// A temporary table or a CTE.
pub fn local(name: &str, alias: &'static str) -> TableRef {
    name.to_owned().into_table_ref().alias(alias)
}

pub fn stored(name: &TableName, alias: &'static str) -> TableRef {
    match &name.schema {
        Some(schema) => (schema.clone(), name.name.clone()).into_table_ref().alias(alias),
        None => local(&name.name, alias),
    }
}

pub fn spelled(name: &TableName) -> String {
    match &name.schema {
        Some(schema) => format!("{}.{}", identifier(schema), identifier(&name.name)),
        None => identifier(&name.name),
    }
}

pub fn list<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    names.into_iter().map(identifier).collect::<Vec<_>>().join(", ")
}
