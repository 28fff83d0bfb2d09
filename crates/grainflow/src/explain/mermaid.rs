//! The plan as a Mermaid flowchart.

use grainflow_compiler::plan::{Plan, PlanNode};

use super::{edges, input_words, join_words, one_line, short_name};

pub fn write(plan: &Plan) -> String {
    let mut lines = vec!["flowchart TD".to_owned()];
    for (place, node) in plan.nodes.iter().enumerate() {
        let (open, close) = match node.kind.as_str() {
            "source" => ("[/", "/]"),
            "target" => ("[(", ")]"),
            _ => ("(", ")"),
        };
        lines.push(format!("n{place}{open}{}{close}", label(&facts(node))));
        if !node.errors.is_empty() {
            lines.push(format!("style n{place} stroke:#d1242f,stroke-width:3px"));
        }
    }
    for (number, (from, to, input)) in edges(plan).into_iter().enumerate() {
        let words: Vec<String> = [input_words(input)].into_iter().chain(input.grain.clone()).collect();
        let arrow = if input.grain.is_some() { "-->" } else { "-.->" };
        lines.push(format!("n{from} {arrow}|{}| n{to}", label(&words)));
        if input.illegal {
            lines.push(format!("linkStyle {number} stroke:#d1242f,stroke-width:3px"));
        }
    }
    lines.join("\n  ")
}

fn facts(node: &PlanNode) -> Vec<String> {
    let mut facts = vec![short_name(node).to_owned(), node.kind.clone()];
    facts.extend(node.join.iter().map(join_words));
    facts.extend(node.guards.iter().map(|guard| format!("guard: {}", guard.code)));
    facts.dedup();
    facts
}

/// Mermaid reads HTML, Markdown and its own syntax inside a label, so all but the plainest signs are spelled as numbers.
fn label(lines: &[String]) -> String {
    let escape = |line: &String| -> String {
        let spell = |letter: char| {
            if letter.is_alphanumeric() || " _.,()-".contains(letter) {
                letter.to_string()
            } else {
                format!("#{};", u32::from(letter))
            }
        };
        one_line(line).chars().map(spell).collect()
    };
    format!("\"{}\"", lines.iter().map(escape).collect::<Vec<_>>().join("<br>"))
}
