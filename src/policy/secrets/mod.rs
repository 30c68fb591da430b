//! Stops plaintext writes to vaults, and commands that print or upload secrets.

mod exposure;
mod live_credentials;
mod sops_rules;
mod vault;

pub use exposure::{has_credential_marker, is_secret_file_name};
pub use vault::find_project_vaults;

use super::{PolicyContext, Violation};
use crate::model::action::{Action, Effect};

pub fn check_action(action: &Action, context: &PolicyContext) -> Option<Violation> {
    live_credentials::check_action(action, context)
        .filter(|violation| context.is_enabled(violation))
        .or_else(|| check_effect(action, context))
}

fn check_effect(action: &Action, context: &PolicyContext) -> Option<Violation> {
    let modified_path = context.modified_path.as_ref().filter(|path| path.is_local_absolute);
    match &action.effect {
        Effect::WriteFile { write_mode, .. } => vault::check_write(modified_path?, write_mode, context),
        Effect::RemoveFile { path, removal_kind } => {
            vault::check_removal(modified_path?, path, removal_kind, context)
        }
        _ => exposure::check_action(action, context),
    }
}
