//! The end-to-end tests: one binary, so that they share one Postgres server.

mod catalog;
mod expressions;
mod harness;
pub mod support;
