//! The end-to-end tests: one binary, so that they share one Postgres server.

mod ahead;
mod catalog;
mod citus;
mod cobol;
mod commands;
mod concurrency;
mod connections;
mod docs;
mod explain;
mod expressions;
mod faults;
mod fixtures;
mod flow_tests;
mod fuzz;
mod harness;
mod init;
mod loading;
mod prover;
#[cfg(all(feature = "http", feature = "ftp", feature = "imap"))]
mod remote;
mod staging;
mod steps;
mod straight;
pub mod support;
