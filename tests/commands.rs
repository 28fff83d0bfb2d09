//! The command line: options, output for people and for programs, and exit statuses.

use std::io::Read;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{FLOW, Outcome, Running, Sandbox};

const STOCK: &str = "
params:
  least: { type: integer, default: 0 }
sources:
  feed: { file: stock.csv, fields: { sku: text, qty: integer, price: 'decimal(6,2)' } }
steps:
  kept: { from: feed, filter: qty >= :least }
targets:
  stock: { from: kept, key: [sku], mode: sync, version: qty }
";

fn stocked(sandbox: Sandbox) -> Sandbox {
    sandbox.flow(STOCK);
    sandbox.write("stock.csv", "sku,qty,price\npen,2,1.5\n\"ink, blue\",10,\nNULL,7,12\n");
    sandbox
}

fn json_of(outcome: &Outcome) -> Value {
    assert_eq!(outcome.stderr, "");
    serde_json::from_str(&outcome.stdout).unwrap()
}

#[test]
fn the_summary_counts_what_was_read_and_written() {
    for sandbox in Sandbox::both().map(stocked) {
        let first = sandbox.run(&[]).succeeds();
        assert!(
            first.stdout.starts_with("read  feed   3 records\nwrote stock  3 inserted, 0 updated, 0 deleted\ndone in "),
            "{first:?}"
        );
        assert_eq!(first.stderr, "");

        sandbox.write("stock.csv", "sku,qty,price\npen,3,1.5\nNULL,6,12\ncap,1,1\nnib,1,1\n");
        let second = json_of(&sandbox.run(&["--format", "json"]).succeeds());
        assert_eq!(second["sources"], json!([{ "name": "feed", "records": 4, "rejected": 0 }]));
        assert_eq!(
            second["tables"],
            json!([{ "name": "stock", "inserted": 2, "updated": 1, "deleted": 1, "skipped": 1 }])
        );
        assert_eq!((&second["ok"], &second["committed"]), (&json!(true), &json!(true)));
    }
}

#[test]
fn a_dry_run_counts_and_writes_nothing() {
    for sandbox in Sandbox::both().map(stocked) {
        sandbox.flow(&format!("{STOCK}  list: {{ from: kept, file: out/list.csv }}\n"));
        let outcome = sandbox.run(&["--dry-run"]).succeeds();
        assert!(
            ["3 inserted", "3 records in out/list.csv", "dry run"].iter().all(|text| outcome.stdout.contains(text)),
            "{outcome:?}"
        );
        assert_eq!((sandbox.files(), sandbox.contents().len()), (vec![FLOW.to_owned(), "stock.csv".to_owned()], 0));
    }
}

#[test]
fn commands_that_only_look_create_no_database() {
    let sandbox = stocked(Sandbox::sqlite());
    for command in
        [&["check", FLOW][..], &["sql", FLOW], &["preview", FLOW, "targets.stock"], &["profile", FLOW, "feed"]]
    {
        sandbox.grainflow(command).succeeds();
        sandbox.grainflow(&[command, &["--db", "other.db"]].concat()).succeeds();
    }
    assert_eq!(sandbox.files(), [FLOW, "stock.csv"]);
}

#[test]
fn the_database_is_the_option_or_the_variable_or_named_after_the_flow() {
    let sandbox = stocked(Sandbox::sqlite());
    sandbox.grainflow(&["run", FLOW]).succeeds();
    Outcome::of(sandbox.command(&["run", FLOW]).env("GRAINFLOW_DB", "file:variable.db"), b"").succeeds();
    Outcome::of(sandbox.command(&["run", FLOW, "--db", "option.db"]).env("GRAINFLOW_DB", "unused.db"), b"").succeeds();
    assert_eq!(sandbox.files(), ["case.db", FLOW, "file:variable.db", "option.db", "stock.csv"]);
    Outcome::of(sandbox.command(&["sql", FLOW, "--dialect", "postgres"]).env("GRAINFLOW_DB", "case.db"), b"")
        .succeeds();
}

