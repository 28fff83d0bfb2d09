//! One transaction, and the statements of a script in it.

use std::sync::atomic::{AtomicUsize, Ordering};

use grainflow_compiler::catalog::{ForeignKey, TableName, TableState};
use grainflow_compiler::script::{Action, Effect, Execute, Guard, Sql, Statement, Straight};
pub use grainflow_compiler::sql::locks::Locks;
use grainflow_compiler::sql::template::identifier;
use grainflow_compiler::{Dialect, Files, Script};
use grainflow_formats::{Export, Written};
use grainflow_types::{Code, ExportField, ExportKind, ExportSpec, Failure, Type, Value};

use crate::address::{Address, Place};
use crate::ahead;
use crate::control::{Control, Progress};
use crate::driver::{Driver, Fault, Kind};
use crate::explain::{self, Context};
use crate::postgres::Postgres;
use crate::row::Raw;
use crate::sqlite::Sqlite;
use crate::summary::{FileSummary, SourceSummary, Summary};

/// An open transaction on one snapshot. Dropping it rolls it back.
pub struct Transaction {
    driver: Box<dyn Driver>,
    dialect: Dialect,
    control: Control,
    /// A script may have changed what another connection would see.
    has_run: bool,
}

/// Takes the rows of a script's `Select`.
pub type RowSink<'a> = dyn FnMut(&[Value]) -> Result<(), Failure> + 'a;

/// A script that has run to its end. Its files wait beside their places.
#[derive(Default)]
pub struct Finished {
    pub summary: Summary,
    files: Vec<Written>,
}

