//! Gemini CLI's chats. A message is written again whenever one of its calls changes, and the last version applies.

use serde_json::{Value, json};

use super::{RecordedCall, TranscriptFormat, TranscriptParser};
use crate::agent::gemini::AGENT;
use crate::agent::json::RawObject;

pub const FORMAT: TranscriptFormat = TranscriptFormat { literals: &[r#""toolCalls""#], parse_row };

fn parse_row(row: &RawObject, row_type: &str, parser: &mut TranscriptParser) -> Option<()> {
    if row_type != "gemini" {
        return None;
    }
    let (message_id, records) = (row.get_string(&["id"]), row.get_array(&["toolCalls"]));
    if parser.pending_message.as_ref().map(|(id, _)| &**id) != message_id.as_deref() {
        parser.flush_message();
    }
    let parse_call = |record: &str| {
        let record = RawObject::parse(record);
        let payload = format_payload(&record, parser.cwd.as_deref())?;
        Some(RecordedCall::new(&AGENT, row, record.get_string(&["id"]), payload))
    };
    let calls = Vec::from_iter(records.iter().filter_map(|record| parse_call(record.get())));
    let is_complete = calls.len() == records.len();
    parser.pending_message = Some((message_id.unwrap_or_default().into_owned(), calls));
    is_complete.then_some(())
}

fn format_payload(record: &RawObject, cwd: Option<&str>) -> Option<String> {
    let (name, input) = (Value::from(record.get_string(&["name"])?), record.get_raw(&["args"])?);
    let display_name = record.get_string(&["displayName"]).unwrap_or_default();
    let mcp_names = display_name.strip_suffix(" MCP Server)").and_then(|names| names.split_once(" ("));
    let context = mcp_names.map(|(tool, server)| json!({ "server_name": server, "tool_name": tool }));
    let (context, cwd) = (Value::from(context), Value::from(cwd));
    Some(format!(
        r#"{{"hook_event_name":"BeforeTool","cwd":{cwd},"mcp_context":{context},"tool_name":{name},"tool_input":{input}}}"#
    ))
}
