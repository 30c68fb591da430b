//! Path functions that query the `Host`.

use std::path::{Path, PathBuf};

use super::Host;

/// The root of the repository, worktree or submodule that holds `path`.
pub fn find_repository_root<'a>(path: &'a Path, host: &dyn Host) -> Option<&'a Path> {
    path.ancestors().find(|directory| host.get_file_kind(&directory.join(".git")).is_some())
}

/// `~/rest` for a path in the home directory, as a person would name it.
pub fn abbreviate_home(path: &Path, host: &dyn Host) -> PathBuf {
    match host.get_home_directory().and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) => Path::new("~").join(rest).components().collect(),
        None => path.to_owned(),
    }
}

/// Resolves the symlinks in `path`, except in its last component.
pub fn resolve_parent(path: &Path, host: &dyn Host) -> PathBuf {
    match path.parent().zip(path.file_name()) {
        Some((directory, name)) => host.resolve_symlinks(directory).join(name),
        None => host.resolve_symlinks(path),
    }
}
