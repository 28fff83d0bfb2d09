//! The options that several commands share.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use clap::builder::TypedValueParser;
use clap::error::ErrorKind;
use clap::{Args, ValueEnum, ValueHint};
use grainflow::{Address, Cancel, Error, Flow};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::progress;

#[derive(Args)]
pub struct Database {
    /// A SQLite file or a postgres:// URL [default: NAME.db]
    #[arg(long, env = "GRAINFLOW_DB", hide_env_values = true, value_parser = AddressParser, value_hint = ValueHint::FilePath)]
    pub db: Option<Address>,
}

#[derive(Args)]
pub struct Settings {
    #[command(flatten)]
    pub database: Database,
    /// Set a parameter of the flow
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = pair)]
    params: Vec<(String, String)>,
    /// Read a source from another file; `-` is standard input
    #[arg(long = "source", value_name = "NAME=PATH", value_parser = pair)]
    sources: Vec<(String, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Settings {
    /// Reads a flow that has these settings, shows its progress, and stops on Ctrl-C.
    pub fn open(&self, path: &Path) -> Result<Flow, Error> {
        let mut flow = Flow::open(path)?.cancel_with(interrupt()).on_progress(progress::show);
        for (name, value) in &self.params {
            flow = flow.param(name, value);
        }
        for (name, path) in &self.sources {
            flow = flow.source(name, path);
        }
        Ok(self.database.db.iter().cloned().fold(flow, Flow::database))
    }
}

/// The first Ctrl-C cancels and rolls back. A second one leaves that to the database.
pub fn interrupt() -> Cancel {
    static INTERRUPT: LazyLock<Cancel> = LazyLock::new(|| {
        let raised = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // Without its handler a signal ends the process, and the database rolls back all the same.
            let _ = flag::register_conditional_shutdown(signal, Error::Cancelled.exit_status().into(), raised.clone())
                .and_then(|_| flag::register(signal, raised.clone()));
        }
        Cancel::from(raised)
    });
    INTERRUPT.clone()
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("it needs a name, then `=`, then the value"),
    }
}

/// Unlike clap's own parsers, it does not quote a value that it refuses.
#[derive(Clone)]
pub struct AddressParser;

impl TypedValueParser for AddressParser {
    type Value = Address;

    fn parse_ref(&self, command: &clap::Command, _: Option<&clap::Arg>, value: &OsStr) -> Result<Address, clap::Error> {
        let parsed = value.to_str().map_or_else(|| Ok(Address::sqlite(value)), str::parse);
        parsed.map_err(|reason| {
            command.clone().error(ErrorKind::ValueValidation, format!("invalid `--db` or GRAINFLOW_DB: {reason}"))
        })
    }
}