#[test]
fn parameters_and_sources_come_from_the_command_line() {
    for sandbox in Sandbox::both().map(stocked) {
        let mut command =
            sandbox.command(&["run", FLOW, "--db", &sandbox.db, "--param", "least=5", "--source", "feed=-"]);
        Outcome::of(&mut command, b"sku,qty,price\na,4,1\nb,5,1\n").succeeds();
        assert_eq!(sandbox.rows("select sku from stock"), ["b"]);
        sandbox.run(&["--param", "lest=5"]).fails(1, "unknown-name").mentions("least");
    }
}

#[test]
fn a_wrong_command_line_exits_2_and_shows_no_password() {
    let sandbox = stocked(Sandbox::sqlite());
    for args in [
        &["run"][..],
        &["run", FLOW, "--param", "least"],
        &["run", FLOW, "postgres://ann:hush@127.0.0.1/shop"],
        &["run", FLOW, "--db", "mysql://ann:hush@127.0.0.1/shop"],
        &["run", FLOW, "--db", "host=127.0.0.1 password=hush"],
        &["sql", FLOW, "--db", "case.db", "--dialect", "sqlite"],
    ] {
        let outcome = sandbox.grainflow(args);
        assert!(
            outcome.status == Some(2) && outcome.stdout.is_empty() && !outcome.stderr.contains("hush"),
            "{outcome:?}"
        );
    }
    let help =
        Outcome::of(sandbox.command(&["run", "--help"]).env("GRAINFLOW_DB", "postgres://ann:hush@127.0.0.1/shop"), b"");
    assert!(!help.succeeds().stdout.contains("hush"));
    assert_eq!(sandbox.files(), [FLOW, "stock.csv"]);
}

#[test]
fn check_reports_on_every_flow() {
    let sandbox = stocked(Sandbox::sqlite());
    sandbox.write("bad.flow.yaml", STOCK.replace("qty >=", "qtty >="));
    let text =
        sandbox.grainflow(&["check", "bad.flow.yaml", FLOW]).fails(1, "unknown-name").mentions("bad.flow.yaml:7");
    assert_eq!(text.stdout, "case.flow.yaml: ok\n");
    assert!(!text.stderr.contains('\x1b'), "colour is for terminals");

    let outcome = sandbox.grainflow(&["check", "bad.flow.yaml", FLOW, "--format", "json"]);
    let error = &json_of(&outcome)["diagnostics"][0];
    assert_eq!((outcome.status, &error["code"], &error["line"]), (Some(1), &json!("unknown-name"), &json!(7)));
}

#[test]
fn check_holds_targets_against_a_database_that_it_is_given() {
    for sandbox in Sandbox::both().map(stocked) {
        sandbox.execute("create table stock (sku text)");
        sandbox.grainflow(&["check", FLOW, "--db", &sandbox.db]).fails(3, "target-mismatch").mentions("qty");
    }
}

#[test]
fn a_data_error_as_json_has_its_file_and_line() {
    let sandbox = stocked(Sandbox::sqlite());
    sandbox.write("stock.csv", "sku,qty,price\npen,two,1\n");
    let outcome = sandbox.run(&["--format", "json"]);
    let result = json_of(&outcome);
    let error = &result["diagnostics"][0];
    assert_eq!((outcome.status, &result["ok"], &result["committed"]), (Some(3), &json!(false), &json!(false)));
    assert_eq!([&error["code"], &error["file"], &error["line"]], [&json!("bad-value"), &json!("stock.csv"), &json!(2)]);
}

#[test]
fn a_flow_may_be_saved_with_a_byte_order_mark() {
    let sandbox = stocked(Sandbox::sqlite());
    let windows = format!("\u{feff}{}", STOCK.replace('\n', "\r\n"));
    let expected = sandbox.grainflow(&["sql", FLOW]).succeeds().stdout;
    for bytes in [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes()] {
        sandbox.write(FLOW, bytes);
        assert_eq!(sandbox.grainflow(&["sql", FLOW]).succeeds().stdout, expected);
    }
    sandbox.write(FLOW, b"description: x\n# caf\xe9\n");
    sandbox.grainflow(&["check", FLOW]).fails(1, "syntax").mentions("case.flow.yaml:2").mentions("UTF-8");
}

