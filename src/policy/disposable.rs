//! Recognizes files that are safe to lose: temporary files, and files that a tool regenerates.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::PolicyContext;
use super::repositories::StatusMap;
use crate::host::paths::find_repository_root;
use crate::host::{FileKind, GitError};
use crate::model::paths;
use crate::model::rule::Rule;
use crate::util::lists::{disposable, system};

/// The project and home directories, which are never disposable, and `TMPDIR`.
pub struct RootDirectories {
    pub project: PathBuf,
    pub home: Option<PathBuf>,
    temporary: Option<PathBuf>,
}

impl RootDirectories {
    pub fn from_context(context: &PolicyContext) -> Self {
        let resolve_variable = |name| {
            let directory = context.host.get_variable(name).filter(|directory| directory.starts_with('/'))?;
            Some(context.host.resolve_symlinks(Path::new(&directory)))
        };
        let project = resolve_variable("CLAUDE_PROJECT_DIR").unwrap_or_else(|| {
            context
                .host
                .resolve_symlinks(find_repository_root(context.cwd, context.host).unwrap_or(context.cwd))
        });
        Self { project, home: resolve_variable("HOME"), temporary: resolve_variable("TMPDIR") }
    }

    fn iter_roots(&self) -> impl Iterator<Item = &Path> {
        let is_specific =
            |directory: &&Path| directory.parent().is_some() && !self.is_temporary_root(directory);
        [Some(&*self.project), self.home.as_deref()].into_iter().flatten().filter(is_specific)
    }

    /// Returns the project or home directory that a recursive removal of `path` would delete.
    pub fn find_root_removed_by(&self, path: &Path) -> Option<&Path> {
        self.iter_roots().filter(|directory| directory.starts_with(path)).last()
    }

    /// Returns `path` relative to the project or home directory, if it is in one of them.
    pub fn strip_root<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        self.iter_roots().find_map(|directory| path.strip_prefix(directory).ok())
    }

    pub fn is_temporary_root(&self, path: &Path) -> bool {
        self.temporary.as_deref() == Some(path) || system::TEMPORARY.matches(paths::path_to_str(path))
    }

    pub fn is_temporary(&self, path: &Path) -> bool {
        let Some(root) = path.ancestors().find(|ancestor| self.is_temporary_root(ancestor)) else {
            return false;
        };
        !self.iter_roots().any(|own_root| {
            own_root.starts_with(path) || (path.starts_with(own_root) && own_root.starts_with(root))
        })
    }

    pub fn is_disposable(&self, path: &Path) -> bool {
        let is_regenerated = || {
            self.find_root_removed_by(path).is_none() && is_regenerable(self.strip_root(path).unwrap_or(path))
        };
        self.is_temporary(path) || is_regenerated()
    }

    /// Whether `path` is disposable only because of an output directory's name, and git tracks files in that
    /// directory.
    pub fn is_tracked_output(&self, path: &Path, context: &PolicyContext) -> bool {
        let relative = self.strip_root(path).unwrap_or(path);
        if self.is_temporary(path) || is_cache_or_junk(relative) {
            return false;
        }
        let Some((root, directory)) = find_output_directory(path, context) else { return false };
        context.check_result(Rule::FILES_UNSAVED, has_tracked_files(root, directory, context)) == Some(true)
    }

    /// Whether `path` needs no snapshot. Git is only asked about an output directory that is not plainly ignored.
    pub fn is_expendable(&self, path: &Path, context: &PolicyContext) -> bool {
        let is_listed_in_gitignore = |(root, directory): (&Path, &Path)| {
            let (name, text) =
                (paths::get_path_name(directory), context.host.read_text(&root.join(".gitignore")));
            let is_match = |line: &str| {
                let pattern = line.trim_end_matches('/');
                pattern == name || pattern.strip_prefix('/').is_some_and(|rest| root.join(rest) == directory)
            };
            text.is_ok_and(|text| text.lines().any(is_match))
        };
        let is_backup = disposable::BACKUP_FILES.matches_path_suffix(path);
        let path = path.parent().filter(|_| is_backup).unwrap_or(path);
        self.is_disposable(path)
            && (self.is_temporary(path)
                || is_cache_or_junk(self.strip_root(path).unwrap_or(path))
                || find_output_directory(path, context).is_none_or(is_listed_in_gitignore)
                || !self.is_tracked_output(path, context))
    }
}

/// Returns the root of the repository and the innermost output directory that holds `path`. A file that git tracks
/// in that directory is also in the outer ones.
fn find_output_directory<'p>(path: &'p Path, context: &PolicyContext) -> Option<(&'p Path, &'p Path)> {
    let directory = path.ancestors().find(|ancestor| disposable::OUTPUTS.matches_path_suffix(ancestor))?;
    (context.host.get_file_kind(directory) == Some(FileKind::Directory)).then_some(())?;
    Some((find_repository_root(directory.parent()?, context.host)?, directory))
}

/// Returns a status that covers `directory`. Several removals share one status of the whole repository at `root`.
pub fn get_shared_status(
    root: &Path,
    directory: &Path,
    context: &PolicyContext,
) -> Result<Rc<StatusMap>, GitError> {
    context
        .repositories
        .get_status(root, if context.action_index.has_several_removals() { root } else { directory })
}

fn has_tracked_files(root: &Path, directory: &Path, context: &PolicyContext) -> Result<bool, String> {
    let statuses = get_shared_status(root, directory, context).map_err(|error| error.to_string())?;
    context.repositories.has_tracked_files(directory, &statuses, context.entry_budget)
}

/// Whether the name of `path` or of an ancestor marks it as a cache, a junk file or build output.
pub fn is_regenerable(path: &Path) -> bool {
    let is_among_sources =
        |path: &Path| path.ancestors().any(|ancestor| disposable::SOURCES.matches_path_suffix(ancestor));
    is_cache_or_junk(path)
        || path
            .ancestors()
            .any(|ancestor| disposable::OUTPUTS.matches_path_suffix(ancestor) && !is_among_sources(ancestor))
}

/// Regenerable whether or not git tracks it.
pub fn is_cache_or_junk(path: &Path) -> bool {
    disposable::JUNK_FILES.matches_path_suffix(path)
        || path.ancestors().any(|ancestor| disposable::CACHES.matches_path_suffix(ancestor))
}

pub fn is_ignored_output(path: &Path) -> bool {
    disposable::IGNORED_OUTPUTS.matches_path_suffix(path)
}
