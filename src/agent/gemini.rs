//! Gemini CLI. It ignores a "deny" in Claude Code's reply format and runs the call.

use super::adapter::{Agent, AgentSetup, Event, SettingsFormat};
use super::json::RawObject;
use super::reply::{HookResponse, ReplyBuilder};
use super::request::{ToolName, ToolRequest};
use super::result::{ReplaceableOutput, decode_field};
use crate::model::outcome::CallOutcome;
use crate::model::verdict::Decision;

pub static AGENT: Agent = Agent {
    name: "gemini",
    title: "Gemini CLI",
    setup: AgentSetup {
        program: "gemini",
        template: include_str!("../../hooks/gemini.json"),
        format: SettingsFormat::JsonWithComments,
        project_file: ".gemini/settings.json",
        user_directory: ".gemini",
        directory_variable: Some(("GEMINI_CLI_HOME", ".gemini")),
        user_file: "settings.json",
        manual_step: Some(
            "trust the project's folder in Gemini CLI, which runs hooks only in trusted folders",
        ),
        probe_payload: include_str!("../../fixtures/agents/gemini-vault-write-denied.json"),
    },
    prompt_events: &[Event::Before],
    matches_payload: |fields| parse_event(fields).is_some(),
    parse_event,
    parse_request,
    decode_output: |fields| decode_field(&fields.get_object(&["tool_response"]), &["llmContent"]),
    parse_outcome,
    replaceable_output: ReplaceableOutput::ShellAndMcp,
    build_reply,
    empty_reply: None,
};

fn parse_event(fields: &RawObject) -> Option<Event> {
    match &*fields.get_string(&["hook_event_name"])? {
        "BeforeTool" => Some(Event::Before),
        "AfterTool" => Some(Event::After),
        _ => None,
    }
}

fn parse_request<'a>(fields: &RawObject<'a>) -> Option<ToolRequest<'a>> {
    let context = fields.get_object(&["mcp_context"]);
    ToolRequest::from_common_fields(fields, |name| {
        match (context.get_string(&["server_name"]), context.get_string(&["tool_name"])) {
            (Some(server), Some(tool)) => Some(ToolName::mcp(&server, &tool)),
            _ => Some(ToolName::mcp("", name.strip_prefix("mcp_")?)),
        }
    })
}

/// The result of a command that has ended has a trailer of labelled lines. `Exit Code` is omitted if it is 0.
fn parse_outcome(fields: &RawObject) -> CallOutcome {
    const TRAILER_LABELS: [&str; 4] = ["Exit Code", "Signal", "Background PIDs", "Process Group PGID"];
    let response = fields.get_object(&["tool_response"]);
    let text = response.get_string(&["llmContent"]).unwrap_or_default();
    let lines = text.trim_end_matches("</untrusted_context>").lines().rev();
    let trailer = Vec::from_iter(
        lines.map_while(|line| line.split_once(": ").filter(|(label, _)| TRAILER_LABELS.contains(label))),
    );
    let get_value = |expected| trailer.iter().find(|(label, _)| *label == expected).map(|(_, value)| *value);
    let has_failed = response.has_key("error") || get_value("Signal").is_some();
    let status = match get_value("Exit Code") {
        Some(status) => status.parse().ok(),
        None => (!trailer.is_empty() && !has_failed).then_some(0),
    };
    CallOutcome::new(status, has_failed)
}

fn build_reply(event: Event, response: &HookResponse) -> ReplyBuilder {
    let (reply, text, notice) =
        (ReplyBuilder::default(), response.text.as_deref(), response.notice.as_deref());
    if let Some(reason) = response.format_replacement_as_reason() {
        return reply
            .with_string("decision", Some("deny"))
            .with_string("reason", Some(&reason))
            .with_string("systemMessage", notice);
    }
    match response.decision {
        // The prompt shows `systemMessage`, and the model reads `reason`.
        Decision::Ask => reply
            .with_string("decision", response.get_decision_name())
            .with_string("reason", text)
            .with_string("systemMessage", response.join_text_and_notice().as_deref()),
        Decision::Deny => reply
            .with_string("decision", response.get_decision_name())
            .with_string("reason", text)
            .with_string("systemMessage", notice),
        _ if event == Event::After => {
            let output = ReplyBuilder::default().with_string("hookEventName", text.and(Some("AfterTool")));
            reply
                .with_object("hookSpecificOutput", output.with_string("additionalContext", text))
                .with_string("systemMessage", notice)
        }
        // Gemini CLI prompts the user even after an "allow", so none is sent.
        Decision::Allow | Decision::NoOpinion => reply.with_string("systemMessage", notice),
    }
}
