//! A value in a JSON column is looked up once, in a layer below the tests of its type.
//!
//! Each test would otherwise search the document again. Looking up cannot fail, so it may come first.

use super::Engine;
use crate::functions::json_lookup;
use crate::graph::{Needs, Op, Program};

pub fn apply(program: &mut Program, engine: Engine) {
    let needs = Needs::new(&program.graph, &program.roots());
    let graph = &mut program.graph;
    for node in needs.order.iter().copied() {
        let (Op::Project { mut values, fence }, Some(input)) = (graph.op(node).clone(), graph.input(node)) else {
            continue;
        };
        let mut lookups = Vec::new();
        for (column, value) in values.iter_mut().filter(|(column, _)| needs.of(node).contains(*column)) {
            let Some(lookup) = json_lookup(value, engine.dialect, engine.bundled) else { continue };
            let own = graph.column(*column).clone();
            let found = graph.new_column(&own.name, lookup.ty, own.step, own.span);
            value.add_argument(graph.read(found));
            lookups.push((found, lookup));
        }
        if !lookups.is_empty() {
            let below = graph.add(Op::Project { values: lookups, fence: true }, &[input], graph.node(node).step);
            graph.node_mut(below).part = Some(("found".to_owned(), "its JSON values, not yet checked".to_owned()));
            graph.replace(node, Op::Project { values, fence }, &[below]);
        }
    }
}
