//! Runs a compiled grainflow script inside SQLite or Postgres.
