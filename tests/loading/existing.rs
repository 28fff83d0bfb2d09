//! Tables that the flow did not make, with constraints, triggers and collations of their own.

use serde_json::json;

use super::Loader;

const UPSERT: &str = "stock: { from: feed, key: [sku], mode: upsert, fields: [sku, qty] }";

#[test]
fn a_table_that_does_not_fit_is_named_with_its_column() {
    for (definition, column) in [
        ("table stock (sku text, qtty bigint)", "qtty"),
        ("table stock (sku text, qty text)", "qty"),
        ("table stock (sku text, qty bigint, owner text not null)", "owner"),
        ("table stock (sku text, qty bigint generated always as (1) stored)", "computed"),
        ("view stock as select 'pen' as sku, 1 as qty", "view"),
    ] {
        for db in Loader::runs() {
            db.execute(&format!("create {definition}"));
            db.targets(&[UPSERT]);
            db.stops(json!([{"sku": "pen", "qty": 1}]), "target-mismatch", &[column]);
        }
    }
}

#[test]
fn a_table_needs_no_index_and_gains_none() {
    for db in Loader::all() {
        db.execute("create table stock (SKU text, qty integer, kept text default 'new'); insert into stock values ('pen', 1, 'old')");
        db.targets(&[UPSERT]);
        db.load(json!([{"sku": "pen", "qty": 2}, {"sku": "ink", "qty": 3}]));
        db.holds("select * from stock", &["pen | 2 | old", "ink | 3 | new"]);
        db.execute("insert into stock values ('pen', 9, 'twin')");
        db.stops(json!([{"sku": "pen", "qty": 2}]), "duplicate-key", &["pen"]);
    }
}

#[test]
fn a_broken_constraint_names_its_values() {
    for db in Loader::runs() {
        db.execute("create table stock (sku text primary key, qty bigint not null unique); insert into stock values ('pen', 41)");
        db.targets(&[UPSERT]);
        db.stops(json!([{"sku": "ink", "qty": 41}]), "duplicate-key", &["qty", "41"]);
        db.stops(json!([{"sku": "ink", "qty": null}]), "bad-value", &["qty", "ink"]);
        db.stops(json!([{"sku": "pen", "qty": null}]), "bad-value", &["qty", "pen"]);
    }
}

#[test]
fn an_on_conflict_clause_loses_no_row() {
    for clause in ["ignore", "replace"] {
        for db in Loader::all().filter(|db| !db.is_postgres()) {
            db.execute(&format!("create table stock (sku text primary key, qty integer unique on conflict {clause})"));
            db.targets(&[UPSERT]);
            db.load(json!([{"sku": "pen", "qty": 1}, {"sku": "ink", "qty": 2}]));
            for clash in [json!([{"sku": "pad", "qty": 1}]), json!([{"sku": "ink", "qty": 1}])] {
                db.stops(clash, if db.by_script { "conflict" } else { "duplicate-key" }, &["stock"]);
            }
        }
    }
}

#[test]
fn a_trigger_that_discards_a_row_stops_the_run() {
    for db in Loader::all() {
        db.execute("create table stock (sku text primary key, qty bigint)");
        db.prepare(
            "create trigger a before insert on stock when new.qty < 0 begin select raise(ignore); end;
             create trigger b before update on stock when new.qty < 0 begin select raise(ignore); end",
            "create function discard() returns trigger language plpgsql as 'begin return null; end';
             create trigger a before insert or update on stock for each row when (new.qty < 0) execute function discard()",
        );
        db.targets(&[UPSERT]);
        db.load(json!([{"sku": "pen", "qty": 1}])).counts("stock", [1, 0, 0, 0]);
        db.stops(json!([{"sku": "ink", "qty": -1}, {"sku": "pad", "qty": 1}]), "conflict", &["discarded", "ink"]);
        db.stops(json!([{"sku": "pen", "qty": -1}]), "conflict", &["discarded"]);
    }
}

#[test]
fn a_trigger_keeps_its_own_conflict_rule() {
    for db in Loader::all().filter(|db| !db.is_postgres()) {
        db.execute(
            "create table stock (sku text, qty integer); create table seen (qty integer primary key);
             create trigger a after insert on stock begin insert or ignore into seen values (new.qty); end",
        );
        db.targets(&[UPSERT]);
        db.load(json!([{"sku": "pen", "qty": 1}, {"sku": "ink", "qty": 1}])).counts("stock", [2, 0, 0, 0]);
        db.holds("select * from seen", &["1"]);
    }
}

#[test]
fn keys_are_equal_by_the_tables_collation() {
    for db in Loader::all() {
        if db.is_postgres() && db.rows("select 1 from pg_collation where collprovider = 'i' limit 1").is_empty() {
            crate::support::left_out("this Postgres has no ICU, so case-insensitive keys are not tested on it");
            continue;
        }
        db.prepare("", "create collation nocase (provider = icu, locale = 'und-u-ks-level2', deterministic = false)");
        db.execute("create table stock (sku text collate nocase, note text collate nocase); insert into stock values ('Pen', 'x')");
        db.targets(&["stock: { from: feed, key: [sku], mode: sync, fields: [sku, note] }"]);
        db.load(json!([{"sku": "PEN", "note": "X"}])).counts("stock", [0, 1, 0, 0]);
        db.holds("select * from stock", &["Pen | X"]);
        db.stops(json!([{"sku": "pen", "note": "a"}, {"sku": "PEN", "note": "b"}]), "duplicate-key", &["dedup"]);
    }
}

