//! Detects an ask that repeats, and suggests the grant that would cover it.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::time::Duration;

use super::audit::JudgedCall;
use super::state;
use crate::host::Host;
use crate::util::hash::hash_fnv;
use crate::util::printable::escape_control_characters;

/// Each line has the same length, and holds the hash of a suggestion and the hash of a call id, so the
/// file discloses no command.
const FILE_NAME: &str = "recent-asks";
/// The file is emptied after this period without an ask, or at this size.
const RETENTION_PERIOD: Duration = Duration::from_secs(60 * 60);
const MAX_FILE_BYTES: u64 = 4096;
const SUGGESTED_DURATION: &str = "30m";

/// Records the ask of `record`. Returns a line with the matching `tagout unlock` if a similar call asked recently.
#[inline(never)]
pub fn record_ask(host: &dyn Host, record: &JudgedCall) -> Option<String> {
    let commands = BTreeSet::from_iter(record.verdict.similar_scopes.iter().filter_map(|scope| {
        let arguments = [&scope.environment, SUGGESTED_DURATION, "--command", scope.command.as_ref()?];
        Some(format!("tagout unlock {}", shlex::try_join(arguments).ok()?))
    }));
    let command = Some(Vec::from_iter(commands).join(" && ")).filter(|command| !command.is_empty())?;
    let is_repeated = append_and_find_earlier(host, &command, record.call_id).ok()?;
    is_repeated.then(|| escape_control_characters(&format!("This ask repeats. The user can run: {command}")))
}

/// Appends a line for `command`, and returns whether a call other than `call_id` has one.
fn append_and_find_earlier(host: &dyn Host, command: &str, call_id: Option<&str>) -> io::Result<bool> {
    let mut file = state::open_for_append(&state::get_state_path(host, FILE_NAME)?)?;
    let metadata = file.metadata()?;
    state::check_file_size_limit(2 * MAX_FILE_BYTES)?;
    if !metadata.is_file() {
        return Ok(false);
    }
    let mut lines = Vec::with_capacity(metadata.len().min(2 * MAX_FILE_BYTES) as usize);
    let is_current = state::is_recent(&metadata, RETENTION_PERIOD)
        && (&file).take(metadata.len().min(2 * MAX_FILE_BYTES)).read_to_end(&mut lines).is_ok();
    if !is_current || metadata.len() > MAX_FILE_BYTES {
        file.set_len(0)?;
    }
    let key = format!("{:08x} ", hash_fnv(command.bytes()));
    let line = format!("{key}{:08x}\n", hash_fnv(call_id.unwrap_or_default().bytes()));
    file.write_all(line.as_bytes())?;
    // A call that reaches tagout twice has the same id, and gets the same reply.
    let is_other_call = |earlier: &[u8]| {
        earlier.starts_with(key.as_bytes()) && (call_id.is_none() || earlier != line.as_bytes())
    };
    Ok(lines.chunks(line.len()).any(is_other_call))
}
