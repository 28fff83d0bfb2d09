//! The keys that a flow may have. Parsing reads a flow through these types, and its JSON Schema is
//! made from them, so their comments are what an editor shows.

mod forms;
mod source;

use schemars::JsonSchema;
use serde::Deserialize;

use self::forms::{Count, Expression, Fields, List, Map, Scalar, TypeOr};
pub use self::source::*;
use super::yaml::Key;
use super::{Cardinality, JoinType, Mode, Nulls};

/// A grainflow flow: what to read, what to do with it, and where to write it.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Flow")]
pub struct RawFlow {
    /// What the flow is for.
    pub description: Key<String>,
    /// Values given at run time. Expressions read one as `:name`; paths and URLs as `${name}`.
    pub params: Key<Option<Map<TypeOr<RawParam>>>>,
    /// The files, tables and queries to read.
    pub sources: Key<Option<Map<RawSource>>>,
    /// The operations, in any order. Steps and sources share one namespace.
    pub steps: Key<Option<Map<RawStep>>>,
    /// The tables and files to write.
    pub targets: Key<Option<Map<RawTarget>>>,
}

/// A value given with `--param name=value`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Param")]
pub struct RawParam {
    /// Its type, such as `text`, `date` or `decimal(10,2)`.
    #[serde(rename = "type")]
    pub ty: Key<String>,
    /// Its value when none is given.
    pub default: Key<Scalar>,
}

/// One operation on a record set.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Step")]
pub struct RawStep {
    /// The set to read, or a collection in it: `feed.items` is one row per item.
    pub from: Key<String>,
    /// Gives a parent without children one row, with NULLs.
    pub keep_empty: Key<bool>,
    /// The fields of the output: references, and `name: expression` pairs.
    pub fields: Key<Fields>,
    /// The fields to drop from the output.
    pub except: Key<List<String>>,
    /// Makes `flower`, `aggregate`, `filter`, `sort` or `dedup` work within each record of this ancestor.
    pub scope: Key<String>,
    /// New fields, or replacements. Later entries see earlier ones.
    pub derive: Key<Fields>,
    /// Adds the fields of the one matching record of this set.
    pub lookup: Key<String>,
    /// Adds the matching records of this set as a collection.
    pub nest: Key<String>,
    /// Keeps the records for which this is true.
    pub filter: Key<Expression>,
    /// Sends each record to the first output whose condition is true, or to `other`.
    pub route: Key<Fields>,
    /// Named rules that each record must pass. The others go to `rejected`.
    pub validate: Key<Fields>,
    /// Orders the records, as in `[day desc, id]`.
    pub sort: Key<List<Expression>>,
    /// Keeps the first record of each group with these fields, or with `all` fields, equal.
    pub dedup: Key<List<Expression>>,
    /// Takes one record: `first`, `last` or the Nth.
    pub flower: Key<Count>,
    /// The aggregates to compute, as `name: expression`.
    pub aggregate: Key<Fields>,
    /// Joins this set to `from`.
    pub join: Key<String>,
    /// The records of all these sets, duplicates included.
    pub union: Key<List<String>>,
    /// One record per key, each field from the last of these sets that has it.
    pub merge: Key<List<String>>,
    /// Compares `from` with this newer set: `added`, `removed`, `changed` and `same`.
    pub reconcile: Key<String>,
    /// Turns each of these fields into a row.
    pub unpivot: Key<List<String>>,
    /// Turns each listed value of this field into a column.
    pub pivot: Key<Expression>,
    /// The path of another flow, whose targets become this step's outputs.
    pub subflow: Key<String>,
    /// Fields that both sides have, and conditions such as `lines.unit = prices.uom`.
    pub on: Key<List<Expression>>,
    /// The kind of join. Without it, a record of `from` with no match stops the run.
    #[serde(rename = "type")]
    pub ty: Key<JoinType>,
    /// How many records match, where the keys do not show it.
    pub expect: Key<Cardinality>,
    /// Lets a `lookup` find no match, and gives NULLs.
    pub optional: Key<bool>,
    /// The name of the collection that `nest` adds.
    #[serde(rename = "as")]
    pub name: Key<String>,
    /// What becomes of a record that `nest` or `route` has no place for.
    pub unmatched: Key<Unmatched>,
    /// Makes `route` send a record down each rule that is true.
    pub all_matches: Key<bool>,
    /// The order that says which record is first.
    pub order_by: Key<List<Expression>>,
    /// How many records `sort` keeps.
    pub limit: Key<u64>,
    /// Whether `dedup` takes two NULLs as the same. Without it, a NULL stops the run.
    pub nulls: Key<Nulls>,
    /// Makes the records of a `dedup` group agree on every field that is used.
    pub strict: Key<bool>,
    /// The records among which `flower` picks.
    #[serde(rename = "where")]
    pub condition: Key<Expression>,
    /// The groups of `aggregate` or `pivot`, written like `fields`.
    pub group_by: Key<Fields>,
    /// The key of `merge`.
    pub by: Key<List<String>>,
    /// The names of the two fields that `unpivot` makes: `[name, value]`.
    pub into: Key<[String; 2]>,
    /// The values that `pivot` makes columns of.
    pub values: Key<List<Scalar>>,
    /// The aggregate that fills each column of `pivot`.
    pub value: Key<Expression>,
    /// The sets that stand in for the subflow's sources.
    pub with: Key<Map<String>>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Unmatched {
    /// It is left out.
    Drop,
}

/// A table or a file to write.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Target")]
pub struct RawTarget {
    /// The set to write, or a collection in it.
    pub from: Key<String>,
    /// Gives a parent without children one row, with NULLs.
    pub keep_empty: Key<bool>,
    /// The columns: references, and `name: expression` pairs. By default, the record's own values.
    pub fields: Key<Fields>,
    /// The fields to leave out.
    pub except: Key<List<String>>,
    /// The table, as `name` or `schema.name`. By default, the target's own name.
    pub table: Key<String>,
    /// The file to write in place of a table.
    pub file: Key<String>,
    /// The file's format. By default its extension says.
    pub format: Key<grainflow_types::Format>,
    /// For a fixed-width file: each field's width in characters.
    pub widths: Key<Map<u32>>,
    /// The fields that identify a row: never NULL, never twice.
    pub key: Key<List<String>>,
    /// The name of a column of generated numbers.
    pub id: Key<String>,
    /// The target of which this is a child table.
    pub parent: Key<String>,
    /// The names of the foreign key's columns.
    pub parent_as: Key<List<String>>,
    /// The values of the parent's key, where the compiler cannot trace them.
    pub link: Key<List<Expression>>,
    /// What becomes of the rows that are there. By default there must be none.
    pub mode: Key<Mode>,
    /// With `upsert` or `sync`: these records delete their row.
    pub delete_when: Key<Expression>,
    /// With `upsert` or `sync`: a record whose value of this field is older than its row's is skipped.
    pub version: Key<String>,
    /// With `history`: when the changes take effect. By default `now()`.
    pub effective: Key<Expression>,
    /// With `history`: the fields that change in place.
    pub overwrite: Key<List<String>>,
    /// Allows a delete that would otherwise stop the run as unsafe.
    pub allow_deletes: Key<bool>,
    /// On Citus: the field of the key by which the table is distributed.
    pub distribute_by: Key<String>,
}
