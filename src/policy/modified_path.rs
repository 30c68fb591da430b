//! The path that an action writes, removes or changes the permissions of.

use std::path::{Path, PathBuf};

use crate::host::Host;
use crate::host::paths::resolve_parent;
use crate::model::action::{Action, Effect};
use crate::model::paths::normalize_path;

pub struct ModifiedPath {
    /// As the command spells it, without `.` and `..`.
    pub normalized: PathBuf,
    /// With symlinks resolved if `is_local_absolute`, and otherwise equal to `normalized`.
    pub real: PathBuf,
    /// The path is absolute and on this machine.
    pub is_local_absolute: bool,
}

impl ModifiedPath {
    pub fn from_action(action: &Action, host: &dyn Host) -> Option<Self> {
        let (path, follows_link) = match &action.effect {
            Effect::WriteFile { path, .. } | Effect::SetPermissions { path, .. } => (path, true),
            Effect::RemoveFile { path, .. } => (path, path.text.ends_with(['/', '.'])),
            _ => return None,
        };
        Some(Self::new(Path::new(&path.text), follows_link, action, host))
    }

    pub fn new(path: &Path, follows_link: bool, action: &Action, host: &dyn Host) -> Self {
        let is_local_absolute = !action.location.has_remote_filesystem && path.is_absolute();
        let real = match (is_local_absolute, follows_link) {
            (false, _) => normalize_path(path),
            (true, false) => resolve_parent(path, host),
            (true, true) => host.resolve_symlinks(path),
        };
        Self { normalized: normalize_path(path), real, is_local_absolute }
    }

    pub fn iter_path_variants(&self) -> impl Iterator<Item = &Path> {
        [&*self.real].into_iter().chain((self.normalized != self.real).then_some(&*self.normalized))
    }
}
