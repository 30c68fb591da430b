//! Files in tagout's state directory, which only their owner may read.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Resource, getrlimit};

use crate::config::paths;
use crate::host::Host;

/// A call reaches tagout twice if the hook is registered twice. This is the longest delay between the two arrivals.
pub const DEDUP_WINDOW: Duration = Duration::from_secs(10);
const LOCK_POLL_INTERVAL: Duration = Duration::from_millis(2);

pub fn get_state_path(host: &dyn Host, name: &str) -> io::Result<PathBuf> {
    let directory = paths::get_state_directory(host).ok_or_else(|| io::Error::other("HOME is not set"))?;
    Ok(directory.join(name))
}

/// Opens a file to read and append, making it and its directory if they are missing.
pub fn open_for_append(path: &Path) -> io::Result<File> {
    open_private_file(path, OFlags::APPEND | OFlags::CREATE)
}

/// Opens a file to read and write. If `extra_flags` has `CREATE`, a missing directory is made too.
pub fn open_private_file(path: &Path, extra_flags: OFlags) -> io::Result<File> {
    let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC | extra_flags;
    let open = || rustix::fs::open(path, flags, Mode::RUSR | Mode::WUSR);
    let descriptor = match (open(), path.parent()) {
        (Err(rustix::io::Errno::NOENT), Some(directory)) if flags.contains(OFlags::CREATE) => {
            DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
            open()
        }
        (result, _) => result,
    };
    Ok(descriptor?.into())
}

/// Exceeding `RLIMIT_FSIZE` would kill the process, and an agent runs the call when its hook dies.
pub fn check_file_size_limit(size: u64) -> io::Result<()> {
    static MAX_BYTES: LazyLock<Option<u64>> = LazyLock::new(|| getrlimit(Resource::Fsize).current);
    match *MAX_BYTES {
        Some(max_bytes) if size > max_bytes => Err(io::ErrorKind::FileTooLarge.into()),
        _ => Ok(()),
    }
}

/// Takes the file's lock. The wait is bounded because an agent runs the call when its hook hangs.
pub fn lock_with_timeout(file: &File, timeout: Duration) -> Result<(), TryLockError> {
    retry_lock(|| file.try_lock(), timeout)
}

/// Calls `try_lock` until it does not block, or until `timeout` has passed.
pub fn retry_lock(
    try_lock: impl Fn() -> Result<(), TryLockError>,
    timeout: Duration,
) -> Result<(), TryLockError> {
    let mut start = None;
    loop {
        match try_lock() {
            Err(TryLockError::WouldBlock) if start.get_or_insert_with(Instant::now).elapsed() < timeout => {
                std::thread::sleep(LOCK_POLL_INTERVAL);
            }
            result => return result,
        }
    }
}

/// Whether a file was written within `period`.
pub fn is_recent(metadata: &std::fs::Metadata, period: Duration) -> bool {
    metadata.modified().is_ok_and(|time| time.elapsed().unwrap_or_default() < period)
}
