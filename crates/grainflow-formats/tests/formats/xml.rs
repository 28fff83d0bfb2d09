use grainflow_types::{Code, Content, Value};

use crate::support::{matching, read, source};

#[test]
fn text_is_whole_and_prefixes_do_not_count() {
    let text = "<?xml version='1.0'?><!DOCTYPE d [<!ENTITY co 'A &amp; B'>]>\n<n:d xmlns:n='urn:x'>\
        <n:Amt n:Ccy='&co;\r\nx'> 1.5 </n:Amt><memo>a <![CDATA[<b>]]><!-- c -->&#233;\r\n&co;</memo><none/></n:d>";
    let file = source("a.xml", text, "amt money, ccy text at n:Amt/@Ccy, memo text, none text");
    assert_eq!(file.rows(), "1.50|A & B x|a <b>é\nA & B|NULL");
}

#[test]
fn root_and_many_gather_from_every_element_on_the_way() {
    let text =
        "<d><b><e k='a'><t><v>1</v></t><t><v>2</v><v/></t></e></b><x><e k='a'/></x>\n<b><e k='z'/><e k='a'/></b></d>";
    let file = source("a.xml", text, "k text at @k, vs many at t/v { value integer at . }").root("b/e");
    assert_eq!(
        file.with(|o| o.matches = Some(matching("@k=a"))).staging(0, Content::Line(vec![])).rows(),
        "a|1; a|2 / 1|1; 1|2; 1|NULL"
    );
}

#[test]
fn the_declaration_names_the_encoding() {
    assert_eq!(
        source("a.xml", b"<?xml version='1.0' encoding='ISO-8859-1'?><a>Zo\xeb</a>", "v text at .").rows(),
        "Zoë"
    );
    assert_eq!(source("a.xml", "<?xml version='1.0' encoding='utf-16'?><a>Zoë</a>", "v text at .").rows(), "Zoë");
}

#[test]
fn malformed_documents_stop_the_run() {
    for end in [
        "<r></x></d>",
        "<r>",
        "<r/>",
        "<r>a & b</r></d>",
        "</d><d/>",
        "</d>text",
        "<r a=1/></d>",
        "<r>&nbsp;</r></d>",
        "<!-- x",
    ] {
        source("a.xml", format!("<d><r/>\n{end}"), "v text at .")
            .root("r")
            .rejecting()
            .stops(Code::BadShape, &["a.xml:2"]);
    }
    source("a.xml", "", "v text").stops(Code::BadShape, &["no element"]);
}

#[test]
fn an_external_entity_is_not_loaded() {
    let file = source("a.xml", "<!DOCTYPE a [<!ENTITY x SYSTEM 'other.txt'>]><a>&x;</a>", "v text at .");
    std::fs::write(file.folder.path().join("other.txt"), "text").unwrap();
    file.stops(Code::BadShape, &["never loaded"]);
}

#[test]
fn expansion_and_nesting_are_bounded() {
    let entities: String =
        (1..12).map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10))).collect();
    for first in ["ha", "", "&e1;"] {
        let text = format!("<!DOCTYPE a [<!ENTITY e0 '{first}'>{entities}]><a>&e11;</a>");
        source("a.xml", text, "v text at .").stops(Code::TooLarge, &["entities"]);
    }
    for root in [".", "r"] {
        source("a.xml", "<a>".repeat(100_000), "v text").root(root).stops(Code::TooLarge, &["levels deep"]);
    }
}

#[test]
fn slips_in_the_layout_are_named() {
    let text = "<orders><order id='1'><due><on>2024-01-31</on></due></order></orders>";
    source("a.xml", text, "id integer").root("orders/order").stops(Code::MissingField, &["`root: order`"]);
    source("a.xml", text, "due date").root("order").stops(Code::BadShape, &["`due`", "path"]);
    assert!(source("a.xml", text, "id integer").root("order").warnings()[0].contains("`@id`"));
}

#[test]
fn a_rejected_record_keeps_its_text() {
    let file = source("a.xml", "<d>\n<r><n>x</n></r><r><n>2</n></r></d>", "n integer").root("r");
    assert_eq!(file.rejecting().rows(), "2 / 2|<r><n>x</n></r>");
}

#[test]
fn records_and_lines_survive_every_cut_of_the_window() {
    let record = |id: i64| format!("\u{feff}<!-- a > b --><r id='{id}' x='>'><t>é&amp;<![CDATA[>]]></t></r>\r\n");
    let text = format!("<d>{}</d>", (0..60_000).map(record).collect::<String>());
    let file = source("a.xml", text, "id integer at @id, t text").root("r").staging(0, Content::Line(vec![]));
    let expected = (0..60_000).map(|id| vec![Value::Integer(id), Value::Text("é&>".into()), Value::Integer(id + 1)]);
    assert!(read(&file.plan).unwrap().0[0].iter().cloned().eq(expected));
}
