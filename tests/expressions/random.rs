//! Random expressions over awkward values.

use grainflow_compiler::functions::can_fail;
use grainflow_compiler::graph::Expr;
use grainflow_types::{Code, Type, Value};
use serde_json::{Map, json};

use super::engines::{Answer, Column, Engines};
use super::generator::{self, ROWS, Random};
use crate::support::Sandbox;

const EXPRESSIONS_PER_SEED: usize = 150;

#[test]
fn every_engine_gives_the_same_value_or_an_error() {
    compare(generator::columns, |random| {
        let kind = random.pick(&['I', 'E', 'F', 'T', 'T', 'B', 'B', 'D', 'M']);
        let depth = random.pick(&[1, 1, 2, 2, 3, 4]);
        generator::expression(random, kind, depth)
    });
}

/// Over few letters, most patterns match, and often in more than one way.
#[test]
fn patterns_match_alike() {
    let text = |random: &mut Random, letters: &[&str]| -> String {
        (0..random.below(7)).map(|_| random.pick(letters)).collect()
    };
    let columns = |random: &mut Random| {
        let names =
            [("s", &["a", "a", "b", "b", ",", "%", "É"][..]), ("p", &["a", "b", "%", "%", "_", "\\", "é", "*"])];
        let mut values = |letters| (0..ROWS).map(|_| Value::Text(text(random, letters))).collect();
        names.map(|(name, letters)| Column { name, ty: Type::Text, values: values(letters) }).into()
    };
    compare(columns, |random| {
        let forms =
            ["regexp_extract(s, '@')", r"regexp_replace(s, '@', '<\1|\2>', 'g')", r"regexp_replace(s, '@', '<\&>')"];
        match random.below(20) {
            0 => random.pick(&["s like p", "s ilike p", "s like p escape 'b'", "s like p escape '*'"]).to_owned(),
            1..4 => format!("s ilike '{}'", text(random, &["a", "B", "%", "%", "_", "\\%", "é"])),
            _ => random.pick(&forms).replace('@', &generator::regular_expression(random, 2, "a a a b b ab . [ab] ,")),
        }
    });
}

/// Halves at every magnitude. None is in a 16th digit, where the engines may differ.
#[test]
fn numbers_round_alike() {
    let columns = |random: &mut Random| {
        let mut spelling = || {
            let length = 1 + random.below(11);
            let digits: String =
                (0..length).map(|_| random.pick(&['0', '1', '2', '4', '5', '5', '7', '9', '9'])).collect();
            format!("{}{digits}5e{}", random.pick(&["", "-"]), random.below(20) as i32 - 16)
        };
        let texts: Vec<_> = (0..ROWS).map(|_| spelling()).collect();
        vec![
            Column {
                name: "f",
                ty: Type::Float,
                values: texts.iter().map(|s| Value::Float(s.parse().unwrap())).collect(),
            },
            Column { name: "s", ty: Type::Text, values: texts.into_iter().map(Value::Text).collect() },
        ]
    };
    compare(columns, |random| {
        let forms = [
            "round(f, @)",
            "round(f * 3, @)",
            "round(f / 8, @)",
            "cast(s as decimal(18,@))",
            "round(try_cast(s as decimal(18,9)), @)",
            "cast(f as text)",
        ];
        random.pick(&forms).replace('@', &random.below(12).to_string())
    });
}

