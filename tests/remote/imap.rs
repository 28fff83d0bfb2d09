use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::Command;

use super::{Daemon, IDENTITY, SECRET, free_port, ids, load, stops};
use crate::support::{Outcome, Sandbox, left_out};

const DOVECOT: &str = "/usr/sbin/dovecot";
const LOGIN: &str = "user: me, password: '${env.SECRET}', format: csv";
const FOLDERS: [&str; 2] = ["mail", "mail/.Entw&APw-rfe"];

struct MailServer {
    _daemon: Daemon,
    plain: String,
    secure: String,
    folder: Sandbox,
}

/// A message with a logo and one attachment, given as its headers and its content.
fn message(from: &str, subject: &str, attachment: &str) -> String {
    format!(
        "From: {from}\nSubject: {subject}\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=b\n\n\
         --b\n\nSee the file.\n--b\nContent-Type: image/png; name=logo.png\n\nPNG\n\
         --b\nContent-Type: text/csv\nContent-Disposition: attachment; {attachment}\n--b--\n"
    )
}

fn deliver(folder: &Sandbox) {
    let messages = [
        message("Billing <billing@shop.example>", "Daily stock", "filename=stock-1.csv\n\nid\n1"),
        message("billing@shop.example", "Prices", "filename=PRICES.CSV\nContent-Transfer-Encoding: base64\n\naWQKMgo="),
        message("\"billing@shop.example\" <billing@shop.example.test>", "Daily stock", "filename=stock-3.csv\n\nid\n3"),
        message("depot@shop.example", "=?utf-8?q?Best=C3=A4nde?=", "filename*=utf-8''best%C3%A4nde.csv\n\nid\n4"),
    ];
    for (number, message) in messages.iter().enumerate() {
        folder.write(&format!("mail/new/{}.test", 1000 + number), message);
    }
    folder.write("mail/cur/1009.test:2,T", message("billing@shop.example", "Deleted", "filename=old.csv\n\nid\n9"));
    folder.write(&format!("{}/new/1005.test", FOLDERS[1]), message("a@b.example", "Draft", "filename=d.csv\n\nid\n5"));
    for name in FOLDERS.iter().flat_map(|name| ["cur", "tmp"].map(|part| format!("{name}/{part}"))) {
        fs::create_dir_all(folder.path(&name)).unwrap();
    }
}

impl MailServer {
    fn start() -> Option<MailServer> {
        if !Path::new(DOVECOT).exists() || !Path::new("/usr/lib/dovecot/imap").exists() {
            left_out("dovecot-imapd is not installed, so IMAP is not tested");
            return None;
        }
        let folder = Sandbox::sqlite();
        deliver(&folder);
        folder.write("cert.pem", &IDENTITY.certificate);
        folder.write("key.pem", &IDENTITY.key);
        folder.write("users", format!("me:{{PLAIN}}{SECRET}\n"));
        let (plain, secure) = (free_port(), free_port());
        folder.write("dovecot.conf", configuration(&folder, plain, secure));
        let daemon = Daemon::start(&[DOVECOT, "-F", "-c", folder.path("dovecot.conf").to_str().unwrap()], plain);
        let (plain, secure) = (format!("imap://127.0.0.1:{plain}"), format!("imaps://127.0.0.1:{secure}"));
        Some(MailServer { _daemon: daemon, plain, secure, folder })
    }

    /// A message's flags are in its file's name, and a recent one lies in `new`.
    fn state(&self) -> Vec<std::path::PathBuf> {
        let parts = FOLDERS.iter().flat_map(|name| ["new", "cur"].map(|part| self.folder.path(name).join(part)));
        let mut files: Vec<_> =
            parts.flat_map(|part| fs::read_dir(part).unwrap()).map(|file| file.unwrap().path()).collect();
        files.sort();
        files
    }
}

/// Dovecot reads no mail as root, so then it runs as the users that its package made.
fn configuration(folder: &Sandbox, plain: u16, secure: u16) -> String {
    let home = folder.path("");
    let output =
        |program, args: &[&str]| Outcome::of(Command::new(program).args(args), b"").succeeds().stdout.trim().to_owned();
    let [user, group, login] = match home.metadata().unwrap().uid() {
        0 => ["dovecot", "dovecot", "dovenull"].map(str::to_owned),
        _ => ["-un", "-gn", "-un"].map(|flag| output("id", &[flag])),
    };
    fs::set_permissions(&home, fs::Permissions::from_mode(0o755)).unwrap();
    let home = home.display();
    output("chown", &["-R", &format!("{user}:{group}"), &format!("{home}mail")]);
    format!(
        "base_dir = {home}run\nstate_dir = {home}run\nlog_path = {home}log\nlisten = 127.0.0.1\nprotocols = imap
         default_internal_user = {user}\ndefault_internal_group = {group}\ndefault_login_user = {login}
         first_valid_uid = 1\nauth_failure_delay = 0\nmail_location = maildir:{home}mail
         ssl_cert = <{home}cert.pem\nssl_key = <{home}key.pem
         passdb {{\n driver = passwd-file\n args = {home}users\n}}
         userdb {{\n driver = static\n args = uid={user} gid={group} home={home}mail\n}}
         service anvil {{\n chroot =\n unix_listener anvil-auth-penalty {{\n mode = 0\n}}\n}}
         service imap-login {{\n chroot =
           inet_listener imap {{\n port = {plain}\n}}\n inet_listener imaps {{\n port = {secure}\n}}\n}}\n"
    )
}

#[test]
fn attachments_are_chosen_and_the_mailbox_stays_as_it_was() {
    let Some(server) = MailServer::start() else { return };
    let before = server.state();
    for (choice, expected) in [
        ("folder: INBOX", "1 2 3 4"),
        ("sender: Billing@shop.example", "1 2"),
        ("sender: shop.example", "1 2 4"),
        ("subject: daily STOCK", "1 3"),
        ("subject: Bestände, attachment: 'bestä*'", "4"),
        ("attachment: 'p*.csv'", "2"),
        ("folder: Entwürfe", "5"),
    ] {
        assert_eq!(ids(&format!("url: '{}', {LOGIN}, {choice}", server.plain)).join(" "), expected, "{choice}");
    }
    for sandbox in Sandbox::both() {
        load(&sandbox, &format!("url: '{}/Entwürfe', {LOGIN}, ca_file: ca.pem", server.secure)).succeeds();
        assert_eq!(
            sandbox.rows("select id, file from items"),
            [format!("5 | {}/Entwürfe/;UID=1/d.csv", server.secure)]
        );
    }
    assert_eq!(server.state(), before);
}

#[test]
fn plain_imap_steps_up_to_tls() {
    let Some(server) = MailServer::start() else { return };
    let keys = format!("{LOGIN}, subject: Prices, ca_file: ca.pem");
    assert_eq!(ids(&format!("url: '{}', {keys}", server.plain)), ["2"]);
    stops(&format!("url: '{}', {keys}", server.plain.replace("127.0.0.1", "localhost")), "not valid for");
}

#[test]
fn failures_stop_the_run() {
    let Some(server) = MailServer::start() else { return };
    let url = format!("url: '{}'", server.plain);
    stops(&format!("{url}, user: me, password: 'not ${{env.SECRET}}', format: csv"), "check `user` and `password`");
    stops(&format!("{url}, {LOGIN}, folder: Gone"), "check `folder`");
    stops(&format!("{url}, {LOGIN}, attachment: '*.json'"), "no attachment matches");
    stops(&format!("url: '{}', {LOGIN}", server.secure), "certificate");
}
