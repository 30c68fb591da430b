//! The store's lock, and an estimate of its size that needs no directory scan.
//!
//! The file is a list of little-endian `u64`: the Unix time of the last pruning, and then byte counts to add up.
//! Pruning rewrites it, and any invalid content makes pruning due.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::time::{Duration, SystemTime};

use super::SnapshotStore;
use crate::config::UndoSettings;
use crate::store::state;
use crate::store::state::check_file_size_limit;

pub const LEDGER_FILE_NAME: &str = "ledger";
const MAX_LEDGER_BYTES: usize = 4096;
/// Expired snapshots are pruned at least this often, as long as new ones are taken.
const PRUNE_INTERVAL: Duration = Duration::from_secs(6 * 60 * 60);
const SHARED_LOCK_TIMEOUT: Duration = Duration::from_secs(10);
/// A process that does not get the lock leaves pruning to the last one that shares it.
const EXCLUSIVE_LOCK_TIMEOUT: Duration = Duration::from_millis(250);

/// Holds the lock until it is dropped.
pub struct Ledger(File);

impl Ledger {
    /// Creates the store if it is missing, and waits for any pruning to end.
    pub fn open_shared(store: &SnapshotStore) -> io::Result<Self> {
        let file = state::open_for_append(&store.directory.join(LEDGER_FILE_NAME))?;
        state::retry_lock(|| file.try_lock_shared(), SHARED_LOCK_TIMEOUT)?;
        Ok(Self(file))
    }

    /// Exchanges the shared lock for the exclusive one. Returns `None` if another process keeps the store in use.
    pub fn into_exclusive(self) -> io::Result<Option<Self>> {
        self.0.unlock()?;
        match state::lock_with_timeout(&self.0, EXCLUSIVE_LOCK_TIMEOUT) {
            Err(TryLockError::WouldBlock) => Ok(None),
            result => Ok(result.map(|()| Some(self))?),
        }
    }

    pub fn add_bytes(&self, byte_count: u64) -> io::Result<()> {
        check_file_size_limit(2 * MAX_LEDGER_BYTES as u64)?;
        (&self.0).write_all(&byte_count.to_le_bytes())
    }

    /// Records that pruning has left `byte_count` bytes.
    pub fn reset(&self, byte_count: u64) -> io::Result<()> {
        check_file_size_limit(MAX_LEDGER_BYTES as u64)?;
        self.0.set_len(0)?;
        (&self.0).write_all([get_unix_time(), byte_count].map(u64::to_le_bytes).as_flattened())
    }

    pub fn is_pruning_due(&self, settings: &UndoSettings) -> bool {
        let mut buffer = [0; MAX_LEDGER_BYTES];
        let length = self.0.read_at(&mut buffer, 0).unwrap_or_default();
        let ([time, byte_counts @ ..], []) = buffer.split_at(length).0.as_chunks() else { return true };
        let byte_count = byte_counts.iter().copied().map(u64::from_le_bytes).fold(0, u64::saturating_add);
        length == MAX_LEDGER_BYTES
            || byte_count > settings.max_bytes
            || get_unix_time().abs_diff(u64::from_le_bytes(*time)) > PRUNE_INTERVAL.as_secs()
    }
}

fn get_unix_time() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
