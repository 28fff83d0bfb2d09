//! Answers the compiler's questions from the file system, the environment and the database.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use grainflow_compiler::Catalog;
use grainflow_compiler::catalog::{TableName, TableState};
use grainflow_engine::Transaction;
use grainflow_types::{Code, Failure, Layout};

/// Far past any flow, and short of what would fill memory.
const MAX_TEXT_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub(crate) struct World<'a> {
    pub database: Option<&'a mut Transaction>,
    /// The database's first failure, which is no fault of the flow.
    pub failure: Option<Failure>,
}

impl Catalog for World<'_> {
    fn text(&mut self, path: &Path) -> Result<String, Failure> {
        read_text(path)
    }

    fn copybook(&mut self, text: &str) -> Result<Layout, Failure> {
        grainflow_formats::copybook_layout(text)
    }

    fn environment(&mut self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }

    fn table(&mut self, name: &TableName) -> Result<TableState, Failure> {
        self.ask(TableState::Unknown, |database| database.table(name))
    }

    fn is_distributed(&mut self) -> Result<bool, Failure> {
        self.ask(false, Transaction::is_distributed)
    }
}

impl World<'_> {
    fn ask<T>(
        &mut self,
        unknown: T,
        question: impl FnOnce(&mut Transaction) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let answer = self.database.as_deref_mut().map_or(Ok(unknown), question);
        answer.inspect_err(|failure| self.failure = self.failure.take().or(Some(failure.clone())))
    }
}

/// A file in UTF-8, or in what its byte order mark says.
pub(crate) fn read_text(path: &Path) -> Result<String, Failure> {
    let name = path.display();
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)).map_err(|error| {
        Failure::new(Code::Io, format!("cannot read {name}: {error}"))
            .help("check the path with its ending, such as `.flow.yaml`, and that the file may be read")
    })?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        let failure = Failure::new(Code::TooLarge, format!("{name} is larger than {} MB", MAX_TEXT_BYTES >> 20));
        return Err(failure.help("keep data in a file of its own, and name that file in a source"));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, _, true) => {
            let line = text.split('\u{fffd}').next().unwrap_or("").matches('\n').count() + 1;
            let failure = Failure::new(Code::Syntax, format!("{name} is not UTF-8 text"));
            Err(failure.at(format!("{name}:{line}")).help("save it as UTF-8"))
        }
    }
}
