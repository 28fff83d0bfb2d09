//! Reads COBOL data files by their copybook.

use grainflow_types::{Code, Failure, Layout, SourceSpec};

use crate::input::Input;
use crate::records::Records;

/// The layout that a copybook's text declares.
pub fn copybook_layout(_text: &str) -> Result<Layout, Failure> {
    Err(Failure::new(Code::Syntax, "this build reads no copybooks"))
}

pub fn read(_source: &SourceSpec, input: Input<'_>, _records: &mut Records<'_>) -> Result<(), Failure> {
    Err(Failure::new(Code::Io, format!("cannot read {}: this build reads no COBOL", input.name)))
}
