//! What was proved about a flow, in the flow's own words. `explain` prints it.

use serde::Serialize;

#[derive(Debug, Clone, Default, Serialize)]
pub struct Plan {
    pub description: Option<String>,
    /// Each comes after those that it reads.
    pub nodes: Vec<PlanNode>,
}

/// A source, a step or a target.
#[derive(Debug, Clone, Default, Serialize)]
pub struct PlanNode {
    /// A target's is `targets.NAME`.
    pub name: String,
    /// `source`, `target`, or the step's operation.
    pub kind: String,
    /// Such as the file, the condition, or the table and its mode.
    pub detail: String,
    pub line: usize,
    pub inputs: Vec<PlanInput>,
    /// The sets that it makes: one, or one for each output. None if it was refused.
    pub sets: Vec<PlanSet>,
    pub join: Option<PlanJoin>,
    pub guards: Vec<PlanGuard>,
    /// In a flow with `distribute_by`: whether it stays on the workers of a Citus cluster, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub citus: Option<String>,
    /// Its errors, as indexes into the flow's diagnostics.
    pub errors: Vec<usize>,
    /// A target or a `validate` depends on it.
    pub used: bool,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct PlanInput {
    /// The name of the node that is read.
    pub node: String,
    /// What is read of it, such as `feed.items`.
    pub path: String,
    /// `from`, `join`, `lookup`, `nest`, `union`, `merge`, `reconcile`, `with`, `scope`, `parent` or `field`.
    pub role: String,
    /// The grain of what is read, where that is a set.
    pub grain: Option<String>,
    /// `from` was left out.
    pub inferred: bool,
    /// This is the map that was refused.
    pub illegal: bool,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct PlanSet {
    pub name: String,
    /// Such as "one row per feed.items, key (id, sku)".
    pub grain: String,
    pub keys: Vec<Vec<String>>,
    pub fields: Vec<PlanField>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct PlanField {
    pub name: String,
    /// A type, `one` or `many`.
    #[serde(rename = "type")]
    pub ty: String,
    pub not_null: bool,
    /// It is an enclosing record's.
    pub enclosing: bool,
    /// If it repeats: the records to which it belongs.
    pub repeats_per: Option<String>,
    /// The source fields that it is made from.
    pub origins: Vec<String>,
    pub fields: Vec<PlanField>,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct PlanJoin {
    /// Such as `many-to-one`, or `semi`.
    pub kind: String,
    /// Keys show it; otherwise a guard does.
    pub proved: bool,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct PlanGuard {
    pub code: String,
    /// What must hold.
    pub claim: String,
}
