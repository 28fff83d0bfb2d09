//! The manual's page of functions, made from the catalogue.

use super::casts::{CAST, TRY_CAST};
use super::reductions::{AGGREGATES, WINDOWS};
use super::{ALIASES, CATALOGUE};

/// The text of `docs/functions.md`.
pub fn manual() -> String {
    let mut page = include_str!("manual.md").to_owned();
    let mut fill = |heading: &str, rows: Vec<(&str, &str)>| {
        let row = |(usage, meaning): &(&str, &str)| format!("| `{}` | {meaning} |\n", usage.replace('|', "\\|"));
        let table = format!("| Written | Gives |\n| --- | --- |\n{}", rows.iter().map(row).collect::<String>());
        page = page.replace(&format!("## {heading}\n"), &format!("## {heading}\n\n{table}"));
    };
    for (heading, parts) in CATALOGUE {
        fill(heading, parts.iter().copied().flatten().map(|function| (function.usage, function.meaning)).collect());
    }
    fill("Casts", [&CAST, &TRY_CAST].map(|function| (function.usage, function.meaning)).into());
    for (heading, reducers) in [("Aggregates", AGGREGATES.as_slice()), ("Windows", &WINDOWS)] {
        fill(heading, reducers.iter().map(|reducer| (reducer.usage, reducer.meaning)).collect());
    }
    let aliases = ALIASES.map(|(alias, name)| format!("`{alias}` for `{name}`"));
    page.replace("ALIASES", &aliases.join(", "))
}
