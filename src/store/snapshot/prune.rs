//! Keeps the store within its size and age limits.

use std::collections::BTreeSet;
use std::time::SystemTime;
use std::{fs, io};

use super::ledger::{LEDGER_FILE_NAME, Ledger};
use super::manifest::Snapshot;
use super::objects::StoreWriter;
use super::restore::RESTORE_FILE_NAME;
use super::{MANIFEST_SUFFIX, SnapshotStore};
use crate::config::UndoSettings;

/// Records what `writer` has added, and prunes if that is due or `is_forced`. A failure loses no snapshot, and the
/// next writer tries again.
pub fn finish_writing(writer: StoreWriter, ledger: Ledger, settings: &UndoSettings, is_forced: bool) {
    if writer.added_bytes > 0 {
        ledger.add_bytes(writer.added_bytes).ok();
    }
    let is_due = |ledger: &Ledger| is_forced || ledger.is_pruning_due(settings);
    // Another process may prune while this one waits for the lock.
    if is_due(&ledger)
        && let Ok(Some(ledger)) = ledger.into_exclusive()
        && is_due(&ledger)
    {
        prune_store(writer.store, settings).and_then(|byte_count| ledger.reset(byte_count)).ok();
    }
}

/// Removes the oldest snapshots and every file that no snapshot needs. Returns the size that is left.
#[inline(never)]
fn prune_store(store: &SnapshotStore, settings: &UndoSettings) -> io::Result<u64> {
    let snapshots = store.list_snapshots()?;
    let is_current = |snapshot: &&Snapshot| {
        humantime::parse_rfc3339(&snapshot.manifest.time)
            .is_ok_and(|time| SystemTime::now().duration_since(time).unwrap_or_default() <= settings.max_age)
    };
    // The free tenth keeps the next snapshots from pruning again.
    let target_bytes = settings.max_bytes - settings.max_bytes / 10;
    let mut kept_names = BTreeSet::from([LEDGER_FILE_NAME.to_owned(), RESTORE_FILE_NAME.to_owned()]);
    let mut byte_count = 0;
    for snapshot in snapshots.iter().filter(is_current) {
        let objects = snapshot.manifest.entries.iter().filter_map(|entry| entry.state.get_object_name());
        let mut names =
            BTreeSet::from_iter(objects.filter(|name| !kept_names.contains(*name)).map(String::from));
        names.insert(snapshot.get_file_name());
        let size: u64 = names.iter().map(|name| store.get_allocated_bytes(name)).sum();
        // The newest snapshot is always kept. One that does not fit leaves its room to older, smaller ones.
        if byte_count == 0 || byte_count + size <= target_bytes {
            byte_count += size;
            kept_names.extend(names);
        }
    }
    let mut removed_names = store.list_file_names()?;
    removed_names.retain(|name| !kept_names.contains(name));
    removed_names.sort_by_key(|name| !name.ends_with(MANIFEST_SUFFIX));
    removed_names.iter().try_for_each(|name| fs::remove_file(store.directory.join(name)))?;
    Ok(byte_count)
}
