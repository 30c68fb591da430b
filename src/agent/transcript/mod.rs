//! Extracts tool calls from the agents' transcripts, which are JSON Lines. Each call becomes the payload that its agent
//! would have sent to the hook, so the adapters decode its tool.

mod claude;
mod codex;
mod copilot;
mod gemini;
mod opencode;

use std::sync::LazyLock;
use std::time::SystemTime;

pub use opencode::EXPORT_QUERY as OPENCODE_EXPORT_QUERY;
use regex::bytes::Regex;
use serde_json::Value;

use super::adapter::Agent;
use super::json::RawObject;

/// The subdirectories of each agent's user directory that hold transcripts. OpenCode has a database instead.
pub static TRANSCRIPT_DIRECTORIES: [(&Agent, &str); 5] = [
    (&super::claude::AGENT, "projects"),
    (&super::codex::AGENT, "sessions"),
    (&super::codex::AGENT, "archived_sessions"),
    (&super::gemini::AGENT, "tmp"),
    (&super::copilot::AGENT, "session-state"),
];

const FORMATS: [TranscriptFormat; 5] =
    [claude::FORMAT, codex::FORMAT, gemini::FORMAT, copilot::FORMAT, opencode::FORMAT];

/// Matches a row that may hold a call or a working directory. No other row is parsed.
static RELEVANT_ROW: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let literals = FORMATS.iter().flat_map(|format| format.literals);
    Regex::new(&Vec::from_iter(literals.map(|literal| regex::escape(literal))).join("|")).ok()
});

/// Matches any row of a known format. Gemini's header and updates are the only rows without a `type`.
static KNOWN_ROW: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#""type"|"sessionId"|"\$[a-z]"#).ok());

struct TranscriptFormat {
    /// Every row that `parse_row` needs contains one of these.
    literals: &'static [&'static str],
    /// Returns `None` if the row, whose `type` is the second argument, is not one that this format describes.
    parse_row: fn(&RawObject, &str, &mut TranscriptParser) -> Option<()>,
}

pub struct RecordedCall {
    pub agent: &'static Agent,
    pub id: Option<String>,
    pub time: Option<SystemTime>,
    /// The directory in which a Claude Code session started, which it gives hooks as `CLAUDE_PROJECT_DIR`.
    pub project_directory: Option<String>,
    /// The input for `Payload::parse`.
    pub payload: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowError {
    /// The row is not a complete JSON object.
    Malformed,
    /// The row has no known format, or has a call without the expected fields.
    Unknown,
}

/// Parses the rows of one transcript, in order. The format is detected for each row.
pub struct TranscriptParser {
    /// The directory of the session, for the formats that do not repeat it on each row.
    cwd: Option<String>,
    project_directory: Option<String>,
    calls: Vec<RecordedCall>,
    /// The id and the calls of a message that a later row may replace.
    pending_message: Option<(String, Vec<RecordedCall>)>,
    /// Clones, because threads that share a `Regex` contend for its cache.
    relevant_row: Option<Regex>,
    known_row: Option<Regex>,
}

impl TranscriptParser {
    /// `cwd` applies until a row names a directory.
    pub fn new(cwd: Option<String>) -> Self {
        Self {
            cwd,
            project_directory: None,
            calls: Vec::new(),
            pending_message: None,
            relevant_row: RELEVANT_ROW.clone(),
            known_row: KNOWN_ROW.clone(),
        }
    }

    /// Whether `row`, or the start of one, has a literal that every row with a call has.
    pub fn is_relevant(&self, row: &[u8]) -> bool {
        self.relevant_row.as_ref().is_none_or(|pattern| pattern.is_match(row))
    }

    pub fn parse_row(&mut self, row: &[u8]) -> Result<(), RowError> {
        let row = row.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(row).trim_ascii();
        match row {
            [] => Ok(()),
            [b'{', .., b'}'] if self.is_relevant(row) => {
                let text = encoding_rs::UTF_8.decode_without_bom_handling(row).0;
                let fields = RawObject::parse(&text);
                let Some(row_type) = fields.get_string(&["type"]) else {
                    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
                    return if is_json { self.check_format(row) } else { Err(RowError::Malformed) };
                };
                let mut formats = FORMATS.iter();
                formats
                    .find_map(|format| (format.parse_row)(&fields, &row_type, self))
                    .ok_or(RowError::Unknown)
            }
            [b'{', .., b'}'] => self.check_format(row),
            _ => Err(RowError::Malformed),
        }
    }

    fn check_format(&self, row: &[u8]) -> Result<(), RowError> {
        let is_known = self.known_row.as_ref().is_none_or(|pattern| pattern.is_match(row));
        is_known.then_some(()).ok_or(RowError::Unknown)
    }

    /// Completes the pending message. Call it after the last row.
    pub fn flush_message(&mut self) {
        self.calls.extend(self.pending_message.take().into_iter().flat_map(|(_, calls)| calls));
    }

    /// Removes and yields the calls that are complete.
    pub fn drain_calls(&mut self) -> impl Iterator<Item = RecordedCall> {
        self.calls.drain(..)
    }
}

impl RecordedCall {
    /// Takes the time from the `timestamp` of `row`.
    fn new(agent: &'static Agent, row: &RawObject, id: Option<impl Into<String>>, payload: String) -> Self {
        let time = row.get_string(&["timestamp"]).and_then(|text| humantime::parse_rfc3339_weak(&text).ok());
        Self { agent, id: id.map(Into::into), time, project_directory: None, payload }
    }
}

/// Returns a payload with the fields that `ToolRequest::from_common_fields` reads. `input` is JSON text.
fn format_payload(cwd: Option<&str>, tool_name: &str, input: &str) -> String {
    let (cwd, name) = (Value::from(cwd), Value::from(tool_name));
    format!(r#"{{"hook_event_name":"PreToolUse","cwd":{cwd},"tool_name":{name},"tool_input":{input}}}"#)
}
