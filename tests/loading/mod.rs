//! Table targets over several runs: every mode, children, and tables that exist already.

mod children;
mod deletes;
mod existing;
mod history;
mod model;
mod modes;

use std::ops::Deref;

use serde_json::Value;

use crate::support::{Outcome, Sandbox};

const SOURCE: &str = "
params:
  day: { type: date, default: 2024-01-01 }
sources:
  feed:
    file: feed.json
    fields:
      sku: text
      qty: integer optional
      rev: integer optional
      note: text optional
      price: decimal(10,2) optional
      lots: { optional: true, many: { lot: text, size: integer optional, marks: { optional: true, many: text } } }
";

/// A database, and a way of loading it.
struct Loader {
    sandbox: Sandbox,
    by_script: bool,
}

impl Loader {
    /// `run` on each engine.
    fn runs() -> impl Iterator<Item = Loader> {
        Sandbox::both().map(|sandbox| Loader { sandbox, by_script: false })
    }

    /// `run` on each engine, then a printed script in each stock shell.
    fn all() -> impl Iterator<Item = Loader> {
        Loader::runs().chain(Sandbox::both().map(|sandbox| Loader { sandbox, by_script: true }))
    }

    fn postgres() -> impl Iterator<Item = Loader> {
        Loader::runs().filter(|loader| loader.is_postgres())
    }

    /// Saves a flow of the usual source and these targets.
    fn targets(&self, targets: &[&str]) {
        self.flow(&format!("{SOURCE}targets:\n  {}\n", targets.join("\n  ")));
    }

    /// Runs the statements that suit the engine.
    fn prepare(&self, sqlite: &str, postgres: &str) {
        self.execute(if self.is_postgres() { postgres } else { sqlite });
    }

    fn attempt(&self, records: Value, args: &[&str]) -> Outcome {
        self.write("feed.json", records.to_string());
        if self.by_script { self.run_as_script(args) } else { self.run(&[&["--format", "json"], args].concat()) }
    }

    #[track_caller]
    fn load(&self, records: Value) -> Loaded {
        self.load_with(records, &[])
    }

    #[track_caller]
    fn load_with(&self, records: Value, args: &[&str]) -> Loaded {
        let outcome = self.attempt(records, args).succeeds();
        Loaded((!self.by_script).then(|| serde_json::from_str(&outcome.stdout).unwrap()))
    }

    /// Asserts that the load stops with this code and these words, and writes nothing.
    #[track_caller]
    fn stops(&self, records: Value, code: &str, words: &[&str]) {
        self.stops_with(records, &[], code, words);
    }

    #[track_caller]
    fn stops_with(&self, records: Value, args: &[&str], code: &str, words: &[&str]) {
        let before = self.contents();
        self.write("feed.json", records.to_string());
        let outcome = if self.by_script { self.run_as_script(args) } else { self.run(args).fails(3, code) };
        assert_ne!(outcome.status, Some(0), "the script ran to its end on {}", self.engine());
        words.iter().fold(outcome.mentions(&format!("error[{code}]")), |outcome, word| outcome.mentions(word));
        assert_eq!(self.contents(), before);
    }

    /// Asserts a query's rows, in any order.
    #[track_caller]
    fn holds(&self, query: &str, expected: &[&str]) {
        let (mut found, mut expected) = (self.rows(query), expected.to_vec());
        found.sort();
        expected.sort_unstable();
        assert_eq!(found, expected, "on {}, by script: {}", self.engine(), self.by_script);
    }
}

impl Deref for Loader {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// A run's summary. A script has none.
struct Loaded(Option<Value>);

impl Loaded {
    /// Asserts a target's rows inserted, updated, deleted and skipped.
    #[track_caller]
    fn counts(&self, target: &str, expected: [u64; 4]) -> &Self {
        if let Some(summary) = &self.0 {
            let table = summary["tables"].as_array().unwrap().iter().find(|table| table["name"] == target).unwrap();
            let found = ["inserted", "updated", "deleted", "skipped"].map(|effect| table[effect].as_u64().unwrap());
            assert_eq!(found, expected, "{target}");
        }
        self
    }
}
