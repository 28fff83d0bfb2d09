//! Seeded mutation fuzzing. `GRAINFLOW_FUZZ_SECONDS=600` runs each test that long instead of a few hundred times.

use std::time::{Duration, Instant};

use fastrand::Rng;
use grainflow_types::{FieldKind, ReadOptions, ValueReader, read_value};

use crate::excel::{STAFF, archive, workbook};
use crate::support::{Source, layout, matching, read, source};

const PIECES: &[&str] = &[
    "\"",
    ",",
    ";",
    "\n",
    "\r",
    "\r\n",
    " ",
    "/",
    "\\",
    "\\u",
    "\\ud83d",
    "{",
    "}",
    "[",
    "]",
    ":",
    "null",
    "-",
    ".",
    "e",
    "0",
    "99999999999999999999",
    "é",
    "日",
    "\u{feff}",
    "\0",
    "<",
    ">",
    "</",
    "&",
    "&#",
    "<!--",
    "<![CDATA[",
    "<?",
    "'",
    "=",
    "88,",
    "%",
    "T",
];

fn fuzz(samples: &[&[u8]], mut check: impl FnMut(&[u8])) {
    let seconds = std::env::var("GRAINFLOW_FUZZ_SECONDS").ok().map(|text| Duration::from_secs(text.parse().unwrap()));
    let start = Instant::now();
    let rounds =
        (0..).take_while(|&seed| seconds.map_or(seed < 300, |seconds| start.elapsed() < seconds)).map(|seed| {
            let mut random = Rng::with_seed(seed);
            let mut bytes = samples[random.usize(..samples.len())].to_vec();
            (0..random.u8(1..5)).for_each(|_| mutate(&mut bytes, &mut random));
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(&bytes)));
            assert!(outcome.is_ok(), "seed {seed}: {:?}", String::from_utf8_lossy(&bytes));
        });
    println!("{} inputs", rounds.count());
}

fn mutate(bytes: &mut Vec<u8>, random: &mut Rng) {
    let start = random.usize(..=bytes.len());
    let end = (start + random.usize(..12)).min(bytes.len());
    let (range, with) = match random.u8(..12) {
        0 => (start..bytes.len(), Vec::new()),
        1 => (start..start, vec![random.u8(..)]),
        2 | 3 => (start..end, Vec::new()),
        4 | 5 => (start..start, bytes[start..end].repeat(random.usize(1..4))),
        6 | 7 => (start..end, PIECES[random.usize(..PIECES.len())].into()),
        _ => (start..start, PIECES[random.usize(..PIECES.len())].into()),
    };
    bytes.splice(range, with);
}

/// Reads the bytes with and without `.rejected`: the first stops exactly if the second stops or rejects.
fn reader(strict: Source) -> impl FnMut(&[u8]) {
    let mut plan = strict.plan.clone();
    let mut lenient = strict.rejecting();
    move |bytes| {
        lenient.hold(bytes);
        plan.source.location = lenient.plan.source.location.clone();
        let (strict, lenient) = (read(&plan), read(&lenient.plan));
        match (&strict, lenient) {
            (Ok((rows, _)), Ok((same, summary))) => assert!(same.starts_with(rows) && summary.rejected == 0),
            (Err(_), Ok((_, summary))) => assert!(summary.rejected > 0),
            (strict, Err(_)) => assert!(strict.is_err()),
        }
    }
}

#[test]
fn csv() {
    let mut read = reader(source("a.csv", "", "id integer, t text, on date?"));
    let samples: [&[u8]; 2] = [b"Title\r\nid;t;on\r\n1;\"a\"\"\r\nb\";2024-01-31\r\n2;x\r\n", b"t,id\n\"a,b\",1\n,2\n"];
    fuzz(&samples, |bytes| read(bytes));
}

#[test]
fn record_types() {
    let typed = |name, fields| {
        reader(source(name, "", fields).with(|options| {
            (options.headerless, options.matches) = (true, Some(matching("^H")));
            (options.terminator, options.continuation) = (Some("/".into()), Some("^88,".into()));
        }))
    };
    let mut csv = typed(
        "a.csv",
        "h text at 2, l many match 1=^L { p many at 2 pattern ([0-9])([a-z])? { n integer at 1, q one at 2 pattern . { c text at 1 } } }",
    );
    let mut fixed = typed(
        "a.dat",
        "h text at 2-4, l many match ^L { n money at 3-3, p many at 4 pattern ([!-+]|[0-9]+) { t text at 1 } }",
    );
    fuzz(&["H,\"é\"/\nL,1a,2/ \n88,3b\nL,4\nH,b\n".as_bytes()], |bytes| {
        csv(bytes);
        fixed(bytes);
    });
}

