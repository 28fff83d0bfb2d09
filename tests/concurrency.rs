//! Two runs at once act as one after the other.

use crate::support::{FLOW, Outcome, Running, Sandbox};

const FIRST: &str = "sku,qty\npen,1\nink,1\n";
const SECOND: &str = "sku,qty\nink,2\npad,2\n";

fn flow(target: &str) -> String {
    format!("sources:\n  feed: {{ file: stock.csv, fields: {{ sku: text, qty: integer }} }}\ntargets:\n  {target}\n")
}

/// Starts the second run while the first is reading `first`, and gives how each ended.
fn race(sandbox: &Sandbox, first: &str) -> (Outcome, Outcome) {
    sandbox.write("stock.csv", SECOND);
    let first = Running::reading(sandbox, first);
    let mut second = Running::start(&mut sandbox.command(&["run", FLOW, "--db", &sandbox.db]));
    sandbox.wait_for_run_in("Lock");
    assert!(!second.has_ended(), "the second run did not wait: {:?}", second.finish());
    (first.finish(), second.finish())
}

/// The table is missing when both start, or else is there and empty.
fn race_in(mode: &str, stops: Option<&str>, expected: &[&str]) {
    for exists in [false, true] {
        for sandbox in Sandbox::both() {
            sandbox.flow(&flow(&format!("stock: {{ from: feed, key: [sku], mode: {mode} }}")));
            if exists {
                sandbox.write("stock.csv", "sku,qty\ncap,0\n");
                sandbox.run(&[]).succeeds();
                sandbox.execute("delete from stock");
            }
            let (first, second) = race(&sandbox, FIRST);
            first.succeeds();
            match stops {
                Some(code) => second.fails(3, code),
                None => second.succeeds(),
            };
            assert_eq!(sandbox.rows("select sku, qty from stock order by sku, qty"), expected, "{}", sandbox.engine());
        }
    }
}

#[test]
fn create_refuses_the_second() {
    race_in("create", Some("target-not-empty"), &["ink | 1", "pen | 1"]);
}

#[test]
fn append_holds_the_second_against_the_first() {
    race_in("append", Some("duplicate-key"), &["ink | 1", "pen | 1"]);
}

#[test]
fn replace_leaves_only_the_second() {
    race_in("replace", None, &["ink | 2", "pad | 2"]);
}

#[test]
fn upsert_updates_what_the_first_inserted() {
    race_in("upsert", None, &["ink | 2", "pad | 2", "pen | 1"]);
}

#[test]
fn sync_deletes_what_the_first_inserted() {
    race_in("sync", None, &["ink | 2", "pad | 2"]);
}

#[test]
fn history_closes_what_the_first_opened() {
    race_in("history", None, &["ink | 1", "ink | 2", "pad | 2", "pen | 1"]);
}

#[test]
fn a_first_run_that_fails_and_removes_its_file_does_not_take_the_seconds_rows() {
    for sandbox in Sandbox::both() {
        sandbox.flow(&flow("stock: { from: feed, key: [sku] }"));
        let (first, second) = race(&sandbox, "sku,qty\npen,1\npen,1\n");
        first.fails(3, "duplicate-key");
        second.succeeds();
        assert_eq!(sandbox.rows("select sku from stock order by sku"), ["ink", "pad"]);
    }
}

#[test]
fn a_run_sees_what_an_application_commits_while_it_waits() {
    for sandbox in Sandbox::both() {
        sandbox.flow(&flow("stock: { from: feed, key: [sku], mode: append }"));
        sandbox.write("stock.csv", SECOND);
        sandbox.execute("create table stock (sku text, qty bigint)");
        let insert = "begin; insert into stock values ('ink', 9)";
        let commit: Box<dyn FnOnce()> = if sandbox.is_postgres() {
            let application = Sandbox::on(&sandbox.db);
            application.execute(insert);
            Box::new(move || application.execute("commit"))
        } else {
            let application = rusqlite::Connection::open(&sandbox.db).unwrap();
            application.execute_batch(insert).unwrap();
            Box::new(move || application.execute_batch("commit").unwrap())
        };
        let run = Running::start(&mut sandbox.command(&["run", FLOW, "--db", &sandbox.db]));
        sandbox.wait_for_run_in("Lock");
        commit();
        run.finish().fails(3, "duplicate-key").mentions("ink");
    }
}

#[test]
fn on_postgres_runs_on_other_tables_do_not_wait() {
    let Some(sandbox) = Sandbox::postgres() else { return };
    sandbox.flow(&flow("stock: { from: feed }"));
    let first = Running::reading(&sandbox, FIRST);
    sandbox.write("stock.csv", SECOND);
    sandbox.write("other.flow.yaml", flow("other: { from: feed }"));
    Running::start(&mut sandbox.command(&["run", "other.flow.yaml", "--db", &sandbox.db])).finish().succeeds();
    first.finish().succeeds();
    assert_eq!(sandbox.contents().len(), 2);
}
