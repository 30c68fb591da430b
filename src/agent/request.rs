//! The agent-specific form of a tool call, before its input is decoded.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::json::{self, RawObject};

/// A tool call with the agent's own tool name and undecoded input.
pub(super) struct ToolRequest<'a> {
    pub name: ToolName<'a>,
    /// A JSON object, or the text of a patch.
    pub input: Cow<'a, str>,
    /// `None` means the working directory of the hook process.
    pub cwd: Option<Cow<'a, str>>,
}

pub(super) enum ToolName<'a> {
    BuiltIn(Cow<'a, str>),
    Mcp { server: String, tool: String },
}

impl<'a> ToolRequest<'a> {
    /// Parses the payload fields that most agents share. `parse_mcp_name` returns `None` for a built-in tool.
    pub fn from_common_fields(
        fields: &RawObject<'a>,
        parse_mcp_name: impl FnOnce(&str) -> Option<ToolName<'a>>,
    ) -> Option<Self> {
        let name = fields.get_string(&["tool_name", "toolName"])?;
        Some(Self {
            name: parse_mcp_name(&name).unwrap_or(ToolName::BuiltIn(name)),
            input: fields.get_raw(&["tool_input", "toolArgs"]).map(unwrap_json_string).unwrap_or_default(),
            cwd: fields.get_string(&["cwd"]),
        })
    }
}

impl ToolName<'_> {
    pub fn mcp(server: &str, tool: &str) -> Self {
        Self::Mcp { server: server.into(), tool: tool.into() }
    }
}

/// Returns the JSON text of `input`. Some agents send it encoded as a string.
pub(super) fn unwrap_json_string(input: &RawValue) -> Cow<'_, str> {
    let quoted = input.get().starts_with('"').then(|| json::decode_string(input)).flatten();
    quoted.unwrap_or(input.get().into())
}
