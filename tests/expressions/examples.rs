//! Expressions with their right values, in `examples.txt`.

use grainflow_types::{Type, Value};

use super::engines::{Answer, Column, Engines};
use crate::support::repository;

#[test]
fn each_example_gives_its_value_on_every_engine() {
    let examples = std::fs::read_to_string(repository().join("tests/expressions/examples.txt")).unwrap();
    let column = |name, value| Column { name, ty: Type::Integer, values: vec![Value::Integer(value)] };
    let mut engines = Engines::new(vec![column("zero", 0), column("most", i64::MAX), column("least", i64::MIN)]);
    let (mut accepted, mut wrong) = (Vec::new(), Vec::new());
    for line in examples.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (text, expected) = line.rsplit_once(" => ").expect(line);
        match (engines.check(text), expected.strip_prefix("refused ").and_then(|rest| rest.split_once(": "))) {
            (Ok(expr), None) => accepted.push((line, expected, expr)),
            (Err(error), Some((code, mention)))
                if error.code.name() == code && format!("{error:?}").contains(mention) => {}
            (other, _) => wrong.push(format!("{line}\n  checking gives {other:?}")),
        }
    }
    let in_shell = engines.in_stock_shell(&accepted.iter().map(|(.., expr)| expr).collect::<Vec<_>>());
    for ((line, expected, expr), in_shell) in accepted.iter().zip(in_shell) {
        let (on_sqlite, on_postgres) = expected.split_once(", but on Postgres ").unwrap_or((expected, expected));
        let answers = [
            (Some(engines.on_sqlite(expr)), on_sqlite),
            (in_shell, on_sqlite),
            (engines.on_postgres(expr), on_postgres),
        ];
        for (engine, (answer, expected)) in ["SQLite", "the shell", "Postgres"].iter().zip(answers) {
            if let Some(found) = answer.map(|rows| spell(&rows[0], expr.ty)).filter(|found| found != expected) {
                wrong.push(format!("{line}\n  {engine} gives {found}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

pub fn spell(answer: &Answer, ty: Type) -> String {
    match answer {
        Answer::Null => "NULL".to_owned(),
        Answer::Is(text) if ty == Type::Text => format!("'{text}'"),
        Answer::Is(text) => text.clone(),
        Answer::Float(number) => format!("{number:e}"),
        Answer::Error(code, _) => format!("stops {code}"),
        Answer::Fault(fault) => fault.clone(),
    }
}
