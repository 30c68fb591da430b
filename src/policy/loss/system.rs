//! The paths that belong to the operating system, on Linux and macOS.

use std::path::Path;

use crate::model::paths;
use crate::util::lists::system;

pub fn is_system_owned(path: &Path) -> bool {
    let in_tree = |rest: &Path| system::TREES.iter().any(|tree| rest.starts_with(tree));
    path.strip_prefix("/").is_ok_and(in_tree) && !system::SHARED.matches(paths::path_to_str(path))
}

/// Whether the system needs the directory itself, although its contents may belong to users.
pub fn is_system_directory(path: &Path) -> bool {
    system::ROOTS.matches(paths::path_to_str(path))
}

/// Whether `path` is the home directory of any user, judged by its text alone.
pub fn is_home(path: &Path) -> bool {
    system::HOMES.matches(paths::path_to_str(path))
        || path.parent().is_some_and(|parent| system::HOME_PARENTS.matches(paths::path_to_str(parent)))
}

pub fn is_vital(path: &Path) -> bool {
    system::VITAL.matches(paths::path_to_str(path))
}

pub fn is_disk(path: &Path) -> bool {
    path.starts_with("/dev") && system::DISKS.matches(paths::path_to_str(path))
}
