//! A connection to an IMAP server that can only read.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use base64::engine::{Engine, GeneralPurpose, general_purpose::NO_PAD};
use imap_proto::{AttributeValue, Capability, MailboxDatum, Response, ResponseCode, Status};
use rustls::{ClientConnection, StreamOwned};

use crate::transport::retry::Fault;
use crate::transport::server::{Server, is_loopback};

/// The longest response, which is a whole message.
const MAX_RESPONSE_BYTES: u64 = 1 << 30;

pub struct Session {
    stream: BufReader<Box<dyn Stream>>,
    /// While it stays the same, a message keeps its number.
    pub uid_validity: Option<u32>,
}

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

/// A part of a command.
pub enum Part<'a> {
    Words(&'a str),
    /// Sent as a counted string, so that it needs no escaping.
    Text(&'a str),
}

impl Session {
    /// Logs in, and opens a folder read-only.
    pub fn open(server: &Server, folder: &str) -> Result<Session, Fault> {
        let (Some(user), Some(password)) = (&server.user, &server.password) else {
            return Err(Fault::lasting("a mailbox needs a `user` and a `password`"));
        };
        let mut session = Session::connect(server)?;
        let login = session.send(&[Part::Words("LOGIN"), Part::Text(user), Part::Text(password)])?;
        login.map_err(|refusal| refusal.help("check `user` and `password`"))?;
        let opened = session.send(&[Part::Words("EXAMINE"), Part::Text(&modified_utf7(folder))])?;
        for response in opened.map_err(|refusal| refusal.help("check `folder`"))? {
            if let Response::Data { outcome, .. } = response
                && let Some(ResponseCode::UidValidity(validity)) = outcome.code
            {
                session.uid_validity = Some(validity);
            }
        }
        Ok(session)
    }

    /// The numbers of the messages that meet the criteria, oldest first.
    pub fn search(&mut self, criteria: &[(&str, &str)]) -> Result<Vec<u32>, Fault> {
        let is_ascii = criteria.iter().all(|(_, text)| text.is_ascii());
        let start = if is_ascii { "UID SEARCH UNDELETED" } else { "UID SEARCH CHARSET UTF-8 UNDELETED" };
        let mut command = vec![Part::Words(start)];
        command.extend(criteria.iter().flat_map(|(key, text)| [Part::Words(key), Part::Text(text)]));
        let mut numbers = Vec::new();
        for response in self.send(&command)?? {
            if let Response::MailboxData(MailboxDatum::Search(found)) = response {
                numbers.extend(found);
            }
        }
        numbers.sort_unstable();
        numbers.dedup();
        Ok(numbers)
    }

    /// A whole message, which is not marked as seen.
    pub fn message(&mut self, number: u32) -> Result<Vec<u8>, Fault> {
        for response in self.send(&[Part::Words(&format!("UID FETCH {number} BODY.PEEK[]"))])?? {
            let Response::Fetch(_, attributes) = response else { continue };
            for attribute in attributes {
                if let AttributeValue::BodySection { data: Some(data), .. } = attribute {
                    return Ok(data.into_owned());
                }
            }
        }
        Err(Fault::lasting("the message was removed while the mailbox was being read"))
    }

    pub fn log_out(mut self) {
        // Everything has been read, so a goodbye that fails loses nothing.
        let _ = self.send(&[Part::Words("LOGOUT")]);
    }

    fn connect(server: &Server) -> Result<Session, Fault> {
        let is_secure = server.url.scheme() == "imaps";
        let socket = server.connect(if is_secure { 993 } else { 143 })?;
        let over = |stream| Session { stream: BufReader::new(stream), uid_validity: None };
        let mut session = over(if is_secure { secured(server, &socket)? } else { Box::new(socket.try_clone()?) });
        match session.receive()? {
            Response::Data { status: Status::Ok, .. } => {}
            _ => return Err(Fault::passing("the server turned the connection away")),
        }
        // Nobody can listen in on loopback, where a certificate seldom holds the right name.
        let wants_tls = !is_secure && (!is_loopback(&server.url) || server.remote.ca_file.is_some());
        if wants_tls && session.offers("STARTTLS")? {
            session.send(&[Part::Words("STARTTLS")])??;
            session = over(secured(server, &socket)?);
        }
        Ok(session)
    }

    fn offers(&mut self, wanted: &str) -> Result<bool, Fault> {
        let is_wanted =
            |offer: &Capability| matches!(offer, Capability::Atom(name) if name.eq_ignore_ascii_case(wanted));
        let responses = self.send(&[Part::Words("CAPABILITY")])??;
        Ok(responses
            .iter()
            .any(|response| matches!(response, Response::Capabilities(all) if all.iter().any(is_wanted))))
    }

    /// Runs a command. The outer error is the connection's, and the inner one the server's refusal.
    fn send(&mut self, command: &[Part]) -> Result<Result<Vec<Response<'static>>, Fault>, Fault> {
        let mut lines = Vec::new();
        let mut line = "g".to_owned();
        for part in command {
            match part {
                Part::Words(words) => line = format!("{line} {words}"),
                Part::Text(text) => {
                    lines.push(format!("{line} {{{}}}\r\n", text.len()));
                    line = (*text).to_owned();
                }
            }
        }
        lines.push(line + "\r\n");
        let mut responses = Vec::new();
        for line in lines {
            self.stream.get_mut().write_all(line.as_bytes())?;
            self.stream.get_mut().flush()?;
            loop {
                match self.receive()? {
                    Response::Continue(_) => break,
                    Response::Done { status: Status::Ok, .. } => return Ok(Ok(responses)),
                    Response::Done { outcome, .. } => {
                        let why = format!("the server answered: {}", outcome.information.unwrap_or_default());
                        return Ok(Err(Fault::lasting(why)));
                    }
                    response => responses.push(response),
                }
            }
        }
        Err(not_imap())
    }

    fn receive(&mut self) -> Result<Response<'static>, Fault> {
        let mut bytes = Vec::new();
        let mut stream = (&mut self.stream).take(MAX_RESPONSE_BYTES);
        loop {
            let line_start = bytes.len();
            stream.read_until(b'\n', &mut bytes)?;
            let Some(line) = bytes[line_start..].strip_suffix(b"\r\n") else {
                return Err(match stream.limit() {
                    0 => Fault::lasting("a message is larger than 1 GB"),
                    _ => io::Error::from(io::ErrorKind::UnexpectedEof).into(),
                });
            };
            match counted_length(line) {
                Some(length) => (&mut stream).take(length).read_to_end(&mut bytes)?,
                None => {
                    return Response::parse(&bytes).map(|(_, response)| response.into_owned()).map_err(|_| not_imap());
                }
            };
        }
    }
}

