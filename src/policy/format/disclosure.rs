//! Keeps values from the environment and from files out of the text of a finding.

use std::borrow::Cow;

use crate::model::action::{Action, Effect, GitChange, UnknownReason};
use crate::model::provenance::Provenance;
use crate::policy::words;

/// Returns `text`, which was made from a string with `provenance`, with the expansions of `action` spelled out.
pub fn conceal(text: &str, provenance: &Provenance, action: &Action) -> String {
    let mut merged = action.code_provenance.clone();
    merged.merge(provenance);
    let mut concealed = merged.conceal(text).into_owned();
    // A wrapper can build its command from the text of its own arguments.
    for provenance in words::get_wrapper_provenances(action) {
        if let Cow::Owned(replaced) = provenance.conceal_whole_values(&concealed) {
            concealed = replaced;
        }
    }
    concealed
}

/// Whether the script or query of `action` may hold a value from the environment or a file.
pub fn has_expansions(action: &Action) -> bool {
    let mut provenances = words::get_wrapper_provenances(action).chain([&action.code_provenance]);
    provenances.any(|provenance| provenance.count_expansions() > 0)
}

/// Returns a policy's `message` about `action` with expansions spelled out. Local paths stay expanded.
pub fn conceal_message(message: String, action: &Action) -> String {
    let mut provenance = Provenance::default();
    match &action.effect {
        Effect::ReadFile { path, .. }
        | Effect::WriteFile { path, .. }
        | Effect::RemoveFile { path, .. }
        | Effect::SetPermissions { path, .. } => match action.location.has_remote_filesystem {
            true => provenance.merge(&path.provenance),
            false => return message,
        },
        Effect::Git { change: GitChange::Push(_) | GitChange::DeleteBranch { .. }, .. }
        | Effect::Unknown(UnknownReason::Argument(_) | UnknownReason::Program) => {
            provenance = words::get_provenance(action);
        }
        Effect::Sql(_) => {}
        _ => return message,
    }
    conceal(&message, &provenance, action)
}
