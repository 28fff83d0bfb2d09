//! Fetches the inputs of a `url` source.

use grainflow_types::{Code, Failure, Remote};

use crate::input::Visit;

pub fn fetch(remote: &Remote, _visit: Visit<'_>) -> Result<(), Failure> {
    Err(Failure::new(Code::Io, format!("cannot fetch {}: this build reads no URLs", remote.shown)))
}
