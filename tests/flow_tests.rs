//! `grainflow test`, with which users test their own flows.

use crate::support::{FLOW, Outcome, Sandbox};

const ORDERS: &str = "
params:
  shop: { type: text }
sources:
  feed:
    file: ${shop}.xml
    root: Order
    fields:
      ref: text at @Ref
      day: { type: date, format: '%d/%m/%Y' }
      items: { at: Line, many: { sku: text, qty: integer, price: decimal(8_2) } }
  products: { table: products, key: [sku], fields: { sku: text, name: text } }
steps:
  named: { from: feed.items, lookup: products, on: [sku] }
targets:
  orders: { from: feed, key: [ref], id: order_id, fields: [ref, day, total: sum(items.qty * items.price)] }
  lines: { from: named, parent: orders, fields: [name, third: qty / 3] }
  list: { from: named, file: list.csv, fields: [sku] }
";

const TESTS: &str = "
adds up:
  params: { shop: north }
  given:
    feed: &feed
      - { ref: A, day: 2024-01-31, items: [{ sku: pen, qty: 2, price: 1.25 }, { sku: ink, qty: 1, price: 4 }] }
      - { ref: '007' }
    products: [{ sku: pen, name: Pen }, { sku: ink, name: 'null' }]
  expect:
    orders: [{ ref: 007, total: 0 }, { ref: A, day: 2024-01-31, total: 6.5 }]
    lines: [{ order_id: 1, name: Pen, third: 0.666666666666667 }, { order_id: 1, name: 'null', third: 0.333333333333333 }]
    list: [{ sku: pen }, { sku: ink }]
    named: [{ qty: 2 }, { qty: 1 }]
needs every product:
  params: { shop: north }
  given: { feed: *feed, products: data/products.csv }
  error: no-match
";

fn project(sandbox: Sandbox) -> Sandbox {
    sandbox.write("flows/orders.flow.yaml", ORDERS.replace("decimal(8_2)", "'decimal(8,2)'"));
    sandbox.write("flows/orders.test.yaml", TESTS);
    sandbox.write("flows/data/products.csv", "sku,name\npen,Pen\n");
    sandbox.grainflow(&["test", "--update"]).succeeds();
    sandbox
}

#[track_caller]
fn assert_fails_showing(outcome: &Outcome, texts: &[&str]) {
    assert_eq!(outcome.status, Some(1), "{outcome:?}");
    for text in texts {
        assert!(outcome.stdout.contains(text), "the report lacks {text:?}:\n{}", outcome.stdout);
    }
}

#[test]
fn given_rows_stand_in_for_any_source() {
    let sandbox = project(Sandbox::sqlite());
    let expected = "\
flows/orders.flow.yaml
  ok      adds up
  ok      needs every product
  ok      SQL for sqlite
  ok      SQL for postgres

4 passed, 0 failed
";
    for args in [&["test"][..], &["test", "flows"], &["test", "flows/orders.test.yaml", "flows/orders.flow.yaml"]] {
        assert_eq!(sandbox.grainflow(args).succeeds().stdout, expected);
    }
    assert_eq!(sandbox.files(), ["flows"]);
    assert!(!sandbox.path("flows/list.csv").exists());
}

#[test]
fn a_database_is_read_but_left_as_it_was() {
    for sandbox in Sandbox::both().map(project) {
        sandbox.execute(
            "create table orders (ref text); insert into orders values ('real');
             create table products (sku text primary key, name text); insert into products values ('pen', 'Stored')",
        );
        let from_the_table = "
reads the table:
  params: { shop: north }
  given: { feed: [{ ref: A, items: [{ sku: pen }] }] }
  expect: { lines: [{ name: Stored }] }";
        sandbox.write("flows/orders.test.yaml", format!("{TESTS}{from_the_table}"));
        let before = sandbox.contents();
        assert!(sandbox.grainflow(&["test", "--db", &sandbox.db]).succeeds().stdout.contains("5 passed"));
        assert_eq!(sandbox.contents(), before);
    }
}

