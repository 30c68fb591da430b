//! Checks actions that print or upload a secret. A printed secret stays in the agent's transcript.

use std::io::{self, ErrorKind};
use std::path::Path;

use crate::model::action::{Action, Effect, SecretKind, WriteMode};
use crate::model::paths;
use crate::model::rule::Rule;
use crate::model::sql::StatementKind;
use crate::model::value::SymbolicString;
use crate::policy::{PolicyContext, Violation};
use crate::util::lists::secrets;
use crate::util::wildcard::{self, PatternSet};

pub fn check_action(action: &Action, context: &PolicyContext) -> Option<Violation> {
    let (secret, file) = match &action.effect {
        Effect::PrintSecret(secret) => (*secret, None),
        Effect::ReadFile { path, recursive } => {
            let path = match context.find_last_write(Path::new(&path.text)) {
                Some(WriteMode::CopyOf(original)) if !action.location.has_remote_filesystem => original,
                _ => path,
            };
            match classify_secret_file(path, *recursive, action, context) {
                Ok(secret) => (secret?, Some(path)),
                Err(error) => return Some(report_unreadable_file(path, &error, action, context)),
            }
        }
        Effect::Sql(statement) if statement.kind == StatementKind::ReadSecret => {
            (SecretKind::TargetSecret, None)
        }
        Effect::Sql(statement) if statement.kind == StatementKind::ReadPossibleSecret => {
            (SecretKind::Possible, None)
        }
        _ => return None,
    };
    if secret != SecretKind::Credential && !action.location.is_guarded() {
        return None;
    }
    let is_connection_setting = file.map_or(secret == SecretKind::Variable, |file| {
        !action.location.has_remote_filesystem
            && action.sinks.expanded
            && paths::is_environment_file(file.text.as_ref())
    });
    if is_connection_setting && action.usage.is_some() && action.sinks.only_reach_connections() {
        return None;
    }
    let description = file.map_or_else(
        || "a secret".into(),
        |path| format!("the secrets in {}", context.display_path(Path::new(&path.text))),
    );
    Some(match (secret, action.sinks) {
        (SecretKind::Possible, _) => Violation::withhold_allow(Rule::SECRETS_POSSIBLE),
        (_, sinks) if sinks.printed => Violation::ask(Rule::SECRETS_SHOW)
            .with_message(format!("prints {description} into the conversation")),
        (_, sinks) if sinks.uploaded => {
            Violation::ask(Rule::SECRETS_SEND).with_message(format!("sends {description} to another machine"))
        }
        _ => Violation::withhold_allow(Rule::SECRETS_POSSIBLE),
    })
}

/// Asks only where a credential in the file would have asked.
fn report_unreadable_file(
    path: &SymbolicString,
    error: &io::Error,
    action: &Action,
    context: &PolicyContext,
) -> Violation {
    if !action.sinks.printed && !action.sinks.uploaded {
        return Violation::withhold_allow(Rule::SECRETS_POSSIBLE);
    }
    let path = context.display_path(Path::new(&path.text));
    Violation::ask(Rule::GUARD_INCOMPLETE)
        .with_message(format!("reads {path}, which could not be checked for credentials ({})", error.kind()))
}

/// Returns the kind of secret in the file at `value`. Fails if that depends on the content and the file cannot be
/// read.
#[inline(never)]
fn classify_secret_file(
    value: &SymbolicString,
    recursive: bool,
    action: &Action,
    context: &PolicyContext,
) -> io::Result<Option<SecretKind>> {
    let path = paths::normalize_path(Path::new(&value.text));
    let pattern =
        value.as_literal().is_none().then(|| paths::to_wildcard(paths::get_path_name(&path), value.is_glob));
    // A trailing `*` can match nothing, so `.env*` includes `.env`.
    let stem = path.with_file_name(paths::get_path_name(&path).trim_end_matches('*'));
    let is_named = |list: PatternSet| {
        list.matches_path_suffix(&path) || (value.is_glob && list.matches_path_suffix(&stem))
    };
    let is_all_keys = (recursive && is_named(secrets::KEY_DIRECTORIES))
        || (pattern.as_deref() == Some("*")
            && path
                .parent()
                .is_some_and(|directory| secrets::KEY_DIRECTORIES.matches_path_suffix(directory)));
    if is_named(secrets::CREDENTIALS) || is_named(secrets::PRODUCTION_ENVIRONMENTS) || is_all_keys {
        return Ok((!is_named(secrets::PUBLIC_KEYS) && !is_named(secrets::TEMPLATES))
            .then_some(SecretKind::Credential));
    }
    if !action.location.has_remote_filesystem {
        let is_credential =
            is_named(secrets::JUDGED_BY_CONTENT) && contains_credential_marker(&path, context)?;
        return Ok(is_credential.then_some(SecretKind::Credential));
    }
    Ok(if is_named(secrets::PUBLIC) || is_named(secrets::TEMPLATES) {
        None
    } else if is_named(secrets::ENVIRONMENTS) || is_named(secrets::ON_SERVERS) {
        Some(SecretKind::TargetSecret)
    } else {
        let is_possible_secret =
            is_named(secrets::POSSIBLE) || is_named(secrets::JUDGED_BY_CONTENT) || value.may_split;
        (is_possible_secret || may_include_secrets(&path, value, pattern, recursive))
            .then_some(SecretKind::Possible)
    })
}

/// Whether a recursive search, a glob or an unknown name could include a secret file.
fn may_include_secrets(
    path: &Path,
    value: &SymbolicString,
    pattern: Option<String>,
    recursive: bool,
) -> bool {
    let is_secret_free =
        path.ancestors().any(|directory| secrets::LOG_DIRECTORIES.matches_path_suffix(directory))
            || secrets::PLAIN_DIRECTORIES.matches(paths::path_to_str(path));
    let matches_sample = |pattern: String| {
        let has_open_ending = pattern.ends_with(['*', '?']) && !pattern.contains(".log");
        has_open_ending || secrets::SAMPLES.iter().any(|sample| wildcard::matches(&pattern, sample))
    };
    // A placeholder could contain `..` and so leave the directory.
    let stays_in_directory = is_secret_free && !value.could_hold_syntax();
    !stays_in_directory && (recursive || pattern.is_some_and(matches_sample))
}

fn contains_credential_marker(path: &Path, context: &PolicyContext) -> io::Result<bool> {
    let text = match context.host.read_text(path) {
        Ok(text) => text,
        // The path names no regular file, so there is no stored content to print.
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidInput
            ) =>
        {
            return Ok(false);
        }
        Err(error) => return Err(error),
    };
    Ok(has_credential_marker(&text))
}

pub fn has_credential_marker(text: &str) -> bool {
    secrets::MARKERS.iter().any(|marker| text.contains(&marker.replace('~', " ")))
}

/// Whether the name of `path` marks it as a secret on any machine.
pub fn is_secret_file_name(path: &Path) -> bool {
    let is_named = |list: &PatternSet| list.matches_path_suffix(path);
    [secrets::CREDENTIALS, secrets::PRODUCTION_ENVIRONMENTS, secrets::ENVIRONMENTS, secrets::ON_SERVERS]
        .iter()
        .any(is_named)
        && ![secrets::PUBLIC_KEYS, secrets::TEMPLATES].iter().any(is_named)
}
