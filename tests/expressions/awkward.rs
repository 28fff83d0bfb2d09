//! Awkward names, literals and parameters come back unchanged.

use serde_json::json;

use super::generator::{self, Random, TEXTS};
use crate::support::{Cell, Sandbox};

const KEYWORDS: &[&str] =
    &["select", "order", "end", "rowid", "value", "key", "_v1", "_json", "_step", "t", "n", "rest", "Group"];

fn text(random: &mut Random) -> String {
    (0..=random.below(3)).map(|_| random.pick(TEXTS)).collect()
}

/// Names that differ in more than case. Postgres cuts a longer one, and the `sqlite3` shell drops a CR.
fn names(random: &mut Random, count: usize) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    while names.len() < count {
        let name = if random.below(3) == 0 { random.pick(KEYWORDS).to_owned() } else { text(random) };
        let is_new = names.iter().all(|known| known.to_lowercase() != name.to_lowercase());
        if is_new && (1..=63).contains(&name.len()) && !name.contains(char::is_control) && name.trim() == name {
            names.push(name);
        }
    }
    names
}

fn quoted(text: &str, quote: &str) -> String {
    format!("{quote}{}{quote}", text.replace(quote, &quote.repeat(2)))
}

#[test]
fn names_literals_and_parameters_come_back_unchanged() {
    for seed in generator::seeds(4) {
        let mut random = Random(seed);
        let [table, step, field, derived, a, b, c, d]: [String; 8] = names(&mut random, 8).try_into().unwrap();
        let table = table.replace('.', "_").replace('$', "S");
        let [stored, literal, param] = [(); 3].map(|()| text(&mut random));
        let read = quoted(&field, "\"");
        let flow = json!({
            "params": {"p": {"type": "text"}},
            "sources": {"source": {"table": "source", "fields": {&field: "text"}}},
            "steps": {&step: {"from": "source", "derive": {&derived: format!("({} || '')", quoted(&literal, "'"))}}},
            "targets": {"out": {"from": quoted(&step, "\""), "table": table, "fields": [
                {&a: format!("({read})")},
                {&b: format!("({})", quoted(&derived, "\""))},
                {&c: "(:p)"},
                {&d: format!("coalesce(cast(try_cast({read} || 'x' as decimal(9,2)) as text), split_part({read} || '¦', '¦', -2))")},
            ]}},
        });
        let expected = [&stored, &literal, &param, &stored].map(|text| Cell::Text(text.clone()));
        for sandbox in Sandbox::both() {
            sandbox.execute(&format!(
                "create table source ({read} text); insert into source values ({})",
                quoted(&stored, "'")
            ));
            sandbox.flow(&serde_json::to_string_pretty(&flow).unwrap().replace('\u{2028}', "\\u2028"));
            for run in [Sandbox::run, Sandbox::run_as_script] {
                let outcome = run(&sandbox, &["--param", &format!("p={param}")]);
                assert_eq!(
                    outcome.status,
                    Some(0),
                    "seed {seed} on {}: {}\n{flow:#}",
                    sandbox.engine(),
                    outcome.stderr
                );
                let found = sandbox.query(&format!("select * from {}", quoted(&table, "\"")));
                assert_eq!(found.columns, [&a, &b, &c, &d].map(String::clone), "seed {seed} on {}", sandbox.engine());
                assert_eq!(found.rows, std::slice::from_ref(&expected), "seed {seed} on {}", sandbox.engine());
                sandbox.execute(&format!("drop table {}", quoted(&table, "\"")));
            }
        }
    }
}
