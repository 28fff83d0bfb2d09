//! Throwaway Postgres servers, and empty databases on the one that the tests share.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use postgres::{Client, NoTls};

use super::{Outcome, left_out, with_file_limit};

/// Waits for its input to close, as it does however the tests end; then stops the server and clears up.
const WATCHDOG: &str = r#"read _; "$0" -D "$1/data" -m immediate stop; rm -rf "$1""#;

/// A server on loopback, whose superuser `postgres` needs no password.
pub struct Server {
    programs: PathBuf,
    /// Holds the socket, the log, and the cluster in `data`.
    pub folder: PathBuf,
    pub port: u16,
    /// Postgres refuses to run as root.
    owner: Option<(u32, u32)>,
    watchdog: Child,
    /// No file of the server can grow past this size, from its next start.
    pub file_limit: Option<u64>,
}

/// An empty database, kept from other tests for as long as this lives.
pub struct Lease {
    pub url: String,
    _lock: Client,
}

impl Server {
    /// A server that has not been started yet, if Postgres is installed.
    pub fn create() -> Option<Server> {
        let Some(programs) = programs() else {
            left_out("Postgres is not installed (or set PGBIN), so tests that start a server do not run");
            return None;
        };
        let folder = tempfile::Builder::new().prefix("grainflow-postgres").tempdir().unwrap().keep();
        let owner = (folder.metadata().unwrap().uid() == 0).then(|| (postgres_id("-u"), postgres_id("-g")));
        chown(&folder, owner.map(|ids| ids.0), owner.map(|ids| ids.1)).unwrap();
        let mut watchdog = as_owner(Command::new("sh"), owner, &folder);
        watchdog.args(["-c", WATCHDOG]).arg(programs.join("pg_ctl")).arg(&folder).process_group(0);
        let watchdog = watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Server { programs, folder, port, owner, watchdog, file_limit: None };
        server.call(
            "initdb",
            &["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync", "--wal-segsize=1"],
        );
        Some(server)
    }

    /// Starts it, with further settings such as `-c ssl=on`.
    pub fn start(&self, settings: &str) {
        let (port, folder) = (self.port, self.folder.display());
        let options = format!("-p {port} -k '{folder}' -c listen_addresses=127.0.0.1 -c fsync=off {settings}");
        self.call("pg_ctl", &["-w", "-l", "log", "-o", &options, "start"]);
    }

    /// Stops it without a checkpoint, as a crash would.
    pub fn crash(&self) {
        self.call("pg_ctl", &["-w", "-m", "immediate", "stop"]);
    }

    pub fn url(&self) -> String {
        format!("postgresql://postgres@127.0.0.1:{}/postgres", self.port)
    }

    /// Writes a file in the cluster's folder that only the server may read.
    pub fn write(&self, name: &str, content: &str) {
        let path = self.folder.join("data").join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        chown(&path, self.owner.map(|ids| ids.0), self.owner.map(|ids| ids.1)).unwrap();
    }

    fn call(&self, program: &str, args: &[&str]) {
        let path = self.programs.join(program);
        let command = self.file_limit.map_or_else(|| Command::new(&path), |bytes| with_file_limit(&path, bytes));
        let mut command = as_owner(command, self.owner, &self.folder);
        let outcome = Outcome::of(command.arg("-D").arg(self.folder.join("data")).args(args), b"");
        let log = fs::read_to_string(self.folder.join("log")).unwrap_or_default();
        assert_eq!(outcome.status, Some(0), "{program}: {}{log}", outcome.stderr);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes the watchdog's input first.
        let _ = self.watchdog.wait();
    }
}

impl Lease {
    /// Takes the first test database that nobody holds, and empties it. Creating one each time is slow.
    pub(super) fn take() -> Option<(Lease, Client)> {
        let server = shared()?;
        let mut lock = connect(server);
        let mut is_free = |number: &i32| {
            lock.query_one("select pg_try_advisory_lock(hashtext('grainflow_test'), $1)", &[number]).unwrap().get(0)
        };
        let name = format!("grainflow_test_{}", (0..i32::MAX).find(|number| is_free(number)).unwrap());
        if lock.query("select from pg_database where datname = $1", &[&name]).unwrap().is_empty() {
            // Most databases do not sort text by code point, so these do not either, where the server has ICU.
            let create = format!("create database {name} template template0 encoding 'UTF8'");
            let with_icu = lock.batch_execute(&format!("{create} locale_provider icu icu_locale 'en-US'"));
            with_icu.or_else(|_| lock.batch_execute(&create)).unwrap();
        }
        let (address, parameters) = server.split_at(server.find('?').unwrap_or(server.len()));
        let host_end = address.match_indices('/').nth(2).map_or(address.len(), |(place, _)| place);
        let url = format!("{}/{name}{parameters}", &address[..host_end]);
        let mut client = connect(&url);
        let schemas = "select oid::regnamespace::text from pg_namespace where nspname !~ '^(pg_|information_schema)'";
        for schema in client.query(schemas, &[]).unwrap() {
            client.batch_execute(&format!("drop schema {} cascade", schema.get::<_, &str>(0))).unwrap();
        }
        client.batch_execute("create schema public").unwrap();
        Some((Lease { url, _lock: lock }, client))
    }
}

pub(super) fn connect(url: &str) -> Client {
    let mut client = Client::connect(url, NoTls).unwrap();
    client.batch_execute("set timezone = 'UTC'; set datestyle = 'ISO'").unwrap();
    client
}

/// The URL of the server that the tests share.
fn shared() -> Option<&'static str> {
    static SHARED: OnceLock<Option<(String, Option<Server>)>> = OnceLock::new();
    let start = || match std::env::var("GRAINFLOW_TEST_POSTGRES") {
        Ok(url) => Some((url, None)),
        Err(_) if programs().is_none() => {
            left_out("Postgres is not installed and GRAINFLOW_TEST_POSTGRES is not set, so only SQLite is tested");
            None
        }
        Err(_) => Server::create().inspect(|server| server.start("")).map(|server| (server.url(), Some(server))),
    };
    SHARED.get_or_init(start).as_ref().map(|(url, _)| url.as_str())
}

/// The folder that holds `initdb`: `PGBIN`, one on the `PATH`, or the newest of Debian's.
fn programs() -> Option<PathBuf> {
    if let Some(folder) = std::env::var_os("PGBIN") {
        return Some(folder.into());
    }
    let on_path: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    let packaged = (14..40).rev().map(|version| PathBuf::from(format!("/usr/lib/postgresql/{version}/bin")));
    on_path.into_iter().chain(packaged).find(|folder| folder.join("initdb").exists())
}

fn postgres_id(flag: &str) -> u32 {
    Outcome::of(Command::new("id").args([flag, "postgres"]), b"").succeeds().stdout.trim().parse().unwrap()
}

fn as_owner(mut command: Command, owner: Option<(u32, u32)>, folder: &Path) -> Command {
    if let Some((user, group)) = owner {
        command.uid(user).gid(group);
    }
    command.current_dir(folder);
    command
}
