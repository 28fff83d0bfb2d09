//! Rows that reach a new table while their file is read, over many batches.

use crate::support::{FLOW, Sandbox, has_shells};

/// Enough for each table to be sent in several batches.
const ORDERS: usize = 12_000;

fn lines(line: impl Fn(usize) -> String) -> String {
    (1..=ORDERS).map(|n| line(n) + "\n").collect()
}

/// Runs the flow as a script that stages every record, as the script of its database, and itself.
fn assert_same_every_way(sandbox: &Sandbox, tables: &[&str]) {
    let mut results = Vec::new();
    let printed = sandbox.grainflow(&["sql", FLOW, "--db", &sandbox.db, "--with-data"]).succeeds().stdout;
    assert!(
        printed.contains(if sandbox.is_postgres() { "straight into" } else { "as it reads" }),
        "nothing goes straight"
    );
    let ways: [&dyn Fn(); 2] =
        [&|| drop(sandbox.run_as_script(&[]).succeeds()), &|| drop(sandbox.shell(&printed).succeeds())];
    for way in ways.into_iter().filter(|_| has_shells()) {
        way();
        results.push(sandbox.contents());
        tables.iter().for_each(|table| sandbox.execute(&format!("drop table {table}")));
    }
    sandbox.run(&[]).succeeds();
    assert!(results.iter().all(|result| *result == sandbox.contents()), "{}", sandbox.engine());
}

#[test]
fn a_parents_values_reach_its_children_wherever_they_stand_in_the_document() {
    for sandbox in Sandbox::both() {
        sandbox.flow(
            "sources:
  feed:
    file: in.jsonl
    fields: { ref: text, buyer: { one: { name: text } }, boxes: { many: { label: text, items: { many: { qty: integer } } } } }
targets:
  items: { from: feed.boxes.items, fields: [ref, name: buyer.name, label, qty] }",
        );
        let order = |n: usize| {
            let items = vec![format!(r#"{{"qty":{n}}}"#); if n == 7 { 9000 } else { n % 3 }].join(",");
            let boxes = format!(r#""boxes":[{{"items":[{items}],"label":"a{n}"}},{{"items":[{{"qty":{n}}}]}}]"#);
            let buyer = if n.is_multiple_of(5) { String::new() } else { format!(r#","buyer":{{"name":"b{n}"}}"#) };
            if n.is_multiple_of(2) {
                format!(r#"{{"ref":"r{n}",{boxes}{buyer}}}"#)
            } else {
                format!(r#"{{{boxes}{buyer},"ref":"r{n}"}}"#)
            }
        };
        sandbox.write("in.jsonl", lines(order));
        assert_same_every_way(&sandbox, &["items"]);
        let strays = "select count(*) from items where ref <> 'r' || qty or label <> 'a' || qty or name <> 'b' || qty
                      or ref is null or (name is null) <> (qty % 5 = 0)";
        assert_eq!(sandbox.rows(strays), ["0"]);
        assert_eq!(sandbox.rows("select count(*), count(label) from items"), ["32999 | 20999"]);
    }
}

#[test]
fn a_rejected_record_takes_back_what_it_handed_down() {
    for sandbox in Sandbox::both() {
        sandbox.flow(
            "sources:
  feed: { file: in.jsonl, fields: { ref: text, items: { many: { qty: integer } } } }
targets:
  items: { from: feed.items, fields: [ref, qty] }
  refused: { from: feed.rejected, fields: [line: _line] }",
        );
        let last = |n: usize| if n.is_multiple_of(100) { "1.5".to_owned() } else { n.to_string() };
        sandbox
            .write("in.jsonl", lines(|n| format!(r#"{{"items":[{{"qty":{n}}},{{"qty":{}}}],"ref":"r{n}"}}"#, last(n))));
        assert_same_every_way(&sandbox, &["items", "refused"]);
        assert_eq!(sandbox.rows("select count(*) from items where ref = 'r' || qty"), ["23760"]);
    }
}

#[test]
fn a_flat_export_keeps_the_first_line_of_each_order_however_its_lines_lie() {
    for sandbox in Sandbox::both() {
        sandbox.flow(
            "sources:
  feed: { file: in.csv, fields: { ref: text not null, line: integer } }
steps:
  firsts: { from: feed, dedup: [ref] }
targets:
  orders: { from: firsts, key: [ref] }
  items: { from: feed, parent: orders }",
        );
        sandbox.write("in.csv", "ref,line\n".to_owned() + &lines(|n| format!("r{},{n}", n / 7 % 500)));
        assert_same_every_way(&sandbox, &["items", "orders"]);
        let firsts = "select count(*) from orders where line = (select min(line) from items where ref = orders.ref)";
        assert_eq!(sandbox.rows(firsts), ["500"]);
    }
}

#[test]
fn ids_count_the_records_and_later_ones_follow() {
    for sandbox in Sandbox::both() {
        let flow = "sources:
  feed: { file: in.jsonl, fields: { n: integer, items: { many: { of: integer } } } }
targets:
  orders: { from: feed, id: order_id, mode: append }
  items: { from: feed.items, parent: orders, id: item_id }";
        sandbox.flow(flow);
        sandbox.write("in.jsonl", lines(|n| format!(r#"{{"n":{n},"items":[{{"of":{n}}},{{"of":{n}}}]}}"#)));
        assert_same_every_way(&sandbox, &["items", "orders"]);
        let summary = sandbox.run(&[]).succeeds().stdout;
        assert!(summary.find("orders  12000 inserted") < summary.find("items   24000 inserted"), "{summary}");
        let linked = "select count(*), max(item_id) from items join orders using (order_id) where n = items.of and order_id % 12000 = n % 12000";
        assert_eq!(sandbox.rows(linked), ["48000 | 48000"]);
    }
}

#[test]
fn a_fault_late_in_the_file_is_explained_as_an_early_one_is() {
    let flow = |target: &str| {
        format!(
            "sources:\n  feed: {{ file: in.csv, fields: {{ id: integer, qty: integer }} }}\ntargets:\n  out: {{ from: feed, {target} }}"
        )
    };
    for sandbox in Sandbox::both() {
        let run = |target: &str, last: &str| {
            sandbox.flow(&flow(target));
            sandbox.write("in.csv", format!("id,qty\n{}{last}\n", lines(|n| format!("{n},1"))));
            let outcome = sandbox.run(&[]);
            assert!(sandbox.contents().is_empty());
            outcome
        };
        run("key: [id]", "3,1\n11999,1\n3,1")
            .fails(3, "duplicate-key")
            .mentions("id = 3 (3 times)")
            .mentions("id = 11999 (2 times)");
        run("key: [id]", ",1").fails(3, "null-key");
        run("fields: { share: id / qty }", "1,0").fails(3, "division-by-zero").mentions("share");
        // The file is read to its end before any statement fails.
        run("fields: { share: id / qty }", &format!("1,0\n{}x,1", lines(|_| "1,1".to_owned()))).fails(3, "bad-value");
    }
}
