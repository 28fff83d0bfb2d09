//! What grainflow writes, it reads back equal.

use chrono::{NaiveDate, NaiveTime, TimeDelta};
use fastrand::Rng;
use grainflow_types::{Decimal, ExportSpec, Format, Value};

use crate::export::{spec, write};
use crate::support::{plan, read};

const FIELDS: &str =
    "id integer, t text, m money, w wide, f float, b boolean, d date, s timestamp, z timestamptz, j json";
const TREE: &str =
    "id integer, items many { t text, tags many { value text at . } }, o one { notes many { t text }, t text }";

fn text(random: &mut Rng) -> Value {
    let pieces = [
        "a", "é", "😀", " ", "\t", "\n", "\r", "\"", "'", ",", ";", "\\", "<", "&amp;", "]]>", "=1+1", "_x000D_",
        "007", "NULL",
    ];
    Value::Text((0..random.usize(1..6)).map(|_| pieces[random.usize(..pieces.len())]).collect())
}

fn record(random: &mut Rng, format: Format) -> Vec<Value> {
    let date = NaiveDate::from_num_days_from_ce_opt(random.i32(1..=3_652_059)).unwrap();
    let micros = random.i64(..).rem_euclid(86_400_000_000) / [1, 1000, 1_000_000][random.usize(..3)];
    let moment = date.and_time(NaiveTime::MIN)
        + TimeDelta::microseconds(if random.bool() { micros } else { micros / 1000 * 1000 });
    let float = Some(f64::from_bits(random.u64(..))).filter(|float| float.abs() < 1e308).unwrap_or(0.0);
    let mut values = vec![
        Value::Integer(random.i64(..) >> random.u8(..64)),
        if format == Format::Fixed { Value::Text("é \"x\"".into()) } else { text(random) },
        Value::Decimal(Decimal { units: random.i128(-9_999_999_999..10_000_000_000), scale: 2 }),
        Value::Decimal(Decimal { units: random.i128(..) >> random.u8(1..128), scale: 6 }),
        // A workbook's numbers are read to 15 digits.
        Value::Float(if format == Format::Excel { format!("{float:.14e}").parse().unwrap() } else { float }),
        Value::Boolean(random.bool()),
        Value::Date(date),
        Value::Timestamp(moment),
        Value::Timestamp(moment),
        Value::Text([r#"{"a":[1.50,null,"\" <"]}"#, "\"\"", "true"][random.usize(..3)].into()),
    ];
    values[random.usize(..10)] = Value::Null;
    values
}

#[test]
fn every_type_comes_back_from_every_format() {
    for name in ["a.csv", "a.tsv", "a.csv.gz", "a.json", "a.jsonl", "a.xml", "a.xlsx", "a.dat"] {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(11));
        let spec = ExportSpec { widths: vec![42; 10], ..spec(&folder.path().join(name), FIELDS) };
        let rows: Vec<_> = (0..1500).map(|_| (0, record(&mut random, spec.format))).collect();
        write(&spec, &rows).unwrap();
        let mut plan = plan(folder.path(), name, FIELDS);
        plan.source.options.root = (spec.format == Format::Xml).then(|| "record".into());
        for (index, field) in plan.source.layout.fields.iter_mut().enumerate() {
            field.at = (spec.format == Format::Fixed).then(|| format!("{}-{}", 42 * index + 1, 42 * index + 42));
        }
        let tables = read(&plan).unwrap().0;
        assert_eq!(tables[0].len(), rows.len(), "{name}");
        tables[0].iter().zip(&rows).for_each(|(back, (_, row))| assert_eq!(back, row, "{name}"));
    }
}

#[test]
fn a_tree_comes_back_from_json_and_xml() {
    for name in ["a.json", "a.jsonl", "a.xml"] {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), Rng::with_seed(12));
        let (mut rows, mut expected) = (Vec::new(), vec![Vec::<Vec<Value>>::new(); 4]);
        let mut add = |node: usize, first: usize, text: Value| {
            let row = vec![Value::Integer(first as i64), text];
            rows.push((node, row[usize::from(node > 0)..].to_vec()));
            expected[node].push(row);
            expected[node].len()
        };
        for id in 1..500 {
            add(0, id, text(&mut random));
            for _ in 0..random.u8(..3) {
                let item = add(1, id, text(&mut random));
                (0..random.u8(..3)).for_each(|_| _ = add(2, item, text(&mut random)));
            }
            (0..random.u8(..3)).for_each(|_| _ = add(3, id, text(&mut random)));
        }
        write(&spec(&folder.path().join(name), TREE), &rows).unwrap();
        let mut plan = plan(folder.path(), name, TREE);
        plan.source.options.root = name.ends_with("xml").then(|| "record".into());
        assert!(read(&plan).unwrap().0 == expected, "{name}");
    }
}
