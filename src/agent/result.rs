//! The result of a tool call, as an agent reports it after the call.

use std::borrow::Cow;
use std::path::PathBuf;

use serde_json::Value;

use super::json::{self, RawObject};

/// The output of a shell command or an MCP tool.
pub struct ToolOutput<'a> {
    /// The output in the agent's own format.
    pub value: Value,
    /// Whether the agent accepts a replacement for `value`.
    pub is_replaceable: bool,
    /// The agent's working directory.
    pub cwd: PathBuf,
    pub(super) input: Cow<'a, str>,
}

impl ToolOutput<'_> {
    /// Decodes the input of the call that printed this output.
    pub fn decode_input(&self) -> Value {
        json::decode(&self.input).unwrap_or_default()
    }
}

/// The tools whose output an agent lets a hook replace.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ReplaceableOutput {
    ShellAndMcp,
    Mcp,
    None,
}

/// Decodes the first of `keys` in `fields`.
pub(super) fn decode_field(fields: &RawObject, keys: &[&str]) -> Option<Value> {
    json::decode(fields.get_raw(keys)?.get()).ok()
}

/// Returns the text of `output`, for an agent that accepts only text as a replacement.
pub(super) fn flatten_to_text(output: &Value) -> String {
    match output {
        Value::String(text) => text.clone(),
        Value::Array(parts) => Vec::from_iter(parts.iter().map(flatten_to_text)).join("\n"),
        // The base64 of an image or a sound is useless as text.
        _ if output.get("inlineData").is_some()
            || output.get("mimeType").and(output.get("data")).is_some() =>
        {
            "(binary content omitted)".into()
        }
        _ => {
            let has_content = |value: &&Value| value.as_array().is_none_or(|parts| !parts.is_empty());
            let content = ["text", "content"].into_iter().find_map(|key| output.get(key).filter(has_content));
            content.map_or_else(|| output.to_string(), flatten_to_text)
        }
    }
}
