//! Identifies the checks whose result for a past call depends on files and repositories as they were at that time.

use super::PolicyContext;
use super::disposable::RootDirectories;
use crate::config::RuleVerdict;
use crate::model::action::{Action, Branch, Effect, GitChange, RemovalKind};
use crate::model::rule::Rule;
use crate::model::verdict::Finding;

/// Whether `finding` comes from a scan of files or a git query. The call itself may have changed what they return.
pub fn is_state_dependent_finding(finding: &Finding) -> bool {
    match finding.rule {
        Rule::FILES_UNSAVED
        | Rule::FILES_PRECIOUS
        | Rule::FILES_REPOSITORY
        | Rule::GIT_DISCARD
        | Rule::GIT_CLEAN
        | Rule::GIT_DROP_STASH
        | Rule::GIT_DELETE_BRANCH => true,
        Rule::GUARD_INCOMPLETE => !finding.target.as_ref().is_some_and(|target| target.class.is_guarded()),
        _ => false,
    }
}

/// Whether `action` could have asked in the past, although the files that it affects may no longer exist.
pub(super) fn is_state_dependent_action(action: &Action, context: &PolicyContext) -> bool {
    let rule = match &action.effect {
        _ if action.location.has_remote_filesystem => None,
        Effect::RemoveFile {
            removal_kind: RemovalKind::Tree | RemovalKind::Matching(_) | RemovalKind::MissingFrom(_),
            ..
        } => (context.modified_path.as_ref())
            .filter(|path| !RootDirectories::from_context(context).is_disposable(&path.real))
            .map(|_| Rule::FILES_UNSAVED),
        Effect::Git { change, .. } => match change {
            // The only operand of `git checkout` is usually a branch.
            GitChange::Discard { paths, .. } if paths.len() == 1 => None,
            GitChange::Discard { .. } | GitChange::TakeSide { .. } => Some(Rule::GIT_DISCARD),
            GitChange::Clean { .. } => Some(Rule::GIT_CLEAN),
            GitChange::DropStashes { .. } => Some(Rule::GIT_DROP_STASH),
            GitChange::DeleteBranch { forced: true, .. } => Some(Rule::GIT_DELETE_BRANCH),
            GitChange::Push(push) if matches!(push.branch, Branch::Current | Branch::Upstream) => {
                Some(Rule::GIT_PROTECTED_BRANCH)
            }
            _ => None,
        },
        _ => None,
    };
    rule.is_some_and(|rule| context.config.get_rule_verdict(rule) != Some(RuleVerdict::Off))
}