#[test]
fn children_are_found_by_their_parents_collation() {
    for child in ["", "create table lots (sku text references stock, lot text)"] {
        for db in Loader::runs().filter(|db| !db.is_postgres()) {
            db.execute(&format!("create table stock (sku text collate nocase primary key); {child}"));
            db.targets(&[
                "stock: { from: feed, key: [sku], mode: upsert, fields: [sku] }",
                "lots: { from: feed.lots, parent: stock, fields: [lot] }",
            ]);
            db.load(json!([{"sku": "Pen", "lots": [{"lot": "a"}]}]));
            db.load(json!([{"sku": "PEN", "lots": [{"lot": "b"}]}]));
            db.holds("select lot from lots", &["b"]);
        }
    }
}

#[test]
fn a_value_that_its_column_would_change_is_refused() {
    for (ty, field, fits, misfit) in [
        ("varchar(3)", "note", json!("abc"), json!("abc ")),
        ("char(3)", "note", json!("ab"), json!("abcd")),
        ("smallint", "qty", json!(-32768), json!(32768)),
        ("numeric(3,1)", "price", json!(99.9), json!(1.25)),
        ("numeric(3,1)", "qty", json!(99), json!(100)),
        ("real", "price", json!(0.1), json!(12345678.91)),
        ("double precision", "qty", json!(1_i64 << 40), json!((1_i64 << 53) + 1)),
    ] {
        for db in Loader::postgres() {
            db.execute(&format!("create table stock (sku text, {field} {ty})"));
            db.targets(&[&format!("stock: {{ from: feed, key: [sku], mode: upsert, fields: [sku, {field}] }}")]);
            db.load(json!([{"sku": "a", field: fits}]));
            db.load(json!([{"sku": "a", field: fits}])).counts("stock", [0; 4]);
            db.stops(json!([{"sku": "a", field: misfit}]), "bad-value", &[field]);
        }
    }
}

#[test]
fn sqlite_does_not_turn_a_text_into_a_number() {
    for db in Loader::runs().take(1) {
        db.execute("create table stock (sku string)");
        db.targets(&["stock: { from: feed, mode: append, fields: [sku] }"]);
        db.load(json!([{"sku": "pen"}, {"sku": "7"}]));
        db.stops(json!([{"sku": "007"}]), "bad-value", &["007"]);
    }
}

#[test]
fn text_goes_into_the_types_that_postgres_reads_from_it() {
    const KEY: &str = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    for db in Loader::postgres() {
        db.execute("create type grade as enum ('a', 'b'); create table stock (sku uuid primary key, note grade)");
        db.targets(&[
            "stock: { from: feed, key: [sku], mode: upsert, delete_when: qty = 0, fields: [sku, note] }",
            "lots: { from: feed.lots, parent: stock, fields: [lot] }",
        ]);
        db.load(json!([{"sku": KEY, "note": "a", "lots": [{"lot": "x"}]}]));
        db.load(json!([{"sku": KEY.to_uppercase(), "note": "b", "lots": [{"lot": "y"}]}]))
            .counts("stock", [0, 1, 0, 0]);
        db.holds("select * from stock join lots using (sku)", &[&format!("{KEY} | b | y")]);
        db.stops(json!([{"sku": KEY, "note": "c"}]), "bad-value", &["grade"]);
    }
}

#[test]
fn ids_come_from_the_tables_own_sequence() {
    for column in ["bigint generated always as identity (start with 41)", "integer default nextval('shared')"] {
        for db in Loader::runs() {
            db.prepare(
                "create table stock (id integer primary key, sku text); insert into stock values (40, 'old')",
                &format!("create sequence shared start 41; create table stock (id {column} primary key, sku text)"),
            );
            db.targets(&[
                "stock: { from: feed, id: id, mode: replace, fields: [sku] }",
                "lots: { from: feed.lots, parent: stock, fields: [lot] }",
            ]);
            db.load(json!([{"sku": "pen"}, {"sku": "ink", "lots": [{"lot": "a"}]}]));
            db.execute("insert into stock (sku) values ('by hand')");
            let expected = ["41 | pen | NULL", "42 | ink | a", "43 | by hand | NULL"];
            db.holds("select id, sku, lot from stock left join lots using (id)", &expected);
        }
    }
}

#[test]
fn mapped_ids_move_the_sequence_only_forward() {
    for db in Loader::runs() {
        db.prepare(
            "create table stock (qty integer primary key autoincrement, sku text)",
            "create table stock (qty bigint generated always as identity primary key, sku text)",
        );
        db.targets(&["stock: { from: feed, key: [sku], mode: sync, fields: [qty, sku] }"]);
        db.load(json!([{"sku": "pen", "qty": 40}]));
        db.load(json!([{"sku": "ink", "qty": 7}]));
        db.execute("insert into stock (sku) values ('by hand')");
        db.holds("select * from stock", &["7 | ink", "41 | by hand"]);
        db.stops(json!([{"sku": "pad", "qty": null}]), "bad-value", &["qty"]);
    }
}
