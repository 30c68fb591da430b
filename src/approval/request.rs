//! The input and the outcome of an approval request.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::config::Config;
use crate::host::Host;
use crate::model::verdict::Verdict;
use crate::store::audit::{self, Event, JudgedCall};
use crate::util::printable::escape_control_characters;

/// Maximum number of findings shown in full, the most severe first. A migration can have hundreds.
pub const MAX_SHOWN_FINDINGS: usize = 8;

pub(super) const SIMILAR_GRANT_MINUTES: u64 = 15;

pub struct ApprovalRequest<'a> {
    pub host: &'a dyn Host,
    pub config: &'a Config,
    pub record: JudgedCall<'a>,
    /// Judges the call again, against the current state of the files.
    pub judge_again: &'a dyn Fn() -> Verdict,
    pub justification: Justification<'a>,
    /// Maximum wait, including the table statistics queries. `approval.timeout` in the config can shorten it.
    pub timeout: Duration,
}

impl ApprovalRequest<'_> {
    /// Returns the name of the agent, or the tagout command that asks.
    pub(super) fn format_caller(&self) -> String {
        match self.record.source {
            subcommand @ ("run" | "wrap") => format!("tagout {subcommand}"),
            agent => escape_control_characters(agent),
        }
    }
}

/// The agent's explanation of a call. It is displayed, and never affects the verdict.
#[derive(Clone, Copy, Debug, Default)]
pub struct Justification<'a> {
    pub reason: Option<&'a str>,
    pub impact: Option<&'a str>,
    pub recommendation: Option<&'a str>,
    /// The agent's reason for flagging its own command as destructive.
    pub warning: Option<&'a str>,
}

impl<'a> Justification<'a> {
    /// Returns the label and escaped text of each non-empty field.
    pub fn iter_labelled_fields(self) -> impl Iterator<Item = (&'static str, String)> + use<'a> {
        let texts = [self.reason, self.impact, self.recommendation, self.warning];
        let labelled = ["Reason", "Impact", "Recommendation", "Warning"].into_iter().zip(texts);
        labelled.filter_map(|(label, text)| {
            Some((label, escape_control_characters(text.filter(|text| !text.is_empty())?)))
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub enum Outcome {
    Approved,
    /// The user also granted the verdict's `similar_scopes`, for `SIMILAR_GRANT_MINUTES`.
    ApprovedSimilar,
    Denied,
    TimedOut,
    /// The page could not be shown, or the approval command failed. Holds the error message.
    Unavailable(String),
    /// The user approved, but the call no longer does what was shown. Holds a clause that says what changed.
    Invalidated(String),
}

impl Outcome {
    pub fn write_audit_record(&self, host: &dyn Host, record: &JudgedCall, justification: Justification) {
        let (event, note) = match self {
            Self::Approved | Self::ApprovedSimilar => (Event::Approved, justification.reason),
            Self::Denied => (Event::Refused, justification.reason),
            Self::TimedOut => (Event::TimedOut, justification.reason),
            Self::Unavailable(message) => (Event::Unasked, Some(message.as_str())),
            Self::Invalidated(cause) => (Event::Invalidated, Some(cause.as_str())),
        };
        audit::record_event(host, record, event, note);
    }
}
