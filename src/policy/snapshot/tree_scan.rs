//! Adds the files of a directory tree to the candidates of a snapshot.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::candidates::{Candidates, Priority};
use crate::config::paths::get_state_directory;
use crate::host::paths::find_repository_root;
use crate::host::{FileKind, is_absent};
use crate::policy::action_index::iter_subtree;
use crate::policy::disposable::{RootDirectories, is_ignored_output};
use crate::policy::removal_set::RemovalSet;
use crate::policy::repositories::{StatusMap, find_covering_entry};
use crate::policy::{PolicyContext, loss};
use crate::util::limits::{MAX_OPTIONAL_SNAPSHOT_FILES, MAX_SNAPSHOT_SCAN_ENTRIES};

/// A working tree, whose status is queried when the scan first needs it.
struct WorkingTree {
    root: PathBuf,
    /// `None` if git failed or was not asked. It is then taken to hold nothing.
    statuses: OnceCell<Option<Rc<StatusMap>>>,
}

#[derive(PartialEq)]
enum GitCoverage {
    Held,
    NotHeld,
    IgnoredOutput,
}

pub struct TreeScan<'s> {
    pub files: &'s RemovalSet<'s>,
    /// `Priority::Removed` adds every file, and starts no git process for a status. Any other priority adds only
    /// the files that git does not hold.
    pub priority: Priority,
    pub roots: &'s RootDirectories,
    pub context: &'s PolicyContext<'s>,
    pub candidates: &'s mut Candidates,
}

impl TreeScan<'_> {
    #[inline(never)]
    pub fn run(mut self) {
        let (root, host) = (&self.files.root, self.context.host);
        if !self.candidates.scan_keys.insert((root.clone(), self.files.format_selection(), self.priority))
            || host.get_file_kind(root) != Some(FileKind::Directory)
            || self.roots.is_expendable(root, self.context)
            || (self.roots.is_temporary_root(root) && !self.is_removal())
        {
            return;
        }
        // A snapshot of the system or of the home directory would evict the others, for a call that is refused.
        if loss::is_system_or_home(self.files, self.roots) && (self.is_removal() || !self.is_home()) {
            self.candidates.is_incomplete |= self.is_removal();
            return;
        }
        let state_directory = get_state_directory(host).map(|directory| host.resolve_symlinks(&directory));
        let outer_tree = find_repository_root(root, host)
            .filter(|repository| !root.starts_with(repository.join(".git")))
            .map(create_working_tree);
        let mut queue = VecDeque::from([(root.clone(), outer_tree)]);
        while let Some((directory, working_tree)) = queue.pop_front() {
            if self.candidates.entry_count > MAX_SNAPSHOT_SCAN_ENTRIES {
                self.candidates.is_incomplete = true;
                return;
            }
            let is_skipped = self.candidates.recoverable_count >= MAX_OPTIONAL_SNAPSHOT_FILES
                && self.get_git_coverage(&directory, working_tree.as_deref()) == GitCoverage::Held;
            if !is_skipped && state_directory.as_ref().is_none_or(|state| !directory.starts_with(state)) {
                queue.extend(self.scan_directory(directory, working_tree));
            }
        }
    }

    fn is_removal(&self) -> bool {
        self.priority == Priority::Removed
    }

    fn is_home(&self) -> bool {
        self.roots.home.as_ref() == Some(&self.files.root)
    }

    /// Adds the files in `directory`, and returns the subdirectories to scan.
    fn scan_directory(
        &mut self,
        directory: PathBuf,
        working_tree: Option<Rc<WorkingTree>>,
    ) -> Vec<(PathBuf, Option<Rc<WorkingTree>>)> {
        let (host, mut subdirectories) = (self.context.host, Vec::new());
        let entries = host.list_directory(&directory).unwrap_or_else(|error| {
            self.candidates.is_incomplete |= !is_absent(&error) && self.is_removal();
            Vec::new()
        });
        self.candidates.entry_count += entries.len();
        let is_repository = entries.iter().any(|(name, _)| name == ".git");
        let working_tree = if is_repository { Some(create_working_tree(&directory)) } else { working_tree };
        for (name, kind) in entries {
            let path = directory.join(&name);
            let is_selected = match kind {
                FileKind::Directory => self.files.may_include_below(&path),
                FileKind::File | FileKind::Symlink => self.files.contains(&path, host),
                FileKind::Special => false,
            };
            if !is_selected || (name == ".git" && !self.is_removal()) {
                continue;
            }
            let priority = match self.get_git_coverage(&path, working_tree.as_deref()) {
                GitCoverage::NotHeld => self.priority,
                GitCoverage::Held
                    if self.is_removal()
                        && self.candidates.recoverable_count < MAX_OPTIONAL_SNAPSHOT_FILES =>
                {
                    self.candidates.recoverable_count += 1;
                    Priority::Recoverable
                }
                GitCoverage::Held | GitCoverage::IgnoredOutput => continue,
            };
            if self.roots.is_expendable(&path, self.context) {
                continue;
            }
            if kind == FileKind::Directory {
                subdirectories.push((path, working_tree.clone()));
            } else if let Some(metadata) = host.get_metadata(&path) {
                self.candidates.insert(&path, metadata, priority);
            }
        }
        if self.is_removal() && self.files.contains(&directory, host) {
            self.candidates.directories.insert(directory);
        }
        subdirectories
    }

    /// A directory is `GitCoverage::Held` if git holds all that is in it.
    fn get_git_coverage(&self, path: &Path, working_tree: Option<&WorkingTree>) -> GitCoverage {
        let Some(statuses) = working_tree.and_then(|working_tree| self.get_statuses(working_tree)) else {
            return GitCoverage::NotHeld;
        };
        match find_covering_entry(statuses, path) {
            Some((entry, status)) if status.is_ignored() && is_ignored_output(entry) => {
                GitCoverage::IgnoredOutput
            }
            None if iter_subtree(statuses, path).next().is_none() => GitCoverage::Held,
            _ => GitCoverage::NotHeld,
        }
    }

    fn get_statuses<'w>(&self, working_tree: &'w WorkingTree) -> Option<&'w StatusMap> {
        let (repositories, root) = (self.context.repositories, &working_tree.root);
        let directory = if self.files.root.starts_with(root) { &self.files.root } else { root };
        let query = || match self.is_removal() {
            true => repositories.find_cached_status(root, directory),
            false => Some(repositories.get_status(root, directory)),
        };
        working_tree.statuses.get_or_init(|| query()?.ok()).as_deref()
    }
}

fn create_working_tree(root: &Path) -> Rc<WorkingTree> {
    Rc::new(WorkingTree { root: root.to_owned(), statuses: OnceCell::new() })
}
