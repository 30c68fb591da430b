//! Claude Code's transcripts: an `assistant` row has a `tool_use` block for each call.

use super::{RecordedCall, TranscriptFormat, TranscriptParser, format_payload};
use crate::agent::claude::AGENT;
use crate::agent::json::RawObject;

pub const FORMAT: TranscriptFormat = TranscriptFormat { literals: &[r#""tool_use""#], parse_row };

fn parse_row(row: &RawObject, row_type: &str, parser: &mut TranscriptParser) -> Option<()> {
    if row_type != "assistant" {
        // Other rows, such as progress reports and request records, only repeat calls.
        return (row_type == "user" || row.has_key("sessionId")).then_some(());
    }
    let cwd = row.get_string(&["cwd"]);
    // No call precedes the first one, so the agent has not changed its directory yet.
    parser.project_directory = parser.project_directory.take().or_else(|| cwd.as_deref().map(String::from));
    let mut result = row.has_key("message").then_some(());
    for block in row.get_object(&["message"]).get_array(&["content"]) {
        let block = RawObject::parse(block.get());
        if block.get_string(&["type"]).as_deref() != Some("tool_use") {
            continue;
        }
        let Some((name, input)) = block.get_string(&["name"]).zip(block.get_raw(&["input"])) else {
            result = None;
            continue;
        };
        let payload = format_payload(cwd.as_deref(), &name, input.get());
        parser.calls.push(RecordedCall {
            project_directory: parser.project_directory.clone(),
            ..RecordedCall::new(&AGENT, row, block.get_string(&["id"]), payload)
        });
    }
    result
}
