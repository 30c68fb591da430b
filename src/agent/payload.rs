//! Decodes an agent's hook payload into a `ToolCall`.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use super::adapter::{Agent, Event};
use super::json::{self, RawObject};
use super::registry::AGENTS;
use super::request::{ToolName, ToolRequest, unwrap_json_string};
use super::result::{ReplaceableOutput, ToolOutput, decode_field};
use super::{claude, patch, tools};
use crate::model::call::{ChangeKind, Task, Tool, ToolCall};
use crate::model::outcome::CallOutcome;
use crate::util::limits::Limit;

pub struct Payload<'a> {
    pub agent: &'static Agent,
    pub event: Event,
    fields: RawObject<'a>,
}

/// A call to a tool that tagout checks.
pub struct DecodedCall<'a> {
    pub call: ToolCall<'a>,
    /// The agent's working directory. Set only if the tool's input overrides it in `call.cwd`.
    pub session_directory: Option<PathBuf>,
    /// The description of the call that the model wrote.
    pub description: Option<Cow<'a, str>>,
}

impl<'a> Payload<'a> {
    /// Returns `None` unless `text` is a tool event. Agents run each other's registrations, so the payload's
    /// fields identify the agent, and `registered_for` is only the fallback.
    pub fn parse(text: &'a str, registered_for: Option<&'static Agent>) -> Option<Self> {
        let fields = RawObject::parse(text);
        let agent = detect_agent(&fields, registered_for);
        Some(Self { agent, event: (agent.parse_event)(&fields)?, fields })
    }

    /// Returns the agent and event of a payload from its `prefix`, for a payload that cannot be fully parsed.
    pub fn detect_origin(prefix: &str, registered_for: Option<&'static Agent>) -> (&'static Agent, Event) {
        let fields = RawObject::parse_prefix(prefix);
        let agent = detect_agent(&fields, registered_for);
        (agent, (agent.parse_event)(&fields).unwrap_or(Event::Before))
    }

    /// Passes the decoded call to `callback`. Returns `Ok(None)` for a tool that tagout does not check.
    pub fn with_call<T>(&self, callback: impl FnOnce(DecodedCall) -> T) -> Result<Option<T>, Limit> {
        let Some(ToolRequest { name, input: text, cwd }) = (self.agent.parse_request)(&self.fields) else {
            return Ok(None);
        };
        let input = RawObject::parse(&text);
        let tool = match name {
            ToolName::Mcp { server, tool } => {
                Some(Tool::Mcp { server, name: tool, input: json::decode(&text)? })
            }
            ToolName::BuiltIn(_) if text.trim_start().starts_with("***") => {
                Some(Tool::ChangeFiles(patch::parse_patch(&text)))
            }
            ToolName::BuiltIn(name) if matches!(&*name, "create_and_run_task" | "createAndRunTask") => {
                let definition = input
                    .get_raw(&["task"])
                    .map(|task| json::decode(&unwrap_json_string(task)))
                    .transpose()?;
                definition.map(|definition| Tool::RunTask(Task::Definition(definition)))
            }
            ToolName::BuiltIn(name) => tools::parse_built_in_tool(&name, &input),
        };
        Ok(tool.map(|tool| {
            let directory = tools::get_working_directory(&tool, &input);
            let session_directory = directory.is_some().then(|| join_absolute([cwd.clone(), None]));
            let call = ToolCall { cwd: join_absolute([cwd, directory]), tool };
            callback(DecodedCall {
                call,
                session_directory,
                description: input.get_string(tools::DESCRIPTION_KEYS),
            })
        }))
    }

