//! Counts the settings that disable a registered hook.

use serde_json::Value as Json;
use toml_edit::{DocumentMut, Item};

use crate::util::lists::tamper;

/// JSON and TOML are parsed, so escapes, comments and key order hide nothing. Other `text`, such as a shell
/// profile or a fragment of an edit, is searched as it is.
pub fn count_switches(text: &str) -> usize {
    let mut settings = Vec::new();
    if let Ok(json @ Json::Object(_)) = jsonc_parser::parse_to_serde_value(text, &Default::default()) {
        flatten_json(&json, "", &mut settings);
    } else if let Ok(document) = text.parse::<DocumentMut>() {
        flatten_toml(document.as_item(), "", &mut settings);
    } else {
        settings.push(text.to_owned());
    }
    let count = |setting: &String| -> usize {
        let compact = setting.replace(|character: char| character.is_whitespace() || character == '"', "");
        tamper::OFF_SWITCHES.iter().map(|switch| compact.matches(switch).count()).sum()
    };
    settings.iter().map(count).sum()
}

/// Appends each scalar after its path, as in `{hooks:{enabled:false`.
fn flatten_json(value: &Json, path: &str, settings: &mut Vec<String>) {
    match value {
        Json::Object(fields) => {
            fields.iter().for_each(|(key, field)| flatten_json(field, &format!("{path}{{{key}:"), settings));
        }
        Json::Array(items) => items.iter().for_each(|item| flatten_json(item, &format!("{path}["), settings)),
        scalar => settings.push(format!("{path}{scalar}")),
    }
}

/// Appends each value after its key, as in `hooks=false`.
fn flatten_toml(item: &Item, key: &str, settings: &mut Vec<String>) {
    match (item.as_table_like(), item.as_bool()) {
        (Some(table), _) => table.iter().for_each(|(key, item)| flatten_toml(item, key, settings)),
        (None, Some(flag)) => settings.push(format!("{key}={flag}")),
        (None, None) => settings.push(format!("{key}={item}")),
    }
}
