//! Runs the hook binary on very large, deeply nested and cyclic input, under memory, stack and CPU time limits.
#![allow(clippy::unwrap_used, clippy::panic)]

mod credential_files;
mod files;
mod large_projects;
mod over_limits;
#[path = "../support/mod.rs"]
mod support;
mod within_limits;

use std::fs::{self, File};
use std::time::Duration;

use serde_json::{Value, json};
use support::TestEnv;
use wait_timeout::ChildExt;

const PRODUCTION_WRITE: &str = "ssh prod reboot";
/// The limits are far above what a debug build needs, and far below what unbounded work takes. macOS has no memory
/// limit.
const ULIMIT_SCRIPT: &str = "ulimit -t 30; ulimit -s 8192; ulimit -v 1000000 2>/dev/null; exec \"$0\" hook";
/// Only a blocked hook, which uses no CPU time, reaches this timeout.
const HANG_TIMEOUT: Duration = Duration::from_secs(300);

/// Runs the hook on one tool call, and returns `DECISION: REASON`.
fn run_hook(env: &TestEnv, tool: &str, input: Value) -> String {
    let payload = json!({"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": input});
    let (payload, reply) = (env.write("../payload", payload.to_string()), env.home.join("reply"));
    let mut command = env.command("sh");
    command.args(["-c", ULIMIT_SCRIPT, env!("CARGO_BIN_EXE_tagout")]);
    command.stdin(File::open(payload).unwrap()).stdout(File::create(&reply).unwrap());
    let mut child = command.spawn().unwrap();
    let status = child.wait_timeout(HANG_TIMEOUT).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    if status.is_none_or(|status| !status.success()) {
        return format!("ended with {status:?}");
    }
    let reply: Value = serde_json::from_str(&fs::read_to_string(reply).unwrap()).unwrap_or_default();
    let field = |name| reply["hookSpecificOutput"][name].as_str().unwrap_or("none");
    format!("{}: {}", field("permissionDecision"), field("permissionDecisionReason"))
}

/// Asserts that the hook's reply to each command contains the text paired with it.
#[track_caller]
fn assert_replies<C: AsRef<str>>(env: &TestEnv, cases: impl IntoIterator<Item = (C, &'static str)>) {
    let find_mismatch = |(command, expected): (C, &str)| {
        let reply = run_hook(env, "Bash", json!({"command": command.as_ref()}));
        (!reply.contains(expected))
            .then(|| format!("{:?}: expected {expected}, got {reply}", format!("{:.70}", command.as_ref())))
    };
    let failures: Vec<String> = cases.into_iter().filter_map(find_mismatch).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// Concatenates `count` copies of `text`, replacing `#` with the index of the copy and `%` with the next index.
fn repeat_numbered(count: usize, text: &str) -> String {
    (0..count)
        .map(|index| text.replace('#', &index.to_string()).replace('%', &(index + 1).to_string()))
        .collect()
}
