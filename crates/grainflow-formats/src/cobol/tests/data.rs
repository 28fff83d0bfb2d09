//! What a file's bytes mean.

use grainflow_types::{Code, Failure, Framing};

use super::{ebcdic, plan, rows};

fn read(copybook: &str, framing: Framing, data: &str) -> Result<Vec<String>, Failure> {
    rows(&plan(copybook, framing).unwrap(), &ebcdic(data))
}

#[test]
fn values_are_decoded() {
    for (clauses, data, expected) in [
        ("X(6)", " a b<00> ", "a b"),
        ("X(2)", "<00 40>", "NULL"),
        ("S9(3)V99", "1234N", "-123.45"),
        ("S9(3)", "01{", "10"),
        ("S9(3)", "01}", "-10"),
        ("S9(3) SIGN LEADING", "J23", "-123"),
        ("S9(3) SIGN TRAILING SEPARATE", "123-", "-123"),
        ("S9V9 SIGN LEADING SEPARATE", "+12", "1.2"),
        ("9(5)", "<00> 12 ", "12"),
        ("9(2)", "  ", "NULL"),
        ("9(2) BLANK WHEN ZERO", "  ", "0"),
        ("99.99", "2.5  ", "2.50"),
        ("-ZZ,ZZ9.99", "- 1,234.50", "-1234.50"),
        ("$**9.99CR", "$**5.25CR", "-5.25"),
        ("ZZ9V99", "  525", "5.25"),
        ("99PP", "12", "1200"),
        ("VPP9", "7", "0.007"),
        ("S9(3)V99 COMP-3", "<12 34 5D>", "-123.45"),
        ("9(4) COMP-3", "<00 04 0F>", "40"),
        ("S9(3) COMP-3", "<40 0C>", "400"),
        ("S9(3) COMP-3", "  ", "NULL"),
        ("S9(3) COMP-3", "<00 00>", "NULL"),
        ("S9(21) COMP-3", "<99 99 99 99 99 99 99 99 99 99 9D>", "-999999999999999999999"),
        ("S9(4) COMP", "<FF FE>", "-2"),
        ("9(4) COMP", "<FF FE>", "65534"),
        ("9(4) COMP", "<00 00>", "0"),
        ("9(4) COMP", "<40 40>", "16448"),
        ("S9(7)V99 COMP", "<FF FF FF 9C>", "-1.00"),
        ("S9(18) COMP-5", "<80 00 00 00 00 00 00 00>", "-9223372036854775808"),
    ] {
        let found = read(&format!("01 R. 05 F PIC {clauses}."), Framing::Fixed, data);
        assert_eq!(found, Ok(vec![format!("top: {expected}")]), "{clauses}");
    }
}

#[test]
fn invalid_digits_are_never_bent() {
    for (clauses, data) in [
        ("9(3)", "1 2"),
        ("9(3)", "12A"),
        ("9(3)", "-12"),
        ("S9(3)", "1A2"),
        ("S9(3)", "12S"),
        ("S9(2) SIGN TRAILING SEPARATE", "12A"),
        ("99.99", "12,50"),
        ("99.99", "1.234"),
        ("99.99", "-1.00"),
        ("9(3) COMP-3", "<1A 2C>"),
        ("9(3) COMP-3", "<12 34>"),
        ("9(3) COMP-3", "<12 3D>"),
        ("9V9 COMP-3", "<12 3C>"),
        ("X(3)", "a<00>b"),
    ] {
        let failure = read(&format!("01 R. 05 F PIC {clauses}."), Framing::Fixed, data).unwrap_err();
        assert_eq!((failure.code, failure.place.as_deref()), (Code::BadValue, Some("data:1")), "{clauses} {data}");
    }
}