/// The length of the string that a line announces at its end, as `{120}`.
fn counted_length(line: &[u8]) -> Option<u64> {
    str::from_utf8(line.strip_suffix(b"}")?.rsplit(|byte| *byte == b'{').next()?).ok()?.parse().ok()
}

fn not_imap() -> Fault {
    Fault::lasting("the server's answer is not IMAP").help("check the port, and imap:// or imaps://")
}

fn secured(server: &Server, socket: &TcpStream) -> Result<Box<dyn Stream>, Fault> {
    let host = server.host().to_owned().try_into().map_err(|_| Fault::lasting("its host is not a valid name"))?;
    Ok(Box::new(StreamOwned::new(ClientConnection::new(server.tls()?, host)?, socket.try_clone()?)))
}

/// A folder's name as IMAP spells it: `Entwürfe` is `Entw&APw-rfe`.
fn modified_utf7(name: &str) -> String {
    let base64 = GeneralPurpose::new(&base64::alphabet::IMAP_MUTF7, NO_PAD);
    let characters: Vec<_> = name.chars().collect();
    let is_plain = |character: &char| matches!(character, ' '..='~');
    let spell = |run: &[char]| {
        let text = String::from_iter(run);
        match run.iter().all(is_plain) {
            true => text.replace('&', "&-"),
            false => format!("&{}-", base64.encode(text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>())),
        }
    };
    characters.chunk_by(|one, next| is_plain(one) == is_plain(next)).map(spell).collect()
}
