//! How large a flow may be. Past any of these it is refused as `too-large`.

/// Bytes in a flow, a subflow, a layout file or a copybook.
pub const FILE_BYTES: usize = 8 << 20;

/// Bytes in a flow once its aliases, layout files and subflows are written out at each use.
pub const EXPANDED_BYTES: usize = 32 << 20;

/// What each YAML value counts toward [`EXPANDED_BYTES`], beside its text.
pub const BYTES_PER_VALUE: usize = 16;

/// Lists and mappings inside one another.
pub const YAML_DEPTH: usize = 128;

/// Sources, steps and targets, with those of each use of a subflow.
pub const NODES: usize = 5_000;

/// `one` and `many` inside one another.
pub const LAYOUT_DEPTH: usize = 32;

/// Subflows inside one another.
pub const SUBFLOW_DEPTH: usize = 16;

/// Operators, calls and parentheses inside one another. `a + b + c` is two deep; `a or b or c` is one.
pub const EXPRESSION_DEPTH: usize = 400;

/// Words, values and signs in one expression.
pub const EXPRESSION_TOKENS: usize = 50_000;

/// Errors reported while parsing. Any more are left out.
pub const REPORTED_ERRORS: usize = 200;
