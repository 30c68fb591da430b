//! Reports the live credentials that an action prints, and the redaction markers that it writes.

use std::path::{Path, PathBuf};

use crate::model::action::{Action, PrintedCredential};
use crate::model::paths::is_environment_file;
use crate::model::rule::Rule;
use crate::model::value::quote_shell_word;
use crate::policy::{PolicyContext, Violation};
use crate::util::text::is_variable_name;

const MAX_DISPLAYED_KEYS: usize = 4;

pub fn check_action(action: &Action, context: &PolicyContext) -> Option<Violation> {
    if action.writes_marker {
        return Some(Violation::deny(Rule::SECRETS_MARKER_WRITE));
    }
    (!action.printed_credentials.is_empty()).then(|| report_printed(&action.printed_credentials, context))
}

#[inline(never)]
fn report_printed(credentials: &[PrintedCredential], context: &PolicyContext) -> Violation {
    let (mut names, mut paths) = (Vec::new(), Vec::<PathBuf>::new());
    for PrintedCredential { key, kind, path, .. } in credentials {
        let name =
            key.as_ref().map_or_else(|| format!("a credential ({kind})"), |key| format!("{key} ({kind})"));
        names.extend(Some(name).filter(|name| !names.contains(name)));
        paths.extend(path.clone().filter(|path| !paths.contains(path)));
    }
    if let Some(hidden_count @ 1..) = names.len().checked_sub(MAX_DISPLAYED_KEYS) {
        names.truncate(MAX_DISPLAYED_KEYS);
        names.push(format!("and {hidden_count} more"));
    }
    let origin =
        if paths.is_empty() { String::new() } else { format!(" from {}", context.display_paths(&paths)) };
    let suggestion = match paths.as_slice() {
        [] => format_variable_suggestion(credentials),
        [path] => format_file_suggestion(credentials, path, context),
        _ => "List the files with `grep -l`, then read only the settings that you need.".to_owned(),
    };
    Violation::ask(Rule::SECRETS_SHOW)
        .with_message(format!("prints {}{origin} into the conversation", names.join(", ")))
        .with_suggestion(suggestion)
}

fn format_variable_suggestion(credentials: &[PrintedCredential]) -> String {
    let mut names = credentials.iter().filter_map(|credential| credential.key.as_deref());
    let name = names.find(|name| is_variable_name(name)).unwrap_or("NAME");
    format!(
        "Test it with `[ -n \"${name}\" ]`, list the names with `env | cut -d= -f1`, or pass `\"${name}\"` to the program that needs it."
    )
}

fn format_file_suggestion(credentials: &[PrintedCredential], path: &Path, context: &PolicyContext) -> String {
    let file = quote_shell_word(&context.display_path(path));
    let format_pattern = |credential: &PrintedCredential| {
        credential.key.as_ref().filter(|_| !credential.is_multiline).map(|key| format!("-e {key}"))
    };
    match credentials.iter().map(format_pattern).collect::<Option<Vec<_>>>() {
        Some(_) if is_environment_file(path) => format!(
            "List the keys with `cut -d= -f1 {file}`, read another one with `grep ^NAME= {file}`, or load the file with `source`."
        ),
        Some(patterns) if patterns.len() <= MAX_DISPLAYED_KEYS => {
            format!("Read the rest with `grep -v {} {file}`.", patterns.join(" "))
        }
        _ => {
            "Read only the settings that you need, or pass the file to the program that needs it.".to_owned()
        }
    }
}
