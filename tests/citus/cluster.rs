//! A cluster writes the same rows as SQLite, in every mode.

use std::ops::Deref;

use serde_json::{Value, json};

use crate::support::Sandbox;

const FEED: &str = "
params:
  day: { type: date }
sources:
  feed:
    file: feed.json
    fields:
      ref: text not null
      rev: integer
      gone: boolean
      items: { many: { sku: text, qty: integer, lots: { many: text } } }
";

/// A schema of its own on the coordinator.
struct Cluster {
    sandbox: Sandbox,
    schema: String,
}

impl Cluster {
    fn new() -> Option<Cluster> {
        let Ok(url) = std::env::var("GRAINFLOW_TEST_CITUS") else {
            // CI has no cluster either, so this is not a failure there.
            let _ = std::io::Write::write_all(&mut std::io::stderr(), b"LEFT OUT: GRAINFLOW_TEST_CITUS is not set\n");
            return None;
        };
        let schema = format!("grainflow_test_{}", fastrand::u64(..));
        let joint = if url.contains('?') { '&' } else { '?' };
        let sandbox = Sandbox::on(&format!("{url}{joint}options=-csearch_path%3D{schema}"));
        sandbox.execute(&format!("create schema {schema}"));
        Some(Cluster { sandbox, schema })
    }

    /// Each table, and the column by which it is distributed.
    fn tables(&self) -> Vec<String> {
        self.rows(
            "select relname::text, column_to_column_name(logicalrelid, partkey)
             from pg_class left join pg_dist_partition on logicalrelid = pg_class.oid
             where relnamespace = current_schema::regnamespace and relkind = 'r' order by 1",
        )
    }

    /// Runs the flow on each batch here and on SQLite, and compares what the queries give.
    fn agrees(&self, flow: &str, batches: &[Value], queries: &[&str]) {
        let local = Sandbox::sqlite();
        for (number, batch) in batches.iter().enumerate() {
            let [here, there] = [&self.sandbox, &local].map(|sandbox| {
                sandbox.flow(&format!("{FEED}{flow}"));
                sandbox.write("feed.json", batch.to_string());
                sandbox.run(&["--param", &format!("day=2024-01-0{}", number + 1)]).succeeds();
                let mut rows: Vec<String> = queries.iter().flat_map(|query| sandbox.rows(query)).collect();
                rows.sort();
                rows
            });
            assert_eq!(here, there, "{flow}");
        }
    }
}

impl Deref for Cluster {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.execute(&format!("drop schema {} cascade", self.schema));
    }
}

fn batch(numbers: std::ops::Range<u32>, round: u32) -> Value {
    let order = |number: u32| {
        let item = |place: u32| json!({"sku": format!("s{place}"), "qty": number % round, "lots": [format!("l{}", place % round)]});
        let items: Value = (0..(number + round) % 3).map(item).collect();
        json!({"ref": format!("r{number}"), "rev": (number * round) % 4, "gone": number % 7 == round, "items": items})
    };
    numbers.rev().map(order).collect()
}

#[test]
fn every_mode_writes_children_beside_their_parents() {
    let merging = "version: rev, delete_when: gone";
    let modes = [
        "create".to_owned(),
        "append".into(),
        "replace".into(),
        format!("upsert, {merging}"),
        format!("sync, {merging}"),
    ];
    for mode in modes {
        for (order, item, joins) in
            [("", "key: [sku],", ["ref", "ref, sku"]), ("id: order_id,", "id: item_id,", ["order_id", "item_id"])]
        {
            let Some(cluster) = Cluster::new() else { return };
            let flow = format!(
                "targets:
  orders: {{ from: feed, key: [ref], {order} distribute_by: ref, mode: {mode}, fields: [ref, rev, total: sum(items.qty)] }}
  items: {{ from: feed.items, parent: orders, {item} fields: [sku, qty] }}
  lots: {{ from: feed.items.lots, parent: items }}"
            );
            let second = batch(if mode == "append" { 20..30 } else { 5..25 }, 3);
            let batches = [batch(0..20, 2), second];
            let query = format!(
                "select orders.ref, rev, total, items.sku, qty, value from (select * from orders limit 99) orders
                 left join (select * from items limit 99) items using ({})
                 left join (select * from lots limit 99) lots using ({})",
                joins[0], joins[1]
            );
            let in_order = "select ref, row_number() over (order by order_id) from orders";
            let queries = [query.as_str(), "select count(*) from lots", in_order];
            cluster.agrees(
                &flow,
                &batches[..if mode == "create" { 1 } else { 2 }],
                &queries[..2 + usize::from(!order.is_empty())],
            );
            assert_eq!(cluster.tables(), ["items | ref", "lots | ref", "orders | ref"]);
        }
    }
}

