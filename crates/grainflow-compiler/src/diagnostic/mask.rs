//! Hiding the passwords that are written in a flow.
//!
//! This works on the text and not on its tree, because the YAML that a message shows may be malformed.

use std::ops::Range;

/// Keys, headers and query parameters whose names end like this hold a secret.
const SECRET_NAMES: [&str; 11] = [
    "password",
    "pasword",
    "passwd",
    "authorization",
    "cookie",
    "api-key",
    "api_key",
    "apikey",
    "-token",
    "access_token",
    "secret",
];

/// A layout may well have a field named `password`.
const TYPE_NAMES: [&str; 4] = ["text", "text not null", "text optional", "integer"];

/// The text with a star for each byte of a secret.
pub(super) fn mask_flow(text: &str) -> String {
    let mut secrets = url_secrets(text);
    if text.contains("://") || text.contains("url") {
        secrets.extend(keyed_secrets(text));
    }
    let mut bytes = text.as_bytes().to_vec();
    for secret in secrets.into_iter().filter(|secret| !is_reference(&text[secret.clone()])) {
        bytes[secret].iter_mut().filter(|byte| !matches!(byte, b'\n' | b'\r')).for_each(|byte| *byte = b'*');
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The text with `***` for each password in a URL.
pub fn mask_url(text: &str) -> String {
    let mut secrets = url_secrets(text);
    secrets.sort_by_key(|secret| secret.start);
    let (mut masked, mut done) = (String::new(), 0);
    for secret in secrets {
        if secret.start >= done && !is_reference(&text[secret.clone()]) {
            masked.extend([&text[done..secret.start], "***"]);
            done = secret.end;
        }
    }
    masked + &text[done..]
}

/// `${env.TOKEN}` and `Bearer ${env.TOKEN}` give nothing away.
fn is_reference(value: &str) -> bool {
    let value = value.trim_matches(['"', '\'', ' ']);
    let value = value.strip_prefix("Bearer ").or_else(|| value.strip_prefix("Basic ")).unwrap_or(value);
    value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(|name| !name.contains('}'))
}

fn is_secret_name(name: &str) -> bool {
    let ends_with = |end: &&str| {
        name.get(name.len().saturating_sub(end.len())..).is_some_and(|tail| tail.eq_ignore_ascii_case(end))
    };
    SECRET_NAMES.iter().any(ends_with)
}

fn url_secrets(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let mut start = 0;
    for word in text.split_inclusive([' ', '\n', '\r']) {
        if let Some((scheme, url)) = word.split_once("://") {
            let at = start + scheme.len() + 3;
            let found = password_in(url).into_iter().chain(query_secrets(url));
            secrets.extend(found.map(|range| at + range.start..at + range.end));
        }
        start += word.len();
    }
    secrets
}

/// A password that was not percent-encoded may itself hold `@` or `/`, so this takes up to the last `@`.
fn password_in(url: &str) -> Option<Range<usize>> {
    let (user, password) = url.rsplit_once('@')?.0.split_once(':')?;
    (!user.contains('/')).then(|| user.len() + 1..user.len() + 1 + password.len())
}

fn query_secrets(url: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    url.split(['?', '&']).filter_map(move |pair| {
        let at = start;
        start += pair.len() + 1;
        let (name, value) = pair.split_once('=')?;
        let value = value.trim_end_matches([' ', '\n', '\r', '"', '\'', ',']);
        let secret = is_secret_name(name) || name.eq_ignore_ascii_case("token");
        secret.then(|| at + name.len() + 1..at + name.len() + 1 + value.len())
    })
}

/// What follows a secret's key: the rest of its line, and the lines that are indented further.
fn keyed_secrets(text: &str) -> Vec<Range<usize>> {
    let mut secrets = Vec::new();
    let (mut start, mut key_indent) = (0, None);
    for whole in text.split_inclusive('\n') {
        let line = whole.trim_end();
        let indent = line.len() - line.trim_start().len();
        if key_indent.is_some_and(|key| line.is_empty() || indent > key) {
            secrets.push(start + indent..start + line.len());
        } else {
            let value = secret_value(line);
            key_indent = value.map(|_| indent);
            secrets.extend(value.map(|at| start + at..start + line.len()));
        }
        start += whole.len();
    }
    secrets
}

fn secret_value(line: &str) -> Option<usize> {
    line.match_indices(':').find_map(|(colon, _)| {
        if !is_secret_name(line[..colon].trim_end_matches(['"', '\'', ' '])) {
            return None;
        }
        let value = line[colon + 1..].trim_start();
        let first = value.split([',', '}']).next().unwrap_or("").trim_end();
        (!TYPE_NAMES.contains(&first)).then_some(line.len() - value.len())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_password_survives_and_no_byte_moves() {
        for text in [
            "url: ftp://ann:hunter2@host/a.csv",
            "url: \"https://ann:a@b/hunter2@host/a.csv\"",
            "url: https://host/a?page=1&api_key=hunter2&b=2",
            "url: x\npassword: hunter2 é",
            "url: x\npassword: >-\n  a\n\n  hunter2\nuser: ann",
            "a: { url: x, headers: { \"Authorization\": \"Bearer hunter2\" } }",
            "url: x\nheaders:\n  X-Api-Key:hunter2\r\n",
        ] {
            let masked = mask_flow(text);
            assert!(!masked.contains("hunter2"), "{masked}");
            assert_eq!((masked.len(), masked.lines().count()), (text.len(), text.lines().count()));
        }
    }

    #[test]
    fn what_is_no_secret_stays() {
        let text = "url: https://ann:${env.P}@host:80/a\npassword: ${env.P}\nfields: { password: text, a: date }";
        assert_eq!(mask_flow(text), text);
        assert_eq!(mask_url("ftp://ann:hunter2@host/a?token=x&b=1"), "ftp://ann:***@host/a?token=***&b=1");
    }
}
