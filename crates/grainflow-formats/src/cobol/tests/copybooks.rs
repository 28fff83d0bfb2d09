//! What a copybook's text declares.

use grainflow_types::{Code, FieldKind, Layout};

use crate::cobol::copybook::Copybook;
use crate::copybook_layout;

fn outline(layout: &Layout) -> String {
    let fields = layout.fields.iter().map(|field| match &field.kind {
        FieldKind::Value(scalar) => format!("{} {}", field.name, scalar.ty),
        FieldKind::One(node) => format!("{} {{{}}}", field.name, outline(&node.layout)),
        FieldKind::Many(node) => format!("{} [{}]", field.name, outline(&node.layout)),
    });
    fields.collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn declared(text: &str) -> (String, usize) {
    (outline(&copybook_layout(text).unwrap()), Copybook::parse(text).unwrap().size())
}

#[test]
fn one_record_however_it_is_typed() {
    let numbered = |lines: [&str; 3]| {
        let line = |(number, code)| format!("{:06} {code:<65}PARTS{number:03}\n", number * 100);
        lines.into_iter().enumerate().map(line).collect::<String>()
    };
    for text in [
        "       01  PART.\n           05  PART-NO PIC X(4).\n           05  COST PIC S9(3)V99 COMP-3.\n",
        "      01  PART.\r\n      05  PART-NO PIC X(4).\r\n      05  COST PIC S9(3)V99 COMP-3.\r\n\x1a",
        "\u{feff}01 part.\n  05 part-no picture is xxxx.\n  05 cost pic s999v9(2) usage is packed-decimal",
        "      * PARTS. 05 X PIC 9.\n      /\n\t01 PART.\n\t\t05 PART-NO\n\t\t\tPIC X(4). *> 05 Y PIC 9.\n\
         \x20      EJECT\n           05 COST COMP-3,\n              PIC S9(3)V99\n           .\n",
        "       01 PART. 05 PART-NO PIC X(4) VALUE 'A. B' JUST RIGHT.\n       88 OLD VALUES 'A' THRU \"C'\", X'FF'.\n\
         \x20      05 COST PIC S9(3)V99 VALUE -1.5 COMPUTATIONAL-3.",
        "       05 PART-\n      -    NO PIC X(4) VALUE 'AB\n      -    'CD'.\n       05 COST PIC S9(3)V99 COMP-3.",
        &numbered(["01 PART.", "  05 PART-NO PIC X(4).", "  05 COST PIC S9(3)V99 COMP-3."]),
        &numbered(["01 PART. 05 PART-NO PIC X(4).", "05 COST PIC S9(3)V99", "COMP-3."]),
        &format!("       01 PART.\n       05 PART-NO PIC X(4).\n{:<72}COMP-3.", "       05 COST PIC S9(3)V99"),
        &format!("       01 PART.\n       05 PART-NO PIC X(4).\n{:<72}COMP-3\n       .", "       05 COST PIC S9(3)V99"),
    ] {
        assert_eq!(declared(text), ("part_no text, cost decimal(5,2)".into(), 7), "{text}");
    }
}

#[test]
fn pictures_give_types_and_sizes() {
    for (clauses, ty, size) in [
        ("A(3)X", "text", 4),
        ("99/99/99", "text", 8),
        ("9(18)", "integer", 18),
        ("9(19)", "decimal(19,0)", 19),
        ("SV999", "decimal(3,3)", 3),
        ("S99 SIGN LEADING SEPARATE", "integer", 3),
        ("99.9", "decimal(3,1)", 4),
        ("$$,$$9.99CR", "decimal(6,2)", 11),
        ("--.--", "decimal(3,2)", 5),
        ("99PPP", "integer", 2),
        ("VPP9", "decimal(3,3)", 1),
        ("9(4) COMP-3", "integer", 3),
        ("S9(4) COMP", "integer", 2),
        ("9(5) BINARY", "integer", 4),
        ("S9(8)V99 COMP-4", "decimal(10,2)", 8),
    ] {
        assert_eq!(declared(&format!("01 R. 05 F PIC {clauses}.")), (format!("f {ty}"), size), "{clauses}");
    }
}

#[test]
fn groups_tables_and_fillers() {
    let text = "01 R.
        05 SUMS COMP-3. 10 NET PIC 9(3). 10 NET PIC 9(3).
        05 PIC XX.
        05 DAY PIC X(4).
        05 FILLER REDEFINES DAY. 10 MM PIC 99. 10 DD PIC 99.
        05 SPARE. 10 FILLER PIC X.
        05 TAGS PIC X OCCURS 2 TIMES ASCENDING KEY IS TAGS INDEXED BY I J.
        05 FILLER OCCURS 2. 10 CODE PIC X.";
    let expected =
        "sums {net integer, net_2 integer}, day text, mm integer, dd integer, tags [value text], filler [code text]";
    assert_eq!(declared(text), (expected.into(), 15));
}

#[test]
fn several_records_share_their_bytes() {
    let text = "01 HEAD. 05 KIND PIC X. 01 LINE. 05 KIND PIC X. 05 QTY PIC 99.";
    assert_eq!(declared(text), ("head {kind text}, line {kind text, qty integer}".into(), 3));
}

#[test]
fn what_cannot_be_read_is_refused_by_name() {
    for (entries, mentions) in [
        ("05 A COMP-1.", "COMP-1 is not supported"),
        ("05 A USAGE IS COMP-2.", "COMP-2 is not supported"),
        ("05 A PIC S9(4) COMP SYNC.", "SYNC is not supported"),
        ("05 A PIC N(4).", "the symbol N"),
        ("05 A PIC X. 66 B RENAMES A.", "RENAMES"),
        ("COPY OTHER.", "COPY is not supported"),
        ("05 A PIC X VALUE 'A' COMP-X.", "COMP-X is not supported"),
        ("05 A PIC X OCCURS 2 INDEXED BY I SYNC.", "SYNC"),
        ("05 A PIC X(2) COMP.", "other than DISPLAY"),
        ("05 A PIC 9(19) COMP.", "18 digits"),
        ("05 A PIC 9(39).", "1 to 38 digits"),
        ("05 A PIC X 05 B PIC X.", "a full stop is missing"),
        ("05 A PIC X VALUE SPACES 05 B PIC X.", "B is not supported"),
        ("05 A.", "neither a PIC nor"),
        ("05 A PIC X. 10 B PIC X.", "under an entry that has a PIC"),
        ("05 A PIC X. 05 B PIC X. 05 C REDEFINES A PIC X.", "right after A"),
        ("05 A PIC X OCCURS 1 TO 3.", "needs DEPENDING ON"),
        ("05 A PIC X OCCURS 3 DEPENDING ON N. 05 N PIC 9.", "no field before the table"),
        ("05 N PIC X. 05 A PIC X OCCURS 3 DEPENDING ON N.", "not a whole number"),
        ("05 N PIC 9 OCCURS 2. 05 A PIC X OCCURS 3 DEPENDING N.", "in another table"),
        ("05 G. 10 N PIC 9. 05 H. 10 N PIC 9. 05 A PIC X OCCURS 3 DEPENDING N.", "say which with OF"),
    ] {
        let failure = copybook_layout(&format!("01 R.\n{entries}")).unwrap_err();
        assert_eq!(failure.code, Code::Syntax);
        assert!(failure.message.starts_with("line 2 ") && failure.message.contains(mentions), "{entries}: {failure}");
    }
}

#[test]
fn a_vast_record_is_too_large() {
    let text = "01 R. 05 A OCCURS 9999999999. 10 B OCCURS 9999999999. 15 C PIC X(9999999999).";
    assert_eq!(copybook_layout(text).unwrap_err().code, Code::TooLarge);
}
