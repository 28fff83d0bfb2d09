//! What Postgres knows of a table, and how much of that holds for every row that a query reads.

use grainflow_compiler::catalog::{ColumnInfo, ForeignKey, Limit, TableInfo, TableName, TableState, UniqueKey};
use grainflow_compiler::sql::locks::name_key;
use grainflow_types::Type;
use postgres::types::Type as Native;
use postgres::{Client, Error, Row};

use crate::driver::nearest_decimal;
use crate::run::Locks;

/// A name spelled exactly so comes first. A table with heirs promises nothing of their rows, nor does a foreign one.
const FIND: &str = "
    SELECT c.oid, n.nspname::text AS schema, c.relname::text AS name, c.relkind IN ('v', 'm') AS is_view,
           c.relkind IN ('r', 'p') AS can_lock, c.oid::regclass::text AS spelled,
           c.relkind = 'p' OR (c.relkind <> 'f' AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid)) AS enforces,
           EXISTS (SELECT FROM pg_trigger WHERE NOT tgisinternal AND tgenabled <> 'D'
                   AND (tgrelid = c.oid OR tgrelid IN (SELECT relid FROM pg_partition_tree(c.oid))))
           OR (c.relkind <> 'v' AND c.relkind <> 'm' AND c.relhasrules) AS has_triggers,
           ARRAY(SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
                 WHERE indrelid = c.oid AND indisvalid AND indpred IS NULL) AS indexed,
           to_regclass('pg_catalog.pg_dist_partition') IS NOT NULL AS has_citus
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND lower(c.relname) = lower($2::name)
      AND CASE WHEN $1::name IS NULL THEN pg_table_is_visible(c.oid)
               WHEN $1::name = 'pg_temp' THEN n.oid = pg_my_temp_schema()
               ELSE lower(n.nspname) = lower($1::name) END
    ORDER BY n.nspname = $1::name DESC, c.relname = $2::name DESC, c.relname DESC, n.nspname DESC
    LIMIT 1";

/// A domain is followed down to its base type.
const COLUMNS: &str = "
    WITH RECURSIVE based AS (
        SELECT attnum, atttypid AS type, atttypmod AS modifier, false AS not_null, false AS has_default
        FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attnum, typbasetype, typtypmod, not_null OR typnotnull, has_default OR typdefaultbin IS NOT NULL
        FROM based JOIN pg_type ON oid = type WHERE typtype = 'd')
    SELECT attname::text AS name, format_type(atttypid, atttypmod) AS declared, t.typname::text AS base, modifier,
           t.typtype = 'e' AS is_enum,
           (attnotnull OR not_null) AND NOT EXISTS (SELECT FROM pg_constraint
               WHERE conrelid = $1 AND contype = 'n' AND conkey = ARRAY[attnum] AND NOT convalidated) AS not_null,
           atthasdef OR has_default OR attidentity <> '' AS has_default,
           coalesce(pg_get_serial_sequence($1::regclass::text, attname), (
               SELECT refobjid::regclass::text FROM pg_attrdef d JOIN pg_depend ON classid = d.tableoid AND objid = d.oid
               WHERE adrelid = $1 AND adnum = attnum AND refclassid = 'pg_class'::regclass
                 AND pg_get_expr(adbin, adrelid) = format('nextval(%L::regclass)', refobjid::regclass))) AS sequence,
           attidentity = 'a' AS fixed, attgenerated <> '' AS computed,
           (SELECT collname::text FROM pg_collation WHERE oid = attcollation AND collname <> 'default') AS collation
    FROM based JOIN pg_type t ON t.oid = type AND t.typtype <> 'd' JOIN pg_attribute USING (attnum)
    WHERE attrelid = $1 ORDER BY attnum";