/// A flow puts expressions into filters, chains and printed scripts, where a planner may move them.
#[test]
fn a_flow_gives_what_its_expressions_give() {
    for seed in generator::seeds(1) {
        let mut random = Random(seed);
        let mut columns = generator::columns(&mut random);
        columns.push(Column {
            name: "place",
            ty: Type::Integer,
            values: (0..ROWS as i64).map(Value::Integer).collect(),
        });
        let fields: Map<_, _> =
            columns.iter().map(|column| (column.name.to_owned(), json!(column.ty.to_string()))).collect();
        let cell = |value: &Value| if *value == Value::Null { json!(null) } else { json!(value.to_string()) };
        let record =
            |row: usize| columns.iter().map(|c| (c.name.to_owned(), cell(&c.values[row]))).collect::<Map<_, _>>();
        let records = json!((0..ROWS).map(record).collect::<Vec<_>>());
        let engines = Engines::new(columns);
        let cases = cases(&mut random, &engines, |random| {
            let kind = random.pick(&['I', 'E', 'T', 'B', 'D', 'M']);
            format!("cast({} as text)", generator::expression(random, kind, 3))
        });
        let (mut steps, mut targets, mut expected) = (Map::new(), Map::new(), Vec::new());
        for (number, (text, expr)) in cases.iter().step_by(4).enumerate() {
            // The rows on which it fails are removed first, and then it must not.
            let answers = engines.on_sqlite(expr).into_iter().enumerate();
            let (failing, answers): (Vec<_>, Vec<_>) =
                answers.partition(|(_, answer)| matches!(answer, Answer::Error(..)));
            let failing: String = failing.iter().map(|(row, _)| format!(", {row}")).collect();
            let name = format!("out{number}");
            steps
                .insert(format!("safe{number}"), json!({"from": "t", "filter": format!("place not in (-1{failing})")}));
            steps.insert(
                name.clone(),
                json!({"from": format!("safe{number}"), "filter": format!("{text} is not null")}),
            );
            targets.insert(name.clone(), json!({"from": name, "mode": "replace", "fields": ["place", {"v": text}]}));
            let line = |(row, answer): &(usize, Answer)| {
                if let Answer::Is(text) = answer { Some(format!("{row} | {text}")) } else { None }
            };
            expected.push((name, text, answers.iter().filter_map(line).collect::<Vec<_>>()));
        }
        drop(engines);
        let flow = json!({"sources": {"t": {"file": "t.json", "fields": fields}}, "steps": steps, "targets": targets});
        for sandbox in Sandbox::both() {
            sandbox.write("t.json", records.to_string());
            sandbox.flow(&format!("{flow:#}").replace('\u{2028}', "\\u2028"));
            for run in
                [Sandbox::run, Sandbox::run_as_script].into_iter().take(if sandbox.is_postgres() { 2 } else { 1 })
            {
                run(&sandbox, &[]).succeeds();
                for (name, text, rows) in &expected {
                    let found = sandbox.rows(&format!("select * from {name} order by place"));
                    assert_eq!(&found, rows, "seed {seed} on {}: {text}", sandbox.engine());
                }
            }
        }
    }
}

fn compare(columns: impl Fn(&mut Random) -> Vec<Column>, expression: impl Fn(&mut Random) -> String) {
    let (mut differences, mut values, mut errors) = (Vec::new(), 0, 0);
    for seed in generator::seeds(1) {
        let mut random = Random(seed);
        let mut engines = Engines::new(columns(&mut random));
        let cases = cases(&mut random, &engines, &expression);
        let in_shell = engines.in_stock_shell(&cases.iter().map(|(_, expr)| expr).collect::<Vec<_>>());
        for ((text, expr), in_shell) in cases.iter().zip(in_shell) {
            let on_sqlite = engines.on_sqlite(expr);
            values += on_sqlite.iter().filter(|answer| matches!(answer, Answer::Is(_) | Answer::Float(_))).count();
            errors += on_sqlite.iter().filter(|answer| matches!(answer, Answer::Error(..))).count();
            for (engine, others) in [("the shell", in_shell), ("Postgres", engines.on_postgres(expr))] {
                let differs = |(_, (a, b)): &(usize, (&Answer, Answer))| !agree(a, b, can_fail(expr));
                if let Some((row, (own, other))) =
                    on_sqlite.iter().zip(others.unwrap_or_default()).enumerate().find(differs)
                {
                    let row = engines.row(row, expr);
                    differences
                        .push(format!("seed {seed}: {text:?}\n  for {row}\n  SQLite: {own:?}\n  {engine}: {other:?}"));
                }
            }
        }
    }
    differences.sort_by_key(String::len);
    assert!(
        differences.is_empty(),
        "{} differences:\n{}",
        differences.len(),
        differences[..differences.len().min(20)].join("\n")
    );
    assert!(values > 3 * errors, "{values} values and {errors} errors show too little");
}

fn cases(random: &mut Random, engines: &Engines, expression: impl Fn(&mut Random) -> String) -> Vec<(String, Expr)> {
    let mut cases = Vec::new();
    while cases.len() < EXPRESSIONS_PER_SEED {
        let text = expression(random);
        match engines.check(&text) {
            Ok(expr) => cases.push((text, expr)),
            // Some patterns are refused, and so is a product of too many places.
            Err(error) if error.code == Code::Syntax || error.message.contains("decimal places") => {}
            Err(error) => panic!("{text}: {error:?}"),
        }
    }
    cases.sort_by(|a, b| a.0.cmp(&b.0));
    cases.dedup_by(|a, b| a.0 == b.0);
    cases
}

fn agree(on_sqlite: &Answer, other: &Answer, can_fail: bool) -> bool {
    match (on_sqlite, other) {
        (Answer::Fault(_), _) | (_, Answer::Fault(_)) => false,
        (Answer::Error(..), Answer::Error(..)) => can_fail,
        (Answer::Error(_, message), _) => can_fail && message.contains("18 digits"),
        (Answer::Float(a), Answer::Float(b)) => (a - b).abs() <= a.abs() * 1e-14,
        _ => on_sqlite == other,
    }
}
