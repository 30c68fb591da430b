//! The controlling terminal. Answers come from it and never from standard input, which a pipe can feed.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anstream::AutoStream;
use rustix::fs::{Mode, OFlags};
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

const TTY_PATH: &str = "/dev/tty";
/// macOS cannot `poll` /dev/tty, so it is read without blocking at this interval.
const READ_POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Terminal {
    input: File,
    output: AutoStream<File>,
}

impl Terminal {
    /// Returns `None` without a controlling terminal, and in a background job, which receives no input.
    pub fn open() -> Option<Self> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let input = File::from(rustix::fs::open(TTY_PATH, flags, Mode::empty()).ok()?);
        let output = AutoStream::auto(File::options().write(true).open(TTY_PATH).ok()?);
        (tcgetpgrp(&input).ok()? == rustix::process::getpgrp()).then_some(Self { input, output })
    }

    /// Prints `prompt` and returns the next input line, or `None` after `timeout`. An interrupt or Ctrl-D
    /// returns an empty string.
    pub fn read_answer(
        &mut self,
        prompt: &str,
        timeout: Duration,
        interrupted: &AtomicBool,
    ) -> io::Result<Option<String>> {
        self.output.write_all(prompt.as_bytes())?;
        let (start, mut line, mut byte) = (Instant::now(), Vec::new(), [0]);
        while start.elapsed() < timeout && !interrupted.load(Ordering::SeqCst) {
            match self.input.read(&mut byte) {
                Ok(0) => break,
                Ok(_) if matches!(&byte, b"\n" | b"\r") => {
                    return Ok(Some(String::from_utf8_lossy(&line).into()));
                }
                Ok(_) => line.extend(byte),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    std::thread::sleep(READ_POLL_INTERVAL)
                }
                Err(error) => return Err(error),
            }
        }
        // Discard partial input, so that the shell does not read it as the start of the next command.
        tcflush(&self.input, QueueSelector::IFlush)?;
        self.output.write_all(b"\n")?;
        Ok((start.elapsed() < timeout).then(String::new))
    }
}
