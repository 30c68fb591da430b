//! Applies the limits of a snapshot to its candidates.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::candidates::{Candidate, Candidates, Priority};
use crate::host::paths::find_repository_root;
use crate::model::rule::Rule;
use crate::model::snapshot_plan::SnapshotPlan;
use crate::policy::repositories::find_covering_entry;
use crate::policy::{PolicyContext, Violation};
use crate::util::limits::{MAX_OPTIONAL_SNAPSHOT_FILES, MAX_SNAPSHOT_FILES, OPTIONAL_SNAPSHOT_SIZE_DIVISOR};
use crate::util::text::{format_count, format_size};

type Files = BTreeMap<PathBuf, Candidate>;

/// Selects all the files that are certainly lost, if they fit. Other files share a smaller budget, smallest first,
/// so that they neither delay the call nor evict earlier snapshots.
pub fn select_files(
    Candidates { mut files, directories, mut is_incomplete, .. }: Candidates,
    context: &PolicyContext,
) -> (SnapshotPlan, Option<(usize, Violation)>) {
    let max_bytes = context.config.undo.max_bytes;
    let free_bytes = get_free_bytes(&files, max_bytes).or_else(|| {
        demote_files_held_by_git(&mut files, context);
        get_free_bytes(&files, max_bytes)
    });
    let mut optional = Vec::new();
    let mut paths = Vec::new();
    for (path, file) in files {
        match free_bytes {
            Some(_) if file.priority <= Priority::Removed => paths.push(path),
            _ => optional.push((path, file)),
        }
    }
    let mut remaining_bytes = free_bytes.unwrap_or(max_bytes).min(max_bytes / OPTIONAL_SNAPSHOT_SIZE_DIVISOR);
    let max_file_count = paths.len() + MAX_OPTIONAL_SNAPSHOT_FILES;
    let mut unsaved = Vec::new();
    optional.sort_by_key(|(_, file)| (file.priority, file.size));
    for (path, file) in optional {
        if file.size <= remaining_bytes && paths.len() < max_file_count {
            remaining_bytes -= file.size;
            paths.push(path);
        } else {
            is_incomplete |= file.priority != Priority::Recoverable;
            unsaved.extend((file.priority == Priority::Named).then_some((path, file)));
        }
    }
    let file_count = paths.len();
    if file_count > 0 {
        paths.extend(directories);
        paths.sort_unstable();
    }
    (SnapshotPlan { paths, file_count, is_incomplete }, report_unsaved_files(unsaved, context))
}

/// Returns what is left of `max_bytes` after the files that are certainly lost, or `None` if they exceed a limit.
fn get_free_bytes(files: &Files, max_bytes: u64) -> Option<u64> {
    let lost = || files.values().filter(|file| file.priority <= Priority::Removed);
    lost()
        .try_fold(max_bytes, |free_bytes, file| free_bytes.checked_sub(file.size))
        .filter(|_| lost().count() <= MAX_SNAPSHOT_FILES)
}

#[inline(never)]
fn demote_files_held_by_git(files: &mut Files, context: &PolicyContext) {
    let is_held = |path: &Path| {
        let root = find_repository_root(path.parent()?, context.host)?;
        let statuses = context.repositories.get_status(root, root).ok()?;
        Some(!path.starts_with(root.join(".git")) && find_covering_entry(&statuses, path).is_none())
    };
    for (path, file) in files {
        if file.priority == Priority::Named && is_held(path) == Some(true) {
            file.priority = Priority::Recoverable;
        }
    }
}

/// `unsaved` is sorted by size. The violation belongs to the action of the largest file.
fn report_unsaved_files(
    unsaved: Vec<(PathBuf, Candidate)>,
    context: &PolicyContext,
) -> Option<(usize, Violation)> {
    let action_index = unsaved.last()?.1.action_index;
    let size = unsaved.iter().fold(0, |size: u64, (_, file)| size.saturating_add(file.size));
    let paths = Vec::from_iter(unsaved.into_iter().rev().map(|(path, _)| path));
    let message = format!(
        "destroys {} ({}) that git does not hold, over the snapshot limit of {} or {MAX_SNAPSHOT_FILES} files: {}",
        format_count(paths.len(), "file"),
        format_size(size),
        format_size(context.config.undo.max_bytes),
        context.display_paths(&paths)
    );
    Some((action_index, Violation::ask(Rule::FILES_TOO_LARGE).with_message(message)))
}
