//! Fetches a `url` source. Each file or page is stored whole before it is read, so that a broken
//! transfer can be tried again, and never passes for a short file.

#[cfg(feature = "ftp")]
mod ftp;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "imap")]
mod imap;
#[cfg(feature = "network")]
mod retry;
#[cfg(feature = "network")]
mod server;

use grainflow_types::{Code, Failure, Remote, SourceSpec};

use crate::input::Visit;

/// Gives `visit` each page, file or attachment in order, under a name that holds no secret.
#[cfg_attr(not(feature = "http"), allow(unused_variables))]
pub fn fetch(source: &SourceSpec, remote: &Remote, visit: Visit) -> Result<(), Failure> {
    let scheme = remote.url.trim_start().split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    let fetched = match scheme.as_deref().map(|scheme| scheme.strip_suffix('s').unwrap_or(scheme)) {
        #[cfg(feature = "http")]
        Some("http") => http::fetch(source, remote, visit),
        #[cfg(feature = "ftp")]
        Some("ftp") => ftp::fetch(remote, visit),
        #[cfg(feature = "imap")]
        Some("imap") => imap::fetch(remote, visit),
        Some(feature) if ["http", "ftp", "imap"].contains(&feature) => {
            Err(Failure::new(Code::Io, format!("this grainflow was built without the feature `{feature}`")))
        }
        _ => Err(Failure::new(Code::Io, format!("cannot read {}: its scheme is not known", remote.shown))
            .help("start the URL with http://, https://, ftp://, ftps://, imap:// or imaps://")),
    };
    // A server may repeat what it was sent, in a refusal or in place of data.
    fetched.map_err(|failure| {
        let hide = |text: String| hide(&text, secrets(remote));
        Failure {
            code: failure.code,
            message: hide(failure.message),
            place: failure.place,
            notes: failure.notes.into_iter().map(hide).collect(),
            help: failure.help.map(hide),
        }
    })
}

/// What no output may show. Hiding anything shorter would blot out ordinary words and numbers.
fn secrets(remote: &Remote) -> impl Iterator<Item = &str> {
    remote.secrets.iter().chain(&remote.password).map(String::as_str).filter(|secret| secret.len() >= 4)
}

fn hide<'a>(text: &str, secrets: impl Iterator<Item = &'a str>) -> String {
    let mut secrets: Vec<_> = secrets.collect();
    secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
    secrets.into_iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
}
