//! Requests approval from a human through a web page served on loopback, or through a configured command.

mod browser;
mod command;
mod handler;
mod outcome_cell;
mod page;
mod pending;
mod request;
mod revalidate;
mod server;
pub mod table_stats;
mod token;

use std::time::{Duration, Instant};

use page::Page;
pub use pending::show_pending;
use pending::{LockResult, PendingLock};
use request::SIMILAR_GRANT_MINUTES;
pub use request::{ApprovalRequest, Justification, MAX_SHOWN_FINDINGS, Outcome};
use server::Server;

use crate::approval::table_stats::Visibility;
use crate::policy::format::redact_call;
use crate::store::audit::{self, Event, JudgedCall};
use crate::store::unlock;
use crate::util::printable::escape_control_characters;

/// The length at which `tagout pending` truncates the first line of a call.
const MAX_LISTED_CALL_CHARS: usize = 200;

/// Shows the page or runs the approval command, waits for the decision and logs it. Duplicate deliveries of a call
/// share one request.
pub fn request_approval(request: &ApprovalRequest) -> Outcome {
    let outcome = wait_for_outcome(request);
    outcome.write_audit_record(request.host, &request.record, request.justification);
    outcome
}

fn wait_for_outcome(request: &ApprovalRequest) -> Outcome {
    let timeout = request.timeout.min(request.config.approval.timeout);
    let Some(deadline) = Instant::now().checked_add(timeout) else {
        return Outcome::Unavailable("the timeout is too long".into());
    };
    let settings = &request.config.approval;
    let pending_lock = match PendingLock::acquire(request.host, &request.record, timeout) {
        Ok(LockResult::Decided(outcome)) => {
            return outcome.revalidate(request.record.verdict, request.judge_again);
        }
        Ok(LockResult::Acquired(pending_lock)) => Some(pending_lock),
        // Only `tagout pending` needs the pending file, so the page can still open in a browser.
        Err(_) if settings.open_browser || settings.command.is_some() => None,
        Err(error) => return Outcome::Unavailable(format!("the state directory cannot be written: {error}")),
    };
    let outcome = match &settings.command {
        Some(command) => command::run_command(command, request, deadline)
            .map(|answer| answer.revalidate(request.record.verdict, request.judge_again)),
        None => serve_page(request, pending_lock.as_ref(), deadline),
    };
    let outcome = outcome.unwrap_or_else(|error| Outcome::Unavailable(error.to_string()));
    if let Some(pending_lock) = pending_lock {
        pending_lock.publish_outcome(&outcome);
    }
    outcome
}

fn serve_page(
    request: &ApprovalRequest,
    pending_lock: Option<&PendingLock>,
    deadline: Instant,
) -> std::io::Result<Outcome> {
    let opens_browser = request.config.approval.open_browser;
    let browser = opens_browser.then(|| browser::find_browser(request.host)).transpose()?;
    let verdict = request.record.verdict;
    let page = Page::new(request, table_stats::query_for_verdict(verdict, request.config, Visibility::Page));
    let server = Server::start(page, format_pending_entry(request), deadline)?;
    if let Some(pending_lock) = pending_lock {
        pending_lock.publish_address(server.handler.address.clone());
    }
    if let Some(browser) = browser {
        let handler = server.handler.clone();
        browser.open(&handler.get_one_time_url(), move |error| handler.report_launch_failure(&error))?;
    }
    Ok(server.wait_for_outcome(|answer| match answer.revalidate(verdict, request.judge_again) {
        Outcome::ApprovedSimilar => grant_similar_scopes(request),
        outcome => outcome,
    }))
}

/// Saves and logs the grants that the page offered. If they cannot be saved, only this call is approved.
fn grant_similar_scopes(ApprovalRequest { host, record, .. }: &ApprovalRequest) -> Outcome {
    let scopes = &record.verdict.similar_scopes;
    if unlock::add_grants(*host, scopes, host.now() + Duration::from_mins(SIMILAR_GRANT_MINUTES)).is_err() {
        return Outcome::Approved;
    }
    for scope in scopes {
        let note = format!("{} for {SIMILAR_GRANT_MINUTES}m: {scope}", scope.environment);
        audit::record_event(*host, record, Event::Unlocked, Some(&note));
    }
    Outcome::ApprovedSimilar
}

/// Returns what `tagout pending` shows for a call: its caller, directory, first line and findings.
fn format_pending_entry(request: &ApprovalRequest) -> String {
    let JudgedCall { verdict, call, .. } = request.record;
    let text = redact_call(&call.tool, &verdict.findings, MAX_LISTED_CALL_CHARS);
    let first_line = text.trim_start().lines().next().unwrap_or_default();
    let line_count = call.tool.format_text().trim().lines().count();
    let suffix = if line_count > 1 { format!(" … ({line_count} lines)") } else { String::new() };
    let (caller, directory) = (request.format_caller(), call.cwd.display());
    escape_control_characters(&format!(
        "{caller} in {directory}\n$ {first_line}{suffix}\n{}",
        verdict.reason()
    ))
}
