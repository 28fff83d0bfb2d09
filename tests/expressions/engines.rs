//! Computes one expression at a time for each row of a table, so that an error hides no other row.

use std::path::Path;
use std::process::Command;

use grainflow_compiler::catalog::{TableName, TableState};
use grainflow_compiler::functions::{self, CallError};
use grainflow_compiler::graph::{ColumnId, Expr};
use grainflow_compiler::script::{Action, Site};
use grainflow_compiler::sql::expr::{Place, Renderer, computed_type};
use grainflow_compiler::sql::{raise, template};
use grainflow_compiler::syntax::{self, ExprKind, Shape};
use grainflow_compiler::{Catalog, Dialect, Files, Settings};
use grainflow_types::{Code, Decimal, Failure, Layout, Type, Value};
use rusqlite::types::ValueRef;

use crate::support::{Outcome, Sandbox};

pub struct Column {
    pub name: &'static str,
    pub ty: Type,
    pub values: Vec<Value>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Answer {
    Null,
    /// Any value but a float, as a cast to text spells it.
    Is(String),
    Float(f64),
    Error(Code, String),
    /// Something that must never happen, such as an error that nothing foresaw.
    Fault(String),
}

pub struct Engines {
    columns: Vec<Column>,
    rows: usize,
    sqlite: rusqlite::Connection,
    /// The statements that make the table on SQLite.
    table: String,
    postgres: Option<(postgres::Client, Sandbox)>,
}

struct Rendered {
    first: String,
    sql: String,
    hazards: Vec<Code>,
    is_stock: bool,
}

impl Engines {
    pub fn new(columns: Vec<Column>) -> Engines {
        let rows = columns.first().map_or(1, |column| column.values.len());
        let table = |dialect| {
            let definitions = columns
                .iter()
                .map(|c| format!(", {} {}", c.name, computed_type(dialect, c.ty).replace(" COLLATE \"C\"", "")));
            let row = |row: usize| {
                let values =
                    columns.iter().map(|c| format!(", {}", template::literal_text(dialect, &c.values[row], c.ty)));
                format!("INSERT INTO t VALUES ({row}{});\n", values.collect::<String>())
            };
            format!(
                "CREATE TABLE t (id integer{});\n{}",
                definitions.collect::<String>(),
                (0..rows).map(row).collect::<String>()
            )
        };
        let sqlite = rusqlite::Connection::open_in_memory().unwrap();
        grainflow_engine::sqlite::functions::register(&sqlite).unwrap();
        sqlite.execute_batch(&table(Dialect::Sqlite)).unwrap();
        let postgres = Sandbox::postgres().map(|sandbox| {
            let mut client = postgres::Client::connect(&sandbox.db, postgres::NoTls).unwrap();
            client.batch_execute("SET timezone = 'UTC'; SET datestyle = 'ISO, YMD'; SET jit = off").unwrap();
            client.batch_execute(&table(Dialect::Postgres)).unwrap();
            (client, sandbox)
        });
        Engines { rows, sqlite, table: table(Dialect::Sqlite), postgres, columns }
    }

    pub fn check(&self, text: &str) -> Result<Expr, CallError> {
        let quoted = serde_json::to_string(&format!("({text})")).unwrap();
        let flow = format!(
            "sources: {{t: {{rows: [], fields: {{x: text}}}}}}\ntargets: {{out: {{from: t, fields: {{x: {quoted}}}}}}}"
        );
        let (flow, faults) =
            syntax::parse(Path::new("t.flow.yaml"), &flow, &Settings::default(), &mut Nothing, &mut Files::default());
        assert!(faults.is_empty(), "{text}: {faults:?}");
        let Shape::Fields(fields) = &flow.targets[0].reading.shape else { panic!("{text}") };
        self.typed(&fields[0].expr)
    }

    fn typed(&self, expr: &syntax::Expr) -> Result<Expr, CallError> {
        match &expr.kind {
            ExprKind::Path(path) => {
                let place = self.columns.iter().position(|column| path.names[0].means(column.name)).unwrap();
                Ok(Expr::column(ColumnId(place as u32), self.columns[place].ty))
            }
            ExprKind::Literal(value) => Ok(functions::literal(value.clone())),
            ExprKind::Param(name) => panic!("no parameter {}", name.text),
            ExprKind::Cast { operand, ty, lenient } => functions::cast(self.typed(operand)?, *ty, *lenient),
            ExprKind::Case { branches, otherwise } => {
                let branches = branches.iter().map(|(when, then)| Ok((self.typed(when)?, self.typed(then)?)));
                functions::case(
                    branches.collect::<Result<_, _>>()?,
                    otherwise.as_ref().map(|e| self.typed(e)).transpose()?,
                )
            }
            ExprKind::Call(call) => {
                functions::call(&call.name, call.args.iter().map(|arg| self.typed(arg)).collect::<Result<_, _>>()?)
            }
        }
    }

