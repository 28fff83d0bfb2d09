//! Each fix that a refusal offers compiles once its edits are made, however the flow is laid out.

use grainflow::{Code, Diagnostic, Flow};
use serde_json::Value;

use super::case::{Case, yaml};

const SOURCES: &str = "
sources:
  feed:
    rows: []
    key: [id]
    fields:
      id: integer
      region: text
      shipping: integer
      items:
        key: [sku]
        many: { sku: text, unit: text, qty: integer, parts: { many: { part: text, mass: integer } } }
      payments: { many: { paid: integer, card: { one: { brand: text } }, fees: { many: { fee: integer } } } }
  prices: { rows: [], key: [sku, unit], fields: { sku: text, unit: text, price: integer } }
  notes: { rows: [], fields: { id: integer, note: text } }
";

#[test]
fn incomplete_join() {
    let code = Code::IncompleteJoin;
    fixes_compile(code, 2, "steps: { s: { from: feed.items, join: prices, on: [sku] } }");
    fixes_compile(code, 2, "steps: { s: { from: feed.items, lookup: prices, on: [items.sku = prices.sku] } }");
    fixes_compile(code, 2, "steps: { s: { from: prices, nest: feed.items, on: [sku] } }");
    fixes_compile(code, 1, "steps: { s: { from: feed, join: notes, on: [id], type: left } }");
    fixes_compile(code, 2, "steps: { s: { from: feed.items, join: prices, on: [qty > price], fields: [qty] } }");
}

