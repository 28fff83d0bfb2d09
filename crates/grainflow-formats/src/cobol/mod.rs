//! Reads COBOL data files by their copybook.

pub(crate) mod charset;
pub(crate) mod copybook;
mod ebcdic;
pub(crate) mod framing;
mod number;
mod placement;
mod record;
mod routes;
#[cfg(test)]
mod tests;
pub(crate) mod trial;

use grainflow_types::{Code, Failure, Layout, SourceSpec};

use crate::input::Input;
use crate::records::{Records, TOP, Taker};
use charset::Charset;
use copybook::Copybook;
use framing::Frames;
use record::Record;
use routes::Routes;

/// The layout that a copybook's text declares.
pub fn copybook_layout(text: &str) -> Result<Layout, Failure> {
    Copybook::parse(text).map(|copybook| copybook.layout(copybook.record))
}

pub fn read(source: &SourceSpec, input: Input<'_>, records: &mut Records<'_>) -> Result<(), Failure> {
    let missing = || Failure::new(Code::Syntax, format!("`{}` is COBOL data, and needs a `copybook`", source.name));
    let copybook = Copybook::parse(source.options.copybook.as_deref().ok_or_else(missing)?)?;
    let charset = Charset::named(source.options.encoding.as_deref())?;
    let routes = Routes::new(&copybook, &charset, records.shape)?;
    let mut frames = Frames::new(input, source.options.framing, &copybook, &charset);
    let mut text = String::new();
    while let Some((number, bytes)) = frames.next()? {
        let (placed, _) = placement::place(&copybook, &charset, bytes);
        let mut record = Record::new(&copybook, &charset, bytes, placed.spot(), &mut text);
        let taker = routes.types.taker(|route, regex| record.matches(route, regex));
        let is_stray = match taker {
            Taker::Ignored => continue,
            Taker::Node(node) => node != TOP && !records.is_open(records.shape.nodes[node].parent),
            Taker::Nobody => true,
        };
        let raw = if is_stray || records.wants_raw() { charset.show(bytes) } else { String::new() };
        let Some(node) = records.open_line(taker, number, &raw)? else { continue };
        if !charset.trim(bytes.get(copybook.size()..).unwrap_or_default()).is_empty() {
            let message = format!("the record has {} bytes, but the copybook only {}", bytes.len(), copybook.size());
            records.refuse(Failure::new(Code::BadShape, message).help(
                "check `framing`, and that the file has no block descriptor words; end the copybook with a FILLER for the rest",
            ))?;
        }
        record.give(&routes, node, records)?;
    }
    Ok(())
}
