//! How a name in a file matches a declared one.

/// A name without regard to case, with one `_` for each run of space, `_` and `-`.
pub fn loose(name: &str) -> impl Iterator<Item = char> {
    let mut in_run = false;
    name.trim().chars().flat_map(char::to_lowercase).filter_map(move |character| {
        let parts_words = character.is_whitespace() || matches!(character, '_' | '-');
        match (std::mem::replace(&mut in_run, parts_words), parts_words) {
            (_, false) => Some(character),
            (false, true) => Some('_'),
            (true, true) => None,
        }
    })
}

pub fn alike(one: &str, other: &str) -> bool {
    loose(one).eq(loose(other))
}