/// Leaves out an index that is invalid, deferrable, partial, on an expression, or finer in its collation than its column.
const UNIQUE: &str = "
    SELECT array_agg(attname::text ORDER BY place) AS columns, indisprimary AS primary
    FROM pg_index CROSS JOIN generate_series(0, indnkeyatts - 1) AS place
    JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[place]
    LEFT JOIN pg_collation c ON c.oid = attcollation
    WHERE indrelid = $1 AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL AND indexprs IS NULL
    GROUP BY indexrelid, indisprimary
    HAVING bool_and(indcollation[place] = attcollation OR c.collisdeterministic)
    ORDER BY indisprimary DESC, 1";

const FOREIGN_KEYS: &str = "
    SELECT conrelid = $1 AS outgoing, confrelid = $1 AS incoming, confdeltype IN ('c', 'n', 'd') AS cascades,
           cn.nspname::text AS child_schema, c.relname::text AS child, pn.nspname::text AS parent_schema, p.relname::text AS parent,
           ARRAY(SELECT attname::text FROM unnest(conkey) WITH ORDINALITY AS k (attnum, place)
                 JOIN pg_attribute USING (attnum) WHERE attrelid = conrelid ORDER BY place) AS columns,
           ARRAY(SELECT attname::text FROM unnest(confkey) WITH ORDINALITY AS k (attnum, place)
                 JOIN pg_attribute USING (attnum) WHERE attrelid = confrelid ORDER BY place) AS parent_columns
    FROM pg_constraint own
    JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace cn ON cn.oid = c.relnamespace
    JOIN pg_class p ON p.oid = confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
    WHERE contype = 'f' AND $1 IN (conrelid, confrelid)
      AND NOT EXISTS (SELECT FROM pg_constraint whole WHERE whole.oid = own.conparentid AND $1 IN (whole.conrelid, whole.confrelid))
    ORDER BY cn.nspname, c.relname, conname";

const DISTRIBUTED_BY: &str = "SELECT column_to_column_name(logicalrelid, partkey) FROM pg_dist_partition WHERE logicalrelid = $1 AND partmethod = 'h'";

pub(super) fn table(client: &mut Client, name: &TableName) -> Result<TableState, Error> {
    let Some(found) = find(client, name)? else { return Ok(TableState::Missing) };
    let (oid, enforces): (u32, bool) = (found.try_get("oid")?, found.try_get("enforces")?);
    let mut ask = |sql| client.query_typed(sql, &[(&oid, Native::OID)]);
    let columns = ask(COLUMNS)?.iter().map(|row| column(row, enforces)).collect::<Result<_, _>>()?;
    let key = |row: &Row| Ok(UniqueKey { columns: row.try_get("columns")?, primary: row.try_get("primary")? });
    let unique = ask(UNIQUE)?.iter().filter(|_| enforces).map(key).collect::<Result<_, Error>>()?;
    let links = ask(FOREIGN_KEYS)?;
    let spread = if found.try_get("has_citus")? { ask(DISTRIBUTED_BY)? } else { Vec::new() };
    let going = |way: &str| links.iter().filter(|row| row.get(way)).map(foreign_key).collect::<Result<_, _>>();
    Ok(TableState::Exists(TableInfo {
        name: TableName { schema: found.try_get("schema")?, name: found.try_get("name")? },
        is_view: found.try_get("is_view")?,
        columns,
        unique,
        references: going("outgoing")?,
        referenced_by: going("incoming")?,
        has_triggers: found.try_get("has_triggers")?,
        indexed: found.try_get("indexed")?,
        distributed_by: spread.first().map(|row| row.try_get(0)).transpose()?,
    }))
}

