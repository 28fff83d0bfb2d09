//! Child tables: they follow their parent, and are linked to it for real.

use serde_json::json;

use super::Loader;

#[test]
fn keyed_children_keep_their_ids_and_only_changes_are_written() {
    for db in Loader::all() {
        db.targets(&[
            "stock: { from: feed, key: [sku], id: stock_id, mode: upsert, fields: [sku] }",
            "lots: { from: feed.lots, parent: stock, key: [lot], id: lot_id, fields: [lot, size] }",
        ]);
        db.load(json!([{"sku": "pen", "lots": [{"lot": "a", "size": 1}, {"lot": "b", "size": 2}, {"lot": "c"}]}]));
        let loaded =
            db.load(json!([{"sku": "pen", "lots": [{"lot": "d"}, {"lot": "b", "size": 3}, {"lot": "a", "size": 1}]}]));
        loaded.counts("stock", [0; 4]).counts("lots", [1, 1, 1, 0]);
        db.holds("select lot_id, lot, size from lots", &["1 | a | 1", "2 | b | 3", "4 | d | NULL"]);
        db.stops(json!([{"sku": "pen", "lots": [{"lot": "a", "size": 1}, {"lot": "a"}]}]), "duplicate-key", &["lot"]);
    }
}

#[test]
fn a_family_without_keys_is_rewritten_only_if_it_differs() {
    for db in Loader::all() {
        db.targets(&[
            "stock: { from: feed, key: [sku], mode: upsert, fields: [sku] }",
            "lots: { from: feed.lots, parent: stock, id: lot_id, fields: [lot] }",
            "marks: { from: feed.lots.marks, parent: lots }",
        ]);
        let batch = |mark: &str, first: &str, second: &str| {
            json!([
                {"sku": "pen", "lots": [{"lot": "a", "marks": ["x"]}, {"lot": "a", "marks": [mark]}]},
                {"sku": "ink", "lots": [{"lot": first}, {"lot": second}]}
            ])
        };
        db.load(batch("y", "b", "c"));
        db.load(batch("z", "c", "b")).counts("lots", [2, 0, 2, 0]).counts("marks", [1, 0, 1, 0]);
        let expected = ["1 | a | x", "2 | a | z", "5 | c | NULL", "6 | b | NULL"];
        db.holds("select lot_id, lot, value from lots left join marks using (lot_id)", &expected);
    }
}

#[test]
fn the_children_of_deleted_and_skipped_records_are_not_written() {
    for id in ["", "id: stock_id,"] {
        for db in Loader::all() {
            db.targets(&[
                &format!("stock: {{ from: feed, key: [sku], {id} mode: sync, version: rev, delete_when: qty = 0, fields: [sku, rev] }}"),
                "lots: { from: feed.lots, parent: stock, key: [lot], fields: [lot] }",
                "marks: { from: feed.lots.marks, parent: lots }",
            ]);
            let lots = |mark: &str| json!([{"lot": mark, "marks": [mark]}]);
            db.load(json!([
                {"sku": "old", "rev": 2, "lots": lots("a")}, {"sku": "gone", "rev": 2, "lots": lots("b")},
                {"sku": "never", "qty": 0, "lots": lots("c")}
            ]));
            let loaded = db.load(json!([
                {"sku": "old", "rev": 1, "lots": lots("d")},
                {"sku": "gone", "rev": 2, "qty": 0, "lots": [{"lot": "twice"}, {"lot": "twice"}]}
            ]));
            loaded.counts("stock", [0, 0, 1, 1]).counts("lots", [0, 0, 1, 1]).counts("marks", [0, 0, 1, 1]);
            db.holds("select lot from lots union all select value from marks", &["a", "a"]);
        }
    }
}

#[test]
fn a_new_child_has_a_valid_foreign_key() {
    for db in Loader::all() {
        db.targets(&[
            "stock: { from: feed, key: [sku], fields: [sku] }",
            "lots: { from: feed.lots, parent: stock, fields: [lot] }",
        ]);
        db.load(json!([{"sku": "pen", "lots": [{"lot": "a"}]}]));
        if db.is_postgres() {
            let constraints = "select pg_get_constraintdef(oid) from pg_constraint where contype in ('p', 'f') and connamespace = 'public'::regnamespace";
            db.holds(constraints, &["PRIMARY KEY (sku)", "FOREIGN KEY (sku) REFERENCES stock(sku)"]);
        } else {
            db.holds(r#"select "table", "from", "to" from pragma_foreign_key_list('lots')"#, &["stock | sku | sku"]);
            db.holds(r#"select name, "notnull", pk from pragma_table_info('stock')"#, &["sku | 1 | 1"]);
        }
    }
}

#[test]
fn a_child_can_be_added_to_a_parent_without_a_unique_index() {
    for db in Loader::runs() {
        db.execute("create table stock (sku text); insert into stock values ('pen')");
        db.targets(&[
            "stock: { from: feed, key: [sku], mode: sync, fields: [sku] }",
            "lots: { from: feed.lots, parent: stock, fields: [lot] }",
        ]);
        db.load(json!([{"sku": "pen", "lots": [{"lot": "a"}]}, {"sku": "ink", "lots": [{"lot": "b"}]}]));
        db.load(json!([{"sku": "ink", "lots": [{"lot": "c"}]}]));
        db.holds("select * from lots", &["ink | c"]);
    }
}

#[test]
fn an_upsert_searches_its_tables_and_scans_none() {
    for db in Loader::postgres() {
        db.targets(&[
            "stock: { from: feed, key: [sku], id: stock_id, mode: upsert, version: rev, delete_when: qty = 0, fields: [sku, rev] }",
            "lots: { from: feed.lots, parent: stock, fields: [lot] }",
        ]);
        let record = |number: usize, rev: usize| json!({"sku": number.to_string(), "rev": rev, "qty": number, "lots": [{"lot": rev.to_string()}]});
        db.load((0..20_000).map(|number| record(number + 1, 1)).collect());
        db.write("feed.json", json!([record(5, 2), record(0, 2), record(30_000, 1)]).to_string());
        let script = db.grainflow(&["sql", "case.flow.yaml", "--db", &db.db, "--with-data"]).succeeds().stdout;
        let scans =
            "select 'scans: ' || sum(seq_scan) from pg_stat_xact_user_tables where schemaname = 'public';\nCOMMIT;";
        let shown = db.shell(&script.replace("\nCOMMIT;", &format!("\n{scans}"))).succeeds().stdout;
        assert!(shown.contains("scans: 0"), "{shown}");
        db.holds("select sku from stock join lots using (stock_id) where lot = '2'", &["5"]);
    }
}
