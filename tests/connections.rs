//! Postgres connections, as libpq makes them: passwords, sockets, schemas and TLS.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};

use crate::support::{FLOW, Outcome, Sandbox, Server};

const PASSWORD: &str = "hu:sh/@ 1";
const ENCODED: &str = "hu%3Ash%2F%40%201";

/// Stores who is connected, and how.
const WHO: &str = "
sources:
  session:
    query: select cast(session_user as text) as who, ssl from pg_stat_ssl where pid = pg_backend_pid()
    fields: { who: text, ssl: boolean }
targets:
  seen: { from: session, mode: replace }
";

/// A client whose home is its sandbox, and which has no `PG*` variables but those that it is given.
struct Client<'a> {
    server: &'a Server,
    sandbox: Sandbox,
}

impl<'a> Client<'a> {
    fn of(server: &'a Server) -> Self {
        let sandbox = Sandbox::on(&format!("host={} port={} user=postgres", server.folder.display(), server.port));
        sandbox.flow(WHO);
        Client { server, sandbox }
    }

    /// `PORT` stands for the server's.
    fn run(&self, url: &str, variables: &[(&str, &str)]) -> Outcome {
        let fill = |text: &str| text.replace("PORT", &self.server.port.to_string());
        let mut command = self.sandbox.command(&["run", FLOW, "--db", &fill(url)]);
        command.env_clear().env("HOME", self.sandbox.path(""));
        let outcome = Outcome::of(command.envs(variables.iter().map(|(name, value)| (name, fill(value)))), b"");
        assert!(
            ![PASSWORD, ENCODED, "wrong"].iter().any(|secret| format!("{outcome:?}").contains(secret)),
            "{outcome:?}"
        );
        outcome
    }

    #[track_caller]
    fn connects(&self, url: &str, variables: &[(&str, &str)], as_whom: &str) {
        self.run(url, variables).succeeds();
        assert_eq!(self.sandbox.rows("select who, ssl from public.seen"), [as_whom], "{url}");
    }

    #[track_caller]
    fn is_refused(&self, url: &str, reason: &str) {
        self.run(url, &[]).fails(4, "database").mentions(reason);
    }
}

struct Authority {
    issuer: Issuer<'static, KeyPair>,
    pem: String,
}

impl Authority {
    fn new(name: &str) -> Authority {
        let (mut params, key) = (named(name, &[]), KeyPair::generate().unwrap());
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Authority { pem: params.self_signed(&key).unwrap().pem(), issuer: Issuer::new(params, key) }
    }

    /// A certificate and its key.
    fn sign(&self, params: &CertificateParams) -> (String, String) {
        let key = KeyPair::generate().unwrap();
        (params.signed_by(&key, &self.issuer).unwrap().pem(), key.serialize_pem())
    }
}

fn named(common_name: &str, other_names: &[&str]) -> CertificateParams {
    let mut params =
        CertificateParams::new(other_names.iter().map(|name| name.to_string()).collect::<Vec<_>>()).unwrap();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params
}

fn start_with_tls(server: &Server, (certificate, key): (String, String), settings: &str) {
    server.write("server.crt", &certificate);
    server.write("server.key", &key);
    server.start(&format!("-c ssl=on {settings}"));
}

#[test]
fn a_scram_password_comes_from_wherever_libpq_takes_it() {
    let Some(server) = Server::create() else { return };
    server.write(
        "pg_hba.conf",
        "local all postgres trust\nlocal all all scram-sha-256\nhost all all 127.0.0.1/32 scram-sha-256",
    );
    server.start("");
    let client = Client::of(&server);
    client.sandbox.execute(&format!("create user ann superuser password '{PASSWORD}'"));
    let bare = "postgres://ann@127.0.0.1:PORT/postgres";

    client.connects(
        &format!("postgresql://ann:{ENCODED}@127.0.0.1:PORT/postgres"),
        &[("PGPASSWORD", "wrong")],
        "ann | 0",
    );
    client.connects(bare, &[("PGPASSWORD", PASSWORD), ("PGUSER", "bo"), ("PGPORT", "1")], "ann | 0");
    client.is_refused("postgres://ann:wrong@127.0.0.1:PORT/postgres", "password authentication failed");
    client.is_refused(bare, "password");
    client.is_refused(&format!("{bare}?sslmode=require"), "does not support TLS");

    let folder = server.folder.to_str().unwrap();
    let all = [
        ("PGHOST", folder),
        ("PGPORT", "PORT"),
        ("PGUSER", "ann"),
        ("PGDATABASE", "postgres"),
        ("PGPASSWORD", PASSWORD),
    ];
    client.connects("postgres://", &all, "ann | 0");
    client.connects(
        &format!("postgres:///postgres?host={folder}&port=PORT&user=postgres&sslmode=require"),
        &[],
        "postgres | 0",
    );
    let after_a_dead_host =
        format!("postgres://ann:{ENCODED}@{}%2Fnone:PORT,127.0.0.1:PORT/postgres", folder.replace('/', "%2F"));
    client.connects(&after_a_dead_host, &[], "ann | 0");

    client.sandbox.write(
        ".pgpass",
        format!("*:*:*:bo:wrong\n127.0.0.1:{}:*:ann:{}\n", server.port, PASSWORD.replace(':', "\\:")),
    );
    let allow = |mode| fs::set_permissions(client.sandbox.path(".pgpass"), fs::Permissions::from_mode(mode)).unwrap();
    allow(0o644);
    client.is_refused(bare, "chmod 600");
    allow(0o600);
    client.connects(bare, &[], "ann | 0");

    let service =
        format!("[other]\nuser=bo\n[shop]\nhost=127.0.0.1\nport={}\nuser=ann\ndbname=postgres\n", server.port);
    client.sandbox.write(".pg_service.conf", service);
    client.connects("postgres://?service=shop", &[("PGUSER", "bo")], "ann | 0");
}