/// Takes a lock on each table's name, which serves even where the table is still to be created, and
/// gives the targets that exist. The locks are the session's, because taking one inside the
/// transaction would fix its snapshot before the wait.
pub(super) fn lock_names(client: &mut Client, locks: &Locks) -> Result<Vec<String>, Error> {
    let writes = locks.writes.iter().map(|name| (name, false));
    let mut wanted = Vec::new();
    for (name, shared) in writes.chain(locks.reads.iter().map(|name| (name, true))) {
        let schema = find(client, name)?.map_or(Ok(name.schema.clone()), |found| found.try_get("schema"))?;
        let key = &format!("SELECT {}", name_key("$1", "$2"));
        let key: i64 =
            client.query_typed_one(key, &[(&schema, Native::TEXT), (&name.name, Native::TEXT)])?.try_get(0)?;
        wanted.push((key, shared));
    }
    // Every run takes them in the same order, so none waits for one that waits for it.
    wanted.sort();
    for (key, shared) in wanted {
        client.batch_execute(&format!(
            "SELECT pg_advisory_lock{}('{key}'::bigint)",
            if shared { "_shared" } else { "" }
        ))?;
    }
    let mut existing = Vec::new();
    for name in &locks.writes {
        existing.extend(find(client, name)?.filter(|found| found.get("can_lock")).map(|found| found.get("spelled")));
    }
    Ok(existing)
}

fn find(client: &mut Client, name: &TableName) -> Result<Option<Row>, Error> {
    client.query_typed_opt(FIND, &[(&name.schema, Native::TEXT), (&name.name, Native::TEXT)])
}

fn column(row: &Row, enforces: bool) -> Result<ColumnInfo, Error> {
    let base = if row.try_get("is_enum")? { "text" } else { row.try_get("base")? };
    let (ty, limit) = nearest_type(base, row.try_get("modifier")?);
    let sequence: Option<String> = row.try_get("sequence")?;
    Ok(ColumnInfo {
        name: row.try_get("name")?,
        declared: row.try_get("declared")?,
        ty,
        limit,
        not_null: enforces && row.try_get("not_null")?,
        has_default: row.try_get("has_default")?,
        numbered: sequence.is_some(),
        sequence,
        fixed: row.try_get("fixed")?,
        computed: row.try_get("computed")?,
        collation: row.try_get("collation")?,
    })
}

/// `modifier` packs what stands in a type's parentheses, and is negative if nothing does.
fn nearest_type(base: &str, modifier: i32) -> (Option<Type>, Limit) {
    let fraction = if (0..6).contains(&modifier) { Limit::FractionOfSecond(modifier as u8) } else { Limit::None };
    let (ty, limit) = match base {
        "varchar" | "bpchar" if modifier >= 4 => (Type::Text, Limit::Characters(modifier as u32 - 4)),
        "text" | "varchar" | "bpchar" | "name" | "citext" | "uuid" => (Type::Text, Limit::None),
        "int2" => (Type::Integer, Limit::Bits(16)),
        "int4" => (Type::Integer, Limit::Bits(32)),
        "int8" => (Type::Integer, Limit::None),
        "float4" => (Type::Float, Limit::Bits(32)),
        "float8" => (Type::Float, Limit::None),
        "numeric" if modifier >= 4 => {
            // The scale is the low eleven bits, with a sign.
            let (precision, scale) = ((modifier - 4) >> 16, (((modifier - 4) & 0x7ff) ^ 1024) - 1024);
            return (nearest_decimal(precision, scale), Limit::Digits { precision: precision as u32, scale });
        }
        "bool" => (Type::Boolean, Limit::None),
        "date" => (Type::Date, Limit::None),
        "timestamp" => (Type::Timestamp, fraction),
        "timestamptz" => (Type::TimestampTz, fraction),
        "json" | "jsonb" => (Type::Json, Limit::None),
        _ => return (None, Limit::None),
    };
    (Some(ty), limit)
}

fn foreign_key(row: &Row) -> Result<ForeignKey, Error> {
    Ok(ForeignKey {
        table: TableName { schema: row.try_get("child_schema")?, name: row.try_get("child")? },
        columns: row.try_get("columns")?,
        parent: TableName { schema: row.try_get("parent_schema")?, name: row.try_get("parent")? },
        parent_columns: row.try_get("parent_columns")?,
        cascades: row.try_get("cascades")?,
    })
}
