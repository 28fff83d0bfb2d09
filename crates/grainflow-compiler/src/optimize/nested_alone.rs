//! Records that `nest` has put under their owners are read without them, if only the join's key is wanted.
//!
//! Guards have shown that each has exactly one owner, and it holds that key itself.

use super::same_rows;
use crate::graph::{ColumnId, Expr, Graph, Join, JoinKind, Needs, NodeId, Op, Program};

pub fn apply(program: &mut Program) {
    let needs = Needs::new(&program.graph, &program.roots());
    for node in needs.order.iter().copied() {
        if let Some((records, keys)) = own_keys(&program.graph, &needs, node) {
            program.graph.replace(node, Op::project(keys), &[records]);
        }
    }
}

/// The nested records, and their copy of each column of the owner that is wanted.
fn own_keys(graph: &Graph, needs: &Needs, node: NodeId) -> Option<(NodeId, Vec<(ColumnId, Expr)>)> {
    let (Op::Join(join @ Join { owners: Some(owners), kind: JoinKind::Inner, .. }), &[left, right]) =
        (graph.op(node), &graph.inputs(node)[..])
    else {
        return None;
    };
    let (pairs, rest) = join.equalities(graph.columns_of(right));
    let copy = |column: ColumnId| {
        let is_copy = |(theirs, own): &&(&Expr, &Expr)| theirs.as_column() == Some(column) && theirs.ty == own.ty;
        pairs
            .iter()
            .find(is_copy)
            .filter(|(_, own)| own.as_column().is_some())
            .map(|(_, own)| (column, Expr::clone(own)))
    };
    let keys = needs.of(node).without(graph.columns_of(right)).iter().map(copy).collect::<Option<_>>()?;
    (rest.is_empty() && same_rows(graph, left) == same_rows(graph, *owners)).then_some((right, keys))
}
