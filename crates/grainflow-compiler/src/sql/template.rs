//! The pieces of SQL that sea-query lacks, and its one way out to text.

mod keywords;
mod precedence;

use std::fmt;
use std::ops::Range;

use grainflow_types::{Decimal, Type, Value};
use sea_query::{
    Expr as SqlExpr, PostgresQueryBuilder, QueryBuilder, QueryStatementWriter, SqlWriter, SqliteQueryBuilder,
};

pub(crate) use precedence::{Token, is_one_case, substitute, tokens};

use crate::script::Dialect;

/// A statement's text on one line, with names quoted only where they must be.
pub fn render(dialect: Dialect, statement: &impl QueryStatementWriter) -> String {
    let mut writer = Writer::new(dialect);
    match dialect {
        Dialect::Sqlite => statement.build_collect(SqliteQueryBuilder, &mut writer),
        Dialect::Postgres => statement.build_collect(PostgresQueryBuilder, &mut writer),
    }
}

/// An expression's text.
pub fn render_expr(dialect: Dialect, expr: &SqlExpr) -> String {
    let mut writer = Writer::new(dialect);
    match dialect {
        Dialect::Sqlite => SqliteQueryBuilder.prepare_expr(expr, &mut writer),
        Dialect::Postgres => PostgresQueryBuilder.prepare_expr(expr, &mut writer),
    }
    writer.to_string()
}

/// A name, quoted only where it must be.
pub fn identifier(name: &str) -> String {
    if is_plain(name) { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

/// `text` with `{0}`, `{1}`, … replaced by `args`, in parentheses where they need them.
/// Nothing inside quotes is replaced.
pub fn fill(dialect: Dialect, text: &str, args: &[SqlExpr]) -> SqlExpr {
    let args: Vec<String> = args.iter().map(|arg| render_expr(dialect, arg)).collect();
    SqlExpr::cust(substitute(text, &args))
}

/// A value as expressions compute it.
pub fn literal(dialect: Dialect, value: &Value, ty: Type) -> SqlExpr {
    SqlExpr::cust(literal_text(dialect, value, ty))
}

/// The text of [`literal`].
pub fn literal_text(dialect: Dialect, value: &Value, ty: Type) -> String {
    let postgres = dialect == Dialect::Postgres;
    let typed =
        |text: String| if postgres { substitute(&format!("{{0}}::{}", postgres_type(ty)), &[text]) } else { text };
    match (value, ty) {
        (Value::Null, _) => typed("NULL".to_owned()),
        (Value::Text(text), Type::Text) => quote(dialect, text),
        (Value::Boolean(flag), _) if postgres => flag.to_string(),
        (Value::Boolean(flag), _) => u8::from(*flag).to_string(),
        (Value::Integer(number), Type::Decimal { .. }) => {
            literal_text(dialect, &Value::Decimal(Decimal { units: i128::from(*number), scale: 0 }), ty)
        }
        (Value::Integer(number), Type::Float) => literal_text(dialect, &Value::Float(*number as f64), ty),
        (Value::Integer(number), _) => number.to_string(),
        (Value::Decimal(number), _) if postgres && number.scale == 0 => typed(number.to_string()),
        (Value::Decimal(number), _) if postgres => number.to_string(),
        (Value::Decimal(Decimal { units: 0, .. }), _) => "0".to_owned(),
        (Value::Decimal(number), _) => {
            format!("{}{}", number.units, "0".repeat(usize::from(ty.scale().saturating_sub(number.scale))))
        }
        (Value::Float(number), _) => typed(format!("{number:?}")),
        (Value::Timestamp(_), Type::TimestampTz) if postgres => typed(format!("'{value}+00'")),
        (Value::Text(_) | Value::Date(_) | Value::Timestamp(_), _) => typed(quote(dialect, &value.to_string())),
    }
}

/// A text as a literal on one line, which the engine and its shell read back unchanged.
pub fn quote(dialect: Dialect, text: &str) -> String {
    match dialect {
        Dialect::Sqlite => quote_for_sqlite(text),
        Dialect::Postgres => quote_for_postgres(text),
    }
}

/// The name of a type on Postgres, without its digits.
pub fn postgres_type(ty: Type) -> &'static str {
    match ty {
        Type::Text => "text",
        Type::Integer => "bigint",
        Type::Decimal { .. } => "numeric",
        Type::Float => "float8",
        Type::Boolean => "boolean",
        Type::Date => "date",
        Type::Timestamp => "timestamp",
        Type::TimestampTz => "timestamptz",
        Type::Json => "jsonb",
    }
}

/// SQLite has no escapes, and its shell drops a CR at the end of a line. So a character that the
/// text lacks stands in for each line end: a chain of `||` would outgrow the limit on depth.
fn quote_for_sqlite(text: &str) -> String {
    let Some(awkward) = text.chars().find(|c| matches!(c, '\r' | '\n' | '\0' | '\x1a')) else {
        return format!("'{}'", text.replace('\'', "''"));
    };
    let code = u32::from(awkward);
    if text.len() == 1 {
        return format!("char({code})");
    }
    let used: std::collections::HashSet<char> = text.chars().collect();
    match "~^|`".chars().chain('\u{a1}'..=char::MAX).find(|c| !used.contains(c)) {
        Some(mark) => {
            format!("replace({}, '{mark}', char({code}))", quote_for_sqlite(&text.replace(awkward, &mark.to_string())))
        }
        None => {
            let (head, tail) = text.split_at(text.floor_char_boundary(text.len() / 2));
            format!("({} || {})", quote_for_sqlite(head), quote_for_sqlite(tail))
        }
    }
}

/// `E'…'` means the same whatever `standard_conforming_strings` is. Quotes are doubled even there,
/// so that a reader of the text finds the literal's end without knowing about backslashes.
fn quote_for_postgres(text: &str) -> String {
    let mut body = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\'' => body.push_str("''"),
            '\\' => body.push_str("\\\\"),
            '\n' => body.push_str("\\n"),
            '\r' => body.push_str("\\r"),
            '\t' => body.push_str("\\t"),
            c if c.is_ascii_control() => body.push_str(&format!("\\x{:02x}", u32::from(c))),
            c => body.push(c),
        }
    }
    format!("{}'{body}'", if body.contains('\\') { "E" } else { "" })
}

fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase() || c == '_')
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
        && !keywords::is_keyword(name)
}

/// Takes what sea-query writes, with our own literals and without needless quotes.
///
/// sea-query writes the quotes of a name, and no others, as single characters. That tells names
/// from custom text, such as a user's query, which is never touched.
struct Writer {
    dialect: Dialect,
    text: String,
    /// The quoted names, with their quotes.
    names: Vec<Range<usize>>,
    open: Option<usize>,
}

impl Writer {
    fn new(dialect: Dialect) -> Self {
        Writer { dialect, text: String::new(), names: Vec::new(), open: None }
    }
}

impl fmt::Write for Writer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.push_str(text);
        Ok(())
    }

    fn write_char(&mut self, c: char) -> fmt::Result {
        let at = self.text.len();
        self.text.push(c);
        if c == '"' {
            match self.open.take() {
                Some(start) => self.names.push(start..at + 1),
                // A doubled quote goes on with the name before it.
                None => self.open = Some(self.names.pop_if(|name| name.end == at).map_or(at, |name| name.start)),
            }
        }
        Ok(())
    }
}

impl fmt::Display for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut done = 0;
        for quoted in &self.names {
            let name = &self.text[quoted.start + 1..quoted.end - 1];
            if is_plain(name) {
                write!(f, "{}{name}", &self.text[done..quoted.start])?;
                done = quoted.end;
            }
        }
        f.write_str(&self.text[done..])
    }
}

impl SqlWriter for Writer {
    fn push_param<T: QueryBuilder>(&mut self, value: sea_query::Value, builder: &T) {
        self.text.push_str(&match value {
            sea_query::Value::String(Some(text)) => quote(self.dialect, &text),
            sea_query::Value::Bool(Some(flag)) => literal_text(self.dialect, &Value::Boolean(flag), Type::Boolean),
            other => builder.value_to_string(&other),
        });
    }

    fn as_writer(&mut self) -> &mut dyn fmt::Write {
        self
    }
}

#[cfg(test)]
mod tests {
    use sea_query::Query;

    use super::*;

    #[test]
    fn names_keep_their_quotes_only_where_they_need_them() {
        let query = Query::select()
            .columns(["id", "order", "Name", "a\"b", "1st"].map(str::to_owned))
            .expr(SqlExpr::cust("\"kept\" -- it's"))
            .expr(SqlExpr::val("say \"hi\""))
            .from("t")
            .to_owned();
        let expected = r#"SELECT id, "order", "Name", "a""b", "1st", "kept" -- it's, 'say "hi"' FROM t"#;
        assert_eq!(render(Dialect::Sqlite, &query), expected);
        assert_eq!(render(Dialect::Postgres, &query), expected);
    }

    #[test]
    fn texts_stay_on_one_line() {
        assert_eq!(quote(Dialect::Postgres, "it's\\\r\n"), r"E'it''s\\\r\n'");
        assert_eq!(quote(Dialect::Sqlite, "~\r\n"), "replace(replace('~^|', '|', char(10)), '^', char(13))");
    }
}
