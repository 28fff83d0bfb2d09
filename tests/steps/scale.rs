//! Long chains, wide targets and large unions.

use crate::support::{FLOW, Sandbox, has_shells};

const SOURCES: &str = "sources:
  s0: { rows: [{ id: 1, v: 1 }, { id: 2, v: 2 }], key: [id], fields: { id: integer, v: integer } }
  ones: { rows: [{ id: 1, w: 1 }, { id: 2, w: 1 }], key: [id], fields: { id: integer, w: integer } }
  none: { rows: [], key: [id], fields: { id: integer, v: integer } }
";

/// A step that reads `LAST`, and the sum of `v` after 200 of it.
const LINKS: [(&str, u32); 15] = [
    ("from: LAST, derive: { v: v + v - v + 1 }", 403),
    ("from: LAST, filter: v < 2", 1),
    ("from: LAST, lookup: ones, on: [id], fields: [id, v: v + w]", 403),
    ("from: LAST, join: ones, on: [id], fields: [id, v: v + w]", 403),
    ("from: LAST, join: ones, on: [id], type: full, fields: [id, v: v + w]", 403),
    ("from: LAST, join: LAST, on: [id, v]", 3),
    ("from: LAST, nest: ones, on: [id], fields: [id, v: v + sum(ones.w)]", 403),
    ("union: [LAST, none]", 3),
    ("merge: [LAST, none], by: [id]", 3),
    ("from: LAST, sort: [v + 1 desc], limit: 1", 2),
    ("from: LAST, dedup: [v], nulls: same", 3),
    ("from: LAST, aggregate: { v: sum(v) + 1 }, group_by: [id]", 403),
    ("from: LAST, derive: { v: rank() over (order by v desc) }", 3),
    ("from: LAST, validate: { positive: v > 0 }", 3),
    ("from: LAST, unpivot: [v], into: [name, v], fields: [id, v]", 3),
];

fn chain(link: &str, length: usize) -> String {
    let step = |number: usize| format!("  s{number}: {{ {} }}\n", link.replace("LAST", &format!("s{}", number - 1)));
    let steps: String = (1..=length).rev().map(step).collect();
    format!("{SOURCES}steps:\n{steps}targets:\n  out: {{ from: s{length}, fields: [v] }}\n")
}

/// Runs a flow on both engines and in the stock `sqlite3`.
#[track_caller]
fn gives(flow: &str, query: &str, expected: &str) {
    let in_shell = has_shells().then(|| (Sandbox::sqlite(), true));
    for (sandbox, as_script) in Sandbox::both().map(|sandbox| (sandbox, false)).chain(in_shell) {
        sandbox.flow(flow);
        if as_script { sandbox.run_as_script(&[]) } else { sandbox.run(&[]) }.succeeds();
        assert_eq!(sandbox.rows(query), [expected], "on {}", sandbox.engine());
    }
}

#[test]
fn a_chain_of_200_steps_runs() {
    for (link, sum) in LINKS {
        println!("{link}");
        gives(&chain(link, 200), "select sum(v) from out", &sum.to_string());
    }
}

#[test]
fn a_chain_twice_as_long_has_twice_the_sql() {
    let sandbox = Sandbox::sqlite();
    for (link, _) in LINKS {
        let [short, long] = [100, 200].map(|length| {
            sandbox.flow(&chain(link, length));
            sandbox.grainflow(&["sql", FLOW, "--dialect", "postgres"]).succeeds().stdout.len()
        });
        assert!(long * 10 < short * 23, "{link}: {short} bytes, then {long}");
    }
}

#[test]
fn a_key_and_a_home_outlast_a_long_chain() {
    let sandbox = Sandbox::sqlite();
    let last = "  many: { from: none, join: s200, on: [none.v = s200.id], fields: [s200.v] }
  total: { from: many, aggregate: { v: sum(v) } }
targets:";
    sandbox.flow(&chain(LINKS[2].0, 200).replace("targets:", last));
    let outcome = sandbox.run(&[]).fails(1, "repeated-value");
    assert!(!outcome.stderr.contains("incomplete-join"), "{}", outcome.stderr);
}

#[test]
fn a_target_takes_1000_columns() {
    let fields: Vec<String> = (1..=1000).map(|number| format!("c{number}: v + {number}")).collect();
    let flow =
        format!("{SOURCES}targets:\n  out: {{ from: s0, key: [c1], mode: upsert, fields: [{}] }}", fields.join(", "));
    gives(&flow, "select sum(c1), sum(c1000) from out", "5 | 2003");
}

#[test]
fn a_union_takes_600_inputs() {
    let steps: String =
        (1..=600).map(|number| format!("  s{number}: {{ from: s0, derive: {{ v: {number} }} }}\n")).collect();
    let inputs: Vec<String> = (1..=600).map(|number| format!("s{number}")).collect();
    let flow = format!(
        "{SOURCES}steps:\n{steps}  all: {{ union: [{}] }}\ntargets:\n  out: {{ from: all, id: n }}",
        inputs.join(", ")
    );
    gives(&flow, "select count(*), sum(v), max(n - 2 * v) from out", "1200 | 360600 | 0");
}
