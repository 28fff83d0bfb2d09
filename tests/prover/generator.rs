//! Builds a flow step by step. The compiler says whether each step is legal, and what fields it has.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use grainflow_compiler::plan::Plan;
use grainflow_engine::Address;
use serde_json::json;

use super::case::Case;
use super::claims::last_word;
use super::database::Database;
use super::sets::{Field, Set};

/// How often a refused step or target is replaced by another.
const ATTEMPTS: usize = 3;

pub struct Generator {
    pub random: Rng,
    pub case: Case,
    pub sets: Vec<Set>,
    /// The fields of steps with one row, which any set may read.
    pub constants: Vec<Field>,
    /// For each field that holds tokens, a bit for each source field that they may be from.
    pub origins: HashMap<String, u32>,
    pub tokens: u32,
    /// The flow dwells on the inner collections of one deep tree, which chance alone seldom reaches.
    pub deep: bool,
    names: usize,
    /// The flow makes the compiler panic, so it stays as it is.
    panics: bool,
}

pub fn generate(seed: u64) -> Case {
    let mut generator = Generator {
        random: Rng::with_seed(seed),
        case: Case(json!({ "tables": {}, "sources": {}, "steps": {}, "targets": {} })),
        sets: Vec::new(),
        constants: Vec::new(),
        origins: HashMap::new(),
        tokens: 0,
        deep: seed % 3 == 1,
        names: 0,
        panics: false,
    };
    generator.add_sources();
    let mut database = Database::open(&Address::memory());
    database.prepare(&generator.case).unwrap();
    generator.extend(&mut database, |_| {});
    assert!(!generator.sets.is_empty() || generator.panics, "the sources are refused:\n{}", generator.case);
    for _ in 0..generator.random.usize(1..6) {
        generator.extend(&mut database, Generator::add_step);
    }
    generator.extend(&mut database, Generator::add_targets);
    generator.case
}

impl Generator {
    /// Keeps the first addition that compiles, if any does.
    fn extend(&mut self, database: &mut Database, add: impl Fn(&mut Generator)) {
        let before = self.case.clone();
        for _ in 0..ATTEMPTS {
            if self.panics {
                return;
            }
            add(self);
            let flow = self.case.outline().flow();
            let plan = |database: &mut Database| -> Option<Plan> {
                Some(database.check(&flow)).filter(|checked| !checked.is_refused()).map(|checked| checked.plan())
            };
            match catch_unwind(AssertUnwindSafe(|| plan(database))) {
                Ok(Some(plan)) => return self.learn(&plan),
                Ok(None) => self.case = before.clone(),
                Err(_) => self.panics = true,
            }
        }
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// A name for a field that holds tokens from these origins.
    pub fn token_name(&mut self, prefix: &str, origins: u32) -> String {
        let name = self.name(prefix);
        self.origins.insert(name.clone(), origins);
        name
    }

    pub fn origins_of(&self, path: &str) -> u32 {
        self.origins.get(last_word(path)).copied().unwrap_or(u32::MAX)
    }

    pub fn one_in(&mut self, times: usize) -> bool {
        self.random.usize(..times) == 0
    }

    pub fn any<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn several<T>(&mut self, most: usize, mut make: impl FnMut(&mut Generator) -> T) -> Vec<T> {
        (0..self.random.usize(1..=most)).map(|_| make(self)).collect()
    }
}