#[test]
fn preview_shows_the_rows_in_each_format() {
    for sandbox in Sandbox::both().map(stocked) {
        let preview = |args: &[&str]| sandbox.grainflow(&[&["preview", FLOW, "--db", &sandbox.db], args].concat());
        let table = "\
sku        qty  price
---------  ---  -----
pen          2   1.50
ink, blue   10   NULL
\"NULL\"       7  12.00
";
        assert_eq!(preview(&["feed"]).succeeds().stdout, table);
        assert_eq!(
            preview(&["targets.stock", "--limit", "2", "--format", "csv"]).stdout,
            "sku,qty,price\npen,2,1.50\n\"ink, blue\",10,\n"
        );
        let rows = json_of(&preview(&["kept", "--param", "least=8", "--limit", "0", "--format", "json"]));
        assert_eq!(rows, json!([{ "sku": "ink, blue", "qty": 10, "price": null }]));
        preview(&["kep"]).fails(1, "unknown-name").mentions("kept");
        assert!(sandbox.contents().is_empty());
    }
}

#[test]
fn profile_counts_each_field_and_finds_keys_of_one_field_or_two() {
    for sandbox in Sandbox::both() {
        sandbox.flow("sources: { feed: { file: in.csv, fields: { id: integer, site: text, bay: integer, fee: 'decimal(4,1)', open: boolean } } }");
        let data = "id,site,bay,fee,open\n1,b,1,0.5,true\n2,b,2,10,true\n3,Z,1,,false\n4,Z,2,2,false\n";
        let profile = |format| {
            let mut command = sandbox.command(&[
                "profile",
                FLOW,
                "feed",
                "--db",
                &sandbox.db,
                "--source",
                "feed=-",
                "--format",
                format,
            ]);
            Outcome::of(&mut command, data.as_bytes()).succeeds()
        };
        let expected = "\
field  type          nulls  distinct  least  greatest
-----  ------------  -----  --------  -----  --------
id     integer           0         4  1      4
site   text              0         2  Z      b
bay    integer           0         2  1      2
fee    decimal(4,1)      1         3  0.5    10.0
open   boolean           0         2  false  true

4 rows
candidate keys: [id], [site, bay], [bay, open]
";
        assert_eq!(profile("text").stdout, expected);
        let found = json_of(&profile("json"));
        assert_eq!(found["keys"], json!([["id"], ["site", "bay"], ["bay", "open"]]));
        assert_eq!((&found["rows"], &found["fields"][3]["nulls"]), (&json!(4), &json!(1)));
    }
}

#[test]
fn a_closed_pipe_ends_the_output_quietly() {
    for sandbox in Sandbox::both().map(stocked) {
        sandbox.write("stock.csv", "sku,qty,price\n".to_owned() + &"a long name for a pen,1,1\n".repeat(20_000));
        for args in [
            &["preview", FLOW, "feed", "--limit", "0"][..],
            &["preview", FLOW, "feed", "--limit=0", "--format=csv"],
            &["sql", FLOW, "--with-data"],
        ] {
            let mut running = Running::start(sandbox.command(args).args(["--db", &sandbox.db]));
            running.child().stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
            assert_eq!(running.finish().succeeds().stderr, "");
        }
    }
}

#[test]
fn every_command_has_help_with_an_example() {
    let sandbox = Sandbox::sqlite();
    let overview = sandbox.grainflow(&["--help"]).succeeds().stdout;
    let listed = overview
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = listed.filter(|command| *command != "help").collect();
    assert!(commands.len() >= 8, "{overview}");
    for command in commands {
        let help = sandbox.grainflow(&[command, "--help"]).succeeds().stdout;
        assert!(help.contains(&format!("  grainflow {command}")), "{help}");
    }
}

#[test]
fn schema_and_completions_are_well_formed() {
    let sandbox = Sandbox::sqlite();
    assert!(json_of(&sandbox.grainflow(&["schema"]))["properties"]["targets"].is_object());
    let script = sandbox.grainflow(&["completions", "bash"]).succeeds().stdout;
    let asked =
        script + "\nCOMP_WORDS=(grainflow run --dry); COMP_CWORD=2; _grainflow grainflow --dry run; echo $COMPREPLY\n";
    assert_eq!(Outcome::of(&mut Command::new("bash"), asked.as_bytes()).succeeds().stdout, "--dry-run\n");
}
