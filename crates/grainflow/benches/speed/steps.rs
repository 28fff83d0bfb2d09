//! Each step, from tables to new tables, beside the plain SQL for it.

use crate::database::Database;
use crate::report::{Table, compared};
use crate::{Bench, Result, checks, seconds, time};

/// A name, the body of the step `step`, and for each table written its `from` and the query for the same rows.
type Case = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

#[rustfmt::skip]
const CASES: [Case; 19] = [
    ("derive", "from: sales, derive: {amount: qty * price, kept: qty - returned}",
        &[("step", "select *, round(qty * price, 2) as amount, qty - returned as kept from sales")]),
    ("fields", "from: sales, fields: [id, product: sku, qty]",
        &[("step", "select id, sku as product, qty from sales")]),
    ("lookup", "from: sales, lookup: customers, on: [customer_id], fields: [id, name, qty]",
        &[("step", "select id, name, qty from sales left join customers using (customer_id)")]),
    ("nest", "from: customers, nest: sales, on: [customer_id], as: bought, fields: [name, units: sum(bought.qty)]",
        &[("step", "select name, coalesce(units, 0) as units from customers left join
            (select customer_id, sum(qty) as units from sales group by customer_id) as bought using (customer_id)")]),
    ("filter", "from: sales, filter: qty > 10",
        &[("step", "select * from sales where qty > 10")]),
    ("route", "from: sales, route: {bulk: qty > 15, dear: price > 200}",
        &[("step.bulk", "select * from sales where qty > 15"),
          ("step.dear", "select * from sales where qty <= 15 and price > 200"),
          ("step.other", "select * from sales where qty <= 15 and price <= 200")]),
    ("validate", "from: sales, validate: {kept: returned < qty}",
        &[("step", "select * from sales where returned < qty"),
          ("step.rejected", "select *, 'kept' as _reason from sales where returned >= qty")]),
    // A table keeps no order, so only a limit makes the sort count.
    ("sort", "from: sales, sort: [price desc], limit: TENTH",
        &[("step", "select * from sales order by price desc, id limit TENTH")]),
    ("dedup", "from: sales, dedup: [customer_id], order_by: [price desc], fields: [id, customer_id, price]",
        &[("step", "select id, customer_id, price from (select id, customer_id, price,
            row_number() over (partition by customer_id order by price desc, id) as place from sales) as ranked
            where place = 1")]),
    ("flower", "from: sales, flower: first, order_by: [price desc], where: qty > 1",
        &[("step", "select * from sales where qty > 1 order by price desc, id limit 1")]),
    ("aggregate", "from: sales, group_by: [customer_id], aggregate: {lines: count(*), amount: sum(qty * price)}",
        &[("step", "select customer_id, count(*) as lines, round(sum(qty * price), 2) as amount
            from sales group by customer_id")]),
    ("join", "from: sales, join: revised, on: [id], type: inner, fields: [id, was: sales.qty, becomes: revised.qty]",
        &[("step", "select id, sales.qty as was, revised.qty as becomes from sales join revised using (id)")]),
    ("union", "union: [sales, revised], fields: [id, sku, qty]",
        &[("step", "select id, sku, qty from sales union all select id, sku, qty from revised")]),
    ("merge", "merge: [sales, revised], by: [id], fields: [id, sku, qty]",
        &[("step", "select id, coalesce(revised.sku, sales.sku) as sku, coalesce(revised.qty, sales.qty) as qty
            from sales full join revised using (id)")]),
    ("reconcile", "from: sales, reconcile: revised, on: [id]",
        &[("step.added", "select * from revised where not exists (select 1 from sales where sales.id = revised.id)"),
          ("step.removed", "select * from sales where not exists (select 1 from revised where sales.id = revised.id)"),
          ("step.changed", "select r.* from revised as r join sales as s using (id)
            where (r.customer_id, r.sku, r.region, r.qty, r.returned, r.price)
               <> (s.customer_id, s.sku, s.region, s.qty, s.returned, s.price)")]),
    ("unpivot", "from: sales, unpivot: [qty, returned], into: [kind, units], fields: [id, kind, units]",
        &[("step", "select id, 'qty' as kind, qty as units from sales
            union all select id, 'returned', returned from sales")]),
    ("pivot", "from: sales, pivot: region, values: [north, south, west], value: max(qty), group_by: [customer_id]",
        &[("step", "select customer_id, max(qty) filter (where region = 'north') as north,
            max(qty) filter (where region = 'south') as south, max(qty) filter (where region = 'west') as west
            from sales group by customer_id")]),
    ("subflow", "subflow: inner.flow.yaml, with: {lines: sales}",
        &[("step.kept", "select id, qty - returned as units from sales where qty > returned")]),
    ("window", "from: sales, fields: {id: id, running: sum(qty) over (partition by customer_id order by id)}",
        &[("step", "select id, sum(qty) over (partition by customer_id order by id) as running from sales")]),
];

const SUBFLOW: &str = "
sources:
  lines: {fields: {id: integer, qty: integer, returned: integer}}
steps:
  some: {from: lines, filter: qty > returned}
targets:
  kept: {from: some, fields: [id, units: qty - returned]}";

pub fn run(bench: &Bench) -> Result {
    let cases: Vec<_> = CASES.iter().filter(|(name, ..)| bench.wants("steps", name)).collect();
    if cases.is_empty() {
        return Ok(());
    }
    let rows = bench.scaled(1_000_000);
    std::fs::write(bench.path("inner.flow.yaml"), SUBFLOW)?;
    bench.databases.iter().try_for_each(|database| fill(database, rows))?;
    let table = Table::start(
        bench,
        &format!("Steps on {rows} rows, in seconds"),
        ["grainflow", "SQL", "ratio", "checked SQL", "ratio"],
    );
    for case in cases {
        table.row(case.0, |database| {
            let [ours, plain, checked] = bench.fastest(|| race(bench, database, case, rows))?;
            let ([own, plain, to_plain], [_, checked, to_checked]) =
                (compared([ours, plain]), compared([ours, checked]));
            Ok([own, plain, to_plain, checked, to_checked])
        });
    }
    Ok(())
}

/// `revised` is `sales` with a hundredth of its rows removed, as many added, and as many changed.
fn fill(database: &Database, rows: i64) -> Result {
    let (customers, shift) = (rows / 10, rows / 100);
    let columns = "id integer not null, customer_id integer not null, sku text not null, region text not null,
        qty integer not null, returned integer not null, price decimal(10,2) not null";
    let values = |id: &str, change: &str| {
        format!(
            "{id}, r % {customers} + 1, 'SKU-' || r % 20011,
             case r % 3 when 0 then 'north' when 1 then 'south' else 'west' end,
             r % 19 + 1 + {change}, r % 7 / 5, r % 30011 / 100.0"
        )
    };
    database.clear()?;
    database.fill("sales", columns, &["primary key (id)"], rows, &values("n", "0"))?;
    let id = format!("case when n <= {shift} then n + {rows} else n end");
    let revised = values(&id, "case when n % 100 = 0 then 1 else 0 end");
    database.fill("revised", columns, &["primary key (id)"], rows, &revised)?;
    let columns = "customer_id integer not null, name text not null";
    database.fill("customers", columns, &["primary key (customer_id)"], customers, "n, 'Customer ' || n")
}

/// The seconds of the flow, of the plain SQL, and of that with the flow's checks, if they write the same rows.
fn race(bench: &Bench, database: &Database, (name, step, outputs): &Case, rows: i64) -> Result<[f64; 3]> {
    let mut flow = "sources:\n".to_string();
    for table in ["sales", "revised", "customers"].iter().filter(|table| step.contains(*table)) {
        flow += &format!("  {table}: {{table: {table}}}\n");
    }
    flow += &format!("steps:\n  step: {{{step}}}\ntargets:\n");
    let (mut sql, mut remove) = (String::new(), String::new());
    for (place, (from, query)) in outputs.iter().enumerate() {
        flow += &format!("  out{place}: {{from: {from}}}\n");
        sql += &format!("create table out{place} as {query};");
        remove += &format!("drop table if exists out{place};");
    }
    let [flow, sql] = [flow, sql].map(|text| text.replace("TENTH", &(rows / 10).to_string()));
    let collect = || -> Result<Vec<_>> {
        let digests = (0..outputs.len()).map(|place| database.digest(&format!("out{place}"))).collect();
        database.execute(&remove)?;
        digests
    };

    let ours = time(&mut bench.command(&flow, database)?)?;
    let checks = checks::by_hand(database, name, &sql, outputs.len())?;
    let written = collect()?;
    database.settle()?;
    let plain = seconds(|| database.execute(&format!("begin; {sql} commit")))?;
    let checking = seconds(|| database.execute(&checks))?;
    let expected = collect()?;
    if written != expected {
        return Err(format!("{name}: the flow wrote (rows, hash) {written:?}, but the SQL {expected:?}").into());
    }
    Ok([ours, plain, plain + checking])
}
