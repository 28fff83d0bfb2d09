//! Values inside a JSON column.
//!
//! Each reading tries the usual spelling first. What is odd, absent or wrong is sorted out after it.

use grainflow_types::{Code, Decimal, Type, Value};

use super::bounds::{SQLITE_DIGITS, power_of_ten};
use super::coerce::described;
use super::{Function, JsonPart, Nulls, PLAIN, Role, Sql, literal, text_literal};
use crate::graph::{Expr, ExprKind};
use crate::script::Dialect;
use crate::sql::draft::{Draft, Steps, holes};
use crate::sql::sqlite::digits::{self, FLOAT_DIGITS};
use crate::sql::template::substitute;

/// The arguments are the document, the names along the path, and perhaps the result of [`json_lookup`].
const PART: Function = Function { role: Role::First, nulls: Nulls::Sometimes, fails: |_, _| true, ..PLAIN };

static VALUE: Function = Function { name: "json_value", sql: Sql::By(|draft| part(draft, Wanted::Value)), ..PART };
static REQUIRED: Function = Function {
    name: "json_required",
    nulls: Nulls::Never,
    sql: Sql::By(|draft| part(draft, Wanted::Required)),
    ..PART
};
static REQUIRED_WITHIN: Function =
    Function { name: "json_required_within", sql: Sql::By(|draft| part(draft, Wanted::RequiredWithin)), ..PART };
static OBJECT: Function =
    Function { name: "json_object", sql: Sql::By(|draft| part(draft, Wanted::Container("object"))), ..PART };
static ARRAY: Function =
    Function { name: "json_array", sql: Sql::By(|draft| part(draft, Wanted::Container("array"))), ..PART };

static LOOKUP: Function = Function { name: "json_lookup", fails: |_, _| false, sql: Sql::By(lookup), ..PART };

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Value,
    Required,
    RequiredWithin,
    Container(&'static str),
}

/// What lies at `path` in a `json` expression; with an empty path, the value itself.
pub fn json_part(document: Expr, path: &[String], part: JsonPart) -> Expr {
    let mut args = match document.kind {
        // A path checks every object on its way, so one longer path does the work of two.
        ExprKind::Call(function, args)
            if *function == OBJECT && !path.is_empty() && !matches!(part, JsonPart::RequiredWithin { .. }) =>
        {
            args
        }
        _ => vec![document],
    };
    args.extend(path.iter().map(|name| literal(Value::Text(name.clone()))));
    match part {
        JsonPart::Value { ty, not_null: false } => VALUE.of(args, ty),
        JsonPart::Value { ty, not_null: true } => REQUIRED.of(args, ty),
        JsonPart::RequiredWithin { ty } => REQUIRED_WITHIN.of(args, ty),
        JsonPart::Object => OBJECT.of(args, Type::Json),
        JsonPart::Array => ARRAY.of(args, Type::Json),
    }
}

/// The part of a reading that is worth computing once: a number, the text of a date or, on SQLite,
/// the JSON text. The reading takes it as its last argument. Only the `bundled` SQLite decodes strictly enough.
pub fn json_lookup(reading: &Expr, dialect: Dialect, bundled: bool) -> Option<Expr> {
    let ExprKind::Call(function, args) = &reading.kind else { return None };
    let ty = match reading.ty {
        ty if dialect == Dialect::Sqlite && !(bundled && matches!(ty, Type::Date | Type::Integer)) => Type::Json,
        Type::Date => Type::Text,
        ty => Some(ty).filter(|ty| ty.is_exact())?,
    };
    ([&VALUE, &REQUIRED, &REQUIRED_WITHIN].contains(function) && args.len() > 1).then(|| LOOKUP.of(args.clone(), ty))
}

static PACKED: Function = Function {
    name: "json_packed",
    nulls: Nulls::Never,
    sql: Sql::By(|draft| format!("jsonb_array({})", holes(0..draft.args.len()).join(", "))),
    ..PLAIN
};
static UNPACKED: Function =
    Function { name: "json_unpacked", nulls: Nulls::Sometimes, sql: Sql::Both("{0} ->> {1}"), ..PLAIN };

