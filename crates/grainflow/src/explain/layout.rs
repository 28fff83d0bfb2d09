//! Where the cards and arrows of a diagram go. dagre decides.

use dagre::graph::{Graph, GraphOptions};
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, Point, Ranker};

/// Past this many cards and crossings of a row by an arrow, a diagram is too slow to lay out, and to read.
pub const MOST_PARTS: usize = 3_000;

const MARGIN: f64 = 24.0;

#[derive(Debug, Clone, Copy, Default)]
pub struct Area {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub label: Area,
    pub points: Vec<Point>,
}

impl Area {
    pub fn sized(width: f64, height: f64) -> Area {
        Area { width, height, ..Area::default() }
    }

    fn centre(&mut self, x: Option<f64>, y: Option<f64>) {
        (self.x, self.y) = (x.unwrap_or(0.0) - self.width / 2.0, y.unwrap_or(0.0) - self.height / 2.0);
    }
}

/// Moves the cards and labels to their places, routes the arrows, and gives the size of the whole.
pub fn arrange(cards: &mut [Area], arrows: &mut [Arrow]) -> Option<Area> {
    if parts(cards.len(), arrows) > MOST_PARTS {
        return None;
    }
    let mut graph = Graph::with_options(GraphOptions { multigraph: true, ..GraphOptions::default() });
    let id = |place: usize| format!("{place:05}");
    for (place, card) in cards.iter().enumerate() {
        graph.set_node(id(place), Some(NodeLabel { width: card.width, height: card.height, ..NodeLabel::default() }));
    }
    for (place, arrow) in arrows.iter().enumerate() {
        let label = EdgeLabel {
            width: arrow.label.width,
            height: arrow.label.height,
            labelpos: dagre::layout::types::LabelPos::Center,
            ..EdgeLabel::default()
        };
        graph.set_edge(id(arrow.from), id(arrow.to), Some(label), Some(&id(place)));
    }
    let ranker = if cards.len() > 100 { Ranker::TightTree } else { Ranker::NetworkSimplex };
    let options = LayoutOptions {
        nodesep: 24.0,
        edgesep: 10.0,
        ranksep: 64.0,
        marginx: MARGIN,
        marginy: MARGIN,
        ranker,
        ..LayoutOptions::default()
    };
    // dagre recurses along each chain of steps.
    stacker::grow(64 << 20, || dagre::layout(&mut graph, Some(options)));
    for (place, card) in cards.iter_mut().enumerate() {
        let placed = graph.node(&id(place))?;
        card.centre(placed.x, placed.y);
    }
    for (place, arrow) in arrows.iter_mut().enumerate() {
        let placed = graph.edge(&id(arrow.from), &id(arrow.to), Some(&id(place)))?;
        arrow.label.centre(placed.x, placed.y);
        arrow.points.clone_from(&placed.points);
    }
    let areas = || cards.iter().chain(arrows.iter().map(|arrow| &arrow.label));
    let right = areas()
        .map(|area| area.x + area.width)
        .chain(arrows.iter().flat_map(|arrow| &arrow.points).map(|point| point.x));
    Some(Area::sized(
        right.fold(0.0, f64::max) + MARGIN,
        areas().map(|area| area.y + area.height).fold(0.0, f64::max) + MARGIN,
    ))
}

/// The arrows come in the order of their readers, and each card after those that it reads.
fn parts(cards: usize, arrows: &[Arrow]) -> usize {
    let mut rows = vec![0_usize; cards];
    for arrow in arrows {
        rows[arrow.to] = rows[arrow.to].max(rows[arrow.from] + 1);
    }
    cards + arrows.iter().map(|arrow| rows[arrow.to].abs_diff(rows[arrow.from])).sum::<usize>()
}
