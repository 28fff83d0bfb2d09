//! The sizes past which input is refused.

use grainflow_types::{Code, Failure};

const MIB: usize = 1 << 20;

/// The text of one record.
pub const RECORD_BYTES: usize = 128 * MIB;
/// The values, objects and elements in one JSON or XML record, and the cells in one row.
pub const RECORD_ITEMS: usize = 16_000_000;
/// Levels of nesting in JSON and XML.
pub const DEPTH: usize = 512;
/// How far into a CSV file its header is looked for.
pub const HEADER_SEARCH_BYTES: usize = MIB;
/// How many rows of a sheet its header is looked for in.
pub const HEADER_SEARCH_ROWS: u64 = 1000;
pub const SHEET_COLUMNS: usize = 16_384;
/// The text that an XML document's own entities may add, beyond ten times the document's size.
pub const ENTITY_BYTES: usize = 8 * MIB;
/// A workbook, which is held in memory.
pub const WORKBOOK_BYTES: usize = 512 * MIB;
/// A workbook may unpack to this many times its size, or to `UNPACKED_BYTES` if that is more.
pub const UNPACKED_RATIO: u64 = 100;
pub const UNPACKED_BYTES: u64 = 128 * MIB as u64;

pub fn record_too_large() -> Failure {
    let limit = format!("{} MiB or {} million values", RECORD_BYTES / MIB, RECORD_ITEMS / 1_000_000);
    Failure::new(Code::TooLarge, format!("a record is larger than {limit}"))
        .help("in JSON or XML, let `root` name the repeating records; in CSV, look for a quote that is never closed")
}

pub fn too_deep() -> Failure {
    Failure::new(Code::TooLarge, format!("the document is nested more than {DEPTH} levels deep"))
}
