use grainflow_types::{Code, Content};

use crate::support::{Source, matching, read, source};

fn batches(content: &str) -> Source {
    let fields = "batch integer at 2-3, entries many match ^E { qty integer at 2-4, notes many match ^N { note text at 2- } }, \
                  trailer one match ^T { total integer at 2-4 }";
    source("a.dat", content, fields).with(|options| {
        options.matches = Some(matching("^B"));
        options.ignore = vec![matching(r"^E\*")];
    })
}

#[test]
fn a_line_belongs_to_the_latest_record_of_its_parent() {
    let file = batches("B01\nE2\nE5\nE***\nT7\nN red\nB02\nB03\nE1\n")
        .staging(0, Content::Line(vec![2]))
        .staging(1, Content::Index);
    assert_eq!(file.rows(), "1|7|5; 2|NULL|NULL; 3|NULL|NULL / 1|2|1; 1|5|2; 3|1|1 / 2|red");
}

#[test]
fn stray_lines_are_refused() {
    batches("B01\nE2\nB02\nNred\n").stops(Code::BadShape, &["a.dat:4", "no record of `entries`"]);
    batches("B01\nX\n").stops(Code::BadShape, &["a.dat:2", "no record type"]);
    batches("B01\nT1\nT2\n").stops(Code::BadShape, &["a.dat:3", "`trailer`"]);
}

#[test]
fn a_bad_line_rejects_its_whole_tree() {
    let file = batches("E9\nB01\nE2\nNa\nEx\nE3\nB02\nE4\nNb\n").rejecting();
    assert_eq!(file.rows(), "2|NULL / 3|4 / 4|b / 1|E9; 2|B01\nE2\nNa\nEx\nE3");
}

#[test]
fn a_tree_of_many_batches_is_kept_or_rejected_whole() {
    let many = "E1\nNnote\n".repeat(30_000);
    let sizes = |file: Source| read(&file.plan).unwrap().0.iter().map(Vec::len).collect::<Vec<_>>();
    assert_eq!(sizes(batches(&format!("B01\n{many}T5\n"))), [1, 30_000, 30_000]);
    assert_eq!(sizes(batches(&format!("B01\n{many}B02\n{many}Tx\nB03\nE1\n")).rejecting()), [2, 30_001, 30_000, 1]);
}

#[test]
fn places_count_characters() {
    let fields = "name text at 1-3, price money at 4-7 implied 2, on date at 8-15 format %Y%m%d";
    assert_eq!(source("a.dat", "日本 125020240131\nÖl\n", fields).rows(), "日本|12.50|2024-01-31; Öl|NULL|NULL");
    source("a.dat", b"a\xe2\x82 1250", "price integer at 5-8").stops(Code::BadValue, &["a.dat:1", "encoding"]);
}

#[test]
fn continuations_are_joined_before_patterns_search() {
    let fields = r"id text at 2, sums many at 3 pattern (\d+),(\d*)(?:,|$) { code integer at 1, cents integer at 2 }";
    let file = source("a.csv", "03,a,10,5/  \n\n88,20,\"\"/\n03,b/\n", fields).with(|options| {
        options.headerless = true;
        options.terminator = Some("/".into());
        options.continuation = Some("^88,".into());
    });
    assert_eq!(file.staging(0, Content::Line(vec![])).rows(), "a|1; b|4 / 1|10|5; 1|20|NULL");
}

#[test]
fn a_pattern_under_one_matches_once() {
    let fields = r"id text at 1, part one at 3 pattern (\d) { digit integer at 1 }";
    assert_eq!(source("a.dat", "a1x2\nb\n", fields).rows(), "a|2; b|NULL");
    source("a.dat", "a 12\n", fields).stops(Code::BadShape, &["`part`"]);
}
