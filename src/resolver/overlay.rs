//! The disk as a client finds it after the call's earlier commands have written files.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Instant, SystemTime};

use super::context::ConfigCache;
use super::{Target, TargetClass};
use crate::host::{FileKind, GitError, Host, is_absent};

/// The local files that the call has written so far.
pub trait WrittenFiles {
    fn contains(&self, path: &Path) -> bool;

    /// Returns the text of `path`, with a placeholder for each unknown part, or `None` if it was not written.
    fn read_text(&self, path: &Path) -> Option<String>;

    /// Returns the names of the written files that are directly in `directory`.
    fn list_names(&self, directory: &Path) -> Vec<OsString>;
}

/// The config files that were parsed since the call's first write, and every path that was looked up for them.
#[derive(Default)]
pub(super) struct TrackedCache {
    cache: ConfigCache,
    accessed_paths: RefCell<BTreeSet<PathBuf>>,
}

impl TrackedCache {
    /// Calls `resolve` on `disk`. If that depends on any of `files`, calls it on the written content too, and returns
    /// the stricter target: a write may fail or be conditional. That target is never `Verified`.
    #[inline(never)]
    pub fn resolve(
        &self,
        disk: &dyn Host,
        files: &dyn WrittenFiles,
        resolve: impl Fn(&dyn Host, &ConfigCache) -> Target,
    ) -> Target {
        let create_host = |files| OverlayHost {
            disk,
            files,
            accessed_paths: &self.accessed_paths,
            has_read_overlay: Cell::new(false),
        };
        let disk_target = resolve(&create_host(None), &self.cache);
        let is_changed = |path: &PathBuf| files.contains(path) || !files.list_names(path).is_empty();
        if !self.accessed_paths.borrow().iter().any(is_changed) {
            return disk_target;
        }
        let overlay = create_host(Some(files));
        let overlay_target = resolve(&overlay, &ConfigCache::default());
        if !overlay.has_read_overlay.get() {
            return disk_target;
        }
        let mut target = overlay_target.merge_stricter(disk_target);
        if target.class == TargetClass::Verified {
            target.class = TargetClass::Guarded;
        }
        target.resolution.push_str("; the call writes a file that its client reads");
        target
    }
}

struct OverlayHost<'a> {
    disk: &'a dyn Host,
    /// `None` shows the disk unchanged.
    files: Option<&'a dyn WrittenFiles>,
    accessed_paths: &'a RefCell<BTreeSet<PathBuf>>,
    has_read_overlay: Cell<bool>,
}

impl OverlayHost<'_> {
    fn record_access(&self, path: &Path) {
        let mut paths = self.accessed_paths.borrow_mut();
        if paths.insert(path.to_owned()) {
            paths.insert(self.disk.resolve_symlinks(path));
        }
    }

    fn read_overlay(&self, path: &Path) -> Option<String> {
        self.record_access(path);
        let files = self.files?;
        let text = files.read_text(path).or_else(|| files.read_text(&self.disk.resolve_symlinks(path)))?;
        self.has_read_overlay.set(true);
        Some(text)
    }

    fn list_overlay(&self, directory: &Path) -> Vec<OsString> {
        self.record_access(directory);
        self.files.map(|files| files.list_names(directory)).unwrap_or_default()
    }
}

impl Host for OverlayHost<'_> {
    fn get_variable(&self, name: &str) -> Option<String> {
        self.disk.get_variable(name)
    }

    fn list_variable_names(&self) -> Vec<String> {
        self.disk.list_variable_names()
    }

    fn get_file_kind(&self, path: &Path) -> Option<FileKind> {
        // `mkdir` also counts as a write, so the children are tested first.
        self.disk.get_file_kind(path).or_else(|| {
            if self.list_overlay(path).is_empty() {
                self.read_overlay(path).map(|_| FileKind::File)
            } else {
                Some(FileKind::Directory)
            }
        })
    }

    fn get_metadata(&self, path: &Path) -> Option<crate::host::FileMetadata> {
        self.disk.get_metadata(path)
    }

    fn is_exclusively_owned(&self, path: &Path) -> bool {
        self.disk.is_exclusively_owned(path)
    }

    fn read_up_to(&self, path: &Path, max_bytes: usize) -> io::Result<String> {
        match self.read_overlay(path) {
            Some(text) if text.len() > max_bytes => Err(io::ErrorKind::FileTooLarge.into()),
            Some(text) => Ok(text),
            None => self.disk.read_up_to(path, max_bytes),
        }
    }

    fn read_ends(&self, path: &Path, length: usize) -> io::Result<Vec<u8>> {
        let Some(text) = self.read_overlay(path) else { return self.disk.read_ends(path, length) };
        let is_near_end = |(index, _): &(usize, u8)| *index < length || text.len() - index <= length;
        Ok(text.bytes().enumerate().filter(is_near_end).map(|(_, byte)| byte).collect())
    }

    fn list_directory(&self, directory: &Path) -> io::Result<Vec<(OsString, FileKind)>> {
        let names = self.list_overlay(directory);
        let mut entries = match self.disk.list_directory(directory) {
            Err(error) if is_absent(&error) && !names.is_empty() => Vec::new(),
            result => result?,
        };
        entries.retain(|(name, _)| !names.contains(name));
        entries.extend(names.into_iter().map(|name| (name, FileKind::File)));
        Ok(entries)
    }

    fn resolve_symlinks(&self, path: &Path) -> PathBuf {
        self.disk.resolve_symlinks(path)
    }

    fn run_git(&self, directory: &Path, arguments: &[&str], deadline: Instant) -> Result<Vec<u8>, GitError> {
        self.disk.run_git(directory, arguments, deadline)
    }

    fn find_listener(
        &self,
        port: u16,
        is_candidate: &dyn Fn(&str) -> bool,
    ) -> io::Result<Vec<crate::host::Process>> {
        self.disk.find_listener(port, is_candidate)
    }

    fn now(&self) -> SystemTime {
        self.disk.now()
    }
}
