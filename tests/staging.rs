//! Values on their way into a database and out again, and what the engines' own errors become.

use crate::support::{FLOW, Sandbox, has_shells};

const EVERY_TYPE: &str = r#"
sources:
  feed:
    file: in.jsonl
    fields: { t: text, i: integer, d: "decimal(15,3)", f: float, b: boolean, day: date, at: timestamp, utc: timestamptz, j: json }
targets:
  out: { from: feed, file: out.jsonl, mode: replace }
"#;

const RECORDS: &str = r#"{"t":"a\tb\\N\r\n'é😀\\.","i":-9223372036854775808,"d":-0.001,"f":1e-300,"b":true,"day":"0001-01-01","at":"1999-12-31T23:59:59.999999","utc":"2024-01-31T10:00:00Z","j":[1,"\\"]}
{"t":"\\N","i":9223372036854775807,"d":999999999999.999,"f":0.1,"b":false,"day":"9999-12-31","at":"0001-01-01T00:00:00","utc":"1900-01-01T00:00:00.5Z","j":"x"}
{"t":"","i":0,"d":0.000,"f":-1.5,"b":null,"day":"2000-01-01","at":null,"utc":null,"j":null}
{"t":null,"i":null,"d":10000.000,"f":null,"b":null,"day":null,"at":null,"utc":null,"j":null}
"#;

#[test]
fn every_type_comes_back_as_it_went_in() {
    for sandbox in Sandbox::both() {
        sandbox.flow(EVERY_TYPE);
        sandbox.write("in.jsonl", RECORDS);
        sandbox.run(&[]).succeeds();
        assert_eq!(sandbox.read("out.jsonl"), RECORDS, "{}", sandbox.engine());
        assert_eq!(sandbox.files(), [FLOW, "in.jsonl", "out.jsonl"], "a flow without tables needs no database file");
    }
}

#[test]
fn a_script_with_data_stores_what_a_run_does() {
    for sandbox in Sandbox::both().filter(|_| has_shells()) {
        sandbox.flow(&EVERY_TYPE.replace("file: out.jsonl, ", ""));
        sandbox.write("in.jsonl", RECORDS.repeat(300));
        sandbox.run(&[]).succeeds();
        let stored = sandbox.contents();
        sandbox.execute("drop table out");
        sandbox.run_as_script(&[]).succeeds();
        assert_eq!((sandbox.contents(), stored["out"].len()), (stored.clone(), 1200), "{}", sandbox.engine());

        sandbox.write("in.jsonl", "{\"t\": \"x\"}\n{\"i\": 1.5}\n");
        let cut_short =
            sandbox.grainflow(&["sql", FLOW, "--dialect", sandbox.engine(), "--with-data"]).fails(3, "bad-value");
        assert_ne!(sandbox.shell(&cut_short.stdout).mentions("in.jsonl:2").status, Some(0));
        assert_eq!(sandbox.contents(), stored);
    }
}

#[test]
fn postgres_takes_decimals_of_any_scale_exactly() {
    let Some(sandbox) = Sandbox::postgres() else { return };
    let mut random = fastrand::Rng::with_seed(4);
    let scales = [0, 1, 2, 3, 4, 5, 8, 19, 37, 38];
    let mut number = |scale: usize| {
        let digits = random.u128(1..10_u128.pow(38)) / 10_u128.pow(random.u32(0..38));
        let units = digits as i128 * if random.bool() { 1 } else { -1 };
        grainflow::Decimal { units, scale: scale as u8 }.to_string()
    };
    let rows: String = (0..300).map(|_| scales.map(&mut number).join(",") + "\n").collect();
    let csv = scales.map(|scale| format!("d{scale}")).join(",") + "\n" + &rows;
    let fields = scales.map(|scale| format!("d{scale}: 'decimal(38,{scale})'")).join(", ");
    sandbox.flow(&format!("sources: {{ feed: {{ file: in.csv, fields: {{ {fields} }} }} }}\ntargets: {{ out: {{ from: feed, file: out.csv }} }}"));
    sandbox.write("in.csv", &csv);
    sandbox.run(&[]).succeeds();
    assert_eq!(sandbox.read("out.csv"), csv);
}

