//! Asks about actions that would lose data, and names the data.

mod files;
mod git;
mod git_state;
mod lost_files;
mod push;
mod references;
mod removal;
mod system;
mod unsaved;

pub use git::{find_discarded_files, follows_stash};
pub use lost_files::{LostFiles, format_file_count};
pub use removal::{is_system_or_home, removes_only_disposable_files};

use super::{PolicyContext, Violation};
use crate::config::RuleVerdict;
use crate::model::action::{Action, Effect, RemovalKind};
use crate::model::rule::Rule;
use crate::model::sql::{Destruction, Statement, StatementKind};
use crate::model::target::TargetClass;

pub fn check_action(action: &Action, context: &PolicyContext) -> Option<Violation> {
    let target_class = action.location.get_target_class();
    let is_expendable = matches!(target_class, Some(TargetClass::Ephemeral | TargetClass::Unguarded));
    let modified_path = context.modified_path.as_ref();
    let violation = match &action.effect {
        // Restarting a remote machine loses no data, but restarting this one ends the user's session.
        Effect::Destroy { rule: Rule::MACHINE_POWER } if action.location.has_remote_filesystem => None,
        Effect::Destroy { rule } if !is_expendable => Some(Violation::ask(*rule)),
        Effect::Sql(statement) if !is_expendable => check_sql_destruction(statement),
        Effect::Download { .. } if action.sinks.executed && target_class != Some(TargetClass::Local) => {
            Some(Violation::ask(Rule::SHELL_DOWNLOAD_AND_RUN))
        }
        Effect::WriteFile { write_mode, .. } => files::check_write(modified_path?, write_mode, context),
        Effect::SetPermissions { unsafe_mode, recursive, .. } => {
            files::check_permissions(modified_path?, *unsafe_mode, *recursive, context)
        }
        // `git rm` refuses to remove uncommitted changes, and with `-f` it is also a `GitChange::Discard`.
        Effect::RemoveFile { removal_kind: RemovalKind::Tracked(_), .. } => None,
        Effect::RemoveFile { path, removal_kind } => {
            removal::check_removal(modified_path?, path, removal_kind, action, context)
        }
        Effect::Git { directory, change } => git::check_git_change(directory, change, action, context),
        _ => None,
    };
    select_violation(violation, &[Rule::FILES_PROTECTED], context, || {
        files::check_protected_path(action, context)
    })
}

/// Returns `preferred` if its rule is on, and otherwise the result of `check_fallback`, which checks `fallback_rules`.
/// A fallback that the config denies takes precedence, so that an ask does not hide a denial.
fn select_violation(
    preferred: Option<Violation>,
    fallback_rules: &[Rule],
    context: &PolicyContext,
    check_fallback: impl FnOnce() -> Option<Violation>,
) -> Option<Violation> {
    let is_denied = |rule: &Rule| context.config.get_rule_verdict(*rule) == Some(RuleVerdict::Deny);
    match preferred.filter(|violation| context.is_enabled(violation)) {
        None => check_fallback(),
        Some(preferred) if is_denied(&preferred.rule) || !fallback_rules.iter().any(is_denied) => {
            Some(preferred)
        }
        preferred => check_fallback().filter(|fallback| is_denied(&fallback.rule)).or(preferred),
    }
}

fn check_sql_destruction(statement: &Statement) -> Option<Violation> {
    let StatementKind::Destroy(destruction) = statement.kind else { return None };
    let rule = match destruction {
        Destruction::DropDatabase => Rule::SQL_DROP_DATABASE,
        Destruction::Drop => Rule::SQL_DROP,
        Destruction::DropDefinition => Rule::SQL_DROP_DEFINITION,
        Destruction::Truncate => Rule::SQL_TRUNCATE,
        Destruction::DeleteAll => Rule::SQL_DELETE_ALL,
        Destruction::UpdateAll => Rule::SQL_UPDATE_ALL,
        Destruction::DropColumn => Rule::SQL_DROP_COLUMN,
        Destruction::WeakenRowSecurity => Rule::SQL_ROW_SECURITY,
    };
    Some(Violation::ask(rule))
}
