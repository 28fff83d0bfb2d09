//! Every flow in the README and the manual is compiled, and run if its page holds all that it reads.
//!
//! | Fence | Meaning |
//! | --- | --- |
//! | `yaml` | A flow that passes. |
//! | `yaml refused=CODE` | A flow that `check` refuses, or whose run stops, with this code. |
//! | `yaml fragment` | A mere piece. |
//! | `ANY file=NAME` | A file for the later flows of the page. A flow is also tested, and a test file is run. |
//! | `sql setup` | Statements for the database of the next flow. |

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{FLOW, Sandbox, repository};

struct Block {
    line: usize,
    words: Vec<String>,
    text: String,
}

#[test]
fn every_flow_in_the_docs_does_what_its_fence_says() {
    let (mut flows, mut failed) = (0, Vec::new());
    for page in pages(&repository().join("docs")).into_iter().chain([repository().join("README.md")]) {
        let blocks = blocks(&fs::read_to_string(&page).unwrap_or_default());
        for (place, block) in blocks.iter().enumerate().filter(|(_, block)| block.is_flow() || block.is_tests()) {
            flows += 1;
            if catch_unwind(AssertUnwindSafe(|| try_out(block, &blocks[..place]))).is_err() {
                failed.push(format!("{}:{}", page.strip_prefix(repository()).unwrap().display(), block.line));
                eprintln!("^ in {}\n", failed[failed.len() - 1]);
            }
        }
    }
    assert!(flows > 0 && failed.is_empty(), "{} of {flows} flows failed: {failed:#?}", failed.len());
}

fn try_out(block: &Block, earlier: &[Block]) {
    let setup: Vec<_> =
        earlier.iter().rev().take_while(|block| !block.is_flow()).filter(|block| block.has("setup")).collect();
    for sandbox in Sandbox::both() {
        for (name, text) in earlier.iter().chain([block]).filter_map(|block| Some((block.value("file")?, &block.text)))
        {
            sandbox.write(name, text);
        }
        if let Some(tests) = block.value("file").filter(|_| block.is_tests()) {
            sandbox.grainflow(&["test", tests, "--update", "--db", &sandbox.db]).succeeds();
            continue;
        }
        setup.iter().rev().for_each(|statements| sandbox.execute(&statements.text));
        sandbox.flow(&block.text);
        let database = if setup.is_empty() { Vec::new() } else { vec!["--db", &sandbox.db] };
        let mut outcome = sandbox.grainflow(&[&["check", FLOW], &database[..]].concat());
        if outcome.status == Some(0) {
            outcome = match stands_alone(&block.text, &sandbox, !setup.is_empty()) {
                true => sandbox.run(&[]),
                // Taking snapshots compiles it in both dialects, and needs no parameter's value.
                false => sandbox.grainflow(&["test", FLOW, "--update"]),
            };
        }
        match block.value("refused") {
            Some(code) => assert_ne!(outcome.mentions(&format!("error[{code}]")).status, Some(0)),
            None => drop(outcome.succeeds()),
        }
    }
}

/// Whether the page holds all that the flow reads. A flow with a `url` is never run.
fn stands_alone(text: &str, sandbox: &Sandbox, has_tables: bool) -> bool {
    let flow: Value = serde_saphyr::from_str(text).unwrap();
    let entries =
        |key: &str| flow[key].as_object().into_iter().flat_map(|entries| entries.values()).collect::<Vec<_>>();
    let is_there = |source: &&Value| match source["file"].as_str() {
        Some(file) => sandbox.path(file).exists(),
        None => source.get("rows").is_some() || has_tables && source.get("url").is_none(),
    };
    entries("sources").iter().all(is_there) && entries("params").iter().all(|param| param.get("default").is_some())
}

impl Block {
    fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    fn value(&self, key: &str) -> Option<&str> {
        self.words.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
    }

    fn is_flow(&self) -> bool {
        self.has("yaml") && !self.has("fragment") && self.value("file").is_none_or(|name| name.ends_with(".flow.yaml"))
    }

    fn is_tests(&self) -> bool {
        self.value("file").is_some_and(|name| name.ends_with(".test.yaml"))
    }
}

fn blocks(page: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut lines = (1..).zip(page.lines());
    while let Some((line, opening)) = lines.find(|(_, line)| line.trim_start().starts_with("```")) {
        let indent = opening.len() - opening.trim_start().len();
        let fence = &opening[..opening.rfind('`').unwrap() + 1];
        let body = lines.by_ref().take_while(|(_, line)| line.trim_end() != fence);
        let text = body.map(|(_, line)| format!("{}\n", line.get(indent..).unwrap_or(""))).collect();
        blocks.push(Block {
            line,
            words: opening[fence.len()..].split_whitespace().map(str::to_owned).collect(),
            text,
        });
    }
    blocks
}

fn pages(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { pages(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}
