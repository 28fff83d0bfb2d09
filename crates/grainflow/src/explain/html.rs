//! The plan as one page: the diagram, and beside it a panel for whichever card was clicked.
//!
//! The page has no script. A card is a link to its panel, and the style sheet shows the link's target.

use grainflow_compiler::plan::{PlanField, PlanNode, PlanSet};
use grainflow_compiler::{Diagnostic, Dialect, Severity};

use super::sql::Part;
use super::{Explanation, diagram, flatten, input_words, join_words, short_name, type_words};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

const LEGEND: &str = "\
<h3>How to read this</h3>
<dl>
<dt>Arrow<dd>What a step reads, and its grain: what one row stands for.
<dt class='one'>Single instance<dd>At most one for each record, as an order has one customer.
<dt class='many'>Collection<dd>Any number for each record, as an order has items.
<dt class='guard'>Guard<dd>Checked in each run. If it fails, nothing is written.
<dt class='fault'>Red<dd>Refused: the flow cannot run until this is mended.
</dl>";

pub fn write(explanation: &Explanation) -> String {
    let Explanation { plan, .. } = explanation;
    let name = escape(&explanation.name);
    let diagram = diagram::write(explanation)
        .unwrap_or_else(|| "<p>This flow is too large to draw. Choose a step from the list.</p>".to_owned());
    let chosen: String =
        (0..plan.nodes.len()).map(|place| format!("body:has(#node{place}:target) #card{place},")).collect();
    let panels: String = plan.nodes.iter().enumerate().map(|(place, node)| panel(explanation, place, node)).collect();
    format!(
        "<!doctype html>\n<html lang='en'>\n<meta charset='utf-8'>\n\
         <meta http-equiv='Content-Security-Policy' content=\"{POLICY}\">\n\
         <meta name='viewport' content='width=device-width, initial-scale=1'>\n\
         <title>{name} · grainflow</title>\n\
         <style>\n{}{chosen}.card:focus-visible {{ border-color: var(--accent); box-shadow: inset 0 0 0 1.5px var(--accent); }}\n</style>\n\
         <header><h1><a href='#'>{name}</a></h1>{}</header>\n\
         <main>{diagram}</main>\n<aside>\n{panels}{}</aside>\n</html>",
        include_str!("page.css"),
        verdict(explanation),
        overview(explanation),
    )
}

/// Makes any text safe between tags and inside an attribute's quotes.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}

/// A sentence whose `names` are set as code.
fn prose(text: &str) -> String {
    let parts = text.split('`').map(escape).enumerate();
    parts.map(|(place, part)| if place % 2 == 1 { format!("<code>{part}</code>") } else { part }).collect()
}

pub fn node_classes(node: &PlanNode) -> String {
    let kind = if matches!(node.kind.as_str(), "source" | "target") { node.kind.as_str() } else { "step" };
    let state = match (node.errors.is_empty(), node.used) {
        (false, _) => " refused",
        (true, false) => " unused",
        (true, true) => "",
    };
    format!("{kind}{state}")
}

fn verdict(explanation: &Explanation) -> String {
    let counted = |count: usize, what: &str| format!("{count} {what}{}", if count == 1 { "" } else { "s" });
    let guards = explanation.plan.nodes.iter().map(|node| node.guards.len()).sum();
    match explanation.diagnostics.errors().count() {
        0 => format!("<span class='verdict'>Checked</span><span>{} in each run</span>", counted(guards, "guard")),
        errors => format!("<span class='verdict refused'>Refused</span><span>{}</span>", counted(errors, "error")),
    }
}

fn overview(explanation: &Explanation) -> String {
    let mut html = "<section id='overview'><h2>The flow</h2>".to_owned();
    html.extend(explanation.plan.description.iter().map(|description| format!("<p>{}</p>", escape(description))));
    html.extend(explanation.diagnostics.list.iter().map(|diagnostic| drawn(explanation, diagnostic)));
    html += "<p class='hint'>Click a card to see its fields, where they come from, and its SQL.</p><ul class='index'>";
    for (place, node) in explanation.plan.nodes.iter().enumerate() {
        let (classes, name, kind) = (node_classes(node), escape(short_name(node)), escape(&node.kind));
        html += &format!("<li class='{classes}'><a href='#node{place}'>{name}</a><span class='kind'>{kind}</span>");
    }
    html + "</ul>" + LEGEND + "</section>\n"
}

