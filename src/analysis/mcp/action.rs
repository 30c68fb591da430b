//! Classifies an MCP tool call whose action is in its input, such as `operation: "delete"`.

use serde_json::Value as Json;

use super::call::McpCall;
use crate::util::lists::mcp;
use crate::util::text::split_words;
use crate::util::wildcard::PatternSet;

/// Ordered by severity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InputAction {
    Read,
    /// Not known to read.
    Other,
    Destroy,
}

impl McpCall<'_> {
    /// Returns the most severe action that the input selects, or `None` if the tool's name alone decides.
    pub fn classify_input_action(&self) -> Option<InputAction> {
        self.classify_action_fields().max(self.has_writing_query().then_some(InputAction::Other))
    }

    fn classify_action_fields(&self) -> Option<InputAction> {
        // In `search_logs` or `list_audit_events`, an action is a filter.
        let is_filter = self.has_read_verb() && !self.has_field(mcp::URL_FIELDS);
        if is_filter || self.has_name_word(mcp::INPUT_DEVICE_WORDS) {
            return None;
        }
        let classify_field = |(name, value): (String, &Json)| match value {
            Json::Bool(true) if mcp::DESTROY_SWITCHES.matches(&name) => Some(InputAction::Destroy),
            Json::String(text) if mcp::ACTION_FIELDS.matches(&name) => {
                self.classify_action_value(&name, text)
            }
            // A wrapper of one program can take a subcommand where others take shell text.
            Json::String(text) if mcp::ARGV_FIELDS.matches(&name) => {
                mcp::DELETE_VERBS.matches(text).then_some(InputAction::Destroy)
            }
            _ => None,
        };
        let batches = self.get_values(None, mcp::BATCH_FIELDS).filter_map(Json::as_array).flatten();
        let batch_fields = batches.filter_map(Json::as_object).flatten();
        let batch_fields = batch_fields.map(|(key, value)| (split_words(key).join("_"), value));
        self.iter_fields().chain(batch_fields).filter_map(classify_field).max()
    }

    fn classify_action_value(&self, field_name: &str, value: &str) -> Option<InputAction> {
        // An action is an identifier. Text with spaces is a description.
        let words = if value.trim().contains(' ') { Vec::new() } else { split_words(value) };
        let (first, last) = words.first().zip(words.last())?;
        let has_verb = |list: PatternSet| list.matches(first) || list.matches(last);
        if mcp::DRY_RUN_ACTIONS.matches(&words.join("_")) {
            return Some(InputAction::Read);
        }
        if !mcp::LIST_VERBS.matches(first) && (has_verb(mcp::DELETE_VERBS) || has_verb(mcp::RELEASE_VERBS)) {
            return Some(InputAction::Destroy);
        }
        if super::call::is_read_name(&words) || mcp::READ_ACTIONS.matches(&words.join("_")) {
            let is_dispatcher =
                self.has_name_word(mcp::DISPATCHER_WORDS) && !self.has_name_word(mcp::MUTATING_VERBS);
            return is_dispatcher.then_some(InputAction::Read);
        }
        // A `method` can also be an algorithm.
        let is_verb = has_verb(mcp::MUTATING_VERBS) || has_verb(mcp::WRITING_ACTIONS);
        (is_verb || field_name != "method").then_some(InputAction::Other)
    }

    /// Whether the input has a stage of a MongoDB pipeline that writes its result to a collection.
    pub fn has_writing_stage(&self) -> bool {
        self.has_input_text(&|text| mcp::WRITING_STAGES.matches(text))
    }

    /// Whether the input has a MongoDB stage, a GraphQL operation or a Cypher clause that writes.
    fn has_writing_query(&self) -> bool {
        let is_mutation = |text: &&str| mcp::WRITING_QUERIES.matches(&text.trim_start().to_lowercase());
        self.has_writing_stage()
            || (self.has_name_word(mcp::QUERY_VERBS)
                && self.get_strings(None, mcp::QUERY_FIELDS).iter().any(is_mutation))
    }
}
