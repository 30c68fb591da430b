//! The `[undo]` table.

use std::num::NonZeroU32;
use std::time::Duration;

use serde::Deserialize;

const SECONDS_PER_DAY: u64 = 24 * 60 * 60;

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UndoTable {
    enabled: Option<bool>,
    max_size_mib: Option<NonZeroU32>,
    max_age_days: Option<NonZeroU32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UndoSettings {
    pub enabled: bool,
    /// The size limit of the store, and therefore of one snapshot.
    pub max_bytes: u64,
    pub max_age: Duration,
}

impl Default for UndoSettings {
    fn default() -> Self {
        Self { enabled: true, max_bytes: 1 << 30, max_age: Duration::from_secs(7 * SECONDS_PER_DAY) }
    }
}

impl UndoTable {
    /// Returns `base` with the keys that this table sets overridden.
    pub fn merge_into(&self, base: UndoSettings) -> UndoSettings {
        let to_duration = |days: NonZeroU32| Duration::from_secs(u64::from(days.get()) * SECONDS_PER_DAY);
        UndoSettings {
            enabled: self.enabled.unwrap_or(base.enabled),
            max_bytes: self.max_size_mib.map_or(base.max_bytes, |size| u64::from(size.get()) << 20),
            max_age: self.max_age_days.map_or(base.max_age, to_duration),
        }
    }
}
