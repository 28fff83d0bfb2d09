//! `init`, and then `run` on what it wrote.

mod rows;
mod tables;
mod trees;

use crate::cobol::{COPYBOOK, RECORDS, framed};
use crate::support::{FLOW, Sandbox};

/// Runs `init` and `run` on both engines, checks each database, and gives the flow.
#[track_caller]
fn loads(files: &[(&str, &[u8])], options: &[&str], check: impl Fn(&Sandbox)) -> String {
    let load = |sandbox: Sandbox| {
        files.iter().for_each(|(name, content)| sandbox.write(name, content));
        let names: Vec<_> = files.iter().map(|(name, _)| *name).collect();
        sandbox.grainflow(&[&["init", "-o", FLOW], options, &names].concat()).succeeds();
        let (flow, ran) = (sandbox.read(FLOW), sandbox.run(&[]));
        assert!(ran.status == Some(0) && !ran.stderr.contains("warning"), "{flow}\n{}", ran.stderr);
        check(&sandbox);
        flow
    };
    Sandbox::both().map(load).last().unwrap()
}

#[track_caller]
fn assert_has(flow: &str, lines: &[&str]) {
    for line in lines {
        assert!(flow.lines().any(|found| found.trim().starts_with(line)), "no `{line}` in\n{flow}");
    }
}

#[test]
fn paths_start_at_the_flow_which_is_never_overwritten() {
    let sandbox = Sandbox::sqlite();
    sandbox.write("data/Stock ${2024} [a].csv", "sku\npen\n");
    sandbox.write("flows/other", "");
    let arguments = ["init", "data/Stock ${2024} [a].csv", "-o", "flows/stock.flow.yaml"];
    assert_eq!(sandbox.grainflow(&arguments).succeeds().stdout, "");
    sandbox.grainflow(&["run", "flows/stock.flow.yaml", "--db", &sandbox.db]).succeeds();
    assert_eq!(sandbox.rows("select sku from stock_2024_a"), ["pen"]);
    assert!(sandbox.grainflow(&arguments[..2]).succeeds().stdout.contains("file: \"data/Stock"));

    sandbox.write("flows/stock.flow.yaml", "edited");
    sandbox.grainflow(&arguments).fails(4, "io").mentions("exists already");
    assert_eq!(sandbox.read("flows/stock.flow.yaml"), "edited");
}

#[test]
fn several_files_get_names_of_their_own() {
    let files: [(&str, &[u8]); 3] =
        [("a.csv", b"n\n1\n"), ("b/a.jsonl", b"{\"b\": [2]}\n{\"b\": []}"), ("a_2_b.xml", b"<r n='3'/>")];
    loads(&files, &[], |sandbox| {
        assert_eq!(sandbox.rows("select a.n, value, x.n from a, a_2_b, a_2_b_2 as x"), ["1 | 2 | 3"]);
    });
}

#[test]
fn a_file_that_cannot_be_read_gives_no_flow() {
    let cases: [(&str, &[u8], &str, &str); 7] = [
        ("a.bin", b"n\n1\n", "bad-shape", "--format"),
        ("a.csv", b"", "bad-shape", "no field"),
        ("a.csv", b"name\ncaf\xe9\n", "bad-value", "--encoding"),
        ("a.csv", b"a,b\n1,2\n3,\"4\n5,6\n", "bad-shape", "a.csv:3"),
        ("a.csv", b"a,b\n1,2\n3,4\n5,6,7\n", "bad-shape", "a.csv:4"),
        ("a.json", b"[{\"a\": 1},", "bad-shape", "ends before"),
        ("a.xml", b"<a><b></a>", "bad-shape", "</b>"),
    ];
    for (name, content, code, mentions) in cases {
        let sandbox = Sandbox::sqlite();
        sandbox.write(name, content);
        sandbox.grainflow(&["init", name, "-o", FLOW]).fails(3, code).mentions(mentions);
        assert!(!sandbox.path(FLOW).exists());
    }
}

#[test]
fn a_copybook_gives_a_table_for_each_record_type() {
    let data = framed(&RECORDS);
    let flow =
        loads(&[("entry.cpy", COPYBOOK.as_bytes()), ("feed.dat", &data)], &["--encoding", "latin1"], |sandbox| {
            assert_eq!(sandbox.rows("select record_no, town from depot order by 1"), ["2 | Leeds", "5 | York"]);
            assert_eq!(sandbox.rows("select remark from remark order by 1"), ["damp", "head"]);
            let bins = "select shelf_no, load from shelf join shelf_bin using (shelf_id) order by 2";
            assert_eq!(sandbox.rows(bins), ["7 | -2.1", "7 | 1.5"]);
        });
    assert_has(&flow, &["framing: rdw", "match: { kind: ^01$ }"]);
}

#[test]
fn a_copybook_sets_aside_the_records_that_do_not_fit() {
    let copybook =
        b"01 R. 05 1ST PIC 9. 05 NOT PIC X. 05 N REDEFINES NOT PIC 9. 05 TAG PIC X OCCURS 2 DEPENDING ON 1ST.";
    loads(&[("r.cob", copybook), ("r.dat", b"\xf1\xc1\xc2\x40\xe7\xe7\xe7\xe7\xf0\xc3\x40\x40")], &[], |sandbox| {
        assert_eq!(sandbox.rows("select n1st, not_value from r order by 1"), ["0 | C", "1 | A"]);
        assert_eq!(sandbox.rows("select value, _line from r_tag, r_rejected"), ["B | 2"]);
    });
    let sandbox = Sandbox::sqlite();
    sandbox.write("r.cob", copybook);
    sandbox.grainflow(&["init", "r.cob", "-o", FLOW]).succeeds();
    sandbox.grainflow(&["check", FLOW]).succeeds();
}
