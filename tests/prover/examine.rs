//! Runs one case in every way, and compares the results.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use grainflow_compiler::Checked;
use grainflow_engine::Address;
use grainflow_types::{Code, Failure, Value};

use super::case::Case;
use super::claims::{self, Seen};
use super::database::{Database, Rows};
use crate::support::Sandbox;

/// Postgres cannot clear its catalog of dropped tables while a transaction is open.
const CASES_PER_TRANSACTION: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Refused,
    /// A guard stopped every run.
    Stopped,
    Ran,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Depth {
    /// The claims, and the optimizer on and off.
    Sqlite,
    /// Also optimized on Postgres.
    BothEngines,
    /// Also the claims and the plain SQL on Postgres, and on both a run into tables that exist.
    EveryWay,
}

#[derive(Clone)]
pub struct Fault {
    /// What a smaller case must show too.
    pub kind: String,
    pub detail: String,
    /// How far an examination must go to find it.
    pub depth: Depth,
}

pub struct Examiner {
    sandbox: Option<Sandbox>,
    postgres: Option<Database>,
    cases: usize,
}

/// The lines of each target's table, or why the run stopped.
type Written = Result<BTreeMap<String, Vec<String>>, Failure>;

impl Fault {
    pub fn new(kind: impl Into<String>, detail: impl ToString) -> Fault {
        Fault { kind: kind.into(), detail: detail.to_string(), depth: Depth::Sqlite }
    }

    fn at(self, depth: Depth) -> Fault {
        Fault { depth, ..self }
    }
}

impl Examiner {
    pub fn new() -> Examiner {
        Examiner { sandbox: Sandbox::postgres(), postgres: None, cases: 0 }
    }

    pub fn examine(&mut self, case: &Case, depth: Depth) -> Result<Outcome, Fault> {
        catch_unwind(AssertUnwindSafe(|| self.compare(case, depth))).unwrap_or_else(|panic| {
            let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Fault::new("a panic", message.unwrap_or_default()).at(depth))
        })
    }

    fn compare(&mut self, case: &Case, depth: Depth) -> Result<Outcome, Fault> {
        let case = &claims::with_witnesses(case);
        let mut sqlite = Database::open(&Address::memory());
        if sqlite.prepare(case).is_err() {
            return Ok(Outcome::Refused);
        }
        let mut checked = sqlite.check(&case.flow());
        if checked.is_refused() {
            return Ok(Outcome::Refused);
        }
        let expected = write(&mut sqlite, &checked, case, false)?;
        let seen = expected.is_ok().then(|| audit(&mut sqlite, &mut checked)).transpose()?;
        seen.iter().try_for_each(|seen| claims::verify(case, seen))?;
        agree("optimized SQLite", &expected, &write(&mut sqlite, &checked, case, true)?)?;
        let seen = seen.filter(|_| depth == Depth::EveryWay);
        if seen.is_some() {
            write_again(&mut sqlite, case, &expected).map_err(|fault| fault.at(depth))?;
        }
        if depth > Depth::Sqlite {
            self.compare_postgres(case, &expected, seen.as_deref()).map_err(|fault| fault.at(depth))?;
        }
        Ok(if expected.is_ok() { Outcome::Ran } else { Outcome::Stopped })
    }

    fn compare_postgres(&mut self, case: &Case, expected: &Written, seen: Option<&[Seen]>) -> Result<(), Fault> {
        let Some(postgres) = self.postgres() else { return Ok(()) };
        postgres.prepare(case).map_err(|failure| Fault::new("no tables on Postgres", failure))?;
        let mut checked = postgres.check(&case.flow());
        agree("optimized Postgres", expected, &write(postgres, &checked, case, true)?)?;
        let Some(seen) = seen else { return Ok(()) };
        write_again(postgres, case, expected)?;
        agree("plain Postgres", expected, &write(postgres, &checked, case, false)?)?;
        let theirs = audit(postgres, &mut checked)?;
        claims::verify(case, &theirs)?;
        same_sets(seen, &theirs)
    }

    fn postgres(&mut self) -> Option<&mut Database> {
        let sandbox = self.sandbox.as_ref()?;
        self.cases += 1;
        if self.cases.is_multiple_of(CASES_PER_TRANSACTION) {
            self.postgres = None;
            sandbox.execute("vacuum pg_class, pg_attribute, pg_type, pg_depend, pg_index, pg_constraint, pg_statistic");
        }
        Some(self.postgres.get_or_insert_with(|| Database::open(&sandbox.db.parse().unwrap())))
    }
}

fn write(database: &mut Database, checked: &Checked, case: &Case, optimize: bool) -> Result<Written, Fault> {
    database.undo();
    run(database, checked, case, optimize)
}

