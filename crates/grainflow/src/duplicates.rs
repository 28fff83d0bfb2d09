//! Finding the step at which some fields stop being unique.

use grainflow_compiler::{Cause, Script, Trace};
use grainflow_types::{Code, Failure, Type, Value};

use crate::ask::columns_of;
use crate::error::Error;
use crate::flow::{Compiled, Flow};

/// Whether some fields repeat at a node, and why.
#[derive(Debug, Clone, PartialEq)]
pub struct Duplicates {
    /// The commonest repeated values at the node. There are none if the fields are unique.
    pub values: Rows,
    /// How often each of `values` occurs.
    pub occurrences: Vec<u64>,
    pub culprit: Option<Culprit>,
    pub warnings: Vec<Failure>,
}

/// The first place at which the fields are not unique.
#[derive(Debug, Clone, PartialEq)]
pub struct Culprit {
    /// A source or a step.
    pub step: String,
    pub line: usize,
    pub cause: Cause,
    pub reason: String,
    pub cure: String,
    /// Some of its rows that share one value.
    pub examples: Rows,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rows {
    pub columns: Vec<(String, Type)>,
    pub rows: Vec<Vec<Value>>,
}

impl Flow {
    /// Looks for rows that agree on the fields `by`, at a source, a step, a collection or
    /// `targets.NAME`, and follows them upstream. NULLs count as equal. Nothing is written.
    pub fn duplicates(&self, node: &str, by: &[impl AsRef<str>]) -> Result<Duplicates, Error> {
        let by: Vec<String> = by.iter().map(|field| field.as_ref().to_owned()).collect();
        if by.is_empty() {
            return Err(Failure::new(Code::Syntax, "name at least one field that should be unique").into());
        }
        self.minding_cancel(|| {
            let mut compiled = self.open_for_questions()?;
            let trace =
                compiled.checked.trace(node, &by, compiled.lowering).map_err(|error| compiled.refusal(*error))?;
            let setup = compiled.transaction.run(&trace.setup, &compiled.checked.files, &mut |_| Ok(()))?;
            let (values, occurrences) = compiled.probe(&trace.values(0))?;
            let culprit = if occurrences.is_empty() { None } else { Some(compiled.culprit(&trace)?) };
            Ok(Duplicates { values, occurrences, culprit, warnings: setup.summary.warnings })
        })
    }
}

impl Compiled {
    /// Goes upstream from the first suspect, for as long as the fields repeat there too.
    fn culprit(&mut self, trace: &Trace) -> Result<Culprit, Failure> {
        let mut blamed = 0;
        let mut untried = trace.suspects[blamed].before.iter();
        while let Some(&earlier) = untried.next() {
            if !self.probe(&trace.values(earlier))?.1.is_empty() {
                (blamed, untried) = (earlier, trace.suspects[earlier].before.iter());
            }
        }
        let suspect = &trace.suspects[blamed];
        Ok(Culprit {
            step: suspect.step.clone(),
            line: suspect.line,
            cause: suspect.cause,
            reason: suspect.reason.clone(),
            cure: suspect.cure.clone(),
            examples: self.probe(&trace.rows(blamed))?.0,
        })
    }

    /// A probe's rows, and apart from them its last column, which counts.
    fn probe(&mut self, script: &Script) -> Result<(Rows, Vec<u64>), Failure> {
        let (mut rows, mut counts) = (Vec::new(), Vec::new());
        self.transaction.run(script, &self.checked.files, &mut |row| {
            if let [values @ .., Value::Integer(count)] = row {
                rows.push(values.to_vec());
                counts.push(count.unsigned_abs());
            }
            Ok(())
        })?;
        let mut columns = columns_of(script).to_vec();
        columns.pop();
        Ok((Rows { columns, rows }, counts))
    }
}
