//! Copilot CLI's events: `tool.execution_start` is a call, and `session` events give the working directory.

use std::borrow::Cow;

use super::{RecordedCall, TranscriptFormat, TranscriptParser, format_payload};
use crate::agent::copilot::AGENT;
use crate::agent::json::RawObject;

pub const FORMAT: TranscriptFormat = TranscriptFormat {
    literals: &[
        r#""tool.execution_start""#,
        r#""session.start""#,
        r#""session.resume""#,
        r#""session.context_changed""#,
    ],
    parse_row,
};

fn parse_row(row: &RawObject, row_type: &str, parser: &mut TranscriptParser) -> Option<()> {
    let data = RawObject::parse(row.get_raw(&["data"])?.get());
    let cwd = match row_type {
        "session.start" | "session.resume" => data.get_object(&["context"]).get_string(&["cwd"]),
        "session.context_changed" => data.get_string(&["cwd"]),
        "tool.execution_start" => {
            let input = data.get_raw(&["arguments"]).map_or("{}", |input| input.get());
            let payload = format_payload(parser.cwd.as_deref(), &data.get_string(&["toolName"])?, input);
            parser.calls.push(RecordedCall::new(&AGENT, row, data.get_string(&["toolCallId"]), payload));
            None
        }
        _ => None,
    };
    parser.cwd = cwd.map(Cow::into_owned).or(parser.cwd.take());
    Some(())
}
