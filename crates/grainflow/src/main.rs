//! The `grainflow` command.

mod cli;

fn main() -> std::process::ExitCode {
    grainflow_engine::tune_sqlite_for_this_process();
    cli::main()
}
