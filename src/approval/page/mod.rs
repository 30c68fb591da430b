//! The view model of the approval page. The template HTML-escapes every field.

mod listing;
mod prose;

use std::rc::Rc;
use std::time::Duration;

use askama::Template;
use listing::{Extent, Listing, Row, Segment};
use prose::Prose;

use super::request::{ApprovalRequest, MAX_SHOWN_FINDINGS, Outcome, SIMILAR_GRANT_MINUTES};
use crate::approval::table_stats::TableStats;
use crate::model::risk::Risk;
use crate::model::rule::Rule;
use crate::model::source::SourceFile;
use crate::model::span::Span;
use crate::model::verdict::{Decision, Finding};
use crate::util::lists::secrets;
use crate::util::printable::escape_control_characters;
use crate::util::redact::{Redactor, VaultWrite};
use crate::util::text::format_count;

/// The size above which the call is shown as excerpts. The source files share one such limit.
const MAX_WHOLE_TEXT_BYTES: usize = 512 << 10;

pub struct Page {
    /// The number of changes and their targets.
    summary: String,
    caller: String,
    directory: String,
    /// The last component of `directory`, which distinguishes the tabs of different projects.
    directory_name: String,
    risk: Risk,
    call: Listing,
    files: Vec<FileView>,
    findings: Vec<FindingView>,
    /// The number of findings that the verdict only counts.
    omitted_finding_count: usize,
    /// What `tagout undo` could restore after the call.
    snapshot_note: Option<Prose>,
    /// The name and the resolution of each distinct target.
    targets: Vec<(String, Prose)>,
    table_stats: Vec<TableStats>,
    justification: Vec<(&'static str, Prose)>,
    /// The descriptions of the grants that "Approve similar" saves.
    similar_scopes: Vec<Prose>,
}

struct FileView {
    name: String,
    has_findings: bool,
    extent: Extent,
    listing: Listing,
}

struct FindingView {
    rule: &'static str,
    risk: Risk,
    is_waived: bool,
    message: Prose,
    /// `None` if an earlier finding has the same suggestion.
    suggestion: Option<Prose>,
    target: Option<String>,
    link: Option<LineLink>,
}

struct LineLink {
    element_id: String,
    label: String,
}

/// The parts of the page that depend on the outcome. The page's script polls them as JSON.
#[derive(serde::Serialize)]
pub struct PageStatus {
    state: &'static str,
    title: String,
    heading: String,
    explanation: String,
    remaining_milliseconds: u128,
}

#[derive(Template)]
#[template(path = "page/page.html")]
pub struct PageView<'a> {
    pub page: &'a Page,
    pub status: PageStatus,
    pub secret: &'a str,
    pub nonce: &'a str,
}

impl Page {
    pub fn new(request: &ApprovalRequest, table_stats: Vec<TableStats>) -> Self {
        let record = request.record;
        let findings: Vec<&Finding> = record.verdict.iter_violations().collect();
        let call_text = record.call.tool.format_text();
        let call_spans = Vec::from_iter(findings.iter().filter_map(|finding| get_call_span(finding)));
        let call_extent = Extent::from_size(&call_text, MAX_WHOLE_TEXT_BYTES);
        let call = Listing::new("call".into(), &call_text, &call_spans, call_extent, None);
        let source_files = &record.verdict.source_files;
        let files = Vec::from_iter(source_files.iter().enumerate().map(|(index, file)| {
            FileView::new(index, file, &findings, MAX_WHOLE_TEXT_BYTES / source_files.len())
        }));
        let create_link = |finding: &Finding| match &finding.source {
            Some(source) => {
                let index = source_files.iter().position(|file| Rc::ptr_eq(file, &source.file))?;
                let file = files.get(index)?;
                Some(LineLink::new(&file.listing, source.span, &format!("{}:", file.name)))
            }
            None => get_call_span(finding)
                .filter(|_| call.count_lines() > 1)
                .map(|span| LineLink::new(&call, span, "line ")),
        };
        let create_view = |(index, finding): (usize, &&Finding)| FindingView {
            rule: finding.rule.id(),
            risk: finding.risk,
            is_waived: finding.decision == Decision::NoOpinion,
            message: Prose::parse_with_subject(&finding.message, &finding.subject),
            suggestion: (finding.suggestion.as_deref())
                .filter(|_| {
                    findings.iter().take(index).all(|earlier| earlier.suggestion != finding.suggestion)
                })
                .map(Prose::parse),
            target: finding.target.as_ref().map(|target| escape_control_characters(&target.name)),
            link: create_link(finding),
        };
        let cwd = &record.call.cwd;
        Self {
            summary: escape_control_characters(record.verdict.summary()),
            caller: request.format_caller(),
            directory: escape_control_characters(&cwd.to_string_lossy()),
            directory_name: escape_control_characters(
                &cwd.file_name().unwrap_or(cwd.as_ref()).to_string_lossy(),
            ),
            risk: findings.iter().map(|finding| finding.risk).max().unwrap_or(Risk::Medium),
            findings: findings.iter().enumerate().map(create_view).collect(),
            omitted_finding_count: record.verdict.omitted_finding_count,
            snapshot_note: record.verdict.snapshot_plan.format_note().as_deref().map(Prose::parse),
            targets: list_targets(&findings),
            call,
            files,
            table_stats,
            justification: (request.justification.iter_labelled_fields())
                .map(|(label, text)| (label, Prose::parse(&text)))
                .collect(),
            similar_scopes: (record.verdict.similar_scopes.iter())
                .map(|scope| Prose::parse(&escape_control_characters(&scope.to_string())))
                .collect(),
        }
    }

