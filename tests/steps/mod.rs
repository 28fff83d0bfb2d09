//! The rules of the flow language, as small cases on one set of sources (`world/`).
//!
//! Cases are set apart by an empty line. Each has its rule, its part of the flow, and its result:
//!
//! ```text
//! # The rule
//! + name: { … }       a further source
//! name: { … }         a step; without any target, the step `out` is written
//! > out: { … }        a target
//! = a | b             the table `out`, with its rows on the lines below
//! = in order          or the lines of `out.csv`; `= out.jsonl` names another file
//! ! code: text; text  or the flow is refused, and the message has these texts
//! ~ code: text; text  or the run stops, and writes nothing
//! ```
//!
//! A case that reads `feed` runs twice: on a file, and on a table with JSON columns.

mod duplicates;
mod scale;
mod tables;

use std::fs;

use crate::support::{Outcome, Sandbox, repository};

#[test]
fn names() {
    run_all("names.txt");
}

#[test]
fn scopes() {
    run_all("scopes.txt");
}

#[test]
fn json_values() {
    run_all("json.txt");
}

#[test]
fn sets() {
    run_all("sets.txt");
}

#[test]
fn targets() {
    run_all("targets.txt");
}

#[test]
fn facts() {
    run_all("facts.txt");
}

fn run_all(file: &str) {
    let cases = fs::read_to_string(repository().join("tests/steps").join(file)).unwrap();
    for case in cases.trim().split("\n\n") {
        let start = ["\n= ", "\n! ", "\n~ "].iter().find_map(|sign| case.find(sign)).expect(case);
        let (flow, (sign, expected)) = (&case[..start], case[start + 1..].split_at(2));
        let file = expected.split_once('\n').and_then(|(name, text)| match name {
            "in order" => Some(("out.csv", text)),
            _ => name.starts_with("out.").then_some((name, text)),
        });
        for in_table in [false, true].into_iter().take(1 + usize::from(flow.contains("feed"))) {
            for sandbox in Sandbox::both().take(if sign == "! " { 1 } else { 2 }) {
                println!("{}, on {}, feed in a table: {in_table}", flow.lines().next().unwrap(), sandbox.engine());
                lay_out(&sandbox, flow, in_table, file.is_some());
                let (before, outcome) = (sandbox.contents(), sandbox.run(&[]));
                if sign != "= " {
                    assert_fails(outcome, if sign == "! " { 1 } else { 3 }, expected);
                    assert_eq!(sandbox.contents(), before);
                    continue;
                }
                outcome.succeeds();
                match file {
                    Some((name, text)) => {
                        assert!(sandbox.read(name).lines().eq(text.lines()), "{}", sandbox.read(name))
                    }
                    None => sandbox.assert_table("out", expected),
                }
            }
        }
    }
}

fn assert_fails(outcome: Outcome, status: i32, expected: &str) {
    let (code, texts) = expected.split_once(": ").unwrap_or((expected, ""));
    texts.split("; ").fold(outcome.fails(status, code), Outcome::mentions);
}

/// Saves the world's files, and the flow that a case's lines stand for.
fn lay_out(sandbox: &Sandbox, case: &str, in_table: bool, to_file: bool) {
    for entry in fs::read_dir(repository().join("tests/steps/world")).unwrap().map(Result::unwrap) {
        sandbox.write(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
    }
    let [mut sources, mut steps, mut targets] = [const { String::new() }; 3];
    for line in case.lines().filter(|line| !line.starts_with('#')) {
        let (section, entry) = match line.split_at(2) {
            ("+ ", entry) => (&mut sources, entry),
            ("> ", entry) => (&mut targets, entry),
            _ => (&mut steps, line),
        };
        *section += &format!("  {entry}\n");
    }
    if targets.is_empty() {
        targets = format!("  out: {{ from: out{} }}\n", if to_file { ", file: out.csv" } else { "" });
    }
    let steps = if steps.is_empty() { steps } else { format!("steps:\n{steps}") };
    let world = sandbox.read("sources.yaml").replace("FEED", if in_table { "table: feed" } else { "file: feed.jsonl" });
    sandbox.flow(&format!("{world}{sources}{steps}targets:\n{targets}"));
    if in_table {
        store_feed(sandbox);
    }
}

fn store_feed(sandbox: &Sandbox) {
    let columns = ["id", "ship", "region", "customer", "items", "payments"];
    let row = |line: &str| {
        let record: serde_json::Value = serde_json::from_str(line).unwrap();
        let values = columns.map(|column| match &record[column] {
            serde_json::Value::Null => "NULL".to_owned(),
            serde_json::Value::String(text) => format!("'{text}'"),
            other => format!("'{other}'"),
        });
        format!("({})", values.join(", "))
    };
    let rows: Vec<String> = sandbox.read("feed.jsonl").lines().rev().map(row).collect();
    sandbox.execute(&format!(
        "create table feed (id integer primary key, ship numeric(6,2), region text, customer json, items json, payments json);
         insert into feed values {}",
        rows.join(", ")
    ));
}
