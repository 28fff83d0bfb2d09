//! What was proved about a flow, for people and for programs.

mod diagram;
mod html;
mod layout;
mod mermaid;
mod sql;
mod text;

use grainflow_compiler::Dialect;
use grainflow_compiler::plan::{Plan, PlanField, PlanInput, PlanJoin, PlanNode};
use serde_json::{Value, json};

use crate::error::{Diagnostics, Error};
use crate::flow::Flow;

/// Each set's grain, each join's kind, the guards and the SQL. For a refused flow, as much as is known.
pub struct Explanation {
    pub name: String,
    pub plan: Plan,
    pub diagnostics: Diagnostics,
    dialect: Dialect,
    /// For each node of the plan, the parts of the script that serve it.
    sql: Vec<Vec<sql::Part>>,
}

impl Flow {
    /// Explains the flow, even one that is refused. It reads no data.
    pub fn explain(&self) -> Result<Explanation, Error> {
        let (checked, lowering) = self.inspect()?;
        let plan = checked.plan();
        let sql = match checked.is_refused() {
            true => vec![Vec::new(); plan.nodes.len()],
            false => sql::by_node(&checked.script(lowering)?, &plan, &checked.files),
        };
        Ok(Explanation {
            name: self.name(),
            plan,
            diagnostics: Diagnostics::of(&checked),
            dialect: lowering.dialect,
            sql,
        })
    }
}

impl Explanation {
    pub fn is_refused(&self) -> bool {
        self.diagnostics.errors().next().is_some()
    }

    pub fn to_text(&self) -> String {
        text::write(&self.plan)
    }

    /// The plan, with the diagnostics that each node's `errors` index.
    pub fn to_json(&self) -> Value {
        json!({
            "flow": self.name,
            "description": self.plan.description,
            "refused": self.is_refused(),
            "nodes": self.plan.nodes,
            "diagnostics": self.diagnostics.to_json(),
        })
    }

    /// A flowchart, for Markdown pages that draw Mermaid.
    pub fn to_mermaid(&self) -> String {
        mermaid::write(&self.plan)
    }

    /// One page, which needs no network and runs no script.
    pub fn to_html(&self) -> String {
        html::write(self)
    }
}

/// Each input, with the places in the plan of the node that is read and of its reader.
fn edges(plan: &Plan) -> Vec<(usize, usize, &PlanInput)> {
    let places: std::collections::HashMap<&str, usize> =
        plan.nodes.iter().map(|node| node.name.as_str()).zip(0..).collect();
    let inputs = plan.nodes.iter().zip(0..).flat_map(|(node, to)| node.inputs.iter().map(move |input| (to, input)));
    inputs.filter_map(|(to, input)| Some((*places.get(input.node.as_str())?, to, input))).collect()
}

/// Such as "many-to-one, proved by keys".
fn join_words(join: &PlanJoin) -> String {
    match (join.kind.contains("one"), join.proved) {
        (false, _) => join.kind.clone(),
        (true, true) => format!("{}, proved by keys", join.kind),
        (true, false) => format!("{}, checked in the run", join.kind),
    }
}

/// Such as "lookup prices".
fn input_words(input: &PlanInput) -> String {
    format!("{} {}{}", input.role, input.path, if input.inferred { " (inferred)" } else { "" })
}

fn type_words(field: &PlanField) -> &str {
    match field.ty.as_str() {
        "one" => "single instance",
        "many" => "collection",
        ty => ty,
    }
}

/// A tree of fields in the order in which it is read, each with its depth.
fn flatten(fields: &[PlanField]) -> Vec<(usize, &PlanField)> {
    let mut waiting: Vec<_> = fields.iter().rev().map(|field| (0, field)).collect();
    std::iter::from_fn(|| {
        let (depth, field) = waiting.pop()?;
        waiting.extend(field.fields.iter().rev().map(|inner| (depth + 1, inner)));
        Some((depth, field))
    })
    .collect()
}

/// A target's name without `targets.`, for places that show its kind beside it.
fn short_name(node: &PlanNode) -> &str {
    node.name.strip_prefix("targets.").filter(|_| node.kind == "target").unwrap_or(&node.name)
}

/// Text from a flow, on one line and with nothing that would steer a terminal.
fn one_line(text: &str) -> String {
    text.split(|letter: char| letter.is_control())
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
