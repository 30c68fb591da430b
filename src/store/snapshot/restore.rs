//! Restores the files of a snapshot, after a snapshot of what they replace.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::capture::{save_entry, write_manifest};
use super::ledger::Ledger;
use super::manifest::{Entry, FileState, Snapshot};
use super::objects::{StoreWriter, copy_and_hash, hash_file, read_entry};
use super::{SnapshotStore, prune};
use crate::config::UndoSettings;
use crate::store::state;

pub const RESTORE_FILE_NAME: &str = "restore";
/// The `Manifest::source` of the snapshot that precedes a restore.
const UNDO_SOURCE: &str = "undo";
/// Restores run one at a time, so the name can be fixed, and the next one removes what a killed one left.
const TEMPORARY_FILE_NAME: &str = ".tagout-undo.tmp";
const RESTORE_LOCK_TIMEOUT: Duration = Duration::from_secs(60);

/// An entry of a snapshot that differs from the disk.
pub struct Change<'a> {
    pub saved: &'a Entry,
    /// `None` if the file cannot be read. The `sha256` of a file whose size has changed is empty.
    pub current: Option<FileState>,
}

#[derive(Default)]
pub struct RestoreReport {
    /// The snapshot of what was replaced.
    pub previous: Option<Snapshot>,
    /// The old and the new path of each directory that was renamed, because a file had to take its name.
    pub renamed_directories: Vec<(PathBuf, PathBuf)>,
    /// The paths that could not be restored. They are unchanged.
    pub failures: Vec<(PathBuf, io::Error)>,
}

/// Compares the sorted `entries` with the disk.
pub fn find_changes<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Change<'a>> {
    let (mut changes, mut non_directories) = (Vec::new(), BTreeSet::new());
    for saved in entries {
        let saved_size = if let FileState::File { size, .. } = saved.state { Some(size) } else { None };
        let digest_file = |file: &File, size| match saved_size == Some(size) {
            true => hash_file(file, size),
            false => Ok((String::new(), size)),
        };
        // A symlink that has replaced a directory must not be followed.
        let current = if saved.path.ancestors().any(|ancestor| non_directories.contains(ancestor)) {
            Some(FileState::Absent)
        } else {
            read_entry(&saved.path, digest_file).ok().map(|entry| entry.state)
        };
        if !current.as_ref().is_some_and(FileState::is_directory) {
            non_directories.insert(saved.path.as_path());
        }
        if current.as_ref() != Some(&saved.state) {
            changes.push(Change { saved, current });
        }
    }
    changes
}

/// Applies `changes`, which belong to `snapshot`. A file is replaced atomically, and only after its current content
/// is on disk in the store. `cwd` is recorded in the new snapshot.
pub fn restore_snapshot(
    store: &SnapshotStore,
    settings: &UndoSettings,
    snapshot: &Snapshot,
    changes: &[Change],
    cwd: &Path,
) -> io::Result<RestoreReport> {
    let mut marker = state::open_for_append(&store.directory.join(RESTORE_FILE_NAME))?;
    state::lock_with_timeout(&marker, RESTORE_LOCK_TIMEOUT)?;
    let ledger = Ledger::open_shared(store)?;
    marker.set_len(0)?;
    marker.write_all(snapshot.id.as_bytes())?;
    let mut writer = StoreWriter { store, added_bytes: 0 };
    let (mut report, mut previous_entries, mut saved_changes) =
        (RestoreReport::default(), Vec::new(), Vec::new());
    for change in changes {
        let path = &change.saved.path;
        let previous = match change.current {
            Some(FileState::Absent) => {
                Ok(Some(Entry { path: path.clone(), state: FileState::Absent, owner: None }))
            }
            _ => save_entry(&mut writer, path, |_| false),
        };
        match previous {
            Ok(entry) => {
                previous_entries.extend(entry);
                saved_changes.push(change);
            }
            Err(error) => {
                let message = format!("its current content cannot be saved: {error}");
                report.failures.push((path.clone(), io::Error::new(error.kind(), message)));
            }
        }
    }
    if !saved_changes.is_empty() {
        let command = format!("tagout undo {}", snapshot.get_short_id());
        let previous = write_manifest(&mut writer, UNDO_SOURCE, cwd, command, previous_entries)?;
        store.sync_snapshot(&previous)?;
        report.previous = Some(previous);
        apply_changes(store, &saved_changes, &mut report);
    }
    // After a failure the store is not pruned, so that the restore can be repeated.
    if report.failures.is_empty() {
        marker.set_len(0)?;
        prune::finish_writing(writer, ledger, settings, false);
    } else {
        ledger.add_bytes(writer.added_bytes).ok();
    }
    Ok(report)
}

/// Removes from the inside out, then creates from the outside in. A directory's mode may forbid writing, so it is
/// set last.
fn apply_changes(store: &SnapshotStore, changes: &[&Change], report: &mut RestoreReport) {
    let RestoreReport { renamed_directories, failures, .. } = report;
    let mut record_result = |path: &Path, result: io::Result<()>| {
        failures.extend(result.err().map(|error| (path.to_owned(), error)));
    };
    let is_removal = |change: &&&Change| change.saved.state == FileState::Absent;
    for Change { saved, .. } in changes.iter().rev().filter(is_removal) {
        record_result(&saved.path, remove_entry(&saved.path));
    }
    for change in changes.iter().filter(|change| !is_removal(change)) {
        record_result(&change.saved.path, create_entry(store, change, renamed_directories));
    }
    for Change { saved, .. } in changes.iter().rev() {
        if let FileState::Directory { mode } = saved.state
            && is_directory(&saved.path)
        {
            record_result(&saved.path, apply_owner_and_mode(&saved.path, saved, Some(mode)));
        }
    }
}

