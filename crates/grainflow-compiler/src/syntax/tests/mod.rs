mod expressions;
mod limits;
mod refusals;
mod sources;

use std::path::Path as FilePath;

use grainflow_types::{Code, Failure, Layout};

use super::*;
use crate::catalog::{TableName, TableState};

/// Files by their paths, and environment variables as `$NAME`.
struct World<'a>(&'a [(&'a str, &'a str)]);

impl World<'_> {
    fn get(&self, wanted: &str) -> Option<String> {
        self.0.iter().find(|(name, _)| *name == wanted).map(|(_, text)| (*text).to_owned())
    }
}

impl Catalog for World<'_> {
    fn text(&mut self, path: &FilePath) -> Result<String, Failure> {
        self.get(&parser::tidy(path).to_string_lossy()).ok_or_else(|| Failure::new(Code::Io, "no such file"))
    }

    fn copybook(&mut self, _: &str) -> Result<Layout, Failure> {
        Ok(Layout::default())
    }

    fn environment(&mut self, name: &str) -> Option<String> {
        self.get(&format!("${name}"))
    }

    fn table(&mut self, _: &TableName) -> Result<TableState, Failure> {
        Ok(TableState::Unknown)
    }

    fn is_distributed(&mut self) -> Result<bool, Failure> {
        Ok(false)
    }
}

struct Parsed {
    flow: Flow,
    errors: Vec<Diagnostic>,
    files: Files,
}

fn parsed(text: &str) -> Parsed {
    parsed_in(text, &[], &Settings::default())
}

fn parsed_in(text: &str, world: &[(&str, &str)], settings: &Settings) -> Parsed {
    let mut files = Files::default();
    let run = || parse(FilePath::new("flows/main.flow.yaml"), text, settings, &mut World(world), &mut files);
    let (flow, errors) = stacker::grow(256 << 20, run);
    Parsed { flow, errors, files }
}

impl Parsed {
    fn drawn(&self) -> String {
        self.errors.iter().map(|error| error.render(&self.files, false) + "\n").collect()
    }

    #[track_caller]
    fn accepted(self) -> Self {
        assert!(self.errors.is_empty(), "{}", self.drawn());
        self
    }

    #[track_caller]
    fn only_error(&self) -> &Diagnostic {
        assert_eq!(self.errors.len(), 1, "{}\n{}", self.files.text(0), self.drawn());
        &self.errors[0]
    }

    /// The flow's text after the first fix of each error.
    fn mended(&self) -> String {
        let mut text = self.files.text(0).to_owned();
        for (span, replacement) in self.errors.iter().flat_map(|error| &error.helps[0].edits).rev() {
            text.replace_range(span.start as usize..span.end as usize, replacement);
        }
        text
    }
}
