//! The state that a git command starts from: the working tree on disk, and the call's earlier git commands.

use std::path::{Path, PathBuf};

use crate::host::GitError;
use crate::host::paths::find_repository_root;
use crate::model::action::{Action, Effect, GitChange, GitState};
use crate::model::value::SymbolicString;
use crate::policy::PolicyContext;

/// A working tree on this machine.
pub struct Checkout<'a, 'c> {
    /// Where git runs.
    pub directory: PathBuf,
    pub root: PathBuf,
    pub context: &'a PolicyContext<'c>,
}

impl<'a, 'c> Checkout<'a, 'c> {
    /// Returns `None` if `directory` is not in a repository, where git would fail without a change.
    pub fn open(directory: &Path, context: &'a PolicyContext<'c>) -> Option<Self> {
        context.host.get_file_kind(directory)?;
        let directory = context.host.resolve_symlinks(directory);
        Some(Self { root: find_repository_root(&directory, context.host)?.to_owned(), directory, context })
    }

    pub fn read_output(&self, arguments: &[&str]) -> Result<String, GitError> {
        let output = self.context.repositories.run_git(&self.directory, arguments)?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}

/// The git commands of the call that precede `action` in its directory.
pub struct GitHistory<'a, 'c> {
    pub directory: &'a SymbolicString,
    pub action: &'a Action<'a>,
    pub context: &'a PolicyContext<'c>,
}

pub struct EarlierChange<'a> {
    index: usize,
    pub change: &'a GitChange,
    /// The command succeeded on every execution path to the current action.
    pub is_certain: bool,
}

impl GitHistory<'_, '_> {
    /// Yields the earlier changes to `state`, the latest first.
    pub fn iter_changes(&self, state: GitState) -> impl Iterator<Item = EarlierChange<'_>> {
        let earlier_actions = self.context.earlier_actions;
        let indices =
            self.context.action_index.find_git_changes(&self.directory.text, state, earlier_actions.len());
        indices.iter().rev().filter_map(move |&index| {
            let Effect::Git { change, .. } = &earlier_actions.get(index)?.effect else { return None };
            Some(EarlierChange { index, change, is_certain: self.action.succeeded_indices.contains(&index) })
        })
    }

    /// The index of the stash or commit that has certainly saved all changes, if none was restored since.
    pub fn find_save_index(&self, needs_untracked: bool) -> Option<usize> {
        let commit =
            self.iter_changes(GitState::Commit).next().filter(|commit| commit.is_certain && !needs_untracked);
        let stash = self.iter_changes(GitState::Stash).next();
        let latest = commit.into_iter().chain(stash).max_by_key(|change| change.index)?;
        let saves_all = match latest.change {
            GitChange::Stash { untracked } => *untracked || !needs_untracked,
            change => matches!(change, GitChange::CommitAll),
        };
        (saves_all && latest.is_certain).then_some(latest.index)
    }
}
