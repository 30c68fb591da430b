//! The `doctor` check of the snapshot store.

use super::check::Check;
use crate::config::UndoSettings;
use crate::host::Host;
use crate::store::snapshot::SnapshotStore;
use crate::util::text::{format_count, format_size};

pub(super) fn check_snapshot_store(host: &dyn Host, settings: &UndoSettings) -> Check {
    let store = match SnapshotStore::locate(host) {
        Ok(store) => store,
        Err(error) => return Check::error(format!("no snapshot can be saved: {error}"), "set HOME"),
    };
    let directory = store.get_directory().display();
    let writable = if settings.enabled { store.check_writable() } else { Ok(()) };
    let usage = match writable.and_then(|()| store.measure_usage()) {
        Ok(usage) => usage,
        Err(error) => {
            let message = format!("no snapshot can be saved in {directory}: {error}");
            return Check::error(message, "free disk space, or make the directory writable");
        }
    };
    let contents = format!(
        "{} in {directory}, {} of {}",
        format_count(usage.snapshot_count, "snapshot"),
        format_size(usage.byte_count),
        format_size(settings.max_bytes)
    );
    match settings.enabled {
        true => Check::passed(format!("undo: {contents}")),
        false => Check::warning(format!("undo is off: {contents}"), "set `enabled = true` under [undo]"),
    }
}
