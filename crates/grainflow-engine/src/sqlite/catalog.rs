//! What SQLite knows of a table, and how much of that it really enforces.

use grainflow_compiler::catalog::{ColumnInfo, ForeignKey, Limit, TableInfo, TableName, TableState, UniqueKey};
use grainflow_compiler::sql::template::identifier;
use grainflow_types::Type;
use rusqlite::{Connection, OptionalExtension, Params, Result, Row};

const SCHEMA: &str = "main";

pub(super) fn table(connection: &Connection, wanted: &TableName) -> Result<TableState> {
    let find =
        "SELECT name, type = 'view' FROM sqlite_schema WHERE type IN ('table', 'view') AND name = ?1 COLLATE NOCASE";
    let found =
        connection.query_row(find, [&wanted.name], |row| Ok((row.get::<_, String>(0)?, row.get(1)?))).optional()?;
    let in_main = wanted.schema.as_ref().is_none_or(|schema| schema.eq_ignore_ascii_case(SCHEMA));
    let Some((name, is_view)) = found.filter(|_| in_main) else { return Ok(TableState::Missing) };
    let row_id = row_id(connection, SCHEMA, &name)?;
    let columns = columns(connection, &name, is_view, row_id.as_deref())?;
    let row_key = row_id.map(|column| UniqueKey { columns: vec![column], primary: true });
    let triggers = "SELECT count(*) > 0 FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE";
    let indexed =
        "SELECT part.name FROM pragma_index_list(?1, 'main') AS list, pragma_index_info(list.name, 'main') AS part
                   WHERE NOT partial AND seqno = 0 AND part.name IS NOT NULL";
    Ok(TableState::Exists(TableInfo {
        indexed: all(connection, indexed, [&name], |row| row.get(0))?,
        distributed_by: None,
        is_view,
        unique: row_key.into_iter().chain(unique_indexes(connection, &name, &columns)?).collect(),
        columns,
        references: foreign_keys(connection, "child.name", &name)?,
        referenced_by: foreign_keys(connection, "parent.name", &name)?,
        has_triggers: connection.query_row(triggers, [&name], |row| row.get(0))?,
        name: in_schema(name),
    }))
}

/// The column that is the row's number: the only primary key without an index, and the only one that is never NULL unasked.
pub(super) fn row_id(connection: &Connection, schema: &str, table: &str) -> Result<Option<String>> {
    let sql = "SELECT name FROM pragma_table_info(?1, ?2) WHERE pk = 1 AND upper(type) = 'INTEGER'
               AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1, ?2) WHERE origin = 'pk')";
    connection.query_row(sql, [table, schema], |row| row.get(0)).optional()
}

fn columns(connection: &Connection, table: &str, is_view: bool, row_id: Option<&str>) -> Result<Vec<ColumnInfo>> {
    let sql = r#"SELECT name, type, "notnull", coalesce(upper(dflt_value) <> 'NULL', 0), hidden > 1
                 FROM pragma_table_xinfo(?1, 'main') WHERE hidden <> 1 ORDER BY cid"#;
    all(connection, sql, [table], |row| {
        let (name, declared): (String, String) = (row.get(0)?, row.get(1)?);
        let numbered = row_id == Some(&name);
        let remembers = numbered && connection.column_metadata(Some(SCHEMA), table, name.as_str())?.4;
        let collation =
            if is_view { view_collation(connection, table, &name)? } else { collation(connection, table, &name)? };
        Ok(ColumnInfo {
            ty: nearest_type(&declared),
            // SQLite reads no length or precision in a type.
            limit: Limit::None,
            not_null: numbered || row.get(2)?,
            has_default: row.get(3)?,
            numbered,
            sequence: remembers.then(|| "sqlite_sequence".to_owned()),
            fixed: false,
            computed: row.get(4)?,
            collation: Some(collation).filter(|collation| !collation.eq_ignore_ascii_case("BINARY")),
            name,
            declared,
        })
    })
}

fn collation(connection: &Connection, table: &str, column: &str) -> Result<String> {
    let (_, collation, ..) = connection.column_metadata(Some(SCHEMA), table, column)?;
    Ok(collation.map_or("BINARY".to_owned(), |name| name.to_string_lossy().into_owned()))
}

/// No pragma gives it, but a UNION shows which texts the column takes as equal.
fn view_collation(connection: &Connection, view: &str, column: &str) -> Result<String> {
    let (view, column) = (identifier(view), identifier(column));
    let sql = format!(
        "SELECT CASE count(*) WHEN 4 THEN 'NOCASE' WHEN 3 THEN 'RTRIM' ELSE 'BINARY' END
         FROM (SELECT {column} FROM main.{view} WHERE 0 UNION VALUES ('a'), ('A'), ('b'), ('b '), ('b  '))"
    );
    connection.query_row(&sql, [], |row| row.get(0))
}

