//! Loads into tables that already hold rows, beside the same loads into none.

use crate::database::Database;
use crate::orders::{self, Format};
use crate::report::{Table, compared};
use crate::{Bench, Result, seconds, time};

/// Gives the seconds with rows in place, and without.
type Case = (&'static str, i64, fn(&Bench, &Database, i64) -> Result<[f64; 2]>);

const CASES: [Case; 5] = [
    ("latest", 5_000_000, |bench, database, stored| batch(bench, database, stored, Keys::Latest, by_flow)),
    ("latest-by-hand", 5_000_000, |bench, database, stored| batch(bench, database, stored, Keys::Latest, by_hand)),
    ("scattered", 5_000_000, |bench, database, stored| batch(bench, database, stored, Keys::Scattered, by_flow)),
    ("scattered-by-hand", 5_000_000, |bench, database, stored| {
        batch(bench, database, stored, Keys::Scattered, by_hand)
    }),
    ("reload", 500_000, reload),
];

/// Where in the range of stored keys a batch lies.
#[derive(Clone, Copy)]
enum Keys {
    Latest,
    Scattered,
}

/// Upserts these orders, changed by so much, and gives the seconds.
type Upsert = fn(&Bench, &Database, &[i64], i64) -> Result<f64>;

pub fn run(bench: &Bench) -> Result {
    let cases: Vec<_> = CASES.iter().filter(|(name, ..)| bench.wants("upsert", name)).collect();
    if cases.is_empty() {
        return Ok(());
    }
    let table = Table::start(bench, "Upserts, in seconds", ["filled", "empty", "ratio"]);
    for (name, stored, measure) in cases {
        let stored = bench.scaled(*stored);
        table.row(&format!("{name} ({stored} orders stored)"), |database| {
            measure(bench, database, stored).map(compared)
        });
    }
    Ok(())
}

/// 1,000 orders. In the filled tables, half of them are there already.
fn batch(bench: &Bench, database: &Database, stored: i64, keys: Keys, write: Upsert) -> Result<[f64; 2]> {
    let mut round = 0;
    let mut upsert = || {
        // Each run has other orders, or else all but the first would find nothing to write.
        round += 1;
        let id = |n: i64| match keys {
            Keys::Latest => 2 * (stored - 1000 * round + n) + n % 2,
            Keys::Scattered => 2 * (n * (stored / 1000).max(1) + round) + n % 2,
        };
        let ids: Vec<_> = (0..1000).map(id).collect();
        let totals = orders::generate(bench, Format::JsonLines, ids.iter().copied(), |_| round)?;
        let seconds = write(bench, database, &ids, round)?;
        let ids: Vec<_> = ids.iter().map(i64::to_string).collect();
        totals.verify(database, &format!("order_id in ({})", ids.join(", ")))?;
        Ok([seconds])
    };
    let [empty] = bench.fastest(|| store(database, 0).and_then(|()| upsert()))?;
    store(database, stored)?;
    let [filled] = bench.fastest(upsert)?;
    Ok([filled, empty])
}

fn by_flow(bench: &Bench, database: &Database, _: &[i64], _: i64) -> Result<f64> {
    time(&mut bench.command(&orders::flow(Format::JsonLines, "upsert"), database)?)
}

/// What the engine itself needs for those rows.
fn by_hand(_: &Bench, database: &Database, ids: &[i64], change: i64) -> Result<f64> {
    let sql = orders::upsert_by_hand(ids, change);
    database.settle()?;
    seconds(|| database.execute(&sql))
}

/// Orders with even ids, and one item each.
fn store(database: &Database, rows: i64) -> Result {
    database.clear()?;
    let columns = "order_id integer not null, customer text, placed date, postage integer";
    let values = "2 * n, 'Customer ' || r % 50000, '2024-01-31', r % 900";
    database.fill("orders", columns, &["primary key (order_id)"], rows, values)?;
    let columns = "order_id integer not null, line integer not null, sku text, qty integer, price decimal(10,2)";
    let keys = ["primary key (order_id, line)", "foreign key (order_id) references orders"];
    database.fill("items", columns, &keys, rows, "2 * n, 1, 'SKU-' || r % 20000, 1, 9.95")
}

/// The whole feed again, with one order in a hundred changed, as are its items.
fn reload(bench: &Bench, database: &Database, stored: i64) -> Result<[f64; 2]> {
    let flow = orders::flow(Format::JsonLines, "upsert");
    let load = |change: fn(i64) -> i64| -> Result<f64> {
        let totals = orders::generate(bench, Format::JsonLines, 1..=stored, change)?;
        let seconds = time(&mut bench.command(&flow, database)?)?;
        totals.verify(database, "true")?;
        Ok(seconds)
    };
    bench.fastest(|| {
        database.clear()?;
        let first = load(|_| 0)?;
        Ok([load(|id| i64::from(id % 100 == 1))?, first])
    })
}
