//! `ftp` and `ftps`: one file, or those that a glob matches.

use std::fs::File;
use std::net::SocketAddr;

use glob::{MatchOptions, Pattern};
use grainflow_types::{Failure, Remote};
use suppaftp::types::FileType;
use suppaftp::{FtpError, Mode, RustlsConnector, RustlsFtpStream as Ftp};
use url::Position;

use super::retry::{Fault, persist};
use super::server::{Server, connect, decoded, store};
use super::{hide, secrets};
use crate::input::{Input, Visit};

/// On this port TLS starts at once. On any other, the client asks for it.
const IMPLICIT_TLS_PORT: u16 = 990;

pub fn fetch(remote: &Remote, visit: Visit) -> Result<(), Failure> {
    let server = Server::of(remote)?;
    // `?` is a wildcard here, so the path runs to the URL's end.
    let written = &server.url[Position::BeforePath..];
    let pattern = decoded(written.strip_prefix('/').unwrap_or(written));
    if pattern.is_empty() || pattern.ends_with('/') || pattern.contains(char::is_control) {
        return Err(Fault::lasting("it names no file").help("end it with a name, or a glob").failure(&remote.shown));
    }
    let mut session = Session { server: &server, connection: None };
    let paths = match is_glob(&pattern) {
        true => session.persist(&remote.shown, |ftp| matches(ftp, &pattern))?,
        false => vec![pattern.clone()],
    };
    if paths.is_empty() {
        return Err(Fault::lasting("no file matches").failure(&remote.shown));
    }
    for path in paths {
        let name = shown(remote, &pattern, &path);
        let file = session.persist(&name, |ftp| retrieve(ftp, &path))?;
        visit(Input { name, bytes: Box::new(file) })?;
    }
    // Everything has been read, so a goodbye that fails loses nothing.
    let _ = session.connection.map(|mut ftp| ftp.quit());
    Ok(())
}

struct Session<'a> {
    server: &'a Server<'a>,
    connection: Option<Ftp>,
}

impl Session<'_> {
    /// Does `work`, on a new connection after each failure.
    fn persist<T>(&mut self, name: &str, work: impl Fn(&mut Ftp) -> Result<T, Fault>) -> Result<T, Failure> {
        persist(self.server.remote, name, || {
            let mut ftp = self.connection.take().map_or_else(|| log_in(self.server), Ok)?;
            let done = work(&mut ftp)?;
            self.connection = Some(ftp);
            Ok(done)
        })
    }
}

fn log_in(server: &Server) -> Result<Ftp, Fault> {
    let stream = server.connect(21)?;
    let peer = stream.peer_addr()?;
    let tls = || server.tls().map(RustlsConnector::from);
    let ftp = match server.url.scheme() {
        "ftp" => Ftp::connect_with_stream(stream)?,
        _ if peer.port() != IMPLICIT_TLS_PORT => {
            Ftp::connect_with_stream(stream)?.into_secure(tls()?, server.host())?
        }
        _ => {
            let mut ftp = Ftp::connect_secure_implicit_with_stream(stream, tls()?, server.host())?;
            for command in ["PBSZ 0", "PROT P"] {
                ftp.custom_command(command, &[suppaftp::Status::CommandOk])?;
            }
            ftp
        }
    };
    // Data comes from the same machine, whatever address the server gives for it.
    let timeout = server.timeout;
    let mut ftp = ftp.passive_stream_builder(move |offered| {
        connect(SocketAddr::new(peer.ip(), offered.port()), timeout).map_err(FtpError::ConnectionError)
    });
    ftp.set_mode(if peer.is_ipv6() { Mode::ExtendedPassive } else { Mode::Passive });
    let password = server.password.as_deref().unwrap_or_default();
    ftp.login(server.user.as_deref().unwrap_or("anonymous"), password).map_err(|error| match error {
        FtpError::UnexpectedResponse(_) => {
            Fault::from(error).help("check `user` and `password`, and ftp:// or ftps://")
        }
        _ => error.into(),
    })?;
    ftp.transfer_type(FileType::Binary)?;
    Ok(ftp)
}

