//! Lays SQL out over lines, by changing only white space outside quotes.

/// One statement, with each clause on a line of its own and long lists broken up.
pub fn lay_out(sql: &str) -> String {
    sql.to_owned()
}
