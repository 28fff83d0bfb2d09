//! `url` sources, against servers that the tests start on loopback.

mod ftp;
mod http;
mod imap;
mod web_server;

use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::support::{FLOW, Outcome, Sandbox};

/// The value of `${env.SECRET}`.
const SECRET: &str = "s3cr3t/t0k\"en";

/// A certificate for 127.0.0.1, its key, and the authority that signed it.
struct Identity {
    authority: String,
    certificate: String,
    key: String,
}

static IDENTITY: LazyLock<Identity> = LazyLock::new(|| {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "Test authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    Identity { authority: authority.pem(), certificate: certificate.pem(), key: key.serialize_pem() }
});

/// Loads `id` and `_file` into the table `items`, from a source with these keys. No output may show the secret.
fn load(sandbox: &Sandbox, keys: &str) -> Outcome {
    sandbox.write("ca.pem", &IDENTITY.authority);
    sandbox.flow(&format!(
        "sources:\n  feed: {{ {keys}, fields: {{ id: integer }} }}\n\
         targets:\n  items: {{ from: feed, mode: append, fields: [id, file: _file] }}\n"
    ));
    let mut command = sandbox.command(&["run", FLOW, "--db", &sandbox.db]);
    let outcome = Outcome::of(command.env("SECRET", SECRET), b"");
    let everything = format!("{}{}{:?}", outcome.stdout, outcome.stderr, sandbox.contents());
    assert!(!everything.contains("s3cr3t"), "{everything}");
    outcome
}

#[track_caller]
fn ids(keys: &str) -> Vec<String> {
    let sandbox = Sandbox::sqlite();
    load(&sandbox, keys).succeeds();
    sandbox.rows("select id from items order by rowid")
}

/// Asserts that the transport stops the run, and that nothing is written.
#[track_caller]
fn stops(keys: &str, mentions: &str) {
    for sandbox in Sandbox::both() {
        load(&sandbox, keys).fails(4, "io").mentions(mentions);
        assert_eq!(sandbox.contents(), Default::default());
    }
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A server that lives as long as this value, however the tests end.
struct Daemon(Child);

impl Daemon {
    fn start(command: &[&str], port: u16) -> Daemon {
        let mut shell = Command::new("sh");
        shell.args(["-c", r#""$@" & read _; kill $!; wait"#, "sh"]).args(command).process_group(0);
        let daemon = Daemon(shell.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap());
        let listens = |_| {
            TcpStream::connect(("127.0.0.1", port)).map_err(|_| std::thread::sleep(Duration::from_millis(50))).is_ok()
        };
        assert!((0..600).any(listens), "{command:?} does not start");
        daemon
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Waiting closes the shell's input first.
        let _ = self.0.wait();
    }
}

#[test]
fn a_silent_server_times_out() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    for scheme in ["https", "ftp", "imap"] {
        let url = format!("{scheme}://me:pw@{}/a.csv", listener.local_addr().unwrap());
        let sandbox = Sandbox::sqlite();
        load(&sandbox, &format!("url: '{url}', timeout: 1, retries: 0")).fails(4, "io").mentions("timed out");
        assert_eq!(sandbox.contents(), Default::default());
    }
}