/// Leaves out an index that is partial, on an expression, or finer in its collation than its column.
fn unique_indexes(connection: &Connection, table: &str, columns: &[ColumnInfo]) -> Result<Vec<UniqueKey>> {
    let sql = r#"SELECT name, origin = 'pk' FROM pragma_index_list(?1, 'main') WHERE "unique" AND NOT partial ORDER BY 2 DESC, 1"#;
    let mut keys = Vec::new();
    for (index, primary) in all(connection, sql, [table], |row| Ok((row.get::<_, String>(0)?, row.get(1)?)))? {
        let sql = "SELECT name, coll FROM pragma_index_xinfo(?1, 'main') WHERE key ORDER BY seqno";
        let parts = all(connection, sql, [&index], |row| {
            let (name, indexed): (Option<String>, String) = (row.get(0)?, row.get(1)?);
            let column = columns.iter().find(|column| Some(&column.name) == name.as_ref());
            let holds =
                |column: &&ColumnInfo| column.collation.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(&indexed));
            Ok(column.filter(holds).map(|column| column.name.clone()))
        })?;
        keys.extend(parts.into_iter().collect::<Option<_>>().map(|columns| UniqueKey { columns, primary }));
    }
    Ok(keys)
}

/// The foreign keys whose `side` is the table. One that names no columns means its parent's primary key.
fn foreign_keys(connection: &Connection, side: &str, table: &str) -> Result<Vec<ForeignKey>> {
    let sql = format!(
        r#"SELECT link.seq, child.name, link."from", parent.name, link.on_delete NOT IN ('NO ACTION', 'RESTRICT'),
                  (SELECT name FROM pragma_table_xinfo(parent.name, 'main')
                   WHERE coalesce(name = link."to" COLLATE NOCASE, pk = link.seq + 1))
           FROM sqlite_schema AS child, pragma_foreign_key_list(child.name, 'main') AS link, sqlite_schema AS parent
           WHERE child.type = 'table' AND parent.type = 'table' AND parent.name = link."table" COLLATE NOCASE AND {side} = ?1
           ORDER BY child.name, link.id DESC, link.seq"#
    );
    let mut keys: Vec<ForeignKey> = Vec::new();
    all(connection, &sql, [table], |row| {
        if row.get::<_, i64>(0)? == 0 {
            let (table, parent) = (in_schema(row.get(1)?), in_schema(row.get(3)?));
            keys.push(ForeignKey {
                table,
                columns: Vec::new(),
                parent,
                parent_columns: Vec::new(),
                cascades: row.get(4)?,
            });
        }
        if let Some(key) = keys.last_mut() {
            key.columns.push(row.get(2)?);
            key.parent_columns.push(row.get::<_, Option<String>>(5)?.unwrap_or_default());
        }
        Ok(())
    })?;
    Ok(keys)
}

/// A declared type is free text. Past the names that say more, it is read by SQLite's own rules of affinity.
fn nearest_type(declared: &str) -> Option<Type> {
    let declared = declared.to_ascii_uppercase();
    let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
    Some(match () {
        () if has(&["BOOL"]) => Type::Boolean,
        () if has(&["TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"]) => Type::TimestampTz,
        () if has(&["TIMESTAMP", "DATETIME"]) => Type::Timestamp,
        () if has(&["DATE"]) => Type::Date,
        () if has(&["JSON"]) => Type::Json,
        () if has(&["INT"]) => Type::Integer,
        () if has(&["CHAR", "CLOB", "TEXT", "UUID"]) => Type::Text,
        () if has(&["REAL", "FLOA", "DOUB"]) => Type::Float,
        () if has(&["DEC", "NUM"]) => {
            let digits = declared.split_once('(')?.1.split_once(')')?.0;
            let (precision, scale) = digits.split_once(',').unwrap_or((digits, "0"));
            crate::driver::nearest_decimal(precision.trim().parse().ok()?, scale.trim().parse().ok()?)?
        }
        () => return None,
    })
}

fn in_schema(name: String) -> TableName {
    TableName { schema: Some(SCHEMA.to_owned()), name }
}

fn all<T>(
    connection: &Connection,
    sql: &str,
    params: impl Params,
    read: impl FnMut(&Row) -> Result<T>,
) -> Result<Vec<T>> {
    connection.prepare_cached(sql)?.query_map(params, read)?.collect()
}
