//! Takes a snapshot.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use sha2::{Digest, Sha256};

use super::ledger::Ledger;
use super::manifest::{Entry, FileState, Manifest, Snapshot};
use super::objects::{StoreWriter, read_entry};
use super::{SnapshotStore, prune};
use crate::config::UndoSettings;
use crate::host::Host;
use crate::policy::format::redact_call;
use crate::store::audit::JudgedCall;
use crate::util::lists::undo;
use crate::util::text::format_hex;

/// No further file is saved after this time, because an agent runs the call unchecked when its hook times out.
const CAPTURE_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_COMMAND_CHARS: usize = 500;
const ID_BYTES: usize = 12;
const MAX_KEY_HEADER_BYTES: usize = 64;

#[derive(Default)]
pub struct CaptureReport {
    /// The number of saved files and symlinks.
    pub file_count: usize,
    /// The first error that kept a file out of the snapshot.
    pub error: Option<io::Error>,
}

/// Saves the files in the snapshot plan of `record`, and then prunes the store if that is due.
#[inline(never)]
pub fn capture_files(host: &dyn Host, settings: &UndoSettings, record: &JudgedCall) -> CaptureReport {
    let capture = || {
        let store = SnapshotStore::locate(host)?;
        let ledger = Ledger::open_shared(&store)?;
        let mut writer = StoreWriter { store: &store, added_bytes: 0 };
        let result = write_snapshot(&mut writer, record);
        // After a failure, pruning frees the objects that no manifest refers to.
        prune::finish_writing(writer, ledger, settings, result.is_err());
        result
    };
    capture().unwrap_or_else(|error| CaptureReport { file_count: 0, error: Some(error) })
}

fn write_snapshot(writer: &mut StoreWriter, record: &JudgedCall) -> io::Result<CaptureReport> {
    let (start, mut entries, mut report) = (Instant::now(), Vec::new(), CaptureReport::default());
    for path in &record.verdict.snapshot_plan.paths {
        if start.elapsed() > CAPTURE_TIMEOUT {
            let message = format!("copying took more than {} s", CAPTURE_TIMEOUT.as_secs());
            report.error.get_or_insert(io::Error::new(io::ErrorKind::TimedOut, message));
            break;
        }
        match save_entry(writer, path, is_private_key) {
            Ok(entry) => entries.extend(entry.filter(|entry| entry.state != FileState::Absent)),
            Err(error) => drop(report.error.get_or_insert(error)),
        }
    }
    report.file_count = entries.iter().filter(|entry| !entry.state.is_directory()).count();
    if report.file_count > 0 {
        let command = redact_call(&record.call.tool, &record.verdict.findings, MAX_COMMAND_CHARS);
        write_manifest(writer, record.source, &record.call.cwd, command, entries)?;
    }
    Ok(report)
}

/// Stores the content of `path` and returns its entry, unless `is_excluded` accepts the content.
pub(super) fn save_entry(
    writer: &mut StoreWriter,
    path: &Path,
    is_excluded: fn(&[u8]) -> bool,
) -> io::Result<Option<Entry>> {
    let mut is_saved = true;
    let entry = read_entry(path, |file, size| {
        let digest = writer.add_object(file, size, is_excluded)?;
        is_saved = digest.is_some();
        Ok(digest.unwrap_or_default())
    });
    let entry =
        entry.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))?;
    Ok(is_saved.then_some(entry))
}

fn is_private_key(content: &[u8]) -> bool {
    let start = content.get(..MAX_KEY_HEADER_BYTES).unwrap_or(content);
    let first_line = start.split(|byte| *byte == b'\n').next().unwrap_or_default();
    str::from_utf8(first_line).is_ok_and(|line| undo::PRIVATE_KEY_HEADERS.matches(line))
}

pub(super) fn write_manifest(
    writer: &mut StoreWriter,
    source: &str,
    cwd: &Path,
    command: String,
    entries: Vec<Entry>,
) -> io::Result<Snapshot> {
    let mut manifest =
        Manifest { time: String::new(), source: source.to_owned(), cwd: cwd.to_owned(), command, entries };
    let id = format_hex(Sha256::digest(serde_json::to_vec(&manifest)?).split_at(ID_BYTES).0);
    manifest.time = humantime::format_rfc3339_nanos(SystemTime::now()).to_string();
    let snapshot = Snapshot { id, manifest };
    writer.write_in_place(&snapshot.get_file_name(), &serde_json::to_vec(&snapshot.manifest)?)?;
    Ok(snapshot)
}
