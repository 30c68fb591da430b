//! Parses a client's YAML file as leniently as the client does, and formats a client's YAML output.

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy};

/// The last duplicate key wins. `None` if `text` is invalid or has more than one document with content.
pub fn parse_document<T: DeserializeOwned + Default>(text: &str) -> Option<T> {
    parse_with_policy(text, DuplicateKeyPolicy::LastWins)
}

#[inline(never)]
pub fn parse_with_policy<T: DeserializeOwned + Default>(text: &str, policy: DuplicateKeyPolicy) -> Option<T> {
    let options = serde_saphyr::options! {
        duplicate_keys: policy,
        strict_booleans: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        // Inventories often merge one anchor into every host. The budget for replayed events still applies.
        budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false },
    };
    let mut documents: Vec<T> = serde_saphyr::from_multiple_with_options(text, options).ok()?;
    (documents.len() <= 1).then(|| documents.pop().unwrap_or_default())
}

/// Formats `node` in block style, with one scalar on each line.
pub fn format_document(node: &Json) -> String {
    let mut text = String::new();
    append_node(&mut text, node, 0);
    text
}

fn append_node(text: &mut String, node: &Json, depth: usize) {
    let children: Vec<(String, &Json)> = match node {
        Json::Object(members) => members.iter().map(|(key, value)| (format!("{key}:"), value)).collect(),
        Json::Array(items) => items.iter().map(|item| ("-".to_owned(), item)).collect(),
        Json::String(value) if is_plain_scalar(value) => return text.extend([" ", value]),
        _ => return text.extend([" ", &node.to_string()]),
    };
    for (prefix, child) in children {
        text.extend(["\n", &"  ".repeat(depth), &prefix]);
        append_node(text, child, depth + 1);
    }
}

fn is_plain_scalar(value: &str) -> bool {
    value.starts_with(|character: char| character.is_ascii_alphanumeric() || character == '/')
        && !value.ends_with(':')
        && !value.contains(char::is_whitespace)
}
