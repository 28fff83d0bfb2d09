use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;
use grainflow_types::{Code, Content, Location};

use crate::support::{Source, plan, source};

fn packed(text: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_glob_gives_its_files_in_name_order() {
    let folder = tempfile::Builder::new().prefix("odd [name]").tempdir().unwrap();
    for (name, text) in [("d2.csv", "x;n\n;3\n"), ("d10.csv", "n\n1\n2"), ("e.csv", "n\n9"), ("d[1].txt", "n\n7")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut files = Source { plan: plan(folder.path(), "d*.csv", "n integer"), folder };
    files = files.staging(0, Content::File).staging(0, Content::Index);
    assert_eq!(files.rows(), "1|d10.csv|1; 2|d10.csv|2; 3|d2.csv|3");
    files.plan = plan(files.folder.path(), "d[1].txt", "n integer");
    assert_eq!(files.rows(), "7");
    files.plan = plan(files.folder.path(), "f*.csv", "n integer");
    files.stops(Code::Io, &["no file matches", "f*.csv"]);
}

#[test]
fn gzip_is_read_to_its_last_member_and_not_past_a_cut() {
    let whole = [packed(b"n\n1\n"), packed(b"2\n")].concat();
    assert_eq!(source("a.csv.gz", &whole, "n integer").rows(), "1; 2");
    source("a.csv.gz", &whole[..whole.len() - 5], "n integer").stops(Code::Io, &["a.csv.gz"]);
}

#[test]
fn encodings_are_named_or_marked_but_not_guessed() {
    let wide: Vec<u8> = "\u{feff}t\nŁódź\n".encode_utf16().flat_map(u16::to_be_bytes).collect();
    assert_eq!(source("a.csv", wide, "t text").rows(), "Łódź");
    let legacy = || source("a.csv", b"t\n\x805\nok\n", "t text");
    legacy().stops(Code::BadValue, &["a.csv:2", "`t`", "encoding"]);
    assert_eq!(legacy().rejecting().rows(), "ok / 2|\u{fffd}5");
    assert_eq!(legacy().with(|options| options.encoding = Some("windows-1252".into())).rows(), "€5; ok");
    assert_eq!(source("a.csv", "t\n\u{fffd}\n", "t text").rows(), "\u{fffd}");
}

#[test]
fn rows_are_read_like_json() {
    let mut rows = source("a.json", "", "n money");
    rows.plan.source.location = Location::Rows(r#"[{"n": 0.10}]"#.into());
    assert_eq!(rows.rows(), "0.10");
}

#[test]
fn an_endless_record_is_refused() {
    let endless = [packed(b"{\"a\": \""), packed(&vec![b'x'; 1 << 20]).repeat(200)].concat();
    source("a.jsonl.gz", endless, "a text").stops(Code::TooLarge, &["a.jsonl.gz:1", "128 MiB"]);
}
