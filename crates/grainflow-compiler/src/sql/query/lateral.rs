//! Subqueries that run once for each row, and read its columns.

use std::collections::HashMap;

use sea_query::Expr as SqlExpr;

use super::Queries;
use super::block::{Block, Value};
use super::merge::Above;
use crate::graph::{ColumnId, NodeId};
use crate::script::Dialect;
use crate::sql::names::Names;
use crate::sql::template::identifier;

/// What a subquery sees of the query around it.
#[derive(Clone)]
pub struct Outer {
    pub values: HashMap<ColumnId, Value>,
    pub aliases: Names,
}

impl Queries<'_> {
    /// Adds the columns of `subquery`, which has one row at most for each of the block's.
    pub(super) fn lateral(&mut self, block: &mut Block, subquery: NodeId, reads: &[ColumnId]) {
        let results: Vec<ColumnId> = self.needs.of(subquery).iter().collect();
        let values = reads.iter().map(|column| (*column, Value::computed(block.sql(*column)))).collect();
        let around = self.outer.replace(Outer { values, aliases: block.aliases.clone() });
        match self.dialect {
            Dialect::Sqlite => {
                for column in results {
                    let text = self.subquery(subquery, &[(self.graph.column(column).name.clone(), column)]);
                    block.values.insert(column, Value { loose: true, ..Value::computed(SqlExpr::cust(text)) });
                }
            }
            Dialect::Postgres => {
                let mut names = Names::default();
                let results: Vec<_> =
                    results.into_iter().map(|column| (names.fresh(&self.graph.column(column).name), column)).collect();
                let alias = block.aliases.fresh("each_row");
                let from = format!("LATERAL {} AS {}", self.subquery(subquery, &results), identifier(&alias));
                let marker = block.marker(from);
                block.select.left_join(marker, SqlExpr::cust("true"));
                block.values.extend(
                    results
                        .into_iter()
                        .map(|(name, column)| (column, Value::computed(SqlExpr::col((alias.clone(), name))))),
                );
            }
        }
        self.outer = around;
        block.fenced = true;
    }

    /// The subquery in parentheses, with its own CTEs.
    fn subquery(&mut self, node: NodeId, results: &[(String, ColumnId)]) -> String {
        self.building.push(Vec::new());
        let block = self.block(self.chain(node, self.graph.node(node).step, Above::default(), true));
        let selected = results.iter().map(|(name, column)| (name.clone(), block.value(*column))).collect();
        let select = self.line(block, selected);
        match self.building.pop().unwrap_or_default() {
            ctes if ctes.is_empty() => format!("({select})"),
            ctes => format!("(WITH {} {select})", ctes.join(", ")),
        }
    }
}
