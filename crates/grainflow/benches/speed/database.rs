//! A scratch database on each engine, with default settings, and the plain SQL that runs in it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use postgres::{Client, NoTls};
use rusqlite::Connection;
use rusqlite::types::ValueRef;

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Engine {
    #[value(name = "sqlite")]
    SQLite,
    Postgres,
}

pub struct Database {
    pub engine: Engine,
    /// As `--db` takes it.
    pub address: String,
    /// Where and how to drop it.
    removal: Option<(String, String)>,
}

impl Database {
    pub fn create_all(only: Option<Engine>, folder: &Path) -> Result<Vec<Database>> {
        let mut databases = Vec::new();
        if only != Some(Engine::Postgres) {
            let address = folder.join("bench.db").display().to_string();
            databases.push(Database { engine: Engine::SQLite, address, removal: None });
        }
        match (only, std::env::var("GRAINFLOW_TEST_POSTGRES")) {
            (Some(Engine::SQLite), _) => {}
            (_, Ok(server)) => databases.push(Database::create_on(server)?),
            (None, Err(_)) => eprintln!("GRAINFLOW_TEST_POSTGRES is not set, so only SQLite is timed."),
            (Some(Engine::Postgres), Err(_)) => return Err("set GRAINFLOW_TEST_POSTGRES to a server's URL".into()),
        }
        Ok(databases)
    }

    fn create_on(server: String) -> Result<Database> {
        let name = format!("grainflow_bench_{}", std::process::id());
        Client::connect(&server, NoTls)?.batch_execute(&format!("create database {name}"))?;
        let address = format!("{server}{}dbname={name}", if server.contains('?') { '&' } else { '?' });
        Ok(Database { engine: Engine::Postgres, address, removal: Some((server, format!("drop database {name}"))) })
    }

    pub fn version(&self) -> Result<String> {
        Ok(match self.engine {
            Engine::SQLite => format!("SQLite {}", rusqlite::version()),
            Engine::Postgres => self.client()?.query_one("select substring(version(), '\\S+ \\S+')", &[])?.get(0),
        })
    }

    /// Connects, as a run of the binary must, and runs statements.
    pub fn execute(&self, sql: &str) -> Result {
        match self.engine {
            Engine::SQLite => Connection::open(&self.address)?.execute_batch(sql)?,
            Engine::Postgres => self.client()?.batch_execute(sql)?,
        }
        Ok(())
    }

    /// Makes a table with a row for each `n` from 1 to `rows`. `values` may also read `r`, a scrambled `n`.
    pub fn fill(&self, table: &str, columns: &str, keys: &[&str], rows: i64, values: &str) -> Result {
        let insert = |numbers: &str| {
            let scrambled = format!("select n, (n * 48271 % 2147483647) * (n + 12345) % 2147483647 as r {numbers}");
            format!("insert into {table} select {values} from ({scrambled}) as numbers")
        };
        match self.engine {
            Engine::SQLite => self.execute(&format!(
                "create table {table} ({columns}, {});
                 with recursive series(n) as (select 1 union all select n + 1 from series limit {rows}) {};
                 analyze {table}",
                keys.join(", "),
                insert("from series"),
            )),
            Engine::Postgres => {
                self.execute(&format!(
                    "create table {table} ({columns}); {}; alter table {table} add {}",
                    insert(&format!("from generate_series(1, {rows}::bigint) as n")),
                    keys.join(", add "),
                ))?;
                self.execute(&format!("vacuum analyze {table}"))
            }
        }
    }

    pub fn clear(&self) -> Result {
        match self.engine {
            Engine::SQLite => Ok(std::fs::write(&self.address, "")?),
            Engine::Postgres => self.execute("drop schema public cascade; create schema public"),
        }
    }

    /// Keeps one case's unwritten pages out of the next one's time.
    pub fn settle(&self) -> Result {
        if self.engine == Engine::Postgres { self.execute("checkpoint") } else { Ok(()) }
    }

    /// Fails unless a query gives this number.
    pub fn verify(&self, query: &str, expected: i64) -> Result {
        let sql = format!("select cast(coalesce(({query}), 0) as bigint)");
        let found: i64 = match self.engine {
            Engine::SQLite => Connection::open(&self.address)?.query_row(&sql, [], |row| row.get(0))?,
            Engine::Postgres => self.client()?.query_one(&sql, &[])?.get(0),
        };
        if found == expected { Ok(()) } else { Err(format!("{query} gives {found}, not {expected}").into()) }
    }

    /// Postgres: the columns of a table that are NOT NULL.
    pub fn required(&self, table: &str) -> Result<Vec<String>> {
        let sql =
            "select attname::text from pg_attribute where attrelid = $1::text::regclass and attnum > 0 and attnotnull";
        Ok(self.client()?.query(sql, &[&table])?.iter().map(|row| row.get(0)).collect())
    }

    /// The number of a table's rows and the sum of their hashes, which no order of rows changes.
    pub fn digest(&self, table: &str) -> Result<(i64, i64)> {
        if self.engine == Engine::Postgres {
            let sql = format!("select count(*), coalesce(sum(hashtext(t::text)), 0) from {table} as t");
            let row = self.client()?.query_one(&sql, &[])?;
            return Ok((row.get(0), row.get(1)));
        }
        let connection = Connection::open(&self.address)?;
        let mut statement = connection.prepare(&format!("select * from {table}"))?;
        let width = statement.column_count();
        let (mut rows, mut count, mut sum) = (statement.query([])?, 0, 0_i64);
        while let Some(row) = rows.next()? {
            let mut hasher = DefaultHasher::new();
            for column in 0..width {
                match row.get_ref(column)? {
                    ValueRef::Null => 0_u8.hash(&mut hasher),
                    // A column's affinity decides whether 2.00 is stored as an integer.
                    ValueRef::Integer(number) => (number as f64).to_bits().hash(&mut hasher),
                    ValueRef::Real(number) => number.to_bits().hash(&mut hasher),
                    ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes.hash(&mut hasher),
                }
            }
            (count, sum) = (count + 1, sum.wrapping_add(hasher.finish().cast_signed()));
        }
        Ok((count, sum))
    }

    fn client(&self) -> Result<Client> {
        Ok(Client::connect(&self.address, NoTls)?)
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Some((server, sql)) = &self.removal
            && let Err(error) = Client::connect(server, NoTls).and_then(|mut client| client.batch_execute(sql))
        {
            eprintln!("could not {sql}: {error}");
        }
    }
}
