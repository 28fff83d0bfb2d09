//! YAML and expressions in, a [`Flow`] with spans out.

mod document;
mod expr;
mod expression;
mod flow;
mod lists;
mod params;
mod parser;
mod raw;
mod source;
mod step;
mod target;
#[cfg(test)]
mod tests;
mod tokens;
mod trial;
mod types;
mod yaml;

use std::path::Path as FilePath;

pub use expr::*;
pub use flow::*;
pub use trial::{ExpectedRow, Test, Trial, parse_tests};

use crate::catalog::Catalog;
use crate::diagnostic::{Diagnostic, Files, Span};

/// What the caller says beside the flow's text.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// `--param name=value`.
    pub params: Vec<(String, String)>,
    /// `--source name=PATH`, where the path is relative to the current folder and `-` is standard input.
    pub sources: Vec<(String, String)>,
    /// No data will be read, so parameters and environment variables may lack their values.
    pub check_only: bool,
    /// The flow is run by one of its tests.
    pub trial: Option<Trial>,
}

/// Parses as much of a flow as it can, with its layout files, copybooks and subflows.
pub fn parse(
    path: &FilePath,
    text: &str,
    settings: &Settings,
    catalog: &mut dyn Catalog,
    files: &mut Files,
) -> (Flow, Vec<Diagnostic>) {
    let mut parser = parser::Parser::new(settings, catalog, files);
    let mut flow = parser.main_flow(path, text);
    if let Some(trial) = &settings.trial {
        parser.try_out(trial, &mut flow);
    }
    (flow, parser.finish())
}

/// Parses a name given outside a flow, such as `feed.items`.
pub fn parse_path(text: &str, files: &mut Files) -> Result<Path, Box<Diagnostic>> {
    let file = files.add("the command line".to_owned(), text.to_owned());
    let span = |range: std::ops::Range<usize>| Span { file, start: range.start as u32, end: range.end as u32 };
    lists::split_path(text, span)
}

/// The JSON Schema of a flow, for editors.
pub fn schema() -> serde_json::Value {
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<raw::RawFlow>().to_value()
}
