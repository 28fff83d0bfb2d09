//! `distribute_by`. The SQL is always tested; it is run where `GRAINFLOW_TEST_CITUS` names a coordinator with workers.

mod cluster;
mod sql;

use crate::support::Sandbox;

/// A flat file into a parent and a child.
const FLAT: &str = "
sources:
  lines: { file: lines.csv, fields: { ref: text not null, customer: text, sku: text, qty: integer } }
steps:
  first_lines: { from: lines, dedup: [ref] }
  by_sku: { from: lines, group_by: [sku], aggregate: { qty: sum(qty) } }
targets:
  orders: { from: first_lines, key: [ref], distribute_by: ref, mode: upsert, fields: [ref, customer] }
  items: { from: lines, parent: orders, fields: [ref, sku, qty] }
  totals: { from: by_sku, mode: replace }
";

#[test]
fn explain_says_which_steps_stay_on_the_workers() {
    let sandbox = Sandbox::sqlite();
    sandbox.flow(FLAT);
    let text = sandbox.grainflow(&["explain", "case.flow.yaml"]).succeeds().stdout;
    let said = |step: &str| {
        let about = text.lines().skip_while(|line| !line.starts_with(&format!("{step}:")));
        about.filter_map(|line| line.trim().strip_prefix("on Citus: ")).next().unwrap_or_else(|| panic!("{text}"))
    };
    assert_eq!(said("first_lines"), "keeps `ref` in its grain, and stays on the workers");
    assert_eq!(said("by_sku"), "runs on the coordinator");
}

#[test]
fn without_citus_the_key_has_no_effect() {
    for sandbox in Sandbox::both() {
        sandbox.write("lines.csv", "ref,customer,sku,qty\nA,Ann,pen,1\nA,Ann,ink,2\n");
        let script = |flow: &str| {
            sandbox.flow(flow);
            sandbox.grainflow(&["sql", "case.flow.yaml", "--db", &sandbox.db]).succeeds().stdout
        };
        assert_eq!(script(&FLAT.replace("distribute_by: ref,", "")), script(FLAT));
        sandbox.run(&[]).succeeds();
        assert_eq!(sandbox.rows("select * from orders"), ["A | Ann"]);
    }
}
