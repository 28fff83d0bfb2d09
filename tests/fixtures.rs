//! Walks `fixtures/`: each case runs on both engines, through `run` and through the stock shells.
//!
//! `FIXTURE=part-of-a-name` picks cases, and `INSTA_UPDATE=always` rewrites their snapshots.

use std::collections::BTreeMap;
use std::fs;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::Deserialize;

use crate::support::{FLOW, Sandbox, has_shells, repository};

const EXPECTED: &str = "expected.yaml";

/// One run. The first one's files lie in the case's folder, and later ones' in `run2`, `run3` and so on.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Run {
    /// What the case shows, for its reader.
    #[serde(rename = "why")]
    _why: String,
    /// Statements for the database, before the run.
    sql: Option<Setup>,
    args: Vec<String>,
    /// `check` exits 1 with this code.
    refused: Option<String>,
    /// `run` exits 3 with this code, and the database is as it was.
    stops: Option<String>,
    mentions: Vec<String>,
    /// A table or a `select`, to its rows.
    tables: BTreeMap<String, String>,
    /// A written file, to its content.
    outputs: BTreeMap<String, String>,
    /// Of the first run only: the later runs, the only engines to use, and whether a script can do the job.
    then: Vec<Run>,
    engines: Option<Vec<String>>,
    script: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Setup {
    Both(String),
    Each(BTreeMap<String, String>),
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Run,
    Script,
}

#[test]
fn every_case_gives_its_expected_result() {
    let wanted = std::env::var("FIXTURE").unwrap_or_default();
    let cases = entries(&repository().join("fixtures")).into_iter().filter(|group| group.is_dir());
    let cases: Vec<_> = cases.flat_map(|group| entries(&group)).filter(|case| name(case).contains(&wanted)).collect();
    assert!(!cases.is_empty(), "no fixture has `{wanted}` in its name");
    let (queue, failed) = (Mutex::new(cases.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..=std::thread::available_parallelism().map_or(1, usize::from).min(8) {
            scope.spawn(|| {
                while let Some(case) = next() {
                    if catch_unwind(|| walk(case)).is_err() {
                        eprintln!("^ in the fixture {}\n", name(case));
                        failed.lock().unwrap().push(name(case));
                    }
                }
            });
        }
    });
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "{} of {} fixtures failed: {failed:#?}", failed.len(), cases.len());
}

fn walk(case: &Path) {
    let first: Run = serde_saphyr::from_str(&fs::read_to_string(case.join(EXPECTED)).unwrap()).unwrap();
    let is_only_refused = first.refused.is_some() && first.then.is_empty();
    let has_script = first.script != Some(false) && !is_only_refused && has_shells();
    let engines = first.engines.clone().unwrap_or_else(|| vec!["sqlite".to_owned(), "postgres".to_owned()]);
    for (place, engine) in engines.iter().enumerate().take(if is_only_refused { 1 } else { 2 }) {
        for way in [Way::Run, Way::Script].into_iter().filter(|way| *way == Way::Run || has_script) {
            let Some(sandbox) = (if engine == "sqlite" { Some(Sandbox::sqlite()) } else { Sandbox::postgres() }) else {
                continue;
            };
            for (number, run) in (1..).zip(std::iter::once(&first).chain(&first.then)) {
                let folder = if number == 1 { case.to_owned() } else { case.join(format!("run{number}")) };
                run.lay_out(&folder, &sandbox);
                if number == 1 && way == Way::Run {
                    run.compare_snapshots(case, &sandbox, place == 0);
                }
                run.perform(&sandbox, way);
            }
        }
    }
}

impl Run {
    fn lay_out(&self, folder: &Path, sandbox: &Sandbox) {
        copy(folder, Path::new(""), sandbox);
        match &self.sql {
            Some(Setup::Both(sql)) => sandbox.execute(sql),
            Some(Setup::Each(sql)) => sandbox.execute(&sql[sandbox.engine()]),
            None => {}
        }
    }

    fn perform(&self, sandbox: &Sandbox, way: Way) {
        let args: Vec<_> = self.args.iter().map(String::as_str).collect();
        let mentioning = |outcome| {
            self.mentions.iter().fold(outcome, |outcome: crate::support::Outcome, text| outcome.mentions(text))
        };
        if let Some(code) = &self.refused {
            mentioning(sandbox.grainflow(&[&["check", FLOW], &args[..]].concat()).fails(1, code));
            return;
        }
        assert!(self.stops.is_some() || !self.tables.is_empty() || !self.outputs.is_empty(), "a run expects nothing");
        let before = self.stops.as_ref().map(|_| sandbox.contents());
        let outcome = if way == Way::Run { sandbox.run(&args) } else { sandbox.run_as_script(&args) };
        match &self.stops {
            None => drop(outcome.succeeds()),
            Some(code) if way == Way::Run => drop(mentioning(outcome.fails(3, code))),
            Some(code) => {
                assert_ne!(outcome.status, Some(0), "the {} script did not stop for {code}", sandbox.engine())
            }
        }
        assert!(
            before.is_none_or(|before| before == sandbox.contents()),
            "a run that stopped wrote to {}",
            sandbox.engine()
        );
        for (table, rows) in &self.tables {
            sandbox.assert_table(table, rows);
        }
        for (name, content) in &self.outputs {
            let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
            match sandbox.read(name) {
                written if name.ends_with(".json") => assert_eq!(json(&written), json(content), "{name}"),
                written => assert_eq!(&written, content, "{name}"),
            }
        }
    }

    /// The refusal; or the plan, and the SQL for this sandbox's engine.
    fn compare_snapshots(&self, case: &Path, sandbox: &Sandbox, is_first_engine: bool) {
        let compare = |name: &str, command: &[&str]| {
            let args: Vec<_> =
                command.iter().copied().chain([FLOW]).chain(self.args.iter().map(String::as_str)).collect();
            let outcome = sandbox.grainflow(&args);
            let text = if outcome.status == Some(0) { outcome.stdout } else { outcome.stderr };
            insta::with_settings!({ snapshot_path => case, prepend_module_to_snapshot => false, omit_expression => true }, {
                insta::assert_snapshot!(name, text);
            });
        };
        match (&self.refused, is_first_engine) {
            (Some(_), true) => return compare("refusal", &["check"]),
            (Some(_), false) => return,
            (None, true) => compare("plan", &["explain", "--db", &sandbox.db]),
            (None, false) => {}
        }
        match self.script {
            Some(false) => compare(sandbox.engine(), &["sql", "--db", &sandbox.db]),
            _ => compare(sandbox.engine(), &["sql", "--dialect", sandbox.engine()]),
        }
    }
}

/// Copies the flow and the data, and leaves what is the walker's own.
fn copy(folder: &Path, inside: &Path, sandbox: &Sandbox) {
    for path in entries(&folder.join(inside)) {
        let relative = path.strip_prefix(folder).unwrap();
        let name = relative.to_str().unwrap();
        if path.is_dir() && name.strip_prefix("run").is_none_or(|number| number.parse::<u8>().is_err()) {
            copy(folder, relative, sandbox);
        } else if path.is_file() && name != EXPECTED && !name.contains(".snap") {
            sandbox.write(name, fs::read(&path).unwrap());
        }
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn name(case: &Path) -> String {
    case.strip_prefix(repository().join("fixtures")).unwrap().display().to_string()
}
