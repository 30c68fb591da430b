//! Scans a directory tree for files that git could not restore.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::lost_files::{LossCause, report_lost_files};
use super::references::are_all_branches_pushed;
use crate::host::paths::find_repository_root;
use crate::host::{FileKind, walk_files};
use crate::model::rule::Rule;
use crate::policy::action_index::{iter_subtree, slice_before};
use crate::policy::disposable::{RootDirectories, get_shared_status, is_ignored_output};
use crate::policy::removal_set::RemovalSet;
use crate::policy::repositories::find_covering_entry;
use crate::policy::{PolicyContext, Violation};

/// Returns the paths at, above or below `root` that earlier actions write, from `start_index` on. A disk scan misses
/// them, because the call has not run yet.
pub fn find_earlier_writes<'c>(
    root: &'c Path,
    start_index: usize,
    rule: Rule,
    context: &'c PolicyContext,
) -> impl Iterator<Item = PathBuf> {
    let writes = context.action_index.get_real_writes(context.host);
    let ancestors = root.ancestors().skip(1).filter_map(|ancestor| writes.get_key_value(ancestor));
    ancestors
        .chain(iter_subtree(writes, root))
        .take_while(move |_| context.consume_entry(rule))
        .filter(move |(_, indices)| {
            slice_before(indices, context.earlier_actions.len())
                .last()
                .is_some_and(|index| *index >= start_index)
        })
        .map(|(path, _)| path.clone())
}

pub fn check_unsaved_files(
    removal_set: &RemovalSet,
    roots: &RootDirectories,
    context: &PolicyContext,
) -> Option<Violation> {
    let scan =
        UnsavedFileScan { removal_set, roots, context, lost: BTreeSet::new(), repositories: VecDeque::new() };
    let on_disk =
        context.host.get_file_kind(&removal_set.root).and_then(|_| context.run_probe(|| scan.run()));
    on_disk.or_else(|| {
        let overlaps =
            |path: &Path| removal_set.root.starts_with(path) || removal_set.contains(path, context.host);
        let files = find_earlier_writes(&removal_set.root, 0, Rule::FILES_UNSAVED, context)
            .filter(|path| overlaps(path) && !roots.is_disposable(path));
        report_lost_files(Rule::FILES_UNSAVED, files.collect(), LossCause::WrittenByCall, context)
    })
}

struct UnsavedFileScan<'a, 'c> {
    removal_set: &'a RemovalSet<'a>,
    roots: &'a RootDirectories,
    context: &'a PolicyContext<'c>,
    lost: BTreeSet<PathBuf>,
    /// The nested repositories that are still to be scanned.
    repositories: VecDeque<PathBuf>,
}

impl UnsavedFileScan<'_, '_> {
    fn run(mut self) -> Option<Violation> {
        let (root, context) = (&self.removal_set.root, self.context);
        // `git status` does not cover the git directory itself.
        let repository = find_repository_root(root, context.host)
            .filter(|repository| !root.starts_with(repository.join(".git")));
        match repository {
            Some(repository) if repository != root => self.scan_status(repository, root),
            _ => self.scan_directory(root, false),
        }
        while let Some(nested) = self.repositories.pop_front() {
            if self.has_unpushed_commits(&nested) {
                let message = format!(
                    "deletes the repository {}, with commits that no remote has",
                    context.display_path(&nested)
                );
                return Some(Violation::ask(Rule::FILES_REPOSITORY).with_message(message));
            }
            self.scan_status(&nested, &nested);
        }
        report_lost_files(Rule::FILES_UNSAVED, self.lost, LossCause::Unsaved, context)
    }

    fn scan_status(&mut self, repository: &Path, root: &Path) {
        let (roots, context) = (self.roots, self.context);
        let statuses = get_shared_status(repository, root, context);
        let Some(statuses) = context.check_result(Rule::FILES_UNSAVED, statuses) else { return };
        let entries = find_covering_entry(&statuses, root).into_iter().chain(iter_subtree(&statuses, root));
        let mut walked_path: Option<&Path> = None;
        for (path, status) in entries {
            let is_output =
                status.is_ignored() && is_ignored_output(path) && roots.find_root_removed_by(path).is_none();
            if is_output || walked_path.is_some_and(|walked| path.starts_with(walked)) {
                continue;
            }
            walked_path = Some(path);
            self.scan_directory(if root.starts_with(path) { root } else { path }, status.is_ignored());
        }
    }

    fn scan_directory(&mut self, root: &Path, is_ignored: bool) {
        let Self { removal_set, roots, context, repositories, lost } = self;
        let is_disposable = |path: &Path| {
            roots.is_disposable(path) && (is_ignored || !roots.is_tracked_output(path, context))
        };
        let should_enter = |directory: &Path| {
            if !removal_set.may_include_below(directory) || is_disposable(directory) {
                return false;
            }
            let is_repository = context.host.get_file_kind(&directory.join(".git")).is_some();
            repositories.extend(is_repository.then(|| directory.to_owned()));
            !is_repository
        };
        let files = walk_files(root, context.host, context.entry_budget, should_enter)
            .filter_map(|file| context.check_result(Rule::FILES_UNSAVED, file))
            .filter(|file| removal_set.contains(file, context.host) && !is_disposable(file));
        lost.extend(files);
    }

    /// The history of a worktree or a submodule is kept in another directory.
    fn has_unpushed_commits(&self, repository: &Path) -> bool {
        let (context, git_directory) = (self.context, repository.join(".git"));
        let unpushed = ["rev-list", "-1", "--branches", "--glob=refs/stas[h]", "--not", "--remotes"];
        self.removal_set.contains(&git_directory, context.host)
            && context.host.get_file_kind(&git_directory) == Some(FileKind::Directory)
            && !are_all_branches_pushed(&git_directory, context)
            && context
                .check_result(Rule::FILES_REPOSITORY, context.repositories.run_git(repository, &unpushed))
                .is_some_and(|commits| !commits.is_empty())
    }
}