/// The bundled SQLite: several values as one, if each comes back exactly as it was.
pub fn packed(values: Vec<Expr>) -> Option<Expr> {
    let is_exact = values.iter().all(|value| !matches!(value.ty, Type::Float | Type::Json));
    is_exact.then(|| PACKED.of(values, Type::Json))
}

pub fn unpacked(packed: Expr, place: usize, ty: Type) -> Expr {
    UNPACKED.of(vec![packed, literal(Value::Integer(place as i64))], ty)
}

fn lookup(draft: &mut Draft) -> String {
    let path = path_of(draft);
    match draft.ty {
        Type::Json => at(draft, &path),
        _ if draft.is_sqlite() => match plain_path(draft, &path) {
            Some(path) => format!("{{0}} ->> {path}"),
            None => format!("({}) ->> '$'", at(draft, &path)),
        },
        Type::Text => text_at(draft, &path),
        _ => substitute("CASE WHEN jsonb_typeof({0}) = 'number' THEN {0}::numeric END", &[at(draft, &path)]),
    }
}

fn path_of<'a>(draft: &Draft<'a>) -> Vec<&'a str> {
    draft.args.iter().skip(1).filter_map(text_literal).collect()
}

/// SQLite: the JSON text of the row `alias` of `json_each({0})`. Only `->` keeps a number's digits.
pub fn sqlite_element(alias: &str) -> String {
    format!(
        "CASE WHEN {alias}.atom IS NULL THEN coalesce({alias}.value, 'null') WHEN {alias}.type IN ('true', 'false') \
         THEN {alias}.type WHEN typeof({alias}.value) = 'real' THEN {{0}} -> {alias}.fullkey \
         ELSE json_quote({alias}.value) END"
    )
}

/// SQLite: the JSON in `{0}` as Postgres prints it, with names ordered by length and then by code point.
pub fn sqlite_text() -> String {
    // A value's place sorts after that of its container, and before the bracket that closes it.
    let element = substitute(&sqlite_element("member"), &["node.json"]);
    let members = format!(
        "SELECT place || CASE typeof(member.key) WHEN 'text' THEN printf('%09d', length(hex(member.key))) || hex(member.key) \
         ELSE printf('%09d', member.key) END || '.', CASE typeof(member.key) WHEN 'text' THEN json_quote(member.key) || ': ' \
         ELSE '' END, member.id, coalesce({element}, json_quote(member.value)) || '' \
         FROM node, json_each(node.json) AS member WHERE unicode(node.json) IN (91, 123)"
    );
    // A line end cannot be part of a JSON value, so it marks where a comma may go.
    let opening =
        "CASE unicode(json) WHEN 91 THEN '[' WHEN 123 THEN '{' WHEN 34 THEN json_quote(json ->> '$') ELSE json END";
    let pieces = format!(
        "SELECT place, char(10) || name || {opening} AS piece, max(id) FROM node GROUP BY place UNION ALL \
         SELECT place || '~', char(unicode(json) + 2), max(id) FROM node WHERE unicode(json) IN (91, 123) GROUP BY place ORDER BY 1"
    );
    let commas = "replace(replace(replace(substr(group_concat(piece, ''), 2), '[' || char(10), '['), '{' || char(10), '{'), char(10), ', ')";
    format!(
        "(WITH RECURSIVE node(place, name, id, json) AS (SELECT '', '', 0, json({{0}}) || '' UNION ALL {members}) \
         SELECT {commas} FROM ({pieces}))"
    )
}

