//! Requests approval from the program that `[approval] command` names.

use std::io;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};

use super::request::{ApprovalRequest, Outcome};
use crate::config::ApprovalCommand;
use crate::host::child::{ChildProcess, StderrMode};
use crate::model::verdict::{Decision, Finding};
use crate::policy::format::redact_call;
use crate::store::audit::{JudgedCall, redact_for_log};
use crate::store::unlock::get_environment_name;

const JSON_VERSION: u32 = 1;
const MAX_CALL_CHARS: usize = 16_000;
/// The exit status with which the program reports a refusal. Any other failure is an error.
const DENIED_EXIT_STATUS: i32 = 1;
/// The only variable of a managed command. The user's own, such as `PATH` or `BASH_ENV`, could replace its code.
const MANAGED_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Runs `command` with the request on its standard input, and kills it at `deadline`. Its output is discarded, as it
/// could hold a credential of the service.
pub fn run_command(
    command: &ApprovalCommand,
    request: &ApprovalRequest,
    deadline: Instant,
) -> io::Result<Outcome> {
    let mut words = command.iter_expanded_words(request.host);
    let program = words.next().unwrap_or_default();
    let is_path = program.components().count() > 1;
    let mut process = Command::new(if is_path { command.directory.join(program) } else { program });
    process.args(words).current_dir(&command.directory);
    if command.is_managed {
        process.env_clear().env("PATH", MANAGED_PATH);
    }
    let input = build_input(request, deadline).to_string() + "\n";
    let (status, _) = ChildProcess::spawn(&mut process, Some(&input), StderrMode::Discard)
        .and_then(|child| child.wait_for_bytes(deadline))
        .map_err(|error| io::Error::other(format!("the approval command cannot be run: {error}")))?;
    match status {
        None => Ok(Outcome::TimedOut),
        Some(status) if status.success() => Ok(Outcome::Approved),
        Some(status) if status.code() == Some(DENIED_EXIT_STATUS) => Ok(Outcome::Denied),
        Some(status) => Err(io::Error::other(format!("the approval command failed ({status})"))),
    }
}

fn build_input(request: &ApprovalRequest, deadline: Instant) -> Value {
    let JudgedCall { verdict, call, source, .. } = request.record;
    let findings =
        Vec::from_iter(verdict.iter_violations().filter(|finding| finding.decision == Decision::Ask));
    let justification = (request.justification.iter_labelled_fields())
        .map(|(label, text)| (label.to_lowercase(), Value::from(redact_for_log(&text))));
    json!({
        "version": JSON_VERSION,
        "source": source,
        "cwd": call.cwd.to_string_lossy(),
        "command": redact_call(&call.tool, &verdict.findings, MAX_CALL_CHARS),
        "summary": verdict.summary(),
        "reason": verdict.reason(),
        "risk": findings.iter().map(|finding| finding.risk).max(),
        "findings": Vec::from_iter(findings.into_iter().map(build_finding)),
        "omitted_finding_count": verdict.omitted_finding_count,
        "justification": serde_json::Map::from_iter(justification),
        "timeout_seconds": deadline.saturating_duration_since(Instant::now()).as_secs(),
    })
}

fn build_finding(finding: &Finding) -> Value {
    let target = finding.target.as_deref();
    json!({
        "rule": finding.rule.id(),
        "risk": finding.risk,
        "message": finding.message,
        "target": target.map(|target| &target.name),
        "environment": target.and_then(get_environment_name),
        "source": finding.source.as_ref().map(|source| json!({"file": source.file.name, "line": source.get_line_number()})),
    })
}