/// The files that match, in name order.
fn matches(ftp: &mut Ftp, pattern: &str) -> Result<Vec<String>, Fault> {
    let home = ftp.pwd()?;
    let mut paths = vec![String::new()];
    for part in pattern.split_inclusive('/') {
        let (name, wants_folder) = part.strip_suffix('/').map_or((part, false), |name| (name, true));
        if !is_glob(name) {
            paths.iter_mut().for_each(|path| path.push_str(part));
            continue;
        }
        if name.contains("**") {
            return Err(Fault::lasting("`**` is not supported over FTP").help("write `*/` for each level of folders"));
        }
        let glob = Pattern::new(name).map_err(|error| Fault::lasting(format!("its glob is invalid: {}", error.msg)))?;
        for folder in std::mem::take(&mut paths) {
            for path in list(ftp, &folder, &glob)? {
                // What is neither a file nor an open folder is kept, so that reading it says what is wrong.
                match wants_folder {
                    true if !allowed(ftp.size(&path))? => paths.push(path + "/"),
                    false if allowed(ftp.size(&path))? || !allowed(ftp.cwd(&path))? => paths.push(path),
                    true => {}
                    false => ftp.cwd(&home)?,
                }
            }
        }
    }
    paths.sort();
    Ok(paths)
}

fn list(ftp: &mut Ftp, folder: &str, glob: &Pattern) -> Result<Vec<String>, Fault> {
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let listed = ftp.nlst(Some(folder).filter(|folder| !folder.is_empty()))?;
    // Some servers list names, and others paths.
    let names = listed.iter().filter_map(|path| path.trim_end_matches('/').rsplit('/').next());
    let names = names.filter(|name| !matches!(*name, "." | "..") && glob.matches_with(name, options));
    Ok(names.map(|name| format!("{folder}{name}")).collect())
}

fn retrieve(ftp: &mut Ftp, path: &str) -> Result<File, Fault> {
    let expected = answer(ftp.size(path))?;
    let file = ftp.retr(path, |stream| store(stream).map_err(FtpError::ConnectionError))?;
    let received = file.metadata()?.len();
    match expected {
        Some(expected) if expected as u64 != received => {
            Err(Fault::passing(format!("it was cut short or is being written: {received} of {expected} bytes came")))
        }
        _ => Ok(file),
    }
}

/// The server's answer, or none if it refuses the command for good.
fn answer<T>(result: Result<T, FtpError>) -> Result<Option<T>, Fault> {
    match result {
        Err(FtpError::UnexpectedResponse(response)) if response.status.code() >= 500 => Ok(None),
        other => Ok(Some(other?)),
    }
}

fn allowed<T>(result: Result<T, FtpError>) -> Result<bool, Fault> {
    Ok(answer(result)?.is_some())
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// The URL as the flow spells it, with what the wildcards matched in their place.
fn shown(remote: &Remote, pattern: &str, path: &str) -> String {
    let Some(first) = pattern.split('/').position(is_glob) else { return remote.shown.clone() };
    let matched: Vec<_> = path.split('/').skip(first).collect();
    let matched_text = hide(&matched.join("/"), secrets(remote).filter(|secret| pattern.contains(secret)));
    let start = remote.shown.rsplitn(matched.len() + 1, '/').last().filter(|start| start.contains("://"));
    format!("{}/{matched_text}", start.unwrap_or(&remote.shown))
}

impl From<FtpError> for Fault {
    fn from(error: FtpError) -> Fault {
        match error {
            FtpError::ConnectionError(error) => error.into(),
            FtpError::UnexpectedResponse(response) => {
                let why = format!("the server answered {}", String::from_utf8_lossy(&response.body).trim());
                if response.status.code() < 500 { Fault::passing(why) } else { Fault::lasting(why) }
            }
            FtpError::BadResponse => Fault::passing("the server's answer was cut short, or is not FTP"),
            _ => Fault::lasting(error.to_string()),
        }
    }
}
