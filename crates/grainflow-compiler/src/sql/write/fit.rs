//! Whether an existing table fits its target, and the values their columns.

use grainflow_types::{Code, Failure, Type, nearest};
use sea_query::{Expr, ExprTrait};

use super::build::{Build, RUN};
use super::job::{Job, Source, Worded};
use super::table::{Column, Table};
use crate::catalog::{ColumnInfo, Limit, TableInfo};
use crate::script::Guard;

/// Names every way in which the table does not fit.
pub fn check(table: &Table) -> Result<(), Failure> {
    let Some(info) = table.info() else { return Ok(()) };
    let mut faults = faults(table, info).into_iter();
    let Some(first) = faults.next() else { return Ok(()) };
    let message = format!("the table `{}` does not fit the target `{}`: {first}", table.name, table.target.name);
    let help = "an existing table is never altered: change it yourself, map its columns with `fields`, or name another with `table`";
    Err(faults.fold(Failure::new(Code::TargetMismatch, message), Failure::note).help(help))
}

fn faults(table: &Table, info: &TableInfo) -> Vec<String> {
    if info.is_view {
        return vec!["it is a view".to_owned()];
    }
    let mut faults = Vec::new();
    for column in table.every_column() {
        let (name, ty) = (&column.name, column.ty);
        let is_validity = table.validity.iter().flatten().any(|validity| validity.name == *name);
        let is_id = table.id.as_ref().is_some_and(|id| id.name == *name);
        faults.push(match column.info {
            None => match nearest(name, info.columns.iter().map(|column| column.name.as_str())) {
                Some(near) => format!("it has no column `{name}`, though it has `{near}`"),
                None => format!("it has no column `{name}`"),
            },
            Some(held) if held.computed => format!("its column `{name}` is computed, and cannot be written"),
            Some(held) if is_id && !held.numbered => format!("its column `{name}` does not generate numbers"),
            Some(held) if is_validity && held.not_null && !column.required => {
                format!("its column `{name}` is NOT NULL, but a current row has NULL there")
            }
            Some(held) if is_validity && ty != Type::Boolean && is_moment(held.ty) => continue,
            Some(held) if takes(table.sql, held, ty) => continue,
            Some(held) => format!("its column `{name}` is {}, but the value is {ty}", held.declared),
        });
    }
    let is_required = |held: &&ColumnInfo| held.not_null && !(held.has_default || held.numbered || held.computed);
    for held in unmapped(table).filter(is_required) {
        faults.push(format!("its column `{}` is required, and the target does not map it", held.name));
    }
    faults
}

pub fn unmapped<'t>(table: &'t Table) -> impl Iterator<Item = &'t ColumnInfo> {
    let columns = table.info().into_iter().flat_map(|info| &info.columns);
    columns.filter(|held| !table.every_column().any(|column| column.name == held.name))
}

pub fn is_moment(ty: Option<Type>) -> bool {
    matches!(ty, Some(Type::Timestamp | Type::TimestampTz))
}

/// Whether the column is of the values' type, in any width.
fn takes(sql: Build, held: &ColumnInfo, ty: Type) -> bool {
    match (held.ty, ty) {
        // Postgres reads its other types from text. SQLite's may hold anything.
        (None, Type::Text) => true,
        (None, _) => sql.is_sqlite() || ty.is_number() && matches!(held.limit, Limit::Digits { .. }),
        (Some(Type::Integer), _) if ty.is_exact() => ty.scale() == 0,
        (Some(Type::Decimal { .. } | Type::Float), _) => ty.is_number(),
        (Some(same), _) if same == ty => true,
        // SQLite has no types of its own for these.
        (Some(Type::Integer), Type::Boolean) => sql.is_sqlite(),
        (Some(Type::Text), Type::Date | Type::Timestamp | Type::TimestampTz | Type::Json) => sql.is_sqlite(),
        (held, _) => sql.is_sqlite() && is_moment(held) && is_moment(Some(ty)),
    }
}

