//! The totals and lists of a replay. `--json` serializes them as they are.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde::Serialize;
use tagout::agent::transcript::RecordedCall;
use tagout::model::risk::Risk;
use tagout::model::verdict::Decision;

use super::judge::ReplayOutcome;
use super::table::{ExampleCall, GroupKey, GroupTable, serialize_time};

const MAX_MESSAGES: usize = 20;

#[derive(Default, Serialize)]
pub struct Report {
    version: u32,
    pub transcripts: usize,
    pub calls: usize,
    pub verdicts: BTreeMap<Decision, usize>,
    /// The calls among `no-opinion` that `state_dependent` groups.
    state_dependent_calls: usize,
    pub agents: BTreeMap<&'static str, usize>,
    #[serde(serialize_with = "serialize_time")]
    pub first_call: Option<SystemTime>,
    #[serde(serialize_with = "serialize_time")]
    pub last_call: Option<SystemTime>,
    pub skipped: SkippedCounts,
    pub allowed_reads: GroupTable<TargetKey>,
    pub unvouched_reads: GroupTable<TargetKey>,
    pub asks: GroupTable<AskKey>,
    pub needless_asks: GroupTable<FixKey>,
    pub unguarded_writes: GroupTable<TargetKey>,
    pub state_dependent: GroupTable<CommandKey>,
    /// Set only for `--compare`.
    pub changes: Option<GroupTable<ChangeKey>>,
    changed_calls: Option<usize>,
    pub errors: BTreeSet<String>,
    pub notices: BTreeSet<String>,
    /// Whether the config of any call lists an environment.
    #[serde(skip)]
    pub has_environments: bool,
}

#[derive(Default, Serialize)]
pub struct SkippedCounts {
    pub malformed_rows: usize,
    pub unknown_rows: usize,
    pub oversized_rows: usize,
    pub duplicate_calls: usize,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct TargetKey {
    pub target: String,
    pub kind: &'static str,
}

/// The strictest finding of a call.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct AskKey {
    pub verdict: Decision,
    pub risk: Risk,
    pub rule: &'static str,
    pub target: Option<String>,
    pub command: String,
    pub effect: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct FixKey {
    /// The `tagout` command after which the call no longer asks.
    pub fix: String,
    /// The fix is suggested only for a group with at least this many calls.
    #[serde(skip)]
    pub min_count: usize,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct CommandKey {
    pub command: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ChangeKey {
    pub from: Decision,
    pub to: Decision,
    /// The rule and the risk of the strictest finding under either config.
    pub rule: Option<&'static str>,
    pub risk: Option<Risk>,
    pub command: String,
}

impl GroupKey for TargetKey {}

impl GroupKey for FixKey {}

impl GroupKey for CommandKey {}

impl GroupKey for AskKey {
    fn get_risk(&self) -> Option<Risk> {
        Some(self.risk)
    }
}

impl GroupKey for ChangeKey {
    fn get_risk(&self) -> Option<Risk> {
        self.risk
    }
}

impl SkippedCounts {
    pub fn add_counts(&mut self, other: &Self) {
        self.malformed_rows += other.malformed_rows;
        self.unknown_rows += other.unknown_rows;
        self.oversized_rows += other.oversized_rows;
        self.duplicate_calls += other.duplicate_calls;
    }
}

impl Report {
    pub fn new(is_comparison: bool) -> Self {
        let decisions = [Decision::Allow, Decision::NoOpinion, Decision::Ask, Decision::Deny];
        Self {
            version: 1,
            verdicts: decisions.map(|decision| (decision, 0)).into(),
            changes: is_comparison.then(GroupTable::default),
            changed_calls: is_comparison.then_some(0),
            ..Self::default()
        }
    }

    pub fn add_call(&mut self, call: &RecordedCall, outcome: &ReplayOutcome) {
        self.calls += 1;
        *self.verdicts.entry(outcome.decision).or_default() += 1;
        *self.agents.entry(call.agent.name).or_default() += 1;
        self.first_call = self.first_call.into_iter().chain(call.time).min();
        self.last_call = self.last_call.max(call.time);
        self.has_environments |= outcome.has_environments;
        let free_count = MAX_MESSAGES.saturating_sub(self.notices.len());
        self.notices.extend(outcome.notices.iter().take(free_count).cloned());
        let Some(details) = &outcome.details else { return };
        let example = ExampleCall {
            time: call.time,
            agent: call.agent.name,
            cwd: details.cwd.clone(),
            text: details.text.clone(),
        };
        details.allowed_read.iter().for_each(|key| self.allowed_reads.add_call(key, &example));
        details.unvouched_read.iter().for_each(|key| self.unvouched_reads.add_call(key, &example));
        details.ask.iter().for_each(|key| self.asks.add_call(key, &example));
        details.fix.iter().for_each(|key| self.needless_asks.add_call(key, &example));
        details.unguarded_writes.iter().for_each(|key| self.unguarded_writes.add_call(key, &example));
        details.state_dependent.iter().for_each(|key| self.state_dependent.add_call(key, &example));
        self.state_dependent_calls = self.state_dependent.call_count;
        if let Some((changes, key)) = self.changes.as_mut().zip(details.change.as_ref()) {
            changes.add_call(key, &example);
            self.changed_calls = Some(changes.call_count);
        }
    }

    pub fn add_error(&mut self, message: String) {
        self.errors.insert(if self.errors.len() < MAX_MESSAGES {
            message
        } else {
            "more transcripts could not be read".to_owned()
        });
    }

    /// Keeps the first `limit` groups of each list.
    pub fn limit_rows(&mut self, limit: usize) {
        self.needless_asks.retain_groups(|key, count| count >= key.min_count);
        for table in [&mut self.allowed_reads, &mut self.unvouched_reads, &mut self.unguarded_writes] {
            table.limit_groups(limit);
        }
        self.asks.limit_groups(limit);
        self.needless_asks.limit_groups(limit);
        self.state_dependent.limit_groups(limit);
        self.changes.iter_mut().for_each(|changes| changes.limit_groups(limit));
    }
}