    pub fn row(&self, row: usize, expr: &Expr) -> String {
        let mut used = expr.columns();
        used.sort();
        used.dedup();
        let shown =
            used.iter().map(|id| &self.columns[id.0 as usize]).map(|c| format!("{} = {:?}", c.name, c.values[row]));
        shown.collect::<Vec<_>>().join(", ")
    }

    fn render(&self, dialect: Dialect, expr: &Expr) -> Rendered {
        let mut renderer = Renderer::new(dialect);
        let site = Site { step: "out".into(), field: "x".into(), ..Site::default() };
        let column = |id: ColumnId| sea_query::Expr::col(self.columns[id.0 as usize].name);
        let sql = template::render_expr(dialect, &renderer.expr(expr, &Place { site: &site, column: &column }));
        let hazards = renderer.take_hazards().iter().map(|hazard| hazard.code).collect();
        let (first, functions) = renderer.finish();
        let text = |action: &Action| {
            if let Action::Execute(execute) = action { format!("{};\n", execute.sql.text) } else { String::new() }
        };
        Rendered {
            first: first.iter().map(|statement| text(&statement.action)).collect(),
            sql,
            hazards,
            is_stock: functions.is_empty(),
        }
    }

    pub fn on_sqlite(&self, expr: &Expr) -> Vec<Answer> {
        let rendered = self.render(Dialect::Sqlite, expr);
        self.sqlite.execute_batch(&rendered.first).unwrap();
        let mut statement = match self.sqlite.prepare(&format!("SELECT {} FROM t WHERE id = ?1", rendered.sql)) {
            Ok(statement) => statement,
            Err(error) => return vec![Answer::Fault(error.to_string()); self.rows],
        };
        let answer =
            |row: usize| statement.query_row([row as i64], |found| Ok(from_sqlite(found.get_ref(0)?, expr.ty)));
        (0..self.rows)
            .map(answer)
            .map(|found| found.unwrap_or_else(|error| rendered.sqlite_error(&error.to_string())))
            .collect()
    }

    /// Nothing for an expression that needs one of grainflow's functions.
    pub fn in_stock_shell(&self, exprs: &[&Expr]) -> Vec<Option<Vec<Answer>>> {
        let rendered: Vec<_> = exprs.iter().map(|expr| self.render(Dialect::Sqlite, expr)).collect();
        let mut script = self.table.clone();
        for one in rendered.iter().filter(|one| one.is_stock) {
            script += &one.first;
            for row in 0..self.rows {
                let shown = "typeof(v) || ' ' || hex(CASE typeof(v) WHEN 'real' THEN printf('%!.17e', v) ELSE v END)";
                script += &format!(
                    ".print <next>\nSELECT {shown} FROM (SELECT {} AS v FROM t WHERE id = {row} LIMIT 1 OFFSET 0);\n",
                    one.sql
                );
            }
        }
        let output =
            Outcome::of(Command::new("sh").args(["-c", "sqlite3 -init /dev/null 2>&1"]), script.as_bytes()).stdout;
        let mut answers = output.split("<next>\n").skip(1);
        let mut read = |one: &Rendered, ty| {
            let answer = answers.next().unwrap_or_else(|| panic!("the shell stopped early: {output}"));
            let (kind, hex) = answer.trim_end().split_once(' ').unwrap_or((answer.trim_end(), ""));
            let bytes = || {
                (0..hex.len() / 2).map(|n| u8::from_str_radix(&hex[2 * n..2 * n + 2], 16).unwrap()).collect::<Vec<_>>()
            };
            let text = || String::from_utf8(bytes()).unwrap();
            match kind {
                "null" => Answer::Null,
                "integer" => from_sqlite(ValueRef::Integer(text().parse().unwrap()), ty),
                "real" => from_sqlite(ValueRef::Real(text().parse().unwrap()), ty),
                "text" => from_sqlite(ValueRef::Text(&bytes()), ty),
                _ => one.sqlite_error(answer),
            }
        };
        let all = rendered.iter().zip(exprs);
        all.map(|(one, expr)| one.is_stock.then(|| (0..self.rows).map(|_| read(one, expr.ty)).collect())).collect()
    }

