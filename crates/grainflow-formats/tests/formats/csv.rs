use grainflow_types::{Code, Content, Value};

use crate::support::{read, source};

const PEOPLE: &str = "id integer, full_name text";

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for saved in [
        "id,full_name\n1,Ada\n2,Bo\n",
        "id,full_name\r\n1,Ada\r\n2,Bo",
        "id,full_name\r1,Ada\r2,Bo\r",
        "\u{feff}\"ID\";\"Full  Name\"\n\"1\";\"Ada\"\n;\n\"\";\"\"\n 2 ;Bo\n\x1a",
        "\"Staff, as of\nMarch\"\n5\" disks\n\"never closed\n\nfull-name\tnote\t id \nAda\t\t1\n  \nBo\tx\t2\n",
        "sep=|\nid|full_name|\n1|Ada|\n2|Bo||\n",
    ] {
        assert_eq!(source("a.csv", saved, PEOPLE).rows(), "1|Ada; 2|Bo", "{saved:?}");
    }
}

#[test]
fn lines_are_counted_through_titles_and_quotes() {
    let file = source("a.csv", "Title\r\n\r\nid,full_name\r\n1,\"a\r\n\"\"b\"\"\"\r\n\r\n2\r\n", PEOPLE);
    assert_eq!(file.staging(0, Content::Line(vec![])).rows(), "1|a\r\n\"b\"|4; 2|NULL|7");
}

#[test]
fn an_open_quote_never_swallows_rows() {
    for saved in ["id,full_name\n1,\"Ada\n2,Bo\n", "id,full_name\n1,\"Ada\n2,\"Bo\"\n"] {
        source("a.csv", saved, PEOPLE).rejecting().stops(Code::BadShape, &["a.csv:2", "never closed"]);
    }
}

#[test]
fn text_after_a_quote_spoils_only_its_row() {
    let file = source("a.csv", "id,full_name\n1,\"Al\" Bo\n2,5\" nail\n", PEOPLE);
    file.stops(Code::BadShape, &["a.csv:2", "`quote`"]);
    assert_eq!(file.rejecting().rows(), "2|5\" nail / 2|1,\"Al\" Bo");
}

#[test]
fn a_missing_column_names_the_nearest() {
    source("a.csv", "Title\nid;ful_name\n", PEOPLE).stops(Code::MissingField, &["a.csv:2", "may be `ful_name`"]);
    source("a.csv", "", PEOPLE).stops(Code::MissingField, &["is empty"]);
    source("a.csv", "id\n1\n", "id integer, x text at 2").stops(Code::MissingField, &["no column 2"]);
}

#[test]
fn an_exact_name_wins_and_a_repeated_one_is_refused() {
    assert_eq!(source("a.csv", "Net,net\n1,2\n", "net integer, other integer at Net").rows(), "2|1");
    source("a.csv", "net,net\n1,2\n", "net integer").stops(Code::BadShape, &["`at 1` or `at 2`"]);
    assert_eq!(source("a.csv", "a,2024\n1,2\n", "x integer at 2024, y integer at 1").rows(), "2|1");
}

#[test]
fn optional_names_still_find_the_header() {
    assert_eq!(source("a.csv", "Title\nb;c\n1;2\n", "a text?, b integer?").rows(), "NULL|1");
    assert_eq!(source("a.csv", "c\n1\n", "a text?").rows(), "NULL");
}

#[test]
fn a_decimal_comma_is_not_the_delimiter_of_a_lone_column() {
    assert_eq!(source("a.csv", "sum\n1,50\n", "sum money").with(|o| o.decimal_mark = Some(',')).rows(), "1.50");
}

#[test]
fn a_value_that_no_table_holds_is_checked() {
    let mut file = source("a.csv", "id,qty\n1,x\n", "id integer, qty integer");
    file.plan.tables[0].columns.pop();
    file.stops(Code::BadValue, &["a.csv:2", "`qty`", "`x`", "nulls"]);
    assert_eq!(file.with(|options| options.nulls = vec!["x".into()]).rows(), "1");
    source("a.csv", "id,qty\n1\n", "id integer, qty integer!").stops(Code::BadValue, &["`qty`", "not null"]);
}

#[test]
fn max_rejected_is_the_most_that_pass() {
    let file = |most| source("a.csv", "id\nx\n1\ny\n", "id integer").rejecting().with(|o| o.max_rejected = Some(most));
    assert_eq!(file(2).staging(0, Content::Index).rows(), "1|2 / 2|x; 4|y");
    file(1).stops(Code::BadValue, &["a.csv:4", "max_rejected"]);
}

#[test]
fn what_the_csv_crate_writes_is_read_back() {
    let mut random = fastrand::Rng::with_seed(7);
    for (style, terminator) in
        [(csv::QuoteStyle::Necessary, csv::Terminator::CRLF), (csv::QuoteStyle::Always, csv::Terminator::Any(b'\r'))]
    {
        let mut cell = || {
            (0..random.usize(1..12)).map(|_| ['a', 'é', '"', ',', '\n', '\r', ' ', '日'][random.usize(..8)]).collect()
        };
        let rows: Vec<[String; 3]> = (0..20_000).map(|index| [cell(), index.to_string(), cell()]).collect();
        let mut writer = csv::WriterBuilder::new().quote_style(style).terminator(terminator).from_writer(Vec::new());
        writer.write_record(["a", "b", "c"]).unwrap();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        let file = source("a.csv", writer.into_inner().unwrap(), "a text, b text, c text");
        let expected: Vec<_> = rows.into_iter().map(|row| row.map(Value::Text).to_vec()).collect();
        assert!(read(&file.plan).unwrap().0 == [expected]);
    }
}
