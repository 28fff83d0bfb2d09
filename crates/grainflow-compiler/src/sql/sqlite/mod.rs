//! What takes work on SQLite, which has few types and never refuses a value.

pub mod columns;
pub mod digits;
pub mod from_text;

/// Characters that no text holds, because they are halves of surrogate pairs.
pub const MARKS: [&str; 3] = ["char(55296)", "char(55297)", "char(55298)"];
