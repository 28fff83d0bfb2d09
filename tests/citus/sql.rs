//! The statements for a cluster, made without one.

use std::path::Path;

use grainflow_compiler::catalog::{TableName, TableState};
use grainflow_compiler::sql::locks::Locks;
use grainflow_compiler::{Catalog, Dialect, Lowering, Settings, check, sql};
use grainflow_types::{Code, Failure, Layout};

/// A coordinator without any tables.
struct EmptyCluster;

impl Catalog for EmptyCluster {
    fn text(&mut self, path: &Path) -> Result<String, Failure> {
        Err(Failure::new(Code::Io, format!("there is no {}", path.display())))
    }

    fn copybook(&mut self, _: &str) -> Result<Layout, Failure> {
        Err(Failure::new(Code::Io, "there is no copybook"))
    }

    fn environment(&mut self, _: &str) -> Option<String> {
        None
    }

    fn table(&mut self, _: &TableName) -> Result<TableState, Failure> {
        Ok(TableState::Missing)
    }

    fn is_distributed(&mut self) -> Result<bool, Failure> {
        Ok(true)
    }
}

fn script(flow: &str) -> String {
    let checked = check(Path::new("case.flow.yaml"), flow, &Settings::default(), &mut EmptyCluster);
    let script = checked.script(Lowering { dialect: Dialect::Postgres, distributed: true, optimize: true }).unwrap();
    let mut text = Vec::new();
    sql::print(&script, &[], &Locks::default(), &mut |_, _| Ok(()), &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn staging_follows_the_field() {
    insta::assert_snapshot!(script(super::FLAT));
}

#[test]
fn a_child_by_id_holds_the_field_too() {
    insta::assert_snapshot!(script(
        "
sources:
  feed: { file: orders.json, fields: { ref: text, items: { many: { sku: text } } } }
targets:
  orders: { from: feed, key: [ref], id: order_id, distribute_by: ref }
  items: { from: feed.items, parent: orders }
"
    ));
}