/// Runs the flow once more, into the tables that it has just made. Those that it may only fill are emptied.
fn write_again(database: &mut Database, case: &Case, expected: &Written) -> Result<(), Fault> {
    database.drop_temporary_tables().map_err(broken)?;
    let mode = |name: &str| case.0["targets"][name]["mode"].as_str();
    let mut targets: Vec<_> = case.section("targets").collect();
    targets.sort_by_key(|(_, target)| target.get("parent").is_none());
    for (name, target) in targets {
        if matches!(mode(target["parent"].as_str().unwrap_or(name)), None | Some("append")) {
            database.execute(&format!("delete from {name}")).map_err(broken)?;
        }
    }
    let checked = database.check(&case.flow());
    agree(&format!("a second run on {:?}", database.dialect()), expected, &run(database, &checked, case, true)?)
}

fn run(database: &mut Database, checked: &Checked, case: &Case, optimize: bool) -> Result<Written, Fault> {
    let script = checked.script(database.lowering(optimize)).map_err(|failure| Fault::new("no script", failure))?;
    match database.run(&script, &checked.files) {
        Err(failure) if matches!(failure.code, Code::Database | Code::Io) => Err(broken(failure)),
        Err(failure) => Ok(Err(failure)),
        Ok(_) => {
            let tables = case.section("targets").map(|(name, _)| Ok((name.clone(), database.read(name)?)));
            Ok(Ok(as_lines(&tables.collect::<Result<_, _>>().map_err(broken)?)))
        }
    }
}

/// Generated ids show the order of the records. They may have gaps, so each gives way to its rank.
fn as_lines(tables: &BTreeMap<String, (Vec<String>, Rows)>) -> BTreeMap<String, Vec<String>> {
    let rank = |column: &str, id: &Value| {
        let (names, rows) = tables.get(column.strip_prefix("id_")?)?;
        let place = names.iter().position(|name| name == column)?;
        Some(rows.iter().filter(|row| claims::integer(&row[place]) < claims::integer(id)).count())
    };
    let lines = |(names, rows): &(Vec<String>, Rows)| {
        let cell = |(name, value): (&String, &Value)| {
            format!("{name}={}", rank(name, value).map_or_else(|| spelled(value), |rank| rank.to_string()))
        };
        let line = |row: &Vec<Value>| names.iter().zip(row).map(cell).collect::<Vec<_>>().join(" ");
        let mut lines: Vec<_> = rows.iter().map(line).collect();
        lines.sort();
        lines
    };
    tables.iter().map(|(name, table)| (name.clone(), lines(table))).collect()
}

/// The last digits of a float may differ between the engines.
pub fn spelled(value: &Value) -> String {
    match value {
        Value::Float(number) => format!("{:.6e}", if number.abs() < 1e-9 { 0.0 } else { *number }),
        other => other.to_string(),
    }
}

fn agree(way: &str, expected: &Written, found: &Written) -> Result<(), Fault> {
    let shown = |written: &Written| written.as_ref().map_or_else(Failure::to_string, |tables| format!("{tables:#?}"));
    match (expected, found) {
        (Ok(expected), Ok(found)) if expected == found => Ok(()),
        (Err(_), Err(_)) => Ok(()),
        _ => Err(Fault::new(
            format!("{way} differs from plain SQLite"),
            format!("plain SQLite: {}\n{way}: {}", shown(expected), shown(found)),
        )),
    }
}

/// Every column of every set that a target depends on, and of the collections in them.
fn audit(database: &mut Database, checked: &mut Checked) -> Result<Vec<Seen>, Fault> {
    database.undo();
    let names = claims::audited_sets(&checked.plan());
    let (script, claims) =
        checked.audit(&names, database.lowering(false)).map_err(|error| Fault::new("no audit", error.message))?;
    let rows = database.run(&script, &checked.files).map_err(broken)?;
    assert_eq!(rows.len(), names.len());
    Ok(names.into_iter().zip(claims).zip(rows).map(|((name, claims), rows)| Seen { name, claims, rows }).collect())
}

fn same_sets(sqlite: &[Seen], postgres: &[Seen]) -> Result<(), Fault> {
    match sqlite.iter().zip(postgres).find(|(ours, theirs)| ours.lines() != theirs.lines()) {
        None => Ok(()),
        Some((ours, theirs)) => Err(Fault::new(
            "the engines differ on a set",
            format!("{}\nSQLite: {:#?}\nPostgres: {:#?}", ours.name, ours.lines(), theirs.lines()),
        )),
    }
}

fn broken(failure: Failure) -> Fault {
    let words: Vec<_> = failure.message.split(' ').filter(|word| word.chars().all(char::is_alphabetic)).collect();
    Fault::new(format!("an SQL error: {}", words.join(" ")), failure)
}
