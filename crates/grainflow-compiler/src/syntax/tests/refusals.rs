use super::*;

#[test]
fn each_slip_draws_one_error_whose_fix_mends_it() {
    for (slip, mended) in [
        ("derive: { kind: 'sale' }", r#"derive: { kind: "'sale'" }"#),
        ("derive: { kind: \"big sale\" }", r#"derive: { kind: "'big sale'" }"#),
        ("derive: { day: '2024-01-31' }", r#"derive: { day: "'2024-01-31'" }"#),
        ("derive: { day: 2024-01-31 }", "derive: { day: date '2024-01-31' }"),
        ("derive: { a: round(b, 2), c: d }", r#"derive: { a: "round(b, 2)", c: d }"#),
        ("fields: [a: f(b, g(c, d)) + 1, e]", r#"fields: [a: "f(b, g(c, d)) + 1", e]"#),
        ("fields: [a: f(b, ','), e]", r#"fields: [a: "f(b, ',')", e]"#),
        ("sort: [coalesce(a, 0) desc, b]", r#"sort: ["coalesce(a, 0) desc", b]"#),
        ("sort: [a in ('x', 'y')]", r#"sort: ["a in ('x', 'y')"]"#),
        ("filter: 'a' = b", r#"filter: "'a' = b""#),
        ("filter: \"Unit Price\" > 1 # dear", "filter: '\"Unit Price\" > 1' # dear"),
        ("filter: a = 'x: y'", r#"filter: "a = 'x: y'""#),
        ("filter: a = 'no #1' and b", r#"filter: "a = 'no #1' and b""#),
        (r#"{ union: "a\d" }"#, r"{ union: 'a\d' }"),
        ("dedup: a, b", "dedup: [a, b]"),
        ("fitler: a", "filter: a"),
        ("{ join: a, on: b, type: lefft }", "{ join: a, on: b, type: left }"),
        ("{ filter: a, from:b }", "{ filter: a, from: b }"),
    ] {
        let flow = |step| format!("steps:\n  s:\n    {step}\n  fine: {{ filter: a }}\n");
        let parsed = parsed(&flow(slip));
        assert_eq!(parsed.only_error().code, Code::Syntax);
        assert_eq!((parsed.flow.steps.len(), &parsed.flow.broken[..]), (1, &["s".to_owned()][..]), "{slip}");
        assert_eq!(parsed.mended(), flow(mended));
        super::parsed(&flow(mended)).accepted();
    }
}

#[test]
fn slips_in_a_source_are_all_reported_at_once() {
    let flow = "sources:
  a: { file: a.csv, fields: { x: decimal(10,2), y: decimal(8,2) not null, z: intger } }
  b:
    file: *.csv
    dates: %d/%m/%Y
    fields: { x: date }
  c: { url: https://${env.HOST}/a.csv, fields: { x: text } }
";
    let parsed = parsed(flow);
    assert_eq!(parsed.errors.len(), 6, "{}", parsed.drawn());
    parsed_in(&parsed.mended(), &[("$HOST", "h")], &Settings::default()).accepted();
}

#[test]
fn an_option_that_does_not_belong_is_refused() {
    for (flow, place) in [
        ("steps: { s: { filter: a, order_by: [b] } }", "order_by"),
        ("steps: { s: { filter: a, sort: [b] } }", "sort"),
        ("steps: { s: { union: [a, b], from: c } }", "from"),
        ("steps: { s: { derive: { a: b }, scope: c } }", "scope"),
        ("steps: { s: { lookup: a, on: b, type: left } }", "type"),
        ("steps: { s: { join: a } }", "join"),
        ("steps: { s: { flower: 0 } }", "0"),
        ("steps: { s: { sort: [1] } }", "1"),
        ("steps: { s: { route: { other: a } } }", "other"),
        ("steps: { s: { fields: [a + b] } }", "a + b"),
        ("steps: { s: { dedup: a, strict: yes } }", "yes"),
        ("steps: { s: { filter: !active } }", "!active"),
        ("steps:\n  s:\n    filter: a -- first\n      and b", "-- first\n      and b"),
        ("targets: { t: { file: t.csv, id: n } }", "id"),
        ("targets: { t: { file: t.csv, mode: append } }", "append"),
        ("targets: { t: { file: t.pdf } }", "t.pdf"),
        ("targets: { t: { link: [a] } }", "link"),
        ("targets: { t: { mode: upsert } }", "upsert"),
        ("targets: { t: { mode: append, version: v } }", "v"),
        ("targets: { t: { mode: replace }, u: { parent: t, delete_when: gone } }", "gone"),
        ("targets: { t: { mode: replace }, u: { parent: t, mode: append } }", "append"),
        ("sources: { a: { file: a.json, delimiter: ';', fields: { a: text } } }", "delimiter"),
        ("sources: { a: { file: a.csv, headers: {}, fields: { a: text } } }", "headers"),
        ("sources: { a: { table: a, skip: 1 } }", "skip"),
        ("sources: { a: { file: a.dat, fields: { a: text } } }", "a.dat"),
        ("sources: { a: { file: a.csv, fields: { b: { many: text } } } }", "b"),
        ("sources: { a: { file: a.csv, header: false, fields: { b: text } } }", "b"),
        ("sources: { a: { file: a, format: fixed, fields: { b: text at 9-2 } } }", "9-2"),
        ("sources: { a: { file: a, format: fixed, match: 'a{2,1}', fields: { b: text at 1 } } }", "{2,1}"),
        ("sources: { a: { file: a.xml, fields: { b: text at @c/d } } }", "@c/d"),
        ("sources: { a: { file: a.csv, fields: { b: { type: date, format: YYYY } } } }", "YYYY"),
        ("sources: { a: { file: a.csv, fields: { b: text implied 2 } } }", "b"),
        ("sources: { a: { rows: [{ b: Smith, John }], fields: { b: text } } }", "John"),
    ] {
        let parsed = parsed(flow);
        assert_eq!(parsed.files.slice(parsed.only_error().labels[0].0), place, "{}", parsed.drawn());
        assert_eq!(parsed.only_error().code, Code::Syntax);
    }
}

#[test]
fn a_name_is_given_once() {
    for (flow, code) in [
        ("steps: { s: { filter: a, filter: b } }", Code::Syntax),
        ("steps: { s: { fields: [a.id, b.id] } }", Code::NameCollision),
        ("steps: { s: { filter: a }, S: { filter: a } }", Code::NameCollision),
        ("sources: { s: { table: t } }\nsteps: { s: { filter: a } }", Code::NameCollision),
        ("sources: { s: { table: t, fields: { É: text, é: text } } }", Code::NameCollision),
    ] {
        assert_eq!(parsed(flow).only_error().code, code, "{flow}");
    }
}

#[test]
fn a_list_and_a_body_span_what_a_fix_must_edit() {
    let parsed = parsed("steps:\n  s:\n    join: y\n    on: [no, on]  # a\n\n  t: { filter: a }\n").accepted();
    let [s, t] = &parsed.flow.steps[..] else { panic!() };
    let Operation::Join { pairing, .. } = &s.operation else { panic!() };
    assert_eq!(parsed.files.slice(pairing.on.span), "[no, on]");
    assert_eq!(parsed.files.slice(s.reading.body), "join: y\n    on: [no, on]");
    assert_eq!(parsed.files.slice(t.reading.body), "{ filter: a }");
}

#[test]
fn the_schema_describes_every_key() {
    let schema = schema();
    let definitions = schema["definitions"].as_object().unwrap();
    for object in definitions.values().chain([&schema]).filter(|object| object["properties"].is_object()) {
        assert_eq!(object["additionalProperties"], false);
        assert!(object["required"].is_null(), "{object}");
        for (key, property) in object["properties"].as_object().unwrap() {
            assert!(property["description"].is_string(), "{key}");
        }
    }
    assert!(definitions["Step"]["properties"]["where"].is_object());
}
