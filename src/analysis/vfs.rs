//! The file systems as the call would have changed them so far: written files and new links, over the real disk.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use crate::host::{FileKind, Host};
use crate::model::action::Location;
use crate::model::paths::{normalize_lexically, remove_dot_segments};
use crate::model::value::{StreamId, SymbolicString};

/// The directory of the paths that process substitutions expand to.
pub const DESCRIPTOR_DIRECTORY: &str = "/dev/fd/";

/// The changes to one machine's file system.
#[derive(Default)]
struct Overlay {
    /// The content of each written file, by path.
    files: BTreeMap<String, StreamId>,
    /// For each written path that contains `..`, its key in `files` by its lexically normalized form.
    keys_by_normalized_path: BTreeMap<String, String>,
    /// The path and the target of each link, in order of creation.
    links: Vec<(String, SymbolicString)>,
}

pub struct Vfs<'a> {
    disk: &'a dyn Host,
    local: Overlay,
    /// By target name.
    remote: BTreeMap<String, Overlay>,
    link_count: usize,
}

impl<'a> Vfs<'a> {
    pub fn new(disk: &'a dyn Host) -> Self {
        Self { disk, local: Overlay::default(), remote: BTreeMap::new(), link_count: 0 }
    }

    fn get_overlay(&self, location: &Location, path: &str) -> Option<&Overlay> {
        get_remote_name(location, path).map_or(Some(&self.local), |name| self.remote.get(name))
    }

    fn get_overlay_mut(&mut self, location: &Location, path: &str) -> &mut Overlay {
        match get_remote_name(location, path) {
            Some(name) => self.remote.entry(name.to_owned()).or_default(),
            None => &mut self.local,
        }
    }

    /// Returns the content of `path` at `location`, if the call has written the file.
    pub fn get_written(&self, location: &Location, path: &str) -> Option<StreamId> {
        self.get_overlay(location, path)?.files.get(path).copied()
    }

    /// Like `get_written`, for the local machine.
    pub fn get_written_locally(&self, path: &str) -> Option<StreamId> {
        self.local.files.get(path).copied()
    }

    pub fn record_write(&mut self, location: &Location, path: &str, content: StreamId) {
        let overlay = self.get_overlay_mut(location, path);
        overlay.files.insert(path.to_owned(), content);
        if path.contains("/../") {
            overlay.keys_by_normalized_path.insert(normalize_lexically(path), path.to_owned());
        } else {
            overlay.keys_by_normalized_path.remove(path);
        }
    }

    pub fn has_local_changes(&self) -> bool {
        !self.local.files.is_empty() || !self.local.links.is_empty()
    }

    /// Like `get_written_locally`, for any spelling of `path`. It resolves `..` without regard to symlinks, so the
    /// result may only be used to make a verdict stricter.
    pub fn find_local_file(&self, path: &str) -> Option<StreamId> {
        let path = normalize_lexically(path);
        self.get_written_locally(self.local.keys_by_normalized_path.get(&path).unwrap_or(&path))
    }

    /// Returns the names of the written files that are directly in the local `directory`.
    pub fn list_local_names(&self, directory: &str) -> Vec<OsString> {
        let prefix = format!("{}/", remove_dot_segments(directory));
        let paths =
            self.local.files.range(prefix.clone()..).map_while(|(path, _)| path.strip_prefix(&prefix));
        paths.filter(|name| !name.contains('/')).map(OsString::from).collect()
    }

    pub fn record_link(&mut self, location: &Location, path: &str, target: SymbolicString) {
        self.get_overlay_mut(location, path).links.push((path.to_owned(), target));
        self.link_count += 1;
    }

    pub fn get_link_count(&self) -> usize {
        self.link_count
    }

    /// Returns the paths that `path` refers to through links that the call creates, newest link first.
    pub fn resolve_new_links(&self, location: &Location, path: &str) -> Vec<SymbolicString> {
        let resolve_link = |(link, target): &(String, SymbolicString)| {
            let suffix =
                path.strip_prefix(link).filter(|suffix| suffix.is_empty() || suffix.starts_with('/'))?;
            Some(target.with_text(format!("{}{suffix}", target.text)))
        };
        let links = self.get_overlay(location, path).into_iter().flat_map(|overlay| &overlay.links);
        links.rev().filter_map(resolve_link).collect()
    }

    /// Whether the local `path` is on disk, or the call has written it.
    pub fn exists(&self, path: &Path) -> bool {
        self.get_written_locally(&path.to_string_lossy()).is_some() || self.disk.get_file_kind(path).is_some()
    }

    /// Whether `path` is a literal that names a directory on the local disk, or a symlink to one.
    pub fn is_directory(&self, path: &SymbolicString) -> bool {
        let get_kind = |path: &Path| match self.disk.get_file_kind(path) {
            Some(FileKind::Symlink) => self.disk.get_file_kind(&self.disk.resolve_symlinks(path)),
            kind => kind,
        };
        path.as_literal().is_some_and(|path| get_kind(path.as_ref()) == Some(FileKind::Directory))
    }
}

/// Returns the name of the target whose file system holds `path`, or `None` for the local file system.
fn get_remote_name<'l>(location: &'l Location, path: &str) -> Option<&'l str> {
    (location.has_remote_filesystem && !path.starts_with(DESCRIPTOR_DIRECTORY))
        .then(|| location.target.as_ref().map_or("", |target| &target.name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::Machine;

    fn create_locations() -> (Location, Location) {
        (Location::default(), Location { has_remote_filesystem: true, ..Location::default() })
    }

    #[test]
    fn local_and_remote_files_are_separate() {
        let (mut vfs, (local, remote)) = (Vfs::new(&Machine), create_locations());
        vfs.record_write(&remote, "/srv/a", StreamId(2));
        assert_eq!(vfs.get_written(&local, "/srv/a"), None);
        vfs.record_write(&local, "/srv/a", StreamId(3));
        assert_eq!(vfs.get_written(&remote, "/srv/a"), Some(StreamId(2)));
        assert_eq!(vfs.get_written_locally("/srv/a"), Some(StreamId(3)));
    }

    #[test]
    fn descriptors_are_shared_by_all_locations() {
        let (mut vfs, (local, remote)) = (Vfs::new(&Machine), create_locations());
        vfs.record_write(&remote, "/dev/fd/1002", StreamId(2));
        assert_eq!(vfs.get_written(&local, "/dev/fd/1002"), Some(StreamId(2)));
    }

    #[test]
    fn links_match_whole_path_components() {
        let (mut vfs, (local, remote)) = (Vfs::new(&Machine), create_locations());
        vfs.record_link(&local, "/app/link", "/old".into());
        vfs.record_link(&local, "/app/link", "/new".into());
        assert_eq!(vfs.resolve_new_links(&local, "/app/link/a"), ["/new/a".into(), "/old/a".into()]);
        assert_eq!(vfs.resolve_new_links(&local, "/app/linked"), []);
        assert_eq!(vfs.resolve_new_links(&remote, "/app/link"), []);
    }
}
