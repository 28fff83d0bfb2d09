//! The flow as a picture: a card for each source, step and target, and the grain on each arrow.

use dagre::Point;
use grainflow_compiler::plan::{PlanInput, PlanNode};
use unicode_width::UnicodeWidthStr;

use super::html::{escape, node_classes};
use super::layout::{Area, Arrow, arrange};
use super::{Explanation, edges, flatten, input_words, join_words, short_name, type_words};
use crate::error::Diagnostics;

// These sizes are those of page.css.
const CARD_WIDTH: f64 = 232.0;
const CARD_FRAME: f64 = 44.0;
const ROW: f64 = 19.0;
const LABEL_ROW: f64 = 15.0;
const LETTER: f64 = 6.0;
const WIDEST_LABEL: f64 = 200.0;

/// A card shows this many of a source's values, and all its single instances and collections.
const MOST_VALUES: usize = 14;
const MOST_GUARDS: usize = 4;

/// `None` if the flow is too large to draw.
pub fn write(Explanation { plan, diagnostics, .. }: &Explanation) -> Option<String> {
    let rows: Vec<Vec<String>> = plan.nodes.iter().map(|node| card_rows(node, diagnostics)).collect();
    let mut cards: Vec<Area> =
        rows.iter().map(|rows| Area::sized(CARD_WIDTH, CARD_FRAME + ROW * rows.len() as f64)).collect();
    let edges: Vec<_> = edges(plan).into_iter().filter(|(from, to, _)| from != to).collect();
    let mut arrows: Vec<Arrow> = edges
        .iter()
        .map(|(from, to, input)| Arrow { from: *from, to: *to, label: label_size(input), points: Vec::new() })
        .collect();
    let Area { width, height, .. } = arrange(&mut cards, &mut arrows)?;
    let mut svg = format!(
        "<svg viewBox='0 0 {width:.0} {height:.0}' style='max-width:{width:.0}px;min-width:{:.0}px' aria-label='The flow'>\n<defs>",
        width * 0.7
    );
    for class in ["head", "illegal-head"] {
        svg += &format!(
            "<marker id='{class}' viewBox='0 0 8 8' refX='7' refY='4' markerWidth='9' markerHeight='9' markerUnits='userSpaceOnUse' orient='auto'><path d='M0 0L8 4L0 8z'/></marker>"
        );
    }
    svg += "</defs>\n";
    for (arrow, (_, _, input)) in arrows.iter().zip(&edges) {
        svg += &format!(
            "<path class='arrow{}' d='{}'/>\n",
            input_classes(input),
            curve(cards[arrow.from], &arrow.points, cards[arrow.to])
        );
    }
    for (arrow, (_, _, input)) in arrows.iter().zip(&edges) {
        let lines: Vec<String> = label_lines(input).iter().map(|line| escape(line)).collect();
        let (classes, title, lines) = (input_classes(input), lines.join("\n"), lines.join("</span><span>"));
        svg += &placed(arrow.label, &format!("<div class='label{classes}' title='{title}'><span>{lines}</span></div>"));
    }
    for (place, ((node, rows), area)) in plan.nodes.iter().zip(rows).zip(cards).enumerate() {
        let (name, kind) = (escape(short_name(node)), escape(&node.kind));
        let head = format!("<div class='title'><b title='{name}'>{name}</b><span class='kind'>{kind}</span></div>");
        svg += &placed(
            area,
            &format!(
                "<a class='card {}' id='card{place}' href='#node{place}'>{head}{}</a>",
                node_classes(node),
                rows.concat()
            ),
        );
    }
    Some(svg + "</svg>")
}

fn placed(Area { x, y, width, height }: Area, html: &str) -> String {
    format!("<foreignObject x='{x:.0}' y='{y:.0}' width='{width:.0}' height='{height:.0}'>{html}</foreignObject>\n")
}

fn input_classes(input: &PlanInput) -> &'static str {
    match (input.illegal, &input.grain) {
        (true, _) => " illegal",
        (false, None) => " aside",
        (false, Some(_)) => "",
    }
}

