//! Seeded orders with their items, as files, and the flow that loads them into two linked tables.

use std::io::{self, Write};

use fastrand::Rng;

use crate::database::Database;
use crate::{Bench, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Csv,
    JsonLines,
    Xml,
}

/// What the tables must hold after a load.
#[derive(Default)]
pub struct Totals {
    orders: i64,
    pub items: i64,
    pub units: i64,
    postage: i64,
}

struct Order {
    id: i64,
    customer: String,
    placed: String,
    postage: i64,
    items: Vec<Item>,
}

struct Item {
    line: i64,
    sku: String,
    qty: i64,
    price: String,
}

/// The source `feed`.
pub fn source(format: Format) -> String {
    let order = "order_id: integer, customer: text, placed: date, postage: integer";
    let item = "line: integer, sku: text, qty: integer, price: 'decimal(10,2)'";
    let layout = match format {
        Format::Csv => format!("fields: {{{order}, {item}}}"),
        Format::JsonLines => format!("fields: {{{order}, items: {{many: {{{item}}}}}}}"),
        Format::Xml => format!("root: order, fields: {{{order}, items: {{at: item, many: {{{item}}}}}}}"),
    };
    format!("sources:\n  feed: {{file: {}, {layout}}}\n", format.file())
}

pub fn flow(format: Format, mode: &str) -> String {
    let (steps, orders, items) = match format {
        Format::Csv => ("steps:\n  heads: {from: feed, dedup: [order_id]}\n", "heads", "feed"),
        _ => ("", "feed", "feed.items"),
    };
    format!(
        "{}{steps}targets:
  orders: {{from: {orders}, key: [order_id], mode: {mode}, fields: [order_id, customer, placed, postage]}}
  items: {{from: {items}, parent: orders, key: [line], fields: [line, sku, qty, price]}}",
        source(format)
    )
}

/// Writes the file of `format`. An order depends only on its id, and on the amount that `change` adds to it.
pub fn generate(
    bench: &Bench,
    format: Format,
    ids: impl Iterator<Item = i64>,
    change: impl Fn(i64) -> i64,
) -> Result<Totals> {
    let (start, end) = match format {
        Format::Csv => ("order_id,customer,placed,postage,line,sku,qty,price\n", ""),
        Format::JsonLines => ("", ""),
        Format::Xml => ("<orders>\n", "</orders>\n"),
    };
    bench.generate(format.file(), |out| {
        let mut totals = Totals::default();
        out.write_all(start.as_bytes())?;
        for order in ids.map(|id| Order::new(id, change(id))) {
            order.write(format, out)?;
            totals.orders += 1;
            totals.postage += order.postage;
            totals.items += order.items.len() as i64;
            totals.units += order.items.iter().map(|item| item.qty).sum::<i64>();
        }
        out.write_all(end.as_bytes())?;
        Ok(totals)
    })
}

/// One transaction that upserts the orders and replaces their items, with the values written out.
pub fn upsert_by_hand(ids: &[i64], change: i64) -> String {
    let (mut orders, mut items) = (Vec::new(), Vec::new());
    for Order { id, customer, placed, postage, items: own } in ids.iter().map(|id| Order::new(*id, change)) {
        orders.push(format!("({id}, '{customer}', '{placed}', {postage})"));
        items.extend(
            own.iter().map(|Item { line, sku, qty, price }| format!("({id}, {line}, '{sku}', {qty}, {price})")),
        );
    }
    let ids: Vec<_> = ids.iter().map(i64::to_string).collect();
    format!(
        "begin;
         insert into orders values {} on conflict (order_id) do update
         set customer = excluded.customer, placed = excluded.placed, postage = excluded.postage;
         delete from items where order_id in ({});
         insert into items values {};
         commit",
        orders.join(", "),
        ids.join(", "),
        items.join(", ")
    )
}

impl Format {
    pub fn file(self) -> &'static str {
        match self {
            Format::Csv => "orders.csv",
            Format::JsonLines => "orders.jsonl",
            Format::Xml => "orders.xml",
        }
    }
}

impl Totals {
    /// Queries over the rows that meet a condition, each with its right answer.
    pub fn answers(&self, condition: &str) -> Vec<(String, i64)> {
        let answers = [
            ("count(*) from orders", self.orders),
            ("sum(postage) from orders", self.postage),
            ("count(*) from items", self.items),
            ("sum(qty) from items", self.units),
        ];
        answers.map(|(query, answer)| (format!("select {query} where {condition}"), answer)).into()
    }

    pub fn verify(&self, database: &Database, condition: &str) -> Result {
        self.answers(condition).iter().try_for_each(|(query, answer)| database.verify(query, *answer))
    }
}

impl Order {
    fn new(id: i64, change: i64) -> Order {
        let mut random = Rng::with_seed(id.cast_unsigned());
        let lines = 1..=random.i64(1..=7);
        let item = |line| Item {
            line,
            sku: format!("SKU-{}", random.u32(..20_000)),
            qty: random.i64(1..20) + change,
            price: format!("{}.{:02}", random.u32(..300), random.u32(..100)),
        };
        Order {
            id,
            items: lines.map(item).collect(),
            customer: format!("Customer {}", random.u32(..50_000)),
            placed: format!("2024-{:02}-{:02}", random.u32(1..=12), random.u32(1..=28)),
            postage: random.i64(0..900) + change,
        }
    }

    fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let Order { id, customer, placed, postage, items } = self;
        let item = |Item { line, sku, qty, price }: &Item| match format {
            Format::Csv => format!("{id},{customer},{placed},{postage},{line},{sku},{qty},{price}\n"),
            Format::JsonLines => format!(r#"{{"line":{line},"sku":"{sku}","qty":{qty},"price":{price}}}"#),
            Format::Xml => {
                format!("<item><line>{line}</line><sku>{sku}</sku><qty>{qty}</qty><price>{price}</price></item>")
            }
        };
        let items = items.iter().map(item).collect::<Vec<_>>().join(if format == Format::JsonLines { "," } else { "" });
        match format {
            Format::Csv => write!(out, "{items}"),
            Format::JsonLines => writeln!(
                out,
                r#"{{"order_id":{id},"customer":"{customer}","placed":"{placed}","postage":{postage},"items":[{items}]}}"#
            ),
            Format::Xml => writeln!(
                out,
                "<order><order_id>{id}</order_id><customer>{customer}</customer><placed>{placed}</placed>\
                 <postage>{postage}</postage>{items}</order>"
            ),
        }
    }
}
