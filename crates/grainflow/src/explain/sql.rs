//! Which parts of a script serve each node of the plan.

use std::collections::HashMap;

use grainflow_compiler::plan::Plan;
use grainflow_compiler::script::{Action, Statement};
use grainflow_compiler::{Files, Script};

use super::short_name;

#[derive(Clone, PartialEq)]
pub struct Part {
    pub comment: String,
    pub sql: String,
    pub is_guard: bool,
}

/// For each node: the statements that serve it, and its CTEs in the statements of others.
pub fn by_node(script: &Script, plan: &Plan, files: &Files) -> Vec<Vec<Part>> {
    let sets: HashMap<&str, usize> = (plan.nodes.iter().zip(0..))
        .flat_map(|(node, place)| {
            node.sets.iter().map(|set| &set.name).chain([&node.name]).map(move |name| (name.as_str(), place))
        })
        .collect();
    let mut parts = vec![Vec::new(); plan.nodes.len()];
    for statement in &script.statements {
        let (sql, is_guard) = match &statement.action {
            Action::Stage(_) => continue,
            Action::Execute(execute) => (&execute.sql.text, false),
            Action::Guard(guard) => (&guard.query.text, true),
            Action::Export { query, .. } | Action::Select { query, .. } => (&query.text, false),
        };
        let owner = owner(statement, plan, files);
        let shared = commented_ctes(sql).into_iter().filter_map(|part| {
            let (name, _) = part.comment.rsplit_once(": ")?;
            let is_owners = owner.is_some_and(|owner| {
                short_name(&plan.nodes[owner]) == name && !part.sql.starts_with(&format!("{name} AS"))
            });
            Some((*sets.get(name).filter(|place| Some(**place) != owner && !is_owners)?, part))
        });
        let whole = owner.map(|owner| (owner, Part { comment: statement.comment.clone(), sql: sql.clone(), is_guard }));
        for (place, part) in shared.chain(whole) {
            if !parts[place].contains(&part) {
                parts[place].push(part);
            }
        }
    }
    parts
}

/// The node on the statement's line. Several may share a line, and then the comment names the one.
fn owner(statement: &Statement, plan: &Plan, files: &Files) -> Option<usize> {
    let (_, line, _) = files.locate(statement.span?);
    let on_line = (0..plan.nodes.len()).filter(|place| plan.nodes[*place].line == line);
    on_line.max_by_key(|place| {
        Some(short_name(&plan.nodes[*place])).filter(|name| statement.comment.contains(name)).map(str::len)
    })
}

/// Each step's CTE follows a comment, and closes on a line that is indented as that comment is.
fn commented_ctes(sql: &str) -> Vec<Part> {
    let lines: Vec<&str> = sql.lines().collect();
    let cte = |at: usize| {
        let (indent, comment) = lines[at].split_once("-- ").filter(|(indent, _)| indent.trim().is_empty())?;
        lines.get(at + 1).filter(|line| line.ends_with(" AS ("))?;
        let body = lines[at + 1..].iter().map(|line| line.strip_prefix(indent).unwrap_or(line));
        let body: Vec<&str> = body.take_while(|line| !matches!(*line, ")" | "),")).chain([")"]).collect();
        Some(Part { comment: comment.to_owned(), sql: body.join("\n"), is_guard: false })
    };
    (0..lines.len()).filter_map(cte).collect()
}
