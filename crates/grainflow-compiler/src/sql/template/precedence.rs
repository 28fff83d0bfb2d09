//! Puts SQL into the holes of SQL, with parentheses only where either engine needs them.

/// `text` with `{0}`, `{1}`, … replaced by `args`. A hole without an argument stays as it is.
pub fn substitute(text: &str, args: &[impl AsRef<str>]) -> String {
    let tokens = tokens(text);
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for (place, token) in tokens.iter().enumerate() {
        let Some(arg) = token.hole().and_then(|number| args.get(number)).map(AsRef::as_ref) else { continue };
        let before = place.checked_sub(1).and_then(|place| tokens.get(place)).and_then(Token::pull_on_next);
        let after = tokens.get(place + 1).and_then(Token::pull_on_previous);
        let bare = before.is_none() && after.is_none() || {
            let own = loosest(arg);
            before.is_none_or(|level| own.holds_against(level, false))
                && after.is_none_or(|level| own.holds_against(level, true))
        };
        let (open, close) = if bare { ("", "") } else { ("(", ")") };
        result.extend([&text[done..token.start], open, arg, close]);
        done = token.start + token.text.len();
    }
    result + &text[done..]
}

/// Whether this is a CASE with nothing around it.
pub fn is_one_case(sql: &str) -> bool {
    sql.starts_with("CASE ") && loosest(sql) == Level::Atom
}

/// How tightly an operator binds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Unknown,
    Or,
    And,
    Not,
    Comparison,
    /// `->`, `~` and the like. The engines rank these, and `||`, differently against arithmetic.
    Other,
    Concatenation,
    Sum,
    Product,
    /// A sign, or COLLATE.
    Unary,
    /// `::` and subscripts.
    Suffix,
    Atom,
}