#[test]
fn signs_do_not_depend_on_the_code_page() {
    for (encoding, bytes) in
        [("cp273", &b"\x4A\xF1\xD0"[..]), ("latin1", &b"\xC41}"[..]), ("windows-1252", &b"\xC41p"[..])]
    {
        let mut plan = plan("01 R. 05 A PIC X. 05 N PIC S99.", Framing::Fixed).unwrap();
        plan.source.options.encoding = Some(encoding.into());
        assert_eq!(rows(&plan, bytes).unwrap(), ["top: Ä | -10"], "{encoding}");
    }
}

pub const NESTED: &str = "01 R.
    05 HEAD. 10 N PIC 9. 10 WIDTH PIC 9.
    05 BOX OCCURS 0 TO 2 DEPENDING ON N OF HEAD.
        10 N PIC 9.
        10 ITEM PIC X OCCURS 0 TO 3 DEPENDING ON N.
        10 MARK PIC X OCCURS 1 TO 2 DEPENDING ON WIDTH.
        10 LID PIC X.
    05 TAIL PIC XX.";

#[test]
fn later_fields_follow_the_counted_entries() {
    let expected =
        ["top: 2 | 1 | ok", "top: 0 | 2 | no", "box: 2 | L", "box: 0 | M", "item: a", "item: b", "mark: x", "mark: y"];
    for (framing, data) in [
        (Framing::None, "212abxL0yMok02no"),
        (Framing::Fixed, "212abxL0yMok......02no.............."),
        (Framing::Rdw, "<00 10 00 00>212abxL0yMok<00 08 00 00>02no"),
        (Framing::RdwLittle, "<00 00 0C 00>212abxL0yMok<00 00 04 00>02no"),
    ] {
        assert_eq!(read(NESTED, framing, data).unwrap(), expected, "{framing:?}");
    }
}

#[test]
fn broken_frames_and_counts_are_refused() {
    for (framing, data, code, mentions) in [
        (Framing::Fixed, "02no", Code::BadShape, "after 4 of its 18 bytes"),
        (Framing::None, "02no1", Code::BadShape, "ends inside a record"),
        (Framing::None, "02no02n", Code::BadShape, "ends inside a record"),
        (Framing::None, "32no", Code::BadValue, "room for 0 to 2"),
        (Framing::Fixed, "x2no..............", Code::BadValue, "is not a number: `x`"),
        (Framing::Rdw, "<00 09 00 00>02no", Code::BadShape, "ends inside a record"),
        (Framing::Rdw, "<00 08>", Code::BadShape, "ends inside a record"),
        (Framing::Rdw, "<00 00 04 00>02no", Code::BadShape, "not the length"),
        (Framing::Rdw, "<00 00 00 00>", Code::BadShape, "not the length"),
        (Framing::Rdw, "<00 07 00 00>02n", Code::BadValue, "past the end"),
        (Framing::Rdw, "<00 17 00 00>02no...............", Code::BadShape, "the copybook only 18"),
    ] {
        let failure = read(NESTED, framing, data).unwrap_err();
        assert!(failure.code == code && failure.message.contains(mentions), "{data}: {failure}");
    }
}

#[test]
fn only_what_is_used_is_decoded() {
    let copybook = "01 R. 05 NAME PIC X(3).
        05 LIST REDEFINES NAME. 10 N PIC 9. 10 ITEM PIC 9 OCCURS 2 DEPENDING ON N.
        05 TAIL PIC X.";
    let mut plan = plan(copybook, Framing::Fixed).unwrap();
    assert_eq!(rows(&plan, &ebcdic("abcZ")).unwrap_err().code, Code::BadValue);
    plan.tables.truncate(1);
    plan.tables[0].columns.retain(|column| column.name != "n");
    assert_eq!(rows(&plan, &ebcdic("abcZ1..Y")).unwrap(), ["top: abc | Z", "top: 1.. | Y"]);
}

#[test]
fn records_cross_the_edges_of_the_buffer() {
    let data = ebcdic("212abxL0yMok02no").repeat(40_000);
    assert_eq!(rows(&plan(NESTED, Framing::None).unwrap(), &data).unwrap().len(), 8 * 40_000);
}
