//! OpenCode's SQLite database, as the rows that `EXPORT_QUERY` prints.

use super::{RecordedCall, TranscriptFormat, TranscriptParser};
use crate::agent::json::RawObject;
use crate::agent::opencode::AGENT;

pub const FORMAT: TranscriptFormat = TranscriptFormat { literals: &[r#""opencode-call""#], parse_row };

/// Selects one JSON object for each call, with the plugin's payload in `request`. A row whose `data` is not JSON gives
/// a malformed row.
pub const EXPORT_QUERY: &str = r#"
SELECT CASE WHEN json_valid(data) THEN json_object(
  'type', 'opencode-call',
  'id', json_extract(data, '$.callID'),
  'timestamp', strftime('%Y-%m-%dT%H:%M:%fZ', part.time_created / 1000.0, 'unixepoch'),
  'request', json_object(
    'directory', session.directory,
    'input', json_object('tool', json_extract(data, '$.tool')),
    'output', json_object('args', json_extract(data, '$.state.input'))))
  ELSE 'malformed' END
FROM part LEFT JOIN session ON session.id = part.session_id
WHERE instr(data, '"tool"') AND CASE WHEN json_valid(data) THEN json_extract(data, '$.type') = 'tool' ELSE 1 END"#;

fn parse_row(row: &RawObject, row_type: &str, parser: &mut TranscriptParser) -> Option<()> {
    let payload = row.get_raw(&["request"]).filter(|_| row_type == "opencode-call")?.get().to_owned();
    parser.calls.push(RecordedCall::new(&AGENT, row, row.get_string(&["id"]), payload));
    Some(())
}