fn label_lines(input: &PlanInput) -> Vec<String> {
    let grain = input.grain.as_deref().unwrap_or("").replacen(", key (", "\nkey (", 1);
    [input_words(input)].into_iter().chain(grain.lines().map(str::to_owned)).collect()
}

fn label_size(input: &PlanInput) -> Area {
    let lines = label_lines(input);
    let letters = lines.iter().map(|line| line.width()).max().unwrap_or(0);
    Area::sized((letters as f64 * LETTER + 14.0).min(WIDEST_LABEL), LABEL_ROW * lines.len() as f64)
}

fn card_rows(node: &PlanNode, diagnostics: &Diagnostics) -> Vec<String> {
    let row =
        |class: &str, text: &str| format!("<div class='row {class}' title='{0}'><span>{0}</span></div>", escape(text));
    let mut rows = Vec::new();
    if !node.detail.is_empty() {
        rows.push(row("detail", &node.detail));
    }
    if node.kind == "source" {
        rows.extend(tree_rows(node));
    }
    rows.extend(
        node.join
            .iter()
            .map(|join| row(if join.kind.ends_with("many") { "multiplies" } else { "join" }, &join_words(join))),
    );
    if let [only] = &node.sets[..]
        && node.kind != "source"
    {
        rows.push(row("grain", &only.grain));
    }
    rows.extend(node.guards.iter().take(MOST_GUARDS).map(|guard| row("guard", &guard.claim.replace('`', ""))));
    if node.guards.len() > MOST_GUARDS {
        rows.push(row("guard", &format!("and {} more", node.guards.len() - MOST_GUARDS)));
    }
    for error in node.errors.iter().filter_map(|error| diagnostics.list.get(*error)).take(MOST_GUARDS) {
        let place = error
            .labels
            .first()
            .map(|(span, _)| diagnostics.files.masked(span.file).get(span.start as usize..span.end as usize));
        rows.extend([row("fault", error.code.name()), row("detail fault", place.flatten().unwrap_or(""))]);
    }
    rows
}

fn tree_rows(source: &PlanNode) -> Vec<String> {
    let Some(set) = source.sets.first() else { return Vec::new() };
    let (mut rows, mut values) = (Vec::new(), 0);
    for (depth, field) in flatten(&set.fields) {
        let class = if matches!(field.ty.as_str(), "one" | "many") { field.ty.as_str() } else { "value" };
        values += usize::from(class == "value");
        if class != "value" || values <= MOST_VALUES {
            let is_key = depth == 0 && set.keys.first().is_some_and(|key| key.contains(&field.name));
            let (name, ty) = (escape(&field.name), escape(type_words(field)));
            rows.push(format!(
                "<div class='row {class}' style='--depth:{depth}'><span>{name}</span>{}<i>{ty}</i></div>",
                if is_key { "<em>key</em>" } else { "" }
            ));
        }
    }
    if values > MOST_VALUES {
        rows.push(format!("<div class='row detail'><span>and {} more values</span></div>", values - MOST_VALUES));
    }
    rows
}

/// A line from the foot of one card to the head of another, upright at each point between.
/// dagre's own ends lie on the cards' sides, and would take the line behind their neighbours.
fn curve(from: Area, points: &[Point], to: Area) -> String {
    let between = points.get(1..points.len().saturating_sub(1)).unwrap_or_default();
    let toward = |card: Area, point: Option<&Point>| {
        let middle = card.x + card.width / 2.0;
        middle + ((point.map_or(middle, |point| point.x) - middle) * 0.6).clamp(-card.width * 0.42, card.width * 0.42)
    };
    let (start, end) =
        ((toward(from, between.first()), from.y + from.height), (toward(to, between.last()), to.y - 8.0));
    let stops: Vec<(f64, f64)> =
        [start].into_iter().chain(between.iter().map(|point| (point.x, point.y))).chain([end]).collect();
    let bends = stops
        .array_windows()
        .map(|[(x0, y0), (x1, y1)]| format!("C{x0:.0} {y:.0} {x1:.0} {y:.0} {x1:.0} {y1:.0}", y = y0.midpoint(*y1)));
    format!("M{:.0} {:.0}{}v8", start.0, start.1, bends.collect::<String>())
}
