//! `grainflow explain`, in each of its formats.

use std::path::PathBuf;

use crate::support::{Browser, FLOW, Sandbox};

const ORDERS: &str = "
description: Prices each order's lines, and loads orders and lines into linked tables.
sources:
  shop:
    file: orders.json
    key: [number]
    fields:
      number: integer
      buyer: { one: { name: text } }
      lines: { many: { sku: text, qty: integer } }
      parcels: { many: { sent_on: date } }
  prices:
    file: prices.csv
    key: [sku]
    fields: { sku: text, price: 'decimal(8,2)' }
steps:
  last_parcel: { from: shop.parcels, scope: shop, flower: last, order_by: [sent_on] }
  priced: { from: shop.lines, join: prices, on: [sku] }
targets:
  orders:
    from: shop
    key: [number]
    fields: [number, buyer: buyer.name, completed_on: last_parcel.sent_on]
  order_lines:
    from: priced
    parent: orders
    fields: [sku, qty, price, amount: qty * price]
";

const MARKUP: &str = r#"<img src=x>'"&amp;</style>"#;

/// A flow that reads a sibling collection, which would multiply its rows.
fn refused() -> String {
    ORDERS.replace("from: priced", "from: shop.lines").replace("price, amount: qty * price", "parcels.sent_on")
}

fn with_markup() -> String {
    let name = format!("'{}'", MARKUP.replace('\'', "''"));
    format!(
        "description: {name}\nsources: {{ s: {{ file: {name}, format: csv, key: {name}, fields: {{ {name}: text }} }} }}\ntargets: {{ {name}: {{ from: s }} }}"
    )
}

fn explain(flow: &str, format: &str, status: i32) -> String {
    let sandbox = Sandbox::sqlite();
    sandbox.flow(flow);
    let outcome = sandbox.grainflow(&["explain", FLOW, "--format", format]);
    assert_eq!(outcome.status, Some(status), "{}", outcome.stderr);
    assert!(!sandbox.path("case.db").exists());
    outcome.stdout
}

fn page(sandbox: &Sandbox, name: &str, flow: &str) -> PathBuf {
    sandbox.write(&format!("{name}.flow.yaml"), flow);
    let html = sandbox.grainflow(&["explain", &format!("{name}.flow.yaml"), "--format", "html"]).stdout;
    sandbox.write(&format!("{name}.html"), html);
    sandbox.path(&format!("{name}.html"))
}

#[test]
fn text_gives_grains_joins_repeats_and_guards() {
    let text = explain(ORDERS, "text", 0);
    let priced = text.split("\n\n").find(|paragraph| paragraph.starts_with("priced: join")).expect(&text);
    for fact in ["from shop.lines", "many-to-one, proved by keys", "one row per shop.lines", "price", "guard no-match"]
    {
        assert!(priced.contains(fact), "{fact} is not in:\n{text}");
    }
}

#[test]
fn json_ties_each_error_to_its_node() {
    let json: serde_json::Value = serde_json::from_str(&explain(&refused(), "json", 1)).unwrap();
    let node = json["nodes"].as_array().unwrap().iter().find(|node| node["name"] == "targets.order_lines").unwrap();
    assert_eq!(json["diagnostics"][node["errors"][0].as_u64().unwrap() as usize]["code"], "sibling-collections");
}

#[test]
fn mermaid_keeps_names_as_text_and_marks_what_is_refused() {
    let chart = explain(&with_markup(), "mermaid", 0);
    assert!(chart.contains("#60;img src#61;x#62;#39;#34;#38;amp#59;") && !chart.contains("<img"), "{chart}");
    assert!(explain(&refused(), "mermaid", 1).contains("linkStyle"));
}

#[test]
fn no_format_shows_a_password() {
    let flow = "sources: { s: { url: 'https://ann:hunter2@localhost/a.csv', fields: { a: text } } }\ntargets: { t: { from: s } }";
    for (flow, status) in [(flow.to_owned(), 0), (flow.replace("text", "txet"), 1)] {
        for format in ["text", "json", "mermaid", "html"] {
            assert!(!explain(&flow, format, status).contains("hunter2"), "{format}");
        }
    }
}

#[test]
fn the_page_works_in_a_browser() {
    let sandbox = Sandbox::sqlite();
    let Some(mut browser) = Browser::open(&page(&sandbox, "orders", ORDERS)) else { return };
    browser.screenshot("overview.png");
    let cards: Vec<_> = browser.select(".card, .label").iter().map(|card| browser.area(card)).collect();
    for (place, a) in cards.iter().enumerate() {
        assert!(
            cards[..place].iter().all(|b| a[2] <= b[0] || b[2] <= a[0] || a[3] <= b[1] || b[3] <= a[1]),
            "cards overlap"
        );
    }
    let before = browser.text();
    assert!(before.contains("collection") && before.contains("many-to-one") && !before.contains("INSERT"), "{before}");

    browser.click(".card:has([title=order_lines])");
    let after = browser.text();
    assert!(after.contains("prices.price") && after.contains("INSERT"), "{after}");
    browser.click(".card:has(b[title=priced])");
    assert!(browser.text().contains("JOIN") && !browser.text().contains("INSERT INTO order_lines"));
    browser.screenshot("explain.png");

    browser.visit(&page(&sandbox, "refused", &refused()));
    assert_eq!(browser.style(".arrow.illegal", "stroke"), "rgb(209, 36, 47)");
    browser.click(".card.refused");
    assert!(browser.text().contains("help: "));
    browser.screenshot("refused.png");

    browser.visit(&page(&sandbox, "markup", &with_markup()));
    browser.click(".card.target");
    assert!(browser.text().lines().any(|line| line == MARKUP), "{}", browser.text());
    assert!(browser.select("img, script").is_empty());
    let requests = browser.events.iter().filter(|event| event["method"] == "Network.requestWillBeSent");
    assert_eq!(requests.count(), 1, "the page asks for more than itself");
    browser.screenshot("markup.png");
}
