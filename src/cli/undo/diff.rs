//! Shows what a restore would change, as a unified diff from the current file to the saved one.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use similar::TextDiff;
use tagout::store::snapshot::{Change, FileState, SnapshotStore};
use tagout::util::limits::MAX_TEXT_BYTES;
use tagout::util::printable::escape_control_characters;
use tagout::util::text::format_size;

use super::format_path;
use crate::cli::escape::escape_workflow_commands;
use crate::cli::print;

/// After this time the diff of a file is still correct, but no longer minimal.
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);

pub fn print_diff(store: &SnapshotStore, Change { saved, current }: &Change, cwd: &Path) -> io::Result<()> {
    let name = format_path(&saved.path, cwd);
    let current_description = current.as_ref().map_or("unreadable".into(), describe_state);
    print(format_args!("--- {name}\tnow: {current_description}"))?;
    print(format_args!("+++ {name}\tsnapshot: {}", describe_state(&saved.state)))?;
    let old_text = current.as_ref().and_then(|state| read_text(state, |_| File::open(&saved.path)));
    let new_text = read_text(&saved.state, |sha256| store.open_object(sha256));
    let Some((old_text, new_text)) = old_text.zip(new_text) else {
        return print("The content is not shown: it is binary, too large or unreadable.");
    };
    let hunks = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(&old_text, &new_text)
        .unified_diff()
        .to_string();
    let hunks = escape_workflow_commands(&escape_control_characters(&hunks));
    hunks.strip_suffix('\n').map_or(Ok(()), print)
}

fn describe_state(state: &FileState) -> String {
    match state {
        FileState::File { size, mode, .. } => format!("{}, mode {mode:o}", format_size(*size)),
        FileState::Symlink { target } => format!("symlink to {}", format_path(target, Path::new("/"))),
        FileState::Directory { mode } => format!("directory, mode {mode:o}"),
        FileState::Absent => "missing".into(),
    }
}

/// Returns the text of a regular file, which `open` opens given its SHA-256. Any other state has empty text.
fn read_text(state: &FileState, open: impl FnOnce(&str) -> io::Result<File>) -> Option<String> {
    let FileState::File { sha256, size, .. } = state else { return Some(String::new()) };
    let file = (*size <= MAX_TEXT_BYTES as u64).then(|| open(sha256))?.ok()?;
    io::read_to_string(file).ok().filter(|text| !text.contains('\0'))
}
