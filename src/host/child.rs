//! Runs a child process, captures its output, and kills it at a deadline.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::process::{self, Command, ExitStatus, Stdio};
use std::time::Instant;

use wait_timeout::ChildExt;

use crate::util::limits::MAX_CHILD_OUTPUT_BYTES;

/// The destination of the child's standard error.
pub enum StderrMode {
    Discard,
    MergeIntoStdout,
}

/// A child process whose input and output are files instead of pipes, so neither process blocks on the other
/// and no reader thread is needed.
pub struct ChildProcess {
    process: process::Child,
    output: File,
}

pub struct ProcessOutput {
    /// `None` if the process was killed at the deadline.
    pub status: Option<ExitStatus>,
    pub output: String,
}

impl ChildProcess {
    pub fn spawn(command: &mut Command, input: Option<&str>, stderr_mode: StderrMode) -> io::Result<Self> {
        let output = create_anonymous_file()?;
        let stdin = match input {
            Some(text) => create_input_file(text)?.into(),
            None => Stdio::null(),
        };
        let stderr = match stderr_mode {
            StderrMode::Discard => Stdio::null(),
            StderrMode::MergeIntoStdout => output.try_clone()?.into(),
        };
        let process = command.stdin(stdin).stdout(output.try_clone()?).stderr(stderr).spawn()?;
        Ok(Self { process, output })
    }

    pub fn wait_until(self, deadline: Instant) -> io::Result<ProcessOutput> {
        let (status, bytes) = self.wait_for_bytes(deadline)?;
        Ok(ProcessOutput { status, output: String::from_utf8_lossy(&bytes).into_owned() })
    }

    /// The exit status, which is `None` after a timeout, and the undecoded output.
    pub fn wait_for_bytes(mut self, deadline: Instant) -> io::Result<(Option<ExitStatus>, Vec<u8>)> {
        let status = self.process.wait_timeout(deadline.saturating_duration_since(Instant::now()))?;
        if status.is_none() {
            self.process.kill()?;
            self.process.wait()?;
        }
        let size = self.output.metadata()?.len();
        if size > MAX_CHILD_OUTPUT_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut bytes = Vec::with_capacity(size as usize);
        self.output.rewind()?;
        self.output.take(size).read_to_end(&mut bytes)?;
        Ok((status, bytes))
    }
}

fn create_input_file(text: &str) -> io::Result<File> {
    let mut file = create_anonymous_file()?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(file)
}

/// A memfd is faster than a temporary file, and needs no writable directory.
#[cfg(target_os = "linux")]
fn create_anonymous_file() -> io::Result<File> {
    Ok(rustix::fs::memfd_create(c"tagout", rustix::fs::MemfdFlags::CLOEXEC)?.into())
}

#[cfg(not(target_os = "linux"))]
fn create_anonymous_file() -> io::Result<File> {
    tempfile::tempfile()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn large_output_is_not_truncated() {
        let text = "line\n".repeat(1_000_000);
        let child = ChildProcess::spawn(&mut Command::new("cat"), Some(&text), StderrMode::Discard).unwrap();
        assert!(child.wait_until(Instant::now() + Duration::from_secs(600)).unwrap().output == text);
    }

    #[test]
    fn child_is_killed_at_deadline() {
        let child = ChildProcess::spawn(Command::new("sleep").arg("600"), None, StderrMode::Discard).unwrap();
        assert_eq!(child.wait_until(Instant::now()).unwrap().status, None);
    }
}
