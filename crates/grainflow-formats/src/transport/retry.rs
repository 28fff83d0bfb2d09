//! Why an attempt failed, and whether to make another.

use std::io::{self, ErrorKind};
use std::time::Duration;

use grainflow_types::{Code, Failure, Remote};

const DEFAULT_RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A server that asks for more patience than this stops the run.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

#[derive(Debug)]
pub struct Fault {
    why: String,
    help: Option<&'static str>,
    /// The least time to wait before another attempt, if one could succeed.
    wait: Option<Duration>,
}

/// Repeats `attempt` until it succeeds, fails for good, or has used the source's retries.
pub fn persist<T>(remote: &Remote, name: &str, mut attempt: impl FnMut() -> Result<T, Fault>) -> Result<T, Failure> {
    let mut retried = 0;
    let mut pause = FIRST_PAUSE;
    loop {
        let fault = match attempt() {
            Ok(done) => return Ok(done),
            Err(fault) => fault,
        };
        match fault.wait {
            Some(wait) if wait > LONGEST_WAIT => {
                return Err(fault.failure(name).note(format!("it asks to be tried again in {} s", wait.as_secs())));
            }
            Some(wait) if retried < remote.retries.unwrap_or(DEFAULT_RETRIES) => std::thread::sleep(wait.max(pause)),
            _ if retried > 0 => return Err(fault.failure(name).note(format!("tried {} times", retried + 1))),
            _ => return Err(fault.failure(name)),
        }
        retried += 1;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

impl Fault {
    pub fn lasting(why: impl Into<String>) -> Fault {
        Fault { why: why.into(), help: None, wait: None }
    }

    pub fn passing(why: impl Into<String>) -> Fault {
        Fault::lasting(why).after(Duration::ZERO)
    }

    pub fn after(self, wait: Duration) -> Fault {
        Fault { wait: Some(wait), ..self }
    }

    pub fn help(self, help: &'static str) -> Fault {
        Fault { help: Some(help), ..self }
    }

    pub fn failure(self, name: &str) -> Failure {
        let failure = Failure::new(Code::Io, format!("cannot read {name}: {}", self.why));
        Failure { help: self.help.map(str::to_owned), ..failure }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Fault {
        if let Some(error) = error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()) {
            return error.clone().into();
        }
        match error.kind() {
            ErrorKind::TimedOut | ErrorKind::WouldBlock => {
                Fault::passing("timed out waiting for the server").help("raise the source's `timeout`, in seconds")
            }
            ErrorKind::UnexpectedEof => Fault::passing("the server's answer was cut short"),
            ErrorKind::StorageFull => Fault::lasting("the temporary folder is full").help("point TMPDIR at more room"),
            _ => Fault::passing(error.to_string()),
        }
    }
}

impl From<rustls::Error> for Fault {
    fn from(error: rustls::Error) -> Fault {
        match error {
            rustls::Error::InvalidCertificate(_) => Fault::lasting(error.to_string())
                .help("check the host's name; if a private authority signed its certificate, name that in `ca_file`"),
            _ => Fault::lasting(format!("TLS failed: {error}")),
        }
    }
}
