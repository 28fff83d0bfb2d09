//! The keys of a source and of its layout.

use grainflow_types::{Format, Framing};
use schemars::JsonSchema;
use serde::Deserialize;

use super::forms::{Either, List, Map, Matching, Scalar, TypeOr};
use crate::syntax::yaml::Key;

/// Where records come from, and their layout.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Source")]
pub struct RawSource {
    /// A path or a glob, relative to the flow. `.gz` is unpacked.
    pub file: Key<String>,
    /// An `http(s)`, `ftp(s)` or `imap(s)` URL.
    pub url: Key<String>,
    /// A table or view in the run's database, as `name` or `schema.name`.
    pub table: Key<String>,
    /// One read-only SELECT, or one for each engine.
    pub query: Key<Either<String, RawQuery>>,
    /// Records written in the flow, read like JSON.
    pub rows: Key<List<Map<serde_json::Value>>>,
    /// The layout, or the path of a YAML file that holds it.
    pub fields: Key<RawLayout>,
    /// Fields that are never NULL and tell the records apart. The run verifies it.
    pub key: Key<List<String>>,
    /// Values that a flat source repeats in each group, as an order's total on its lines.
    pub repeats: Key<List<RawRepeats>>,
    /// By default the extension says.
    pub format: Key<Format>,
    /// A WHATWG label, such as `windows-1252`. By default UTF-8, or cp037 for COBOL.
    pub encoding: Key<String>,
    /// `false` if the file has no header row.
    pub header: Key<bool>,
    /// Lines to skip at the top.
    pub skip: Key<u32>,
    /// The character between the values. By default the header shows it.
    pub delimiter: Key<String>,
    /// The character around quoted values. By default `"`.
    pub quote: Key<String>,
    /// The workbook's sheet, by name.
    pub sheet: Key<String>,
    /// The cells to read, with the header, as in `A5:F`.
    pub range: Key<String>,
    /// The path of the records in JSON or XML, as in `data/orders`.
    pub root: Key<String>,
    /// Texts that stand for NULL.
    pub nulls: Key<List<Scalar>>,
    /// A strftime pattern for the dates, as in `%d/%m/%Y`.
    pub dates: Key<String>,
    /// The character before the decimals.
    pub decimal_mark: Key<char>,
    /// The character between groups of digits.
    pub thousands: Key<char>,
    /// The lines or elements that are top records: a regular expression, or one for each column or path.
    #[serde(rename = "match")]
    pub matches: Key<Matching>,
    /// Lines to leave out, each written like `match`.
    pub ignore: Key<List<Matching>>,
    /// A text that is dropped from the end of each line.
    pub terminator: Key<String>,
    /// A regular expression for lines that continue the one before.
    pub continuation: Key<String>,
    /// The path of the COBOL copybook.
    pub copybook: Key<String>,
    /// How COBOL records are told apart.
    pub framing: Key<RawFraming>,
    /// More rejected records than this stop the run.
    pub max_rejected: Key<u64>,
    /// HTTP headers to send. Take secrets from `${env.NAME}`.
    pub headers: Key<Map<Scalar>>,
    /// How to find the next page: `link`, `{next: PATH}` or `{cursor: PATH, param: NAME}`.
    pub paging: Key<Either<String, RawPaging>>,
    /// The user name for the URL.
    pub user: Key<String>,
    /// The password for the URL. Take it from `${env.NAME}`.
    pub password: Key<String>,
    /// A PEM file of further certificate authorities to trust.
    pub ca_file: Key<String>,
    /// Seconds to wait for the server.
    pub timeout: Key<u32>,
    /// How often to try again after a passing failure.
    pub retries: Key<u32>,
    /// The mailbox's folder.
    pub folder: Key<String>,
    /// Only messages from this sender.
    pub sender: Key<String>,
    /// Only messages with this in their subject.
    pub subject: Key<String>,
    /// A glob over the attachments' file names.
    pub attachment: Key<String>,
}

type RawLayout = Either<String, Map<TypeOr<RawField>>>;

/// A value, a single instance or a collection. A value may be just `TYPE [not null | optional] [implied N] [at PLACE]`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Field")]
pub struct RawField {
    /// text, integer, decimal(p,s), float, boolean, date, timestamp, timestamptz or json; `not null` may follow.
    #[serde(rename = "type")]
    pub ty: Key<String>,
    /// The fields of a single instance: at most one per parent.
    pub one: Key<RawLayout>,
    /// The fields of a collection, or the type of a list of plain values.
    pub many: Key<RawLayout>,
    /// Where it lies: a header name, a column number, a path, or characters such as `30-39`.
    pub at: Key<Scalar>,
    /// The file may lack it.
    pub optional: Key<bool>,
    /// A strftime pattern, as in `%d/%m/%Y`.
    pub format: Key<String>,
    /// Decimal places that the digits leave out.
    pub implied: Key<u32>,
    /// The fields that tell a collection's records apart within their parent.
    pub key: Key<List<String>>,
    /// The lines or elements that it takes: a regular expression, or one for each column or path.
    #[serde(rename = "match")]
    pub matches: Key<Matching>,
    /// A regular expression whose matches in the parent's line are the records, and whose groups are the columns.
    pub pattern: Key<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Repeats")]
pub struct RawRepeats {
    /// The fields that make a group.
    pub per: Key<List<String>>,
    /// The fields that are the same throughout a group.
    pub fields: Key<List<String>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Query")]
pub struct RawQuery {
    /// The SELECT for SQLite.
    pub sqlite: Key<String>,
    /// The SELECT for Postgres.
    pub postgres: Key<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Paging")]
pub struct RawPaging {
    /// The path, in each page, of the next page's URL.
    pub next: Key<String>,
    /// The path, in each page, of the next page's cursor.
    pub cursor: Key<String>,
    /// The query parameter that carries the cursor.
    pub param: Key<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "Framing")]
pub enum RawFraming {
    /// Each record has the copybook's greatest size.
    Fixed,
    /// Four bytes lead each record: a big-endian length in the first two, counting these four.
    Rdw,
    /// Four bytes lead each record: a little-endian length in the last two, not counting them.
    RdwLittle,
    /// Each record is as long as its counts make it.
    None,
}

impl From<RawFraming> for Framing {
    fn from(framing: RawFraming) -> Framing {
        match framing {
            RawFraming::Fixed => Framing::Fixed,
            RawFraming::Rdw => Framing::Rdw,
            RawFraming::RdwLittle => Framing::RdwLittle,
            RawFraming::None => Framing::None,
        }
    }
}
