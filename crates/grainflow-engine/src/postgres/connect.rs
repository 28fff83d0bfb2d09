//! Tries each server in turn, with and without TLS as `sslmode` says.

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use grainflow_types::{Code, Failure};
use postgres::config::SslMode;
use postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::parameters::Parameters;
use super::{describe, tls};
use crate::control::{Cancel, PATIENCE};

/// Where builds of Postgres put their socket.
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

/// The parameters that the client reads as libpq does, and its names for them.
const PASSED_ON: [(&str, &str); 11] = [
    ("user", "user"),
    ("dbname", "dbname"),
    ("options", "options"),
    ("application_name", "application_name"),
    ("target_session_attrs", "target_session_attrs"),
    ("channel_binding", "channel_binding"),
    ("sslnegotiation", "sslnegotiation"),
    ("keepalives", "keepalives"),
    ("keepalives_idle", "keepalives_idle"),
    ("keepalives_interval", "keepalives_interval"),
    ("keepalives_count", "keepalives_retries"),
];

struct Server<'a> {
    host: &'a str,
    /// Empty unless the host's address is given too.
    address: &'a str,
    port: &'a str,
}

pub(super) fn connect(given: &Parameters, cancel: &Cancel) -> Result<(Client, MakeRustlsConnect), Failure> {
    let parameters = given.completed()?;
    if parameters.get("require_auth").is_some() || parameters.get("gssencmode") == Some("require") {
        return Err(invalid("`require_auth` and `gssencmode=require` are not supported")
            .help("use `sslmode=verify-full` or `channel_binding=require`"));
    }
    let mode = tls::Mode::of(&parameters)?;
    let timeout = parameters.get("connect_timeout").map(str::parse).transpose();
    let timeout = timeout.map_err(|_| invalid("`connect_timeout` is not a number of seconds"))?;
    let timeout = timeout.filter(|seconds| *seconds > 0).map(Duration::from_secs);
    let mut reasons = Vec::new();
    for server in servers(&parameters) {
        let mut config = server.config(&parameters)?;
        match parameters.password(server.listed_host(), server.port) {
            Ok(password) => drop(password.map(|password| config.password(password))),
            Err(reason) => reasons.push(reason),
        }
        // A socket is never encrypted.
        let mode = if server.host.starts_with('/') && server.address.is_empty() { tls::Mode::Disable } else { mode };
        let tls = tls::connector(&parameters, mode)?;
        for &encryption in mode.attempts() {
            match attempt(config.ssl_mode(encryption), &tls, timeout, cancel)? {
                Ok(client) => return Ok((client, tls)),
                Err(Refusal { reason, was_answered }) => {
                    let reason = format!("{}, port {}: {reason}", server.host, server.port);
                    if !reasons.contains(&reason) {
                        reasons.push(reason);
                    }
                    if !was_answered {
                        break;
                    }
                }
            }
        }
    }
    let [user, database] = ["user", "dbname"].map(|key| parameters.get(key).unwrap_or(""));
    let failure = invalid(&format!("cannot connect to the Postgres database `{database}` as `{user}`"));
    Err(Failure { notes: reasons, ..failure }
        .help("check that the server runs, and the URL; the PG* variables and ~/.pgpass fill in what it leaves out"))
}

struct Refusal {
    reason: String,
    /// The server was reached, so it may accept the other kind of connection.
    was_answered: bool,
}

/// Connects on another thread, since the client can neither be cancelled nor time out in a handshake.
fn attempt(
    config: &Config,
    tls: &MakeRustlsConnect,
    timeout: Option<Duration>,
    cancel: &Cancel,
) -> Result<Result<Client, Refusal>, Failure> {
    let (sender, receiver) = mpsc::channel();
    let (config, tls, start) = (config.clone(), tls.clone(), Instant::now());
    std::thread::spawn(move || drop(sender.send(config.connect(tls))));
    loop {
        cancel.check()?;
        match receiver.recv_timeout(PATIENCE) {
            Ok(Ok(client)) => return Ok(Ok(client)),
            Ok(Err(error)) => {
                let was_answered = error.as_db_error().is_some() || error.to_string().contains("TLS");
                return Ok(Err(Refusal { reason: describe(&error), was_answered }));
            }
            Err(RecvTimeoutError::Timeout) if timeout.is_none_or(|limit| start.elapsed() < limit) => {}
            Err(_) => return Ok(Err(Refusal { reason: "no answer in time".to_owned(), was_answered: false })),
        }
    }
}

fn servers(parameters: &Parameters) -> Vec<Server<'_>> {
    let [hosts, addresses, ports] =
        ["host", "hostaddr", "port"].map(|key| parameters.get(key).unwrap_or("").split(',').collect::<Vec<_>>());
    let server = |place: usize| {
        let port = ports
            .get(if ports.len() == 1 { 0 } else { place })
            .copied()
            .filter(|port| !port.is_empty())
            .unwrap_or("5432");
        let address = addresses.get(place).copied().unwrap_or("");
        let named = [hosts.get(place).copied().unwrap_or(""), address].into_iter().find(|host| !host.is_empty());
        let has_socket = |folder: &&str| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists();
        let host = named.or_else(|| SOCKET_FOLDERS.into_iter().find(has_socket)).unwrap_or("localhost");
        Server { host, address, port }
    };
    (0..hosts.len().max(addresses.len())).map(server).collect()
}

impl Server<'_> {
    fn config(&self, parameters: &Parameters) -> Result<Config, Failure> {
        let own = [("host", self.host), ("hostaddr", self.address), ("port", self.port)];
        let shared = PASSED_ON.into_iter().filter_map(|(key, name)| Some((name, parameters.get(key)?)));
        let quoted =
            |(key, value): (&str, &str)| format!("{key}='{}' ", value.replace('\\', "\\\\").replace('\'', "\\'"));
        let text: String = own.into_iter().chain(shared).filter(|(_, value)| !value.is_empty()).map(quoted).collect();
        text.parse().map_err(|error| invalid(&describe(&error)))
    }

    /// The host as `.pgpass` names it.
    fn listed_host(&self) -> &str {
        if SOCKET_FOLDERS.contains(&self.host) { "localhost" } else { self.host }
    }
}

impl tls::Mode {
    fn attempts(self) -> &'static [SslMode] {
        match self {
            tls::Mode::Disable => &[SslMode::Disable],
            tls::Mode::Allow => &[SslMode::Disable, SslMode::Require],
            tls::Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            tls::Mode::Require | tls::Mode::VerifyCa | tls::Mode::VerifyFull => &[SslMode::Require],
        }
    }
}

fn invalid(message: &str) -> Failure {
    Failure::new(Code::Database, message)
}
