//! Sends one call to the hook, and parses its reply.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::harness::ChildGuard;

pub const NO_OPINION: &str = "no-opinion";

pub struct HookReply {
    /// The decision. An ask or a denial is followed by its rule id.
    pub verdict: String,
    pub reason: String,
    pub notice: String,
}

/// Runs `hook` on a Claude Code payload with a new call id. `call` is shell text, or `@TOOL JSON`.
pub fn send_call(mut hook: Command, call: &str) -> HookReply {
    static CALL_COUNT: AtomicUsize = AtomicUsize::new(0);
    let (tool_name, tool_input) = match call.strip_prefix('@').and_then(|rest| rest.split_once(' ')) {
        Some((name, input)) => (name, serde_json::from_str(input).unwrap()),
        None => ("Bash", json!({"command": call})),
    };
    let payload = json!({
        "session_id": "session", "hook_event_name": "PreToolUse", "cwd": hook.get_current_dir(),
        "tool_use_id": format!("call-{}", CALL_COUNT.fetch_add(1, Ordering::Relaxed)),
        "tool_name": tool_name, "tool_input": tool_input,
    });
    let output = ChildGuard::start(&mut hook).write_stdin(&payload.to_string()).wait_for_output();
    assert_eq!((output.status, output.stderr.as_str()), (Some(0), ""), "{call}");
    let reply: Value = if output.stdout.is_empty() { Value::Null } else { output.stdout.parse().unwrap() };
    let get_field = |name: &str| reply["hookSpecificOutput"][name].as_str();
    let reason = get_field("permissionDecisionReason").unwrap_or_default().to_owned();
    let verdict = match get_field("permissionDecision").unwrap_or(NO_OPINION) {
        decision @ ("ask" | "deny") => format!("{decision} {}", reason.split(['[', ']']).nth(1).unwrap()),
        decision => decision.to_owned(),
    };
    HookReply { verdict, reason, notice: reply["systemMessage"].as_str().unwrap_or_default().to_owned() }
}

/// Asserts the verdict of each pair of an expected verdict and a call, and reports all mismatches at once.
#[track_caller]
pub fn assert_verdicts(build_hook: impl Fn() -> Command, cases: &[(&str, &str)]) {
    let mismatches = Vec::from_iter(cases.iter().filter_map(|(expected, call)| {
        let HookReply { verdict, reason, notice } = send_call(build_hook(), call);
        (verdict != *expected)
            .then(|| format!("{call}: expected {expected}, got {verdict}: {reason} {notice}"))
    }));
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}