fn part(draft: &mut Draft, wanted: Wanted) -> String {
    let path = path_of(draft);
    let mut looked_up = (draft.args.len() > path.len() + 1).then(|| format!("{{{}}}", path.len() + 1));
    let is_decoded = draft.is_sqlite() && draft.arg_type(draft.args.len() - 1) != Type::Json;
    let decoded = looked_up.take_if(|_| is_decoded);
    let is_binary = draft.reads_binary_json();
    // In SQLite's binary form, an element that holds others is a blob.
    let is_element = is_binary && path.is_empty() && !matches!(wanted, Wanted::Container(_));
    let found = if is_element {
        "CASE typeof({0}) WHEN 'blob' THEN json({0}) ELSE {0} END".to_owned()
    } else {
        at(draft, &path)
    };
    // SQLite would look the value up anew at each mention, and render it as text each time.
    let bound = is_element || (draft.is_sqlite() && !path.is_empty());
    let json = if bound { looked_up.clone().unwrap_or("_json".to_owned()) } else { found.clone() };
    draft.may_raise_if(!draft.is_sqlite() && draft.ty == Type::Date, Code::BadValue);
    let mut branches = match wanted {
        // The first character saves parsing, unless space comes before it.
        Wanted::Container(kind) if draft.is_sqlite() => {
            let spaced = if bound { String::new() } else { format!(" OR json_type({json}) = '{kind}'") };
            format!("WHEN unicode({json}) = {}{spaced} THEN {json}", if kind == "array" { b'[' } else { b'{' })
        }
        Wanted::Container(kind) => format!("WHEN {} = '{kind}' THEN {found}", kind_at(draft, &path)),
        _ if draft.is_sqlite() => substitute(&branches_on_sqlite(draft.ty), &[&json]),
        _ => match &looked_up {
            Some(number) if draft.ty.is_exact() => substitute(&branch_for_number(draft.ty), &[number]),
            text => {
                substitute(&branches_on_postgres(draft.ty), &[&json, &text.clone().unwrap_or(text_at(draft, &path))])
            }
        },
    };
    let shown = substitute(draft.pick("substr({0}, 1, 200)", "left({0}::text, 200)"), &[&json]);
    let refusal = match wanted {
        Wanted::Container(kind) => draft.raise(Code::BadShape, &format!("{{}} is not an {kind}"), Some(&shown)),
        _ => {
            let error = draft.raise(Code::BadValue, &format!("{{}} is not {}", described(draft.ty)), Some(&shown));
            parsed(draft, &json, &path).map_or_else(|| error.clone(), |value| format!("coalesce({value}, {error})"))
        }
    };
    let is_given = if draft.is_sqlite() && !bound { format!("json_type({json})") } else { json };
    branches += &format!(" WHEN {is_given} <> 'null' THEN {refusal}");
    for length in 0..path.len() {
        let error =
            draft.raise(Code::BadShape, &format!("there is no object in which to find `{}`", path[length]), None);
        branches += &format!(" WHEN {} NOT IN ('object', 'null') THEN {error}", kind_at(draft, &path[..length]));
    }
    if matches!(wanted, Wanted::Required | Wanted::RequiredWithin) {
        let when = if wanted == Wanted::Required { "ELSE" } else { "WHEN {0} IS NOT NULL THEN" };
        branches +=
            &format!(" {when} {}", draft.raise(Code::BadValue, "there is no value, but it is `not null`", None));
    }
    let sql = format!("CASE {branches} END");
    let sql = if bound && looked_up.is_none() { Steps::new([("_json", found)]).give(draft.dialect, &sql) } else { sql };
    if let Some(value) = decoded {
        // Decoded, `true` and `false` are 1 and 0.
        let is_usual = match draft.ty {
            Type::Date => format!("{value} = date({value}) AND {value} > '0001'"),
            _ => format!(
                "typeof({value}) = 'integer' AND ({value} NOT BETWEEN 0 AND 1 OR {} = 'integer')",
                kind_at(draft, &path)
            ),
        };
        return format!("CASE WHEN {is_usual} THEN {value} ELSE {sql} END");
    }
    match plain_path(draft, &path).filter(|_| is_binary && wanted == Wanted::Container("array")) {
        Some(path) => {
            format!("CASE WHEN json_type({{0}}, {path}) = 'array' THEN jsonb_extract({{0}}, {path}) ELSE {sql} END")
        }
        None => sql,
    }
}

