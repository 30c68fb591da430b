//! The hook's response, and a builder for its JSON encoding.

use serde_json::Value;

use super::result::flatten_to_text;
use crate::model::verdict::Decision;

/// The hook's result, independent of any agent's reply format.
#[derive(Debug, Default)]
pub struct HookResponse {
    pub decision: Decision,
    /// The reason for the decision or, after a tool has run, feedback for the model.
    pub text: Option<String>,
    /// A message that is shown to the user regardless of the decision.
    pub notice: Option<String>,
    /// The new `ToolOutput::value`, which the model reads instead of the tool's output.
    pub replacement: Option<Value>,
}

impl HookResponse {
    pub fn new(decision: Decision, reason: String) -> Self {
        Self { decision, text: Some(reason), ..Self::default() }
    }

    /// Returns the decision's name in most agents' protocols.
    pub(super) fn get_decision_name(&self) -> Option<&'static str> {
        match self.decision {
            Decision::Allow => Some("allow"),
            Decision::NoOpinion => None,
            Decision::Ask => Some("ask"),
            Decision::Deny => Some("deny"),
        }
    }

    /// Joins `text` and `replacement`, for an agent that replaces a result with the reason of a blocking reply.
    pub(super) fn format_replacement_as_reason(&self) -> Option<String> {
        let output = flatten_to_text(self.replacement.as_ref()?);
        let text = self.text.as_deref().unwrap_or_default();
        Some(format!("{text}\nThe call was not blocked: it ran, and this is its output.\n\n{output}"))
    }

    /// Joins `text` and `notice`, for an agent that has only one field for user messages.
    pub(super) fn join_text_and_notice(&self) -> Option<String> {
        let parts: Vec<&str> = [&self.text, &self.notice].into_iter().filter_map(Option::as_deref).collect();
        (!parts.is_empty()).then(|| parts.join("\n"))
    }
}

/// A JSON object builder that omits `None` values and empty objects.
#[derive(Default)]
pub struct ReplyBuilder {
    members: String,
}

impl ReplyBuilder {
    pub(super) fn with_string(self, key: &str, value: Option<&str>) -> Self {
        self.with_member(key, value.and_then(|value| serde_json::to_string(value).ok()))
    }

    pub(super) fn with_value(self, key: &str, value: Option<&Value>) -> Self {
        self.with_member(key, value.map(Value::to_string))
    }

    pub(super) fn with_object(self, key: &str, value: Self) -> Self {
        self.with_member(key, value.into_json())
    }

    fn with_member(mut self, key: &str, json: Option<String>) -> Self {
        if let Some(json) = json {
            let comma = if self.members.is_empty() { "" } else { "," };
            self.members.extend([comma, "\"", key, "\":", &json]);
        }
        self
    }

    pub(super) fn into_json(self) -> Option<String> {
        (!self.members.is_empty()).then(|| ["{", &self.members, "}"].concat())
    }
}
