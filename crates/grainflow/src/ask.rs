//! Questions about the rows at a node. They write nothing.

use grainflow_compiler::script::Action;
use grainflow_compiler::{Diagnostic, Script, Severity};
use grainflow_engine::Locks;
use grainflow_types::{Code, Failure, Type, Value};

use crate::error::{Diagnostics, Error};
use crate::flow::{Compiled, Flow};

/// The rows at a node, ready to be read.
pub struct Preview<'a> {
    flow: &'a Flow,
    compiled: Compiled,
    script: Script,
}

impl Flow {
    /// The rows at a source, a step, a collection or `targets.NAME`, in their order.
    pub fn preview(&self, node: &str, limit: Option<u64>) -> Result<Preview<'_>, Error> {
        let mut compiled = self.minding_cancel(|| self.open_for_questions())?;
        let script = compiled.rows_at(node, limit)?;
        Ok(Preview { flow: self, compiled, script })
    }

    /// A refused flow still has rows, wherever no error lies upstream but one that says they may repeat.
    pub(crate) fn open_for_questions(&self) -> Result<Compiled, Error> {
        self.check_in(self.begin(&Locks::default())?, &self.settings)
    }
}

impl Compiled {
    pub(crate) fn rows_at(&mut self, node: &str, limit: Option<u64>) -> Result<Script, Error> {
        self.checked.rows_at(node, limit, self.lowering).map_err(|error| self.refusal(*error))
    }

    /// Why a question has no answer. The flow's own errors are the likelier cause.
    pub(crate) fn refusal(&self, error: Diagnostic) -> Error {
        let mut diagnostics = Diagnostics::of(&self.checked);
        diagnostics.list.retain(|known| known.severity == Severity::Error);
        if diagnostics.list.is_empty() || error.code != Code::Syntax {
            diagnostics.list.push(error);
        }
        Error::Refused(diagnostics)
    }
}

impl Preview<'_> {
    pub fn columns(&self) -> &[(String, Type)] {
        columns_of(&self.script)
    }

    /// Streams the rows, and gives the readers' warnings.
    pub fn for_each(mut self, mut each: impl FnMut(&[Value]) -> Result<(), Failure>) -> Result<Vec<Failure>, Error> {
        let Compiled { checked, transaction, .. } = &mut self.compiled;
        self.flow.minding_cancel(|| Ok(transaction.run(&self.script, &checked.files, &mut each)?.summary.warnings))
    }

    /// Collects the rows.
    pub fn rows(self) -> Result<Vec<Vec<Value>>, Error> {
        let mut rows = Vec::new();
        self.for_each(|row| {
            rows.push(row.to_vec());
            Ok(())
        })?;
        Ok(rows)
    }
}

pub(crate) fn columns_of(script: &Script) -> &[(String, Type)] {
    let columns = script.statements.iter().rev().find_map(|statement| match &statement.action {
        Action::Select { columns, .. } => Some(&columns[..]),
        _ => None,
    });
    columns.unwrap_or_default()
}