/// SQLite: the path as a literal, if its names are spelled in JSON in only one way.
fn plain_path(draft: &Draft, path: &[&str]) -> Option<String> {
    let step = |name: &&str| match name.chars() {
        _ if name.is_empty() => None,
        mut all if all.clone().all(|c| c.is_ascii_alphanumeric() || c == '_') => all.next().map(|_| format!(".{name}")),
        mut all => all.all(|c| matches!(c, ' '..='~') && !"\"\\/<>&'".contains(c)).then(|| format!(".\"{name}\"")),
    };
    Some(draft.quote(&format!("${}", path.iter().map(step).collect::<Option<String>>()?)))
}

/// The JSON at the path, or NULL.
fn at(draft: &Draft, path: &[&str]) -> String {
    let Some((name, before)) = path.split_last() else { return "{0}".to_owned() };
    if !draft.is_sqlite() {
        return format!("{} -> {}", at(draft, before), draft.quote(name));
    }
    if let Some(path) = plain_path(draft, path) {
        return format!("{{0}} -> {path}");
    }
    // A path in SQLite 3.40 does not find a name that the document spells with escapes.
    // Nor does it find one with a quote in it, and then a number must do with 15 digits.
    let member = format!("coalesce({}, json_quote(_member.value))", sqlite_element("_member"));
    let search = format!("(SELECT {member} FROM json_each({{0}}) AS _member WHERE _member.key = {{1}})");
    let search = substitute(&search, &["_object", &draft.quote(name)]);
    Steps::new([("_object", at(draft, before))]).give(draft.dialect, &search)
}

/// Postgres: the text of the string or the number at the path.
fn text_at(draft: &Draft, path: &[&str]) -> String {
    match path.split_last() {
        Some((name, before)) => format!("{} ->> {}", at(draft, before), draft.quote(name)),
        None => "{0} #>> '{}'".to_owned(),
    }
}

fn kind_at(draft: &Draft, path: &[&str]) -> String {
    match plain_path(draft, path) {
        Some(path) if draft.is_sqlite() && path != "'$'" => format!("json_type({{0}}, {path})"),
        _ => format!("{}({})", draft.pick("json_type", "jsonb_typeof"), at(draft, path)),
    }
}

/// The first branches of a CASE, for the JSON text in `{0}`.
fn branches_on_sqlite(ty: Type) -> String {
    match ty {
        Type::Text => concat!(
            r#"WHEN unicode({0}) = 34 AND instr({0}, '\') = 0 THEN trim({0}, '"') "#,
            r#"WHEN unicode({0}) = 34 AND instr(replace({0}, '\\', ''), '\u0000') = 0 THEN {0} ->> '$'"#
        )
        .to_owned(),
        Type::Integer => {
            let plain = "WHEN CAST({0} AS INTEGER) || '' = {0} OR CAST({0} AS INTEGER) || '.' = rtrim({0}, '0') THEN CAST({0} AS INTEGER)";
            // With an exponent, a short number past 1e15 ends in four zeros at least.
            let vast = digits::rounded("{0} / 1e4");
            format!(
                "{plain} {} WHEN {IS_SHORT} AND abs({{0}}) BETWEEN 1e15 AND 9.2233720368547e18 THEN {vast} * 10000",
                by_float(15, 0)
            )
        }
        Type::Decimal { precision, scale } if scale <= FLOAT_DIGITS => by_float(precision.min(FLOAT_DIGITS), scale),
        Type::Boolean => "WHEN {0} = 'true' THEN 1 WHEN {0} = 'false' THEN 0".to_owned(),
        Type::Date => {
            "WHEN {0} = '\"' || date(substr({0}, 2, 10), '+0 days') || '\"' AND {0} > '\"0001' THEN substr({0}, 2, 10)"
                .to_owned()
        }
        Type::Json => "WHEN {0} <> 'null' THEN {0}".to_owned(),
        _ => String::new(),
    }
}

