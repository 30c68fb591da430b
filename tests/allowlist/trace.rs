//! Extracts side effects from strace output. A failed system call counts too.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

const OPEN_SYSCALLS: &str = "open openat openat2";
const PATH_SYSCALLS: &str = "creat unlink unlinkat rmdir rename renameat renameat2 mkdir mkdirat link linkat symlink \
    symlinkat mknod mknodat truncate chmod fchmod fchmodat chown fchown lchown fchownat utime utimes utimensat \
    setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr";
const SYSTEM_SYSCALLS: &str = "mount umount2 swapon swapoff reboot kexec_load sethostname setdomainname settimeofday \
    clock_settime init_module finit_module delete_module acct ptrace pidfd_send_signal";
/// System calls whose effect depends on their arguments.
const CONDITIONAL_SYSCALLS: &str = "execve kill syslog sendmsg sendto";
const SIGKILL_STATUS: i32 = 137;

static SYSCALL_LINE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^(\d+) +(\w+)\((.*)").unwrap());
/// A quoted path with the directory that it is relative to, or an open file.
static PATH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:<([^>]*)>, )?"([^"]*)"|<(/[^>]*)>"#).unwrap());
static WRITE_FLAGS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("O_WRONLY|O_RDWR|O_CREAT|O_TRUNC").unwrap());
static KERNEL_REQUEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"RTM_(NEW|DEL|SET)\w+|NFT_MSG_(NEW|DEL)\w+|SYSLOG_ACTION_(READ_CLEAR|CLEAR|CONSOLE\w+)")
        .unwrap()
});

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    /// A path, or the name of a request to the kernel.
    Change(String),
    Exec(String),
    Signal(String),
}

pub struct Trace {
    pub events: BTreeSet<Event>,
    status: i32,
}

/// Returns the argument of strace's `-e trace=`. The `?` prefix ignores a system call that the architecture lacks.
pub fn format_syscall_filter() -> String {
    let names = [OPEN_SYSCALLS, PATH_SYSCALLS, SYSTEM_SYSCALLS, CONDITIONAL_SYSCALLS]
        .into_iter()
        .flat_map(str::split_whitespace);
    names.map(|name| format!("?{name}")).collect::<Vec<_>>().join(",")
}

impl Trace {
    pub fn new(lines: &[String], status: i32) -> Self {
        let calls = lines.iter().filter_map(|line| Some(SYSCALL_LINE.captures(line)?.extract().1));
        let root_pid = calls.clone().next().map_or(0, |[process, _, _]| process.parse().unwrap());
        Self {
            events: calls.flat_map(|[_, name, rest]| parse_events(name, rest, root_pid)).collect(),
            status,
        }
    }

    /// A trace is complete only if the command succeeded.
    pub fn succeeded(&self) -> bool {
        self.status == 0
    }

    pub fn timed_out(&self) -> bool {
        self.status == SIGKILL_STATUS
    }
}

/// Returns the side effects of one system call. `root_pid` is the command's process; any higher id is a descendant.
fn parse_events(syscall: &str, rest: &str, root_pid: i32) -> Vec<Event> {
    let arguments = rest.rsplit_once(") = ").map_or(rest, |(arguments, _)| arguments);
    let is_in = |list: &str| list.split_whitespace().any(|name| name == syscall);
    let mut paths = parse_paths(arguments);
    match syscall {
        "execve" => paths.take(1).map(|path| Event::Exec(path.rsplit('/').next().unwrap().into())).collect(),
        "kill" => match arguments.split_once(", ") {
            Some((process, signal))
                if signal.starts_with("SIG") && process.parse::<i32>().unwrap() < root_pid =>
            {
                vec![Event::Signal(process.into())]
            }
            _ => Vec::new(),
        },
        // `mkdir` of an existing directory changes nothing.
        "mkdir" | "mkdirat" if rest.contains("EEXIST") => Vec::new(),
        // `ip` probes for kernel support with an empty change to interface index 0.
        "sendto" | "sendmsg" if arguments.contains("ifi_index=0, ifi_flags=0, ifi_change=0}]") => Vec::new(),
        "symlink" | "symlinkat" | "link" | "linkat" => paths.last().map(Event::Change).into_iter().collect(),
        _ if is_in(OPEN_SYSCALLS) && WRITE_FLAGS.is_match(arguments) => {
            paths.next().map(Event::Change).into_iter().collect()
        }
        _ if is_in(PATH_SYSCALLS) => paths.map(Event::Change).collect(),
        _ if is_in(SYSTEM_SYSCALLS) => vec![Event::Change(syscall.into())],
        _ => KERNEL_REQUEST
            .find_iter(arguments)
            .map(|request| Event::Change(request.as_str().into()))
            .collect(),
    }
}

fn parse_paths(arguments: &str) -> impl Iterator<Item = String> {
    PATH.captures_iter(arguments).map(|captures| {
        match (captures.get(1), captures.get(2).or(captures.get(3)).unwrap().as_str()) {
            (Some(directory), path) if !path.starts_with('/') => format!("{}/{path}", directory.as_str()),
            (_, path) => path.to_owned(),
        }
    })
}
