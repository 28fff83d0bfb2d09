//! A graph in, a script out.

pub(crate) mod draft;
pub mod expr;
pub mod layout;
pub mod locks;
mod lower;
pub mod names;
mod operands;
pub(crate) mod postgres;
pub mod print;
mod query;
pub mod raise;
mod session;
pub(crate) mod sqlite;
pub mod template;
pub mod write;

pub(crate) use lower::lower;
pub use print::print;
pub use session::session;
