use super::*;

fn filter(parsed: &Parsed) -> &Expr {
    match &parsed.flow.steps[0].operation {
        Operation::Filter(expr) => expr,
        other => panic!("{other:?}"),
    }
}

fn with_filter(sql: &str) -> Parsed {
    parsed(&format!("steps:\n  s:\n    filter: |-\n      {sql}\n"))
}

fn tree(expr: &Expr) -> String {
    let all = |exprs: &[Expr]| exprs.iter().map(|expr| format!(" {}", tree(expr))).collect::<String>();
    match &expr.kind {
        ExprKind::Path(path) => path.names.iter().map(|name| name.text.as_str()).collect::<Vec<_>>().join("/"),
        ExprKind::Literal(value) => format!("<{value}>"),
        ExprKind::Param(name) => format!(":{}", name.text),
        ExprKind::Cast { operand, ty, lenient } => {
            format!("({}{ty} {})", if *lenient { "try " } else { "" }, tree(operand))
        }
        ExprKind::Case { branches, otherwise } => {
            let branches: String =
                branches.iter().map(|(when, then)| format!(" {} {}", tree(when), tree(then))).collect();
            format!("(case{branches}{})", all(otherwise.as_deref().map_or(&[], std::slice::from_ref)))
        }
        ExprKind::Call(call) => {
            let frame = call
                .over
                .as_ref()
                .and_then(|over| over.frame)
                .map(|frame| format!(" {:?}..{:?}", frame.start, frame.end));
            format!("({}{}{})", call.name, all(&call.args), frame.unwrap_or_default())
        }
    }
}

#[test]
fn each_form_becomes_its_call_and_spans_all_its_words() {
    for (sql, expected) in [
        ("a + b * -c", "(+ a (* b (negate c)))"),
        ("a*-1 != b", "(<> (* a <-1>) b)"),
        ("a and b and c or not d", "(or (and a b c) (not d))"),
        ("a || b + 1 = c", "(= (|| a (+ b <1>)) c)"),
        ("-9223372036854775808", "<-9223372036854775808>"),
        ("1.50 + .5 + 1e2", "(+ (+ <1.50> <0.5>) <100>)"),
        ("(a + b) is not null", "(not (is null (+ a b)))"),
        ("a is distinct from b and c", "(and (not (is not distinct from a b)) c)"),
        ("a not in (1, 'it''s\\')", "(not (in a <1> <it's\\>))"),
        ("a between 1 and 2 and b", "(and (between a <1> <2>) b)"),
        ("a not ilike b escape '!'", "(not (ilike a b <!>))"),
        ("-a::numeric(10, 2)::text", "(negate (text (decimal(10,2) a)))"),
        ("try_cast(a as double precision)", "(try float a)"),
        ("date '2024-01-31' - :days", "(- (date <2024-01-31>) :days)"),
        ("timestamp with time zone '2024-01-31'", "(timestamptz <2024-01-31>)"),
        ("interval '1 month' + a - interval '1' day", "(- interval (+ interval a <1 month>) <1 day>)"),
        ("case a when 1 then b else c end", "(case (= a <1>) b c)"),
        ("extract(YEAR from a)", "(extract <year> a)"),
        ("extract(isodow from date)", "(extract <isodow> date)"),
        ("substring(a for 2) || trim(leading 'x' from a)", "(|| (substr a <1> <2>) (ltrim a <x>))"),
        ("position('x' in a) + ceil(b)", "(+ (strpos a <x>) (ceil b))"),
        ("Count(*) + div(a, 2)", "(+ (count) (div a <2>))"),
        ("current_timestamp > current_date", "(> (now) (current_date))"),
        ("sum(a) over (order by b rows 2 preceding)", "(sum a Some(-2)..Some(0))"),
        ("feed._index = \"a \"\"b\".größe", "(= feed/_index a \"b/größe)"),
    ] {
        let parsed = with_filter(sql).accepted();
        assert_eq!(tree(filter(&parsed)), expected);
        assert_eq!(parsed.files.slice(filter(&parsed).span), sql);
    }
}

#[test]
fn a_keyword_is_a_name_where_it_can_be_nothing_else() {
    let words =
        "order group rows first value values left end user date interval desc key table position from limit text";
    for word in words.split(' ') {
        let sql = format!("max({word}) + ({word}) * {word}.null.{word} in ({word}, 1)");
        let parsed = with_filter(&sql).accepted();
        assert_eq!(tree(filter(&parsed)), format!("(in (+ (max {word}) (* {word} {word}/null/{word})) {word} <1>)"));
        let order =
            format!("steps: {{ s: {{ sort: [{word} desc, 'f(a) over (partition by {word} order by {word})'] }} }}");
        assert_eq!(super::parsed(&order).accepted().flow.steps.len(), 1);
    }
}

#[test]
fn a_word_is_found_in_every_style_of_scalar() {
    for scalar in [
        "é || 'ü' || wanted",
        "'''it''''s'' || wanted'",
        r#""'\u00e9\t\\' || \"a\" ||  wanted""#,
        "a\n      ||\n      wanted",
        "\"a \\\n      || wanted\"",
        ">-  # a comment\n      a\n\n      || wanted\n",
        "|\n      a -- note\n        || wanted\n\n",
        "&anchor a || wanted",
    ] {
        for (start, line_end) in [("", "\n"), ("\u{feff}", "\r\n")] {
            let parsed =
                parsed(&format!("{start}steps:\n  s:\n    filter: {scalar}").replace('\n', line_end)).accepted();
            let ExprKind::Call(call) = &filter(&parsed).kind else { panic!("{scalar}") };
            assert_eq!(parsed.files.slice(call.args[1].span), "wanted", "{scalar}");
            assert_eq!(parsed.files.slice(call.name_span), "||", "{scalar}");
        }
    }
}

#[test]
fn what_is_not_supported_is_refused_where_it_stands() {
    for (sql, place, words) in [
        ("a b", "b", "ends before"),
        ("a; drop table t", ";", "ends before"),
        ("a +", "", "found the end"),
        ("case when a then b", "", "END"),
        ("a in (select 1)", "a in (select 1)", "subquery"),
        ("a ^ 2", "^", "power"),
        ("a && b", "&&", "write `and`"),
        ("a -> 'b'", "->", "layout"),
        ("cast(a as numeric)", "numeric", "precision"),
        ("a::varchar(3)", "varchar(3)", "no type"),
        ("interval '1 day'", "interval '1 day'", "add it to a date"),
        ("sum(*)", "sum(*)", "count(*)"),
        ("sum(a) over w", "sum(a) over w", "named window"),
        ("f(a) over (range 1 preceding)", "f(a) over (range 1 preceding)", "counts rows"),
        ("a = $1", "$1", ":name"),
        ("a = 'b", "'b", "unterminated"),
        ("1e999", "1e999", "too large"),
    ] {
        let parsed = with_filter(sql);
        assert_eq!(parsed.files.slice(parsed.only_error().labels[0].0), place, "{sql}");
        assert!(parsed.drawn().contains(words), "{}", parsed.drawn());
    }
}
