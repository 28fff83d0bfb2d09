//! Which parts of a script serve each node of the plan.

use grainflow_compiler::plan::Plan;
use grainflow_compiler::{Files, Script};

pub fn by_node(_script: &Script, plan: &Plan, _files: &Files) -> Vec<Vec<String>> {
    vec![Vec::new(); plan.nodes.len()]
}
