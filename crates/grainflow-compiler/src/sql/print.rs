//! A script as text for the stock `sqlite3` and `psql`.

use std::io;

use grainflow_types::{Failure, ReadPlan};

use super::layout::{indent, lay_out};
use super::locks::Locks;
use super::raise::template as raise_template;
use super::session;
use super::template::{quote, substitute};
use crate::script::{Action, Dialect, Guard, Script};

/// Both engines limit the arguments of a call.
const MAX_ARGUMENTS: usize = 90;

/// Prints the script under the comment `header`. `stage` prints what fills a file's staging tables.
pub fn print(
    script: &Script,
    header: &[String],
    locks: &Locks,
    stage: &mut dyn FnMut(&ReadPlan, &mut dyn io::Write) -> io::Result<()>,
    out: &mut dyn io::Write,
) -> io::Result<()> {
    let dialect = script.dialect;
    header.iter().try_for_each(|text| comment(text, out))?;
    match dialect {
        Dialect::Sqlite => writeln!(out, "\n.bail on\n.timeout 600000")?,
        Dialect::Postgres => writeln!(out, "\n\\set ON_ERROR_STOP on\n\\pset tuples_only on\n\\pset format unaligned")?,
    }
    let takes_turns = dialect == Dialect::Postgres && !locks.writes.is_empty();
    for statement in session(dialect) {
        if takes_turns && statement.starts_with("BEGIN") {
            writeln!(out, "\n-- Wait for other runs on these tables.\n{}\n", locks.for_psql())?;
        }
        writeln!(out, "{statement};")?;
    }
    if takes_turns {
        writeln!(out, ":lock_targets;")?;
    }
    for statement in &script.statements {
        if !statement.comment.is_empty() {
            writeln!(out)?;
            comment(&statement.comment, out)?;
        }
        match &statement.action {
            Action::Stage(read) => stage(&read.plan, out)?,
            Action::Execute(execute) => {
                for guard in &execute.on_violation {
                    comment(&format!("A constraint stops it, as `{}`, if {}.", guard.code, guard.message), out)?;
                }
                writeln!(out, "{};", execute.sql.text)?;
            }
            Action::Guard(guard) => writeln!(out, "{};", stopping(dialect, guard))?,
            Action::Export { query, .. } => {
                comment("Only `grainflow run` writes files. Here the rows are shown.", out)?;
                writeln!(out, "{};", query.text)?;
            }
            Action::Select { query, .. } => writeln!(out, "{};", query.text)?,
        }
    }
    writeln!(out, "\nCOMMIT;")?;
    if takes_turns { writeln!(out, "SELECT pg_advisory_unlock_all() AS unlocked \\gset") } else { Ok(()) }
}

/// Every line end that either shell knows starts another comment.
fn comment(text: &str, out: &mut dyn io::Write) -> io::Result<()> {
    text.split(['\n', '\r'])
        .try_for_each(|line| writeln!(out, "{}", format!("-- {}", line.replace(char::is_control, " ")).trim_end()))
}

/// A query that fails, naming the offenders, if the guard finds any. Otherwise it has no rows.
fn stopping(dialect: Dialect, guard: &Guard) -> String {
    let sqlite = dialect == Dialect::Sqlite;
    let mut columns = Vec::new();
    let mut parts = Vec::new();
    for (label, ty) in &guard.columns {
        let column = format!("value_{}", columns.len() + 1);
        let value = match ty.scale() {
            scale @ 1.. if sqlite && !guard.stored => format!("{column} / 1e{scale}"),
            _ => column.clone(),
        };
        let (comma, quoted) = (if columns.is_empty() { "" } else { ", " }, if sqlite { "%Q" } else { "%L" });
        parts.push((format!("{comma}{} = {quoted}", label.replace('%', "%%")), value));
        columns.push(column);
    }
    if guard.counted {
        parts.push((" (rows: %s)".to_owned(), "times".to_owned()));
        columns.push("times".to_owned());
    }
    let formatted = parts.chunks(MAX_ARGUMENTS).map(|parts| {
        let (patterns, values): (String, Vec<&str>) = parts.iter().map(|(a, b)| (a.as_str(), b.as_str())).unzip();
        format!("format({}, {})", quote(dialect, &patterns), values.join(", "))
    });
    let offender = formatted.collect::<Vec<_>>().join(" || ");
    let problem = Failure::new(guard.code, &guard.message).to_string();
    let gather = if sqlite { "group_concat" } else { "string_agg" };
    let (names, message) = match parts.is_empty() {
        true => (String::new(), quote(dialect, &problem)),
        false => (
            format!(" ({})", columns.join(", ")),
            format!("{} || {gather}({offender}, '; ')", quote(dialect, &format!("{problem}: "))),
        ),
    };
    let message = format!("{message} || {}", quote(dialect, &format!(". Help: {}", guard.help)));
    let failing = substitute(raise_template(dialect), &[message]);
    let select = lay_out(&format!("SELECT {failing}, count(*) FROM _offenders HAVING count(*) > 0"));
    format!("WITH _offenders{names} AS (\n{}\n)\n{select}", indent(&guard.query.text))
}