impl Job<'_, '_> {
    /// The guards against values that a column would round, cut or replace without an error.
    pub fn fit_checks(&self, source: &Source) -> Vec<Guard> {
        let table = self.table;
        let mut guards = Vec::new();
        for column in &table.columns {
            let Some(held) = column.info else { continue };
            if let Some(misfit) = misfit(self.sql, held, column) {
                let rows = self.run_rows(source, [misfit].into_iter().chain(self.live(RUN, table)));
                let guard = self.value_guard(Code::BadValue, source, rows, std::slice::from_ref(column), Column::run);
                let message = format!(
                    "a value does not fit the column `{}` of `{}`, which is {}",
                    held.name, table.name, held.declared
                );
                guards.push(guard.saying(message).helping("widen the column, or round or cut the value in the flow"));
            }
        }
        // SQLite puts a number of its own in the place of such a NULL.
        let is_row_id = |column: &&Column| self.sql.is_sqlite() && column.info.is_some_and(|held| held.numbered);
        for column in table.values().filter(|column| !column.not_null).filter(is_row_id) {
            guards.push(self.null_value(source, column, self.live(RUN, table)));
        }
        guards
    }

    pub fn null_value(&self, source: &Source, column: &Column, condition: Option<Expr>) -> Guard {
        let rows = self.run_rows(source, [column.run().is_null()].into_iter().chain(condition));
        let shown: Vec<Column> = self.table.key.iter().chain([column]).cloned().collect();
        self.value_guard(Code::BadValue, source, rows, &shown, Column::run)
            .saying(format!("the column `{}` of `{}` gets a NULL, and is NOT NULL", column.name, self.table.name))
            .helping("give it a value with `coalesce`, or drop such records with `filter`")
    }
}

/// True for a value that the column would not give back as it is.
fn misfit(sql: Build, held: &ColumnInfo, column: &Column) -> Option<Expr> {
    let is_float = held.ty == Some(Type::Float);
    let template = match (held.limit, column.ty) {
        (_, Type::Integer) if sql.is_sqlite() && is_float => "CAST({0} AS REAL) <> {0}".to_owned(),
        (_, Type::Text) if sql.is_sqlite() && has_numeric_affinity(&held.declared) => {
            "CAST({0} AS NUMERIC) = {0} AND CAST(CAST({0} AS NUMERIC) AS TEXT) <> {0} || ''".to_owned()
        }
        (Limit::Characters(most), _) => format!("length({{0}}) > {most}"),
        (Limit::Bits(_), _) if is_float => "CASE WHEN {0} = 0 THEN false WHEN abs({0}) BETWEEN 1e-37 AND 3e38 \
            THEN {0}::real::text::float8 <> {0}::float8 ELSE {0} IS NOT NULL END"
            .to_owned(),
        (Limit::Bits(bits), _) => {
            let past = 1_i128 << bits.clamp(1, 64).saturating_sub(1);
            format!("{{0}} NOT BETWEEN {} AND {}", -past, past - 1)
        }
        (Limit::Digits { .. }, ty) if held.ty == Some(ty) => return None,
        (Limit::Digits { precision, scale }, _) => {
            let whole = i64::from(precision) - i64::from(scale);
            format!("round({{0}}::numeric, {scale}) <> {{0}}::numeric OR abs({{0}}::numeric) >= 1e{whole}")
        }
        (Limit::FractionOfSecond(digits), _) => format!("{{0}} <> {{0}}::timestamp({digits})"),
        (Limit::None, ty) if is_float && ty.is_exact() && !sql.is_sqlite() => {
            "{0}::float8::text::numeric <> {0}".to_owned()
        }
        (Limit::None, _) => return None,
    };
    Some(sql.fill(&template, [column.run()]))
}

/// SQLite turns `007` into 7 in a column whose type it does not know, such as `string` or `uuid`.
fn has_numeric_affinity(declared: &str) -> bool {
    let declared = declared.to_ascii_uppercase();
    !matches!(declared.as_str(), "" | "ANY")
        && !["CHAR", "CLOB", "TEXT", "BLOB"].iter().any(|part| declared.contains(part))
}
