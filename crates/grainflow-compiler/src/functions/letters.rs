//! Upper and lower case, letter for letter.
//!
//! What Postgres's own functions do depends on the database's locale, and SQLite's know only ASCII.
//! So both get their letters from here.

use std::sync::LazyLock;

use grainflow_types::Type;

use super::{Function, PLAIN, Signature, Sql};
use crate::sql::draft::Draft;

const CASE: Function = Function { signature: Signature::Fixed(&[Type::Text], Type::Text), ..PLAIN };

pub static FUNCTIONS: [Function; 2] = [
    Function {
        name: "upper",
        usage: "upper(s)",
        meaning: "In capitals, letter for letter, in any script: `ß` stays. †",
        sql: Sql::By(|draft| recased(draft, "upper", &TO_UPPER)),
        ..CASE
    },
    Function { name: "lower", usage: "lower(s)", meaning: "In small letters. †", sql: Sql::By(lowered), ..CASE },
];

/// Unicode's simple upper-case mapping.
pub fn upper_letter(letter: char) -> char {
    let shifted = |by: u32| char::from_u32(u32::from(letter) + by).unwrap_or(letter);
    match letter {
        // The full mapping spells their iota out as a second letter.
        '\u{1f80}'..='\u{1f87}' | '\u{1f90}'..='\u{1f97}' | '\u{1fa0}'..='\u{1fa7}' => shifted(8),
        '\u{1fb3}' | '\u{1fc3}' | '\u{1ff3}' => shifted(9),
        _ if letter.to_uppercase().len() == 1 => letter.to_uppercase().next().unwrap_or(letter),
        _ => letter,
    }
}

/// Unicode's simple lower-case mapping.
pub fn lower_letter(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

/// Each character that has another case, with what it becomes.
type Changes = LazyLock<Vec<(char, char)>>;

static TO_UPPER: Changes = LazyLock::new(|| changes(upper_letter));
pub static TO_LOWER: Changes = LazyLock::new(|| changes(lower_letter));

fn changes(mapping: fn(char) -> char) -> Vec<(char, char)> {
    ('\0'..='\u{1ffff}').map(|letter| (letter, mapping(letter))).filter(|(from, to)| from != to).collect()
}

/// `{0}` in small letters.
pub fn lowered(draft: &mut Draft) -> String {
    recased(draft, "lower", &TO_LOWER)
}

fn recased(draft: &mut Draft, case: &'static str, changes: &Changes) -> String {
    let name = if case == "upper" { "unicode_upper" } else { "unicode_lower" };
    if draft.is_sqlite() {
        draft.needs_function(name);
        return format!("{name}({{0}})");
    }
    draft.needs_first(&format!("`{case}`, whatever the database's locale"), || {
        let pairs: Vec<_> = changes.iter().map(|(from, to)| format!("\"{from}\":\"{to}\"")).collect();
        let create = |name: &str, body: String| {
            format!(
                "CREATE OR REPLACE FUNCTION pg_temp.{name}(s text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE \
                 AS $body$SELECT {body}$body$"
            )
        };
        let each_letter = format!(
            "string_agg(coalesce('{{{}}}'::jsonb ->> c, c), '') FROM unnest(string_to_array(s, NULL)) AS c",
            pairs.join(",")
        );
        // The planner puts this one's body in the place of each call, so that ASCII costs no more than ever.
        let ascii_first = format!(
            "CASE WHEN octet_length(s) = length(s) THEN {case}(s COLLATE \"C\") ELSE pg_temp.{name}_each(s) END"
        );
        vec![create(&format!("{name}_each"), each_letter), create(name, ascii_first)]
    });
    format!("pg_temp.{name}({{0}})")
}
