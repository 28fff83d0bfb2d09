use std::fs;
use std::path::Path;

use grainflow_formats::Export;
use grainflow_types::*;

use crate::support::{assert_failure, layout};

pub fn spec(path: &Path, fields: &str) -> ExportSpec {
    let format = Format::of_path(&path.to_string_lossy()).unwrap_or(Format::Fixed);
    ExportSpec {
        name: "out".into(),
        path: path.into(),
        format,
        replace: false,
        widths: Vec::new(),
        fields: exported(&layout(fields)),
    }
}

fn exported(layout: &Layout) -> Vec<ExportField> {
    let kind = |field: &Field| match &field.kind {
        FieldKind::Value(scalar) => ExportKind::Value(scalar.ty),
        FieldKind::One(node) => ExportKind::One(exported(&node.layout)),
        FieldKind::Many(node) => match &node.layout.fields[..] {
            [Field { at: Some(_), kind: FieldKind::Value(scalar), .. }] => ExportKind::List(scalar.ty),
            _ => ExportKind::Many(exported(&node.layout)),
        },
    };
    layout.fields.iter().map(|field| ExportField { name: field.name.clone(), kind: kind(field) }).collect()
}

pub fn write(spec: &ExportSpec, rows: &[(usize, Vec<Value>)]) -> Result<(), Failure> {
    let mut export = Export::create(spec)?;
    rows.iter().try_for_each(|(node, values)| export.row(*node, values))?;
    export.finish()?.publish().map(drop)
}

fn text(text: &str) -> Value {
    Value::Text(text.into())
}

fn written(name: &str, fields: &str, rows: &[(usize, Vec<Value>)]) -> Result<String, Failure> {
    let folder = tempfile::tempdir().unwrap();
    let spec = ExportSpec { widths: vec![3, 6], ..spec(&folder.path().join(name), fields) };
    write(&spec, rows).map(|()| fs::read_to_string(&spec.path).unwrap())
}

#[test]
fn each_format_has_its_usual_look() {
    let rows =
        [(0, vec![text("é,\""), Value::Decimal(Decimal { units: -50, scale: 2 })]), (0, vec![text("<"), Value::Null])];
    let look = |name| written(name, "a text, b money", &rows).unwrap();
    assert_eq!(look("a.csv"), "a,b\n\"é,\"\"\",-0.50\n<,\n");
    assert_eq!(look("a.tsv"), "a\tb\n\"é,\"\"\"\t-0.50\n<\t\n");
    assert_eq!(look("a.dat"), "é,\" -0.50\n<        \n");
    assert_eq!(look("a.json"), "[\n{\"a\":\"é,\\\"\",\"b\":-0.50},\n{\"a\":\"<\",\"b\":null}\n]\n");
    assert!(look("a.xml").ends_with("<record><a>&lt;</a><b></b></record>\n</out>\n"));
    assert_eq!(written("a.json", "a text", &[]).unwrap(), "[\n]\n");
}

#[test]
fn values_after_a_collection_wait_for_it() {
    let rows = [(0, vec![text("{ \"a b\":\n 1.0 }")]), (2, vec![text("x")]), (2, vec![text("y")])];
    let json = written("a.jsonl", "none many { n text }, o one { tags many { value text at . }, last json }", &rows);
    assert_eq!(json.unwrap(), "{\"none\":[],\"o\":{\"tags\":[\"x\",\"y\"],\"last\":{\"a b\":1.0}}}\n");
}

#[test]
fn a_value_that_the_format_cannot_hold_is_refused() {
    for (name, value) in [("a.dat", "four"), ("a.dat", "a\n"), ("a.xml", "\x07"), ("a.xlsx", &"x".repeat(40_000))] {
        let outcome = written(name, "a text, b text", &[(0, vec![text(value), Value::Null])]);
        assert_failure(outcome.map(drop), Code::BadValue, &["record 1 of target `out`", "field `a`"]);
    }
    assert_failure(written("a.xml", "1st text", &[]).map(drop), Code::TargetMismatch, &["`1st`"]);
}

#[test]
fn nothing_is_left_unless_the_file_is_published() {
    let folder = tempfile::tempdir().unwrap();
    let spec = spec(&folder.path().join("new/folder/a.csv"), "a text");
    drop(Export::create(&spec).unwrap());
    drop(Export::create(&spec).unwrap().finish().unwrap());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    write(&spec, &[]).unwrap();
    assert_failure(write(&spec, &[]), Code::TargetNotEmpty, &["mode: replace"]);
}

#[test]
fn a_file_that_appears_meanwhile_is_kept_and_so_is_ours() {
    let folder = tempfile::tempdir().unwrap();
    let spec = spec(&folder.path().join("a.csv"), "a text");
    let ours = Export::create(&spec).unwrap().finish().unwrap();
    fs::write(&spec.path, "theirs").unwrap();
    assert_failure(ours.publish().map(drop), Code::Io, &["it lies at"]);
    assert_eq!(fs::read_to_string(&spec.path).unwrap(), "theirs");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn permissions_are_the_ordinary_ones_or_those_of_the_file_replaced() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let mode = |name: &str| fs::metadata(folder.path().join(name)).unwrap().permissions().mode() & 0o777;
    let spec = ExportSpec { replace: true, ..spec(&folder.path().join("a.csv"), "a text") };
    write(&spec, &[]).unwrap();
    fs::write(folder.path().join("ordinary"), "").unwrap();
    assert_eq!(mode("a.csv"), mode("ordinary"));
    fs::set_permissions(&spec.path, fs::Permissions::from_mode(0o640)).unwrap();
    write(&spec, &[]).unwrap();
    assert_eq!(mode("a.csv"), 0o640);
}
