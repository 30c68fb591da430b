//! Builds all the text of a verdict: reasons, notices, and redacted excerpts of the call.

mod disclosure;
mod excerpt;
mod finding;
mod implied;
mod reason;
mod rows;
mod subject;
mod summary;
mod variants;

use std::cmp::Reverse;

pub(super) use disclosure::conceal;
pub use excerpt::{create_redactor, redact_call};

use super::origin::LocatedViolation;
use crate::config::ConfigError;
use crate::model::verdict::Verdict;

/// Returns the verdict with a finding for each of `kept`. The `omitted` violations are only counted.
#[inline(never)]
pub(super) fn format_verdict(kept: &[LocatedViolation], omitted: &[LocatedViolation]) -> Verdict {
    let mut formatted = finding::format_findings(kept);
    formatted.sort_by_key(|finding::FormattedFinding { finding, .. }| {
        Reverse((finding.decision, finding.risk, !finding.is_implied, finding.rule.risk()))
    });
    let (summary, reason) =
        reason::CallFindings { formatted: &formatted, kept, omitted }.format_summary_and_reason();
    Verdict {
        decision: formatted.first().map(|first| first.finding.decision).unwrap_or_default(),
        findings: formatted.into_iter().map(|formatted| formatted.finding).collect(),
        omitted_finding_count: omitted.len(),
        summary,
        reason,
        ..Verdict::default()
    }
}

/// Returns a notice for each config error, and one for the reason that warn mode waived.
pub(super) fn format_notices(errors: &[ConfigError], waived_reason: Option<&str>) -> Vec<String> {
    let warning = waived_reason.map(|reason| format!("{reason}\nIt goes ahead, as the mode is warn."));
    errors.iter().map(|error| format!("tagout: {error}")).chain(warning).collect()
}
