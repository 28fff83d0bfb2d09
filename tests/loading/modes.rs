//! The modes on one table, and its key.

use serde_json::json;

use super::Loader;

#[test]
fn create_fills_a_table_once() {
    for db in Loader::all() {
        db.targets(&["stock: { from: feed, fields: [sku] }"]);
        db.load(json!([{"sku": "pen"}, {"sku": "pen"}])).counts("stock", [2, 0, 0, 0]);
        db.stops(json!([{"sku": "ink"}]), "target-not-empty", &["stock", "append", "replace"]);
    }
}

#[test]
fn a_key_is_never_null_or_twice_in_any_mode() {
    for mode in ["create", "append", "replace", "upsert", "sync", "history"] {
        for db in Loader::all() {
            db.targets(&[&format!("stock: {{ from: feed, key: [qty], mode: {mode}, fields: [qty, sku] }}")]);
            let twice = json!([{"sku": "a", "qty": 77}, {"sku": "b", "qty": 1}, {"sku": "c", "qty": 77}]);
            db.stops(twice, "duplicate-key", &["77", "2", "dedup"]);
            db.stops(json!([{"sku": "a", "qty": 1}, {"sku": "b"}]), "null-key", &["qty"]);
        }
    }
}

#[test]
fn append_holds_its_key_against_stored_rows() {
    for db in Loader::all() {
        db.targets(&["stock: { from: feed, key: [sku], mode: append, fields: [sku] }"]);
        db.load(json!([{"sku": "pen"}]));
        db.load(json!([{"sku": "Pen"}])).counts("stock", [1, 0, 0, 0]);
        db.stops(json!([{"sku": "ink"}, {"sku": "pen"}]), "duplicate-key", &["pen", "upsert"]);
    }
}

#[test]
fn upsert_writes_only_what_differs() {
    for db in Loader::all() {
        db.targets(&["stock: { from: feed, key: [sku], mode: upsert, fields: [sku, note, price] }"]);
        db.load(json!([
            {"sku": "same", "price": 0.1}, {"sku": "erased", "note": "x"}, {"sku": "filled"},
            {"sku": "capital", "note": "x"}, {"sku": "absent", "price": 2}
        ]));
        let loaded = db.load(json!([
            {"sku": "same", "price": 0.1}, {"sku": "erased"}, {"sku": "filled", "price": 1.25},
            {"sku": "capital", "note": "X"}, {"sku": "new"}
        ]));
        loaded.counts("stock", [1, 3, 0, 0]);
        let filled = ["same | NULL | 0.1", "filled | NULL | 1.25", "capital | X | NULL", "absent | NULL | 2"];
        db.holds("select * from stock where note is not null or price is not null", &filled);
    }
}

#[test]
fn an_older_record_deletes_nothing_and_keeps_its_row_under_sync() {
    for db in Loader::all() {
        db.targets(&[
            "stock: { from: feed, key: [sku], mode: sync, version: rev, delete_when: qty = 0, fields: [sku, rev] }",
        ]);
        db.load(json!([{"sku": "a", "rev": 5}, {"sku": "b", "rev": 5}, {"sku": "c", "rev": 5}, {"sku": "d", "rev": 5}, {"sku": "e"}]));
        let loaded = db.load(json!([
            {"sku": "a", "rev": 4}, {"sku": "b", "rev": 4, "qty": 0}, {"sku": "c", "rev": 5, "qty": 0}, {"sku": "e", "rev": 1}
        ]));
        loaded.counts("stock", [0, 1, 2, 2]);
        db.holds("select * from stock", &["a | 5", "b | 5", "e | 1"]);
    }
}

#[test]
fn a_deletion_and_a_record_of_one_key_are_two() {
    for db in Loader::all() {
        db.targets(&["stock: { from: feed, key: [sku], mode: upsert, delete_when: qty = 0, fields: [sku] }"]);
        db.stops(json!([{"sku": "pen", "qty": 1}, {"sku": "pen", "qty": 0}]), "duplicate-key", &["pen"]);
    }
}

#[test]
fn ids_follow_record_order_and_outlive_replace() {
    for db in Loader::all() {
        db.targets(&["stock: { from: feed, id: id, mode: replace, fields: [sku] }"]);
        db.load(json!([{"sku": "z"}, {"sku": "a"}, {"sku": "m"}]));
        assert_eq!(db.rows("select id, sku from stock order by id"), ["1 | z", "2 | a", "3 | m"]);
        db.load(json!([{"sku": "y"}, {"sku": "b"}])).counts("stock", [2, 0, 3, 0]);
        assert_eq!(db.rows("select id, sku from stock order by id"), ["4 | y", "5 | b"]);
    }
}

#[test]
fn columns_may_have_the_names_of_the_working_ones() {
    for db in Loader::all() {
        let fields = "{ run: sku, held: note, _record: qty, _is_new: rev, _skipped: qty, _deleted: qty }";
        let keys = "key: [run], id: up, mode: sync, version: _is_new, delete_when: qty = 0";
        db.targets(&[&format!("held: {{ from: feed, {keys}, fields: {fields} }}")]);
        db.load(json!([{"sku": "a", "note": "x", "qty": 7, "rev": 1}]));
        db.load(json!([{"sku": "a", "note": "y", "qty": 8, "rev": 2}]));
        db.holds("select * from held", &["1 | a | y | 8 | 2 | 8 | 8"]);
    }
}

#[test]
fn a_script_can_run_twice_in_one_session() {
    for db in Loader::runs() {
        db.targets(&[
            "stock: { from: feed, key: [sku], id: id, mode: upsert, fields: [sku] }",
            "lots: { from: feed.lots, parent: stock, fields: [lot] }",
        ]);
        db.write("feed.json", json!([{"sku": "pen", "lots": [{"lot": "a"}]}]).to_string());
        let script =
            db.grainflow(&["sql", "case.flow.yaml", "--dialect", db.engine(), "--with-data"]).succeeds().stdout;
        let outcome = db.shell(&script.repeat(2)).succeeds();
        assert_eq!((outcome.stdout.trim(), outcome.stderr.trim()), ("", ""));
        db.holds("select sku, lot from stock join lots using (id)", &["pen | a"]);
    }
}

#[test]
fn columns_may_be_named_true_and_false() {
    for sandbox in crate::support::Sandbox::both() {
        sandbox.flow(
            "
sources:
  votes: { file: votes.csv, fields: { town: text, agrees: boolean } }
steps:
  counted: { from: votes, pivot: agrees, values: [true, false], value: count(*), group_by: [town] }
targets:
  towns: { from: counted, key: [town], mode: upsert }
",
        );
        for (votes, expected) in [("Ayr,yes\nAyr,no\nAyr,no", "Ayr | 1 | 2"), ("Ayr,yes", "Ayr | 1 | 0")] {
            sandbox.write("votes.csv", format!("town,agrees\n{votes}\n"));
            sandbox.run(&[]).succeeds();
            assert_eq!(sandbox.rows(r#"select town, "true", "false" from towns"#), [expected]);
        }
    }
}
