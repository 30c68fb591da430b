//! The log: one JSON line for each verdict, approval, bypass and outcome.

mod file;
mod identity;
mod running;
mod syslog;

use std::borrow::Cow;
use std::io;
use std::time::SystemTime;

pub use file::open_log_files;
use running::ReservedSlot;
pub use running::RunningCall;
use serde::{Deserialize, Serialize};

use crate::config::{Config, Overrides};
use crate::host::Host;
use crate::model::call::ToolCall;
use crate::model::risk::Risk;
use crate::model::verdict::{Decision, Verdict};
use crate::policy::format::redact_call;
use crate::store::unlock;
use crate::util::redact;

const FORMAT_VERSION: u32 = 1;
/// The length at which a command or a note is truncated.
const MAX_TEXT_CHARS: usize = 2000;

/// A judged call.
#[derive(Clone, Copy)]
pub struct JudgedCall<'a> {
    /// The agent's name, or the subcommand.
    pub source: &'a str,
    /// The same when one call reaches tagout twice, and different for any other call.
    pub call_id: Option<&'a str>,
    /// The agent's id of its session.
    pub session_id: Option<&'a str>,
    pub call: &'a ToolCall<'a>,
    pub verdict: &'a Verdict,
    /// The config under which the call was judged.
    pub config: &'a Config,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Allow,
    Ask,
    Deny,
    /// A call on a guarded target that the agent's own rules decided
    NoOpinion,
    /// An ask or a deny that warn mode or an unlock let pass
    Waived,
    Approved,
    /// A human said no
    Refused,
    TimedOut,
    /// No human could be asked
    Unasked,
    /// A human approved, but a script or a target had changed meanwhile
    Invalidated,
    Bypassed,
    /// The agent ran the call
    Ran,
    /// The agent ran the call, and it failed
    Failed,
    Unlocked,
    Locked,
}

/// A line of the log. A field that an earlier version did not write is `None`.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct LogEntry<'a> {
    pub version: u32,
    pub time: Cow<'a, str>,
    pub event: Event,
    pub source: Cow<'a, str>,
    pub call_id: Option<Cow<'a, str>>,
    pub cwd: Option<Cow<'a, str>>,
    pub command: Cow<'a, str>,
    pub rule: Option<Cow<'a, str>>,
    pub risk: Option<Risk>,
    pub target: Option<Cow<'a, str>>,
    pub environment: Option<Cow<'a, str>>,
    pub reason: Option<Cow<'a, str>>,
    /// The caller's own reason, or why nobody could be asked.
    pub note: Option<Cow<'a, str>>,
    pub exit_status: Option<i32>,
    pub user: Option<Cow<'a, str>>,
    pub machine: Option<Cow<'a, str>>,
    pub session_id: Option<Cow<'a, str>>,
}

/// Logs a verdict, unless it is no opinion on a call without a finding or a guarded target.
pub fn record_verdict(host: &dyn Host, record: &JudgedCall) {
    if let Some(event) = get_verdict_event(record.verdict) {
        record_event(host, record, event, None);
    }
}

/// Like [`record_verdict`], and stores the call under `call_hash` until the agent reports its outcome.
#[inline(never)]
pub fn record_agent_verdict(host: &dyn Host, record: &JudgedCall, call_hash: u64) {
    let Some(event) = get_verdict_event(record.verdict) else { return };
    let entry = build_entry(host, record, event);
    let slot = (event != Event::Deny).then(|| ReservedSlot::reserve(host, call_hash).ok()).flatten();
    // A call without a slot of its own has not been logged, so the log's tail need not be searched.
    let may_be_logged = slot.as_ref().is_none_or(|slot| slot.is_reused);
    let written = write_entry(host, &entry, may_be_logged, &|| record.config.log.syslog);
    if let Some((slot, (line, offset))) = slot.zip(written) {
        slot.store_call(record, &line, offset).ok();
    }
}

fn get_verdict_event(verdict: &Verdict) -> Option<Event> {
    match verdict.decision {
        Decision::Allow => Some(Event::Allow),
        Decision::Ask => Some(Event::Ask),
        Decision::Deny => Some(Event::Deny),
        Decision::NoOpinion if verdict.iter_violations().next().is_some() => Some(Event::Waived),
        Decision::NoOpinion => verdict.guarded_target.as_ref().map(|_| Event::NoOpinion),
    }
}

/// Logs `event` for a judged call.
pub fn record_event(host: &dyn Host, record: &JudgedCall, event: Event, note: Option<&str>) {
    let entry =
        LogEntry { note: note.map(|note| redact_for_log(note).into()), ..build_entry(host, record, event) };
    append_entry(host, &entry, &|| record.config.log.syslog);
}

