//! Redacts the call's own text, for the log and for reports.

use crate::model::call::Tool;
use crate::model::rule::Rule;
use crate::model::verdict::Finding;
use crate::util::redact::{self, Redactor, VaultWrite};

fn iter_vault_writes(findings: &[Finding]) -> impl Iterator<Item = VaultWrite<'_>> {
    findings.iter().filter(|finding| finding.rule == Rule::SECRETS_VAULT_WRITE).map(|finding| VaultWrite {
        range: finding.span.start..finding.span.end,
        path: finding.vault_path.as_deref(),
    })
}

/// Returns a redactor for the secrets in `text`, and for the lines on which one of `findings` writes to a vault.
pub fn create_redactor<'a>(text: &'a str, findings: &[Finding]) -> Redactor<'a> {
    Redactor::new(text, iter_vault_writes(findings))
}

/// Returns the first `max_chars` characters of the redacted call. If one of `findings` is a vault write, any part of
/// the call can hold the content, as an assignment or a heredoc does. A file tool's text holds only paths.
pub fn redact_call(tool: &Tool, findings: &[Finding], max_chars: usize) -> String {
    let text = tool.format_text();
    match iter_vault_writes(findings).next().filter(|_| !matches!(tool, Tool::ChangeFiles(_))) {
        Some(write) => redact::redact_vault_write(&text, write.path, max_chars),
        None => redact::redact_and_truncate(&text, max_chars),
    }
}
