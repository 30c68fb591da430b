//! The file of grants, which `tagout unlock` and the approval page write.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use serde::Deserialize;

use super::state;
use crate::config::paths;
use crate::host::Host;
use crate::model::grant::{Grant, GrantScope};
use crate::model::target::{DEFAULT_ENVIRONMENT, Target};
use crate::policy::Grants;

pub const MAX_DURATION: Duration = Duration::from_secs(24 * 60 * 60);
const UNLOCKS_FILE_NAME: &str = "unlocks.json";
const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
#[serde(untagged)]
enum UnlocksFile {
    Grants(Vec<Grant>),
    /// Format version 1: the expiry time of each unlocked environment.
    Environments(BTreeMap<String, SystemTime>),
}

/// The grants in the state directory.
pub struct StoredGrants<'a> {
    host: &'a dyn Host,
}

impl<'a> StoredGrants<'a> {
    pub fn new(host: &'a dyn Host) -> Self {
        Self { host }
    }
}

impl Grants for StoredGrants<'_> {
    fn read_active(&self) -> Vec<Grant> {
        read_active_grants(self.host)
    }
}

/// Returns the environment name that `tagout unlock` needs for `target`.
pub fn get_environment_name(target: &Target) -> Option<String> {
    target.format_environments().or_else(|| target.class.is_guarded().then(|| DEFAULT_ENVIRONMENT.to_owned()))
}

/// Returns the grants that have not expired. A file that cannot be read has none.
pub fn read_active_grants(host: &dyn Host) -> Vec<Grant> {
    let text = paths::get_state_directory(host)
        .and_then(|directory| host.read_text(&directory.join(UNLOCKS_FILE_NAME)).ok());
    text.map(|text| parse_active_grants(&text, host.now())).unwrap_or_default()
}

#[inline(never)]
fn parse_active_grants(text: &str, now: SystemTime) -> Vec<Grant> {
    let mut grants = match serde_json::from_str(text).ok() {
        None => return Vec::new(),
        Some(UnlocksFile::Grants(grants)) => grants,
        Some(UnlocksFile::Environments(expiries)) => expiries
            .into_iter()
            .map(|(name, expiry)| Grant { scope: GrantScope::from_environment(name), expiry })
            .collect(),
    };
    // tagout never writes an expiry that is more than `MAX_DURATION` away.
    grants.retain(|Grant { expiry, .. }| {
        expiry.duration_since(now).is_ok_and(|remaining| !remaining.is_zero() && remaining <= MAX_DURATION)
    });
    grants
}

/// Saves a grant until `expiry` for each of `scopes`. It replaces a grant with an equal scope.
pub fn add_grants(host: &dyn Host, scopes: &[GrantScope], expiry: SystemTime) -> io::Result<()> {
    update_grants(host, |grants| {
        grants.retain(|grant| !scopes.contains(&grant.scope));
        grants.extend(scopes.iter().map(|scope| Grant { scope: scope.clone(), expiry }));
    })
}

/// Applies `change` to the active grants and saves them. A concurrent reader of a half-written file sees no grant.
pub fn update_grants<T>(host: &dyn Host, change: impl FnOnce(&mut Vec<Grant>) -> T) -> io::Result<T> {
    let mut file = state::open_for_append(&state::get_state_path(host, UNLOCKS_FILE_NAME)?)?;
    state::lock_with_timeout(&file, LOCK_TIMEOUT)?;
    let mut grants = read_active_grants(host);
    let result = change(&mut grants);
    file.set_len(0)?;
    file.write_all(&serde_json::to_vec(&grants)?)?;
    Ok(result)
}

/// Describes `grant` in one line, as in "prod is unlocked until TIME: any command, up to high risk".
pub fn format_grant(Grant { scope, expiry }: &Grant) -> String {
    let expiry = humantime::format_rfc3339_seconds(*expiry);
    format!("{} is unlocked until {expiry}: {scope}", scope.environment)
}
