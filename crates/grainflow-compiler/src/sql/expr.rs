//! Typed expressions as SQL.
//!
//! A value has a *computed* form, in staging tables and expressions, and a *stored* form, in the
//! user's tables. They differ for SQLite's decimals, which are computed as scaled integers.

use grainflow_types::Type;
use sea_query::Expr as SqlExpr;

use crate::catalog::ColumnInfo;
use crate::functions::Reduction;
use crate::graph::{ColumnId, Expr};
use crate::script::{Dialect, Hazard, Site, Statement};

/// Turns expressions into SQL, and remembers what that SQL needs.
pub struct Renderer {
    pub dialect: Dialect,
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
        Renderer { dialect }
    }

    pub fn expr(&mut self, _expr: &Expr, _place: &Place) -> SqlExpr {
        todo!()
    }

    /// An aggregate, or a window function if `over` holds the text of its window. The caller sees
    /// to order: `first` and `last` come only as windows, without a filter, and `fill_down` never.
    /// `order` is the text of an ORDER BY list, for `string_agg` on Postgres.
    pub fn reduction(
        &mut self,
        _call: &Reduction,
        _order: Option<&str>,
        _over: Option<&str>,
        _place: &Place,
    ) -> SqlExpr {
        todo!()
    }

    /// The stored form of a computed value, or `overflow` if the engine cannot hold it exactly.
    pub fn store(&mut self, _value: SqlExpr, _ty: Type, _site: &Site) -> SqlExpr {
        todo!()
    }

    /// `info` is absent for a query, and where there is no database to ask.
    pub fn read(&mut self, _column: SqlExpr, _ty: Type, _info: Option<&ColumnInfo>) -> Read {
        todo!()
    }

    pub fn elements(&mut self, _array: SqlExpr, _alias: &str) -> Elements {
        todo!()
    }

    /// The value in the form that sorts by code point, for ORDER BY.
    pub fn sortable(&self, _value: SqlExpr, _ty: Type) -> SqlExpr {
        todo!()
    }

    /// The hazards of what was rendered since the last call.
    pub fn take_hazards(&mut self) -> Vec<Hazard> {
        todo!()
    }

    /// The statements that must come first, and the functions that the stock `sqlite3` lacks.
    pub fn finish(self) -> (Vec<Statement>, Vec<&'static str>) {
        todo!()
    }
}

/// The type of a temporary table's column that holds the computed form.
pub fn computed_type(_dialect: Dialect, _ty: Type) -> String {
    todo!()
}

/// The type of a new table's column.
pub fn stored_type(_dialect: Dialect, _ty: Type) -> String {
    todo!()
}