#[test]
fn sqlite_refuses_a_decimal_past_its_digits() {
    let sandbox = Sandbox::sqlite();
    sandbox.flow("sources: { feed: { file: in.csv, fields: { amount: 'decimal(30,2)' } } }\ntargets: { out: { from: feed, file: out.csv } }");
    for amount in ["10000000000000000.00", "-1234567890123456789012.50"] {
        sandbox.write("in.csv", format!("amount\n1\n{amount}\n"));
        sandbox.run(&[]).fails(3, "overflow").mentions(amount).mentions("`amount`");
        sandbox.grainflow(&["sql", FLOW, "--dialect", "sqlite", "--with-data"]).fails(3, "overflow");
    }
    sandbox.write("in.csv", "amount\n9999999999999999.99\n");
    sandbox.run(&[]).succeeds();
    assert_eq!(sandbox.read("out.csv"), sandbox.read("in.csv"));
}

#[test]
fn interleaved_tables_of_many_batches_arrive_whole() {
    let padding = "x".repeat(400);
    let record = |id| format!("{{\"id\": {id}, \"pad\": \"{padding}\", \"a\": [\"{padding}\"], \"b\": [{id}, 1]}}\n");
    for sandbox in Sandbox::both() {
        sandbox.flow(
            "sources: { feed: { file: in.jsonl, fields: { id: integer, pad: text, a: { many: text }, b: { many: integer } } } }
targets: { top: { from: feed, key: [id] }, a: { from: feed.a, parent: top }, b: { from: feed.b, parent: top } }",
        );
        sandbox.write("in.jsonl", (2..25_002).map(record).collect::<String>());
        sandbox.run(&[]).succeeds();
        let whole =
            "select count(*) from top join a using (id) join b using (id) where a.value = pad and b.value in (id, 1)";
        assert_eq!(sandbox.rows(whole), ["50000"]);
    }
}

#[test]
fn a_tables_own_constraints_refuse_the_data() {
    for (column, code) in [
        ("qty bigint unique", "duplicate-key"),
        ("qty bigint check (qty > 5)", "rule-failed"),
        ("qty bigint references sizes", "no-match"),
        ("qty bigint references sizes deferrable initially deferred", "no-match"),
        ("qty bigint not null", "bad-value"),
    ] {
        for sandbox in Sandbox::both() {
            sandbox.execute(&format!("create table sizes (qty bigint primary key); create table stock ({column})"));
            sandbox.flow("sources: { feed: { rows: [{ qty: 1 }, { qty: 1 }, {}], fields: { qty: integer } } }\ntargets: { stock: { from: feed } }");
            sandbox.run(&["--dry-run"]).fails(3, code);
            sandbox.run(&[]).fails(3, code).mentions("help: ");
            assert!(sandbox.rows("select * from stock").is_empty());
        }
    }
}

#[test]
fn an_engines_own_arithmetic_error_names_the_step_and_field() {
    for (operation, field, code) in [
        ("derive: { share: 1 / (qty - qty) }", "share", "division-by-zero"),
        ("derive: { share: qty * qty }", "share", "overflow"),
        ("aggregate: { share: sum(qty) }", "share", "overflow"),
    ] {
        for sandbox in Sandbox::both() {
            sandbox.flow(&format!(
                "sources: {{ feed: {{ rows: [{{ qty: 9000000000000000000 }}, {{ qty: 9000000000000000000 }}], fields: {{ qty: integer }} }} }}
steps: {{ figures: {{ from: feed, {operation} }} }}
targets: {{ report: {{ from: figures }} }}"
            ));
            sandbox.run(&[]).fails(3, code).mentions(field).mentions("figures").mentions("case.flow.yaml:");
        }
    }
}

#[test]
fn a_guard_shows_values_counts_and_its_place_in_the_flow() {
    for sandbox in Sandbox::both() {
        sandbox.write("in.csv", "sku,price\npen,1.50\npen,1.5\npen,1.5\nink,2\n");
        sandbox.flow(
            "sources: { feed: { file: in.csv, fields: { sku: text, price: 'decimal(6,2)' } } }
targets: { prices: { from: feed, key: [sku, price] } }",
        );
        let outcome = sandbox.run(&[]).fails(3, "duplicate-key").mentions("sku = 'pen', price = 1.50 (3 times)");
        assert!(!outcome.mentions("case.flow.yaml:2").mentions("dedup").stderr.contains("ink"));
    }
}

#[test]
fn a_guard_repeats_what_the_reader_warned_of() {
    let sandbox = Sandbox::sqlite();
    sandbox.write("in.json", r#"[{"skus": "pen"}]"#);
    sandbox.flow(
        "sources: { feed: { file: in.json, key: [sku], fields: { sku: text } } }\ntargets: { t: { from: feed } }",
    );
    sandbox.run(&[]).fails(3, "null-key").mentions("skus");
}