/// Returns an entry with the call's whole reason and the details of its strictest finding.
fn build_entry<'a>(host: &dyn Host, record: &JudgedCall<'a>, event: Event) -> LogEntry<'a> {
    let finding = record.verdict.findings.first();
    let target = finding.map_or(&record.verdict.guarded_target, |finding| &finding.target).as_deref();
    let command = redact_call(&record.call.tool, &record.verdict.findings, MAX_TEXT_CHARS);
    LogEntry {
        call_id: record.call_id.map(Cow::from),
        session_id: record.session_id.map(Cow::from),
        cwd: Some(record.call.cwd.to_string_lossy()),
        rule: finding.map(|finding| finding.rule.id().into()),
        risk: finding.map(|finding| finding.risk),
        target: target.map(|target| target.name.as_str().into()),
        environment: target.and_then(unlock::get_environment_name).map(Cow::from),
        reason: finding.map(|_| record.verdict.reason().into()),
        ..LogEntry::new(host, event, record.source, command)
    }
}

/// Logs the `decision` for a payload that could not be judged. The payload cannot be redacted, so none of it is
/// logged.
pub fn record_unchecked(host: &dyn Host, source: &str, decision: Decision, verdict: &Verdict) {
    let event = match decision {
        Decision::Ask => Event::Ask,
        Decision::Deny => Event::Deny,
        Decision::Allow | Decision::NoOpinion => return,
    };
    let finding = verdict.findings.first();
    let entry = LogEntry {
        rule: finding.map(|finding| finding.rule.id().into()),
        risk: finding.map(|finding| finding.risk),
        reason: finding.map(|_| verdict.reason().into()),
        ..LogEntry::new(host, event, source, "(not read)".to_owned())
    };
    append_entry(host, &entry, &|| is_syslog_configured(host));
}

/// Logs that a human's `command` unlocked or locked an environment.
pub fn record_lock(host: &dyn Host, event: Event, environment: &str, command: String) {
    let entry =
        LogEntry { environment: Some(environment.into()), ..LogEntry::new(host, event, "terminal", command) };
    append_entry(host, &entry, &|| is_syslog_configured(host));
}

/// Reads `log.syslog` from the config of the process's working directory, for an entry without a judged call.
fn is_syslog_configured(host: &dyn Host) -> bool {
    let cwd = std::env::current_dir().unwrap_or_else(|_| "/".into());
    Config::load(host, &cwd, &Overrides::default()).log.syslog
}

fn format_current_time() -> String {
    humantime::format_rfc3339_millis(SystemTime::now()).to_string()
}

impl<'a> LogEntry<'a> {
    fn new(host: &dyn Host, event: Event, source: &'a str, command: String) -> Self {
        Self {
            version: FORMAT_VERSION,
            time: format_current_time().into(),
            event,
            source: source.into(),
            call_id: None,
            cwd: None,
            command: command.into(),
            rule: None,
            risk: None,
            target: None,
            environment: None,
            reason: None,
            note: None,
            exit_status: None,
            user: Some(identity::get_user_name(host).into()),
            machine: identity::get_machine_name().map(Cow::from),
            session_id: None,
        }
    }
}

fn append_entry(host: &dyn Host, entry: &LogEntry, uses_syslog: &dyn Fn() -> bool) {
    write_entry(host, entry, true, uses_syslog);
}

/// Appends `entry` to the file, and then sends it to the system log if `uses_syslog` returns true. Neither depends on
/// the success of the other. Returns the line and its offset, if it was appended.
fn write_entry(
    host: &dyn Host,
    entry: &LogEntry,
    may_be_logged: bool,
    uses_syslog: &dyn Fn() -> bool,
) -> Option<(Vec<u8>, u64)> {
    let mut line = Vec::with_capacity(1024);
    serde_json::to_writer(&mut line, entry).ok()?;
    line.push(b'\n');
    let offset = if may_be_logged {
        append_unless_duplicate(host, entry, &line)
    } else {
        file::append_line(host, &line, None)
    };
    let is_duplicate = matches!(offset, Ok(None));
    if !is_duplicate && uses_syslog() {
        syslog::send_entry(entry.event, &line).ok();
    }
    Some((line, offset.ok()??))
}

/// Appends `line`, the encoding of `entry`, and returns its offset. Returns `None` for a duplicate.
fn append_unless_duplicate(host: &dyn Host, entry: &LogEntry, line: &[u8]) -> io::Result<Option<u64>> {
    let Some(call_id) = &entry.call_id else { return file::append_line(host, line, None) };
    let encoded_id = serde_json::to_string(call_id)?;
    // A call that arrives twice gives two entries that differ only in `time`. Only a line with the same id is parsed.
    let is_duplicate = |logged: &str| {
        logged.contains(&encoded_id)
            && serde_json::from_str(logged)
                .is_ok_and(|logged: LogEntry| LogEntry { time: entry.time.clone(), ..logged } == *entry)
    };
    file::append_line(host, line, Some(&is_duplicate))
}

/// Redacts `text` and truncates it to `MAX_TEXT_CHARS`.
pub(crate) fn redact_for_log(text: &str) -> String {
    redact::redact_and_truncate(text, MAX_TEXT_CHARS)
}
