//! Expands a command template of data/mcp/ with the input of a call.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::call::McpCall;

/// Returns the argv for `template`, or `None` if a required field is absent or a value has an unexpected type.
pub fn expand_template(template: &str, call: &McpCall<'_>) -> Option<Vec<String>> {
    // With both `subCommand` and `sub_command`, the value that the server uses is unknown.
    let mut field_names = BTreeSet::new();
    if !call.iter_fields().all(|(name, _)| field_names.insert(name)) {
        return None;
    }
    let mut argv = Vec::new();
    // Brackets do not nest, so every second segment is optional.
    for (index, segment) in template.split(['[', ']']).enumerate() {
        let words: Option<Vec<_>> =
            segment.split_ascii_whitespace().map(|word| bind_word(word, call)).collect();
        if words.is_none() && index % 2 == 1 {
            continue;
        }
        for word in words? {
            argv.extend(expand_word(word)?);
        }
    }
    Some(argv)
}

enum TemplateWord<'t, 'a> {
    Literal(&'t str),
    /// `--flag={field}` or `{field}`.
    Scalar {
        prefix: &'t str,
        value: &'a Json,
    },
    /// `{field...}`.
    List(&'a Json),
}

/// Returns `None` if `word` names a field that is absent or empty.
fn bind_word<'t, 'a>(word: &'t str, call: &McpCall<'a>) -> Option<TemplateWord<'t, 'a>> {
    let Some((prefix, placeholder)) = word.strip_suffix('}').and_then(|rest| rest.split_once('{')) else {
        return Some(TemplateWord::Literal(word));
    };
    let list_name = placeholder.strip_suffix("...");
    let field_name = list_name.unwrap_or(placeholder);
    let (_, value) = call.iter_fields().find(|(name, value)| name == field_name && **value != "")?;
    Some(if list_name.is_some() { TemplateWord::List(value) } else { TemplateWord::Scalar { prefix, value } })
}

fn expand_word(word: TemplateWord<'_, '_>) -> Option<Vec<String>> {
    match word {
        TemplateWord::Literal(text) => Some(vec![text.to_owned()]),
        TemplateWord::Scalar { prefix, value } => {
            // An operand such as `--help` would be parsed as a flag here, but not by the server.
            let text = format_scalar(value).filter(|text| !prefix.is_empty() || !text.starts_with('-'))?;
            Some(vec![format!("{prefix}{text}")])
        }
        TemplateWord::List(Json::Array(items)) => items.iter().map(format_scalar).collect(),
        TemplateWord::List(Json::Object(flags)) => flags
            .iter()
            .filter(|(_, value)| !matches!(value, Json::Null | Json::Bool(false)))
            .map(|(name, value)| match value {
                Json::Bool(_) => Some(format!("--{name}")),
                _ => Some(format!("--{name}={}", format_scalar(value)?)),
            })
            .collect(),
        TemplateWord::List(_) => None,
    }
}

fn format_scalar(value: &Json) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
}
