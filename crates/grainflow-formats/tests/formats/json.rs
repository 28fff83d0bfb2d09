use grainflow_types::{Code, Content, Value};

use crate::support::{matching, read, source};

#[test]
fn root_passes_through_arrays_and_match_picks() {
    let text = r#"{"meta": {"x": [1, {"entry": 2}]}, "Entry": [{"r": {"t": "A", "id": 1}}, {"r": null},
        {"r": [{"id": "unread", "t": "B"}, {"id": 2, "T": "A"}, {"id": 3}]}]}"#;
    let file = source("a.json", text, "id integer").root("entry/r").with(|o| o.matches = Some(matching("t=^A$")));
    assert_eq!(file.staging(0, Content::Line(vec![])).rows(), "1|1; 2|2");
    assert_eq!(
        source("a.jsonl", "{\"r\": [{\"id\": 1}, {\"id\": 2}]}\n\n{\"r\": {\"id\": 3}}", "id integer").root("r").rows(),
        "1; 2; 3"
    );
}

#[test]
fn absent_null_and_empty_invent_no_child() {
    let text = r#"[{"id": 1, "tags": [null, ""]}, {"id": 2, "tags": []}, {"id": 3, "tags": null}, {"id": 4}]"#;
    assert_eq!(source("a.json", text, "id integer, tags many { value text at . }").rows(), "1; 2; 3; 4 / 1|NULL; 1|");
}

#[test]
fn an_exact_name_wins_wherever_it_stands() {
    let text = r#"[{"Net": 1, "net": 2}, {"net": 3, "NET": 4}, {"NET": 5}, {"n\u0065t": 6}]"#;
    assert_eq!(source("a.json", text, "net integer").rows(), "2; 3; 5; 6");
}

#[test]
fn values_keep_their_spelling() {
    let text = r#"{"a": 1.50e1, "b": 1.50e1, "c": "1,5", "d": [1, {"x": null}], "e": "\ud83d\ude00\n", "f": 1.5}"#;
    let file = source("a.json", text, "a text, b integer, c money, d json, e text, f money");
    assert_eq!(file.with(|o| o.decimal_mark = Some(',')).rows(), "1.50e1|15|1.50|[1, {\"x\": null}]|😀\n|1.50");
    source("a.json", r#"{"a": "\ud83d"}"#, "a text").stops(Code::BadValue, &["half of a character"]);
    source("a.json", r#"{"a": ["\u0000"]}"#, "a json").stops(Code::BadValue, &["NUL"]);
}

#[test]
fn a_matrix_keeps_its_rows() {
    let file = source(
        "a.json",
        r#"{"id": 1, "m": [[1, 2], [3]]}"#,
        "id integer, m many { cells many at . { value integer at . } }",
    );
    assert_eq!(file.rows(), "1 / 1; 1 / 1|1; 1|2; 2|3");
}

#[test]
fn wrong_shapes_are_refused() {
    for (value, fields, mention) in [
        ("[1, 2]", "a integer", "more than one"),
        ("1, \"a\": 2", "a integer", "more than one"),
        ("{\"b\": 1}", "a text", "whole record"),
        ("{\"b\": 1}", "a many { b integer }", "no array"),
        ("[{}, {}]", "a one { b integer }", "a second"),
        ("\"x\"", "a one { b integer }", "expected an object"),
    ] {
        source("a.json", format!("\n{{\"a\": {value}}}"), fields).stops(Code::BadShape, &["a.json:2", mention]);
    }
    source("a.json", "[{}]", "a integer!").stops(Code::BadValue, &["not null"]);
}

#[test]
fn a_malformed_document_stops_but_a_malformed_line_is_rejected() {
    for text in ["[{\"a\": 1},\n]", "[{\"a\": 1},\n{\"a\"", "{\"a\": 1}\n{\"a\": 2}", "\n{\"a\": 01}", "\n{\"a\": NaN}"]
    {
        source("a.json", text, "a integer").rejecting().stops(Code::BadShape, &["a.json:2"]);
    }
    assert_eq!(source("a.jsonl", "{\"a\": 1}\n{\"a\n{\"a\": 3}", "a integer").rejecting().rows(), "1; 3 / 2|{\"a");
}

#[test]
fn a_field_that_the_file_never_holds_is_reported() {
    let text = r#"[{"id": 1, "phone_no": "x", "fax": null, "boss": null, "pets": []}]"#;
    let mut file = source(
        "a.json",
        text,
        "id integer, phone text, fax text, mail text?, who text at boss/name, pets many { name text }",
    );
    assert!(matches!(&file.warnings()[..], [only] if only.contains("`phone`") && only.contains("`phone_no`")));
    file.plan.required = vec![vec![1]];
    file.stops(Code::MissingField, &["`phone`", "erase"]);
    assert_eq!(source("a.json", "[]", "id integer").warnings(), [""; 0]);
}

#[test]
fn a_root_that_finds_nothing_is_reported() {
    for name in ["a.json", "a.jsonl"] {
        let warnings = |text| source(name, text, "id integer").root("data/orders").warnings();
        assert!(warnings(r#"{"data": {"order": []}}"#)[0].contains("`order`"));
        assert_eq!(warnings(r#"{"n": 0, "data": {"n": 0, "orders": []}}"#), [""; 0]);
    }
}

#[test]
fn deep_nesting_is_refused() {
    for (name, start) in [("a.json", "["), ("a.json", "{\"a\":"), ("a.jsonl", "[")] {
        source(name, start.repeat(100_000), "a json").stops(Code::TooLarge, &["levels deep"]);
    }
}

#[test]
fn records_and_lines_survive_every_cut_of_the_window() {
    let record = |index: i64| format!("{{\"id\": {index},\r\n\"t\": \"é\\ud83d\\ude00\", \"ok\": true}}");
    let text = format!("{{\"x\": 12, \"r\": [{}]}}", (0..60_000).map(record).collect::<Vec<_>>().join(",\r\n"));
    let file = source("a.json", text, "id integer, t text").root("r").staging(0, Content::Line(vec![]));
    let expected =
        (0..60_000).map(|id| vec![Value::Integer(id), Value::Text("é😀".into()), Value::Integer(2 * id + 1)]);
    assert!(read(&file.plan).unwrap().0[0].iter().cloned().eq(expected));
}

#[test]
fn keys_that_are_data_do_not_hide_a_field() {
    let keys: String = (0..10_000).map(|key| format!("\"k{key}\": 0, ")).collect();
    assert_eq!(source("a.json", format!("[{{{keys}\"ID\": 1}}, {{{keys}\"id\": 2}}]"), "id integer").rows(), "1; 2");
}
