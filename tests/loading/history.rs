//! `mode: history`.

use serde_json::json;

use super::Loader;

const VERSIONS: &str = "select id, sku, qty, note, valid_from, valid_to, is_current from stock";

#[test]
fn a_change_opens_a_version_and_an_overwrite_does_not() {
    for db in Loader::all() {
        db.targets(&["stock: { from: feed, key: [sku], id: id, mode: history, effective: cast(:day as date), overwrite: [note], fields: [sku, qty, note] }"]);
        db.load(json!([{"sku": "a", "qty": 1, "note": "x"}, {"sku": "b", "note": "x"}, {"sku": "c", "qty": 1}]));
        let second = json!([{"sku": "a", "note": "y"}, {"sku": "b", "note": "y"}]);
        db.load_with(second.clone(), &["--param", "day=2024-02-01"]).counts("stock", [1, 2, 0, 0]);
        db.load_with(second.clone(), &["--param", "day=2024-03-01"]).counts("stock", [0; 4]);
        db.holds(
            VERSIONS,
            &[
                "1 | a | 1 | x | 2024-01-01 | 2024-02-01 | 0",
                "2 | b | NULL | y | 2024-01-01 | NULL | 1",
                "3 | c | 1 | NULL | 2024-01-01 | NULL | 1",
                "4 | a | NULL | y | 2024-02-01 | NULL | 1",
            ],
        );
        db.stops_with(second, &["--param", "day=2024-01-31"], "conflict", &["2024-01-31", "2024-02-01"]);
    }
}

#[test]
fn changes_at_one_moment_leave_one_current_row() {
    for db in Loader::all() {
        db.targets(&["stock: { from: feed, key: [sku], mode: history, effective: current_date, fields: [sku, qty] }"]);
        for qty in 1..=3 {
            db.load(json!([{"sku": "a", "qty": qty}]));
        }
        db.holds("select qty, is_current from stock", &["1 | 0", "2 | 0", "3 | 1"]);
    }
}

#[test]
fn by_default_a_version_ends_when_the_next_begins() {
    for db in Loader::all() {
        db.targets(&["stock: { from: feed, key: [sku], mode: history, fields: [sku, qty] }"]);
        db.load(json!([{"sku": "a", "qty": 1}]));
        db.load(json!([{"sku": "a", "qty": 2}]));
        db.holds(
            "select a.qty, b.qty from stock a join stock b on a.valid_to = b.valid_from and b.is_current",
            &["1 | 2"],
        );
    }
}

#[test]
fn a_date_goes_into_an_existing_timestamp() {
    for db in Loader::runs() {
        db.execute("create table stock (sku text, valid_from timestamp, valid_to timestamp, is_current boolean)");
        db.targets(&["stock: { from: feed, key: [sku], mode: history, effective: cast(:day as date), fields: [sku] }"]);
        db.load(json!([{"sku": "a"}]));
        db.holds("select * from stock", &["a | 2024-01-01 00:00:00 | NULL | 1"]);
        db.execute("insert into stock select * from stock");
        db.stops(json!([{"sku": "a"}]), "duplicate-key", &["several rows"]);
    }
}
