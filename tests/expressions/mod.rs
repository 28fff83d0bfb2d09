//! Expressions give one value, or an error, on SQLite, in the stock `sqlite3` and on Postgres.

mod awkward;
mod columns;
mod engines;
mod examples;
mod flows;
mod generator;
mod json;
mod random;

#[test]
fn the_manual_lists_the_catalogue() {
    let (path, page) =
        (crate::support::repository().join("docs/functions.md"), grainflow_compiler::functions::manual());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == page, "docs/functions.md is out of date: run with UPDATE_DOCS=1");
}
