//! The `[log]` table.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogTable {
    pub syslog: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LogSettings {
    /// Each entry is also sent to the system log.
    pub syslog: bool,
}
