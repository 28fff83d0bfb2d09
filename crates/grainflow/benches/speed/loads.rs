//! Files of several shapes, loaded into new tables.

use std::fs;
use std::process::Command;

use fastrand::Rng;
use grainflow::Flow;

use crate::database::Database;
use crate::orders::{self, Format};
use crate::report::Table;
use crate::{Bench, Result, seconds, time};

/// A generated file, the flow that loads it, and queries with their right answers.
struct Load {
    file: &'static str,
    flow: String,
    answers: Vec<(String, i64)>,
}

/// Gives the seconds and the peak memory in megabytes, which is NaN if unknown.
type Runner = fn(&Bench, &str, &Database) -> Result<[f64; 2]>;
type Case = (&'static str, fn(&Bench) -> Result<Load>, Runner);

const CASES: [Case; 7] = [
    ("csv", |bench| linked(bench, Format::Csv), binary),
    ("csv-library", |bench| linked(bench, Format::Csv), library),
    ("jsonl", |bench| linked(bench, Format::JsonLines), binary),
    ("xml", |bench| linked(bench, Format::Xml), binary),
    ("wide", wide, binary),
    ("deep", deep, binary),
    ("ten-targets", ten_targets, binary),
];

pub fn run(bench: &Bench) -> Result {
    // `--bin` cannot replace the library, so a debug build times it only when asked by name.
    let is_fit = |name: &str| {
        name != "csv-library" || !cfg!(debug_assertions) || bench.options.filters.iter().any(|filter| filter == name)
    };
    let cases: Vec<_> = CASES.iter().filter(|(name, ..)| bench.wants("loads", name) && is_fit(name)).collect();
    if cases.is_empty() {
        return Ok(());
    }
    let table = Table::start(bench, "Loading files", ["seconds", "MB/s", "peak MB"]);
    for (name, generate, runner) in cases {
        let load = generate(bench)?;
        let megabytes = fs::metadata(bench.path(load.file))?.len() as f64 / 1e6;
        table.row(&format!("{name} ({megabytes:.0} MB)"), |database| {
            let [seconds, peak] = bench.fastest(|| {
                database.clear()?;
                let figures = runner(bench, &load.flow, database)?;
                load.answers.iter().try_for_each(|(query, answer)| database.verify(query, *answer))?;
                Ok(figures)
            })?;
            let peak = if peak.is_finite() { format!("{peak:.0}") } else { String::new() };
            Ok([format!("{seconds:.2}"), format!("{:.0}", megabytes / seconds), peak])
        });
    }
    Ok(())
}

/// Runs under GNU time, where that is installed, for the peak memory.
fn binary(bench: &Bench, flow: &str, database: &Database) -> Result<[f64; 2]> {
    let (mut command, log) = (bench.command(flow, database)?, bench.path("memory"));
    let under_time = || {
        let mut wrapper = Command::new("time");
        wrapper.args(["-f", "%M", "-o"]).arg(&log);
        wrapper
    };
    if time(under_time().arg("true")).is_err() {
        return Ok([time(&mut command)?, f64::NAN]);
    }
    let seconds = time(under_time().arg(command.get_program()).args(command.get_args()))?;
    Ok([seconds, fs::read_to_string(&log)?.trim().parse::<f64>()? * 1024.0 / 1e6])
}

fn library(bench: &Bench, flow: &str, database: &Database) -> Result<[f64; 2]> {
    database.settle()?;
    let flow = Flow::open(bench.flow(flow)?)?.database(database.address.parse()?);
    Ok([seconds(|| Ok(flow.run().map(drop)?))?, f64::NAN])
}

fn linked(bench: &Bench, format: Format) -> Result<Load> {
    let totals = orders::generate(bench, format, 1..=bench.scaled(250_000), |_| 0)?;
    Ok(Load { file: format.file(), flow: orders::flow(format, "create"), answers: totals.answers("true") })
}

/// A key and 99 columns of four types.
fn wide(bench: &Bench) -> Result<Load> {
    let (file, rows, mut random) = ("wide.csv", bench.scaled(100_000), Rng::with_seed(1));
    let last_column = bench.generate(file, |out| {
        writeln!(out, "id{}", (1..100).map(|column| format!(",c{column}")).collect::<String>())?;
        let (mut number, mut sum) = (0, 0);
        for id in 1..=rows {
            write!(out, "{id}")?;
            for column in 1..100 {
                number = random.i64(0..100_000);
                match column % 4 {
                    0 => write!(out, ",2024-05-{}", 10 + number % 20),
                    1 => write!(out, ",text {number}"),
                    2 => write!(out, ",{number}.25"),
                    _ => write!(out, ",{number}"),
                }?;
            }
            writeln!(out)?;
            sum += number;
        }
        Ok(sum)
    })?;
    let types = ["date", "text", "'decimal(10,2)'", "integer"];
    let fields: String = (1..100).map(|column| format!(", c{column}: {}", types[column % 4])).collect();
    let flow = format!(
        "sources:\n  feed: {{file: {file}, fields: {{id: integer{fields}}}}}\ntargets:\n  wide: {{from: feed, key: [id]}}"
    );
    let answers = vec![("select count(*) from wide".into(), rows), ("select sum(c99) from wide".into(), last_column)];
    Ok(Load { file, flow, answers })
}

/// Five levels, three children each, into five tables linked by generated ids.
fn deep(bench: &Bench) -> Result<Load> {
    let (file, roots) = ("deep.jsonl", bench.scaled(10_000));
    let (mut below, mut layout) = (String::new(), "name: text, size: integer".to_string());
    for level in (1..5).rev() {
        let children = [1, 2, 3].map(|size| format!(r#"{{"name":"part {level}.{size}","size":{size}{below}}}"#));
        below = format!(r#","level{level}":[{}]"#, children.join(","));
        layout = format!("name: text, size: integer, level{level}: {{many: {{{layout}}}}}");
    }
    bench
        .generate(file, |out| (0..roots).try_for_each(|n| writeln!(out, r#"{{"name":"root {n}","size":2{below}}}"#)))?;
    let mut flow = format!("sources:\n  feed: {{file: {file}, fields: {{{layout}}}}}\ntargets:\n");
    let (mut from, mut parent, mut answers) = ("feed".to_string(), String::new(), Vec::new());
    for level in 0..5 {
        flow += &format!("  level{level}: {{from: {from}, id: id{level}{parent}}}\n");
        answers.push((format!("select sum(size) from level{level}"), 2 * roots * 3_i64.pow(level)));
        from += &format!(".level{}", level + 1);
        parent = format!(", parent: level{level}");
    }
    answers.push(("select count(distinct id3) from level4".into(), roots * 27));
    Ok(Load { file, flow, answers })
}

/// The lines of the flat file, routed to ten tables.
fn ten_targets(bench: &Bench) -> Result<Load> {
    let totals = orders::generate(bench, Format::Csv, 1..=bench.scaled(250_000), |_| 0)?;
    let ten = |line: fn(u32) -> String, between| (0..10).map(line).collect::<Vec<_>>().join(between);
    let flow = format!(
        "{}steps:\n  split: {{from: feed, route: {{{}}}}}\ntargets:\n{}",
        orders::source(Format::Csv),
        ten(|n| format!("part{n}: order_id % 10 = {n}"), ", "),
        ten(|n| format!("  part{n}: {{from: split.part{n}, key: [order_id, line]}}"), "\n"),
    );
    let all = ten(|n| format!("select qty from part{n} where order_id % 10 = {n}"), " union all ");
    let answer = |(aggregate, answer)| (format!("select {aggregate} from ({all}) as parts"), answer);
    let answers = [("count(*)", totals.items), ("sum(qty)", totals.units)].map(answer).into();
    Ok(Load { file: Format::Csv.file(), flow, answers })
}
