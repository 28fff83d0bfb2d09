//! The formats whose records are trees: JSON, JSON Lines and XML.
//!
//! A parser finds the records and writes one at a time on a tape, which is reused. One walker then takes the
//! layout's paths through the tape, so every rule about paths, names and shapes holds for all three.

mod entities;
pub mod json;
mod json_parser;
mod paths;
mod root;
pub mod tape;
mod unseen;
mod walk;
pub mod xml;

pub use walk::Walker;
