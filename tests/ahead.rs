//! On SQLite, guards of the user's tables are asked on a second connection while the run goes on.

use crate::support::Sandbox;

fn with_rows(journal: &str, rows: usize) -> Sandbox {
    let sandbox = Sandbox::sqlite();
    sandbox.execute(&format!(
        "pragma journal_mode = {journal};
         create table t (id integer primary key, k integer, note text);
         with recursive s(n) as (select 1 union all select n + 1 from s limit {rows})
         insert into t select n, 1, printf('%0400d', n) from s"
    ));
    sandbox
}

#[test]
fn a_guard_sees_the_table_as_it_was_while_the_run_rewrites_it() {
    for journal in ["delete", "wal"] {
        // With a sort, the changed pages outgrow the cache and must be written before the commit.
        let sandbox = with_rows(journal, 30_000);
        sandbox.flow(
            "sources: { t: { table: t } }
targets:
  t: { from: t, key: [id], mode: upsert, fields: [id, k: row_number() over (order by note desc), note: note || 'x'] }",
        );
        sandbox.run(&[]).succeeds();
        sandbox.execute("update t set note = x'00' where id = 30000");
        let before = sandbox.contents();
        sandbox.run(&[]).fails(3, "bad-value").mentions("note (text) = X");
        assert!(sandbox.contents() == before);
    }
}

#[test]
fn a_false_claim_stops_the_join_that_would_explode() {
    let sandbox = with_rows("delete", 100_000);
    sandbox.flow(
        "sources: { a: { table: t }, b: { table: t } }
steps:
  pairs: { from: a, join: b, on: [k], type: inner, expect: many-to-one, fields: [low: a.id, high: b.id] }
  total: { from: pairs, aggregate: { most: max(high - low) } }
targets: { total: { from: total } }",
    );
    sandbox.run(&[]).fails(3, "duplicate-key").mentions("100000 times");
}

#[test]
fn the_earliest_statement_that_fails_is_the_one_reported() {
    let sandbox = with_rows("delete", 100_000);
    sandbox.execute("update t set k = 0 where id = 1; update t set k = 'many' where id = 100000");
    sandbox.flow("sources: { t: { table: t } }\ntargets: { out: { from: t, fields: { share: id / k } } }");
    sandbox.run(&[]).fails(3, "bad-value").mentions("many");
}
