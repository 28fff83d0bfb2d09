//! What takes work on Postgres, whose casts take too much and have no form that gives NULL.

pub mod columns;
pub mod from_text;
