//! The readers and writers, through the crate's public functions.

mod csv;
mod excel;
mod export;
mod fuzz;
mod inputs;
mod json;
mod record_types;
mod round_trip;
mod support;
mod xml;
