//! Checks changes to the agents' settings files. These are edited often, so only a change that removes or disables
//! the hook asks.

use std::io::ErrorKind;
use std::path::Path;

use serde_json::Value as Json;

use super::switches::count_switches;
use crate::host::is_absent;
use crate::model::action::{Action, WriteMode};
use crate::model::rule::Rule;
use crate::policy::modified_path::ModifiedPath;
use crate::policy::{PolicyContext, Violation, words};
use crate::util::lists::tamper;

pub fn check_removal(path: &Path, context: &PolicyContext) -> Option<Violation> {
    if !tamper::SETTINGS.matches_path_suffix(path) {
        return None;
    }
    match read_settings(path, context) {
        Ok(text) => {
            (!find_registrations(&text).is_empty()).then(|| report_hook_change("removes", path, context))
        }
        Err(violation) => Some(violation),
    }
}

/// Returns empty text if `path` is absent or is not a regular file, and an ask if it cannot be read.
fn read_settings(path: &Path, context: &PolicyContext) -> Result<String, Violation> {
    match context.host.read_text(path) {
        Err(error) if is_absent(&error) || error.kind() == ErrorKind::InvalidInput => Ok(String::new()),
        result => result.map_err(|error| {
            let message =
                format!("was not fully checked: {} cannot be read: {error}", context.display_path(path));
            Violation::ask(Rule::GUARD_INCOMPLETE).with_message(message)
        }),
    }
}

pub fn check_write(
    file: &ModifiedPath,
    write_mode: &WriteMode,
    action: &Action,
    context: &PolicyContext,
) -> Option<Violation> {
    file.iter_path_variants().find(|path| tamper::SETTINGS.matches_path_suffix(path))?;
    let source = match write_mode {
        WriteMode::CopyOf(source) => read_settings(Path::new(&source.text), context).map(drop),
        _ => Ok(()),
    };
    let before = match source.and_then(|()| read_settings(&file.real, context)) {
        Ok(text) => text,
        Err(violation) => return Some(violation),
    };
    let verb = match apply_write(write_mode, &before, context) {
        Some((old, new)) => (count_switches(&new) > count_switches(&old)
            || (before.contains("tagout") || before.contains("\\u")) && loses_hook(&old, &new))
        .then_some("removes or switches off")?,
        None => {
            // The new content is unknown, so the words of the call's commands are searched instead.
            let is_switch = |word: &str| word.contains("disableAllHooks") || count_switches(word) > 0;
            let names_switch = context
                .earlier_actions
                .iter()
                .chain([action])
                .any(|action| words::has_word(action, is_switch));
            (names_switch || !find_registrations(&before).is_empty())
                .then_some("makes an unknown change that could remove")?
        }
    };
    Some(report_hook_change(verb, &file.normalized, context))
}

fn report_hook_change(verb: &str, path: &Path, context: &PolicyContext) -> Violation {
    Violation::ask(Rule::TAMPER_HOOK)
        .with_message(format!("{verb} tagout's hook in {}", context.display_path(path)))
}

/// Returns the text before and after the write: of the whole file if that can be computed, and otherwise of the
/// edited fragments.
fn apply_write(write_mode: &WriteMode, text: &str, context: &PolicyContext) -> Option<(String, String)> {
    let after = match write_mode {
        WriteMode::Replace(Some(new)) => new.decode_text()?.into_owned(),
        WriteMode::Append(Some(new)) => format!("{text}{}", new.decode_text()?),
        WriteMode::CopyOf(source) if context.find_last_write(Path::new(&source.text)).is_none() => {
            context.host.read_text(Path::new(&source.text)).ok()?
        }
        WriteMode::Edit(Some((old, new))) => match (old.decode_text()?, new.decode_text()?) {
            (old, new) if !old.is_empty() && text.contains(&*old) => text.replace(&*old, &new),
            (old, new) => return Some((old.into_owned(), new.into_owned())),
        },
        _ => return None,
    };
    Some((text.to_owned(), after))
}

fn loses_hook(before: &str, after: &str) -> bool {
    let kept = find_registrations(after);
    find_registrations(before).iter().any(|hook| !kept.contains(hook))
}

/// Returns each hook entry that names tagout, prefixed with its event and matcher. For text that is not JSON, returns
/// each line that could be part of such an entry.
fn find_registrations(text: &str) -> Vec<String> {
    let Ok(Json::Object(settings)) = jsonc_parser::parse_to_serde_value(text, &Default::default()) else {
        let lines = text.lines().filter(|line| tamper::HOOK_LINES.matches(line));
        return lines.map(|line| line.trim().trim_end_matches(',').to_owned()).collect();
    };
    let mut found = Vec::new();
    tamper::HOOK_KEYS
        .iter()
        .filter_map(|key| settings.get(key))
        .for_each(|value| collect_registrations(value, "", &mut found));
    found
}

fn collect_registrations(value: &Json, key_path: &str, found: &mut Vec<String>) {
    let names_tagout = |value: &Json| value.as_str().is_some_and(|text| text.contains("tagout"));
    match value {
        Json::Array(items) => items.iter().for_each(|item| collect_registrations(item, key_path, found)),
        Json::Object(fields) if fields.values().any(names_tagout) => found.push(format!("{key_path}{value}")),
        Json::Object(fields) => {
            let matcher = fields.get("matcher").and_then(Json::as_str).unwrap_or_default();
            fields.iter().for_each(|(key, field)| {
                collect_registrations(field, &format!("{key_path}{matcher}/{key}"), found)
            });
        }
        _ if names_tagout(value) || (key_path.contains("tagout") && *value == true) => {
            found.push(format!("{key_path}{value}"))
        }
        _ => {}
    }
}
