//! A script as text for the stock `sqlite3` and `psql`.

use std::io;

use grainflow_types::{Failure, ReadPlan, Type};

use super::layout::{indent, lay_out};
use super::locks::Locks;
use super::raise::template as raise_template;
use super::session;
use super::template::{quote, substitute};
use crate::script::{Action, Dialect, Guard, Script};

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
        Dialect::Postgres => writeln!(out, "\n\\set ON_ERROR_STOP on")?,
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
        writeln!(out)?;
        comment(&statement.comment, out)?;
        match &statement.action {
            Action::Stage(plan) => stage(plan, out)?,
            Action::Execute(execute) => {
                for guard in &execute.on_violation {
                    comment(&format!("A constraint stops it, as `{}`, if {}.", guard.code, guard.message), out)?;
                }
                writeln!(out, "{};", execute.sql.text)?;
            }
            Action::Guard(guard) => writeln!(out, "{}", stopping(dialect, guard))?,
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

/// A query that fails, naming the offenders, if the guard finds any. Otherwise it shows nothing.
fn stopping(dialect: Dialect, guard: &Guard) -> String {
    let mut columns: Vec<String> = (1..=guard.columns.len()).map(|number| format!("value_{number}")).collect();
    let mut parts = Vec::new();
    for (number, ((label, ty), column)) in guard.columns.iter().zip(&columns).enumerate() {
        let label = quote(dialect, &format!("{}{label} = ", if number == 0 { "" } else { ", " }));
        parts.push(format!("{label} || coalesce({}, 'NULL')", shown(dialect, column, *ty, guard.stored)));
    }
    if guard.counted {
        columns.push("times".to_owned());
        parts.push("' (' || times || ' rows)'".to_owned());
    }
    let failure = Failure::new(guard.code, &guard.message).to_string();
    let mut message = quote(dialect, &failure);
    if !parts.is_empty() {
        let gather = if dialect == Dialect::Sqlite { "group_concat" } else { "string_agg" };
        message = format!("{message} || ': ' || {gather}({}, '; ')", parts.join(" || "));
    }
    if !guard.help.is_empty() {
        message = format!("{message} || {}", quote(dialect, &format!(". Help: {}", guard.help)));
    }
    let names = if columns.is_empty() { String::new() } else { format!(" ({})", columns.join(", ")) };
    let failing = substitute(raise_template(dialect), &["message".to_owned()]);
    // `\gset` keeps psql from printing an empty table for each guard that passes.
    let (select, end) = match dialect {
        Dialect::Sqlite => (failing, ";"),
        Dialect::Postgres => (format!("count({failing}) AS offenders"), " \\gset"),
    };
    let select = lay_out(&format!(
        "SELECT {select} FROM (SELECT {message} AS message, count(*) AS found FROM _offenders) AS guard WHERE found > 0"
    ));
    format!("WITH _offenders{names} AS (\n{}\n)\n{select}{end}", indent(&guard.query.text))
}

fn shown(dialect: Dialect, column: &str, ty: Type, stored: bool) -> String {
    match (dialect, ty) {
        (Dialect::Sqlite, Type::Decimal { scale: scale @ 1.., .. }) if !stored => {
            format!("CAST({column} / 1e{scale} AS text)")
        }
        _ => format!("CAST({column} AS text)"),
    }
}
