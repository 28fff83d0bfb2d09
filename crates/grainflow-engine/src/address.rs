//! Where a database is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use grainflow_compiler::Dialect;

use crate::postgres::Parameters;

/// A SQLite file or a Postgres database, parsed from a path or a `postgres://` URL.
/// Neither `Debug` nor a parse error shows a password.
#[derive(Clone)]
pub struct Address(pub(crate) Place);

#[derive(Clone)]
pub(crate) enum Place {
    File(PathBuf),
    Memory,
    Postgres(Parameters),
}

impl Address {
    pub fn sqlite(path: impl Into<PathBuf>) -> Address {
        Address(Place::File(path.into()))
    }

    /// An empty SQLite database that lasts for one transaction.
    pub fn memory() -> Address {
        Address(Place::Memory)
    }

    pub fn dialect(&self) -> Dialect {
        match self.0 {
            Place::File(_) | Place::Memory => Dialect::Sqlite,
            Place::Postgres(_) => Dialect::Postgres,
        }
    }

    /// The file of a SQLite database.
    pub fn path(&self) -> Option<&Path> {
        match &self.0 {
            Place::File(path) => Some(path),
            _ => None,
        }
    }
}

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Address, String> {
        // Taken as a path, a mistyped URL would become the name of a new file, password and all.
        let is_setting =
            |word: &str| ["host=", "dbname=", "user=", "password=", "service="].iter().any(|key| word.starts_with(key));
        match text.split_once("://") {
            Some(("postgres" | "postgresql", rest)) => Ok(Address(Place::Postgres(Parameters::from_url(rest)?))),
            None if text == ":memory:" => Ok(Address::memory()),
            None if !text.is_empty()
                && !text.starts_with("postgres:")
                && !text.starts_with("postgresql:")
                && !text.split([' ', ';']).any(is_setting) =>
            {
                Ok(Address::sqlite(text))
            }
            _ => Err("a database is the path of a SQLite file, or a URL such as postgres://user@host/name".to_owned()),
        }
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::File(path) => path.fmt(f),
            Place::Memory => f.write_str(":memory:"),
            Place::Postgres(_) => f.write_str("postgres://…"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_neither_a_path_nor_a_postgres_url_is_refused_unseen() {
        for text in
            ["", "mysql://a:hush@h/d", "postgres:/a:hush@h/d", "host=h password=hush", "postgres://a:hush/x@h/d"]
        {
            let error = text.parse::<Address>().unwrap_err();
            assert!(!error.contains("hush"), "{error}");
        }
        assert_eq!("data/a=b.db".parse::<Address>().unwrap().path(), Some(Path::new("data/a=b.db")));
        assert!(!format!("{:?}", "postgres://a:hush@h/d".parse::<Address>().unwrap()).contains("hush"));
    }
}
