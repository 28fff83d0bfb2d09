//! Markdown tables, printed a row at a time.

use std::error::Error;

use crate::database::Database;
use crate::{Bench, Result};

/// A table with a row for each case, and the same `N` columns for each engine.
pub struct Table<'a, const N: usize> {
    bench: &'a Bench,
}

impl<'a, const N: usize> Table<'a, N> {
    pub fn start(bench: &'a Bench, title: &str, columns: [&str; N]) -> Self {
        let of_engine = |database: &Database| format!("{:?}: {}", database.engine, columns.join(" | "));
        let columns: Vec<_> = bench.databases.iter().map(of_engine).collect();
        heading(title, &columns.join(" | "));
        Table { bench }
    }

    pub fn row(&self, name: &str, mut measure: impl FnMut(&Database) -> Result<[String; N]>) {
        let cells: Vec<_> = self.bench.databases.iter().map(|database| cells(self.bench, measure(database))).collect();
        println!("| {name} | {} |", cells.join(" | "));
    }
}

pub fn heading(title: &str, columns: &str) {
    println!("\n### {title}\n\n| Case | {columns} |\n| --- |{}", " ---: |".repeat(columns.split('|').count()));
}

/// A failure is shown and counted, and the other cases still run.
pub fn cells<const N: usize>(bench: &Bench, measured: Result<[String; N]>) -> String {
    bench.cases.update(|cases| cases + 1);
    measured.map(|cells| cells.join(" | ")).unwrap_or_else(|error| {
        eprintln!("{}", describe(&*error));
        bench.failures.update(|failures| failures + 1);
        ["failed"; N].join(" | ")
    })
}

/// Two times and the first as a multiple of the second.
pub fn compared([first, second]: [f64; 2]) -> [String; 3] {
    [format!("{first:.3}"), format!("{second:.3}"), format!("{:.2}", first / second)]
}

pub fn describe(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}
