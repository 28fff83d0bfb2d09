//! Values inside JSON columns.

use grainflow_compiler::functions::{JsonPart, json_part};
use grainflow_compiler::graph::{ColumnId, Expr};
use grainflow_types::{Type, Value};

use super::engines::{Column, Engines};
use super::examples::spell;
use crate::support::Sandbox;

const BAD: &str = "stops bad-value";

/// Asserts what each document gives at the path, on every engine.
#[track_caller]
fn assert_parts(path: &[&str], part: JsonPart, cases: &[(String, &str)]) {
    let values = cases.iter().map(|(document, _)| Value::Text(document.clone())).collect();
    let mut engines = Engines::new(vec![Column { name: "doc", ty: Type::Json, values }]);
    let path: Vec<_> = path.iter().map(|name| name.to_string()).collect();
    let expr = json_part(Expr::column(ColumnId(0), Type::Json), &path, part);
    let all = [Some(engines.on_sqlite(&expr)), engines.in_stock_shell(&[&expr]).remove(0), engines.on_postgres(&expr)];
    for (engine, answers) in ["SQLite", "the shell", "Postgres"].iter().zip(all) {
        for (answer, (document, expected)) in answers.unwrap_or_default().iter().zip(cases) {
            assert_eq!(spell(answer, expr.ty), *expected, "{document} as {part:?} on {engine}");
        }
    }
}

/// Tries each value under a plain name, under one that the document escapes, and by itself.
#[track_caller]
fn assert_values(ty: Type, cases: &[(&str, &str)]) {
    let always = [("null", "NULL"), ("[1]", BAD), ("{}", BAD)];
    let places: [(&[&str], &str); 3] =
        [(&["a", "b c"], r#"{"a": {"b c": @ }}"#), (&["é/"], r#"{"\u00e9\/":@}"#), (&[], "@")];
    for (path, document) in places {
        let cases: Vec<_> =
            cases.iter().chain(&always).map(|(value, expected)| (document.replace('@', value), *expected)).collect();
        assert_parts(path, JsonPart::Value { ty, not_null: false }, &cases);
    }
}

#[test]
fn numbers_are_json_numbers_and_keep_every_digit() {
    let wrong = [("\"2\"", BAD), ("true", BAD)];
    let integers = [
        ("-12", "-12"),
        ("3.0", "3"),
        ("1e2", "100"),
        ("-0", "0"),
        ("1.234567e18", "1234567000000000000"),
        ("1e19", BAD),
        ("9007199254740993.00", "9007199254740993"),
        ("2.5", BAD),
        ("1.0000000000000000001", BAD),
        ("9007199254740993", "9007199254740993"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("9223372036854775808", BAD),
        ("-9223372036854775809", BAD),
    ];
    assert_values(Type::Integer, &[&integers[..], &wrong].concat());
    let money = [
        ("-0.07", "-0.07"),
        ("7", "7.00"),
        ("1.500000000000000000000", "1.50"),
        ("1.500000000000000000001", BAD),
        ("15E-1", "1.50"),
        ("999.99", "999.99"),
        ("1000", BAD),
        ("1e3", BAD),
        ("1.005", BAD),
    ];
    assert_values(Type::Decimal { precision: 5, scale: 2 }, &[&money[..], &wrong].concat());
    let long = [("900719925474099.37", "900719925474099.37"), ("900719925474099.371", BAD), ("1e30", BAD)];
    assert_values(Type::Decimal { precision: 20, scale: 2 }, &long);
    assert_values(Type::Float, &[&[("2", "2e0"), ("-1.5e300", "-1.5e300"), ("1e999", BAD)], &wrong[..]].concat());
}

#[test]
fn other_values_have_their_own_spelling() {
    assert_values(
        Type::Text,
        &[("\"\"", "''"), ("\"null\"", "'null'"), (r#""\"é\\\u00e9\"""#, r#"'"é\é"'"#), ("1", BAD), ("true", BAD)],
    );
    assert_values(Type::Boolean, &[("true", "true"), ("false", "false"), ("1", BAD), ("\"true\"", BAD)]);
    let dates = [
        r#""2023-02-29""#,
        r#""31/01/2024""#,
        r#""2024-01-31 10:00""#,
        r#""0000-01-01""#,
        r#""  24-01-01""#,
        r#""today""#,
        "20240131",
    ];
    assert_values(Type::Date, &[&[(r#""2024-02-29""#, "2024-02-29")], &dates.map(|date| (date, BAD))[..]].concat());
    assert_values(
        Type::TimestampTz,
        &[(r#""2024-01-31T00:30:00.50+01:00""#, "2024-01-30 23:30:00.5"), ("1706695200", BAD)],
    );
}

#[test]
fn a_wrong_shape_is_refused_and_an_absent_one_is_null() {
    let shape = "stops bad-shape";
    let cases = |cases: &[(&str, &'static str)]| {
        cases.iter().map(|(document, to)| (document.to_string(), *to)).collect::<Vec<_>>()
    };
    let absent = [("{}", "NULL"), (r#"{"a": null}"#, "NULL"), (r#"{"A": {"b": []}}"#, "NULL"), (" null ", "NULL")];
    let wrong =
        [(r#"{"a": [{"b": []}]}"#, shape), (r#"{"a": "b"}"#, shape), ("[]", shape), (r#"{"a": {"b": "[]"}}"#, shape)];
    assert_parts(
        &["a", "b"],
        JsonPart::Array,
        &cases(&[&absent[..], &wrong, &[(r#" {"a": {"b": []}}"#, "[]")]].concat()),
    );
    assert_parts(&[], JsonPart::Object, &cases(&[("{}", "{}"), (" null", "NULL"), ("\"{}\"", shape), ("[]", shape)]));
    let float = JsonPart::Value { ty: Type::Float, not_null: false };
    assert_parts(&["a\"", ""], float, &cases(&[(r#"{"a\"": {"": 1.5}}"#, "1.5e0")]));
    let required = JsonPart::Value { ty: Type::Integer, not_null: true };
    assert_parts(&["a"], required, &cases(&[(r#"{"a": 1}"#, "1"), (r#"{"a": null}"#, BAD), ("{}", BAD)]));
}

#[test]
fn not_null_holds_only_where_its_instance_is_there() {
    for sandbox in Sandbox::both() {
        sandbox
            .execute(r#"create table docs (doc text); insert into docs values ('{"buyer": {"name": "Ann"}}'), ('{}')"#);
        sandbox.flow(
            "sources: {docs: {table: docs, fields: {doc: {one: {buyer: {one: {name: text not null}}}}}}}
targets: {out: {from: docs, mode: replace, fields: [doc.buyer.name]}}",
        );
        sandbox.run(&[]).succeeds();
        sandbox.assert_table("out", "name\nAnn\nNULL");
        sandbox.execute(r#"insert into docs values ('{"buyer": {}}')"#);
        sandbox.run(&[]).fails(3, "bad-value").mentions("not null");
    }
}
