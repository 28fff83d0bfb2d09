//! What a step's flow makes sure of and its plain SQL does not, as one would write it by hand.

use crate::Result;
use crate::database::{Database, Engine};

/// Each column but the key, and what shows that a value of it is not of its type.
const MISFITS: [(&str, &str); 7] = [
    ("customer_id", "typeof(customer_id) <> 'integer'"),
    ("sku", "typeof(sku) <> 'text' or instr(sku, char(0))"),
    ("region", "typeof(region) <> 'text' or instr(region, char(0))"),
    ("qty", "typeof(qty) <> 'integer'"),
    ("returned", "typeof(returned) <> 'integer'"),
    ("price", "not abs(price) < 1e8 or round(price * 100) / 100 <> price"),
    ("name", "typeof(name) <> 'text' or instr(name, char(0))"),
];

const UNMATCHED: &str =
    "select count(*) from sales where not exists (select 1 from customers where customer_id = sales.customer_id);";

/// The statements to run after `sql`. The flow's own tables, `out0` and on, must be there.
pub fn by_hand(database: &Database, step: &str, sql: &str, outputs: usize) -> Result<String> {
    let mut checks = if matches!(step, "lookup" | "nest") { UNMATCHED.to_owned() } else { String::new() };
    if database.engine == Engine::Postgres {
        for table in (0..outputs).map(|place| format!("out{place}")) {
            let changes: Vec<_> =
                database.required(&table)?.iter().map(|name| format!("alter {name} set not null")).collect();
            checks.extend((!changes.is_empty()).then(|| format!("alter table {table} {};", changes.join(", "))));
        }
        return Ok(checks);
    }
    let reads_all = sql.contains("select *");
    for table in ["sales", "revised", "customers"].into_iter().filter(|table| sql.contains(table)) {
        let is_read =
            |column: &str| (column == "name") == (table == "customers") && (reads_all || sql.contains(column));
        let tests: Vec<_> = MISFITS.iter().filter(|(column, _)| is_read(column)).map(|(_, test)| *test).collect();
        checks += &format!("select count(*) from {table} where {};", tests.join(" or "));
    }
    Ok(checks)
}
