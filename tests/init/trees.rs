//! JSON and XML.

use super::{assert_has, loads};
use crate::support::Sandbox;

#[test]
fn each_collection_gets_a_linked_table() {
    let json = br#"{"data": [
        {"orderId": 1, "total": "12.50", "buyer": {"name": "Ada", "zip": 12345}, "tags": ["new", "gift"],
         "items": [{"sku": "007", "parts": [{"qty": 2}]}, {"sku": "12"}]},
        {"orderId": 2, "total": "3.00", "buyer": null, "note": "late", "items": []}]}"#;
    let flow = loads(&[("orders.json", json)], &[], |sandbox| {
        let parts = "select order_id, buyer_name, sku, qty from orders join orders_items using (orders_id)
                     left join orders_parts using (items_id) order by items_id";
        assert_eq!(sandbox.rows(parts), ["1 | Ada | 007 | 2", "1 | Ada | 12 | NULL"]);
        assert_eq!(sandbox.rows("select value from orders_tags order by tags_id"), ["new", "gift"]);
    });
    insta::assert_snapshot!(flow);
}

#[test]
fn xml_keeps_its_attributes_and_its_envelope() {
    let xml = br#"<x:Statement xmlns:x="urn:a" day="2024-01-31"><Bank><Id><BIC>AB</BIC></Id></Bank><Entries>
        <Entry><Amt Ccy="EUR">1.50</Amt><Note>see <b>this</b></Note></Entry>
        <Entry><Amt Ccy="CHF">2</Amt><Note/><Ref>01</Ref><Ref>02</Ref></Entry></Entries></x:Statement>"#;
    let flow = loads(&[("bank.xml", xml)], &[], |sandbox| {
        assert_eq!(sandbox.rows("select day, bank_id_bic from bank"), ["2024-01-31 | AB"]);
        let entries = "select amt, amt_ccy, note_value, note_b from bank_entries order by 1";
        assert_eq!(sandbox.rows(entries), ["1.5 | EUR | see  | this", "2 | CHF | NULL | NULL"]);
        assert_eq!(sandbox.rows("select value from bank_ref order by 1"), ["01", "02"]);
    });
    assert_has(&flow, &["amt_ccy: text at Amt/@Ccy"]);
}

#[test]
fn what_no_layout_describes_is_kept_as_json() {
    let json = br#"[{"a": [1], "b": {"x": 1}, "c": [[1, 2]], "d": {"n/a": 1}, "e": 1, "Key": 1, "f": {}},
                    {"a": 2, "b": "x", "c": [], "d": {}, "e": "one", "key": "two"}]"#;
    let flow =
        loads(&[("odd.json", json), ("grid.json", b"[[1, 2], [3]]"), ("list.json", b"1\n2\n")], &[], |sandbox| {
            let rows = sandbox.rows("select a, b, c, d, e from odd order by e").join("\n").replace(' ', "");
            assert_eq!(rows, "[1]|{\"x\":1}|[[1,2]]|{\"n/a\":1}|1\n2|\"x\"|[]|{}|one");
            assert_eq!(sandbox.rows("select count(*) from grid"), ["2"]);
            assert_eq!(sandbox.rows("select value from list order by 1"), ["1", "2"]);
        });
    assert_has(&flow, &["a: json", "e: text", "format: jsonl"]);
}

#[test]
fn flattened_names_neither_collide_nor_grow_too_long() {
    let long = "a_rather_long_name_for_a_record";
    let json = format!(
        r#"[{{"t_id": 1, "a_b": 2, "a": {{"b": 3, "c": 4}}, "rejected": [{{"only": [5], "lists": [6]}}],
             "{long}": {{"n": 7, "{long}": {{"first": 8, "{long}": [9]}}}}}}]"#
    );
    loads(&[("t.json", json.as_bytes())], &[], |sandbox| {
        assert_eq!(sandbox.rows("select t_id, a_b, a_b_2, a_c from t"), ["1 | 2 | 3 | 4"]);
        let contents = format!("{:?}", sandbox.contents().values());
        assert!((5..=9).all(|value| contents.contains(&value.to_string())), "{contents}");
    });
}

#[test]
fn sibling_collections_need_no_parent() {
    loads(&[("shop.json", br#"{"users": [{"id": 1}], "orders": [{"id": 2}]}"#)], &[], |sandbox| {
        assert_eq!(
            Vec::from_iter(sandbox.contents()),
            [("orders".into(), vec!["2".into()]), ("users".into(), vec!["1".into()])]
        );
    });
}

#[test]
fn a_large_file_streams_from_its_root() {
    let filler = "x".repeat(1 << 20);
    let xml = format!("<a><b>{}<r><n>1.5</n></r></b></a>", format!("<r><n>1</n><t>{filler}</t></r>").repeat(9));
    let json = format!(r#"{{"b": {{"r": [{} {{"n": 1.5}}]}}}}"#, format!(r#"{{"n": 1, "t": "{filler}"}},"#).repeat(9));
    for (name, text) in [("a.xml", xml), ("a.json", json)] {
        let sandbox = Sandbox::sqlite();
        sandbox.write(name, text);
        assert_has(
            &sandbox.grainflow(&["init", name]).succeeds().stdout,
            &["root: b/r", "n: decimal", "t: text optional"],
        );
    }
}
