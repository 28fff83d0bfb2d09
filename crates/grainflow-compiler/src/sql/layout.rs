//! Lays SQL out over lines, by changing only white space outside quotes.

use std::ops::Range;

const WIDTH: usize = 100;
/// A longer query has each clause on a line of its own.
const SHORT_QUERY: usize = 72;
const STEP: usize = 2;
/// Deeper nesting is not indented further, so that the text grows no faster than the SQL.
const MAX_INDENT: usize = 40;
/// A list of items that are all this short fills its lines.
const SHORT_ITEM: usize = 24;

/// One statement, with each clause on a line of its own and long lists broken up.
///
/// Text that only its own engine can take apart, such as a user's query with comments or dollar
/// quotes, comes back as it is.
pub fn lay_out(sql: &str) -> String {
    let Some(tokens) = tokenize(sql) else { return sql.to_owned() };
    let mut page = Page { tokens: &tokens, text: String::with_capacity(sql.len()), column: 0, fresh_line: true };
    page.statement(0..tokens.len(), 0);
    page.text
}

/// The text moved one step to the right, unless a line might begin inside quotes.
pub fn indent(sql: &str) -> String {
    let whole = |line: &str| line.trim_start().starts_with("--") || tokens_of(line).is_some();
    if !sql.lines().all(whole) {
        return sql.to_owned();
    }
    sql.split_inclusive('\n').map(|line| format!("{:STEP$}{line}", "")).collect()
}

struct Token<'a> {
    text: &'a str,
    spaced: bool,
    /// Where it starts, with the whole statement on one line.
    offset: usize,
    /// The next token at this depth: past the `)` or `END` if this one opens a group.
    next: usize,
}

fn tokenize(sql: &str) -> Option<Vec<Token<'_>>> {
    let mut tokens = tokens_of(sql)?;
    let mut open = Vec::new();
    for at in 0..tokens.len() {
        let opener = match tokens[at].text {
            "(" | "CASE" => {
                open.push(at);
                continue;
            }
            ")" => "(",
            "END" => "CASE",
            _ => continue,
        };
        let start = open.pop().filter(|&start| tokens[start].text == opener)?;
        tokens[start].next = at + 1;
    }
    open.is_empty().then_some(tokens)
}

fn tokens_of(sql: &str) -> Option<Vec<Token<'_>>> {
    let mut tokens: Vec<Token> = Vec::new();
    let (mut rest, mut offset) = (sql, 0);
    loop {
        let trimmed = rest.trim_ascii_start();
        if trimmed.is_empty() {
            return Some(tokens);
        }
        let spaced = trimmed.len() < rest.len();
        let previous = tokens.last().map_or("", |token| token.text);
        let escapes = !spaced && previous.eq_ignore_ascii_case("e");
        // Any other bracket may begin a quoted name of SQLite's.
        let opens_array = !spaced && previous == "ARRAY" && trimmed.starts_with('[');
        let (text, after) = trimmed.split_at(if opens_array { 1 } else { token_length(trimmed, escapes)? });
        // Postgres joins two literals only if a line ends between them.
        if text.starts_with('\'') && previous.starts_with('\'') {
            return None;
        }
        offset += usize::from(spaced);
        tokens.push(Token { text, spaced, offset, next: tokens.len() + 1 });
        offset += text.len();
        rest = after;
    }
}

fn token_length(text: &str, escapes: bool) -> Option<usize> {
    let bytes = text.as_bytes();
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    match bytes {
        [quote @ (b'\'' | b'"'), ..] => {
            let mut at = 1;
            loop {
                match (*bytes.get(at)?, bytes.get(at + 1)) {
                    (b'\\', _) if escapes => at += 2,
                    (byte, Some(next)) if byte == *quote && next == quote => at += 2,
                    (byte, _) if byte == *quote => return Some(at + 1),
                    _ => at += 1,
                }
            }
        }
        [b'[', digit, b']', ..] if digit.is_ascii_digit() => Some(3),
        [b'[', b']', ..] | [b'|', b'|', ..] => Some(2),
        [b'-', b'-', ..] | [b'/', b'*', ..] | [b'$' | b'`' | b'[', ..] => None,
        _ => Some(bytes.iter().take_while(|byte| in_word(byte)).count().max(1)),
    }
}