#[test]
fn repeated_value() {
    let code = Code::RepeatedValue;
    fixes_compile(code, 2, "steps: { s: { from: feed.items, aggregate: { n: sum(shipping) }, group_by: [sku] } }");
    fixes_compile(code, 2, "steps: { s: { from: feed.items, aggregate: { n: avg(shipping + feed.id) } } }");
    fixes_compile(code, 1, "steps: { s: { from: feed.items, aggregate: { n: sum((shipping + qty) * qty) } } }");
    fixes_compile(code, 1, "steps: { s: { from: feed.items, derive: { n: sum(shipping) over () } } }");
    fixes_compile(code, 1, "steps: { s: { from: feed, derive: { n: sum(items.qty + shipping) } } }");
    fixes_compile(code, 2, "steps: { s: { from: feed.items, aggregate: { n: sum(count(payments)) } } }");
    fixes_compile(code, 2, r#"steps: { s: { from: feed.items, aggregate: { n: "string_agg(region, ', ')" } } }"#);
    fixes_compile(
        code,
        2,
        r#"steps: { s: { from: feed.items, aggregate: { n: "count(region || '\"' || region)" } } }"#,
    );
    fixes_compile(
        code,
        2,
        "steps: { s: { from: feed.items, pivot: unit, values: [kg], value: sum(shipping), group_by: [sku] } }",
    );
}

#[test]
fn key_too_coarse() {
    let code = Code::KeyTooCoarse;
    fixes_compile(code, 1, "targets: { t: { from: feed.items, key: [id], fields: [id, qty] } }");
    fixes_compile(code, 1, "targets: { t: { from: prices, key: [sku] } }");
    fixes_compile(code, 1, "targets: { t: { from: prices, key: [sku], fields: [prices.sku, prices.price] } }");
    fixes_compile(code, 1, "targets: { t: { from: feed.items, key: [id], fields: [feed.id, items.qty] } }");
    fixes_compile(
        code,
        1,
        "{ steps: { s: { from: prices, sort: [price] } }, targets: { t: { from: s, key: [unit] } } }",
    );
}

#[test]
fn sibling_collections() {
    let code = Code::SiblingCollections;
    fixes_compile(code, 2, "targets: { t: { from: feed.items, fields: [sku, payments.paid] } }");
    fixes_compile(code, 2, "targets: { t: { from: feed.items, fields: { brand: feed.payments.card.brand } } }");
    fixes_compile(code, 2, "targets: { t: { from: feed.items.parts, fields: [part, payments.fees.fee] } }");
    fixes_compile(code, 2, "steps: { s: { from: feed.items, filter: payments.paid > qty } }");
    fixes_compile(code, 2, "steps: { s: { from: feed.items, aggregate: { n: count(*) }, group_by: [payments.paid] } }");
    fixes_compile(code, 1, "steps: { s: { from: feed, derive: { n: sum(items.qty * payments.paid) } } }");
    fixes_compile(code, 1, "steps: { s: { from: feed.items, aggregate: { n: max(payments.paid) } } }");
}

#[test]
fn mixed_sets() {
    let (code, big) = (Code::MixedSets, "big: { from: feed, filter: shipping > 5 }");
    fixes_compile(code, 1, &format!("{{ steps: {{ {big} }}, targets: {{ t: {{ from: big, fields: [feed.id] }} }} }}"));
    fixes_compile(code, 1, &format!("steps: {{ {big}, s: {{ from: big.items, derive: {{ n: feed.shipping }} }} }}"));
    fixes_compile(code, 1, "steps: { s: { from: feed.items, scope: notes, flower: first } }");
    let joined = "j: { from: notes, join: feed, on: [id], fields: [note] }";
    fixes_compile(code, 1, &format!("steps: {{ {joined}, s: {{ from: j, derive: {{ n: feed.region }} }} }}"));
}

#[test]
fn inside_collection() {
    let code = Code::InsideCollection;
    fixes_compile(code, 2, "targets: { t: { from: feed, fields: [id, items.sku] } }");
    fixes_compile(code, 2, "targets: { t: { from: feed, fields: { part: feed.items.parts.part } } }");
    fixes_compile(code, 2, "steps: { s: { from: feed, filter: items.qty > shipping } }");
    fixes_compile(code, 2, "steps: { s: { from: feed, sort: [items.qty desc] } }");
    fixes_compile(code, 2, "steps: { s: { from: feed, aggregate: { n: count(*) }, group_by: [items.sku] } }");
}

/// The flow has one error, which offers at least `fixes` edits, and each of them mends it.
#[track_caller]
fn fixes_compile(code: Code, fixes: usize, rest: &str) {
    let mut case = Case::parse(SOURCES);
    case.0.as_object_mut().unwrap().extend(Case::parse(rest).0.as_object().unwrap().clone());
    let in_blocks = |dashes| block(&case.0, "", dashes).trim_start().to_owned() + "\n";
    let layouts = [case.flow(), in_blocks(None), in_blocks(Some("  ")), in_blocks(Some("")).replace('\n', "\r\n")];
    for flow in layouts {
        let (found, drawn) = errors(&flow);
        assert!(matches!(&found[..], [error] if error.code == code), "{flow}\n{drawn}");
        let offered: Vec<_> = found[0].helps.iter().filter(|help| !help.edits.is_empty()).collect();
        assert!(offered.len() >= fixes, "too few fixes:\n{drawn}");
        for help in offered {
            let (mut mended, mut edits) = (flow.clone(), help.edits.clone());
            edits.sort_by_key(|(span, _)| span.start);
            for (span, text) in edits.iter().rev() {
                mended.replace_range(span.start as usize..span.end as usize, text);
            }
            let (left, drawn) = errors(&mended);
            assert!(left.is_empty(), "after \"{}\":\n{mended}\n{drawn}", help.message);
        }
    }
}

fn errors(flow: &str) -> (Vec<Diagnostic>, String) {
    match Flow::new("fixes.flow.yaml", flow).check() {
        Ok(_) => Default::default(),
        Err(grainflow::Error::Refused(refusal)) => (refusal.errors().cloned().collect(), refusal.render(false)),
        Err(other) => panic!("{other}"),
    }
}

/// Block style. With `dashes`, lists too have a line for each item, indented so much further.
fn block(value: &Value, indent: &str, dashes: Option<&str>) -> String {
    match (value, dashes) {
        (Value::Object(entries), _) => {
            let inner = |value: &Value| if value.is_object() { format!("{indent}  ") } else { indent.to_owned() };
            entries
                .iter()
                .map(|(key, value)| format!("\n{indent}{key}:{}", block(value, &inner(value), dashes)))
                .collect()
        }
        (Value::Array(items), Some(further)) if !items.is_empty() => {
            items.iter().map(|item| format!("\n{indent}{further}-{}", block(item, indent, dashes))).collect()
        }
        (Value::String(text), _) => format!(" {text}"),
        _ => format!(" {}", yaml(value)),
    }
}
