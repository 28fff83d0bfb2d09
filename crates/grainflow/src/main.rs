//! The `grainflow` command.

fn main() {
    clap::Command::new("grainflow").version(env!("CARGO_PKG_VERSION")).arg_required_else_help(true).get_matches();
}