    /// Returns an id that is equal for duplicate deliveries of one call. It includes the session, since tool
    /// ids are unique only per session. For agents that send no id, the timestamp is used.
    pub fn get_call_id(&self) -> Option<String> {
        let call =
            self.fields.get_raw(&["tool_use_id", "timestamp", "input"]).filter(|id| id.get().len() < 256)?;
        let scopes = ["session_id", "sessionId", "turn_id"].map(|key| self.fields.get_raw(&[key]));
        let parts: Vec<_> =
            scopes.into_iter().flatten().chain([call]).map(|id| id.get().trim_matches('"')).collect();
        Some(parts.join("/"))
    }

    pub fn get_session_id(&self) -> Option<Cow<'a, str>> {
        let id = self.fields.get_string(&["session_id", "sessionId", "conversation_id"]);
        id.or_else(|| self.fields.get_object(&["input"]).get_string(&["sessionID"]))
            .filter(|id| id.len() < 256)
    }

    /// Returns a hash that is equal before and after a call. For agents that send no id, it covers the tool's input.
    pub fn hash_call(&self) -> u64 {
        let id = self.fields.get_raw(&["tool_use_id"]);
        let id = id.or_else(|| self.fields.get_object(&["input"]).get_raw(&["callID"]));
        let mut hasher = DefaultHasher::new();
        self.get_session_id().hash(&mut hasher);
        match id {
            Some(id) => id.get().hash(&mut hasher),
            None => (self.agent.parse_request)(&self.fields).map(|request| request.input).hash(&mut hasher),
        }
        hasher.finish()
    }

    /// Returns how the completed call ended.
    pub fn parse_outcome(&self) -> CallOutcome {
        let outcome = (self.agent.parse_outcome)(&self.fields);
        CallOutcome::new(outcome.exit_status, outcome.has_failed || self.event == Event::AfterFailure)
    }

    /// Returns the output of the completed call, if its tool is a shell or an MCP tool.
    pub fn decode_output(&self) -> Option<ToolOutput<'a>> {
        let ToolRequest { name, input, cwd } = (self.agent.parse_request)(&self.fields)?;
        let is_mcp = match name {
            ToolName::Mcp { .. } => true,
            ToolName::BuiltIn(name) if tools::returns_shell_output(&name) => false,
            ToolName::BuiltIn(_) => return None,
        };
        let (value, is_replaceable) = match (self.event, self.agent.replaceable_output) {
            (Event::AfterFailure, _) => (decode_field(&self.fields, &["error", "error_message"])?, false),
            (_, replaceable) => (
                (self.agent.decode_output)(&self.fields)?,
                replaceable == ReplaceableOutput::ShellAndMcp
                    || replaceable == ReplaceableOutput::Mcp && is_mcp,
            ),
        };
        Some(ToolOutput { value, is_replaceable, cwd: join_absolute([cwd, None]), input })
    }

    /// Returns the files that the completed `call` wrote.
    pub fn get_written_files(&self, call: &ToolCall) -> Vec<PathBuf> {
        match &call.tool {
            Tool::ChangeFiles(changes) => {
                let written = changes.iter().filter(|change| !matches!(change.kind, ChangeKind::Delete));
                written.map(|change| call.cwd.join(&change.path)).collect()
            }
            _ => {
                claude::iter_files_changed_by_shell(&self.fields).map(|path| call.cwd.join(&*path)).collect()
            }
        }
    }
}

fn detect_agent(fields: &RawObject, registered_for: Option<&'static Agent>) -> &'static Agent {
    AGENTS
        .into_iter()
        .find(|agent| (agent.matches_payload)(fields))
        .or(registered_for)
        .unwrap_or(&claude::AGENT)
}

/// Joins `parts` into an absolute path. The process's cwd is queried only for a relative result, since that
/// directory may have been deleted.
#[expect(clippy::disallowed_methods, reason = "the working directory is part of the call")]
fn join_absolute(parts: [Option<Cow<str>>; 2]) -> PathBuf {
    let path: PathBuf = parts.iter().filter_map(Option::as_deref).collect();
    if path.is_absolute() {
        return path;
    }
    std::env::current_dir().unwrap_or_else(|_| "/".into()).join(path).components().collect()
}
