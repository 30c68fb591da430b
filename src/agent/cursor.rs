//! Cursor. It ignores an "ask" at `preToolUse` and runs the call.

use serde_json::Value;

use super::adapter::{Agent, AgentSetup, Event, SettingsFormat};
use super::json::{self, RawObject};
use super::reply::{HookResponse, ReplyBuilder};
use super::request::{ToolName, ToolRequest, unwrap_json_string};
use super::result::ReplaceableOutput;
use crate::model::outcome::CallOutcome;

pub static AGENT: Agent = Agent {
    name: "cursor",
    title: "Cursor",
    setup: AgentSetup {
        program: "cursor",
        template: include_str!("../../hooks/cursor.json"),
        format: SettingsFormat::Json,
        project_file: ".cursor/hooks.json",
        user_directory: ".cursor",
        directory_variable: None,
        user_file: "hooks.json",
        manual_step: None,
        probe_payload: include_str!("../../fixtures/agents/cursor-vault-write-denied.json"),
    },
    prompt_events: &[Event::BeforeExecution],
    matches_payload: |fields| fields.has_key("cursor_version") || fields.has_key("generation_id"),
    parse_event,
    parse_request,
    decode_output,
    parse_outcome,
    replaceable_output: ReplaceableOutput::Mcp,
    build_reply,
    // Some versions treat empty output as a hook failure, and "allow" would skip the user's prompt.
    empty_reply: Some("{}"),
};

fn parse_event(fields: &RawObject) -> Option<Event> {
    match &*fields.get_string(&["hook_event_name"])? {
        "preToolUse" | "PreToolUse" | "beforeReadFile" => Some(Event::Before),
        "beforeShellExecution" | "beforeMCPExecution" => Some(Event::BeforeExecution),
        "postToolUse" | "PostToolUse" | "afterFileEdit" => Some(Event::After),
        // Cursor also raises this event for a call that was denied, and so never ran.
        "postToolUseFailure" | "PostToolUseFailure" => {
            let is_denied =
                fields.get_string(&["failure_type"]).is_some_and(|kind| kind == "permission_denied");
            (!is_denied).then_some(Event::AfterFailure)
        }
        _ => None,
    }
}

fn parse_request<'a>(fields: &RawObject<'a>) -> Option<ToolRequest<'a>> {
    // Three events have no tool input object: their only argument, `key`, is a top-level field.
    let from_top_level_field = |tool: &'static str, key| {
        let input =
            ReplyBuilder::default().with_string(key, fields.get_string(&[key]).as_deref()).into_json()?;
        Some(ToolRequest {
            name: ToolName::BuiltIn(tool.into()),
            input: input.into(),
            cwd: fields.get_string(&["cwd"]),
        })
    };
    let request = match &*fields.get_string(&["hook_event_name"])? {
        "beforeShellExecution" => from_top_level_field("Shell", "command"),
        "beforeReadFile" => from_top_level_field("Read", "file_path"),
        "afterFileEdit" => from_top_level_field("Edit", "file_path"),
        "beforeMCPExecution" => ToolRequest::from_common_fields(fields, |name| Some(ToolName::mcp("", name))),
        _ => ToolRequest::from_common_fields(fields, |name| {
            Some(ToolName::mcp("", name.strip_prefix("MCP:")?))
        }),
    }?;
    let get_workspace_root = || json::decode_string(fields.get_array(&["workspace_roots"]).first()?);
    Some(ToolRequest {
        cwd: request.cwd.filter(|cwd| !cwd.is_empty()).or_else(get_workspace_root),
        ..request
    })
}

/// `tool_output` is JSON in a string. A replacement must be an object, so any other value becomes an MCP result.
fn decode_output(fields: &RawObject) -> Option<Value> {
    let text = unwrap_json_string(fields.get_raw(&["tool_output"])?);
    let object = serde_json::from_str(&text).ok().filter(Value::is_object);
    Some(object.unwrap_or_else(|| serde_json::json!({"content": [{"type": "text", "text": text}]})))
}

fn parse_outcome(fields: &RawObject) -> CallOutcome {
    let text = fields.get_raw(&["tool_output"]).map(unwrap_json_string).unwrap_or_default();
    let output = RawObject::parse(&text);
    CallOutcome::new(output.get_integer(&["exitCode"]), output.is_true(&["isError"]))
}

fn build_reply(event: Event, response: &HookResponse) -> ReplyBuilder {
    match event {
        Event::After => ReplyBuilder::default()
            .with_string("additional_context", response.text.as_deref())
            .with_value("updated_mcp_tool_output", response.replacement.as_ref()),
        Event::AfterFailure => ReplyBuilder::default(),
        _ => ReplyBuilder::default()
            .with_string("permission", response.get_decision_name())
            .with_string("user_message", response.join_text_and_notice().as_deref())
            .with_string("agent_message", response.text.as_deref()),
    }
}
