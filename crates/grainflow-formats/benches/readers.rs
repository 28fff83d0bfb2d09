//! Times each reader on a generated file: `cargo bench -p grainflow-formats -- [MEGABYTES] [NAME...]`.

#[allow(dead_code)]
#[path = "../tests/formats/support.rs"]
mod support;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Instant;

use fastrand::Rng;
use grainflow_types::ReadOptions;

const LINE: &str =
    "xref text, customer text, city text, placed date, shipping money, sku text, qty integer, price money";
const FIXED_LINE: &str = "xref text at 1-10, customer text at 11-26, city text at 27-38, placed date at 39-48, \
     shipping money at 49-54, sku text at 55-64, qty integer at 65-67, price money at 68-74";
const ORDER: &str = "xref text, placed date, customer one { name text }, \
     items many { sku text, qty integer, price money }, payments many { paid_on date, amount money }";
const REPORT: &str =
    "code text at 1, name text at 2, buyers many match 1=; { who text at 1, qty integer at 3, price money at 4 }";

struct Job {
    file: &'static str,
    fields: &'static str,
    /// Before, between and after the orders.
    around: [&'static str; 3],
    write: fn(&Order, &mut dyn Write) -> io::Result<()>,
    options: fn(&mut ReadOptions),
}

fn main() -> io::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let megabytes = arguments.iter().find_map(|argument| argument.parse().ok()).unwrap_or(100);
    let names: Vec<_> = arguments.iter().filter(|argument| argument.parse::<u64>().is_err()).collect();
    let header = "xref,customer,city,placed,shipping,sku,qty,price\n";
    let report = |options: &mut ReadOptions| {
        options.headerless = true;
        options.ignore = vec![support::matching(r"1=\(Entries")];
    };
    let in_orders = |options: &mut ReadOptions| options.root = Some("order".into());
    let jobs = [
        Job { file: "lines.csv", fields: LINE, around: [header, "", ""], write: Order::csv, options: |_| {} },
        Job { file: "report.csv", fields: REPORT, around: ["", "", ""], write: Order::report, options: report },
        Job { file: "lines.dat", fields: FIXED_LINE, around: ["", "", ""], write: Order::fixed, options: |_| {} },
        Job { file: "orders.jsonl", fields: ORDER, around: ["", "\n", "\n"], write: Order::json, options: |_| {} },
        Job { file: "orders.json", fields: ORDER, around: ["[", ",\n", "]"], write: Order::json, options: |_| {} },
        Job {
            file: "orders.xml",
            fields: ORDER,
            around: ["<all>", "\n", "</all>"],
            write: Order::xml,
            options: in_orders,
        },
    ];
    for job in jobs.iter().filter(|job| names.is_empty() || names.iter().any(|name| *name == job.file)) {
        let folder = tempfile::tempdir()?;
        let bytes = job.generate(folder.path(), megabytes * 1_000_000)?;
        let seconds = (0..3).map(|_| job.time(folder.path())).fold(f64::MAX, f64::min);
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown").trim();
        println!("{:<13} {:>5.0} MB/s   peak memory so far {peak}", job.file, bytes as f64 / 1e6 / seconds);
    }
    Ok(())
}

impl Job {
    fn generate(&self, folder: &Path, bytes: u64) -> io::Result<u64> {
        let (mut out, mut random) = (BufWriter::new(File::create(folder.join(self.file))?), Rng::with_seed(1));
        let mut before = self.around[0];
        while out.get_ref().metadata()?.len() < bytes {
            for _ in 0..1000 {
                out.write_all(std::mem::replace(&mut before, self.around[1]).as_bytes())?;
                (self.write)(&Order::random(&mut random), &mut out)?;
            }
        }
        out.write_all(self.around[2].as_bytes())?;
        Ok(out.into_inner()?.metadata()?.len())
    }

