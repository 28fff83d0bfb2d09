//! What the drivers say of existing tables: a fact that they report must really hold.

use grainflow::Type;
use grainflow_compiler::catalog::{Limit, TableInfo, TableName, TableState};
use grainflow_engine::{Control, Locks, Transaction};

use crate::support::Sandbox;

fn state(sandbox: &Sandbox, name: &str) -> TableState {
    let mut transaction =
        Transaction::begin(&sandbox.db.parse().unwrap(), &Locks::default(), &Control::default()).unwrap();
    transaction.table(&TableName::parse(name)).unwrap()
}

fn info(sandbox: &Sandbox, name: &str) -> TableInfo {
    state(sandbox, name).info().expect(name).clone()
}

fn keys(table: &TableInfo) -> Vec<String> {
    table.unique.iter().map(|key| key.columns.join(",") + if key.primary { " primary" } else { "" }).collect()
}

fn not_null(table: &TableInfo) -> Vec<&str> {
    table.columns.iter().filter(|column| column.not_null).map(|column| column.name.as_str()).collect()
}

#[test]
fn names_types_and_defaults() {
    for sandbox in Sandbox::both() {
        assert_eq!(state(&sandbox, "stock"), TableState::Missing);
        sandbox.execute(
            r#"create table "Stock" (sku varchar(3) not null, qty bigint default 0, price numeric(5,1), fresh boolean,
               day date, seen timestamp, mass double precision, doc json, twice bigint generated always as (qty * 2) stored)"#,
        );
        let table = info(&sandbox, "STOCK");
        assert_eq!(table.name.name, "Stock");
        assert_eq!(info(&sandbox, &table.name.to_string()), table);
        assert_eq!(state(&sandbox, "elsewhere.stock"), TableState::Missing);
        let types: Vec<_> = table.columns.iter().map(|column| column.ty.unwrap().to_string()).collect();
        assert_eq!(types.join(" "), "text integer decimal(5,1) boolean date timestamp float json integer");
        assert_eq!(not_null(&table), ["sku"]);
        assert!(table.columns[1].has_default && !table.columns[2].has_default);
        assert!(table.columns[8].computed && !table.columns[1].computed);
        assert!(!table.is_view && !table.has_triggers && table.unique.is_empty());
    }
}

#[test]
fn partial_and_expression_indexes_are_no_keys() {
    for sandbox in Sandbox::both() {
        sandbox.execute(
            "create table t (a text not null, b text not null, c text unique, d text, e text, primary key (b, a));
             create unique index partial on t (d) where e = 'x';
             create unique index computed on t (e, lower(d));
             create index plain on t (e);
             create view v as select * from t",
        );
        assert_eq!(keys(&info(&sandbox, "t")), ["b,a primary", "c"]);
        let view = info(&sandbox, "v");
        assert!(view.is_view && view.unique.is_empty() && not_null(&view).is_empty());
    }
}

