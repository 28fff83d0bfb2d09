//! Typed expressions as SQL.
//!
//! A value has a *computed* form, in staging tables and expressions, and a *stored* form, in the
//! user's tables. They differ for SQLite's decimals, which are computed as scaled integers. On
//! Postgres a computed integer may have 16, 32 or 64 bits, and a decimal may show fewer places than its type.

use grainflow_types::Type;
use sea_query::Expr as SqlExpr;

use super::draft::{Draft, Needs, sortable};
use super::operands::Assembly;
use super::template::{fill, identifier, postgres_type, render_expr, substitute};
use super::{postgres, sqlite};
use crate::catalog::ColumnInfo;
use crate::functions::{Reduction, can_fail, reduction_sql, sqlite_element};
use crate::graph::{ColumnId, Expr};
use crate::script::{Action, Dialect, Execute, Hazard, Site, Sql, Statement};

/// Turns expressions into SQL, and remembers what that SQL needs.
pub struct Renderer {
    pub dialect: Dialect,
    needs: Needs,
}

/// Where an expression stands.
pub struct Place<'a> {
    pub site: &'a Site,
    pub column: &'a dyn Fn(ColumnId) -> SqlExpr,
}

/// A column of a user's table, read as a declared type.
pub struct Read {
    /// The computed form. It is the bare column wherever it can be, so that indexes apply.
    pub value: SqlExpr,
    /// True, and never failing, for a value that does not fit. Absent if all of them must.
    pub misfit: Option<SqlExpr>,
}

/// The elements of a JSON array, as a table function that may refer to the table before it.
pub struct Elements {
    /// What stands in FROM, with its alias.
    pub from: String,
    /// The element, as `json`.
    pub element: SqlExpr,
    /// Its place, from 1.
    pub index: SqlExpr,
}

impl Renderer {
    pub fn new(dialect: Dialect) -> Self {
        Renderer { dialect, needs: Needs::default() }
    }

    /// For the SQLite that grainflow bundles, which walks JSON in a binary form without parsing it again.
    pub fn with_binary_json(mut self, binary: bool) -> Self {
        self.needs.binary_json = binary && self.dialect == Dialect::Sqlite;
        self
    }

    /// Says whether the expressions that follow are conditions of a join.
    pub fn set_joining(&mut self, joins: bool) {
        self.needs.joins = joins;
    }

    pub fn expr(&mut self, expr: &Expr, place: &Place) -> SqlExpr {
        match expr.as_column() {
            Some(column) => (place.column)(column),
            None => SqlExpr::cust(self.text(expr, place)),
        }
    }

    /// An aggregate, or a window function if `over` holds the text of its window. The caller sees
    /// to order: `first` and `last` come only as windows, without a filter, and `fill_down` never.
    /// `order` is the text of an ORDER BY list, for `string_agg` on Postgres.
    pub fn reduction(&mut self, call: &Reduction, order: Option<&str>, over: Option<&str>, place: &Place) -> SqlExpr {
        let mut args: Vec<String> = call.args.iter().map(|arg| self.text(arg, place)).collect();
        let mut tail = String::new();
        if let Some(filter) = &call.filter {
            let filter = self.text(filter, place);
            // In a window, SQLite computes the arguments whatever the filter says.
            for (sql, _) in args.iter_mut().zip(&call.args).filter(|(_, arg)| over.is_some() && can_fail(arg)) {
                *sql = format!("CASE WHEN {filter} THEN {sql} END");
            }
            tail += &format!(" FILTER (WHERE {filter})");
        }
        if let Some(window) = over {
            let window = window.trim();
            let is_wrapped = window.starts_with('(');
            tail += &if is_wrapped { format!(" OVER {window}") } else { format!(" OVER ({window})") };
        }
        let template = self.draft(&call.args, call.ty, place.site, |draft| reduction_sql(draft, call, order, &tail));
        SqlExpr::cust(substitute(&template, &args))
    }

    /// The stored form of a computed value, or `overflow` if the engine cannot hold it exactly.
    pub fn store(&mut self, value: SqlExpr, ty: Type, site: &Site) -> SqlExpr {
        let stored = self.draft(&[], ty, site, |draft| match draft.dialect {
            Dialect::Sqlite => sqlite::columns::store(draft),
            Dialect::Postgres => postgres::columns::store(draft),
        });
        self.around(&stored, value, site)
    }

