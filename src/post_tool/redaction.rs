//! Replaces the credentials in a tool's output with markers, before the model reads it.

use std::collections::BTreeSet;

use serde_json::Value;

use super::passwords::{PasswordFinder, may_contain_password};
use crate::agent::{HookResponse, ToolOutput};
use crate::config::{Config, Mode, Overrides};
use crate::guard::Guard;
use crate::host::Host;
use crate::store::audit::RunningCall;
use crate::util::credentials::{
    Credential, CredentialKind, find_credentials, format_marker, remove_overlaps,
};
use crate::util::text::format_count;

const MARKER_INSTRUCTION: &str = "The real values are unchanged. Do not write a marker to a file or try to print the \
    value another way: refer to it by its variable or file, or ask the user.";

/// The longest value that is also scanned together with its key in a JSON object.
const MAX_KEYED_VALUE_BYTES: usize = 4096;

/// Returns the response for an `output` that has credentials. `call` is the default if the call was not logged.
pub fn redact_output(host: &dyn Host, mut output: ToolOutput, call: RunningCall) -> Option<HookResponse> {
    if call.asks_to_disclose {
        return None;
    }
    let mut is_candidate = call.has_guarded_target;
    visit_strings(&mut output.value, "", &mut |key, text| {
        is_candidate =
            is_candidate || may_contain_password(text) || !find_keyed_credentials(key, text).is_empty();
    });
    if !is_candidate {
        return None;
    }
    redact_candidate(host, output)
}

#[inline(never)]
fn redact_candidate(host: &dyn Host, mut output: ToolOutput) -> Option<HookResponse> {
    let config = Config::load(host, &output.cwd, &Overrides::default());
    if config.mode == Mode::Off || !config.redacts_output {
        return None;
    }
    // The model wrote the call, so it already knows a credential that the call contains.
    let mut input_text = String::new();
    visit_strings(&mut output.decode_input(), "", &mut |_, text| input_text.extend([text.as_str(), "\n"]));
    let password_finder = PasswordFinder::new(Guard::new(host, &config), &output.cwd);
    let mut replaced: BTreeSet<(CredentialKind, String)> = BTreeSet::new();
    visit_strings(&mut output.value, "", &mut |key, text| {
        let (mut redacted, mut position) = (String::new(), 0);
        let mut credentials = find_keyed_credentials(key, text);
        credentials.extend(password_finder.find_passwords(text));
        remove_overlaps(&mut credentials);
        for Credential { kind, range } in credentials {
            let Some(value) = text.get(range.clone()).filter(|value| !input_text.contains(value)) else {
                continue;
            };
            redacted.extend([text.get(position..range.start).unwrap_or_default(), &format_marker(kind)]);
            replaced.insert((kind, value.to_owned()));
            position = range.end;
        }
        if position > 0 {
            *text = redacted + text.get(position..).unwrap_or_default();
        }
    });
    if replaced.is_empty() {
        return None;
    }
    let kinds =
        Vec::from_iter(BTreeSet::from_iter(replaced.iter().map(|(kind, _)| kind.as_str()))).join(", ");
    let subject = format!("{} ({kinds})", format_count(replaced.len(), "credential"));
    let cause = match config.mode {
        Mode::Warn => "the mode is warn",
        _ if !output.is_replaceable => "the agent does not let a hook replace it",
        _ => {
            let notice = format!("tagout: replaced {subject} in this output with a marker.");
            return Some(HookResponse {
                text: Some(format!("{notice} {MARKER_INSTRUCTION}")),
                notice: Some(notice),
                replacement: Some(output.value),
                ..HookResponse::default()
            });
        }
    };
    let notice = format!("tagout: the model can read {subject} in this output, because {cause}.");
    Some(HookResponse { notice: Some(notice), ..HookResponse::default() })
}

/// Returns the credentials in `text`. `key`, its name in a JSON object, can identify a value that has no prefix.
fn find_keyed_credentials(key: &str, text: &str) -> Vec<Credential> {
    let credentials = find_credentials(text);
    if !credentials.is_empty() || text.len() > MAX_KEYED_VALUE_BYTES || text.contains('\n') {
        return credentials;
    }
    let offset = key.len() + 1;
    let remove_key = |Credential { kind, range }| {
        Some(Credential { kind, range: range.start.checked_sub(offset)?..range.end - offset })
    };
    find_credentials(&[key, " ", text].concat()).into_iter().filter_map(remove_key).collect()
}

/// Calls `visit` with each string in `value`, and the key of the nearest object member that contains it.
fn visit_strings(value: &mut Value, key: &str, visit: &mut dyn FnMut(&str, &mut String)) {
    match value {
        Value::String(text) => visit(key, text),
        Value::Array(items) => items.iter_mut().for_each(|item| visit_strings(item, key, visit)),
        Value::Object(members) => {
            members.iter_mut().for_each(|(key, member)| visit_strings(member, key, visit))
        }
        _ => {}
    }
}
