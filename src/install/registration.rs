//! Finds, adds and removes tagout's entries in an agent's settings file.

use std::path::Path;

use anyhow::{Result, ensure};
use jsonc_parser::ast::Value as Node;
use jsonc_parser::common::Range;
use serde_json::{Value, json};

use super::json_text::{JsonDocument, get_member, is_blank, list_children};
use crate::agent::{AgentSetup, SettingsFormat};

/// One registered command.
#[derive(Debug, PartialEq)]
pub struct HookEntry {
    pub command: String,
    event: String,
    matcher: Value,
    fields: Value,
}

impl HookEntry {
    pub fn runs_before_tools(&self) -> bool {
        ["pre", "before"].iter().any(|start| self.event.to_lowercase().starts_with(start))
    }
}

/// Returns the rest of a sentence that says what `registered` lacks, or `None` if it equals `expected`.
pub fn describe_difference(registered: &[HookEntry], expected: &[HookEntry]) -> Option<String> {
    if registered == expected {
        return None;
    }
    let missing = Vec::from_iter(expected.iter().filter(|entry| !registered.contains(entry)));
    if missing.is_empty() || missing.iter().any(|entry| entry.runs_before_tools()) {
        return Some("differs from the current registration, so calls may bypass the hook".into());
    }
    let describe_entry = |entry: &HookEntry| match entry.event.ends_with("Failure") {
        true => format!("`failed` records ({})", entry.event),
        false => format!("`ran` records and output redaction for all supported tools ({})", entry.event),
    };
    let additions = Vec::from_iter(missing.into_iter().map(describe_entry)).join(", and ");
    Some(format!("checks every call, but reinstalling would add {additions}"))
}

pub fn parse_settings(text: &str, format: SettingsFormat) -> Result<Value> {
    Ok(parse_document(text, format)?.root.into())
}

fn parse_document(text: &str, format: SettingsFormat) -> Result<JsonDocument<'_>> {
    JsonDocument::parse(text, format == SettingsFormat::JsonWithComments)
}

/// Returns tagout's entries in `text`, sorted by event name.
pub fn parse_entries(text: &str, format: SettingsFormat) -> Result<Vec<HookEntry>> {
    let parse_entry = |event: &str, group: &Value, fields: &Value| {
        let command = fields["command"].as_str().filter(|command| is_hook_command(command))?.into();
        Some(HookEntry {
            command,
            event: event.into(),
            matcher: group["matcher"].clone(),
            fields: fields.clone(),
        })
    };
    if format == SettingsFormat::Plugin {
        let literals =
            text.lines().filter_map(|line| line.strip_prefix("const COMMAND = ")?.strip_suffix(';'));
        let commands = literals.filter_map(|literal| serde_json::from_str::<Value>(literal).ok());
        // The source of the plugin's last callback stands for the fields of an entry.
        let after_source = text.split_once(r#""tool.execute.after""#).map(|(_, source)| source);
        let parse_callbacks = |command| {
            [
                parse_entry(
                    "tool.execute.after",
                    &Value::Null,
                    &json!({"command": command, "source": after_source}),
                ),
                parse_entry("before", &Value::Null, &json!({"command": command})),
            ]
        };
        return Ok(commands.flat_map(parse_callbacks).flatten().collect());
    }
    let mut entries = Vec::new();
    for (event, groups) in parse_settings(text, format)?["hooks"].as_object().into_iter().flatten() {
        for group in groups.as_array().into_iter().flatten() {
            let members = group["hooks"].as_array().map_or(std::slice::from_ref(group), Vec::as_slice);
            entries.extend(members.iter().filter_map(|fields| parse_entry(event, group, fields)));
        }
    }
    Ok(entries)
}

fn is_hook_command(command: &str) -> bool {
    let is_tagout = |word: &String| Path::new(word).file_name().is_some_and(|name| name == "tagout");
    match shlex::split(command).unwrap_or_default().as_slice() {
        [program] => is_tagout(program),
        words => words
            .windows(2)
            .any(|pair| matches!(pair, [program, subcommand] if is_tagout(program) && subcommand == "hook")),
    }
}

/// Returns the agent's template with each PATH lookup of tagout replaced by the path `program`.
pub fn render_template(setup: &AgentSetup, program: &str) -> Result<String> {
    let program = shlex::try_quote(program)?;
    let mut text = setup.template.to_owned();
    for HookEntry { command, .. } in parse_entries(setup.template, setup.format)? {
        let arguments = command.split("exec tagout").nth(1).and_then(|rest| rest.split(';').next());
        let direct = format!("{program}{}", arguments.unwrap_or_default());
        text = text.replace(&Value::from(command).to_string(), &Value::from(direct).to_string());
    }
    Ok(text)
}

/// Returns `text` with tagout's entries replaced by those of `expected`.
pub fn add_entries(text: &str, expected: &str, format: SettingsFormat) -> Result<String> {
    if format == SettingsFormat::Plugin || is_blank(text) {
        return Ok(expected.into());
    }
    if parse_entries(text, format)? == parse_entries(expected, format)? {
        return Ok(text.into());
    }
    let (mut text, expected) = (remove_entries(text, format)?, parse_settings(expected, format)?);
    for (key, value) in expected.as_object().into_iter().flatten().filter(|(key, _)| *key != "hooks") {
        let document = parse_document(&text, format)?;
        if get_member(&document.root, key).is_none() {
            text = document.append(&document.root, Some(key), value)?;
        }
    }
    for (event, groups) in expected["hooks"].as_object().into_iter().flatten() {
        for group in groups.as_array().into_iter().flatten() {
            text = add_group(&parse_document(&text, format)?, event, group)?;
        }
    }
    Ok(text)
}

fn add_group(document: &JsonDocument, event: &str, group: &Value) -> Result<String> {
    let Some(hooks) = get_member(&document.root, "hooks") else {
        return document.append(&document.root, Some("hooks"), &json!({event: [group]}));
    };
    ensure!(hooks.as_object().is_some(), "`hooks` is not an object");
    let Some(groups) = get_member(hooks, event) else {
        return document.append(hooks, Some(event), &json!([group]));
    };
    ensure!(groups.as_array().is_some(), "`hooks.{event}` is not an array");
    document.append(groups, None, group)
}

/// Returns `text` without tagout's entries, and without the containers that held only those.
pub fn remove_entries(text: &str, format: SettingsFormat) -> Result<String> {
    let mut text = text.to_owned();
    loop {
        let document = parse_document(&text, format)?;
        let hooks = get_member(&document.root, "hooks");
        let hooks_member = list_children(&document.root).into_iter().find(|(_, node)| Some(*node) == hooks);
        match hooks_member.and_then(|hooks_member| find_tagout_node(&document.root, hooks_member)) {
            Some((parent, range)) => text = document.remove(parent, range),
            None => return Ok(text),
        }
    }
}

fn find_tagout_node<'a, 'b>(
    parent: &'b Node<'a>,
    (range, node): (Range, &'b Node<'a>),
) -> Option<(&'b Node<'a>, Range)> {
    if has_only_tagout_entries(node) {
        return Some((parent, range));
    }
    list_children(node).into_iter().find_map(|child| find_tagout_node(node, child))
}

fn has_only_tagout_entries(node: &Node) -> bool {
    if let Some(Node::StringLit(command)) = get_member(node, "command") {
        return is_hook_command(&command.value);
    }
    // A group whose hooks are all tagout's is removed whole, including its matcher.
    let parts = list_children(get_member(node, "hooks").unwrap_or(node));
    !parts.is_empty() && parts.iter().all(|(_, part)| has_only_tagout_entries(part))
}
