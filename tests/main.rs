//! The end-to-end tests: one binary, so that they share one Postgres server.

mod harness;
pub mod support;
