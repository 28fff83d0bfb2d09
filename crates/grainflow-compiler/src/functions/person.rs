//! The parts of a person's name.

use grainflow_types::{Type, nearest};

use super::{CallError, Function, Nulls, PLAIN, Signature, Sql, Typed, coerce, required_text, text_literal};
use crate::graph::Expr;
use crate::sql::draft::{Draft, Steps};

pub static FUNCTIONS: [Function; 1] = [Function {
    name: "name_part",
    usage: "name_part(name, part)",
    meaning: "The `'title'`, `'first'`, `'middle'`, `'last'` or `'suffix'` of a name such as `Dr. Ann B. van Dam Jr.` \
              or `van Dam, Ann B.`; NULL if it has none. A lone word is the first name or, after a title, the last.",
    nulls: Nulls::Sometimes,
    arity: 2..=2,
    signature: Signature::By(check),
    sql: Sql::By(name_part),
    ..PLAIN
}];

const PARTS: [&str; 5] = ["title", "first", "middle", "last", "suffix"];
const TITLES: &str = "mr mrs ms miss mx dr prof professor rev fr sir dame hon capt col gen lt maj sgt";
const SUFFIXES: &str = "jr sr ii iii iv phd md dds dvm esq cpa mba rn jd";
/// The words with which a last name can start.
const PARTICLES: &str = "van von de del della di da dos du la le ter ten bin ibn st.";

fn check(function: &'static Function, args: Vec<Expr>) -> Typed {
    let args = coerce::expect_each(function.name, args, &[Type::Text; 2])?;
    let part = required_text(&args, 1, "the part")?;
    if !PARTS.iter().any(|known| known.eq_ignore_ascii_case(part)) {
        let help = nearest(part, PARTS).map_or_else(|| PARTS.join("', '"), str::to_owned);
        return Err(CallError::mismatch(format!("a name has no part '{part}'")).help(format!("write '{help}'")).at(1));
    }
    Ok(function.of(args, Type::Text))
}

/// Takes words off the ends of the name `s`, one step at a time.
fn name_part(draft: &mut Draft) -> String {
    let find = draft.pick("instr", "strpos");
    let small = |text: &str| format!("lower({text}{})", draft.pick("", " COLLATE \"C\""));
    let word_is_in = |words: &str| format!("{find}(' {words} ', ' ' || replace({}, '.', '') || ' ') > 0", small("w"));
    let first_word = format!("substr(s, 1, {find}(s || ' ', ' ') - 1)");
    let last_word = |of: &str| format!("substr({of}, length(rtrim({of}, replace({of}, ' ', ''))) + 1)");
    let before_word = |of: &str| format!("rtrim(substr({of}, 1, length({of}) - length(w)), ' ,')");
    let take_suffix = |steps: &mut Steps, of: &'static str| {
        let is_suffix = format!("w <> {of} AND {}", word_is_in(SUFFIXES));
        steps.then([("w", last_word(of))]);
        steps.then([
            ("suffix", format!("CASE WHEN {is_suffix} THEN w || ' ' || suffix ELSE suffix END")),
            (of, format!("CASE WHEN {is_suffix} THEN {} ELSE {of} END", before_word(of))),
        ]);
    };

    let blanks = ["\t", "\n", "\r", "\u{a0}"].iter();
    let spaced = blanks.fold("{0}".to_owned(), |sql, blank| format!("replace({sql}, {}, ' ')", draft.quote(blank)));
    let mut steps =
        Steps::new([("s", format!("replace({spaced}, ',', ', ')")), ("title", "''".into()), ("suffix", "''".into())]);
    // Each space becomes a pair; where two pairs meet, their inner halves go.
    steps.then([("s", "replace(replace(replace(s, ' ', ' ,,'), ',, ', ''), ' ,,', ' ')".to_owned())]);
    steps.then([("s", "ltrim(rtrim(replace(s, ' ,', ','), ' ,'), ' ,')".to_owned())]);
    take_suffix(&mut steps, "s");
    take_suffix(&mut steps, "s");
    steps.then([
        ("family", format!("substr(s, 1, {find}(s, ','))")),
        ("s", format!("ltrim(replace(substr(s, {find}(s, ',') + 1), ',', ''))")),
    ]);
    steps.then([("family", "rtrim(family, ',')".to_owned())]);
    take_suffix(&mut steps, "family");
    for _ in 0..2 {
        let is_title = format!("(w <> s OR family <> '') AND {}", word_is_in(TITLES));
        steps.then([("w", first_word.clone())]);
        steps.then([
            ("title", format!("CASE WHEN {is_title} THEN title || ' ' || w ELSE title END")),
            ("s", format!("CASE WHEN {is_title} THEN substr(s, length(w) + 2) ELSE s END")),
        ]);
    }
    // Where the last name starts, if no comma set it apart.
    let particles = PARTICLES.split(' ').map(|word| format!("{find}({} || ' {word} ', ' {word} ') + 1", small("s")));
    let earliest = format!(
        "{}({}, length(s) - length(w) + 1)",
        draft.pick("min", "least"),
        particles.collect::<Vec<_>>().join(", ")
    );
    steps.then([("w", last_word("s"))]);
    steps.then([(
        "cut",
        format!("CASE WHEN family <> '' OR w = s AND title = '' THEN length(s) + 1 ELSE {earliest} END"),
    )]);
    steps.then([("family", "family || substr(s, cut)".to_owned()), ("s", "rtrim(substr(s, 1, cut - 1))".to_owned())]);

    let part = match draft.args.get(1).and_then(text_literal).unwrap_or("").to_ascii_lowercase().as_str() {
        "title" => "ltrim(title)".to_owned(),
        "first" => first_word,
        "middle" => format!("substr(s, {find}(s || ' ', ' ') + 1)"),
        "last" => "family".to_owned(),
        _ => "rtrim(suffix)".to_owned(),
    };
    steps.give(draft.dialect, &format!("nullif({part}, '')"))
}
