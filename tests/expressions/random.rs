//! Random expressions over awkward values.

use grainflow_compiler::functions::can_fail;
use grainflow_compiler::graph::Expr;
use grainflow_types::Code;

use super::engines::{Answer, Engines};
use super::generator::{self, Random};

const EXPRESSIONS_PER_SEED: usize = 150;

#[test]
fn every_engine_gives_the_same_value_or_an_error() {
    let (mut differences, mut values, mut errors) = (Vec::new(), 0, 0);
    for seed in generator::seeds(2) {
        let mut random = Random(seed);
        let mut engines = Engines::new(generator::columns(&mut random));
        let cases = cases(&mut random, &engines);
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
        differences[..differences.len().min(40)].join("\n")
    );
    assert!(errors > 0 && values > 3 * errors, "{values} values and {errors} errors do not test both");
}

fn cases(random: &mut Random, engines: &Engines) -> Vec<(String, Expr)> {
    let mut cases = Vec::new();
    while cases.len() < EXPRESSIONS_PER_SEED {
        let (kind, depth) =
            (random.pick(&['I', 'E', 'F', 'T', 'T', 'B', 'B', 'D', 'M']), random.pick(&[1, 1, 2, 2, 3, 4]));
        let text = generator::expression(random, kind, depth);
        match engines.check(&text) {
            Ok(expr) => cases.push((text, expr)),
            // Some patterns are refused, and so is a product of too many places.
            Err(error) if error.code == Code::Syntax || error.message.contains("decimal places") => {}
            Err(error) => panic!("{text}: {error:?}"),
        }
    }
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
