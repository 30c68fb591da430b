//! The local files that a front end saves before it lets a call run.

use std::path::PathBuf;

use crate::util::text::format_count;

#[derive(Debug, Default)]
pub struct SnapshotPlan {
    /// Sorted absolute paths of files, symlinks and removed directories, with no symlink among their ancestors.
    pub paths: Vec<PathBuf>,
    /// The number of `paths` that are not directories.
    pub file_count: usize,
    /// A limit or an error excluded a file that git may not hold.
    pub is_incomplete: bool,
}

impl SnapshotPlan {
    pub fn is_empty(&self) -> bool {
        self.file_count == 0 && !self.is_incomplete
    }

    /// Returns the sentence that a prompt shows about the snapshot.
    pub fn format_note(&self) -> Option<String> {
        format_snapshot_note(self.file_count, self.is_incomplete)
    }
}

/// Returns the sentence for a snapshot of `file_count` files, unless there are none.
pub fn format_snapshot_note(file_count: usize, is_incomplete: bool) -> Option<String> {
    let files = match file_count {
        0 => return None,
        _ if is_incomplete => format!("only {file_count} of the files"),
        _ => format_count(file_count, "file"),
    };
    Some(format!("`tagout undo` can restore {files} from a snapshot."))
}
