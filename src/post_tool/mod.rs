//! What runs after a tool call: the log of its outcome, output redaction and lint.

pub mod lint;
mod passwords;
mod redaction;

use std::mem::ManuallyDrop;

use crate::agent::{Event, HookResponse, Payload};
use crate::config::{Config, Overrides};
use crate::guard::Guard;
use crate::host::Host;
use crate::model::call::{Tool, ToolCall};
use crate::store::audit::RunningCall;
use crate::util::text::join_messages;

/// Returns the response to `payload`, whose event follows a call. After an everyday command no config is loaded.
#[inline(never)]
pub fn handle_completed_call(host: &dyn Host, payload: &Payload) -> HookResponse {
    let logged_call = RunningCall::complete(host, payload.hash_call(), || payload.parse_outcome());
    let response = payload
        .decode_output()
        .and_then(|output| redaction::redact_output(host, output, logged_call.unwrap_or_default()))
        .unwrap_or_default();
    if payload.event == Event::AfterFailure {
        return response;
    }
    let findings = payload.with_call(|decoded| lint_written_files(host, payload, &decoded.call));
    HookResponse { text: join_messages([response.text, findings.ok().flatten().flatten()]), ..response }
}

fn lint_written_files(host: &dyn Host, payload: &Payload, call: &ToolCall) -> Option<String> {
    let files = payload.get_written_files(call);
    // Which files an MCP tool writes can depend on the config.
    let is_mcp = matches!(call.tool, Tool::Mcp { .. });
    if files.is_empty() && !is_mcp {
        return None;
    }
    let config = ManuallyDrop::new(Config::load(host, &call.cwd, &Overrides::default()));
    let files = if is_mcp { Guard::new(host, &config).get_written_files(call) } else { files };
    lint::lint_files(&files, host, &config)
}
