//! Runs a command on a pseudoterminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::harness::{ChildGuard, wait_until};

pub struct Pty {
    master: File,
    process: ChildGuard,
    /// The terminal output so far. `expect` has consumed the first `consumed_bytes` of it.
    screen: String,
    consumed_bytes: usize,
}

impl Pty {
    pub fn is_available() -> bool {
        crate::support::require_program("setsid")
    }

    pub fn start(command: &Command) -> Self {
        Self::start_with(command, "")
    }

    /// `redirect` is shell text that follows the command.
    pub fn start_with(command: &Command, redirect: &str) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        rustix::fs::fcntl_setfl(&master, OFlags::NONBLOCK).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = rustix::fs::open(ptsname(&master, Vec::new()).unwrap(), flags, Mode::empty()).unwrap();
        let clone_slave = || Stdio::from(slave.try_clone().unwrap());
        let mut session = Command::new("setsid");
        session.args(["--ctty", "sh", "-c", &format!("exec \"$@\" {redirect}"), "sh"]);
        session
            .arg(command.get_program())
            .args(command.get_args())
            .current_dir(command.get_current_dir().unwrap());
        session.env_clear().env("TERM", "xterm");
        session.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let process =
            ChildGuard::start(session.stdin(clone_slave()).stdout(clone_slave()).stderr(clone_slave()));
        Self { master: master.into(), process, screen: String::new(), consumed_bytes: 0 }
    }

    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.master.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for `text` to appear after the last text that was expected.
    pub fn expect(&mut self, text: &str) -> &mut Self {
        self.consumed_bytes +=
            wait_until(text, || self.read().get(self.consumed_bytes..)?.find(text)) + text.len();
        self
    }

    /// Waits for the process to exit, and returns its status and the terminal output.
    pub fn wait_for_output(&mut self) -> (Option<i32>, String) {
        let status = wait_until("the exit", || {
            self.read();
            self.process.0.try_wait().unwrap()
        });
        (status.code(), self.read())
    }

    fn read(&mut self) -> String {
        let mut bytes = Vec::new();
        self.master.read_to_end(&mut bytes).ok();
        let text = String::from_utf8_lossy(&bytes);
        // The test harness shows this only on a failure.
        print!("{text}");
        self.screen += &text;
        self.screen.clone()
    }
}
