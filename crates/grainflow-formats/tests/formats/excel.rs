use std::io::{Cursor, Write};

use grainflow_types::{Code, Content};
use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet};

use crate::support::{Source, source};

/// A title, then a table from B3 on, on the second of two sheets.
pub fn workbook(fill: impl FnOnce(&mut Worksheet)) -> Vec<u8> {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("Notes").unwrap().write(0, 0, "Nothing here").unwrap();
    let sheet = workbook.add_worksheet().set_name("Data").unwrap();
    sheet.write(0, 0, "Title").unwrap().write_row(2, 1, ["A", "B"]).unwrap();
    fill(sheet);
    workbook.save_to_buffer().unwrap()
}

fn data(fields: &str, fill: impl FnOnce(&mut Worksheet)) -> Source {
    source("a.xlsx", workbook(fill), fields).with(|options| options.sheet = Some("data".into()))
}

fn numbers(fields: &str, a: f64, b: f64) -> Source {
    data(fields, |sheet| assert!(sheet.write_row(3, 1, [a, b]).is_ok()))
}

pub fn archive(parts: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn ods(rows: &str) -> Vec<u8> {
    let content =
        format!("<office:document-content><table:table table:name='S'>{rows}</table:table></office:document-content>");
    let mimetype = b"application/vnd.oasis.opendocument.spreadsheet";
    archive(&[("mimetype", mimetype), ("META-INF/manifest.xml", b"<m/>"), ("content.xml", content.as_bytes())])
}

#[test]
fn numbers_are_read_to_fifteen_digits() {
    assert_eq!(numbers("a money, b text", 0.1 + 0.2, 42.0).staging(0, Content::Line(vec![])).rows(), "0.30|42|4");
    assert_eq!(
        numbers("a money, b text", 1.5, 1e20).with(|o| o.decimal_mark = Some(',')).rows(),
        "1.50|100000000000000000000"
    );
    numbers("a money, b text", 1.005, 0.0).stops(Code::BadValue, &["a.xlsx:4", "`1.005`"]);
}

#[test]
fn numbers_in_date_fields_are_days() {
    assert_eq!(numbers("a date, b timestamp", 59.0, 45322.416666666664).rows(), "1900-02-28|2024-01-31 10:00:00");
    assert_eq!(
        numbers("a date format %Y%m%d, b date format %d/%m/%Y", 20240131.0, 45322.0).rows(),
        "2024-01-31|2024-01-31"
    );
    numbers("a date", 60.0, 0.0).stops(Code::BadValue, &["calendar"]);
    numbers("a date", 45322.5, 0.0).stops(Code::BadValue, &["time of day"]);
}

/// An xls workbook that counts its days from 1904.
pub const STAFF: &[u8] = include_bytes!("staff-1904.xls");

#[test]
fn an_old_workbook_has_its_own_calendar() {
    let file = source("a.xls", STAFF, "full_name text, joined date, amount money, active boolean, day date at id");
    assert_eq!(file.rows(), "Zoë|2024-01-31|1234.50|true|1904-01-02; Bo|1999-12-01|-7.25|false|1904-01-03");
}

#[test]
fn a_date_cell_as_text_is_its_date() {
    let file = data("a text, b text", |sheet| {
        sheet.write_with_format(3, 1, 45322, &Format::new().set_num_format("d/m/yy")).unwrap();
        sheet.write_with_format(3, 2, 0.4375, &Format::new().set_num_format("h:mm")).unwrap();
    });
    assert_eq!(file.rows(), "2024-01-31|10:30:00");
}

#[test]
fn a_formula_gives_its_result_and_an_error_is_refused() {
    let file = data("a integer, b text", |sheet| {
        sheet.write_row(3, 1, [Formula::new("1+1").set_result("2"), Formula::new("NA()").set_result("#N/A")]).unwrap();
    });
    file.stops(Code::BadValue, &["#N/A", "`b`", "nulls"]);
    assert_eq!(file.with(|options| options.nulls = vec!["#N/A".into()]).rows(), "2|NULL");
}

#[test]
fn a_range_cuts_the_sheet_and_numbers_its_columns() {
    let ranged = |range: &str| {
        data("n integer at 1", |sheet| assert!(sheet.write_column(3, 2, [1, 2, 3]).is_ok()))
            .with(|o| o.range = Some(range.into()))
    };
    assert_eq!(ranged("C3:C5").rows(), "1; 2");
    assert_eq!(ranged("$c$3:D").rows(), "1; 2; 3");
    assert_eq!(ranged("C5").with(|options| options.headerless = true).rows(), "2; 3");
}

#[test]
fn the_wrong_sheet_or_file_is_named() {
    let file = source("a.xlsx", workbook(|_| {}), "a text, b text");
    file.stops(Code::MissingField, &["`Notes`", "`Data`"]);
    file.with(|options| options.sheet = Some("Dta".into())).stops(Code::MissingField, &["no sheet `Dta`", "`Data`"]);
    source("a.xlsx", "a,b\n", "a text").stops(Code::BadShape, &["format: csv"]);
}

#[test]
fn an_ods_sheet_may_repeat_cells_but_not_without_end() {
    let file = |repeats: u32| {
        let rows = format!(
            "<table:table-row table:number-rows-repeated='{repeats}'>\
             <table:table-cell office:value-type='date' office:date-value='2024-01-31'/>\
             <table:table-cell office:value-type='float' office:value='1.5' table:number-columns-repeated='90'/>\
             </table:table-row><table:table-row table:number-rows-repeated='1000000'>\
             <table:table-cell table:number-columns-repeated='16000'/></table:table-row>"
        );
        source("a.ods", ods(&rows), "on date at 1, n money at 91").with(|options| options.headerless = true)
    };
    assert_eq!(file(2).rows(), "2024-01-31|1.50; 2024-01-31|1.50");
    file(1_000_000).stops(Code::TooLarge, &["unpacks"]);
}

#[test]
fn a_workbook_that_unpacks_far_beyond_its_size_is_refused() {
    let mut one = zip::ZipArchive::new(Cursor::new(archive(&[("part", &vec![b' '; 1 << 20])]))).unwrap();
    let mut many = zip::ZipWriter::new(Cursor::new(Vec::new()));
    (0..130).for_each(|n| many.raw_copy_file_rename(one.by_index_raw(0).unwrap(), format!("part{n}")).unwrap());
    source("a.xlsx", many.finish().unwrap().into_inner(), "a text").stops(Code::TooLarge, &["unpacks"]);
}
