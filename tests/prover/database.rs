//! One open transaction, in which case after case is run and rolled back.

use std::path::Path;

use grainflow_compiler::catalog::{TableName, TableState};
use grainflow_compiler::script::{Action, Execute, Sql, Statement};
use grainflow_compiler::{Catalog, Checked, Dialect, Files, Lowering, Script, Settings};
use grainflow_engine::{Address, Control, Locks, Transaction};
use grainflow_types::{Failure, Layout, Type, Value};

use super::case::Case;

pub type Rows = Vec<Vec<Value>>;

/// The one subflow that there is.
const SUBFLOW: &str = "
sources:
  given: { rows: [], fields: { k: integer, g: text, m: integer } }
steps:
  firsts: { from: given, dedup: [k], nulls: same }
  largest: { from: given, aggregate: { m: max(m) }, group_by: [k, g] }
  halves: { from: given, route: { low: k < 2 }, unmatched: drop }
targets:
  firsts: { from: firsts }
  largest: { from: largest }
  low: { from: halves.low, fields: [k, m] }
";

pub struct Database(Transaction);

impl Database {
    pub fn open(address: &Address) -> Database {
        let mut database = Database(Transaction::begin(address, &Locks::default(), &Control::default()).unwrap());
        database.execute("SAVEPOINT empty").unwrap();
        database
    }

    /// Leaves only the tables that the case reads.
    pub fn prepare(&mut self, case: &Case) -> Result<(), Failure> {
        self.execute("ROLLBACK TO empty")?;
        let json = if self.dialect() == Dialect::Postgres { "jsonb" } else { "text" };
        case.setup(json).iter().try_for_each(|sql| self.execute(sql))?;
        self.execute("SAVEPOINT prepared")
    }

    /// Undoes all that was done since [`Database::prepare`].
    pub fn undo(&mut self) {
        self.execute("ROLLBACK TO prepared").unwrap();
    }

    /// Drops what a run leaves for the end of its connection.
    pub fn drop_temporary_tables(&mut self) -> Result<(), Failure> {
        if self.dialect() == Dialect::Postgres {
            return self.execute("DISCARD TEMP");
        }
        let query = sql("select type || ' temp.\"' || name || '\"' from temp.sqlite_schema where type <> 'index'");
        let names = self.perform(Action::Select { columns: vec![("name".to_owned(), Type::Text)], query })?;
        names.iter().try_for_each(|row| self.execute(&format!("drop {}", row[0])))
    }

    pub fn dialect(&self) -> Dialect {
        self.0.dialect()
    }

    pub fn lowering(&self, optimize: bool) -> Lowering {
        Lowering { dialect: self.dialect(), distributed: false, optimize }
    }

    pub fn check(&mut self, flow: &str) -> Checked {
        grainflow_compiler::check(Path::new("random.flow.yaml"), flow, &Settings::default(), self)
    }

    /// Runs a script, and gives the rows of each of its selects. A failure shows the statement.
    pub fn run(&mut self, script: &Script, files: &Files) -> Result<Vec<Rows>, Failure> {
        let mut selected = Vec::new();
        for statement in &script.statements {
            let rows = self.run_one(statement.clone(), files).map_err(|failure| match &statement.action {
                Action::Execute(Execute { sql: query, .. }) | Action::Select { query, .. } => failure.note(&query.text),
                Action::Guard(guard) => failure.note(&guard.query.text),
                _ => failure,
            })?;
            selected.extend(matches!(statement.action, Action::Select { .. }).then_some(rows));
        }
        Ok(selected)
    }

    pub fn execute(&mut self, text: &str) -> Result<(), Failure> {
        self.perform(Action::Execute(Execute { sql: sql(text), ..Execute::default() })).map(drop)
    }

    /// A table's column names and rows.
    pub fn read(&mut self, table: &str) -> Result<(Vec<String>, Rows), Failure> {
        let mut rows = Rows::new();
        let columns = self.0.read_table(&TableName::parse(table), &mut |row| keep(&mut rows, row))?;
        Ok((columns.into_iter().map(|(name, _)| name).collect(), rows))
    }

    fn perform(&mut self, action: Action) -> Result<Rows, Failure> {
        self.run_one(Statement { comment: String::new(), span: None, action }, &Files::default())
    }

    fn run_one(&mut self, statement: Statement, files: &Files) -> Result<Rows, Failure> {
        let script =
            Script { dialect: self.dialect(), functions: Vec::new(), targets: Vec::new(), statements: vec![statement] };
        let mut rows = Rows::new();
        self.0.run(&script, files, &mut |row| keep(&mut rows, row))?;
        Ok(rows)
    }
}

impl Catalog for Database {
    fn text(&mut self, _: &Path) -> Result<String, Failure> {
        Ok(SUBFLOW.to_owned())
    }

    fn copybook(&mut self, _: &str) -> Result<Layout, Failure> {
        unreachable!("no random flow has a copybook")
    }

    fn environment(&mut self, _: &str) -> Option<String> {
        None
    }

    fn table(&mut self, name: &TableName) -> Result<TableState, Failure> {
        self.0.table(name)
    }

    fn is_distributed(&mut self) -> Result<bool, Failure> {
        Ok(false)
    }
}

fn sql(text: &str) -> Sql {
    Sql { text: text.to_owned(), hazards: Vec::new() }
}

fn keep(rows: &mut Rows, row: &[Value]) -> Result<(), Failure> {
    rows.push(row.to_vec());
    Ok(())
}