#[test]
fn foreign_keys_are_seen_from_both_ends() {
    for sandbox in Sandbox::both() {
        sandbox.execute(
            "create table p (a bigint, b bigint, u bigint unique, primary key (b, a));
             create table c (x bigint, y bigint, foreign key (x, y) references P on delete cascade);
             create table d (z bigint references p (U))",
        );
        let links = info(&sandbox, "p").referenced_by;
        let spelled = links
            .iter()
            .map(|it| format!("{} {:?} {:?} {}", it.table.name, it.columns, it.parent_columns, it.cascades));
        assert_eq!(spelled.collect::<Vec<_>>(), [r#"c ["x", "y"] ["b", "a"] true"#, r#"d ["z"] ["u"] false"#]);
        assert_eq!(info(&sandbox, "c").references, links[..1]);
        assert_eq!(links[0].parent, info(&sandbox, "p").name);
    }
}

#[test]
fn a_sqlite_primary_key_may_admit_nulls() {
    let sandbox = Sandbox::sqlite();
    for (number, (definition, is_never_null, is_numbered)) in [
        ("(k text primary key)", false, false),
        ("(k int primary key)", false, false),
        ("(k integer primary key desc)", false, false),
        ("(k integer, j integer, primary key (k, j))", false, false),
        ("(k integer primary key)", true, true),
        ("(k integer primary key) without rowid", true, false),
        ("(k text primary key) strict", true, false),
    ]
    .into_iter()
    .enumerate()
    {
        sandbox.execute(&format!("create table t{number} {definition}"));
        let table = info(&sandbox, &format!("t{number}"));
        assert_eq!(
            (table.columns[0].not_null, table.columns[0].numbered),
            (is_never_null, is_numbered),
            "{definition}"
        );
        assert!(table.unique[0].primary, "{definition}");
    }
}

#[test]
fn a_sqlite_index_finer_than_its_column_is_no_key() {
    let sandbox = Sandbox::sqlite();
    sandbox.execute(
        "create table t (a text collate nocase, b text, c text collate nocase unique);
         create unique index finer on t (a collate binary);
         create unique index coarser on t (b collate nocase);
         create view v as select a, b, b collate rtrim as r from t;
         create trigger noted after insert on T begin select 1; end",
    );
    let table = info(&sandbox, "t");
    assert_eq!(keys(&table), ["b", "c"]);
    assert!(table.has_triggers);
    let collations: Vec<_> = info(&sandbox, "v").columns.into_iter().map(|column| column.collation).collect();
    assert_eq!(collations, [Some("NOCASE".to_owned()), None, Some("RTRIM".to_owned())]);
}

#[test]
fn postgres_constraints_that_do_not_cover_every_row_prove_nothing() {
    let Some(sandbox) = Sandbox::postgres() else { return };
    sandbox.execute(
        "create table t (a int unique deferrable, b int, c int, d int, unique (b) include (c));
         insert into t (d) values (1), (1);
         create table elder (k int primary key);
         create table heir () inherits (elder);
         create table parted (k int primary key) partition by hash (k);
         create table part partition of parted for values with (modulus 1, remainder 0)",
    );
    let failed_build = sandbox.shell("create unique index concurrently invalid on t (d)");
    assert!(failed_build.stderr.contains("could not create unique index"));
    assert_eq!(keys(&info(&sandbox, "t")), ["b"]);
    let elder = info(&sandbox, "elder");
    assert!(elder.unique.is_empty() && not_null(&elder).is_empty());
    assert_eq!(keys(&info(&sandbox, "parted")), ["k primary"]);
}

#[test]
fn postgres_columns_tell_what_they_would_cut() {
    let Some(sandbox) = Sandbox::postgres() else { return };
    // A negative scale came with Postgres 15.
    let recent = !sandbox.rows("select 1 where current_setting('server_version_num')::int >= 150000").is_empty();
    let (precision, scale) = if recent { (3, -2) } else { (5, 0) };
    sandbox.execute(&format!(
        r#"create domain code as varchar(4) not null; create domain sku as code;
           create table t (a sku, b smallint, c real, d numeric({precision},{scale}), e timestamptz(0),
                           f text collate "C", g serial, h bigint generated always as identity, i bytea)"#,
    ));
    let columns = info(&sandbox, "t").columns;
    let limits: Vec<_> = columns.iter().take(5).map(|column| column.limit).collect();
    let digits = Limit::Digits { precision, scale };
    assert_eq!(limits, [Limit::Characters(4), Limit::Bits(16), Limit::Bits(32), digits, Limit::FractionOfSecond(0)]);
    assert!(columns[0].not_null);
    assert_eq!(columns[3].ty, Some(Type::Decimal { precision: 5, scale: 0 }));
    assert_eq!(columns[5].collation.as_deref(), Some("C"));
    assert_eq!(
        columns.iter().filter(|column| column.numbered).map(|column| &*column.name).collect::<Vec<_>>(),
        ["g", "h"]
    );
    assert_eq!(columns[8].ty, None);
}