#[test]
fn json() {
    let fields = "id integer, j json, o one match k=a { k text }, l many { n money, m many { value text at . } }";
    let mut readers = ["a.json", "a.jsonl"].map(|name| reader(source(name, "", fields).root("r")));
    let mut whole = source("a.json", "", "value json at .").rejecting();
    let sample = r#"{"x": [true, -0.5E+3], "r": [{"id": 1, "j": {"a": null}, "o": [{"k": "a\u00e9\ud83d\ude00\n"}], "L": [{"n": 1.5, "m": ["é"]}]}]}"#;
    fuzz(&[sample.as_bytes()], |bytes| {
        readers.iter_mut().for_each(|read| read(bytes));
        // serde_json must agree on what is JSON.
        if let Some(text) = str::from_utf8(bytes).ok().filter(|text| text.starts_with('{') && !text.ends_with('\x1a')) {
            whole.hold(bytes);
            let malformed = read(&whole.plan).is_err();
            assert_eq!(malformed, serde_json::from_str::<serde::de::IgnoredAny>(text).is_err());
        }
    });
}

#[test]
fn xml() {
    let fields = "id integer at @id, t text, l many at b/l { value money at . }";
    let mut readers = ["r", "."].map(|root| reader(source("a.xml", "", fields).root(root)));
    let sample = "<?xml version='1.0' encoding='utf-8'?><!DOCTYPE d [<!ENTITY e 'é&#65;'>]><d xmlns:n='u'><x/>\n\
                  <n:r id='1' k=\"&e;\"><t>a&amp;<![CDATA[b]]>&e;</t><!-- c --><b><l>1.5</l><l/></b></n:r></d>";
    fuzz(&[sample.as_bytes()], |bytes| readers.iter_mut().for_each(|read| read(bytes)));
}

#[test]
fn sheets() {
    let mut parts = zip::ZipArchive::new(std::io::Cursor::new(workbook(|_| {}))).unwrap();
    let mut part = |name| (name, std::io::read_to_string(parts.by_name(name).unwrap()).unwrap());
    let frame = ["_rels/.rels", "xl/workbook.xml", "xl/_rels/workbook.xml.rels"].map(&mut part);
    let mut read =
        reader(source("a.xlsx", "", "on timestamp at 1, n money at 2, t text at 3").with(|o| o.headerless = true));
    let sheet = br#"<worksheet><sheetData><row r="1"><c r="A1"><v>45322.5</v></c><c r="B1"><f>1</f><v>1.5</v></c></row>
        <row r="3"><c r="C3" t="inlineStr"><is><t>a</t></is></c><c t="e"><v>#N/A</v></c></row></sheetData></worksheet>"#;
    fuzz(&[sheet], |bytes| {
        let parts =
            frame.iter().map(|(name, text)| (*name, text.as_bytes())).chain([("xl/worksheets/sheet1.xml", bytes)]);
        read(&archive(&parts.collect::<Vec<_>>()));
    });
}

#[test]
fn old_workbooks() {
    let mut read = reader(source("a.xls", "", "id integer, joined date"));
    // A change of length would only ever spoil the container.
    fuzz(&[&STAFF[..2400]], |start| {
        let mut bytes = STAFF.to_vec();
        bytes
            .iter_mut()
            .zip(start)
            .zip(STAFF)
            .filter(|((_, new), old)| new != old)
            .take(3)
            .for_each(|((byte, new), _)| *byte = *new);
        read(&bytes);
    });
}

/// Whatever is read must be read again from its canonical spelling, as the same value.
#[test]
fn values() {
    let fields = "a integer, b money, c wide implied 2, d float, e boolean, f date, g timestamp, h timestamptz, i json, \
                  j date format %y%m%d, k timestamptz format %d.%m.%YT%H:%M%z";
    let european = ReadOptions { thousands: Some('.'), dates: Some("%d.%m.%Y".into()), ..ReadOptions::default() };
    let readers: Vec<_> = (layout(fields).fields.iter())
        .filter_map(|field| if let FieldKind::Value(scalar) = &field.kind { Some(scalar) } else { None })
        .flat_map(|scalar| [ValueReader::new(scalar, &ReadOptions::default()), ValueReader::new(scalar, &european)])
        .collect();
    let samples = [
        "-12.50",
        "1.234,5e2",
        "240131",
        "2024-01-31T10:00:00.5+01:00",
        "Wed, 3rd Jan 2024 1:05 pm",
        "31.01.2024T10:00+0100",
    ];
    fuzz(&samples.map(str::as_bytes), |bytes| {
        for reader in &readers {
            let text = String::from_utf8_lossy(bytes);
            assert!(reader.read_quickly(&text).is_none_or(|quick| reader.read(&text) == Ok(quick)));
            if let Ok(reading) = reader.read(&text) {
                let value = reading.to_value(reader.ty());
                assert!(
                    value == grainflow_types::Value::Null || read_value(&value.to_string(), reader.ty()) == Ok(value)
                );
            }
        }
    });
}
