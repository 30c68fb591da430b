//! Decides whether a git read of the project can run a program that the repository configures.

use std::path::Path;

use super::LocalChecker;
use crate::host::FileKind;
use crate::model::value::SymbolicString;
use crate::util::limits::MAX_SECRET_SCAN_FILES;
use crate::util::lists::local;

/// `git status` and `git diff` run this hook when they refresh the index.
const INDEX_HOOK: &str = "hooks/post-index-change";

impl LocalChecker<'_> {
    pub(super) fn is_harmless_query(&self, cwd: &SymbolicString, shown_paths: &[SymbolicString]) -> bool {
        let host = self.context.host;
        let mut remaining_files = MAX_SECRET_SCAN_FILES;
        // The working copy stands for the other revisions of a file. A directory may have held any file.
        let shows_no_secret = |path: &SymbolicString| {
            let path = host.resolve_symlinks(path.text.as_ref());
            self.directories.is_in_project(&path)
                && host.get_file_kind(&path) == Some(FileKind::File)
                && self.is_free_of_secrets(&path, false, &mut remaining_files)
        };
        let Some(directory) = cwd.as_literal().map(|cwd| host.resolve_symlinks(cwd.as_ref())) else {
            return false;
        };
        self.directories.is_in_project(&directory)
            && shown_paths.iter().all(shows_no_secret)
            && (self.inert_repositories.borrow().contains(&directory)
                || (self.is_inert_repository(&directory) == Some(true)
                    && self.inert_repositories.borrow_mut().insert(directory)))
    }

    /// The user's own config is trusted, but an agent can edit that of the repository. Returns `None` if git fails.
    fn is_inert_repository(&self, directory: &Path) -> Option<bool> {
        let run_git = |arguments: &[&str]| {
            String::from_utf8(self.context.repositories.run_git(directory, arguments).ok()?).ok()
        };
        let config = run_git(&["config", "--list", "--show-scope", "--name-only"])?;
        let is_inert_key = |line: &str| match line.split_once('\t') {
            Some(("system" | "global" | "command", _)) => true,
            Some((_, key)) => local::GIT_CONFIG_KEYS.matches(key),
            None => false,
        };
        let paths = run_git(&["rev-parse", "--git-path", INDEX_HOOK, "--git-path", "modules"])?;
        // Each submodule has a config of its own.
        let is_absent = |path: &str| self.context.host.get_file_kind(&directory.join(path)).is_none();
        Some(config.lines().all(is_inert_key) && paths.lines().all(is_absent))
    }
}