#[test]
fn history_is_distributed() {
    let Some(cluster) = Cluster::new() else { return };
    let flow = "targets:
  orders: { from: feed, key: [ref], id: id, distribute_by: ref, mode: history, effective: cast(:day as date), overwrite: [gone] }";
    cluster.agrees(
        flow,
        &[batch(0..20, 2), batch(5..25, 3)],
        &["select ref, rev, gone, valid_from, valid_to from orders"],
    );
    assert_eq!(cluster.tables(), ["orders | ref"]);
}

#[test]
fn steps_that_cannot_stay_on_the_workers_still_run() {
    let Some(cluster) = Cluster::new() else { return };
    let flow = "steps:
  loud: { from: feed, fields: { ref: ref, name: upper(ref), place: row_number() over () } }
  found: { from: feed.items, fields: [ref, sku] }
  facts: { from: found, lookup: targets.orders, on: [ref] }
targets:
  orders: { from: loud, key: [ref], distribute_by: ref, mode: upsert }
  facts: { from: facts, mode: replace, fields: [name, sku] }";
    cluster.agrees(flow, &[batch(0..20, 2), batch(5..25, 3)], &["select * from orders", "select * from facts"]);
    assert_eq!(cluster.tables(), ["facts | NULL", "orders | ref"]);
}

#[test]
fn a_broken_key_leaves_nothing_on_the_workers() {
    let Some(cluster) = Cluster::new() else { return };
    for mode in ["create", "upsert, delete_when: gone"] {
        let targets = format!("targets:\n  orders: {{ from: feed, key: [ref], distribute_by: ref, mode: {mode} }}");
        cluster.flow(&(FEED.replace("not null", "") + &targets));
        for (reference, code) in [(json!("a"), "duplicate-key"), (Value::Null, "null-key")] {
            let order = |reference| json!({"ref": reference, "rev": 1, "gone": false});
            cluster.write("feed.json", json!([order(json!("a")), order(reference)]).to_string());
            cluster.run(&["--param", "day=2024-01-01"]).fails(3, code);
            assert_eq!(cluster.tables(), [""; 0]);
        }
    }
}

#[test]
fn a_step_that_keeps_the_field_is_planned_for_the_workers() {
    let Some(cluster) = Cluster::new() else { return };
    cluster.flow(super::FLAT);
    cluster.write("lines.csv", "ref,customer,sku,qty\nA,Ann,pen,1\nB,Bo,pen,4\nA,Al,ink,2\n");
    let script = cluster.grainflow(&["sql", "case.flow.yaml", "--db", &cluster.db, "--with-data"]).succeeds().stdout;
    let explained = script.replace("\nINSERT INTO orders", "\nEXPLAIN ANALYZE INSERT INTO orders");
    let plan = cluster.shell(&explained).succeeds().stdout;
    assert!(plan.contains("Insert on orders_") && !plan.contains("coordinator"), "{plan}");
    assert_eq!(cluster.rows("select * from orders order by 1"), ["A | Ann", "B | Bo"]);
    assert_eq!(cluster.tables(), ["items | ref", "orders | ref", "totals | NULL"]);
}
