//! A flow and its settings: checking it, and running it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use grainflow_compiler::syntax::{self, Destination, Operation, Origin};
use grainflow_compiler::{Checked, Diagnostic, Dialect, Files, Lowering, Settings, Severity};
use grainflow_engine::{Address, Cancel, Control, Locks, Progress, Summary, Transaction};
use grainflow_types::{Code, Format};

use crate::error::{self, Diagnostics, Error};
use crate::world::{self, World};

/// A flow's text, with the parameters and the database to use it with.
#[derive(Clone)]
pub struct Flow {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
    pub(crate) settings: Settings,
    pub(crate) database: Option<Address>,
    pub(crate) control: Control,
    optimize: bool,
}

/// A flow that was checked in a transaction, which is still open.
pub(crate) struct Compiled {
    pub checked: Checked,
    pub lowering: Lowering,
    pub transaction: Transaction,
}

impl Flow {
    /// Reads a flow from its file.
    pub fn open(path: impl AsRef<Path>) -> Result<Flow, Error> {
        let path = path.as_ref();
        if Format::of_path(&path.to_string_lossy()).is_some() && !path.to_string_lossy().contains(".flow.") {
            let name = path.display();
            let error = Diagnostic::error(Code::Syntax, format!("{name} is a data file, not a flow"))
                .help(format!("write a flow for it with `grainflow init {name} -o NAME.flow.yaml`"));
            return Err(Error::Refused(Diagnostics { list: vec![error], files: Files::default() }));
        }
        match world::read_text(path) {
            Ok(text) => Ok(Flow::new(path, text)),
            Err(failure) if failure.code == Code::Io => Err(failure.into()),
            Err(failure) => {
                let mut diagnostic = Diagnostic::error(failure.code, failure.message);
                diagnostic.notes.extend(failure.place.map(|place| format!("at {place}")));
                let list = vec![failure.help.into_iter().fold(diagnostic, Diagnostic::help)];
                Err(Error::Refused(Diagnostics { list, files: Files::default() }))
            }
        }
    }

    /// A flow from its text. `path` names it in messages, and the paths in it are relative to that.
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Flow {
        let (settings, control) = (Settings::default(), Control::default());
        Flow { path: path.into(), text: text.into(), settings, database: None, control, optimize: true }
    }

    /// Gives a parameter its value, spelled as it would be in a CSV file.
    #[must_use]
    pub fn param(mut self, name: impl Into<String>, value: impl ToString) -> Flow {
        self.settings.params.push((name.into(), value.to_string()));
        self
    }

    /// Reads a source from another file. The path is relative to the current folder, and `-` is standard input.
    #[must_use]
    pub fn source(mut self, name: impl Into<String>, path: impl Into<String>) -> Flow {
        self.settings.sources.push((name.into(), path.into()));
        self
    }

    /// The database to use. Without one, that is `NAME.db` in the current folder.
    #[must_use]
    pub fn database(mut self, address: Address) -> Flow {
        self.database = Some(address);
        self
    }

    /// Lets another thread stop the run.
    #[must_use]
    pub fn cancel_with(mut self, cancel: Cancel) -> Flow {
        self.control.cancel = cancel;
        self
    }