fn drawn(explanation: &Explanation, diagnostic: &Diagnostic) -> String {
    let class = if diagnostic.severity == Severity::Error { "error" } else { "warning" };
    let drawn = diagnostic.render(&explanation.diagnostics.files, false);
    let (title, lines) = drawn.split_once('\n').unwrap_or((&drawn, ""));
    format!("<div class='{class}'><p>{}</p><pre>{}</pre></div>", prose(title), escape(lines))
}

fn panel(explanation: &Explanation, place: usize, node: &PlanNode) -> String {
    let (classes, name, kind) = (node_classes(node), escape(short_name(node)), escape(&node.kind));
    let mut html =
        format!("<section id='node{place}' class='{classes}'><a class='close' href='#' aria-label='Close'>×</a>");
    html += &format!("<h2>{name} <span class='kind'>{kind}</span></h2>");
    html += &format!("<p class='hint'><code>{}</code> line {}</p>", escape(&node.detail), node.line);
    let errors = node.errors.iter().filter_map(|error| explanation.diagnostics.list.get(*error));
    html.extend(errors.map(|error| drawn(explanation, error)));
    if !node.used && !explanation.is_refused() {
        html += "<p>No target depends on this, so it is not computed.</p>";
    }
    let inputs = node.inputs.iter().map(|input| {
        let (class, grain) = (if input.illegal { "fault" } else { "" }, input.grain.as_deref().unwrap_or(""));
        format!(
            "<li class='{class}'><code>{}</code> <span class='hint'>{}</span>",
            escape(&input_words(input)),
            escape(grain)
        )
    });
    html += &list(
        "Reads",
        inputs.chain(node.join.iter().map(|join| format!("<li>The match is <b>{}</b>.", escape(&join_words(join))))),
    );
    let guards = node
        .guards
        .iter()
        .map(|guard| format!("<li>{} <code class='hint'>{}</code>", prose(&guard.claim), escape(&guard.code)));
    html += &list("Guards", guards);
    html.extend(node.sets.iter().map(|set| fields(node, set)));
    if node.used && !explanation.is_refused() {
        html += &sql(explanation.sql.get(place).map_or(&[], Vec::as_slice), explanation.dialect);
    }
    html + "</section>\n"
}

fn sql(parts: &[Part], dialect: Dialect) -> String {
    let mut html = format!("<h3>SQL for {}</h3>", if dialect == Dialect::Sqlite { "SQLite" } else { "Postgres" });
    if parts.is_empty() {
        html += "<p class='hint'>It needs none of its own: its work is part of the SQL of what reads it.</p>";
    }
    for Part { comment, sql, is_guard } in parts {
        let state = if *is_guard { "class='check'" } else { "open" };
        html += &format!("<details {state}><summary>{}</summary><pre>{}</pre></details>", prose(comment), escape(sql));
    }
    html
}

fn list(title: &str, items: impl Iterator<Item = String>) -> String {
    let items: String = items.collect();
    if items.is_empty() { items } else { format!("<h3>{title}</h3><ul>{items}</ul>") }
}

fn fields(node: &PlanNode, set: &PlanSet) -> String {
    let title = if set.name == node.name {
        "Fields".to_owned()
    } else {
        format!("Fields of <code>{}</code>", escape(&set.name))
    };
    let rows: String = flatten(&set.fields)
        .into_iter()
        .map(|(depth, field)| field_row(set, depth, field, node.kind != "source"))
        .collect();
    let origins = if node.kind == "source" { "" } else { "<th>Comes from" };
    format!("<h3>{title}</h3><p>{}</p><table><tr><th>Name<th>Type{origins}{rows}</table>", escape(&set.grain))
}

fn field_row(set: &PlanSet, depth: usize, field: &PlanField, has_origins: bool) -> String {
    let mut name = escape(&field.name);
    if depth == 0 && set.keys.first().is_some_and(|key| key.contains(&field.name)) {
        name += " <em>key</em>";
    }
    name.extend(
        field
            .repeats_per
            .iter()
            .map(|home| format!("<small class='multiplies'>repeats, from {}</small>", escape(home))),
    );
    let class = if matches!(field.ty.as_str(), "one" | "many") { field.ty.as_str() } else { "value" };
    let not_null = if field.not_null { "<small>not null</small>" } else { "" };
    let origins = if has_origins { format!("<td>{}", escape(&field.origins.join(", "))) } else { String::new() };
    format!(
        "<tr class='{class}'><td style='--depth:{depth}'>{name}<td><i>{}</i>{not_null}{origins}",
        escape(type_words(field))
    )
}
