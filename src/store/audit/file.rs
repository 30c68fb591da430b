//! The log's files, which many hooks append to and rotate at once.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::host::Host;
use crate::store::state::{self, DEDUP_WINDOW};

const LOG_FILE_NAME: &str = "log.jsonl";
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_ROTATED_FILES: u8 = 3;
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
/// The size of the log's tail that is searched for a duplicate.
const DEDUP_SCAN_BYTES: u64 = 16 << 10;

type LinePredicate<'a> = &'a dyn Fn(&str) -> bool;

/// Appends `line`, unless `is_duplicate` accepts one of the latest lines. Returns the offset of an appended line.
pub fn append_line(
    host: &dyn Host,
    line: &[u8],
    is_duplicate: Option<LinePredicate>,
) -> io::Result<Option<u64>> {
    let path = state::get_state_path(host, LOG_FILE_NAME)?;
    let (mut file, metadata) = open_current(&path)?;
    let size = metadata.len();
    if state::check_file_size_limit(size + line.len() as u64).is_err() || !metadata.is_file() {
        return Err(io::Error::other("the log is not a regular file, or would exceed RLIMIT_FSIZE"));
    }
    if is_duplicate.is_some_and(|is_duplicate| has_recent_line(is_duplicate, &path, &file, &metadata)) {
        return Ok(None);
    }
    if metadata.mode() & 0o077 != 0 {
        file.set_permissions(Permissions::from_mode(0o600))?;
    }
    // On a full disk, a partial line would also corrupt the next line, so it is truncated away.
    file.write_all(line).or_else(|_| file.set_len(size))?;
    Ok(Some(size))
}

/// The log's files, oldest first.
pub fn open_log_files(host: &dyn Host) -> io::Result<Vec<File>> {
    let path = state::get_state_path(host, LOG_FILE_NAME)?;
    let paths = (1..=MAX_ROTATED_FILES)
        .rev()
        .map(|generation| get_rotated_path(&path, generation))
        .chain([path.clone()]);
    paths.filter(|path| path.is_file()).map(File::open).collect()
}

fn open_current(path: &Path) -> io::Result<(File, Metadata)> {
    loop {
        let file = state::open_for_append(path)?;
        // Without the lock an append is still atomic, but rotation is not safe.
        let is_locked = state::lock_with_timeout(&file, LOCK_TIMEOUT).is_ok();
        let metadata = file.metadata()?;
        if metadata.len() < MAX_FILE_BYTES || !is_locked {
            return Ok((file, metadata));
        }
        // Another hook may have rotated this file while this one waited for the lock.
        if fs::metadata(path).is_ok_and(|current| current.ino() == metadata.ino()) {
            for generation in (1..MAX_ROTATED_FILES).rev() {
                fs::rename(get_rotated_path(path, generation), get_rotated_path(path, generation + 1)).ok();
            }
            fs::rename(path, get_rotated_path(path, 1))?;
        }
    }
}

fn get_rotated_path(path: &Path, generation: u8) -> PathBuf {
    path.with_extension(format!("{generation}.jsonl"))
}

/// Whether `predicate` accepts a recent line. A log that was not written within `DEDUP_WINDOW` is not read, and
/// cannot have been rotated in that period either.
fn has_recent_line(predicate: LinePredicate, path: &Path, current: &File, metadata: &Metadata) -> bool {
    let is_in_rotated_file = || {
        let previous = File::open(get_rotated_path(path, 1))?;
        let metadata = previous.metadata()?;
        io::Result::Ok(
            state::is_recent(&metadata, DEDUP_WINDOW)
                && has_line_in_tail(&previous, metadata.len(), predicate),
        )
    };
    state::is_recent(metadata, DEDUP_WINDOW)
        && (has_line_in_tail(current, metadata.len(), predicate)
            || (metadata.len() < DEDUP_SCAN_BYTES && is_in_rotated_file().unwrap_or(false)))
}

/// Whether `predicate` accepts a line in the last `DEDUP_SCAN_BYTES` of `file`. The first line may be incomplete.
fn has_line_in_tail(mut file: &File, size: u64, predicate: LinePredicate) -> bool {
    // Each page of a buffer costs a page fault.
    const BUFFER_BYTES: usize = 4096;
    let start = size.saturating_sub(DEDUP_SCAN_BYTES);
    file.seek(SeekFrom::Start(start)).is_ok()
        && BufReader::with_capacity(BUFFER_BYTES, file.take(size - start))
            .split(b'\n')
            .map_while(Result::ok)
            .any(|line| str::from_utf8(&line).is_ok_and(predicate))
}