impl Transaction {
    /// Waits for the locks, and only then takes the snapshot, so that it sees all that an earlier run did.
    pub fn begin(address: &Address, locks: &Locks, control: &Control) -> Result<Transaction, Failure> {
        (control.progress)(Progress::Locking);
        let writes = !locks.writes.is_empty();
        let driver: Box<dyn Driver> = match &address.0 {
            Place::File(path) => Box::new(Sqlite::open(path, writes, &control.cancel)?),
            Place::Memory => Box::new(Sqlite::in_memory(&control.cancel)?),
            Place::Postgres(parameters) => Box::new(Postgres::open(parameters, locks, &control.cancel)?),
        };
        Ok(Transaction { driver, dialect: address.dialect(), control: control.clone(), has_run: false })
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub fn table(&mut self, name: &TableName) -> Result<TableState, Failure> {
        Ok(self.driver.table(name)?)
    }

    /// Whether the database is a Citus coordinator.
    pub fn is_distributed(&mut self) -> Result<bool, Failure> {
        Ok(self.driver.is_distributed()?)
    }

    /// Streams all the rows of a table that grainflow made, and gives its columns.
    pub fn read_table(&mut self, name: &TableName, rows: &mut RowSink) -> Result<Vec<(String, Type)>, Failure> {
        let state = self.table(name)?;
        let columns = state.info().into_iter().flat_map(|table| &table.columns);
        let columns: Vec<_> = columns.map(|column| (column.name.clone(), column.ty.unwrap_or(Type::Text))).collect();
        self.select(&format!("SELECT * FROM {}", qualified(name)), &columns, true, rows)?;
        Ok(columns)
    }

    /// Whether some row has no parent: its key is NULL, or SQLite was not asked to enforce it.
    pub fn has_orphans(&mut self, key: &ForeignKey) -> Result<bool, Failure> {
        let pairs = key.columns.iter().zip(&key.parent_columns);
        let on: Vec<_> = pairs.map(|(own, other)| format!("c.{} = p.{}", identifier(own), identifier(other))).collect();
        let parent = format!("SELECT 1 FROM {} AS p WHERE {}", qualified(&key.parent), on.join(" AND "));
        let orphan = format!("SELECT 1 FROM {} AS c WHERE NOT EXISTS ({parent}) LIMIT 1", qualified(&key.table));
        Ok(self.driver.execute(&orphan)? > 0)
    }

    /// Runs a script's statements. `files` holds the texts that their spans point into.
    pub fn run(&mut self, script: &Script, files: &Files, rows: &mut RowSink) -> Result<Finished, Failure> {
        let mut finished = Finished::default();
        script.targets.iter().for_each(|target| finished.summary.count(target, Effect::Inserted, 0));
        let mut guards = independent_guards(script);
        let is_first = !std::mem::replace(&mut self.has_run, true);
        let reader = guards.first().filter(|_| is_first).and_then(|_| self.driver.second_reader());
        guards.retain(|_| reader.is_some());
        let mut others = |reached: &AtomicUsize| {
            let statements = script.statements.iter().enumerate();
            statements.filter(|(place, _)| guards.iter().all(|(apart, _)| apart != place)).try_for_each(
                |(place, statement)| {
                    reached.store(place, Ordering::SeqCst);
                    let (number, of) = (place + 1, script.statements.len());
                    self.control.cancel.check().map_err(|failure| (place, failure.into()))?;
                    let comment = statement.comment.lines().next().unwrap_or_default();
                    (self.control.progress)(Progress::Statement { number, of, comment });
                    self.perform(statement, files, rows, &mut finished).map_err(|fault| (place, fault))
                },
            )
        };
        let outcome = match reader {
            Some(reader) => ahead::beside(reader, &guards, require, others),
            None => others(&AtomicUsize::new(0)),
        };
        let Err((place, fault)) = outcome else { return Ok(finished) };
        let statement = &script.statements[place];
        let mut failure = fault.explain(context(statement), files);
        // A field that a file never held is often why a later guard fails.
        for warning in finished.summary.warnings {
            failure.notes.extend(std::iter::once(warning.message).chain(warning.notes));
        }
        failure.place = failure.place.or(statement.span.map(|span| explain::place(files, span)));
        Err(failure)
    }

    pub fn commit(&mut self) -> Result<(), Failure> {
        self.control.cancel.check()?;
        (self.control.progress)(Progress::Committing);
        self.driver.commit().map_err(|fault| match fault {
            Fault::Engine { kind: Kind::Disconnected, .. } => Failure::from(fault)
                .note("the commit had been sent, so the tables are either wholly old or wholly new")
                .help("look at the tables before you run the flow again"),
            _ => fault.into(),
        })
    }

    /// Rolls back, but fails first if a deferred constraint would have refused the commit.
    pub fn rehearse(mut self) -> Result<(), Failure> {
        Ok(self.driver.check_deferred()?)
    }

    fn perform(
        &mut self,
        statement: &Statement,
        files: &Files,
        rows: &mut RowSink,
        finished: &mut Finished,
    ) -> Result<(), Fault> {
        let summary = &mut finished.summary;
        match &statement.action {
            Action::Stage(stage) => {
                let (read, inserted) = self.driver.stage(stage, &self.control)?;
                for Straight { table, target, .. } in &stage.straight {
                    summary.count(target, Effect::Inserted, inserted[*table]);
                }
                let name = stage.plan.source.name.clone();
                summary.sources.push(SourceSummary { name, records: read.records, rejected: read.rejected });
                summary.warnings.extend(read.warnings);
            }
            Action::Execute(execute) => {
                let changed = self.change(execute, files)?;
                if let Some((target, effect)) = &execute.counts {
                    summary.count(target, *effect, changed);
                }
            }
            Action::Guard(guard) => require(&mut *self.driver, guard)?,
            Action::Export { spec, query, nodes } => {
                let (written, records) = self.export(spec, query, nodes)?;
                summary.files.push(FileSummary { name: spec.name.clone(), path: spec.path.clone(), records });
                finished.files.push(written);
            }
            Action::Select { columns, query } => self.select(&query.text, columns, false, rows)?,
        }
        Ok(())
    }

    /// Runs a statement. If it breaks a constraint that stands in for guards, they say why.
    fn change(&mut self, execute: &Execute, files: &Files) -> Result<u64, Fault> {
        let perform = if execute.links_hold { Driver::insert_linked } else { Driver::execute };
        if execute.on_violation.is_empty() {
            return perform(&mut *self.driver, &execute.sql.text);
        }
        self.driver.execute("SAVEPOINT grainflow")?;
        let fault = match perform(&mut *self.driver, &execute.sql.text) {
            Ok(changed) => return self.driver.execute("RELEASE grainflow").map(|_| changed),
            Err(fault) => fault,
        };
        // A SQLite table's ON CONFLICT ROLLBACK takes the savepoint with it.
        let is_violation = matches!(fault, Fault::Engine { kind, .. } if kind.is_violation());
        if is_violation && self.driver.execute("ROLLBACK TO grainflow").is_ok() {
            for guard in &execute.on_violation {
                let context = Context { hazards: &guard.query.hazards, ..Context::default() };
                require(&mut *self.driver, guard).map_err(|fault| fault.explain(context, files))?;
            }
        }
        Err(fault)
    }

    fn select(&mut self, sql: &str, columns: &[(String, Type)], stored: bool, rows: &mut RowSink) -> Result<(), Fault> {
        self.driver.query(sql, &mut |row| {
            let values = row.iter().zip(columns).map(|(raw, (_, ty))| raw.value(*ty, stored));
            rows(&values.collect::<Result<Vec<_>, _>>()?)
        })
    }

    fn export(&mut self, spec: &ExportSpec, query: &Sql, nodes: &[Vec<usize>]) -> Result<(Written, u64), Fault> {
        let mut types = vec![Vec::new()];
        collect_types(&spec.fields, 0, &mut types);
        let mut export = Export::create(spec)?;
        let mut records = 0;
        let mut values = Vec::new();
        self.driver.query(&query.text, &mut |row| {
            let node = node_number(row).filter(|node| *node < nodes.len());
            let node = node.ok_or_else(|| Failure::new(Code::Database, "a row belongs to no node of its file"))?;
            values.clear();
            for (&column, &ty) in nodes[node].iter().zip(&types[node]) {
                values.push(row[column].value(ty, false)?);
            }
            records += u64::from(node == 0);
            export.row(node, &values)
        })?;
        Ok((export.finish()?, records))
    }
}

impl Finished {
    /// Moves the files into place, after the commit. One that cannot be moved does not hold up the others.
    pub fn publish(self) -> Result<Summary, Failure> {
        let mut failures =
            self.files.into_iter().filter_map(|file| file.publish().err()).collect::<Vec<_>>().into_iter();
        let Some(mut first) = failures.next() else { return Ok(Summary { committed: true, ..self.summary }) };
        first.notes.extend(failures.flat_map(|failure| std::iter::once(failure.message).chain(failure.notes)));
        Err(first)
    }
}

/// The guards that need not wait their turn, each with its place.
fn independent_guards(script: &Script) -> Vec<(usize, &Guard)> {
    let guards = script.statements.iter().enumerate().filter_map(|(place, statement)| match &statement.action {
        Action::Guard(guard) if guard.independent => Some((place, guard)),
        _ => None,
    });
    guards.collect()
}

fn require(driver: &mut dyn Driver, guard: &Guard) -> Result<(), Fault> {
    let mut offenders = Vec::new();
    driver.query(&guard.query.text, &mut |row| {
        offenders.push(explain::offender(guard, row));
        Ok(())
    })?;
    if offenders.is_empty() { Ok(()) } else { Err(explain::broken_guard(guard, offenders).into()) }
}

fn context(statement: &Statement) -> Context<'_> {
    let (hazards, effect) = match &statement.action {
        Action::Stage(_) => (&[][..], None),
        Action::Execute(Execute { sql, counts, .. }) => (&sql.hazards[..], counts.as_ref().map(|(_, effect)| *effect)),
        Action::Guard(Guard { query, .. }) | Action::Export { query, .. } | Action::Select { query, .. } => {
            (&query.hazards[..], None)
        }
    };
    Context { comment: &statement.comment, hazards, effect }
}

fn node_number(row: &[Raw]) -> Option<usize> {
    match *row.first()? {
        Raw::Integer(number) => number.try_into().ok(),
        Raw::Text(digits) => digits.parse().ok(),
        _ => None,
    }
}

/// Adds the types of each node's values, numbering the nodes as [`ExportKind`] says.
fn collect_types(fields: &[ExportField], node: usize, types: &mut Vec<Vec<Type>>) {
    for field in fields {
        match &field.kind {
            ExportKind::Value(ty) => types[node].push(*ty),
            ExportKind::One(inner) => collect_types(inner, node, types),
            ExportKind::List(ty) => types.push(vec![*ty]),
            ExportKind::Many(inner) => {
                types.push(Vec::new());
                collect_types(inner, types.len() - 1, types);
            }
        }
    }
}

fn qualified(name: &TableName) -> String {
    name.schema.iter().chain([&name.name]).map(|part| identifier(part)).collect::<Vec<_>>().join(".")
}
