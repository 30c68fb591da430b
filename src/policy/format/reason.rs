//! Builds the reason of a whole call, which the user reads before approving and a model reads in place of a result.

use std::collections::BTreeSet;

use super::finding::{FormattedFinding, format_target_line};
use super::summary::{self, CountedFinding};
use super::{rows, variants};
use crate::model::risk::Risk;
use crate::model::rule::Rule;
use crate::model::verdict::{Decision, Finding};
use crate::policy::loss::format_file_count;
use crate::policy::origin::{Category, LocatedViolation};
use crate::util::text::format_count;

const MAX_SUGGESTIONS: usize = 2;

/// The findings of a call.
pub struct CallFindings<'a, 'v> {
    /// The most severe first.
    pub formatted: &'a [FormattedFinding],
    /// The violations that `formatted` was made from.
    pub kept: &'a [LocatedViolation<'v>],
    /// The violations past the limit on findings.
    pub omitted: &'a [LocatedViolation<'v>],
}

impl CallFindings<'_, '_> {
    /// Returns the summary and the reason.
    #[inline(never)]
    pub fn format_summary_and_reason(&self) -> (String, String) {
        let Some(FormattedFinding { finding: first, .. }) = self.formatted.first() else {
            return Default::default();
        };
        // An allowed call has one finding, and nothing to approve.
        if first.decision == Decision::Allow && self.formatted.len() == 1 {
            return (String::new(), format_single_reason(first, None));
        }
        // A waived finding needs no approval, so it is listed only if the whole call is waived.
        let is_listed = |decision: Decision| decision >= first.decision.min(Decision::Ask);
        let distinct = self.formatted.iter().filter(|formatted| !formatted.finding.is_implied);
        let (listed, waived): (Vec<_>, Vec<_>) =
            distinct.partition(|formatted| is_listed(formatted.finding.decision));
        let iter_omitted = || {
            let listed = self.omitted.iter().filter(|located| is_listed(located.violation.decision));
            listed.map(CountedFinding::from_violation)
        };
        // The caller's flag is about the whole call, so it is counted only if there is no other finding.
        let commands = listed
            .iter()
            .filter(|formatted| listed.len() == 1 || formatted.finding.rule != Rule::GUARD_FLAGGED);
        let counted =
            Vec::from_iter(commands.copied().map(CountedFinding::from_finding).chain(iter_omitted()));
        let summary = summary::format_summary(&counted);
        let omitted_waived = self.omitted.iter().filter(|located| !is_listed(located.violation.decision));
        let waived_count = waived.len() + omitted_waived.count();
        let waived_line =
            (waived_count > 0).then(|| format!("Waived: {}.", format_count(waived_count, "more finding")));
        if listed.len() == 1 && counted.len() == 1 {
            return (summary, format_single_reason(first, waived_line));
        }
        let reason =
            self.format_table_reason(first, &listed, &summary, waived_line, Vec::from_iter(iter_omitted()));
        (summary, reason)
    }

    /// Returns the reason with a row for each of the `listed` findings, of which `first` is the most severe.
    #[inline(never)]
    fn format_table_reason<'f>(
        &self,
        first: &Finding,
        listed: &[&'f FormattedFinding],
        summary: &str,
        waived_line: Option<String>,
        omitted: Vec<CountedFinding<'f>>,
    ) -> String {
        let (shown_rows, hidden_rows) = rows::build_rows(listed);
        let hidden =
            hidden_rows.iter().flat_map(|row| &row.findings).copied().map(CountedFinding::from_finding);
        let shared_target = first.target.as_deref().filter(|target| {
            let has_target =
                |finding: &Finding| finding.target.as_ref().is_some_and(|own| own.name == target.name);
            listed.iter().all(|formatted| has_target(&formatted.finding))
        });
        let shows_targets =
            shared_target.is_none() && listed.iter().any(|formatted| formatted.finding.target.is_some());
        let has_asks = listed.iter().any(|formatted| formatted.finding.decision == Decision::Ask);
        let risk = listed.iter().map(|formatted| formatted.finding.risk).max().unwrap_or(first.risk);

        let mut lines = vec![format_heading(first, summary, risk)];
        lines.extend(rows::format_table(&shown_rows, shows_targets, has_asks));
        lines.extend(summary::format_remainder(&Vec::from_iter(hidden.chain(omitted))));
        let is_named_by_heading = |target: &&_| summary::get_label(target) == summary::get_short_name(target);
        lines
            .extend(shared_target.filter(|target| !is_named_by_heading(target)).and_then(format_target_line));
        lines.extend(
            self.format_lost_file_total().into_iter().chain(waived_line).chain(format_suggestions(listed)),
        );
        lines.join("\n")
    }

    /// Counts the files that the call loses, if several commands lose some.
    fn format_lost_file_total(&self) -> Option<String> {
        let losses =
            self.kept.iter().chain(self.omitted).filter_map(|located| located.violation.lost_files.as_ref());
        let losses = Some(Vec::from_iter(losses)).filter(|losses| losses.len() > 1)?;
        let paths = BTreeSet::from_iter(losses.iter().flat_map(|lost| &lost.paths));
        let count = format_file_count(paths.len(), losses.iter().any(|lost| lost.is_incomplete));
        Some(format!("In total, unsaved work in {count} is lost."))
    }
}

/// Returns the reason of `finding`, with the decision after its target.
fn format_single_reason(finding: &Finding, waived_line: Option<String>) -> String {
    let status = match finding.decision {
        Decision::Ask => format!("Needs approval ({}).", format_risk(finding.risk)),
        Decision::Deny => "Denied.".to_owned(),
        Decision::Allow | Decision::NoOpinion => return finding.reason.clone(),
    };
    let target_line = finding.target.as_deref().and_then(format_target_line);
    let second_line = Vec::from_iter([status].into_iter().chain(target_line).chain(waived_line)).join(" ");
    let lines =
        finding.reason.lines().take(1).chain([second_line.as_str()]).chain(finding.suggestion.as_deref());
    Vec::from_iter(lines).join("\n")
}

fn format_heading(first: &Finding, summary: &str, risk: Risk) -> String {
    let status = match first.decision {
        Decision::Ask => " needs approval",
        Decision::Deny => " denied",
        Decision::Allow | Decision::NoOpinion => "",
    };
    let start = format!("tagout [{}]{status} ({}):", first.rule.id(), format_risk(risk));
    let fits = start.len() + 1 + summary.chars().count() <= rows::MAX_ROW_CHARS;
    [start.as_str(), if fits { " " } else { "\n" }, summary].concat()
}

fn format_risk(risk: Risk) -> String {
    if risk == Risk::Critical { risk.to_string() } else { format!("{risk} risk") }
}

/// Returns the suggestions of the most severe findings, and last the one for the first unproven command.
fn format_suggestions(findings: &[&FormattedFinding]) -> Vec<String> {
    let format_distinct = |is_unproven: bool, max_count| {
        let selected =
            || findings.iter().filter(|finding| (finding.category == Category::Unproven) == is_unproven);
        let texts =
            variants::remove_duplicates(selected().filter_map(|finding| finding.finding.suggestion.as_ref()));
        Vec::from_iter(texts.into_iter().take(max_count).map(|text| {
            let owner = selected().find(|finding| finding.finding.suggestion.as_ref() == Some(text));
            match owner.and_then(|owner| owner.program.as_ref()).filter(|program| !text.contains(*program)) {
                Some(program) => format!("{program}: {text}"),
                None => text.clone(),
            }
        }))
    };
    [format_distinct(false, MAX_SUGGESTIONS), format_distinct(true, 1)].concat()
}
