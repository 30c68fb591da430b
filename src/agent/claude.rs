//! Claude Code. Most other agents reuse parts of its protocol.

use std::borrow::Cow;

use serde_json::Value;

use super::adapter::{Agent, AgentSetup, Event, SettingsFormat};
use super::json::{self, RawObject};
use super::reply::{HookResponse, ReplyBuilder};
use super::request::{ToolName, ToolRequest};
use super::result::{ReplaceableOutput, decode_field};
use crate::model::outcome::CallOutcome;

pub static AGENT: Agent = Agent {
    name: "claude",
    title: "Claude Code",
    setup: AgentSetup {
        program: "claude",
        template: include_str!("../../hooks/hooks.json"),
        format: SettingsFormat::Json,
        project_file: ".claude/settings.json",
        user_directory: ".claude",
        directory_variable: Some(("CLAUDE_CONFIG_DIR", "")),
        user_file: "settings.json",
        manual_step: None,
        probe_payload: include_str!("../../fixtures/vault-write-denied.json"),
    },
    // At `Event::BeforeSkill`, Claude Code treats "ask" as a denial and does not prompt.
    prompt_events: &[Event::Before],
    // No payload field is unique to Claude Code, so it is the fallback of `detect_agent`.
    matches_payload: |_| false,
    parse_event,
    parse_request,
    decode_output,
    parse_outcome,
    replaceable_output: ReplaceableOutput::ShellAndMcp,
    build_reply,
    empty_reply: None,
};

pub fn parse_event(fields: &RawObject) -> Option<Event> {
    match &*fields.get_string(&["hook_event_name", "hookEventName"])? {
        "PreToolUse" => Some(Event::Before),
        "PreSkillShellCommand" => Some(Event::BeforeSkill),
        "PostToolUse" => Some(Event::After),
        "PostToolUseFailure" => Some(Event::AfterFailure),
        _ => None,
    }
}

pub fn parse_request<'a>(fields: &RawObject<'a>) -> Option<ToolRequest<'a>> {
    ToolRequest::from_common_fields(fields, |name| {
        let qualified_name = name.strip_prefix("mcp__")?;
        let (server, tool) = qualified_name.split_once("__").unwrap_or(("", qualified_name));
        Some(ToolName::mcp(server, tool))
    })
}

fn decode_output(fields: &RawObject) -> Option<Value> {
    let mut output = decode_field(fields, &["tool_response"])?;
    // The diff of the files that a command changed is not output.
    output.as_object_mut().and_then(|members| members.remove("bashEditDiff"));
    Some(output)
}

/// No field has the exit status. The error of a failed command starts with it, and it is 0 after a success, unless
/// the command is still running or Claude Code accepts another status from it, as it does from `grep`.
fn parse_outcome(fields: &RawObject) -> CallOutcome {
    if let Some(error) = fields.get_string(&["error"]) {
        let status = error.strip_prefix("Exit code ").and_then(|rest| rest.lines().next()?.parse().ok());
        return CallOutcome::new(status, true);
    }
    let response = fields.get_object(&["tool_response"]);
    let is_interrupted = response.is_true(&["interrupted"]);
    let has_status_zero = response.has_key("stdout")
        && !is_interrupted
        && response.get_raw(&["backgroundTaskId", "returnCodeInterpretation"]).is_none();
    CallOutcome::new(has_status_zero.then_some(0), is_interrupted)
}

pub fn iter_files_changed_by_shell<'a>(fields: &RawObject<'a>) -> impl Iterator<Item = Cow<'a, str>> {
    let diff = fields.get_object(&["tool_response"]).get_object(&["bashEditDiff"]);
    diff.get_array(&["changedFiles"]).into_iter().filter_map(json::decode_string)
}

pub fn build_reply(event: Event, response: &HookResponse) -> ReplyBuilder {
    let event_reply =
        |name| ReplyBuilder::default().with_string("hookEventName", response.text.as_ref().and(Some(name)));
    let output = match event {
        Event::After => event_reply("PostToolUse")
            .with_string("additionalContext", response.text.as_deref())
            .with_value("updatedToolOutput", response.replacement.as_ref()),
        Event::AfterFailure => {
            event_reply("PostToolUseFailure").with_string("additionalContext", response.text.as_deref())
        }
        Event::BeforeSkill => add_permission_fields(event_reply("PreSkillShellCommand"), response),
        Event::Before | Event::BeforeExecution => add_permission_fields(event_reply("PreToolUse"), response),
    };
    ReplyBuilder::default()
        .with_object("hookSpecificOutput", output)
        .with_string("systemMessage", response.notice.as_deref())
}

pub fn add_permission_fields(reply: ReplyBuilder, response: &HookResponse) -> ReplyBuilder {
    reply
        .with_string("permissionDecision", response.get_decision_name())
        .with_string("permissionDecisionReason", response.text.as_deref())
}
