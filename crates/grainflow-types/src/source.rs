//! Where a source's bytes come from, and how they are to be read.

use std::path::PathBuf;

use crate::{Layout, Match};

/// A source that Rust reads, as opposed to a table or a query.
#[derive(Debug, Clone, PartialEq)]
pub struct SourceSpec {
    pub name: String,
    pub location: Location,
    pub format: Format,
    pub options: ReadOptions,
    pub layout: Layout,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Location {
    /// A path or a glob, as written. A relative one starts at `folder`.
    File {
        folder: PathBuf,
        pattern: String,
    },
    StandardInput,
    Url(Box<Remote>),
    /// Records written in the flow, as the text of a JSON array.
    Rows(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Csv,
    Json,
    Jsonl,
    Xml,
    Excel,
    Fixed,
    Cobol,
}

impl Format {
    /// Whether a top record is parsed whole, and its parts may come in any order.
    pub fn is_tree(self) -> bool {
        matches!(self, Format::Json | Format::Jsonl | Format::Xml)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReadOptions {
    pub encoding: Option<String>,
    /// `header: false`.
    pub headerless: bool,
    pub skip: usize,
    pub delimiter: Option<u8>,
    pub quote: Option<u8>,
    pub sheet: Option<String>,
    pub range: Option<String>,
    pub root: Option<String>,
    pub nulls: Vec<String>,
    /// A strftime pattern for every date that has none of its own.
    pub dates: Option<String>,
    pub decimal_mark: Option<char>,
    pub thousands: Option<char>,
    pub matches: Option<Match>,
    pub ignore: Vec<Match>,
    pub terminator: Option<String>,
    pub continuation: Option<String>,
    /// The copybook's text.
    pub copybook: Option<String>,
    pub framing: Framing,
    pub max_rejected: Option<u64>,
}

/// How the records of a COBOL file are told apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Framing {
    #[default]
    Fixed,
    Rdw,
    RdwLittle,
    None,
}

/// A `url` source, with its parameters and environment variables filled in.
#[derive(Clone, Default, PartialEq)]
pub struct Remote {
    pub url: String,
    /// The URL as the flow spells it, less any password: the only form that may be printed.
    pub shown: String,
    pub headers: Vec<(String, String)>,
    pub paging: Option<Paging>,
    pub mailbox: Mailbox,
    /// Given beside the URL, so that they need no percent-encoding.
    pub user: Option<String>,
    pub password: Option<String>,
    /// A PEM file of further certificate authorities to trust.
    pub ca_file: Option<PathBuf>,
    pub timeout_seconds: Option<u64>,
    pub retries: Option<u32>,
    /// The values of the environment variables used, which no output may show.
    pub secrets: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Paging {
    /// Follow the `Link` header's `rel="next"`.
    Link,
    /// Follow the URL at this path in each page.
    Next { at: String },
    /// Send the value at this path in each page as the query parameter `param`.
    Cursor { at: String, param: String },
}

/// Which attachments of a mailbox to read.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Mailbox {
    pub folder: Option<String>,
    pub sender: Option<String>,
    pub subject: Option<String>,
    /// A glob over the attachments' file names.
    pub attachment: Option<String>,
}

impl std::fmt::Debug for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Remote").field("shown", &self.shown).finish_non_exhaustive()
    }
}

impl Format {
    /// The format that a file's extension stands for, looking past `.gz`.
    pub fn of_path(path: &str) -> Option<Format> {
        let path = path.to_ascii_lowercase();
        Some(match path.strip_suffix(".gz").unwrap_or(&path).rsplit_once('.')?.1 {
            "csv" | "tsv" | "txt" => Format::Csv,
            "json" => Format::Json,
            "jsonl" | "ndjson" => Format::Jsonl,
            "xml" => Format::Xml,
            "xlsx" | "xlsm" | "xls" | "ods" => Format::Excel,
            _ => return None,
        })
    }
}
