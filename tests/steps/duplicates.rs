//! `duplicates` names the step and the cause, and it and `preview` work on a flow that is refused.

use serde_json::{Value, json};

use super::lay_out;
use crate::support::{FLOW, Outcome, Sandbox};

fn ask(sandbox: &Sandbox, args: &[&str]) -> Outcome {
    sandbox.grainflow(&[&[args[0], FLOW, "--db", &sandbox.db], &args[1..]].concat())
}

/// The finding, which must be the same on both engines, and with `feed` in a file or a table.
#[track_caller]
fn blames(case: &str, node: &str, by: &str, step: &str, cause: &str) -> Value {
    let mut findings = Vec::new();
    for in_table in [true, false] {
        for sandbox in Sandbox::both() {
            lay_out(&sandbox, case, in_table, false);
            let before = sandbox.contents();
            let outcome = ask(&sandbox, &["duplicates", node, "--by", by, "--format", "json"]).succeeds();
            let found: Value = serde_json::from_str(&outcome.stdout).unwrap();
            assert_eq!([&found["culprit"]["step"], &found["culprit"]["cause"]], [step, cause], "{found:#}");
            assert_eq!(sandbox.contents(), before);
            findings.push(found);
        }
    }
    assert!(findings.iter().all(|found| found["values"] == findings[0]["values"]), "{findings:#?}");
    findings.pop().unwrap()
}

const PART_OF_A_KEY: &str = "priced: { from: lines, join: prices, on: [sku], type: inner }
out: { from: priced, filter: qty > 0 }";

#[test]
fn a_join_on_part_of_a_key_is_blamed_though_the_flow_is_refused() {
    let found = blames(PART_OF_A_KEY, "out", "o,sku", "priced", "join");
    let twice = |o| json!({ "value": { "o": o, "sku": "pen" }, "rows": 2 });
    assert_eq!(found["values"], json!([twice("1"), twice("2")]));
    let units: Vec<_> = found["culprit"]["examples"].as_array().unwrap().iter().map(|row| &row["unit"]).collect();
    assert_eq!(units, ["box", "each"]);
}

#[test]
fn a_lookup_is_blamed_if_its_set_breaks_a_declared_key() {
    let case = "+ t: { rows: [{ sku: ink, v: 1 }, { sku: ink, v: 2 }], key: [sku], fields: { sku: text, v: integer } }
out: { from: products, lookup: t, on: [sku], optional: true }";
    blames(case, "out", "sku", "out", "join");
}

#[test]
fn a_collection_is_blamed_for_repeating_its_parent() {
    let case = "priced: { from: feed.items, lookup: products, on: [sku] }
> out: { from: priced, key: [order_id], fields: [order_id: id, cost] }";
    let found = blames(case, "targets.out", "order_id", "feed", "collection");
    assert_eq!(found["values"], json!([{ "value": { "order_id": "1" }, "rows": 2 }]));
    assert!(found["culprit"]["reason"].as_str().unwrap().contains("`items`"));
}

#[test]
fn data_is_blamed_past_the_steps_that_only_carry_it() {
    let case = "j: { from: lines, join: products, on: [sku], type: left, fields: [code: upper(sku)] }
out: { union: [j, j] }";
    blames(case, "out", "code", "lines", "data");
    blames(case, "feed.items", "sku", "feed", "data");
    blames(case, "feed", "customer.name", "feed", "data");
}

#[test]
fn data_is_not_blamed_for_repeats_that_a_dedup_removed() {
    let case = "d: { from: lines, dedup: [sku], nulls: same }
out: { from: d, join: prices, on: [sku], type: inner, expect: one-to-many }";
    blames(case, "out", "sku", "out", "join");
}

#[test]
fn a_join_is_blamed_for_a_collection_that_it_brings_twice() {
    let case = "out: { from: feed, join: lines, on: [id = o], expect: one-to-many }";
    blames(case, "out.payments", "day", "out", "join");
}

#[test]
fn unions_unpivots_and_expressions_are_blamed_as_steps() {
    let case = "u: { union: [products, products] }
tall: { from: products, unpivot: [cost, cost], into: [k, v] }
out: { from: products, derive: { letter: 'left(sku, 1)' } }";
    blames(case, "u", "sku", "u", "step");
    blames(case, "tall", "sku", "tall", "step");
    blames(case, "out", "letter", "out", "step");
}

#[test]
fn the_text_says_where_why_and_what_to_do() {
    let sandbox = Sandbox::sqlite();
    lay_out(&sandbox, PART_OF_A_KEY, false, false);
    let text = ask(&sandbox, &["duplicates", "out", "--by", "o,sku"]).succeeds().stdout;
    for part in ["1  pen     2", "It starts at `priced` (case.flow.yaml:16): the join", "box", "help: complete `on`"] {
        assert!(text.contains(part), "{text}");
    }
    let unique = ask(&sandbox, &["duplicates", "out", "--by", "o,sku,unit"]).succeeds();
    assert_eq!(unique.stdout, "No two rows of `out` have the same o, sku, unit.\n");
    ask(&sandbox, &["duplicates", "out", "--by", "skew"]).fails(1, "unknown-name").mentions("sku");
}

#[test]
fn a_source_is_read_once_however_many_steps_are_tried() {
    for sandbox in Sandbox::both() {
        lay_out(&sandbox, "out: { from: feed.items.lots, join: products, on: [sku] }", false, false);
        let args = ["duplicates", FLOW, "out", "--by", "region", "--db", &sandbox.db, "--source", "feed=-"];
        let outcome = Outcome::of(&mut sandbox.command(&args), sandbox.read("feed.jsonl").as_bytes()).succeeds();
        assert!(outcome.stdout.contains("It starts at `feed`"), "{}", outcome.stdout);
    }
}

#[test]
fn preview_shows_the_rows_above_an_error_and_not_below_it() {
    for sandbox in Sandbox::both() {
        lay_out(&sandbox, &PART_OF_A_KEY.replace("qty > 0", "quantity > 0"), false, false);
        let rows = ask(&sandbox, &["preview", "priced", "--format", "csv"]).succeeds();
        assert_eq!(rows.stdout.lines().count(), 6, "{}", rows.stdout);
        ask(&sandbox, &["preview", "targets.out"]).fails(1, "unknown-name").mentions("quantity");
    }
}
