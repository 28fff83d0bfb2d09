//! The options that say how a file is read. Each format takes its own, and the rest are refused.

use chrono::format::{Item, StrftimeItems};
use grainflow_types::{Format, Match, ReadOptions};

use super::Written;
use super::places::Medium;
use crate::syntax::parser::{Parser, syntax};
use crate::syntax::yaml::{Node, Text};

impl Parser<'_> {
    /// Without a `format`, which only the run will know, every option is taken.
    pub(super) fn read_options(&mut self, written: &Written<'_>, format: Option<Format>) -> (ReadOptions, Medium) {
        use Format::*;
        let Written { raw, keys, .. } = written;
        let is = |formats: &[Format]| format.is_none_or(|format| formats.contains(&format));
        let mut options = self.value_options(written);
        if format != Some(Excel) && keys.place(&raw.rows).is_none() {
            options.encoding = self.value(keys, &raw.encoding);
        }
        if is(&[Csv, Excel]) {
            options.headerless = self.value(keys, &raw.header) == Some(false);
        }
        if is(&[Csv, Excel, Fixed]) {
            options.skip = self.value(keys, &raw.skip).unwrap_or(0) as usize;
        }
        if is(&[Csv]) {
            options.delimiter = keys.take(&raw.delimiter).and_then(|node| self.separator(node));
            options.quote = keys.take(&raw.quote).and_then(|node| self.separator(node));
            if let Some(key) = keys.place(&raw.delimiter).filter(|_| options.delimiter == options.quote.or(Some(b'"')))
            {
                self.report(syntax("the delimiter and the quote must differ").label(key, ""));
            }
        }
        if is(&[Excel]) {
            options.sheet = self.value(keys, &raw.sheet);
            options.range = keys.take(&raw.range).and_then(|node| self.cell_range(node));
        }
        let medium = Medium::of(format, options.headerless);
        if is(&[Json, Jsonl, Xml]) {
            options.root = keys.take(&raw.root).and_then(|node| self.place(node, medium));
        }
        if medium.takes_match() {
            options.matches = keys.take(&raw.matches).and_then(|node| self.matching(node, medium));
        }
        if medium.has_lines() || is(&[Cobol]) {
            let ignore = keys.take(&raw.ignore).map_or(&[][..], Node::items);
            options.ignore = ignore.iter().filter_map(|node| self.matching(node, medium)).collect();
        }
        if is(&[Csv, Fixed]) {
            options.terminator = self.value(keys, &raw.terminator);
            options.continuation =
                keys.take(&raw.continuation).and_then(|node| self.regex(node)).map(|(regex, _)| regex);
        }
        if format == Some(Cobol) {
            options.framing = self.value(keys, &raw.framing).map(Into::into).unwrap_or_default();
            let copybook = self
                .required(keys, &raw.copybook, written.name.span, "copybook: record.cob")
                .and_then(|node| self.load(node));
            options.copybook = copybook.map(|(_, file)| self.files.text(file).to_owned());
        }
        (options, medium)
    }

    /// The options that every format takes.
    fn value_options(&mut self, Written { raw, keys, .. }: &Written<'_>) -> ReadOptions {
        let nulls = keys.take(&raw.nulls).map_or(&[][..], Node::items);
        let (decimal_mark, thousands) = (self.option(keys, &raw.decimal_mark), self.option(keys, &raw.thousands));
        for mark in decimal_mark
            .iter()
            .chain(&thousands)
            .filter(|mark| mark.value.is_ascii_digit() || "+-".contains(mark.value))
        {
            self.report(syntax("a digit or a sign cannot divide a number").label(mark.span, ""));
        }
        if let Some(thousands) =
            thousands.as_ref().filter(|mark| Some(mark.value) == decimal_mark.as_ref().map(|mark| mark.value))
        {
            self.report(syntax("`thousands` and `decimal_mark` must differ").label(thousands.span, ""));
        }
        ReadOptions {
            nulls: nulls.iter().filter_map(|node| self.text(node).map(str::to_owned)).collect(),
            dates: keys.take(&raw.dates).and_then(|node| self.date_pattern(node)),
            decimal_mark: decimal_mark.map(|mark| mark.value),
            thousands: thousands.map(|mark| mark.value),
            max_rejected: self.value(keys, &raw.max_rejected),
            ..ReadOptions::default()
        }
    }

    fn separator(&mut self, node: &Node) -> Option<u8> {
        match self.text(node)?.as_bytes() {
            b"\\t" | b"tab" => Some(b'\t'),
            [byte] if !b"\r\n".contains(byte) => Some(*byte),
            _ => self.fail(
                syntax("this takes one ASCII character")
                    .label(node.span, "")
                    .help("put it in quotes, as in `\";\"` or `\"\\t\"`"),
            ),
        }
    }

    fn cell_range(&mut self, node: &Node) -> Option<String> {
        let range = self.text(node)?;
        let is_cell = |cell: &str| {
            let cell = cell.replace('$', "");
            let row = cell.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
            cell.len() - row.len() <= 3 && (row.is_empty() || row.parse::<u32>().is_ok_and(|row| row > 0))
        };
        if range.splitn(2, ':').all(is_cell) {
            return Some(range.to_owned());
        }
        self.fail(
            syntax("this is not a range of cells")
                .label(node.span, "")
                .help("write it as in `A5:F20`, or `A5:F` to read to the last row"),
        )
    }

    pub(super) fn date_pattern(&mut self, node: &Node) -> Option<String> {
        let pattern = self.text(node)?;
        if pattern.contains('%') && StrftimeItems::new(pattern).all(|item| item != Item::Error) {
            return Some(pattern.to_owned());
        }
        let error = syntax("this is not a strftime pattern").label(node.span, "");
        self.fail(error.help("write it as in \"%d/%m/%Y\" or \"%Y%m%d %H:%M:%S\""))
    }

    /// A regular expression, and the number of its groups.
    pub(super) fn regex(&mut self, node: &Node) -> Option<(String, usize)> {
        let pattern = self.text(node)?;
        let (why, place) = match regex_syntax::parse(pattern) {
            Ok(regex) => return Some((pattern.to_owned(), regex.properties().explicit_captures_len())),
            Err(regex_syntax::Error::Parse(error)) => {
                (error.kind().to_string(), error.span().start.offset..error.span().end.offset)
            }
            Err(regex_syntax::Error::Translate(error)) => {
                (error.kind().to_string(), error.span().start.offset..error.span().end.offset)
            }
            Err(other) => (other.to_string(), 0..pattern.len()),
        };
        let error = syntax("this is not a valid regular expression").label(Text::of(node, self.files).span(place), why);
        self.settle(node, Err(error.help("a backslash makes a sign such as `(` or `*` stand for itself").into()))
    }

    pub(super) fn matching(&mut self, node: &Node, medium: Medium) -> Option<Match> {
        if medium.has_lines() && !node.is_map() {
            return self.regex(node).map(|(regex, _)| Match::Line(regex));
        }
        if !node.is_map() {
            let error =
                syntax(format!("in {}, a match maps paths to regular expressions", medium.name())).label(node.span, "");
            return self.fail(error.help("write it as in `{kind: ^order$}`"));
        }
        self.refuse_empty(node);
        let entries = self.entries(node, "a match")?.into_iter();
        Some(Match::Places(
            entries
                .filter_map(|(place, regex)| self.place(place, medium).zip(self.regex(regex).map(|(regex, _)| regex)))
                .collect(),
        ))
    }
}

pub fn home_of(option: &str) -> Option<&'static str> {
    Some(match option {
        "header" => "`header` goes with CSV and Excel",
        "skip" => "`skip` goes with CSV, Excel and fixed-width files",
        "delimiter" | "quote" => "it goes with `format: csv`",
        "sheet" | "range" => "it goes with `format: excel`",
        "root" => "`root` goes with JSON and XML",
        "ignore" | "terminator" | "continuation" => {
            "it goes with CSV and fixed-width files; to drop records, use `match` or a `filter` step"
        }
        "framing" | "copybook" => "it goes with `format: cobol`",
        "headers" | "paging" => "it goes with a `url` that starts with http or https",
        "folder" | "sender" | "subject" | "attachment" => "it goes with a `url` that starts with imap or imaps",
        "user" | "password" | "ca_file" | "timeout" | "retries" => "it goes with `url`",
        _ => return None,
    })
}