    pub fn on_postgres(&mut self, expr: &Expr) -> Option<Vec<Answer>> {
        let (rendered, rows) = (self.render(Dialect::Postgres, expr), self.rows);
        let (client, _) = self.postgres.as_mut()?;
        client.batch_execute(&rendered.first).unwrap();
        let query = format!("SELECT ({})::text FROM t WHERE id = $1", rendered.sql);
        // An error while it plans would come in a run without rows too.
        let statement = match client.prepare(&query).and_then(|s| client.query(&s, &[&-1]).map(|_| s)) {
            Ok(statement) => statement,
            Err(error) => {
                return Some(vec![
                    Answer::Fault(format!("{:?} in {query}", error.as_db_error().map(|e| e.message())));
                    rows
                ]);
            }
        };
        let answer = |row| match client.query_one(&statement, &[&(row as i32)]) {
            Ok(found) => found.get::<_, Option<&str>>(0).map_or(Answer::Null, |text| from_postgres(text, expr.ty)),
            Err(error) => {
                let error = error.as_db_error().unwrap();
                let code = match error.code().code() {
                    "22003" => Code::Overflow,
                    "22012" => Code::DivisionByZero,
                    other => {
                        if other.starts_with("22") {
                            Code::BadValue
                        } else {
                            Code::Database
                        }
                    }
                };
                rendered.error(error.message(), code)
            }
        };
        Some((0..rows).map(answer).collect())
    }
}

impl Rendered {
    fn sqlite_error(&self, message: &str) -> Answer {
        self.error(message, if message.contains("integer overflow") { Code::Overflow } else { Code::Database })
    }

    fn error(&self, message: &str, native: Code) -> Answer {
        match raise::parse(message) {
            Some(failure) if failure.message.starts_with("out.x: ") => Answer::Error(failure.code, failure.message),
            None if self.hazards.contains(&native) => Answer::Error(native, message.to_owned()),
            _ => Answer::Fault(message.to_owned()),
        }
    }
}

fn from_sqlite(value: ValueRef, ty: Type) -> Answer {
    match (value, ty) {
        (ValueRef::Null, _) => Answer::Null,
        (ValueRef::Integer(flag @ (0 | 1)), Type::Boolean) => Answer::Is((flag == 1).to_string()),
        (ValueRef::Integer(number), Type::Integer) => Answer::Is(number.to_string()),
        (ValueRef::Integer(units), Type::Decimal { precision, scale })
            if u128::from(units.unsigned_abs()) < 10u128.pow(precision.into()) =>
        {
            Answer::Is(Decimal { units: units.into(), scale }.to_string())
        }
        (ValueRef::Real(number), Type::Float) if number.is_finite() => Answer::Float(number),
        (ValueRef::Text(bytes), _) if !ty.is_number() && ty != Type::Boolean => {
            Answer::Is(String::from_utf8_lossy(bytes).into_owned())
        }
        _ => Answer::Fault(format!("{value:?} is not a {ty}")),
    }
}

fn from_postgres(text: &str, ty: Type) -> Answer {
    match ty {
        Type::Float => Answer::Float(text.parse().unwrap()),
        Type::TimestampTz => Answer::Is(text.trim_end_matches("+00").to_owned()),
        Type::Decimal { scale, .. } => {
            let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
            let places = format!("{:0<1$}", fraction.trim_end_matches('0'), usize::from(scale));
            Answer::Is(if places.is_empty() { whole.to_owned() } else { format!("{whole}.{places}") })
        }
        _ => Answer::Is(text.to_owned()),
    }
}

/// A world without files or a database.
struct Nothing;

impl Catalog for Nothing {
    fn text(&mut self, path: &Path) -> Result<String, Failure> {
        Err(Failure::new(Code::Io, path.display().to_string()))
    }

    fn copybook(&mut self, text: &str) -> Result<Layout, Failure> {
        Err(Failure::new(Code::Io, text))
    }

    fn environment(&mut self, _: &str) -> Option<String> {
        None
    }

    fn table(&mut self, _: &TableName) -> Result<TableState, Failure> {
        Ok(TableState::Unknown)
    }

    fn is_distributed(&mut self) -> Result<bool, Failure> {
        Ok(false)
    }
}
