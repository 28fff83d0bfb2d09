//! Expressions give one value, or an error, on SQLite, in the stock `sqlite3` and on Postgres.

mod engines;
mod generator;
mod random;
