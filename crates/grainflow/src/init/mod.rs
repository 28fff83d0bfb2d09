//! A first flow, worked out from files or from tables.

mod files;
mod layout;
mod names;
mod tables;
mod targets;
mod yaml;

use std::path::{Path, PathBuf};

use grainflow_engine::Address;
use grainflow_types::Format;

use crate::Error;
use names::Names;
use yaml::Block;

/// What a first flow is to read.
#[derive(Debug, Clone, Default)]
pub struct Init {
    /// Data files, and any copybooks that describe them.
    pub files: Vec<PathBuf>,
    /// By default, each file's extension says.
    pub format: Option<Format>,
    pub encoding: Option<String>,
    /// For a copybook that lacks a usual extension. Every file is then COBOL data.
    pub copybook: Option<PathBuf>,
    pub tables: Option<(Address, Vec<String>)>,
}

/// A flow as it is being written.
#[derive(Default)]
struct Draft {
    sources: Block,
    steps: Block,
    targets: Block,
    /// Of sources and steps.
    sets: Names,
    target_names: Names,
}

impl Init {
    /// Scans all of each file, and gives the text of a flow that loads them. Its paths start at `folder`.
    pub fn flow(&self, folder: &Path) -> Result<String, Error> {
        let mut draft = Draft::default();
        if let Some((database, names)) = &self.tables {
            tables::add(database, names, &mut draft)?;
        }
        files::add(self, folder, &mut draft)?;
        let sections = [("sources", draft.sources), ("steps", draft.steps), ("targets", draft.targets)];
        let filled = sections.into_iter().filter(|(_, block)| !block.is_empty());
        Ok(filled.map(|(name, block)| Block::default().nest(name, block).to_string()).collect::<Vec<_>>().join("\n"))
    }
}