#[test]
fn each_sslmode_checks_what_it_promises() {
    let Some(server) = Server::create() else { return };
    let authority = Authority::new("shop");
    server.write("clients.crt", &authority.pem);
    let rules = [
        "local all all trust",
        "hostssl all ann 127.0.0.1/32 scram-sha-256",
        "hostssl all bo 127.0.0.1/32 cert",
        "hostnossl all cy 127.0.0.1/32 trust",
        "host all postgres 127.0.0.1/32 trust",
    ];
    server.write("pg_hba.conf", &rules.join("\n"));
    start_with_tls(&server, authority.sign(&named("127.0.0.1", &["db.test"])), "-c ssl_ca_file=clients.crt");
    let client = Client::of(&server);
    client.sandbox.execute(&format!(
        "create user ann superuser password '{PASSWORD}'; create user bo superuser; create user cy superuser"
    ));
    client.sandbox.write("shop.crt", &authority.pem);
    client.sandbox.write("stranger.crt", Authority::new("stranger").pem);
    let url = |user: &str, host: &str, rest: &str| {
        format!("postgres://{user}:{ENCODED}@{host}:PORT/postgres?hostaddr=127.0.0.1&{rest}")
    };

    for (user, rest, is_encrypted) in [
        ("postgres", "", 1),
        ("postgres", "sslmode=disable", 0),
        ("postgres", "sslmode=allow", 0),
        ("ann", "sslmode=allow", 1),
        ("cy", "sslmode=prefer", 0),
        ("ann", "sslmode=require&channel_binding=require", 1),
        ("ann", "sslmode=verify-ca&sslrootcert=shop.crt", 1),
    ] {
        client.connects(&url(user, "other.test", rest), &[], &format!("{user} | {is_encrypted}"));
    }
    client.connects(
        &url("ann", "db.test", ""),
        &[("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", "shop.crt")],
        "ann | 1",
    );
    client.connects(&url("ann", "db.test", "sslrootcert=system"), &[("SSL_CERT_FILE", "shop.crt")], "ann | 1");
    for (host, rest, reason) in [
        ("other.test", "sslmode=verify-full&sslrootcert=shop.crt", "not valid for name"),
        ("db.test", "sslmode=verify-full&sslrootcert=stranger.crt", "UnknownIssuer"),
        ("db.test", "sslmode=verify-ca&sslrootcert=stranger.crt", "UnknownIssuer"),
        ("db.test", "sslmode=require&sslrootcert=stranger.crt", "UnknownIssuer"),
        ("db.test", "sslmode=verify-full", "needs a root certificate"),
        ("db.test", "sslmode=require&sslrootcert=system", "needs `sslmode=verify-full`"),
        ("db.test", "sslmode=verify", "`sslmode` is one of"),
    ] {
        client.is_refused(&url("postgres", host, rest), reason);
    }

    client.is_refused(&url("bo", "db.test", "sslmode=require"), "client certificate");
    let (certificate, key) = authority.sign(&named("bo", &[]));
    client.sandbox.write(".postgresql/postgresql.crt", certificate);
    client.sandbox.write(".postgresql/postgresql.key", key);
    client.sandbox.write(".postgresql/root.crt", &authority.pem);
    client.connects(&url("bo", "db.test", "sslmode=verify-full"), &[], "bo | 1");
}

#[test]
fn a_self_signed_server_with_only_a_common_name_can_be_verified() {
    let Some(server) = Server::create() else { return };
    let own = Authority::new("db.test");
    start_with_tls(&server, (own.pem.clone(), own.issuer.key().serialize_pem()), "");
    let client = Client::of(&server);
    client.sandbox.write("own.crt", &own.pem);
    client.sandbox.write("namesake.crt", Authority::new("db.test").pem);
    let url = |host: &str, root: &str| {
        format!("postgres://postgres@{host}:PORT?hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert={root}")
    };
    client.connects(&url("db.test", "own.crt"), &[], "postgres | 1");
    client.is_refused(&url("other.test", "own.crt"), "not valid for name");
    client.is_refused(&url("db.test", "namesake.crt"), "invalid peer certificate");
}

#[test]
fn tables_follow_the_search_path_or_name_their_schema() {
    let Some(sandbox) = Sandbox::postgres() else { return };
    sandbox.execute("create schema shop; create schema books; create table shop.stock as select 'pen' as sku");
    sandbox.flow(
        "sources: { feed: { table: stock } }\ntargets: { near: { from: feed }, far: { from: feed, table: books.far } }",
    );
    let mut command = sandbox.command(&["run", FLOW]);
    Outcome::of(command.env("GRAINFLOW_DB", &sandbox.db).env("PGOPTIONS", "-c search_path=shop"), b"").succeeds();
    assert_eq!(sandbox.rows("select * from shop.near, books.far"), ["pen | pen"]);
}
