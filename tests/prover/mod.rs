//! Random flows over tiny sources with NULLs and duplicates. All that the prover claims must hold
//! for the real rows, and the tables must not depend on the engine or on the optimizer.
//!
//! `GRAINFLOW_PROVER_FLOWS=20000` runs that many, and `GRAINFLOW_PROVER_SEED` starts from another seed.
//! A flow that fails is shrunk and printed. Saved in `shrunk/`, it is run from then on.

mod case;
mod claims;
mod database;
mod examine;
mod expressions;
mod fixes;
mod generator;
mod sets;
mod sources;
mod steps;
mod targets;

use std::collections::BTreeMap;
use std::fs;

use case::Case;
use examine::{Depth, Examiner, Fault, Outcome};

use crate::support::repository;

const QUICK_FLOWS: u64 = 100;

#[test]
fn random_flows_keep_every_claim() {
    let number = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().expect(name));
    let first = number("GRAINFLOW_PROVER_SEED").unwrap_or(0);
    let flows = number("GRAINFLOW_PROVER_FLOWS").unwrap_or(QUICK_FLOWS);
    let mut examiner = Examiner::new();
    let (mut outcomes, mut operations, mut faults) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for seed in first..first + flows {
        let case = generator::generate(seed);
        match examiner.examine(&case, if seed % 4 == 0 { Depth::EveryWay } else { Depth::BothEngines }) {
            Ok(outcome) => {
                *outcomes.entry(outcome).or_insert(0) += 1;
                for option in case.options().filter(|_| outcome == Outcome::Ran) {
                    *operations.entry(option.to_owned()).or_insert(0) += 1;
                }
            }
            Err(fault) => {
                println!("seed {seed}: {}", fault.kind);
                // Shrinking is slow, and one flow of each kind is enough to start with.
                if faults.iter().all(|(_, kind)| *kind != fault.kind) {
                    report(&mut examiner, case, fault.clone());
                }
                faults.push((seed, fault.kind));
            }
        }
        if (seed - first) % 500 == 499 {
            println!("{} flows: {outcomes:?}", seed - first + 1);
        }
    }
    println!("{outcomes:?}\nin the flows that ran: {operations:?}");
    assert!(faults.is_empty(), "these seeds fail: {faults:#?}");
    let ran = outcomes.get(&Outcome::Ran).copied().unwrap_or(0);
    assert!(flows < QUICK_FLOWS || ran * 3 > flows, "only {ran} of {flows} flows ran, so little was tested");
}

#[test]
fn flows_that_once_failed_keep_every_claim() {
    let mut examiner = Examiner::new();
    let mut faults = Vec::new();
    for entry in fs::read_dir(repository().join("tests/prover/shrunk")).unwrap() {
        let path = entry.unwrap().path();
        let case = Case::parse(&fs::read_to_string(&path).unwrap());
        match examiner.examine(&case, Depth::EveryWay) {
            Ok(Outcome::Ran) => {}
            Ok(other) => faults.push(format!("{}: {other:?}", path.display())),
            Err(fault) => faults.push(format!("{}: {}: {}", path.display(), fault.kind, fault.detail)),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
}

fn report(examiner: &mut Examiner, case: Case, mut fault: Fault) {
    let small = case.shrink(|smaller| match examiner.examine(smaller, fault.depth) {
        Err(same) if same.kind == fault.kind => {
            fault = same;
            true
        }
        _ => false,
    });
    println!("{}\n\n{small}", fault.detail);
}
