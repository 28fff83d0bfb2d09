//! JSON that lies in a table, summed up by a flow and by SQL that checks no value.

use crate::database::{Database, Engine};
use crate::report::{Table, compared};
use crate::{Bench, Result, seconds, time};

const FLOW: &str = "
sources:
  docs:
    table: docs
    fields:
      id: integer
      doc: {one: {ref: text, items: {many: {qty: integer, price: 'decimal(10,2)'}}}}
targets:
  totals: {from: docs, fields: [id, ref: doc.ref, total: sum(doc.items.qty * doc.items.price)]}";

pub fn run(bench: &Bench) -> Result {
    if !bench.wants("documents", "totals") {
        return Ok(());
    }
    let rows = bench.scaled(250_000);
    bench.databases.iter().try_for_each(|database| fill(database, rows))?;
    let table = Table::start(bench, &format!("{rows} JSON documents, in seconds"), ["grainflow", "SQL", "ratio"]);
    table.row("totals", |database| bench.fastest(|| race(bench, database)).map(compared));
    Ok(())
}

fn fill(database: &Database, rows: i64) -> Result {
    let item = |divisor: i64| {
        format!(r#"{{"qty":' || (r / {divisor} % 19 + 1) || ',"price":' || (r / {divisor} % 300) || '.95}}"#)
    };
    let doc = format!(r#"'{{"ref":"R' || r || '","items":[{}]}}'"#, [1, 7, 53, 311].map(item).join(","));
    let (ty, cast) = if database.engine == Engine::Postgres { ("jsonb", "::jsonb") } else { ("text", "") };
    let columns = format!("id integer not null, doc {ty}");
    database.clear()?;
    database.fill("docs", &columns, &["primary key (id)"], rows, &format!("n, ({doc}){cast}"))
}

fn race(bench: &Bench, database: &Database) -> Result<[f64; 2]> {
    let (items, amount) = match database.engine {
        Engine::Postgres => {
            ("jsonb_array_elements(doc -> 'items')", "(value ->> 'qty')::bigint * (value ->> 'price')::numeric")
        }
        Engine::SQLite => ("json_each(doc, '$.items')", "(value ->> 'qty') * (value ->> 'price')"),
    };
    let sql = format!(
        "create table totals as select id, doc ->> 'ref' as ref, coalesce(total, 0) as total from docs left join
         (select docs.id, round(sum({amount}), 2) as total from docs, {items} group by docs.id) as sums using (id)"
    );
    let collect =
        || database.digest("totals").and_then(|digest| database.execute("drop table totals").map(|()| digest));

    let ours = time(&mut bench.command(FLOW, database)?)?;
    let written = collect()?;
    database.settle()?;
    let plain = seconds(|| database.execute(&sql))?;
    let expected = collect()?;
    if written != expected {
        return Err(format!("the flow wrote (rows, hash) {written:?}, but the SQL {expected:?}").into());
    }
    Ok([ours, plain])
}
