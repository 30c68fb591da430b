//! Copilot CLI, registered as `PreToolUse` or `preToolUse`. Only a reply with top-level fields works for
//! both.

use super::adapter::{Agent, AgentSetup, Event, SettingsFormat};
use super::claude;
use super::json::RawObject;
use super::reply::{HookResponse, ReplyBuilder};
use super::request::{ToolName, ToolRequest};
use super::result::{ReplaceableOutput, decode_field};
use crate::model::outcome::CallOutcome;

const RESULT_KEYS: &[&str] = &["tool_result", "toolResult"];
const TEXT_KEYS: &[&str] = &["text_result_for_llm", "textResultForLlm"];

pub const SETUP: AgentSetup = AgentSetup {
    program: "copilot",
    template: include_str!("../../hooks/copilot.json"),
    format: SettingsFormat::Json,
    project_file: ".github/hooks/tagout.json",
    user_directory: ".copilot",
    directory_variable: Some(("COPILOT_HOME", "")),
    user_file: "hooks/tagout.json",
    manual_step: None,
    probe_payload: include_str!("../../fixtures/agents/copilot-vault-write-denied.json"),
};

pub static AGENT: Agent = Agent {
    name: "copilot",
    title: "Copilot CLI",
    setup: SETUP,
    prompt_events: &[Event::Before],
    matches_payload: |fields| {
        fields.has_key("toolName") || (fields.has_key("timestamp") && !fields.has_key("tool_use_id"))
    },
    parse_event,
    parse_request,
    decode_output: |fields| decode_field(&fields.get_object(RESULT_KEYS), TEXT_KEYS),
    parse_outcome,
    replaceable_output: ReplaceableOutput::ShellAndMcp,
    build_reply,
    empty_reply: None,
};

/// The camel-case payload has no event name, so the presence of `toolResult` or `error` determines the event.
fn parse_event(fields: &RawObject) -> Option<Event> {
    match (fields.has_key("toolName"), fields.has_key("toolResult")) {
        (true, true) => Some(Event::After),
        (true, false) if fields.has_key("error") => Some(Event::AfterFailure),
        (true, false) => Some(Event::Before),
        (false, _) => claude::parse_event(fields),
    }
}

/// An MCP tool is named `server-tool`, and no built-in tool name contains a hyphen.
fn parse_request<'a>(fields: &RawObject<'a>) -> Option<ToolRequest<'a>> {
    ToolRequest::from_common_fields(fields, |name| name.contains('-').then(|| ToolName::mcp("", name)))
}

/// The result of a command that has ended has the last line `<shellId: 0 completed with exit code 7>`.
fn parse_outcome(fields: &RawObject) -> CallOutcome {
    let text = fields.get_object(RESULT_KEYS).get_string(TEXT_KEYS).unwrap_or_default();
    let trailer =
        text.lines().next_back().and_then(|line| line.strip_prefix("<shellId: ")?.strip_suffix('>'));
    CallOutcome::new(trailer.and_then(|trailer| trailer.rsplit_once("exit code ")?.1.parse().ok()), false)
}

fn build_reply(event: Event, response: &HookResponse) -> ReplyBuilder {
    let reply = match event {
        Event::After | Event::AfterFailure => {
            let result = ReplyBuilder::default()
                .with_string("resultType", response.replacement.as_ref().and(Some("success")))
                .with_value("textResultForLlm", response.replacement.as_ref());
            ReplyBuilder::default()
                .with_object("modifiedResult", result)
                .with_string("additionalContext", response.text.as_deref())
        }
        _ => claude::add_permission_fields(ReplyBuilder::default(), response),
    };
    reply.with_string("systemMessage", response.notice.as_deref())
}
