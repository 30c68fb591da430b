//! Decides whether a whole call is a proven read of a guarded target.

mod directories;
mod git;
mod local_reads;
mod temporary_files;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use directories::LocalDirectories;
use temporary_files::TemporaryFiles;

use super::PolicyContext;
use super::prod::is_read_only;
use crate::model::action::{Action, Effect, SecretKind, Sinks};
use crate::model::target::TargetClass;
use crate::model::usage::{CommandKind, CommandUsage};

/// Returns the first action on a verified target, if all such actions only read and all local actions are harmless.
pub fn find_proven_read<'x, 'a, 'c>(
    actions: &'x [Action<'a>],
    create_context: impl FnOnce(&Action) -> PolicyContext<'c>,
) -> Option<&'x Action<'a>> {
    let read =
        actions.iter().find(|action| action.location.get_target_class() == Some(TargetClass::Verified))?;
    let mut local_actions = Vec::new();
    for action in actions {
        let sends_output_by_dns =
            matches!(action.usage.as_ref()?.kind, CommandKind::DnsLookup { has_output: true, .. });
        match (action.location.get_target_class(), &action.effect) {
            (Some(TargetClass::Verified), effect) if is_read_only(effect) && !sends_output_by_dns => {}
            (Some(_), _) => return None,
            (None, _) if action.location.has_remote_filesystem => return None,
            (None, Effect::Filter) => {}
            // A password from the environment, handed to a client.
            (None, Effect::PrintSecret(SecretKind::Variable)) => {
                Sinks { exposed: false, ..action.sinks }.only_reach_connections().then_some(())?
            }
            (None, _) => local_actions.push(action),
        }
    }
    (local_actions.is_empty() || are_harmless(&local_actions, actions, &create_context(read))).then_some(read)
}

#[inline(never)]
fn are_harmless(local_actions: &[&Action], actions: &[Action], context: &PolicyContext) -> bool {
    let directories = LocalDirectories::new(context);
    let Some(temporary_files) = TemporaryFiles::collect(local_actions, &directories, context) else {
        return false;
    };
    let checker = LocalChecker {
        context,
        directories: &directories,
        temporary_files: &temporary_files,
        inert_repositories: RefCell::default(),
    };
    local_actions
        .iter()
        .all(|action| action.usage.as_ref().is_some_and(|usage| checker.is_harmless(action, usage)))
        && !temporary_files.may_be_loaded(actions)
}

struct LocalChecker<'c> {
    context: &'c PolicyContext<'c>,
    directories: &'c LocalDirectories<'c>,
    temporary_files: &'c TemporaryFiles<'c>,
    /// The directories in which git is known to run no program of the repository.
    inert_repositories: RefCell<BTreeSet<PathBuf>>,
}

impl LocalChecker<'_> {
    fn is_harmless(&self, action: &Action, usage: &CommandUsage) -> bool {
        let is_certain = usage.has_certain_paths;
        match (&action.effect, &usage.kind) {
            (Effect::ReadFile { path, recursive }, _) => {
                self.is_harmless_read(action, path, *recursive, is_certain)
            }
            (Effect::Read, CommandKind::DnsLookup { is_literal, .. }) => *is_literal,
            (Effect::Read, CommandKind::Inspection { paths }) => {
                paths.iter().all(|path| is_certain && self.is_inspectable(path))
            }
            _ if !is_certain => false,
            (Effect::Read, CommandKind::GitQuery { shown_paths }) => {
                self.is_harmless_query(&usage.cwd, shown_paths)
            }
            // These commands also have an action for each file, and `TemporaryFiles::collect` has checked the writes.
            (Effect::Read, CommandKind::Download { .. })
            | (Effect::Write, CommandKind::FileOperation)
            | (Effect::WriteFile { .. }, _) => true,
            (Effect::Write, CommandKind::TemporaryPath { directory }) => {
                self.directories.accepts_temporary_path(directory.as_ref())
            }
            (Effect::RemoveFile { path, removal_kind }, CommandKind::FileOperation) => {
                self.temporary_files.is_made_by_call(path, removal_kind)
            }
            _ => false,
        }
    }
}
