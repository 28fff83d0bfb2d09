//! A flow's script, as text.

use std::io::{self, Write};

use grainflow_compiler::script::Action;
use grainflow_compiler::sql::template::{literal, render_expr};
use grainflow_compiler::sql::{self, raise::raise};
use grainflow_compiler::{Dialect, Script};
use grainflow_engine::{Locks, print_rows};
use grainflow_types::{Code, Failure, ReadPlan, Type, Value};

use crate::error::{self, Error};
use crate::flow::{Flow, refuse_if_faulty};

/// Which script [`Flow::sql`] prints. The default is exactly what [`Flow::run`] would execute on its database.
#[derive(Debug, Clone, Copy, Default)]
pub struct SqlOptions {
    /// Makes a script for any database of this engine, without asking one.
    pub dialect: Option<Dialect>,
    /// Includes the rows of file sources, so that the script stands alone.
    pub with_data: bool,
}

/// What there is to say about a script that was printed.
#[derive(Debug, Clone, Default)]
pub struct Printed {
    /// The functions that it needs and the stock `sqlite3` lacks.
    pub functions: Vec<&'static str>,
    pub warnings: Vec<Failure>,
}

impl Flow {
    /// Writes the flow's script, for the stock `sqlite3` or `psql`.
    pub fn sql(&self, options: SqlOptions, out: &mut dyn Write) -> Result<Printed, Error> {
        self.minding_cancel(|| {
            let (checked, lowering) = match options.dialect {
                Some(dialect) => self.check_alone(&self.settings, dialect),
                None => self.compile(&Locks::default()).map(|compiled| (compiled.checked, compiled.lowering))?,
            };
            refuse_if_faulty(&checked)?;
            let script = checked.script(lowering)?;
            let mut warnings = error::warnings(&checked);
            let mut stage = |plan: &ReadPlan, out: &mut dyn Write| match options.with_data {
                true => self.print_data(plan, script.dialect, out).map(|found| warnings.extend(found)),
                false => writeln!(out, "-- Here `grainflow run` stages the records. `--with-data` includes them."),
            };
            sql::print(&script, &self.header(&script, options), &self.locks(), &mut stage, out).map_err(|error| {
                error
                    .downcast()
                    .unwrap_or_else(|error| Failure::new(Code::Io, format!("cannot write the script: {error}")))
            })?;
            Ok(Printed { functions: script.functions, warnings })
        })
    }

    /// If a record is refused, the script ends by failing in the same words, for the sake of a shell that is piped to.
    fn print_data(&self, plan: &ReadPlan, dialect: Dialect, out: &mut dyn Write) -> io::Result<Vec<Failure>> {
        print_rows(plan, dialect, &self.control, out).map(|read| read.warnings).or_else(|failure| {
            let message = literal(dialect, &Value::Text(failure.to_string()), Type::Text);
            writeln!(out, "SELECT {};", render_expr(dialect, &raise(dialect, message)))?;
            Err(io::Error::other(failure))
        })
    }

    fn header(&self, script: &Script, options: SqlOptions) -> Vec<String> {
        let file = self.path.file_name().unwrap_or_default().to_string_lossy();
        let shell = match script.dialect {
            Dialect::Sqlite => "sqlite3 3.40",
            Dialect::Postgres => "psql 14",
        };
        let mut lines =
            vec![format!("Made by grainflow from {file}, for {shell} or later. It writes all its tables or none.")];
        lines.push(match options.dialect {
            None => "This is what `grainflow run` would execute on the database as it stands now.".to_owned(),
            Some(_) => {
                "It knows nothing of the database: it creates a table only if it is missing, holds the parameters'\n\
                        values, and leaves out what needs the catalog (target-mismatch, narrow or unmapped columns,\n\
                        outside cascades, moving a sequence)."
                    .to_owned()
            }
        });
        if !options.with_data && script.statements.iter().any(|statement| matches!(statement.action, Action::Stage(_)))
        {
            lines.push("It lacks the records of its files and `rows`: `--with-data` includes them.".to_owned());
        }
        if !script.functions.is_empty() {
            lines
                .push(format!("It needs functions that only grainflow gives SQLite: {}.", script.functions.join(", ")));
        }
        lines
    }
}