    /// Calls `report` as each statement starts, and as each source is read.
    #[must_use]
    pub fn on_progress(mut self, report: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Flow {
        self.control.progress = Arc::new(report);
        self
    }

    /// Leaves out the rewrites that only make the SQL faster. The rows are the same.
    #[must_use]
    pub fn unoptimized(mut self) -> Flow {
        self.optimize = false;
        self
    }

    /// The file's name without `.flow.yaml`.
    pub fn name(&self) -> String {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        stem.strip_suffix(".flow").unwrap_or(&stem).to_owned()
    }

    /// Finds every error without reading data, and gives the warnings of a flow that has none.
    /// Given a database, it also holds the targets against the tables that exist.
    pub fn check(&self) -> Result<Diagnostics, Error> {
        let (checked, lowering) = self.inspect()?;
        refuse_if_faulty(&checked)?;
        if self.database.is_some() {
            checked.script(lowering)?;
        }
        Ok(Diagnostics::of(&checked))
    }

    /// The compiler's own view of the flow, even of a refused one, and how it would be lowered.
    /// Parameters may lack their values, and the default database is asked only if it exists.
    pub fn inspect(&self) -> Result<(Checked, Lowering), Error> {
        let settings = Settings { check_only: true, ..self.settings.clone() };
        if self.database.is_none() && !self.address().path().is_some_and(Path::is_file) {
            return Ok(self.check_alone(&settings, Dialect::Sqlite));
        }
        let compiled = self.minding_cancel(|| self.check_in(self.begin(&Locks::default())?, &settings))?;
        Ok((compiled.checked, compiled.lowering))
    }

    /// Runs the flow in one transaction: it writes every target, or none.
    pub fn run(&self) -> Result<Summary, Error> {
        self.minding_cancel(|| self.execute(true))
    }

    /// Does all that [`run`](Flow::run) does, then rolls back.
    pub fn dry_run(&self) -> Result<Summary, Error> {
        self.minding_cancel(|| self.execute(false))
    }

    fn execute(&self, commits: bool) -> Result<Summary, Error> {
        let start = Instant::now();
        let Compiled { checked, lowering, mut transaction } = self.compile(&self.locks())?;
        let finished = transaction.run(&checked.script(lowering)?, &checked.files, &mut |_| Ok(()))?;
        let mut summary = if commits {
            transaction.commit()?;
            finished.publish().map_err(Error::Unpublished)?
        } else {
            transaction.rehearse()?;
            finished.summary
        };
        summary.warnings.splice(..0, error::warnings(&checked));
        Ok(Summary { seconds: start.elapsed().as_secs_f64(), ..summary })
    }

    /// Takes the locks, and checks the flow against the catalog as it stands under them.
    pub(crate) fn compile(&self, locks: &Locks) -> Result<Compiled, Error> {
        let compiled = self.check_in(self.begin(locks)?, &self.settings)?;
        refuse_if_faulty(&compiled.checked)?;
        Ok(compiled)
    }

    pub(crate) fn begin(&self, locks: &Locks) -> Result<Transaction, Error> {
        Ok(Transaction::begin(&self.address(), locks, &self.control)?)
    }

    pub(crate) fn check_in(&self, mut transaction: Transaction, settings: &Settings) -> Result<Compiled, Error> {
        let mut world = World { database: Some(&mut transaction), failure: None };
        let checked = grainflow_compiler::check(&self.path, &self.text, settings, &mut world);
        if let Some(failure) = world.failure {
            return Err(failure.into());
        }
        let distributed = transaction.is_distributed()?;
        let lowering = Lowering { dialect: transaction.dialect(), distributed, optimize: self.optimize };
        Ok(Compiled { checked, lowering, transaction })
    }

    /// Checks the flow with no database to ask.
    pub(crate) fn check_alone(&self, settings: &Settings, dialect: Dialect) -> (Checked, Lowering) {
        let checked = grainflow_compiler::check(&self.path, &self.text, settings, &mut World::default());
        (checked, Lowering { dialect, distributed: false, optimize: self.optimize })
    }

    /// Whatever failed after a cancellation failed because of it.
    pub(crate) fn minding_cancel<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        work().map_err(|error| match error {
            Error::Failed(_) if self.control.cancel.is_cancelled() => Error::Cancelled,
            other => other,
        })
    }

    pub(crate) fn parse(&self, settings: &Settings) -> (syntax::Flow, Vec<Diagnostic>) {
        syntax::parse(&self.path, &self.text, settings, &mut World::default(), &mut Files::default())
    }

    fn address(&self) -> Address {
        self.database.clone().unwrap_or_else(|| Address::sqlite(format!("{}.db", self.name())))
    }

    /// The tables must be locked before the catalog is read, so they are found from the text alone.
    pub(crate) fn locks(&self) -> Locks {
        let (flow, diagnostics) = self.parse(&self.settings);
        let mut locks = Locks::default();
        if diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error) {
            for source in sources(&flow) {
                if let Origin::Table { name, .. } = &source.origin {
                    locks.reads.push(name.value.clone());
                }
            }
            for target in flow.targets {
                if let Destination::Table(name) = target.destination.value {
                    locks.writes.push(name);
                }
            }
        }
        locks
    }
}

pub(crate) fn refuse_if_faulty(checked: &Checked) -> Result<(), Error> {
    if checked.is_refused() { Err(Error::Refused(Diagnostics::of(checked))) } else { Ok(()) }
}

/// A flow's sources, with those of its subflows that nothing stands in for.
pub(crate) fn sources(flow: &syntax::Flow) -> Vec<&syntax::Source> {
    let mut all: Vec<_> = flow.sources.iter().collect();
    for step in &flow.steps {
        if let Operation::Subflow { flow, with } = &step.operation {
            let is_read = |source: &&syntax::Source| !with.iter().any(|(name, _)| name.means(&source.name.text));
            all.extend(sources(flow).into_iter().filter(is_read));
        }
    }
    all
}
