//! Lists snapshots, with the current status of their files.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use anstyle::Style;
use serde_json::json;
use tagout::store::snapshot::{FileState, Snapshot, find_changes};
use tagout::util::printable::truncate_chars;
use tagout::util::text::format_count;

use super::format_path;
use crate::cli::escape::escape_line;
use crate::cli::{get_variant_name, print, print_stderr};

const MAX_LISTED_FILES: usize = 5;
const MAX_COMMAND_CHARS: usize = 100;

/// How a file differs from its saved state.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
enum FileStatus {
    Changed,
    Missing,
    Created,
    Unreadable,
    Unchanged,
}

pub fn print_snapshots(snapshots: &[Snapshot], is_json: bool, cwd: &Path) -> io::Result<()> {
    if snapshots.is_empty() {
        print_stderr("No snapshots.");
    }
    snapshots.iter().try_for_each(|snapshot| match is_json {
        true => print(format_json(snapshot)),
        false => print(format_rows(snapshot, cwd)),
    })
}

/// Returns the files of `snapshot`, the changed ones first.
fn list_files(snapshot: &Snapshot) -> Vec<(FileStatus, &Path)> {
    let entries = &snapshot.manifest.entries;
    let changes = BTreeMap::from_iter(
        find_changes(entries).into_iter().map(|change| (&change.saved.path, change.current)),
    );
    let mut files = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.state.is_directory()) {
        let status = match (changes.get(&entry.path), &entry.state) {
            (None, _) => FileStatus::Unchanged,
            (Some(None), _) => FileStatus::Unreadable,
            (Some(Some(FileState::Absent)), _) => FileStatus::Missing,
            (Some(_), FileState::Absent) => FileStatus::Created,
            (Some(_), _) => FileStatus::Changed,
        };
        files.push((status, entry.path.as_path()));
    }
    files.sort_unstable();
    files
}

fn format_json(snapshot: &Snapshot) -> String {
    let manifest = &snapshot.manifest;
    let to_object =
        |(status, path): (FileStatus, &Path)| json!({"path": path.to_string_lossy(), "status": status});
    let files = Vec::from_iter(list_files(snapshot).into_iter().map(to_object));
    json!({
        "id": snapshot.id, "time": manifest.time, "source": manifest.source,
        "cwd": manifest.cwd.to_string_lossy(), "command": manifest.command, "files": files,
    })
    .to_string()
}

fn format_rows(snapshot: &Snapshot, cwd: &Path) -> String {
    let (manifest, files) = (&snapshot.manifest, list_files(snapshot));
    let (bold, dim) = (Style::new().bold(), Style::new().dimmed());
    let time = escape_line(manifest.time.split('.').next().unwrap_or_default());
    let call = escape_line(&format!(
        "{:8} {}",
        manifest.source,
        truncate_chars(&manifest.command, MAX_COMMAND_CHARS)
    ));
    let mut rows = vec![format!("{bold}{}{bold:#} {dim}{time}Z{dim:#} {call}", snapshot.get_short_id())];
    let (listed, rest) = files.split_at(files.len().min(MAX_LISTED_FILES));
    rows.extend(
        listed
            .iter()
            .map(|(status, path)| format!("  {:10} {}", get_variant_name(status), format_path(path, cwd))),
    );
    if !rest.is_empty() {
        let changed_count = rest.iter().filter(|(status, _)| *status != FileStatus::Unchanged).count();
        rows.push(format!(
            "  and {}, {changed_count} changed or missing",
            format_count(rest.len(), "more file")
        ));
    }
    rows.join("\n")
}
