//! Works out a layout that reads all of a file, from a scan of all of it.

mod cobol;
mod column;
mod header;
mod numbers;
mod rows;
mod survey;
mod tree;

use std::path::{Path, PathBuf};

use grainflow_types::{Code, Failure, Format, Layout, Location, ReadOptions, Scalar, SourceSpec, Type};

#[cfg(feature = "http")]
pub(crate) use tree::paths_in;

/// A source that reads a file, or one sheet or record type of it.
#[derive(Debug)]
pub struct Inferred {
    pub format: Format,
    pub options: ReadOptions,
    /// The sheet or the record type, where the file has several.
    pub part: Option<String>,
    pub fields: Vec<Found>,
    pub records: u64,
    /// Some records cannot be read, so the flow must set them aside.
    pub has_misfits: bool,
    /// What the reader of the flow should know, in sentences.
    pub notes: Vec<String>,
}

/// A field.
#[derive(Debug)]
pub struct Found {
    /// What the file calls it, which may be no fit name.
    pub name: String,
    pub at: String,
    /// Some records lack it.
    pub optional: bool,
    pub note: Option<String>,
    pub kind: FoundKind,
}

#[derive(Debug)]
pub enum FoundKind {
    Value {
        scalar: Scalar,
        /// It looks like a key, and no two records share a value or lack one.
        likely_key: bool,
    },
    One(Vec<Found>),
    Many(Vec<Found>),
}

/// Scans a file. `options` gives its `encoding`, if known, and the `copybook` of COBOL data, which may come alone.
pub fn infer(file: Option<&Path>, format: Format, options: ReadOptions) -> Result<Vec<Inferred>, Failure> {
    let path = file.unwrap_or(Path::new("the copybook"));
    let name = path.to_string_lossy().into_owned();
    let location = match file.map(Path::metadata) {
        Some(Ok(found)) if found.is_file() => Location::File { folder: PathBuf::new(), pattern: name },
        Some(Ok(_)) => return Err(Failure::new(Code::Io, format!("{name} is not a plain file"))),
        Some(Err(error)) => return Err(crate::input::unreadable(&name, error)),
        None => Location::Rows(String::new()),
    };
    let source = SourceSpec { name: "the file".into(), location, format, options, layout: Layout::default() };
    let mut inferred = match format {
        Format::Csv => vec![rows::csv(&source)?],
        Format::Excel => rows::workbook(&source)?,
        // JSON Lines is often saved as .json.
        Format::Json => vec![tree::infer(&source, path).or_else(|failure| {
            tree::infer(&SourceSpec { format: Format::Jsonl, ..source.clone() }, path).or(Err(failure))
        })?],
        Format::Jsonl | Format::Xml => vec![tree::infer(&source, path)?],
        Format::Cobol => cobol::infer(&source)?,
        Format::Fixed => {
            return Err(Failure::new(Code::BadShape, "a fixed-width file does not say where its fields lie")
                .help("write its `fields` from its specification, as in `amount: integer at 30-39`"));
        }
    };
    inferred.retain(|inferred| !inferred.fields.is_empty());
    if inferred.is_empty() {
        return Err(Failure::new(Code::BadShape, format!("{} holds no field to load", path.display()))
            .help("start from a file that has records in it"));
    }
    Ok(inferred)
}

impl Inferred {
    fn of(source: &SourceSpec, fields: Vec<Found>, records: u64) -> Inferred {
        let (format, options) = (source.format, source.options.clone());
        Inferred { format, options, part: None, fields, records, has_misfits: false, notes: Vec::new() }
    }
}

impl Found {
    fn new(name: &str, at: &str, kind: FoundKind) -> Found {
        Found { name: name.to_owned(), at: at.to_owned(), optional: false, note: None, kind }
    }

    fn of_type(name: &str, at: &str, ty: Type) -> Found {
        Found::new(name, at, FoundKind::Value { scalar: Scalar::of(ty), likely_key: false })
    }
}

fn not_text(place: String) -> Failure {
    Failure::new(Code::BadValue, "the file holds bytes that are not text in its encoding")
        .at(place)
        .help("name the encoding, as in `--encoding windows-1252`; the default is UTF-8")
}
