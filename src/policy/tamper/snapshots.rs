//! Asks before an agent reads the snapshot store, which holds copies of files such as `.env` under other names.

use std::path::Path;

use crate::config::paths::{SNAPSHOT_DIRECTORY, get_state_directory};
use crate::model::action::{Action, Effect, UnknownReason, WriteMode};
use crate::model::paths::{normalize_path, path_to_str, to_wildcard};
use crate::model::rule::Rule;
use crate::model::value::SymbolicString;
use crate::policy::{PolicyContext, Violation, words};
use crate::util::wildcard;

pub fn check_store_read(action: &Action, context: &PolicyContext) -> Option<Violation> {
    let reads_store = match &action.effect {
        _ if action.location.has_remote_filesystem => false,
        Effect::ReadFile { path, recursive } => includes_store(path, *recursive, context),
        Effect::WriteFile { write_mode: WriteMode::CopyOf(source), .. } => {
            includes_store(source, true, context)
        }
        // The catalog does not say which arguments these commands read.
        Effect::Write | Effect::Unknown(UnknownReason::Program | UnknownReason::Argument(_)) => {
            let mut arguments = words::get_command_words(action).iter().skip(1);
            arguments.any(|word| word.text.contains("tagout") && includes_store(word, true, context))
        }
        _ => false,
    };
    reads_store.then(|| Violation::ask(Rule::TAMPER_SNAPSHOTS))
}

/// Whether `path` is in the store or, if `recursive`, is a directory below the home directory that contains it.
fn includes_store(path: &SymbolicString, recursive: bool, context: &PolicyContext) -> bool {
    // Most paths are ruled out by name, before any variable is read.
    let is_likely = path.text.contains("tagout") || (recursive && path.text.contains("/.local"));
    is_likely && is_store_path(path, recursive, context) == Some(true)
}

#[inline(never)]
fn is_store_path(path: &SymbolicString, recursive: bool, context: &PolicyContext) -> Option<bool> {
    let host = context.host;
    let store = host.resolve_symlinks(&get_state_directory(host)?.join(SNAPSHOT_DIRECTORY));
    let real_path = host.resolve_symlinks(&context.cwd.join(&path.text));
    let pattern = to_wildcard(path_to_str(&normalize_path(&real_path)), path.is_glob);
    let pattern = Path::new(&pattern);
    let mut pairs = pattern.iter().zip(&store);
    let overlaps =
        pairs.all(|(part, name)| wildcard::matches(&part.to_string_lossy(), &name.to_string_lossy()));
    let contains_store = || {
        (recursive || path.text.contains("/**/"))
            && host
                .get_home_directory()
                .is_none_or(|home| !host.resolve_symlinks(&home).starts_with(&real_path))
            && host.get_file_kind(&store).is_some()
    };
    Some(overlaps && (pattern.iter().count() >= store.iter().count() || contains_store()))
}
