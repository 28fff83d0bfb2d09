//! The server that a URL names: its address, the credentials for it, and whom to trust.
#![cfg_attr(not(all(feature = "http", feature = "ftp", feature = "imap")), allow(dead_code))]

use std::fs::File;
use std::io::{self, Read, Seek};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use url::{Host, Url};

use super::retry::Fault;
use grainflow_types::{Failure, Remote};

const DEFAULT_TIMEOUT_SECONDS: u64 = 60;
const LONGEST_TIMEOUT_SECONDS: u64 = 86_400;

pub struct Server<'a> {
    pub remote: &'a Remote,
    /// Without its user and password.
    pub url: Url,
    pub user: Option<String>,
    pub password: Option<String>,
    /// For connecting, and for each silence after that.
    pub timeout: Duration,
}

impl<'a> Server<'a> {
    pub fn of(remote: &'a Remote) -> Result<Server<'a>, Failure> {
        let invalid = |why: String| {
            Fault::lasting(format!("it is not a URL: {why}"))
                .help("a password that holds `/`, `#` or `?` belongs in the source's `password`, not in its URL")
                .failure(&remote.shown)
        };
        let url = Url::parse(&remote.url).map_err(|error| invalid(error.to_string()))?;
        url.host().ok_or_else(|| invalid("it has no host".to_owned()))?;
        let user = remote.user.clone().or_else(|| Some(decoded(url.username())).filter(|user| !user.is_empty()));
        let password = remote.password.clone().or_else(|| url.password().map(decoded));
        if user.iter().chain(&password).any(|text| text.contains(['\r', '\n', '\0'])) {
            return Err(Fault::lasting("the user or password holds a line end").failure(&remote.shown));
        }
        let seconds = remote.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).clamp(1, LONGEST_TIMEOUT_SECONDS);
        Ok(Server { remote, url: anonymous(url), user, password, timeout: Duration::from_secs(seconds) })
    }

    /// The name that its certificate must hold.
    pub fn host(&self) -> &str {
        self.url.host_str().unwrap_or_default().trim_matches(['[', ']'])
    }

    pub fn connect(&self, default_port: u16) -> io::Result<TcpStream> {
        let mut connected = Err(io::Error::other("the host has no address"));
        for address in self.url.socket_addrs(|| Some(default_port))? {
            connected = connected.or_else(|_| connect(address, self.timeout));
        }
        connected
    }

    /// The system's certificate authorities, and those in `ca_file`.
    pub fn authorities(&self) -> Result<Vec<CertificateDer<'static>>, Fault> {
        let mut authorities = rustls_native_certs::load_native_certs().certs;
        if let Some(path) = &self.remote.ca_file {
            let unreadable = |why: String| Fault::lasting(format!("its `ca_file` {}: {why}", path.display()));
            let own = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            match own.map_err(|error| unreadable(error.to_string()))? {
                own if own.is_empty() => return Err(unreadable("it holds no certificate in PEM form".to_owned())),
                own => authorities.extend(own),
            }
        }
        Ok(authorities)
    }

    pub fn tls(&self) -> Result<Arc<ClientConfig>, Fault> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.authorities()?);
        let builder = ClientConfig::builder_with_provider(cryptography());
        Ok(Arc::new(builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth()))
    }
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds with a C compiler alone")]
pub fn cryptography() -> Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

pub fn connect(address: SocketAddr, timeout: Duration) -> io::Result<TcpStream> {
    let stream = TcpStream::connect_timeout(&address, timeout)?;
    stream.set_read_timeout(Some(timeout))?;
    stream.set_write_timeout(Some(timeout))?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => {
            name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: std::net::Ipv4Addr| ip.is_loopback())
        }
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub fn anonymous(mut url: Url) -> Url {
    // These fail only for a URL that cannot have a user.
    let _ = url.set_username("").and(url.set_password(None));
    url
}

pub fn decoded(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Stores a stream in a file that has no name, and vanishes when it is closed.
pub fn store(stream: &mut dyn Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(stream, &mut file)?;
    file.rewind()?;
    Ok(file)
}
