//! A full join as a left join, and then the right rows that it missed.
//!
//! SQLite builds no index for a full join, and Postgres refuses one without an equality.

use grainflow_types::Value;

use crate::graph::{Expr, Join, JoinKind, Op, Program};

pub fn split(program: &mut Program, always: bool) {
    let roots = program.roots();
    let graph = &mut program.graph;
    for node in graph.upstream(roots.into_iter().map(|(node, _)| node)) {
        let (Op::Join(join), &[left, right]) = (graph.op(node).clone(), &graph.inputs(node)[..]) else { continue };
        if join.kind != JoinKind::Full || !(always || join.equalities(graph.columns_of(right)).0.is_empty()) {
            continue;
        }
        let step = graph.node(node).step;
        let missed = graph.add(Op::Join(Join::new(JoinKind::Anti, join.on.clone())), &[right, left], step);
        let kept = graph.add(Op::Join(Join { kind: JoinKind::Left, ..join }), &[left, right], step);
        let padded = |column| match graph.read(column) {
            value if graph.has(right, column) => (column, vec![value.clone(), value]),
            value => (column, vec![value.clone(), Expr::literal(Value::Null, value.ty)]),
        };
        let columns = graph.columns_of(node).iter().map(padded).collect();
        graph.replace(node, Op::Union(columns), &[kept, missed]);
    }
}
