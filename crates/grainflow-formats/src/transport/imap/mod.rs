//! `imap` and `imaps`: the attachments of a mailbox, which is left as it was.

mod session;

use glob::{MatchOptions, Pattern};
use grainflow_types::{Failure, Mailbox, Remote};
use mailparse::{DispositionType, MailAddr, MailHeaderMap, MailParseError, ParsedMail};

use super::retry::{Fault, persist};
use super::server::{Server, decoded};
use crate::input::{Input, Visit};
use session::Session;

pub fn fetch(remote: &Remote, visit: Visit) -> Result<(), Failure> {
    let server = Server::of(remote)?;
    let choice = Choice::of(&remote.mailbox).map_err(|fault| fault.failure(&remote.shown))?;
    let in_url = decoded(server.url.path().trim_matches('/'));
    let folder = remote.mailbox.folder.as_deref().unwrap_or(if in_url.is_empty() { "INBOX" } else { &in_url });
    let (session, numbers) = persist(remote, &remote.shown, || {
        let mut session = Session::open(&server, folder)?;
        session.search(&choice.criteria()).map(|numbers| (session, numbers))
    })?;
    let uid_validity = session.uid_validity;
    let mut kept = Some(session);
    let mut found = false;
    for number in numbers {
        let place = format!("{}/;UID={number}", remote.shown.trim_end_matches('/'));
        let message = persist(remote, &place, || {
            let mut session = kept.take().map_or_else(|| Session::open(&server, folder), Ok)?;
            if session.uid_validity != uid_validity {
                return Err(Fault::lasting("the folder was renumbered while it was being read"));
            }
            session.message(number).inspect(|_| kept = Some(session))
        })?;
        for (name, content) in choice.attachments(&message).map_err(|error| Fault::from(error).failure(&place))? {
            visit(Input { name: format!("{place}/{name}"), bytes: Box::new(content.as_slice()) })?;
            found = true;
        }
    }
    kept.into_iter().for_each(Session::log_out);
    let nothing = Fault::lasting("no attachment matches").help("check `folder`, `sender`, `subject` and `attachment`");
    if found { Ok(()) } else { Err(nothing.failure(&remote.shown)) }
}

/// Which attachments the source reads.
struct Choice {
    /// An address, or `@` and a domain. In lower case, as the subject is.
    sender: Option<String>,
    subject: Option<String>,
    attachment: Option<Pattern>,
}

impl Choice {
    fn of(mailbox: &Mailbox) -> Result<Choice, Fault> {
        let sender = mailbox.sender.as_ref().map(|sender| sender.trim().trim_start_matches('*').to_lowercase());
        let attachment = mailbox.attachment.as_deref().map(Pattern::new).transpose();
        Ok(Choice {
            sender: sender.map(|sender| if sender.contains('@') { sender } else { format!("@{sender}") }),
            subject: mailbox.subject.as_ref().map(|subject| subject.to_lowercase()),
            attachment: attachment
                .map_err(|error| Fault::lasting(format!("`attachment` is no glob: {}", error.msg)))?,
        })
    }

    /// What the server can narrow the messages by. It matches loosely, so [`Choice::takes`] has the last word.
    fn criteria(&self) -> Vec<(&str, &str)> {
        let sender = self.sender.as_deref().map(|sender| ("FROM", sender.trim_start_matches('@')));
        sender.into_iter().chain(self.subject.as_deref().map(|subject| ("SUBJECT", subject))).collect()
    }

    /// The name and content of each chosen attachment.
    fn attachments(&self, message: &[u8]) -> Result<Vec<(String, Vec<u8>)>, MailParseError> {
        if !self.takes(&mailparse::parse_headers(message)?.0) {
            return Ok(Vec::new());
        }
        let message = mailparse::parse_mail(message)?;
        let chosen = message.parts().filter_map(|part| Some((self.chosen_name(part)?, part)));
        chosen.map(|(name, part)| Ok((name, part.get_body_raw()?))).collect()
    }

    fn takes(&self, headers: &[mailparse::MailHeader]) -> bool {
        let subject = headers.get_first_value("Subject").unwrap_or_default().to_lowercase();
        let from = headers.get_first_header("From").and_then(|header| mailparse::addrparse_header(header).ok());
        let is_from = |sender: &String| {
            from.iter().flat_map(|list| list.iter()).any(|from| {
                let MailAddr::Single(from) = from else { return false };
                let address = from.addr.to_lowercase();
                address == *sender || sender.starts_with('@') && address.ends_with(sender)
            })
        };
        self.sender.as_ref().is_none_or(is_from) && self.subject.as_ref().is_none_or(|wanted| subject.contains(wanted))
    }

    fn chosen_name(&self, part: &ParsedMail) -> Option<String> {
        let disposition = part.get_content_disposition();
        let name = disposition.params.get("filename").or_else(|| part.ctype.params.get("name"))?;
        let kind = &part.ctype.mimetype;
        let is_chosen = match &self.attachment {
            Some(glob) => glob.matches_with(name, MatchOptions { case_sensitive: false, ..MatchOptions::new() }),
            // Logos and signatures come with many a message.
            None => {
                let is_logo = kind.starts_with("image/") && disposition.disposition == DispositionType::Inline;
                !is_logo && !kind.ends_with("-signature")
            }
        };
        is_chosen.then(|| name.replace(char::is_control, " "))
    }
}

impl From<MailParseError> for Fault {
    fn from(error: MailParseError) -> Fault {
        Fault::lasting(format!("the message is malformed: {error}"))
    }
}
