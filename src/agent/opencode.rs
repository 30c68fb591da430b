//! OpenCode. It has no command hooks, so the plugin in hooks/opencode.js sends its callback arguments as the
//! payload and enforces the reply.

use super::adapter::{Agent, AgentSetup, Event, SettingsFormat};
use super::claude;
use super::json::RawObject;
use super::request::{ToolName, ToolRequest};
use super::result::{ReplaceableOutput, decode_field};
use crate::model::outcome::CallOutcome;

pub static AGENT: Agent = Agent {
    name: "opencode",
    title: "OpenCode",
    setup: AgentSetup {
        program: "opencode",
        template: include_str!("../../hooks/opencode.js"),
        format: SettingsFormat::Plugin,
        project_file: ".opencode/plugins/tagout.js",
        user_directory: ".config/opencode",
        directory_variable: Some(("XDG_CONFIG_HOME", "opencode")),
        user_file: "plugins/tagout.js",
        manual_step: None,
        probe_payload: include_str!("../../fixtures/agents/opencode-vault-write-denied.json"),
    },
    prompt_events: &[],
    matches_payload: |fields| fields.has_key("directory") && fields.has_key("input"),
    parse_event,
    parse_request,
    decode_output: |fields| decode_field(fields, &["output"]),
    parse_outcome,
    replaceable_output: ReplaceableOutput::ShellAndMcp,
    build_reply: claude::build_reply,
    empty_reply: None,
};

/// The tool's arguments are in `output` before it runs, and in `input` afterwards.
fn parse_event(fields: &RawObject) -> Option<Event> {
    fields
        .has_key("input")
        .then(|| if fields.get_object(&["input"]).has_key("args") { Event::After } else { Event::Before })
}

fn parse_outcome(fields: &RawObject) -> CallOutcome {
    let output = fields.get_object(&["output"]);
    CallOutcome::new(output.get_object(&["metadata"]).get_integer(&["exit"]), output.is_true(&["isError"]))
}

fn parse_request<'a>(fields: &RawObject<'a>) -> Option<ToolRequest<'a>> {
    let input = fields.get_object(&["input"]);
    let name = input.get_string(&["tool"])?;
    let arguments = input.get_raw(&["args"]).or_else(|| fields.get_object(&["output"]).get_raw(&["args"]))?;
    let is_mcp = name.contains('_') && name != "apply_patch";
    Some(ToolRequest {
        name: if is_mcp { ToolName::mcp("", &name) } else { ToolName::BuiltIn(name) },
        input: arguments.get().into(),
        cwd: fields.get_string(&["directory"]),
    })
}
