//! The plan in words.

use grainflow_compiler::plan::{Plan, PlanNode, PlanSet};

use super::{input_words, join_words, one_line};

pub fn write(plan: &Plan) -> String {
    let description = plan.description.iter().map(|description| one_line(description));
    description.chain(plan.nodes.iter().map(paragraph)).collect::<Vec<_>>().join("\n\n")
}

fn paragraph(node: &PlanNode) -> String {
    let mut facts: Vec<String> = Vec::new();
    facts.extend(node.inputs.iter().map(|input| input_words(input) + if input.illegal { " (refused)" } else { "" }));
    facts.extend(node.join.iter().map(join_words));
    for set in &node.sets {
        facts.push(if set.name == node.name { set.grain.clone() } else { format!("{}: {}", set.name, set.grain) });
        facts.extend(repeating(set));
    }
    facts.extend(node.guards.iter().map(|guard| format!("guard {}: {}", guard.code, guard.claim)));
    facts.extend(node.citus.iter().map(|place| format!("on Citus: {place}")));
    if !node.errors.is_empty() {
        facts.push("refused".to_owned());
    } else if !node.used && !node.sets.is_empty() {
        facts.push("not computed: no target depends on it".to_owned());
    }
    let title = one_line(&format!("{}: {} {}", node.name, node.kind, node.detail));
    facts.iter().fold(title, |text, fact| text + "\n  " + &one_line(fact))
}

/// A line for each home whose fields repeat in this set.
fn repeating(set: &PlanSet) -> Vec<String> {
    let mut homes: Vec<(&str, Vec<&str>)> = Vec::new();
    for field in &set.fields {
        let Some(home) = field.repeats_per.as_deref() else { continue };
        match homes.iter_mut().find(|(known, _)| *known == home) {
            Some((_, names)) => names.push(&field.name),
            None => homes.push((home, vec![&field.name])),
        }
    }
    homes.iter().map(|(home, names)| format!("repeats, from {home}: {}", names.join(", "))).collect()
}
