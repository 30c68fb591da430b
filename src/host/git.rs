//! Runs git without optional locks and without the file system monitor.

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{fmt, io};

use super::child::{ChildProcess, StderrMode};
use crate::util::limits::MAX_GIT_PROCESSES;

/// The reason that git returned no output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitError {
    /// A non-zero exit code. Some subcommands use 1 for a negative answer.
    Exit(i32),
    Signal,
    Timeout,
    Io(io::ErrorKind),
    /// The call has already started `MAX_GIT_PROCESSES`.
    TooManyProcesses,
}

impl From<io::Error> for GitError {
    fn from(error: io::Error) -> Self {
        Self::Io(error.kind())
    }
}

impl fmt::Display for GitError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(code) => write!(formatter, "git exited with code {code}"),
            Self::Signal => formatter.write_str("git was terminated by a signal"),
            Self::Timeout => formatter.write_str("git timed out"),
            Self::Io(kind) => write!(formatter, "git could not be run: {kind}"),
            Self::TooManyProcesses => {
                write!(formatter, "the call needs more than {} git processes", MAX_GIT_PROCESSES)
            }
        }
    }
}

pub fn run_git(directory: &Path, arguments: &[&str], deadline: Instant) -> Result<Vec<u8>, GitError> {
    if Instant::now() >= deadline {
        return Err(GitError::Timeout);
    }
    let mut git = Command::new("git");
    git.args(["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-C"])
        .arg(directory)
        .args(arguments)
        .env("LC_ALL", "C");
    let (status, output) =
        ChildProcess::spawn(&mut git, None, StderrMode::Discard)?.wait_for_bytes(deadline)?;
    match status.ok_or(GitError::Timeout)?.code() {
        Some(0) => Ok(output),
        Some(code) => Err(GitError::Exit(code)),
        None => Err(GitError::Signal),
    }
}
