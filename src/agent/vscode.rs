//! VS Code's agent mode. It reads Copilot CLI's registration files and expects Claude Code's reply format.

use super::adapter::{Agent, AgentSetup, Event};
use super::json::RawObject;
use super::request::{ToolName, ToolRequest};
use super::result::{ReplaceableOutput, decode_field};
use super::{claude, copilot};
use crate::model::outcome::CallOutcome;

pub static AGENT: Agent = Agent {
    name: "vscode",
    title: "VS Code",
    setup: AgentSetup {
        program: "code",
        directory_variable: None,
        probe_payload: include_str!("../../fixtures/agents/vscode-vault-write-denied.json"),
        ..copilot::SETUP
    },
    prompt_events: &[Event::Before],
    matches_payload: |fields| fields.has_key("timestamp") && fields.has_key("tool_use_id"),
    parse_event: claude::parse_event,
    parse_request,
    decode_output: |fields| decode_field(fields, &["tool_response"]),
    parse_outcome: |_| CallOutcome::new(None, false),
    replaceable_output: ReplaceableOutput::None,
    build_reply: claude::build_reply,
    empty_reply: None,
};

fn parse_request<'a>(fields: &RawObject<'a>) -> Option<ToolRequest<'a>> {
    ToolRequest::from_common_fields(fields, |name| Some(ToolName::mcp("", name.strip_prefix("mcp_")?)))
}
