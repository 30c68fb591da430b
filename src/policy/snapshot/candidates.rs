//! The files that a snapshot may hold, before its limits are applied.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::host::FileMetadata;
use crate::util::lists::{secrets, undo};
use crate::util::wildcard;

/// The most important first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    /// The call names the file. If it does not fit in the snapshot, the call asks.
    Named,
    /// The file is in a removed tree, or git discards it. The `loss` policy has already asked about it.
    Removed,
    /// The call may overwrite the file, but its names are unknown until run time.
    Possible,
    /// The content has another copy, as in git.
    Recoverable,
}

pub struct Candidate {
    pub priority: Priority,
    pub size: u64,
    pub action_index: usize,
}

#[derive(Default)]
pub struct Candidates {
    pub files: BTreeMap<PathBuf, Candidate>,
    /// The removed directories, whose modes are saved.
    pub directories: BTreeSet<PathBuf>,
    /// The index of the action whose files are being added.
    pub action_index: usize,
    /// The number of directory entries that the scans have listed.
    pub entry_count: usize,
    /// The number of entries that the scans of removed trees have visited although git holds them.
    pub recoverable_count: usize,
    /// The description of each finished scan, so that a loop does not repeat it.
    pub scan_keys: BTreeSet<(PathBuf, String, Priority)>,
    /// A scan was cut short.
    pub is_incomplete: bool,
}

impl Candidates {
    pub fn insert(&mut self, path: &Path, metadata: FileMetadata, priority: Priority) {
        let is_private_key =
            undo::PRIVATE_KEYS.matches_path_suffix(path) && !secrets::PUBLIC_KEYS.matches_path_suffix(path);
        let is_virtual = undo::VIRTUAL_DIRECTORIES.iter().any(|directory| path.starts_with(directory));
        if !is_private_key
            && !is_virtual
            && self.files.get(path).is_none_or(|known| priority < known.priority)
        {
            let candidate = Candidate { priority, size: metadata.size, action_index: self.action_index };
            self.files.insert(path.to_owned(), candidate);
        }
    }

    /// Removes the files whose names match one of the sorted wildcard `patterns`.
    pub fn remove_by_name(&mut self, patterns: &[String]) {
        if patterns.is_empty() {
            return;
        }
        let wildcards = Vec::from_iter(patterns.iter().filter(|pattern| pattern.contains(['*', '?'])));
        self.files.retain(|path, _| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            patterns.binary_search(&name).is_err()
                && !wildcards.iter().any(|pattern| wildcard::matches(pattern, &name))
        });
    }
}
