//! Names that need no quotes, fit every database, and differ from one another.

use std::collections::HashSet;

/// Postgres cuts longer names.
pub const MAX_BYTES: usize = 63;

/// Postgres keeps these columns for itself, and a source has its `rejected`.
const TAKEN: [&str; 7] = ["xmin", "xmax", "cmin", "cmax", "ctid", "tableoid", "rejected"];
/// An expression would not take these for a field.
const NOT_FIELDS: [&str; 7] = ["true", "false", "null", "case", "not", "current_date", "current_timestamp"];

/// The names in one namespace.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains(&name.to_lowercase())
    }

    pub fn reserve(&mut self, name: &str) {
        self.0.insert(name.to_lowercase());
    }

    /// Takes the name, or failing that a shorter or numbered one.
    pub fn claim(&mut self, name: &str, max_bytes: usize) -> String {
        let mut claimed = shortened(name, max_bytes);
        for number in 2.. {
            if !self.has(&claimed) {
                break;
            }
            let ending = format!("_{number}");
            claimed = shortened(name, max_bytes - ending.len()) + &ending;
        }
        self.reserve(&claimed);
        claimed
    }
}

/// `Unit Price (%)` is `unit_price_pct`, and `IBANCode` is `iban_code`.
pub fn clean(name: &str) -> String {
    let letters: Vec<char> = name.replace('#', " no ").replace('%', " pct ").replace(['\'', '’'], "").chars().collect();
    let mut spaced = String::new();
    for (place, &letter) in letters.iter().enumerate() {
        let (before, after) = (place.checked_sub(1).and_then(|place| letters.get(place)), &letters[place + 1..]);
        // The s of `IDs` starts no word.
        let starts_word = after.first().is_some_and(|c| c.is_lowercase())
            && (after[0] != 's' || after.get(1).is_some_and(|c| c.is_lowercase()));
        if letter.is_uppercase() && before.is_some_and(|before| before.is_lowercase() || starts_word) {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase().map(|letter| if letter.is_alphanumeric() { letter } else { ' ' }));
    }
    let name = spaced.split_whitespace().collect::<Vec<_>>().join("_");
    match name.chars().next() {
        None => "field".to_owned(),
        Some(first) if !first.is_alphabetic() => format!("n{name}"),
        _ if TAKEN.contains(&name.as_str()) || NOT_FIELDS.contains(&name.as_str()) => format!("{name}_value"),
        _ => name,
    }
}

/// A name for a source and its table. The databases keep some beginnings for themselves.
pub fn clean_table(name: &str) -> String {
    let name = clean(name);
    if name.starts_with("sqlite_") || name.starts_with("pg_") { format!("my_{name}") } else { name }
}

/// A path of names as an expression spells it.
pub fn reference(path: &[String]) -> String {
    let spell = |name: &String| {
        let is_plain = name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
            && !NOT_FIELDS.contains(&name.to_lowercase().as_str());
        if is_plain { name.clone() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
    };
    path.iter().map(spell).collect::<Vec<_>>().join(".")
}

/// Drops words from the middle, since the first and the last say the most.
fn shortened(name: &str, max_bytes: usize) -> String {
    let words: Vec<_> = name.split('_').collect();
    let mut room = max_bytes + 1;
    let mut fits = |word: &str| room.checked_sub(word.len() + 1).map(|left| room = left).is_some();
    let (mut start, mut end) = (0, words.len());
    while start < end {
        match start <= (words.len() - end) / 2 {
            true if fits(words[start]) => start += 1,
            false if fits(words[end - 1]) => end -= 1,
            _ => break,
        }
    }
    match start {
        0 => name[..name.floor_char_boundary(max_bytes)].to_owned(),
        _ => [&words[..start], &words[end..]].concat().join("_"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_names_are_cleaned() {
        for (name, expected) in [
            (" Unit Price (%) ", "unit_price_pct"),
            ("IBANCode", "iban_code"),
            ("userIDs", "user_ids"),
            ("Order #", "order_no"),
            ("Größe", "größe"),
            ("2024", "n2024"),
            ("_line", "line"),
            ("xmin", "xmin_value"),
            ("???", "field"),
        ] {
            assert_eq!(clean(name), expected);
        }
    }

    #[test]
    fn claimed_names_are_short_and_differ() {
        let mut names = Names::default();
        let long = "orders_lines_parts_makers_postal_city";
        assert_eq!(names.claim(long, 24), "orders_lines_postal_city");
        assert_eq!(names.claim(long, 24), "orders_postal_city_2");
        assert_eq!(names.claim("ééééé", 5), "éé");
        assert_eq!(names.claim("éé", 5), "é_2");
    }
}
