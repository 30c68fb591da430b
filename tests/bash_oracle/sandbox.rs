//! Runs scripts in temporary namespaces whose `PATH` has only shells and stubs that record their arguments.

use std::fs;
use std::process::Command;

use crate::support;

pub const UNSHARE_FLAGS: [&str; 7] =
    ["--user", "--map-root-user", "--mount", "--pid", "--net", "--fork", "--kill-child"];

/// One invocation of a stub by a script.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RecordedCommand {
    pub is_remote: bool,
    pub argv: Vec<String>,
}

pub fn is_available(shell: &str) -> bool {
    if !(support::require_program(shell) && support::require_program("unshare")) {
        return false;
    }
    let has_namespaces = Command::new("unshare")
        .args(UNSHARE_FLAGS)
        .args(["--mount-proc", "true"])
        .output()
        .unwrap()
        .status
        .success();
    assert!(has_namespaces || std::env::var("CI").as_deref() != Ok("true"), "CI must allow user namespaces");
    if !has_namespaces {
        eprintln!("skipped: this machine allows no user namespaces");
    }
    has_namespaces
}

/// Runs each of `scripts` with `shell`, and returns the commands that each one executed.
pub fn run_scripts(shell: &str, scripts: &[String]) -> Vec<Vec<RecordedCommand>> {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("scripts")).unwrap();
    for (index, script) in scripts.iter().enumerate() {
        fs::write(root.path().join(format!("scripts/{index}")), script).unwrap();
    }
    let output = Command::new("unshare")
        .args(UNSHARE_FLAGS)
        .args(["sh", "-c", include_str!("sandbox.sh"), "sandbox", shell])
        .env("PATH", format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap()))
        .current_dir(root.path())
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    let read_records = |index| fs::read(root.path().join(format!("records/{index}"))).unwrap_or_default();
    let parse = |record: &str| {
        let (host, argv) = record.split_once('\x1F').unwrap();
        RecordedCommand { is_remote: !host.is_empty(), argv: argv.split('\x1F').map(String::from).collect() }
    };
    let get_commands =
        |index| String::from_utf8_lossy(&read_records(index)).split_terminator('\x1E').map(parse).collect();
    (0..scripts.len()).map(get_commands).collect()
}