    /// CPU seconds where the system tells them, else seconds on the clock.
    fn time(&self, folder: &Path) -> f64 {
        let cpu = || fs::read_to_string("/proc/self/schedstat").ok()?.split(' ').next()?.parse::<f64>().ok();
        let mut plan = support::plan(folder, self.file, self.fields);
        (self.options)(&mut plan.source.options);
        let (clock, before) = (Instant::now(), cpu());
        grainflow_formats::read(&plan, &mut |_| Ok(())).expect("the generated file is sound");
        cpu().zip(before).map_or(clock.elapsed().as_secs_f64(), |(after, before)| (after - before) / 1e9)
    }
}

struct Order {
    /// Reference, customer, city, date and shipping.
    head: [String; 5],
    /// Article, quantity and price.
    items: Vec<[String; 3]>,
    /// Date and amount.
    payments: Vec<[String; 2]>,
}

impl Order {
    fn random(random: &mut Rng) -> Order {
        let date = |random: &mut Rng| format!("202{}-{:02}-{:02}", random.u8(..6), random.u8(1..13), random.u8(1..29));
        let money = |random: &mut Rng, most| format!("{}.{:02}", random.u32(..most), random.u8(..100));
        let city = ["Austin, TX", "Zürich", "São Paulo", "Leeds", "Osaka"][random.usize(..5)].into();
        let (xref, customer) =
            (format!("D{:09}", random.u32(..100_000_000)), format!("Customer {}", random.u32(..50_000)));
        Order {
            head: [xref, customer, city, date(random), money(random, 30)],
            items: (0..random.u8(..9))
                .map(|_| [format!("SKU-{}", random.u32(..20_000)), random.u8(1..13).to_string(), money(random, 500)])
                .collect(),
            payments: (0..random.u8(..4)).map(|_| [date(random), money(random, 900)]).collect(),
        }
    }

    fn csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let head = self.head.join(",").replace("Austin, TX", "\"Austin, TX\"");
        self.items.iter().try_for_each(|item| writeln!(out, "{head},{}", item.join(",")))
    }

    fn report(&self, out: &mut dyn Write) -> io::Result<()> {
        let [xref, customer, _, _, shipping] = &self.head;
        writeln!(out, "{xref},Product {xref},{shipping},")?;
        for [sku, qty, price] in &self.items {
            writeln!(out, "\"{sku}{customer}; 12 Main St; Leeds, NY 12345\",,{qty},{price}")?;
        }
        writeln!(out, "\"Total (Entries {})\",,,", self.items.len())
    }

    fn fixed(&self, out: &mut dyn Write) -> io::Result<()> {
        let [xref, customer, city, placed, shipping] = &self.head;
        self.items.iter().try_for_each(|[sku, qty, price]| {
            writeln!(out, "{xref}{customer:16}{city:12}{placed}{shipping:>6}{sku:10}{qty:>3}{price:>7}")
        })
    }

    fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        let [xref, name, city, placed, shipping] = &self.head;
        let items =
            self.items.iter().map(|[sku, qty, price]| format!(r#"{{"sku":"{sku}","qty":{qty},"price":{price}}}"#));
        let payments = self.payments.iter().map(|[on, amount]| format!(r#"{{"paid_on":"{on}","amount":{amount}}}"#));
        let (items, payments) = (items.collect::<Vec<_>>().join(","), payments.collect::<Vec<_>>().join(","));
        write!(out, r#"{{"xref":"{xref}","placed":"{placed}","shipping":{shipping},"#)?;
        write!(out, r#""customer":{{"name":"{name}","city":"{city}"}},"items":[{items}],"payments":[{payments}]}}"#)
    }

    fn xml(&self, out: &mut dyn Write) -> io::Result<()> {
        let [xref, name, city, placed, shipping] = &self.head;
        write!(out, "<order><xref>{xref}</xref><placed>{placed}</placed><shipping>{shipping}</shipping>")?;
        write!(out, "<customer><name>{name}</name><city>{city}</city></customer>")?;
        for [sku, qty, price] in &self.items {
            write!(out, "<items><sku>{sku}</sku><qty>{qty}</qty><price>{price}</price></items>")?;
        }
        for [on, amount] in &self.payments {
            write!(out, "<payments><paid_on>{on}</paid_on><amount>{amount}</amount></payments>")?;
        }
        write!(out, "</order>")
    }
}
