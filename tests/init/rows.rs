//! CSV and workbooks.

use super::{assert_has, loads};
use crate::support::Sandbox;

/// What `init` makes of a column with these cells.
fn declared(cells: &[&str]) -> String {
    let sandbox = Sandbox::sqlite();
    sandbox.write("a.csv", cells.iter().fold("k,v\n".to_owned(), |text, cell| format!("{text}1,\"{cell}\"\n")));
    let flow = sandbox.grainflow(&["init", "a.csv"]).succeeds().stdout;
    sandbox.flow(&flow);
    sandbox.run(&[]).succeeds();
    flow.lines().find_map(|line| line.trim().strip_prefix("v: ")).unwrap().to_owned()
}

#[test]
fn a_type_loses_nothing_of_any_value() {
    let cases: &[(&[&str], &str)] = &[
        (&["0", "-12", ""], "integer"),
        (&["12", "007"], "text"),
        (&["4111111111111111"], "text"),
        (&["+41791234567"], "text"),
        (&["12E4"], "text"),
        (&["5", "19.9"], "decimal(12,2)"),
        (&["7.25-"], "decimal(12,2)"),
        (&["$5", "(1.50)"], "text  # numbers with signs or brackets: `replace` those, and `cast` the rest"),
        (&["0.0825"], "decimal(12,4)"),
        (&["1,234.50"], "decimal(12,2)"),
        (&["12345678901234.56"], "text"),
        (&["0.30000000000000004", "1.5e-7"], "float"),
        (&["0.1234567890123456789"], "text"),
        (&["TRUE", "false"], "boolean"),
        (&["NO", "no"], "text"),
        (&["2024-01-31", "3 Jan 2024"], "date"),
        (&["20240131"], "integer"),
        (&["2024.1.2"], "text"),
        (&["2024-01-31", "2024-01-31 10:00"], "timestamp"),
        (&["2024-01-31T10:00:00Z", "2024-01-31T10:00:00.5-05:00"], "timestamptz"),
        (&["2024-01-31T10:00:00Z", "2024-01-31T10:00:00"], "text"),
        (&["2024-01-31+01:00"], "text"),
        (&["2024-01-31 10:00:00.123456789"], "text"),
        (&["01/02/2024", "13/02/2024"], "{ type: date, format: \"%d/%m/%Y\" }"),
        (&["01/02/2024"], "text  # a date, but in the `format` %d/%m/%Y or %m/%d/%Y?"),
        (&["1,234"], "text  # numbers, once the source gives its `decimal_mark` and `thousands`"),
        (&["1", "N/A"], "text  # integer, once the source lists `N/A` in `nulls`"),
    ];
    for (cells, expected) in cases {
        assert_eq!(declared(cells), *expected, "{cells:?}");
    }
    assert_eq!(declared(&[vec!["1"; 5000], vec!["01"]].concat()), "text");
}

#[test]
fn one_table_however_it_is_saved() {
    for text in [
        "Item #,Unit Price\nA1,1250.5\nB2,3\n",
        "\u{feff}Stock, by item;\r\n;\r\nItem #;Unit Price\r\nA1;1.250,50\r\n;\r\nB2;3,00\r\n",
        "Stock,list\n\nItem #,Unit Price,,\nA1,1250.5,,\nB2,3,,\n",
        "sep=|\nItem #|Unit Price|\nA1|1250.50|\nB2|3|",
        "Printed\t2024-01-31\n\nItem #\tUnit Price\nA1\t1,250.50\nB2\t3\n",
    ] {
        let flow = loads(&[("stock.csv", text.as_bytes())], &[], |sandbox| {
            sandbox.assert_table("stock", "item_no | unit_price\nA1 | 1250.5\nB2 | 3");
        });
        assert_has(&flow, &["item_no: \"text at Item #\"", "# key: [item_no]"]);
    }
}

#[test]
fn a_total_below_the_table_is_pointed_out() {
    let flow = loads(&[("a.csv", b"sku,qty\npen,2\nTotal,2\n")], &[], |sandbox| {
        assert_eq!(sandbox.rows("select count(*) from a"), ["2"]);
    });
    assert_has(&flow, &["# The last row looks like a total."]);
}

#[test]
fn odd_headers_lose_no_column() {
    let long = "word ".repeat(20);
    let text = format!("Name,name,,2,xmin,\"a: b\nc\",{long}x,{long}y z,null\nA,B,C,D,E,F,G,H,I\n");
    loads(&[("odd.csv", text.as_bytes())], &[], |sandbox| {
        assert_eq!(sandbox.rows("select * from odd"), ["A | B | C | D | E | F | G | H | I"]);
    });
}

#[test]
fn a_first_row_of_data_is_no_header() {
    loads(
        &[
            ("a.csv", b"Stock\npen;2\nink;3\n"),
            ("b.csv", b"town,2023,2024\nYork,1,2\n"),
            ("c.txt", b"note\na, b\nc\nd\n"),
        ],
        &[],
        |sandbox| {
            sandbox.assert_table("a", "column_1 | column_2\npen | 2\nink | 3");
            sandbox.assert_table("b", "town | n2023 | n2024\nYork | 1 | 2");
            sandbox.assert_table("c", "note\na, b\nc\nd");
        },
    );
}

#[test]
fn a_workbook_keeps_its_types() {
    let writer = Sandbox::sqlite();
    writer.flow(
        "sources: { a: { rows: [{ code: '007', day: 2024-01-31, price: 2.5 }, { code: '12', day: 2024-02-01, price: 3 }],
           fields: { code: text, day: date, price: 'decimal(5,2)' } } }\ntargets: { a: { from: a, file: a.xlsx } }",
    );
    writer.run(&[]).succeeds();
    let flow = loads(&[("stock.xlsx", &std::fs::read(writer.path("a.xlsx")).unwrap())], &[], |sandbox| {
        assert_eq!(sandbox.rows("select * from stock order by day"), ["007 | 2024-01-31 | 2.5", "12 | 2024-02-01 | 3"]);
    });
    assert_has(&flow, &["code: text", "day: date", "price: decimal(12,2)"]);
}