fn is_directory(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
}

/// Keeps a directory that has gained other files.
fn remove_entry(path: &Path) -> io::Result<()> {
    match if is_directory(path) { fs::remove_dir(path) } else { fs::remove_file(path) } {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::DirectoryNotEmpty) => {
            Ok(())
        }
        result => result,
    }
}

fn create_entry(
    store: &SnapshotStore,
    Change { saved, current }: &Change,
    renamed_directories: &mut Vec<(PathBuf, PathBuf)>,
) -> io::Result<()> {
    let path = &saved.path;
    let directory = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    fs::create_dir_all(directory)?;
    if saved.state.is_directory() {
        if is_directory(path) {
            return Ok(());
        }
        remove_entry(path)?;
        return DirBuilder::new().mode(0o700).create(path);
    }
    let temporary_path = directory.join(TEMPORARY_FILE_NAME);
    remove_entry(&temporary_path)?;
    let mut replace = || {
        write_temporary_file(store, saved, &temporary_path, *current != Some(FileState::Absent))?;
        if is_directory(path) && fs::remove_dir(path).is_err() {
            renamed_directories.push((path.clone(), rename_directory(path)?));
        }
        fs::rename(&temporary_path, path)
    };
    replace().inspect_err(|_| drop(fs::remove_file(&temporary_path)))
}

/// `is_durable` flushes the file, so that a power failure cannot replace existing content with an empty file.
fn write_temporary_file(
    store: &SnapshotStore,
    saved: &Entry,
    path: &Path,
    is_durable: bool,
) -> io::Result<()> {
    match &saved.state {
        FileState::File { sha256, size, mode } => {
            let file = OpenOptions::new().read(true).write(true).create_new(true).mode(0o600).open(path)?;
            if copy_and_hash(&store.open_object(sha256)?, &file, *size)?.0 != *sha256 {
                return Err(io::Error::other("the saved copy is corrupt: its SHA-256 does not match"));
            }
            apply_owner_and_mode(path, saved, Some(*mode))?;
            if is_durable { file.sync_all() } else { Ok(()) }
        }
        FileState::Symlink { target } => {
            symlink(target, path).and_then(|()| apply_owner_and_mode(path, saved, None))
        }
        FileState::Directory { .. } | FileState::Absent => Err(io::ErrorKind::InvalidInput.into()),
    }
}

/// Only root can give a file away. A file that keeps another owner loses its set-user-ID and set-group-ID bits.
fn apply_owner_and_mode(path: &Path, saved: &Entry, mode: Option<u32>) -> io::Result<()> {
    const SET_ID_BITS: u32 = 0o6000;
    let has_owner = saved.owner.is_none_or(|(user, group)| lchown(path, Some(user), Some(group)).is_ok());
    let Some(mode) = mode else { return Ok(()) };
    fs::set_permissions(path, Permissions::from_mode(if has_owner { mode } else { mode & !SET_ID_BITS }))
}

/// Renames the directory at `path` to an unused name beside it, and returns the new path.
fn rename_directory(path: &Path) -> io::Result<PathBuf> {
    let parent = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let new_path = tempfile::Builder::new().prefix("tagout-replaced-").tempdir_in(parent)?.keep();
    fs::rename(path, &new_path).map(|()| new_path)
}

impl SnapshotStore {
    pub fn open_object(&self, sha256: &str) -> io::Result<File> {
        File::open(self.directory.join(sha256))
            .map_err(|error| io::Error::new(error.kind(), format!("the saved copy cannot be read: {error}")))
    }

    /// Returns the newest of `snapshots` that `predicate` accepts. If that precedes a restore that failed or was
    /// killed, returns the snapshot that was being restored, so that repeating the command finishes it.
    pub fn find_last_snapshot<'s>(
        &self,
        snapshots: &'s [Snapshot],
        predicate: impl Fn(&Snapshot) -> bool,
    ) -> Option<&'s Snapshot> {
        let newest = snapshots.iter().find(|snapshot| predicate(snapshot))?;
        let unfinished_id = fs::read_to_string(self.directory.join(RESTORE_FILE_NAME)).unwrap_or_default();
        let unfinished =
            snapshots.iter().find(|snapshot| snapshot.id == unfinished_id && predicate(snapshot));
        unfinished.filter(|_| newest.manifest.source == UNDO_SOURCE).or(Some(newest))
    }

    fn sync_snapshot(&self, snapshot: &Snapshot) -> io::Result<()> {
        let manifest_name = snapshot.get_file_name();
        let objects = snapshot.manifest.entries.iter().filter_map(|entry| entry.state.get_object_name());
        let mut names = objects.chain([manifest_name.as_str(), "."]);
        names.try_for_each(|name| File::open(self.directory.join(name))?.sync_all())
    }
}
