//! A graph in, a script out.

pub mod expr;
pub mod layout;
pub mod names;
pub mod print;
pub mod raise;
mod session;
pub mod template;
pub mod write;

pub use print::print;
pub use session::session;