#[test]
fn a_table_without_fields_takes_its_columns_and_key_from_the_database() {
    for sandbox in Sandbox::both() {
        sandbox.execute("create table prices (sku text not null primary key, cents bigint)");
        sandbox.flow(
            "sources: { prices: { table: prices }, feed: { file: feed.csv, fields: { sku: text } } }
steps: { priced: { from: feed, lookup: prices, on: [sku] } }
targets: { sold: { from: priced } }",
        );
        sandbox.write(
            "case.test.yaml",
            "t: { given: { prices: [{ sku: a, cents: 5 }], feed: [{ sku: a }] }, expect: { sold: [{ cents: 5 }] } }",
        );
        assert!(
            sandbox
                .grainflow(&["test", "--db", &sandbox.db])
                .succeeds()
                .stdout
                .contains("1 passed, 0 failed, 2 skipped")
        );
        assert_fails_showing(&sandbox.grainflow(&["test", FLOW]), &["declare `fields`"]);
    }
}

#[test]
fn each_way_to_fail_is_told() {
    let sandbox = project(Sandbox::sqlite());
    for (written, instead, shown) in [
        (
            "total: 6.5",
            "total: 6.4",
            &[r#"- { ref: "A", day: 2024-01-31, total: 6.40 }"#, r#"+ { ref: "A", day: 2024-01-31, total: 6.50 }"#][..],
        ),
        ("{ ref: 007, total: 0 }, ", "", &[r#"+ { ref: "007", day: null, total: 0.00 }"#]),
        ("name: 'null', third", "name: null, third", &["`lines` has other rows"]),
        ("[{ sku: pen }, { sku: ink }]", "[{ sku: ink }, { sku: pen }]", &["`list` has other rows"]),
        ("[{ qty: 2 }, { qty: 1 }]", "[]", &["`named` has other rows"]),
        ("total: 0", "totl: 0", &["orders.test.yaml:10", "did you mean `total`?"]),
        ("total: 6.5", "total: 6.501", &["orders.test.yaml:10", "6.501"]),
        ("    products: [", "    product: [", &["did you mean `products`?"]),
        ("no-match", "duplicate-key", &["expected `duplicate-key`, but got", "error[no-match]"]),
        ("feed: *feed", "feed: []", &["expected `no-match`, but the flow ran to its end"]),
        ("  error: no-match", "", &["either `expect` or `error`"]),
        ("  expect:", "  expected:", &["did you mean `expect`?"]),
    ] {
        assert!(TESTS.contains(written));
        sandbox.write("flows/orders.test.yaml", TESTS.replace(written, instead));
        assert_fails_showing(&sandbox.grainflow(&["test"]), shown);
    }
}

#[test]
fn changed_sql_fails_until_it_is_accepted() {
    let sandbox = Sandbox::sqlite();
    sandbox.grainflow(&["test"]).fails(4, "io").mentions("no flow");
    let flow = "sources: { feed: { file: a.csv, fields: { n: integer } } }\nsteps: { big: { from: feed, filter: n > 100 } }\ntargets: { t: { from: big } }";
    sandbox.flow(flow);
    assert_fails_showing(&sandbox.grainflow(&["test"]), &["there is no snapshots/case.sqlite.sql yet"]);
    sandbox.grainflow(&["test", "--update"]).succeeds();
    let printed = sandbox.grainflow(&["sql", FLOW, "--dialect", "postgres"]).stdout;
    assert_eq!(sandbox.read("snapshots/case.postgres.sql"), printed);
    sandbox.write("snapshots/case.postgres.sql", printed.replace('\n', "\r\n"));
    sandbox.grainflow(&["test"]).succeeds();

    sandbox.flow(&flow.replace("100", "200"));
    let outcome = sandbox.grainflow(&["test"]);
    assert_fails_showing(&outcome, &["0 passed, 2 failed", "--update"]);
    let has_line =
        |mark, text| outcome.stdout.lines().any(|line| line.trim_start().starts_with(mark) && line.contains(text));
    assert!(has_line("- ", "> 100") && has_line("+ ", "> 200"), "{outcome:?}");
    assert!(sandbox.grainflow(&["test", "--update"]).succeeds().stdout.contains("2 updated"));

    sandbox.write("stray.test.yaml", "");
    assert_fails_showing(&sandbox.grainflow(&["test"]), &["cannot read stray.flow.yaml", "2 passed, 1 failed"]);
}

#[test]
fn a_given_field_that_the_source_lacks_fails_the_test() {
    let sandbox = project(Sandbox::sqlite());
    sandbox.write("flows/orders.test.yaml", TESTS.replace("sku: ink, qty: 1", "sku: ink, qtty: 1"));
    assert_fails_showing(&sandbox.grainflow(&["test"]), &["qtty", "the test gives it for `feed`"]);
}