    /// `info` is absent for a query, and where there is no database to ask.
    pub fn read(&mut self, column: SqlExpr, ty: Type, info: Option<&ColumnInfo>) -> Read {
        let site = Site { field: render_expr(self.dialect, &column), ..Site::default() };
        let (value, misfit) = self.draft(&[], ty, &site, |draft| match draft.dialect {
            Dialect::Sqlite => sqlite::columns::read(draft, info),
            Dialect::Postgres => postgres::columns::read(draft, info),
        });
        let misfit = misfit.map(|misfit| self.around(&misfit, column.clone(), &site));
        Read { value: self.around(&value, column, &site), misfit }
    }

    pub fn elements(&mut self, array: SqlExpr, alias: &str) -> Elements {
        let (array, alias) = ([render_expr(self.dialect, &array)], identifier(alias));
        let (from, element, index) = match self.dialect {
            Dialect::Sqlite => {
                let each = if self.needs.binary_json { "jsonb_each" } else { "json_each" };
                (format!("{each}({{0}}) AS {alias}"), sqlite_element(&alias), format!("{alias}.key + 1"))
            }
            Dialect::Postgres => (
                format!("jsonb_array_elements({{0}}) WITH ORDINALITY AS {alias}(value, place)"),
                format!("{alias}.value"),
                format!("{alias}.place"),
            ),
        };
        let [from, element] = [from, element].map(|template| substitute(&template, &array));
        Elements { from, element: SqlExpr::cust(element), index: SqlExpr::cust(index) }
    }

    /// The value in the form that sorts by code point, for ORDER BY.
    pub fn sortable(&self, value: SqlExpr, ty: Type) -> SqlExpr {
        match sortable(self.dialect, ty) {
            "{0}" => value,
            template => fill(self.dialect, template, &[value]),
        }
    }

    /// The hazards of what was rendered since the last call.
    pub fn take_hazards(&mut self) -> Vec<Hazard> {
        std::mem::take(&mut self.needs.hazards)
    }

    /// Gives back hazards that were taken while another statement was made.
    pub fn restore_hazards(&mut self, hazards: &mut Vec<Hazard>) {
        self.needs.hazards.append(hazards);
    }

    /// The statements that must come first, and the functions that the stock `sqlite3` lacks.
    pub fn finish(self) -> (Vec<Statement>, Vec<&'static str>) {
        let statement = |comment: &str, text: String| Statement {
            comment: comment.to_owned(),
            span: None,
            action: Action::Execute(Execute { sql: Sql { text, hazards: Vec::new() }, ..Execute::default() }),
        };
        let mut statements = Vec::new();
        for (comment, texts) in self.needs.first {
            statements.extend(texts.into_iter().map(|text| statement(&comment, text)));
        }
        (statements, self.needs.functions.into_iter().collect())
    }

    fn text(&mut self, expr: &Expr, place: &Place) -> String {
        Assembly::new(self.dialect, &mut self.needs, place).whole(expr)
    }

    fn draft<T>(&mut self, args: &[Expr], ty: Type, site: &Site, write: impl FnOnce(&mut Draft) -> T) -> T {
        let mut draft = Draft::new(self.dialect, args, ty, site, std::mem::take(&mut self.needs));
        let written = write(&mut draft);
        self.needs = draft.needs;
        written
    }

    fn around(&mut self, template: &str, value: SqlExpr, site: &Site) -> SqlExpr {
        if template == "{0}" {
            return value;
        }
        let place = Place { site, column: &|_| SqlExpr::null() };
        let value = render_expr(self.dialect, &value);
        SqlExpr::cust(Assembly::new(self.dialect, &mut self.needs, &place).around(template, value))
    }
}

/// The type of a temporary table's column that holds the computed form.
pub fn computed_type(dialect: Dialect, ty: Type) -> String {
    match (dialect, ty) {
        (Dialect::Sqlite, Type::Integer | Type::Decimal { .. } | Type::Boolean) => "INTEGER",
        (Dialect::Sqlite, Type::Float) => "REAL",
        (Dialect::Sqlite, _) => "TEXT",
        (Dialect::Postgres, Type::Text) => "text COLLATE \"C\"",
        (Dialect::Postgres, _) => postgres_type(ty),
    }
    .to_owned()
}

/// The type of a new table's column.
pub fn stored_type(dialect: Dialect, ty: Type) -> String {
    match (dialect, ty) {
        (Dialect::Sqlite, Type::Float) => "REAL".to_owned(),
        // Without TEXT in its name, the column would turn the JSON `1.50` into a number.
        (Dialect::Sqlite, Type::Json) => "JSON TEXT".to_owned(),
        (Dialect::Sqlite, _) => ty.to_string().to_uppercase(),
        (Dialect::Postgres, Type::Decimal { precision, scale }) => format!("numeric({precision},{scale})"),
        (Dialect::Postgres, Type::Float) => "double precision".to_owned(),
        (Dialect::Postgres, _) => postgres_type(ty).to_owned(),
    }
}
