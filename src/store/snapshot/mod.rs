//! Snapshots of the files that calls overwrite or remove, for `tagout undo`.
//!
//! The store is one directory, which is named after the format's version:
//!
//! | File | Content |
//! |---|---|
//! | 64 hexadecimal digits | An object: a file's content, named by its SHA-256 |
//! | `ID.json` | The `Manifest` of a snapshot |
//! | `ledger` | The store's size, and its lock |
//! | `restore` | The lock of `tagout undo`, and the id of a restore that has not finished |
//!
//! A manifest is written after its objects and removed before them, so a process can be killed at any point.
//! Pruning holds the lock exclusively, and everything else shares it.

mod capture;
mod ledger;
mod manifest;
mod objects;
mod prune;
mod restore;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

pub use capture::{CaptureReport, capture_files};
use ledger::Ledger;
pub use manifest::{Entry, FileState, Manifest, Snapshot};
pub use restore::{Change, RestoreReport, find_changes, restore_snapshot};

use super::state;
use crate::config::paths::SNAPSHOT_DIRECTORY;
use crate::host::{Host, is_absent};

const FORMAT_DIRECTORY: &str = "v1";
const MANIFEST_SUFFIX: &str = ".json";

pub struct SnapshotStore {
    directory: PathBuf,
}

/// What the store holds.
#[derive(Default)]
pub struct StoreUsage {
    pub snapshot_count: usize,
    pub byte_count: u64,
}

impl SnapshotStore {
    /// Creates no file.
    pub fn locate(host: &dyn Host) -> io::Result<Self> {
        Ok(Self { directory: state::get_state_path(host, SNAPSHOT_DIRECTORY)?.join(FORMAT_DIRECTORY) })
    }

    pub fn get_directory(&self) -> &Path {
        &self.directory
    }

    /// Returns the snapshots, the newest first. A manifest that was cut short is no snapshot.
    pub fn list_snapshots(&self) -> io::Result<Vec<Snapshot>> {
        let mut snapshots = Vec::new();
        for name in self.list_file_names()? {
            let Some(id) = name.strip_suffix(MANIFEST_SUFFIX) else { continue };
            let bytes = match fs::read(self.directory.join(&name)) {
                Err(error) if is_absent(&error) => continue,
                result => result?,
            };
            let manifest = serde_json::from_slice(&bytes).ok();
            snapshots.extend(manifest.map(|manifest| Snapshot { id: id.to_owned(), manifest }));
        }
        snapshots
            .sort_by(|left, right| (&right.manifest.time, &right.id).cmp(&(&left.manifest.time, &left.id)));
        Ok(snapshots)
    }

    pub fn measure_usage(&self) -> io::Result<StoreUsage> {
        let mut usage = StoreUsage::default();
        for name in self.list_file_names()? {
            usage.snapshot_count += usize::from(name.ends_with(MANIFEST_SUFFIX));
            usage.byte_count += self.get_allocated_bytes(&name);
        }
        Ok(usage)
    }

    /// Fails if a snapshot could not be written. Leaves no file behind.
    pub fn check_writable(&self) -> io::Result<()> {
        let existing = self.directory.ancestors().find(|directory| directory.symlink_metadata().is_ok());
        tempfile::tempfile_in(existing.unwrap_or(&self.directory))?.write_all(b"tagout")?;
        if existing == Some(&self.directory) { Ledger::open_shared(self).map(drop) } else { Ok(()) }
    }

    fn list_file_names(&self) -> io::Result<Vec<String>> {
        match fs::read_dir(&self.directory) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            entries => entries?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect(),
        }
    }

    fn get_allocated_bytes(&self, name: &str) -> u64 {
        fs::symlink_metadata(self.directory.join(name))
            .map_or(0, |metadata| round_up_to_block(metadata.len()))
    }
}

/// Estimates the disk space of a file with `size` bytes.
fn round_up_to_block(size: u64) -> u64 {
    const BLOCK_BYTES: u64 = 4096;
    size.max(1).next_multiple_of(BLOCK_BYTES)
}