    pub fn offers_grant(&self) -> bool {
        !self.similar_scopes.is_empty()
    }

    /// `outcome` is `None` while the call waits.
    pub fn get_status(&self, outcome: Option<&Outcome>, remaining_time: Duration) -> PageStatus {
        let Self { summary, directory_name, .. } = self;
        let (state, label, explanation) = match outcome {
            None => ("waiting", None, "Nothing runs until you approve it.".into()),
            Some(Outcome::Approved) => {
                ("approved", Some("Approved"), "The call goes ahead. You can close this tab.".into())
            }
            Some(Outcome::ApprovedSimilar) => (
                "approved",
                Some("Approved"),
                format!(
                    "The call goes ahead, and tagout does not ask about similar ones for {SIMILAR_GRANT_MINUTES} \
                     minutes. To end that sooner, run: tagout lock"
                ),
            ),
            Some(Outcome::Denied) => {
                ("stopped", Some("Denied"), "Nothing was run. You can close this tab.".into())
            }
            Some(Outcome::TimedOut) => {
                ("stopped", Some("Timed out"), "Nobody answered, so nothing was run.".into())
            }
            Some(Outcome::Invalidated(cause)) => (
                "stopped",
                Some("Not run"),
                format!(
                    "Your approval was not used, because {cause}. The text below is from before the change."
                ),
            ),
            Some(Outcome::Unavailable(cause)) => ("stopped", Some("Not run"), format!("Error: {cause}.")),
        };
        let heading =
            label.map_or_else(|| format!("Approve {summary}?"), |label| format!("{label}: {summary}"));
        PageStatus {
            state,
            title: format!(
                "{} · {directory_name} · tagout",
                if label.is_some() { &heading } else { summary }
            ),
            heading,
            explanation,
            remaining_milliseconds: remaining_time.as_millis(),
        }
    }

    /// Returns the findings that are shown at first, and those in the collapsed list.
    fn split_findings(&self) -> (&[FindingView], &[FindingView]) {
        self.findings.split_at(self.findings.len().min(MAX_SHOWN_FINDINGS))
    }
}

impl FileView {
    fn new(index: usize, file: &Rc<SourceFile>, findings: &[&Finding], max_whole_bytes: usize) -> Self {
        let located_findings = Vec::from_iter(findings.iter().filter_map(|finding| {
            let source = finding.source.as_ref().filter(|source| Rc::ptr_eq(&source.file, file))?;
            Some((finding, source.span))
        }));
        let spans = Vec::from_iter(located_findings.iter().map(|(_, span)| *span));
        let vault_writes = (located_findings.iter())
            .filter(|(finding, _)| finding.rule == Rule::SECRETS_VAULT_WRITE)
            .map(|(finding, span)| VaultWrite {
                range: span.start..span.end,
                path: finding.vault_path.as_deref(),
            });
        let redactor = Redactor::new(&file.text, vault_writes);
        // Redaction recognizes secrets by name and format, but any value in a file of settings can be one.
        let extent = if file.is_sensitive || secrets::ENVIRONMENTS.matches_path_suffix(&file.path) {
            Extent::SpansOnly
        } else {
            Extent::from_size(&file.text, max_whole_bytes)
        };
        Self {
            name: escape_control_characters(&file.name),
            has_findings: !spans.is_empty(),
            extent,
            listing: Listing::new(format!("file-{index}"), &file.text, &spans, extent, Some(&redactor)),
        }
    }
}

impl LineLink {
    fn new(listing: &Listing, span: Span, label_prefix: &str) -> Self {
        let number = listing.get_line_number(span.start);
        Self { element_id: format!("{}-line-{number}", listing.id), label: format!("{label_prefix}{number}") }
    }
}

/// Returns the part of the call to mark. `--flag-destructive` is about the whole call, so it marks nothing.
fn get_call_span(finding: &Finding) -> Option<Span> {
    Some(finding.span).filter(|span| finding.rule != Rule::GUARD_FLAGGED && span.start < span.end)
}

fn list_targets(findings: &[&Finding]) -> Vec<(String, Prose)> {
    let mut targets = Vec::new();
    for target in findings.iter().filter_map(|finding| finding.target.as_deref()) {
        let row = (escape_control_characters(&target.name), Prose::parse(&target.resolution));
        if !targets.contains(&row) {
            targets.push(row);
        }
    }
    targets
}
