//! Connection parameters, from where libpq takes them: the URL, a service file, `PG*` variables and `.pgpass`.
//!
//! The client's own parser cannot serve: it refuses libpq's TLS parameters, and does not tell a
//! port that was left out from 5432.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use grainflow_types::{Code, Failure};
use percent_encoding::percent_decode_str;

/// libpq's parameters, each with the variable that it falls back on.
const KNOWN: &[(&str, &str)] = &[
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("service", "PGSERVICE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("gssencmode", "PGGSSENCMODE"),
    ("require_auth", "PGREQUIREAUTH"),
    ("client_encoding", ""),
    ("keepalives", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("keepalives_count", ""),
];

#[derive(Clone, Default)]
pub(crate) struct Parameters(BTreeMap<String, String>);

impl Parameters {
    /// Parses what follows `postgres://`. No error quotes any of it: a stray character can put a password anywhere.
    pub fn from_url(url: &str) -> Result<Parameters, String> {
        const ENCODE: &str = "in a user or password, write / as %2F, ? as %3F, @ as %40 and % as %25";
        let mut parameters = Parameters::default();
        let mut set = |key: &str, value: &str| {
            let value =
                percent_decode_str(value).decode_utf8().map_err(|_| format!("the URL is not UTF-8; {ENCODE}"))?;
            Ok::<_, String>((!value.is_empty()).then(|| parameters.0.insert(key.to_owned(), value.into_owned())))
        };
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let (authority, database) = address.split_once('/').unwrap_or((address, ""));
        let (credentials, servers) = authority.rsplit_once('@').unwrap_or(("", authority));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();
        if database.contains('@') || ports.iter().any(|port| !port.is_empty() && port.parse::<u16>().is_err()) {
            return Err(format!("the URL is not of the form postgres://user@host:port/name; {ENCODE}"));
        }
        let ports = if ports.iter().all(|port| port.is_empty()) { String::new() } else { ports.join(",") };
        for (key, value) in
            [("user", user), ("password", password), ("host", &hosts.join(",")), ("port", &ports), ("dbname", database)]
        {
            set(key, value)?;
        }
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let Some((key, value)) = pair.split_once('=').filter(|(key, _)| is_known(key)) else {
                let known: Vec<_> = KNOWN.iter().map(|(key, _)| *key).collect();
                return Err(format!("the URL has a parameter other than {}; {ENCODE}", known.join(", ")));
            };
            set(key, value)?;
        }
        Ok(parameters)
    }

    /// Fills in what the URL left out: from its service, then from the environment, then by default.
    pub fn completed(&self) -> Result<Parameters, Failure> {
        let mut all = self.clone();
        if let Some(service) = self.get("service").map(str::to_owned).or_else(|| variable("PGSERVICE")) {
            for (key, value) in service_entries(&service)? {
                all.0.entry(key).or_insert(value);
            }
        }
        for (key, name) in KNOWN {
            all.fall_back(key, || variable(name));
        }
        all.fall_back("user", || whoami::username().ok());
        let user = all.get("user").map(str::to_owned);
        all.fall_back("dbname", || user);
        all.fall_back("application_name", || Some("grainflow".to_owned()));
        Ok(all)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }

    /// The file that a parameter names or else, if it exists, the default one in the home folder.
    pub fn file(&self, key: &str, default: &str) -> Option<PathBuf> {
        self.get(key)
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(default)).filter(|path| path.exists()))
    }

    /// The password for one server. The error says why a password file was passed over.
    pub fn password(&self, host: &str, port: &str) -> Result<Option<String>, String> {
        if let Some(password) = self.get("password") {
            return Ok(Some(password.to_owned()));
        }
        let Some(path) = self.file("passfile", ".pgpass") else { return Ok(None) };
        #[cfg(unix)]
        if path.metadata().is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o077 != 0) {
            return Err(format!("{} was passed over, because others may read it: `chmod 600` it", path.display()));
        }
        let text = fs::read_to_string(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        Ok(listed_password(&text, [host, port, self.get("dbname").unwrap_or(""), self.get("user").unwrap_or("")]))
    }

    fn fall_back(&mut self, key: &str, value: impl FnOnce() -> Option<String>) {
        if !self.0.contains_key(key) {
            self.0.extend(value().map(|value| (key.to_owned(), value)));
        }
    }
}

fn is_known(key: &str) -> bool {
    KNOWN.iter().any(|(known, _)| *known == key)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, rest)) => (address, rest.strip_prefix(':').unwrap_or(rest)),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

/// The `key=value` lines under `[service]` in the user's service file, or else the system's.
fn service_entries(service: &str) -> Result<Vec<(String, String)>, Failure> {
    let own =
        variable("PGSERVICEFILE").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".pg_service.conf")));
    let shared = variable("PGSYSCONFDIR").map(|folder| PathBuf::from(folder).join("pg_service.conf"));
    for text in [own, shared].into_iter().flatten().filter_map(|path| fs::read_to_string(path).ok()) {
        let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
        if lines.any(|line| line == format!("[{service}]")) {
            let pairs = lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
            return Ok(pairs.map(|(key, value)| (key.trim().to_owned(), value.to_owned())).collect());
        }
    }
    let failure = Failure::new(Code::Database, format!("no service is named `{service}`"));
    Err(failure.help("define it in ~/.pg_service.conf, or in the file that PGSERVICEFILE names"))
}

/// The password of the first line of a `.pgpass` that matches host, port, database and user.
fn listed_password(text: &str, wanted: [&str; 4]) -> Option<String> {
    text.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let mut fields = vec![String::new()];
        let mut characters = line.chars();
        while let Some(character) = characters.next() {
            match character {
                ':' => fields.push(String::new()),
                '\\' => fields.last_mut()?.push(characters.next().unwrap_or('\\')),
                _ => fields.last_mut()?.push(character),
            }
        }
        let matches = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(4).filter(|_| matches)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(url: &str) -> String {
        let pairs = Parameters::from_url(url).unwrap().0;
        pairs.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_url_sets_only_what_it_says() {
        assert_eq!(parsed(""), "");
        assert_eq!(parsed("h/d"), "dbname=d host=h");
        assert_eq!(parsed("u:p%2Fq@r@h:1"), "host=h password=p/q@r port=1 user=u");
        assert_eq!(parsed("[::1]:2,b/d?sslmode=verify-ca"), "dbname=d host=::1,b port=2, sslmode=verify-ca");
        assert_eq!(parsed("%2Frun/d?user=a@b&options=-c%20x%3Dy"), "dbname=d host=/run options=-c x=y user=a@b");
    }

    #[test]
    fn a_password_that_breaks_the_url_is_not_shown() {
        for url in ["u:hush/1@h/d", "u:12/hush@h/d", "u:12?hush@h/d", "u:hush?a=b@h/d", "h/d?pasword=hush"] {
            let error = Parameters::from_url(url).err().expect(url);
            assert!(!error.contains("hush"), "{error}");
        }
    }

    #[test]
    fn the_first_matching_line_gives_the_password() {
        let file = "# h:1:d:u:no\nh:2:*:*:other\nshort:line\r\n*:1:d:u:a\\:b\\\\\r\n*:*:*:*:last";
        assert_eq!(listed_password(file, ["h", "1", "d", "u"]).as_deref(), Some("a:b\\"));
        assert_eq!(listed_password(file, ["h", "1", "d", "v"]).as_deref(), Some("last"));
        assert_eq!(listed_password("h:1:d:u", ["h", "1", "d", "u"]), None);
    }
}
