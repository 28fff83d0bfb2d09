//! Tables and their foreign keys.

use serde_json::{Value, json};

use crate::support::{FLOW, Sandbox};

#[test]
fn tables_are_nested_along_their_foreign_keys() {
    for sandbox in Sandbox::both() {
        let bytes = if sandbox.is_postgres() { "bytea" } else { "blob" };
        sandbox.execute(&format!(
            "create table makers (id integer primary key, logo {bytes}, boss integer references makers);
             create table parts (id integer primary key, \"Maker No\" integer not null references makers, sizes text);
             create table sizes (id integer references parts, size integer);
             create table loose (part integer references parts);
             insert into makers (id) values (1), (2);
             insert into parts values (10, 1, 'few');
             insert into sizes values (10, 5);
             insert into loose values (null);"
        ));
        sandbox
            .grainflow(&["init", "--db", &sandbox.db, "--table", "makers", "--table", "parts", "-o", FLOW])
            .succeeds();
        sandbox.run(&[]).succeeds();
        let read = |name| serde_json::from_str::<Value>(&sandbox.read(name)).unwrap();
        let part = json!({"id": 10, "Maker No": 1, "sizes": "few", "sizes_2": [{"id": 10, "size": 5}]});
        assert_eq!(
            read("makers.json"),
            json!([{"id": 1, "boss": null, "parts": [part]}, {"id": 2, "boss": null, "parts": []}])
        );
        assert_eq!(read("loose.json"), json!([{"part": null}]));
        sandbox.grainflow(&["init", "--db", &sandbox.db, "--table", "gone"]).fails(3, "unknown-name");
    }
}
