//! Checks that an approved call still does what the user was shown.

use super::request::Outcome;
use crate::model::verdict::{Decision, Finding, Verdict};
use crate::util::printable::escape_control_characters;

impl Outcome {
    /// Turns an approval of the verdict `shown` into `Invalidated` if `judge_again` finds that the call has changed.
    pub fn revalidate(self, shown: &Verdict, judge_again: &dyn Fn() -> Verdict) -> Self {
        if !matches!(self, Self::Approved | Self::ApprovedSimilar) {
            return self;
        }
        find_changed_input(shown, &judge_again()).map_or(self, |name| {
            Self::Invalidated(format!("{} changed while the call waited", escape_control_characters(name)))
        })
    }
}

/// Returns the name of a source file that differs between the verdicts, or a description of another difference.
fn find_changed_input<'a>(shown: &'a Verdict, current: &'a Verdict) -> Option<&'a str> {
    let find_file_only_in = |verdict: &'a Verdict, other: &Verdict| {
        verdict.source_files.iter().find(|file| !other.source_files.contains(file))
    };
    if let Some(file) = find_file_only_in(shown, current).or_else(|| find_file_only_in(current, shown)) {
        return Some(&file.name);
    }
    // Messages are not compared: they hold counts of files, which can change while the command stays the same.
    let is_shown = |finding: &Finding| {
        shown.findings.iter().any(|other| {
            (other.rule, &other.subject, &other.target) == (finding.rule, &finding.subject, &finding.target)
        })
    };
    let has_new_finding = current.decision == Decision::Deny || !current.iter_violations().all(is_shown);
    has_new_finding.then_some("the target or the effect of a command")
}
