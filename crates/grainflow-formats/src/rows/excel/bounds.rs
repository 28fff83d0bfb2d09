//! Refuses a small workbook that would unpack to something huge, before any of it is held in memory.

use std::io::{self, BufReader, Cursor, Read};

use grainflow_types::{Code, Failure};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use zip::ZipArchive;

use crate::limits;

/// What the workbook's reader holds for each cell, besides its text.
const CELL_BYTES: u64 = 32;

/// Damage is left for the workbook's reader to report.
pub fn check(bytes: &[u8], name: &str) -> Result<(), Failure> {
    let Ok(mut archive) = ZipArchive::new(Cursor::new(bytes)) else { return Ok(()) };
    let most = (bytes.len() as u64 * limits::UNPACKED_RATIO).max(limits::UNPACKED_BYTES);
    let too_large = || {
        Failure::new(
            Code::TooLarge,
            format!("the workbook unpacks to more than {} MiB, far beyond its size", most >> 20),
        )
        .at(name)
        .help("save the sheet as CSV")
    };
    // The sizes that an archive states need not be true.
    let mut left = most;
    for index in 0..archive.len() {
        if let Ok(part) = archive.by_index(index) {
            let mut part = part.take(left);
            let _damage = io::copy(&mut part, &mut io::sink());
            left = Some(part.limit()).filter(|&left| left > 0).ok_or_else(too_large)?;
        }
    }
    let repeated = archive.by_name("content.xml").map_or(0, bytes_of_ods_cells);
    if repeated > 4 * most { Err(too_large()) } else { Ok(()) }
}

/// An ods sheet can say that a cell or a row is repeated, and all from its first cell to its last is held.
fn bytes_of_ods_cells(content: impl Read) -> u64 {
    let (mut reader, mut buffer) = (Reader::from_reader(BufReader::new(content)), Vec::new());
    reader.config_mut().expand_empty_elements = true;
    let (mut total, mut rows, mut columns, mut row_repeats, mut repeats) = (0_u64, 0_u64, 0_u64, 1, 1);
    let (mut height, mut width) = (0_u64, 0_u64);
    loop {
        buffer.clear();
        let start = reader.buffer_position();
        let mut text = 0;
        match reader.read_event_into(&mut buffer) {
            Ok(Event::Start(tag)) => match tag.local_name().into_inner() {
                "table" => {
                    total = total.saturating_add(height.saturating_mul(width * CELL_BYTES));
                    (rows, height, width) = (0, 0, 0);
                }
                "table-row" => {
                    row_repeats = count(&tag, "table:number-rows-repeated");
                    (rows, columns) = (rows + row_repeats, 0);
                }
                "table-cell" | "covered-table-cell" => {
                    repeats = count(&tag, "table:number-columns-repeated");
                    columns = (columns + repeats).min(1 << 20);
                    if tag.contains("value") {
                        (height, width, text) = (rows, width.max(columns), tag.len() as u64);
                    }
                }
                "s" => text = count(&tag, "text:c"),
                _ => text = 1,
            },
            Ok(Event::Eof) | Err(_) => return total.saturating_add(height.saturating_mul(width * CELL_BYTES)),
            Ok(Event::End(tag)) if tag.local_name().into_inner().ends_with("table-cell") => repeats = 0,
            Ok(Event::End(_)) => {}
            Ok(_) => text = reader.buffer_position() - start,
        }
        total = total.saturating_add(text.saturating_mul(repeats * row_repeats));
    }
}

fn count(tag: &BytesStart<'_>, attribute: &str) -> u64 {
    let stated = tag.try_get_attribute(attribute).ok().flatten().and_then(|found| found.value.parse::<u64>().ok());
    stated.unwrap_or(1).min(1 << 20)
}