/// So few digits are not changed by being a float for a moment.
const IS_SHORT: &str = "(length({0}) < 17 OR length(trim({0}, '-0.')) < 17)";

/// The branch for a number that a float holds exactly. The remainder changes one that is too large.
fn by_float(precision: u8, scale: u8) -> String {
    let (unit, limit) = (power_of_ten(scale), power_of_ten(precision));
    let units = digits::rounded(&format!("{{0}} * {unit}"));
    format!("WHEN CAST({units} % {limit} / {unit}.0 AS REAL) = {{0}} AND {IS_SHORT} THEN {units}")
}

/// The first branches of a CASE, for the `jsonb` in `{0}` and its text in `{1}`.
fn branches_on_postgres(ty: Type) -> String {
    match ty {
        Type::Text => "WHEN jsonb_typeof({0}) = 'string' THEN {1}".to_owned(),
        Type::Integer | Type::Decimal { .. } => {
            let (fits, value) = exact_number(ty);
            substitute(
                &format!("WHEN CASE WHEN jsonb_typeof({{1}}) = 'number' THEN {fits} END THEN {value}"),
                &["{0}::numeric", "{0}"],
            )
        }
        Type::Float => {
            "WHEN {0} BETWEEN '-1.7976931348623157e308' AND '1.7976931348623157e308' THEN {0}::float8".to_owned()
        }
        // Postgres's own error for a day that does not exist saves a slow regular expression.
        Type::Date => "WHEN CASE WHEN {1} LIKE '____-__-__' THEN {1}::date::text = {1} END THEN {1}::date".to_owned(),
        Type::Boolean => "WHEN jsonb_typeof({0}) = 'boolean' THEN {0}::boolean".to_owned(),
        Type::Json => "WHEN {0} <> 'null' THEN {0}".to_owned(),
        Type::Timestamp | Type::TimestampTz => String::new(),
    }
}

/// The same, for the `numeric` in `{0}`.
fn branch_for_number(ty: Type) -> String {
    let (fits, value) = exact_number(ty);
    format!("WHEN {fits} THEN {value}")
}

/// Postgres: whether the `numeric` in `{0}` fits an exact type, and its value there.
fn exact_number(ty: Type) -> (String, &'static str) {
    let (least, most, value) = match ty {
        Type::Decimal { precision, scale } => {
            let most = Decimal { units: power_of_ten(precision) as i128 - 1, scale };
            (format!("-{most}"), most.to_string(), "{0}")
        }
        _ => (i64::MIN.to_string(), i64::MAX.to_string(), "{0}::bigint"),
    };
    (format!("min_scale({{0}}) <= {} AND {{0}} BETWEEN {least} AND {most}", ty.scale()), value)
}

/// For a type that those branches do not settle: the value, or NULL if it does not fit.
fn parsed(draft: &mut Draft, json: &str, path: &[&str]) -> Option<String> {
    let ty = draft.ty;
    let text = if draft.is_sqlite() { format!("{json} ->> '$'") } else { text_at(draft, path) };
    match ty {
        Type::Timestamp | Type::TimestampTz => Some(draft.parse(&text, ty)),
        Type::Float if draft.is_sqlite() => Some(draft.parse(json, ty)),
        Type::Decimal { precision, scale } if draft.is_sqlite() && precision > FLOAT_DIGITS => {
            let units = digits::of_exact_text(draft, json, scale);
            let fitting =
                digits::if_it_fits(draft, &format!("CASE WHEN CAST({json} AS NUMERIC) = {json} THEN {units} END"), ty);
            Some(if precision > SQLITE_DIGITS { digits::within_limit(draft, &fitting) } else { fitting })
        }
        _ => None,
    }
}
