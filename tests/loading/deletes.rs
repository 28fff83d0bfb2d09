//! `unsafe-delete`, in each of its forms.

use serde_json::json;

use super::{Loader, SOURCE};

#[test]
fn a_table_is_not_emptied_unless_that_is_allowed() {
    for mode in ["replace", "sync"] {
        for db in Loader::all() {
            let targets = |more: &str| {
                db.targets(&[
                    &format!("stock: {{ from: feed, key: [sku], mode: {mode}, {more} fields: [sku] }}"),
                    "lots: { from: feed.lots, parent: stock, fields: [lot] }",
                ]);
            };
            targets("");
            db.load(json!([]));
            db.load(json!([{"sku": "pen", "lots": [{"lot": "a"}]}]));
            db.stops(json!([]), "unsafe-delete", &["stock", "allow_deletes"]);
            db.load(json!([{"sku": "pen", "lots": []}])).counts("lots", [0, 0, 1, 0]);
            targets("allow_deletes: true,");
            db.load(json!([])).counts("stock", [0, 0, 1, 0]);
            db.holds("select * from stock", &[]);
        }
    }
}

#[test]
fn sync_deletes_nothing_beside_a_rejected_record() {
    for db in Loader::all() {
        db.flow(&format!(
            "{SOURCE}steps:
  good: {{ from: feed, validate: {{ counted: qty > 0 }} }}
targets:
  stock: {{ from: good, key: [sku], mode: sync, fields: [sku] }}
  rejects: {{ from: good.rejected, mode: append, fields: [sku] }}"
        ));
        db.load(json!([{"sku": "pen", "qty": 1}, {"sku": "ink", "qty": 1}]));
        db.load(json!([{"sku": "pen", "qty": 1}, {"sku": "ink", "qty": 1}, {"sku": "pad", "qty": 0}]));
        db.stops(json!([{"sku": "pen", "qty": 1}, {"sku": "ink", "qty": 0}]), "unsafe-delete", &["ink", "rejected"]);
        db.load(json!([{"sku": "pen", "qty": 1}])).counts("stock", [0, 0, 1, 0]);
    }
}

#[test]
fn replace_keeps_what_a_child_does_not_map() {
    for db in Loader::runs() {
        db.execute("create table lots (sku text, lot text, checked text)");
        db.targets(&[
            "stock: { from: feed, key: [sku], mode: replace, fields: [sku] }",
            "lots: { from: feed.lots, parent: stock, fields: [lot] }",
        ]);
        let batch = json!([{"sku": "pen", "lots": [{"lot": "a"}]}]);
        db.load(batch.clone());
        db.load(batch.clone());
        db.execute("update lots set checked = 'yes'");
        db.stops(batch, "unsafe-delete", &["checked", "lots"]);
    }
}

#[test]
fn no_delete_cascades_out_of_the_flow() {
    for action in ["cascade", "set null"] {
        for db in Loader::runs() {
            db.execute(&format!(
                "create table stock (sku text primary key);
                 create table lots (sku text references stock on delete cascade, lot text primary key);
                 create table notes (lot text references lots on delete {action})"
            ));
            db.targets(&[
                "stock: { from: feed, key: [sku], mode: upsert, delete_when: qty = 0, fields: [sku] }",
                "lots: { from: feed.lots, parent: stock, key: [lot], fields: [lot] }",
            ]);
            db.load(json!([{"sku": "pen", "lots": [{"lot": "a"}]}, {"sku": "ink", "lots": [{"lot": "b"}]}]));
            db.execute("insert into notes values ('a')");
            db.stops(json!([{"sku": "pen", "qty": 0}]), "unsafe-delete", &["notes"]);
            db.stops(json!([{"sku": "pen", "lots": []}]), "unsafe-delete", &["notes"]);
            db.load(json!([{"sku": "ink", "qty": 0}, {"sku": "pen", "lots": [{"lot": "a"}]}]))
                .counts("lots", [0, 0, 1, 0]);
        }
    }
}

#[test]
fn no_delete_cascades_to_a_row_that_stays() {
    for db in Loader::runs() {
        db.execute("create table stock (sku text primary key, note text references stock on delete cascade)");
        db.targets(&["stock: { from: feed, key: [sku], mode: sync, fields: [sku, note] }"]);
        db.load(json!([{"sku": "box"}, {"sku": "pen", "note": "box"}, {"sku": "ink"}]));
        db.stops(json!([{"sku": "pen", "note": "box"}]), "unsafe-delete", &["cascade"]);
        db.load(json!([{"sku": "ink", "note": null}]));
        db.holds("select sku from stock", &["ink"]);
    }
}

#[test]
fn facts_are_replaced_along_with_their_dimension() {
    for action in ["no action", "cascade"] {
        for db in Loader::runs() {
            db.execute(&format!(
                "create table stock (sku text primary key);
                 create table lots (sku text references stock on delete {action}, lot text)"
            ));
            db.targets(&[
                "stock: { from: feed, key: [sku], mode: replace, fields: [sku] }",
                "lots: { from: feed.lots, mode: replace, fields: [sku, lot] }",
            ]);
            db.load(json!([{"sku": "pen", "lots": [{"lot": "a"}]}]));
            db.load(json!([{"sku": "ink", "lots": [{"lot": "b"}]}])).counts("lots", [1, 0, 1, 0]);
            db.holds("select * from lots", &["ink | b"]);
            db.stops(json!([{"sku": "ink", "lots": []}]), "unsafe-delete", &["lots"]);
        }
    }
}

#[test]
fn parents_are_deleted_from_a_created_table_without_leaving_an_index() {
    for mode in ["replace", "sync"] {
        for db in Loader::runs() {
            let load = |mode: &str, count: usize| {
                db.targets(&[
                    &format!("stock: {{ from: feed, key: [sku], mode: {mode}, fields: [sku] }}"),
                    "lots: { from: feed.lots, parent: stock, fields: [lot] }",
                ]);
                db.load((0..count).map(|number| json!({"sku": number.to_string(), "lots": [{"lot": "a"}]})).collect());
            };
            load("create", 50);
            load(mode, 1);
            db.holds("select * from lots", &["0 | a"]);
            let indexes =
                if db.is_postgres() { "pg_indexes where tablename = 'lots'" } else { "pragma_index_list('lots')" };
            db.holds(&format!("select count(*) from {indexes}"), &["0"]);
        }
    }
}
