use super::*;
use crate::limits::*;

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), middle.to_owned(), close.repeat(depth)].concat()
}

fn with_filter(sql: String) -> String {
    format!("steps:\n  s:\n    filter: {sql}")
}

fn with_layout(depth: usize) -> String {
    format!("sources: {{ s: {{ file: s.json, fields: {} }} }}", nested("{ a: { many: ", "{ a: text }", " } }", depth))
}

fn with_steps(count: usize) -> String {
    (0..count).fold("steps:\n".to_owned(), |flow, n| flow + &format!("  s{n}: {{ filter: a }}\n"))
}

#[test]
fn a_flow_at_the_limits_is_read() {
    for flow in [
        with_filter(nested("f(", "a", ")", EXPRESSION_DEPTH)),
        with_filter(nested("", "a", " + a", EXPRESSION_DEPTH)),
        with_filter(nested("", "a", " or a", 10 * EXPRESSION_DEPTH)),
        with_layout(LAYOUT_DEPTH),
        with_steps(NODES),
    ] {
        parsed(&flow).accepted();
    }
}

#[test]
fn a_flow_past_a_limit_is_too_large() {
    let aliases =
        (1..40).fold("a0: &a0 [x]\n".to_owned(), |flow, n| flow + &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    for flow in [
        with_filter(nested("f(", "a", ")", EXPRESSION_DEPTH + 1)),
        with_filter(nested("(", "a", ")", 10_000)),
        with_filter(nested("", "a", " + a", EXPRESSION_DEPTH + 1)),
        with_filter(nested("", "a", "::text", 10_000)),
        with_filter(nested("", "a", " or a", EXPRESSION_TOKENS)),
        with_filter(nested("case ", "a", " when 1 then 1 when 2 then 2 end", 60)),
        with_filter(nested("position(", "a", ", b)", 60)),
        with_layout(LAYOUT_DEPTH + 1),
        with_steps(NODES + 1),
        nested("[", "", "]", 10_000),
        nested("- ", "a", "", 10_000),
        " ".repeat(FILE_BYTES + 1),
        aliases,
    ] {
        let errors = parsed(&flow).errors;
        assert_eq!(errors.iter().map(|error| error.code).collect::<Vec<_>>(), [Code::TooLarge], "{flow:.60}");
    }
}

#[test]
fn subflows_count_at_each_use() {
    for (uses, depth) in [(1, SUBFLOW_DEPTH + 1), (4, SUBFLOW_DEPTH)] {
        let flow =
            |next| (0..uses).fold("steps:\n".to_owned(), |flow, n| flow + &format!("  s{n}: {{ subflow: f{next} }}\n"));
        let text = |n| if n < depth { flow(n + 1) } else { with_steps(1) };
        let files: Vec<_> = (1..=depth).map(|n| (format!("flows/f{n}"), text(n))).collect();
        let world: Vec<_> = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
        assert_eq!(parsed_in(&flow(1), &world, &Settings::default()).only_error().code, Code::TooLarge);
    }
}
