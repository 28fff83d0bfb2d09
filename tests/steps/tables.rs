//! Table sources whose layout and keys come from the database, and the guards that those make needless.

use crate::support::{FLOW, Sandbox};

const SHOP: &str = "
    create table goods (sku text not null primary key, code text unique, cost numeric(6,2) not null);
    insert into goods values ('pen', null, 1.5), ('Zip', null, 2), ('ink', 'i', 4);
    create table rates (sku text not null, unit text not null, rate integer, primary key (sku, unit));
    insert into rates values ('pen', 'each', 1), ('pen', 'box', 12);
    create table sales (sku text, qty integer);
    insert into sales values ('pen', 2), ('ink', 1), ('pen', 2);
    create view cheap as select sku, cost from goods where cost < 3;";

fn shops(sources: &str, rest: &str) -> impl Iterator<Item = Sandbox> {
    let flow = format!("sources: {{ sales: {{ table: sales }}, {sources} }}\n{rest}");
    Sandbox::both().inspect(move |sandbox| {
        sandbox.execute(SHOP);
        sandbox.flow(&flow);
    })
}

/// The codes of the guards that `explain` lists, but for those on a stored value's type.
fn guards(sandbox: &Sandbox) -> Vec<String> {
    let plan = sandbox.grainflow(&["explain", FLOW, "--db", &sandbox.db, "--format", "json"]).succeeds();
    let plan: serde_json::Value = serde_json::from_str(&plan.stdout).unwrap();
    let guards =
        plan["nodes"].as_array().unwrap().iter().flat_map(|node| node["guards"].as_array().into_iter().flatten());
    guards.map(|guard| guard["code"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_primary_key_covers_a_join_and_needs_no_guard() {
    let rest = "steps: { j: { from: sales, join: goods, on: [sku], type: inner, expect: many-to-one } }
targets: { out: { from: j, fields: [sku, total: qty * cost] } }";
    for sandbox in shops("goods: { table: goods, key: [sku] }", rest) {
        assert_eq!(guards(&sandbox), [""; 0]);
        let sql = sandbox.grainflow(&["sql", FLOW, "--db", &sandbox.db]).succeeds().stdout;
        assert!(!sql.contains("error[duplicate-key]"), "{sql}");
        sandbox.run(&[]).succeeds();
        sandbox.assert_table("out", "sku | total\npen | 3\npen | 3\nink | 4");
    }
}

#[test]
fn part_of_a_primary_key_covers_no_join_and_is_no_key() {
    let rest = "steps: { j: { from: sales, join: rates, on: [sku] } }
targets: { out: { from: j }, coarse: { from: rates, key: [sku] } }";
    for sandbox in shops("rates: { table: rates }", rest) {
        sandbox.run(&[]).fails(1, "incomplete-join").mentions("`unit` is missing").mentions("key-too-coarse");
    }
}

#[test]
fn part_of_a_primary_key_is_no_key_where_sqlite_lets_it_be_null() {
    for sandbox in Sandbox::both() {
        sandbox.execute("create table rates (sku text, unit text, primary key (sku, unit))");
        sandbox.flow("sources: { rates: { table: rates } }\ntargets: { out: { from: rates, key: [sku] } }");
        sandbox.run(&[]).fails(1, "key-too-coarse").mentions("`sku` and `unit`");
    }
}

#[test]
fn a_unique_column_with_nulls_covers_a_join_but_is_no_key() {
    let rest = "steps:
  j: { from: sales, lookup: goods, on: [sales.sku = code], optional: true }
  d: { from: goods, dedup: [code], nulls: same }
targets: { j: { from: j }, out: { from: d, fields: [sku] } }";
    for sandbox in shops("goods: { table: goods }", rest) {
        sandbox.run(&[]).succeeds();
        sandbox.assert_table("out", "sku\nZip\nink");
    }
    for sandbox in shops("goods: { table: goods, key: [code] }", "targets: { out: { from: goods } }") {
        assert_eq!(guards(&sandbox), ["null-key"]);
        sandbox.run(&[]).fails(3, "null-key");
    }
}

#[test]
fn a_view_has_no_key_until_one_is_claimed_and_verified() {
    let rest = "steps: { j: { from: sales, join: cheap, on: [sku], type: left } }\ntargets: { out: { from: j } }";
    for sandbox in shops("cheap: { table: cheap }", rest) {
        sandbox.run(&[]).fails(1, "incomplete-join").mentions("no key");
    }
    for sandbox in shops("cheap: { table: cheap, key: [sku] }", rest) {
        assert_eq!(guards(&sandbox), ["null-key", "duplicate-key"]);
    }
}

#[test]
fn rows_are_in_the_order_of_the_key_by_code_point_or_of_all_fields() {
    let rest = "targets:
  a: { from: goods, fields: [sku], file: goods.csv }
  b: { from: sales, id: n }";
    for sandbox in shops("goods: { table: goods }", rest) {
        sandbox.run(&[]).succeeds();
        assert!(sandbox.read("goods.csv").lines().eq(["sku", "Zip", "ink", "pen"]));
        sandbox.assert_table("b", "n | sku | qty\n1 | ink | 1\n2 | pen | 2\n3 | pen | 2");
    }
}

#[test]
fn a_key_that_a_step_made_is_not_guarded_again() {
    let rest = "steps:
  d: { from: sales, dedup: [sku] }
  g: { from: d, aggregate: { qty: sum(qty) }, group_by: [sku] }
  m: { merge: [goods, g], by: [sku] }
  r: { from: d, reconcile: m, on: [sku] }
targets: { out: { from: r.added, key: [sku], fields: [sku] } }";
    for sandbox in shops("goods: { table: goods }", rest) {
        assert_eq!(guards(&sandbox), ["null-key"]);
        sandbox.run(&[]).succeeds();
        sandbox.assert_table("out", "sku\nZip");
    }
}

#[test]
fn a_bad_value_stops_the_run_though_its_element_is_not_the_one_picked() {
    for sandbox in Sandbox::both() {
        let json = if sandbox.is_postgres() { "jsonb" } else { "text" };
        sandbox.execute(&format!(
            r#"create table docs (id integer primary key, doc {json});
               insert into docs values (1, '{{"bids":[{{"place":1,"amount":5}},{{"place":2,"amount":"high"}}]}}')"#
        ));
        sandbox.flow(
            "sources:
  docs: { table: docs, fields: { id: integer, doc: { one: { bids: { many: { place: integer, amount: integer } } } } } }
steps: { best: { from: docs.doc.bids, scope: docs, flower: first, order_by: [place] } }
targets: { out: { from: docs, fields: [id, amount: best.amount] } }",
        );
        sandbox.run(&[]).fails(3, "bad-value").mentions("high");
    }
}

#[test]
fn a_long_limit_cuts_through_rows_that_sort_alike() {
    for sandbox in Sandbox::both() {
        sandbox.execute(
            "create table t (id integer primary key, k integer not null);
             insert into t with recursive s(n) as (select 1 union all select n + 1 from s where n < 70000)
             select n, n % 2 from s",
        );
        sandbox.flow(
            "sources: { t: { table: t } }
steps: { top: { from: t, sort: [k], limit: 60000 } }
targets: { out: { from: top } }",
        );
        sandbox.run(&[]).succeeds();
        assert_eq!(
            sandbox.rows("select k, count(*), max(id) from out group by k"),
            ["0 | 35000 | 70000", "1 | 25000 | 49999"]
        );
    }
}
