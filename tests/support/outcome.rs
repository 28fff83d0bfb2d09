//! How a program ended, and assertions about that.

use std::io::Write;
use std::process::{Command, Output, Stdio};

#[derive(Debug)]
pub struct Outcome {
    /// Absent if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Runs a command to its end, with `input` as its standard input.
    #[track_caller]
    pub fn of(command: &mut Command, input: &[u8]) -> Outcome {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()));
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // A program that stops early closes the pipe, and its status tells why.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap().into()
        })
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert_eq!(self.status, Some(0), "{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts the exit status and the error's code.
    #[track_caller]
    pub fn fails(self, status: i32, code: &str) -> Self {
        assert_eq!(self.status, Some(status), "expected {code}:\n{}", self.stderr);
        self.mentions(&format!("error[{code}]"))
    }

    /// Asserts that standard error holds a text.
    #[track_caller]
    pub fn mentions(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "the message lacks {text:?}:\n{}", self.stderr);
        self
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}
