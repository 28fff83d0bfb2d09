use grainflow_types::{FieldKind, Format, Location, SourceSpec, Type, Value};

use super::*;

fn spec(flow: &Flow) -> &SourceSpec {
    match &flow.sources[0].origin {
        Origin::Read(spec) => spec,
        other => panic!("{other:?}"),
    }
}

fn params(given: &[(&str, &str)]) -> Settings {
    Settings {
        params: given.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect(),
        ..Settings::default()
    }
}

#[test]
fn rows_keep_their_digits() {
    let rows = "[{ a: 0.10, b: 12345678901234567890.123, c: 007, d: no, e: ~, f: '1', g: [true, 1e400] }]";
    let parsed = parsed(&format!("sources: {{ s: {{ rows: {rows}, fields: {{ a: text }} }} }}")).accepted();
    let json = r#"[{"a":0.10,"b":12345678901234567890.123,"c":"007","d":"no","e":null,"f":"1","g":[true,1e400]}]"#;
    assert_eq!(spec(&parsed.flow).location, Location::Rows(json.to_owned()));
}

#[test]
fn a_layout_comes_from_a_file_with_its_aliases_and_keys() {
    let layout = "Unit Price: decimal(10, 2) not null implied 2 at Price at Sale
home: { one: &address { a\"b: text optional } }
past: { many: { <<: *address, since: date }, key: a\"b }";
    let flow = "sources: { s: { file: s.json, fields: ../layouts/s.yaml } }";
    let parsed = parsed_in(flow, &[("layouts/s.yaml", layout)], &Settings::default()).accepted();
    let [price, _, past] = &spec(&parsed.flow).layout.fields[..] else { panic!() };
    let FieldKind::Value(scalar) = &price.kind else { panic!() };
    assert_eq!((price.name.as_str(), price.place()), ("Unit Price", "Price at Sale"));
    assert_eq!(
        (scalar.ty, scalar.not_null, scalar.implied),
        (Type::Decimal { precision: 10, scale: 2 }, true, Some(2))
    );
    assert_eq!(
        past.node().unwrap().layout.fields.iter().map(|field| &field.name).collect::<Vec<_>>(),
        ["a\"b", "since"]
    );
    let (path, key) = &parsed.flow.sources[0].keys[0];
    assert_eq!((&path[..], parsed.files.locate(key.span)), (&[2][..], ("layouts/s.yaml", 3, 51)));
}

#[test]
fn a_value_cannot_add_a_part_to_a_url() {
    let flow = "params: { q: text }
sources:
  s:
    url: ftp://ann:${env.SECRET}@${env.HOST}/${q}.csv
    fields: { a: text }";
    let parsed = parsed_in(flow, &[("$SECRET", "a:b@c"), ("$HOST", "h:21")], &params(&[("Q", "x/y?z")])).accepted();
    let Location::Url(remote) = &spec(&parsed.flow).location else { panic!() };
    assert_eq!(remote.url, "ftp://ann:a%3Ab%40c@h:21/x%2Fy%3Fz.csv");
    assert_eq!(remote.shown, "ftp://ann:${env.SECRET}@${env.HOST}/${q}.csv");
    assert_eq!(remote.secrets, ["a:b@c", "a%3Ab%40c", "h:21"]);
}

#[test]
fn a_parameter_needs_a_value_of_its_type_only_to_run() {
    let flow = "params: { n: integer }\nsources: { s: { file: 'a${n}', format: csv, fields: { a: text } } }";
    let code = |settings: &Settings| parsed_in(flow, &[], settings).errors.first().map(|error| error.code);
    assert_eq!(code(&params(&[("n", "1")])), None);
    assert_eq!(code(&Settings { check_only: true, ..Settings::default() }), None);
    assert_eq!(code(&params(&[])), Some(Code::UnknownName));
    assert_eq!(code(&params(&[("n", "1.5")])), Some(Code::TypeMismatch));
    assert_eq!(code(&params(&[("n", "1"), ("m", "1")])), Some(Code::UnknownName));
}

#[test]
fn another_file_stands_in_for_a_source() {
    let flow = "sources: { s: { url: '${env.UNSET}', format: jsonl, retries: 1, fields: { a: text } } }";
    let settings = Settings { sources: vec![("s".into(), "-".into())], ..Settings::default() };
    let parsed = parsed_in(flow, &[], &settings).accepted();
    assert_eq!((&spec(&parsed.flow).location, spec(&parsed.flow).format), (&Location::StandardInput, Format::Jsonl));
}

fn with_query(query: &str) -> Parsed {
    let flow =
        format!("params: {{ n: integer }}\nsources:\n  s:\n    fields: {{ a: text }}\n    query: |\n      {query}");
    parsed_in(&flow, &[], &params(&[("n", "7")]))
}

#[test]
fn a_query_is_cut_at_its_parameters() {
    let parsed = with_query("select ':n', a::text, b[1:c] /* :m */from t where a > :n; -- :m").accepted();
    let Origin::Query { postgres, .. } = &parsed.flow.sources[0].origin else { panic!() };
    let sql = |text: &str| QueryPart::Sql(text.to_owned());
    let param = QueryPart::Param(Type::Integer, Value::Integer(7));
    assert_eq!(postgres[..], [sql("select ':n', a::text, b[1:c]  from t where a > "), param, sql("")]);
}

#[test]
fn a_query_only_reads() {
    for query in [
        "delete from t",
        "select 1; delete from t",
        "select 1) x; delete from (t",
        "select a into u from t",
        "select a from t for update",
        "with d as (delete from t returning a) select a from d",
        "with d as (update t set a = 1 returning a) select a from d",
        "with d as (select 1) insert into t select * from d",
        "select a from t where a = $1",
        "select [a] into u from t",
    ] {
        assert_eq!(with_query(query).only_error().code, Code::Syntax, "{query}");
    }
    assert_eq!(with_query("select :m").only_error().code, Code::UnknownName);
    for query in ["select t.update, 'into;' from t", "select $$ ' $$", "select j ? 'a' from t", "(values (1))"] {
        with_query(query).accepted();
    }
}

#[test]
fn a_subflow_takes_the_outer_parameters_and_its_own_folder() {
    let inner = "params: { n: integer, m: { type: text, default: own } }
sources: { kept: { file: a.csv, fields: { a: text } }, raw: { fields: { a: text } } }";
    let flow = "params: { n: integer }\nsteps: { s: { subflow: parts/inner.yaml, with: { raw: x } } }";
    let parsed = parsed_in(flow, &[("flows/parts/inner.yaml", inner)], &params(&[("n", "7")])).accepted();
    let Operation::Subflow { flow, .. } = &parsed.flow.steps[0].operation else { panic!() };
    assert_eq!(flow.params.iter().map(|param| param.value.to_string()).collect::<Vec<_>>(), ["7", "own"]);
    assert_eq!(spec(flow).location, Location::File { folder: "flows/parts".into(), pattern: "a.csv".into() });
}

#[test]
fn a_subflow_cannot_include_itself() {
    let world =
        [("flows/a.yaml", "steps: { s: { subflow: ../flows/./main.flow.yaml } }"), ("flows/main.flow.yaml", "")];
    let parsed = parsed_in("steps: { s: { subflow: a.yaml } }", &world, &Settings::default());
    assert_eq!(parsed.only_error().code, Code::Cycle);
}
