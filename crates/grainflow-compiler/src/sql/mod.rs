//! A graph in, a script out.

pub mod expr;
pub mod layout;
pub mod names;
pub mod raise;
pub mod template;
pub mod write;
