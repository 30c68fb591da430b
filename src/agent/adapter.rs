//! The description of one agent: its protocol functions and its registration.

use serde_json::Value;

use super::json::RawObject;
use super::reply::{HookResponse, ReplyBuilder};
use super::request::ToolRequest;
use super::result::ReplaceableOutput;
use crate::model::outcome::CallOutcome;

pub struct Agent {
    /// The value of `--agent`.
    pub name: &'static str,
    pub title: &'static str,
    pub setup: AgentSetup,
    /// The events at which an "ask" reply is known to block the call until the user answers.
    pub prompt_events: &'static [Event],
    /// Whether a payload has the fields that identify this agent.
    pub(super) matches_payload: fn(&RawObject) -> bool,
    pub(super) parse_event: fn(&RawObject) -> Option<Event>,
    pub(super) parse_request: for<'a> fn(&RawObject<'a>) -> Option<ToolRequest<'a>>,
    /// Decodes the part of an `Event::After` payload that the model reads.
    pub(super) decode_output: fn(&RawObject) -> Option<Value>,
    pub(super) parse_outcome: fn(&RawObject) -> CallOutcome,
    pub(super) replaceable_output: ReplaceableOutput,
    pub(super) build_reply: fn(Event, &HookResponse) -> ReplyBuilder,
    /// The output for a reply without fields. `None` prints nothing.
    pub(super) empty_reply: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Before,
    /// Before a shell command inside a Claude Code skill.
    BeforeSkill,
    /// Cursor's own event for a shell command or an MCP tool.
    BeforeExecution,
    After,
    /// After a failed call, in the agents that have a separate event for it.
    AfterFailure,
}

impl Event {
    pub fn is_after_call(self) -> bool {
        matches!(self, Self::After | Self::AfterFailure)
    }
}

/// Where an agent is installed, and how the hook is registered with it.
pub struct AgentSetup {
    pub program: &'static str,
    /// The registration for project scope, which finds tagout through PATH.
    pub template: &'static str,
    pub format: SettingsFormat,
    pub project_file: &'static str,
    /// The agent's config directory, relative to the home directory.
    pub user_directory: &'static str,
    /// The environment variable that overrides `user_directory`, and the subpath to append to its value.
    pub directory_variable: Option<(&'static str, &'static str)>,
    /// The settings file, relative to `user_directory`.
    pub user_file: &'static str,
    /// A manual step that the user must perform after installation.
    pub manual_step: Option<&'static str>,
    /// A payload that a working hook denies. `doctor` sends it.
    pub probe_payload: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingsFormat {
    /// Entries under the `hooks` key of a JSON file that also holds other settings.
    Json,
    JsonWithComments,
    /// A JavaScript file that tagout owns entirely.
    Plugin,
}

impl PartialEq for Agent {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Agent {
    /// Returns the hook's standard output for `response`, if there is any.
    pub fn format_reply(&self, event: Event, response: &HookResponse) -> Option<String> {
        (self.build_reply)(event, response).into_json().or(self.empty_reply.map(String::from))
    }
}
