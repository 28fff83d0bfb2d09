//! Columns of a user's tables, read as a declared type that need not be their own.

use crate::support::{FLOW, Sandbox};

/// The column's type, a value, the declared type, and that value cast to text, or `None` if it does not fit.
type Case<'a> = (&'a str, &'a str, &'a str, Option<&'a str>);

/// With the catalog, and in a script that knows nothing of the database.
#[track_caller]
fn assert_reads(sandbox: &Sandbox, cases: &[Case]) {
    for &(column, value, declared, expected) in cases {
        sandbox.execute(&format!(
            "drop table if exists t; create table t (v {column}); insert into t values ({value}), (null)"
        ));
        let source = format!("sources: {{t: {{table: t, fields: {{v: \"{declared}\"}}}}}}");
        sandbox
            .flow(&format!("{source}\ntargets: {{out: {{from: t, mode: replace, fields: {{v: cast(v as text)}}}}}}"));
        for (way, run) in [("run", Sandbox::run as fn(&Sandbox, &[&str]) -> _), ("script", Sandbox::run_as_script)] {
            sandbox.execute("drop table if exists out");
            let outcome = run(sandbox, &[]);
            let found = match outcome.status {
                Some(0) => Some(sandbox.rows("select v from out where v is not null").concat()),
                _ if outcome.stderr.contains("error[bad-value]") => None,
                _ => Some(outcome.stderr),
            };
            assert_eq!(
                found.as_deref(),
                expected,
                "{value} in {column} as {declared}, by {way} on {}",
                sandbox.engine()
            );
        }
    }
}

#[test]
fn a_declared_type_may_be_narrower_or_wider_than_its_column() {
    for sandbox in Sandbox::both() {
        assert_reads(
            &sandbox,
            &[
                ("smallint", "7", "decimal(5,2)", Some("7.00")),
                ("bigint", "1000", "decimal(5,2)", None),
                ("bigint", "7", "float", Some("7")),
                ("bigint", "7", "text", Some("7")),
                ("bigint", "1", "boolean", Some("true")),
                ("bigint", "2", "boolean", None),
                ("numeric(10,3)", "1.250", "decimal(4,2)", Some("1.25")),
                ("numeric(10,3)", "1.255", "decimal(4,2)", None),
                ("numeric", "3.00", "integer", Some("3")),
                ("numeric", "2.5", "integer", None),
                ("numeric", "1234567.89", "decimal(38,10)", Some("1234567.8900000000")),
                ("double precision", "3", "integer", Some("3")),
                ("double precision", "cast(0.1 as double precision) + 0.2", "decimal(4,2)", Some("0.30")),
                ("real", "0.1", "float", Some("0.1")),
                ("varchar(20)", "'12'", "integer", Some("12")),
                ("text", "'12abc'", "integer", None),
                ("text", "'900719925474099.37'", "decimal(17,2)", Some("900719925474099.37")),
                ("text", "'2024-02-30'", "date", None),
                ("text", "'{'", "json", None),
                ("date", "'2024-01-31'", "timestamp", Some("2024-01-31 00:00:00")),
                ("timestamp", "'2024-01-31 00:00:00'", "date", Some("2024-01-31")),
                ("timestamp", "'2024-01-31 10:00:00'", "date", None),
                ("timestamp", "'2024-01-31T10:00:00.500'", "timestamp", Some("2024-01-31 10:00:00.5")),
                ("timestamptz", "'2024-01-31 00:30:00+01:00'", "timestamptz", Some("2024-01-30 23:30:00")),
            ],
        );
    }
}

#[test]
fn a_sqlite_column_can_hold_anything() {
    let dirty = [
        ("integer", "''", "integer"),
        ("integer", "1e19", "integer"),
        ("integer", "x'31'", "integer"),
        ("real", "'n/a'", "float"),
        ("real", "9e999", "float"),
        ("decimal(6,2)", "'1,5'", "decimal(6,2)"),
        ("boolean", "'true'", "boolean"),
        ("text", "x'61'", "text"),
        ("text", "'a' || char(0)", "text"),
        ("date", "'31/01/2024'", "date"),
        ("date", "2460000.5", "date"),
        ("datetime", "1706695200", "timestamp"),
        ("datetime", "'2024-01-31 24:00:00'", "timestamp"),
    ];
    assert_reads(&Sandbox::sqlite(), &dirty.map(|(column, value, declared)| (column, value, declared, None)));
}

#[test]
fn other_postgres_types_are_read() {
    let Some(sandbox) = Sandbox::postgres() else { return };
    sandbox.execute("create type mood as enum ('sad', 'glad')");
    let id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11";
    assert_reads(
        &sandbox,
        &[
            ("uuid", &format!("'{id}'"), "text", Some(id)),
            ("mood", "'sad'", "text", Some("sad")),
            ("char(5)", "'ab'", "text", Some("ab")),
            ("json", "'[1]'", "json", Some("[1]")),
            ("numeric", "'NaN'", "decimal(6,2)", None),
            ("double precision", "'Infinity'", "float", None),
            ("uuid", &format!("'{id}'"), "date", None),
        ],
    );
}

#[test]
fn a_column_s_collation_decides_nothing() {
    for sandbox in Sandbox::both() {
        let collation = if sandbox.is_postgres() { "\"POSIX\"" } else { "nocase" };
        sandbox
            .execute(&format!("create table t (s text collate {collation}); insert into t values ('a'), ('A'), ('B')"));
        sandbox.flow(
            "sources: {t: {table: t, fields: {s: text}}}
steps: {g: {from: t, group_by: [s], aggregate: {n: count(*)}}}
targets: {out: {from: g, mode: replace, fields: [s, n, is_a: s = 'a', early: s < 'a']}}",
        );
        for run in [Sandbox::run, Sandbox::run_as_script] {
            run(&sandbox, &[]).succeeds();
            sandbox.assert_table(
                "out",
                "s | n | is_a | early\na | 1 | true | false\nA | 1 | false | true\nB | 1 | false | true",
            );
        }
    }
}

/// Without an index, SQLite would read one table once for each row of the other.
#[test]
fn a_join_on_a_converted_column_is_indexed() {
    let sandbox = Sandbox::sqlite();
    sandbox.execute("create table a (k); create table b (k, v)");
    sandbox.flow(
        "sources: {a: {table: a, fields: {k: integer}}, b: {table: b, key: [k], fields: {k: integer, v: text}}}
steps: {j: {from: a, join: b, on: [k], type: left}}
targets: {out: {from: j, fields: [k, v]}}",
    );
    let script = sandbox.grainflow(&["sql", FLOW, "--dialect", "sqlite"]).succeeds().stdout;
    let plans = sandbox.shell(&format!(".eqp on\n{script}")).succeeds().stdout;
    assert!(plans.lines().any(|line| line.contains("AUTOMATIC") && line.contains("(k=?)")), "{plans}");
}