impl Level {
    /// Whether an expression of this level stays whole beside `operator`.
    fn holds_against(self, operator: Level, on_its_left: bool) -> bool {
        match operator {
            Level::Unknown => self >= Level::Suffix,
            Level::Or | Level::And | Level::Suffix => self >= operator,
            Level::Other => self >= Level::Suffix,
            Level::Concatenation => self == operator || self >= Level::Suffix,
            Level::Sum | Level::Product if on_its_left => self >= operator,
            _ => self > operator,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Operand,
    /// `(`, `[` or CASE.
    Open,
    Close,
    /// A comma, or a word that parts whole expressions.
    Separator,
    Operator(Level),
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    start: usize,
    kind: Kind,
}

impl Token<'_> {
    /// The number in `{0}`.
    pub fn hole(&self) -> Option<usize> {
        self.text.strip_prefix('{')?.strip_suffix('}')?.parse().ok()
    }

    pub fn opens(&self) -> bool {
        self.kind == Kind::Open
    }

    pub fn closes(&self) -> bool {
        self.kind == Kind::Close
    }

    pub fn is_operand(&self) -> bool {
        self.kind == Kind::Operand
    }

    pub fn is_operator(&self) -> bool {
        matches!(self.kind, Kind::Operator(_))
    }

    fn pull_on_next(&self) -> Option<Level> {
        match self.kind {
            Kind::Open | Kind::Separator => None,
            Kind::Operator(level) => Some(level),
            Kind::Operand | Kind::Close => Some(Level::Unknown),
        }
    }

    fn pull_on_previous(&self) -> Option<Level> {
        match self.kind {
            Kind::Close | Kind::Separator => None,
            Kind::Operator(level) => Some(level),
            Kind::Operand | Kind::Open => Some(Level::Unknown),
        }
    }
}

/// The level of the loosest operator outside all brackets.
fn loosest(sql: &str) -> Level {
    let (mut depth, mut level) = (0, Level::Atom);
    for token in tokens(sql) {
        match token.kind {
            Kind::Open => depth += 1,
            Kind::Close => depth -= 1,
            Kind::Separator if depth == 0 => return Level::Unknown,
            Kind::Operator(own) if depth == 0 => level = level.min(own),
            _ => {}
        }
    }
    level
}

pub fn tokens(sql: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    // The depths at which a BETWEEN waits for its AND.
    let (mut depth, mut betweens) = (0, Vec::new());
    let mut rest = sql.trim_start();
    while !rest.is_empty() {
        let (text, tail) = rest.split_at(token_length(rest));
        let mut kind = classify(text, tokens.last());
        match kind {
            Kind::Open => depth += 1,
            Kind::Close => depth -= 1,
            Kind::Operator(Level::And) if betweens.pop_if(|at| *at == depth).is_some() => {
                kind = Kind::Operator(Level::Comparison);
            }
            _ if text.eq_ignore_ascii_case("BETWEEN") => betweens.push(depth),
            _ => {}
        }
        tokens.push(Token { text, start: sql.len() - rest.len(), kind });
        rest = tail.trim_start();
    }
    tokens
}

fn token_length(sql: &str) -> usize {
    let run = |from: usize, more: fn(char) -> bool| sql[from..].find(|c| !more(c)).map_or(sql.len(), |n| from + n);
    let word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$');
    match sql.as_bytes() {
        // A doubled quote reads as two operands side by side, which does no harm.
        [quote @ (b'\'' | b'"'), ..] => sql[1..].find(char::from(*quote)).map_or(sql.len(), |n| n + 2),
        [b'{', b'0'..=b'9', ..] => {
            let end = run(1, |c| c.is_ascii_digit());
            end + usize::from(sql[end..].starts_with('}'))
        }
        [b'0'..=b'9', ..] => match run(0, word) {
            end if sql[..end].ends_with('e') && sql[end..].starts_with(['-', '+']) => run(end + 1, word),
            end => end,
        },
        _ if sql.starts_with(word) => run(0, word),
        [b':', b':', ..] => 2,
        [b'-', b'>', ..] | [b'<' | b'>' | b'=' | b'!' | b'|' | b'~' | b'#' | b'@' | b'?', ..] => {
            run(1, |c| "<>=|~?".contains(c))
        }
        _ => sql.chars().next().map_or(0, char::len_utf8),
    }
}

fn classify(text: &str, previous: Option<&Token>) -> Kind {
    let after_operand = previous.is_some_and(|token| matches!(token.kind, Kind::Operand | Kind::Close));
    let after = |word: &str| previous.is_some_and(|token| token.text.eq_ignore_ascii_case(word));
    if text.starts_with(['\'', '"', '{', '.']) {
        return Kind::Operand;
    }
    Kind::Operator(match text.to_ascii_uppercase().as_str() {
        "(" | "[" | "CASE" => return Kind::Open,
        ")" | "]" | "END" => return Kind::Close,
        "DISTINCT" if after("IS") || after("NOT") => Level::Comparison,
        "FROM" if after("DISTINCT") => Level::Comparison,
        "," | "WHEN" | "THEN" | "ELSE" | "AS" | "SELECT" | "DISTINCT" | "FROM" | "WHERE" | "HAVING" | "ON"
        | "ORDER" | "GROUP" | "BY" | "ASC" | "DESC" | "NULLS" | "LIMIT" | "OFFSET" => return Kind::Separator,
        "OVER" | "FILTER" => return Kind::Operand,
        "OR" => Level::Or,
        "AND" => Level::And,
        "NOT" if !after_operand && !after("IS") => Level::Not,
        "NOT" | "IS" | "IN" | "BETWEEN" | "LIKE" | "GLOB" | "ESCAPE" | "=" | "<>" | "!=" | "<" | "<=" | ">" | ">=" => {
            Level::Comparison
        }
        "||" => Level::Concatenation,
        "+" | "-" if after_operand => Level::Sum,
        "*" | "/" | "%" if after_operand => Level::Product,
        "+" | "-" | "COLLATE" => Level::Unary,
        "::" => Level::Suffix,
        "*" => return Kind::Operand,
        _ if !text.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '$') => Level::Other,
        // The window's name after OVER is the one word that may follow an operand.
        _ if after_operand && !after("OVER") => Level::Unknown,
        _ => return Kind::Operand,
    })
}

#[cfg(test)]
mod tests {
    use super::substitute;

    #[test]
    fn parentheses_go_only_where_they_are_needed() {
        for (text, args, expected) in [
            ("{0} * {1}", ["a + b", "f(c + d)"], "(a + b) * f(c + d)"),
            ("{0} - {1}", ["a - b", "c - d"], "a - b - (c - d)"),
            ("-{0} + {1}::text", ["-1", "-1e-5"], "-(-1) + (-1e-5)::text"),
            ("{0} || {1}", ["a || t.\"B\"", "c + 1"], "a || t.\"B\" || (c + 1)"),
            ("{0} AND {1}", ["a OR b", "c BETWEEN 1 AND 2"], "(a OR b) AND c BETWEEN 1 AND 2"),
            ("a BETWEEN {0} AND {1}", ["b + 1", "c = d"], "a BETWEEN b + 1 AND (c = d)"),
            ("{0} IS NOT DISTINCT FROM {1}", ["NOT a", "b = c"], "(NOT a) IS NOT DISTINCT FROM (b = c)"),
            ("{0} NOT IN ({1})", ["a = b", "c OR d"], "(a = b) NOT IN (c OR d)"),
            ("{0} = {1}", ["CASE WHEN a OR b THEN 1 END", "'x OR y'"], "CASE WHEN a OR b THEN 1 END = 'x OR y'"),
            ("'{0}' || {1}::text", ["a", "b AT TIME ZONE 'UTC'"], "'{0}' || (b AT TIME ZONE 'UTC')::text"),
        ] {
            assert_eq!(substitute(text, &args), expected);
        }
    }
}