struct Page<'a> {
    tokens: &'a [Token<'a>],
    text: String,
    column: usize,
    fresh_line: bool,
}

impl Page<'_> {
    fn statement(&mut self, range: Range<usize>, indent: usize) {
        if self.width(&range) <= SHORT_QUERY && self.fits(&range) {
            return self.flat(range);
        }
        for (number, clause) in self.split(&range, |at| self.starts_clause(at)).into_iter().enumerate() {
            if number > 0 {
                self.new_line(indent);
            }
            self.clause(clause, indent);
        }
    }

    fn starts_clause(&self, at: usize) -> bool {
        let (before, after) = (self.word(at.wrapping_sub(1)), self.word(at + 1));
        match self.word(at) {
            "SELECT" | "WHERE" | "HAVING" | "WINDOW" | "LIMIT" | "UNION" | "EXCEPT" | "INTERSECT" | "VALUES"
            | "RETURNING" | "SET" | "PARTITION" | "ROWS" => true,
            "GROUP" | "ORDER" => after == "BY",
            "FROM" => !matches!(before, "DISTINCT" | "DELETE"),
            "LEFT" | "RIGHT" | "FULL" | "INNER" | "CROSS" => matches!(after, "JOIN" | "OUTER"),
            "JOIN" => !matches!(before, "LEFT" | "RIGHT" | "FULL" | "INNER" | "CROSS" | "OUTER"),
            _ => false,
        }
    }

    fn clause(&mut self, range: Range<usize>, indent: usize) {
        if self.fits(&range) {
            return self.flat(range);
        }
        let mut body = range.start;
        while body < range.end
            && matches!(
                self.word(body),
                "SELECT" | "DISTINCT" | "GROUP" | "ORDER" | "PARTITION" | "BY" | "SET" | "VALUES" | "FROM" | "WITH"
            )
        {
            body += 1;
            if self.word(body) == "ON" && body + 1 < range.end {
                body = self.tokens[body + 1].next;
            }
        }
        let items = self.items(&(body..range.end));
        if items.len() == 1 {
            return self.expression(range, indent);
        }
        self.expression(range.start..body, indent);
        self.list(items, indent + STEP);
    }

    fn items(&self, range: &Range<usize>) -> Vec<Range<usize>> {
        self.split(range, |at| self.word(at.wrapping_sub(1)) == ",")
    }

    fn list(&mut self, items: Vec<Range<usize>>, indent: usize) {
        let fills = items.iter().all(|item| self.width(item) <= SHORT_ITEM && item.len() <= 4);
        for (number, item) in items.into_iter().enumerate() {
            if number == 0 || !fills || !self.fits(&item) {
                self.new_line(indent);
            }
            self.expression(item, indent);
        }
    }

    /// Breaks before the loosest operator that it has, or else inside its groups.
    fn expression(&mut self, range: Range<usize>, indent: usize) {
        if self.fits(&range) {
            return self.flat(range);
        }
        for operator in ["THEN", "ON", "OR", "AND", "||"] {
            let mut in_between = false;
            let parts = self.split(&range, |at| match self.word(at) {
                "BETWEEN" => {
                    in_between = true;
                    false
                }
                "AND" if std::mem::take(&mut in_between) => false,
                word => word == operator && self.word(at.wrapping_sub(1)) != "DISTINCT",
            });
            if parts.len() > 1 {
                for (number, part) in parts.into_iter().enumerate() {
                    let breaks = number > 0 && (operator != "||" || !self.fits(&part));
                    if breaks {
                        self.new_line(indent + STEP);
                    }
                    self.expression(part, if number > 0 { indent + STEP } else { indent });
                }
                return;
            }
        }
        for piece in self.split(&range, |_| true) {
            if piece.len() <= 3 || self.fits(&piece) {
                self.flat(piece);
            } else {
                stacker::maybe_grow(64 * 1024, 1024 * 1024, || self.group(piece, indent));
            }
        }
    }

    /// `( … )` or `CASE … END`, opened up.
    fn group(&mut self, range: Range<usize>, indent: usize) {
        let inside = range.start + 1..range.end - 1;
        self.flat(range.start..inside.start);
        match (self.word(range.start), self.word(inside.start)) {
            ("CASE", _) => {
                for branch in self.split(&inside, |at| matches!(self.word(at), "WHEN" | "ELSE")) {
                    if matches!(self.word(branch.start), "WHEN" | "ELSE") {
                        self.new_line(indent + STEP);
                    }
                    self.expression(branch, indent + STEP);
                }
            }
            (_, "SELECT" | "WITH" | "VALUES" | "PARTITION" | "ORDER") => {
                self.new_line(indent + STEP);
                self.statement(inside.clone(), indent + STEP);
            }
            _ => self.list(self.items(&inside), indent + STEP),
        }
        self.new_line(indent);
        self.flat(inside.end..range.end);
    }

    /// Cuts the range before each token at its own depth that `starts` picks.
    fn split(&self, range: &Range<usize>, mut starts: impl FnMut(usize) -> bool) -> Vec<Range<usize>> {
        let mut parts = Vec::new();
        let (mut start, mut at) = (range.start, range.start);
        while at < range.end {
            if starts(at) && at > start {
                parts.push(start..at);
                start = at;
            }
            at = self.tokens[at].next;
        }
        parts.push(start..range.end);
        parts
    }

    fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    fn width(&self, range: &Range<usize>) -> usize {
        match &self.tokens[range.clone()] {
            [] => 0,
            [only] => only.text.len(),
            [first, .., last] => last.offset + last.text.len() - first.offset,
        }
    }

    fn fits(&self, range: &Range<usize>) -> bool {
        self.column + self.width(range) < WIDTH
    }

    fn flat(&mut self, range: Range<usize>) {
        for token in &self.tokens[range] {
            if token.spaced && !self.fresh_line {
                self.text.push(' ');
                self.column += 1;
            }
            self.text.push_str(token.text);
            self.column += token.text.len();
            self.fresh_line = false;
        }
    }

    fn new_line(&mut self, indent: usize) {
        if !self.fresh_line {
            self.column = indent.min(MAX_INDENT);
            self.text.push('\n');
            self.text.extend(std::iter::repeat_n(' ', self.column));
            self.fresh_line = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_query_stays_on_its_line() {
        assert_eq!(lay_out("SELECT a,  b FROM t WHERE a > 1"), "SELECT a, b FROM t WHERE a > 1");
    }

    #[test]
    fn a_long_query_opens_as_far_as_it_must() {
        let expected = "\
SELECT
  o.id,
  CASE
    WHEN o.total BETWEEN 1 AND 100 THEN 'a small order, FROM  anyone'
    WHEN o.total IS DISTINCT FROM 0 THEN 'it''s large'
  END AS size
FROM orders AS o
LEFT JOIN customers AS c ON c.id = o.customer_id
WHERE o.placed >= '2024-01-01'
  AND o.id IN (
    SELECT order_id
    FROM payments
    WHERE amount > 0 AND method <> 'voucher' AND refunded_on IS NULL
  )
ORDER BY 1";
        let lines: Vec<&str> = expected.lines().map(str::trim).collect();
        assert_eq!(lay_out(&lines.join(" ").replace("( ", "(").replace(" )", ")")), expected);
    }

    #[test]
    fn text_that_it_cannot_take_apart_is_untouched() {
        for odd in ["-- it's\n", "/* it's */", "$$ it's  $$", "[it's  so]", "`a  b`", "'a'\n'b'", "(", "'"] {
            let sql = format!("SELECT  {odd} {} FROM t", "a + ".repeat(40));
            assert_eq!(lay_out(&sql), sql);
        }
        assert_eq!(lay_out(r"SELECT  E'\'  a'"), r"SELECT E'\'  a'");
        assert_eq!(indent("SELECT \"a\nb\""), "SELECT \"a\nb\"");
        assert_eq!(indent("-- it's\nSELECT (\n  1\n)"), "  -- it's\n  SELECT (\n    1\n  )");
    }

    #[test]
    fn deep_nesting_grows_the_text_linearly() {
        let sql = format!("SELECT {}1{}", "abs(".repeat(20_000), ")".repeat(20_000));
        let text = lay_out(&sql);
        assert_eq!(text.split_whitespace().collect::<String>(), sql.replace(' ', ""));
        assert!(text.len() < 20 * sql.len());
    }
}
