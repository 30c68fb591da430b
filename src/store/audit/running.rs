//! The logged calls whose outcome the agent has not reported yet.
//!
//! They are the slots of a fixed-size hash table in one file, so no call creates a file, and the hook after an everyday
//! call reads one bucket. A refused call has no outcome, and stays until its slot is the oldest of a full bucket.

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::os::unix::fs::FileExt;
use std::time::{Duration, SystemTime};

use rustix::fs::OFlags;

use super::{Event, JudgedCall, LogEntry, append_entry, file, format_current_time};
use crate::host::Host;
use crate::model::outcome::CallOutcome;
use crate::model::rule::Rule;
use crate::model::verdict::{Decision, Finding};
use crate::store::state;

const FILE_NAME: &str = "running-calls";
const BUCKET_COUNT: u64 = 128;
const SLOTS_PER_BUCKET: usize = 8;
const SLOT_BYTES: usize = 48;
const BUCKET_BYTES: usize = SLOTS_PER_BUCKET * SLOT_BYTES;
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);

/// One slot. An unused one decodes as a completed call that started at time 0.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct RunningCall {
    call_hash: [u8; 8],
    is_running: bool,
    /// In seconds since the Unix epoch.
    start_time: u64,
    /// The verdict's line in the log. The hash tells which file has it after a rotation.
    line_offset: u64,
    line_length: u32,
    line_hash: [u8; 8],
    uses_syslog: bool,
    pub has_guarded_target: bool,
    /// The call asked about showing a secret. If it ran, the user approved that.
    pub asks_to_disclose: bool,
}

/// The bucket of one call in the open table.
struct Bucket {
    file: File,
    offset: u64,
    call_hash: [u8; 8],
}

impl Bucket {
    fn open(host: &dyn Host, call_hash: u64, flags: OFlags) -> io::Result<Self> {
        let file = state::open_private_file(&state::get_state_path(host, FILE_NAME)?, flags)?;
        let offset = call_hash % BUCKET_COUNT * BUCKET_BYTES as u64;
        Ok(Self { file, offset, call_hash: call_hash.to_le_bytes() })
    }

    fn read_slots(&self) -> io::Result<[[u8; SLOT_BYTES]; SLOTS_PER_BUCKET]> {
        let mut slots = [[0; SLOT_BYTES]; SLOTS_PER_BUCKET];
        // The read is short beyond the last slot that has been written.
        let _byte_count = self.file.read_at(slots.as_flattened_mut(), self.offset)?;
        Ok(slots)
    }

    /// Returns the index and the content of the call's slot.
    fn find_call(&self) -> Option<(usize, RunningCall)> {
        let mut slots = self.read_slots().ok()?.into_iter().enumerate();
        let (index, slot) = slots.find(|(_, slot)| slot.starts_with(&self.call_hash))?;
        Some((index, postcard::from_bytes(&slot).ok()?))
    }

    fn write_slot(&self, index: usize, call: &RunningCall) -> io::Result<()> {
        let offset = self.offset + (index * SLOT_BYTES) as u64;
        state::check_file_size_limit(offset + SLOT_BYTES as u64)?;
        let mut slot = [0; SLOT_BYTES];
        postcard::to_slice(call, &mut slot).map_err(|_| io::ErrorKind::InvalidData)?;
        self.file.write_all_at(&slot, offset)
    }
}

fn hash_line(line: &[u8]) -> [u8; 8] {
    let mut hasher = DefaultHasher::new();
    hasher.write(line);
    hasher.finish().to_le_bytes()
}

fn asks_to_disclose(finding: &Finding) -> bool {
    finding.decision == Decision::Ask
        && finding.rule.family() == "secrets"
        && ![Rule::SECRETS_VAULT_WRITE, Rule::SECRETS_VAULT_LOSS, Rule::SECRETS_SEND].contains(&finding.rule)
}

/// The slot for a call that is being logged. It holds the table's lock until it is dropped.
pub(super) struct ReservedSlot {
    bucket: Bucket,
    index: usize,
    /// Whether the slot already holds this call, which may therefore be in the log too.
    pub is_reused: bool,
}

impl ReservedSlot {
    pub fn reserve(host: &dyn Host, call_hash: u64) -> io::Result<Self> {
        let bucket = Bucket::open(host, call_hash, OFlags::CREATE)?;
        state::lock_with_timeout(&bucket.file, LOCK_TIMEOUT).ok();
        // An agent that sends no id has one hash for all equal calls of a session, so their slot is reused first.
        let ranks = bucket.read_slots()?.map(|slot| {
            let other: RunningCall = postcard::from_bytes(&slot).unwrap_or_default();
            (other.call_hash != bucket.call_hash, other.is_running, other.start_time)
        });
        let (index, (is_other_call, ..)) =
            ranks.into_iter().enumerate().min_by_key(|(_, rank)| *rank).unwrap_or_default();
        Ok(Self { bucket, index, is_reused: !is_other_call })
    }

    /// Stores the call of `record`, whose verdict is `line` at `line_offset` in the log.
    pub fn store_call(self, record: &JudgedCall, line: &[u8], line_offset: u64) -> io::Result<()> {
        let call = RunningCall {
            call_hash: self.bucket.call_hash,
            is_running: true,
            start_time: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
            line_offset,
            line_length: line.len().try_into().unwrap_or_default(),
            line_hash: hash_line(line),
            uses_syslog: record.config.log.syslog,
            has_guarded_target: record.verdict.guarded_target.is_some(),
            asks_to_disclose: record.verdict.findings.iter().any(asks_to_disclose),
        };
        self.bucket.write_slot(self.index, &call)
    }
}

impl RunningCall {
    /// If the call with `call_hash` was logged, returns it, and logs its outcome as `ran` or `failed`.
    pub fn complete(
        host: &dyn Host,
        call_hash: u64,
        parse_outcome: impl FnOnce() -> CallOutcome,
    ) -> Option<Self> {
        let bucket = Bucket::open(host, call_hash, OFlags::empty()).ok()?;
        bucket.find_call()?;
        // If the hook is registered twice, only the first to get the lock finds the call running.
        state::lock_with_timeout(&bucket.file, LOCK_TIMEOUT).ok();
        let (index, call) = bucket.find_call()?;
        if call.is_running && bucket.write_slot(index, &Self { is_running: false, ..call }).is_ok() {
            drop(bucket);
            call.record_outcome(host, parse_outcome());
        }
        Some(call)
    }

    #[inline(never)]
    fn record_outcome(&self, host: &dyn Host, outcome: CallOutcome) {
        let Some(verdict_entry) = self.read_verdict_entry(host) else { return };
        let entry = LogEntry {
            time: format_current_time().into(),
            event: if outcome.has_failed { Event::Failed } else { Event::Ran },
            exit_status: outcome.exit_status,
            reason: None,
            ..verdict_entry
        };
        append_entry(host, &entry, &|| self.uses_syslog);
    }

    fn read_verdict_entry(&self, host: &dyn Host) -> Option<LogEntry<'static>> {
        let mut line = vec![0; usize::try_from(self.line_length).ok()?];
        let has_line = |file: &File| {
            file.read_exact_at(&mut line, self.line_offset).is_ok() && hash_line(&line) == self.line_hash
        };
        file::open_log_files(host)
            .ok()?
            .iter()
            .rev()
            .any(has_line)
            .then(|| serde_json::from_slice(&line).ok())?
    }
}
