//! Codex. It runs the call after an "ask", and treats an "allow" or an unknown key as a hook failure.

use super::adapter::{Agent, AgentSetup, Event, SettingsFormat};
use super::claude;
use super::reply::{HookResponse, ReplyBuilder};
use super::result::{ReplaceableOutput, decode_field};
use crate::model::outcome::CallOutcome;
use crate::model::verdict::Decision;

pub static AGENT: Agent = Agent {
    name: "codex",
    title: "Codex",
    setup: AgentSetup {
        program: "codex",
        template: include_str!("../../hooks/codex.json"),
        format: SettingsFormat::Json,
        project_file: ".codex/hooks.json",
        user_directory: ".codex",
        directory_variable: Some(("CODEX_HOME", "")),
        user_file: "hooks.json",
        manual_step: Some("approve the hooks with /hooks in Codex, which silently skips them until then"),
        probe_payload: include_str!("../../fixtures/agents/codex-vault-write-denied.json"),
    },
    prompt_events: &[],
    matches_payload: |fields| fields.has_key("turn_id"),
    parse_event: claude::parse_event,
    parse_request: claude::parse_request,
    decode_output: |fields| decode_field(fields, &["tool_response"]),
    // The payload has no exit status.
    parse_outcome: |fields| {
        CallOutcome::new(None, fields.get_object(&["tool_response"]).is_true(&["isError"]))
    },
    replaceable_output: ReplaceableOutput::ShellAndMcp,
    build_reply,
    empty_reply: None,
};

fn build_reply(event: Event, response: &HookResponse) -> ReplyBuilder {
    if let Some(reason) = response.format_replacement_as_reason() {
        return ReplyBuilder::default()
            .with_string("decision", Some("block"))
            .with_string("reason", Some(&reason))
            .with_string("systemMessage", response.notice.as_deref());
    }
    match response.decision {
        Decision::Allow => ReplyBuilder::default().with_string("systemMessage", response.notice.as_deref()),
        _ => claude::build_reply(event, response),
    }
}
