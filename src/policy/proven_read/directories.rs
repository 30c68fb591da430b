//! Locates paths in the project or in a temporary directory, by their real paths.

use std::path::{Path, PathBuf};

use crate::host::FileKind;
use crate::model::paths::{path_to_str, to_wildcard};
use crate::model::value::{SymbolicString, has_placeholder};
use crate::policy::PolicyContext;
use crate::policy::disposable::RootDirectories;
use crate::util::lists::local;
use crate::util::wildcard;

pub struct LocalDirectories<'c> {
    context: &'c PolicyContext<'c>,
    roots: RootDirectories,
    /// `TMPDIR`, unless it is unset or empty.
    temporary_variable: Option<PathBuf>,
}

impl<'c> LocalDirectories<'c> {
    pub fn new(context: &'c PolicyContext<'c>) -> Self {
        let directory = context.host.get_variable("TMPDIR").filter(|directory| !directory.is_empty());
        Self {
            context,
            roots: RootDirectories::from_context(context),
            temporary_variable: directory.map(|directory| context.host.resolve_symlinks(directory.as_ref())),
        }
    }

    /// Returns every real path that `path` can have at run time. A component with an unknown word, such as a
    /// timestamp, stands for itself and for each existing entry that it can match.
    pub fn resolve_path(&self, path: &SymbolicString) -> Option<Vec<PathBuf>> {
        let host = self.context.host;
        // The parent of a path from `mktemp` is not known.
        let leaves_unknown_directory = has_placeholder(&path.text) && path.text.contains("/..");
        if path.is_glob || path.could_hold_syntax() || leaves_unknown_directory || !path.text.starts_with('/')
        {
            return None;
        }
        if !has_placeholder(&path.text) {
            return Some(vec![host.resolve_symlinks(path.text.as_ref())]);
        }
        let mut paths = vec![PathBuf::from("/")];
        for name in path.text.split('/') {
            // An unknown word can be empty, which must not leave an empty name, `.` or `..`.
            let has_unknown_word = has_placeholder(name);
            if has_unknown_word && !name.contains(|character: char| character.is_ascii_alphanumeric()) {
                return None;
            }
            for directory in std::mem::take(&mut paths) {
                if has_unknown_word && host.get_file_kind(&directory).is_some() {
                    let (entries, pattern) =
                        (host.list_directory(&directory).ok()?, to_wildcard(name, false));
                    self.context.entry_budget.consume(entries.len()).ok()?;
                    let matches = entries
                        .iter()
                        .filter(|(entry, _)| wildcard::matches(&pattern, &entry.to_string_lossy()));
                    paths.extend(matches.map(|(entry, _)| host.resolve_symlinks(&directory.join(entry))));
                }
                paths.push(host.resolve_symlinks(&directory.join(name)));
            }
        }
        Some(paths)
    }

    /// Returns the temporary directory that holds, or is, the real `path`. The project and the home directory are not
    /// temporary, unless the temporary directory is strictly below them.
    pub fn find_temporary_root<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        let root = path.ancestors().find(|directory| {
            local::TEMPORARY_DIRECTORIES.matches(path_to_str(directory))
                || (self.temporary_variable.as_deref() == Some(directory) && directory.parent().is_some())
        })?;
        let is_in_own_directory =
            |directory: &Path| path.starts_with(directory) && directory.starts_with(root);
        let mut own_directories = [&*self.roots.project].into_iter().chain(self.roots.home.as_deref());
        (root.is_absolute() && !own_directories.any(is_in_own_directory)).then_some(root)
    }

    /// Whether the real `path` is in the project. An agent that runs in the home directory, or above it, has none.
    pub fn is_in_project(&self, path: &Path) -> bool {
        let project = &self.roots.project;
        path.starts_with(project)
            && project.parent().is_some()
            && !self.roots.home.as_ref().is_some_and(|home| home.starts_with(project))
    }

    /// Whether `mktemp` can create a file in `directory`, and in `TMPDIR`, and whether that file is temporary.
    pub fn accepts_temporary_path(&self, directory: Option<&SymbolicString>) -> bool {
        let host = self.context.host;
        let is_usable = |directory: &Path| {
            self.find_temporary_root(directory) == Some(directory)
                && host.get_file_kind(directory) == Some(FileKind::Directory)
        };
        directory.is_none_or(|directory| is_usable(&host.resolve_symlinks(directory.text.as_ref())))
            && self.temporary_variable.as_deref().is_none_or(is_usable)
    }
}
