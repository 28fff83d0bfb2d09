//! What a command costs before any data counts.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::database::Engine;
use crate::orders::{self, Format};
use crate::{Bench, Result, report, time};

type Case = (&'static str, fn(&Bench) -> Result<f64>);

pub fn run(bench: &Bench) -> Result {
    let mut cases: Vec<Case> = vec![
        ("check-ordinary", |bench| check(bench, &orders::flow(Format::JsonLines, "upsert"))),
        ("check-1000", |bench| check(bench, &chain(1000))),
    ];
    if bench.options.engine != Some(Engine::Postgres) {
        cases.push(("run-ten-rows", run_ten_rows));
    }
    cases.retain(|(name, _)| bench.wants("compile", name));
    if !cases.is_empty() {
        report::heading("Compiling and starting", "Milliseconds");
    }
    for (name, measure) in cases {
        let least = bench.fastest(|| repeat(|| measure(bench)));
        println!("| {name} | {} |", report::cells(bench, least.map(|[seconds]| [format!("{:.1}", seconds * 1e3)])));
    }
    Ok(())
}

/// One start of a short process says little, so this takes the fastest in half a second.
fn repeat(measure: impl Fn() -> Result<f64>) -> Result<[f64; 1]> {
    let (start, mut least) = (Instant::now(), measure()?);
    while start.elapsed() < Duration::from_millis(500) {
        least = least.min(measure()?);
    }
    Ok([least])
}

fn check(bench: &Bench, flow: &str) -> Result<f64> {
    time(Command::new(&bench.options.bin).arg("check").arg(bench.flow(flow)?).env_remove("GRAINFLOW_DB"))
}

fn run_ten_rows(bench: &Bench) -> Result<f64> {
    let database = bench.databases.first().ok_or("no SQLite database")?;
    let totals = orders::generate(bench, Format::JsonLines, 1..=10, |_| 0)?;
    database.clear()?;
    let seconds = time(&mut bench.command(&orders::flow(Format::JsonLines, "create"), database)?)?;
    totals.verify(database, "true")?;
    Ok(seconds)
}

/// Each step reads the one before it.
fn chain(length: usize) -> String {
    let operations = [
        "derive: {qty: qty + 1}",
        "filter: qty > 0",
        "lookup: products, on: [sku], fields: [id, sku, qty: qty + pack]",
        "validate: {counted: qty is not null}",
        "sort: [qty desc]",
        "dedup: [id]",
        "join: products, on: [sku], type: left, fields: [id, sku, qty: qty - pack]",
        "group_by: [id, sku], aggregate: {qty: max(qty)}",
    ];
    let step = |(place, operation)| format!("  s{}: {{from: s{place}, {operation}}}\n", place + 1);
    let steps: String = operations.iter().cycle().take(length).enumerate().map(step).collect();
    format!(
        "sources:
  s0: {{file: sales.csv, key: [id], fields: {{id: integer, sku: text, qty: integer}}}}
  products: {{file: products.csv, key: [sku], fields: {{sku: text, pack: integer}}}}
steps:\n{steps}targets:
  result: {{from: s{length}}}"
    )
}
