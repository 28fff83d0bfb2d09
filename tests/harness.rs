//! The test support itself: what the other suites take for granted.

use crate::support::Sandbox;

#[test]
fn both_engines_spell_rows_alike() {
    for sandbox in Sandbox::both() {
        sandbox.execute("create table t (n numeric(6,2), flag boolean, day date, note text)");
        sandbox.execute("insert into t values (1.50, true, '2024-01-31', null), (100, false, null, '1.50')");
        assert_eq!(
            sandbox.rows("select * from t order by n"),
            ["1.5 | 1 | 2024-01-31 | NULL", "100 | 0 | NULL | 1.50"]
        );
        let expected = "note | n | flag | day\n\"1.50\" | 100.0 | false | NULL\nNULL | 1.50 | true | 2024-01-31";
        let table = sandbox.query("select * from t");
        assert_eq!(table.compare(expected), Ok(()));
        assert!(table.compare(&expected.replace("\"1.50\"", "1.5")).is_err());
        assert!(table.compare(&expected.replace("100.0", "\"100\"")).is_err());
    }
}

#[test]
fn a_sandbox_starts_empty() {
    for _ in 0..2 {
        for sandbox in Sandbox::both() {
            assert!(sandbox.contents().is_empty());
            sandbox.execute("create table t (n bigint)");
            assert_eq!(sandbox.contents().len(), 1);
        }
    }
}
