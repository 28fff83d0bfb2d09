//! YAML and expressions in, a [`Flow`] with spans out.

mod expr;
mod flow;

use std::path::Path as FilePath;

pub use expr::*;
pub use flow::*;

use crate::catalog::Catalog;
use crate::diagnostic::{Diagnostic, Files};

/// What the caller says beside the flow's text.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// `--param name=value`.
    pub params: Vec<(String, String)>,
    /// `--source name=PATH`, where the path is relative to the current folder and `-` is standard input.
    pub sources: Vec<(String, String)>,
    /// No data will be read, so parameters and environment variables may lack their values.
    pub check_only: bool,
}

/// Parses as much of a flow as it can, with its layout files, copybooks and subflows.
pub fn parse(
    _path: &FilePath,
    _text: &str,
    _settings: &Settings,
    _catalog: &mut dyn Catalog,
    _files: &mut Files,
) -> (Flow, Vec<Diagnostic>) {
    todo!()
}

/// Parses a name given outside a flow, such as `feed.items`.
pub fn parse_path(_text: &str, _files: &mut Files) -> Result<Path, Box<Diagnostic>> {
    todo!()
}
