//! The flow as a picture: a card for each source, step and target, and the grain on each arrow.

use dagre::Point;
use grainflow_compiler::plan::{Plan, PlanInput, PlanNode};
use unicode_width::UnicodeWidthStr;

use super::html::{escape, node_classes};
use super::layout::{Area, Arrow, arrange};
use super::{edges, flatten, input_words, join_words, short_name, type_words};

// These sizes are those of page.css.
const CARD_WIDTH: f64 = 256.0;
const CARD_FRAME: f64 = 44.0;
const ROW: f64 = 19.0;
const LABEL_ROW: f64 = 15.0;
const LETTER: f64 = 6.4;
const WIDEST_LABEL: f64 = 220.0;

/// A card shows this many of a source's values, and all its single instances and collections.
const MOST_VALUES: usize = 14;
const MOST_GUARDS: usize = 4;

/// `None` if the flow is too large to draw.
pub fn write(plan: &Plan) -> Option<String> {
    let rows: Vec<Vec<String>> = plan.nodes.iter().map(card_rows).collect();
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
        svg += &format!("<path class='arrow{}' d='{}'/>\n", input_classes(input), curve(&arrow.points));
    }
    for (arrow, (_, _, input)) in arrows.iter().zip(&edges) {
        let (words, grain) = (escape(&input_words(input)), escape(input.grain.as_deref().unwrap_or("")));
        svg += &placed(
            arrow.label,
            &format!("<div class='label{}' title='{words}\n{grain}'><b>{words}</b>{grain}</div>", input_classes(input)),
        );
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

fn label_size(input: &PlanInput) -> Area {
    let (words, grain) = (
        input_words(input).width() as f64 * LETTER * 1.1,
        input.grain.as_deref().unwrap_or("").width() as f64 * LETTER,
    );
    let width = words.max(grain).min(WIDEST_LABEL);
    Area::sized(width + 14.0, 6.0 + LABEL_ROW * (1.0 + (grain / width).ceil().min(4.0)))
}

fn card_rows(node: &PlanNode) -> Vec<String> {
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
    if node.kind == "target" {
        rows.extend(node.sets.iter().map(|set| row("grain", &set.grain)));
    }
    rows.extend(node.guards.iter().take(MOST_GUARDS).map(|guard| row("guard", &guard.claim)));
    if node.guards.len() > MOST_GUARDS {
        rows.push(row("guard", &format!("and {} more", node.guards.len() - MOST_GUARDS)));
    }
    if !node.errors.is_empty() {
        rows.push(row("fault", "refused: click to see why"));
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

/// A line through the first and last point, rounded at those between.
fn curve(points: &[Point]) -> String {
    let at = |point: &Point| format!("{:.0} {:.0}", point.x, point.y);
    let (Some(first), Some(last)) = (points.first(), points.last()) else { return String::new() };
    let corners = points[1..].windows(2).map(|pair| {
        format!("Q{} {:.0} {:.0}", at(&pair[0]), pair[0].x.midpoint(pair[1].x), pair[0].y.midpoint(pair[1].y))
    });
    format!("M{}{}L{}", at(first), corners.collect::<String>(), at(last))
}
