//! The words that cannot be bare names.

use std::collections::HashSet;
use std::sync::LazyLock;

/// Whether a word in lower case is a keyword of SQLite, or one that Postgres reserves anywhere.
pub fn is_keyword(word: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| KEYWORDS.split_whitespace().collect());
    SET.contains(word)
}

const KEYWORDS: &str = "
    abort action add after all alter always analyse analyze and any array as asc asymmetric attach authorization
    autoincrement before begin between bigint binary bit boolean both by cascade case cast char character check
    coalesce collate collation column commit concurrently conflict constraint create cross current current_catalog
    current_date current_role current_schema current_time current_timestamp current_user database dec decimal
    default deferrable deferred delete desc detach distinct do drop each else end escape except exclude exclusive
    exists explain extract fail false fetch filter first float following for foreign freeze from full generated glob
    grant graph_table greatest group grouping groups having if ignore ilike immediate in index indexed initially
    inner inout insert instead int integer intersect interval into is isnull join json json_array json_arrayagg
    json_exists json_object json_objectagg json_query json_scalar json_serialize json_table json_value key last
    lateral leading least left like limit localtime localtimestamp match materialized merge_action national natural
    nchar no none normalize not nothing notnull null nullif nulls numeric of offset on only or order others out
    outer over overlaps overlay partition placing plan position pragma preceding precision primary query raise range
    real recursive references regexp reindex release rename replace restrict returning right rollback row rows
    savepoint select session_user set setof similar smallint some substring symmetric system_user table tablesample
    temp temporary then ties time timestamp to trailing transaction treat trigger trim true unbounded union unique
    update user using vacuum values varchar variadic verbose view virtual when where window with within without
    xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize
    xmltable
";
