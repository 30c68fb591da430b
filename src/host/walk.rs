//! A breadth-first walk of the files under a directory, which reports every directory that it cannot list.

use std::cell::Cell;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use super::files::{FileKind, is_absent};
use super::interface::Host;
use crate::util::limits::MAX_DIRECTORY_ENTRIES;

/// The number of directory entries that the walks of one call may still list.
pub struct EntryBudget(Cell<usize>);

impl Default for EntryBudget {
    fn default() -> Self {
        Self(Cell::new(MAX_DIRECTORY_ENTRIES))
    }
}

impl EntryBudget {
    pub fn consume(&self, entry_count: usize) -> Result<(), WalkError> {
        let remaining_count = self.0.get().checked_sub(entry_count);
        self.0.set(remaining_count.unwrap_or_default());
        remaining_count.map(drop).ok_or(WalkError::TooManyEntries)
    }
}

/// Why a walk may have missed files.
#[derive(Debug)]
pub enum WalkError {
    /// The `EntryBudget` is exhausted, which ends the walk.
    TooManyEntries,
    /// The walk continues with the next directory.
    Unreadable { directory: PathBuf, cause: io::Error },
}

impl fmt::Display for WalkError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooManyEntries => {
                write!(formatter, "the call covers more than {MAX_DIRECTORY_ENTRIES} directory entries")
            }
            Self::Unreadable { directory, cause } => {
                write!(formatter, "{} cannot be listed: {cause}", directory.display())
            }
        }
    }
}

/// Yields the regular files at or below `root`, shallowest first, in the directories that `should_enter` accepts.
pub fn walk_files<'a>(
    root: &Path,
    host: &'a dyn Host,
    budget: &'a EntryBudget,
    mut should_enter: impl FnMut(&Path) -> bool + 'a,
) -> impl Iterator<Item = Result<PathBuf, WalkError>> + 'a {
    let mut queue = VecDeque::from_iter(host.get_file_kind(root).map(|kind| (root.to_owned(), kind)));
    std::iter::from_fn(move || {
        loop {
            let directory = match queue.pop_front()? {
                (path, FileKind::File) => return Some(Ok(path)),
                (path, FileKind::Directory) if should_enter(&path) => path,
                _ => continue,
            };
            let mut entries = match host.list_directory(&directory) {
                Ok(entries) => entries,
                Err(cause) if is_absent(&cause) => continue,
                Err(cause) => return Some(Err(WalkError::Unreadable { directory, cause })),
            };
            if let Err(error) = budget.consume(entries.len()) {
                queue.clear();
                return Some(Err(error));
            }
            entries.sort_unstable_by(|(left, _), (right, _)| left.cmp(right));
            queue.extend(entries.into_iter().map(|(name, kind)| (directory.join(name), kind)));
        }
    })
}
