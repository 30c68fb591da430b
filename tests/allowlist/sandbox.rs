//! Runs commands under strace, in namespaces that isolate them from the machine.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::trace::{self, Trace};

const TIMEOUT_SECONDS: &str = "3";
const UNSHARE_FLAGS: &str =
    "--user --map-root-user --mount --pid --uts --net --ipc --fork --kill-child --mount-proc";

pub struct Sandbox {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Sandbox {
    /// Returns `None` if the kernel does not let an unprivileged user create namespaces and overlay mounts.
    pub fn start() -> Option<Self> {
        // Root keeps its privileges over devices and kernel settings even inside a user namespace.
        let as_nobody = "--reuid 65534 --regid 65534 --clear-groups";
        let user = if rustix::process::geteuid().is_root() { as_nobody } else { "" };
        let mut child = Command::new("setpriv")
            .args(format!("{user} --no-new-privs unshare {UNSHARE_FLAGS} bash -c").split_whitespace())
            .args([
                include_str!("sandbox.sh"),
                "sandbox",
                &trace::format_syscall_filter(),
                TIMEOUT_SECONDS,
                include_str!("fixtures.sh"),
            ])
            .env_clear()
            .env("PATH", get_search_path())
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        let mut sandbox = Self { output: BufReader::new(child.stdout.take()?), child };
        (sandbox.read_line()? == "ready").then_some(sandbox)
    }

    pub fn run(&mut self, command: &str) -> Trace {
        write!(self.child.stdin.as_mut().unwrap(), "{command}\0").unwrap();
        let mut lines = Vec::new();
        loop {
            let line = self.read_line().expect("the sandbox ended early");
            match line.strip_prefix("exit ") {
                Some(status) => return Trace::new(&lines, status.parse().unwrap()),
                None => lines.push(line),
            }
        }
    }

    fn read_line(&mut self) -> Option<String> {
        self.output.by_ref().lines().next()?.ok()
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // `wait` closes the child's stdin, which makes it exit.
        self.child.wait().unwrap();
    }
}

pub fn has_program(program: &str) -> bool {
    which::which_in(program, Some(get_search_path()), "/").is_ok()
}

/// Returns the `PATH` of the sandbox, which mounts `/usr` and `/opt` but no home directory.
fn get_search_path() -> String {
    let inherited_path = std::env::var("PATH").unwrap_or_default();
    let system = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
    system
        .into_iter()
        .chain(inherited_path.split(':').filter(|directory| directory.starts_with("/opt/")))
        .collect::<Vec<_>>()
        .join(":")
}
