//! COBOL data through a flow. Bytes and copybooks by themselves are tested in their crate.

use crate::support::Sandbox;

pub const COPYBOOK: &str = "
       01  ENTRY.
           05  KIND            PIC 99.
           05  DEPOT.
               10  TOWN        PIC X(6).
               10  OPENED      PIC 9(6).
           05  SHELF REDEFINES DEPOT.
               10  SHELF-NO    PIC 9(3).
               10  BINS        PIC 9.
               10  BIN         OCCURS 0 TO 3 DEPENDING ON BINS.
                   15  LOAD    PIC S9V9.
           05  REMARK REDEFINES DEPOT PIC X(4).
";

/// Each record behind its length word. The text is ASCII, so that it can be read here.
pub fn framed(records: &[&str]) -> Vec<u8> {
    records.iter().flat_map(|record| [&[0, record.len() as u8 + 4, 0, 0], record.as_bytes()].concat()).collect()
}

pub const RECORDS: [&str; 6] = ["09head", "01Leeds 050102", "020072152J", "10damp", "01York  991231", "020080"];

fn prepare(sandbox: &Sandbox, source: &str, targets: &str, records: &[&str]) {
    sandbox.write("entry.cpy", COPYBOOK);
    sandbox.write("entry.dat", framed(records));
    let start = "file: entry.dat, format: cobol, copybook: entry.cpy, framing: rdw, encoding: latin1";
    sandbox.flow(&format!("sources:\n  feed: {{ {start}, {source} }}\ntargets: {{ {targets} }}"));
}

const TREE: &str = "match: { kind: ^1$ }, ignore: [{ kind: '09' }], fields: {
    town: text at depot/town,
    opened: { type: date, at: depot/opened, format: '%y%m%d' },
    shelves: { match: { kind: ^02$ }, many: {
      code: text at shelf/shelf_no,
      bins: { at: shelf/bin, many: { load: 'decimal(3,1) at shelf/bin/load' } } } },
    remarks: { many: { remark: text } } }";

#[test]
fn record_types_make_a_tree_with_tables_inside() {
    let targets = "depots: { from: feed, fields: [town, opened, line: _line, remark: max(remarks.remark)] },
        shelves: { from: feed.shelves, fields: [town, code, line: _line, bins: count(bins), load: sum(bins.load)] }";
    for sandbox in Sandbox::both() {
        prepare(&sandbox, TREE, targets, &RECORDS);
        sandbox.run(&[]).succeeds();
        let depots = sandbox.rows("select * from depots order by line");
        assert_eq!(depots, ["Leeds | 2005-01-02 | 2 | damp", "York | 1999-12-31 | 5 | NULL"]);
        assert_eq!(
            sandbox.rows("select * from shelves order by line"),
            ["Leeds | 007 | 3 | 2 | -0.6", "York | 008 | 6 | 0 | 0"]
        );
    }
}

#[test]
fn a_bad_child_rejects_its_whole_record() {
    let targets = "bins: { from: feed.shelves.bins, fields: [town, load] },
        refused: { from: feed.rejected, fields: [line: _line, raw: _raw] }";
    for sandbox in Sandbox::both() {
        prepare(&sandbox, TREE, targets, &["01Leeds 050102", "020071?\0", "01York  991231", "02008125"]);
        sandbox.run(&[]).succeeds();
        assert_eq!(sandbox.rows("select * from bins"), ["York | 2.5"]);
        assert_eq!(sandbox.rows("select * from refused"), ["1 | 01Leeds 050102\n020071?\\x00"]);
    }
}

#[test]
fn what_does_not_fit_stops_the_run() {
    let sandbox = Sandbox::sqlite();
    for (source, code, mentions) in [
        ("fields: { town: text }", "missing-field", "did you mean `depot/town`?"),
        ("fields: { load: text at shelf/bin/load }", "bad-shape", "`at: shelf/bin`"),
        ("fields: { town: text at depot/town }", "bad-value", "past the end"),
        ("match: { kind: '01' }, fields: { kind: integer }", "bad-shape", "no record type matches"),
    ] {
        prepare(&sandbox, source, "all: { from: feed }", &RECORDS);
        sandbox.run(&[]).fails(3, code).mentions(mentions);
        assert_eq!(sandbox.contents(), Default::default());
    }
    sandbox.write("entry.cpy", "01 ENTRY. 05 RATE COMP-2.");
    sandbox
        .flow("sources: { a: { file: entry.dat, format: cobol, copybook: entry.cpy } }\ntargets: { a: { from: a } }");
    sandbox.run(&[]).fails(1, "syntax").mentions("COMP-2 is not supported");
}
