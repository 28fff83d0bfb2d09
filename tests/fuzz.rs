//! Mutated flows must be refused or compiled, and never panic.
//!
//! `GRAINFLOW_FUZZ_SECONDS=600` runs for that long, and `GRAINFLOW_FUZZ_SEED` starts from another seed.

use std::collections::BTreeMap;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use grainflow::{Dialect, Flow};
use grainflow_compiler::Lowering;

use crate::support::repository;

const QUICK_ROUNDS: u64 = 1_000;

const INSERTS: &str = "\n|\n  |: |, |- |[|]|{|}|(|)|'|\"|\\|.| #|&a |*a|<<: |~|é|\u{feff}|\r\n|\t|${|${env.A}|:p|::|null|0|-1|\
    99999999999999999999|1e999|_index|_line|.rejected|.other|targets.| over ()| desc| is null|sum(|once(|distinct ";

const OPTIONS: &str = "keep_empty: true|type: left|type: full|type: anti|expect: many-to-many|optional: true|limit: 0|\
    mode: upsert|mode: history|mode: sync|id: n|strict: true|nulls: same|unmatched: drop|file: t.json|except: []";

#[test]
fn mutated_flows_never_panic() {
    let number = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().expect(name));
    let (first, seconds) = (number("GRAINFLOW_FUZZ_SEED").unwrap_or(0), number("GRAINFLOW_FUZZ_SECONDS"));
    let (flows, start) = (examples(), Instant::now());
    let goes_on = |seed: &u64| {
        seconds.map_or(seed - first < QUICK_ROUNDS, |seconds| start.elapsed() < Duration::from_secs(seconds))
    };
    let (mut accepted, mut refused, mut panics) = (0, 0, BTreeMap::new());
    for seed in (first..).take_while(goes_on) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (path, text) = &flows[random.usize(..flows.len())];
        let donor = &flows[random.usize(..flows.len())].1;
        let text = (0..random.usize(1..4)).fold(text.clone(), |text, _| mutate(&text, donor, &mut random));
        match catch_unwind(AssertUnwindSafe(|| compiles(path, &text))) {
            Ok(true) => accepted += 1,
            Ok(false) => refused += 1,
            Err(panic) => {
                let message =
                    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
                panics
                    .entry(message.unwrap_or("").replace(char::is_numeric, ""))
                    .or_insert(format!("seed {seed}:\n{text}"));
            }
        }
    }
    println!("{accepted} flows accepted, {refused} refused");
    assert!(
        panics.is_empty(),
        "{}",
        panics.iter().map(|(message, flow)| format!("{message}, {flow}\n\n")).collect::<String>()
    );
    assert!(accepted > 0 && refused > 0, "the mutations reach only one side of the checker");
}

/// Does all that can be done with a flow without running it, and says whether it was accepted.
fn compiles(path: &Path, text: &str) -> bool {
    let (checked, _) = Flow::new(path, text).inspect().unwrap();
    for diagnostic in &checked.diagnostics {
        assert!(!diagnostic.labels.is_empty(), "no place for: {}", diagnostic.message);
        for (span, _) in diagnostic.labels.iter().chain(diagnostic.helps.iter().flat_map(|help| &help.edits)) {
            let spelled = checked.files.text(span.file).get(span.start as usize..span.end as usize);
            assert!(spelled.is_some(), "a span outside the text, for: {}", diagnostic.message);
        }
        assert!(diagnostic.render(&checked.files, false).contains(diagnostic.code.name()));
    }
    let plan = checked.plan();
    assert!(plan.nodes.iter().flat_map(|node| &node.errors).all(|error| *error < checked.diagnostics.len()));
    if checked.is_refused() {
        return false;
    }
    for dialect in [Dialect::Sqlite, Dialect::Postgres] {
        checked.script(Lowering { dialect, distributed: false, optimize: true }).unwrap();
    }
    true
}

/// Most mutations swap one word or line for another, which keeps the YAML whole and reaches the checker.
fn mutate(text: &str, donor: &str, random: &mut fastrand::Rng) -> String {
    let mut parts = match random.u8(..4) {
        0 => text.split_inclusive('\n').map(str::to_owned).collect(),
        _ => words(text),
    };
    let by_line = parts.first().is_some_and(|part| part.ends_with('\n'));
    let places: Vec<usize> =
        (0..parts.len()).filter(|at| by_line || parts[*at].starts_with(is_letter) && !is_key(&parts, *at)).collect();
    let (Some(&at), Some(&other)) = (random.choice(&places), random.choice(&places)) else { return donor.to_owned() };
    let indent = " ".repeat(parts[at].len() - parts[at].trim_start().len());
    let pick = |random: &mut fastrand::Rng, choices: Vec<&str>| random.choice(choices).unwrap_or("").to_owned();
    parts[at] = match (by_line, random.u8(..8)) {
        (true, 0..3) => String::new(),
        (true, 3..6) => format!("{indent}{}\n{}", pick(random, OPTIONS.split('|').collect()), parts[at]),
        (true, _) => format!("{indent}{}\n{}", pick(random, donor.lines().collect()).trim(), parts[at]),
        (false, 0..4) => parts[other].clone(),
        (false, 4) => format!("{}.{}", parts[other], parts[at]),
        (false, 5) => random.choice(words(donor)).unwrap_or_default(),
        (false, 6) => pick(random, INSERTS.split('|').collect()) + &parts[at],
        (false, _) => parts[at].clone() + &pick(random, INSERTS.split('|').collect()),
    };
    parts.concat()
}

fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn is_key(words: &[String], at: usize) -> bool {
    words.get(at + 1).is_some_and(|next| next.starts_with(':'))
}

fn words(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.chars().collect();
    letters.chunk_by(|a, b| is_letter(*a) == is_letter(*b)).map(|word| word.iter().collect()).collect()
}

/// The flows of the fixtures and of the manual.
fn examples() -> Vec<(PathBuf, String)> {
    let (mut flows, mut waiting) = (Vec::new(), vec![repository().join("docs"), repository().join("fixtures")]);
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.to_string_lossy().ends_with(".flow.yaml") {
            flows.push((path.clone(), fs::read_to_string(&path).unwrap()));
        } else if path.extension().is_some_and(|extension| extension == "md") {
            let page = fs::read_to_string(&path).unwrap();
            let blocks = page.split("```").filter_map(|block| block.strip_prefix("yaml")?.split_once('\n'));
            flows.extend(
                blocks.filter(|(_, flow)| flow.contains("sources:")).map(|(_, flow)| (path.clone(), flow.to_owned())),
            );
        }
    }
    flows.sort();
    flows
}
