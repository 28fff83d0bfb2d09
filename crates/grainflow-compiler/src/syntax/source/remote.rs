//! A `url` source: its address with the values filled in, and the options of its protocol.

use grainflow_types::{Format, Location, Mailbox, Paging, Remote};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::places::Medium;
use super::{Implied, Written};
use crate::diagnostic::mask_url;
use crate::syntax::params::Piece;
use crate::syntax::parser::{Parser, syntax};
use crate::syntax::raw::RawPaging;
use crate::syntax::yaml::Node;

const IN_VALUE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_HOST: &AsciiSet = &IN_VALUE.remove(b':').remove(b'[').remove(b']');

impl Parser<'_> {
    pub(super) fn remote(&mut self, written: &Written<'_>, node: &Node) -> Option<(Location, Implied)> {
        let Written { raw, keys, .. } = written;
        let pieces = self.pieces(node, written.is_read())?;
        let mut remote = Remote { shown: mask_url(node.scalar()?), ..Remote::default() };
        remote.url = fill_url(&pieces, &mut remote.secrets);
        let scheme = remote.url.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
        let protocol = scheme.as_deref().map(|scheme| scheme.strip_suffix('s').unwrap_or(scheme));
        let is_open = pieces.first().is_some_and(Piece::is_unknown);
        if !is_open && !matches!(protocol, Some("http" | "ftp" | "imap")) {
            let error = syntax("a URL starts with http://, https://, ftp://, ftps://, imap:// or imaps://")
                .label(node.span, "");
            return self.fail(error.help("a file on this machine is read with `file`"));
        }
        remote.user = keys.take(&raw.user).and_then(|node| self.one_line(written, node, &mut remote.secrets));
        remote.password = keys.take(&raw.password).and_then(|node| self.one_line(written, node, &mut remote.secrets));
        let ca_file = keys.take(&raw.ca_file).and_then(|node| self.pieces(node, written.is_read()));
        remote.ca_file = ca_file.map(|path| self.folder().join(Piece::join(&path)));
        if let Some(timeout) = self.option(keys, &raw.timeout) {
            if timeout.value == 0 {
                self.report(syntax("`timeout` takes a number of seconds, from 1").label(timeout.span, ""));
            }
            remote.timeout_seconds = Some(timeout.value.into());
        }
        remote.retries = self.value(keys, &raw.retries);
        if is_open || protocol == Some("http") {
            self.headers(written, &mut remote);
            remote.paging = keys.take(&raw.paging).and_then(|node| self.paging(node));
        }
        if is_open || protocol == Some("imap") {
            let mut text = |key| keys.take(key).and_then(|node| self.one_line(written, node, &mut Vec::new()));
            remote.mailbox = Mailbox {
                folder: text(&raw.folder),
                sender: text(&raw.sender),
                subject: text(&raw.subject),
                attachment: text(&raw.attachment),
            };
        }
        // Over FTP, `?` is a wildcard.
        let path = remote
            .url
            .split(|mark| "?#".contains(mark) && protocol != Some("ftp"))
            .next()
            .and_then(|url| url.splitn(4, '/').nth(3));
        let implied = match remote.mailbox.attachment.as_deref().or(path).and_then(Format::of_path) {
            Some(format) => Implied::Format(format),
            None if pieces.iter().any(Piece::is_unknown) => Implied::Later,
            // An address without an extension is an API's.
            None if protocol == Some("http") => Implied::Format(Format::Json),
            None => Implied::Nothing(node.span),
        };
        remote.secrets.retain(|secret| !secret.is_empty());
        Some((Location::Url(Box::new(remote)), implied))
    }

    /// A text that is sent to the server, where a line end would start a header or a command.
    fn one_line(&mut self, written: &Written<'_>, node: &Node, secrets: &mut Vec<String>) -> Option<String> {
        let pieces = self.pieces(node, written.is_read())?;
        secrets.extend(
            pieces.iter().filter(|piece| matches!(piece, Piece::Environment(_))).map(|piece| piece.text().to_owned()),
        );
        let text = Piece::join(&pieces);
        if text.contains(['\r', '\n', '\0']) {
            let error = syntax("this value holds a line end").label(node.span, "");
            return self.fail(error.help("remove it, also from the end of a parameter or an environment variable"));
        }
        Some(text)
    }

    fn headers(&mut self, written: &Written<'_>, remote: &mut Remote) {
        let node = written.keys.take(&written.raw.headers);
        for (key, value) in node.and_then(|node| self.entries(node, "`headers`")).unwrap_or_default() {
            let name = key.scalar().unwrap_or("");
            if name.is_empty()
                || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
            {
                self.report(
                    syntax("this is not the name of a header")
                        .label(key.span, "")
                        .help("write it as in `Accept: text/csv`"),
                );
            }
            let value = self.one_line(written, value, &mut remote.secrets);
            remote.headers.extend(value.map(|value| (name.to_owned(), value)));
        }
    }

    fn paging(&mut self, node: &Node) -> Option<Paging> {
        if node.scalar() == Some("link") {
            return Some(Paging::Link);
        }
        if node.is_map() {
            let (raw, keys) = self.keys::<RawPaging>(node, "`paging`")?;
            match (keys.take(&raw.next), keys.take(&raw.cursor), keys.take(&raw.param)) {
                (Some(next), None, None) => return Some(Paging::Next { at: self.place(next, Medium::Json)? }),
                (None, Some(cursor), Some(param)) => {
                    return Some(Paging::Cursor {
                        at: self.place(cursor, Medium::Json)?,
                        param: self.declared(param)?.text,
                    });
                }
                _ if keys.misspelt => return None,
                _ => {}
            }
        }
        self.fail(syntax("`paging` takes `link`, `{next: PATH}` or `{cursor: PATH, param: NAME}`").label(node.span, ""))
    }

    pub(super) fn check_paging(&mut self, written: &Written<'_>, location: &Location, format: Option<Format>) {
        let reads_page = matches!(location, Location::Url(remote) if remote.paging.as_ref().is_some_and(|paging| *paging != Paging::Link));
        let has_paths = matches!(format, None | Some(Format::Json | Format::Xml));
        if let Some(key) = written.keys.place(&written.raw.paging).filter(|_| reads_page && !has_paths) {
            let error = syntax("pages of this format have no place for the next page or a cursor").label(key, "");
            self.report(error.help("use `paging: link`, or read JSON"));
        }
    }
}

/// A value at the start of a URL is a URL itself. Any other is a value, and cannot add a part to it.
fn fill_url(pieces: &[Piece], secrets: &mut Vec<String>) -> String {
    let mut url = String::new();
    for (place, piece) in pieces.iter().enumerate() {
        let filled = match piece {
            Piece::Param(value) | Piece::Environment(value) if place > 0 => {
                let is_authority = url.split_once("://").is_some_and(|(_, rest)| !rest.contains(['/', '?', '#']));
                let after = pieces[place + 1..]
                    .iter()
                    .filter(|piece| matches!(piece, Piece::Written(_)))
                    .flat_map(|piece| piece.text().chars());
                let is_host = is_authority && !after.take_while(|letter| *letter != '/').any(|letter| letter == '@');
                utf8_percent_encode(value, if is_host { IN_HOST } else { IN_VALUE }).to_string()
            }
            _ => piece.text().to_owned(),
        };
        if let Piece::Environment(value) = piece {
            secrets.extend([value.clone(), filled.clone()]);
        }
        url.push_str(&filled);
    }
    secrets.dedup();
    url
}
