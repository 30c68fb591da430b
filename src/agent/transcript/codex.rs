//! Codex's rollouts. They name tools as the model does, so shell calls are translated to the hook's `Bash`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::json;

use super::{RecordedCall, TranscriptFormat, TranscriptParser, format_payload};
use crate::agent::codex::AGENT;
use crate::agent::json::{RawObject, decode_string};

pub const FORMAT: TranscriptFormat = TranscriptFormat {
    literals: &[
        r#""function_call""#,
        r#""custom_tool_call""#,
        r#""local_shell_call""#,
        r#""session_meta""#,
        r#""turn_context""#,
        r#""exec-"#,
    ],
    parse_row,
};

/// The tool that runs JavaScript in code mode. The calls that the script makes are recorded only as events.
const SCRIPT_TOOL: &str = "exec";
const SCRIPT_CALL_ID_PREFIX: &str = "exec-";

/// A tool's name and its input as JSON text.
type NamedInput<'a> = (Cow<'a, str>, Cow<'a, str>);

fn parse_row(row: &RawObject, row_type: &str, parser: &mut TranscriptParser) -> Option<()> {
    let item = RawObject::parse(row.get_raw(&["payload"])?.get());
    let (id, (name, input)) = match row_type {
        "session_meta" | "turn_context" => {
            parser.cwd = item.get_string(&["cwd"]).map(Cow::into_owned).or(parser.cwd.take());
            return Some(());
        }
        "response_item" => {
            let call = match &*item.get_string(&["type"])? {
                "function_call" => parse_function_call(&item)?,
                "local_shell_call" => parse_shell_call(&item.get_object(&["action"]))?,
                "custom_tool_call" if item.get_string(&["name"])? != SCRIPT_TOOL => {
                    (item.get_string(&["name"])?, item.get_raw(&["input"])?.get().into())
                }
                _ => return Some(()),
            };
            (item.get_string(&["call_id"]), call)
        }
        "event_msg" => {
            let event = item.get_object(&["item"]);
            let id = event.get_string(&["id"]).filter(|id| id.starts_with(SCRIPT_CALL_ID_PREFIX));
            let (Some(id), Some(call)) = (id, parse_script_call(&event)) else { return Some(()) };
            (Some(id), call)
        }
        _ => return Some(()),
    };
    let payload = format_payload(parser.cwd.as_deref(), &name, &input);
    parser.calls.push(RecordedCall::new(&AGENT, row, id, payload));
    Some(())
}

fn parse_function_call<'a>(item: &RawObject<'a>) -> Option<NamedInput<'a>> {
    let (name, arguments) = (item.get_string(&["name"])?, item.get_raw(&["arguments"])?);
    match (item.get_string(&["namespace"]), &*name) {
        (Some(namespace), _) if namespace.starts_with("mcp__") => {
            Some((format!("{}__{name}", namespace.trim_end_matches("__")).into(), arguments.get().into()))
        }
        (_, "exec_command" | "shell_command" | "shell" | "container.exec") => {
            parse_shell_call(&RawObject::parse(&decode_string(arguments)?))
        }
        _ => Some((name, arguments.get().into())),
    }
}

fn parse_script_call<'a>(event: &RawObject<'a>) -> Option<NamedInput<'a>> {
    match &*event.get_string(&["type"])? {
        "CommandExecution" => parse_shell_call(event),
        "McpToolCall" => {
            let name = format!("mcp__{}__{}", event.get_string(&["server"])?, event.get_string(&["tool"])?);
            Some((name.into(), event.get_raw(&["arguments"]).map_or("{}", |input| input.get()).into()))
        }
        "FileChange" => {
            let changes = BTreeMap::<String, FileChange>::deserialize(event.get_raw(&["changes"])?).ok()?;
            let patch = String::from_iter(changes.iter().map(|(path, change)| change.format_patch(path)));
            Some(("apply_patch".into(), json!({ "command": patch }).to_string().into()))
        }
        _ => None,
    }
}

/// The command in `fields` is shell text or an argv, and the directory is a path or a `file:` URL.
fn parse_shell_call(fields: &RawObject) -> Option<NamedInput<'static>> {
    let command = match Vec::<String>::deserialize(fields.get_raw(&["cmd", "command"])?).as_deref() {
        Ok([shell, flag, script]) if shell.ends_with("sh") && matches!(&**flag, "-c" | "-lc") => {
            script.clone()
        }
        Ok(argv) => shlex::try_join(argv.iter().map(String::as_str)).ok()?,
        Err(_) => fields.get_string(&["cmd", "command"])?.into_owned(),
    };
    let directory = fields.get_string(&["workdir", "working_directory", "cwd"]);
    let directory = directory.as_deref().map(|text| {
        text.strip_prefix("file://").map_or(text.into(), |path| percent_decode_str(path).decode_utf8_lossy())
    });
    Some(("Bash".into(), json!({ "command": command, "workdir": directory }).to_string().into()))
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum FileChange {
    Add { content: String },
    Update { unified_diff: String, move_path: Option<String> },
    Delete {},
}

impl FileChange {
    /// Returns the section of a patch that makes this change to `path`.
    fn format_patch(&self, path: &str) -> String {
        match self {
            Self::Add { content } => content
                .lines()
                .fold(format!("*** Add File: {path}\n"), |patch, line| patch + "+" + line + "\n"),
            Self::Update { unified_diff, move_path } => {
                let move_line = move_path.as_ref().map(|path| format!("*** Move to: {path}\n"));
                format!("*** Update File: {path}\n{}{unified_diff}\n", move_line.unwrap_or_default())
            }
            Self::Delete {} => format!("*** Delete File: {path}\n"),
        }
    }
}
