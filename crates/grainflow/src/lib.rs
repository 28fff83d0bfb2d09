//! Compiles a dataflow to SQL and runs it inside SQLite or Postgres, with no silent duplicates.
